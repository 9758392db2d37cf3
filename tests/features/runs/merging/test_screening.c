/* Strategies from screening images, and what `jfanalyse process` makes of the sweeps that they ask
 * for. JF_TEST_ROUNDS=11 goes through all Laue classes. */
#include <stdlib.h>
#include <string.h>
#include <testMain.h>

#include "model/gemmi.h"
#include "support/contents.h"
#include "support/files.h"
#include "support/fixtures/analyser_fixture.h"
#include "support/jfanalyse.h"
#include "support/merging/laue_classes.h"

/* The beam is off the middle, and a gap between modules runs along the axis. */
static const char detector[] = "Width=400 Height=640 BeamX=215 BeamY=400 Distance=42 DMin=3 "
                               "Background=0.3 Intensity=6000 HotPixels=0 IntermittentPixels=0";
static const char geometry[] =
    "BeamX=215 BeamY=400 Distance=42 Wavelength=1 PixelSize=0.075 IndexMode=AnyCell";

/* The simulator's own stills do not turn with ScanStart. */
static const char still[] = "ScanStep=0.01 Intensity=200000";

typedef struct sweep {
    double start, range, completeness;
} sweep;

static test_path scene_of(const struct laue_class *class, int round)
{
    const jf_unit_cell cell = class->cell;
    jf_random random = round_random(round);
    test_path scene;
    snprintf(
        scene.text, sizeof scene.text,
        "%s SpaceGroup=%s CellA=%g CellB=%g CellC=%g CellAlpha=%g CellBeta=%g CellGamma=%g Seed=%u",
        detector, class->group, cell.a, cell.b, cell.c, cell.alpha, cell.beta, cell.gamma,
        jf_random_below(&random, 1000000));
    return scene;
}

/* `told` gives the frames' marks. */
static void send(analyser_fixture *own, const char *scene, const char *more, jf_frame told)
{
    char words[2 * JF_TEXT_SIZE];
    jf_error error;
    snprintf(words, sizeof words, "%s Frames=1 ScanStart=%g %s", scene, told.angle, more);
    jf_simulator *simulator = jf_simulator_create(words, &error);
    require(simulator, &error);
    const jf_frame_series series = jf_simulator_series(simulator);
    told.type = series.type, told.width = series.width, told.height = series.height;
    told.bytes = jf_pixel_size(series.type) * series.width * series.height;
    void *pixels = must_allocate(told.bytes);
    told.data = pixels;
    for (uint32_t i = 0; i < series.frames; i++, told.first = false) {
        require(jf_simulator_draw(simulator, i, pixels, &error), &error);
        analyser_send(own, told);
    }
    free(pixels);
    jf_simulator_destroy(simulator);
}

/* As a collection of its own. A step of 0 is a still. */
static void shoot(analyser_fixture *own, const char *scene, double angle, double step, int frames)
{
    char more[64];
    snprintf(more, sizeof more, "ScanStep=%g Frames=%d", step, frames);
    analyser_set(own, "ScanStart=%g ScanStep=%g", angle, step);
    send(own, scene, step != 0 ? more : still, (jf_frame){.first = true, .angle = angle});
    analyser_finish(own);
}

static sweep sweep_of(analyser_fixture *own)
{
    char message[JF_TEXT_SIZE];
    jf_analyser_drain(own->analyser);
    jf_analyser_get(own->analyser, "StrategyMessage", message, &own->error);
    testDiag("%s", message);
    return (sweep){analyser_number(own, "StrategyStart"), analyser_number(own, "StrategyRange"),
                   analyser_number(own, "StrategyCompleteness")};
}

/* Half a turn on, a sweep is nearly as good. */
static bool is_like(sweep one, sweep other)
{
    return fabs(remainder(one.start - other.start, 180)) < 8 && fabs(one.range - other.range) < 4;
}

static bool is_unknown(analyser_fixture *own, const char *words)
{
    const sweep plan = sweep_of(own);
    return isnan(plan.start) && isnan(plan.range) &&
           analyser_says(own, "StrategyStatus", "Unknown") &&
           analyser_says(own, "StrategyMessage", words);
}

static void test_ways_of_screening(pipeline_fixture *bench)
{
    const test_path scene = scene_of(&laue_classes[2], 100),
                    other = scene_of(&laue_classes[4], 101);
    analyser_fixture *own =
        analyser_open(bench, "GoalMultiplicity=0 GoalCompleteness=90 MergeDMin=3.2");
    check(bench, is_unknown(own, "IndexMode"), "without indexing there is no strategy");
    analyser_set(own, "%s", geometry);
    shoot(own, scene.text, 0, 0.5, 1), shoot(own, scene.text, 90, 0.5, 1);
    const sweep plan = sweep_of(own);
    check(bench,
          plan.range > 30 && plan.range < 120 && analyser_says(own, "StrategyGroup", "P m m m") &&
              analyser_number(own, "PreviewWidth") == 0,
          "two narrow rotations give one");
    shoot(own, scene.text, -30, -0.5, 2);
    check(bench, is_like(sweep_of(own), plan), "a negative step gives the same");
    shoot(own, scene.text, 50, 0, 1);
    check(bench, is_like(sweep_of(own), plan), "and so does a still");
    analyser_set(own, "SpaceGroup=P1");
    check(bench, sweep_of(own).range > plan.range + 20,
          "a new setting is followed with no new frame");
    analyser_set(own, "SpaceGroup=P6");
    check(bench, is_unknown(own, "does not fit"), "a group that does not fit gives none");
    require(analyser_try(own, "SpaceGroup", ""), &own->error);
    send(own, scene.text, "Mode=Blank", (jf_frame){.first = true});
    check(bench, is_unknown(own, "no frame of this collection"),
          "nor does a blank that comes next");

    analyser_set(own, "AngleAttribute=Omega RunFrames=2 RunArm=1");
    send(own, scene.text, still, (jf_frame){.first = true, .has_angle = true, .angle = 10});
    send(own, scene.text, still, (jf_frame){.has_angle = true, .angle = 100});
    jf_analyser_wait_for_run(own->analyser);
    check(bench, analyser_number(own, "StrategyRange") > 0 && is_like(sweep_of(own), plan),
          "a run of stills with their own angles ends with it");
    send(own, other.text, still, (jf_frame){.has_angle = true, .angle = 10});
    check(bench, is_unknown(own, "not of one crystal"), "a frame of another crystal takes it back");
    send(own, other.text, still, (jf_frame){.has_angle = true, .angle = 100});
    check(bench, sweep_of(own).range > 0 && analyser_says(own, "StrategyGroup", "P 4/m"),
          "and a second gives that one's");
    send(own, other.text, "Mode=Blank", (jf_frame){.has_angle = true, .angle = 10});
    check(bench, is_unknown(own, "no lattice"), "a blank where the crystal was takes it back too");
    send(own, other.text, still, (jf_frame){.has_angle = true, .angle = 100});
    const bool is_back = sweep_of(own).range > 0;
    analyser_set(own, "StrategyReset=1");
    check(bench, is_back && is_unknown(own, "indexed"), "as does StrategyReset");
    analyser_close(own);
}

static void simulate(const char *scene, sweep plan, const char *folder)
{
    char words[2 * JF_TEXT_SIZE];
    snprintf(words, sizeof words, "simulate %s ScanStart=%g ScanStep=1 Frames=%g --out %s", scene,
             plan.start, plan.range, folder);
    require_jfanalyse(words);
}

static bool keeps_promise(sweep plan, const char *files, const char *group, double d_min)
{
    char words[JF_TEXT_SIZE];
    double found = 0, possible = 0;
    snprintf(words, sizeof words, "process %s SpaceGroup=%s MergeDMin=%g --out merged", files,
             group, d_min);
    require_jfanalyse(words);
    csv shells = csv_read("merged/merge_shells.csv");
    for (size_t i = 0; i < shells.rows; i++) {
        found += csv_number(&shells, i, "n_unique");
        possible += csv_number(&shells, i, "n_unique") / csv_number(&shells, i, "completeness");
    }
    csv_free(&shells);
    testDiag("it gave %.1f%%, which is %+.1f", 100 * found / possible,
             100 * found / possible - plan.completeness);
    return fabs(100 * found / possible - plan.completeness) < 2;
}

static void test_promises(pipeline_fixture *bench, const struct laue_class *class, int round)
{
    const test_path scene = scene_of(class, round);
    analyser_fixture *own = analyser_open(bench, geometry);
    analyser_set(own, "SpaceGroup=%s GoalMultiplicity=0 GoalCompleteness=%d", class->group,
                 round % 2 ? 95 : 85);
    shoot(own, scene.text, 0, 0.5, 1), shoot(own, scene.text, 90, 0.5, 1);
    const sweep first = sweep_of(own);
    const double d_min = analyser_number(own, "StrategyResolution");
    simulate(scene.text, first, "first");
    check(bench,
          d_min > 2.9 && d_min < 3.2 &&
              keeps_promise(first, "first/frames.h5", class->group, d_min),
          "%s: a sweep that is planned from two images keeps its promise", class->group);

    const sweep part = {30, .range = fmin(fmax(floor(first.range / 3), 6), 40)};
    analyser_set(own, "MergeEnable=Enable MergeDMin=%g RunMode=Rotation RunFrames=%g RunArm=1",
                 d_min, part.range);
    const bool is_cleared = is_unknown(own, "indexed");
    shoot(own, scene.text, part.start, 1, (int)part.range);
    jf_analyser_wait_for_run(own->analyser);
    const sweep next = sweep_of(own);
    simulate(scene.text, part, "part"), simulate(scene.text, next, "next");
    check(bench,
          is_cleared && next.range <= first.range + 2 &&
              keeps_promise(next, "part/frames.h5 next/frames.h5", class->group, d_min),
          "and so does one that completes a merge");
    send(own, scene.text, "Mode=Blank", (jf_frame){.first = true});
    analyser_finish(own);
    analyser_set(own, "GoalCompleteness=50");
    jf_analyser_wait_for_run(own->analyser);
    check(bench, is_unknown(own, "no frame"), "which is not shown for the next sample");
    analyser_close(own);
}

static void test_classes(pipeline_fixture *bench)
{
    const int count = JF_COUNT(laue_classes);
    for (int i = 0; i < rounds(1); i++)
        test_promises(bench, &laue_classes[(i + count - 3) % count], i);
}

MAIN(test_screening)
{
    static pipeline_test *const tests[] = {test_ways_of_screening, test_classes};
    testPlan(jf_has_gemmi() ? on_backends(12 + 3 * rounds(1)) : 1);
    if (!jf_has_gemmi())
        return testSkip(1, "this build has no gemmi"), testDone();
    enter_scratch_folder();
    on_each_backend(tests, JF_COUNT(tests));
    return testDone();
}
