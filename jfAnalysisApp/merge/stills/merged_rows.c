#include "merge/stills/merged_rows.h"

#include <stdlib.h>

enum { ORBITS_A_STEP = 2048 };
/* The model of the errors counts as this many observations, beside a reflection's own scatter. */
static const double model_observations = 6;
/* A fair weight of 1 knows a reflection as well as Wilson's distribution does. */
static const double ample_weight = 2, measured_share = 0.03;

typedef struct listing_work {
    const jf_listing *listing;
    jf_classes classes;
    jf_unique *all; /* with room for each of the sums' unique reflections */
    jf_wilson_curve least_weights;
} listing_work;

/* At one resolution. */
typedef struct scaling {
    double factor; /* to the counts of a typical crystal's reflection that is on the sphere */
    double usual, least_weight;
} scaling;

/* By half set and mate. */
typedef struct parts {
    jf_pooled of[JF_PARTS];
} parts;

static jf_pooled joined(jf_pooled one, jf_pooled other)
{
    return (jf_pooled){one.fair_weight + other.fair_weight,
                       one.values + other.values,
                       one.variances + other.variances,
                       one.chi_squared + other.chi_squared,
                       one.weight + other.weight,
                       one.count + other.count,
                       one.parts + other.parts};
}

static double mean_of(jf_pooled own)
{
    return own.values / own.fair_weight;
}

/* One that was only caught far out in its rocking curve would be scaled up without bound, and
 * swamp whatever does not heed its sigma. So its difference from the usual intensity is scaled up
 * no more than with the least weight. NaN if it has too little even for that. */
static double value_of(jf_pooled own, const scaling *at)
{
    const double excess = own.values - own.fair_weight * at->usual;
    return own.fair_weight > measured_share * at->least_weight
               ? at->factor * (at->usual + excess / fmax(own.fair_weight, at->least_weight))
               : NAN;
}

static jf_estimate estimate_of(jf_pooled own, const scaling *at, double inflation)
{
    const double value = value_of(own, at);
    const double sigma = at->factor * sqrt(inflation * own.variances) / own.fair_weight;
    return isnan(value) ? (jf_estimate){0} : (jf_estimate){(float)value, (float)sigma};
}

/* The observations are gone, so their mean distance is taken as a Gaussian's that is as wide. */
static double mean_deviation(const parts *own, jf_pooled all)
{
    double chi_squared = all.chi_squared;
    for (const jf_pooled *part = own->of; part < own->of + JF_PARTS; part++)
        if (part->count > 0)
            chi_squared += part->weight * jf_square(mean_of(*part) - mean_of(all));
    return sqrt(2 / JF_PI * chi_squared / all.weight);
}

/* One mate has few and unequal observations in each half set, so the halves count alike. */
static void halve_differences(const parts *own, const scaling *at, jf_unique *unique)
{
    const scaling quarter = {at->factor, at->usual, at->least_weight / 4};
    const double first = value_of(own->of[0], &quarter) - value_of(own->of[1], &quarter);
    const double second = value_of(own->of[2], &quarter) - value_of(own->of[3], &quarter);
    unique->anomalous = (float)(first + second) / 2;
    unique->anomalous_scatter = (float)jf_square((first - second) / 2);
}

static void fill_unique(const parts *own, const scaling *at, jf_unique *unique)
{
    const jf_pooled *of = own->of, first = joined(of[0], of[1]), second = joined(of[2], of[3]);
    const jf_pooled all = joined(first, second);
    if (isnan(value_of(all, at)))
        return;
    const double inflation =
        (all.chi_squared + model_observations) / (all.count - all.parts + model_observations);
    unique->count = all.count;
    unique->mean = estimate_of(all, at, inflation);
    unique->plus = estimate_of(joined(of[0], of[2]), at, inflation);
    unique->minus = estimate_of(joined(of[1], of[3]), at, inflation);
    const scaling half = {at->factor, at->usual, at->least_weight / 2};
    unique->scatter = (float)jf_square((value_of(first, &half) - value_of(second, &half)) / 2);
    halve_differences(own, at, unique);
    unique->sum = (float)all.count * unique->mean.value;
    unique->deviation = (float)(all.count * at->factor * mean_deviation(own, all));
}

static void pool_unique(const jf_listing *listing, size_t unique, int is_mate, parts *own)
{
    const jf_running_sums *sums = &listing->solution->sums;
    for (int set = 0; set < JF_SUM_SETS; set++)
        if (sums->set_counts[set] > 0 && (listing->state < 0 || set == listing->state + 1))
            for (int part = 0; part < JF_PARTS; part++)
                jf_pool_sum(&own->of[part ^ is_mate], jf_parts_of(sums, set, unique) + part);
}

static float length_of(const jf_solution *own, size_t unique)
{
    return (float)(((const float *)own->sums.lengths.data)[unique] / own->units.length);
}

/* A quarter of the usual weight at each resolution, where that is little. */
static void find_least_weights(listing_work *work)
{
    const jf_solution *solution = work->listing->solution;
    jf_wilson_sums sums = {0};
    for (size_t i = 0; i < solution->sums.count; i++) {
        parts own = {0};
        pool_unique(work->listing, i, 0, &own);
        const double weight =
            joined(joined(own.of[0], own.of[1]), joined(own.of[2], own.of[3])).fair_weight;
        if (weight > 0)
            jf_wilson_add(&sums, length_of(solution, i), fmin(weight, ample_weight) / 4, 1);
    }
    jf_wilson_fit(&sums, &work->least_weights);
}

static scaling scaling_at(const listing_work *work, size_t unique)
{
    const jf_solution *own = work->listing->solution;
    const float q = length_of(own, unique);
    return (scaling){own->units.intensity * expf(own->log_scale - (own->falloff - own->broadening) *
                                                                      (q * q - JF_SCALE_PIVOT)),
                     jf_wilson_mean(&own->curve, q), jf_wilson_mean(&work->least_weights, q)};
}

static void list_orbit(const listing_work *work, size_t orbit)
{
    const jf_solution *solution = work->listing->solution;
    const jf_classes *fine = &solution->sums.classes;
    const uint32_t kind = jf_orbit_at(&solution->orbits, orbit)->kind;
    const size_t first = ((const uint32_t *)solution->sums.firsts.data)[orbit];
    const scaling at = scaling_at(work, first);
    for (int number = 0; number < work->classes.counts[kind]; number++) {
        parts own = {0};
        for (int i = 0; i < fine->counts[kind]; i++) {
            const int coarse = work->classes.of[kind][fine->firsts[kind][i]];
            if (coarse / 2 == number)
                pool_unique(work->listing, first + (size_t)i, coarse % 2, &own);
        }
        int32_t hkl[3];
        jf_orbit_member(&solution->orbits, orbit, work->classes.firsts[kind][number], hkl);
        jf_reindex(&work->listing->setting, hkl, hkl);
        jf_unique *unique = &work->all[first + (size_t)number];
        for (int i = 0; i < 3; i++)
            unique->hkl[i] = (int16_t)hkl[i];
        fill_unique(&own, &at, unique);
    }
}

static void list_orbits(void *context, size_t index, int worker)
{
    const listing_work *work = context;
    const size_t end =
        JF_MIN((index + 1) * ORBITS_A_STEP, work->listing->solution->sums.orbit_count);
    (void)worker;
    for (size_t orbit = index * ORBITS_A_STEP; orbit < end; orbit++)
        list_orbit(work, orbit);
}

bool jf_list_merged_rows(const jf_listing *listing, jf_uniques *uniques, jf_error *error)
{
    const jf_solution *solution = listing->solution;
    listing_work work = {listing, jf_classes_of(&solution->orbits, listing->subgroup),
                         .all = jf_allocate(solution->sums.count, sizeof(jf_unique), error)};
    if (!work.all)
        return false;
    find_least_weights(&work);
    jf_pool_run(solution->pool, solution->sums.orbit_count / ORBITS_A_STEP + 1, list_orbits, &work);
    *uniques = (jf_uniques){.all = work.all};
    for (size_t i = 0; i < solution->sums.count; i++)
        if (work.all[i].count > 0)
            uniques->all[uniques->count++] = work.all[i];
    return true;
}
