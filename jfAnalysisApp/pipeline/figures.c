#include "pipeline/figures.h"

#include <string.h>

enum { LEAST_SPOTS_FOR_RESOLUTION = 10, DIGIT_BITS = 8, DIGITS = 1 << DIGIT_BITS };

/* The d at a position in rising order, among the spots off ice. Positive floats sort as their bits
 * do, so it is found a byte at a time, with no copy of the list. */
static float d_at(const jf_spot *spots, int32_t count, uint32_t position)
{
    uint32_t found = 0;
    for (int shift = 32 - DIGIT_BITS; shift >= 0; shift -= DIGIT_BITS) {
        uint32_t counts[DIGITS] = {0}, digit = 0, bits;
        for (int32_t i = 0; i < count; i++) {
            memcpy(&bits, &spots[i].d, sizeof bits);
            counts[(bits >> shift) % DIGITS] +=
                !(spots[i].flags & JF_SPOT_ON_ICE) && (bits >> shift) / DIGITS == found;
        }
        for (; counts[digit] <= position; digit++)
            position -= counts[digit];
        found = found * DIGITS + digit;
    }
    float d;
    memcpy(&d, &found, sizeof d);
    return d;
}

void jf_sum_up_spots(jf_result *result)
{
    jf_scalars *scalars = &result->scalars;
    int32_t off_ice = 0, overloaded = 0;
    int64_t intensity = 0;
    for (int32_t i = 0; i < scalars->spots; i++) {
        const jf_spot *spot = &result->spots[i];
        off_ice += !(spot->flags & JF_SPOT_ON_ICE);
        overloaded += (spot->flags & JF_SPOT_SATURATED) != 0;
        intensity += spot->intensity;
    }
    scalars->spots_off_ice = off_ice;
    scalars->spots_overloaded = overloaded;
    scalars->spot_intensity = (double)intensity;
    scalars->has_resolution = result->has_geometry && off_ice >= LEAST_SPOTS_FOR_RESOLUTION;
    if (scalars->has_resolution)
        scalars->resolution =
            d_at(result->spots, scalars->spots, (uint32_t)(off_ice - 1 - off_ice * 95 / 100));
}

void jf_sum_up_intensities(jf_result *result, const jf_integrate_plan *plan)
{
    jf_scalars *scalars = &result->scalars;
    jf_shells *shells = &result->shells;
    *shells = (jf_shells){.count = (uint32_t)plan->settings.shells,
                          .step = plan->most_inverse_d2 / plan->settings.shells};
    for (int32_t i = 0; i < scalars->integrated; i++) {
        const jf_intensity *own = &result->intensities[i];
        const double d = result->reflections[own->reflection].d, place = 1 / (d * d * shells->step);
        const uint32_t shell = place < shells->count ? (uint32_t)place : shells->count - 1;
        shells->reflections[shell]++;
        shells->i_over_sigma[shell] += own->intensity / own->sigma;
    }
    double total = 0;
    uint32_t seen = 0;
    scalars->inner_i_over_sigma = scalars->outer_i_over_sigma = 0;
    for (uint32_t shell = 0; shell < shells->count; shell++) {
        const uint32_t count = shells->reflections[shell];
        double *mean = &shells->i_over_sigma[shell];
        total += *mean;
        *mean = count ? *mean / count : NAN;
        if (count && !seen)
            scalars->inner_i_over_sigma = *mean;
        if (count)
            scalars->outer_i_over_sigma = *mean;
        seen += count;
    }
    scalars->i_over_sigma = seen ? total / seen : 0;
}
