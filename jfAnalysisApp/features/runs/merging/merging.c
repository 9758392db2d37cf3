/* Merging as a feature: its PVs. */
#include <string.h>

#include "base/worker.h"
#include "features/runs/merging/inside.h"

typedef jf_merging_settings own_settings;
typedef jf_merge_state own_state;

extern const jf_feature jf_merging_feature;

static jf_merging *find_merging(const void *self)
{
    return jf_find_feature(((const jf_services *)self)->analyser, &jf_merging_feature);
}

void jf_listen_to_merging(const void *self, jf_merge_listener listener)
{
    find_merging(self)->listener = listener;
}

void jf_end_merging(const void *self)
{
    jf_stop_service(find_merging(self));
}

const jf_merge_request *jf_merge_request_of(const void *self)
{
    return &jf_merging_settings_of(find_merging(self))->request;
}

bool jf_is_merge_enabled(const void *self)
{
    return jf_merging_settings_of(find_merging(self))->enable;
}

static bool start(void *self, jf_error *error)
{
    jf_merging *own = self;
    jf_condition_init(&own->changed);
    jf_clear_answer(&own->answer);
    return jf_connect_to_runs(own, error);
}

static void destroy(void *self)
{
    jf_stop_service(self);
    pthread_cond_destroy(&((jf_merging *)self)->changed);
}

static void clear_status(void *self)
{
    ((jf_merging *)self)->cleared = ((own_state *)jf_own_state(self))->status;
}

static bool enable(void *self, const jf_value *value, jf_error *error)
{
    if (value->number == 0)
        return true;
    return jf_has_gemmi() ? jf_start_service(self, error)
                          : jf_fail(error, "merging needs gemmi, and this build has none");
}

static bool reset(void *self, const jf_value *value, jf_error *error)
{
    jf_merging *own = self;
    (void)value, (void)error;
    pthread_mutex_lock(own->services.lock);
    jf_start_series(own);
    jf_runs_note_progress(own);
    pthread_mutex_unlock(own->services.lock);
    return true;
}

static const jf_merge_plots *plots_of(const void *self)
{
    return &((const jf_merging *)self)->answer.plots;
}

static uint64_t changes(const void *self)
{
    return ((const jf_merging *)self)->version;
}

static bool check_space_group(void *self, const jf_value *name, jf_error *error)
{
    jf_space_group *group = name->text[0] ? jf_space_group_create(name->text, error) : NULL;
    const bool is_known = group || !name->text[0];
    (void)self;
    jf_space_group_destroy(group);
    return is_known;
}

static size_t copy_list(const double *list, size_t count, double *values, size_t capacity)
{
    memcpy(values, list, JF_MIN(count, capacity) * sizeof *values);
    return JF_MIN(count, capacity);
}

/* The column is the field's offset in an array of one shell for each set. */
static size_t read_shells(const void *self, size_t column, double *values, size_t capacity)
{
    const jf_merge_plots *plots = plots_of(self);
    const size_t set = column / sizeof(jf_shell),
                 count = JF_MIN(plots->shell_counts[set], capacity);
    for (size_t i = 0; i < count; i++)
        memcpy(&values[i], (const char *)&plots->shells[set][i] + column % sizeof(jf_shell),
               sizeof *values);
    return count;
}

static size_t read_curve(const void *self, size_t column, double *values, size_t capacity)
{
    return copy_list(plots_of(self)->curves[column], plots_of(self)->points, values, capacity);
}

static size_t read_bad_frames(const void *self, size_t column, double *values, size_t capacity)
{
    (void)column;
    return copy_list(plots_of(self)->bad_frames, plots_of(self)->bad_frame_count, values, capacity);
}

#define FIGURE_ROW(name, field, ...) JF_OWN_STATE_ROW(name, JF_REAL, figures.field, __VA_ARGS__)
#define OVERALL_ROW(name, set, field, ...)                                                         \
    FIGURE_ROW(name, overall[JF_MERGED_##set].field, __VA_ARGS__)
#define SHELL_ROW(name, set, field, ...)                                                           \
    JF_LIST_ROW(name, read_shells, JF_MERGED_##set * sizeof(jf_shell) + offsetof(jf_shell, field), \
                __VA_ARGS__, .length = JF_MOST_MERGE_SHELLS, .list_version = changes)
#define CURVE_ROW(name, curve, ...)                                                                \
    JF_LIST_ROW(name, read_curve, curve, __VA_ARGS__, .length = JF_ANGLE_POINTS,                   \
                .list_version = changes)

static const jf_choice phases[] = {{.label = "Off"},     {.label = "Idle"}, {.label = "Merging"},
                                   {.label = "Writing"}, {.label = "Done"}, {0}};
static const jf_choice statuses[] = {{.label = "OK"},       {"Doubted", JF_MINOR},
                                     {"LeftOut", JF_MINOR}, {"NoAnswer", JF_MINOR},
                                     {"Failed", JF_MAJOR},  {0}};
static const jf_choice certainties[] = {{.label = "Open"},     {.label = "Close"},
                                        {.label = "Certain"},  {.label = "Given"},
                                        {"Doubted", JF_MINOR}, {0}};
static const jf_choice twin_verdicts[] = {
    {.label = "Unknown"}, {.label = "No"}, {"Yes", JF_MINOR}, {0}};

static const jf_param rows[] = {
    JF_OWN_SETTING_ROW(
        MergeEnable, JF_CHOICE, enable,
        "Scale and merge each run as it goes. Its frames are then indexed and integrated",
        .choices = jf_disable_enable, .apply = enable),
    JF_OWN_SETTING_ROW(SpaceGroup, JF_TEXT, request.merge.space_group,
                       "Any usual spelling, or the number. Empty finds it",
                       .apply = check_space_group),
    JF_OWN_SETTING_ROW(MergeDMin, JF_REAL, request.merge.d_min,
                       "Resolution limit of the merge. 0 chooses it from CC1/2", JF_RANGE(0, 1000),
                       .unit = "A", .precision = 2),
    JF_OWN_SETTING_ROW(MergeAccumulate, JF_CHOICE, accumulates,
                       "The next run adds to the merge. Otherwise it starts afresh",
                       .choices = jf_no_yes),
    JF_OWN_SETTING_ROW(MergeMemory, JF_REAL, megabytes, "Most memory for the merge's reflections",
                       .initial = "1000", JF_RANGE(0.01, 1e7), .unit = "MB"),
    JF_OWN_SETTING_ROW(GoalCompleteness, JF_REAL, request.goals.completeness,
                       "Completeness that is enough", .initial = "95", JF_RANGE(0, 100),
                       .unit = "%", .precision = 1),
    JF_OWN_SETTING_ROW(GoalMultiplicity, JF_REAL, request.goals.multiplicity,
                       "Multiplicity that is enough", .initial = "3", JF_RANGE(0, 1e6),
                       .precision = 1),
    JF_OWN_SETTING_ROW(GoalCCHalf, JF_REAL, request.goals.cc_half, "Overall CC1/2 that is enough",
                       .initial = "0.9", JF_RANGE(0, 1), .precision = 3),
    JF_OWN_SETTING_ROW(GoalResolution, JF_REAL, request.goals.d_min,
                       "Resolution that the data must reach. The other goals count up to it. 0 "
                       "takes what they give",
                       JF_RANGE(0, 1000), .unit = "A", .precision = 2),
    JF_COMMAND_ROW(MergeReset, reset, "Forget what has been merged", .flags = JF_AFTER_FRAMES),
    JF_OWN_STATE_ROW(MergeStatus, JF_CHOICE, status, "Whether the merge lacks anything",
                     .choices = statuses),
    JF_OWN_STATE_ROW(MergeMessage, JF_TEXT, message, "The merge in a sentence"),
    JF_OWN_STATE_ROW(MergePath, JF_TEXT, path, "The folder that has the merged files"),
    JF_OWN_STATE_ROW(MergeAge, JF_REAL, age,
                     "How long reflections have been waiting. They are not yet in the statistics",
                     .unit = "s", .precision = 2),
    JF_OWN_STATE_ROW(MergedRuns, JF_INTEGER, runs, "Runs that the statistics cover"),
    JF_OWN_STATE_ROW(MergedFrames, JF_REAL, frames,
                     "Frames that they cover. Of stills, those with a crystal"),
    JF_OWN_STATE_ROW(FoundSpaceGroup, JF_TEXT, figures.space_group, "The space group, or open"),
    JF_OWN_STATE_ROW(FoundLaueGroup, JF_TEXT, figures.laue_group, "The Laue group, or open"),
    JF_OWN_STATE_ROW(SpaceGroupCertainty, JF_CHOICE, figures.certainty,
                     "How far the data decide the space group", .choices = certainties),
    JF_OWN_STATE_ROW(LaueGroupCertainty, JF_CHOICE, figures.laue_certainty,
                     "How far the data decide the Laue group", .choices = certainties),
    JF_OWN_STATE_ROW(SpaceGroupChoices, JF_TEXT, figures.space_groups,
                     "Space groups with their likelihoods"),
    JF_OWN_STATE_ROW(LaueGroupChoices, JF_TEXT, figures.laue_groups,
                     "Laue groups with their likelihoods"),
    JF_OWN_STATE_ROW(MergedSpaceGroup, JF_TEXT, figures.merged_group,
                     "The group of the statistics, even if open"),
    JF_OWN_STATE_ROW(SymmetryMessage, JF_TEXT, figures.remark,
                     "What is open, close, doubted or twinned"),
    JF_OWN_STATE_ROW(Twinned, JF_CHOICE, figures.twinned, "Whether the intensities are a twin's",
                     .choices = twin_verdicts),
    FIGURE_ROW(TwinFraction, twin_fraction, "The smaller twin's share", .precision = 2),
    FIGURE_ROW(TwinLTest, l_test, "Mean |L|: 0.5, or 0.375 for a perfect twin", .precision = 3),
    FIGURE_ROW(MergedCellA, cell.a, "The conventional cell's a", .unit = "A", .precision = 2),
    FIGURE_ROW(MergedCellB, cell.b, "The conventional cell's b", .unit = "A", .precision = 2),
    FIGURE_ROW(MergedCellC, cell.c, "The conventional cell's c", .unit = "A", .precision = 2),
    FIGURE_ROW(MergedCellAlpha, cell.alpha, "The conventional cell's alpha", .unit = "deg",
               .precision = 2),
    FIGURE_ROW(MergedCellBeta, cell.beta, "The conventional cell's beta", .unit = "deg",
               .precision = 2),
    FIGURE_ROW(MergedCellGamma, cell.gamma, "The conventional cell's gamma", .unit = "deg",
               .precision = 2),
    OVERALL_ROW(MergedResolution, ALL, d_min, "Resolution limit of the statistics", .unit = "A",
                .precision = 2),
    OVERALL_ROW(Completeness, ALL, completeness, "Share of the possible reflections", .unit = "%",
                .precision = 1),
    OVERALL_ROW(AnomalousCompleteness, ALL, anomalous_completeness,
                "Share of the possible Friedel pairs", .unit = "%", .precision = 1),
    OVERALL_ROW(Multiplicity, ALL, multiplicity, "Observations for each unique reflection",
                .precision = 2),
    OVERALL_ROW(MergedIOverSigma, ALL, i_over_sigma, "Mean I/sigma of the merged reflections",
                .precision = 1),
    OVERALL_ROW(Rmeas, ALL, r_meas, "Redundancy-independent R factor", .precision = 4),
    OVERALL_ROW(Rpim, ALL, r_pim, "Precision-indicating R factor", .precision = 4),
    OVERALL_ROW(Rsplit, ALL, r_split, "R factor between half sets", .precision = 4),
    OVERALL_ROW(CCHalf, ALL, cc_half, "Correlation between half sets", .precision = 4),
    OVERALL_ROW(CCAnom, ALL, cc_anomalous, "The same of anomalous differences", .precision = 3),
    FIGURE_ROW(WilsonB, wilson_b, "B factor of the Wilson plot", .unit = "A^2", .precision = 1),
    OVERALL_ROW(MergedObservations, ALL, observations, "Observations that were merged"),
    OVERALL_ROW(MergedUniques, ALL, uniques, "Unique reflections"),
    FIGURE_ROW(MergeOutliers, outliers, "Observations that were rejected"),
    FIGURE_ROW(MergedCrystals, crystals, "Stills, or parts of sweeps, in the merge"),
    FIGURE_ROW(MergeReindexed, reindexed, "Stills reindexed for an ambiguity"),
    FIGURE_ROW(MergeBadFrames, bad_frames, "Frames left out, since they disagree"),
    OVERALL_ROW(MergedResolutionOn, ON, d_min, "MergedResolution of the On stills", .unit = "A",
                .precision = 2),
    OVERALL_ROW(CompletenessOn, ON, completeness, "Completeness of the On stills", .unit = "%",
                .precision = 1),
    OVERALL_ROW(MultiplicityOn, ON, multiplicity, "Multiplicity of the On stills", .precision = 2),
    OVERALL_ROW(MergedIOverSigmaOn, ON, i_over_sigma, "MergedIOverSigma of the On stills",
                .precision = 1),
    OVERALL_ROW(RsplitOn, ON, r_split, "Rsplit of the On stills", .precision = 4),
    OVERALL_ROW(CCHalfOn, ON, cc_half, "CCHalf of the On stills", .precision = 4),
    OVERALL_ROW(MergedResolutionOff, OFF, d_min, "MergedResolution of the Off stills", .unit = "A",
                .precision = 2),
    OVERALL_ROW(CompletenessOff, OFF, completeness, "Completeness of the Off stills", .unit = "%",
                .precision = 1),
    OVERALL_ROW(MultiplicityOff, OFF, multiplicity, "Multiplicity of the Off stills",
                .precision = 2),
    OVERALL_ROW(MergedIOverSigmaOff, OFF, i_over_sigma, "MergedIOverSigma of the Off stills",
                .precision = 1),
    OVERALL_ROW(RsplitOff, OFF, r_split, "Rsplit of the Off stills", .precision = 4),
    OVERALL_ROW(CCHalfOff, OFF, cc_half, "CCHalf of the Off stills", .precision = 4),
    SHELL_ROW(MergeShellD, ALL, d_min, "Each shell's resolution limit", .unit = "A",
              .precision = 2),
    SHELL_ROW(MergeShellCompleteness, ALL, completeness, "Each shell's completeness", .unit = "%",
              .precision = 1),
    SHELL_ROW(MergeShellMultiplicity, ALL, multiplicity, "Each shell's multiplicity",
              .precision = 2),
    SHELL_ROW(MergeShellIntensity, ALL, mean_intensity, "Each shell's mean intensity",
              .precision = 1),
    SHELL_ROW(MergeShellIOverSigma, ALL, i_over_sigma, "Each shell's mean I/sigma", .precision = 1),
    SHELL_ROW(MergeShellRmeas, ALL, r_meas, "Each shell's Rmeas", .precision = 4),
    SHELL_ROW(MergeShellRpim, ALL, r_pim, "Each shell's Rpim", .precision = 4),
    SHELL_ROW(MergeShellRsplit, ALL, r_split, "Each shell's Rsplit", .precision = 4),
    SHELL_ROW(MergeShellCCHalf, ALL, cc_half, "Each shell's CC1/2", .precision = 4),
    SHELL_ROW(MergeShellCCAnom, ALL, cc_anomalous, "Each shell's CCanom", .precision = 3),
    SHELL_ROW(MergeShellDOn, ON, d_min, "MergeShellD of the On stills", .unit = "A",
              .precision = 2),
    SHELL_ROW(MergeShellCompletenessOn, ON, completeness, "Completeness by shell of the On stills",
              .unit = "%", .precision = 1),
    SHELL_ROW(MergeShellCCHalfOn, ON, cc_half, "CC1/2 by shell of the On stills", .precision = 4),
    SHELL_ROW(MergeShellDOff, OFF, d_min, "MergeShellD of the Off stills", .unit = "A",
              .precision = 2),
    SHELL_ROW(MergeShellCompletenessOff, OFF, completeness,
              "Completeness by shell of the Off stills", .unit = "%", .precision = 1),
    SHELL_ROW(MergeShellCCHalfOff, OFF, cc_half, "CC1/2 by shell of the Off stills",
              .precision = 4),
    CURVE_ROW(MergeTrendAngle, JF_CURVE_ANGLE, "Each point's angle on the goniometer",
              .unit = "deg", .precision = 2),
    CURVE_ROW(MergeTrendRotation, JF_CURVE_TURNED, "The rotation up to it, over all sweeps",
              .unit = "deg", .precision = 2),
    CURVE_ROW(MergeTrendCompleteness, JF_CURVE_COMPLETENESS, "Completeness up to each point",
              .unit = "%", .precision = 1),
    CURVE_ROW(MergeTrendScale, JF_CURVE_SCALE, "The scale at each point", .precision = 3),
    CURVE_ROW(MergeTrendB, JF_CURVE_B_FACTOR, "The relative B factor at each point", .unit = "A^2",
              .precision = 2),
    CURVE_ROW(MergeTrendRmerge, JF_CURVE_R_MERGE, "Rmerge of each point's frame", .precision = 4),
    JF_LIST_ROW(MergeBadFrameList, read_bad_frames, 0, "The bad frames, by ImageNumber",
                .length = JF_MOST_LISTED_BAD_FRAMES, .list_version = changes),
    JF_OWN_STATE_ROW(GoalMessage, JF_TEXT, goal_message,
                     "What the goals still lack, in a sentence"),
    JF_OWN_STATE_ROW(DataEnough, JF_CHOICE, is_enough, "The goals are met, in a decided group",
                     .choices = jf_no_yes, .flags = JF_ANNOUNCES),
    JF_OWN_STATE_ROW(MergeState, JF_CHOICE, phase, "How far the merge and its files have come",
                     .choices = phases, .flags = JF_ANNOUNCES),
};

const jf_feature jf_merging_feature = {JF_ROWS("Merging", rows),
                                       .settings_size = sizeof(own_settings),
                                       .state_size = sizeof(own_state),
                                       .self_size = sizeof(jf_merging),
                                       .start = start,
                                       .destroy = destroy,
                                       .report = jf_report_merging,
                                       .clear_status = clear_status};
