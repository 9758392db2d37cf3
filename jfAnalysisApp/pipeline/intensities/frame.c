#include "pipeline/intensities/frame.h"

#include <stdlib.h>
#include <string.h>

#include "base/algebra.h"
#include "integrate/shape_learner.h"
#include "integrate/strays.h"

enum { MOST_SURVEYED = 400, MOST_SURVEYS = 6 };
/* Pixels by which a spot may miss its prediction. */
static const double most_miss = 8;

static size_t bytes_of_lists(size_t count, bool fits)
{
    return count * (sizeof(jf_intensity) + (fits ? sizeof(jf_whole_reflection) : 0));
}

static bool reserve(jf_frame_integration *own, const jf_result *result, bool fits, jf_error *error)
{
    const size_t count = (size_t)result->scalars.predicted;
    jf_measurer *measurer = own->measurer;
    own->all.wants_witnesses = own->chosen.wants_witnesses = true;
    return jf_reserve_shoeboxes(&own->all, measurer, result->window,
                                count + own->fringe.count + (size_t)result->scalars.spots, error) &&
           jf_reserve_shoeboxes(&own->chosen, measurer, result->window,
                                result->sought_spots ? MOST_SURVEYED : 4 * MOST_SURVEYED, error) &&
           jf_buffer_zero(&own->is_chosen, count * sizeof(bool), error) &&
           jf_mirror_reserve(&own->lists, measurer, bytes_of_lists(count, fits), error) &&
           (!fits || jf_mirror_reserve(&own->rows, measurer, count * sizeof(jf_reflection), error));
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
static void choose_sites(jf_frame_integration *own, const jf_result *result)
{
    const jf_site *sites = own->all.sites;
    const uint32_t count = own->all.count;
    bool *is_chosen = own->is_chosen.data;
    const int32_t spots = result->scalars.spots;
    uint32_t nearest = 0, chosen = 0;
    for (int32_t i = 0; i < spots; i += spots / MOST_SURVEYED + 1)
        if (find_nearest(&own->all.grid, sites, &result->spots[i], &nearest))
            is_chosen[nearest] = true;
    for (uint32_t i = 0; i < count; i++)
        if (result->sought_spots ? is_chosen[i] : i % (count / (4 * MOST_SURVEYED) + 1) == 0)
            own->chosen.sites[chosen++] = sites[i];
    jf_link_shoeboxes(&own->chosen, chosen);
}

static bool measure(jf_frame_integration *own, jf_shoeboxes *boxes, const jf_integrate_plan *plan,
                    jf_error *error)
{
    jf_start_measuring(boxes, own->measurer, plan);
    return own->measurer->calls->wait(own->measurer, error);
}

static bool learn_shape(jf_frame_integration *own, jf_integrate_plan *plan, jf_error *error)
{
    const jf_site_witness *witnesses = own->chosen.witnesses;
    jf_shape_evidence evidence;
    int surveys = 0;
    do {
        if (!measure(own, &own->chosen, plan, error))
            return false;
        evidence = (jf_shape_evidence){0};
        for (uint32_t i = 0; i < own->chosen.count; i++)
            if (witnesses[i].tells_of_shape)
                jf_gather_shape(&evidence, &plan->shape, &witnesses[i].of_shape);
        surveys++;
    } while (jf_learn_shape(&plan->shape, &evidence, surveys < MOST_SURVEYS) &&
             surveys < MOST_SURVEYS);
    own->still.spot_width = jf_typical_width(&plan->shape, &evidence);
    return true;
}

static jf_site site_of(const jf_reflection *row)
{
    return (jf_site){row->x, row->y, row->partiality};
}

/* The neighbours that are not listed. */
static void add_others(jf_frame_integration *own, const jf_integrate_plan *plan,
                       const jf_result *result)
{
    jf_shoeboxes *boxes = &own->all;
    const jf_reflection *fringe = own->fringe.rows.data;
    uint32_t count = boxes->count;
    for (uint32_t i = 0; i < own->fringe.count; i++)
        boxes->sites[count++] = site_of(&fringe[i]);
    jf_link_shoeboxes(boxes, count);
    jf_add_strays(boxes, plan, result->spots, (size_t)result->scalars.spots);
}

/* The spot finder favours the sharper spots, so all have a say in the calibration. A survey also
 * takes the neighbours that it left out for tails, and a crowded frame must then be measured again.
 */
static bool measure_all(jf_frame_integration *own, jf_integrate_plan *plan, jf_error *error)
{
    const jf_site_witness *witnesses = own->all.witnesses;
    for (bool is_first = true; measure(own, &own->all, plan, error); is_first = false) {
        jf_shape_evidence evidence = {0};
        for (uint32_t i = 0; i < own->all.count; i++)
            if (witnesses[i].tells_of_shape)
                jf_gather_calibration(&evidence, &witnesses[i].of_shape);
        if (!jf_calibrate_shape(&plan->shape, &evidence) || !is_first)
            return true;
    }
    return false;
}

static jf_whole_reflection *wholes_in(void *lists, const jf_result *result)
{
    return (jf_whole_reflection *)((jf_intensity *)lists + result->scalars.predicted);
}

/* A row for every prediction. */
static bool make_lists(jf_frame_integration *own, const jf_integrate_plan *plan,
                       const jf_result *result, bool fits, jf_error *error)
{
    jf_measurer *measurer = own->measurer;
    jf_measurer_task task =
        jf_task_on(&own->all, JF_SUM_FRAME, plan, (uint32_t)result->scalars.predicted);
    task.light = jf_light_of(&plan->shape, own->all.sites, own->all.backgrounds, task.count);
    task.sums = own->lists.own;
    task.deliveries[0] = jf_delivery_to(&own->lists, own->lists.host, sizeof(jf_intensity));
    if (fits && task.count > 0) {
        memcpy(own->rows.host, result->reflections, task.count * sizeof(jf_reflection));
        jf_mirror_send(&own->rows, measurer, task.count * sizeof(jf_reflection));
        task.rows = own->rows.own, task.wholes = wholes_in(own->lists.own, result);
        task.deliveries[1] = jf_delivery_to(&own->lists, wholes_in(own->lists.host, result),
                                            sizeof(jf_whole_reflection));
    }
    measurer->calls->start(measurer, &task);
    return measurer->calls->wait(measurer, error);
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

static void keep_intensities(jf_intensity *rows, jf_result *result)
{
    for (int32_t i = 0; i < result->scalars.predicted; i++)
        if (!isnan(rows[i].sigma))
            rows[result->scalars.integrated++] = rows[i];
    result->intensities = rows;
}

static int32_t split_of(const jf_frame *frame)
{
    return frame->has_split && !isnan(frame->split) ? 1 + (frame->split != 0) : 0;
}

static jf_measured_crystal describe_crystal(const jf_predict_plan *prediction,
                                            const jf_model *model, const jf_result *result,
                                            double spot_width)
{
    jf_model sized = *model;
    sized.geometry = jf_sized_geometry(model->geometry, &result->frame);
    return (jf_measured_crystal){.model = sized,
                                 .bravais = result->scalars.index.bravais,
                                 .split = split_of(&result->frame),
                                 .mosaicity = prediction->settings.mosaicity,
                                 .divergence = jf_angle_of_pixels(&model->geometry, spot_width),
                                 .domain_width = prediction->settings.domain_width,
                                 .d_min = 1 / sqrt(prediction->most_p2)};
}

static void keep_wholes(jf_frame_integration *own, const jf_prediction *prediction,
                        const jf_model *models, jf_result *result)
{
    jf_whole_reflection *wholes = wholes_in(own->lists.host, result);
    jf_still_crystals *still = &own->still;
    size_t row = 0, count = 0;
    for (int i = 0; i < prediction->lattices; i++) {
        jf_measured_crystal *crystal = &still->crystals[i];
        *crystal = describe_crystal(&prediction->plans[i], &models[i], result, still->spot_width);
        crystal->first_reflection = count;
        for (const size_t end = row + result->reflections_of[i]; row < end; row++)
            if (wholes[row].flags)
                wholes[count++] = wholes[row];
        crystal->reflections = count - crystal->first_reflection;
    }
    still->count = prediction->lattices, still->reflections = wholes;
    result->still = still;
}

bool jf_integrate_frame(jf_frame_integration *own, jf_pool *pool, const jf_config *config,
                        const jf_prediction *prediction, const jf_model *models, jf_result *result,
                        jf_error *error)
{
    const uint32_t count = (uint32_t)result->scalars.predicted;
    const bool fits = config->model.scan.step == 0 && config->integrate.fits_stills;
    const jf_integrate_settings radii = jf_complete_radii(config->integrate);
    if ((!own->measurer && !(own->measurer = jf_measurer_create(result->device, pool, error))) ||
        !jf_find_fringe(&own->fringe, prediction, models, radii.radius > 0 ? 0 : count, error) ||
        !reserve(own, result, fits, error))
        return false;
    for (uint32_t i = 0; i < count; i++)
        own->all.sites[i] = site_of(&result->reflections[i]);
    jf_link_shoeboxes(&own->all, count);
    choose_sites(own, result);
    jf_integrate_plan plan = {result->image,
                              result->image.mask,
                              result->window,
                              radii,
                              jf_first_shape(&models[0].geometry, result->window),
                              result->gain};
    if (!learn_shape(own, &plan, error))
        return false;
    add_others(own, &plan, result);
    if (!measure_all(own, &plan, error) || !make_lists(own, &plan, result, fits, error))
        return false;
    keep_intensities(own->lists.host, result);
    sum_up_intensities(result, config);
    if (fits)
        keep_wholes(own, prediction, models, result);
    return true;
}

void jf_frame_integration_free(jf_frame_integration *own)
{
    jf_shoeboxes_free(&own->all, own->measurer);
    jf_shoeboxes_free(&own->chosen, own->measurer);
    jf_mirror_release(&own->rows, own->measurer);
    jf_mirror_release(&own->lists, own->measurer);
    jf_fringe_free(&own->fringe);
    free(own->is_chosen.data);
    if (own->measurer)
        own->measurer->calls->destroy(own->measurer);
    *own = (jf_frame_integration){0};
}
