#include "stages/integrate.h"

#include <string.h>

jf_integrate_settings jf_complete_radii(jf_integrate_settings settings)
{
    double *peak = &settings.radius, *inner = &settings.inner_radius,
           *outer = &settings.outer_radius;
    if (*peak == 0 && *inner == 0 && *outer == 0)
        return settings;
    if (*inner == 0)
        *inner = fmin(fmax(6, *peak + 2), (*outer > 0 ? *outer : JF_MAX_INTEGRATE_RADIUS) - 1);
    if (*peak == 0)
        *peak = fmin(4, *inner);
    if (*outer == 0)
        *outer = fmin(fmax(10, *inner + 4), JF_MAX_INTEGRATE_RADIUS);
    return settings;
}

bool jf_integrate_check(const jf_integrate_settings *settings, jf_error *error)
{
    const jf_integrate_settings all = jf_complete_radii(*settings);
    return !all.enable || all.outer_radius == 0 ||
           (all.radius >= 1 && all.radius <= all.inner_radius &&
            all.inner_radius < all.outer_radius) ||
           jf_fail(error,
                   "IntegrateRadius (%g), IntegrateInnerRadius (%g) and IntegrateOuterRadius (%g) "
                   "must rise in that order from 1 or more, or be 0",
                   settings->radius, settings->inner_radius, settings->outer_radius);
}

jf_match_grid jf_link_sites(jf_window window, const jf_site *sites, uint32_t count, uint32_t *links)
{
    const jf_match_grid grid = {window, links, links + jf_match_squares(window)};
    memset(links, 0, jf_match_squares(window) * sizeof *links);
    jf_link_more_sites(&grid, sites, 0, count);
    return grid;
}

void jf_link_more_sites(const jf_match_grid *grid, const jf_site *sites, uint32_t linked,
                        uint32_t count)
{
    for (uint32_t i = linked; i < count; i++) {
        uint32_t *first = &grid->first[jf_match_square_at(grid->window, sites[i].x, sites[i].y)];
        grid->next[i] = *first;
        *first = i + 1;
    }
}
