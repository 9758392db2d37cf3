#include "features/runs/rotation/sighting.h"

/* More of a frame's spots would add little, and hold up the frames behind it. Fine slices come
 * fastest, and each needs fewest. */
enum {
    MOST_SPOTS = 1120,
    SPOTS_WITH_NO_STEP = 384,
    LEAST_SPOTS = 112,
    SPOTS_A_DEGREE = 1120,
    SQUARE = 16
};
static const double body_sigmas = 8;

/* The beam in the middle, and 1.5 Å at the edge. Few protein crystals get more, so a rise of B
 * comes out too small rather than too large. */
static jf_geometry guess_geometry(jf_window window)
{
    const double half_side = JF_MAX(window.width, window.height) / 2.0;
    return jf_geometry_from_typed(
        &(jf_typed_geometry){.beam_x = window.x + window.width / 2.0,
                             .beam_y = window.y + window.height / 2.0,
                             .distance = half_side / tan(2 * asin(1 / (2 * 1.5))),
                             .pixel_x = 1,
                             .wavelength = 1});
}

static jf_impact beam_of(const jf_geometry *geometry)
{
    const jf_projection projection = jf_projection_of(geometry);
    jf_impact beam;
    return jf_ray_to_pixel(geometry, &projection, geometry->beam, &beam) ? beam : (jf_impact){0};
}

static double enough_spots(double step)
{
    return step == 0 ? SPOTS_WITH_NO_STEP
                     : fmin(fmax(SPOTS_A_DEGREE * fabs(step), LEAST_SPOTS), MOST_SPOTS);
}

/* A weak spot's sum is too low, for its tails are not counted, and its peak too high, for it is the
 * luckiest pixel. Either alone would make a change of volume look like one of B. */
static float log_strength_of(const jf_spot *spot, double background)
{
    const double sum = (double)spot->intensity - background * spot->pixels;
    return logf((float)(JF_MAX(sum, 1) * JF_MAX(spot->peak - background, 1))) / 2;
}

/* An overflow past an unknown cut-off weighs as much as the pixel type can hold, and a few such
 * spots would outweigh all others. They are known only to be as strong as the rest. */
static float most_log_strength(const jf_result *result, double background)
{
    const jf_spot *strongest = NULL;
    for (int32_t i = 0; result->scalars.saturated > 0 && i < result->scalars.spots; i++) {
        const jf_spot *spot = &result->spots[i];
        if (!(spot->flags & JF_SPOT_SATURATED) && (!strongest || spot->peak > strongest->peak))
            strongest = spot;
    }
    return strongest ? log_strength_of(strongest, background) : INFINITY;
}

jf_view jf_view_of(const jf_result *result, double step)
{
    const jf_scalars *scalars = &result->scalars;
    const jf_experiment *experiment = result->experiment;
    const bool has_axis = experiment && jf_length(experiment->model.axis) > 0;
    const double background = fmax(scalars->background, 0);
    const double spots = fmax(scalars->bragg_spots, scalars->spots / 4.0 + 1);
    const jf_geometry geometry =
        result->has_geometry ? result->geometry : guess_geometry(result->window);
    const jf_vec3 axis = has_axis ? experiment->model.axis : jf_vec(1, 0, 0);
    return (jf_view){.geometry = geometry,
                     .has_geometry = result->has_geometry,
                     .ice = &result->ice,
                     .window = result->window,
                     .axis = axis,
                     .across = jf_cross(axis, geometry.beam),
                     .beam = beam_of(&geometry),
                     .background = background,
                     .most_log_strength = most_log_strength(result, background),
                     .spots = spots,
                     .share = fmin(enough_spots(step) / spots, 1)};
}

/* Squares are taken in one order that is spread over the detector, so frames share most of them.
 * They are counted from the beam, so that Friedel mates are in view together. */
bool jf_is_in_share(const jf_view *view, double share, const jf_spot *spot)
{
    const uint32_t column = (uint32_t)JF_MIN(fabs(spot->x - view->beam.x), UINT16_MAX) / SQUARE;
    const uint32_t row = (uint32_t)JF_MIN(fabs(spot->y - view->beam.y), UINT16_MAX) / SQUARE;
    return column * 0xC13FA9A9U + row * 0x91E10DA5U <= share * UINT32_MAX;
}

bool jf_has_body(const jf_view *view, const jf_spot *spot)
{
    const double background = view->background * (spot->pixels - 1.0);
    const double body = (double)spot->intensity - spot->peak - background;
    return body > 0 && body * body > body_sigmas * body_sigmas * (background + 1);
}

jf_sighting jf_sighting_of(const jf_view *view, const jf_spot *spot, jf_trail_step step)
{
    const jf_geometry *geometry = &view->geometry;
    const jf_vec3 ray = jf_pixel_to_ray(geometry, spot->x, spot->y, JF_AT_SURFACE).direction;
    const jf_vec3 s = jf_scale(jf_subtract(ray, geometry->beam), 1 / geometry->wavelength);
    const float inverse_d2 = (float)jf_dot(s, s);
    const jf_ice_nearness nearness = jf_spot_nearness(view->ice, spot);
    const float strength = log_strength_of(spot, view->background);
    return (jf_sighting){.step = step,
                         .is_clear = (!view->has_geometry || jf_is_far_from_ice(spot->d)) &&
                                     nearness == JF_CLEAR_OF_ICE,
                         .is_on_ice = nearness == JF_ON_ICE,
                         .has_body = jf_has_body(view, spot),
                         .area = (uint8_t)jf_area_at(view->window, spot->peak_x, spot->peak_y),
                         .log_reach = logf(JF_MAX(inverse_d2, 1e-9F)),
                         .inverse_d2 = inverse_d2,
                         .along = (float)jf_dot(s, view->axis),
                         .across = (float)jf_dot(s, view->across),
                         .log_strength = spot->flags & JF_SPOT_SATURATED
                                             ? fminf(strength, view->most_log_strength)
                                             : strength};
}
