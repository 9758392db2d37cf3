#include "merge/shell_sums.h"

#include "base/algebra.h"

enum { LEAST_CORRELATED = 4 };

static void add_to_spread(jf_spread *own, double value, double variance)
{
    if (!isfinite(variance))
        return;
    own->count++;
    own->values += value, own->squares += value * value, own->noise += variance;
}

static void add_r_factors(jf_shell_sums *own, const jf_unique *unique)
{
    const double precision = unique->deviation / sqrt(unique->count - 1);
    own->repeated += unique->sum;
    own->merge += unique->deviation;
    own->meas += precision * sqrt(unique->count);
    own->pim += precision;
}

void jf_shell_sums_add(jf_shell_sums *sums, const jf_unique *unique)
{
    sums->uniques++;
    sums->observations += unique->count;
    sums->with_both_mates +=
        unique->is_centric || (unique->plus.sigma > 0 && unique->minus.sigma > 0);
    sums->inverse_d_squared += unique->inverse_d_squared;
    sums->i_over_sigma += unique->mean.value / unique->mean.sigma;
    if (unique->count > 1)
        add_r_factors(sums, unique);
    if (isfinite(unique->scatter))
        sums->split += sqrt(2.0 * unique->scatter);
    add_to_spread(&sums->counted, unique->mean.value, jf_square(unique->mean.sigma));
    add_to_spread(&sums->halved, unique->mean.value, unique->scatter);
    add_to_spread(&sums->differences, unique->anomalous, unique->anomalous_scatter);
}

static void join_spreads(jf_spread *own, const jf_spread *more)
{
    own->count += more->count, own->values += more->values;
    own->squares += more->squares, own->noise += more->noise;
}

void jf_shell_sums_join(jf_shell_sums *sums, const jf_shell_sums *more)
{
    sums->uniques += more->uniques, sums->observations += more->observations;
    sums->with_both_mates += more->with_both_mates;
    sums->inverse_d_squared += more->inverse_d_squared, sums->i_over_sigma += more->i_over_sigma;
    sums->repeated += more->repeated, sums->merge += more->merge;
    sums->meas += more->meas, sums->pim += more->pim, sums->split += more->split;
    join_spreads(&sums->counted, &more->counted);
    join_spreads(&sums->halved, &more->halved);
    join_spreads(&sums->differences, &more->differences);
}

static double ratio(double part, double whole)
{
    return whole > 0 ? part / whole : NAN;
}

double jf_half_set_correlation(const jf_spread *spread)
{
    if (spread->count < LEAST_CORRELATED)
        return NAN;
    const double variance =
        (spread->squares - jf_square(spread->values) / spread->count) / (spread->count - 1);
    const double noise = spread->noise / spread->count;
    return ratio(variance - noise, variance + noise);
}

jf_shell jf_shell_of(const jf_shell_sums *sums, double possible)
{
    const double all = fmax(possible, sums->uniques); /* rounding may put one across an edge */
    return (jf_shell){.observations = sums->observations,
                      .uniques = sums->uniques,
                      .possible = all,
                      .completeness = ratio(sums->uniques, all),
                      .anomalous_completeness = ratio(sums->with_both_mates, all),
                      .multiplicity = ratio(sums->observations, sums->uniques),
                      .mean_intensity = ratio(sums->counted.values, sums->uniques),
                      .i_over_sigma = ratio(sums->i_over_sigma, sums->uniques),
                      .r_merge = ratio(sums->merge, sums->repeated),
                      .r_meas = ratio(sums->meas, sums->repeated),
                      .r_pim = ratio(sums->pim, sums->repeated),
                      .r_split = ratio(sums->split, sums->halved.values),
                      .cc_half = jf_half_set_correlation(&sums->halved),
                      .cc_anomalous = jf_half_set_correlation(&sums->differences)};
}
