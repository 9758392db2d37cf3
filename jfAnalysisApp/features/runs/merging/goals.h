/* Whether a merge meets the user's goals; see docs/live_merging.md. */
#ifndef JF_FEATURES_RUNS_MERGING_GOALS_H
#define JF_FEATURES_RUNS_MERGING_GOALS_H

#include "features/runs/merging/merge_listener.h"

/* Start from zeros, for each crystal and request. */
typedef struct jf_goal_verdict {
    bool is_enough;
    double d_min; /* Å, to which the goals were counted */
    char laue_group[JF_GROUP_NAME_SIZE];
    jf_error sentence;
} jf_goal_verdict;

typedef struct jf_goal_question {
    const jf_merged *merged;
    const jf_merge_request *request;
    const jf_geometry *geometry; /* of the latest crystal */
    bool is_final;
} jf_goal_question;

/* Replaces the verdict on the merge before, which keeps it from flickering. */
bool jf_judge_goals(const jf_goal_question *question, jf_goal_verdict *verdict, jf_error *error);

#endif
