/* The variance of the difference within a pair of equivalents is linear in the model's four
 * factors. Their logarithms are fitted by Fisher's scoring, with large differences capped. */
#include "merge/sweeps/error_model.h"

#include <stdlib.h>

#include "merge/sweeps/outliers.h"

enum { COUNTING, PROPORTIONAL, AMPLITUDE, ANOMALOUS, FACTORS, MOST_ROWS = 24000, MOST_STEPS = 20 };
enum { OCTAVES = 80 };
/* A squared difference over its variance counts for no more than this; the mean that a normal one
 * then has, and how fast that rises with its variance. */
static const double cap = 6.25, capped_mean = 0.9776, capped_slope = 0.9;
static const double usual[FACTORS] = {1, 0.02 * 0.02, 0.005 * 0.005, 0.01 * 0.01};
static const double doubts[FACTORS] = {1, 2, 3, 3}; /* of their logarithms */

typedef struct pair {
    float square, parts[FACTORS]; /* each over the first part */
} pair;

jf_error_model jf_usual_errors(double wavelength)
{
    const double shortest_x_rays = 0.06;
    return (jf_error_model){(float)usual[COUNTING], (float)usual[PROPORTIONAL],
                            (float)usual[AMPLITUDE], (float)usual[ANOMALOUS],
                            .are_electrons = wavelength > 0 && wavelength < shortest_x_rays};
}

/* By powers of two, on either side of 1. */
typedef struct histogram {
    float sums[OCTAVES], counts[OCTAVES];
} histogram;

/* Without the few that are far above all the rest, which would hide themselves in the mean. */
static void sum_usual(const histogram *own, double *sum, double *count)
{
    const double few = 0.03;
    double all = 0;
    for (int i = 0; i < OCTAVES; i++)
        all += own->counts[i];
    for (int i = 0; i < OCTAVES; i++)
        if (*count < (1 - few) * all ||
            own->sums[i] * *count < JF_IMPOSSIBLE_INTENSITY / 2 * *sum * own->counts[i])
            *sum += own->sums[i], *count += own->counts[i];
}

/* No less than the noise, where there is no more. An empty bin has the level of the one before. */
static void find_levels(const jf_scaling_sample *sample, jf_error_model *errors)
{
    histogram bins[JF_LEVEL_BINS] = {0};
    double sums[JF_LEVEL_BINS] = {0}, counts[JF_LEVEL_BINS] = {0};
    errors->bins_a_unit = JF_LEVEL_BINS / sample->most_inverse_d_squared;
    for (size_t i = 0; i < sample->grouping.group_count; i++) {
        const jf_equivalent_rows group = jf_sample_group(sample, i);
        const jf_estimate mean = jf_rough_mean(group.rows, group.count);
        if (!(mean.sigma > 0))
            continue;
        const float value = fmaxf(mean.value, mean.sigma);
        const int octave =
            JF_MIN(JF_MAX(ilogbf(value), -OCTAVES / 2), OCTAVES / 2 - 1) + OCTAVES / 2;
        histogram *bin = &bins[jf_level_bin(errors, group.rows->inverse_d_squared)];
        bin->sums[octave] += value, bin->counts[octave]++;
    }
    for (int bin = 0; bin < JF_LEVEL_BINS; bin++)
        sum_usual(&bins[bin], &sums[bin], &counts[bin]);
    int first = 0;
    while (first < JF_LEVEL_BINS - 1 && counts[first] == 0)
        first++;
    double level = counts[first] > 0 ? sums[first] / counts[first] : 1;
    for (int bin = 0; bin < JF_LEVEL_BINS; bin++)
        errors->levels[bin] = (float)(level = (sums[bin] + level) / (counts[bin] + 1));
}

/* Each row with the next, in a ring, so that an outlier spoils only two pairs. */
static size_t list_pairs(jf_equivalent_rows group, const jf_error_model *unit, pair *pairs)
{
    const double mean = jf_rough_mean(group.rows, group.count).value;
    const double anomalous = jf_anomalous_variance(unit, mean, group.rows->inverse_d_squared);
    const double amplitude = jf_amplitude_variance(unit, mean, group.rows->inverse_d_squared);
    size_t count = 0;
    for (uint32_t i = 0; i < (group.count > 2 ? group.count : group.count - 1); i++) {
        const jf_scaled_row *one = &group.rows[i], *next = &group.rows[(i + 1) % group.count];
        const double counted = (double)one->variance + next->variance;
        if (one->fate == JF_ROW_USED && next->fate == JF_ROW_USED)
            pairs[count++] =
                (pair){(float)(jf_square(one->value - next->value) / counted),
                       {1, (float)(2 * mean * mean / counted), (float)(2 * amplitude / counted),
                        one->is_mate != next->is_mate ? (float)(anomalous / counted) : 0}};
    }
    return count;
}

/* Returns the square of the step, in its own standard deviations. */
static double improve(const pair *pairs, size_t count, double factors[FACTORS])
{
    double system[FACTORS][FACTORS + 1] = {{0}}, slopes[FACTORS], changes[FACTORS], square = 0;
    for (const pair *own = pairs; own < pairs + count; own++) {
        double parts[FACTORS], variance = 0;
        for (int i = 0; i < FACTORS; i++)
            variance += parts[i] = factors[i] * own->parts[i];
        const double weight = 1 / variance;
        const double excess = JF_MIN(own->square * weight, cap) - capped_mean;
        for (int i = 0; i < FACTORS; i++) {
            for (int j = i; j < FACTORS; j++)
                system[i][j] += capped_slope * parts[i] * parts[j] * weight * weight / 2;
            system[i][FACTORS] += parts[i] * weight * excess / 2;
        }
    }
    for (int i = 0; i < FACTORS; i++) {
        system[i][i] += 1 / jf_square(doubts[i]);
        system[i][FACTORS] -= log(factors[i] / usual[i]) / jf_square(doubts[i]);
        slopes[i] = system[i][FACTORS];
    }
    if (!jf_solve(system[0], FACTORS, FACTORS + 1, changes))
        return 0;
    for (int i = 0; i < FACTORS; i++) {
        factors[i] *= fmin(fmax(1 + changes[i], 0.25), 4);
        square += changes[i] * slopes[i];
    }
    return square;
}

bool jf_fit_errors(const jf_scaling_sample *sample, jf_error_model *errors, jf_error *error)
{
    const jf_grouping *grouping = &sample->grouping;
    pair *pairs = jf_allocate(grouping->count, sizeof *pairs, error);
    if (!pairs)
        return false;
    find_levels(sample, errors);
    double factors[FACTORS] = {errors->counting, errors->proportional, errors->amplitude,
                               errors->anomalous};
    size_t count = 0;
    errors->amplitude = errors->anomalous = 1;
    for (size_t i = 0; i < grouping->group_count; i += grouping->count / MOST_ROWS + 1)
        count += list_pairs(jf_sample_group(sample, i), errors, pairs + count);
    for (int step = 0; step < MOST_STEPS && improve(pairs, count, factors) > 1;)
        step++;
    errors->counting = (float)factors[COUNTING],
    errors->proportional = (float)factors[PROPORTIONAL];
    errors->amplitude = (float)factors[AMPLITUDE], errors->anomalous = (float)factors[ANOMALOUS];
    free(pairs);
    return true;
}
