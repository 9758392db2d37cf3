#include "features/events/event_team.h"

#include "pipeline/engine.h"

/* The CPU has merged fewer in the time that a GPU takes to answer. */
enum { LEAST_DEVICE_HITS = 1 << 13 };

typedef struct spread {
    const jf_event_team *team;
    jf_event_rule rule;
    jf_hit_span batch, results[JF_MAX_DEVICES];
    size_t shares;
    jf_error faults[JF_MAX_DEVICES];
} spread;

static void close_devices(jf_event_team *team)
{
    while (team->device_count > 0)
        jf_combiner_destroy(team->devices[--team->device_count]);
}

void jf_event_team_stop(jf_event_team *team)
{
    close_devices(team);
    jf_combiner_destroy(team->cpu);
    jf_pool_destroy(team->pool);
    *team = (jf_event_team){0};
}

static bool use_engine(jf_event_team *team, const jf_engine_settings *engine, jf_error *error)
{
    if (team->cpu && memcmp(&team->engine, engine, sizeof *engine) == 0)
        return true;
    jf_event_team_stop(team);
    team->engine = *engine;
    team->devices_tried = engine->backend == JF_BACKEND_CPU;
    team->pool = jf_pool_create(engine->threads ? engine->threads : jf_default_threads(), error);
    team->cpu = team->pool ? jf_combiner_create(JF_ON_CPU, team->pool, error) : NULL;
    return team->cpu != NULL;
}

static void give_up_devices(jf_event_team *team, const jf_error *cause, jf_error *warning)
{
    close_devices(team);
    jf_error_set(warning, "Hits are merged on the CPU, since the GPU failed: %s", cause->text);
}

/* To have no GPU is a fault only if one was asked for. */
static void open_devices(jf_event_team *team, jf_error *warning)
{
    const jf_engine_settings *engine = &team->engine;
    jf_error cause;
    team->devices_tried = true;
    for (int i = 0; i < JF_MAX(engine->device_count, 1); i++) {
        jf_combiner *combiner =
            jf_combiner_create(engine->device_count ? engine->devices[i] : 0, NULL, &cause);
        if (!combiner) {
            if (engine->backend == JF_BACKEND_GPU || engine->device_count > 0 ||
                jf_blames_gpu(&cause))
                give_up_devices(team, &cause, warning);
            return;
        }
        team->devices[team->device_count++] = combiner;
    }
}

static void merge_share(void *context, size_t index, int worker)
{
    spread *job = context;
    const size_t first = job->batch.count * index / job->shares;
    const size_t end = job->batch.count * (index + 1) / job->shares;
    const jf_hit_span share = {job->batch.hits + first, end - first};
    (void)worker;
    jf_combine_events(job->team->devices[index], &job->rule, &share, 1, &job->results[index],
                      &job->faults[index]);
}

static bool merge_on_devices(const jf_event_team *team, double window, jf_hit_span batch,
                             jf_hit_span *merged, jf_error *error)
{
    spread job = {.team = team,
                  .rule.window = window,
                  .batch = batch,
                  .shares = JF_MIN(batch.count / LEAST_DEVICE_HITS, (size_t)team->device_count)};
    jf_pool_run(team->pool, job.shares, merge_share, &job);
    for (size_t i = 0; i < job.shares; i++)
        if (job.faults[i].text[0])
            return jf_fail(error, "%s", job.faults[i].text);
    *merged = job.results[0];
    return job.shares == 1 ||
           jf_combine_events(team->devices[0], &job.rule, job.results, job.shares, merged, error);
}

bool jf_event_team_merge(jf_event_team *team, const jf_engine_settings *engine, double window,
                         jf_hit_span batch, jf_hit_span *list, jf_error *warning, jf_error *error)
{
    const bool is_large = batch.count >= LEAST_DEVICE_HITS;
    jf_error cause;
    bool ok = false;
    *list = (jf_hit_span){0};
    if (!use_engine(team, engine, error))
        return false;
    if (is_large && !team->devices_tried)
        open_devices(team, warning);
    if (is_large && team->device_count > 0) {
        ok = merge_on_devices(team, window, batch, list, &cause);
        if (!ok)
            give_up_devices(team, &cause, warning);
    }
    return ok ||
           jf_combine_events(team->cpu, &(jf_event_rule){.window = window}, &batch, 1, list, error);
}
