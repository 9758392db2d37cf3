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

static bool run(jf_combiner *combiner, jf_combine_job job, jf_merged *merged, jf_error *error)
{
    jf_event_survey survey = jf_survey_of_none();
    jf_hit_span list = {0};
    const bool ok = jf_event_window_check(job.rule.window, error) && count_events(&job, error) &&
                    (job.count == 0 || combiner->combine(combiner, &job, &survey, &list, error));
    *merged = ok ? (jf_merged){list, job.count - survey.kept - survey.invalid, survey.invalid}
                 : (jf_merged){0};
    return ok;
}

bool jf_merge_batch(jf_combiner *combiner, const jf_event_rule *rule, jf_hit_span batch,
                    jf_merged *merged, jf_error *error)
{
    const jf_combine_job job = {.rule = *rule, .parts = &batch, .part_count = 1};
    return run(combiner, job, merged, error);
}

bool jf_merge_final(jf_combiner *combiner, double window, const jf_hit_span *results, size_t count,
                    jf_merged *merged, jf_error *error)
{
    const jf_combine_job job = {.rule.window = window, .parts = results, .part_count = count};
    return run(combiner, job, merged, error);
}
