/* The solvent's ring is too broad to show in one shoebox, but it bends the background enough to
 * cost a weak sum some counts. The backgrounds of all a frame's reflections give that bend. */
#ifndef JF_INTEGRATE_BEND_H
#define JF_INTEGRATE_BEND_H

#include "integrate/shade.h"
#include "stages/shoebox.h"

/* The mean background between two radii, in standard deviations, less that of the shoebox. */
JF_SHARED float jf_lift_between(const jf_shoebox *box, double bend, double inner, double outer)
{
    return (
        float)(bend / 8 *
               (inner * inner + outer * outer - box->inner * box->inner - box->outer * box->outer));
}

JF_SHARED double jf_radial_variance(const jf_shoebox *box, const jf_spot_shape *shape)
{
    const jf_metric own = {box->covariance.xx, box->covariance.xy, box->covariance.yy};
    const double x = box->x - shape->beam_x, y = box->y - shape->beam_y;
    return jf_squared_length(own, x, y) / (x * x + y * y + 1);
}

/* The partial as it would be on a level background. */
JF_SHARED jf_partial jf_unbent(const jf_partial *measured, const jf_light *light,
                               const jf_integrate_plan *plan, jf_site site)
{
    jf_partial own = *measured;
    const jf_bend bend =
        light->bends[jf_band_at(jf_shape_place(&plan->shape, site.x, site.y), JF_RING_BANDS)];
    if (bend.laplacian == 0 || !own.pixels || plan->radii.radius > 0)
        return own;
    jf_shoebox box;
    jf_size_shoebox(&box, plan, &site);
    const double radial = jf_radial_variance(&box, &plan->shape),
                 in_sigmas = bend.laplacian * radial;
    /* A slope scatters the background's pixels, but it cancels around the peak. */
    const double of_slope =
        jf_square(bend.slope) * radial * (jf_square(box.inner) + jf_square(box.outer)) / 4;
    own.noise = JF_MAX(own.noise - (float)of_slope, 0);
    const float lift = jf_lift_between(&box, in_sigmas, 0, box.peak);
    const double rim_area =
        JF_PI * (jf_square(box.inner) - jf_square(box.peak)) * sqrt(jf_determinant(box.covariance));
    own.rim -= jf_lift_between(&box, in_sigmas, box.peak, box.inner) * (float)rim_area;
    own.around += (double)lift * own.around_pixels;
    for (int i = 0; i < JF_FILTERS; i++)
        own.net[i] -= lift * own.powers[i];
    for (int i = 0; i < JF_RIDGES; i++)
        own.ridges[i].height -= lift;
    return own;
}

#endif
