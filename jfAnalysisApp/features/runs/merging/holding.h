/* What is held for merging: the observations of the runs that are merged together, with the threads
 * and the GPU that merge them. One thread uses it, with no lock.
 *
 *   for each run: add, any number of times; then keep or drop it.    merge at any time
 */
#ifndef JF_FEATURES_RUNS_MERGING_HOLDING_H
#define JF_FEATURES_RUNS_MERGING_HOLDING_H

#include "features/runs/merging/observation_queue.h"
#include "merge/merger.h"

/* But for the last, those of the first run count. */
typedef struct jf_holding_plan {
    int device, threads; /* as in a result, and CpuThreads */
    double most_bytes;
    jf_merge_settings expected;
} jf_holding_plan;

typedef struct jf_holding_counts {
    int32_t runs;
    size_t sweeps, rows, still_frames;
} jf_holding_counts;

/* Start from zeros. */
typedef struct jf_holding {
    jf_pool *pool;
    jf_averager *averager; /* a GPU's; it and the pool serve run after run */
    jf_error gpu_fault;    /* why the CPU does a GPU's work, or empty */

    jf_merger *merger;           /* NULL while nothing is held */
    jf_holding_counts all, kept; /* the second without the present run */
    uint32_t crystal;            /* that run's latest */
    jf_geometry geometry;        /* of the latest crystal */
} jf_holding;

/* Takes a chain of at least one. A failure leaves what came before it. */
bool jf_holding_add(jf_holding *own, const jf_holding_plan *plan, int32_t run,
                    const jf_observation_block *first, jf_error *error);
bool jf_holding_merge(jf_holding *own, const jf_merge_settings *settings, jf_merged *merged,
                      jf_error *error);
void jf_holding_keep_run(jf_holding *own);
/* Stills that have joined those of earlier runs cannot be told from them any more, and stay. */
void jf_holding_drop_run(jf_holding *own);
void jf_holding_empty(jf_holding *own);
void jf_holding_free(jf_holding *own);

static inline bool jf_holds_present_run(const jf_holding *own)
{
    return own->all.runs > own->kept.runs;
}

#endif
