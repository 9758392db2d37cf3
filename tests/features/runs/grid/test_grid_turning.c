/* Grids whose sample turns from frame to frame, on the simulator's lists of reflections. */
#include <stdio.h>
#include <stdlib.h>
#include <testMain.h>

#include "features/runs/grid/grid.h"
#include "support/fixtures/pipeline_fixture.h"
#include "support/listed_grid.h"

enum { SIDE = 12, MOST_SPOTS = 1024, FAINTEST = 30, DRAWS = 20 };

typedef enum motion { GOING_ON, RESTARTING, ROCKING } motion;
static const char *const motions[] = {"rows go on", "rows restart", "rows rock"};

typedef struct crystal {
    jf_simulator *simulator; /* NULL if there is none */
    double middle[JF_AXES], radius, strength;
} crystal;

typedef struct mesh {
    jf_grid_settings settings;
    motion how;
    double step;
    bool tells_angles;
    crystal crystals[2];
    jf_random random;
} mesh;

static double between(mesh *own, double least, double most)
{
    return least + (most - least) * jf_random_uniform(&own->random);
}

/* It has no crystal yet. */
static mesh draw_mesh(int draw, motion how, bool has_depth)
{
    mesh own = {.settings = listed_grid_settings(SIDE, SIDE, has_depth * SIDE),
                .how = how,
                .tells_angles = !has_depth && draw % 2,
                .random = jf_random_branch(round_random(draw), how)};
    own.settings.snake = draw / 2 % 2, own.settings.by_columns = draw / 4 % 2;
    own.step = exp(between(&own, log(0.02), log(0.5)));
    return own;
}

/* A frame has about 100 spots. */
static void grow(mesh *own, int index, crystal body)
{
    char words[JF_TEXT_SIZE];
    jf_error error;
    snprintf(words, sizeof words,
             "Width=400 Height=400 CellA=36 CellB=41 CellC=47 DMin=2.3 Mosaicity=0.1 Intensity=%g "
             "ScanStep=%g Seed=%u HotPixels=0",
             3000 * fmax(1, 0.2 / own->step), own->step,
             1 + jf_random_below(&own->random, 1000000));
    body.simulator = jf_simulator_create(words, &error);
    require(body.simulator, &error);
    own->crystals[index] = body;
}

static void grow_one(mesh *own, double least_radius, double most_radius)
{
    crystal body = {.radius = between(own, least_radius, most_radius), .strength = 1};
    for (int axis = 0; axis < JF_AXES; axis++)
        body.middle[axis] = SIDE / 2.0 + between(own, -0.5, 0.5);
    grow(own, 0, body);
}

/* They overlap by up to a quarter of the sum of their radii. */
static void grow_two(mesh *own)
{
    const double radii[2] = {between(own, 1.6, 2.6), between(own, 1.6, 2.6)};
    const double gap = between(own, 0.75, 1) * (radii[0] + radii[1]);
    const double azimuth = between(own, 0, 2 * JF_PI), middle = SIDE / 2.0;
    for (int i = 0; i < 2; i++) {
        const double x = (i - 0.5) * gap * cos(azimuth), y = (i - 0.5) * gap * sin(azimuth);
        const double strength = i ? between(own, 0.5, 1) : 1;
        grow(own, i, (crystal){NULL, {middle + x, middle + y, middle}, radii[i], strength});
    }
}

static int32_t add_spots(mesh *own, const crystal *body, double volume, uint32_t image,
                         jf_spot *spots, int32_t count)
{
    size_t listed;
    jf_error error;
    jf_true_spot *truths = jf_simulator_spots(body->simulator, image, &listed, &error);
    require(truths, &error);
    for (const jf_true_spot *truth = truths; truth < truths + listed; truth++) {
        const double counts = jf_poisson(&own->random, body->strength * volume * truth->counts);
        if (counts >= FAINTEST && count < MOST_SPOTS)
            spots[count++] = (jf_spot){.x = truth->x,
                                       .y = truth->y,
                                       .intensity = (int64_t)counts,
                                       .pixels = 9,
                                       .peak = (int32_t)(counts / 4),
                                       .d = (float)truth->d};
    }
    free(truths);
    return count;
}

static void add_frame(mesh *own, jf_grid *grid, int32_t place)
{
    const int scan = place / (SIDE * SIDE), line = place / SIDE % SIDE, step = place % SIDE;
    const int along = own->settings.snake && line % 2 ? SIDE - 1 - step : step;
    const int images[] = {line * SIDE + step, step, along};
    const long image = images[own->how] + scan * lround(90 / own->step);
    const double x = 0.5 + (own->settings.by_columns ? line : along);
    const double row = 0.5 + (own->settings.by_columns ? along : line);
    jf_spot spots[MOST_SPOTS];
    int32_t count = 0;
    for (const crystal *body = own->crystals; body < own->crystals + 2 && body->simulator; body++) {
        const double distance = hypot(x - body->middle[JF_X], row - body->middle[JF_Y + scan]);
        if (distance < body->radius)
            count = add_spots(own, body, 1 - pow(distance / body->radius, 2), (uint32_t)image,
                              spots, count);
    }
    listed_grid_add(grid, place, own->tells_angles ? (double)image * own->step : NAN, spots, count);
}

/* Over some scans. A miss is from the nearest crystal's middle. */
typedef struct tally {
    int scans, found, counted, astray; /* those whose crystals are counted right */
    double squares;                    /* of the misses, in cells */
} tally;

/* Destroys the mesh. An answer is astray past 0.7 of a radius, where half the thickness is left. */
static void scan(mesh *own, tally *sum)
{
    const int axes = own->settings.size[JF_Z] ? 3 : 2;
    jf_grid *grid = listed_grid_open(&own->settings);
    for (int32_t place = 0; place < (axes - 1) * SIDE * SIDE; place++)
        add_frame(own, grid, place);
    const jf_grid_state state = listed_grid_close(grid);
    double miss = INFINITY, radii = INFINITY;
    int count = 0;
    for (; count < 2 && own->crystals[count].simulator; count++) {
        const crystal *body = &own->crystals[count];
        double distance = 0;
        for (int axis = 0; axis < axes; axis++)
            distance = hypot(distance, state.best[axis] - body->middle[axis]);
        miss = fmin(miss, distance), radii = fmin(radii, distance / body->radius);
        jf_simulator_destroy(body->simulator);
    }
    sum->scans++;
    if (state.status != JF_GRID_FOUND)
        return;
    sum->found++, sum->counted += state.crystals == count, sum->astray += radii > 0.7;
    sum->squares += miss * miss;
}

static double rms_of(const tally *sum)
{
    return sqrt(sum->squares / sum->found);
}

static void report(bool is_good, const tally *sum, const char *what, const char *detail)
{
    testOk(is_good, "%s, %s: of %d, %d are found, %d counted right and %d astray; %.2f cells rms",
           what, detail, sum->scans, sum->found, sum->counted, sum->astray, rms_of(sum));
}

static void test_pairs(motion how, bool has_depth)
{
    tally sum = {0};
    for (int draw = 0; draw < rounds(DRAWS); draw++) {
        mesh own = draw_mesh(draw, how, has_depth);
        grow_two(&own);
        scan(&own, &sum);
    }
    report(sum.counted >= sum.scans * 9 / 10 && sum.astray == 0 && rms_of(&sum) < 0.3, &sum,
           has_depth ? "two that touch, in 3-D" : "two that touch", motions[how]);
}

static void test_singles(const char *what, double least_radius, double most_radius)
{
    tally sum = {0};
    for (int draw = 0; draw < rounds(DRAWS); draw++) {
        mesh own = draw_mesh(draw, (motion)(draw % 3), false);
        grow_one(&own, least_radius, most_radius);
        scan(&own, &sum);
    }
    report(sum.counted >= sum.scans * 19 / 20 && sum.astray == 0 && rms_of(&sum) < 0.3, &sum,
           "one crystal", what);
}

/* Its columns share some spots, but out of proportion. */
static void test_four_cells_without_angles(void)
{
    tally sum = {0};
    for (int draw = 0; draw < rounds(DRAWS); draw++) {
        mesh own = draw_mesh(draw, (motion)(draw % 3), false);
        own.step = between(&own, 0.1, 0.5), own.tells_angles = false;
        grow(&own, 0, (crystal){NULL, {4, 4}, 1.2, 1});
        scan(&own, &sum);
    }
    report(sum.counted >= sum.scans * 19 / 20 && rms_of(&sum) < 0.2, &sum, "one crystal",
           "in four cells, with no angles");
}

MAIN(test_grid_turning)
{
    testPlan(7);
    for (motion how = GOING_ON; how <= ROCKING; how++)
        test_pairs(how, false);
    test_pairs(GOING_ON, true);
    test_singles("3 to 6 cells wide", 1.5, 3);
    test_singles("8 to 11 cells wide", 4, 5.5);
    test_four_cells_without_angles();
    return testDone();
}
