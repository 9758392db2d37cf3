/* Close contests between crystals: weak ones, touching ones and icy ones. */
#include <string.h>
#include <testMain.h>

#include "features/runs/grid/grid.h"
#include "support/beamline.h"
#include "support/listed_grid.h"

enum { COLUMNS = 10, ROWS = 6, MOST_BODIES = 8, MOST_SPOTS = 128, DRAWS = 100 };
enum { SPOT_PIXELS = 9, FAINTEST = 30 };

/* Bodies of one orientation are one crystal. */
typedef struct body {
    double x, row[2], radius, counts;
    int spots[2], orientation;
    double smear; /* what it adds to the area of a spot, as a share */
} body;

typedef struct answer {
    jf_grid_state state;
    double miss; /* in cells, from the first body */
} answer;

/* A spot keeps its site, and its share of the counts, from cell to cell. */
static int add_spots(const body *own, int scan, double volume, int draw, jf_spot *spots)
{
    jf_random random = jf_random_branch(round_random(draw), 2 * own->orientation + scan);
    int count = 0;
    for (int i = 0; i < own->spots[scan]; i++) {
        const double x = 1000 * jf_random_uniform(&random), y = 1000 * jf_random_uniform(&random);
        const double counts = -own->counts * volume * log(jf_random_uniform(&random));
        if (counts >= FAINTEST)
            spots[count++] = (jf_spot){.x = x,
                                       .y = y,
                                       .intensity = (int64_t)counts,
                                       .pixels = (uint32_t)(SPOT_PIXELS * (1 + own->smear)),
                                       .peak = (int32_t)(counts / (4 + 4 * own->smear)),
                                       .d = 3};
    }
    return count;
}

static void add_frame(jf_grid *grid, int32_t place, const body *bodies, int draw,
                      double degrees_a_frame)
{
    const int scan = place / (COLUMNS * ROWS), row = place / COLUMNS % ROWS;
    jf_spot spots[MOST_BODIES * MOST_SPOTS];
    int count = 0;
    for (const body *own = bodies; own->radius > 0; own++) {
        const double distance = hypot(place % COLUMNS + 0.5 - own->x, row + 0.5 - own->row[scan]);
        count += add_spots(own, scan, 1 - pow(distance / own->radius, 2), draw, spots + count);
    }
    listed_grid_add(grid, place, place * degrees_a_frame, spots, count);
}

/* A body with no radius ends the list. There are two scans if the first has spots in both. */
static answer scan_turning(const body *bodies, int draw, double degrees_a_frame)
{
    const bool has_depth = bodies->spots[1] > 0;
    const jf_grid_settings settings = listed_grid_settings(COLUMNS, ROWS, has_depth * ROWS);
    jf_grid *grid = listed_grid_open(&settings);
    for (int32_t place = 0; place < COLUMNS * ROWS * (1 + has_depth); place++)
        add_frame(grid, place, bodies, draw, degrees_a_frame);
    answer own = {.state = listed_grid_close(grid)};
    const double *best = own.state.best;
    own.miss = hypot(hypot(best[JF_X] - bodies->x, best[JF_Y] - bodies->row[0]),
                     best[JF_Z] - bodies->row[1]);
    return own;
}

static answer scan(const body *bodies, int draw)
{
    return scan_turning(bodies, draw, NAN);
}

typedef struct contest {
    const char *title;
    body bodies[3];
    const char *doubt; /* that is expected; or NULL if the first body is */
} contest;

static const contest contests[] = {
    {"a weak crystal alone is found", {{3, {3}, 2, 2000, {14}, 0, 0}}, NULL},
    {"and one beside a much poorer, of few spots",
     {{3, {3}, 2, 9000, {16}, 0, 0}, {5.5, {3}, 2, 500, {5}, 1, 0}},
     NULL},
    {"a few bright spots do not beat a good crystal",
     {{3, {3}, 2, 500, {80}, 0, 0}, {7.5, {3}, 2, 300000, {5}, 1, 0}},
     NULL},
    {"a crystal that is short of a hit in one scan has a depth",
     {{3, {2, 4}, 2, 2000, {16, 7}, 0, 0}},
     NULL},
    {"a smear tells two at one X apart",
     {{3, {1.5, 4.5}, 1.4, 2000, {60, 60}, 0, 0}, {3, {4.5, 1.5}, 1.4, 2000, {60, 60}, 1, 1}},
     NULL},
    {"a weak smeared crystal does not stand in for one that is short of a hit",
     {{3, {3}, 2, 4000, {7}, 0, 0}, {6, {3}, 2, 2000, {18}, 1, 1.5}},
     "too few spots to tell which is the better: at X 6, Y 3, and at X 3, Y 3"},
    {"nor do two that are a hit only together give their seam",
     {{3.5, {3}, 2, 4000, {6}, 0, 0}, {6, {3}, 2, 4000, {6}, 1, 0}},
     "too few spots"},
};

/* An orientation may be very lucky, so the odd draw may be Unknown, or Found, against the rule. */
static void test_contests(void)
{
    for (const contest *each = contests; each < contests + JF_COUNT(contests); each++) {
        int right = 0, astray = 0;
        for (int draw = 0; draw < DRAWS; draw++) {
            const answer own = scan(each->bodies, draw);
            right += each->doubt ? strstr(own.state.message, each->doubt) != NULL : own.miss < 0.5;
            astray += !each->doubt && own.miss >= 0.5;
        }
        testOk(right >= 0.85 * DRAWS && astray == 0, "%s: %d of %d times, and %d astray",
               each->title, right, DRAWS, astray);
    }
}

static void test_equal_crystals(void)
{
    static const body twins[3] = {{3, {3}, 2, 2000, {50}, 0, 0}, {6, {3}, 2, 2000, {50}, 1, 0}};
    int found = 0;
    for (int draw = 0; draw < DRAWS; draw++) {
        const answer own = scan(twins, draw);
        found += own.state.crystals == 2 && fabs(fabs(own.state.best[JF_X] - 4.5) - 1.5) < 0.2;
    }
    testOk(found == DRAWS, "one of two good crystals that are alike is found %d of %d times", found,
           DRAWS);
}

static void test_bent_crystal(void)
{
    static const double places[][2] = {{2.5, 4.5}, {2.5, 2.5}, {3.5, 1},
                                       {5.5, 1},   {6.5, 2.5}, {6.5, 4.5}};
    body arch[MOST_BODIES] = {0};
    for (size_t i = 0; i < JF_COUNT(places); i++)
        arch[i] = (body){places[i][0], {places[i][1]}, 1.4, 2000, {60}, 0, 0};
    const answer own = scan(arch, 0);
    double nearest = INFINITY;
    for (const body *each = arch; each->radius > 0; each++)
        nearest = fmin(nearest,
                       hypot(own.state.best[JF_X] - each->x, own.state.best[JF_Y] - each->row[0]));
    testOk(nearest < 1.2, "an arch is centred on itself, %.2f cells from its spine", nearest);
}

/* Broad spots look narrower where they are faint: on the weaker crystal, and most at an edge. */
static void test_narrow_edge(void)
{
    static const body bodies[4] = {{3, {3}, 1.5, 4000, {100}, 0, 0.6},
                                   {4.5, {3}, 1, 150, {100}, 0, 0},
                                   {8, {3}, 1.5, 1600, {100}, 1, 0.3}};
    int right = 0;
    for (int draw = 0; draw < DRAWS / 10; draw++)
        right += scan(bodies, draw).miss < 0.5;
    testOk(right == DRAWS / 10, "a crystal is not smeared beside its own edge: %d of %d times",
           right, DRAWS / 10);
}

/* Each row of it has other spots. */
static void test_small_turning_crystal(void)
{
    static const body rows[] = {
        {3, {2.5}, 1, 2000, {60}, 0, 0}, {3, {3.5}, 1, 2000, {60}, 1, 0}, {.radius = 0}};
    const answer turning = scan_turning(rows, 0, 0.1), still = scan_turning(rows, 0, 0);
    testOk(turning.state.crystals == 1 && fabs(turning.state.best[JF_Y] - 3) < 0.2 &&
               still.state.crystals == 2,
           "four cells hold %d crystal if the sample turns, and %d if it does not",
           turning.state.crystals, still.state.crystals);
}

/* The weaker shows half as many spots again, since it is clear of the ice. */
static void test_best_under_ice(pipeline_fixture *bench)
{
    beamline *own = beamline_run(
        bench,
        "Mode=Grid Seed=259345 Width=288 Height=453 BeamX=127 BeamY=198 Wavelength=0.9143631 "
        "Background=2.2 SolventRing=1.6 DMin=2.756957 SpotWidth=0.69 Intensity=28283 BFactor=31.8 "
        "Mosaicity=0.147 CellA=43.85 CellB=60.29 CellC=79.72 Centring=F IceTexture=0.46 "
        "ExtraCounts=1263 GridSizeX=7 GridSizeY=4 Crystal1X=1.5 Crystal1Y=2 Crystal1Radius=1.57 "
        "Crystal2X=4.86 Crystal2Y=2.5 Crystal2Radius=2.32 Crystal2Strength=0.47 Crystal2BFactor=13 "
        "IceX=0.38 IceY=1.34 IceRadius=2.98 IceSpots=1189",
        "RunMode=Grid GridSizeX=7 GridSizeY=4");
    check(bench, fabs(beamline_element(own, "CrystalCellX", 0) - 1.5) < 0.5,
          "the more intense wins from under ice, though the other has a quality of %.2f",
          beamline_element(own, "CrystalQuality", 1));
    beamline_close(own);
}

/* Its faint spots are small, and stay as hot pixels do. */
static void test_broad_spots_everywhere(pipeline_fixture *bench)
{
    beamline *own = beamline_run(
        bench,
        "Mode=Still Frames=15 Seed=827978 Width=419 Height=285 BeamX=222 BeamY=160 "
        "Wavelength=1.16 Background=6.6 DMin=1.65 SpotWidth=1.47 Intensity=1325 BFactor=12.4 "
        "Mosaicity=0.26 CellA=28.54 CellB=28.54 CellC=28.54 Centring=I HotPixels=0",
        "RunMode=Grid GridSizeX=5 GridSizeY=3");
    check(bench, beamline_element(own, "GridMap", 14) == own->scalars[14].bragg_spots,
          "a weak crystal that fills the grid keeps %g of its %d spots",
          beamline_element(own, "GridMap", 14), own->scalars[14].bragg_spots);
    beamline_close(own);
}

MAIN(test_grid_contests)
{
    static pipeline_test *const tests[] = {test_best_under_ice, test_broad_spots_everywhere};
    testPlan((int)JF_COUNT(contests) + 4 + on_backends(2));
    test_contests();
    test_equal_crystals();
    test_bent_crystal();
    test_narrow_edge();
    test_small_turning_crystal();
    on_each_backend(tests, JF_COUNT(tests));
    return testDone();
}
