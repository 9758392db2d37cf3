#include "refine/joiner.h"

#include <stdlib.h>
#include <string.h>

/* Parts are looked up by cells of the detector. The last bounds the time for a heap on one place.
 */
enum { CELL_PIXELS = 16, MOST_TRIED = 1024, NONE = -1 };

/* In pixels. A faint part of a broad spot lies further from the others than one of a sharp spot. */
static const double least_reach = 2.5, most_reach = 4, same_pixel = 0.5, next_pixel = 1.2;

/* Where a part lies, and which open spot it went to. */
typedef struct trail {
    float x, y, reach;
    int32_t spot, next; /* of the same cell */
} trail;

typedef struct frame_map {
    trail *trails;
    int32_t *cells; /* the first trail of each */
    uint32_t mask;
} frame_map;

/* A spot while a frame is being added. */
typedef struct knot {
    int32_t parent, place; /* the second is among the spots that stay open, or NONE */
} knot;

jf_part jf_part_of_spot(const jf_spot *spot)
{
    const double radius = sqrt(spot->pixels / JF_PI);
    return (jf_part){spot->x, spot->y, (double)spot->intensity,
                     JF_MIN(JF_MAX(radius, least_reach), most_reach)};
}

jf_part jf_part_of_pixel(double column, double row, double counts)
{
    return (jf_part){column + 0.5, row + 0.5, counts, same_pixel};
}

static size_t cells_for(size_t parts)
{
    size_t cells = 16;
    while (cells < 8 * parts)
        cells *= 2;
    return cells;
}

static frame_map map_of(const jf_joiner *joiner, int which, size_t parts)
{
    return (frame_map){joiner->trails[which].data, joiner->cells[which].data,
                       (uint32_t)cells_for(parts) - 1};
}

static uint32_t cell_along(double pixels)
{
    return (uint32_t)(int32_t)(pixels + 2 * JF_MAX_SIDE) / CELL_PIXELS;
}

static int32_t *cell_at(const frame_map *map, uint32_t column, uint32_t row)
{
    return &map->cells[(column * 40503U + row * 2654435761U) >> 4 & map->mask];
}

static int32_t root_of(knot *knots, int32_t spot)
{
    while (knots[spot].parent != spot)
        spot = knots[spot].parent = knots[knots[spot].parent].parent;
    return spot;
}

/* With no intensities, frames weigh alike. */
static void merge(jf_joined *spot, const jf_joined *other)
{
    jf_peak *peak = &spot->peak;
    const double total = peak->intensity + other->peak.intensity;
    const double share =
        total > 0 ? other->peak.intensity / total : 1.0 / (JF_MAX(spot->frames, 1) + 1);
    const double turn = other->peak.angle - peak->angle;
    peak->intensity = total;
    peak->x += share * (other->peak.x - peak->x);
    peak->y += share * (other->peak.y - peak->y);
    peak->angle += share * turn;
    peak->spread = (1 - share) * (peak->spread + share * turn * turn) + share * other->peak.spread;
    spot->frames = JF_MAX(spot->frames, other->frames);
    spot->cuts += other->cuts, spot->edges += other->edges;
}

/* Open spots are in the order of their first parts, so the earlier one stays. */
static void unite(jf_joiner *joiner, int32_t one, int32_t other)
{
    jf_joined *spots = joiner->open.data;
    knot *knots = joiner->knots.data;
    one = root_of(knots, one), other = root_of(knots, other);
    const int32_t kept = JF_MIN(one, other), gone = JF_MAX(one, other);
    if (kept == gone)
        return;
    knots[gone].parent = kept;
    merge(&spots[kept], &spots[gone]);
    if (joiner->links)
        joiner->links[spots[gone].part] = spots[kept].part;
}

/* The first trails of the cells within reach that have any. Nothing here is left to a branch, since
 * the processor cannot foresee one. */
static int cells_near(const frame_map *map, const trail *part, int32_t firsts[4])
{
    const uint32_t left = cell_along(part->x - most_reach),
                   right = cell_along(part->x + most_reach);
    const uint32_t top = cell_along(part->y - most_reach),
                   bottom = cell_along(part->y + most_reach);
    int count = 0;
    for (uint32_t i = 0; i < 4; i++) {
        const uint32_t column = left + i % 2, row = top + i / 2;
        firsts[count] = *cell_at(map, column, row);
        count += (firsts[count] != NONE) & (column <= right) & (row <= bottom);
    }
    return count;
}

static void join_near(jf_joiner *joiner, const frame_map *map, const trail *part)
{
    int32_t firsts[4];
    for (int i = 0, count = cells_near(map, part, firsts); i < count; i++) {
        int32_t at = firsts[i];
        for (int tried = 0; at != NONE && tried < MOST_TRIED; tried++) {
            const trail *other = &map->trails[at];
            if (jf_square(other->x - part->x) + jf_square(other->y - part->y) <
                jf_square(JF_MAX(other->reach, part->reach)))
                unite(joiner, other->spot, part->spot);
            at = other->next;
        }
    }
}

/* Each part begins as a spot of its own, after the open ones. */
static void take_parts(jf_joiner *joiner, const jf_parts *parts, const frame_map *map)
{
    const frame_map before = map_of(joiner, 0, joiner->trail_count);
    jf_joined *spots = joiner->open.data;
    knot *knots = joiner->knots.data;
    for (int32_t i = 0; i < (int32_t)parts->count; i++) {
        const jf_part *part = &parts->all[i];
        const int32_t spot = (int32_t)joiner->open_count + i;
        const float x = (float)part->x, y = (float)part->y;
        int32_t *cell = cell_at(map, cell_along(x), cell_along(y));
        knots[spot] = (knot){spot, NONE};
        spots[spot] =
            (jf_joined){{part->x, part->y, parts->angle, 0, part->intensity, parts->wavelength},
                        .part = joiner->parts++};
        if (joiner->links)
            joiner->links[spots[spot].part] = spots[spot].part;
        map->trails[i] = (trail){x, y, (float)part->reach, spot, *cell};
        if (joiner->trail_count > 0)
            join_near(joiner, &before, &map->trails[i]);
        if (parts->are_pixels)
            join_near(joiner, map, &(trail){x, y, (float)next_pixel, spot, NONE});
        *cell = i;
    }
}

/* Spots that have no part on the new frame have ended. The others close ranks. */
static void sort_out(jf_joiner *joiner, trail *trails, size_t count)
{
    jf_joined *spots = joiner->open.data, *ended = joiner->ended.data;
    knot *knots = joiner->knots.data;
    const int32_t all = (int32_t)(joiner->open_count + count);
    for (trail *own = trails; own < trails + count; own++)
        knots[own->spot = root_of(knots, own->spot)].place = 0;
    joiner->open_count = 0;
    for (int32_t i = 0; i < all; i++) {
        const bool goes_on = knots[i].place != NONE;
        jf_joined *const places[] = {&ended[joiner->ended_count], &spots[joiner->open_count]};
        *places[goes_on] = spots[i];
        places[goes_on]->frames += goes_on;
        knots[i].place = (int32_t)joiner->open_count;
        joiner->open_count += goes_on, joiner->ended_count += !goes_on & (knots[i].parent == i);
    }
    for (trail *own = trails; own < trails + count; own++)
        own->spot = knots[own->spot].place;
}

/* It also makes room for the open spots to end. */
static bool make_room(jf_joiner *joiner, size_t parts, jf_error *error)
{
    const size_t spots = joiner->open_count + parts + 1;
    return jf_buffer_reserve(&joiner->open, spots * sizeof(jf_joined), error) &&
           jf_buffer_reserve(&joiner->ended, (joiner->ended_count + spots) * sizeof(jf_joined),
                             error) &&
           jf_buffer_reserve(&joiner->knots, spots * sizeof(knot), error) &&
           jf_buffer_reserve(&joiner->trails[1], (parts + 1) * sizeof(trail), error) &&
           jf_buffer_reserve(&joiner->cells[1], cells_for(parts) * sizeof(int32_t), error);
}

static void swap(jf_buffer pair[2])
{
    const jf_buffer first = pair[0];
    pair[0] = pair[1], pair[1] = first;
}

__attribute__((flatten)) bool jf_joiner_add(jf_joiner *joiner, const jf_parts *parts,
                                            jf_error *error)
{
    if (!make_room(joiner, parts->count, error))
        return false;
    const frame_map map = map_of(joiner, 1, parts->count);
    knot *knots = joiner->knots.data;
    memset(map.cells, NONE, cells_for(parts->count) * sizeof *map.cells);
    for (int32_t i = 0; i < (int32_t)joiner->open_count; i++)
        knots[i] = (knot){i, NONE};
    take_parts(joiner, parts, &map);
    sort_out(joiner, map.trails, parts->count);
    swap(joiner->trails), swap(joiner->cells);
    joiner->trail_count = parts->count;
    joiner->angle = parts->angle;
    return true;
}

void jf_joiner_cut(jf_joiner *joiner)
{
    jf_joined *spots = joiner->open.data;
    for (size_t i = 0; i < joiner->open_count; i++)
        spots[i].cuts++, spots[i].edges += joiner->angle;
}

void jf_joiner_end(jf_joiner *joiner)
{
    const jf_joined *spots = joiner->open.data;
    jf_joined *ended = joiner->ended.data;
    for (size_t i = 0; i < joiner->open_count; i++)
        ended[joiner->ended_count++] = spots[i];
    joiner->open_count = joiner->trail_count = 0;
}

void jf_joiner_free(jf_joiner *joiner)
{
    free(joiner->ended.data), free(joiner->open.data), free(joiner->knots.data);
    for (int i = 0; i < 2; i++)
        free(joiner->trails[i].data), free(joiner->cells[i].data);
}
