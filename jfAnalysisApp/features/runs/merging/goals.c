#include "features/runs/merging/goals.h"

#include <string.h>

#include "merge/possible.h"
#include "merge/shell_sums.h"
#include "model/cell.h"

/* The share of each goal that keeps a Yes while the run goes on. */
static const double holding_share = 0.99;
/* The outermost reflection lies a little within any limit. */
static const double reach_margin = 1.005;

typedef struct judge {
    const jf_merged *merged;
    jf_space_group *group;
    jf_basis axes;
    jf_merge_goals goals;
    double reach; /* Å that CC½ must get to, or infinity */
} judge;

static double limit_of(const jf_goal_question *question)
{
    const jf_merge_request *request = question->request;
    const double own = question->merged->uniques.statistics.overall.d_min;
    if (request->goals.d_min > 0)
        return request->goals.d_min;
    return request->merge.d_min > 0 ? own : fmax(own, jf_edge_resolution(question->geometry));
}

static jf_shell count_within(const judge *own, const jf_uniques *uniques)
{
    const jf_shell *overall = &uniques->statistics.overall;
    if (own->goals.d_min <= overall->d_min)
        return *overall;
    const double edges[] = {1 / jf_square(fmax(overall->d_max, own->goals.d_min)),
                            1 / jf_square(own->goals.d_min)};
    jf_shell_sums sums = {0};
    double possible;
    for (const jf_unique *each = uniques->all; each < uniques->all + uniques->count; each++)
        if (each->inverse_d_squared <= edges[1])
            jf_shell_sums_add(&sums, each);
    jf_count_possible(own->group, &own->axes, edges, 1, &possible);
    jf_shell shell = jf_shell_of(&sums, possible);
    shell.d_min = own->goals.d_min;
    return shell;
}

static bool reaches(double value, double goal)
{
    return goal == 0 || value >= goal;
}

static bool meets_goals(const judge *own, const jf_uniques *uniques, jf_error *sentence)
{
    const jf_merge_goals *goals = &own->goals;
    const jf_merge_statistics *all = &uniques->statistics;
    const jf_shell shell = count_within(own, uniques);
    const double completeness = 100 * shell.completeness;
    if (!reaches(completeness, goals->completeness))
        return jf_fail(sentence, "Completeness to %.2f A is %.1f%%, short of GoalCompleteness",
                       shell.d_min, completeness);
    if (!reaches(shell.multiplicity, goals->multiplicity))
        return jf_fail(sentence, "Multiplicity to %.2f A is %.2f, short of GoalMultiplicity",
                       shell.d_min, shell.multiplicity);
    if (isnan(shell.cc_half + all->cc_half_limit) && (goals->cc_half > 0 || isfinite(own->reach)))
        return jf_fail(sentence, "Too few reflections have been seen twice to give CC1/2");
    if (!reaches(shell.cc_half, goals->cc_half))
        return jf_fail(sentence, "CC1/2 to %.2f A is %.3f, short of GoalCCHalf", shell.d_min,
                       shell.cc_half);
    const double reach = fmax(all->overall.d_min, all->cc_half_limit);
    if (reach > own->reach)
        return jf_fail(sentence, "The data reach %.2f A, short of GoalResolution", reach);
    jf_error_set(sentence, "Enough: %.1f%% complete to %.2f A, multiplicity %.1f, CC1/2 %.3f",
                 completeness, shell.d_min, shell.multiplicity, shell.cc_half);
    return true;
}

/* Each state of split stills must be enough by itself. */
static bool all_meet_goals(const judge *own, jf_error *sentence)
{
    static const char *const names[JF_MERGED_STATES] = {"Off", "On"};
    if (!meets_goals(own, &own->merged->uniques, sentence))
        return false;
    for (int i = 0; i < JF_MERGED_STATES; i++) {
        const jf_uniques *state = &own->merged->states[i];
        jf_error lack;
        if (state->count > 0 && !meets_goals(own, state, &lack))
            return jf_fail(sentence, "%s stills: %s", names[i], lack.text);
    }
    return true;
}

/* A higher symmetry than the crystal's makes the data look more complete than they are. */
static bool is_decided(const jf_crystal_symmetry *symmetry, jf_error *sentence)
{
    if (symmetry->laue_certainty == JF_OPEN)
        return jf_fail(sentence, "The Laue group is still open");
    if (symmetry->laue_certainty == JF_CLOSE)
        return jf_fail(sentence, "Another Laue group is nearly as likely; SpaceGroup can choose");
    return symmetry->laue_certainty != JF_DOUBTED || symmetry->is_subgroup ||
           jf_fail(sentence, "The data contradict SpaceGroup");
}

/* More data push the limit outwards, but do not undo what was reached within it. */
static bool is_still_enough(judge own, const jf_goal_verdict *before, bool is_final,
                            jf_goal_verdict *verdict)
{
    const double share = is_final ? 1 : holding_share;
    jf_error sentence;
    own.goals = (jf_merge_goals){share * own.goals.completeness, share * own.goals.multiplicity,
                                 share * own.goals.cc_half, before->d_min};
    own.reach /= share;
    if (!before->is_enough || strcmp(before->laue_group, verdict->laue_group) != 0 ||
        !all_meet_goals(&own, &sentence))
        return false;
    verdict->d_min = fmax(verdict->d_min, before->d_min), verdict->sentence = sentence;
    return true;
}

bool jf_judge_goals(const jf_goal_question *question, jf_goal_verdict *verdict, jf_error *error)
{
    const jf_crystal_symmetry *symmetry = &question->merged->symmetry;
    const jf_goal_verdict before = *verdict;
    judge own = {question->merged, .goals = question->request->goals};
    own.reach = own.goals.d_min > 0 ? reach_margin * own.goals.d_min : INFINITY;
    own.goals.d_min = limit_of(question);
    *verdict = (jf_goal_verdict){.d_min = own.goals.d_min};
    memcpy(verdict->laue_group, symmetry->laue_group, sizeof verdict->laue_group);
    if (!is_decided(symmetry, &verdict->sentence))
        return true;
    if (!jf_axes_of(&symmetry->cell, &own.axes, error) ||
        !(own.group = jf_space_group_create(symmetry->space_group, error)))
        return false;
    verdict->is_enough = all_meet_goals(&own, &verdict->sentence) ||
                         is_still_enough(own, &before, question->is_final, verdict);
    jf_space_group_destroy(own.group);
    return true;
}
