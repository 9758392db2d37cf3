/* Noise lifts a few pixels over Adaptive's thresholds wherever the counts are already raised: on
 * the slope of a broad spot, or along a powder ring that is not centred on the beam. Such a
 * fragment is no spot. A team looks around it, one bearing for each member. */
#ifndef JF_STAGES_FRAGMENTS_H
#define JF_STAGES_FRAGMENTS_H

#include "stages/adaptive.h"
#include "stages/grouping.h"
#include "stages/team.h"

enum {
    JF_BEARINGS = JF_RIM_PIXELS,
    JF_SLOPE_BLOCKS = 9, /* of 3 x 3 pixels, in a square around the spot */
    JF_SLOPE_RIM = 6,    /* sixteenths of the rim */
    JF_RIDGE_STEPS = 12  /* each way */
};

typedef struct jf_fragment_site {
    const jf_image *image;
    uint32_t x, y;      /* of the pixel that holds the spot's position */
    int32_t ceiling;    /* of its peak */
    int32_t first_step; /* that is clear of it */
    double ground;      /* the level above which it would not be significant */
} jf_fragment_site;

/* The highest level over which `pixels` with these counts would reach a threshold of `z`. */
JF_SHARED double jf_ground_under(double counts, double pixels, double z, double gain)
{
    const double root = sqrt(fmax(counts / gain - jf_skew_allowance(z), 0.0) + z * z / 4) - z / 2;
    return gain * root * root / fmax(pixels, 1.0);
}

JF_SHARED jf_moments jf_slope_block(const jf_fragment_site *site, int32_t block)
{
    jf_moments moments = {0, 0, 0};
    for (int32_t i = 0; i < 9; i++) {
        const int32_t value = jf_value_beside(site->image, site->x, site->y,
                                              block % 3 * 3 + i % 3 - 4, block / 3 * 3 + i / 3 - 4);
        moments.count += jf_is_valid(value);
        moments.sum += jf_is_valid(value) ? value : 0;
    }
    return moments;
}

/* The rim's pixels, once round. */
JF_SHARED int32_t jf_rim_value(const jf_fragment_site *site, int32_t bearing)
{
    const int32_t along = bearing % 4 - 2, sign = bearing < 8 ? 1 : -1;
    const bool is_in_row = bearing % 8 < 4;
    return jf_value_beside(site->image, site->x, site->y, sign * (is_in_row ? along : 2),
                           sign * (is_in_row ? -2 : along));
}

/* Whether a line through the spot stays that high beyond it. The lines climb 0 to 4 pixels in 4.
 * One that meets brighter pixels is a row of spots. */
JF_SHARED bool jf_is_ridge(const jf_fragment_site *site, int32_t bearing)
{
    const bool is_steep = bearing >= JF_BEARINGS / 2;
    const int32_t quarters = bearing % 8 - 4 + is_steep;
    int32_t count = 0, brighter = 0, sum = 0;
#ifdef __CUDA_ARCH__
#pragma unroll
#endif
    for (int32_t i = 0; i < 2 * JF_RIDGE_STEPS; i++) {
        const int32_t sign = i % 2 ? -1 : 1, step = site->first_step + i / 2;
        const int32_t along = sign * step, aside = sign * ((step * (quarters + 4) + 2) / 4 - step);
        const int32_t value = jf_value_beside(site->image, site->x, site->y,
                                              is_steep ? aside : along, is_steep ? along : aside);
        const bool is_kept = jf_is_valid(value) && value <= site->ceiling;
        brighter += jf_is_valid(value) && !is_kept;
        count += is_kept;
        sum += is_kept ? value : 0;
    }
    return count >= JF_RIDGE_STEPS / 2 && 8 * brighter <= count && sum > site->ground * count;
}

/* The members' votes share one sum, a byte for each kind. */
JF_SHARED bool jf_is_on_raised_ground(const jf_fragment_site *site, jf_moments core)
{
    enum { RIDGE = 0, HIGHER = 8, SEEN = 16, RAISED = 24 };
    int64_t votes = 0;
    for (int32_t bearing = JF_TEAM_MEMBER; bearing < JF_BEARINGS; bearing += JF_TEAM_SIZE) {
        const jf_moments block = bearing < JF_SLOPE_BLOCKS ? jf_slope_block(site, bearing) : core;
        const int32_t rim = jf_rim_value(site, bearing);
        votes += jf_is_ridge(site, bearing) << RIDGE |
                 (block.sum * core.count > core.sum * block.count) << HIGHER |
                 jf_is_valid(rim) << SEEN | (jf_is_valid(rim) && rim > site->ground) << RAISED;
    }
    votes = jf_team_sum(votes);
    const bool is_on_slope =
        (votes >> HIGHER & 0xFF) > 0 &&
        JF_RIM_PIXELS * (votes >> RAISED & 0xFF) >= JF_SLOPE_RIM * (votes >> SEEN & 0xFF);
    return is_on_slope || (votes >> RIDGE & 0xFF) > 0;
}

/* For sums that jf_has_spot_size accepts. Two pixels that each reach the ring's threshold are one
 * deviation more significant together, with room to spare. */
JF_SHARED bool jf_is_fragment(const jf_spot_plan *plan, const jf_image *image,
                              const jf_spot_sums *sums, uint32_t top)
{
    const int32_t peak = jf_peak_value(sums->peak);
    if (peak == JF_SATURATED_VALUE)
        return false;
    const double weight = (double)sums->weight, gain = plan->settings.gain,
                 z = plan->settings.ring_sigma + (sums->pixels > 1 ? 1 : 0);
    const uint32_t size = JF_MAX(sums->right - sums->left, sums->bottom - top) + 1;
    jf_fragment_site site = {image,
                             (uint32_t)((double)sums->moment_x / weight + 0.5),
                             (uint32_t)((double)sums->moment_y / weight + 0.5),
                             jf_window_ceiling(plan, peak),
                             (int32_t)size / 2 + 2,
                             0};
    const jf_moments core = jf_slope_block(&site, JF_SLOPE_BLOCKS / 2);
    site.ground = fmax(
        fmax(jf_ground_under(weight, sums->pixels, z, gain), jf_ground_under(peak, 1, z, gain)),
        jf_ground_under((double)core.sum, core.count, z, gain));
    return jf_is_on_raised_ground(&site, core);
}

#endif
