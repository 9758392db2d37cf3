/* The background's centre contradicts a wrong geometry, and a shadow does not make it contradict a
 * right one. Only the areas' sums are drawn. */
#include <testMain.h>

#include "features/runs/beam_finder.h"
#include "support/fixtures/pipeline_fixture.h"

enum { SIZE = 1024, SIDE = 8, ACROSS = SIDE * JF_AREAS_A_SIDE, SCENES = 40 };

typedef struct scene {
    double beam_x, beam_y, distance; /* pixels */
    double solvent;                  /* the height of its ring */
    double shade, gap, azimuth;      /* of a round shadow: its depth, and where its edge is */
} scene;

static double level_at(const scene *own, double x, double y)
{
    const double radius = 450, penumbra = 15;
    const double u = x - own->beam_x, v = y - own->beam_y;
    const double two_theta = atan2(hypot(u, v), own->distance);
    const double ring = own->solvent * exp(-jf_square((two_theta - 0.3) / 0.06) / 2);
    const double outside = hypot(u - (own->gap + radius) * cos(own->azimuth),
                                 v - (own->gap + radius) * sin(own->azimuth)) -
                           radius;
    return pow(cos(two_theta), 3) * (2 + ring) * (1 - own->shade / (1 + exp(outside / penumbra)));
}

static void draw_areas(const scene *own, jf_random *random, jf_moments *areas)
{
    double means[JF_AREAS] = {0};
    for (int y = 0; y < ACROSS; y++)
        for (int x = 0; x < ACROSS; x++)
            means[y / SIDE * JF_AREAS_A_SIDE + x / SIDE] +=
                level_at(own, (x + 0.5) * SIZE / ACROSS, (y + 0.5) * SIZE / ACROSS);
    for (int area = 0; area < JF_AREAS; area++)
        areas[area] = (jf_moments){SIDE * SIDE, .sum = (int64_t)jf_poisson(random, means[area])};
}

/* The geometry has the beam `miss` pixels out. */
static bool is_contradicted(const scene *own, double miss, jf_random *random)
{
    const jf_typed_geometry typed = {own->beam_x + miss, own->beam_y,
                                     .distance = 0.1 * own->distance, .pixel_x = 0.1,
                                     .wavelength = 1};
    const jf_geometry geometry = jf_geometry_from_typed(&typed);
    jf_beam_plane plane = jf_beam_plane_of(&geometry);
    jf_moments areas[JF_AREAS];
    draw_areas(own, random, areas);
    const jf_result result = {.window = {.width = SIZE, .height = SIZE}, .areas = areas};
    jf_beam_finder finder = {0};
    plane.background_centre = jf_find_beam(&finder, &plane, &result);
    return jf_has_background_centre(&plane);
}

static int count_contradicted(double beam_x, double solvent, double shade, double miss)
{
    int count = 0;
    for (int i = 0; i < SCENES; i++) {
        jf_random random = round_random(i);
        scene own = {beam_x, 560, 500 + 40 * i, solvent, shade, .azimuth = i};
        own.gap = 80 + jf_random_below(&random, 300);
        count += is_contradicted(&own, miss, &random);
    }
    return count;
}

MAIN(test_beam_finder)
{
    testPlan(4);
    const int wrong = count_contradicted(450, 3, 0, 50),
              ringed = count_contradicted(450, 3, 0.9, 0),
              plain = count_contradicted(450, 0, 0.9, 0);
    testOk(wrong >= SCENES - 3, "a beam 50 pixels out is contradicted in %d of %d scenes", wrong,
           SCENES);
    testOk(ringed <= 1, "a right one in %d, with a shadow on a solvent ring", ringed);
    testOk(plain <= 1, "and in %d with a shadow on a plain background", plain);
    const int aside = count_contradicted(-40, 3, 0.9, 0) + count_contradicted(30, 0, 0.9, 0);
    testOk(aside == 0, "and in %d with the beam at the frame's edge", aside);
    return testDone();
}
