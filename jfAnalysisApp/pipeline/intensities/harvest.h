/* A run's data set as it grows, up to a limit. Any thread may make these calls. */
#ifndef JF_PIPELINE_INTENSITIES_HARVEST_H
#define JF_PIPELINE_INTENSITIES_HARVEST_H

#include <pthread.h>

#include "pipeline/intensities/integrator.h"

typedef struct jf_harvest {
    const jf_integrator_plan *plan;
    pthread_mutex_t lock; /* for the rest */
    jf_buffer crystals, reflections, peaks;
    size_t peak_count;
    double bytes;
    jf_integrator_state state;
} jf_harvest;

void jf_harvest_open(jf_harvest *own, const jf_integrator_plan *plan);
void jf_harvest_close(jf_harvest *own);

void jf_harvest_still(jf_harvest *own, int64_t place, const jf_result *result);
/* The crystal is a new one unless it has the last one's place, which it then replaces. Its path is
 * copied. Of `figures` it takes the frames, which add up, and the spot width and r.m.s.d. */
void jf_harvest_sweep(jf_harvest *own, const jf_measured_crystal *crystal,
                      const jf_whole_reflection *wholes, size_t count,
                      const jf_integrator_state *figures);

void jf_count_frames_left_out(jf_harvest *own, uint64_t without_lattice, uint64_t not_kept);
void jf_note_failure(jf_harvest *own, const jf_error *cause);
void jf_note_complete(jf_harvest *own);

jf_integrator_state jf_harvest_state(jf_harvest *own);
size_t jf_harvest_read(jf_harvest *own, size_t from, jf_whole_reflection *rows, size_t capacity);
jf_measured_crystal jf_harvest_crystal(jf_harvest *own, size_t number);
void jf_harvest_hand_over(jf_harvest *own, jf_dataset *dataset);

#endif
