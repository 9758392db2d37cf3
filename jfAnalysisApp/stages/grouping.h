/* From a connected set of strong pixels to a spot. */
#ifndef JF_STAGES_GROUPING_H
#define JF_STAGES_GROUPING_H

#include "model/ice.h"
#include "stages/spots.h"

/* Integer sums and extremes, so the order of a spot's pixels does not matter. With a quarter of the
 * largest frame in one spot, all at the highest count, the moments still fit. */
typedef struct jf_spot_sums {
    uint64_t weight, moment_x, moment_y;
    uint64_t peak; /* the greatest jf_peak_key */
    uint32_t pixels;
    uint32_t left, right, bottom;
} jf_spot_sums;

/* Orders pixels by value, and equal ones so that the first in row order is the greatest. */
JF_SHARED uint64_t jf_peak_key(int32_t value, uint32_t x, uint32_t y)
{
    return (uint64_t)((uint32_t)value ^ 0x80000000U) << 32 | ~(y << 16 | x);
}

JF_SHARED int32_t jf_peak_value(uint64_t key)
{
    return (int32_t)((uint32_t)(key >> 32) ^ 0x80000000U);
}

/* A strong pixel that reads as an error has overflowed. */
JF_SHARED jf_spot_sums jf_spot_sums_of_pixel(const jf_spot_plan *plan, int32_t read, uint32_t x,
                                             uint32_t y)
{
    const int32_t value = read == JF_ERROR_VALUE ? JF_SATURATED_VALUE : read;
    const uint64_t weight =
        (uint64_t)(value == JF_SATURATED_VALUE ? plan->saturated_weight : JF_MAX(value, 0));
    const jf_spot_sums sums = {weight, weight * x, weight * y, jf_peak_key(value, x, y),
                               1,      x,          x,          y};
    return sums;
}

JF_SHARED void jf_spot_sums_join(jf_spot_sums *sums, const jf_spot_sums *more)
{
    sums->weight += more->weight;
    sums->moment_x += more->moment_x;
    sums->moment_y += more->moment_y;
    sums->peak = JF_MAX(sums->peak, more->peak);
    sums->pixels += more->pixels;
    sums->left = JF_MIN(sums->left, more->left);
    sums->right = JF_MAX(sums->right, more->right);
    sums->bottom = JF_MAX(sums->bottom, more->bottom);
}

/* DIALS's limit: past it the strong pixels are not spots, and grouping them would take long. */
JF_SHARED bool jf_is_crowded(jf_window window, uint32_t strong)
{
    return (uint64_t)strong * 4 > (uint64_t)window.width * window.height;
}

/* Fills in the spot, in detector coordinates. False if a filter drops it. */
JF_SHARED bool jf_make_spot(const jf_spot_plan *plan, const jf_spot_sums *sums, uint32_t top,
                            jf_spot *spot)
{
    const jf_spot_settings *settings = &plan->settings;
    if (sums->weight == 0 || sums->pixels < (uint32_t)settings->min_pixels ||
        sums->pixels > (uint32_t)settings->max_pixels)
        return false;
    const jf_window window = plan->window;
    const uint32_t peak_at = ~(uint32_t)sums->peak, peak_x = peak_at & 0xFFFF,
                   peak_y = peak_at >> 16;
    const int32_t peak = jf_peak_value(sums->peak);
    const double x = (double)sums->moment_x / (double)sums->weight;
    const double y = (double)sums->moment_y / (double)sums->weight;
    spot->x = x + (window.x + 0.5);
    spot->y = y + (window.y + 0.5);
    spot->intensity = (int64_t)sums->weight;
    spot->pixels = sums->pixels;
    spot->left = (uint16_t)(window.x + sums->left);
    spot->top = (uint16_t)(window.y + top);
    spot->right = (uint16_t)(window.x + sums->right);
    spot->bottom = (uint16_t)(window.y + sums->bottom);
    spot->peak_x = (uint16_t)(window.x + peak_x);
    spot->peak_y = (uint16_t)(window.y + peak_y);
    spot->peak = peak == JF_SATURATED_VALUE ? plan->saturated_weight : peak;
    spot->flags = peak == JF_SATURATED_VALUE ? JF_SPOT_SATURATED : 0;
    spot->d = 0;
    spot->reserved = 0;
    if (plan->has_geometry) {
        const double inverse_d2 = jf_inverse_d_squared(&plan->geometry, spot->x, spot->y);
        spot->d = (float)(1 / sqrt(inverse_d2));
        spot->flags |= jf_is_on_ice(inverse_d2, settings->ice_width) ? JF_SPOT_ON_ICE : 0;
    }
    const double offset = sqrt((peak_x - x) * (peak_x - x) + (peak_y - y) * (peak_y - y));
    return settings->max_offset == 0 || offset <= settings->max_offset;
}

#endif
