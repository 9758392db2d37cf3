/* What a feature that builds on the merge may know of it. */
#ifndef JF_FEATURES_RUNS_MERGING_MERGE_LISTENER_H
#define JF_FEATURES_RUNS_MERGING_MERGE_LISTENER_H

#include "merge/strategy/strategy.h"

/* A goal of 0 is none. */
typedef struct jf_merge_goals {
    double completeness; /* per cent */
    double multiplicity, cc_half;
    double d_min; /* Å */
} jf_merge_goals;

/* The settings that an answer depends on. */
typedef struct jf_merge_request {
    jf_merge_settings merge;
    jf_merge_goals goals;
} jf_merge_request;

/* RunWait waits for these. A change of the request brings a new merge. */
typedef struct jf_merge_listener {
    void *context;
    /* On the merging thread, with no lock, for each new merge. The goals' `d_min` is the one to
     * which DataEnough counts, and never 0. Returns a strategy for the files, which must last until
     * the next call; or NULL. */
    const jf_strategy *(*study)(void *context, const jf_merged *merged,
                                const jf_merge_goals *goals);
    /* With the features' lock: the merge that was last studied goes on display. It never does if a
     * new run has begun meanwhile. */
    void (*show)(void *context);
    /* With the features' lock, on any thread: no merge is on display any more. */
    void (*forget)(void *context);
} jf_merge_listener;

/* These take any feature's `self`. The first is for the `start` of one that follows merging in
 * features/all.c. Its `destroy` begins with the second, which ends the listener's calls. */
void jf_listen_to_merging(const void *self, jf_merge_listener listener);
void jf_end_merging(const void *self);
/* With either lock. */
const jf_merge_request *jf_merge_request_of(const void *self);
bool jf_is_merge_enabled(const void *self);

#endif
