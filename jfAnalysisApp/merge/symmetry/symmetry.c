#include "merge/symmetry/symmetry.h"

#include <stdlib.h>

#include "merge/symmetry/rescaling.h"
#include "merge/symmetry/settings.h"
#include "merge/symmetry/verdict.h"

static const jf_lattice_group *lattice_of(const jf_findings *findings)
{
    return &findings->sample->lattice.group;
}

/* The sweeps are aligned with no symmetry, and again with what that shows, which relates more. */
static bool score_laue_groups(jf_findings *findings, jf_error *error)
{
    jf_sample *sample = findings->sample;
    if (sample->lattice.sweeps.count == 1)
        return jf_score_laue_groups(sample, &findings->laue, error);
    if (!jf_align_sweeps(sample, 1, false, &findings->alignment, error) ||
        !jf_score_laue_groups(sample, &findings->laue, error) ||
        !jf_align_sweeps(sample, lattice_of(findings)->subgroups[findings->laue.best], true,
                         &findings->alignment, error))
        return false;
    if (findings->alignment.stranger)
        return jf_fail(
            error,
            "%s and %s are of different crystals: they have one cell, but their "
            "intensities do not correlate in any indexing",
            jf_name_of_sweep(&sample->lattice.sweeps, 0).text,
            jf_name_of_sweep(&sample->lattice.sweeps, findings->alignment.stranger).text);
    return !findings->alignment.has_changed || jf_score_laue_groups(sample, &findings->laue, error);
}

/* Whether the best group is sure, and its strong pairs leave no room for a pseudo-symmetry. */
static bool is_plain(const jf_findings *findings)
{
    const jf_lattice_group *lattice = lattice_of(findings);
    const jf_laue_scores *laue = &findings->laue;
    for (int i = 1; i < lattice->count; i++)
        if (jf_has_rotation(lattice->subgroups[laue->best], i) && laue->spreads[i] > 0.15)
            return false;
    return laue->likelihoods[laue->best] > 0.997 && !findings->alignment.undecided &&
           !jf_is_twinned(findings->l_test);
}

/* Otherwise the sweeps are scaled with all that correlates, and scored again. */
static bool sharpen(jf_findings *findings, jf_pool *pool, jf_error *error)
{
    const jf_lattice_group *lattice = lattice_of(findings);
    const jf_laue_scores *laue = &findings->laue;
    jf_rotations related = lattice->subgroups[laue->best];
    for (int i = 0; i < lattice->count; i++)
        related |= (jf_rotations)(laue->pairs[i] >= JF_ENOUGH_PAIRS && laue->levels[i] < 8) << i;
    related = jf_generated(lattice, related);
    if (is_plain(findings) || related == 1 || jf_pairs_of(laue, related) < 5 * JF_ENOUGH_PAIRS)
        return true;
    return jf_rescale_sample(findings->sample, related, pool, error) &&
           score_laue_groups(findings, error);
}

/* A logarithm: how well the intensities, and then the absences and the cell, suit the given group
 * as that subgroup. The crystal may have more symmetry than is given. */
static double merit_of(const jf_findings *findings, int subgroup)
{
    const jf_lattice_group *lattice = lattice_of(findings);
    const jf_rotations rotations = lattice->subgroups[subgroup];
    double has_them = 1e-12;
    for (int i = 0; i < lattice->subgroup_count; i++)
        has_them += rotations & ~lattice->subgroups[i] ? 0 : findings->laue.likelihoods[i];
    return log(has_them) - 0.01 * jf_misfit_of(lattice, rotations) +
           fmax(fmin(findings->ranking.given.evidence, 4), -4);
}

static bool refuse_given(const jf_findings *findings, jf_error *error)
{
    const jf_lattice_group *lattice = lattice_of(findings);
    const jf_rotations all = lattice->subgroups[lattice->subgroup_count - 1];
    jf_change setting;
    jf_space_group *highest = jf_patterson_group_create(lattice, all, &setting, error);
    if (highest)
        jf_error_set(error, "the space group %s does not fit the cell %s, which allows at most %s",
                     findings->given->name,
                     jf_cell_in_words(jf_ideal_cell(lattice, 1, &setting)).text, highest->name);
    jf_space_group_destroy(highest);
    return false;
}

static bool place_given(jf_findings *findings, jf_error *error)
{
    const jf_lattice_group *lattice = lattice_of(findings);
    double best = -INFINITY;
    for (int i = 0; i < lattice->subgroup_count; i++) {
        jf_change settings[JF_MOST_SETTINGS];
        if (!jf_list_settings(lattice, lattice->subgroups[i], findings->given, settings))
            continue;
        if (!jf_rank_subgroup(findings, i, &findings->ranking, error))
            return false;
        if (merit_of(findings, i) > best)
            best = merit_of(findings, i), findings->chosen = i;
    }
    return best > -INFINITY || refuse_given(findings, error);
}

/* A given group, or a twin's own, has other ambiguities than the intensities showed. */
static bool align_in_chosen(jf_findings *findings, jf_error *error)
{
    const jf_lattice_group *lattice = lattice_of(findings);
    const jf_rotations known = jf_generated(lattice, lattice->subgroups[findings->chosen] |
                                                         lattice->subgroups[findings->laue.best]);
    return findings->sample->lattice.sweeps.count == 1 || known == findings->alignment.rotations ||
           jf_align_sweeps(findings->sample, known, true, &findings->alignment, error);
}

static bool find(jf_findings *findings, jf_pool *pool, jf_error *error)
{
    if (!score_laue_groups(findings, error) ||
        !jf_run_l_test(findings->sample, lattice_of(findings)->subgroups[findings->laue.best],
                       &findings->l_test, error) ||
        !sharpen(findings, pool, error))
        return false;
    jf_allow_for_twinning(findings->sample, findings->l_test, &findings->laue);
    findings->chosen = findings->laue.best;
    return (!findings->given || place_given(findings, error)) && align_in_chosen(findings, error) &&
           jf_rank_subgroup(findings, findings->chosen, &findings->ranking, error);
}

static bool answer(const jf_symmetry_question *question, jf_findings *findings,
                   jf_crystal_symmetry *symmetry, jf_change *changes, jf_error *error)
{
    findings->sample = jf_sample_create(&question->sweeps, question->d_min, question->pool, error);
    const bool is_found = findings->sample && find(findings, question->pool, error) &&
                          jf_give_verdict(findings, symmetry, error);
    for (size_t i = 0; is_found && i < question->sweeps.count; i++) {
        const jf_change to_lattice = jf_change_of_sweep(&findings->sample->lattice, i);
        changes[i] = jf_change_after(&jf_chosen_group(findings)->setting, &to_lattice);
    }
    jf_sample_destroy(findings->sample);
    return is_found;
}

bool jf_find_symmetry(const jf_symmetry_question *question, jf_crystal_symmetry *symmetry,
                      jf_change *changes, jf_error *error)
{
    if (question->sweeps.count < 1 || question->sweeps.count > JF_MOST_SWEEPS)
        return jf_fail(error, "from 1 to %d sweeps can be merged, not %zu", JF_MOST_SWEEPS,
                       question->sweeps.count);
    jf_space_group *given = NULL;
    if (question->given && question->given[0] &&
        !(given = jf_space_group_create(question->given, error)))
        return false;
    jf_findings *findings = jf_allocate(1, sizeof *findings, error);
    if (findings)
        findings->given = given;
    const bool is_answered = findings && answer(question, findings, symmetry, changes, error);
    free(findings);
    jf_space_group_destroy(given);
    return is_answered;
}
