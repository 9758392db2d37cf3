/* The observations of one unique reflection: their outliers, their mean, and what they say of their
 * frames. Friedel mates may differ by the error model's anomalous signal. */
#ifndef JF_MERGE_SWEEPS_AVERAGE_H
#define JF_MERGE_SWEEPS_AVERAGE_H

#include <string.h>

#include "merge/equivalents.h"
#include "merge/sweeps/scaling.h"
#include "merge/uniques.h"

/* In standard deviations. */
#define JF_OUTLIER_LIMIT 5.0
#define JF_DISCORD_LIMIT 3.0
/* Times its shell's mean: Wilson's distribution all but forbids more. */
#define JF_IMPROBABLE_INTENSITY 15.0

/* The observations of a reflection, or those of its mate. */
typedef struct jf_side {
    double weight, sum, squares;
    uint32_t count;
} jf_side;

typedef struct jf_sides {
    jf_side of[2];
    double level, anomalous_variance; /* the first is their rough mean */
} jf_sides;

JF_SHARED jf_sides jf_sum_sides(const jf_error_model *errors, const jf_scaled_row *rows,
                                uint32_t count)
{
    const double level = jf_rough_mean(rows, count).value;
    jf_sides sides = {{{0, 0, 0, 0}, {0, 0, 0, 0}},
                      level,
                      jf_anomalous_variance(errors, level, rows->inverse_d_squared)};
    for (const jf_scaled_row *row = rows; row < rows + count; row++) {
        if (row->fate != JF_ROW_USED)
            continue;
        jf_side *side = &sides.of[row->is_mate];
        const double weight = 1 / jf_row_variance(errors, row, level);
        side->weight += weight, side->sum += weight * row->value, side->count++;
        side->squares += weight * row->value * row->value;
    }
    return sides;
}

/* What is left of a side's weight where its mean stands for something this much in doubt. */
JF_SHARED double jf_trust_in(const jf_side *side, double variance)
{
    return 1 / (1 + side->weight * variance);
}

JF_SHARED void jf_expect(const jf_error_model *errors, const jf_sides *sides, jf_scaled_row *row)
{
    const jf_side *same = &sides->of[row->is_mate], *mates = &sides->of[!row->is_mate];
    const double variance = jf_row_variance(errors, row, sides->level);
    const double own = row->fate == JF_ROW_USED ? 1 / variance : 0;
    const double trust = jf_trust_in(mates, sides->anomalous_variance);
    const double weight = same->weight - own + trust * mates->weight;
    const bool has_others = same->count + mates->count > (own > 0) && weight > 0;
    row->expected =
        has_others ? (float)((same->sum - own * row->value + trust * mates->sum) / weight) : 0;
    row->difference_variance = has_others ? (float)(variance + 1 / weight) : 0;
}

/* The square of its distance from its equivalents, in standard deviations. */
JF_SHARED double jf_discord_of(const jf_scaled_row *row)
{
    return row->difference_variance > 0
               ? jf_square(row->value - row->expected) / row->difference_variance
               : 0;
}

/* NULL if none is in use. */
JF_SHARED jf_scaled_row *jf_find_worst(const jf_error_model *errors, const jf_sides *sides,
                                       jf_scaled_row *rows, uint32_t count)
{
    jf_scaled_row *worst = NULL;
    for (jf_scaled_row *row = rows; row < rows + count; row++) {
        if (row->fate != JF_ROW_LEFT_OUT)
            jf_expect(errors, sides, row);
        if (row->fate == JF_ROW_USED && (!worst || jf_discord_of(row) > jf_discord_of(worst)))
            worst = row;
    }
    return worst;
}

/* Of two that disagree, only an improbable one can be blamed. Among many, several go at once. */
JF_SHARED bool jf_reject(const jf_error_model *errors, jf_scaled_row *rows, uint32_t count,
                         uint32_t used, jf_scaled_row *worst)
{
    const double least = fmax(jf_discord_of(worst) / 2, jf_square(JF_OUTLIER_LIMIT));
    const double improbable =
        JF_IMPROBABLE_INTENSITY * jf_level_at(errors, rows->inverse_d_squared);
    uint32_t rejected = 0;
    for (jf_scaled_row *row = rows; row < rows + count && 2 * (rejected + 1) <= used; row++) {
        const bool is_blamed = used == 2 ? row->value > improbable && 4 * row->expected < row->value
                               : used < 16 ? row == worst
                                           : jf_discord_of(row) >= least;
        if (row->fate == JF_ROW_USED && is_blamed)
            row->fate = JF_ROW_OUTLIER, rejected++;
    }
    return rejected > 0;
}

JF_SHARED jf_estimate jf_mean_of_side(const jf_side *side)
{
    const jf_estimate mean = {side->count ? (float)(side->sum / side->weight) : 0,
                              side->count ? (float)(1 / sqrt(side->weight)) : 0};
    return mean;
}

JF_SHARED float jf_scatter_of(jf_side side)
{
    return side.count > 1 ? (float)(fmax(side.squares - side.sum * side.sum / side.weight, 0) /
                                    (side.weight * (side.count - 1)))
                          : NAN;
}

/* Where the mates really differ, the one that was seen more often does not count for more. */
JF_SHARED jf_unique jf_unique_of(const jf_sides *sides)
{
    const jf_side *plus = &sides->of[0], *minus = &sides->of[1];
    const jf_side both = {plus->weight + minus->weight, plus->sum + minus->sum,
                          plus->squares + minus->squares, plus->count + minus->count};
    const double first = jf_trust_in(plus, sides->anomalous_variance / 2);
    const double second = jf_trust_in(minus, sides->anomalous_variance / 2);
    const double weight = first * plus->weight + second * minus->weight;
    jf_unique own;
    memset(&own, 0, sizeof own);
    own.count = both.count;
    own.mean.value = (float)((first * plus->sum + second * minus->sum) / weight);
    own.mean.sigma =
        (float)(sqrt(first * first * plus->weight + second * second * minus->weight) / weight);
    own.plus = jf_mean_of_side(plus), own.minus = jf_mean_of_side(minus);
    own.scatter = jf_scatter_of(both);
    own.anomalous_scatter = jf_scatter_of(*plus) + jf_scatter_of(*minus);
    return own;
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
    jf_sides sides;
    jf_scaled_row *worst;
    bool disagrees;
    do {
        sides = jf_sum_sides(errors, rows, count);
        worst = jf_find_worst(errors, &sides, rows, count);
        disagrees = worst && jf_discord_of(worst) > jf_square(JF_OUTLIER_LIMIT);
    } while (disagrees &&
             jf_reject(errors, rows, count, sides.of[0].count + sides.of[1].count, worst));
    jf_unique own = jf_unique_of(&sides);
    jf_indices_of(key, own.hkl);
    jf_describe_rows(&own, rows, count);
    if (disagrees) /* and it is not known which is right */
        own.mean.sigma = fmaxf(own.mean.sigma, sqrtf(own.scatter));
    return own;
}

/* A row is *telling* if its equivalents say that it is strong enough to show a wrong scale. The
 * last five are over those, and the weight and excess leave out their outliers. */
typedef enum jf_tally_item {
    JF_TALLY_ROWS,
    JF_TALLY_OUTLIERS,
    JF_TALLY_TELLING,
    JF_TALLY_DISCORDANT,
    JF_TALLY_WEIGHT,    /* 1/variance of value/expected */
    JF_TALLY_EXCESS,    /* that times (value/expected - 1) */
    JF_TALLY_INTENSITY, /* in units of the first bin's level */
    JF_TALLY_DEVIATION,
    JF_TALLY_ITEMS
} jf_tally_item;

/* In whole numbers, so that the order of adding does not matter. */
typedef struct jf_frame_sums {
    int64_t of[JF_TALLY_ITEMS];
} jf_frame_sums;

#define JF_TALLY_UNIT 1048576.0

JF_SHARED int64_t jf_tally_number(double value)
{
    return (int64_t)(fmin(fmax(value, -1e6), 1e6) * JF_TALLY_UNIT);
}

JF_SHARED jf_frame_sums jf_tally_of(const jf_error_model *errors, const jf_scaled_row *row)
{
    const double difference = row->value - row->expected, variance = row->difference_variance;
    const bool is_telling =
        variance > 0 && row->expected > 0 && jf_square(row->expected) > 16 * variance;
    jf_frame_sums own = {{row->fate != JF_ROW_LEFT_OUT, row->fate == JF_ROW_OUTLIER, is_telling,
                          is_telling && jf_discord_of(row) > jf_square(JF_DISCORD_LIMIT), 0, 0, 0,
                          0}};
    if (is_telling && jf_discord_of(row) <= jf_square(JF_OUTLIER_LIMIT)) {
        own.of[JF_TALLY_WEIGHT] = jf_tally_number(jf_square(row->expected) / variance);
        own.of[JF_TALLY_EXCESS] = jf_tally_number(row->expected * difference / variance);
    }
    if (is_telling) {
        own.of[JF_TALLY_INTENSITY] = jf_tally_number(row->expected / errors->levels[0]);
        own.of[JF_TALLY_DEVIATION] = jf_tally_number(fabs(difference) / errors->levels[0]);
    }
    return own;
}

#endif
