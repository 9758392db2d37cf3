/* Strong pixels and spots against the plain reference, bit for bit. */
#include <stdlib.h>
#include <string.h>
#include <testMain.h>

#include "support/agreement.h"
#include "support/scenes.h"

static const char *const algorithms[] = {"LocalBox", "Adaptive", "Dispersion", "Extended"};

typedef struct tally {
    int frames[JF_COUNT(algorithms)], wrong[JF_COUNT(algorithms)];
    long spots[JF_COUNT(algorithms)];
} tally;

static void only_find_spots(pipeline_fixture *bench)
{
    bench->config.defects.enable = false;
    bench->keeps_strong = true;
}

static bool analysis_agrees(pipeline_fixture *bench, jf_frame frame)
{
    return spots_agree(bench, frame, pipeline_analyse(bench, frame));
}

/* One scene under each algorithm, with a new type and new settings on each frame. */
static void play_round(pipeline_fixture *bench, int round, uint32_t longest, tally *total)
{
    jf_random random = round_random(round);
    const scene view = random_scene(bench, &random, longest);
    for (int32_t algorithm = JF_LOCAL_BOX; algorithm <= JF_EXTENDED; algorithm++) {
        random_spot_settings(&bench->config, &random);
        bench->config.spots.algorithm = algorithm;
        const jf_pixel_type type = random_type(&random);
        const jf_frame frame = random_frame(&view, &bench->config.input, type, &random);
        if (!analysis_agrees(bench, frame)) {
            testDiag("that was %s in round %d", algorithms[algorithm], round);
            total->wrong[algorithm]++;
        }
        total->frames[algorithm]++;
        total->spots[algorithm] += bench->last.scalars.spots;
        frame_free(frame);
    }
}

static void test_random_frames(pipeline_fixture *bench)
{
    static const struct {
        uint32_t longest;
        int rounds;
    } sizes[] = {{1, 10}, {70, 300}, {450, 100}, {1400, 5}};
    tally total = {0};
    only_find_spots(bench);
    for (size_t size = 0; size < JF_COUNT(sizes); size++)
        for (int round = 0; round < rounds(sizes[size].rounds); round++)
            play_round(bench, round * (int)JF_COUNT(sizes) + (int)size, sizes[size].longest,
                       &total);
    for (size_t i = 0; i < JF_COUNT(algorithms); i++)
        check(bench, total.wrong[i] == 0 && total.spots[i] > 0,
              "%s is exact on %d of %d random frames, with %ld spots", algorithms[i],
              total.frames[i] - total.wrong[i], total.frames[i], total.spots[i]);
}

static void test_every_window(pipeline_fixture *bench)
{
    jf_spot_settings *settings = &bench->config.spots;
    only_find_spots(bench);
    pipeline_simulate(bench, "Width=301 Height=277 CellA=30 CellB=35 CellC=40");
    const jf_frame frame = pipeline_draw(bench, 0);
    for (settings->algorithm = 0; settings->algorithm <= JF_EXTENDED; settings->algorithm++) {
        bool same = true;
        for (int32_t step = 0; step < 15; step++) {
            settings->box_width = 11 + 2 * (step % 11);
            settings->kernel_half = 1 + step;
            same &= analysis_agrees(bench, frame) && bench->last.scalars.strong > 0;
        }
        check(bench, same, "%s is exact at every window size", algorithms[settings->algorithm]);
    }
}

/* Both ends of the range side by side, which makes every sum as large as it can be. */
static void test_largest_sums(pipeline_fixture *bench)
{
    jf_spot_settings *settings = &bench->config.spots;
    only_find_spots(bench);
    bench->config.input.trusted_min = -JF_MAX_COUNTS;
    bench->config.ring_width = 100;
    settings->min_pixels = 1;
    for (int sign = -1; sign <= 1; sign += 2) {
        jf_random random = round_random(sign);
        const jf_frame frame = flat_frame(JF_INT32, 500, 480, sign * (JF_MAX_COUNTS - 40000));
        for (uint32_t i = 0; i < 400; i++) {
            jf_window area = {.x = jf_random_below(&random, 500), .width = 3, .height = 3};
            area.y = jf_random_below(&random, 480);
            frame_fill(frame, area, i % 8 ? JF_MAX_COUNTS : -JF_MAX_COUNTS);
        }
        bool same = true;
        for (settings->algorithm = 0; settings->algorithm <= JF_EXTENDED; settings->algorithm++)
            same &= analysis_agrees(bench, frame);
        check(bench, same, "nothing overflows on a background near %+d", sign * JF_MAX_COUNTS);
        frame_free(frame);
    }
}

/* After a frame on which most pixels need the full test, the GPU changes to other kernels. */
static void test_bright_frames(pipeline_fixture *bench)
{
    static const char *const types[] = {"UInt16", "Int32"};
    only_find_spots(bench);
    bench->config.spots.ring_sigma = 2;
    for (size_t type = 0; type < JF_COUNT(types); type++) {
        bool same = true;
        pipeline_simulate(bench,
                          "Width=%d Height=260 Background=3000 Intensity=1e5 DMin=3 DataType=%s",
                          500 + (int)type, types[type]);
        for (uint32_t i = 0; i < 3 * (JF_EXTENDED + 1); i++) {
            bench->config.spots.algorithm = (int32_t)i / 3;
            same = same && analysis_agrees(bench, pipeline_draw(bench, i)) &&
                   bench->last.scalars.spots > 0;
        }
        check(bench, same, "runs of bright %s frames are exact with every algorithm", types[type]);
    }
}

static void test_many_spots(pipeline_fixture *bench)
{
    jf_spot_settings *settings = &bench->config.spots;
    only_find_spots(bench);
    pipeline_simulate(bench, "Detector=4M Mode=Blank SolventRing=0 ExtraSpots=80000");
    const jf_frame frame = pipeline_draw(bench, 0);
    const jf_scalars *found = &bench->last.scalars;
    settings->max_spots = 100000;
    bool same = analysis_agrees(bench, frame);
    check(bench, same && found->strong > 300000 && found->spots == 80000,
          "80000 planted spots give %d spots of %d strong pixels", found->spots, found->strong);
    settings->algorithm = JF_DISPERSION;
    settings->max_spots = 65535;
    same = analysis_agrees(bench, frame);
    check(bench, same && found->spots == 65535 && found->spots_found == 80000 && found->spots_cut,
          "the most intense 65535 of them are kept, and the cut is flagged");
}

/* Saturated pixels are always strong, so they can draw any shape. */
static void test_one_long_spot(pipeline_fixture *bench)
{
    only_find_spots(bench);
    bench->config.input.trusted_max = 1000;
    bench->config.spots.max_pixels = 1000000;
    const jf_frame frame = flat_frame(JF_UINT16, 1201, 700, 1);
    for (uint32_t x = 0; x < frame.width; x += 6) {
        frame_fill(frame, (jf_window){x, 0, 1, frame.height}, 2000);
        frame_fill(frame, (jf_window){x, x % 12 ? 0 : frame.height - 1, 6, 1}, 2000);
    }
    const bool same = analysis_agrees(bench, frame);
    check(bench, same && bench->last.scalars.spots == 1,
          "a track of %d pixels that winds over the whole frame is one spot",
          bench->last.scalars.strong);
    frame_free(frame);
}

static void test_crowded_frame(pipeline_fixture *bench)
{
    only_find_spots(bench);
    bench->config.input.trusted_max = 1000;
    bench->config.spots.min_pixels = 1;
    const jf_frame frame = flat_frame(JF_UINT16, 400, 300, 1);
    const outcome *found = &bench->last;
    for (uint32_t y = 0; y < frame.height; y += 2)
        for (uint32_t x = 0; x < frame.width; x += 2)
            frame_fill(frame, (jf_window){x, y, 1, 1}, 2000);
    bool same = analysis_agrees(bench, frame);
    check(bench, same && found->scalars.spots_found == 30000,
          "with exactly a quarter of the pixels strong, all 30000 spots are found");
    frame_fill(frame, (jf_window){399, 299, 1, 1}, 2000);
    same = analysis_agrees(bench, frame);
    check(bench,
          same && found->scalars.status == JF_FRAME_CROWDED && found->scalars.spots == 0 &&
              found->message.text[0],
          "one more makes the frame crowded: %s", found->message.text);
    frame_fill(frame, frame_window(frame), 2000);
    check(bench, analysis_agrees(bench, frame), "so does a frame that is saturated all over");
    frame_fill(frame, (jf_window){0, 0, 400, 299}, 1);
    check(bench, analysis_agrees(bench, frame), "the next frame is fine");
    frame_free(frame);
}

MAIN(test_engine_spots)
{
    static pipeline_test *const tests[] = {
        test_random_frames, test_every_window,  test_largest_sums, test_bright_frames,
        test_many_spots,    test_one_long_spot, test_crowded_frame};
    testPlan(on_backends(19));
    on_each_backend(tests, JF_COUNT(tests));
    return testDone();
}
