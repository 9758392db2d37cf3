/* A fitted scale model in plain numbers, and how it is applied to one observation. */
#ifndef JF_MERGE_SWEEPS_SCALING_H
#define JF_MERGE_SWEEPS_SCALING_H

#include "merge/sweeps/terms.h"

enum { JF_LEVEL_BINS = 32 };

/* An observation's variance is counting·σ² + proportional·I² + amplitude·I·level, with the mean of
 * its equivalents for I. The last is for errors of the structure factor itself, as damage and
 * multiple scattering make them. */
typedef struct jf_error_model {
    float counting, proportional, amplitude;
    float anomalous;             /* see jf_anomalous_variance */
    float levels[JF_LEVEL_BINS]; /* the mean intensity, evenly in 1/d² */
    float bins_a_unit;
    bool are_electrons;
} jf_error_model;

typedef struct jf_scaling {
    const jf_sweep_terms *sweeps;
    const float *parameters;
    const float *frame_factors; /* on top of the smooth scale; 0 makes its rows outliers */
    uint32_t sweep_count, parameter_count, frame_count;
    float most_inverse_d_squared; /* of the rows that count; it may be infinite */
    float crossover; /* the I/σ at which summation takes over from the fit; likewise */
    jf_error_model errors;
} jf_scaling;

typedef enum jf_row_fate { JF_ROW_USED, JF_ROW_OUTLIER, JF_ROW_LEFT_OUT } jf_row_fate;

typedef struct jf_scaled_row {
    float value, variance; /* the second from counting alone */
    float inverse_d_squared;
    uint32_t frame;
    uint16_t is_mate, fate;
    /* What its equivalents say it is, and the variance of the difference; 0 if it has none. */
    float expected, difference_variance;
} jf_scaled_row;

JF_SHARED int jf_level_bin(const jf_error_model *errors, float inverse_d_squared)
{
    return (int)fminf(inverse_d_squared * errors->bins_a_unit, JF_LEVEL_BINS - 1);
}

JF_SHARED float jf_shell_level(const jf_error_model *errors, float inverse_d_squared)
{
    return errors->levels[jf_level_bin(errors, inverse_d_squared)];
}

JF_SHARED double jf_amplitude_variance(const jf_error_model *errors, double mean,
                                       float inverse_d_squared)
{
    return errors->amplitude * JF_MAX(mean, 0) * jf_shell_level(errors, inverse_d_squared);
}

JF_SHARED double jf_systematic_variance(const jf_error_model *errors, double mean,
                                        float inverse_d_squared)
{
    return errors->proportional * mean * mean +
           jf_amplitude_variance(errors, mean, inverse_d_squared);
}

/* Of the difference between Friedel mates. That goes with the amplitude, so it is a greater share
 * of a weak reflection. */
JF_SHARED double jf_anomalous_variance(const jf_error_model *errors, double mean,
                                       float inverse_d_squared)
{
    const double intensity = JF_MAX(mean, 0);
    return errors->anomalous * intensity * (intensity + jf_shell_level(errors, inverse_d_squared)) /
           2;
}

/* A fit is the more precise, but a strong spot shows where its profile is wrong. */
JF_SHARED jf_estimate jf_blend(const jf_observation *row, float crossover)
{
    const jf_estimate fit = row->fitted, sum = row->summed;
    if (!(fit.sigma > 0 && sum.sigma > 0))
        return fit.sigma > 0 ? fit : sum;
    const float strength = fmaxf(fit.value / fit.sigma, 0) / crossover;
    const float share = crossover > 0 ? 1 / (1 + strength * strength * strength) : 0;
    const jf_estimate blend = {sum.value + share * (fit.value - sum.value),
                               sum.sigma + share * (fit.sigma - sum.sigma)};
    return blend;
}

JF_SHARED jf_scaled_row jf_scale_row(const jf_scaling *scaling, const jf_observation *row,
                                     const jf_terms *terms, bool is_mate)
{
    const jf_sweep_terms *sweep = &scaling->sweeps[row->sweep];
    const uint32_t frame = jf_frame_of(sweep->frames, row->z);
    const jf_estimate own = jf_blend(row, scaling->crossover);
    const float factor = scaling->frame_factors[frame];
    const double scale =
        (factor > 0 ? factor : 1) * exp((double)jf_log_scale(sweep, scaling->parameters, terms));
    jf_scaled_row scaled = {(float)(own.value / scale),
                            (float)jf_square(own.sigma / scale),
                            terms->inverse_d_squared,
                            frame,
                            is_mate,
                            JF_ROW_USED,
                            0,
                            0};
    if (factor == 0)
        scaled.fate = JF_ROW_OUTLIER;
    if (!(isfinite(scaled.value) && isfinite(scaled.variance) && scaled.variance > 0) ||
        terms->inverse_d_squared > scaling->most_inverse_d_squared)
        scaled.fate = JF_ROW_LEFT_OUT;
    return scaled;
}

/* Of the rows in use, by counting statistics; 0 if there are none. */
JF_SHARED jf_estimate jf_rough_mean(const jf_scaled_row *rows, uint32_t count)
{
    double sum = 0, weight = 0;
    for (const jf_scaled_row *row = rows; row < rows + count; row++)
        if (row->fate == JF_ROW_USED)
            sum += row->value / (double)row->variance, weight += 1 / (double)row->variance;
    const jf_estimate mean = {weight > 0 ? (float)(sum / weight) : 0,
                              weight > 0 ? (float)(1 / sqrt(weight)) : 0};
    return mean;
}

#endif
