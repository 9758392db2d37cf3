/* What the defect sums say of the pixels around a suspect. Counts are means over the frames on
 * which a pixel was seen. */
#ifndef JF_STAGES_SURROUNDINGS_H
#define JF_STAGES_SURROUNDINGS_H

#include "stages/learning.h"
#include "stages/sides.h"

enum {
    JF_LEAST_NEIGHBOURS = 5, /* as along a module's edge */
    JF_OUTER_PIXELS = 16,    /* two steps from a pixel */
    JF_DOT_REACH = 4,        /* the most steps between the dots of a thin ring */
    JF_SHADOW_REACH = 4,     /* steps within which the light beside a thin shadow is sought */
    /* A spill's standard deviation is 2.35 of one pixel's. */
    JF_SPILL_NOISES = 7,      /* by which it may be more than it seems */
    JF_SURE_SPILL_NOISES = 10 /* that a hot pixel hardly ever seems to have */
};

/* The pixels that touch a suspect, corners included. */
typedef struct jf_border {
    double least, most;
    uint32_t seen, unseen;
} jf_border;

/* Suspects of one kind that touch. */
typedef struct jf_cluster {
    uint32_t pixels;
    double least, most;
    double frames; /* the fewest on which any was seen */
    jf_border border;
} jf_cluster;

/* A bright pixel, measured from the median of the outer pixels. */
typedef struct jf_outline {
    double height;
    double side[JF_SIDES]; /* 0 if it was not seen */
    double spill;          /* of its sides together */
    double noise;          /* of one pixel */
    int sides;             /* that were seen */
    bool spills;
    bool touches_error;
} jf_outline;

JF_SHARED int64_t jf_seen_at(const jf_learnt *learnt, uint32_t index)
{
    return jf_seen(&learnt->cells[learnt->cell_of[index]], &learnt->pixels[index]);
}

JF_SHARED bool jf_is_always_lit(const jf_learnt *learnt, uint32_t index)
{
    return learnt->pixels[index].lit == jf_seen_at(learnt, index);
}

JF_SHARED bool jf_is_open(const jf_learnt *learnt, uint32_t x, uint32_t y)
{
    return x < learnt->width && y < learnt->height && !jf_bit(learnt->mask, learnt->pitch, x, y);
}

JF_SHARED bool jf_was_seen(const jf_learnt *learnt, uint32_t x, uint32_t y)
{
    return jf_is_open(learnt, x, y) && jf_seen_at(learnt, y * learnt->width + x) > 0;
}

/* V/n, with a saturated frame at the highest count. The sums hold far more for it, which would
 * dwarf any neighbour. */
JF_SHARED double jf_mean_of(const jf_learnt *learnt, uint32_t index)
{
    const int64_t value = learnt->pixels[index].value;
    const int64_t saturated = value < JF_SATURATED_VALUE ? 0 : value / JF_SATURATED_VALUE;
    const int64_t counts = value - saturated * (JF_SATURATED_VALUE - learnt->highest);
    return fmin((double)counts / (double)jf_seen_at(learnt, index), (double)learnt->highest);
}

/* Λ/Fc, of a pixel's cell. */
JF_SHARED double jf_local_mean(const jf_learnt *learnt, uint32_t index)
{
    const jf_cell_sums *cell = &learnt->cells[learnt->cell_of[index]];
    return (double)cell->local_level / (double)cell->frames;
}

JF_SHARED double jf_excess(const jf_learnt *learnt, uint32_t index)
{
    return jf_mean_of(learnt, index) - jf_local_mean(learnt, index);
}

/* L/Fc, of a pixel's cell, and at least 0. */
JF_SHARED double jf_level_at(const jf_learnt *learnt, uint32_t index)
{
    const jf_cell_sums *cell = &learnt->cells[learnt->cell_of[index]];
    return fmax((double)cell->level / (double)cell->frames, 0.0);
}

/* The level changes within two steps, as at a thin ring of ice or a shadow's edge. That may keep a
 * pixel lit, and give its neighbour nearly as much without lighting it. */
JF_SHARED bool jf_is_on_uneven_ground(const jf_learnt *learnt, uint32_t x, uint32_t y)
{
    double least = INFINITY, most = 0;
    for (uint32_t step = 0; step < 25; step++) {
        const jf_pixel at = {x + step % 5 - 2, y + step / 5 - 2};
        if (!jf_was_seen(learnt, at.x, at.y))
            continue;
        const double level = jf_level_at(learnt, at.y * learnt->width + at.x);
        least = fmin(least, level), most = fmax(most, level);
    }
    return most > 1.6 * least + 1;
}

/* The mean, less what only passing spots can have given it: counts that stood that high would light
 * it on most frames. What is left could still be the spill of a faint spot beside it. And
 * spots that gave it much may have given the suspect its height, where a thin ring keeps that lit.
 */
JF_SHARED double jf_standing_mean(const jf_learnt *learnt, uint32_t index, double mean_beside)
{
    const double level = jf_level_at(learnt, index);
    const double unlit = 3 * sqrt(level) + 2, mean = jf_mean_of(learnt, index);
    return mean_beside > fmax(level + 16 * unlit, 8 * mean) &&
                   jf_is_lit_on_at_most(learnt, index, 3)
               ? fmin(mean, level + unlit)
               : mean;
}

/* Minus infinity for a pixel that was not seen. */
JF_SHARED double jf_mean_at(const jf_learnt *learnt, jf_pixel at)
{
    return jf_was_seen(learnt, at.x, at.y) ? jf_mean_of(learnt, at.y * learnt->width + at.x)
                                           : -INFINITY;
}

JF_SHARED jf_border jf_no_border(void)
{
    const jf_border border = {INFINITY, -INFINITY, 0, 0};
    return border;
}

/* Adds a pixel's neighbours, less those that are `judged` as it is, if that is given. */
JF_SHARED void jf_border_add(jf_border *border, const jf_learnt *learnt, const uint8_t *judged,
                             uint32_t x, uint32_t y)
{
    const uint32_t own = y * learnt->width + x;
    const double hot_mean = judged && judged[own] == JF_HOT_PATCH ? jf_mean_of(learnt, own) : 0;
    for (uint32_t step = 0; step < 9; step++) {
        const uint32_t column = x + step % 3 - 1, row = y + step / 3 - 1;
        const uint32_t index = row * learnt->width + column;
        if (!jf_was_seen(learnt, column, row)) {
            border->unseen++;
        } else if (judged ? judged[index] != judged[own] : step != 4) {
            const double mean = jf_standing_mean(learnt, index, hot_mean);
            border->least = fmin(border->least, mean);
            border->most = fmax(border->most, mean);
            border->seen++;
        }
    }
}

JF_SHARED jf_border jf_border_of(const jf_learnt *learnt, uint32_t x, uint32_t y)
{
    jf_border border = jf_no_border();
    jf_border_add(&border, learnt, NULL, x, y);
    return border;
}

/* Lists the pixels that touch the first member and are judged as it is, with y in the high half. It
 * stops at one more than `limit`, so that each pixel can be settled on its own. */
JF_SHARED uint32_t jf_list_members(const jf_learnt *learnt, const uint8_t *judged, uint32_t limit,
                                   uint32_t members[JF_MAX_PATCH_PIXELS + 1])
{
    const uint8_t kind = judged[(members[0] >> 16) * learnt->width + (members[0] & 0xFFFF)];
    uint32_t count = 1;
    for (uint32_t next = 0; next < count; next++) {
        const jf_box box = jf_box_around(learnt->width, learnt->height, members[next] & 0xFFFF,
                                         members[next] >> 16, 1);
        for (uint32_t row = box.top; row <= box.bottom; row++)
            for (uint32_t column = box.left; column <= box.right; column++) {
                if (judged[row * learnt->width + column] != kind)
                    continue;
                uint32_t known = 0;
                for (members[count] = row << 16 | column; members[known] != members[count];)
                    known++;
                if (known == count && ++count > limit)
                    return count;
            }
    }
    return count;
}

/* False if it has more pixels than `limit`. */
JF_SHARED bool jf_find_cluster(const jf_learnt *learnt, const uint8_t *judged, uint32_t x,
                               uint32_t y, uint32_t limit, jf_cluster *cluster)
{
    uint32_t members[JF_MAX_PATCH_PIXELS + 1];
    members[0] = y << 16 | x;
    const jf_cluster found = {jf_list_members(learnt, judged, limit, members), INFINITY, -INFINITY,
                              INFINITY, jf_no_border()};
    *cluster = found;
    for (uint32_t i = 0; found.pixels <= limit && i < found.pixels; i++) {
        const uint32_t column = members[i] & 0xFFFF, row = members[i] >> 16;
        const double mean = jf_mean_of(learnt, row * learnt->width + column);
        cluster->least = fmin(cluster->least, mean);
        cluster->most = fmax(cluster->most, mean);
        cluster->frames =
            fmin(cluster->frames, (double)jf_seen_at(learnt, row * learnt->width + column));
        jf_border_add(&cluster->border, learnt, judged, column, row);
    }
    return found.pixels <= limit;
}

/* The means of the outer pixels that were seen, in rising order. Returns their number. */
JF_SHARED int jf_sort_outer(const jf_learnt *learnt, uint32_t x, uint32_t y,
                            double means[JF_OUTER_PIXELS])
{
    int count = 0;
    for (uint32_t step = 0; step < 25; step++) {
        const jf_pixel at = {x + step % 5 - 2, y + step / 5 - 2};
        if ((step % 5 % 4 != 0 && step / 5 % 4 != 0) || !jf_was_seen(learnt, at.x, at.y))
            continue;
        const double mean = jf_mean_at(learnt, at);
        int place = count++;
        for (; place > 0 && means[place - 1] > mean; place--)
            means[place] = means[place - 1];
        means[place] = mean;
    }
    return count;
}

/* Two in five of those that were seen, since wires that cross may darken the rest. */
JF_SHARED bool jf_many_around_exceed(const jf_learnt *learnt, uint32_t x, uint32_t y, double mean)
{
    const jf_box box = jf_box_around(learnt->width, learnt->height, x, y, JF_SHADOW_REACH);
    int lead = 0;
    for (uint32_t row = box.top; row <= box.bottom; row++)
        for (uint32_t column = box.left; column <= box.right; column++)
            if (jf_was_seen(learnt, column, row))
                lead += jf_mean_of(learnt, row * learnt->width + column) > mean ? 3 : -2;
    return lead > 0;
}

/* The sum of the pixels at its corners that were seen, measured from `base`. */
JF_SHARED double jf_corners_of(const jf_learnt *learnt, jf_pixel peak, double base)
{
    double sum = 0;
    for (uint32_t corner = 0; corner < 4; corner++) {
        const jf_pixel at = {peak.x + corner % 2 * 2 - 1, peak.y + corner / 2 * 2 - 1};
        sum += jf_was_seen(learnt, at.x, at.y) ? jf_mean_at(learnt, at) - base : 0;
    }
    return sum;
}

/* In one neighbour, or faintly in all its sides. A ring under a hot pixel reaches the outer pixels
 * too, and a faint broad spot the corners. */
JF_SHARED bool jf_shows_spill(const jf_learnt *learnt, jf_pixel peak, const jf_outline *outline,
                              double base, double most_outer)
{
    const double beside = jf_border_of(learnt, peak.x, peak.y).most - base;
    const double outer = most_outer - base;
    return beside > fmax(4 * outline->noise, 3 * outer) ||
           (outline->spill > fmax(JF_SURE_SPILL_NOISES * outline->noise, JF_SIDES * outer) &&
            outline->spill > 3 * jf_corners_of(learnt, peak, base));
}

/* With no outer pixel, it has no sides. */
JF_SHARED jf_outline jf_outline_at(const jf_learnt *learnt, uint32_t x, uint32_t y)
{
    const jf_pixel peak = {x, y};
    jf_outline outline = {0, {0}, 0, 0, 0, false, false};
    double outer[JF_OUTER_PIXELS];
    const int count = jf_sort_outer(learnt, x, y, outer);
    if (count == 0)
        return outline;
    const double base = outer[count / 2],
                 frames = (double)jf_seen_at(learnt, y * learnt->width + x);
    outline.height = jf_mean_at(learnt, peak) - base;
    outline.noise = fmax(sqrt(fmax(base, 0.0) * frames + 1) / frames,
                         (outer[count * 3 / 4] - outer[count / 4]) / 1.35);
    for (int side = 0; side < JF_SIDES; side++) {
        const jf_pixel at = jf_step_to(peak, side, 1);
        if (!jf_was_seen(learnt, at.x, at.y)) {
            outline.touches_error = outline.touches_error || jf_is_open(learnt, at.x, at.y);
            continue;
        }
        outline.side[side] = jf_mean_at(learnt, at) - base;
        outline.spill += outline.side[side];
        outline.sides++;
    }
    outline.spills = jf_shows_spill(learnt, peak, &outline, base, outer[count - 1]);
    return outline;
}

/* Whether a pixel that does not touch the suspect has from a share of its height to 8 times it. */
JF_SHARED bool jf_is_dot(const jf_learnt *learnt, jf_pixel suspect, int dx, int dy, int parts)
{
    const uint32_t x = suspect.x + (uint32_t)dx, y = suspect.y + (uint32_t)dy;
    if (dx * dx + dy * dy <= 2 || !jf_was_seen(learnt, x, y))
        return false;
    const double height = jf_excess(learnt, suspect.y * learnt->width + suspect.x);
    const double its = jf_excess(learnt, y * learnt->width + x);
    return parts * its >= height && its <= 8 * height;
}

/* A dot that is lit as often, to a like height. One that stands little above the noise is seldom
 * lit, however steady it is. */
JF_SHARED bool jf_is_fellow(const jf_learnt *learnt, jf_pixel suspect, int dx, int dy)
{
    const uint32_t x = suspect.x + (uint32_t)dx, y = suspect.y + (uint32_t)dy;
    const uint32_t own = suspect.y * learnt->width + suspect.x, other = y * learnt->width + x;
    if (x >= learnt->width || y >= learnt->height ||
        16 * (uint64_t)learnt->pixels[other].lit < learnt->pixels[own].lit ||
        !jf_is_dot(learnt, suspect, dx, dy, 4))
        return false;
    return 2 * (uint64_t)learnt->pixels[other].lit >= learnt->pixels[own].lit ||
           jf_excess(learnt, other) < 4 * sqrt(fmax(jf_local_mean(learnt, other), 0.0) + 1) + 2;
}

/* A powder ring that is thinner than a pixel breaks into dots. Each has a fellow on one side, and a
 * dot that may be far weaker on the other; or at the frame's edge, further on. */
JF_SHARED bool jf_lies_on_dotted_line(const jf_learnt *learnt, uint32_t x, uint32_t y)
{
    const jf_pixel suspect = {x, y};
    for (int dy = -JF_DOT_REACH; dy <= JF_DOT_REACH; dy++)
        for (int dx = -JF_DOT_REACH; dx <= JF_DOT_REACH; dx++) {
            if (!jf_is_fellow(learnt, suspect, dx, dy))
                continue;
            const int times = jf_was_seen(learnt, x - (uint32_t)dx, y - (uint32_t)dy) ? -1 : 2;
            bool goes_on = false;
            for (int step = 0; !goes_on && step < 9; step++)
                goes_on = jf_is_dot(learnt, suspect, times * dx + step % 3 - 1,
                                    times * dy + step / 3 - 1, 16);
            if (goes_on)
                return true;
        }
    return false;
}

#endif
