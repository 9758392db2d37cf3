/* Single photons on both back ends, against the reference and the simulator's truth. */
#include <stdlib.h>
#include <string.h>
#include <testMain.h>

#include "reference/jungfrau.h"
#include "reference/reference.h"
#include "support/contents.h"
#include "support/fixtures/raw_fixture.h"

static void check_list(const pipeline_fixture *bench, const raw_fixture *raw,
                       const plain_signals *signals, const char *what)
{
    size_t count;
    jf_photon *list = plain_photons(signals, (float)raw->photons.sigmas, &count);
    const jf_outcome *ours = &raw->outcome;
    const size_t kept = JF_MIN(count, (size_t)raw->photons.max_photons);
    check(bench,
          ours->photons_found == count &&
              raw->job.photons.limit == (uint32_t)raw->photons.max_photons &&
              memcmp(ours->photons, list, kept * sizeof *list) == 0,
          "%s: %u found and %zu kept, of the reference's %zu", what, ours->photons_found, kept,
          count);
    free(list);
}

static jf_true_photon *let_rain(raw_fixture *raw, size_t count)
{
    const jf_sim_flood rain = {count, 0.15, must_allocate(count * sizeof(jf_true_photon))};
    require(jf_sim_jungfrau_flood(&raw->detector, 0, &rain, raw->words, &raw->error), &raw->error);
    return rain.truth;
}

/* The same pixels as a bitmap, and as flags for the caller to free. */
static bool *draw_mask(const jf_raw_layout *layout, jf_random *random, jf_bitmap *mask)
{
    jf_error error;
    bool *masked = plain_allocate((size_t)layout->width * layout->height, sizeof *masked);
    require(jf_bitmap_create(mask, layout->width, layout->height, &error), &error);
    for (int i = 0; i < 50000; i++) {
        const uint32_t x = jf_random_below(random, layout->width);
        const uint32_t y = jf_random_below(random, layout->height);
        jf_bitmap_set(mask, x, y);
        masked[y * layout->width + x] = true;
    }
    return masked;
}

static void test_raw_frames(pipeline_fixture *bench)
{
    jf_random random = round_random(0);
    raw_fixture raw = raw_open(bench);
    raw.photons.enable = true;
    raw.settings.module_columns = 2;
    raw.settings.module_order = JF_MODULES_BY_COLUMNS;
    raw_simulate(&raw, 1, 4, 1);
    raw_calibrate(&raw, &raw.detector.calibration);
    free(let_rain(&raw, 60000));
    for (int i = 0; i < 20000; i++)
        raw.words[jf_random_below(&random, 4 * JF_MODULE_PIXELS)] =
            (uint16_t)(i % 8 ? jf_random_bits(&random) : 0xC000);
    jf_bitmap mask;
    bool *masked = draw_mask(&raw.detector.layout, &random, &mask);
    plain_signals signals =
        plain_raw_signals(&raw.settings, &raw.detector.calibration, raw.words, masked);
    raw.mask = &mask;
    raw_run_words(&raw);
    check_list(bench, &raw, &signals, "four modules with odd words and a mask");
    raw.photons.sigmas = 1;
    raw.photons.max_photons = 70001;
    raw_run_words(&raw);
    check_list(bench, &raw, &signals, "a list that is cut");
    plain_free_signals(&signals);
    jf_bitmap_free(&mask);
    free(masked);
    raw_close(&raw);
}

static bool is_seen(const jf_outcome *found, jf_true_photon truth)
{
    for (const jf_photon *at = found->photons; at < found->photons + found->photons_found; at++)
        if (fabs(at->x + 0.5 - truth.x) < 2 && fabs(at->y + 0.5 - truth.y) < 2)
            return true;
    return false;
}

static void test_truth(pipeline_fixture *bench)
{
    enum { COUNT = 1000 };
    raw_fixture raw = raw_open(bench);
    raw.photons.enable = true;
    raw_simulate(&raw, 2, 1, 1);
    raw_calibrate(&raw, &raw.detector.calibration);
    jf_true_photon *truth = let_rain(&raw, COUNT);
    const jf_outcome *found = raw_run_words(&raw);
    int seen = 0;
    double sum = 0;
    for (int i = 0; i < COUNT; i++)
        seen += is_seen(found, truth[i]);
    for (size_t i = 0; i < found->photons_found; i++)
        sum += found->photons[i].sum;
    check(bench, seen >= COUNT - 10 && found->photons_found <= COUNT + 10,
          "%d of %d photons are among %u clusters", seen, COUNT, found->photons_found);
    check(bench, fabs(sum / COUNT / (12.4 * 41) - 1) < 0.02, "they hold %.1f ADU each",
          sum / COUNT);
    free(truth);
    raw_close(&raw);
}

/* Few different values make many ties. The last pixel is a photon, unless all are alike. */
static void run_plain_frame(const pipeline_fixture *bench, raw_fixture *raw, int width, int height,
                            uint32_t levels)
{
    jf_random random = round_random(width);
    plain_signals signals = plain_new_signals(width, height);
    const int count = width * height;
    int16_t *whole = must_allocate((size_t)count * sizeof *whole);
    for (int i = 0; i < count; i++) {
        whole[i] =
            (int16_t)(i == count - 1 && levels > 1 ? 99
                                                   : 3 * (int)jf_random_below(&random, levels) - 6);
        signals.values[i] = whole[i];
        signals.noise[i] = (float)raw->photons.noise;
        signals.xs[i % width] = i % width + 7;
        signals.ys[i / width] = i / width + 9;
    }
    for (int real = 0; real < 2; real++) {
        const jf_frame frame = {.data = real ? (void *)signals.values : whole,
                                .type = real ? JF_FLOAT32 : JF_INT16,
                                .width = (uint32_t)width,
                                .height = (uint32_t)height,
                                .offset_x = 7,
                                .offset_y = 9};
        if (real && count > 1)
            signals.values[count / 2] = NAN;
        require(raw_run(raw, frame), &raw->error);
        check_list(bench, raw, &signals, jf_pixel_type_name(frame.type));
    }
    free(whole);
    plain_free_signals(&signals);
}

static void test_subtracted_frames(pipeline_fixture *bench)
{
    raw_fixture raw = raw_open(bench);
    raw.is_raw = false;
    raw.photons.enable = true;
    check_refused(raw_run(&raw, raw_frame(NULL, (jf_raw_size){9, 9})), &raw.error, "PhotonNoise",
                  "no noise");
    raw.photons.noise = 2;
    run_plain_frame(bench, &raw, 1, 1, 7);
    run_plain_frame(bench, &raw, 33, 41, 7);
    run_plain_frame(bench, &raw, 5003, 5, 9);
    run_plain_frame(bench, &raw, 400, 400, 1);
    raw_close(&raw);
}

MAIN(test_jungfrau_photons)
{
    static pipeline_test *const tests[] = {test_raw_frames, test_truth, test_subtracted_frames};
    testPlan(on_backends(13));
    on_each_backend(tests, JF_COUNT(tests));
    return testDone();
}
