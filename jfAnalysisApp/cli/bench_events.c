/* The speed of combining events, for several spreads of keys. */
#include <stdlib.h>

#include "cli/bench.h"
#include "sim/events.h"

enum { EVENTS = 10000000, TIMED_RUNS = 3 };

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
    jf_combiner *cpu, *gpu;
    jf_hit *events;
} bench;

/* The best of a few runs, from events in host memory to a list there. */
static bool time_combiner(jf_combiner *combiner, const jf_event_rule *rule, jf_hit_span batch,
                          jf_hit_span *merged, double *best, jf_error *error)
{
    *best = INFINITY;
    for (int run = 0; run < TIMED_RUNS; run++) {
        const double start = jf_now();
        if (!jf_combine_events(combiner, rule, &batch, 1, merged, error))
            return false;
        *best = fmin(*best, jf_now() - start);
    }
    return true;
}

static bool measure(const bench *own, const spread *keys, jf_error *error)
{
    const jf_sim_events simulation = {
        .rows = EVENTS, .width = keys->side, .height = keys->side, .disorder = keys->buckets};
    const jf_event_rule rule = {.window = 1, .selects = true, .mask = keys->mask};
    const jf_hit_span batch = {own->events, EVENTS};
    jf_hit_span cpu, gpu;
    double cpu_seconds, gpu_seconds = 0;
    jf_sim_events_list(&simulation, 0, own->events);
    if (!time_combiner(own->cpu, &rule, batch, &cpu, &cpu_seconds, error) ||
        (own->gpu && !time_combiner(own->gpu, &rule, batch, &gpu, &gpu_seconds, error)))
        return false;
    if (own->gpu &&
        (gpu.count != cpu.count || memcmp(gpu.hits, cpu.hits, cpu.count * sizeof(jf_hit)) != 0))
        return jf_fail(error, "the GPU's list differs from the CPU's");
    printf("%-25s %9zu %8.1f", keys->name, cpu.count, 1e3 * cpu_seconds);
    printf(own->gpu ? " %10.2f\n" : "\n", 1e3 * gpu_seconds);
    fflush(stdout);
    return true;
}

bool jf_bench_events(const jf_engine *engine, jf_error *error)
{
    bench own = {0};
    bool ok = (own.cpu = jf_combiner_create(JF_ON_CPU, engine->pool, error)) &&
              (own.events = jf_allocate(EVENTS, sizeof *own.events, error)) &&
              (!engine->on_gpu ||
               (own.gpu = jf_combiner_create(engine->settings.devices[0], NULL, error)));
    if (ok)
        printf("Selecting and merging %d hits, in ms; the CPU has %d threads\n%-25s %9s %8s%s\n",
               EVENTS, jf_pool_threads(engine->pool), "keys", "merged", "CPU",
               own.gpu ? " GPU+copies" : "");
    for (size_t i = 0; ok && i < JF_COUNT(spreads); i++)
        ok = measure(&own, &spreads[i], error) || jf_fail_in(error, "%s", spreads[i].name);
    jf_combiner_destroy(own.gpu);
    jf_combiner_destroy(own.cpu);
    free(own.events);
    return ok;
}
