#include "features/runs/grid/cell_spots.h"

#include <string.h>

enum { MOST_HOT_PIXELS = 16, LEAST_SOFT_PIXELS = 5, RANKS = 256, RANK_SHIFT = 20 };
enum { AMPLE_TO_INDEX = 50 };
/* Under this depth the shape of a spot's top is noise. */
static const float least_depth = 0.3F;
/* Of the logarithm of a peak over the faintest count that is seen: how much of it shows an edge,
 * and the share that a soft one falls through. A bright spot is cut off higher up, so a depth of 2
 * is always enough. */
static const float least_height = 1.2F, soft_share = 0.6F, soft_depth = 2;
/* The pieces of a split spot: how far apart they lie, around the beam and from it, and how alike.
 */
static const float widest_split = 2.5F * (float)JF_DEGREE, longest_split = 32, off_arc = 0.8F;
static const float alike_ratio = 2, most_pieces = 3;

/* What is the same for all the spots of a frame. */
typedef struct backdrop {
    float background, faintest; /* counts a pixel */
    float middle_x, middle_y;
} backdrop;

static backdrop backdrop_of(const jf_result *result)
{
    const float background = (float)result->scalars.background;
    const jf_window window = result->window;
    return (backdrop){background, 2.5F + 3.5F * sqrtf(fmaxf(background, 1)),
                      (float)(window.x + window.width / 2.0),
                      (float)(window.y + window.height / 2.0)};
}

/* Ice can raise a frame's mean far above what lies under a spot. */
static float background_of(const jf_spot *spot, const backdrop *frame)
{
    return JF_MIN(frame->background, (float)spot->intensity / (float)(2 * spot->pixels));
}

static float counts_of(const jf_spot *spot, const backdrop *frame)
{
    return JF_MAX((float)spot->intensity - background_of(spot, frame) * (float)spot->pixels, 1.0F);
}

static float peak_of(const jf_spot *spot, const backdrop *frame)
{
    return JF_MAX((float)spot->peak - background_of(spot, frame), 1.0F);
}

/* Its signal to noise, times its resolution; with no geometry, its distance from the middle. */
static float signal_of(const jf_spot *spot, const backdrop *frame)
{
    const float x = (float)spot->x - frame->middle_x, y = (float)spot->y - frame->middle_y;
    const float reach = spot->d > 0 ? 1 / spot->d : (1 + sqrtf(x * x + y * y)) / 1000;
    return sqrtf(counts_of(spot, frame)) * reach;
}

/* The pixels of a Gaussian that lie within e^-D of its peak are D times its area, and their mean is
 * (1 - e^-D)/D of the peak. That gives D, here to within 6%. */
static float depth_of(const jf_spot *spot, const backdrop *frame)
{
    const float mean = counts_of(spot, frame) / (peak_of(spot, frame) * (float)spot->pixels);
    return JF_MAX((1 - mean * mean) / mean, least_depth);
}

static jf_spot_edge edge_of(const jf_spot *spot, const backdrop *frame, float depth)
{
    const float height = logf(peak_of(spot, frame) / frame->faintest);
    if (height < least_height)
        return JF_EDGE_UNSEEN;
    return spot->pixels >= LEAST_SOFT_PIXELS && depth >= JF_MIN(soft_share * height, soft_depth)
               ? JF_EDGE_SOFT
               : JF_EDGE_ABRUPT;
}

static jf_kept_spot kept_of(const jf_spot *spot, const backdrop *frame, int32_t lattice)
{
    const float depth = depth_of(spot, frame);
    return (jf_kept_spot){.x = (float)spot->x,
                          .y = (float)spot->y,
                          .counts = counts_of(spot, frame),
                          .peak = peak_of(spot, frame),
                          .signal = signal_of(spot, frame),
                          .breadth = logf((float)spot->pixels / depth),
                          .depth = spot->flags & JF_SPOT_SATURATED ? 0 : depth,
                          .lattice =
                              (int8_t)(lattice >= 0 && lattice < JF_MAX_LATTICES ? lattice : -1),
                          .edge = (uint8_t)edge_of(spot, frame, depth),
                          .is_small = spot->pixels <= MOST_HOT_PIXELS};
}

/* Eight ranks to a doubling, from the bits of the number. */
static uint32_t rank_of(float counts)
{
    const float one = 1;
    uint32_t bits, least;
    memcpy(&bits, &counts, sizeof bits);
    memcpy(&least, &one, sizeof least);
    return JF_MIN((bits - least) >> RANK_SHIFT, RANKS - 1);
}

/* Says how many spots of each rank may be kept. */
static void share_out_room(const jf_bragg_settings *rule, const jf_result *result, int32_t room,
                           int32_t *rooms)
{
    const backdrop frame = backdrop_of(result);
    for (int32_t i = 0; i < result->scalars.spots; i++)
        if (jf_is_bragg_spot(rule, result, &result->spots[i]))
            rooms[rank_of(counts_of(&result->spots[i], &frame))]++;
    for (int rank = RANKS - 1; rank >= 0; rank--)
        room -= rooms[rank] = JF_MIN(rooms[rank], room);
}

/* With `rooms`, it keeps only the strongest. Without, it gives up once the room is full. */
static bool fill(jf_grid_cell *cell, const jf_bragg_settings *rule, const jf_result *result,
                 int32_t room, int32_t *rooms)
{
    const backdrop frame = backdrop_of(result);
    int32_t listed = 0;
    double all_signal = 0, kept_signal = 0;
    cell->kept = 0;
    for (int32_t i = 0; i < result->scalars.spots; i++) {
        const jf_spot *spot = &result->spots[i];
        if (!jf_is_bragg_spot(rule, result, spot))
            continue;
        if (!rooms && listed == room)
            return false;
        listed++, all_signal += signal_of(spot, &frame);
        if (rooms && rooms[rank_of(counts_of(spot, &frame))]-- <= 0)
            continue;
        cell->spots[cell->kept] =
            kept_of(spot, &frame, result->millers ? result->millers[i].lattice : -1);
        kept_signal += cell->spots[cell->kept++].signal;
    }
    cell->all_spots = cell->kept ? (float)listed / (float)cell->kept : 1;
    cell->all_signal = kept_signal > 0 ? (float)(all_signal / kept_signal) : 1;
    return true;
}

/* A long list is often mostly ice, and then needs no choosing. */
static void choose_spots(jf_grid_cell *cell, const jf_bragg_settings *rule, const jf_result *result,
                         int32_t room)
{
    if (result->scalars.bragg_spots <= room && fill(cell, rule, result, room, NULL))
        return;
    int32_t rooms[RANKS] = {0};
    share_out_room(rule, result, room, rooms);
    fill(cell, rule, result, room, rooms);
}

static bool are_pieces(const jf_kept_spot *a, const jf_kept_spot *b, float radius)
{
    const float x = a->x - b->x, y = a->y - b->y;
    const float reach = JF_MIN(widest_split * radius, longest_split);
    return x * x + y * y < reach * reach && a->counts < alike_ratio * b->counts &&
           b->counts < alike_ratio * a->counts;
}

/* A cracked crystal's arcs break into sharp pieces, which together are as broad as a smear. The
 * spots are in row order. */
static void join_pieces(jf_grid_cell *cell, jf_beam_plane plane)
{
    float radii[JF_MOST_KEPT_OF_A_CELL], pieces[JF_MOST_KEPT_OF_A_CELL];
    jf_kept_spot *spots = cell->spots;
    for (int32_t i = 0; i < cell->kept; i++) {
        const jf_plane_point point = jf_on_beam_plane(&plane, spots[i].x, spots[i].y);
        radii[i] = sqrtf(point.u * point.u + point.v * point.v), pieces[i] = 1;
        const float top = spots[i].y - JF_MIN(widest_split * radii[i], longest_split);
        for (int32_t j = i - 1; j >= 0 && spots[j].y > top; j--)
            if (fabsf(radii[i] - radii[j]) < off_arc && are_pieces(&spots[i], &spots[j], radii[i]))
                pieces[i]++, pieces[j]++;
    }
    for (int32_t i = 0; i < cell->kept; i++)
        if (pieces[i] > 1)
            spots[i].breadth += logf(JF_MIN(pieces[i], most_pieces));
}

/* A search may miss a lattice that has few spots, or lies among ice. */
static bool has_word_on_lattice(const jf_result *result)
{
    const jf_scalars *scalars = &result->scalars;
    return scalars->index.indexed || (scalars->index.status == JF_INDEX_NO_LATTICE &&
                                      scalars->bragg_spots >= AMPLE_TO_INDEX && !result->ice.rings);
}

void jf_keep_spots(jf_grid_cell *cell, const jf_bragg_settings *rule, const jf_result *result,
                   jf_kept_spot *spots, int32_t room)
{
    const jf_scalars *scalars = &result->scalars;
    *cell =
        (jf_grid_cell){.outcome = cell->outcome,
                       .spots = spots,
                       .readable = (float)fmin(fmax(1 - scalars->unreadable, 0), 1),
                       .angle = (float)result->place.angle,
                       .mask_version = scalars->mask_version,
                       .hot_pixels = scalars->defects.hot,
                       .ice_spots = result->ice.rings ? scalars->spots - scalars->bragg_spots : 0,
                       .is_icy = result->ice.rings && scalars->spots > 2 * scalars->bragg_spots,
                       .was_searched = has_word_on_lattice(result)};
    /* Many spots make a blank only if they had to be indexed, and were not. */
    if (cell->outcome == JF_OUTCOME_BLANK && scalars->bragg_spots >= rule->min_spots)
        return;
    cell->bragg_spots = scalars->bragg_spots;
    choose_spots(cell, rule, result, room);
    join_pieces(cell, result->ice.plane);
}
