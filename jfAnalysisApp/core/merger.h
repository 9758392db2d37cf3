/* Selects and merges batches of hits on one GPU or on the CPU, with the same bytes from either.
 *
 *   merger = jf_merger_create(device, pool, &error);
 *   jf_merge_batch(merger, &rule, batch, &merged, &error);          for each batch; copy the result
 *   jf_merge_final(merger, rule.window, results, count, &merged, &error);
 *   jf_merger_destroy(merger);
 *
 * One thread at a time may use a merger. Its input is only read, and may be its own last result. */
#ifndef JF_CORE_MERGER_H
#define JF_CORE_MERGER_H

#include "core/hits.h"
#include "core/pool.h"

enum { JF_MERGE_ON_CPU = -1, JF_MAX_BATCH_HITS = 1 << 28 };

/* All zeros after a failure. */
typedef struct jf_merged {
    jf_hit_span list; /* by identity, then bucket; it lives until the merger's next call */
    size_t unselected, invalid;
} jf_merged;

/* The hits of `parts`, one part after the other. */
typedef struct jf_merge_job {
    jf_hit_rule rule;
    const jf_hit_span *parts;
    size_t part_count;
    uint32_t count; /* above 0 */
} jf_merge_job;

/* Each back end's merger begins with this. */
typedef struct jf_merger {
    bool (*merge)(struct jf_merger *merger, const jf_merge_job *job, jf_hit_survey *survey,
                  jf_hit_span *list, jf_error *error);
    void (*destroy)(struct jf_merger *merger);
} jf_merger;

/* The ways of merging hits that jf_cuda_race_merges times. Thrust's select, sort and reduce run
 * with the whole key, and with one of 64 bits that is right only while buckets fit in 32. */
enum { JF_RACE_OURS, JF_RACE_THRUST, JF_RACE_THRUST_SHORT_KEY, JF_RACERS };

JF_BEGIN_C

/* `device` is CUDA's number or JF_MERGE_ON_CPU. The CPU uses `pool`, which may be NULL. */
jf_merger *jf_merger_create(int device, jf_pool *pool, jf_error *error);
void jf_merger_destroy(jf_merger *merger);

bool jf_merge_batch(jf_merger *merger, const jf_hit_rule *rule, jf_hit_span batch,
                    jf_merged *merged, jf_error *error);
/* Joins the results of batches or devices, with no selection. */
bool jf_merge_final(jf_merger *merger, double window, const jf_hit_span *results, size_t count,
                    jf_merged *merged, jf_error *error);

jf_merger *jf_cpu_merger_create(jf_pool *pool, jf_error *error);
jf_merger *jf_cuda_merger_create(int device, jf_error *error);

/* Each racer's median time, from hits on the device to a list on the device. Fails unless each
 * gives `expected`. A racer that cannot take these hits gets a time of NaN. */
bool jf_cuda_race_merges(int device, const jf_hit_rule *rule, jf_hit_span batch,
                         jf_hit_span expected, double seconds[JF_RACERS], jf_error *error);

JF_END_C

#endif
