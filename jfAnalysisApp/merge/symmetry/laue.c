/* Each element of the lattice's symmetry is scored, and then each subgroup, as by Evans, Acta
 * Cryst. D67 (2011) 282; but by likelihood. A group's own elements share one level, its baseline.
 * Those of a supergroup may share a higher one, as a pseudo-symmetry, and the rest are unrelated.
 */
#include "merge/symmetry/laue.h"

#include <stdlib.h>

/* An element's pairs are kept apart by whether they are Friedel mates, which an anomalous signal
 * makes differ, and by whether the crystal may have changed between them. */
enum { MATES = 1, ACROSS = 2, KINDS = 4, LISTS = KINDS * JF_MOST_ROTATIONS };
#define PSEUDO_SYMMETRIC 0.4 /* of the crystals whose lattice has more symmetry than they */

typedef struct scoring {
    const jf_sample *sample;
    const jf_lattice_group *lattice;
    jf_pairs lists[LISTS];
    jf_agreement kinds[LISTS];
    jf_agreement elements[JF_MOST_ROTATIONS];
    jf_rotations measured; /* a rotation stands for its inverse too */
    double weights[JF_MOST_SUBGROUPS];
} scoring;

static bool are_apart(const jf_sample *sample, const jf_normalised *one, const jf_normalised *other)
{
    return sample->lattice.sweeps.count > 1 ? one->sweep != other->sweep
                                            : fabsf(one->progress - other->progress) > 0.3F;
}

static void gather_pairs(scoring *work)
{
    const jf_sample *sample = work->sample;
    const jf_lattice_group *lattice = work->lattice;
    const jf_normalised_rows *rows = &sample->families;
    for (const jf_normalised *one = rows->all; one < rows->all + rows->count; one++) {
        const uint8_t *back =
            lattice->products[lattice->inverses[jf_aligned_rotation(sample, one)]];
        const jf_normalised *end = jf_end_of_partners(sample, one);
        for (const jf_normalised *other = one + 1; other < end; other++) {
            const int rotation = back[jf_aligned_rotation(sample, other)];
            const int element = JF_MIN(rotation, lattice->inverses[rotation]);
            const int kind =
                MATES * (one->is_mate != other->is_mate) + ACROSS * are_apart(sample, one, other);
            jf_add_pair(&work->lists[KINDS * element + kind], one, other);
        }
    }
}

/* An element's likelihood by level, if mates, and those that are apart, differ by so much more. */
static jf_agreement join_kinds(const jf_agreement *kinds, int sums[KINDS][JF_LEVELS])
{
    jf_agreement joint;
    for (int level = 0; level < JF_LEVELS; level++) {
        joint.of[level] = 1;
        for (int kind = 0; kind < KINDS; kind++)
            joint.of[level] *= JF_LEVELS * kinds[kind].of[sums[kind][level]];
    }
    return jf_blurred(&joint);
}

static void join_elements(scoring *work, int anomalous, int across)
{
    int sums[KINDS][JF_LEVELS];
    for (int level = 0; level < JF_LEVELS; level++) {
        sums[0][level] = level, sums[MATES][level] = jf_sum_of_levels(level, anomalous);
        sums[ACROSS][level] = jf_sum_of_levels(level, across);
        sums[MATES + ACROSS][level] = jf_sum_of_levels(sums[MATES][level], across);
    }
    for (int i = 0; i < work->lattice->count; i++)
        work->elements[i] = join_kinds(&work->kinds[KINDS * i], sums);
}

/* The likelihood of each level, if all of them have it. */
static jf_agreement shared_by(const scoring *work, jf_rotations elements)
{
    jf_agreement all;
    for (int level = 0; level < JF_LEVELS; level++)
        all.of[level] = 1;
    for (int i = 0; i < work->lattice->count; i++)
        for (int level = 0; level < JF_LEVELS && jf_has_rotation(elements & work->measured, i);
             level++)
            all.of[level] *= work->elements[i].of[level];
    return all;
}

static double unrelated_outside(const scoring *work, jf_rotations group)
{
    const jf_agreement rest = shared_by(work, ~group);
    return jf_likelihood_of_unrelated(&rest);
}

/* Damage or multiple scattering can spoil a true element by a few levels: that share goes to the
 * higher group. */
static void add_pseudo_symmetry(scoring *work, int lower, int higher, const jf_agreement *baselines)
{
    static const double shares[2][JF_LEVELS] = {{0, 0, 0.5, 0.3, 0.1, 0.02, 0.002},
                                                {0, 0, 0.95, 0.85, 0.5, 0.15, 0.03, 0.005}};
    const double *spoilt = shares[work->sample->is_rough];
    const jf_rotations *groups = work->lattice->subgroups;
    const jf_agreement extra = shared_by(work, groups[higher] & ~groups[lower]);
    const double rest = unrelated_outside(work, groups[higher]);
    for (int baseline = 0; baseline < JF_LEVELS; baseline++)
        for (int level = baseline; level < JF_LEVELS; level++) {
            const double weight = baselines->of[baseline] * jf_chance_of_pseudo(level, baseline) *
                                  extra.of[level] * rest;
            work->weights[higher] += spoilt[level - baseline] * weight;
            work->weights[lower] += (1 - spoilt[level - baseline]) * weight;
        }
}

static bool lies_within(const jf_lattice_group *lattice, int lower, int higher)
{
    return lower != higher && !(lattice->subgroups[lower] & ~lattice->subgroups[higher]);
}

static void add_group(scoring *work, int group, double chance)
{
    const jf_lattice_group *lattice = work->lattice;
    jf_agreement baselines = shared_by(work, lattice->subgroups[group]);
    int supergroups = 0;
    for (int i = group; i < lattice->subgroup_count; i++)
        supergroups += lies_within(lattice, group, i);
    const double rest = unrelated_outside(work, lattice->subgroups[group]);
    for (int level = 0; level < JF_LEVELS; level++) {
        baselines.of[level] *= chance * jf_chance_of_baseline(level, work->sample->is_rough);
        work->weights[group] +=
            baselines.of[level] * rest * (supergroups ? 1 - PSEUDO_SYMMETRIC : 1);
        baselines.of[level] *= PSEUDO_SYMMETRIC / JF_MAX(supergroups, 1);
    }
    for (int i = group; i < lattice->subgroup_count; i++)
        if (lies_within(lattice, group, i))
            add_pseudo_symmetry(work, group, i, &baselines);
}

/* Sums over the anomalous signal, and over how far the crystal changes. */
static void weigh_groups(scoring *work)
{
    static const struct {
        int level;
        double chance;
    } signals[] = {{0, 0.7}, {2, 0.15}, {4, 0.1}, {6, 0.04}, {8, 0.01}},
      changes[] = {{0, 0.75}, {2, 0.12}, {4, 0.06}, {6, 0.03}, {8, 0.02}, {10, 0.01}, {12, 0.01}};
    const size_t change_count = work->sample->lattice.sweeps.count > 1 ? JF_COUNT(changes) : 4;
    for (size_t i = 0; i < JF_COUNT(signals); i++)
        for (size_t j = 0; j < change_count; j++) {
            join_elements(work, signals[i].level, changes[j].level);
            for (int group = 0; group < work->lattice->subgroup_count; group++)
                add_group(work, group, signals[i].chance * changes[j].chance);
        }
}

/* A poor fit of the cell counts against a group. So does its order, to merge in no guessed one. */
static double chance_of(const scoring *work, int group)
{
    const jf_rotations rotations = work->lattice->subgroups[group];
    const double usual_misfit = work->sample->is_rough ? 2 : 0.8;
    return pow(jf_order_of(rotations), -1.0) /
           (1 + pow(jf_misfit_of(work->lattice, rotations) / usual_misfit, 4));
}

static void choose_best(const jf_lattice_group *lattice, jf_laue_scores *scores)
{
    double sum = 0;
    for (int i = 0; i < lattice->subgroup_count; i++)
        sum += scores->likelihoods[i];
    scores->best = 0;
    for (int i = 0; i < lattice->subgroup_count; i++) {
        scores->likelihoods[i] /= sum;
        if (scores->likelihoods[i] > scores->likelihoods[scores->best])
            scores->best = i;
    }
}

static void describe_elements(scoring *work, jf_laue_scores *scores)
{
    join_elements(work, 0, 0);
    for (int i = 0; i < work->lattice->count; i++) {
        const int element = JF_MIN(i, work->lattice->inverses[i]);
        for (int kind = 0; kind < KINDS; kind++)
            scores->pairs[i] += jf_worth_of_pairs(&work->lists[KINDS * element + kind]);
        scores->levels[i] = jf_mean_level(&work->elements[element]);
        scores->spreads[i] = jf_spread_of_pairs(&work->lists[KINDS * element], KINDS);
        work->measured |= (jf_rotations)(scores->pairs[i] > 0) << element;
    }
}

bool jf_score_laue_groups(const jf_sample *sample, jf_laue_scores *scores, jf_error *error)
{
    scoring *work = jf_allocate(1, sizeof *work, error);
    if (!work)
        return false;
    work->sample = sample, work->lattice = &sample->lattice.group;
    const size_t lists = KINDS * (size_t)work->lattice->count;
    gather_pairs(work);
    *scores = (jf_laue_scores){
        .twin_of = -1, .sigma_factor = jf_assess_pairs(sample, work->lists, lists, work->kinds)};
    for (size_t i = 0; i < lists; i++)
        work->kinds[i] = jf_blurred(&work->kinds[i]);
    describe_elements(work, scores);
    weigh_groups(work);
    for (int i = 0; i < work->lattice->subgroup_count; i++)
        scores->likelihoods[i] = work->weights[i] * chance_of(work, i);
    choose_best(work->lattice, scores);
    free(work);
    return true;
}

/* Whether a rotation outside the group relates the intensities in part, as a twin law does. */
static bool has_twin_law(const jf_lattice_group *lattice, const jf_laue_scores *scores)
{
    for (int i = 0; i < lattice->count; i++)
        if (!jf_has_rotation(lattice->subgroups[scores->best], i) &&
            scores->pairs[i] >= JF_ENOUGH_PAIRS && scores->levels[i] < JF_UNRELATED - 1.5)
            return true;
    return false;
}

static bool has_only_twofolds(const jf_lattice_group *lattice, jf_rotations group)
{
    for (int i = 0; i < lattice->count; i++)
        if (jf_has_rotation(group, i) && lattice->inverses[i] != i)
            return false;
    return true;
}

/* How readily one twins into the other: by two domains, or by three about a threefold axis. A group
 * of twofolds alone needs a cell that allows it by chance. */
static double ease_of_twinning(const jf_lattice_group *lattice, int lower, int higher)
{
    const int order = jf_order_of(lattice->subgroups[lower]);
    const int times = jf_order_of(lattice->subgroups[higher]) / order;
    if (!lies_within(lattice, lower, higher) || !(times == 2 || (times == 3 && order % 3 == 1)))
        return 0;
    return has_only_twofolds(lattice, lattice->subgroups[lower]) ? 0.1 : 1;
}

/* A perfect twin cannot be told from the higher group, and the two get like shares. One that is not
 * quite perfect needs only a hint that its twin law relates the intensities less well. */
void jf_allow_for_twinning(const jf_sample *sample, jf_l_test test, jf_laue_scores *scores)
{
    const jf_lattice_group *lattice = &sample->lattice.group;
    const int higher = scores->best;
    double eases = 0;
    for (int i = 0; i < higher; i++)
        eases += ease_of_twinning(lattice, i, higher);
    if (!jf_may_be_twinned(test) || eases == 0 || has_twin_law(lattice, scores))
        return;
    const double likelihood = scores->likelihoods[higher];
    const double gain = jf_is_twinned(test) && !sample->is_rough ? 30 : 1;
    for (int i = 0; i < higher; i++) {
        const double share = ease_of_twinning(lattice, i, higher) / eases;
        scores->likelihoods[i] =
            (share > 0 ? gain : 1) * scores->likelihoods[i] + 0.5 * share * likelihood;
    }
    scores->twin_of = likelihood > 0.9 ? higher : -1;
    choose_best(lattice, scores);
}
