#include "stages/events/combiner.h"

void jf_combiner_destroy(jf_combiner *combiner)
{
    if (combiner)
        combiner->destroy(combiner);
}

static bool count_events(jf_combine_job *job, jf_error *error)
{
    for (size_t i = 0; i < job->part_count; i++) {
        if (job->parts[i].count > JF_MAX_BATCH_EVENTS - job->count)
            return jf_fail(error, "at most %d hits can be merged at once", JF_MAX_BATCH_EVENTS);
        job->count += (uint32_t)job->parts[i].count;
    }
    return true;
}

bool jf_combine_events(jf_combiner *combiner, const jf_event_rule *rule, const jf_hit_span *parts,
                       size_t part_count, jf_hit_span *list, jf_error *error)
{
    jf_combine_job job = {.rule = *rule, .parts = parts, .part_count = part_count};
    const bool ok = jf_event_window_check(rule->window, error) && count_events(&job, error) &&
                    (job.count == 0 || combiner->combine(combiner, &job, list, error));
    if (!ok || job.count == 0)
        *list = (jf_hit_span){0};
    return ok;
}
