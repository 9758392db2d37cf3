#include "features/runs/merging/observation_queue.h"

#include <stdlib.h>

jf_observation_block *jf_pack_observations(const jf_measured_crystal *crystal, uint32_t number,
                                           const jf_whole_reflection *reflections, size_t count,
                                           jf_error *error)
{
    jf_observation_block *block =
        jf_allocate(1, sizeof *block + count * sizeof *block->rows, error);
    if (!block)
        return NULL;
    block->number = number;
    block->crystal = jf_observed_crystal_of(crystal);
    block->count = count > 0 ? jf_observe(crystal, reflections, count, block->rows) : 0;
    return block;
}

void jf_queue_observations(jf_observation_queue *queue, jf_observation_block *block)
{
    if (!queue->first)
        queue->since = jf_now();
    *(queue->last ? &queue->last->next : &queue->first) = block;
    queue->last = block;
    queue->rows += block->count;
}

void jf_empty_observation_queue(jf_observation_queue *queue)
{
    for (jf_observation_block *each = queue->first, *next; each; each = next) {
        next = each->next;
        free(each);
    }
    *queue = (jf_observation_queue){0};
}
