/* What is printed of a merge. */
#include <stddef.h>
#include <string.h>

#include "cli/merge/merging.h"

#define LEAST_LIKELIHOOD 0.0005 /* of an alternative that is worth naming */

enum { MOST_LISTED = 20 };

/* A line of the summary and, if it has a heading, a column of the table by shell. */
static const struct {
    const char *label, *heading;
    size_t offset;
    int decimals;
    double factor;
} figures[] = {
    {"Low resolution limit (A)", "d max", offsetof(jf_shell, d_max), 2, 1},
    {"High resolution limit (A)", "d min", offsetof(jf_shell, d_min), 2, 1},
    {"Observations", "Obs", offsetof(jf_shell, observations), 0, 1},
    {"Unique reflections", "Unique", offsetof(jf_shell, uniques), 0, 1},
    {"Completeness (%)", "Compl", offsetof(jf_shell, completeness), 1, 100},
    {"Multiplicity", "Mult", offsetof(jf_shell, multiplicity), 1, 1},
    {"Mean I/sigma", "I/sig", offsetof(jf_shell, i_over_sigma), 1, 1},
    {"Rmerge", NULL, offsetof(jf_shell, r_merge), 3, 1},
    {"Rmeas", "Rmeas", offsetof(jf_shell, r_meas), 3, 1},
    {"Rpim", "Rpim", offsetof(jf_shell, r_pim), 3, 1},
    {"Rsplit", NULL, offsetof(jf_shell, r_split), 3, 1},
    {"CC1/2", "CC1/2", offsetof(jf_shell, cc_half), 3, 1},
    {"Anomalous completeness (%)", NULL, offsetof(jf_shell, anomalous_completeness), 1, 100},
    {"CCanom", "CCanom", offsetof(jf_shell, cc_anomalous), 3, 1}};

static double figure_of(const jf_shell *shell, size_t which)
{
    return *(const double *)((const char *)shell + figures[which].offset) * figures[which].factor;
}

static void print_figure(const jf_shell *shell, size_t which, int width)
{
    const double value = figure_of(shell, which);
    if (isfinite(value))
        printf(" %*.*f", width, figures[which].decimals, value);
    else
        printf(" %*s", width, "-");
}

/* With no shell, the headings. */
static void print_shell(const jf_shell *shell)
{
    for (size_t i = 0; i < JF_COUNT(figures); i++) {
        const int width = figures[i].decimals ? 6 : 8;
        if (figures[i].heading && shell)
            print_figure(shell, i, width);
        else if (figures[i].heading)
            printf(" %*s", width, figures[i].heading);
    }
    putchar('\n');
}

static void print_shells(const jf_merge_statistics *statistics)
{
    putchar('\n');
    print_shell(NULL);
    for (uint32_t i = 0; i < statistics->shell_count; i++)
        print_shell(&statistics->shells[i]);
}

static void print_overall(const char *title, const jf_merge_statistics *statistics)
{
    printf("\n%-27s %11s %11s %11s\n", title, "Overall", "Inner shell", "Outer shell");
    for (size_t i = 0; i < JF_COUNT(figures); i++) {
        printf("%-27s", figures[i].label);
        print_figure(&statistics->overall, i, 11);
        print_figure(&statistics->shells[0], i, 11);
        print_figure(&statistics->shells[statistics->shell_count - 1], i, 11);
        putchar('\n');
    }
}

static void print_group(const char *label, const char *name, jf_certainty certainty,
                        const jf_candidate_group *groups, uint32_t count)
{
    printf("%-12s %s (%s)", label, name, jf_certainty_word(certainty));
    const bool is_alone = count == 0 || (strcmp(groups->name, name) == 0 &&
                                         (count == 1 || groups[1].likelihood < LEAST_LIKELIHOOD));
    for (uint32_t i = 0; !is_alone && i < count && groups[i].likelihood >= LEAST_LIKELIHOOD; i++)
        printf("%s%s %.3f", i ? ", " : "; likelihoods: ", groups[i].name, groups[i].likelihood);
    putchar('\n');
}

static void print_symmetry(const jf_crystal_symmetry *own)
{
    const jf_unit_cell *cell = &own->cell;
    print_group("Space group:", own->space_group, own->certainty, own->space_groups,
                own->space_group_count);
    print_group("Laue group:", own->laue_group, own->laue_certainty, own->laue_groups,
                own->laue_group_count);
    if (own->remark[0])
        printf("Remark:      %s\n", own->remark);
    printf("Unit cell:   %.3f %.3f %.3f A, %.2f %.2f %.2f deg\n", cell->a, cell->b, cell->c,
           cell->alpha, cell->beta, cell->gamma);
    if (isfinite(own->l_test))
        printf(
            "Twinning:    %s; mean |L| %.3f, against 0.5 untwinned and 0.375 for a perfect twin\n",
            own->is_twinned ? "likely" : "none seen", own->l_test);
}

static void print_limit(const jf_merging *merging)
{
    const jf_merge_statistics *own = &merging->merged.uniques.statistics;
    printf("Resolution:  %.2f A%s", own->overall.d_min,
           merging->settings.d_min > 0 ? ", by MergeDMin" : "");
    if (isnan(own->cc_half_limit))
        puts("; there are too few equivalents to tell the crystal's limit");
    else if (own->ends_before_limit)
        puts("; CC1/2 is still above 0.3 there");
    else
        printf("; CC1/2 falls to 0.3 at %.2f A\n", own->cc_half_limit);
    if (isfinite(own->wilson_b))
        printf("Wilson B:    %.1f A^2\n", own->wilson_b);
}

static void print_errors(const jf_merged *merged)
{
    printf("Outliers:    %zu observations\n", merged->outliers);
    if (isfinite(merged->error_a) && isfinite(merged->error_b))
        printf("Error model: a %.3f, b %.4f\n", merged->error_a, merged->error_b);
}

static bool continues_bad(const jf_merged *merged, size_t i)
{
    const jf_merged_frame *own = &merged->frames[i];
    return i + 1 < merged->frame_count && own[1].is_bad && own[1].sweep == own->sweep;
}

static void print_bad_frames(const jf_merged *merged)
{
    fputs(merged->bad_frames ? "Bad frames:  " : "Bad frames:  none", stdout);
    for (size_t i = 0, listed = 0; i < merged->frame_count && listed <= MOST_LISTED; i++) {
        const jf_merged_frame *first = &merged->frames[i];
        if (!first->is_bad)
            continue;
        while (continues_bad(merged, i))
            i++;
        printf(listed == MOST_LISTED ? ", and more from %lld"
               : listed              ? ", %lld"
                                     : "%lld",
               (long long)first->number);
        if (first != &merged->frames[i])
            printf(" to %lld", (long long)merged->frames[i].number);
        if (merged->sweep_count > 1)
            printf(" of sweep %u", first->sweep);
        listed++;
    }
    puts(merged->bad_frames ? " (counted from 0, and left out)" : "");
}

static void print_sweeps(const jf_merging *merging)
{
    const jf_merged *merged = &merging->merged;
    for (size_t i = 0; merged->sweep_count > 1 && i < merged->sweep_count; i++)
        printf("Sweep %-6zu %s\n", i, merged->sweeps[i].name);
    print_bad_frames(merged);
    if (merging->has_strategy)
        printf("Strategy:    %s\n", merging->strategy.message);
}

static void print_stills(const jf_stills_account *own)
{
    printf("Crystals:    %zu of %zu merged", own->merged, own->crystals);
    if (own->merged < own->crystals)
        printf("; %zu have another cell, %zu disagree and %zu have too few reflections",
               own->other_cell, own->disagreed,
               own->crystals - own->merged - own->other_cell - own->disagreed);
    putchar('\n');
    if (own->indexings > 1)
        printf("Ambiguity:   %u ways of indexing; %zu crystals are reindexed\n", own->indexings,
               own->reindexed);
}

void jf_print_merged(const jf_merging *merging)
{
    const jf_merged *merged = &merging->merged;
    print_shells(&merged->uniques.statistics);
    for (size_t i = 0; i < JF_MERGED_STATES; i++)
        if (merged->states[i].count)
            print_overall(i ? "On" : "Off", &merged->states[i].statistics);
    print_overall("", &merged->uniques.statistics);
    putchar('\n');
    print_symmetry(&merged->symmetry);
    print_limit(merging);
    print_errors(merged);
    if (merged->sweep_count)
        print_sweeps(merging);
    else
        print_stills(&merged->stills);
}
