/* Selects and combines batches of events on one GPU or on the CPU, with the same bytes from either.
 *
 *   combiner = jf_combiner_create(device, pool, &error);       see pipeline/engine.h
 *   jf_merge_batch(combiner, &rule, batch, &merged, &error);   for each batch; copy its list
 *   jf_merge_final(combiner, rule.window, lists, count, &merged, &error);
 *   jf_combiner_destroy(combiner);
 *
 * One thread at a time may use a combiner. Its input is only read, and may be its own last result.
 */
#ifndef JF_STAGES_EVENTS_COMBINER_H
#define JF_STAGES_EVENTS_COMBINER_H

#include "base/pool.h"
#include "stages/config.h"

enum { JF_MERGE_ON_CPU = JF_ON_CPU, JF_MAX_BATCH_EVENTS = 1 << 28 };

/* All zeros after a failure. */
typedef struct jf_merged {
    jf_hit_span list; /* by identity, then bucket; it lives until the combiner's next call */
    size_t unselected, invalid;
} jf_merged;

/* The events of `parts`, one part after the other. */
typedef struct jf_combine_job {
    jf_event_rule rule;
    const jf_hit_span *parts;
    size_t part_count;
    uint32_t count; /* above 0 */
} jf_combine_job;

/* Each back end's combiner begins with this. */
typedef struct jf_combiner {
    bool (*combine)(struct jf_combiner *combiner, const jf_combine_job *job,
                    jf_event_survey *survey, jf_hit_span *list, jf_error *error);
    void (*destroy)(struct jf_combiner *combiner);
} jf_combiner;

JF_BEGIN_C

void jf_combiner_destroy(jf_combiner *combiner);

bool jf_merge_batch(jf_combiner *combiner, const jf_event_rule *rule, jf_hit_span batch,
                    jf_merged *merged, jf_error *error);
/* Joins the results of batches or devices, with no selection. */
bool jf_merge_final(jf_combiner *combiner, double window, const jf_hit_span *results, size_t count,
                    jf_merged *merged, jf_error *error);

jf_combiner *jf_cpu_combiner_create(jf_pool *pool, jf_error *error);
jf_combiner *jf_cuda_combiner_create(int device, jf_error *error);

JF_END_C

#endif
