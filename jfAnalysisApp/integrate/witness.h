/* What a whole reflection says of the rocking curve and of the spot's shape, once it is fitted. */
#ifndef JF_INTEGRATE_WITNESS_H
#define JF_INTEGRATE_WITNESS_H

#include "integrate/rocking.h"
#include "integrate/shape_witness.h"
#include "integrate/slices.h"

typedef struct jf_witness {
    jf_rocking_witness of_rocking; /* with a slope of 0 if it is too weak */
    jf_shape_witness of_shape;
    bool tells_of_shape;
} jf_witness;

/* A contrast is a weighted sum of the frames' counts, less what the curve expects of it. */
JF_SHARED void jf_add_to_contrast(jf_uncertain *sum, const jf_slice *own, double weight,
                                  double full)
{
    sum->value += weight * (own->counts.value / full - own->share);
    sum->variance += jf_square(weight / full) * own->counts.variance;
}

/* Each contrast's weights make it blind to the intensity. The slope starts at 0. */
JF_SHARED void jf_witness_rocking(jf_rocking_witness *witness, const jf_joining *all)
{
    const double full = all->fit.value, far = 2.75;
    double mean_share = 0, mean_shift = 0, lever = 0;
    JF_FOR_EACH_SLICE (all, own) {
        mean_share += own->share * own->share / all->partiality;
        mean_shift += own->share * own->by_centre / all->partiality;
    }
    jf_uncertain width = {0, 0}, tails = {0, 0}, shift = {0, 0};
    JF_FOR_EACH_SLICE (all, own) {
        witness->slope += (own->share - mean_share) * own->by_width;
        lever += (own->by_centre - mean_shift) * own->by_centre;
        jf_add_to_contrast(&width, own, own->share - mean_share, full);
        jf_add_to_contrast(&shift, own, own->by_centre - mean_shift, full);
        jf_add_to_contrast(&tails, own, own->offset > far, full);
    }
    lever = fmax(lever, 1e-9);
    witness->excess = width.value, witness->noise = width.variance;
    witness->tails = tails.value, witness->tails_noise = tails.variance;
    witness->shift = shift.value / lever;
    witness->shift_noise = (shift.variance + 1e-6) / jf_square(lever);
}

/* Only as far as learning reads it. */
JF_SHARED void jf_stack_on(jf_partial *stack, const jf_partial *own)
{
    stack->around += stack->around_pixels * jf_background_of(own);
    stack->noise += own->noise;
    for (int i = 0; i < JF_RIDGES; i++)
        stack->ridges[i].height += own->ridges[i].height;
    for (size_t n = 0; n < JF_COUNT(own->net); n++)
        stack->net[n] += own->net[n];
    for (size_t n = 0; n < JF_COUNT(own->leak); n++)
        stack->leak[n] += own->leak[n];
    stack->x += own->x, stack->y += own->y;
    stack->xx += own->xx, stack->xy += own->xy, stack->yy += own->yy, stack->rim += own->rim;
}

/* Its fullest frames as one, since a thin frame alone has too few counts to learn from. */
JF_SHARED jf_partial jf_stack_frames(const jf_joining *all)
{
    const jf_slice *fullest = all->slices;
    JF_FOR_EACH_SLICE (all, own)
        fullest = own->share > fullest->share ? own : fullest;
    jf_partial stack = *fullest->partial;
    JF_FOR_EACH_SLICE (all, own)
        if (own != fullest && own->share > 0.3 * fullest->share && jf_can_be_summed(own->partial) &&
            fabsf(own->partial->share - stack.share) < 0.005F)
            jf_stack_on(&stack, own->partial);
    return stack;
}

#endif
