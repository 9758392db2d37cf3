/* Selects and merges batches of hits on one GPU or on the CPU, with the same bytes from either.
 *
 *   combiner = jf_combiner_create(device, pool, &error);
 *   jf_merge_batch(combiner, &rule, batch, &merged, &error);          for each batch; copy the
 * result jf_merge_final(combiner, rule.window, results, count, &merged, &error);
 *   jf_combiner_destroy(combiner);
 *
 * One thread at a time may use a combiner. Its input is only read, and may be its own last result.
 */
#ifndef JF_STAGES_EVENTS_COMBINER_H
#define JF_STAGES_EVENTS_COMBINER_H

#include "base/pool.h"
#include "stages/events/events.h"

enum { JF_MERGE_ON_CPU = -1, JF_MAX_BATCH_EVENTS = 1 << 28 };

/* All zeros after a failure. */
typedef struct jf_merged {
    jf_hit_span list; /* by identity, then bucket; it lives until the combiner's next call */
    size_t unselected, invalid;
} jf_merged;

/* The hits of `parts`, one part after the other. */
typedef struct jf_merge_job {
    jf_event_rule rule;
    const jf_hit_span *parts;
    size_t part_count;
    uint32_t count; /* above 0 */
} jf_merge_job;

/* Each back end's combiner begins with this. */
typedef struct jf_combiner {
    bool (*merge)(struct jf_combiner *combiner, const jf_merge_job *job, jf_event_survey *survey,
                  jf_hit_span *list, jf_error *error);
    void (*destroy)(struct jf_combiner *combiner);
} jf_combiner;

/* The ways of merging hits that jf_cuda_race_merges times. Thrust's select, sort and reduce run
 * with the whole key, and with one of 64 bits that is right only while buckets fit in 32. */
enum { JF_RACE_OURS, JF_RACE_THRUST, JF_RACE_THRUST_SHORT_KEY, JF_RACERS };

JF_BEGIN_C

/* `device` is CUDA's number or JF_MERGE_ON_CPU. The CPU uses `pool`, which may be NULL. */
jf_combiner *jf_combiner_create(int device, jf_pool *pool, jf_error *error);
void jf_combiner_destroy(jf_combiner *combiner);

bool jf_merge_batch(jf_combiner *combiner, const jf_event_rule *rule, jf_hit_span batch,
                    jf_merged *merged, jf_error *error);
/* Joins the results of batches or devices, with no selection. */
bool jf_merge_final(jf_combiner *combiner, double window, const jf_hit_span *results, size_t count,
                    jf_merged *merged, jf_error *error);

jf_combiner *jf_cpu_combiner_create(jf_pool *pool, jf_error *error);
jf_combiner *jf_cuda_combiner_create(int device, jf_error *error);

/* Each racer's median time, from hits on the device to a list on the device. Fails unless each
 * gives `expected`. A racer that cannot take these hits gets a time of NaN. */
bool jf_cuda_race_merges(int device, const jf_event_rule *rule, jf_hit_span batch,
                         jf_hit_span expected, double seconds[JF_RACERS], jf_error *error);

JF_END_C

#endif
