/* Drives a pipeline one frame at a time, on each back end in turn.
 *
 * JF_TEST_BACKEND=CPU or GPU picks one back end. JF_TEST_ROUNDS scales the number of random rounds,
 * and JF_TEST_SEED draws other ones. */
#ifndef JF_TESTS_RIG_H
#define JF_TESTS_RIG_H

#include <epicsUnitTest.h>

#include "features/all.h"
#include "features/stages/stages.h"
#include "pipeline/pipeline.h"
#include "sim/random.h"
#include "sim/simulator.h"

/* A copy of a frame's result. */
typedef struct outcome {
    jf_scalars scalars;
    jf_spot *spots;
    jf_reflection *reflections;
    jf_intensity *intensities;
    jf_shells shells;
    jf_profile profile;
    jf_bitmap strong; /* if the rig keeps it */
    jf_error message;
    jf_transfer transfer;
} outcome;

typedef struct rig {
    jf_pipeline *pipeline;
    jf_config config; /* starts as the defaults */
    bool keeps_strong;
    int32_t next_id;
    outcome last;
    jf_mask mask;
    jf_simulator *simulator;
    jf_buffer pixels;
} rig;

typedef void rig_test(rig *bench);

/* Runs each test on a new rig. A back end that the machine lacks gives one skip. */
void on_each_backend(rig_test *const *tests, size_t count);
/* testOk, with the back end's name in front. */
bool check(const rig *bench, bool passed, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
/* Aborts the test unless a step of its set-up worked. */
void require(bool done, const jf_error *error);

int rounds(int usual);
jf_random round_random(int round);

/* A new pipeline on the same back end, with the defaults. */
void rig_restart(rig *bench);
/* Puts config.engine to use. */
void rig_use_engine(rig *bench);
/* Makes an empty mask the user's, and returns its words to be filled in before the next frame. */
uint32_t *rig_new_mask(rig *bench, uint32_t width, uint32_t height);
/* Takes over a header's model, mask and trusted range. */
void rig_adopt(rig *bench, const jf_header *header);
/* Starts a simulator and adopts its header. */
void rig_simulate(rig *bench, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* The pixels live until the next call. */
jf_frame rig_draw(rig *bench, uint32_t index);

/* Gives the frame the next id. The outcome lives until the next frame's. */
const outcome *rig_analyse_at(rig *bench, jf_frame frame, double angle);
const outcome *rig_analyse(rig *bench, jf_frame frame);
/* Draws and analyses a frame of the simulator's scan. */
const outcome *rig_play(rig *bench, uint32_t index);
outcome outcome_of(const jf_result *result);
/* Collects and releases the oldest frame in flight. */
void rig_collect(rig *bench, outcome *copy);
void outcome_free(outcome *copy);

jf_pipeline_state rig_state(rig *bench);
/* These the caller frees. */
jf_defect_sums rig_sums(rig *bench);
jf_defect *rig_verdicts(rig *bench, bool apply, size_t *count);
jf_rings *rig_rings(const rig *bench, jf_window window);

#endif
