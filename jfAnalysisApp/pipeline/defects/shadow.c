#include "pipeline/defects/shadow.h"

#include <stdlib.h>

enum {
    CLIP_ROUNDS = 8,
    WIDEST_REACH = 12,    /* tiles, of the window that a tile is judged by */
    LEAST_PIXELS = 64,    /* of a piece of shadow */
    SQUARE_PIXELS = 32,   /* pieces join across module gaps on a grid of this side, */
    BRIDGED_SQUARES = 2,  /* this far */
    NEAR_BEAM_PIXELS = 48 /* where a shadow must begin */
};
static const double least_counts = 30, dark_share = 0.5, dim_share = 0.8, least_surprise = 50;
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

/* Whether a tile holds more than background: a spot or a hot pixel. */
static bool is_bright(jf_tile tile, double level)
{
    const double expected = level * tile.seen;
    return tile.counts > 1.5 * expected + 4 * sqrt(expected) + 3;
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
            if (round == 0 || !is_bright(image->tiles[i], own->level))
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

/* What is known of a tile, or of a square. */
enum { DIM = 1, DARK = 2, VISITED = 4, PIECE = 8, JOINED = 16, SHADOW = 32 };

typedef struct flags {
    uint32_t columns, rows;
    uint8_t *of;
} flags;

typedef struct light {
    double found, expected;
} light;

typedef struct search {
    const jf_mean_image *image;
    ring *rings;
    double *expected;    /* counts a pixel and frame with no shadow, by ring */
    uint32_t stop_rings; /* the innermost, which lie in a beam stop's disc */
    flags tiles, squares;
    light *corners; /* the sums over all tiles above and left of each corner */
    uint32_t *queue;
    uint32_t near_rings;
    uint32_t seen_near, judged_near; /* tiles in those rings */
} search;

static light light_of(const search *work, uint32_t tile)
{
    const jf_tile own = work->image->tiles[tile];
    const double level = work->expected[work->image->ring_of[tile]];
    return (light){is_bright(own, level) ? level * own.seen : own.counts, level * own.seen};
}

static void sum_corners(const search *work)
{
    const uint32_t columns = work->tiles.columns, pitch = columns + 1;
    for (uint32_t row = 0; row < work->tiles.rows; row++) {
        light along = {0, 0};
        for (uint32_t column = 0; column < columns; column++) {
            const light own = light_of(work, row * columns + column),
                        above = work->corners[row * pitch + column + 1];
            along.found += own.found, along.expected += own.expected;
            work->corners[(row + 1) * pitch + column + 1] =
                (light){along.found + above.found, along.expected + above.expected};
        }
    }
}

static jf_box box_around(const flags *grid, uint32_t place, uint32_t reach)
{
    return jf_box_around(grid->columns, grid->rows, place % grid->columns, place / grid->columns,
                         reach);
}

static light light_around(const search *work, uint32_t tile, uint32_t reach)
{
    const jf_box box = box_around(&work->tiles, tile, reach);
    const size_t pitch = work->tiles.columns + 1, left = box.left, right = box.right + 1;
    const light *top = work->corners + box.top * pitch,
                *bottom = work->corners + (box.bottom + 1) * pitch;
    return (light){bottom[right].found - bottom[left].found - top[right].found + top[left].found,
                   bottom[right].expected - bottom[left].expected - top[right].expected +
                       top[left].expected};
}

/* By the smallest window that should hold enough counts. */
static void judge_tile(search *work, uint32_t tile)
{
    const bool is_near = work->image->ring_of[tile] < work->near_rings;
    work->seen_near += is_near;
    for (uint32_t reach = 0; reach <= WIDEST_REACH; reach++) {
        const light around = light_around(work, tile, reach);
        if (around.expected < least_counts)
            continue;
        const double share = around.found / around.expected;
        work->tiles.of[tile] = share < dark_share ? DARK | DIM : share < dim_share ? DIM : 0;
        work->judged_near += is_near;
        return;
    }
}

/* Marks and lists all places with the `wanted` flag that steps of `reach` lead to. */
static uint32_t flood(const flags *grid, uint32_t first, uint32_t reach, uint8_t wanted,
                      uint8_t mark, uint32_t *queue)
{
    uint32_t count = 0;
    if ((grid->of[first] & (wanted | mark)) == wanted)
        grid->of[queue[count++] = first] |= mark;
    for (uint32_t next = 0; next < count; next++) {
        const jf_box box = box_around(grid, queue[next], reach);
        for (uint32_t row = box.top; row <= box.bottom; row++)
            for (uint32_t place = row * grid->columns + box.left;
                 place <= row * grid->columns + box.right; place++)
                if ((grid->of[place] & (wanted | mark)) == wanted)
                    grid->of[queue[count++] = place] |= mark;
    }
    return count;
}

static uint32_t square_of(const search *work, uint32_t tile)
{
    const jf_tiling grid = work->image->grid;
    return tile / grid.columns * grid.side / SQUARE_PIXELS * work->squares.columns +
           tile % grid.columns * grid.side / SQUARE_PIXELS;
}

/* Touching dark tiles are a piece if they are many, and too dark for chance by Poisson's law. */
static void take_piece(const search *work, uint32_t first)
{
    const uint32_t count = flood(&work->tiles, first, 1, DARK, VISITED, work->queue),
                   side = work->image->grid.side;
    if (count * side * side < LEAST_PIXELS)
        return;
    light all = {1, 1};
    for (uint32_t i = 0; i < count; i++) {
        const light own = light_of(work, work->queue[i]);
        all.found += fmax(own.found, 0), all.expected += own.expected;
    }
    if (all.expected - all.found - all.found * log(all.expected / all.found) < least_surprise)
        return;
    for (uint32_t i = 0; i < count; i++) {
        work->tiles.of[work->queue[i]] |= PIECE;
        work->squares.of[square_of(work, work->queue[i])] |= PIECE;
    }
}

/* Keeps the pieces that hang together with one near the beam, and their dim fringe. */
static void join_pieces(const search *work)
{
    const flags *tiles = &work->tiles;
    const uint32_t count = work->image->grid.count;
    for (uint32_t tile = 0; tile < count; tile++)
        if (tiles->of[tile] & PIECE && work->image->ring_of[tile] < work->near_rings)
            flood(&work->squares, square_of(work, tile), BRIDGED_SQUARES, PIECE, JOINED,
                  work->queue);
    for (uint32_t tile = 0; tile < count; tile++) {
        if (!(tiles->of[tile] & PIECE) || !(work->squares.of[square_of(work, tile)] & JOINED))
            continue;
        const jf_box box = box_around(tiles, tile, 1);
        for (uint32_t row = box.top; row <= box.bottom; row++)
            for (uint32_t column = box.left; column <= box.right; column++)
                if (tiles->of[row * tiles->columns + column] & DIM)
                    tiles->of[row * tiles->columns + column] |= SHADOW;
    }
}

/* Whatever a ring in shadow encloses is behind the stop: beam that leaks through it, and the rings
 * too short to be summed. */
static void fill_disc(const search *work)
{
    const jf_mean_image *image = work->image;
    uint32_t inside = work->stop_rings;
    double *balance = memset(work->expected, 0, image->rings * sizeof(double));
    for (uint32_t tile = 0; tile < image->grid.count; tile++)
        balance[image->ring_of[tile]] +=
            image->tiles[tile].seen * (work->tiles.of[tile] & SHADOW ? 0.1 : -0.9);
    while (inside > 0 && balance[inside - 1] <= 0)
        inside--;
    for (uint32_t tile = 0; tile < image->grid.count; tile++)
        if (image->ring_of[tile] < inside)
            work->tiles.of[tile] |= SHADOW;
}

static bool list_pixels(const search *work, jf_learnt_mask *mask, jf_error *error)
{
    const jf_window window = work->image->window;
    const uint32_t pitch = jf_bitmap_pitch(window.width), side = work->image->grid.side;
    if (!(mask->words = jf_allocate((size_t)pitch * window.height, sizeof *mask->words, error)))
        return false;
    for (uint32_t place = 0; place < pitch * window.height; place++) {
        const uint8_t *row = work->tiles.of + (size_t)(place / pitch / side) * work->tiles.columns;
        uint32_t pixels = 0;
        for (uint32_t x = place % pitch * 32; x < JF_MIN(place % pitch * 32 + 32, window.width);
             x++)
            pixels |= row[x / side] & SHADOW ? 1U << x % 32 : 0;
        if (pixels)
            mask->words[mask->count++] = (jf_masked_word){place, pixels};
        mask->pixels += __builtin_popcount(pixels);
    }
    return true;
}

static uint32_t first_ring_seen(const jf_mean_image *image)
{
    uint32_t first = image->rings;
    for (uint32_t tile = 0; tile < image->grid.count; tile++)
        if (image->tiles[tile].seen > 0)
            first = JF_MIN(first, image->ring_of[tile]);
    return first;
}

static void mark_shadow(search *work)
{
    const jf_mean_image *image = work->image;
    take_clipped_means(image, work->rings);
    work->stop_rings = fill_in_stop(image, work->rings, work->expected);
    for (uint32_t i = 0; i < image->rings; i++)
        work->expected[i] = lowest_nearby(image, work->rings, i);
    work->near_rings =
        JF_MAX(work->stop_rings,
               first_ring_seen(image) + (uint32_t)ceil(NEAR_BEAM_PIXELS / image->ring_width));
    sum_corners(work);
    for (uint32_t tile = 0; tile < image->grid.count; tile++)
        if (image->tiles[tile].seen > 0)
            judge_tile(work, tile);
    for (uint32_t tile = 0; tile < image->grid.count; tile++)
        take_piece(work, tile);
    join_pieces(work);
    fill_disc(work);
}

static flags flags_for(uint32_t columns, uint32_t rows, jf_error *error)
{
    return (flags){columns, rows, jf_allocate((size_t)columns * rows, 1, error)};
}

bool jf_shadow_find(jf_shadow *shadow, const jf_mean_image *image, jf_error *error)
{
    const jf_tiling grid = image->grid;
    const jf_window window = image->window;
    search work = {
        .image = image,
        .rings = jf_allocate(image->rings, sizeof(ring), error),
        .expected = jf_allocate(image->rings, sizeof(double), error),
        .tiles = flags_for(grid.columns, grid.rows, error),
        .squares =
            flags_for(window.width / SQUARE_PIXELS + 1, window.height / SQUARE_PIXELS + 1, error),
        .corners = jf_allocate((size_t)(grid.columns + 1) * (grid.rows + 1), sizeof(light), error),
        .queue = jf_allocate(grid.count, sizeof(uint32_t), error)};
    *shadow = (jf_shadow){.window = window, .frames = image->frames};
    bool ok = work.rings && work.expected && work.tiles.of && work.squares.of && work.corners &&
              work.queue;
    if (ok) {
        mark_shadow(&work);
        shadow->is_too_dark = 2 * work.judged_near <= work.seen_near;
        ok = list_pixels(&work, &shadow->mask, error);
    }
    free(work.rings);
    free(work.expected);
    free(work.tiles.of);
    free(work.squares.of);
    free(work.corners);
    free(work.queue);
    return ok;
}

bool jf_shadow_copy(jf_shadow *copy, const jf_shadow *shadow, jf_error *error)
{
    *copy = *shadow;
    copy->mask.words = jf_allocate(shadow->mask.count, sizeof(jf_masked_word), error);
    if (copy->mask.words && shadow->mask.count > 0)
        memcpy(copy->mask.words, shadow->mask.words, shadow->mask.count * sizeof(jf_masked_word));
    return copy->mask.words != NULL;
}

void jf_shadow_free(jf_shadow *shadow)
{
    free(shadow->mask.words);
    *shadow = (jf_shadow){0};
}

void jf_shadow_mark_mask(const jf_shadow *shadow, jf_mask *mask)
{
    const uint32_t pitch = jf_bitmap_pitch(shadow->window.width);
    for (size_t i = 0; i < shadow->mask.count; i++) {
        const jf_masked_word word = shadow->mask.words[i];
        for (uint32_t pixels = word.pixels; pixels; pixels &= pixels - 1) {
            const uint32_t x = shadow->window.x + word.place % pitch * 32 + jf_lowest_bit(pixels);
            const uint32_t y = shadow->window.y + word.place / pitch;
            if (x < mask->width && y < mask->height)
                mask->words[(size_t)y * mask->width + x] |= JF_MASK_USER;
        }
    }
}
