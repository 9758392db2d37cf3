/* The first pass of strip clustering: from dense readings or packed bytes to accepted strips. */
#ifndef JF_STAGES_STRIPS_MARKING_H
#define JF_STAGES_STRIPS_MARKING_H

#include <math.h>

#include "model/mask.h"
#include "stages/strips/backend.h"

#define JF_PAST_ANY_READING ((int64_t)1 << 32)

JF_SHARED uint32_t jf_highest_strip(uint32_t word)
{
#ifdef __CUDA_ARCH__
    return 31 - (uint32_t)__clz((int)word);
#else
    return 31 - (uint32_t)__builtin_clz(word);
#endif
}

JF_SHARED int64_t jf_real_reading(double value)
{
    const double whole = round(value);
    return whole > UINT32_MAX ? JF_PAST_ANY_READING : whole >= 0 ? (int64_t)whole : -1;
}

/* Negative, and so under every threshold, for NaN. */
JF_SHARED int64_t jf_strip_reading(jf_pixel_type type, const void *readings, uint32_t index)
{
    switch (type) {
    case JF_INT8:
        return ((const int8_t *)readings)[index];
    case JF_UINT8:
        return ((const uint8_t *)readings)[index];
    case JF_INT16:
        return ((const int16_t *)readings)[index];
    case JF_UINT16:
        return ((const uint16_t *)readings)[index];
    case JF_INT32:
        return ((const int32_t *)readings)[index];
    case JF_UINT32:
        return ((const uint32_t *)readings)[index];
    case JF_INT64:
        return ((const int64_t *)readings)[index];
    case JF_UINT64:
        return (int64_t)JF_MIN(((const uint64_t *)readings)[index], (uint64_t)INT64_MAX);
    case JF_FLOAT32:
        return jf_real_reading(((const float *)readings)[index]);
    default:
        return jf_real_reading(((const double *)readings)[index]);
    }
}

/* floor(noise · factor), for numbers that are not negative. */
JF_SHARED int64_t jf_strip_threshold(float noise, float factor)
{
    const float product = noise * factor;
    return product < (float)JF_PAST_ANY_READING ? (uint32_t)product : JF_PAST_ANY_READING;
}

JF_SHARED jf_strip_constants jf_constants_of(const jf_strip_event *event, uint32_t detector_strip)
{
    return event->constants ? event->constants[detector_strip] : event->rule.uniform;
}

JF_SHARED bool jf_strip_accepts(const jf_strip_event *event, uint32_t detector_strip,
                                int64_t reading)
{
    const jf_strip_constants own = jf_constants_of(event, detector_strip);
    return own.gain > 0 && reading >= jf_strip_threshold(own.noise, event->rule.threshold);
}

JF_SHARED uint32_t jf_screen_typed(const jf_strip_event *event, jf_pixel_type type, uint32_t first,
                                   uint32_t count)
{
    const int64_t least = event->rule.least_reading;
    const char *readings = (const char *)event->data;
    uint32_t passed = 0;
    for (uint32_t i = 0; i < count; i++)
        passed |= (uint32_t)(jf_strip_reading(type, readings, first + i) >= least) << i;
    return passed;
}

/* Sets aside most strips without loading their constants. A constant type gives each of the usual
 * ones a loop with no branch. */
JF_SHARED uint32_t jf_screen_strips(const jf_strip_event *event, uint32_t first, uint32_t count)
{
    switch (count == JF_WORD_STRIPS ? event->type : JF_PIXEL_TYPES) {
    case JF_UINT8:
        return jf_screen_typed(event, JF_UINT8, first, JF_WORD_STRIPS);
    case JF_INT16:
        return jf_screen_typed(event, JF_INT16, first, JF_WORD_STRIPS);
    case JF_UINT16:
        return jf_screen_typed(event, JF_UINT16, first, JF_WORD_STRIPS);
    case JF_INT32:
        return jf_screen_typed(event, JF_INT32, first, JF_WORD_STRIPS);
    case JF_UINT32:
        return jf_screen_typed(event, JF_UINT32, first, JF_WORD_STRIPS);
    default:
        return jf_screen_typed(event, event->type, first, count);
    }
}

/* Writes one word of a dense frame's bitmap. Returns that word's jf_strip_tally.too_wide. */
JF_SHARED uint32_t jf_mark_dense_word(const jf_strip_event *event, uint32_t word)
{
    const jf_strip_module module = event->modules[event->word_modules[word]];
    const uint32_t strip = (word - module.first_word) * JF_WORD_STRIPS;
    const uint32_t first = module.first_strip + strip;
    const uint32_t count = JF_MIN(module.strips - strip, (uint32_t)JF_WORD_STRIPS);
    uint32_t accepted = 0, too_wide = 0;
    for (uint32_t left = jf_screen_strips(event, first, count); left; left &= left - 1) {
        const uint32_t bit = jf_lowest_bit(left);
        const int64_t reading = jf_strip_reading(event->type, event->data, first + bit);
        if (reading > event->rule.most_reading)
            too_wide = JF_MAX(too_wide, ~(first + bit));
        else
            accepted |= (uint32_t)jf_strip_accepts(event, first + bit, reading) << bit;
    }
    event->accepted[word] = accepted;
    return too_wide;
}

/* Whether every group lies in the payload, and every strip in the channel, in ascending order. */
JF_SHARED bool jf_channel_is_sound(const jf_strip_event *event, jf_placed_channel channel)
{
    const uint8_t *buffer = (const uint8_t *)event->data;
    const uint32_t end = channel.offset + channel.length;
    const uint32_t strips = event->modules[channel.module].strips - channel.first;
    uint32_t at = channel.offset, next = 0;
    while (at + 2 <= end) {
        const uint32_t first = jf_logical_byte(buffer, at), count = jf_logical_byte(buffer, at + 1);
        if (count && (first < next || first + count > JF_MIN(strips, (uint32_t)JF_CHANNEL_STRIPS)))
            return false;
        next = count ? first + count : next;
        at += 2 + count;
    }
    return at == end;
}

/* Marks a sound channel's strips from `from` up to `to`, which are multiples of a word's, in a
 * bitmap that starts as zeros. */
JF_SHARED void jf_mark_channel(const jf_strip_event *event, jf_placed_channel channel,
                               uint32_t from, uint32_t to)
{
    const uint8_t *buffer = (const uint8_t *)event->data;
    const jf_strip_module module = event->modules[channel.module];
    const uint32_t origin = module.first_strip + channel.first;
    uint32_t *words = event->accepted + module.first_word + channel.first / JF_WORD_STRIPS;
    for (uint32_t at = channel.offset; at < channel.offset + channel.length;) {
        const uint32_t first = jf_logical_byte(buffer, at), count = jf_logical_byte(buffer, at + 1);
        for (uint32_t strip = JF_MAX(first, from); strip < JF_MIN(first + count, to); strip++) {
            const uint32_t reading = jf_logical_byte(buffer, at + 2 + strip - first);
            if (!jf_strip_accepts(event, origin + strip, reading))
                continue;
            event->unpacked[origin + strip] = (uint8_t)reading;
            words[strip / JF_WORD_STRIPS] |= 1U << strip % JF_WORD_STRIPS;
        }
        at += 2 + count;
    }
}

#endif
