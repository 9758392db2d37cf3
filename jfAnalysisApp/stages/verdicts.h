/* The arithmetic of defect learning: one cell of one frame, and one pixel's verdict. */
#ifndef JF_STAGES_VERDICTS_H
#define JF_STAGES_VERDICTS_H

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

/* A ring's lit and seen counts, over its pixels that are not stuck. */
typedef struct jf_chance {
    uint64_t lit, seen;
} jf_chance;

typedef struct jf_verdict_rule {
    uint64_t frames;
    int32_t min_frames;
    bool well_spaced;
    bool swept; /* the frames' angles span enough for most spots to have come and gone */
    uint32_t patch_pixels;
    double dead_bar;           /* ln(N/α) */
    const uint32_t *least_lit; /* K, for each ring */
} jf_verdict_rule;

enum { JF_VERDICT_BITS = 3 };

/* The verdicts on the 32 pixels of a bitmap word: bits[i] holds bit i of each. They stay packed,
 * since there can be millions: every pixel of a gap that has no mask. */
typedef struct jf_verdict_word {
    uint32_t place; /* in a bitmap of the frame */
    uint32_t bits[JF_VERDICT_BITS];
} jf_verdict_word;

/* The sums, where the back end keeps them. */
typedef struct jf_learnt {
    uint32_t width, height, pitch;
    const uint32_t *mask, *cell_of;
    jf_cell_sums *cells;
    jf_pixel_sums *pixels;
} jf_learnt;

JF_BEGIN_C

/* K: the least count that chance reaches with a probability of at most `bound`. */
uint32_t jf_least_lit(jf_chance chance, uint64_t frames, double bound);

JF_END_C

JF_SHARED uint32_t jf_judged_pixels(const jf_verdict_word *word)
{
    return word->bits[0] | word->bits[1] | word->bits[2];
}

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
    }
}

/* A logarithm from basic operations alone, because libraries differ in the last bit. */
JF_SHARED double jf_log(double x)
{
    int exponent;
    const double mantissa = frexp(x * 1.4142135623730951, &exponent) * 1.4142135623730951;
    const double z = (mantissa - 1) / (mantissa + 1);
    double series = 0;
    for (int odd = 23; odd > 0; odd -= 2)
        series = series * z * z + 1.0 / odd;
    return 2 * z * series + (exponent - 1) * 0.6931471805599453;
}

/* X: the counts that a sound pixel is sure to exceed, allowing for a median above the mean. */
JF_SHARED double jf_expected_counts(const jf_cell_sums *cell)
{
    return (double)cell->local_level - (double)cell->frames / 3;
}

JF_SHARED bool jf_is_dead(const jf_verdict_rule *rule, const jf_cell_sums *cell,
                          const jf_pixel_sums *pixel)
{
    if (pixel->errors > 0 || cell->frames < rule->min_frames ||
        2 * pixel->value > cell->local_level)
        return false;
    const double expected = jf_expected_counts(cell), found = (double)JF_MAX(pixel->value, 0);
    return expected > found &&
           expected - found + (found > 0 ? found * jf_log(found / expected) : 0) >= rule->dead_bar;
}

/* A cell's sums, with Λ no higher than the median of its ring's. A Bragg spot can fill most of a
 * small cell and lift its median, and the pixels beside the spot must not look dark for that. */
JF_SHARED jf_cell_sums jf_capped_cell(const jf_learnt *learnt, uint32_t cell)
{
    const jf_cell_sums *ring = &learnt->cells[cell - cell % JF_SECTORS];
    jf_cell_sums capped = learnt->cells[cell];
    for (int i = 0; i < JF_SECTORS; i++) {
        int at_most = 0;
        for (int j = 0; j < JF_SECTORS; j++)
            at_most += ring[j].local_level <= ring[i].local_level;
        if (at_most > JF_SECTORS / 2)
            capped.local_level = JF_MIN(capped.local_level, ring[i].local_level);
    }
    return capped;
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

JF_SHARED bool jf_is_persistent(const jf_verdict_rule *rule, const jf_learnt *learnt,
                                uint32_t index)
{
    const uint32_t cell = learnt->cell_of[index];
    const int64_t lit = learnt->pixels[index].lit;
    const int64_t seen = jf_seen(&learnt->cells[cell], &learnt->pixels[index]);
    const int64_t needed = JF_MAX(rule->least_lit[cell / JF_SECTORS], 2);
    return seen >= rule->min_frames && lit > 0 && lit >= JF_MIN(needed, seen);
}

/* (V - Λ)/n, or minus infinity for a pixel that was never seen. */
JF_SHARED double jf_excess(const jf_learnt *learnt, uint32_t index)
{
    const jf_cell_sums *cell = &learnt->cells[learnt->cell_of[index]];
    const int64_t seen = jf_seen(cell, &learnt->pixels[index]);
    return seen > 0 ? (double)(learnt->pixels[index].value - cell->local_level) / (double)seen
                    : -INFINITY;
}

/* A Bragg spot that stands still is lit every frame too, but it spreads into its neighbours. Spots
 * that pass during a sweep light a neighbour now and then, which says nothing of a hot pixel; and
 * once the crystal is known to have turned, nor do the counts that they leave there. */
JF_SHARED bool jf_is_isolated(const jf_verdict_rule *rule, const jf_learnt *learnt, uint32_t x,
                              uint32_t y, bool hot)
{
    const jf_box box = jf_box_around(learnt->width, learnt->height, x, y, 1);
    const double own = jf_excess(learnt, y * learnt->width + x);
    const bool overlooks_rare =
        hot && rule->swept && !jf_is_lit_on_at_most(learnt, y * learnt->width + x, 7);
    for (uint32_t row = box.top; row <= box.bottom; row++)
        for (uint32_t column = box.left; column <= box.right; column++) {
            const uint32_t index = row * learnt->width + column;
            if ((row == y && column == x) || jf_bit(learnt->mask, learnt->pitch, column, row))
                continue;
            if (overlooks_rare && jf_is_lit_on_at_most(learnt, index, 1))
                continue;
            if ((jf_is_persistent(rule, learnt, index) &&
                 (!hot || jf_is_mostly_lit(learnt, index))) ||
                !(jf_excess(learnt, index) < own / 10))
                return false;
        }
    return true;
}

/* One pixel's verdict, before patches are told from single pixels. */
JF_SHARED jf_verdict jf_judge(const jf_verdict_rule *rule, const jf_learnt *learnt, uint32_t x,
                              uint32_t y)
{
    if (jf_bit(learnt->mask, learnt->pitch, x, y))
        return JF_SOUND;
    const uint32_t index = y * learnt->width + x;
    const jf_pixel_sums *pixel = &learnt->pixels[index];
    const jf_cell_sums *cell = &learnt->cells[learnt->cell_of[index]];
    if (2 * (uint64_t)pixel->errors > rule->frames)
        return JF_ERROR_PIXEL;
    if (jf_is_persistent(rule, learnt, index)) {
        const bool hot =
            jf_is_mostly_lit(learnt, index) && pixel->value > cell->level - pixel->error_level;
        /* However wide a sweep is, a spot lingers for several frames, as if intermittent. */
        if ((hot && rule->well_spaced) || jf_is_isolated(rule, learnt, x, y, hot))
            return hot ? JF_HOT : JF_INTERMITTENT;
    }
    if (!jf_is_dead(rule, cell, pixel))
        return JF_SOUND;
    const jf_cell_sums capped = jf_capped_cell(learnt, learnt->cell_of[index]);
    return jf_is_dead(rule, &capped, pixel) ? JF_DEAD : JF_SOUND;
}

/* A pixel's verdict, given jf_judge's for all pixels. The search for touching pixels stops as soon
 * as there are enough for a patch, so each pixel can be settled on its own. */
JF_SHARED jf_verdict jf_final_verdict(const jf_verdict_rule *rule, const jf_learnt *learnt,
                                      const uint8_t *judged, uint32_t x, uint32_t y)
{
    const jf_verdict verdict = (jf_verdict)judged[y * learnt->width + x];
    if (verdict != JF_HOT && verdict != JF_DEAD)
        return verdict;
    uint32_t members[JF_MAX_PATCH_PIXELS + 1], count = 1; /* y in the high half */
    members[0] = y << 16 | x;
    for (uint32_t next = 0; next < count; next++) {
        const jf_box box = jf_box_around(learnt->width, learnt->height, members[next] & 0xFFFF,
                                         members[next] >> 16, 1);
        for (uint32_t row = box.top; row <= box.bottom; row++)
            for (uint32_t column = box.left; column <= box.right; column++) {
                if (judged[row * learnt->width + column] != verdict)
                    continue;
                uint32_t known = 0;
                for (members[count] = row << 16 | column; members[known] != members[count];)
                    known++;
                if (known == count && ++count > rule->patch_pixels)
                    return verdict == JF_HOT ? JF_HOT_PATCH : JF_DEAD_PATCH;
            }
    }
    return verdict;
}

#endif
