#include "model/ring_scan.h"

#include "base/algebra.h"

enum { FLANK = 20, MOST_SHIFT = 275, UNIT_BIN = MOST_SHIFT + 2 * FLANK };
static const float bin_width = 0.004F;
static const double band = 0.0014, least_band = 0.8; /* to either side, in 1/Å² and in pixels */

/* To a tenth of a bin. Unlike logf, this logarithm vectorises. */
static inline int32_t bin_of(float square_of_radius)
{
    const int32_t bits = jf_bits_of(square_of_radius) & INT32_MAX;
    const float part = (float)(bits & 0x7FFFFF) * 0x1p-23F;
    const float log2 =
        (float)bits * 0x1p-23F - 127 + part * (1 - part) * (0.42286F - 0.15639F * part);
    const int32_t bin = (int32_t)(log2 * (0.34657F / bin_width) + UNIT_BIN);
    return JF_MIN(JF_MAX(bin, 0), JF_RADIAL_BINS - 1);
}

jf_comb jf_comb_of(const jf_cones *cones, double most_error)
{
    const double unit = jf_place_of_ring(cones, 0).radius;
    jf_comb comb = {.most_shift = JF_MIN((int)(log(most_error) / bin_width), MOST_SHIFT)};
    for (int ring = 0; ring < JF_ALL_ICE_RINGS && isfinite(unit); ring++) {
        const jf_ring_place place = jf_place_of_ring(cones, ring);
        const double half = JF_MIN(JF_MAX(place.stretch * band, least_band), 0.03 * unit);
        const int first = bin_of((float)jf_square((place.radius - half) / unit));
        comb.first[ring] = JF_MAX(first, ring ? comb.end[ring - 1] : 0);
        comb.end[ring] = bin_of((float)jf_square((place.radius + half) / unit)) + 1;
        comb.rings += comb.end[ring] + FLANK + comb.most_shift < JF_RADIAL_BINS;
    }
    return comb;
}

void jf_count_radius(jf_radial_counts *counts, float square_of_radius)
{
    counts->bins[bin_of(square_of_radius)]++;
}

JF_VECTORISED void jf_count_radii(const jf_points *points, jf_plane_point centre, float unit,
                                  jf_radial_counts *counts)
{
    const float scale = 1 / (unit * unit);
    int32_t bins[JF_MOST_POINTS];
    for (int i = 0; i < points->count; i++) {
        const float u = points->u[i] - centre.u, v = points->v[i] - centre.v;
        bins[i] = bin_of((u * u + v * v) * scale);
    }
    for (int i = 0; i < points->count; i++)
        counts->bins[bins[i]]++;
}

void jf_accumulate(jf_radial_counts *counts)
{
    int32_t sum = 0;
#pragma GCC unroll 8
    for (int bin = 0; bin < JF_RADIAL_BINS; bin++) {
        const int32_t own = counts->bins[bin];
        counts->bins[bin] = sum;
        sum += own;
    }
}

void jf_leave_out_edge(jf_comb *comb, const jf_radial_counts *within)
{
    const int32_t all = within->bins[JF_RADIAL_BINS - 1];
    while (comb->rings > 0 && within->bins[comb->end[comb->rings - 1] + FLANK] == all)
        comb->rings--;
}

JF_VECTORISED static void add_ring(const int32_t *first, int width, int shifts, float *restrict on,
                                   float *restrict chance)
{
    const float share = (float)width / (float)(width + 2 * FLANK);
    const int32_t *end = first + width;
    for (int i = 0; i < shifts; i++) {
        on[i] += (float)(end[i] - first[i]);
        chance[i] += share * (float)(end[i + FLANK] - first[i - FLANK]);
    }
}

/* Rings that take in most points fill one another's flanks, so chance then counts for less. And the
 * error is that of the count. Otherwise a few narrow rings would outdo the true ones. */
JF_VECTORISED jf_ring_match jf_match_rings(const jf_radial_counts *within, const jf_comb *comb)
{
    const int shifts = 2 * comb->most_shift + 1;
    float on[2 * MOST_SHIFT + 1], chance[2 * MOST_SHIFT + 1], sigmas[2 * MOST_SHIFT + 1];
    for (int i = 0; i < shifts; i++)
        on[i] = chance[i] = 0;
    for (int ring = 0; ring < comb->rings; ring++) {
        add_ring(within->bins + comb->first[ring] - comb->most_shift,
                 comb->end[ring] - comb->first[ring], shifts, on, chance);
        for (int i = 0; comb->needs_first_rings && ring + 1 == JF_FIRST_ICE_RINGS && i < shifts;
             i++)
            chance[i] += on[i] > chance[i] ? 0 : 1e6F;
    }
    const float each = 1 / (float)(within->bins[JF_RADIAL_BINS - 1] + 1);
    int32_t highest = 0; /* positive numbers sort as their bits do, which vectorises */
    for (int i = 0; i < shifts; i++) {
        const float share = (on[i] - chance[i]) * each;
        sigmas[i] = (on[i] - chance[i] * (1 - share * fabsf(share))) / sqrtf(on[i] + 1);
        highest = JF_MAX(highest, jf_bits_of(sigmas[i]));
    }
    for (int i = 0; i < shifts; i++)
        if (jf_bits_of(sigmas[i]) == highest)
            return (jf_ring_match){expf((float)(i - comb->most_shift) * bin_width), on[i],
                                   chance[i], sigmas[i]};
    return (jf_ring_match){.scale = 1};
}
