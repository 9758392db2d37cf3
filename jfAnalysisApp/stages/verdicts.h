/* One pixel's verdict, from the defect sums. Its cell only makes it a suspect; its own neighbours
 * decide. */
#ifndef JF_STAGES_VERDICTS_H
#define JF_STAGES_VERDICTS_H

#include "stages/overflows.h"
#include "stages/peak_shapes.h"

typedef struct jf_verdict_rule {
    uint64_t frames;
    int32_t min_frames;
    bool well_spaced;
    bool swept;   /* the frames' angles span enough for most spots to have come and gone */
    bool changed; /* they are swept, or no one scene lasted for over half of them */
    uint32_t patch_pixels;
    int32_t highest;           /* the count that saturates */
    double overflow_wing;      /* an excess that may lie beside an overflow */
    double spill_limit;        /* f: a share that no sharp spot of the scene stays under; or 1 */
    double dead_bar;           /* ln(N/α) */
    double read_variance;      /* e: of a pixel's sum, beyond that of its photons */
    double low_background;     /* the sum that 7 pixels in 8 exceed */
    const uint32_t *least_lit; /* K, for each ring */
    const jf_chance *chances;  /* likewise */
} jf_verdict_rule;

enum { JF_VERDICT_BITS = 3 };
enum { JF_SHARP_CORE_WIDTH = 4 }; /* the most pixels across what a very sharp spot overflows */

/* The verdicts on the 32 pixels of a bitmap word: bits[i] holds bit i of each. They stay packed,
 * since there can be millions: every pixel of a gap that has no mask. */
typedef struct jf_verdict_word {
    uint32_t place; /* in a bitmap of the frame */
    uint32_t bits[JF_VERDICT_BITS];
} jf_verdict_word;

JF_BEGIN_C

/* K: the least count that chance reaches with a probability of at most `bound`. */
uint32_t jf_least_lit(jf_chance chance, uint64_t frames, double bound);

JF_END_C

JF_SHARED uint32_t jf_judged_pixels(const jf_verdict_word *word)
{
    return word->bits[0] | word->bits[1] | word->bits[2];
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

/* The counts that a sound pixel is sure to exceed, allowing for a median above the mean. */
JF_SHARED double jf_expected_counts(int64_t local_level, int64_t frames)
{
    return (double)local_level - (double)frames / 3;
}

/* B: the same for a background that medians do not show, allowing for a ring's dimmer sectors. */
JF_SHARED double jf_faint_counts(const jf_chance *ring, int64_t frames)
{
    return 0.75 * (double)ring->counts * (double)frames / (double)JF_MAX(ring->seen, 1);
}

/* Chernoff's bound on the Poisson chance of so few counts. Read noise acts as further counts. A
 * dead pixel has none of its own, so a sum under 0 says no more than 0 does. */
JF_SHARED bool jf_is_too_few(const jf_verdict_rule *rule, double counts, double sound_counts)
{
    const double expected = sound_counts + rule->read_variance;
    const double found = fmax(counts, 0.0) + rule->read_variance;
    return expected - found >= rule->dead_bar &&
           expected - found + (found > 0 ? found * jf_log(found / expected) : 0) >= rule->dead_bar;
}

/* The median Λ of a cell's ring. */
JF_SHARED int64_t jf_ring_level(const jf_learnt *learnt, uint32_t cell)
{
    const jf_cell_sums *ring = &learnt->cells[cell - cell % JF_SECTORS];
    int64_t median = INT64_MAX;
    for (int i = 0; i < JF_SECTORS; i++) {
        int at_most = 0;
        for (int j = 0; j < JF_SECTORS; j++)
            at_most += ring[j].local_level <= ring[i].local_level;
        if (at_most > JF_SECTORS / 2)
            median = JF_MIN(median, ring[i].local_level);
    }
    return median;
}

JF_SHARED bool jf_is_under_level(const jf_verdict_rule *rule, const jf_pixel_sums *pixel,
                                 int64_t seen, int64_t local_level)
{
    const int64_t level = local_level - pixel->error_level;
    return 2 * pixel->value <= level &&
           jf_is_too_few(rule, (double)pixel->value, jf_expected_counts(level, seen));
}

/* Spots add to the faint counts, so a hollow between them may well have under half. */
JF_SHARED bool jf_is_under_ring(const jf_verdict_rule *rule, const jf_pixel_sums *pixel,
                                int64_t seen, const jf_chance *ring)
{
    const double counts = (double)pixel->value, faint = jf_faint_counts(ring, seen);
    return 8 * counts <= faint && jf_is_too_few(rule, counts, faint);
}

/* The quick tests come first, since this is asked of every pixel. A Bragg spot can fill most of a
 * small cell and lift its median, and the pixels beside the spot must not look dark for that. */
JF_SHARED bool jf_is_dark(const jf_verdict_rule *rule, const jf_learnt *learnt, uint32_t index)
{
    const uint32_t cell = learnt->cell_of[index];
    const jf_pixel_sums *pixel = &learnt->pixels[index];
    const int64_t seen = jf_seen_at(learnt, index);
    return seen >= rule->min_frames &&
           ((8 * pixel->value <= seen &&
             jf_is_under_ring(rule, pixel, seen, &rule->chances[cell / JF_SECTORS])) ||
            (jf_is_under_level(rule, pixel, seen, learnt->cells[cell].local_level) &&
             jf_is_under_level(rule, pixel, seen, jf_ring_level(learnt, cell))));
}

/* A hollow between spots or rings is dark too, but its sides are uneven, and it still has the
 * background. A shadow's tip or edge has a neighbour as dark as itself, or nearly. */
JF_SHARED bool jf_is_hole(const jf_verdict_rule *rule, const jf_border *border, double mean,
                          double frames)
{
    const bool is_silent = 16 * mean * frames <= fmax(rule->low_background, 0.0);
    const double sound = border->most <= 2 * border->least
                             ? (border->least + border->most) / 2 * frames
                             : fmin(border->least * frames, 2 * rule->low_background);
    return border->seen >= JF_LEAST_NEIGHBOURS && 2 * mean <= border->least &&
           8 * border->least * frames >= rule->low_background &&
           (is_silent || border->most <= 1.5 * border->least) &&
           jf_is_too_few(rule, mean * frames, sound);
}

/* A wire's shadow, about a pixel wide, covers one here and there, but it goes on: it takes half of
 * the light from the darkest pixels one and two steps away. Spots and rings raise the pixels around
 * a dead one, or its ring's level, but seldom both. A median misses a faint background. */
JF_SHARED bool jf_may_be_thin_shadow(const jf_verdict_rule *rule, const jf_learnt *learnt,
                                     const jf_border *border, uint32_t x, uint32_t y)
{
    const uint32_t cell = learnt->cell_of[y * learnt->width + x];
    const int64_t frames = learnt->cells[cell].frames;
    const double level = fmax((double)jf_ring_level(learnt, cell), 1.5 * rule->low_background);
    double outer[JF_OUTER_PIXELS];
    const double further = jf_sort_outer(learnt, x, y, outer) > 0 ? outer[0] : border->least;
    const double twice = (2 * border->least + further) / 1.5;
    return twice * (double)frames < level && jf_many_around_exceed(learnt, x, y, twice);
}

JF_SHARED bool jf_is_persistent(const jf_verdict_rule *rule, const jf_learnt *learnt,
                                uint32_t index)
{
    const int64_t lit = learnt->pixels[index].lit;
    if (lit == 0)
        return false;
    const int64_t seen = jf_seen_at(learnt, index);
    const int64_t needed = JF_MAX(rule->least_lit[learnt->cell_of[index] / JF_SECTORS], 2);
    return seen >= rule->min_frames && lit >= JF_MIN(needed, seen);
}

/* Of a pixel that is persistent. */
JF_SHARED bool jf_is_stuck(const jf_learnt *learnt, uint32_t index)
{
    const jf_pixel_sums *pixel = &learnt->pixels[index];
    return jf_is_mostly_lit(learnt, index) &&
           pixel->value > learnt->cells[learnt->cell_of[index]].level - pixel->error_level;
}

/* Spots that come and go light a neighbour now and then. A pixel that is always lit, and towers
 * over that neighbour's cell, would light it more often if it spilt. In a far darker cell, as at a
 * shadow's edge, the background alone may keep it lit. */
JF_SHARED bool jf_is_lit_in_passing(const jf_verdict_rule *rule, const jf_learnt *learnt,
                                    uint32_t suspect, uint32_t beside)
{
    return rule->changed && jf_is_always_lit(learnt, suspect) &&
           jf_is_lit_on_at_most(learnt, beside, 2) &&
           jf_excess(learnt, suspect) > 4 * jf_local_mean(learnt, beside) + 16 &&
           jf_local_mean(learnt, beside) < 2 * jf_local_mean(learnt, suspect) + 2;
}

/* A Bragg spot that stands still is lit every frame too, but it spreads into its neighbours. So is
 * the edge of a ring or of a shadow, where it cuts into a darker cell; but that is no higher than
 * its neighbours in the next. One passing spot can lift it higher, yet a hot pixel so high would
 * not go out on some frames. A thin ring may keep it lit on all, and the spot that passed may have
 * given it all its height. */
JF_SHARED bool jf_is_isolated(const jf_verdict_rule *rule, const jf_learnt *learnt, uint32_t x,
                              uint32_t y, bool steady)
{
    const jf_box box = jf_box_around(learnt->width, learnt->height, x, y, 1);
    const uint32_t suspect = y * learnt->width + x;
    const double own = jf_excess(learnt, suspect);
    const double level = jf_local_mean(learnt, suspect);
    const bool flickers = jf_is_mostly_lit(learnt, suspect) && !jf_is_always_lit(learnt, suspect);
    const double most = level + (flickers ? fmin(own / 2, fmax(level, 0.0) + 2) : own / 2);
    bool was_passed = false, shares_light = false;
    for (uint32_t row = box.top; row <= box.bottom; row++)
        for (uint32_t column = box.left; column <= box.right; column++) {
            const uint32_t index = row * learnt->width + column;
            if (index == suspect || !jf_was_seen(learnt, column, row))
                continue;
            const bool is_low = jf_excess(learnt, index) < own / 10;
            if (!(is_low || (steady && jf_is_lit_in_passing(rule, learnt, suspect, index))) ||
                !(jf_mean_of(learnt, index) < most))
                return false;
            was_passed = was_passed || !is_low;
            shares_light = shares_light || jf_is_mostly_lit(learnt, index);
        }
    return !(was_passed && (shares_light || jf_is_on_uneven_ground(learnt, x, y)));
}

JF_SHARED bool jf_has_sharp_spots(const jf_verdict_rule *rule)
{
    return rule->spill_limit < 1;
}

/* A spot near the axis outlasts a sweep too, but only a very sharp one is isolated. */
JF_SHARED bool jf_outlasts_spots(const jf_verdict_rule *rule, const jf_learnt *learnt,
                                 uint32_t index)
{
    return jf_is_steady(learnt, index) &&
           (rule->swept ? rule->spill_limit > 1. / 16 : rule->changed && !jf_has_sharp_spots(rule));
}

/* A dead pixel hides what spills into it, and cancels the spill of the other sides. */
JF_SHARED bool jf_has_dark_side(const jf_outline *outline)
{
    const double *side = outline->side;
    return fmin(fmin(side[0], side[1]), fmin(side[2], side[3])) < -JF_SPILL_NOISES * outline->noise;
}

/* A very sharp spot is isolated too, but some of it spills over a side of its pixel. Where the
 * scene has such spots, a pixel must be shown to spill less than any of them, and two opposite
 * sides are enough for that. In a sweep, passing spots often add to the other two. */
JF_SHARED bool jf_may_be_sharp_spot(const jf_verdict_rule *rule, const jf_learnt *learnt,
                                    uint32_t x, uint32_t y)
{
    const uint32_t index = y * learnt->width + x;
    if (jf_outlasts_spots(rule, learnt, index))
        return false;
    const jf_outline outline = jf_outline_at(learnt, x, y);
    if (rule->swept && jf_is_always_lit(learnt, index) && outline.sides == JF_SIDES &&
        !jf_spills_both_ways(&outline, 0))
        return false;
    return outline.spills || outline.touches_error ||
           (jf_has_sharp_spots(rule) && jf_has_dark_side(&outline)) ||
           outline.sides < (jf_has_sharp_spots(rule) ? JF_SIDES - 1 : JF_SIDES / 2) ||
           !(outline.spill + JF_SPILL_NOISES * outline.noise <
             fmin(rule->spill_limit, 0.5) * outline.height);
}

JF_SHARED bool jf_is_mostly_unreadable(const jf_verdict_rule *rule, const jf_learnt *learnt,
                                       uint32_t x, uint32_t y)
{
    return 2 * (uint64_t)learnt->pixels[y * learnt->width + x].errors > rule->frames;
}

/* On over so many eighths of the frames. */
JF_SHARED bool jf_lies_in_gap_on(const jf_verdict_rule *rule, const jf_learnt *learnt, jf_pixel at,
                                 uint64_t eighths)
{
    for (int side = 0; side < JF_SIDES; side++) {
        const uint32_t room = jf_room_to(learnt->width, learnt->height, at, side);
        bool runs_on = room >= JF_LEAST_GAP_REACH;
        for (uint32_t steps = 1; runs_on && steps <= JF_GAP_REACH; steps += JF_GAP_STRIDE) {
            const jf_pixel probe = jf_step_to(at, side, JF_MIN(steps, room));
            runs_on = jf_bit(learnt->mask, learnt->pitch, probe.x, probe.y) ||
                      8 * (uint64_t)learnt->pixels[probe.y * learnt->width + probe.x].errors >
                          eighths * rule->frames;
        }
        if (runs_on)
            return true;
    }
    return false;
}

/* Either it stands out from its cell, or the whole cell is close to overflowing. */
JF_SHARED bool jf_is_near_overflow(const jf_verdict_rule *rule, const jf_learnt *learnt,
                                   jf_pixel at)
{
    const uint32_t index = at.y * learnt->width + at.x;
    return jf_was_seen(learnt, at.x, at.y) &&
           ((jf_is_mostly_lit(learnt, index) && jf_excess(learnt, index) >= rule->overflow_wing) ||
            (learnt->pixels[index].errors > 0 &&
             jf_mean_of(learnt, index) >= 16 * rule->overflow_wing));
}

/* A very sharp spot can fall to the background within one pixel of its core. It is then bright only
 * at a corner; or nowhere, and looks like flagged pixels that touch until the scene changes. */
JF_SHARED bool jf_may_be_sharp_core(const jf_verdict_rule *rule, const jf_learnt *learnt,
                                    jf_pixel own)
{
    for (uint32_t corner = 0; corner < 4; corner++) {
        const jf_pixel at = {own.x + corner % 2 * 2 - 1, own.y + corner / 2 * 2 - 1};
        if (jf_is_near_overflow(rule, learnt, at))
            return true;
    }
    return rule->overflow_wing < INFINITY && !rule->changed && jf_has_sharp_spots(rule);
}

/* The sums hold an overflow as an error. A spot that stands still overflows on every frame, but the
 * first pixel past its core is bright. */
JF_SHARED bool jf_may_be_standing_overflow(const jf_verdict_rule *rule, const jf_learnt *learnt,
                                           jf_pixel own)
{
    int widths[2] = {1, 1}; /* of the unreadable pixels, along its row and its column */
    for (int side = 0; side < JF_SIDES; side++) {
        jf_pixel at = own;
        for (int steps = 0; steps < JF_GAP_REACH && at.x < learnt->width && at.y < learnt->height;
             steps++, at = jf_step_to(at, side, 1)) {
            if (jf_is_near_overflow(rule, learnt, at))
                return true;
            if (!jf_is_mostly_unreadable(rule, learnt, at.x, at.y))
                break;
            widths[side / 2] += steps > 0;
        }
    }
    const int width = JF_MIN(widths[0], widths[1]);
    return width > 1 && width <= JF_SHARP_CORE_WIDTH && jf_may_be_sharp_core(rule, learnt, own);
}

/* Whole rows that are often read have had an outage, which may well be over. They are no gap, so a
 * spot may overflow in them. */
JF_SHARED jf_verdict jf_judge_unreadable(const jf_verdict_rule *rule, const jf_learnt *learnt,
                                         uint32_t x, uint32_t y)
{
    const jf_pixel own = {x, y};
    const uint64_t errors = learnt->pixels[y * learnt->width + x].errors;
    if (8 * errors <= 7 * rule->frames && jf_lies_in_gap_on(rule, learnt, own, 2))
        return JF_SOUND;
    const bool overflows = jf_lies_in_gap_on(rule, learnt, own, 7)
                               ? jf_is_near_overflow(rule, learnt, own)
                               : jf_may_be_standing_overflow(rule, learnt, own);
    return overflows ? JF_SOUND : JF_ERROR_PIXEL;
}

/* The corner of a standing spot that overflows has only faint neighbours and unreadable ones, but
 * the spot goes on past those. */
JF_SHARED bool jf_flanks_overflow(const jf_verdict_rule *rule, const jf_learnt *learnt,
                                  jf_pixel own)
{
    for (int side = 0; side < JF_SIDES; side++) {
        const uint32_t room = jf_room_to(learnt->width, learnt->height, own, side);
        for (uint32_t steps = 1; steps <= JF_MIN(room, (uint32_t)JF_GAP_REACH); steps++) {
            const jf_pixel at = jf_step_to(own, side, steps);
            if (jf_is_mostly_unreadable(rule, learnt, at.x, at.y))
                continue;
            if (steps > 1 && jf_is_near_overflow(rule, learnt, at))
                return true;
            break;
        }
    }
    return false;
}

JF_SHARED jf_verdict jf_judge_persistent(const jf_verdict_rule *rule, const jf_learnt *learnt,
                                         uint32_t x, uint32_t y)
{
    const uint32_t index = y * learnt->width + x;
    const bool stuck = jf_is_stuck(learnt, index);
    /* The promise goes no further: a spot lingers for several frames of any sweep. */
    if (stuck && rule->well_spaced)
        return JF_HOT;
    const bool steady = stuck && jf_is_steady(learnt, index);
    jf_verdict verdict = JF_SOUND;
    if (jf_is_isolated(rule, learnt, x, y, steady) && !jf_may_be_sharp_spot(rule, learnt, x, y))
        verdict = stuck ? JF_HOT : JF_INTERMITTENT;
    else if (steady && rule->changed && !jf_has_sharp_spots(rule))
        verdict = JF_HOT_PATCH;
    const jf_pixel own = {x, y};
    return verdict == JF_SOUND || jf_lies_on_dotted_line(learnt, x, y) ||
                   jf_flanks_overflow(rule, learnt, own)
               ? JF_SOUND
               : verdict;
}

JF_SHARED jf_verdict jf_judge_darkness(const jf_verdict_rule *rule, const jf_learnt *learnt,
                                       uint32_t x, uint32_t y)
{
    const uint32_t index = y * learnt->width + x;
    if (!jf_is_dark(rule, learnt, index))
        return JF_SOUND;
    const jf_border border = jf_border_of(learnt, x, y);
    const bool is_hole =
        jf_is_hole(rule, &border, jf_mean_of(learnt, index), (double)jf_seen_at(learnt, index));
    return is_hole && !jf_may_be_thin_shadow(rule, learnt, &border, x, y) ? JF_DEAD : JF_DEAD_PATCH;
}

/* One pixel on its own. The two kinds of patch stand for suspects that jf_final_verdict judges
 * together with those that they touch. */
JF_SHARED jf_verdict jf_judge(const jf_verdict_rule *rule, const jf_learnt *learnt, uint32_t x,
                              uint32_t y)
{
    if (jf_bit(learnt->mask, learnt->pitch, x, y))
        return JF_SOUND;
    if (jf_is_mostly_unreadable(rule, learnt, x, y))
        return jf_judge_unreadable(rule, learnt, x, y);
    const jf_verdict verdict = jf_is_persistent(rule, learnt, y * learnt->width + x)
                                   ? jf_judge_persistent(rule, learnt, x, y)
                                   : JF_SOUND;
    return verdict != JF_SOUND ? verdict : jf_judge_darkness(rule, learnt, x, y);
}

/* Touching hot pixels end abruptly. A standing spot fades away, and if it is broad it has members
 * of very unequal heights. */
JF_SHARED bool jf_is_hot_cluster(const jf_cluster *cluster)
{
    const double level = cluster->border.least, beside = cluster->border.most - level;
    const double weakest = cluster->least - level, strongest = cluster->most - level;
    return cluster->pixels > 1 && cluster->border.unseen == 0 && 10 * beside < weakest &&
           64 * beside < strongest && (cluster->pixels <= 4 || strongest <= 4 * weakest);
}

/* A shadow that a gap or the frame's edge cuts short is a small hole too. */
JF_SHARED bool jf_is_dead_cluster(const jf_verdict_rule *rule, const jf_cluster *cluster)
{
    return cluster->border.unseen == 0 &&
           jf_is_hole(rule, &cluster->border, cluster->most, cluster->frames);
}

/* A pixel's verdict, given jf_judge's for all pixels. A wide hollow that still has the background
 * is no patch. */
JF_SHARED jf_verdict jf_final_verdict(const jf_verdict_rule *rule, const jf_learnt *learnt,
                                      const uint8_t *judged, uint32_t x, uint32_t y)
{
    const uint32_t index = y * learnt->width + x;
    const jf_verdict verdict = (jf_verdict)judged[index];
    if (verdict != JF_HOT && verdict != JF_HOT_PATCH && verdict != JF_DEAD_PATCH)
        return verdict;
    jf_cluster cluster;
    const bool is_small = jf_find_cluster(learnt, judged, x, y, rule->patch_pixels, &cluster);
    if (verdict == JF_HOT)
        return is_small ? JF_HOT : JF_HOT_PATCH;
    if (verdict == JF_HOT_PATCH)
        return is_small && jf_is_hot_cluster(&cluster) ? JF_HOT : JF_SOUND;
    if (is_small)
        return jf_is_dead_cluster(rule, &cluster) &&
                       !jf_may_be_thin_shadow(rule, learnt, &cluster.border, x, y)
                   ? JF_DEAD
                   : JF_SOUND;
    return 4 * (double)learnt->pixels[index].value <= rule->low_background ? JF_DEAD_PATCH
                                                                           : JF_SOUND;
}

#endif
