/* Selects and combines batches of events on one GPU or on the CPU, with the same bytes from either.
 *
 *   combiner = jf_combiner_create(device, pool, &error);       see pipeline/engine.h
 *   jf_combine_events(combiner, &rule, &batch, 1, &list, &error);
 *   jf_combiner_destroy(combiner);
 *
 * One thread at a time may use a combiner. Its input is only read, and may be its own last result.
 */
#ifndef JF_STAGES_EVENTS_COMBINER_H
#define JF_STAGES_EVENTS_COMBINER_H

#include "base/pool.h"
#include "stages/config.h"

enum { JF_MAX_BATCH_EVENTS = 1 << 28 };

/* The events of `parts`, one part after the other. */
typedef struct jf_combine_job {
    jf_event_rule rule;
    const jf_hit_span *parts;
    size_t part_count;
    uint32_t count; /* above 0 */
} jf_combine_job;

/* Each back end's combiner begins with this. */
typedef struct jf_combiner {
    bool (*combine)(struct jf_combiner *combiner, const jf_combine_job *job, jf_hit_span *list,
                    jf_error *error);
    void (*destroy)(struct jf_combiner *combiner);
} jf_combiner;

JF_BEGIN_C

void jf_combiner_destroy(jf_combiner *combiner);

/* The parts may be the results of other batches or devices. The list is by identity, then bucket,
 * and lives until the combiner's next call. It is empty after a failure. */
bool jf_combine_events(jf_combiner *combiner, const jf_event_rule *rule, const jf_hit_span *parts,
                       size_t part_count, jf_hit_span *list, jf_error *error);

jf_combiner *jf_cpu_combiner_create(jf_pool *pool, jf_error *error);
jf_combiner *jf_cuda_combiner_create(int device, jf_error *error);

JF_END_C

#endif
