/* The beam stop's shadow against the simulator's truth, and its commands. */
#include <stdlib.h>
#include <string.h>
#include <testMain.h>

#include "io/mask_file.h"
#include "reference/reference.h"
#include "support/recorded.h"

#define SMALL "Width=640 Height=700 DMin=2.2 "

static jf_shadow find_shadow(pipeline_fixture *bench)
{
    jf_error error;
    jf_mean_image image;
    jf_shadow shadow = {0};
    require(jf_pipeline_read_mean(bench->pipeline, &image, &error) &&
                jf_shadow_find(&shadow, &image, &error),
            &error);
    jf_mean_image_free(&image);
    return shadow;
}

static jf_mask mask_of(const jf_shadow *shadow)
{
    jf_error error;
    jf_mask mask;
    require(jf_mask_create(&mask, shadow->window.width, shadow->window.height, &error), &error);
    jf_shadow_mark_mask(shadow, &mask);
    return mask;
}

static void check_simulated(pipeline_fixture *bench, const char *settings, uint32_t frames)
{
    pipeline_simulate(bench, "%s", settings);
    jf_pipeline_reset_defects(bench->pipeline);
    bench->config.spots.enable = bench->config.predict.enable = bench->config.profile.enable =
        false;
    for (uint32_t index = 0; index < frames; index++)
        pipeline_play(bench, index);
    jf_shadow shadow = find_shadow(bench);
    jf_mask mask = mask_of(&shadow);
    int truth = 0, missed = 0, extra = 0;
    for (uint32_t i = 0; i < mask.width * mask.height; i++) {
        const bool shaded =
            jf_simulator_in_shadow(bench->simulator, i % mask.width, i / mask.width);
        if (!bench->mask.words[i])
            truth += shaded, missed += shaded && !mask.words[i], extra += !shaded && mask.words[i];
    }
    check(bench, missed <= 0.03 * truth && extra <= 0.2 * truth && shadow.frames == frames,
          "%s, %u frames: of %d pixels in shadow %d are missed, and %d others are taken", settings,
          frames, truth, missed, extra);
    jf_mask_free(&mask);
    jf_shadow_free(&shadow);
}

static void test_shadows(pipeline_fixture *bench)
{
    check_simulated(bench, SMALL "BeamStop=30", 10);
    check_simulated(bench, SMALL "BeamStop=25 Background=0.05 BeamStopAngle=100", 40);
    check_simulated(
        bench, SMALL "BeamStop=60 Background=30 BeamStopLeak=0.2 IceRings=Enable BeamStopArm=6",
        10);
    check_simulated(
        bench,
        SMALL "BeamStop=40 BeamY=530 BeamStopAngle=0 BeamStopArm=70 Mode=Serial Background=0.3",
        30);
    check_simulated(
        bench, "Width=1300 Height=1200 BeamStop=50 BeamStopAngle=215 BeamStopArm=24 Background=0.2",
        10);
}

static void test_no_shadow(pipeline_fixture *bench)
{
    check_simulated(bench, SMALL "SolventRing=5 Background=20", 10);
    check_simulated(bench, SMALL "IceRings=Enable IceStrength=50 DeadPixels=500", 10);
    check_simulated(bench, SMALL "Background=0.02", 20);
    check_simulated(bench, SMALL "Background=0 Mode=Still", 10);
    check_simulated(bench, "Width=320 Height=300 DMin=3 Background=0.05 Mode=Serial HitFraction=1",
                    200);
}

static void test_blocks(pipeline_fixture *bench)
{
    bench->config.defects.block_frames = 20;
    check_simulated(bench, "Width=300 Height=260 DMin=4 BeamStop=20 Background=0.2", 20);
    check_simulated(bench, "Width=300 Height=260 DMin=4 BeamStop=20 Background=0.2", 23);
}

static void test_recorded(pipeline_fixture *bench)
{
    static const char *const names[] = {"insulin_p300k_rotation", "thaumatin_p6m_stills"};
    bench->config.spots.enable = bench->config.profile.enable = false;
    for (size_t i = 0; i < JF_COUNT(names) && have_data(); i++) {
        jf_frame_file *file = pipeline_open_case(bench, names[i]);
        for (uint32_t index = 0; index < jf_frame_file_series(file).frames; index++)
            pipeline_play_recorded(bench, file, index);
        jf_shadow shadow = find_shadow(bench);
        jf_mask mask = mask_of(&shadow);
        const jf_typed_geometry typed = jf_geometry_to_typed(&bench->config.model.geometry);
        check(bench,
              mask.words[(uint32_t)typed.beam_y * mask.width + (uint32_t)typed.beam_x] &&
                  shadow.mask.pixels < 0.05 * mask.width * mask.height,
              "%s: a shadow of %d pixels covers the beam", names[i], shadow.mask.pixels);
        jf_mask_free(&mask);
        jf_shadow_free(&shadow);
        jf_frame_file_close(file);
    }
}

static double number(jf_analyser *analyser, const char *name)
{
    char text[JF_TEXT_SIZE];
    jf_error error;
    require(jf_analyser_get(analyser, name, text, &error), &error);
    return strtod(text, NULL);
}

static void set(jf_analyser *analyser, const char *name, const char *value)
{
    jf_error error;
    require(jf_analyser_set(analyser, name, value, &error), &error);
}

/* With a spot in the middle, which is behind the stop. */
static double spots_of(pipeline_fixture *bench, jf_analyser *analyser, uint32_t index,
                       bool has_spot)
{
    const jf_frame frame = pipeline_draw(bench, index);
    uint16_t *middle =
        (uint16_t *)bench->pixels.data + frame.height / 2 * frame.width + frame.width / 2;
    if (has_spot)
        middle[10] = middle[11] = middle[12] = 900;
    jf_analyser_submit(analyser, &frame);
    jf_analyser_drain(analyser);
    return number(analyser, "NumSpots");
}

static int saved_as_shadow(jf_analyser *analyser)
{
    jf_error error;
    jf_mask mask;
    int count = 0;
    set(analyser, "HotMaskFile", scratch_path("mask.h5").text);
    set(analyser, "HotSave", "1");
    require(jf_mask_read(scratch_path("mask.h5").text, &mask, &error), &error);
    for (uint32_t i = 0; i < mask.width * mask.height; i++)
        count += (mask.words[i] & JF_MASK_USER) != 0;
    jf_mask_free(&mask);
    return count;
}

static void test_commands(pipeline_fixture *bench)
{
    jf_error error;
    jf_analyser *analyser = jf_analyser_create(NULL, &error);
    require(analyser, &error);
    pipeline_simulate(
        bench, "Width=200 Height=200 Mode=Blank BeamStop=20 HotPixels=0 IntermittentPixels=0");
    set(analyser, "Backend", bench->config.engine.backend == JF_BACKEND_GPU ? "GPU" : "CPU");
    check(bench,
          !jf_analyser_set(analyser, "ShadowFind", "1", &error) && strstr(error.text, "no frames"),
          "%s", error.text);
    check(bench,
          !jf_analyser_set(analyser, "ShadowApply", "1", &error) &&
              strstr(error.text, "ShadowFind first"),
          "%s", error.text);
    for (uint32_t index = 0; index < 10; index++)
        spots_of(bench, analyser, index, false);
    set(analyser, "ShadowFind", "1");
    const double pixels = number(analyser, "NumShadowPixels"),
                 spots = spots_of(bench, analyser, 0, true);
    check(bench,
          pixels > 2000 && spots > 0 && number(analyser, "NumShadowMasked") == 0 &&
              saved_as_shadow(analyser) == 0,
          "a shadow of %.0f pixels is only offered", pixels);
    set(analyser, "ShadowApply", "1");
    check(bench,
          spots_of(bench, analyser, 0, true) == spots - 1 &&
              number(analyser, "NumShadowMasked") == pixels && saved_as_shadow(analyser) == pixels,
          "applied, it hides a spot and is saved");
    set(analyser, "ShadowClear", "1");
    check(bench,
          spots_of(bench, analyser, 0, true) == spots && number(analyser, "NumShadowPixels") == 0 &&
              saved_as_shadow(analyser) == 0,
          "cleared, it is gone");
    jf_analyser_destroy(analyser);
}

MAIN(test_engine_shadow)
{
    static pipeline_test *const tests[] = {test_shadows, test_no_shadow, test_blocks, test_recorded,
                                           test_commands};
    testPlan(on_backends(17 + with_data(2)));
    on_each_backend(tests, JF_COUNT(tests));
    return testDone();
}
