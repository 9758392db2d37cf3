/* The observations of one unique reflection, each compared with the others. */
#ifndef JF_MERGE_SWEEPS_OUTLIERS_H
#define JF_MERGE_SWEEPS_OUTLIERS_H

#include "merge/sweeps/scaling.h"

/* In standard deviations. */
#define JF_OUTLIER_LIMIT 4.0
/* Times its shell's mean. Wilson's distribution all but forbids more than the first, and anisotropy
 * or a pseudo-translation will not make the second, which is DIALS's limit. */
#define JF_IMPROBABLE_INTENSITY 15.0
#define JF_IMPOSSIBLE_INTENSITY 100.0

/* How far a reflection's rows may differ. */
typedef struct jf_leeway {
    double counting;   /* times each one's own variance */
    double systematic; /* a further variance of each */
    double anomalous;  /* the variance of the difference between the mates */
    double limit;      /* in standard deviations */
    double level;      /* the mean intensity of its shell */
} jf_leeway;

/* The rows of a reflection that are in use, or those of its mate. */
typedef struct jf_side {
    double weight, sum, squares;
    uint32_t count;
} jf_side;

typedef struct jf_sides {
    jf_side of[2];
    bool disagree; /* and it is not known which is right */
} jf_sides;

JF_SHARED double jf_row_variance(const jf_leeway *leeway, const jf_scaled_row *row)
{
    return leeway->counting * row->variance + leeway->systematic;
}

JF_SHARED jf_sides jf_sum_sides(const jf_leeway *leeway, const jf_scaled_row *rows, uint32_t count)
{
    jf_sides sides = {{{0, 0, 0, 0}, {0, 0, 0, 0}}, false};
    for (const jf_scaled_row *row = rows; row < rows + count; row++) {
        if (row->fate != JF_ROW_USED)
            continue;
        jf_side *side = &sides.of[row->is_mate];
        const double weight = 1 / jf_row_variance(leeway, row);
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

JF_SHARED void jf_expect(const jf_leeway *leeway, const jf_sides *sides, jf_scaled_row *row)
{
    const jf_side *same = &sides->of[row->is_mate], *mates = &sides->of[!row->is_mate];
    const double variance = jf_row_variance(leeway, row);
    const double own = row->fate == JF_ROW_USED ? 1 / variance : 0;
    const double trust = jf_trust_in(mates, leeway->anomalous);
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

/* Returns the greatest discord of those in use. */
JF_SHARED double jf_compare_rows(const jf_leeway *leeway, const jf_sides *sides,
                                 jf_scaled_row *rows, uint32_t count)
{
    double worst = 0;
    for (jf_scaled_row *row = rows; row < rows + count; row++) {
        if (row->fate != JF_ROW_LEFT_OUT)
            jf_expect(leeway, sides, row);
        if (row->fate == JF_ROW_USED)
            worst = fmax(worst, jf_discord_of(row));
    }
    return worst;
}

/* Of two that disagree, only an improbable one can be blamed. Among many, several go at once. */
JF_SHARED bool jf_reject_worst(const jf_leeway *leeway, jf_scaled_row *rows, uint32_t count,
                               uint32_t used, double worst)
{
    const double least = used < 16 ? worst : fmax(worst / 2, jf_square(leeway->limit));
    const uint32_t most = used < 16 ? 1 : used / 2;
    uint32_t rejected = 0;
    for (jf_scaled_row *row = rows; row < rows + count && rejected < most; row++) {
        const bool is_blamed =
            used == 2
                ? row->value > fmax(JF_IMPROBABLE_INTENSITY * leeway->level, 4.0 * row->expected)
                : jf_discord_of(row) >= least;
        if (row->fate == JF_ROW_USED && is_blamed)
            row->fate = JF_ROW_OUTLIER, rejected++;
    }
    return rejected > 0;
}

/* There must be one. */
JF_SHARED uint32_t jf_first_used(const jf_scaled_row *rows)
{
    uint32_t place = 0;
    while (rows[place].fate != JF_ROW_USED)
        place++;
    return place;
}

/* Of a row that has no equivalent to bear it out. */
JF_SHARED bool jf_reject_impossible(const jf_leeway *leeway, jf_scaled_row *row)
{
    const double excess = row->value - JF_IMPOSSIBLE_INTENSITY * leeway->level;
    if (excess > 0 && excess * excess > jf_square(leeway->limit) * row->variance)
        row->fate = JF_ROW_OUTLIER;
    return row->fate == JF_ROW_OUTLIER;
}

/* Returns the sums of those that are left. */
JF_SHARED jf_sides jf_reject_outliers(const jf_leeway *leeway, jf_scaled_row *rows, uint32_t count)
{
    for (;;) {
        jf_sides sides = jf_sum_sides(leeway, rows, count);
        const uint32_t used = sides.of[0].count + sides.of[1].count;
        const double worst = jf_compare_rows(leeway, &sides, rows, count);
        sides.disagree = worst > jf_square(leeway->limit);
        if (!(used == 1 ? jf_reject_impossible(leeway, rows + jf_first_used(rows))
                        : sides.disagree && jf_reject_worst(leeway, rows, count, used, worst)))
            return sides;
    }
}

#endif
