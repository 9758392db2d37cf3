#include "features/runs/merging/holding.h"

#include <stdio.h>

#include "pipeline/engine.h"

static void release_gpu(jf_holding *own)
{
    jf_averager_destroy(own->averager);
    own->averager = NULL;
}

/* Only sweeps have work for a GPU. Frames take several in turn, so any that is there will do. */
static void choose_averager(jf_holding *own, int device, bool is_for_sweeps)
{
    own->gpu_fault.text[0] = '\0';
    if (is_for_sweeps && device == JF_ON_CPU)
        release_gpu(own);
    else if (is_for_sweeps && !own->averager)
        own->averager = jf_cuda_averager_create(device, &own->gpu_fault);
}

static bool choose_pool(jf_holding *own, int wanted, jf_error *error)
{
    const int threads = wanted ? wanted : jf_default_threads();
    if (own->pool && jf_pool_threads(own->pool) == threads)
        return true;
    jf_pool_destroy(own->pool);
    return (own->pool = jf_pool_create(threads, error)) != NULL;
}

static bool start_merger(jf_holding *own, const jf_holding_plan *plan, bool is_for_sweeps,
                         jf_error *error)
{
    choose_averager(own, plan->device, is_for_sweeps);
    return choose_pool(own, plan->threads, error) &&
           (own->merger = jf_merger_create(
                &(jf_merger_plan){own->pool, own->averager, plan->most_bytes}, error));
}

/* A block with no rows brings a sweep's final model. */
static bool add_block(jf_holding *own, int32_t run, const jf_observation_block *block,
                      jf_error *error)
{
    const bool is_still = jf_is_of_still(block);
    const bool is_known = !is_still && jf_holds_present_run(own) && block->number == own->crystal;
    jf_observed_crystal crystal = block->crystal;
    if (!is_still)
        snprintf(crystal.name, sizeof crystal.name, "run %d from frame %lld", run,
                 (long long)crystal.first_frame);
    if (is_known)
        jf_merger_renew_crystal(own->merger, &crystal);
    if (block->count == 0)
        return true;
    if ((!is_known && !jf_merger_begin_crystal(own->merger, &crystal, error)) ||
        !jf_merger_add(own->merger, block->rows, block->count, error))
        return false;
    own->crystal = block->number, own->geometry = crystal.model.geometry;
    own->all.runs = own->kept.runs + 1;
    own->all.sweeps += !is_still && !is_known;
    own->all.still_frames += is_still && block->number == 0;
    own->all.rows += block->count;
    return true;
}

bool jf_holding_add(jf_holding *own, const jf_holding_plan *plan, int32_t run,
                    const jf_observation_block *first, jf_error *error)
{
    if (!own->merger && !start_merger(own, plan, !jf_is_of_still(first), error))
        return false;
    jf_merger_expect(own->merger, &plan->expected);
    for (const jf_observation_block *each = first; each; each = each->next)
        if (!add_block(own, run, each, error))
            return false;
    return true;
}

bool jf_holding_merge(jf_holding *own, const jf_merge_settings *settings, jf_merged *merged,
                      jf_error *error)
{
    if (jf_merge(own->merger, settings, merged, error))
        return true;
    if (!own->averager || !jf_blames_gpu(error))
        return false;
    own->gpu_fault = *error;
    jf_merger_give_up_gpu(own->merger);
    release_gpu(own);
    return jf_merge(own->merger, settings, merged, error);
}

void jf_holding_keep_run(jf_holding *own)
{
    own->kept = own->all;
}

void jf_holding_drop_run(jf_holding *own)
{
    if (own->kept.runs == 0) {
        jf_holding_empty(own);
    } else if (own->kept.sweeps > 0) {
        jf_merger_keep_sweeps(own->merger, own->kept.sweeps);
        own->all = own->kept;
    } else {
        own->kept.rows = own->all.rows, own->kept.still_frames = own->all.still_frames;
        own->all = own->kept;
    }
}

void jf_holding_empty(jf_holding *own)
{
    jf_merger_destroy(own->merger);
    own->merger = NULL;
    own->all = own->kept = (jf_holding_counts){0};
}

void jf_holding_free(jf_holding *own)
{
    jf_holding_empty(own);
    release_gpu(own);
    jf_pool_destroy(own->pool);
}
