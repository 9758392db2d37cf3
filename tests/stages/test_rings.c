/* The map of rings and sectors against its definition. */
#include <stdlib.h>
#include <testMain.h>

#include "support/agreement.h"
#include "support/scenes.h"

/* A pixel's distance from the beam in rings, and its azimuth in sectors, before rounding. */
typedef struct polar {
    double ring, sector;
} polar;

static polar polar_of(const jf_config *config, uint32_t pixel, jf_window window)
{
    const uint32_t column = window.x + pixel % window.width, row = window.y + pixel / window.width;
    double across = column + 0.5 - config->centre_x, down = row + 0.5 - config->centre_y;
    double radius = hypot(across, down);
    if (config->model.has_geometry) {
        const jf_geometry *geometry = &config->model.geometry;
        const jf_vec3 ray = jf_unit(jf_position(geometry, column + 0.5, row + 0.5));
        const double distance = jf_dot(geometry->origin, jf_panel_normal(geometry));
        radius = acos(jf_dot(ray, geometry->beam)) * distance / geometry->pixel_x;
        across = jf_dot(ray, geometry->fast), down = jf_dot(ray, geometry->slow);
    }
    const double turns = atan2(down, across) / (2 * JF_PI);
    return (polar){radius / config->ring_width, JF_SECTORS * (turns < 0 ? turns + 1 : turns)};
}

static bool rounds_to(double exact, double whole)
{
    return whole == floor(exact - 1e-6) || whole == floor(exact + 1e-6);
}

static bool faces_beam(const jf_config *config)
{
    const jf_geometry *geometry = &config->model.geometry;
    return !config->model.has_geometry ||
           jf_length(jf_cross(jf_panel_normal(geometry), geometry->beam)) < 1e-9;
}

static bool cells_follow_formula(const jf_config *config, const jf_rings *rings)
{
    const jf_window window = rings->layout.window;
    double innermost = INFINITY;
    for (uint32_t i = 0; i < window.width * window.height; i++)
        innermost = fmin(innermost, floor(polar_of(config, i, window).ring));
    for (uint32_t i = 0; i < window.width * window.height; i++) {
        const polar exact = polar_of(config, i, window);
        const uint32_t ring = rings->cell_of[i] / JF_SECTORS,
                       sector = rings->cell_of[i] % JF_SECTORS;
        if (ring >= rings->count || !rounds_to(exact.ring, innermost + ring) ||
            (faces_beam(config) && !rounds_to(exact.sector, sector)))
            return differs("pixel %u is in ring %u and sector %u, not %g and %g", i, ring, sector,
                           exact.ring - innermost, exact.sector);
    }
    return true;
}

static bool order_lists_each_pixel_once(const jf_rings *rings)
{
    const uint32_t count = rings->layout.window.width * rings->layout.window.height;
    bool *listed = plain_allocate(count, sizeof *listed);
    bool right = rings->cell_start[0] == 0 && rings->cell_start[rings->count * JF_SECTORS] == count;
    uint32_t longest = 0;
    for (uint32_t cell = 0; right && cell < rings->count * JF_SECTORS; cell++) {
        for (uint32_t at = rings->cell_start[cell]; right && at < rings->cell_start[cell + 1];
             at++) {
            const uint32_t pixel = rings->order[at];
            right = pixel < count && rings->cell_of[pixel] == cell && !listed[pixel];
            listed[right ? pixel : 0] = true;
        }
        const uint32_t ring_start = rings->cell_start[cell - cell % JF_SECTORS];
        longest = JF_MAX(longest, rings->cell_start[cell + 1] - ring_start);
    }
    free(listed);
    return right && rings->longest == longest;
}

static void test_random_layouts(void)
{
    bool cells = true, order = true;
    for (int round = 0; round < rounds(100); round++) {
        pipeline_fixture bench = {0};
        jf_random random = round_random(round);
        default_config(&bench.config);
        const scene view = random_scene(&bench, &random, round % 10 ? 300 : 1);
        bench.config.has_centre = true;
        jf_rings *rings = pipeline_rings(&bench, view.window);
        cells &= cells_follow_formula(&bench.config, rings);
        order &= order_lists_each_pixel_once(rings);
        jf_rings_destroy(rings);
        jf_mask_free(&bench.mask);
    }
    testOk(cells, "every pixel's ring and sector follow the formula");
    testOk(order, "the sorted list holds every pixel once, in its own cell");
}

static void test_without_centre(void)
{
    pipeline_fixture bench = {0};
    default_config(&bench.config);
    jf_rings *rings = pipeline_rings(&bench, (jf_window){10, 20, 101, 60});
    bench.config.centre_x = 60.5, bench.config.centre_y = 50;
    testOk(cells_follow_formula(&bench.config, rings),
           "with no centre given, the rings lie about the middle of the frame");
    jf_rings_destroy(rings);
}

MAIN(test_rings)
{
    testPlan(3);
    test_random_layouts();
    test_without_centre();
    return testDone();
}
