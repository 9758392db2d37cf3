/* Enough of a wedge's reflections to give its lattice, and no more, since frames take their turns
 * here one at a time. */
#ifndef JF_FEATURES_RUNS_ROTATION_WEDGE_SAMPLE_H
#define JF_FEATURES_RUNS_ROTATION_WEDGE_SAMPLE_H

#include "features/runs/rotation/sighting.h"
#include "pipeline/lattices/wedge.h"

enum { JF_MOST_OF_A_FRAME = 384, JF_MOST_OF_A_WEDGE = 300 };

/* The Bragg spots in a share of the detector, so that a reflection keeps all its parts. */
typedef struct jf_frame_sample {
    double step; /* degrees; 0 if the frame is of no use */
    double share;
    bool keeps_step; /* with the frames before it */
    jf_vec3 axis;
    size_t count;
    jf_spot spots[JF_MOST_OF_A_FRAME];
} jf_frame_sample;

typedef struct jf_wedge_sample {
    jf_model model;
    bool begins_sweep; /* it cannot be held against the wedges before */
    int64_t place;     /* of its last frame */
    size_t count;
    jf_peak peaks[JF_MOST_OF_A_WEDGE];
} jf_wedge_sample;

/* Start from zeros, and free `wedge`. */
typedef struct jf_wedge_sampler {
    jf_wedge wedge;
    jf_model model;
    bool continues_sweep;
    int64_t place;
    double degrees; /* of the frames in the wedge */
} jf_wedge_sampler;

void jf_frame_sample_begin(jf_frame_sample *frame, const jf_view *view, double step,
                           bool keeps_step);
void jf_frame_sample_add(jf_frame_sample *frame, const jf_view *view, const jf_spot *spot);

void jf_sampler_forget(jf_wedge_sampler *sampler);
bool jf_sampler_add(jf_wedge_sampler *sampler, int64_t place, const jf_frame_sample *frame,
                    const jf_result *result, jf_error *error);
/* Whether it has that share of a wedge of so many degrees. One with few reflections is made longer.
 */
bool jf_sampler_has(const jf_wedge_sampler *sampler, double share, double degrees);
/* Only whole reflections, since a part gives a wrong angle. The rest stay for the next wedge. */
void jf_sampler_take(jf_wedge_sampler *sampler, jf_wedge_sample *sample);

#endif
