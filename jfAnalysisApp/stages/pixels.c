#include "stages/pixels.h"

static bool is_unsigned(jf_pixel_type type)
{
    return type == JF_UINT8 || type == JF_UINT16 || type == JF_UINT32 || type == JF_UINT64;
}

jf_pixel_rule jf_pixel_rule_of(const jf_input_settings *input, jf_pixel_type type)
{
    const bool has_max = input->trusted_max > 0;
    jf_pixel_rule rule = {.lowest = input->trusted_min,
                          .highest = has_max ? input->trusted_max : JF_MAX_COUNTS,
                          .last_sound = UINT64_MAX};
    if (!is_unsigned(type) || input->markers == JF_MARKERS_COUNTS)
        return rule;
    const uint64_t top = UINT64_MAX >> (64 - 8 * jf_pixel_size(type));
    const uint64_t last_count = has_max && (uint64_t)rule.highest >= top - 1 ? top - 1 : top - 2;
    if (input->markers == JF_MARKERS_ERROR)
        rule.last_sound = last_count;
    else
        rule.highest = (int32_t)JF_MIN((uint64_t)rule.highest, last_count);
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
                      .width = frame->width,
                      .height = frame->height,
                      .mask = mask,
                      .pitch = jf_bitmap_pitch(frame->width),
                      .valid_from = (uint32_t)lowest,
                      .valid_count = count_from_to(lowest, JF_MIN(rule->highest, last_sound)),
                      .saturated_from = (uint32_t)first_saturated,
                      .saturated_count = count_from_to(first_saturated, last_sound)};
}
