#include "features/events/event_combiners.h"

#include "pipeline/engine.h"

/* The CPU has combined fewer in the time that a GPU takes to answer. */
enum { LEAST_DEVICE_EVENTS = 1 << 13 };

typedef struct device_job {
    const jf_event_combiners *combiners;
    jf_event_rule rule;
    jf_hit_span batch, results[JF_MAX_DEVICES];
    size_t shares;
    jf_error faults[JF_MAX_DEVICES];
} device_job;

static void close_devices(jf_event_combiners *combiners)
{
    while (combiners->device_count > 0)
        jf_combiner_destroy(combiners->devices[--combiners->device_count]);
}

void jf_event_combiners_stop(jf_event_combiners *combiners)
{
    close_devices(combiners);
    jf_combiner_destroy(combiners->cpu);
    jf_pool_destroy(combiners->pool);
    *combiners = (jf_event_combiners){0};
}

static bool use_engine(jf_event_combiners *combiners, const jf_engine_settings *engine,
                       jf_error *error)
{
    if (combiners->cpu && memcmp(&combiners->engine, engine, sizeof *engine) == 0)
        return true;
    jf_event_combiners_stop(combiners);
    combiners->engine = *engine;
    combiners->devices_tried = engine->backend == JF_BACKEND_CPU;
    combiners->pool =
        jf_pool_create(engine->threads ? engine->threads : jf_default_threads(), error);
    combiners->cpu = combiners->pool ? jf_combiner_create(JF_ON_CPU, combiners->pool, error) : NULL;
    return combiners->cpu != NULL;
}

static void give_up_devices(jf_event_combiners *combiners, const jf_error *cause, jf_error *warning)
{
    close_devices(combiners);
    jf_error_set(warning, "Hits are merged on the CPU, since the GPU failed: %s", cause->text);
}

/* To have no GPU is a fault only if one was asked for. */
static void open_devices(jf_event_combiners *combiners, jf_error *warning)
{
    const jf_engine_settings *engine = &combiners->engine;
    jf_error cause;
    combiners->devices_tried = true;
    for (int i = 0; i < JF_MAX(engine->device_count, 1); i++) {
        jf_combiner *combiner =
            jf_combiner_create(engine->device_count ? engine->devices[i] : 0, NULL, &cause);
        if (!combiner) {
            if (engine->backend == JF_BACKEND_GPU || engine->device_count > 0 ||
                jf_blames_gpu(&cause))
                give_up_devices(combiners, &cause, warning);
            return;
        }
        combiners->devices[combiners->device_count++] = combiner;
    }
}

static void combine_share(void *context, size_t index, int worker)
{
    device_job *job = context;
    const size_t first = job->batch.count * index / job->shares;
    const size_t end = job->batch.count * (index + 1) / job->shares;
    const jf_hit_span share = {job->batch.hits + first, end - first};
    (void)worker;
    jf_combine_events(job->combiners->devices[index], &job->rule, &share, 1, &job->results[index],
                      &job->faults[index]);
}

static bool combine_on_devices(const jf_event_combiners *combiners, double window,
                               jf_hit_span batch, jf_hit_span *combined, jf_error *error)
{
    device_job job = {
        .combiners = combiners,
        .rule.window = window,
        .batch = batch,
        .shares = JF_MIN(batch.count / LEAST_DEVICE_EVENTS, (size_t)combiners->device_count)};
    jf_pool_run(combiners->pool, job.shares, combine_share, &job);
    for (size_t i = 0; i < job.shares; i++)
        if (job.faults[i].text[0])
            return jf_fail(error, "%s", job.faults[i].text);
    *combined = job.results[0];
    return job.shares == 1 || jf_combine_events(combiners->devices[0], &job.rule, job.results,
                                                job.shares, combined, error);
}

bool jf_event_combiners_run(jf_event_combiners *combiners, const jf_engine_settings *engine,
                            double window, jf_hit_span batch, jf_hit_span *list, jf_error *warning,
                            jf_error *error)
{
    const bool is_large = batch.count >= LEAST_DEVICE_EVENTS;
    jf_error cause;
    bool ok = false;
    *list = (jf_hit_span){0};
    if (!use_engine(combiners, engine, error))
        return false;
    if (is_large && !combiners->devices_tried)
        open_devices(combiners, warning);
    if (is_large && combiners->device_count > 0) {
        ok = combine_on_devices(combiners, window, batch, list, &cause);
        if (!ok)
            give_up_devices(combiners, &cause, warning);
    }
    return ok || jf_combine_events(combiners->cpu, &(jf_event_rule){.window = window}, &batch, 1,
                                   list, error);
}
