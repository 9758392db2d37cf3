/* A unique reflection from its observations. */
#ifndef JF_MERGE_SWEEPS_AVERAGE_H
#define JF_MERGE_SWEEPS_AVERAGE_H

#include <string.h>

#include "merge/equivalents.h"
#include "merge/sweeps/outliers.h"
#include "merge/uniques.h"

JF_SHARED jf_leeway jf_leeway_of_mates(const jf_error_model *errors, const jf_scaled_row *rows,
                                       double mean)
{
    const float resolution = rows->inverse_d_squared;
    const jf_leeway own = {errors->counting, jf_systematic_variance(errors, mean, resolution),
                           jf_anomalous_variance(errors, mean, resolution), JF_OUTLIER_LIMIT,
                           JF_IMPROBABLE_INTENSITY * jf_level_at(errors, resolution)};
    return own;
}

/* As in DIALS, the mean is of rows that could be one value on a sound instrument: neither an
 * anomalous difference nor a large systematic error excuses one. */
JF_SHARED jf_leeway jf_leeway_of_mean(jf_leeway own, double mean)
{
    const double greatest_share = 0.035;
    own.systematic = fmin(own.systematic + own.anomalous / 2, jf_square(greatest_share * mean));
    own.anomalous = 0, own.limit = 3.75;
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

JF_SHARED void jf_describe_rows(jf_unique *own, const jf_scaled_row *rows, uint32_t count)
{
    own->first_frame = UINT32_MAX;
    for (const jf_scaled_row *row = rows; row < rows + count; row++) {
        if (row->fate != JF_ROW_USED)
            continue;
        own->sum += row->value, own->deviation += fabsf(row->value - own->mean.value);
        own->first_frame = JF_MIN(own->first_frame, row->frame);
    }
}

/* It has a count of 0 if no row is in use. */
JF_SHARED jf_unique jf_average(const jf_error_model *errors, jf_index_key key, jf_scaled_row *rows,
                               uint32_t count)
{
    jf_unique own;
    memset(&own, 0, sizeof own);
    const double mean = jf_rough_mean(rows, count).value;
    const jf_leeway of_mates = jf_leeway_of_mates(errors, rows, mean);
    const jf_leeway of_mean = jf_leeway_of_mean(of_mates, mean);
    const jf_sides mates = jf_reject_outliers(&of_mates, rows, count);
    own.plus = jf_mean_of_side(&mates.of[0]), own.minus = jf_mean_of_side(&mates.of[1]);
    own.anomalous_scatter = jf_scatter_of(mates.of[0]) + jf_scatter_of(mates.of[1]);
    jf_reject_outliers(&of_mean, rows, count);
    const jf_sides left = jf_sum_sides(&of_mates, rows, count);
    jf_compare_rows(&of_mates, &left, rows, count);
    jf_join_sides(&own, &left, of_mates.anomalous);
    if (mates.disagree)
        own.mean.sigma = fmaxf(own.mean.sigma, sqrtf(own.scatter));
    jf_indices_of(key, own.hkl);
    jf_describe_rows(&own, rows, count);
    return own;
}

#endif
