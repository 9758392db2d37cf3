#include "stages/spots.h"

static uint32_t dispersion_screen(const jf_spot_settings *settings)
{
    double least = INFINITY;
    for (int n = 2; n <= JF_SCREEN_PIXELS; n++)
        least = fmin(least, (n - 1 + settings->sigma_background * sqrt(2.0 * (n - 1))) / n);
    return (uint32_t)fmin(0.9999 * JF_SCREEN_PIXELS * settings->gain * least, JF_SCREEN_MOST_SLOPE);
}

static void fill_size_limits(jf_spot_plan *plan)
{
    jf_spot_settings *settings = &plan->settings;
    const bool box = jf_uses_box(plan);
    if (settings->min_pixels == 0)
        settings->min_pixels = box ? 2 : 3;
    if (settings->max_pixels == 0)
        settings->max_pixels = settings->algorithm == JF_LOCAL_BOX ? 200 : 1000;
    if (box)
        settings->max_offset = 0;
}

static bool check(const jf_spot_plan *plan, jf_error *error)
{
    const jf_spot_settings *settings = &plan->settings;
    if (settings->min_pixels > settings->max_pixels)
        return jf_fail(error, "SpotMinPixels (%d) is above SpotMaxPixels (%d)",
                       settings->min_pixels, settings->max_pixels);
    if (plan->least_inverse_d2 > plan->most_inverse_d2)
        return jf_fail(error, "SpotDMin (%g A) is above SpotDMax (%g A)", settings->d_min,
                       settings->d_max);
    if (plan->limits_resolution && !plan->has_geometry)
        return jf_fail(error, "SpotDMin and SpotDMax need a geometry: set Distance, "
                              "Wavelength and PixelSize, or HeaderFile or ModelFile");
    return true;
}

bool jf_spot_plan_make(jf_spot_plan *plan, const jf_config *config, const jf_pixel_rule *rule,
                       jf_window window, jf_error *error)
{
    const jf_spot_settings *settings = &config->spots;
    const double snr =
        settings->algorithm == JF_ADAPTIVE ? settings->adaptive_snr : settings->box_snr;
    const uint64_t hundredths = (uint64_t)llround(snr * 100);
    *plan = (jf_spot_plan){
        .settings = *settings,
        .snr_squared = hundredths * hundredths,
        .snr_screen = (float)(0.9999e-4 * (double)(hundredths * hundredths)),
        .dispersion_screen = dispersion_screen(settings),
        .saturated_weight = rule->highest,
        .window = window,
        .has_geometry = config->model.has_geometry,
        .limits_resolution = settings->d_min > 0 || settings->d_max > 0,
        .geometry = config->model.geometry,
        .least_inverse_d2 = settings->d_max > 0 ? 1 / (settings->d_max * settings->d_max) : 0,
        .most_inverse_d2 =
            settings->d_min > 0 ? 1 / (settings->d_min * settings->d_min) : INFINITY};
    plan->half = jf_uses_box(plan) ? settings->box_width / 2 : settings->kernel_half;
    fill_size_limits(plan);
    return check(plan, error);
}
