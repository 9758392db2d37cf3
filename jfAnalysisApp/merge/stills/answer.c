#include "merge/stills/answer.h"

#include <stdlib.h>

#include "base/number_text.h"
#include "merge/stills/merged_rows.h"
#include "merge/symmetry/verdict.h"
#include "model/like_axes.h"

enum { LEAST_REFLECTIONS = 10 };

/* It must have all the symmetry that the sums have. */
static bool choose_subgroup(const jf_solution *solution, const jf_lattice_group *lattice,
                            const jf_space_group *given, int *chosen, jf_error *error)
{
    const jf_rotations summed = solution->sums.subgroup;
    *chosen = given ? jf_place_given_group(&solution->orbits.lattice, given, summed)
                    : solution->laue.found;
    if (given && *chosen < 0)
        return jf_fail(error, "the space group %s does not fit the stills' primitive cell, %s",
                       given->name, jf_cell_in_words(jf_cell_of(&lattice->axes)).text);
    return !(summed & ~lattice->subgroups[*chosen]) ||
           jf_fail(error,
                   "%zu stills are already merged with more symmetry than that SpaceGroup has, and "
                   "are no longer kept; set it back, or merge their stream again",
                   solution->account.crystals);
}

/* Absences and twinning are judged as for a sweep, which has the merged reflections as its rows. */
static jf_sample *sample_of(const jf_uniques *uniques, const jf_observed_crystal *crystal,
                            double d_min, jf_error *error)
{
    jf_observation *rows = jf_allocate(uniques->count, sizeof *rows, error);
    if (!rows)
        return NULL;
    for (size_t i = 0; i < uniques->count; i++) {
        rows[i] = (jf_observation){.partiality = 1, .fitted = uniques->all[i].mean};
        memcpy(rows[i].hkl, uniques->all[i].hkl, sizeof rows[i].hkl);
    }
    jf_sample *sample =
        jf_sample_create(&(jf_sweeps){crystal, rows, 1, uniques->count}, d_min, NULL, error);
    free(rows);
    return sample;
}

static void remark_on_ambiguity(jf_crystal_symmetry *symmetry)
{
    const size_t length = strlen(symmetry->remark);
    jf_format(symmetry->remark + length, sizeof symmetry->remark - length, "%s%s",
              length ? "; " : "",
              "too few stills have come to index them alike, so they may be merged as a twin");
}

/* While the search may yet go lower, it says nothing against a lower group that is given. */
static bool give_verdict(const jf_still_laue *laue, jf_findings *findings,
                         jf_crystal_symmetry *symmetry, jf_error *error)
{
    const jf_lattice_group *lattice = &findings->sample->lattice.group;
    const jf_rotations chosen = lattice->subgroups[findings->chosen];
    const bool is_unresolved =
        lattice->subgroups[laue->found] & ~chosen && !jf_is_laue_certain(laue);
    jf_laue_scores *scores = &findings->laue;
    scores->best = laue->found, scores->twin_of = -1, scores->sigma_factor = 1;
    memcpy(scores->likelihoods, laue->likelihoods, sizeof laue->likelihoods);
    if (is_unresolved)
        scores->likelihoods[findings->chosen] =
            fmin(1 - laue->likelihoods[laue->found], laue->likelihoods[laue->found] / 2);
    for (int i = 0; i < lattice->count; i++)
        scores->pairs[i] = laue->is_measured ? JF_ENOUGH_PAIRS * 2 : 0;
    if (!jf_run_l_test(findings->sample, chosen, &findings->l_test, error) ||
        !jf_rank_subgroup(findings, findings->chosen, &findings->ranking, error) ||
        !jf_give_verdict(findings, symmetry, error))
        return false;
    if (is_unresolved)
        remark_on_ambiguity(symmetry);
    return true;
}

/* Leaves the reflections in `merged`, and their subgroup and setting in the listing. */
static bool find_space_group(jf_listing *listing, jf_findings *findings, double d_min,
                             jf_merged *merged, jf_error *error)
{
    const jf_solution *solution = listing->solution;
    jf_lattice_group lattice = solution->orbits.lattice;
    jf_mean_axes(&solution->totals.cells, &lattice.axes);
    if (!choose_subgroup(solution, &lattice, findings->given, &findings->chosen, error))
        return false;
    listing->subgroup = lattice.subgroups[findings->chosen],
    listing->setting = lattice.rotations[0];
    if (!jf_list_merged_rows(listing, &merged->uniques, error))
        return false;
    if (merged->uniques.count < LEAST_REFLECTIONS)
        return jf_fail(error, "there are too few reflections to merge: %zu", merged->uniques.count);
    const jf_observed_crystal crystal = {
        .model = {.has_lattice = true, .lattice = jf_lattice_of_axes(lattice.axes, JF_CENTRING_P)}};
    if (!(findings->sample = sample_of(&merged->uniques, &crystal, d_min, error)))
        return false;
    findings->sample->lattice.group = lattice;
    if (!give_verdict(&solution->laue, findings, &merged->symmetry, error))
        return false;
    listing->setting = jf_chosen_group(findings)->setting;
    return true;
}

static void change_axes(jf_uniques *uniques, const jf_change *setting)
{
    for (jf_unique *each = uniques->all; each < uniques->all + uniques->count; each++) {
        int32_t hkl[3] = {each->hkl[0], each->hkl[1], each->hkl[2]};
        jf_reindex(setting, hkl, hkl);
        for (int i = 0; i < 3; i++)
            each->hkl[i] = (int16_t)hkl[i];
    }
}

/* They go as far as all the stills together do. One that has nothing there stays empty. */
static bool list_states(jf_listing listing, const jf_space_group *group, jf_merged *merged,
                        jf_error *error)
{
    for (listing.state = 0; listing.state < JF_MERGED_STATES; listing.state++) {
        jf_uniques *own = &merged->states[listing.state];
        if (listing.solution->sums.set_counts[listing.state + 1] == 0)
            continue;
        if (!jf_list_merged_rows(&listing, own, error))
            return false;
        if (!jf_assess_uniques(own, group, &merged->symmetry.cell,
                               merged->uniques.statistics.overall.d_min, error) &&
            own->count > 0)
            return false;
    }
    return true;
}

static bool assess(const jf_listing *listing, double d_min, jf_merged *merged, jf_error *error)
{
    jf_space_group *group = jf_space_group_create(merged->symmetry.space_group, error);
    change_axes(&merged->uniques, &listing->setting);
    const bool is_done =
        group && jf_assess_uniques(&merged->uniques, group, &merged->symmetry.cell, d_min, error) &&
        list_states(*listing, group, merged, error);
    jf_space_group_destroy(group);
    return is_done;
}

static void describe(const jf_solution *solution, jf_merged *merged)
{
    const float *terms = solution->population.error_terms;
    merged->stills = solution->account;
    merged->wavelength = solution->totals.wavelengths / fmax(solution->totals.with_wavelength, 1);
    merged->outliers = solution->totals.outliers;
    merged->error_a = sqrtf(terms[JF_COUNTING]);
    merged->error_b = sqrtf(jf_partiality_variance(terms, 1, 0)) / merged->error_a;
}

bool jf_answer_for_stills(const jf_solution *solution, const jf_space_group *given, double d_min,
                          jf_merged *merged, jf_error *error)
{
    jf_listing listing = {solution, .state = -1};
    jf_findings *findings = jf_allocate(1, sizeof *findings, error);
    if (!findings)
        return false;
    findings->given = given;
    describe(solution, merged);
    const bool is_found = find_space_group(&listing, findings, d_min, merged, error);
    jf_sample_destroy(findings->sample);
    free(findings);
    return is_found && assess(&listing, d_min, merged, error);
}
