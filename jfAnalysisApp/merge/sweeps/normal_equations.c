#include "merge/sweeps/normal_equations.h"

#include <stdlib.h>
#include <string.h>

/* The shares are added in order, so that the threads make no difference. */
enum { MOST_SHARES = 16, LEAST_ROWS_A_SHARE = 2000, MOST_NUMBERS = 1 << 21 };
/* Of Student's distribution, which takes the weight from outliers. */
static const double degrees_of_freedom = 6;
/* In σ. The noise of a weaker mean would pass for knowledge of the scale. */
static const double least_strength = 2.5;

typedef struct forming {
    const jf_scaling_sample *sample;
    const jf_scaling *scaling;
    jf_scaling_target target;
    size_t shares, pitch;
    double *systems; /* one for each share, each followed by two vectors */
} forming;

typedef struct residual {
    double weight, value; /* as a change of the logarithm of its scale */
} residual;

static size_t share_size(const forming *own)
{
    return (own->pitch + 1) * own->pitch;
}

static residual residual_of(const forming *own, const jf_scaled_row *row, double mean)
{
    const jf_error_model *errors = &own->scaling->errors;
    if (row->fate != JF_ROW_USED ||
        (own->target == JF_LOGARITHMS && row->value < 2 * sqrtf(row->variance)))
        return (residual){0};
    if (own->target == JF_LOGARITHMS)
        return (residual){1 / (row->variance / jf_square(row->value) + 0.1),
                          log(row->value / mean)};
    const double variance = errors->counting * row->variance +
                            jf_systematic_variance(errors, mean, row->inverse_d_squared) +
                            jf_anomalous_variance(errors, mean, row->inverse_d_squared) / 4;
    const double weight =
        (degrees_of_freedom + 1) / (degrees_of_freedom * variance + jf_square(row->value - mean));
    return (residual){weight * mean * mean, row->value / mean - 1};
}

/* The plain mean follows an outlier, and this moves on from it to the rest. */
static double robust_mean(const forming *own, jf_equivalent_rows group, double mean)
{
    for (int step = 0; step < 2 && mean > 0; step++) {
        double sum = 0, weight = 0;
        for (const jf_scaled_row *row = group.rows; row < group.rows + group.count; row++) {
            const residual miss = residual_of(own, row, mean);
            sum += miss.weight * miss.value, weight += miss.weight;
        }
        mean *= 1 + sum / weight;
    }
    return mean;
}

static void put_between(double *vector, jf_between at, double factor)
{
    vector[at.knot] = factor * (1 - at.share);
    if (at.share > 0)
        vector[at.knot + 1] = factor * at.share;
}

static void put_gradient(double *vector, const jf_sweep_terms *sweep, const jf_terms *terms)
{
    put_between(vector, terms->scale, 1);
    put_between(vector, terms->decay, -terms->inverse_d_squared / 2);
    for (uint32_t i = 0; i < sweep->absorption.count; i++)
        vector[sweep->absorption.first + i] = terms->absorption[i];
    for (uint32_t i = 0; i < sweep->detector.count; i++)
        vector[sweep->detector.first + i] = terms->detector[i];
}

JF_VECTORISED static void add_scaled(double *restrict sum, const double *restrict terms,
                                     double factor, size_t count)
{
    for (size_t i = 0; i < count; i++)
        sum[i] += factor * terms[i];
}

/* The vector ends with its residual, and is left as zeros. */
JF_VECTORISED static void add_square(double *restrict system, size_t pitch, double *restrict vector,
                                     double weight)
{
    for (size_t i = 0; i + 1 < pitch; i++) {
        const double factor = weight * vector[i];
        if (factor == 0)
            continue;
        for (size_t j = i; j < pitch; j++)
            system[i * pitch + j] += factor * vector[j];
    }
    memset(vector, 0, pitch * sizeof *vector);
}

static void add_group(const forming *own, jf_equivalent_rows group, double *system)
{
    const jf_estimate rough = jf_rough_mean(group.rows, group.count);
    if (group.count < 2 || !(rough.value > least_strength * rough.sigma))
        return;
    const double mean =
        own->target == JF_LOGARITHMS ? rough.value : robust_mean(own, group, rough.value);
    double *vector = system + (own->pitch - 1) * own->pitch, *sum = vector + own->pitch, weight = 0;
    for (uint32_t i = 0; i < group.count && mean > 0; i++) {
        const residual miss = residual_of(own, &group.rows[i], mean);
        const size_t row = group.first + i;
        if (!(miss.weight > 0))
            continue;
        put_gradient(vector, &own->scaling->sweeps[own->sample->rows[row].sweep],
                     &own->sample->terms[row]);
        vector[own->pitch - 1] = miss.value;
        add_scaled(sum, vector, miss.weight, own->pitch);
        add_square(system, own->pitch, vector, miss.weight);
        weight += miss.weight;
    }
    if (weight > 0)
        add_square(system, own->pitch, sum, -1 / weight);
}

static void add_share(void *context, size_t share, int worker)
{
    const forming *own = context;
    (void)worker;
    for (size_t i = share; i < own->sample->grouping.group_count; i += own->shares)
        add_group(own, jf_sample_group(own->sample, i), own->systems + share * share_size(own));
}

double *jf_form_normal_equations(const jf_scaling_sample *sample, const jf_scaling *scaling,
                                 jf_scaling_target target, jf_error *error)
{
    forming own = {sample, scaling, target, .pitch = scaling->parameter_count + 1};
    own.shares =
        JF_MIN(sample->grouping.count / LEAST_ROWS_A_SHARE, MOST_NUMBERS / share_size(&own));
    own.shares = JF_MIN(own.shares + 1, MOST_SHARES);
    if (!(own.systems = jf_allocate(own.shares, share_size(&own) * sizeof(double), error)))
        return NULL;
    jf_pool_run(sample->pool, own.shares, add_share, &own);
    for (size_t share = 1; share < own.shares; share++)
        add_scaled(own.systems, own.systems + share * share_size(&own), 1, share_size(&own));
    return own.systems;
}
