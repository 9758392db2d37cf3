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

void jf_shell_sums_add(jf_shell_sums *own, const jf_unique *unique)
{
    own->uniques++;
    own->observations += unique->count;
    own->with_both_mates +=
        unique->is_centric || (unique->plus.sigma > 0 && unique->minus.sigma > 0);
    own->inverse_d_squared += unique->inverse_d_squared;
    own->i_over_sigma += unique->mean.value / unique->mean.sigma;
    if (unique->count > 1)
        add_r_factors(own, unique);
    if (isfinite(unique->scatter))
        own->split += sqrt(2.0 * unique->scatter);
    add_to_spread(&own->counted, unique->mean.value, jf_square(unique->mean.sigma));
    add_to_spread(&own->halved, unique->mean.value, unique->scatter);
    add_to_spread(&own->differences, unique->plus.value - unique->minus.value,
                  unique->anomalous_scatter);
}

static void join_spreads(jf_spread *own, const jf_spread *more)
{
    own->count += more->count, own->values += more->values;
    own->squares += more->squares, own->noise += more->noise;
}

void jf_shell_sums_join(jf_shell_sums *own, const jf_shell_sums *more)
{
    own->uniques += more->uniques, own->observations += more->observations;
    own->with_both_mates += more->with_both_mates;
    own->inverse_d_squared += more->inverse_d_squared, own->i_over_sigma += more->i_over_sigma;
    own->repeated += more->repeated, own->merge += more->merge;
    own->meas += more->meas, own->pim += more->pim, own->split += more->split;
    join_spreads(&own->counted, &more->counted);
    join_spreads(&own->halved, &more->halved);
    join_spreads(&own->differences, &more->differences);
}

static double ratio(double part, double whole)
{
    return whole > 0 ? part / whole : NAN;
}

double jf_half_set_correlation(const jf_spread *own)
{
    if (own->count < LEAST_CORRELATED)
        return NAN;
    const double variance = (own->squares - jf_square(own->values) / own->count) / (own->count - 1);
    const double noise = own->noise / own->count;
    return ratio(variance - noise, variance + noise);
}

jf_shell jf_shell_of(const jf_shell_sums *own, double possible)
{
    const double all = fmax(possible, own->uniques); /* rounding may put one across an edge */
    return (jf_shell){.observations = own->observations,
                      .uniques = own->uniques,
                      .possible = all,
                      .completeness = ratio(own->uniques, all),
                      .anomalous_completeness = ratio(own->with_both_mates, all),
                      .multiplicity = ratio(own->observations, own->uniques),
                      .mean_intensity = ratio(own->counted.values, own->uniques),
                      .i_over_sigma = ratio(own->i_over_sigma, own->uniques),
                      .r_merge = ratio(own->merge, own->repeated),
                      .r_meas = ratio(own->meas, own->repeated),
                      .r_pim = ratio(own->pim, own->repeated),
                      .r_split = ratio(own->split, own->halved.values),
                      .cc_half = jf_half_set_correlation(&own->halved),
                      .cc_anomalous = jf_half_set_correlation(&own->differences)};
}
