/* The structs behind merging's rows. */
#ifndef JF_FEATURES_RUNS_MERGING_MERGE_STATE_H
#define JF_FEATURES_RUNS_MERGING_MERGE_STATE_H

#include "features/runs/merging/figures.h"
#include "features/runs/merging/merge_listener.h"

typedef struct jf_merging_settings {
    int32_t enable, accumulates;
    double megabytes;
    jf_merge_request request;
} jf_merging_settings;

typedef enum jf_merge_phase {
    JF_MERGE_OFF,
    JF_MERGE_IDLE,
    JF_MERGE_MERGING,
    JF_MERGE_WRITING,
    JF_MERGE_DONE
} jf_merge_phase;

typedef enum jf_merge_status {
    JF_MERGE_OK,
    JF_MERGE_DOUBTED,
    JF_MERGE_LEFT_OUT,
    JF_MERGE_NO_ANSWER,
    JF_MERGE_FAILED
} jf_merge_status;

typedef struct jf_merge_state {
    int32_t phase;  /* jf_merge_phase */
    int32_t status; /* jf_merge_status */
    int32_t is_enough, runs;
    char message[JF_TEXT_SIZE], path[JF_TEXT_SIZE], goal_message[JF_TEXT_SIZE];
    double age, frames;
    jf_merge_figures figures;
} jf_merge_state;

#endif
