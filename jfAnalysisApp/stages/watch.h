/* Looks at the pixels of the learnt mask on every frame, for signs that they are well again. */
#ifndef JF_STAGES_WATCH_H
#define JF_STAGES_WATCH_H

#include "stages/pixels.h"

/* The masked verdicts on the 32 pixels of a bitmap word. */
typedef struct jf_watched_word {
    uint32_t place;
    uint32_t error, hot, dead;
    uint32_t other;    /* which only a review withdraws */
    uint32_t released; /* the sums still speak against these, but they have been well since */
} jf_watched_word;

/* It lives, unchanged, while any frame is in flight. */
typedef struct jf_watch_list {
    const jf_watched_word *words; /* by place */
    uint32_t count;
    int32_t version; /* another list has another, and none has 0 */
} jf_watch_list;

/* The pixels of one word of the list that a frame shows in another state than the list does. */
typedef struct jf_sign {
    uint32_t word, pixels;
} jf_sign;

/* Whether half of the valid pixels two steps away, which a small cluster does not reach, lie in a
 * range of counts. */
JF_SHARED bool jf_half_around_lie_in(const jf_image *image, uint32_t x, uint32_t y, double least,
                                     double most)
{
    uint32_t valid = 0, inside = 0;
    for (uint32_t step = 0; step < 9; step++) {
        const uint32_t column = x + step % 3 * 2 - 2, row = y + step / 3 * 2 - 2; /* may wrap */
        if (step == 4 || column >= image->width || row >= image->height)
            continue;
        const int32_t value = jf_image_value(image, column, row);
        valid += jf_is_valid(value);
        inside += jf_is_valid(value) && value >= least && value <= most;
    }
    return valid > 0 && 2 * inside >= valid;
}

JF_SHARED bool jf_looks_well(const jf_image *image, uint32_t x, uint32_t y, bool is_hot)
{
    const int32_t value = jf_image_value(image, x, y);
    if (!jf_is_valid(value))
        return false;
    return is_hot ? jf_half_around_lie_in(image, x, y, value - sqrt(fmax((double)value, 0.0)) - 1,
                                          INFINITY)
                  : value > 0 && jf_half_around_lie_in(image, x, y, -INFINITY, value);
}

/* Those that look well though they are masked, or the reverse. */
JF_SHARED uint32_t jf_contrary_pixels(const jf_image *image, const jf_watched_word *word)
{
    const uint32_t left = word->place % image->pitch * 32, y = word->place / image->pitch;
    uint32_t well = 0;
    for (uint32_t bits = word->error; bits; bits &= bits - 1)
        if (jf_image_value(image, left + jf_lowest_bit(bits), y) != JF_ERROR_VALUE)
            well |= bits & -bits;
    for (uint32_t bits = word->hot | word->dead; bits; bits &= bits - 1)
        if (jf_looks_well(image, left + jf_lowest_bit(bits), y, (word->hot & bits & -bits) != 0))
            well |= bits & -bits;
    return well ^ word->released;
}

/* The word at a place, or NULL. */
JF_SHARED const jf_watched_word *jf_watched_at(const jf_watch_list *list, uint32_t place)
{
    uint32_t first = 0;
    for (uint32_t end = list->count; first < end;) {
        const uint32_t middle = (first + end) / 2;
        if (list->words[middle].place < place)
            first = middle + 1;
        else
            end = middle;
    }
    return first < list->count && list->words[first].place == place ? &list->words[first] : NULL;
}

#endif
