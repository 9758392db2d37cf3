/* An EIGER writes all ones in its gaps, in its flagged pixels and where it overflows. Only an
 * overflow lies inside a spot, so overflows are sought from the strong pixels inwards, and no stage
 * has to read the whole frame for them. */
#ifndef JF_STAGES_OVERFLOWS_H
#define JF_STAGES_OVERFLOWS_H

#include "stages/sides.h"
#include "stages/watch.h"

/* A gap is probed for farther than any is wide, so only a path along it stays inside. */
enum { JF_GAP_STRIDE = 4, JF_GAP_REACH = 61, JF_LEAST_GAP_REACH = 8 };

typedef struct jf_overflow_search {
    jf_image image;
    jf_watch_list learnt;
    int32_t wing; /* the least count beside an overflow */
    const uint32_t *strong;
    uint32_t *overflowed; /* a bitmap, which may be `strong` */
} jf_overflow_search;

/* A mask names the detector's flagged pixels. Without one, any of them may lie in a spot, so that
 * must be bright enough to overflow. */
JF_SHARED int32_t jf_bright_wing(int32_t highest)
{
    return JF_MIN(highest / 16, 512);
}

static inline int32_t jf_overflow_wing(const jf_pixel_rule *rule, bool has_mask)
{
    return has_mask ? 0 : jf_bright_wing(rule->highest);
}

JF_SHARED uint32_t jf_room_to(uint32_t width, uint32_t height, jf_pixel from, int side)
{
    const uint32_t place = side < 2 ? from.x : from.y, size = side < 2 ? width : height;
    return side % 2 ? size - 1 - place : place;
}

JF_SHARED bool jf_reads_all_ones(const jf_image *image, jf_pixel at)
{
    return jf_stored_word(image, at.y * image->width + at.x) ==
           (image->wide ? UINT32_MAX : UINT16_MAX);
}

/* Or in a module that cannot be read. */
JF_SHARED bool jf_lies_in_gap(const jf_image *image, jf_pixel at)
{
    for (int side = 0; side < JF_SIDES; side++) {
        const uint32_t room = jf_room_to(image->width, image->height, at, side);
        bool runs_on = room >= JF_LEAST_GAP_REACH;
        for (uint32_t steps = 1; runs_on && steps <= JF_GAP_REACH; steps += JF_GAP_STRIDE)
            runs_on = jf_reads_all_ones(image, jf_step_to(at, side, JF_MIN(steps, room)));
        if (runs_on)
            return true;
    }
    return false;
}

JF_SHARED bool jf_may_have_overflowed(const jf_overflow_search *search, jf_pixel at)
{
    const jf_image *image = &search->image;
    if (!jf_reads_all_ones(image, at) || jf_bit(image->mask, image->pitch, at.x, at.y) ||
        jf_lies_in_gap(image, at))
        return false;
    const jf_watched_word *known = jf_watched_at(&search->learnt, at.y * image->pitch + at.x / 32);
    return !known || !((known->error & ~known->released) >> at.x % 32 & 1);
}

/* False if another thread, or another way in, came first. */
JF_SHARED bool jf_claim_overflow(const jf_overflow_search *search, jf_pixel at)
{
    uint32_t *word = &search->overflowed[at.y * search->image.pitch + at.x / 32];
    const uint32_t bit = 1U << at.x % 32;
#ifdef __CUDA_ARCH__
    return !(atomicOr(word, bit) & bit);
#else
    return !(__atomic_fetch_or(word, bit, __ATOMIC_RELAXED) & bit);
#endif
}

/* Marks the overflows in line with one strong pixel, and counts those that were not yet marked. */
JF_SHARED uint32_t jf_mark_overflows_beside(const jf_overflow_search *search, uint32_t x,
                                            uint32_t y)
{
    const jf_image *image = &search->image;
    const jf_pixel wing = {x, y};
    uint32_t count = 0;
    if (jf_image_value(image, x, y) < search->wing)
        return 0;
    for (int side = 0; side < JF_SIDES; side++)
        for (uint32_t steps = 1; steps <= JF_GAP_REACH; steps++) {
            const jf_pixel at = jf_step_to(wing, side, steps);
            if (at.x >= image->width || at.y >= image->height ||
                jf_word_is_valid(image, jf_stored_word(image, at.y * image->width + at.x)))
                break;
            if (jf_may_have_overflowed(search, at))
                count += jf_claim_overflow(search, at);
            else if (jf_image_value(image, at.x, at.y) != JF_SATURATED_VALUE)
                break;
        }
    return count;
}

#endif
