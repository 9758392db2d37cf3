#include "stages/pixels.h"

bool jf_is_unsigned(jf_pixel_type type)
{
    return type == JF_UINT8 || type == JF_UINT16 || type == JF_UINT32 || type == JF_UINT64;
}

/* Where there are negative counts, a narrow type's least value is what marks an error. */
static void settle_signed(jf_pixel_rule *rule, jf_pixel_type type)
{
    const int32_t span = type == JF_INT8 ? 1 << 8 : type == JF_INT16 ? 1 << 16 : 0;
    rule->overflows = rule->lowest >= 0;
    if (!span)
        return;
    rule->lowest = JF_MAX(rule->lowest, 1 - span / 2);
    rule->highest = JF_MIN(rule->highest, span - 3);
    rule->wrap = rule->overflows ? span : 0;
}

static void settle_unsigned(jf_pixel_rule *rule, const jf_input_settings *input, jf_pixel_type type)
{
    rule->top = UINT64_MAX >> (64 - 8 * jf_pixel_size(type));
    const bool trusts_second = input->trusted_max > 0 && (uint64_t)rule->highest >= rule->top - 1;
    const uint64_t last_count = rule->top - (trusts_second ? 1 : 2);
    rule->lowest = JF_MAX(rule->lowest, 0);
    rule->overflows = input->markers == JF_MARKERS_AUTO;
    if (input->markers != JF_MARKERS_SATURATED)
        rule->last_sound = last_count;
    if (input->markers != JF_MARKERS_ERROR)
        rule->highest = (int32_t)JF_MIN((uint64_t)rule->highest, last_count);
}

jf_pixel_rule jf_pixel_rule_of(const jf_input_settings *input, jf_pixel_type type)
{
    const int32_t most = input->trusted_max > 0 ? input->trusted_max : JF_MAX_COUNTS;
    jf_pixel_rule rule = {.lowest = input->trusted_min,
                          .highest = JF_MIN(most, JF_MAX_COUNTS),
                          .last_sound = UINT64_MAX};
    if (jf_is_unsigned(type) && input->markers != JF_MARKERS_COUNTS)
        settle_unsigned(&rule, input, type);
    else if (input->markers == JF_MARKERS_AUTO)
        settle_signed(&rule, type);
    return rule;
}

bool jf_needs_conversion(jf_pixel_type type)
{
    return type != JF_UINT16 && type != JF_UINT32 && type != JF_INT32;
}

static uint32_t count_from_to(int64_t first, int64_t last)
{
    return (uint32_t)JF_MAX(last - first + 1, 0);
}

jf_image jf_image_of(const jf_frame *frame, const jf_pixel_rule *rule, const void *pixels,
                     const uint32_t *mask)
{
    const bool is_signed = frame->type != JF_UINT16 && frame->type != JF_UINT32;
    const int64_t last_sound =
        is_signed ? INT32_MAX : (int64_t)JF_MIN(rule->last_sound, UINT32_MAX);
    const int64_t lowest = is_signed ? rule->lowest : JF_MAX(rule->lowest, 0);
    const int64_t first_saturated = JF_MAX((int64_t)rule->highest + 1, lowest);
    return (jf_image){.pixels = pixels,
                      .wide = frame->type != JF_UINT16,
                      .overflows = rule->overflows,
                      .width = frame->width,
                      .height = frame->height,
                      .mask = mask,
                      .pitch = jf_bitmap_pitch(frame->width),
                      .valid_from = (uint32_t)lowest,
                      .valid_count = count_from_to(lowest, JF_MIN(rule->highest, last_sound)),
                      .saturated_from = (uint32_t)first_saturated,
                      .saturated_count = count_from_to(first_saturated, last_sound)};
}
