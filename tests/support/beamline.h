/* An analyser that is fed whole runs from the simulator. Its settings and rows are reached through
 * the fixture's calls. */
#ifndef JF_TESTS_BEAMLINE_H
#define JF_TESTS_BEAMLINE_H

#include <pthread.h>

#include "support/fixtures/analyser_fixture.h"

enum { BEAMLINE_IDS = 2048 };

typedef struct beamline {
    analyser_fixture fixture;
    jf_simulator *simulator;
    pthread_mutex_t gate;             /* hold it to stall the output */
    jf_scalars scalars[BEAMLINE_IDS]; /* by frame id */
    void (*inspect)(struct beamline *own, const jf_result *result);
    void *notes; /* the inspector's */
} beamline;

/* The analyser gets the simulator's geometry and scan. The detector is small unless `simulation`
 * says otherwise. */
beamline *beamline_open(const pipeline_fixture *bench, const char *simulation,
                        const char *settings);
void beamline_close(beamline *own);

/* A frame of the simulator, with its index for an id. Its pixels are freed when its result is out.
 */
jf_frame beamline_frame(beamline *own, int32_t index);
void beamline_send(beamline *own, jf_frame frame);
/* Sends a frame of the simulator under another id. */
void beamline_send_as(beamline *own, int32_t index, int32_t id);
/* Sends all the simulator's frames but a share, which excludes the first. Returns the number lost.
 */
int beamline_play(beamline *own, double lost_share, jf_random random);
/* Arms a run, plays it likewise, and stops it. */
int beamline_scan(beamline *own, double lost_share, jf_random random);
/* Opens a beamline, and scans with no frame lost. */
beamline *beamline_run(const pipeline_fixture *bench, const char *simulation, const char *settings);
void beamline_await_run(beamline *own);

double beamline_number(beamline *own, const char *name);
bool beamline_says(beamline *own, const char *name, const char *words);
/* NaN past the end of the list. */
double beamline_element(beamline *own, const char *name, size_t index);
/* The sum of a list's elements. */
double beamline_sum(beamline *own, const char *name);

#endif
