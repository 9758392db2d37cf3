/* Observations on their way from a run to the merging thread. */
#ifndef JF_FEATURES_RUNS_MERGING_OBSERVATION_QUEUE_H
#define JF_FEATURES_RUNS_MERGING_OBSERVATION_QUEUE_H

#include "merge/observations.h"

/* One allocation: a still's crystal, or some rows of a sweep's. */
typedef struct jf_observation_block {
    struct jf_observation_block *next;
    uint32_t number; /* of its crystal: in the sweep, or on the still's frame */
    jf_observed_crystal crystal;
    size_t count;
    jf_observation rows[];
} jf_observation_block;

/* Start from zeros. */
typedef struct jf_observation_queue {
    jf_observation_block *first, *last;
    size_t rows;
    double since; /* when the first came */
} jf_observation_queue;

static inline bool jf_is_of_still(const jf_observation_block *block)
{
    return block->crystal.model.scan.step == 0;
}

jf_observation_block *jf_pack_observations(const jf_measured_crystal *crystal, uint32_t number,
                                           const jf_whole_reflection *reflections, size_t count,
                                           jf_error *error);
/* Takes it over. */
void jf_queue_observations(jf_observation_queue *queue, jf_observation_block *block);
/* Leaves none. */
void jf_empty_observation_queue(jf_observation_queue *queue);

#endif
