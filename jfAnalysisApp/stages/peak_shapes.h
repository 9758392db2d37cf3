/* The shapes of the peaks that stand in the defect sums. A review counts them, to learn how much
 * like a hot pixel a spot of this scene may look. */
#ifndef JF_STAGES_PEAK_SHAPES_H
#define JF_STAGES_PEAK_SHAPES_H

#include "stages/surroundings.h"

/* A peak may have several. The first few are those of a sharp one, which spills: it has the shape k
 * if its spill is under 2^k / 16 of its height, and under no lesser such share. */
enum {
    JF_SHARP_SHAPES = 5,
    JF_CLEAN_SHAPE = JF_SHARP_SHAPES,
    JF_BROAD_SHAPE,
    JF_SPOT_SHAPE,     /* sharp, and no pair of hot pixels */
    JF_STANDING_SHAPE, /* the same, and it owes its spill to no passing spot */
    JF_SHAPES
};

/* Only such a pixel can have a shape. */
JF_SHARED bool jf_is_often_lit(const jf_pixel_sums *pixel, int64_t seen)
{
    return pixel->lit >= 2 && 4 * (int64_t)pixel->lit > seen;
}

/* Wherever in its pixel a sharp spot lies, it leaves the two farther sides nearly empty. */
JF_SHARED bool jf_is_broad(const jf_outline *outline)
{
    const double *side = outline->side;
    return fmin(side[0], side[1]) + fmin(side[2], side[3]) - 3 * outline->noise >
           outline->height / 16;
}

/* A spot 0.2 pixel wide spills an 80th of its height along each axis. `noises` allows for chance.
 */
JF_SHARED bool jf_spills_both_ways(const jf_outline *outline, int noises)
{
    const double *side = outline->side;
    return fmin(side[0] + side[1], side[2] + side[3]) + noises * outline->noise >
           outline->height / 100;
}

/* Of a pixel whose sides were all seen. */
JF_SHARED bool jf_has_lit_side(const jf_learnt *learnt, uint32_t index)
{
    return !jf_is_lit_on_at_most(learnt, index - 1, 1) ||
           !jf_is_lit_on_at_most(learnt, index + 1, 1) ||
           !jf_is_lit_on_at_most(learnt, index - learnt->width, 1) ||
           !jf_is_lit_on_at_most(learnt, index + learnt->width, 1);
}

JF_SHARED uint32_t jf_sharp_shapes(const jf_learnt *learnt, const jf_outline *outline,
                                   uint32_t index)
{
    int shape = 0;
    while (16 * outline->spill >= (1 << shape) * outline->height)
        if (++shape == JF_SHARP_SHAPES)
            return 0;
    if (!jf_spills_both_ways(outline, 5))
        return 1U << shape;
    return 1U << shape | 1U << JF_SPOT_SHAPE |
           (jf_has_lit_side(learnt, index) ? 1U << JF_STANDING_SHAPE : 0);
}

/* A bit for each shape that a pixel has: none unless it is a peak. */
JF_SHARED uint32_t jf_shapes_at(const jf_learnt *learnt, uint32_t index)
{
    const jf_pixel_sums *pixel = &learnt->pixels[index];
    if (pixel->lit == 0 || !jf_is_often_lit(pixel, jf_seen_at(learnt, index)))
        return 0;
    const uint32_t x = index % learnt->width, y = index / learnt->width;
    const jf_border border = jf_border_of(learnt, x, y);
    if (border.unseen > 0 || border.most >= jf_mean_of(learnt, index))
        return 0;
    const jf_outline outline = jf_outline_at(learnt, x, y);
    const uint32_t broad = jf_is_broad(&outline) ? 1U << JF_BROAD_SHAPE : 0;
    if (outline.spills)
        return broad | jf_sharp_shapes(learnt, &outline, index);
    return broad | (4 * outline.spill < outline.height ? 1U << JF_CLEAN_SHAPE : 0);
}

#endif
