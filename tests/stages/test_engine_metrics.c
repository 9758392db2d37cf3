/* A frame's figures against the plain references, the simulator's truth and the public data. */
#include <stdlib.h>
#include <string.h>
#include <testMain.h>

#include "support/agreement.h"
#include "support/fixtures/analyser_fixture.h"
#include "support/recorded.h"
#include "support/scenes.h"

static bool is_near(double found, double expected, double share)
{
    return isnan(expected) ? isnan(found)
                           : fabs(found - expected) <= share * fabs(expected) + 1e-12;
}

static bool profile_agrees(const pipeline_fixture *bench, const plain_image *image,
                           const jf_profile *found)
{
    const jf_profile_settings *settings = &bench->config.profile;
    if (!bench->config.model.has_geometry || found->bins == 0)
        return found->bins == 0 && (!bench->config.model.has_geometry || settings->q_min > 0);
    const double most_q = found->first_q + found->step_q * (found->bins - 0.5);
    double *plain =
        plain_profile(image, &bench->config, settings->q_max > 0 ? settings->q_max : most_q);
    const double share = settings->solid_angle || settings->polarisation ? 2e-3 : 1e-6;
    bool same = found->bins == (uint32_t)settings->bins;
    for (uint32_t bin = 0; same && bin < found->bins; bin++)
        same = is_near(found->values[bin], plain[bin], share) ||
               differs("bin %u has %g, not %g", bin, found->values[bin], plain[bin]);
    free(plain);
    return same;
}

static bool spot_figures_agree(const pipeline_fixture *bench, const outcome *found)
{
    const jf_scalars *scalars = &found->scalars;
    double off_ice = 0, overloaded = 0, total = 0;
    for (const jf_spot *spot = found->spots; spot < found->spots + scalars->spots; spot++) {
        off_ice += !(spot->flags & JF_SPOT_ON_ICE), overloaded += spot->flags & JF_SPOT_SATURATED;
        total += (double)spot->intensity;
    }
    const double d = plain_resolution(found->spots, (size_t)scalars->spots);
    return (scalars->spots_off_ice == off_ice && scalars->spots_overloaded == overloaded &&
            scalars->spot_intensity == total && scalars->resolution == d &&
            scalars->has_resolution == (d > 0 && bench->config.model.has_geometry)) ||
           differs("the spots' figures differ");
}

static bool figures_agree(const pipeline_fixture *bench, jf_frame frame, const outcome *found)
{
    const jf_config *config = &bench->config;
    plain_image image = plain_classify(&frame, config);
    jf_samples samples;
    jf_error error;
    require(jf_samples_choose(&samples, image.window,
                              config->model.has_geometry ? &config->model.geometry : NULL, &error),
            &error);
    const double level = plain_background_level(&image, &samples, config->spots.gain);
    const double score = plain_ice_score(&image, &samples, config->spots.gain);
    const bool same = profile_agrees(bench, &image, &found->profile) &&
                      spot_figures_agree(bench, found) &&
                      (is_near(found->scalars.background, level, 1e-9) ||
                       differs("the background is %g, not %g", found->scalars.background, level)) &&
                      (is_near(found->scalars.ice_score, score, 1e-6) ||
                       differs("the ice score is %g, not %g", found->scalars.ice_score, score));
    free(samples.pixels);
    plain_image_free(&image);
    return same;
}

static void random_profile(jf_config *config, jf_random *random)
{
    jf_profile_settings *settings = &config->profile;
    settings->bins =
        one_in(random, 5) ? JF_MAX_PROFILE_BINS : (int32_t)random_scale(random, 1, 900);
    settings->q_min = one_in(random, 2) ? 0 : random_real(random, 0.1, 1);
    settings->q_max = one_in(random, 2) ? 0 : random_real(random, 1.1, 6);
    settings->solid_angle = one_in(random, 3), settings->polarisation = one_in(random, 3);
    config->predict.polarisation = jf_random_uniform(random);
    config->predict.polarisation_normal = jf_unit(jf_vec(config->predict.polarisation, 0.6, 0));
    config->spots.gain = one_in(random, 2) ? 1 : random_scale(random, 0.3, 20);
}

static void test_random_scenes(pipeline_fixture *bench)
{
    int agreed = 0, profiled = 0, scored = 0;
    scene view = {0};
    for (int round = 0; round < rounds(80); round++) {
        jf_random random = round_random(round);
        if (round % 2 == 0) /* otherwise only the settings change */
            view = random_scene(bench, &random, 400);
        random_profile(&bench->config, &random);
        bench->config.defects.enable = false;
        const jf_frame frame =
            random_frame(&view, &bench->config.input, random_type(&random), &random);
        const outcome *found = pipeline_analyse(bench, frame);
        agreed += figures_agree(bench, frame, found) || differs("in round %d", round);
        profiled += found->profile.bins > 0, scored += found->scalars.ice_score > 0;
        frame_free(frame);
    }
    check(bench, agreed == rounds(80) && profiled > 0 && scored > 0,
          "%d random scenes agree with the references; %d have a profile and %d an ice score",
          agreed, profiled, scored);
}

static void test_highest_counts(pipeline_fixture *bench)
{
    pipeline_simulate(bench, "Width=32768 Height=40 Gaps=Disable DataType=Int32 Mode=Blank");
    bench->config.profile.bins = 1;
    bench->config.input.trusted_min = -JF_MAX_COUNTS;
    bench->config.spots.enable = bench->config.defects.enable = false;
    for (int sign = -1; sign <= 1; sign += 2) {
        const jf_frame frame = flat_frame(JF_INT32, 32768, 40, sign * JF_MAX_COUNTS);
        const outcome *found = pipeline_analyse(bench, frame);
        check(bench,
              found->profile.values[0] == (float)(sign * JF_MAX_COUNTS) &&
                  found->scalars.background == sign * JF_MAX_COUNTS,
              "no sum overflows with every pixel at %.0f", found->scalars.background);
        frame_free(frame);
    }
}

static void check_ice(pipeline_fixture *bench, const char *settings, double least, double most)
{
    double lowest = INFINITY, highest = 0;
    pipeline_simulate(bench, "HotPixels=200 %s", settings);
    bench->config.spots.enable = bench->config.defects.enable = bench->config.predict.enable =
        false;
    for (uint32_t index = 0; index < (uint32_t)JF_MIN(rounds(5), 10); index++) {
        const double score = pipeline_play(bench, index)->scalars.ice_score;
        lowest = fmin(lowest, score), highest = fmax(highest, score);
    }
    check(bench, lowest >= least && highest <= most, "%s: ice scores of %.2f to %.2f", settings,
          lowest, highest);
}

static void test_ice(pipeline_fixture *bench)
{
    static const char *const dry[] = {"Background=2",
                                      "Background=0.05",
                                      "Background=0",
                                      "Background=50 SolventRing=5",
                                      "Background=0.002 Mode=Blank",
                                      "Background=0.5 BeamStop=40 BeamStopArm=80 BeamXError=3",
                                      "Background=0.3 Mode=Serial HitFraction=1 Intensity=30000",
                                      "Background=1 CellA=20 CellB=22 CellC=25 ScanStep=5",
                                      "Background=1 CellA=170 CellB=170 CellC=170"};
    for (size_t i = 0; i < JF_COUNT(dry); i++)
        check_ice(bench, dry[i], 1, 1.1);
    check_ice(bench, "IceRings=Enable", 1.8, 5);
    check_ice(bench, "IceRings=Enable Background=0.1", 1.1, 5);
    check_ice(bench, "IceRings=Enable IceStrength=1 Background=10", 1.15, 2);
    check_ice(bench, "IceRings=Enable IceStrength=100 TiltY=35", 10, 100);
    check_ice(bench, "IceRings=Enable DistanceError=2", 1.5, 5);
    check_ice(bench, "IceRings=Enable DistanceError=-3", 1.5, 5);
    check_ice(bench, "IceRings=Enable DistanceError=5", 1.3, 5);
    check_ice(bench, "IceRings=Enable BeamXError=3 BeamYError=2", 1.2, 5);
    check_ice(bench, "IceRings=Enable BeamXError=-10 BeamYError=8", 1.1, 5);
    check_ice(bench, "IceRings=Enable BeamXError=20 BeamYError=20 DistanceError=-4", 1.1, 5);
    check_ice(bench, "IceRings=Enable DMin=8", 0, 0);
    check_ice(bench, "Mode=Blank Background=0", 0, 0);
}

/* No one spoke shows these rings, and the background takes many frames to show its centre. */
static void test_faint_ice_off_centre(pipeline_fixture *bench)
{
    enum { FRAMES = 6 };
    int shown = 0, agreed = 0;
    pipeline_simulate(bench, "Mode=Blank IceRings=Enable Background=0.04 BeamXError=-11 "
                             "BeamYError=12 DistanceError=1 Seed=7");
    bench->config.spots.enable = bench->config.defects.enable = false;
    for (uint32_t index = 0; index < FRAMES; index++) {
        const jf_frame frame = pipeline_draw(bench, index);
        shown += pipeline_analyse(bench, frame)->scalars.ice_score > 1.2;
        agreed += index < 2 && figures_agree(bench, frame, &bench->last);
    }
    check(bench, shown >= FRAMES - 1 && agreed == 2,
          "with the beam 16 pixels out, %d of %d frames of 0.04 counts show their ice", shown,
          FRAMES);
}

/* The rings have left the spokes, and no earlier frame helps. */
static void test_faint_ice_out_of_reach(pipeline_fixture *bench)
{
    static const char *const scenes[] = {"Mode=Blank Background=0.05 BeamXError=-35 BeamYError=40",
                                         "Background=0.2 BeamYError=-50"};
    enum { FRAMES = 4 };
    for (size_t i = 0; i < JF_COUNT(scenes); i++) {
        int dry = 0, agreed = 0;
        pipeline_simulate(bench, "IceRings=Enable %s", scenes[i]);
        bench->config.spots.enable = bench->config.defects.enable = false;
        for (uint32_t index = 0; index < FRAMES; index++) {
            const jf_frame frame = pipeline_draw(bench, index);
            const double score = pipeline_analyse(bench, frame)->scalars.ice_score;
            dry += score > 0 && score < 1.1;
            agreed += index == 0 && figures_agree(bench, frame, &bench->last);
        }
        check(bench, dry == 0 && agreed, "%s: %d of %d iced frames pass for dry", scenes[i], dry,
              FRAMES);
    }
}

static analyser_fixture *analyser_of_blanks(pipeline_fixture *bench, const char *settings)
{
    pipeline_simulate(bench, "Mode=Blank %s", settings);
    const jf_typed_geometry told = jf_geometry_to_typed(&bench->config.model.geometry);
    analyser_fixture *own = analyser_open(bench, "HotEnable=Disable");
    analyser_set(own, "BeamX=%g BeamY=%g Distance=%g PixelSize=%g Wavelength=%g", told.beam_x,
                 told.beam_y, told.distance, told.pixel_x, told.wavelength);
    return own;
}

static double ice_score_in_analyser(pipeline_fixture *bench, const char *settings)
{
    analyser_fixture *own = analyser_of_blanks(bench, settings);
    analyser_send(own, pipeline_draw(bench, 0));
    const double score = analyser_finish(own)->scalars.ice_score;
    analyser_close(own);
    return score;
}

static void test_ice_out_of_reach(pipeline_fixture *bench)
{
    const double dry = ice_score_in_analyser(bench, "BeamStop=30"),
                 near = ice_score_in_analyser(bench, "IceRings=Enable BeamXError=25"),
                 far = ice_score_in_analyser(bench, "IceRings=Enable BeamXError=90");
    check(bench, dry >= 1 && near > 1.2 && far == 0,
          "the score is %.2f with no ice, %.2f with the beam 25 pixels out and %g with it 90 out",
          dry, near, far);
}

/* The background is flat, so only the grains show where the beam is. */
static void test_beam_put_right(pipeline_fixture *bench)
{
    analyser_fixture *own = analyser_of_blanks(bench, "SolventRing=0 IceGrains=60 BeamXError=20");
    analyser_send(own, pipeline_draw(bench, 0));
    pipeline_simulate(bench, "Mode=Blank SolventRing=0");
    jf_frame dry = pipeline_draw(bench, 1);
    analyser_send(own, dry);
    const double before = analyser_finish(own)->scalars.ice_score;
    dry.first = true;
    analyser_send(own, dry);
    const double after = analyser_finish(own)->scalars.ice_score;
    check(bench, before == 0 && after >= 1,
          "after rings that are off centre the score is %g, and in the next collection %.2f",
          before, after);
    analyser_close(own);
}

static void test_simulated(pipeline_fixture *bench)
{
    pipeline_simulate(
        bench,
        "Background=3 DMin=2.2 Distance=70 BFactor=0 IceRings=Enable IceStrength=1 TrustedMax=500");
    const outcome *found = pipeline_play(bench, 0);
    const jf_scalars with = found->scalars;
    check(bench,
          figures_agree(bench, pipeline_draw(bench, 0), found) && with.spots_overloaded > 0 &&
              with.spots_off_ice < with.spots && with.resolution > 2.2 && with.resolution < 2.4 &&
              is_near(with.background, 3.05, 0.04),
          "a crystal to 2.2 A on 3 counts gives %.2f A and %.2f counts", with.resolution,
          with.background);
    bench->config.model = (jf_model){0};
    found = pipeline_play(bench, 0);
    check(bench,
          found->scalars.background == with.background && found->scalars.spot_intensity > 0 &&
              !found->scalars.has_resolution && found->scalars.ice_score == 0 &&
              found->profile.bins == 0,
          "with no geometry the background and the spots' total stand");
    bench->config.profile.enable = false;
    found = pipeline_play(bench, 0);
    check(bench, found->scalars.background == 0 && found->scalars.spot_intensity > 0,
          "ProfileEnable leaves the spots' figures alone");
}

static void test_recorded(pipeline_fixture *bench)
{
    static const char *const names[] = {"insulin_p300k_rotation", "thaumatin_p6m_stills",
                                        "thaumatin_e16m_single", "cysteine_p2m_rotation"};
    bench->config.defects.enable = false;
    bench->config.spots.algorithm = JF_DISPERSION;
    for (size_t i = 0; i < JF_COUNT(names) && have_data(); i++) {
        jf_frame_file *file = pipeline_open_case(bench, names[i]);
        const jf_scalars first = pipeline_play_recorded(bench, file, 0)->scalars;
        double highest = first.ice_score;
        for (uint32_t index = 1; index < jf_frame_file_series(file).frames; index++)
            highest = fmax(highest, pipeline_play_recorded(bench, file, index)->scalars.ice_score);
        check(bench, highest >= 1 && highest < 1.1 && first.background > 0,
              "%s: ice scores up to %.2f; %.2f A on %.3f counts", names[i], highest,
              first.resolution, first.background);
        jf_frame_file_close(file);
    }
}

MAIN(test_engine_metrics)
{
    static pipeline_test *const tests[] = {
        test_random_scenes,          test_highest_counts, test_ice,
        test_ice_out_of_reach,       test_beam_put_right, test_faint_ice_off_centre,
        test_faint_ice_out_of_reach, test_simulated,      test_recorded};
    testPlan(on_backends(32 + with_data(4)));
    on_each_backend(tests, JF_COUNT(tests));
    return testDone();
}
