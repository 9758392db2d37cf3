/* Grid-scan centring through the analyser, on each back end. */
#include <testMain.h>

#include "support/beamline.h"
#include "support/recorded.h"

/* Twelve clusters of hot pixels would pass for a weak crystal in every cell. */
static const char scene[] = "Mode=Grid Mosaicity=0.2 HotClusters=12 HotPixels=30";
static const double truth[2][3] = {{5.3, 4.2, 7.6}, {14.6, 7.4, 3.3}};

static beamline *open_grid(const pipeline_fixture *bench, const char *simulation,
                           const char *layout)
{
    char words[2][JF_TEXT_SIZE];
    snprintf(words[0], JF_TEXT_SIZE, "%s %s %s", scene, layout, simulation);
    snprintf(words[1], JF_TEXT_SIZE, "RunMode=Grid GridSizeX=20 GridSizeY=12 %s", layout);
    return beamline_open(bench, words[0], words[1]);
}

static double crystal(beamline *own, const char *column, int axis, size_t rank)
{
    char name[40];
    snprintf(name, sizeof name, "Crystal%s%c", column, "XYZ"[axis]);
    return beamline_element(own, name, rank);
}

/* The greatest error of the two crystals; infinite if one is missing or outside its own box. */
static double worst_error(beamline *own, const char *column, const double wanted[2][3], int axes)
{
    double worst = 0;
    for (size_t rank = 0; rank < 2; rank++)
        for (int axis = 0; axis < axes; axis++) {
            const double value = wanted[rank][axis];
            const bool is_boxed = crystal(own, *column ? "CellMin" : "Min", axis, rank) < value &&
                                  crystal(own, *column ? "CellMax" : "Max", axis, rank) > value;
            worst =
                fmax(worst, is_boxed ? fabs(crystal(own, column, axis, rank) - value) : INFINITY);
        }
    return worst;
}

static void test_two_crystals(pipeline_fixture *bench)
{
    static const char *const layouts[] = {"GridSnake=No", "GridSnake=Yes GridFastAxis=Y",
                                          "GridSnake=Yes GridSizeZ=12"};
    for (int round = 0; round < rounds(JF_COUNT(layouts)); round++) {
        const char *layout = layouts[round % 3];
        char seed[20];
        snprintf(seed, sizeof seed, "Seed=%d", round + 1);
        beamline *own = open_grid(bench, seed, layout);
        const int lost = beamline_scan(own, 0.02, round_random(round));
        const double error = worst_error(own, "Cell", truth, round % 3 == 2 ? 3 : 2);
        check(bench, beamline_number(own, "NumCrystals") == 2 && error < 0.5,
              "%s: %g crystals, scoring %g and %g, within %.2f cells", layout,
              beamline_number(own, "NumCrystals"), beamline_element(own, "CrystalScore", 0),
              beamline_element(own, "CrystalScore", 1), error);
        check(bench,
              beamline_number(own, "RunMissing") == lost &&
                  beamline_says(own, "RunState", "Incomplete"),
              "its %d holes are reported", lost);
        beamline_close(own);
    }
}

/* The axis runs through the middle of each scan; a cell is 10 units, and X runs backwards. */
static void test_motor_units(pipeline_fixture *bench)
{
    beamline *own = open_grid(bench, "IceRadius=0", "GridSizeZ=12 GridAngle=60");
    double wanted[2][3];
    for (int rank = 0; rank < 2; rank++)
        for (int axis = 0; axis < 3; axis++)
            wanted[rank][axis] = axis ? 10 * (truth[rank][axis] - 6) : 505 - 10 * truth[rank][0];
    analyser_set(&own->fixture,
                 "GridStartX=500 GridStepX=-10 GridStartY=-55 GridStepY=10 GridStartZ=-55 "
                 "GridStepZ=10 RunArm=1");
    for (int32_t index = 0; index < 480; index++)
        beamline_send_as(own, index, 1 + index % 240);
    beamline_await_run(own);
    const double error = worst_error(own, "", (const double(*)[3])wanted, 3);
    check(bench, error < 5 && fabs(beamline_number(own, "GridBestZ") - wanted[0][2]) < 5,
          "scans 60 degrees apart give motor positions within %.1f of a step of 10", error);
    check(bench,
          beamline_says(own, "RunState", "Complete") && beamline_says(own, "RunEnd", "LastFrame"),
          "the second scan may be numbered from the start again");
    beamline_close(own);
}

/* With no angles, only the spots can tell. Hot clusters are in both scans, turned or not. */
static void test_repeated_scan(pipeline_fixture *bench)
{
    beamline *own = open_grid(bench, "HotClusters=60 Crystal1Z=4.2", "GridSizeZ=12");
    for (int32_t second = 0; second <= 240; second += 240) {
        analyser_set(&own->fixture, "RunArm=1");
        for (int32_t place = 0; place < 480; place++)
            beamline_send_as(own, place < 240 ? place : place - 240 + second, 1 + place);
        beamline_await_run(own);
        check(bench, beamline_says(own, "GridMessage", second ? "2 crystals" : "has not turned"),
              "a crystal in the same cell of both scans %s",
              second ? "is found if it has turned" : "has no depth if it has not");
    }
    beamline_close(own);
}

static void test_no_crystal(pipeline_fixture *bench)
{
    static const char *const settings[] = {"HotEnable=Disable", "HotWellSpaced=Yes"};
    for (size_t i = 0; i < JF_COUNT(settings); i++) {
        beamline *own =
            open_grid(bench, "Crystal1Radius=0 Crystal2Radius=0 IceX=7 IceY=5 HotClusters=30",
                      "GridSizeX=10 GridSizeY=8");
        analyser_set(&own->fixture, "%s", settings[i]);
        beamline_scan(own, 0, round_random(0));
        check(bench,
              own->scalars[0].bragg_spots >= 25 && own->scalars[46].spots > 300 &&
                  beamline_says(own, "GridStatus", "NoCrystal") &&
                  isnan(beamline_number(own, "GridBestX")) && isnan(crystal(own, "", 0, 0)),
              "%s: %d hot clusters and %d spots of ice are no crystal", settings[i],
              own->scalars[0].bragg_spots, own->scalars[46].spots);
        beamline_close(own);
    }
}

/* The crystal is in the second cell of the second row, which the snake reaches with frame 8. */
static void test_snake_with_a_hole(pipeline_fixture *bench)
{
    beamline *own =
        open_grid(bench, "HotClusters=0 Crystal1X=1.5 Crystal1Y=1.5 Crystal1Radius=0.9 IceRadius=0",
                  "GridSizeX=5 GridSizeY=3 GridSnake=Yes");
    for (int32_t lost = 6; lost <= 15; lost += 9) {
        analyser_set(&own->fixture, "RunArm=1");
        check(bench,
              beamline_sum(own, "GridMap") == -15 && beamline_says(own, "GridStatus", "None"),
              "arming empties the map and the answer");
        for (int32_t index = 0; index < 15; index++)
            if (index != lost)
                beamline_send_as(own, index, 100 * lost + index);
        beamline_await_run(own);
        check(bench,
              crystal(own, "Cell", 0, 0) == 1.5 && crystal(own, "Cell", 1, 0) == 1.5 &&
                  beamline_element(own, "GridMap", 6) == beamline_number(own, "GridMapMax") &&
                  (beamline_element(own, "GridMap", 8) == -1) == (lost < 15) &&
                  beamline_says(own, "RunMessage", lost < 15 ? "1 never came" : "Complete"),
              "a 5 x 3 snake with %d frames lost ends by itself, and finds the cell", lost < 15);
    }
    beamline_close(own);
}

static void test_limits(pipeline_fixture *bench)
{
    beamline *own = open_grid(bench, "", "");
    analyser_fixture *panel = &own->fixture;
    analyser_set(panel, "GridSizeX=256 GridSizeY=256");
    check(bench,
          !analyser_try(panel, "RunArm", "1") &&
              analyser_says(panel, "StatusMessage", "limit of 65535"),
          "too large a grid is refused");
    analyser_set(panel, "GridSizeY=5 GridSizeZ=5 GridAngle=-175");
    check(bench,
          !analyser_try(panel, "RunArm", "1") &&
              analyser_says(panel, "StatusMessage", "no depth") &&
              analyser_says(panel, "RunState", "Idle"),
          "so are scans from opposite sides");
    beamline_close(own);
}

static void test_thaumatin(pipeline_fixture *bench)
{
    if (!have_data())
        return;
    beamline *own = beamline_open(bench, "", "RunMode=Grid GridSizeX=3 GridSizeY=1");
    jf_frame_file *file = pipeline_open_case(bench, "thaumatin_p6m_stills");
    analyser_set(&own->fixture, "HeaderFile=%s RunArm=1",
                 data_path("thaumatin_p6m_stills/frames.h5").text);
    for (uint32_t index = 0; index < 3; index++) {
        jf_frame frame = {0};
        jf_error error;
        require(jf_frame_file_read(file, index, true, bench->pixels.data, &frame, &error), &error);
        frame.id = (int32_t)index;
        beamline_send(own, frame);
        jf_analyser_drain(own->fixture.analyser);
    }
    const jf_scalars *seen = own->scalars;
    check(bench,
          seen[0].bragg_spots > 2 * seen[1].bragg_spots && seen[1].frame_class == JF_CLASS_HIT &&
              seen[2].frame_class == JF_CLASS_BLANK && crystal(own, "Cell", 0, 0) < 1,
          "the thaumatin stills are strong, weaker and blank: %d, %d and %d", seen[0].bragg_spots,
          seen[1].bragg_spots, seen[2].bragg_spots);
    jf_frame_file_close(file);
    beamline_close(own);
}

MAIN(test_grid_centring)
{
    static pipeline_test *const tests[] = {
        test_two_crystals,      test_motor_units, test_repeated_scan, test_no_crystal,
        test_snake_with_a_hole, test_limits,      test_thaumatin};
    testPlan(on_backends(2 * rounds(3) + 12 + with_data(1)));
    on_each_backend(tests, JF_COUNT(tests));
    return testDone();
}
