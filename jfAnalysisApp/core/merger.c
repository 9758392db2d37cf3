#include "core/merger.h"

jf_merger *jf_merger_create(int device, jf_pool *pool, jf_error *error)
{
    return device == JF_MERGE_ON_CPU ? jf_cpu_merger_create(pool, error)
                                     : jf_cuda_merger_create(device, error);
}

void jf_merger_destroy(jf_merger *merger)
{
    if (merger)
        merger->destroy(merger);
}

static bool count_hits(jf_merge_job *job, jf_error *error)
{
    for (size_t i = 0; i < job->part_count; i++) {
        if (job->parts[i].count > JF_MAX_BATCH_HITS - job->count)
            return jf_fail(error, "at most %d hits can be merged at once", JF_MAX_BATCH_HITS);
        job->count += (uint32_t)job->parts[i].count;
    }
    return true;
}

static bool run(jf_merger *merger, jf_merge_job job, jf_merged *merged, jf_error *error)
{
    jf_hit_survey survey = jf_survey_of_none();
    jf_hit_span list = {0};
    const bool ok = jf_hit_window_check(job.rule.window, error) && count_hits(&job, error) &&
                    (job.count == 0 || merger->merge(merger, &job, &survey, &list, error));
    *merged = ok ? (jf_merged){list, job.count - survey.kept - survey.invalid, survey.invalid}
                 : (jf_merged){0};
    return ok;
}

bool jf_merge_batch(jf_merger *merger, const jf_hit_rule *rule, jf_hit_span batch,
                    jf_merged *merged, jf_error *error)
{
    const jf_merge_job job = {.rule = *rule, .parts = &batch, .part_count = 1};
    return run(merger, job, merged, error);
}

bool jf_merge_final(jf_merger *merger, double window, const jf_hit_span *results, size_t count,
                    jf_merged *merged, jf_error *error)
{
    const jf_merge_job job = {.rule.window = window, .parts = results, .part_count = count};
    return run(merger, job, merged, error);
}

#ifndef JF_WITH_CUDA

jf_merger *jf_cuda_merger_create(int device, jf_error *error)
{
    (void)device;
    jf_error_set(error, "this build has no CUDA");
    return NULL;
}

bool jf_cuda_race_merges(int device, const jf_hit_rule *rule, jf_hit_span batch,
                         jf_hit_span expected, double seconds[JF_RACERS], jf_error *error)
{
    (void)rule, (void)batch, (void)expected, (void)seconds;
    return jf_cuda_merger_create(device, error) != NULL;
}

#endif
