/* Planted defects are found, and nothing else is, in simulated and real runs. */
#include <stdlib.h>
#include <testMain.h>

#include "io/frames.h"
#include "support/agreement.h"
#include "support/files.h"
#include "support/scenes.h"

enum { RUN_FRAMES = 1000, PLANTED_IN_REAL = 100 };

/* A detector across a module gap, small enough for a thousand frames. */
static const char run[] = "Width=500 Height=600 CellA=45 CellB=52 CellC=60 DMin=2 HotPixels=40 "
                          "DeadPixels=20 ErrorPixels=20 IntermittentPixels=10";

typedef struct score {
    int planted[JF_VERDICTS], found[JF_VERDICTS];
    int false_verdicts, false_masked, false_dead; /* on pixels where nothing was planted */
} score;

static jf_verdict planted_at(const jf_true_defect *planted, size_t count, const jf_defect *defect)
{
    for (size_t i = 0; i < count; i++)
        if (planted[i].x == defect->x && planted[i].y == defect->y)
            return planted[i].verdict;
    return JF_SOUND;
}

static score mark(pipeline_fixture *bench, const jf_true_defect *planted, size_t planted_count)
{
    score total = {0};
    size_t count;
    jf_defect *defects = pipeline_verdicts(bench, true, &count);
    for (size_t i = 0; i < planted_count; i++)
        total.planted[planted[i].verdict]++;
    for (size_t i = 0; i < count; i++) {
        const jf_verdict truth = planted_at(planted, planted_count, &defects[i]);
        total.found[truth] += truth == defects[i].verdict;
        total.false_verdicts += truth == JF_SOUND;
        total.false_masked += truth == JF_SOUND && defects[i].masked;
        total.false_dead += truth == JF_SOUND && defects[i].verdict == JF_DEAD;
    }
    free(defects);
    return total;
}

static score mark_simulated(pipeline_fixture *bench)
{
    size_t count;
    const jf_true_defect *planted = jf_simulator_defects(bench->simulator, &count);
    return mark(bench, planted, count);
}

static score play_run(pipeline_fixture *bench, const char *settings, uint32_t frames)
{
    pipeline_restart(bench);
    pipeline_simulate(bench, "%s %s", run, settings);
    bench->config.spots.enable = bench->config.predict.enable = false;
    bench->config.defects.block_frames = 0; /* so that the sums can be judged twice */
    for (uint32_t index = 0; index < frames; index++)
        pipeline_play(bench, index);
    return mark_simulated(bench);
}

static void check_whole_run(pipeline_fixture *bench, score total, const char *name, bool is_faint)
{
    const jf_pipeline_state state = pipeline_state(bench);
    check(bench, total.found[JF_HOT] == 40 && total.found[JF_ERROR_PIXEL] == 20,
          "%s: %d of 40 hot and %d of 20 error pixels are found", name, total.found[JF_HOT],
          total.found[JF_ERROR_PIXEL]);
    check(bench,
          is_faint ? total.found[JF_DEAD] >= 17 && state.too_dark_for_dead < 0.2
                   : total.found[JF_DEAD] == 20 && state.too_dark_for_dead < 0.01,
          "%d of 20 dead pixels are found, with %.1f%% of the pixels too dark to tell",
          total.found[JF_DEAD], 100 * state.too_dark_for_dead);
    check(bench, total.found[JF_INTERMITTENT] >= 8, "%d of 10 intermittent pixels are found",
          total.found[JF_INTERMITTENT]);
    check(bench, total.false_verdicts == 0 && state.frames_judged == RUN_FRAMES,
          "%d false verdicts in %.0f frames", total.false_verdicts, state.frames_judged);
}

static void test_serial_runs(pipeline_fixture *bench)
{
    check_whole_run(bench,
                    play_run(bench, "Mode=Serial HitFraction=0.7 Background=10 Seed=2", RUN_FRAMES),
                    "serial", false);
    check_whole_run(bench, play_run(bench, "Mode=Serial Background=0.1 Seed=3", RUN_FRAMES),
                    "serial with little background", true);
    const score brief = play_run(bench, "Mode=Serial Background=0.1 Seed=3", 40);
    check(bench, brief.found[JF_DEAD] == 0 && pipeline_state(bench).too_dark_for_dead > 0.99,
          "on a sum of 4 counts no pixel is called dead, and all are too dark to tell");
}

static void test_sweep(pipeline_fixture *bench)
{
    check_whole_run(bench, play_run(bench, "Mode=Rotation", RUN_FRAMES),
                    "a sweep under the defaults", false);
    bench->config.defects.well_spaced = true;
    check_whole_run(bench, mark_simulated(bench), "the sweep declared well spaced", false);
    bench->config.defects.well_spaced = false;
    const score narrow = play_run(bench, "Mode=Rotation ScanStep=0.05 Seed=4", 220);
    check(bench, narrow.found[JF_HOT] >= 36 && narrow.false_masked == 0,
          "a sweep of 11 degrees: %d of 40 hot pixels are found, and %d sound ones masked",
          narrow.found[JF_HOT], narrow.false_masked);
}

static void check_standing(pipeline_fixture *bench, score total, const char *name)
{
    check(bench, total.false_masked == 0, "%s: %d pixels of Bragg spots are masked", name,
          total.false_masked);
    check(bench, total.found[JF_HOT] >= 0.9 * total.planted[JF_HOT] && total.planted[JF_HOT] > 0,
          "%s: %d of %d planted hot pixels are found", name, total.found[JF_HOT],
          total.planted[JF_HOT]);
}

static void test_standing_crystal(pipeline_fixture *bench)
{
    static const char *const runs[] = {"Mode=Still HotPixels=200",
                                       "Mode=Still HotPixels=200 Background=0.2 Seed=2",
                                       "Mode=Rotation ScanStep=0.002 HotPixels=200 Seed=3"};
    for (size_t i = 0; i < JF_COUNT(runs); i++)
        check_standing(bench, play_run(bench, runs[i], i ? 40 : 200), runs[i]);
}

static void choose_hot_pixels(const jf_mask *mask, jf_true_defect planted[PLANTED_IN_REAL])
{
    jf_random random = round_random(0);
    for (int i = 0; i < PLANTED_IN_REAL;) {
        const uint32_t pixel = jf_random_below(&random, mask->width * mask->height);
        if (!mask->words[pixel])
            planted[i++] = (jf_true_defect){pixel % mask->width, pixel / mask->width, JF_HOT,
                                            random_scale(&random, 100, 10000)};
    }
}

static void play_file(pipeline_fixture *bench, jf_frame_file *file, const jf_true_defect *planted,
                      size_t count)
{
    jf_error error;
    const jf_scan scan = bench->config.model.scan;
    int32_t *pixels = plain_allocate(jf_frame_file_buffer_size(file), 1);
    jf_pipeline_reset_defects(bench->pipeline);
    for (uint32_t index = 0; index < jf_frame_file_series(file).frames; index++) {
        jf_frame frame = {0};
        require(jf_frame_file_read(file, index, false, pixels, &frame, &error), &error);
        if (frame.type != JF_INT32)
            testAbort("the PILATUS frames are expected to be Int32");
        for (size_t i = 0; i < count; i++)
            pixels[planted[i].y * frame.width + planted[i].x] += (int32_t)planted[i].excess;
        pipeline_analyse_at(bench, frame, scan.start + index * scan.step);
    }
    free(pixels);
}

static void check_real_run(pipeline_fixture *bench, const char *name)
{
    jf_error error;
    jf_header header;
    jf_true_defect planted[PLANTED_IN_REAL];
    const test_path path = data_path("%s/frames.h5", name);
    jf_frame_file *file = jf_frame_file_open(JF_INPUT_PHOTONS, path.text, NULL, &error);
    require(file && jf_header_read(path.text, &header, &error), &error);
    pipeline_restart(bench);
    pipeline_adopt(bench, &header);
    bench->config.defects.min_frames = 10;
    choose_hot_pixels(&bench->mask, planted);
    play_file(bench, file, planted, PLANTED_IN_REAL);
    score total = mark(bench, planted, PLANTED_IN_REAL);
    /* A real detector has dead pixels, and a beam stop's shadow; neither is a Bragg spot. */
    total.false_masked -= total.false_dead;
    check_standing(bench, total, name);
    bench->config.defects.well_spaced = true;
    play_file(bench, file, planted, 0);
    size_t count;
    free(pipeline_verdicts(bench, false, &count));
    check(bench, count > 0, "%s: wrongly declared well spaced, it has %zu verdicts", name, count);
    jf_header_free(&header);
    jf_frame_file_close(file);
}

static void test_real_crystals(pipeline_fixture *bench)
{
    if (!have_data())
        return;
    check_real_run(bench, "insulin_p300k_rotation");
    check_real_run(bench, "cysteine_p2m_rotation");
}

MAIN(test_engine_verdicts)
{
    static pipeline_test *const tests[] = {test_serial_runs, test_sweep, test_standing_crystal,
                                           test_real_crystals};
    testPlan(on_backends(24 + with_data(6)));
    on_each_backend(tests, JF_COUNT(tests));
    return testDone();
}
