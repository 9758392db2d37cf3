#include "pipeline/intensities/frame.h"

#include <stdlib.h>

#include "base/algebra.h"
#include "integrate/join.h"

#include "integrate/shape_learner.h"

enum { MOST_SURVEYED = 600, MOST_SURVEYS = 6 };
/* Pixels by which a spot may miss its prediction. */
static const double most_miss = 8;

static bool reserve(jf_frame_integration *own, const jf_result *result, jf_error *error)
{
    const uint32_t rows = (uint32_t)result->scalars.predicted + 1;
    return jf_buffer_reserve(&own->sites, rows * sizeof(jf_site), error) &&
           jf_buffer_reserve(&own->chosen, rows * sizeof(jf_site), error) &&
           jf_buffer_reserve(&own->backgrounds, rows * sizeof(float), error) &&
           jf_buffer_zero(&own->is_chosen, rows * sizeof(bool), error) &&
           jf_buffer_reserve(&own->links, jf_link_count(result->window, rows) * sizeof(uint32_t),
                             error) &&
           jf_buffer_reserve(&own->intensities, rows * sizeof(jf_intensity), error);
}

static bool find_nearest(const jf_match_grid *grid, const jf_site *sites, const jf_spot *spot,
                         uint32_t *nearest)
{
    double least = jf_square(most_miss);
    uint32_t place;
    for (jf_grid_walk walk = jf_walk_around(grid, spot->x, spot->y, most_miss);
         jf_walk_on(grid, &walk, &place);) {
        const double squared =
            jf_square(sites[place].x - spot->x) + jf_square(sites[place].y - spot->y);
        if (squared < least)
            least = squared, *nearest = place;
    }
    return least < jf_square(most_miss);
}

/* The predictions that have spots, or any if none were sought. A band of the lattice would not
 * cover the detector, so the choice is even. */
static uint32_t choose_sites(jf_frame_integration *own, const jf_result *result)
{
    const jf_site *sites = own->sites.data;
    const uint32_t count = (uint32_t)result->scalars.predicted;
    const jf_match_grid grid = jf_link_sites(result->window, sites, count, own->links.data);
    bool *is_chosen = own->is_chosen.data;
    const int32_t spots = result->scalars.spots;
    uint32_t nearest = 0, chosen = 0;
    for (int32_t i = 0; i < spots; i += spots / MOST_SURVEYED + 1)
        if (find_nearest(&grid, sites, &result->spots[i], &nearest))
            is_chosen[nearest] = true;
    for (uint32_t i = 0; i < count; i++)
        if (result->sought_spots ? is_chosen[i] : i % (count / (4 * MOST_SURVEYED) + 1) == 0)
            ((jf_site *)own->chosen.data)[chosen++] = sites[i];
    return chosen;
}

static jf_shape_evidence evidence_of(const jf_integrate_plan *plan, const jf_site *sites,
                                     const jf_partial *partials, uint32_t count)
{
    jf_shape_evidence evidence = {0};
    jf_shape_witness witness;
    for (uint32_t i = 0; i < count; i++)
        if (jf_witness_shape(&witness, plan, sites[i], &partials[i]))
            jf_gather_shape(&evidence, &plan->shape, &witness);
    return evidence;
}

static bool learn_shape(jf_frame_integration *own, const jf_result *result, jf_integrate_plan *plan,
                        jf_error *error)
{
    const uint32_t count = choose_sites(own, result);
    const jf_site *sites = own->chosen.data;
    jf_shape_evidence evidence;
    int surveys = 0;
    do {
        const jf_partial *partials =
            own->measurer->calls->measure(own->measurer, plan, sites, count, error);
        if (!partials)
            return false;
        evidence = evidence_of(plan, sites, partials, count);
        surveys++;
    } while (jf_learn_shape(&plan->shape, &evidence, surveys < MOST_SURVEYS) &&
             surveys < MOST_SURVEYS);
    own->still.spot_width = jf_typical_width(&plan->shape, &evidence);
    return true;
}

/* The spot finder favours the sharper spots, so all have a say in the calibration. A survey also
 * takes the neighbours that it left out for tails, and a crowded frame must then be measured again.
 */
static const jf_partial *measure_all(jf_frame_integration *own, jf_integrate_plan *plan,
                                     uint32_t count, jf_error *error)
{
    for (bool is_first = true;; is_first = false) {
        const jf_partial *partials =
            own->measurer->calls->measure(own->measurer, plan, own->sites.data, count, error);
        if (!partials)
            return NULL;
        const jf_shape_evidence evidence = evidence_of(plan, own->sites.data, partials, count);
        if (!jf_calibrate_shape(&plan->shape, &evidence) || !is_first)
            return partials;
    }
}

/* The settings' geometry and limit keep the shells the same from frame to frame. */
static double end_of_shells(const jf_result *result, const jf_config *config)
{
    const double d_min = config->predict.d_min;
    const double most = jf_most_inverse_d_squared(&config->model.geometry, result->window);
    return d_min > 0 ? fmin(most, 1 / (d_min * d_min)) : most;
}

/* Mean I/σ, overall and by shell. Sums are taken in the list's order. */
static void sum_up_intensities(jf_result *result, const jf_config *config)
{
    jf_scalars *scalars = &result->scalars;
    jf_shells *shells = &result->shells;
    *shells = (jf_shells){.count = (uint32_t)config->integrate.shells,
                          .step = end_of_shells(result, config) / config->integrate.shells};
    for (int32_t i = 0; i < scalars->integrated; i++) {
        const jf_intensity *own = &result->intensities[i];
        const double d = result->reflections[own->reflection].d, place = 1 / (d * d * shells->step);
        const uint32_t shell = place < shells->count ? (uint32_t)place : shells->count - 1;
        shells->reflections[shell]++;
        shells->i_over_sigma[shell] += own->intensity / own->sigma;
    }
    double total = 0;
    uint32_t seen = 0;
    scalars->inner_i_over_sigma = scalars->outer_i_over_sigma = 0;
    for (uint32_t shell = 0; shell < shells->count; shell++) {
        const uint32_t count = shells->reflections[shell];
        double *mean = &shells->i_over_sigma[shell];
        total += *mean;
        *mean = count ? *mean / count : NAN;
        if (count && !seen)
            scalars->inner_i_over_sigma = *mean;
        if (count)
            scalars->outer_i_over_sigma = *mean;
        seen += count;
    }
    scalars->i_over_sigma = seen ? total / seen : 0;
}

static void list_intensities(jf_frame_integration *own, const jf_integrate_plan *plan,
                             const jf_partial *partials, jf_result *result)
{
    const jf_site *sites = own->sites.data;
    jf_intensity *rows = own->intensities.data;
    jf_uncertain sum;
    for (uint32_t i = 0; i < (uint32_t)result->scalars.predicted; i++)
        if (!jf_is_shaded(&own->light, plan, sites[i], &partials[i]) &&
            jf_sum_on_frame(&partials[i], plan, sites[i], &sum))
            rows[result->scalars.integrated++] = (jf_intensity){
                sum.value, sqrt(sum.variance), (float)jf_background_of(&partials[i]), i};
    result->intensities = rows;
}

static jf_measured_crystal describe_crystal(const jf_predict_plan *prediction,
                                            const jf_model *model, const jf_result *result,
                                            double spot_width)
{
    const jf_geometry *geometry = &model->geometry;
    return (jf_measured_crystal){.model = *model,
                                 .bravais = result->scalars.index.bravais,
                                 .mosaicity = prediction->settings.mosaicity,
                                 .divergence = jf_angle_of_pixels(geometry, spot_width),
                                 .domain_width = prediction->settings.domain_width,
                                 .d_min = 1 / sqrt(prediction->most_p2)};
}

static bool join_still(jf_frame_integration *own, const jf_integrate_plan *plan,
                       const jf_prediction *prediction, const jf_model *models,
                       const jf_partial *partials, jf_result *result, jf_error *error)
{
    const size_t most = (size_t)result->scalars.predicted + 1;
    if (!jf_buffer_reserve(&own->wholes, most * sizeof(jf_whole_reflection), error))
        return false;
    jf_whole_reflection *wholes = own->wholes.data;
    jf_still_crystals *still = &own->still;
    size_t row = 0, count = 0;
    for (int i = 0; i < prediction->lattices; i++) {
        jf_measured_crystal *crystal = &still->crystals[i];
        *crystal = describe_crystal(&prediction->plans[i], &models[i], result, still->spot_width);
        crystal->first_reflection = count;
        for (const size_t end = row + result->reflections_of[i]; row < end; row++)
            count += !jf_is_shaded(&own->light, plan, ((const jf_site *)own->sites.data)[row],
                                   &partials[row]) &&
                     jf_join_still(&result->reflections[row], &partials[row], plan, &wholes[count]);
        crystal->reflections = count - crystal->first_reflection;
    }
    still->count = prediction->lattices, still->reflections = wholes;
    result->still = still;
    return true;
}

bool jf_integrate_frame(jf_frame_integration *own, jf_pool *pool, const jf_config *config,
                        const jf_prediction *prediction, const jf_model *models, jf_result *result,
                        jf_error *error)
{
    const uint32_t count = (uint32_t)result->scalars.predicted;
    if (!reserve(own, result, error) ||
        (!own->measurer && !(own->measurer = jf_measurer_create(result->device, pool, error))))
        return false;
    jf_site *sites = own->sites.data;
    for (uint32_t i = 0; i < count; i++) {
        const jf_reflection *row = &result->reflections[i];
        sites[i] = (jf_site){row->x, row->y, row->partiality};
    }
    jf_integrate_plan plan = {result->image,
                              result->image.mask,
                              result->window,
                              jf_complete_radii(config->integrate),
                              jf_first_shape(&models[0].geometry, result->window),
                              config->spots.gain};

    const jf_partial *partials =
        learn_shape(own, result, &plan, error) ? measure_all(own, &plan, count, error) : NULL;
    if (!partials)
        return false;
    float *backgrounds = own->backgrounds.data;
    for (uint32_t i = 0; i < count; i++)
        backgrounds[i] = jf_background_for_light(&partials[i]);
    own->light = jf_light_of(&plan.shape, sites, backgrounds, count);
    list_intensities(own, &plan, partials, result);
    sum_up_intensities(result, config);
    return config->model.scan.step != 0 || !config->integrate.fits_stills ||
           join_still(own, &plan, prediction, models, partials, result, error);
}

void jf_frame_integration_free(jf_frame_integration *own)
{
    const jf_buffer buffers[] = {own->sites,       own->links,  own->is_chosen,  own->chosen,
                                 own->intensities, own->wholes, own->backgrounds};
    for (size_t i = 0; i < JF_COUNT(buffers); i++)
        free(buffers[i].data);
    if (own->measurer)
        own->measurer->calls->destroy(own->measurer);
    *own = (jf_frame_integration){0};
}
