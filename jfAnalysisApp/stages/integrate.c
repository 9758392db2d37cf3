#include "stages/integrate.h"

bool jf_integrate_check(const jf_integrate_settings *settings, jf_error *error)
{
    return !settings->enable ||
           (settings->radius <= settings->inner_radius &&
            settings->inner_radius < settings->outer_radius) ||
           jf_fail(error,
                   "IntegrateRadius (%g), IntegrateInnerRadius (%g) and IntegrateOuterRadius (%g) "
                   "must rise in that order",
                   settings->radius, settings->inner_radius, settings->outer_radius);
}

jf_integrate_plan jf_integrate_plan_of(const jf_config *config, const jf_geometry *geometry,
                                       jf_window window)
{
    const double d_min = config->predict.d_min, most = jf_most_inverse_d_squared(geometry, window);
    return (jf_integrate_plan){config->integrate,
                               d_min > 0 ? fmin(most, 1 / (d_min * d_min)) : most};
}

uint32_t jf_keep_integrated(jf_intensity *intensities, uint32_t count)
{
    uint32_t kept = 0;
    for (uint32_t i = 0; i < count; i++)
        if (intensities[i].sigma > 0)
            intensities[kept++] = intensities[i];
    return kept;
}
