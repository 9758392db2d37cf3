#include "pipeline/defects/mean_image.h"

#include <stdlib.h>

enum { CLIP_ROUNDS = 8 };
/* In pixels: the least stretch outside a stop that gives its level, and how far a sharp ring may
 * lie from where the geometry puts it. */
static const double least_stretch = 24, ring_doubt = 8;

bool jf_mean_image_create(jf_mean_image *image, const jf_rings *rings, jf_error *error)
{
    const jf_window window = rings->layout.window;
    const jf_tiling grid = jf_tiling_of(window);
    *image = (jf_mean_image){.window = window,
                             .grid = grid,
                             .rings = rings->count,
                             .ring_width = rings->layout.ring_width,
                             .tiles = jf_allocate(grid.count, sizeof(jf_tile), error),
                             .ring_of = jf_allocate(grid.count, sizeof(uint32_t), error)};
    if (!image->tiles || !image->ring_of) {
        jf_mean_image_free(image);
        return false;
    }
    for (uint32_t row = 0; row < grid.rows; row++)
        for (uint32_t column = 0; column < grid.columns; column++) {
            const uint32_t x = JF_MIN(column * grid.side + grid.side / 2, window.width - 1);
            const uint32_t y = JF_MIN(row * grid.side + grid.side / 2, window.height - 1);
            image->ring_of[row * grid.columns + column] =
                rings->cell_of[y * window.width + x] / JF_SECTORS;
        }
    return true;
}

void jf_mean_image_free(jf_mean_image *image)
{
    free(image->tiles);
    free(image->ring_of);
    *image = (jf_mean_image){0};
}

typedef struct ring {
    double counts, seen;
    double level; /* it means nothing unless something was seen */
} ring;

/* A median would be 0 wherever the background is well under one count. */
static void take_clipped_means(const jf_mean_image *image, ring *rings)
{
    for (int round = 0; round <= CLIP_ROUNDS; round++) {
        for (uint32_t i = 0; i < image->rings; i++)
            rings[i].counts = rings[i].seen = 0;
        for (uint32_t i = 0; i < image->grid.count; i++) {
            ring *own = &rings[image->ring_of[i]];
            if (round == 0 || !jf_tile_is_bright(image->tiles[i], own->level))
                own->counts += image->tiles[i].counts, own->seen += image->tiles[i].seen;
        }
        for (uint32_t i = 0; i < image->rings; i++)
            rings[i].level = rings[i].seen > 0 ? fmax(rings[i].counts / rings[i].seen, 0) : 0;
    }
}

static uint32_t stretch_after(const jf_mean_image *image, uint32_t edge)
{
    return JF_MAX((uint32_t)ceil(least_stretch / image->ring_width), edge / 4);
}

/* The median level of the rings just outside an edge. `room` holds a number for each ring. */
static double level_outside(const jf_mean_image *image, const ring *rings, uint32_t edge,
                            double *room)
{
    size_t count = 0;
    for (uint32_t i = edge; i < JF_MIN(edge + stretch_after(image, edge), image->rings); i++)
        if (rings[i].seen > 0)
            room[count++] = rings[i].level;
    jf_sort_numbers(room, count);
    return count ? room[count / 2] : 0;
}

/* A solvent ring rises too gently for this, and an ice ring falls again too soon. */
static bool is_edge_of_stop(const ring *rings, uint32_t edge, double outside)
{
    double dark = 0, all = 0;
    if (rings[edge - 1].seen == 0 || rings[edge - 1].level >= 0.5 * outside)
        return false;
    for (uint32_t i = 0; i < edge; i++) {
        all += rings[i].seen;
        dark += rings[i].level < 0.4 * outside ? rings[i].seen : 0;
    }
    return dark >= 0.7 * all;
}

/* Gives the rings in a stop's disc the level outside it, and returns how many they are. */
static uint32_t fill_in_stop(const jf_mean_image *image, ring *rings, double *room)
{
    for (uint32_t edge = image->rings / 3; edge > 0; edge--) {
        const double outside = level_outside(image, rings, edge, room);
        if (!is_edge_of_stop(rings, edge, outside))
            continue;
        for (uint32_t i = 0; i < JF_MIN(edge + stretch_after(image, edge) / 2, image->rings); i++)
            rings[i].level = fmax(rings[i].level, outside);
        return edge;
    }
    return 0;
}

/* So that the flanks of an ice ring are not measured against its crest. */
static double lowest_nearby(const jf_mean_image *image, const ring *rings, uint32_t own)
{
    const uint32_t reach = (uint32_t)ceil(ring_doubt / image->ring_width);
    double lowest = rings[own].level;
    for (uint32_t i = own > reach ? own - reach : 0; i <= own + reach && i < image->rings; i++)
        if (rings[i].seen > 0)
            lowest = fmin(lowest, rings[i].level);
    return lowest;
}

bool jf_ring_levels_measure(jf_ring_levels *levels, const jf_mean_image *image, jf_error *error)
{
    ring *rings = jf_allocate(image->rings, sizeof *rings, error);
    *levels = (jf_ring_levels){0};
    if (!rings)
        return false;
    levels->expected = jf_allocate(image->rings, sizeof *levels->expected, error);
    if (levels->expected) {
        take_clipped_means(image, rings);
        levels->stop_rings = fill_in_stop(image, rings, levels->expected);
        for (uint32_t i = 0; i < image->rings; i++)
            levels->expected[i] = lowest_nearby(image, rings, i);
    }
    free(rings);
    return levels->expected != NULL;
}
