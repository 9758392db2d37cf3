/* Defective pixels and extra spots, at seeded places clear of the gaps and of each other. */
#include <stdlib.h>

#include "sim/internal.h"

#define HOT_RANGE 30.0 /* the hottest pixel over the mildest */

enum { PIXELS_A_DEFECT = 16, CLUSTER_PIXELS = 4, SMALLEST_SQUARE = 7, LARGEST_SQUARE = 16 };

/* Whether no gap or defect lies in a square, which may overhang the frame. */
static bool is_clear(const jf_bitmap *taken, uint32_t width, int64_t left, int64_t top,
                     uint32_t side)
{
    for (int64_t y = JF_MAX(top, 0); y < JF_MIN(top + side, taken->height); y++)
        for (int64_t x = JF_MAX(left, 0); x < JF_MIN(left + side, width); x++)
            if (jf_bit(taken->words, taken->pitch, (uint32_t)x, (uint32_t)y))
                return false;
    return true;
}

/* Each of the `count` is a square of `side` pixels. */
static void plant_kind(jf_simulator *simulator, jf_bitmap *taken, jf_verdict verdict, uint32_t side,
                       int32_t count)
{
    const uint32_t width = simulator->header.mask.width;
    jf_random random =
        jf_sim_stream_of(simulator, JF_STREAM_DEFECTS, side > 1 ? JF_VERDICTS : verdict);
    while (count > 0) {
        const uint32_t x = jf_random_below(&random, width + 1 - side);
        const uint32_t y = jf_random_below(&random, taken->height + 1 - side);
        if (!is_clear(taken, width, (int64_t)x - 1, (int64_t)y - 1, side + 2))
            continue;
        double excess = 0;
        if (verdict == JF_HOT || verdict == JF_INTERMITTENT)
            excess = simulator->settings.hot_counts * pow(HOT_RANGE, jf_random_uniform(&random));
        for (uint32_t i = 0; i < side * side; i++) {
            const jf_true_defect defect = {x + i % side, y + i / side, verdict, excess};
            jf_bitmap_set(taken, defect.x, defect.y);
            simulator->defects[simulator->defect_count++] = defect;
        }
        count--;
    }
}

static int by_position(const void *first, const void *second)
{
    const jf_true_defect *a = first, *b = second;
    return a->y != b->y ? (int)a->y - (int)b->y : (int)a->x - (int)b->x;
}

static bool plant_defects(jf_simulator *simulator, jf_bitmap *taken, jf_error *error)
{
    const jf_sim_settings *settings = &simulator->settings;
    const int32_t count = settings->hot + settings->dead + settings->errors +
                          settings->intermittent + CLUSTER_PIXELS * settings->hot_clusters;
    const int32_t room = settings->width * settings->height / PIXELS_A_DEFECT;
    if (settings->hot_clusters > 0 && JF_MIN(settings->width, settings->height) < 2)
        return jf_fail(error, "HotClusters needs a frame of at least 2 x 2 pixels");
    if (count > room)
        return jf_fail(error,
                       "%d x %d pixels have room for %d defects, not %d: lower HotPixels, "
                       "HotClusters, DeadPixels, ErrorPixels or IntermittentPixels",
                       settings->width, settings->height, room, count);
    simulator->defects = jf_allocate((size_t)count, sizeof *simulator->defects, error);
    if (!simulator->defects)
        return false;
    plant_kind(simulator, taken, JF_HOT, 1, settings->hot);
    plant_kind(simulator, taken, JF_DEAD, 1, settings->dead);
    plant_kind(simulator, taken, JF_ERROR_PIXEL, 1, settings->errors);
    plant_kind(simulator, taken, JF_INTERMITTENT, 1, settings->intermittent);
    plant_kind(simulator, taken, JF_HOT, 2, settings->hot_clusters);
    qsort(simulator->defects, simulator->defect_count, sizeof *simulator->defects, by_position);
    return true;
}

static void list_squares(jf_sim_squares *squares, const jf_bitmap *taken, uint32_t width,
                         uint32_t side)
{
    squares->side = side;
    squares->count = 0;
    for (uint32_t y = 0; y + side <= taken->height; y += side)
        for (uint32_t x = 0; x + side <= width; x += side)
            if (is_clear(taken, width, x, y, side))
                squares->corners[squares->count++] = y * width + x;
}

/* Takes the coarsest grid that has a square for every extra spot. */
static bool lay_out_squares(jf_simulator *simulator, const jf_bitmap *taken, jf_error *error)
{
    const uint32_t width = simulator->header.mask.width;
    const uint32_t wanted = (uint32_t)simulator->settings.extra_spots;
    jf_sim_squares *squares = &simulator->squares;
    if (wanted == 0)
        return true;
    squares->corners = jf_allocate((width / SMALLEST_SQUARE) * (taken->height / SMALLEST_SQUARE),
                                   sizeof *squares->corners, error);
    if (!squares->corners)
        return false;
    for (uint32_t side = LARGEST_SQUARE; side >= SMALLEST_SQUARE && squares->count < wanted; side--)
        list_squares(squares, taken, width, side);
    return squares->count >= wanted ||
           jf_fail(error, "ExtraSpots cannot be %u: %u x %u pixels have room for %u", wanted, width,
                   taken->height, squares->count);
}

bool jf_sim_plant(jf_simulator *simulator, jf_error *error)
{
    const jf_mask *gaps = &simulator->header.mask;
    jf_bitmap taken;
    const bool planted =
        jf_bitmap_from_mask(&taken, gaps, (jf_window){0, 0, gaps->width, gaps->height}, error) &&
        plant_defects(simulator, &taken, error) && lay_out_squares(simulator, &taken, error);
    jf_bitmap_free(&taken);
    return planted;
}

/* On a corner between four pixels, which so share most of the counts equally. */
static jf_true_spot spot_in_square(const jf_simulator *simulator, uint32_t square,
                                   jf_random *random)
{
    const jf_geometry *geometry = &simulator->model.geometry;
    const uint32_t corner = simulator->squares.corners[square];
    const uint32_t play = (simulator->squares.side - SMALLEST_SQUARE) / 2 + 1;
    const uint32_t x = corner % geometry->width + 3 + jf_random_below(random, play);
    const uint32_t y = corner / geometry->width + 3 + jf_random_below(random, play);
    jf_true_spot spot = {.x = x,
                         .y = y,
                         .d = 1 / sqrt(jf_inverse_d_squared(geometry, x, y)),
                         .phi = simulator->settings.scan_start,
                         .width = JF_SIM_COMPACT_WIDTH};
    jf_sim_set_counts(&spot, simulator->settings.extra_counts);
    return spot;
}

bool jf_sim_scatter_extra_spots(const jf_simulator *simulator, uint32_t index, jf_sim_spots *spots,
                                jf_error *error)
{
    jf_random random = jf_sim_stream_of(simulator, JF_STREAM_EXTRA_SPOTS, index);
    uint32_t wanted = (uint32_t)simulator->settings.extra_spots;
    for (uint32_t square = 0; wanted > 0; square++) {
        if (jf_random_below(&random, simulator->squares.count - square) >= wanted)
            continue;
        const jf_true_spot spot = spot_in_square(simulator, square, &random);
        if (!jf_sim_append_spot(spots, &spot, error))
            return false;
        wanted--;
    }
    return true;
}
