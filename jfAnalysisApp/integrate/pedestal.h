/* A lobe of a ring may lie under a peak and not beside it. It stays while a turning reflection
 * comes and goes, so the frames before and after tell how much it adds. */
#ifndef JF_INTEGRATE_PEDESTAL_H
#define JF_INTEGRATE_PEDESTAL_H

#include "integrate/slices.h"

/* Standard deviations, beyond which a frame has next to nothing of the reflection. */
#define JF_BESIDE_CURVE 2.5

/* A filter's mean on those frames, less the curve's part, on the side of that sign. The variance
 * is 0 if there are none. */
JF_SHARED jf_uncertain jf_level_beside(const jf_joining *all, int filter, double full, double side)
{
    double sum = 0, variance = 0, frames = 1e-9;
    JF_FOR_EACH_SLICE (all, own)
        if (own->offset > JF_BESIDE_CURVE && own->by_centre * side > 0) {
            sum += own->estimates.values[filter] - full * own->share, frames++;
            variance += own->estimates.covariances[filter][filter].fixed;
        }
    return jf_uncertain_of(sum / frames, variance / jf_square(frames));
}

/* Both sides must show it, and more than a real curve's tails could. */
JF_SHARED bool jf_has_pedestal(const jf_joining *all, double full)
{
    const jf_uncertain before = jf_level_beside(all, JF_FLAT, full, -1),
                       after = jf_level_beside(all, JF_FLAT, full, 1);
    const double sum = before.value + after.value;
    return before.variance > 0 && after.variance > 0 &&
           fabs(before.value - after.value) < fabs(sum) / 2 &&
           jf_square(sum) >
               6 * (before.variance + after.variance + jf_square(2 * JF_IN_TAILS * full));
}

/* Once the slices have their estimates. Its error is the same on every frame, so it counts on each
 * as often as there are frames. */
JF_SHARED void jf_take_off_pedestal(jf_joining *all)
{
    double counts = 0, share = 1e-9;
    JF_FOR_EACH_SLICE (all, own)
        if (own->offset < 1)
            counts += own->estimates.values[JF_FLAT], share += own->share;
    if (share < 0.5 || !jf_has_pedestal(all, counts / share))
        return;
    for (int i = 0; i < JF_FILTERS; i++) {
        const jf_uncertain before = jf_level_beside(all, i, counts / share, -1),
                           after = jf_level_beside(all, i, counts / share, 1);
        const float variance = (float)((before.variance + after.variance) / 4 * all->count);
        JF_FOR_EACH_SLICE (all, own) {
            own->estimates.values[i] -= (before.value + after.value) / 2;
            for (int j = 0; j <= i; j++)
                own->estimates.covariances[j][i].fixed += variance;
        }
    }
}

#endif
