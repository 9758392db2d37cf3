/* What one zone of the ice's samples says of the background. */
#ifndef JF_STAGES_ICE_ZONES_H
#define JF_STAGES_ICE_ZONES_H

#include "stages/samples.h"

/* A ring runs through its zone, but a spot heaps its counts on a few pixels. */
static inline bool jf_is_zone_clear(jf_moments zone, double gain)
{
    const double count = zone.count, sum = (double)zone.sum;
    const double scatter = (double)zone.squares * count - sum * sum;
    return zone.count >= JF_LEAST_ZONE_PIXELS &&
           scatter <= 1.5 * gain * (sum + 2 * gain) * count + sum * sum;
}

static inline double jf_photons_of_zone(jf_moments zone, double gain)
{
    return JF_MAX((double)zone.sum, 0) / gain;
}

/* Twice the root of its mean, whose variance is 1 over its pixels at any level. */
static inline double jf_root_of_zone(jf_moments zone, double gain)
{
    return 2 * sqrt((jf_photons_of_zone(zone, gain) + 0.375) / JF_MAX(zone.count, 1));
}

#endif
