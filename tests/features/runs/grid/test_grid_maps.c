/* A grid's own logic, on made-up scores: shapes of heat map, and very large ones. */
#include <stdlib.h>
#include <string.h>
#include <testMain.h>

#include "features/runs/grid/grid.h"
#include "support/fixtures/pipeline_fixture.h"
#include "support/listed_grid.h"

typedef struct hill {
    double x, row[2], height, width;
} hill;

/* How spots follow the volume in the beam. */
typedef struct optics {
    double most_spots;     /* that a crystal has to show */
    double lost_volume;    /* in each cell, to spots that are too weak to find */
    double widening[2][2]; /* by scan, of the first two hills: a plate is wider face-on */
    int64_t hot_intensity; /* of a cluster that is on every frame */
    double dimming[2];     /* the share of each scan's exposure that is lost */
} optics;

static void count_frame(jf_grid *grid, int32_t number, const jf_spot *spots, jf_scalars scalars)
{
    const jf_result result = {.place = {.collection = 1, .image_number = number},
                              .has_geometry = true,
                              .window = {.width = 1, .height = 1},
                              .spots = spots,
                              .scalars = scalars};
    jf_grid_add(grid, number, jf_outcome_of(&result), &result);
}

/* One listed spot stands for all of the crystals'. */
static void count(jf_grid *grid, int32_t number, int32_t spots, double volume,
                  int64_t hot_intensity)
{
    const jf_spot listed[] = {
        {.x = 100, .pixels = 50, .d = 5, .intensity = (int64_t)(100 * volume)},
        {.x = 200, .pixels = 4, .d = 5, .intensity = hot_intensity}};
    count_frame(grid, number, listed,
                (jf_scalars){.spots = 1 + (hot_intensity > 0),
                             .bragg_spots = spots + (hot_intensity > 0),
                             .frame_class = spots >= 10 ? JF_CLASS_HIT : JF_CLASS_BLANK});
}

/* Each cell's score is a Poisson count. */
static jf_grid *scan_with(const jf_grid_settings *settings, const hill *hills, size_t hill_count,
                          optics light)
{
    const int32_t *size = settings->size, cells = size[JF_X] * (size[JF_Y] + size[JF_Z]);
    jf_random random = round_random(0);
    jf_grid *grid = listed_grid_open(settings);
    for (int32_t id = 0; id < cells; id++) {
        const int32_t line = id / size[JF_X], second = line >= size[JF_Y];
        const double x = id % size[JF_X] + 0.5, row = line - second * size[JF_Y] + 0.5;
        double volume = 0.5;
        for (size_t i = 0; i < hill_count; i++) {
            const hill *own = &hills[i];
            const double stretch = 1 + (i < 2 ? light.widening[second][i] : 0);
            const double distance = hypot(x - own->x, (row - own->row[second]) / stretch);
            volume += own->height / stretch * exp(-pow(distance / own->width, 2) / 2);
        }
        volume *= 1 - light.dimming[second];
        volume *= volume / (volume + light.lost_volume);
        const double mean =
            light.most_spots > 0 ? volume / (1 + volume / light.most_spots) : volume;
        const int32_t spots = (int32_t)jf_poisson(&random, mean);
        count(grid, id, spots, volume, light.hot_intensity);
    }
    const double began = jf_now();
    jf_grid_answer(grid, true, "");
    if (cells >= 10000)
        testDiag("the answer for %d cells took %.2f ms", cells, 1e3 * (jf_now() - began));
    return grid;
}

static jf_grid *scan(const jf_grid_settings *settings, const hill *hills, size_t hill_count)
{
    return scan_with(settings, hills, hill_count, (optics){0});
}

/* Whether just these were found, in this order. The grid is destroyed. */
static bool finds(jf_grid *grid, const hill *hills, size_t wanted, int axes)
{
    bool right = true;
    for (int axis = 0; axis < axes; axis++) {
        double centres[JF_MAX_CRYSTALS];
        const size_t found = jf_grid_read_crystals(grid, JF_CRYSTAL_CELL_CENTRE + (size_t)axis,
                                                   centres, JF_MAX_CRYSTALS);
        right = right && found == wanted;
        for (size_t i = 0; right && i < wanted; i++)
            right = fabs(centres[i] - (axis ? hills[i].row[axis - 1] : hills[i].x)) < 0.5;
    }
    free(grid);
    return right;
}

static void test_shapes(void)
{
    jf_grid_settings flat = listed_grid_settings(30, 20, 0);
    const hill neighbours[] = {{10.2, {9.5}, 2000, 1.5}, {18.4, {10.1}, 60, 1.5}};
    const hill sizes[] = {{22.5, {10.5}, 200, 2.5}, {6.5, {6.5}, 500, 0.8}};
    const hill by_peak[] = {sizes[1], sizes[0]};
    testOk(finds(scan(&flat, neighbours, 2), neighbours, 2, 2),
           "a crystal is found beside one 33 times as strong");
    testOk(finds(scan(&flat, sizes, 2), by_peak, 2, 2),
           "by Peak, a small good crystal comes first");
    flat.ranks_by_total = true;
    testOk(finds(scan(&flat, sizes, 2), sizes, 2, 2), "by Total, a large poor one does");
    const jf_grid_settings line = listed_grid_settings(40, 1, 0);
    const hill on_line = {17.3, {0.5}, 300, 2};
    testOk(finds(scan(&line, &on_line, 1), &on_line, 1, 2), "a line scan has a centre");
}

static void test_two_views(void)
{
    const jf_grid_settings settings = listed_grid_settings(20, 20, 16);
    const hill stacked[] = {{9.5, {4.2, 11.6}, 900, 1.2}, {9.7, {14.4, 3.5}, 200, 1.2}};
    const hill hidden[] = {{9.5, {4.2, 8.5}, 900, 1.2}, {9.5, {14.4, 8.5}, 200, 1.2}};
    const hill outside[] = {hidden[0], {9.5, {14.4, -99}, 200, 1.2}};
    const hill best_outside[] = {{4.5, {4.5, -99}, 900, 1}, {15.5, {14.5, 8.5}, 200, 1}};
    const hill apart[] = {{4.5, {4.5, -99}, 900, 1}, {15.5, {-99, 8.5}, 900, 1}};
    testOk(finds(scan(&settings, stacked, 2), stacked, 2, 3),
           "two crystals at one X give no ghosts");
    testOk(finds(scan(&settings, hidden, 2), hidden, 2, 3), "one may hide the other in one scan");
    testOk(finds(scan(&settings, outside, 2), outside, 1, 3),
           "one that adds nothing to the other there does not take its depth");
    testOk(finds(scan(&settings, best_outside, 2), best_outside, 0, 3),
           "a poorer crystal does not stand in for one that a scan misses");
    testOk(finds(scan(&settings, apart, 2), apart, 0, 3), "what only one scan shows is not listed");
}

/* The grid is destroyed. */
static bool has_no_depth(jf_grid *grid)
{
    const jf_grid_state state = listed_grid_close(grid);
    return state.status == JF_GRID_UNKNOWN && strstr(state.message, "which depth");
}

static void test_ghosts(void)
{
    const jf_grid_settings settings = listed_grid_settings(20, 20, 16);
    const hill alike[] = {{9.5, {4.5, 11.5}, 900, 1.2}, {9.5, {14.5, 3.5}, 800, 1.2}};
    const hill hidden[] = {{9.5, {4.5, 8.5}, 900, 1.2}, {9.5, {14.5, 8.5}, 750, 1.2}};
    const hill lesser[] = {{16.5, {9.5, 7.5}, 3000, 1}, alike[0], alike[1]};
    testOk(has_no_depth(scan(&settings, alike, 2)), "two alike at one X have no depth");
    testOk(finds(scan(&settings, hidden, 2), hidden, 2, 3), "unless they have the same one");
    testOk(finds(scan(&settings, lesser, 3), lesser, 1, 3), "a better one is listed without them");
    for (int missed = 0; missed < 2; missed++) {
        hill outside[] = {alike[0], {9.5, {14.5, 3.5}, 200, 1.2}};
        outside[0].row[missed] = -99;
        testOk(has_no_depth(scan(&settings, outside, 2)),
               "a crystal outside scan %d does not take another's place there", missed + 1);
    }
}

static void test_plates_and_edges(void)
{
    const jf_grid_settings settings = listed_grid_settings(20, 24, 24);
    const hill crossed[] = {{9.5, {5.5, 17.5}, 400, 0.8}, {9.5, {17.5, 5.5}, 400, 0.8}};
    const hill speck[] = {{9.5, {5.5, 11.5}, 900, 0.8}, {9.5, {17.5, 11.5}, 200, 0.8}};
    const hill on_edge[] = {{9.5, {5.5, -1}, 900, 1.2}, {9.5, {17.5, 11.5}, 450, 1.2}};
    const optics faint = {.lost_volume = 400, .widening = {{2, 0}, {0, 2}}};
    const optics flat_loop = {.widening = {{2, 2}}}, thin = {.widening = {{0}, {3, 0}}};
    const hill side_by_side[] = {{9.5, {5.5, 11.5}, 900, 0.8}, {9.5, {17.5, 11.5}, 750, 0.8}};
    testOk(has_no_depth(scan_with(&settings, crossed, 2, faint)),
           "two plates at right angles are not paired by their thickness");
    testOk(finds(scan_with(&settings, speck, 2, thin), speck, 1, 3),
           "a plate that turns face-on is found; a speck somewhere behind it has no depth");
    testOk(finds(scan_with(&settings, side_by_side, 2, flat_loop), side_by_side, 2, 3),
           "two plates in a flat loop share its depth");
    testOk(has_no_depth(scan(&settings, on_edge, 2)),
           "a crystal that a scan just touches is not taken for a weaker one");
}

static void test_strong_crystals(void)
{
    const jf_grid_settings settings = listed_grid_settings(20, 24, 24);
    const hill stacked[] = {{9.5, {5.5, 17.5}, 20000, 1}, {9.5, {17.5, 5.5}, 4000, 1}};
    const optics strong = {.most_spots = 600};
    const optics hot = {.most_spots = 600, .hot_intensity = 100000000};
    testOk(finds(scan_with(&settings, stacked, 2, strong), stacked, 2, 3),
           "two at one X that score alike are paired by intensity");
    testOk(finds(scan_with(&settings, stacked, 2, hot), stacked, 2, 3),
           "hot pixels do not count towards it");
}

static void test_unlike_scans(void)
{
    jf_grid_settings settings = listed_grid_settings(20, 24, 24);
    const hill stacked[] = {{9.5, {5.5, 17.5}, 900, 1.2}, {9.5, {17.5, 5.5}, 300, 1.2}};
    for (int scan = 0; scan < 2; scan++) {
        optics dim = {0};
        dim.dimming[scan] = 2.0 / 3;
        testOk(finds(scan_with(&settings, stacked, 2, dim), stacked, 2, 3),
               "a third of the exposure in scan %d swaps no depths", scan + 1);
    }
    const hill halves[] = {{9.5, {5.5, 11.5}, 900, 0.8}, {9.5, {17.5, 11.5}, 800, 0.8}};
    const optics coarse = {.widening = {{1, 1}}, .dimming = {0, 0.5}};
    settings.step[JF_Z] = 2;
    testOk(finds(scan_with(&settings, halves, 2, coarse), halves, 2, 3),
           "rows twice as far apart still hold two crystals");
    const hill abreast[] = {{9.5, {5.5, 9.5}, 900, 1.2}, {9.5, {17.5, 13.0}, 800, 1.2}};
    settings.step[JF_Z] = 1;
    testOk(has_no_depth(scan(&settings, abreast, 2)),
           "two that merge side by side do not take the depth between them");
}

/* Twenty small spots are on the first frame alone, and the mask changes after it. */
static int status_after_masking(jf_spot spot, int32_t hot_pixels)
{
    enum { SPOTS = 20, SIDE = 5 };
    const jf_grid_settings settings = listed_grid_settings(SIDE, SIDE, 0);
    jf_grid *grid = listed_grid_open(&settings);
    jf_spot spots[SPOTS];
    for (int i = 0; i < SPOTS; i++)
        spots[i] = spot, spots[i].x = 10 * i;
    for (int32_t number = 0; number < SIDE * SIDE; number++) {
        const jf_scalars first = {
            .spots = SPOTS, .bragg_spots = SPOTS, .frame_class = JF_CLASS_HIT};
        const jf_scalars later = {
            .mask_version = 1, .defects.hot = hot_pixels, .frame_class = JF_CLASS_BLANK};
        count_frame(grid, number, spots, number == 0 ? first : later);
    }
    return listed_grid_close(grid).status;
}

static void test_early_mask(void)
{
    const jf_spot cluster = {.pixels = 4, .d = 5, .intensity = 500, .peak = 140};
    const jf_spot bragg = {.pixels = 9, .d = 5, .intensity = 500, .peak = 200};
    testOk(status_after_masking(bragg, 80) == JF_GRID_FOUND,
           "a crystal in the first cell is not lost as four hot pixels are masked for each spot");
    testOk(status_after_masking(cluster, 80) == JF_GRID_NO_CRYSTAL,
           "spots that go as their hot pixels are masked are no crystal");
    testOk(status_after_masking(cluster, 2) == JF_GRID_FOUND,
           "a crystal in the first cell is not lost to a change of the mask");
}

/* Two crystals of a 12 x 12 grid, of which the better lies in rows that are lost. */
static bool is_unknown_without(int32_t first_row, int32_t rows)
{
    const jf_grid_settings settings = listed_grid_settings(12, 12, 0);
    jf_grid *grid = listed_grid_open(&settings);
    for (int32_t id = 0; id < 144; id++) {
        const int32_t x = id % 12, y = id / 12;
        const double volume =
            fmax(900 - 300 * hypot(x - 3, y - 3), 0) * (hypot(x - 3, y - 3) < 1.5) +
            fmax(700 - 300 * hypot(x - 8, y - 9), 0) * (hypot(x - 8, y - 9) < 1.5);
        if (y < first_row || y >= first_row + rows)
            count(grid, id, (int32_t)volume, volume, 0);
    }
    const jf_grid_state state = listed_grid_close(grid);
    return state.status == JF_GRID_UNKNOWN && strstr(state.message, "a better crystal may lie");
}

static void test_lost_rows(void)
{
    testOk(is_unknown_without(2, 3) && is_unknown_without(2, 2),
           "the poorer crystal is not found for want of the better's rows");
    testOk(!is_unknown_without(6, 1), "a lost row between them hides neither");
}

static void test_large_grids(void)
{
    const jf_grid_settings usual = listed_grid_settings(100, 100, 0),
                           largest = listed_grid_settings(255, 257, 257);
    const hill wide = {50.3, {49.6}, 1000, 30}, wider = {127.2, {128.9, 128.1}, 1000, 70};
    testOk(finds(scan(&usual, &wide, 1), &wide, 1, 2),
           "noise does not split a crystal of 10,000 cells");
    testOk(finds(scan(&largest, &wider, 1), &wider, 1, 3), "nor one that fills the largest grid");
}

MAIN(test_grid_maps)
{
    testPlan(31);
    test_shapes();
    test_two_views();
    test_ghosts();
    test_plates_and_edges();
    test_strong_crystals();
    test_unlike_scans();
    test_early_mask();
    test_lost_rows();
    test_large_grids();

    return testDone();
}
