#include "merge/symmetry/verdict.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "merge/symmetry/settings.h"

#define CERTAIN 0.995
#define CERTAIN_ABSENCES 0.999 /* a few axial reflections are often all weak by chance */
#define CONTRADICTED 0.002     /* the odds at which a given group is doubted */
#define WORTH_LISTING 1e-4
#define ENOUGH_ROWS 30

typedef struct judging {
    const jf_findings *findings;
    const jf_lattice_group *lattice;
    jf_crystal_symmetry *symmetry;
    const double *likelihoods;
    int order[JF_MOST_SUBGROUPS]; /* likeliest first */
} judging;

bool jf_rank_subgroup(const jf_findings *findings, int subgroup, jf_ranking *ranking,
                      jf_error *error)
{
    const jf_ranking_question question = {
        findings->sample, findings->sample->lattice.group.subgroups[subgroup],
        findings->laue.sigma_factor, findings->l_test, findings->given};
    return jf_rank_space_groups(&question, ranking, error);
}

/* Adds a clause, if there is room for the whole of it. */
__attribute__((format(__printf__, 2, 3))) static void remark(const judging *work,
                                                             const char *format, ...)
{
    char clause[JF_SENTENCE_SIZE], *all = work->symmetry->remark;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(clause, sizeof clause, format, arguments);
    va_end(arguments);
    const size_t length = strlen(all);
    if (length == 0 || length + strlen(clause) + 2 < JF_SENTENCE_SIZE)
        snprintf(all + length, JF_SENTENCE_SIZE - length, "%s%s", length ? "; " : "", clause);
}

static void judge_twinning(const judging *work)
{
    const jf_l_test test = work->findings->l_test;
    jf_crystal_symmetry *symmetry = work->symmetry;
    symmetry->l_test = test.mean, symmetry->twin_fraction = jf_twin_fraction(test.mean);
    symmetry->is_twinned = jf_is_twinned(test);
    if (symmetry->is_twinned)
        remark(work,
               "the crystal seems twinned, by a fraction of about %.2f (mean |L| is %.3f, not 0.5)",
               symmetry->twin_fraction, test.mean);
}

/* The lists */

static void sort_subgroups(judging *work)
{
    for (int i = 0; i < work->lattice->subgroup_count; i++) {
        int *place = &work->order[i];
        for (; place > work->order && work->likelihoods[place[-1]] < work->likelihoods[i]; place--)
            *place = place[-1];
        *place = i;
    }
}

static bool list_laue_groups(const judging *work, jf_error *error)
{
    jf_crystal_symmetry *symmetry = work->symmetry;
    for (int i = 0; i < JF_MIN(work->lattice->subgroup_count, JF_MOST_CANDIDATE_GROUPS); i++) {
        jf_change setting;
        jf_space_group *group = jf_patterson_group_create(
            work->lattice, work->lattice->subgroups[work->order[i]], &setting, error);
        if (!group)
            return false;
        jf_candidate_group *listed = &symmetry->laue_groups[symmetry->laue_group_count++];
        snprintf(listed->name, sizeof listed->name, "%s", group->name);
        listed->likelihood = work->likelihoods[work->order[i]];
        jf_space_group_destroy(group);
    }
    return true;
}

/* Keeps the list in order, with a name once, and with none ahead of the first. */
static void list_space_group(jf_crystal_symmetry *symmetry, const char *name, double likelihood)
{
    jf_candidate_group *list = symmetry->space_groups, entry = {.likelihood = likelihood};
    uint32_t place = 0;
    while (place < symmetry->space_group_count && strcmp(list[place].name, name) != 0)
        place++;
    if (place < symmetry->space_group_count) {
        entry.likelihood += list[place].likelihood;
    } else {
        const bool is_full = place == JF_MOST_CANDIDATE_GROUPS;
        if (place > 0 && likelihood <= (is_full ? list[place - 1].likelihood : WORTH_LISTING))
            return;
        place -= is_full, symmetry->space_group_count += !is_full;
    }
    snprintf(entry.name, sizeof entry.name, "%s", name);
    if (place > 0)
        entry.likelihood = fmin(entry.likelihood, list[0].likelihood);
    for (; place > 0 && list[place - 1].likelihood < entry.likelihood; place--)
        list[place] = list[place - 1];
    list[place] = entry;
}

static bool list_space_groups(const judging *work, jf_error *error)
{
    jf_ranking *other = jf_allocate(1, sizeof *other, error);
    bool is_listed = other != NULL;
    for (int i = 0; is_listed && i < JF_MIN(work->lattice->subgroup_count, 4); i++) {
        const int subgroup = work->order[i];
        const bool is_chosen = subgroup == work->findings->chosen;
        const jf_ranking *ranking = is_chosen ? &work->findings->ranking : other;
        if (i > 0 && work->likelihoods[subgroup] < 1 - CERTAIN)
            break;
        is_listed = is_chosen || jf_rank_subgroup(work->findings, subgroup, other, error);
        for (size_t j = 0; is_listed && j < ranking->count; j++)
            list_space_group(work->symmetry, ranking->groups[j].name,
                             ranking->groups[j].likelihood * work->likelihoods[subgroup]);
    }
    free(other);
    return is_listed;
}

/* A group that was found */

/* Two groups are told apart by the elements that only one has, against those that both have. */
static bool are_both_measured(const judging *work, int one, int other)
{
    const jf_rotations a = work->lattice->subgroups[one], b = work->lattice->subgroups[other];
    return jf_pairs_of(&work->findings->laue, a ^ b) >= JF_ENOUGH_PAIRS * 2 &&
           jf_pairs_of(&work->findings->laue, a & b) >= JF_ENOUGH_PAIRS;
}

static jf_certainty judge_laue_group(const judging *work)
{
    const jf_findings *findings = work->findings;
    const jf_candidate_group *listed = work->symmetry->laue_groups;
    if (findings->sample->families.count < ENOUGH_ROWS)
        return remark(work, "too few reflections have been measured to tell the symmetry"), JF_OPEN;
    if (findings->laue.pairs[0] >= JF_ENOUGH_PAIRS && findings->laue.levels[0] > JF_UNRELATED - 1.5)
        return remark(work, "not even Friedel mates agree, so the indexing may be wrong"), JF_OPEN;
    if (findings->laue.twin_of == findings->chosen)
        return remark(work, "%s may be the symmetry of a twin in %s", listed[0].name,
                      listed[1].name),
               JF_CLOSE;
    if (listed[0].likelihood >= CERTAIN)
        return findings->alignment.undecided ? JF_OPEN : JF_CERTAIN;
    const char *again = strcmp(listed[0].name, listed[1].name) ? "" : " on other axes";
    if (!are_both_measured(work, work->order[0], work->order[1]))
        return remark(work, "too few equivalents have been measured to tell %s from %s%s",
                      listed[0].name, listed[1].name, again),
               JF_OPEN;
    remark(work, "the Laue group is a close call between %s and %s%s", listed[0].name,
           listed[1].name, again);
    return JF_CLOSE;
}

/* Up to the orthorhombic groups, a twin law can lay one axis on another. */
static bool may_twin_fill_absences(const judging *work)
{
    return work->symmetry->is_twinned && work->findings->ranking.groups[0].number < 75 &&
           work->findings->chosen < work->lattice->subgroup_count - 1;
}

static jf_certainty judge_absences(const judging *work)
{
    const jf_ranking *ranking = &work->findings->ranking;
    const jf_ranked_group *best = ranking->groups, *rival = NULL, *other_hand = NULL;
    double likelihood = best->likelihood;
    for (const jf_ranked_group *group = best + ranking->count - 1; group > best; group--)
        if (jf_are_same_but_for_hand(best, group))
            likelihood += group->likelihood, other_hand = group;
        else
            rival = group;
    if (rival && likelihood >= CERTAIN_ABSENCES && may_twin_fill_absences(work))
        return remark(work, "the twin's reflections may hide a screw axis"), JF_CLOSE;
    if (!rival || likelihood >= CERTAIN_ABSENCES) {
        if (other_hand)
            remark(work, "intensities cannot tell %s from its enantiomorph %s", best->name,
                   other_hand->name);
        return JF_CERTAIN;
    }
    const char *again = rival->number == best->number ? " on other axes" : "";
    if (rival->pattern == best->pattern)
        return remark(work, "%s has the same absences as %s", rival->name, best->name), JF_CLOSE;
    if (best->is_chiral && !rival->is_chiral && rival->evidence > best->evidence + 5)
        return remark(work, "the intensities suit %s, which no chiral molecule can have",
                      rival->name),
               JF_CLOSE;
    remark(work, "too few %s reflections have been measured to tell %s from %s%s",
           best->is_chiral && rival->is_chiral ? "axial" : "axial and zonal", best->name,
           rival->name, again);
    return JF_OPEN;
}

/* A group that was given */

static jf_certainty doubt_laue_group(const judging *work)
{
    const int best = work->order[0], chosen = work->findings->chosen;
    const jf_rotations ours = work->lattice->subgroups[best],
                       theirs = work->lattice->subgroups[chosen];
    if (work->likelihoods[chosen] >= CONTRADICTED * work->likelihoods[best])
        return JF_GIVEN;
    work->symmetry->is_subgroup = !(theirs & ~ours);
    const char *fault = work->symmetry->is_subgroup ? "less" : !(ours & ~theirs) ? "more" : "other";
    remark(work, "%s is doubted: it has %s symmetry than the intensities, which suggest %s",
           work->symmetry->space_group, fault, work->symmetry->space_groups[0].name);
    return JF_DOUBTED;
}

static jf_certainty doubt_absences(const judging *work)
{
    const jf_ranking *ranking = &work->findings->ranking;
    const jf_ranked_group *best = ranking->groups;
    if (ranking->given.evidence >= best->evidence + log(CONTRADICTED))
        return JF_GIVEN;
    remark(work, "%s is doubted: the %s suggest %s", ranking->given.name,
           best->pattern == ranking->given.pattern ? "intensities' statistics" : "absences",
           best->name);
    return JF_DOUBTED;
}

static void judge(const judging *work)
{
    const jf_findings *findings = work->findings;
    jf_crystal_symmetry *symmetry = work->symmetry;
    if (findings->given) {
        symmetry->laue_certainty = symmetry->certainty = doubt_laue_group(work);
        if (symmetry->certainty == JF_GIVEN)
            symmetry->certainty = doubt_absences(work);
        judge_twinning(work);
    } else {
        symmetry->laue_certainty = judge_laue_group(work);
        judge_twinning(work);
        const jf_certainty of_absences =
            symmetry->laue_certainty == JF_OPEN ? JF_OPEN : judge_absences(work);
        symmetry->certainty =
            symmetry->laue_certainty == JF_CERTAIN ? of_absences : symmetry->laue_certainty;
    }
    if (findings->alignment.undecided)
        remark(work,
               "%s has too little in common with the others to be indexed like them for certain",
               jf_name_of_sweep(&findings->sample->lattice.sweeps, findings->alignment.undecided)
                   .text);
}

bool jf_give_verdict(const jf_findings *findings, jf_crystal_symmetry *symmetry, jf_error *error)
{
    judging work = {findings, &findings->sample->lattice.group, symmetry,
                    .likelihoods = findings->laue.likelihoods};
    const jf_ranked_group *group = jf_chosen_group(findings);
    *symmetry = (jf_crystal_symmetry){
        .cell = jf_ideal_cell(work.lattice, work.lattice->subgroups[findings->chosen],
                              &group->setting)};
    snprintf(symmetry->space_group, sizeof symmetry->space_group, "%s", group->name);
    snprintf(symmetry->laue_group, sizeof symmetry->laue_group, "%s",
             findings->ranking.patterson_group);
    sort_subgroups(&work);
    if (!list_laue_groups(&work, error) || !list_space_groups(&work, error))
        return false;
    judge(&work);
    return true;
}
