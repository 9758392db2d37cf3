/* What a whole reflection says of the rocking curve and of the spot's shape. */
#include "base/algebra.h"
#include "integrate/slices.h"

/* A weighted sum of the frames' counts, less what the curve expects of it. */
typedef struct contrast {
    double value, variance;
} contrast;

static void add_to_contrast(contrast *sum, const jf_slice *own, double weight, double full)
{
    sum->value += weight * (own->counts.value / full - own->share);
    sum->variance += jf_square(weight / full) * own->counts.variance;
}

/* Each contrast's weights make it blind to the intensity. */
void jf_bear_witness(const jf_joining *all, jf_rocking_witness *witness)
{
    const double full = all->fit.value, far = 2.75;
    double mean_share = 0, mean_shift = 0, lever = 0;
    JF_FOR_EACH_SLICE (all, own) {
        mean_share += own->share * own->share / all->partiality;
        mean_shift += own->share * own->by_centre / all->partiality;
    }
    contrast width = {0, 0}, tails = {0, 0}, shift = {0, 0};
    JF_FOR_EACH_SLICE (all, own) {
        witness->slope += (own->share - mean_share) * own->by_width;
        lever += (own->by_centre - mean_shift) * own->by_centre;
        add_to_contrast(&width, own, own->share - mean_share, full);
        add_to_contrast(&shift, own, own->by_centre - mean_shift, full);
        add_to_contrast(&tails, own, own->offset > far, full);
    }
    lever = fmax(lever, 1e-9);
    witness->excess = width.value, witness->noise = width.variance;
    witness->tails = tails.value, witness->tails_noise = tails.variance;
    witness->shift = shift.value / lever;
    witness->shift_noise = (shift.variance + 1e-6) / jf_square(lever);
}

/* Only as far as learning reads it. */
static void stack_on(jf_partial *stack, const jf_partial *own)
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

/* A thin frame alone has too few counts to learn from. */
void jf_stack_frames(const jf_joining *all, jf_partial *stack)
{
    const jf_slice *fullest = all->slices;
    JF_FOR_EACH_SLICE (all, own)
        fullest = own->share > fullest->share ? own : fullest;
    *stack = *fullest->partial;
    JF_FOR_EACH_SLICE (all, own)
        if (own != fullest && own->share > 0.3 * fullest->share && jf_can_be_summed(own->partial) &&
            fabsf(own->partial->share - stack->share) < 0.005F)
            stack_on(stack, own->partial);
}
