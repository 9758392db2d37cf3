/* The arithmetic of the defect sums: what one frame adds to a cell and to a pixel. */
#ifndef JF_STAGES_LEARNING_H
#define JF_STAGES_LEARNING_H

#include "stages/defects.h"
#include "stages/spots.h"

typedef struct jf_lit_rule {
    float sigma, margin;
} jf_lit_rule;

/* What one frame says of one cell of a usable ring. */
typedef struct jf_cell_levels {
    int32_t level, local_level;
    float threshold;
} jf_cell_levels;

/* What chance gives a ring's pixels, summed over those that are not stuck. */
typedef struct jf_chance {
    uint64_t lit, seen;
    int64_t counts; /* at most one a frame from each, so that spots add little */
} jf_chance;

/* The sums, where the back end keeps them. */
typedef struct jf_learnt {
    uint32_t width, height, pitch;
    const uint32_t *mask, *cell_of;
    jf_cell_sums *cells;
    jf_pixel_sums *pixels;
    int32_t highest; /* the count that saturates; only a review needs it */
} jf_learnt;

JF_SHARED jf_cell_levels jf_levels_of(jf_lit_rule rule, int32_t ring_median, int32_t ring_mad,
                                      uint32_t cell_count, int32_t cell_median)
{
    const bool usable = cell_count >= JF_MIN_CELL_PIXELS;
    jf_cell_levels cell;
    cell.level = JF_MAX(ring_median, usable ? cell_median : 0);
    cell.local_level = usable ? cell_median : ring_median;
    const float noise = fmaxf(sqrtf((float)JF_MAX(cell.level, 0)), 1.4826F * (float)ring_mad);
    cell.threshold = fmaf(rule.sigma, noise, (float)cell.level) + rule.margin;
    return cell;
}

JF_SHARED void jf_cell_sums_add(jf_cell_sums *sums, int64_t frames, int64_t level,
                                int64_t local_level)
{
    sums->frames += frames;
    sums->level += level;
    sums->local_level += local_level;
}

JF_SHARED void jf_pixel_sums_add(jf_pixel_sums *sums, const jf_pixel_sums *more)
{
    sums->value += more->value;
    sums->error_level += more->error_level;
    sums->lit += more->lit;
    sums->errors += more->errors;
    sums->usable_errors += more->usable_errors;
}

/* A pixel's sums have one writer at a time. A GPU's atomic addition is used because it does not
 * wait for memory. */
JF_SHARED void jf_count_one(uint32_t *count)
{
#ifdef __CUDA_ARCH__
    atomicAdd(count, 1);
#else
    ++*count;
#endif
}

JF_SHARED void jf_add_to(int64_t *sum, int64_t term)
{
#ifdef __CUDA_ARCH__
    atomicAdd((unsigned long long *)sum, (unsigned long long)term);
#else
    *sum += term;
#endif
}

/* Adds one unmasked pixel of one frame; `cell` is NULL in an unusable ring. Most frames touch only
 * `recent`, the 16 bits of V that have not yet been carried into the pixel's wide sums. */
JF_SHARED void jf_learn_pixel(const jf_cell_levels *cell, int32_t value, uint16_t *recent,
                              jf_pixel_sums *sums)
{
    if (value == JF_ERROR_VALUE) {
        jf_count_one(&sums->errors);
        if (cell) {
            jf_count_one(&sums->usable_errors);
            jf_add_to(&sums->error_level, cell->level);
        }
    } else if (cell) {
        const int64_t total = (int64_t)*recent + value;
        const bool fits = total >= 0 && total <= UINT16_MAX;
        *recent = fits ? (uint16_t)total : 0;
        if (!fits)
            jf_add_to(&sums->value, total);
        if (value == JF_SATURATED_VALUE || (float)value > cell->threshold)
            jf_count_one(&sums->lit);
    }
}

JF_SHARED int64_t jf_seen(const jf_cell_sums *cell, const jf_pixel_sums *pixel)
{
    return cell->frames - pixel->usable_errors;
}

JF_SHARED void jf_chance_add(jf_chance *chance, const jf_cell_sums *cell,
                             const jf_pixel_sums *pixel)
{
    const int64_t seen = jf_seen(cell, pixel);
    if (seen > 0 && 2 * (int64_t)pixel->lit <= seen) {
        chance->lit += pixel->lit;
        chance->seen += (uint64_t)seen;
        chance->counts += JF_MIN(pixel->value, seen);
    }
}

JF_SHARED bool jf_is_lit_on_at_most(const jf_learnt *learnt, uint32_t index, int64_t eighths)
{
    const jf_pixel_sums *pixel = &learnt->pixels[index];
    return 8 * (int64_t)pixel->lit <=
           eighths * jf_seen(&learnt->cells[learnt->cell_of[index]], pixel);
}

JF_SHARED bool jf_is_mostly_lit(const jf_learnt *learnt, uint32_t index)
{
    return !jf_is_lit_on_at_most(learnt, index, 4);
}

JF_SHARED bool jf_is_steady(const jf_learnt *learnt, uint32_t index)
{
    return !jf_is_lit_on_at_most(learnt, index, 7);
}

#endif
