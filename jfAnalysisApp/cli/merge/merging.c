#include "cli/merge/merging.h"

#include <stdlib.h>
#include <string.h>

#include "pipeline/engine.h"

/* With fewer, the CPU is done before a GPU has started. */
enum { ROWS_FOR_A_GPU = 20000000 };

static bool read_settings(const jf_call *call, jf_merge_settings *settings, jf_error *error)
{
    memcpy(settings->space_group, jf_call_value(call, "SpaceGroup").text, JF_TEXT_SIZE);
    settings->d_min = jf_call_value(call, "MergeDMin").number;
    if (!settings->space_group[0])
        return true;
    jf_space_group *group = jf_space_group_create(settings->space_group, error);
    jf_space_group_destroy(group);
    return group || jf_fail_in(error, "SpaceGroup");
}

static bool choose_device(jf_merging *merging, size_t rows, jf_error *error)
{
    const double backend = jf_call_value(merging->call, "Backend").number;
    if (backend == JF_BACKEND_CPU || (backend != JF_BACKEND_GPU && rows < ROWS_FOR_A_GPU))
        return true;
    const long device = strtol(jf_call_value(merging->call, "Devices").text, NULL, 10);
    merging->plan.averager = jf_cuda_averager_create((int)device, error);
    return merging->plan.averager || backend != JF_BACKEND_GPU ||
           jf_fail_in(error, "no GPU can be used");
}

bool jf_merging_open(jf_merging *merging, const jf_call *call, size_t rows, jf_error *error)
{
    const int threads = (int)jf_call_value(call, "CpuThreads").number;
    *merging =
        (jf_merging){call, .plan.most_bytes = 1e6 * jf_call_value(call, "MergeMemory").number,
                     .progress = jf_progress_start(0)};
    if (!read_settings(call, &merging->settings, error) || !choose_device(merging, rows, error) ||
        !(merging->plan.pool = jf_pool_create(threads ? threads : jf_default_threads(), error)) ||
        !(merging->merger = jf_merger_create(&merging->plan, error)))
        return false;
    jf_merger_expect(merging->merger, &merging->settings);
    return true;
}

void jf_name_sweep(jf_observed_crystal *sweep, const char *path, const char *part)
{
    const size_t room = sizeof sweep->name - sizeof "..., " - strlen(part), length = strlen(path);
    snprintf(sweep->name, sizeof sweep->name, "%s%s%s%s", length > room ? "..." : "",
             path + length - JF_MIN(length, room), *part ? ", " : "", part);
}

bool jf_merging_add(jf_merging *merging, const jf_observed_crystal *crystal,
                    const jf_observation *rows, size_t count, jf_error *error)
{
    return jf_merger_begin_crystal(merging->merger, crystal, error) &&
           jf_merger_add(merging->merger, rows, count, error);
}

static void plan_next_sweep(jf_merging *merging, const jf_coverage *coverage)
{
    const jf_call *call = merging->call;
    const double goal = jf_call_value(call, "GoalResolution").number;
    const double cut =
        merging->settings.d_min > 0 ? merging->merged.uniques.statistics.overall.d_min : 0;
    const jf_strategy_request request = {jf_call_value(call, "GoalCompleteness").number / 100,
                                         jf_call_value(call, "GoalMultiplicity").number,
                                         goal > 0 ? goal : cut,
                                         jf_call_value(call, "MinZeta").number, coverage};
    jf_error why_not;
    merging->has_strategy =
        jf_plan_next_sweep(&merging->merged, &request, &merging->strategy, &why_not);
}

bool jf_merging_finish(jf_merging *merging, const jf_coverage *coverage, jf_error *error)
{
    jf_progress_say(&merging->progress, "Finding the symmetry, scaling and merging");
    const bool is_merged = jf_merge(merging->merger, &merging->settings, &merging->merged, error);
    if (is_merged)
        plan_next_sweep(merging, coverage);
    jf_progress_clear(&merging->progress);
    return is_merged;
}

bool jf_merging_save(jf_merging *merging, jf_exported *exported, jf_error *error)
{
    jf_exported merged;
    jf_progress_say(&merging->progress, "Writing the merged files");
    const bool is_saved =
        jf_export_merged(merging->call->out, &merging->merged,
                         merging->has_strategy ? &merging->strategy : NULL, &merged, error);
    jf_progress_clear(&merging->progress);
    if (merged.files[0])
        jf_note_exported(exported, merged.files);
    return is_saved;
}

void jf_merging_close(jf_merging *merging)
{
    jf_progress_clear(&merging->progress);
    jf_merged_free(&merging->merged);
    jf_merger_destroy(merging->merger);
    jf_averager_destroy(merging->plan.averager);
    jf_pool_destroy(merging->plan.pool);
}
