#include "merge/stills/laue_search.h"

#include <stdlib.h>

#include "merge/stills/ambiguity.h"

/* Standard errors of the gain that prove an ambiguity, and that do for one that the user implies.
 */
static const double proof = 4, support = 2.5;
/* Of the correlation. A smaller gain is left to the errors that a crystal's rows share. */
static const double least_gain = 0.02;
/* The odds of a subgroup against its group, before any data; and of one with a pseudo-symmetry of
 * just the gain that is seen. */
static const double prior_odds = 0.3, pseudo_odds = 1e-4;

typedef struct trial {
    int subgroup;
    jf_ambiguity ambiguity;
    bool is_done;
    jf_error error;
} trial;

typedef struct search {
    const jf_contrasts *contrasts;
    const jf_lattice_group *lattice;
    uint32_t favoured;
    jf_pool *pool;
    uint8_t *rotations; /* of each crystal; then those of each trial */
    trial trials[JF_MOST_SUBGROUPS];
    size_t trial_count;
} search;

static bool is_within(jf_rotations part, jf_rotations whole)
{
    return !(part & ~whole);
}

static bool is_maximal(const jf_lattice_group *lattice, int subgroup, int group)
{
    const jf_rotations *all = lattice->subgroups;
    for (int i = subgroup + 1; i < group; i++)
        if (is_within(all[subgroup], all[i]) && is_within(all[i], all[group]))
            return false;
    return is_within(all[subgroup], all[group]);
}

static jf_rotations conjugate_of(const jf_lattice_group *lattice, jf_rotations subgroup, int by)
{
    jf_rotations turned = 0;
    for (int i = 0; i < lattice->count; i++)
        turned |= (jf_rotations)jf_has_rotation(subgroup, i)
                  << lattice->products[lattice->products[by][i]][lattice->inverses[by]];
    return turned;
}

static bool are_conjugate(const jf_lattice_group *lattice, int one, int other)
{
    for (int i = 0; i < lattice->count; i++)
        if (conjugate_of(lattice, lattice->subgroups[one], i) == lattice->subgroups[other])
            return true;
    return false;
}

static void run_trial(void *context, size_t index, int worker)
{
    trial *own = &((search *)context)->trials[index];
    (void)worker;
    own->is_done = jf_test_ambiguity(&own->ambiguity, &own->error);
}

static bool try_subgroups(search *own, int group, jf_error *error)
{
    const size_t count = own->contrasts->crystal_count;
    const jf_rotations *all = own->lattice->subgroups;
    own->trial_count = 0;
    for (int i = 0; i < group; i++) {
        if (!is_maximal(own->lattice, i, group))
            continue;
        uint8_t *rotations =
            memcpy(own->rotations + (own->trial_count + 1) * count, own->rotations, count);
        own->trials[own->trial_count++] =
            (trial){i, .ambiguity = {own->contrasts, all[group], all[i], .rotations = rotations}};
    }
    jf_pool_run(own->pool, own->trial_count, run_trial, own);
    for (size_t i = 0; i < own->trial_count; i++)
        if (!own->trials[i].is_done)
            return *error = own->trials[i].error, false;
    return true;
}

static bool leads_to_favoured(const search *own, int subgroup)
{
    for (int i = 0; i <= subgroup; i++)
        if (own->favoured >> i & 1 &&
            is_within(own->lattice->subgroups[i], own->lattice->subgroups[subgroup]))
            return true;
    return false;
}

/* NULL if no ambiguity is found. The right subgroup gains most, and a favoured one need not quite.
 */
static const trial *best_trial(const search *own)
{
    const trial *best = NULL;
    double most = 0;
    for (const trial *each = own->trials; each < own->trials + own->trial_count; each++) {
        const jf_ambiguity *found = &each->ambiguity;
        const bool is_favoured = leads_to_favoured(own, each->subgroup);
        const double merit = found->gain + (is_favoured ? found->gain_error : -found->gain_error);
        if (found->gain > (is_favoured ? support : proof) * found->gain_error &&
            found->gain > least_gain * found->within && merit > most)
            best = each, most = merit;
    }
    return best;
}

/* If crystals were given their right ways so often that the gain is this share of the full one. */
static double gain_to_expect(const jf_ambiguity *own)
{
    const double share = fmax(1 - 2 / own->clarity, 0);
    return share * own->correlation;
}

static double odds_of(const jf_ambiguity *own)
{
    const double expected = fmax(gain_to_expect(own), 0), variance = jf_square(own->gain_error);
    const double seen = fmax(own->gain - least_gain * own->within / 2, 0);
    const double at_best = jf_square(seen) / 2;
    const double evidence = seen > expected ? at_best : expected * (seen - expected / 2);
    /* The search chose not to go there, so it is never quite the likelier. */
    return fmin(prior_odds * exp(evidence / variance) + pseudo_odds * exp(at_best / variance), 0.9);
}

/* From the trials of the group at which the search ended. */
static void weigh_groups(const search *own, jf_still_laue *laue)
{
    laue->likelihoods[laue->found] = 1, laue->is_measured = true;
    for (const trial *each = own->trials; each < own->trials + own->trial_count; each++) {
        const trial *first = own->trials;
        while (!are_conjugate(own->lattice, first->subgroup, each->subgroup))
            first++;
        double *odds = &laue->likelihoods[first->subgroup];
        *odds = fmax(*odds, odds_of(&each->ambiguity));
        laue->is_measured &= gain_to_expect(&each->ambiguity) > proof * each->ambiguity.gain_error;
    }
    double total = 0;
    for (int i = 0; i < own->lattice->subgroup_count; i++)
        total += laue->likelihoods[i];
    for (int i = 0; i < own->lattice->subgroup_count; i++)
        laue->likelihoods[i] /= total;
}

static bool descend(search *own, jf_still_laue *laue, jf_error *error)
{
    const int whole = own->lattice->subgroup_count - 1;
    *laue = (jf_still_laue){.found = whole};
    while (try_subgroups(own, laue->found, error)) {
        const trial *best = best_trial(own);
        if (!best)
            return weigh_groups(own, laue), true;
        jf_ambiguity all = {own->contrasts, own->lattice->subgroups[whole],
                            best->ambiguity.subgroup, .rotations = own->rotations};
        laue->likelihoods[laue->found] =
            exp(-jf_square(best->ambiguity.gain / best->ambiguity.gain_error) / 2);
        laue->found = best->subgroup;
        memcpy(own->rotations, best->ambiguity.rotations, own->contrasts->crystal_count);
        if (!jf_resolve_ambiguity(&all, error))
            return false;
    }
    return false;
}

/* Turning all the crystals alike changes nothing but the subgroup's axes. This is the turn that
 * leaves most of them as they came. */
static int kindest_turn(const search *own, const jf_batch *batch, jf_rotations subgroup)
{
    size_t most = 0;
    int best = 0;
    for (int turn = 0; turn < own->lattice->count; turn++) {
        const jf_rotations turned = conjugate_of(own->lattice, subgroup, turn);
        size_t count = 0;
        for (size_t i = 0; i < batch->count; i++)
            count += batch->fitted[i].outcome == JF_STILL_MERGED &&
                     jf_has_rotation(turned, own->lattice->products[turn][own->rotations[i]]);
        if (count > most)
            most = count, best = turn;
    }
    return best;
}

static void turn_all(const search *own, const jf_batch *batch, jf_still_laue *laue)
{
    const jf_lattice_group *lattice = own->lattice;
    const jf_still_laue before = *laue;
    const int turn = kindest_turn(own, batch, lattice->subgroups[laue->found]);
    for (size_t i = 0; i < batch->count; i++)
        batch->fitted[i].rotation = lattice->products[turn][own->rotations[i]];
    for (int i = 0; i < lattice->subgroup_count; i++) {
        int turned = 0;
        while (lattice->subgroups[turned] != conjugate_of(lattice, lattice->subgroups[i], turn))
            turned++;
        laue->likelihoods[turned] = before.likelihoods[i];
        laue->found = i == before.found ? turned : laue->found;
    }
}

bool jf_search_laue_group(const jf_batch *batch, const jf_contrasts *contrasts, uint32_t favoured,
                          jf_pool *pool, jf_still_laue *laue, jf_error *error)
{
    search own = {contrasts, &contrasts->orbits->lattice, favoured, pool,
                  .rotations = jf_allocate(batch->count, JF_MOST_SUBGROUPS, error)};
    const bool is_found = own.rotations && descend(&own, laue, error);
    if (is_found)
        turn_all(&own, batch, laue);
    free(own.rotations);
    return is_found;
}
