/* Spot finding: the plan for a frame, and the tests of one pixel that make it strong.
 * docs/algorithms.md gives the rules and their sources. */
#ifndef JF_STAGES_SPOTS_H
#define JF_STAGES_SPOTS_H

#include "stages/pixels.h"
#include "stages/rings.h"

__extension__ typedef unsigned __int128 jf_uint128;

enum {
    JF_MIN_BOX_PIXELS = 100,
    /* The quick dispersion screen serves the usual window, and clamps counts so that the window's
     * squares fit 32 bits. */
    JF_SCREEN_HALF = 3,
    JF_SCREEN_PIXELS = 49,
    JF_SCREEN_CLAMP = 9362,
    JF_SCREEN_SQUARES = 1 << 25, /* under a clamped count's, and low enough for 31-bit products */
    JF_SCREEN_MOST_SLOPE = 12000
};

typedef struct jf_spot_plan {
    jf_spot_settings settings;  /* with the algorithm's own size limits filled in */
    int32_t half;               /* of the window's width */
    uint64_t snr_squared;       /* in ten-thousandths */
    float snr_screen;           /* a little under the ratio squared */
    uint32_t dispersion_screen; /* a little under the least (n·Q - S²)/S that is dispersed */
    int32_t saturated_weight;
    jf_window window;
    bool has_geometry, limits_resolution;
    jf_geometry geometry;
    double least_inverse_d2, most_inverse_d2;
} jf_spot_plan;

/* The count, sum and sum of squares of some valid pixels. */
typedef struct jf_moments {
    int32_t count;
    int64_t sum;
    uint64_t squares;
} jf_moments;

/* What is asked of a pixel and the sums over its window. */
typedef enum jf_window_test { JF_TEST_BOX, JF_TEST_DISPERSED, JF_TEST_DISPERSION } jf_window_test;

JF_BEGIN_C

/* Refuses settings that contradict each other, or that need a geometry when there is none. */
bool jf_spot_plan_make(jf_spot_plan *plan, const jf_config *config, const jf_pixel_rule *rule,
                       jf_window window, jf_error *error);

JF_END_C

JF_SHARED bool jf_uses_box(const jf_spot_plan *plan)
{
    return plan->settings.algorithm == JF_LOCAL_BOX || plan->settings.algorithm == JF_ADAPTIVE;
}

JF_SHARED void jf_moments_add(jf_moments *moments, int32_t value)
{
    moments->count++;
    moments->sum += value;
    moments->squares += (uint64_t)((int64_t)value * value);
}

JF_SHARED jf_moments jf_moments_less(jf_moments moments, int32_t value)
{
    moments.count--;
    moments.sum -= value;
    moments.squares -= (uint64_t)((int64_t)value * value);
    return moments;
}

/* The exact signal-to-noise test of a pixel against the others of its window. */
JF_SHARED bool jf_box_test(const jf_spot_plan *plan, int32_t value, jf_moments others)
{
    const int64_t excess = (int64_t)others.count * value - others.sum;
    if (others.count < JF_MIN_BOX_PIXELS || excess <= 0)
        return false;
    /* Single precision, with room for its errors, settles all but the near misses. */
    const float n = (float)others.count, sum = (float)others.sum;
    const float signal = (float)excess * (float)excess, total = n * (float)others.squares;
    if (signal < plan->snr_screen * (total - 1.000002F * sum * sum))
        return false;
    if (signal >
        plan->snr_screen * 1.011F * (total - 0.999998F * sum * sum)) /* n/(n - 1) ≤ 1.0102 */
        return true;
    const uint64_t count = (uint64_t)others.count;
    const uint64_t size = (uint64_t)(others.sum < 0 ? -others.sum : others.sum);
    const jf_uint128 spread = (jf_uint128)count * others.squares - (jf_uint128)size * size;
    return (jf_uint128)(uint64_t)excess * ((uint64_t)excess * 10000 * (count - 1)) >
           spread * (plan->snr_squared * count);
}

JF_SHARED bool jf_is_dispersed(const jf_spot_settings *settings, jf_moments window)
{
    if (window.count < settings->min_local || window.sum < 0)
        return false;
    const double n = window.count, sum = (double)window.sum;
    const double spread = n * (double)window.squares - sum * sum, root = sqrt(2 * (n - 1));
    if (settings->gain == 1)
        return spread - sum * (n - 1) > sum * settings->sigma_background * root;
    return spread > settings->gain * sum * (n - 1 + settings->sigma_background * root);
}

JF_SHARED bool jf_is_above_window(const jf_spot_settings *settings, int32_t value,
                                  jf_moments window)
{
    const double n = window.count, sum = (double)window.sum;
    return value > settings->global_threshold &&
           n * value - sum > settings->sigma_strong * sqrt(settings->gain * sum * n);
}

/* `window` includes the pixel itself, unless `left_out` says that it does not. */
JF_SHARED bool jf_passes(const jf_spot_plan *plan, jf_window_test test, int32_t value,
                         bool left_out, jf_moments window)
{
    if (test != JF_TEST_BOX)
        return jf_is_dispersed(&plan->settings, window) &&
               (test == JF_TEST_DISPERSED || jf_is_above_window(&plan->settings, value, window));
    return jf_box_test(plan, value, left_out ? window : jf_moments_less(window, value));
}

/* A window can only be dispersed if this has its top bit set, or if its squares reach
 * JF_SCREEN_SQUARES. No count is needed, since fewer valid pixels only lower the spread. */
JF_SHARED uint32_t jf_screen_margin(uint32_t slope, uint32_t clamped_sum, uint32_t clamped_squares)
{
    return clamped_sum * (clamped_sum + slope) - JF_SCREEN_PIXELS * clamped_squares;
}

/* The pixels within `reach` of a point that lie in the image; the ends are inclusive. */
typedef struct jf_box {
    uint32_t left, top, right, bottom;
} jf_box;

JF_SHARED jf_box jf_box_around(uint32_t width, uint32_t height, uint32_t x, uint32_t y,
                               uint32_t reach)
{
    const jf_box box = {x > reach ? x - reach : 0, y > reach ? y - reach : 0,
                        JF_MIN(x + reach, width - 1), JF_MIN(y + reach, height - 1)};
    return box;
}

/* Sums one window directly. `left_out` is a bitmap, or NULL. */
JF_SHARED jf_moments jf_window_moments(const jf_image *image, const uint32_t *left_out, uint32_t x,
                                       uint32_t y, int32_t reach)
{
    const jf_box box = jf_box_around(image->width, image->height, x, y, (uint32_t)reach);
    jf_moments moments = {0, 0, 0};
    for (uint32_t row = box.top; row <= box.bottom; row++)
        for (uint32_t column = box.left; column <= box.right; column++) {
            const int32_t value = jf_image_value(image, column, row);
            if (jf_is_valid(value) && !(left_out && jf_bit(left_out, image->pitch, column, row)))
                jf_moments_add(&moments, value);
        }
    return moments;
}

/* Whether a dispersed pixel has no quiet pixel near it. */
JF_SHARED bool jf_is_core(const jf_spot_plan *plan, const jf_image *image,
                          const uint32_t *dispersed, uint32_t x, uint32_t y)
{
    const jf_box box = jf_box_around(image->width, image->height, x, y, (uint32_t)plan->half - 1);
    for (uint32_t row = box.top; row <= box.bottom; row++)
        for (uint32_t column = box.left; column <= box.right; column++)
            if (!jf_bit(dispersed, image->pitch, column, row) &&
                jf_is_valid(jf_image_value(image, column, row)))
                return false;
    return true;
}

/* Whether a core pixel stands out from the pixels around it that are not core. */
JF_SHARED bool jf_is_above_surroundings(const jf_spot_settings *settings, int32_t value,
                                        jf_moments around)
{
    const double mean = around.count < 2 ? 0 : (double)around.sum / around.count;
    return around.sum >= 0 && value > settings->global_threshold &&
           value >= mean + settings->sigma_strong * sqrt(settings->gain * mean);
}

JF_SHARED bool jf_in_resolution_range(const jf_spot_plan *plan, uint32_t x, uint32_t y)
{
    const double inverse_d2 =
        jf_inverse_d_squared(&plan->geometry, plan->window.x + x + 0.5, plan->window.y + y + 0.5);
    return inverse_d2 >= plan->least_inverse_d2 && inverse_d2 <= plan->most_inverse_d2;
}

#endif
