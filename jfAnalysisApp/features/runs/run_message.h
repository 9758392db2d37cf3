/* A run in a sentence. */
#ifndef JF_FEATURES_RUNS_RUN_MESSAGE_H
#define JF_FEATURES_RUNS_RUN_MESSAGE_H

#include "analyser/answer_values.h"

/* Writes the state's message from the rest of it. `doubt` is about its places, or empty. */
void jf_describe_run(jf_run_state *state, const jf_run_settings *settings, const char *doubt);

#endif
