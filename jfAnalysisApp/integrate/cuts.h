/* A peak ends halfway to a neighbour, so its second moments lack what lies beyond. A row of close
 * spots would seem narrow, and too little of each would be taken off the next. */
#ifndef JF_INTEGRATE_CUTS_H
#define JF_INTEGRATE_CUTS_H

#include "base/algebra.h"
#include "stages/shoebox.h"

/* Standard deviations, beyond which a neighbour takes nothing that matters to the moments. */
#define JF_REACH_OF_CUTS 6.0

/* Adds what the Gaussian has beyond each cut. */
JF_SHARED void jf_restore_moments(jf_partial *own, const jf_integrate_plan *plan,
                                  const jf_neighbourhood *sites, uint32_t number)
{
    if (!own->pixels || !(own->flags & JF_PARTIAL_CROWDED) || own->share + own->lost > 0.998F)
        return;
    const jf_site site = sites->all[number];
    const jf_covariance spot = jf_covariance_at(&plan->shape, site.x, site.y);
    const jf_metric adjugate = {spot.yy, -spot.xy, spot.xx};
    uint32_t other;
    double xx = 0, xy = 0, yy = 0;
    for (jf_grid_walk walk = jf_walk_around(&sites->grid, site.x, site.y,
                                            JF_REACH_OF_CUTS * sqrt(JF_MAX(spot.xx, spot.yy)));
         jf_walk_on(&sites->grid, &walk, &other);) {
        const double x = sites->all[other].x - site.x, y = sites->all[other].y - site.y;
        const double squared = jf_squared_length(adjugate, x, y) / jf_determinant(spot);
        if (squared < jf_square(JF_RESOLVED) || squared > jf_square(JF_REACH_OF_CUTS))
            continue;
        /* Under the filter, the cut is at t = √(squared/2), and takes t·φ(t) of a variance of ½. */
        const double lacking =
            jf_core_of(jf_halo((float)squared / 2)) / (4 * sqrt(JF_PI * squared));
        xx += lacking * x * x, xy += lacking * x * y, yy += lacking * y * y;
    }
    const double filtered = own->net[JF_MATCHED];
    own->xx += (float)(filtered * xx), own->xy += (float)(filtered * xy);
    own->yy += (float)(filtered * yy);
}

#endif
