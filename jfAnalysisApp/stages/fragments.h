/* Noise lifts a few pixels over Adaptive's thresholds wherever the counts are already raised: on
 * the slope of a broad spot, or along a powder ring that is not centred on the beam. Such a
 * fragment is no spot. The pixels around it are read in small parts, which a warp can share. */
#ifndef JF_STAGES_FRAGMENTS_H
#define JF_STAGES_FRAGMENTS_H

#include "stages/adaptive.h"
#include "stages/grouping.h"

enum {
    JF_BLOCK_SIDE = 3,
    JF_SLOPE_BLOCKS = 9, /* in a square around the spot, in row order */
    JF_CORE_BLOCK = JF_SLOPE_BLOCKS / 2,
    JF_BEARINGS = JF_RIM_PIXELS,
    JF_HALF_LINE_STEPS = 12
};

typedef struct jf_fragment_site {
    uint32_t x, y;      /* of the pixel that holds the spot's position */
    int32_t ceiling;    /* of its peak */
    int32_t first_step; /* that is clear of it */
    double z;
    double ground; /* the level above which neither it nor its peak would be significant */
} jf_fragment_site;

/* Of valid pixels: the number and sum of those up to a ceiling, and the number of the others. */
typedef struct jf_pixel_tally {
    int32_t count, sum, brighter;
} jf_pixel_tally;

JF_SHARED jf_pixel_tally jf_tally_with(jf_pixel_tally tally, int32_t value, int32_t ceiling)
{
    const bool is_kept = jf_is_valid(value) && value <= ceiling;
    tally.count += is_kept;
    tally.sum += is_kept ? value : 0;
    tally.brighter += jf_is_valid(value) && !is_kept;
    return tally;
}

JF_SHARED jf_pixel_tally jf_joined_tallies(jf_pixel_tally one, jf_pixel_tally other)
{
    one.count += other.count, one.sum += other.sum, one.brighter += other.brighter;
    return one;
}

/* The highest level over which `pixels` with these counts would reach a threshold of `z`. */
JF_SHARED double jf_ground_under(double counts, double pixels, double z, double gain)
{
    const double root = sqrt(fmax(counts / gain - jf_skew_allowance(z), 0.0) + z * z / 4) - z / 2;
    return gain * root * root / fmax(pixels, 1.0);
}

JF_SHARED bool jf_may_be_fragment(const jf_spot_sums *sums)
{
    return jf_peak_value(sums->peak) != JF_SATURATED_VALUE;
}

/* For sums that make a spot. Two pixels that each reach the ring's threshold are one deviation more
 * significant together, with room to spare. */
JF_SHARED jf_fragment_site jf_fragment_site_of(const jf_spot_plan *plan, const jf_spot_sums *sums,
                                               uint32_t top)
{
    const int32_t peak = jf_peak_value(sums->peak);
    const double weight = (double)sums->weight, gain = plan->settings.gain,
                 z = plan->settings.ring_sigma + (sums->pixels > 1 ? 1 : 0);
    const uint32_t size = JF_MAX(sums->right - sums->left, sums->bottom - top) + 1;
    const jf_fragment_site site = {
        (uint32_t)((double)sums->moment_x / weight + 0.5),
        (uint32_t)((double)sums->moment_y / weight + 0.5),
        jf_window_ceiling(plan, peak),
        (int32_t)size / 2 + 2,
        z,
        fmax(jf_ground_under(weight, sums->pixels, z, gain), jf_ground_under(peak, 1, z, gain))};
    return site;
}

JF_SHARED double jf_ground_with_core(const jf_spot_plan *plan, const jf_fragment_site *site,
                                     jf_pixel_tally core)
{
    return fmax(site->ground, jf_ground_under(core.sum, core.count, site->z, plan->settings.gain));
}

JF_SHARED jf_pixel_tally jf_block_row(const jf_image *image, const jf_fragment_site *site,
                                      int32_t block, int32_t row)
{
    const int32_t left = block % 3 * JF_BLOCK_SIDE - 4, down = block / 3 * JF_BLOCK_SIDE + row - 4;
    jf_pixel_tally tally = {0, 0, 0};
    for (int32_t i = 0; i < JF_BLOCK_SIDE; i++)
        tally = jf_tally_with(tally, jf_value_beside(image, site->x, site->y, left + i, down),
                              JF_MAX_COUNTS);
    return tally;
}

JF_SHARED bool jf_is_higher_block(jf_pixel_tally block, jf_pixel_tally core)
{
    return (int64_t)block.sum * core.count > (int64_t)core.sum * block.count;
}

/* The rim's pixels, once round. */
JF_SHARED int32_t jf_rim_value(const jf_image *image, const jf_fragment_site *site, int32_t bearing)
{
    const int32_t along = bearing % 4 - 2, sign = bearing < 8 ? 1 : -1;
    const bool is_in_row = bearing % 8 < 4;
    return jf_value_beside(image, site->x, site->y, sign * (is_in_row ? along : 2),
                           sign * (is_in_row ? -2 : along));
}

/* Of the rim's valid pixels, `raised` are above the ground. */
JF_SHARED bool jf_is_on_slope(bool has_higher_block, uint32_t raised, uint32_t valid)
{
    return has_higher_block && 8 * raised >= 3 * valid;
}

/* One half of a line through the spot, beyond it. The lines climb 0 to 4 pixels in 4. */
JF_SHARED jf_pixel_tally jf_half_line(const jf_image *image, const jf_fragment_site *site,
                                      int32_t bearing, int32_t sign)
{
    const bool is_steep = bearing >= JF_BEARINGS / 2;
    const int32_t quarters = bearing % 8 - 4 + is_steep;
    jf_pixel_tally tally = {0, 0, 0};
    for (int32_t i = 0; i < JF_HALF_LINE_STEPS; i++) {
        const int32_t step = site->first_step + i;
        const int32_t along = sign * step,
                      aside = sign * ((int32_t)((uint32_t)(step * (quarters + 4) + 2) / 4) - step);
        tally = jf_tally_with(tally,
                              jf_value_beside(image, site->x, site->y, is_steep ? aside : along,
                                              is_steep ? along : aside),
                              site->ceiling);
    }
    return tally;
}

/* A line that meets brighter pixels is a row of spots. */
JF_SHARED bool jf_is_ridge(jf_pixel_tally line, double ground)
{
    return line.count >= JF_HALF_LINE_STEPS / 2 && 8 * line.brighter <= line.count &&
           line.sum > ground * line.count;
}

#endif
