#include "merge/sweeps/sweeps.h"

#include <stdlib.h>

#include "merge/sweeps/blank_frames.h"
#include "merge/sweeps/frames.h"
#include "merge/sweeps/grouping.h"
#include "merge/sweeps/scale_model.h"

/* With this many, the scales' errors are under a tenth of the observations' own. */
enum { FITTED_ROWS = 50000 };
enum { LEAST_ROWS = 20 };

typedef struct merging {
    const jf_sweeps *sweeps;
    jf_averager *averager;
    jf_merged *merged;
    jf_space_group *group;
    jf_scale_model *model;
    jf_frame_sums *sums;
    jf_blank_frames blank; /* its factors go on to take in the other faults of frames */
} merging;

static bool describe_sweeps(jf_merged *merged, const jf_sweeps *sweeps, jf_error *error)
{
    if (!(merged->sweeps = jf_allocate(sweeps->count, sizeof *merged->sweeps, error)) ||
        !(merged->changes = jf_allocate(sweeps->count, sizeof *merged->changes, error)))
        return false;
    memcpy(merged->sweeps, sweeps->crystals, sweeps->count * sizeof *merged->sweeps);
    merged->sweep_count = sweeps->count;
    merged->wavelength = sweeps->crystals->model.geometry.wavelength;
    return true;
}

static bool group_rows(const merging *own, jf_error *error)
{
    jf_uniques *uniques = &own->merged->uniques;
    jf_equivalents *equivalents =
        jf_list_equivalents(own->group, own->merged->changes, own->sweeps->count, error);
    const bool grouped =
        equivalents && own->averager->calls->group(own->averager, own->sweeps, equivalents,
                                                   &uniques->count, error);
    free(equivalents);
    return grouped && (uniques->all = jf_allocate(uniques->count, sizeof *uniques->all, error));
}

static bool average(const merging *own, jf_error *error)
{
    return own->averager->calls->average(own->averager, jf_scaling_of(own->model), own->sums,
                                         own->merged->uniques.all, error);
}

static bool settle(const merging *own, jf_frame_judge *judge, int most_rounds, jf_error *error)
{
    const uint32_t frames = jf_scaling_of(own->model)->frame_count;
    float *factors = own->blank.factors;
    for (int i = 0; i < most_rounds && judge(own->sums, frames, factors); i++)
        if (!jf_scale_model_refit(own->model, factors, error) || !average(own, error))
            return false;
    return true;
}

/* Bad frames drag the smooth scale, so their neighbours may look bad until it is fitted again. */
static bool average_good_frames(merging *own, jf_error *error)
{
    const uint32_t frames = jf_scaling_of(own->model)->frame_count;
    if (!(own->sums = jf_allocate(frames, sizeof *own->sums, error)) ||
        (own->blank.copy && !jf_scale_model_refit(own->model, own->blank.factors, error)))
        return false;
    return average(own, error) && settle(own, jf_find_bad_frames, 3, error) &&
           settle(own, jf_follow_flicker, 2, error);
}

static bool scale_and_merge(merging *own, double d_min, jf_pool *pool, jf_error *error)
{
    jf_merged *merged = own->merged;
    if (!(own->group = jf_space_group_create(merged->symmetry.space_group, error)))
        return false;
    const jf_scaling_question question = {own->blank.rest, own->group,  merged->changes,
                                          d_min,           FITTED_ROWS, pool};
    if (!(own->model = jf_scale_model_fit(&question, error)) || !group_rows(own, error) ||
        !average_good_frames(own, error))
        return false;
    const jf_scaling *scaling = jf_scaling_of(own->model);
    merged->error_a = sqrt((double)scaling->errors.counting);
    merged->error_b = sqrt((double)scaling->errors.proportional) / merged->error_a;
    return jf_assess_uniques(&merged->uniques, own->group, &merged->symmetry.cell, d_min, error) &&
           jf_list_merged_frames(merged, scaling, own->sums, error);
}

bool jf_merge_sweeps(const jf_sweeps *sweeps, const jf_merger_plan *plan,
                     const jf_merge_settings *settings, jf_merged *merged, jf_error *error)
{
    if (sweeps->row_count < LEAST_ROWS)
        return jf_fail(error, "there are too few reflections to merge: %zu, where %d are needed",
                       sweeps->row_count, LEAST_ROWS);
    merging own = {sweeps, plan->averager, .merged = merged};
    const bool is_merged =
        describe_sweeps(merged, sweeps, error) && jf_find_blank_frames(sweeps, &own.blank, error) &&
        jf_find_symmetry(&(jf_symmetry_question){own.blank.rest, settings->space_group,
                                                 settings->d_min, plan->pool},
                         &merged->symmetry, merged->changes, error) &&
        scale_and_merge(&own, settings->d_min, plan->pool, error);
    jf_space_group_destroy(own.group);
    jf_scale_model_destroy(own.model);
    free(own.sums);
    jf_blank_frames_free(&own.blank);
    return is_merged;
}
