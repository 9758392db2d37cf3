#include "features/runs/rotation/relative_b.h"

#include <math.h>

enum { LEVELS_AN_E_FOLD = 8, LEAST_SHELLS = 3, LEAST_RANK = 3 };

/* The rank compared, as a share of the spots in the poorer of two shells: well above the weakest,
 * whose tails are lost in the background. */
static const double rank_share = 0.25;
/* Of the difference of two levels, times the rank. */
static const double level_variance = 1;

void jf_relative_b_add(jf_relative_b *sums, double d, double intensity)
{
    const double inverse_d2 = 1 / (d * d);
    if (!(inverse_d2 < sums->reach) || intensity < 1)
        return;
    const int shell = (int)(inverse_d2 / sums->reach * JF_RELATIVE_B_SHELLS);
    const int level = (int)(LEVELS_AN_E_FOLD * logf((float)intensity));
    sums->levels[shell][JF_MIN(level, JF_RELATIVE_B_LEVELS - 1)]++;
    sums->spots[shell]++;
    sums->inverse_d2[shell] += inverse_d2;
}

/* The log intensity that so many spots a frame exceed. */
static double level_at(const jf_relative_b *sums, int shell, double spots_a_frame)
{
    const uint32_t *levels = sums->levels[shell];
    double left = spots_a_frame * sums->frames;
    int level = JF_RELATIVE_B_LEVELS - 1;
    for (; level > 0 && levels[level] < left; level--)
        left -= levels[level];
    return (level + 1 - left / levels[level]) / LEVELS_AN_E_FOLD;
}

/* Intensities fall as exp(-B/2d²), so the rise is the slope of a weighted line. */
jf_b_rise jf_relative_b_compare(const jf_relative_b *earlier, const jf_relative_b *later)
{
    double weights = 0, xs = 0, ys = 0, xxs = 0, xys = 0;
    int shells = 0;
    for (int shell = 0; earlier->frames > 0 && later->frames > 0 && shell < JF_RELATIVE_B_SHELLS;
         shell++) {
        const double rate = rank_share * fmin(earlier->spots[shell] / earlier->frames,
                                              later->spots[shell] / later->frames);
        const double rank = rate * fmin(earlier->frames, later->frames);
        if (rank < LEAST_RANK)
            continue;
        const double weight = rank / level_variance;
        const double x = later->inverse_d2[shell] / later->spots[shell] / 2;
        const double y = level_at(earlier, shell, rate) - level_at(later, shell, rate);
        weights += weight, xs += weight * x, ys += weight * y;
        xxs += weight * x * x, xys += weight * x * y;
        shells++;
    }
    if (shells < LEAST_SHELLS)
        return (jf_b_rise){0, INFINITY};
    const double spread = xxs - xs * xs / weights;
    return (jf_b_rise){(xys - xs * ys / weights) / spread, 1 / sqrt(spread)};
}
