#include "features/runs/merging/figures.h"

#include <stdio.h>
#include <string.h>

static const jf_shell unknown = {NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN,
                                 NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN};

void jf_clear_figures(jf_merge_figures *figures)
{
    *figures = (jf_merge_figures){.space_group = "open",
                                  .laue_group = "open",
                                  .twin_fraction = NAN,
                                  .l_test = NAN,
                                  .cell = {NAN, NAN, NAN, NAN, NAN, NAN},
                                  .overall = {unknown, unknown, unknown},
                                  .wilson_b = NAN,
                                  .outliers = NAN,
                                  .crystals = NAN,
                                  .reindexed = NAN,
                                  .bad_frames = NAN};
}

static const jf_uniques *set_of(const jf_merged *merged, int set)
{
    return set == JF_MERGED_ALL ? &merged->uniques : &merged->states[set];
}

static jf_shell in_per_cent(jf_shell shell)
{
    shell.completeness *= 100, shell.anomalous_completeness *= 100;
    return shell;
}

static void list_groups(const jf_candidate_group *groups, uint32_t count, char text[JF_TEXT_SIZE])
{
    for (uint32_t i = 0; i < count; i++) {
        const size_t used = strlen(text);
        snprintf(text + used, JF_TEXT_SIZE - used, "%s%s (%.3f)", i > 0 ? ", " : "", groups[i].name,
                 groups[i].likelihood);
    }
}

/* Axes that the run has not measured by its end leave the group that the files have. */
static void take_symmetry(const jf_crystal_symmetry *found, bool is_final,
                          jf_merge_figures *figures)
{
    const bool has_laue_group = found->laue_certainty != JF_OPEN;
    if (has_laue_group)
        snprintf(figures->laue_group, JF_TEXT_SIZE, "%s", found->laue_group);
    if (has_laue_group && (is_final || found->certainty != JF_OPEN))
        snprintf(figures->space_group, JF_TEXT_SIZE, "%s", found->space_group);
    snprintf(figures->merged_group, JF_TEXT_SIZE, "%s", found->space_group);
    snprintf(figures->remark, JF_TEXT_SIZE, "%s", found->remark);
    list_groups(found->space_groups, found->space_group_count, figures->space_groups);
    list_groups(found->laue_groups, found->laue_group_count, figures->laue_groups);
    figures->certainty = (int32_t)found->certainty;
    figures->laue_certainty = (int32_t)found->laue_certainty;
    figures->twinned = found->is_twinned      ? JF_TWIN_YES
                       : isnan(found->l_test) ? JF_TWIN_UNKNOWN
                                              : JF_TWIN_NO;
    figures->twin_fraction = found->twin_fraction, figures->l_test = found->l_test;
    figures->cell = found->cell;
}

void jf_take_figures(const jf_merged *merged, bool is_final, jf_merge_figures *figures)
{
    jf_clear_figures(figures);
    take_symmetry(&merged->symmetry, is_final, figures);
    for (int set = 0; set < JF_MERGED_SETS; set++)
        if (set_of(merged, set)->count > 0)
            figures->overall[set] = in_per_cent(set_of(merged, set)->statistics.overall);
    figures->wilson_b = merged->uniques.statistics.wilson_b;
    figures->outliers = (double)merged->outliers;
    figures->crystals = (double)(merged->sweep_count + merged->stills.merged);
    if (merged->sweep_count > 0)
        figures->bad_frames = (double)merged->bad_frames;
    else
        figures->reindexed = (double)merged->stills.reindexed;
}

/* The points are spread evenly, and end with the last frame. */
static void take_curves(const jf_merged *merged, jf_merge_plots *plots)
{
    const size_t count = merged->frame_count, points = JF_MIN(count, (size_t)JF_ANGLE_POINTS);
    double turned = 0;
    for (size_t i = 0; i < count; i++) {
        const jf_merged_frame *frame = &merged->frames[i];
        turned += fabs(merged->sweeps[frame->sweep].model.scan.step);
        if (frame->is_bad && plots->bad_frame_count < JF_MOST_LISTED_BAD_FRAMES)
            plots->bad_frames[plots->bad_frame_count++] = (double)frame->number;
        if ((i + 1) * points / count == plots->points)
            continue;
        const double values[JF_ANGLE_CURVES] = {
            frame->angle, turned,          100 * frame->completeness,
            frame->scale, frame->b_factor, frame->r_merge};
        for (int curve = 0; curve < JF_ANGLE_CURVES; curve++)
            plots->curves[curve][plots->points] = values[curve];
        plots->points++;
    }
}

void jf_take_plots(const jf_merged *merged, jf_merge_plots *plots)
{
    plots->points = plots->bad_frame_count = 0;
    take_curves(merged, plots);
    for (int set = 0; set < JF_MERGED_SETS; set++) {
        const jf_merge_statistics *statistics = &set_of(merged, set)->statistics;
        plots->shell_counts[set] = statistics->shell_count;
        for (uint32_t i = 0; i < statistics->shell_count; i++)
            plots->shells[set][i] = in_per_cent(statistics->shells[i]);
    }
}
