/* Single photons: the 3 x 3 clusters of a pedestal-subtracted frame. */
#ifndef JF_STAGES_JUNGFRAU_PHOTONS_H
#define JF_STAGES_JUNGFRAU_PHOTONS_H

#include "stages/jungfrau/jungfrau.h"

typedef struct jf_photon_plan {
    bool is_raw;
    jf_raw_layout layout; /* of a raw frame */
    jf_pixel_type type;   /* of any other, as are the next two lines */
    double least, most;
    uint32_t offset_x, offset_y;
    uint32_t width, height; /* of a raw frame's grid, or of the frame */
    uint32_t mask_pitch;
    float sigmas, noise;
    uint32_t limit;
} jf_photon_plan;

/* What the search reads. The last two may be NULL where the plan does not need them. */
typedef struct jf_photon_source {
    const void *pixels;
    const uint32_t *mask; /* a bitmap of the frame, or of the converted one */
    const jf_raw_constants *constants;
    const float *noise;
} jf_photon_source;

JF_BEGIN_C

/* `layout` is NULL unless the frame is raw. */
bool jf_photon_plan_make(jf_photon_plan *plan, const jf_config *config, const jf_frame *frame,
                         const jf_raw_layout *layout, jf_error *error);

JF_END_C

/* In ADU of G0, whatever the word's stage. */
JF_SHARED float jf_raw_signal(const jf_photon_plan *plan, const jf_photon_source *source,
                              uint32_t index)
{
    const uint32_t word = ((const uint16_t *)source->pixels)[index];
    const jf_raw_constants *pixel = source->constants + index;
    if (word <= JF_MOST_READING)
        return (float)(int32_t)word - pixel->pedestal;
    const float signal =
        jf_any_word_kev(word, pixel, jf_raw_pixels(plan->layout.raw)) * pixel->gain;
    return fabsf(signal) < INFINITY ? signal : NAN;
}

/* A pixel's value before the mask; NaN if it has none. */
JF_SHARED float jf_photon_signal(const jf_photon_plan *plan, const jf_photon_source *source,
                                 uint32_t x, uint32_t y)
{
    if (plan->is_raw)
        return jf_raw_signal(plan, source, jf_raw_index(&plan->layout, x, y));
    const double value = jf_pixel_as_real(plan->type, source->pixels, y * plan->width + x);
    return value >= plan->least && value <= plan->most ? (float)value : NAN;
}

JF_SHARED uint32_t jf_photon_place(const jf_photon_plan *plan, const jf_raw_axis *axis, uint32_t at)
{
    return plan->is_raw ? jf_raw_place(axis, at) : at;
}

/* The block around (x, y) ends with the frame, and with the module. */
JF_SHARED float jf_photon_value(const jf_photon_plan *plan, const jf_photon_source *source,
                                uint32_t x, uint32_t y, uint32_t number)
{
    const uint32_t at_x = x + number % 3 - 1, at_y = y + number / 3 - 1;
    if (at_x >= plan->width || at_y >= plan->height ||
        (plan->is_raw && ((at_x ^ x) >= JF_MODULE_WIDTH || (at_y ^ y) >= JF_MODULE_HEIGHT)))
        return 0;
    const float signal = jf_photon_signal(plan, source, at_x, at_y);
    const bool is_masked =
        jf_bit(source->mask, plan->mask_pitch, jf_photon_place(plan, &plan->layout.x, at_x),
               jf_photon_place(plan, &plan->layout.y, at_y));
    return is_masked || isnan(signal) ? 0 : signal;
}

JF_SHARED jf_photon jf_photon_at(const jf_photon_plan *plan, const jf_photon_source *source,
                                 uint32_t x, uint32_t y)
{
    jf_photon photon = {plan->offset_x + jf_photon_place(plan, &plan->layout.x, x),
                        plan->offset_y + jf_photon_place(plan, &plan->layout.y, y),
                        0,
                        {0}};
    for (uint32_t i = 0; i < JF_PHOTON_PIXELS; i++) {
        photon.values[i] = jf_photon_value(plan, source, x, y, i);
        photon.sum += photon.values[i];
    }
    return photon;
}

JF_SHARED float jf_photon_threshold(const jf_photon_plan *plan, const jf_photon_source *source,
                                    uint32_t x, uint32_t y)
{
    return plan->sigmas *
           (plan->noise > 0 ? plan->noise : source->noise[jf_raw_index(&plan->layout, x, y)]);
}

/* The largest of nine values that exceed three thresholds together exceeds a third of one. */
JF_SHARED bool jf_may_be_photon(const jf_photon_plan *plan, const jf_photon_source *source,
                                uint32_t x, uint32_t y)
{
    return jf_photon_signal(plan, source, x, y) > 0.333F * jf_photon_threshold(plan, source, x, y);
}

JF_SHARED bool jf_is_photon(const jf_photon_plan *plan, const jf_photon_source *source, uint32_t x,
                            uint32_t y)
{
    const jf_photon block = jf_photon_at(plan, source, x, y);
    const float centre = block.values[JF_PHOTON_CENTRE];
    const float threshold = jf_photon_threshold(plan, source, x, y);
    bool is_largest = true;
    for (int i = 0; i < JF_PHOTON_PIXELS; i++)
        is_largest &= i < JF_PHOTON_CENTRE ? block.values[i] < centre : block.values[i] <= centre;
    return is_largest && (centre > threshold || block.sum > 3 * threshold);
}

#endif
