/* What a peak's brightest pixel tells, before the peak is summed: whether a pixel of all ones
 * beside it has overflowed, and whether it is itself no part of a spot. */
#ifndef JF_STAGES_BRIGHTEST_H
#define JF_STAGES_BRIGHTEST_H

#include "stages/overflows.h"
#include "stages/shoebox.h"

typedef struct jf_peak_pixel {
    int32_t column, row, value;
} jf_peak_pixel;

/* Of the valid ones. Its value is -1 if there is none, and is cut off far above any threshold. */
JF_SHARED jf_peak_pixel jf_brightest_of(const jf_integrate_plan *plan, const jf_shoebox *box)
{
    int32_t most = -4096;
    JF_FOR_OWN_ROWS (box, number) {
        for (uint64_t bits = jf_readable_in(box, number, JF_PEAK); bits; bits &= bits - 1) {
            const int32_t column = JF_LOWEST_BIT(bits);
            const int32_t value = jf_shoebox_value(plan, box, column, number);
            const int32_t key =
                JF_MIN(JF_MAX(value, 0), INT32_MAX >> 12) << 12 | number << 6 | column;
            most = jf_is_valid(value) ? JF_MAX(most, key) : most;
        }
    }
    most = jf_team_most(most);
    const jf_peak_pixel brightest = {most & 63, most >> 6 & 63, most >> 12};
    return brightest;
}

JF_SHARED bool jf_may_overflow(const jf_image *image, jf_peak_pixel brightest)
{
    const int32_t highest = (int32_t)(image->valid_from + image->valid_count - 1);
    return image->overflows && (brightest.value < 0 || brightest.value >= jf_bright_wing(highest));
}

/* For a pixel that is readable but not valid, in a peak that may overflow. */
JF_SHARED bool jf_has_overflowed(const jf_integrate_plan *plan, const jf_shoebox *box,
                                 int32_t column, int32_t row)
{
    const jf_pixel at = jf_pixel_in_image(plan, box, column, row);
    return jf_reads_all_ones(&plan->image, at) && !jf_lies_in_gap(&plan->image, at);
}

/* The valid pixels that share a side with one. */
JF_SHARED jf_moments jf_pixels_beside(const jf_integrate_plan *plan, const jf_shoebox *box,
                                      jf_peak_pixel pixel)
{
    const uint64_t own = (uint64_t)1 << pixel.column;
    jf_moments beside = {0, 0, 0};
    JF_FOR_OWN_ROWS (box, number) {
        const int32_t down = number - pixel.row;
        const uint64_t sides = down == 0 ? own << 1 | own >> 1 : down * down == 1 ? own : 0;
        for (uint64_t bits = sides & JF_OWN_ROW(box, number)->of[JF_READABLE]; bits;
             bits &= bits - 1) {
            const int32_t value = jf_shoebox_value(plan, box, JF_LOWEST_BIT(bits), number);
            if (jf_is_valid(value))
                beside.count++, beside.sum += value;
        }
    }
    beside.count = (int32_t)jf_team_sum(beside.count), beside.sum = jf_team_sum(beside.sum);
    return beside;
}

/* A pixel that spills far less than a spot's brightest does is hot, or was struck, and is taken out
 * of the shoebox. Any other that is clearly lit tells how much spots spill. */
JF_SHARED void jf_judge_brightest(jf_partial *own, const jf_integrate_plan *plan, jf_shoebox *box,
                                  jf_peak_pixel brightest)
{
    const float gain = (float)plan->gain, background = (float)jf_background_of(own);
    const float noise = gain * (JF_MAX(background, 0) + gain) + own->noise;
    const float height = (float)brightest.value - background;
    if (height < 0 || height * height < 25 * noise)
        return;
    const jf_moments beside = jf_pixels_beside(plan, box, brightest);
    if (beside.count < 2)
        return;
    const float spilt = (float)beside.sum / (float)beside.count - background;
    const float least = (float)jf_least_spill_at(&plan->shape, box->x, box->y) * height;
    const float lack = least - spilt;
    if (least == 0 || lack < 0 || lack * lack * (float)beside.count < 9 * (noise + gain * least))
        own->spill = JF_MIN(JF_MAX(spilt / height, 1e-3F), 1);
    else if (brightest.row % JF_TEAM_SIZE == JF_TEAM_MEMBER)
        JF_OWN_ROW(box, brightest.row)->of[JF_READABLE] &= ~((uint64_t)1 << brightest.column);
}

#endif
