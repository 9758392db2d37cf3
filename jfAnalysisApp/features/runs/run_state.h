/* What the operator sees of a run. */
#ifndef JF_FEATURES_RUNS_RUN_STATE_H
#define JF_FEATURES_RUNS_RUN_STATE_H

#include "base/base.h"

typedef enum jf_run_phase {
    JF_RUN_IDLE,
    JF_RUN_ARMED,
    JF_RUN_RUNNING,
    JF_RUN_COMPLETE,
    JF_RUN_INCOMPLETE
} jf_run_phase;

typedef enum jf_run_end {
    JF_NOT_ENDED,
    JF_END_LAST_FRAME,
    JF_END_STOPPED,
    JF_END_TIMED_OUT
} jf_run_end;

typedef struct jf_run_state {
    int32_t active, busy, number;
    int32_t phase; /* jf_run_phase */
    int32_t end;   /* jf_run_end */
    char message[JF_TEXT_SIZE];
    double expected, analysed, hits, blank, dropped, refused, missing, repeated, stray;
    double answer_milliseconds;
} jf_run_state;

/* Writes the state's message from the rest of it. `doubt` is about its places, or empty. */
void jf_describe_run(jf_run_state *state, const char *place_attribute, const char *doubt);

#endif
