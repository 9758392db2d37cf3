#include "merge/sweeps/scale_model.h"

#include <stdlib.h>
#include <string.h>

#include "merge/sweeps/error_model.h"
#include "merge/sweeps/normal_equations.h"
#include "merge/sweeps/restrained_step.h"

enum { FIRST_STEPS = 2, LATER_STEPS = 2, IMPROVEMENTS = 2 };

struct jf_scale_model {
    jf_scaling scaling;
    jf_layout layout;
    jf_scaling_sample sample;
    float *parameters, *frame_factors;
    double variances[JF_RESTRAINT_KINDS];
};

static bool take_step(jf_scale_model *own, jf_scaling_target target, jf_error *error)
{
    jf_scale_sample(&own->sample, &own->scaling);
    if (target == JF_INTENSITIES && !jf_fit_errors(&own->sample, &own->scaling.errors, error))
        return false;
    double *system = jf_form_normal_equations(&own->sample, &own->scaling, target, error);
    const bool taken =
        system &&
        jf_take_restrained_step(&own->layout, system, target == JF_INTENSITIES ? IMPROVEMENTS : 0,
                                own->variances, own->parameters, error);
    free(system);
    return taken;
}

static bool take_steps(jf_scale_model *own, int count, jf_error *error)
{
    for (int i = 0; i < count; i++)
        if (!take_step(own, JF_INTENSITIES, error))
            return false;
    return true;
}

/* The sum of the rows' distances from their means, each in the units that the first call gave it.
 */
static double disagreement(const jf_scale_model *own, float *units)
{
    const jf_error_model *errors = &own->scaling.errors;
    double sum = 0;
    for (size_t i = 0; i < own->sample.grouping.group_count; i++) {
        const jf_equivalent_rows group = jf_sample_group(&own->sample, i);
        const double mean = jf_rough_mean(group.rows, group.count).value;
        for (uint32_t j = 0; j < group.count; j++) {
            float *unit = &units[group.first + j];
            if (group.rows[j].fate != JF_ROW_USED)
                continue;
            if (*unit == 0)
                *unit = (float)sqrt(
                    errors->counting * group.rows[j].variance +
                    jf_systematic_variance(errors, mean, group.rows->inverse_d_squared));
            sum += JF_MIN(fabs(group.rows[j].value - mean) / *unit, 5);
        }
    }
    return sum;
}

/* The one with which equivalents agree best. */
static bool choose_crossover(jf_scale_model *own, jf_error *error)
{
    static const float choices[] = {INFINITY, 60, 15, 0};
    float *units = jf_allocate(own->sample.grouping.count, sizeof *units, error);
    jf_scaling trial = own->scaling;
    double least = INFINITY;
    for (size_t i = 0; units && i < JF_COUNT(choices); i++) {
        trial.crossover = choices[i];
        jf_scale_sample(&own->sample, &trial);
        const double sum = disagreement(own, units);
        if (sum < least)
            least = sum, own->scaling.crossover = choices[i];
    }
    free(units);
    return units != NULL;
}

static void shift(float *parameters, jf_span span, double by)
{
    for (uint32_t i = 0; i < span.count; i++)
        parameters[span.first + i] += (float)by;
}

/* The data leave one scale and one B free. The merged ones are those of the crystal at its
 * freshest, and at the mean of its observations' scales. */
static void choose_origin(jf_scale_model *own)
{
    const jf_sweep_terms *sweeps = own->layout.sweeps;
    const jf_scaling_sample *sample = &own->sample;
    double least_b = INFINITY, sum = 0;
    for (size_t i = 0; i < sample->grouping.count; i++) {
        const jf_terms *terms = &sample->terms[i];
        const double b = jf_value_between(own->parameters, terms->decay);
        if (sample->scaled[i].fate == JF_ROW_USED)
            least_b = JF_MIN(least_b, b);
        sum += jf_log_scale(&sweeps[sample->rows[i].sweep], own->parameters, terms) +
               b * terms->inverse_d_squared / 2;
    }
    for (uint32_t i = 0; isfinite(least_b) && i < own->layout.sweep_count; i++) {
        shift(own->parameters, sweeps[i].scale, -sum / (double)sample->grouping.count);
        shift(own->parameters, sweeps[i].decay, -least_b);
    }
}

static bool finish(jf_scale_model *own, jf_error *error)
{
    if (!take_steps(own, LATER_STEPS, error))
        return false;
    choose_origin(own);
    jf_scale_sample(&own->sample, &own->scaling);
    return jf_fit_errors(&own->sample, &own->scaling.errors, error);
}

static bool start_flat(jf_scale_model *own, const jf_scaling_question *question, jf_error *error)
{
    /* A sweep's own cell may put a reflection a little beyond the common one's limit. */
    static const double margin = 1.05;
    const jf_layout *layout = &own->layout;
    const double d_min = question->d_min,
                 wavelength = question->sweeps.crystals->model.geometry.wavelength;
    if (!(own->parameters = jf_allocate(layout->parameter_count, sizeof(float), error)) ||
        !(own->frame_factors = jf_allocate(layout->frame_count, sizeof(float), error)))
        return false;
    for (uint32_t i = 0; i < layout->frame_count; i++)
        own->frame_factors[i] = 1;
    for (int kind = 0; kind < JF_RESTRAINT_KINDS; kind++)
        own->variances[kind] = 1;
    own->scaling = (jf_scaling){layout->sweeps,
                                own->parameters,
                                own->frame_factors,
                                layout->sweep_count,
                                layout->parameter_count,
                                layout->frame_count,
                                d_min > 0 ? (float)(margin / jf_square(d_min)) : INFINITY,
                                INFINITY,
                                jf_usual_errors(wavelength)};
    return true;
}

jf_scale_model *jf_scale_model_fit(const jf_scaling_question *question, jf_error *error)
{
    jf_scale_model *own = jf_allocate(1, sizeof *own, error);
    if (own && jf_lay_out(&own->layout, &question->sweeps, error) &&
        jf_draw_scaling_sample(&own->sample, question, &own->layout, error) &&
        start_flat(own, question, error) && take_step(own, JF_LOGARITHMS, error) &&
        take_steps(own, FIRST_STEPS, error) && choose_crossover(own, error) && finish(own, error))
        return own;
    jf_scale_model_destroy(own);
    return NULL;
}

bool jf_scale_model_refit(jf_scale_model *model, const float *frame_factors, jf_error *error)
{
    memcpy(model->frame_factors, frame_factors, model->layout.frame_count * sizeof *frame_factors);
    /* The bends that the frames' own faults called for. */
    model->variances[JF_SCALE_BEND] = model->variances[JF_DECAY_BEND] = 1;
    return finish(model, error);
}

void jf_scale_model_destroy(jf_scale_model *model)
{
    if (!model)
        return;
    jf_layout_free(&model->layout);
    jf_scaling_sample_free(&model->sample);
    free(model->parameters);
    free(model->frame_factors);
    free(model);
}

const jf_scaling *jf_scaling_of(const jf_scale_model *model)
{
    return &model->scaling;
}

jf_estimate jf_scaled(const jf_scale_model *model, const jf_observation *row)
{
    jf_terms terms;
    jf_find_terms(&model->scaling.sweeps[row->sweep], row, &terms);
    const jf_scaled_row scaled = jf_scale_row(&model->scaling, row, &terms, false);
    return (jf_estimate){scaled.value, sqrtf(scaled.variance)};
}
