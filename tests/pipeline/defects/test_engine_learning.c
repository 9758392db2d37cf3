/* The course of defect learning: blocks, freezing, resetting and applying. */
#include <stdlib.h>
#include <string.h>
#include <testMain.h>

#include "support/agreement.h"
#include "support/scenes.h"

enum { WIDTH = 160, HEIGHT = 120 };

/* With SpotMinPixels=1 each hot pixel that is not masked is a spot, and nothing else is. */
static void start(pipeline_fixture *bench)
{
    pipeline_simulate(bench,
                      "Width=%d Height=%d Mode=Blank SolventRing=0 Background=3 HotPixels=6 "
                      "HotCounts=200 DeadPixels=2 ErrorPixels=3 IntermittentPixels=0",
                      WIDTH, HEIGHT);
    bench->config.spots.algorithm = JF_LOCAL_BOX;
    bench->config.spots.photon_floor = 50;
    bench->config.spots.min_pixels = 1;
}

/* Plays more frames, with an area stuck high, and gives the last one's results. */
static jf_scalars play_stuck(pipeline_fixture *bench, int frames, jf_window stuck,
                             plain_learner *learner)
{
    for (int i = 0; i < frames; i++) {
        const jf_frame frame = pipeline_draw(bench, (uint32_t)bench->next_id);
        frame_fill(frame, stuck, 900);
        pipeline_analyse(bench, frame);
        if (learner)
            learner_add(learner, bench, frame);
    }
    return bench->last.scalars;
}

static jf_scalars play(pipeline_fixture *bench, int frames, plain_learner *learner)
{
    return play_stuck(bench, frames, (jf_window){0}, learner);
}

static void test_automatic_mask(pipeline_fixture *bench)
{
    plain_learner learner = {0};
    start(bench);
    const jf_scalars before = play(bench, 19, &learner);
    check(bench, before.spots == 6 && before.defects.hot == 0, "no verdict comes before 20 frames");
    const jf_scalars after = play(bench, 2, &learner);
    check(bench,
          after.spots == 0 && after.defects.hot == 6 && after.defects.dead == 2 &&
              after.defects.error == 3 && after.defects.masked == 11 &&
              after.mask_version != before.mask_version,
          "then the defects are masked, under a new mask version");
    check(bench, play(bench, 30, &learner).defects.hot == 6 && sums_agree(bench, &learner),
          "learning goes on seeing the pixels that it masked");
    bench->config.defects.enable = false;
    check(bench, play(bench, 1, NULL).spots == 6 && sums_agree(bench, &learner),
          "with learning disabled, nothing is learnt and only the user's mask applies");
    learner_free(&learner);
}

static void test_apply_on_command(pipeline_fixture *bench)
{
    size_t count;
    start(bench);
    bench->config.defects.apply_automatically = false;
    jf_scalars found = play(bench, 45, NULL);
    check(bench, found.defects.hot == 6 && found.defects.masked == 0 && found.spots == 6,
          "without automatic masking, verdicts are only reported");
    free(pipeline_verdicts(bench, true, &count));
    found = play(bench, 1, NULL);
    check(bench, count == 11 && found.defects.masked == 11 && found.spots == 0,
          "until they are applied");
}

static void test_freeze_and_repeat(pipeline_fixture *bench)
{
    plain_learner learner = {0};
    start(bench);
    play(bench, 25, &learner);
    bench->config.defects.frozen = true;
    const jf_scalars found = play_stuck(bench, 80, (jf_window){40, 30, 1, 1}, NULL);
    check(bench, found.spots == 1 && found.defects.hot == 6 && sums_agree(bench, &learner),
          "frozen, it keeps its mask and learns nothing");
    bench->config.defects.frozen = false;
    play(bench, 5, &learner);
    jf_frame again = pipeline_draw(bench, 0);
    again.repeat = true;
    check(bench,
          pipeline_analyse(bench, again)->scalars.status == JF_FRAME_OK &&
              sums_agree(bench, &learner),
          "thawed, it goes on, but not from a frame that it has seen before");
    learner_free(&learner);
}

static void test_reset(pipeline_fixture *bench)
{
    plain_learner learner = {0};
    start(bench);
    play(bench, 25, NULL);
    jf_pipeline_reset_defects(bench->pipeline);
    const jf_pipeline_state state = pipeline_state(bench);
    const jf_scalars found = play(bench, 3, &learner);
    check(bench,
          state.defects.masked == 0 && state.frames_judged == 0 && found.defects.hot == 0 &&
              found.spots == 6 && sums_agree(bench, &learner),
          "a reset forgets the sums, the verdicts and the mask");
    learner_free(&learner);
}

static void test_last_frame(pipeline_fixture *bench)
{
    start(bench);
    play(bench, 32, NULL);
    jf_frame frame = pipeline_draw(bench, 32);
    frame.last = true;
    pipeline_analyse(bench, frame);
    check(bench, pipeline_state(bench).frames_judged == 33,
          "the last frame brings the verdicts up to date");
}

static void test_blocks(pipeline_fixture *bench)
{
    const jf_window late = {40, 30, 1, 1};
    plain_learner block = {0}, running = {0};
    start(bench);
    bench->config.defects.block_frames = 50;
    play(bench, 200, NULL);
    check(bench, play_stuck(bench, 49, late, &block).defects.hot == 6,
          "verdicts come from the last complete block");
    play_stuck(bench, 1, late, &block);
    const jf_scalars found = play(bench, 7, &running);
    check(bench, found.defects.hot == 7 && verdicts_agree(bench, &block, NULL),
          "so a pixel that fails late is caught by the end of its block");
    check(bench, sums_agree(bench, &running), "the sums restart with each block");
    check(bench, play(bench, 44, NULL).defects.masked == 11, "a pixel that recovers is unmasked");
    learner_free(&block);
    learner_free(&running);
}

static void test_small_shift_keeps_rings(pipeline_fixture *bench)
{
    plain_learner learner = {0};
    jf_geometry *geometry = &bench->config.model.geometry;
    start(bench);
    play(bench, 5, &learner);
    geometry->origin.x += 0.4 * geometry->pixel_x;
    play(bench, 5, &learner);
    check(bench, sums_agree(bench, &learner),
          "a beam that moves by 0.4 pixel keeps rings and sums");
    learner_free(&learner);
    geometry->origin.x += 3 * geometry->pixel_x;
    play(bench, 5, &learner);
    check(bench, sums_agree(bench, &learner), "one that moves by 3 pixels starts them again");
    learner_free(&learner);
}

static void test_masked_on_request(pipeline_fixture *bench)
{
    jf_defect_settings *settings = &bench->config.defects;
    jf_scalars found;
    start(bench);
    settings->well_spaced = true;
    for (int i = 0; i < 81; i++) {
        const jf_frame frame = pipeline_draw(bench, (uint32_t)i);
        frame_fill(frame, (jf_window){130, 20, 5, 4}, 900);
        frame_fill(frame, (jf_window){20, 100, 1, i % 3 == 0}, 900);
        found = pipeline_analyse(bench, frame)->scalars;
    }
    check(bench,
          found.defects.patch == 20 && found.defects.intermittent == 1 &&
              found.defects.masked == 11,
          "a patch and an intermittent pixel are reported but not masked");
    settings->mask_intermittent = true;
    check(bench, play(bench, 1, NULL).defects.masked == 12, "the one is masked on request");
    settings->mask_patches = true;
    check(bench, play(bench, 1, NULL).defects.masked == 32, "and so is the other");
}

/* The block fills most of a small cell, and so lifts the cell's median. */
static void test_beside_bright_block(pipeline_fixture *bench)
{
    start(bench);
    const jf_scalars found = play_stuck(bench, 41, (jf_window){100, 60, 14, 7}, NULL);
    check(bench, found.defects.dead == 2 && found.defects.patch == 0 && found.defects.masked == 11,
          "neither a standing spot nor the pixels beside it get a verdict");
}

static void test_exported_mask(pipeline_fixture *bench)
{
    static const uint32_t bits[JF_VERDICTS] = {
        [JF_ERROR_PIXEL] = 1 << 1, [JF_DEAD] = 1 << 2, [JF_HOT] = 1 << 3};
    jf_error error;
    jf_mask mask;
    size_t count;
    start(bench);
    uint32_t *expected = plain_allocate(WIDTH * HEIGHT, sizeof *expected);
    expected[5] = pipeline_new_mask(bench, WIDTH, HEIGHT)[5] = JF_MASK_USER;
    const jf_true_defect *planted = jf_simulator_defects(bench->simulator, &count);
    for (size_t i = 0; i < count; i++)
        expected[planted[i].y * WIDTH + planted[i].x] = bits[planted[i].verdict];
    play(bench, 20, NULL);
    require(jf_pipeline_export_mask(bench->pipeline, &bench->config, &mask, &error), &error);
    check(bench,
          mask.width == WIDTH && mask.height == HEIGHT &&
              memcmp(mask.words, expected, sizeof *expected * WIDTH * HEIGHT) == 0,
          "the exported mask joins the user's with each verdict's NXmx bit");
    jf_mask_free(&mask);
    free(expected);
}

MAIN(test_engine_learning)
{
    static pipeline_test *const tests[] = {test_automatic_mask,
                                           test_apply_on_command,
                                           test_freeze_and_repeat,
                                           test_reset,
                                           test_last_frame,
                                           test_blocks,
                                           test_small_shift_keeps_rings,
                                           test_masked_on_request,
                                           test_beside_bright_block,
                                           test_exported_mask};
    testPlan(on_backends(21));
    on_each_backend(tests, JF_COUNT(tests));
    return testDone();
}
