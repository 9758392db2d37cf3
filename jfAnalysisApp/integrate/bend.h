/* The solvent's ring is too broad to show in one shoebox, but it bends the background enough to
 * cost a weak sum some counts. The backgrounds of all a frame's reflections give that bend. */
#ifndef JF_INTEGRATE_BEND_H
#define JF_INTEGRATE_BEND_H

#include "integrate/shade.h"
#include "stages/shoebox.h"

/* The background under the peak, less that around it. */
JF_SHARED float jf_lift_of(double bend, const jf_integrate_plan *plan, jf_site site)
{
    jf_shoebox box;
    jf_size_shoebox(&box, plan, &site);
    const jf_covariance own = box.covariance;
    const double x = site.x - plan->shape.beam_x, y = site.y - plan->shape.beam_y;
    const double radial =
        (own.xx * x * x + 2 * own.xy * x * y + own.yy * y * y) / (x * x + y * y + 1);
    return (float)(bend * radial *
                   (jf_square(box.peak) - jf_square(box.inner) - jf_square(box.outer)) / 8);
}

/* The partial as it would be on a plane. */
JF_SHARED jf_partial jf_unbent(const jf_partial *measured, const jf_light *light,
                               const jf_integrate_plan *plan, jf_site site)
{
    jf_partial own = *measured;
    const double bend =
        light->bends[jf_band_at(jf_shape_place(&plan->shape, site.x, site.y), JF_RING_BANDS)];
    if (bend == 0 || !own.pixels || plan->radii.radius > 0)
        return own;
    const float lift = jf_lift_of(bend, plan, site);
    own.around += (double)lift * own.around_pixels;
    for (int i = 0; i < JF_FILTERS; i++)
        own.net[i] -= lift * own.powers[i];
    for (int i = 0; i < JF_RIDGES; i++)
        own.ridges[i].height -= lift;
    return own;
}

#endif
