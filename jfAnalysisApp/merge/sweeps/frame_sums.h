/* What the rows of each frame add up to, once they have been compared with their equivalents. */
#ifndef JF_MERGE_SWEEPS_FRAME_SUMS_H
#define JF_MERGE_SWEEPS_FRAME_SUMS_H

#include "merge/sweeps/outliers.h"

/* In standard deviations. */
#define JF_DISCORD_LIMIT 3.0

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
