#include "merge/stills/ambiguity.h"

#include <stdlib.h>

enum { MOST_TEST_SWEEPS = 14, MOST_FINAL_SWEEPS = 6 };
static const float least_odds = 0.02F; /* a way with less is left out of the sums */

typedef struct resolving {
    jf_ambiguity *ambiguity;
    const jf_lattice_group *lattice;
    jf_classes classes;
    int ways[JF_MOST_ROTATIONS], way_count;
    size_t pitch;      /* classes for an orbit */
    jf_contrast *sums; /* of each class */
    float *shares;     /* of each crystal and way */
    bool uses_all;
} resolving;

/* Of a class's rows, and of their squares. */
typedef struct class_sums {
    double weighted, weight, weighted_squares, weight_squares;
} class_sums;

/* Twice the products of pairs of rows; and what those would be with a correlation of 1. */
typedef struct pair_sums {
    double products, weight;
} pair_sums;

/* A weighted mean over orbits, whose error comes from their scatter. */
typedef struct orbit_mean {
    double values, weights, value_squares, products, weight_squares;
} orbit_mean;

static size_t class_of(const resolving *own, const jf_classes *classes, int rotation,
                       jf_orbit_place place)
{
    return place.orbit * own->pitch +
           classes->of[place.kind][own->lattice->products[rotation][place.rotation]] / 2;
}

static int rotation_of(const resolving *own, size_t crystal, int way)
{
    return own->lattice->products[own->ways[way]][own->ambiguity->rotations[crystal]];
}

static const jf_contrast_row *rows_of(const resolving *own, size_t crystal,
                                      const jf_contrast_row **end)
{
    const jf_contrasts *contrasts = own->ambiguity->contrasts;
    const jf_contrast_run run = contrasts->runs[crystal];
    *end = contrasts->rows + (own->uses_all ? run.end : run.held_back);
    return contrasts->rows + run.first;
}

static void add_crystal(const resolving *own, size_t crystal, float sign)
{
    for (int way = 0; way < own->way_count; way++) {
        const float share = sign * own->shares[crystal * (size_t)own->way_count + (size_t)way];
        const int rotation = rotation_of(own, crystal, way);
        const jf_contrast_row *end, *row = rows_of(own, crystal, &end);
        for (; share != 0 && row < end; row++) {
            jf_contrast *sum = &own->sums[class_of(own, &own->classes, rotation, row->place)];
            sum->weight += share * row->contrast.weight;
            sum->weighted += share * row->contrast.weighted;
        }
    }
}

/* The logarithm of its likelihood. */
static float score_of(const resolving *own, size_t crystal, int way)
{
    const int rotation = rotation_of(own, crystal, way);
    float score = 0;
    for (const jf_contrast_row *end, *row = rows_of(own, crystal, &end); row < end; row++) {
        const jf_contrast sum = own->sums[class_of(own, &own->classes, rotation, row->place)];
        const float expected = sum.weighted / (sum.weight + 1);
        score += expected * (row->contrast.weighted - row->contrast.weight * expected / 2);
    }
    return score;
}

/* Returns the share that has moved. */
static double choose_again(const resolving *own, size_t crystal)
{
    float *shares = own->shares + crystal * (size_t)own->way_count;
    float odds[JF_MOST_ROTATIONS], best = -INFINITY, total = 0, moved = 0;
    add_crystal(own, crystal, -1);
    for (int way = 0; way < own->way_count; way++)
        odds[way] = score_of(own, crystal, way), best = fmaxf(best, odds[way]);
    for (int way = 0; way < own->way_count; way++) {
        odds[way] = jf_quick_exp(odds[way] - best);
        total += odds[way] = odds[way] < least_odds ? 0 : odds[way];
    }
    for (int way = 0; way < own->way_count; way++)
        moved += fabsf(odds[way] / total - shares[way]) / 2, shares[way] = odds[way] / total;
    add_crystal(own, crystal, 1);
    return moved;
}

static void settle(const resolving *own, int sweeps)
{
    const size_t count = own->ambiguity->contrasts->crystal_count;
    for (size_t i = 0; i < count; i++)
        own->shares[i * (size_t)own->way_count] = 1, add_crystal(own, i, 1);
    for (double moved = INFINITY; sweeps > 0 && moved > 0.005 * (double)count; sweeps--) {
        moved = 0;
        for (size_t i = 0; i < count; i++)
            moved += choose_again(own, i);
    }
    for (size_t i = 0; i < count; i++) {
        const float *shares = own->shares + i * (size_t)own->way_count;
        int best = 0;
        for (int way = 1; way < own->way_count; way++)
            best = shares[way] > shares[best] ? way : best;
        own->ambiguity->rotations[i] = (uint8_t)rotation_of(own, i, best);
    }
}

static bool begin(jf_ambiguity *ambiguity, bool uses_all, resolving *own, jf_error *error)
{
    const jf_contrasts *contrasts = ambiguity->contrasts;
    *own = (resolving){ambiguity, &contrasts->orbits->lattice,
                       jf_classes_of(contrasts->orbits, ambiguity->subgroup), .uses_all = uses_all};
    const int count = jf_list_ambiguities(own->lattice, ambiguity->subgroup, own->ways);
    for (int i = 0; i < count; i++)
        if (jf_has_rotation(ambiguity->group, own->ways[i]))
            own->ways[own->way_count++] = own->ways[i];
    own->pitch = (size_t)count;
    own->sums = jf_allocate(contrasts->orbit_count * own->pitch, sizeof *own->sums, error);
    own->shares =
        jf_allocate(contrasts->crystal_count * (size_t)own->way_count, sizeof(float), error);
    return own->sums && own->shares;
}

static void end(resolving *own)
{
    free(own->sums);
    free(own->shares);
}

bool jf_resolve_ambiguity(jf_ambiguity *own, jf_error *error)
{
    resolving work;
    const bool has_room = begin(own, true, &work, error);
    if (has_room)
        settle(&work, MOST_FINAL_SWEEPS);
    end(&work);
    return has_room;
}

/* The test */

static void sum_held_back(const resolving *own, const jf_classes *classes, class_sums *sums)
{
    const jf_contrasts *contrasts = own->ambiguity->contrasts;
    for (size_t i = 0; i < contrasts->crystal_count; i++)
        for (uint32_t j = contrasts->runs[i].held_back; j < contrasts->runs[i].end; j++) {
            const jf_contrast row = contrasts->rows[j].contrast;
            class_sums *sum = &sums[class_of(own, classes, own->ambiguity->rotations[i],
                                             contrasts->rows[j].place)];
            sum->weighted += row.weighted, sum->weighted_squares += jf_square(row.weighted);
            sum->weight += row.weight, sum->weight_squares += jf_square(row.weight);
        }
}

static pair_sums pairs_in(const class_sums *classes, size_t count)
{
    pair_sums all = {0};
    for (const class_sums *each = classes; each < classes + count; each++) {
        all.products += jf_square(each->weighted) - each->weighted_squares;
        all.weight += jf_square(each->weight) - each->weight_squares;
    }
    return all;
}

static void add_to_mean(orbit_mean *own, double value, double weight)
{
    own->values += weight * value, own->weights += weight;
    own->value_squares += jf_square(weight * value), own->products += weight * weight * value;
    own->weight_squares += weight * weight;
}

/* A few orbits are taken to have scattered by 1, so that few others give no false precision. */
static double mean_of(const orbit_mean *own, double *error)
{
    const double weights = fmax(own->weights, 1e-12), mean = own->values / weights;
    const double scatter =
        own->value_squares - 2 * mean * own->products + mean * mean * own->weight_squares;
    *error = sqrt(fmax(scatter, 0) + 4 * own->weight_squares / weights + 1e-6) / weights;
    return mean;
}

/* However many rows an orbit has, it is one draw from Wilson's distribution. */
static double say_of(double pair_weight)
{
    return pair_weight / jf_square(1 + sqrt(pair_weight) / 2);
}

static void compare_pairs(const resolving *own, const class_sums *fine, const class_sums *coarse)
{
    jf_ambiguity *result = own->ambiguity;
    orbit_mean correlation = {0}, gain = {0}, within = {0};
    for (size_t i = 0; i < result->contrasts->orbit_count; i++) {
        const pair_sums all = pairs_in(coarse + i * own->pitch, own->pitch);
        const pair_sums same = pairs_in(fine + i * own->pitch, own->pitch);
        const pair_sums cross = {all.products - same.products, all.weight - same.weight};
        if (all.weight > 1e-9)
            add_to_mean(&correlation, all.products / all.weight, say_of(all.weight));
        if (same.weight < 1e-9 || cross.weight < 1e-9)
            continue;
        const double say = say_of(same.weight * cross.weight / all.weight);
        add_to_mean(&gain, same.products / same.weight - cross.products / cross.weight, say);
        add_to_mean(&within, same.products / same.weight, say);
    }
    double unused;
    result->correlation = mean_of(&correlation, &result->correlation_error);
    result->gain = mean_of(&gain, &result->gain_error);
    result->within = mean_of(&within, &unused);
}

/* The ratio of signal to noise, squared, by which the other crystals show a typical one its way.
 * An ambiguity would leave each way a part of the correlation that is now seen as a whole. */
static double clarity_of(const resolving *own)
{
    const jf_ambiguity *result = own->ambiguity;
    const double signal = fmax(result->correlation - result->correlation_error, 0);
    double total = 0, crystals = 0;
    for (size_t i = 0; i < result->contrasts->crystal_count; i++) {
        const jf_contrast_row *end, *row = rows_of(own, i, &end);
        for (crystals += row < end; row < end; row++) {
            const jf_contrast sum =
                own->sums[class_of(own, &own->classes, result->rotations[i], row->place)];
            const double others =
                signal * fmax(sum.weight - row->contrast.weight, 0) * own->way_count;
            if (own->classes.counts[row->place.kind] > 1)
                total += signal * row->contrast.weight * others / (1 + others);
        }
    }
    return total / fmax(crystals, 1);
}

bool jf_test_ambiguity(jf_ambiguity *own, jf_error *error)
{
    resolving work;
    const bool has_begun = begin(own, false, &work, error);
    const size_t count = own->contrasts->orbit_count * work.pitch;
    class_sums *sums = has_begun ? jf_allocate(2 * count, sizeof *sums, error) : NULL;
    if (sums) {
        const jf_classes coarse = jf_classes_of(own->contrasts->orbits, own->group);
        settle(&work, MOST_TEST_SWEEPS);
        sum_held_back(&work, &work.classes, sums);
        sum_held_back(&work, &coarse, sums + count);
        compare_pairs(&work, sums, sums + count);
        own->clarity = clarity_of(&work);
    }
    free(sums);
    end(&work);
    return sums != NULL;
}
