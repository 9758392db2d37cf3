/* Random scenes and settings. */
#include "support/scenes.h"

bool one_in(jf_random *random, uint32_t count)
{
    return jf_random_below(random, count) == 0;
}

int32_t random_whole(jf_random *random, int32_t least, int32_t most)
{
    return least + (int32_t)jf_random_below(random, (uint32_t)(most - least + 1));
}

double random_real(jf_random *random, double least, double most)
{
    return least + (most - least) * jf_random_uniform(random);
}

double random_scale(jf_random *random, double least, double most)
{
    return exp(random_real(random, log(least), log(most)));
}

jf_pixel_type random_type(jf_random *random)
{
    return one_in(random, 4) ? JF_UINT16 : (jf_pixel_type)jf_random_below(random, JF_PIXEL_TYPES);
}

/* Often tiny, or next to a multiple of 32, where vectors, words and tiles end. */
static uint32_t random_side(jf_random *random, uint32_t longest)
{
    if (one_in(random, 10))
        return 1 + jf_random_below(random, 12);
    const uint32_t side = longest - jf_random_below(random, longest * 3 / 4);
    return side >= 32 && one_in(random, 2) ? side / 32 * 32 - 1 + jf_random_below(random, 3) : side;
}

jf_geometry random_geometry(jf_random *random, uint32_t width, uint32_t height)
{
    jf_typed_geometry typed = {.pixel_x = 0.075};
    typed.pixel_y = one_in(random, 4) ? 0.1 : 0;
    typed.beam_x = width * random_real(random, -0.1, 1.1);
    typed.beam_y = height * random_real(random, -0.1, 1.1);
    typed.distance = JF_MAX(width, height) * typed.pixel_x * random_real(random, 0.5, 2);
    typed.wavelength = random_real(random, 0.7, 1.6);
    if (one_in(random, 2)) {
        typed.tilt_x = random_real(random, -25, 25);
        typed.tilt_y = random_real(random, -25, 25);
        typed.tilt_z = random_real(random, -180, 180);
        typed.beam_tilt_x = random_real(random, -1, 1);
        typed.mirrored = one_in(random, 3);
    }
    jf_geometry geometry = jf_geometry_from_typed(&typed);
    geometry.width = width, geometry.height = height;
    return geometry;
}

/* A gap each way, and scattered pixels with any one bit set. */
static void random_mask(pipeline_fixture *bench, const scene *view, jf_random *random)
{
    const uint32_t width = view->detector_width, height = view->detector_height;
    const uint32_t gap_x = jf_random_below(random, width), gap_y = jf_random_below(random, height);
    const uint32_t gap = jf_random_below(random, JF_MIN(width, height) / 6 + 1);
    const uint32_t rarity = (uint32_t)random_scale(random, 2, 5000);
    uint32_t *words = pipeline_new_mask(bench, width, height);
    for (uint32_t y = 0; y < height; y++)
        for (uint32_t x = 0; x < width; x++, words++)
            if (x - gap_x < gap || y - gap_y < gap)
                *words = JF_MASK_GAP;
            else if (one_in(random, rarity))
                *words = 1U << jf_random_below(random, 32);
}

static void random_input(jf_input_settings *input, scene *view, jf_random *random)
{
    static const int32_t maxima[] = {126, 253, 254, 255, 65533, 65534, 65535, JF_MAX_COUNTS};
    *input = (jf_input_settings){.has_trusted_min = true};
    input->markers = one_in(random, 2) ? JF_MARKERS_AUTO : random_whole(random, 0, 2);
    if (one_in(random, 3)) {
        input->trusted_min =
            one_in(random, 2) ? -JF_MAX_COUNTS : -(int32_t)random_scale(random, 1, JF_MAX_COUNTS);
        view->pedestal =
            -fmin(view->background * random_scale(random, 0.3, 3), -input->trusted_min);
    } else if (one_in(random, 8)) {
        input->trusted_min = random_whole(random, 1, 1 + (int32_t)(view->background / 2));
    }
    if (one_in(random, 4))
        input->trusted_max =
            (int32_t)fmin((view->background + 20) * random_scale(random, 1.5, 100), JF_MAX_COUNTS);
    else if (one_in(random, 3))
        input->trusted_max = maxima[jf_random_below(random, JF_COUNT(maxima))];
    if (input->trusted_max < view->background)
        input->trusted_max = 0;
}

static void random_rings(jf_config *config, const scene *view, jf_random *random)
{
    config->ring_width = one_in(random, 2) ? 2 : random_scale(random, 1, 40);
    config->model = (jf_model){.has_geometry = one_in(random, 2)};
    if (config->model.has_geometry)
        config->model.geometry =
            random_geometry(random, view->detector_width, view->detector_height);
    config->has_centre = one_in(random, 2);
    config->centre_x = view->detector_width * random_real(random, -0.2, 1.2);
    config->centre_y = view->detector_height * random_real(random, -0.2, 1.2);
}

scene random_scene(pipeline_fixture *bench, jf_random *random, uint32_t longest)
{
    scene view = {.faults = jf_random_branch(*random, 1)};
    view.background =
        one_in(random, 2) ? random_scale(random, 0.02, 20) : random_scale(random, 20, 8e6);
    view.window.width = view.detector_width = random_side(random, longest);
    view.window.height = view.detector_height = random_side(random, longest);
    if (one_in(random, 3)) {
        view.window.x = jf_random_below(random, 70);
        view.window.y = jf_random_below(random, 70);
        view.detector_width += view.window.x + jf_random_below(random, 40);
        view.detector_height += view.window.y + jf_random_below(random, 40);
    }
    bench->config.mask = NULL;
    bench->config.mask_version++;
    if (!one_in(random, 3))
        random_mask(bench, &view, random);
    random_input(&bench->config.input, &view, random);
    random_rings(&bench->config, &view, random);
    return view;
}

static void random_filters(jf_spot_settings *settings, bool has_geometry, jf_random *random)
{
    settings->min_pixels = one_in(random, 2) ? 1 : random_whole(random, 0, 5);
    settings->max_pixels = one_in(random, 2) ? 0 : (int32_t)random_scale(random, 5, 1e5);
    settings->max_spots = one_in(random, 4) ? (int32_t)random_scale(random, 1, 300) : 65535;
    settings->max_offset = one_in(random, 3)   ? 0
                           : one_in(random, 2) ? 2
                                               : random_real(random, 0, 3);
    if (!has_geometry)
        return;
    settings->d_min = one_in(random, 3) ? random_real(random, 1, 4) : 0;
    settings->d_max = one_in(random, 3) ? random_real(random, 4, 20) : 0;
    settings->ice_width = random_scale(random, 0.0005, 0.01);
}

void random_spot_settings(jf_config *config, jf_random *random)
{
    jf_spot_settings *settings = &config->spots;
    jf_config defaults;
    default_config(&defaults);
    *settings = defaults.spots;
    random_filters(settings, config->model.has_geometry, random);
    if (one_in(random, 3))
        return;
    settings->box_width = 2 * random_whole(random, 5, 15) + 1;
    settings->box_snr = settings->adaptive_snr =
        (one_in(random, 6) ? random_whole(random, 0, 10000) : random_whole(random, 100, 600)) /
        100.0;
    settings->photon_floor = (int32_t)random_scale(random, 1, 200) * (one_in(random, 5) ? -1 : 1);
    settings->ring_sigma = random_real(random, 0, 6);
    settings->kernel_half = random_whole(random, 1, one_in(random, 2) ? 4 : 15);
    settings->gain = one_in(random, 2) ? 1 : random_scale(random, 0.2, 20);
    settings->sigma_background = one_in(random, 2) ? 6 : random_real(random, 0, 10);
    settings->sigma_strong = one_in(random, 2) ? 3 : random_real(random, 0, 6);
    settings->global_threshold =
        one_in(random, 2) ? 0 : round(random_scale(random, 1, 200)) / (one_in(random, 4) ? -2 : 2);
    settings->min_local = one_in(random, 2) ? 2 : random_whole(random, 2, 50);
}

void random_defect_settings(jf_defect_settings *settings, jf_random *random)
{
    settings->min_frames = random_whole(random, 1, 5);
    settings->sigma = one_in(random, 2) ? 3 : random_real(random, 0, 6);
    settings->margin = one_in(random, 2) ? 2 : random_real(random, 0, 5);
    settings->false_rate = random_scale(random, 1e-4, 0.5);
    settings->well_spaced = one_in(random, 2);
    settings->patch_pixels = one_in(random, 2) ? 16 : random_whole(random, 1, 30);
}

void default_config(jf_config *config)
{
    jf_settings settings;
    jf_default_settings(&jf_analyser_table, &settings);
    *config = settings.config;
}
