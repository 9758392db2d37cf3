/* What the operator sees of one merge. What is not known is NaN. */
#ifndef JF_FEATURES_RUNS_MERGING_FIGURES_H
#define JF_FEATURES_RUNS_MERGING_FIGURES_H

#include "merge/merger.h"

enum { JF_ANGLE_POINTS = 720, JF_MOST_LISTED_BAD_FRAMES = 1000 };

/* The states of split stills, and then everything. */
enum { JF_MERGED_OFF, JF_MERGED_ON, JF_MERGED_ALL = JF_MERGED_STATES, JF_MERGED_SETS };

typedef enum jf_twin_verdict { JF_TWIN_UNKNOWN, JF_TWIN_NO, JF_TWIN_YES } jf_twin_verdict;

typedef struct jf_merge_figures {
    char space_group[JF_TEXT_SIZE], laue_group[JF_TEXT_SIZE], merged_group[JF_TEXT_SIZE];
    char space_groups[JF_TEXT_SIZE], laue_groups[JF_TEXT_SIZE], remark[JF_TEXT_SIZE];
    int32_t certainty, laue_certainty; /* jf_certainty */
    int32_t twinned;                   /* jf_twin_verdict */
    double twin_fraction, l_test;
    jf_unit_cell cell;
    jf_shell overall[JF_MERGED_SETS]; /* with completeness in per cent */
    double wilson_b, outliers, crystals, reindexed, bad_frames;
} jf_merge_figures;

typedef enum jf_angle_curve {
    JF_CURVE_ANGLE,
    JF_CURVE_TURNED,
    JF_CURVE_COMPLETENESS,
    JF_CURVE_SCALE,
    JF_CURVE_B_FACTOR,
    JF_CURVE_R_MERGE,
    JF_ANGLE_CURVES
} jf_angle_curve;

typedef struct jf_merge_plots {
    jf_shell shells[JF_MERGED_SETS][JF_MOST_MERGE_SHELLS]; /* likewise in per cent */
    double curves[JF_ANGLE_CURVES][JF_ANGLE_POINTS], bad_frames[JF_MOST_LISTED_BAD_FRAMES];
    size_t shell_counts[JF_MERGED_SETS], points, bad_frame_count;
} jf_merge_plots;

void jf_clear_figures(jf_merge_figures *figures);
void jf_take_figures(const jf_merged *merged, bool is_final, jf_merge_figures *figures);
void jf_take_plots(const jf_merged *merged, jf_merge_plots *plots);

#endif
