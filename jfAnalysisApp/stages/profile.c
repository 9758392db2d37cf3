#include "stages/profile.h"

#include <stdlib.h>

bool jf_profile_check(const jf_profile_settings *settings, jf_error *error)
{
    return !settings->enable || settings->q_max == 0 || settings->q_min < settings->q_max ||
           jf_fail(error, "ProfileQMin (%g) is not below ProfileQMax (%g)", settings->q_min,
                   settings->q_max);
}

jf_profile_layout jf_profile_layout_of(const jf_config *config, jf_window window)
{
    return (jf_profile_layout){
        .place = {.window = window,
                  .has_geometry = config->model.has_geometry && config->profile.enable,
                  .geometry = jf_shared_geometry(config)},
        .settings = config->profile,
        .polarisation = config->profile.polarisation ? config->predict.polarisation : 0,
        .polarisation_normal = config->predict.polarisation_normal};
}

bool jf_profile_map_serves(const jf_profile_map *map, const jf_profile_layout *layout)
{
    const jf_profile_layout *own = &map->layout;
    const jf_profile_settings *a = &own->settings, *b = &layout->settings;
    return jf_ring_shift(&own->place, &layout->place) == 0 &&
           own->place.geometry.wavelength == layout->place.geometry.wavelength &&
           own->polarisation == layout->polarisation &&
           jf_same_vector(own->polarisation_normal, layout->polarisation_normal) &&
           a->bins == b->bins && a->q_min == b->q_min && a->q_max == b->q_max &&
           a->solid_angle == b->solid_angle && a->polarisation == b->polarisation &&
           a->enable == b->enable;
}

static uint16_t weight_of(const jf_profile_layout *layout, jf_ray ray)
{
    const double cos_alpha = ray.cos_incidence;
    double weight = layout->settings.solid_angle ? cos_alpha * cos_alpha * cos_alpha : 1;
    if (layout->settings.polarisation)
        weight *= jf_polarisation_factor(&layout->place.geometry, ray.direction,
                                         layout->polarisation, layout->polarisation_normal);
    return (uint16_t)fmin(fmax(round(weight * JF_UNIT_WEIGHT), 1), UINT16_MAX);
}

static void map_row(void *context, size_t row, int worker)
{
    (void)worker;
    const jf_profile_map *map = context;
    const jf_geometry *geometry = &map->layout.place.geometry;
    const jf_window window = map->layout.place.window;
    const double y = window.y + (double)row + 0.5;
    for (uint32_t column = 0; column < window.width; column++) {
        const double x = window.x + column + 0.5;
        const double q = 2 * JF_PI * sqrt(jf_inverse_d_squared(geometry, x, y));
        const double bin = (q - map->least_q) / map->step_q;
        map->bin_of[row * map->pitch + column] =
            (uint16_t)(bin >= 0 && bin < map->bins ? bin : map->bins);
        if (map->weights)
            map->weights[row * map->pitch + column] =
                weight_of(&map->layout, jf_pixel_to_ray(geometry, x, y, JF_AT_SURFACE));
    }
}

static bool map_bins(jf_profile_map *map, jf_pool *pool, jf_error *error)
{
    const jf_profile_settings *settings = &map->layout.settings;
    const jf_ring_layout *place = &map->layout.place;
    const double most_q =
        settings->q_max > 0
            ? settings->q_max
            : 2 * JF_PI * sqrt(jf_most_inverse_d_squared(&place->geometry, place->window));
    if (!(most_q > settings->q_min)) /* the frame ends before the profile begins */
        return true;
    map->bins = (uint32_t)settings->bins;
    map->least_q = settings->q_min;
    map->step_q = (most_q - settings->q_min) / settings->bins;
    map->pitch = jf_bitmap_pitch(place->window.width) * 32;
    const size_t places = (size_t)map->pitch * place->window.height;
    if (!(map->bin_of = jf_allocate(places, sizeof *map->bin_of, error)))
        return false;
    if ((settings->solid_angle || settings->polarisation) &&
        !(map->weights = jf_allocate(places, sizeof *map->weights, error)))
        return false;
    jf_pool_run(pool, place->window.height, map_row, map);
    return true;
}

jf_profile_map *jf_profile_map_create(const jf_profile_layout *layout, jf_pool *pool,
                                      jf_error *error)
{
    const jf_geometry *geometry = layout->place.has_geometry ? &layout->place.geometry : NULL;
    jf_profile_map *map = jf_allocate(1, sizeof *map, error);
    if (!map)
        return NULL;
    map->layout = *layout;
    if (jf_samples_choose(&map->samples, layout->place.window, geometry, error) &&
        (!geometry || map_bins(map, pool, error)))
        return map;
    jf_profile_map_destroy(map);
    return NULL;
}

void jf_profile_map_destroy(jf_profile_map *map)
{
    if (!map)
        return;
    free(map->bin_of);
    free(map->weights);
    free(map->samples.pixels);
    free(map);
}

jf_pixel_figures jf_pixel_figures_of(const jf_profile_map *map, const jf_bin_sums *bins,
                                     const jf_moments *samples, double gain, float *values)
{
    if (!map->layout.settings.enable)
        return (jf_pixel_figures){.unreadable = jf_unreadable_share(&map->samples, samples),
                                  .areas = samples};
    const double unit = map->weights ? JF_UNIT_WEIGHT : 1;
    for (uint32_t bin = 0; bin < map->bins; bin++)
        values[bin] = bins[bin].weight
                          ? (float)(unit * (double)bins[bin].counts / (double)bins[bin].weight)
                          : NAN;
    return (jf_pixel_figures){{values, map->bins, map->least_q + map->step_q / 2, map->step_q},
                              jf_background_level(samples),
                              jf_ice_score(&map->samples, samples, gain),
                              jf_unreadable_share(&map->samples, samples),
                              samples};
}
