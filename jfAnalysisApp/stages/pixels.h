/* Sorts pixel values into errors, saturated pixels and valid counts. */
#ifndef JF_STAGES_PIXELS_H
#define JF_STAGES_PIXELS_H

#include "stages/config.h"

/* In the working image; every other value is a valid count. */
#define JF_ERROR_VALUE INT32_MIN
#define JF_SATURATED_VALUE INT32_MAX

/* What conversion leaves of a pixel that may have overflowed. It is an error, until the spot around
 * it shows otherwise: see overflows.h. */
#define JF_ALL_ONES (-1)

/* The input settings as they apply to one pixel type. */
typedef struct jf_pixel_rule {
    int32_t lowest, highest; /* the valid counts; a saturated pixel weighs `highest` */
    uint64_t last_sound;     /* unsigned values above this are error markers */
    uint64_t top;            /* all ones, in an unsigned type */
    bool overflows;          /* all ones may be an overflow */
    int32_t wrap;            /* what a count loses when its type is relabelled as signed; or 0 */
} jf_pixel_rule;

/* A frame as the stages read it. The working image is not in memory: 16-bit unsigned and 32-bit
 * integer pixels are read where they are, and only other types are converted first. */
typedef struct jf_image {
    const void *pixels;
    bool wide;      /* 32 bits a pixel, else 16 */
    bool overflows; /* as in jf_pixel_rule */
    uint32_t width, height;
    const uint32_t *mask; /* a jf_bitmap's words */
    uint32_t pitch;       /* of the mask, and of every other bitmap of this frame */
    /* Two ranges of stored words, which may wrap; all other words are errors. */
    uint32_t valid_from, valid_count;
    uint32_t saturated_from, saturated_count;
} jf_image;

JF_BEGIN_C

jf_pixel_rule jf_pixel_rule_of(const jf_input_settings *input, jf_pixel_type type);
bool jf_is_unsigned(jf_pixel_type type);
bool jf_needs_conversion(jf_pixel_type type);
/* `pixels` are the frame's own, or the converted ones if its type needs that. */
jf_image jf_image_of(const jf_frame *frame, const jf_pixel_rule *rule, const void *pixels,
                     const uint32_t *mask);

JF_END_C

JF_SHARED int32_t jf_marker_value(const jf_pixel_rule *rule, bool is_all_ones)
{
    return rule->overflows && is_all_ones ? JF_ALL_ONES : JF_ERROR_VALUE;
}

JF_SHARED int32_t jf_convert_signed(const jf_pixel_rule *rule, int64_t value)
{
    return value < rule->lowest    ? jf_marker_value(rule, value == -1)
           : value > rule->highest ? JF_SATURATED_VALUE
                                   : (int32_t)value;
}

JF_SHARED int32_t jf_convert_unsigned(const jf_pixel_rule *rule, uint64_t value)
{
    return value > rule->last_sound ? jf_marker_value(rule, value == rule->top)
                                    : jf_convert_signed(rule, (int64_t)JF_MIN(value, INT32_MAX));
}

JF_SHARED int32_t jf_convert_real(const jf_pixel_rule *rule, double value)
{
    const double whole = round(value);
    return whole > rule->highest   ? JF_SATURATED_VALUE
           : whole >= rule->lowest ? (int32_t)whole
                                   : jf_marker_value(rule, whole == -1);
}

/* One pixel of any type as the word that a jf_image reads. */
JF_SHARED int32_t jf_convert(const jf_pixel_rule *rule, jf_pixel_type type, const void *pixels,
                             size_t index)
{
    switch (type) {
    case JF_INT8:
        return jf_convert_signed(rule, ((const int8_t *)pixels)[index]);
    case JF_UINT8:
        return jf_convert_unsigned(rule, ((const uint8_t *)pixels)[index]);
    case JF_INT16:
        return jf_convert_signed(rule, ((const int16_t *)pixels)[index]);
    case JF_INT64:
        return jf_convert_signed(rule, ((const int64_t *)pixels)[index]);
    case JF_UINT64:
        return jf_convert_unsigned(rule, ((const uint64_t *)pixels)[index]);
    case JF_FLOAT32:
        return jf_convert_real(rule, ((const float *)pixels)[index]);
    case JF_FLOAT64:
        return jf_convert_real(rule, ((const double *)pixels)[index]);
    default: /* read in place */
        return JF_ERROR_VALUE;
    }
}

JF_SHARED double jf_pixel_as_real(jf_pixel_type type, const void *pixels, size_t index)
{
    switch (type) {
    case JF_INT8:
        return ((const int8_t *)pixels)[index];
    case JF_UINT8:
        return ((const uint8_t *)pixels)[index];
    case JF_INT16:
        return ((const int16_t *)pixels)[index];
    case JF_UINT16:
        return ((const uint16_t *)pixels)[index];
    case JF_INT32:
        return ((const int32_t *)pixels)[index];
    case JF_UINT32:
        return ((const uint32_t *)pixels)[index];
    case JF_INT64:
        return (double)((const int64_t *)pixels)[index];
    case JF_UINT64:
        return (double)((const uint64_t *)pixels)[index];
    case JF_FLOAT32:
        return ((const float *)pixels)[index];
    default:
        return ((const double *)pixels)[index];
    }
}

/* For a pixel that jf_convert made an error, under a rule with a wrap. ADEiger's SignedData turns
 * the upper half of the counts negative; a bright neighbour tells such a count from a marker. */
JF_SHARED int32_t jf_unwrap(const jf_pixel_rule *rule, jf_pixel_type type, const void *pixels,
                            uint32_t width, uint32_t count, uint32_t index)
{
    const int32_t own = (int32_t)jf_pixel_as_real(type, pixels, index);
    const uint32_t beside[] = {index - 1, index + 1, index - width, index + width};
    for (int i = 0; own < -2 && i < 4; i++) {
        const double size = beside[i] < count ? fabs(jf_pixel_as_real(type, pixels, beside[i])) : 0;
        if (128 * size >= rule->wrap && 2 * size < rule->wrap)
            return jf_convert_signed(rule, own + rule->wrap);
    }
    return JF_ERROR_VALUE;
}

JF_SHARED uint32_t jf_stored_word(const jf_image *image, uint32_t index)
{
    return image->wide ? ((const uint32_t *)image->pixels)[index]
                       : ((const uint16_t *)image->pixels)[index];
}

JF_SHARED bool jf_word_is_valid(const jf_image *image, uint32_t word)
{
    return word - image->valid_from < image->valid_count;
}

JF_SHARED bool jf_word_is_saturated(const jf_image *image, uint32_t word)
{
    return word - image->saturated_from < image->saturated_count;
}

JF_SHARED int32_t jf_word_value(const jf_image *image, uint32_t word)
{
    return jf_word_is_valid(image, word)       ? (int32_t)word
           : jf_word_is_saturated(image, word) ? JF_SATURATED_VALUE
                                               : JF_ERROR_VALUE;
}

/* One pixel of the working image. */
JF_SHARED int32_t jf_image_value(const jf_image *image, uint32_t x, uint32_t y)
{
    const int32_t value = jf_word_value(image, jf_stored_word(image, y * image->width + x));
    return jf_bit(image->mask, image->pitch, x, y) ? JF_ERROR_VALUE : value;
}

JF_SHARED bool jf_is_valid(int32_t value)
{
    return value != JF_ERROR_VALUE && value != JF_SATURATED_VALUE;
}

#endif
