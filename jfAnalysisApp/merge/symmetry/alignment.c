#include "merge/symmetry/alignment.h"

#include <stdlib.h>
#include <string.h>

#include "merge/symmetry/agreement.h"
#include "model/like_axes.h"

#define DECIDED 0.99
#define NEGLIGIBLE 0.003 /* of the rows */
#define SAME_MOUNT 5.0   /* degrees */

typedef struct aligning {
    jf_sample *sample;
    const jf_lattice_group *lattice;
    double true_share; /* of the other ways, which are then as right as the one */
    int way_count, ways[JF_MOST_ROTATIONS], way_of[JF_MOST_ROTATIONS];
    bool is_placed[JF_MOST_SWEEPS];
    size_t placed_rows;
    jf_pairs lists[JF_MOST_ROTATIONS];
    jf_agreement agreements[JF_MOST_ROTATIONS];
} aligning;

/* With those of the sweeps that are placed, by the way of turning that would make them equivalent.
 */
static size_t gather_pairs(aligning *work, size_t sweep)
{
    const jf_sample *sample = work->sample;
    const jf_lattice_group *lattice = work->lattice;
    const jf_normalised *first = sample->families.all, *last = first + sample->families.count;
    size_t rows = 0;
    memset(work->lists, 0, sizeof work->lists);
    for (const jf_normalised *one = first, *start = first; one < last; one++) {
        start = start->family == one->family ? start + (one - start > 48) : one;
        if (one->sweep != sweep)
            continue;
        const jf_normalised *end = one->is_special ? start : jf_end_of_partners(sample, one);
        for (const jf_normalised *other = start; other < end; other++) {
            const int back = lattice->inverses[jf_aligned_rotation(sample, other)];
            if (work->is_placed[other->sweep])
                jf_add_pair(&work->lists[work->way_of[lattice->products[back][one->rotation]]], one,
                            other);
        }
        rows++;
    }
    return rows;
}

static jf_basis axes_with_turn(const aligning *work, size_t sweep, int turn)
{
    const jf_common_lattice *lattice = &work->sample->lattice;
    const jf_basis own = jf_axes_of_lattice(&lattice->sweeps.crystals[sweep].model.lattice);
    const jf_change change =
        jf_change_after(&work->lattice->rotations[turn], &lattice->matches[sweep]);
    return jf_changed(&own, &change);
}

static bool lie_alike(const jf_basis *one, const jf_basis *other)
{
    for (int i = 0; i < 3; i++)
        if (jf_dot(jf_unit(one->v[i]), jf_unit(other->v[i])) < cos(SAME_MOUNT * JF_DEGREE))
            return false;
    return true;
}

/* The turn with which it lies as a placed sweep does, as if it had not been mounted anew; or -1. */
static int turn_of_same_mount(const aligning *work, size_t sweep)
{
    const jf_common_lattice *lattice = &work->sample->lattice;
    const jf_observed_crystal *crystals = lattice->sweeps.crystals;
    for (int turn = 0; turn < work->lattice->count && crystals[sweep].has_orientation; turn++) {
        const jf_basis own = axes_with_turn(work, sweep, turn);
        for (size_t i = sweep > 8 ? sweep - 8 : 0; i < sweep; i++) {
            const jf_basis others = axes_with_turn(work, i, lattice->turns[i]);
            if (work->is_placed[i] && crystals[i].has_orientation && lie_alike(&own, &others))
                return turn;
        }
    }
    return -1;
}

/* Of a way's pairs, if another way is right and has that baseline. */
static double likelihood_of_other(const aligning *work, const jf_agreement *agreement, int baseline)
{
    double if_false = 0.6 * jf_likelihood_of_unrelated(agreement);
    for (int level = baseline; level < JF_LEVELS; level++)
        if_false += 0.4 * jf_chance_of_pseudo(level, baseline) * agreement->of[level];
    return work->true_share * agreement->of[baseline] + (1 - work->true_share) * if_false;
}

static void weigh_ways(const aligning *work, double weights[JF_MOST_ROTATIONS])
{
    jf_agreement blurred[JF_MOST_ROTATIONS];
    for (int way = 0; way < work->way_count; way++)
        blurred[way] = jf_blurred(&work->agreements[way]), weights[way] = 0;
    for (int baseline = 0; baseline < JF_LEVELS; baseline++) {
        double others[JF_MOST_ROTATIONS], all = jf_chance_of_baseline(baseline, true);
        for (int way = 0; way < work->way_count; way++)
            all *= others[way] = likelihood_of_other(work, &blurred[way], baseline);
        for (int way = 0; way < work->way_count; way++)
            weights[way] += all / others[way] * blurred[way].of[baseline];
    }
}

/* Returns the likelihood that it is right. */
static double choose_way(const aligning *work, size_t sweep, int *best)
{
    double weights[JF_MOST_ROTATIONS] = {0}, sum = 0;
    weigh_ways(work, weights);
    const int as_mounted = turn_of_same_mount(work, sweep);
    if (as_mounted >= 0)
        weights[work->way_of[as_mounted]] *= 300.0 * work->way_count;
    *best = 0;
    for (int way = 0; way < work->way_count; way++) {
        sum += weights[way];
        *best = weights[way] > weights[*best] ? way : *best;
    }
    return weights[*best] / sum;
}

/* Whether every way has been measured, and correlates at under about 0.45. */
static bool is_stranger(const aligning *work)
{
    for (const jf_agreement *way = work->agreements; way < work->agreements + work->way_count;
         way++) {
        const double *last = &way->of[JF_UNRELATED];
        if (last[0] + last[-1] + last[-2] < 0.999 || jf_mean_level(way) < JF_UNRELATED - 1.5)
            return false;
    }
    return true;
}

/* Unless it `must` be placed, a sweep that is not decided waits for more to compare it with. */
static void place_sweep(aligning *work, size_t sweep, bool must, jf_alignment *alignment)
{
    const size_t rows = gather_pairs(work, sweep);
    jf_assess_pairs(work->sample, work->lists, (size_t)work->way_count, work->agreements);
    int way;
    const bool is_decided = choose_way(work, sweep, &way) >= DECIDED;
    if (!is_decided && !must)
        return;
    uint8_t *turn = &work->sample->lattice.turns[sweep];
    if (work->way_of[*turn] != way)
        *turn = (uint8_t)work->ways[way], alignment->has_changed = true;
    if (!is_decided &&
        (double)JF_MIN(rows, work->placed_rows) > NEGLIGIBLE * (double)work->sample->families.count)
        alignment->undecided = sweep;
    if (!alignment->stranger && is_stranger(work))
        alignment->stranger = sweep;
    work->is_placed[sweep] = true, work->placed_rows += rows;
}

bool jf_align_sweeps(jf_sample *sample, jf_rotations rotations, bool are_all_known,
                     jf_alignment *alignment, jf_error *error)
{
    aligning *work = jf_allocate(1, sizeof *work, error);
    if (!work)
        return false;
    work->sample = sample, work->lattice = &sample->lattice.group;
    work->true_share = are_all_known ? 1e-3 : 0.5;
    work->way_count = jf_list_ambiguities(work->lattice, rotations, work->ways);
    for (int way = 0; way < work->way_count; way++)
        for (int i = 0; i < work->lattice->count; i++)
            if (jf_has_rotation(rotations, i))
                work->way_of[work->lattice->products[i][work->ways[way]]] = way;
    *alignment = (jf_alignment){.rotations = rotations};
    for (size_t i = 0; i < sample->families.count; i++)
        work->placed_rows += sample->families.all[i].sweep == 0;
    work->is_placed[0] = true;
    for (int round = are_all_known ? 0 : 1; round < 2; round++)
        for (size_t sweep = 1; sweep < sample->lattice.sweeps.count; sweep++)
            if (!work->is_placed[sweep])
                place_sweep(work, sweep, round == 1, alignment);
    jf_average_cells(&sample->lattice);
    free(work);
    return true;
}
