/* A unique reflection from its observations. */
#ifndef JF_MERGE_SWEEPS_AVERAGE_H
#define JF_MERGE_SWEEPS_AVERAGE_H

#include <string.h>

#include "merge/equivalents.h"
#include "merge/sweeps/outliers.h"
#include "merge/uniques.h"

JF_SHARED jf_leeway jf_leeway_of(const jf_error_model *errors, const jf_scaled_row *rows,
                                 double mean)
{
    const float resolution = rows->inverse_d_squared;
    const jf_leeway own = {errors->counting, jf_systematic_variance(errors, mean, resolution),
                           jf_anomalous_variance(errors, mean, resolution), JF_OUTLIER_LIMIT,
                           jf_shell_level(errors, resolution)};
    return own;
}

JF_SHARED jf_estimate jf_mean_of_side(const jf_side *side)
{
    const jf_estimate mean = {side->count ? (float)(side->sum / side->weight) : 0,
                              side->count ? (float)(1 / sqrt(side->weight)) : 0};
    return mean;
}

JF_SHARED float jf_scatter_of(jf_side side)
{
    return side.count > 1 ? (float)(fmax(side.squares - side.sum * side.sum / side.weight, 0.0) /
                                    (side.weight * (side.count - 1)))
                          : NAN;
}

/* Where the mates really differ, the one that was seen more often does not count for more. */
JF_SHARED void jf_join_sides(jf_unique *own, const jf_sides *sides, double anomalous_variance)
{
    const jf_side *plus = &sides->of[0], *minus = &sides->of[1];
    const jf_side both = {plus->weight + minus->weight, plus->sum + minus->sum,
                          plus->squares + minus->squares, plus->count + minus->count};
    const double first = jf_trust_in(plus, anomalous_variance / 2);
    const double second = jf_trust_in(minus, anomalous_variance / 2);
    const double weight = first * plus->weight + second * minus->weight;
    own->count = both.count;
    own->mean.value = (float)((first * plus->sum + second * minus->sum) / weight);
    own->mean.sigma =
        (float)(sqrt(first * first * plus->weight + second * second * minus->weight) / weight);
    own->scatter = jf_scatter_of(both);
}

/* Mates that differ far beyond their errors are compared each with its own mean, so that the R
 * factors do not take a strong anomalous signal for error. DIALS rejects such observations. */
JF_SHARED void jf_describe_rows(jf_unique *own, const jf_scaled_row *rows, uint32_t count)
{
    const double limit = 5;
    const bool are_apart =
        own->count > 2 && own->plus.sigma > 0 && own->minus.sigma > 0 &&
        jf_square(own->plus.value - own->minus.value) >
            limit * limit * (jf_square(own->plus.sigma) + jf_square(own->minus.sigma));
    own->first_frame = UINT32_MAX;
    for (const jf_scaled_row *row = rows; row < rows + count; row++) {
        const jf_estimate *mean = !are_apart ? &own->mean : row->is_mate ? &own->minus : &own->plus;
        if (row->fate != JF_ROW_USED)
            continue;
        own->sum += row->value, own->deviation += fabsf(row->value - mean->value);
        own->first_frame = JF_MIN(own->first_frame, row->frame);
    }
    if (are_apart) /* for the second mean */
        own->deviation *= sqrtf((float)(own->count - 1) / (float)(own->count - 2));
}

/* Multiple scattering gives electrons' reflections large errors that are not noise. As in DIALS,
 * the rows that are kept are those that could be one value without it. */
JF_SHARED void jf_reject_dynamical(jf_leeway leeway, double mean, jf_scaled_row *rows,
                                   uint32_t count)
{
    const double instrumental_share = 0.03;
    leeway.systematic = fmin(leeway.systematic, jf_square(instrumental_share * mean));
    jf_reject_outliers(&leeway, rows, count);
}

/* Of two rows that disagree, either may be the right one. Their weights cannot say: one that was
 * in a shadow has by far the smaller sigma. */
JF_SHARED void jf_admit_doubt(jf_unique *own, const jf_scaled_row *rows)
{
    const jf_scaled_row *row = rows + jf_first_used(rows);
    const float doubt = fabsf(row->value - row->expected) / 2;
    own->mean.sigma = fmaxf(own->mean.sigma, doubt);
    own->plus.sigma = own->plus.sigma > 0 ? fmaxf(own->plus.sigma, doubt) : 0;
    own->minus.sigma = own->minus.sigma > 0 ? fmaxf(own->minus.sigma, doubt) : 0;
}

/* It has a count of 0 if no row is in use. */
JF_SHARED jf_unique jf_average(const jf_error_model *errors, jf_index_key key, jf_scaled_row *rows,
                               uint32_t count)
{
    jf_unique own;
    memset(&own, 0, sizeof own);
    const double mean = jf_rough_mean(rows, count).value;
    const jf_leeway leeway = jf_leeway_of(errors, rows, mean);
    if (errors->are_electrons)
        jf_reject_dynamical(leeway, mean, rows, count);
    const jf_sides sides = jf_reject_outliers(&leeway, rows, count);
    own.plus = jf_mean_of_side(&sides.of[0]), own.minus = jf_mean_of_side(&sides.of[1]);
    own.anomalous = own.plus.value - own.minus.value;
    own.anomalous_scatter = jf_scatter_of(sides.of[0]) + jf_scatter_of(sides.of[1]);
    jf_join_sides(&own, &sides, leeway.anomalous);
    if (sides.disagree)
        jf_admit_doubt(&own, rows);
    jf_indices_of(key, own.hkl);
    jf_describe_rows(&own, rows, count);
    return own;
}

#endif
