#include "cli/bench_events.h"

#include <stdlib.h>

#include "pipeline/engine.h"
#include "sim/events.h"

enum { TIMED_RUNS = 3 };

typedef struct spread {
    const char *name;
    int32_t side; /* of a square of pixels */
    uint32_t mask;
    double buckets; /* over which the events are shuffled */
} spread;

static const spread spreads[] = {{"4M pixels, 1000 buckets", 2048, JF_HIT_DETECTED, 1000},
                                 {"the same, half selected", 2048, 4, 1000},
                                 {"4096 pixels, 100 buckets", 64, JF_HIT_DETECTED, 100},
                                 {"one key", 1, JF_HIT_DETECTED, 1},
                                 {"1G pixels, 2e9 buckets", 32768, JF_HIT_DETECTED, 2e9},
                                 {"1G pixels, 1e12 buckets", 32768, JF_HIT_DETECTED, 1e12}};

typedef struct bench {
    int device;
    jf_pool *pool;
    jf_combiner *cpu, *gpu;
    jf_hit *events;
    int32_t count;
} bench;

/* The best of a few runs, from events in host memory to a list there. */
static bool time_combiner(jf_combiner *combiner, const jf_event_rule *rule, jf_hit_span batch,
                          jf_merged *merged, double *best, jf_error *error)
{
    *best = INFINITY;
    for (int run = 0; run < TIMED_RUNS; run++) {
        const double start = jf_now();
        if (!jf_merge_batch(combiner, rule, batch, merged, error))
            return false;
        *best = fmin(*best, jf_now() - start);
    }
    return true;
}

static bool measure_gpu(const bench *own, const jf_event_rule *rule, jf_hit_span batch,
                        jf_hit_span expected, jf_error *error)
{
    double seconds;
    jf_merged merged;
    if (!time_combiner(own->gpu, rule, batch, &merged, &seconds, error))
        return false;
    if (merged.list.count != expected.count ||
        memcmp(merged.list.hits, expected.hits, expected.count * sizeof(jf_hit)) != 0)
        return jf_fail(error, "the GPU's list differs from the CPU's");
    printf(" %10.2f", 1e3 * seconds);
    return true;
}

static bool measure(const bench *own, const spread *keys, jf_error *error)
{
    const jf_sim_events simulation = {
        .rows = own->count, .width = keys->side, .height = keys->side, .disorder = keys->buckets};
    const jf_event_rule rule = {.window = 1, .selects = true, .mask = keys->mask};
    const jf_hit_span batch = {own->events, (size_t)own->count};
    jf_merged merged;
    double seconds;
    jf_sim_events_list(&simulation, 0, own->events);
    if (!time_combiner(own->cpu, &rule, batch, &merged, &seconds, error))
        return false;
    printf("%-25s %9zu %8.1f", keys->name, merged.list.count, 1e3 * seconds);
    const bool ok = !own->gpu || measure_gpu(own, &rule, batch, merged.list, error);
    putchar('\n');
    fflush(stdout);
    return ok || jf_fail_in(error, "%s", keys->name);
}

static bool open_bench(bench *own, const jf_engine_settings *engine, jf_error *error)
{
    own->pool = jf_pool_create(engine->threads ? engine->threads : jf_default_threads(), error);
    if (!own->pool || !(own->cpu = jf_combiner_create(JF_MERGE_ON_CPU, own->pool, error)) ||
        !(own->events = jf_allocate((size_t)own->count, sizeof *own->events, error)))
        return false;
    if (engine->backend == JF_BACKEND_CPU)
        return true;
    own->gpu = jf_combiner_create(own->device, NULL, error);
    return own->gpu || (engine->backend == JF_BACKEND_AUTO && engine->device_count == 0) ||
           jf_fail_in(error, "no GPU can be used");
}

bool jf_bench_events(const jf_engine_settings *engine, int32_t count, jf_error *error)
{
    bench own = {.device = engine->device_count ? engine->devices[0] : 0, .count = count};
    bool ok = open_bench(&own, engine, error);
    if (ok)
        printf("Selecting and merging %d hits, in ms; the CPU has %d threads\n%-25s %9s %8s%s\n",
               count, jf_pool_threads(own.pool), "keys", "merged", "CPU",
               own.gpu ? " GPU+copies" : "");
    for (size_t i = 0; ok && i < JF_COUNT(spreads); i++)
        ok = measure(&own, &spreads[i], error);
    jf_combiner_destroy(own.gpu);
    jf_combiner_destroy(own.cpu);
    jf_pool_destroy(own.pool);
    free(own.events);
    return ok;
}
