/* Spots, predictions and their match against the simulator's truth. */
#include <stdlib.h>
#include <string.h>
#include <testMain.h>

#include "support/agreement.h"
#include "support/scenes.h"

static const char flawless[] = "HotPixels=0 DeadPixels=0 ErrorPixels=0 IntermittentPixels=0";

static void start(pipeline_fixture *bench, const char *settings)
{
    pipeline_simulate(bench, "%s DMin=2 Mosaicity=0.1 %s", flawless, settings);
    bench->config.defects.enable = false;
    bench->config.predict.d_min = 2;
    bench->config.predict.mosaicity = 0.1;
}

static jf_true_spot *true_spots(const pipeline_fixture *bench, uint32_t index, size_t *count)
{
    jf_error error;
    jf_true_spot *spots = jf_simulator_spots(bench->simulator, index, count, &error);
    require(spots, &error);
    return spots;
}

static bool is_predicted_as(const jf_true_spot *truth, const jf_reflection *row, double middle)
{
    const double corrected = truth->counts * row->lorentz / (row->polarisation * row->partiality);
    return truth->h == row->h && truth->k == row->k && truth->l == row->l &&
           hypot(truth->x - row->x, truth->y - row->y) < 0.01 &&
           fabs(truth->phi - middle - row->delta) < 0.001 &&
           fabs(truth->partiality - row->partiality) < 0.001 &&
           (row->partiality < 0.01 || fabs(corrected / truth->intensity - 1) < 0.001);
}

/* Every prediction is a true spot, and every true spot that the frame records well is predicted.
 * The simulator follows rocking curves further than prediction does. */
static bool frame_is_predicted(pipeline_fixture *bench, uint32_t index)
{
    size_t count;
    jf_simulator_lattice(bench->simulator, index, &bench->config.model.lattice);
    const outcome *found = pipeline_play(bench, index);
    const jf_reflection *next = found->reflections, *end = next + found->scalars.predicted;
    jf_true_spot *truth = true_spots(bench, index, &count);
    bool same = found->scalars.predicted > 100;
    for (size_t i = 0; same && i < count; i++)
        if (next < end && is_predicted_as(&truth[i], next, found->scalars.angle))
            next++;
        else if (truth[i].partiality > 0.02)
            same = differs("(%d %d %d) of frame %u, at (%.2f, %.2f), is not predicted", truth[i].h,
                           truth[i].k, truth[i].l, index, truth[i].x, truth[i].y);
    free(truth);
    return same && next == end;
}

static void test_prediction(pipeline_fixture *bench)
{
    static const char *const runs[] = {
        "ScanStart=-37",
        "ScanStep=-0.5 Centring=I TiltX=12 TiltY=-20 TiltZ=33 BeamX=300",
        "Centring=R CellA=90 CellB=90 CellC=120 CellGamma=120",
        "Centring=F Wavelength=1.54",
        "Centring=C CellBeta=112 ScanStep=1",
        "Mode=Serial HitFraction=1 Centring=A",
        "Mode=Still Centring=B CellAlpha=81 CellBeta=95 CellGamma=104"};
    bench->config.spots.enable = false;
    bench->config.predict.min_zeta = 0.0201;
    for (size_t i = 0; i < JF_COUNT(runs); i++) {
        start(bench, runs[i]);
        check(bench, frame_is_predicted(bench, 0) && frame_is_predicted(bench, 301),
              "positions, angles, partialities and corrections are true for %s", runs[i]);
    }
}

static bool match_agrees(const pipeline_fixture *bench, const outcome *found)
{
    const jf_scalars *scalars = &found->scalars;
    bool *is_matched = plain_allocate((size_t)scalars->spots, sizeof *is_matched);
    const plain_match expected = plain_match_spots(found->spots, (size_t)scalars->spots,
                                                   found->reflections, (size_t)scalars->predicted,
                                                   bench->config.predict.match_radius, is_matched);
    bool same = scalars->matched == expected.matched &&
                fabs(scalars->match_fraction - expected.fraction) < 1e-9 &&
                fabs(scalars->match_rms - expected.rms) < 1e-3;
    for (int32_t i = 0; i < scalars->spots; i++)
        same &= is_matched[i] == ((found->spots[i].flags & JF_SPOT_MATCHED) != 0);
    free(is_matched);
    return same || differs("%d spots match with an r.m.s. of %g, not %d with %g", scalars->matched,
                           scalars->match_rms, expected.matched, expected.rms);
}

static void test_match(pipeline_fixture *bench)
{
    static const double radii[] = {0.1, 0.5, 2, 7, 32};
    const double usual_radius = bench->config.predict.match_radius;
    const outcome *found = &bench->last;
    start(bench, "ExtraSpots=200 ScanStart=25");
    bool same = true;
    for (uint32_t i = 0; i < JF_COUNT(radii); i++) {
        bench->config.predict.match_radius = radii[i];

        same &= match_agrees(bench, pipeline_play(bench, i)) && found->scalars.matched > 0;
    }
    check(bench, same, "the match count, share, r.m.s. and flags equal a plain search");
    const int32_t matched = found->scalars.matched;
    bench->config.predict.max_reflections = 100;
    pipeline_play(bench, JF_COUNT(radii) - 1);
    check(bench, found->scalars.predicted_cut && found->scalars.matched == matched,
          "a cut list of predictions does not lower the match");
    bench->config.predict.max_reflections = 65535;
    bench->config.predict.match_radius = usual_radius;
    start(bench, "ScanStart=25");
    pipeline_play(bench, 0);
    check(bench,
          found->scalars.match_fraction > 0.98 && found->scalars.match_rms < 0.4 &&
              !found->message.text[0],
          "the true model matches %.3f of the spots, to %.2f pixels", found->scalars.match_fraction,
          found->scalars.match_rms);
    bench->config.model.axis = jf_scale(bench->config.model.axis, -1);
    same = match_agrees(bench, pipeline_play(bench, 0));
    check(bench,
          same && found->scalars.match_fraction < 0.15 && strstr(found->message.text, "axis"),
          "with the axis reversed the share is %.3f: %s", found->scalars.match_fraction,
          found->message.text);
}

static void test_presets(pipeline_fixture *bench)
{
    static const char *const detectors[] = {"500K", "1M", "4M", "9M", "16M"};
    bench->config.defects.enable = false;
    for (size_t i = 0; i < JF_COUNT(detectors); i++) {
        pipeline_simulate(bench, "Detector=%s", detectors[i]);
        const jf_scalars found = pipeline_play(bench, 0)->scalars;
        check(bench, found.spots >= 500 && found.spots <= 2000 && found.match_fraction > 0.95,
              "the simulator's %s has %d spots, and %.3f of them are predicted", detectors[i],
              found.spots, found.match_fraction);
    }
}

static bool spots_are_true(pipeline_fixture *bench, uint32_t index)
{
    size_t count;
    const outcome *found = pipeline_play(bench, index);
    jf_true_spot *truth = true_spots(bench, index, &count);
    size_t near = 0;
    for (size_t i = 0; i < count; i++)
        for (const jf_spot *spot = found->spots; spot < found->spots + found->scalars.spots; spot++)
            near += fabs(spot->x - truth[i].x) < 0.2 && fabs(spot->y - truth[i].y) < 0.2;
    free(truth);
    return near == count && (size_t)found->scalars.spots == count;
}

static void test_extra_spots(pipeline_fixture *bench)
{
    static const char *const counts[] = {"0", "1", "3000"};
    jf_spot_settings *settings = &bench->config.spots;
    bench->config.defects.enable = false;
    for (size_t i = 0; i < JF_COUNT(counts); i++) {
        bool same = true;
        pipeline_simulate(bench, "Mode=Blank SolventRing=0 ExtraSpots=%s", counts[i]);
        for (settings->algorithm = 0; settings->algorithm <= JF_DISPERSION; settings->algorithm++)
            same &= spots_are_true(bench, (uint32_t)settings->algorithm);
        check(bench, same, "ExtraSpots=%s gives just those spots, where they were put", counts[i]);
    }
}

enum { GLARE_SIDE = 400, GLARE_SPOTS = 8 };

/* Every other spot on one ring is a thousand times as bright as the rest. */
static void draw_glare(uint32_t *pixels, const double (*middles)[2], double width, jf_random random)
{
    for (int y = 0; y < GLARE_SIDE; y++)
        for (int x = 0; x < GLARE_SIDE; x++) {
            double mean = 2;
            for (int i = 0; i < GLARE_SPOTS; i++) {
                const double sigmas =
                    hypot(x + 0.5 - middles[i][0], y + 0.5 - middles[i][1]) / width;
                mean += sigmas < 8 ? (i % 2 ? 60 : 60000) * exp(-sigmas * sigmas / 2) : 0;
            }
            pixels[y * GLARE_SIDE + x] = (uint32_t)jf_poisson(&random, mean);
        }
}

static int spots_found_in_glare(pipeline_fixture *bench, double radius, double width)
{
    double middles[GLARE_SPOTS][2];
    uint32_t *pixels = plain_allocate((size_t)GLARE_SIDE * GLARE_SIDE, sizeof *pixels);
    for (int i = 0; i < GLARE_SPOTS; i++) {
        middles[i][0] = GLARE_SIDE / 2.0 + radius * cos(2 * JF_PI * i / GLARE_SPOTS + 0.1);
        middles[i][1] = GLARE_SIDE / 2.0 + radius * sin(2 * JF_PI * i / GLARE_SPOTS + 0.1);
    }
    draw_glare(pixels, (const double(*)[2])middles, width, round_random(0));
    const outcome *found = pipeline_analyse(
        bench, (jf_frame){pixels, sizeof *pixels * GLARE_SIDE * GLARE_SIDE, .type = JF_UINT32,
                          .width = GLARE_SIDE, .height = GLARE_SIDE});
    int near = 0;
    for (const jf_spot *spot = found->spots; spot < found->spots + found->scalars.spots; spot++)
        for (int i = 0; i < GLARE_SPOTS; i++)
            near += hypot(spot->x - middles[i][0], spot->y - middles[i][1]) < 1;
    free(pixels);
    return near;
}

static void test_faint_among_bright(pipeline_fixture *bench)
{
    static const double cases[][2] = {{45, 1}, {60, 2}, {100, 3}, {180, 4}};
    bench->config.defects.enable = false;
    for (size_t i = 0; i < JF_COUNT(cases); i++)
        check(bench, spots_found_in_glare(bench, cases[i][0], cases[i][1]) == GLARE_SPOTS,
              "at a radius of %g, bright spots of width %g hide no faint ones", cases[i][0],
              cases[i][1]);
}

static int true_spots_found(pipeline_fixture *bench, int32_t algorithm)
{
    size_t count;
    bench->config.spots.algorithm = algorithm;
    const outcome *found = pipeline_play(bench, 0);
    jf_true_spot *truth = true_spots(bench, 0, &count);
    int hits = 0;
    for (const jf_spot *spot = found->spots; spot < found->spots + found->scalars.spots; spot++) {
        bool is_true = false;
        for (size_t i = 0; i < count && !is_true; i++)
            is_true = fabs(spot->x - truth[i].x) < 0.7 && fabs(spot->y - truth[i].y) < 0.7;
        hits += is_true;
    }
    free(truth);
    return hits;
}

static void test_bright_neighbours(pipeline_fixture *bench)
{
    static const char *const patterns[] = {"DMin=2.2 Intensity=3e5 ScanStep=0.7",
                                           "DMin=2.8 Intensity=2e4 ScanStep=0.4 CellC=260",
                                           "DMin=2.4 Intensity=4e4 ScanStep=0.8 Background=150",
                                           "DMin=3.6 Intensity=1e5 ScanStep=0.5 CellC=330"};
    bench->config.defects.enable = false;
    for (size_t i = 0; i < JF_COUNT(patterns); i++) {
        pipeline_simulate(bench, "%s Width=640 Height=500 Seed=5 %s", flawless, patterns[i]);
        const int adaptive = true_spots_found(bench, JF_ADAPTIVE),
                  dispersion = true_spots_found(bench, JF_DISPERSION);
        check(bench, dispersion > 500 && adaptive > 0.95 * dispersion,
              "with %s, Adaptive finds %d true spots and Dispersion %d", patterns[i], adaptive,
              dispersion);
    }
}

static void test_streak(pipeline_fixture *bench)
{
    const jf_frame frame = flat_frame(JF_UINT16, 300, 300, 0);
    uint16_t *pixels = (uint16_t *)frame.data;
    jf_random random = round_random(0);
    bench->config.defects.enable = false;
    for (uint32_t y = 0; y < frame.height; y++)
        for (uint32_t x = 0; x < frame.width; x++) {
            const double sigmas = hypot((x + 0.5 - 240) / 16, (y + 0.5 - 150) / 1.5);
            pixels[y * frame.width + x] =
                (uint16_t)jf_poisson(&random, 1 + 20000 * exp(-sigmas * sigmas / 2));
        }
    const outcome *found = pipeline_analyse(bench, frame);
    check(bench, found->scalars.spots == 1 && fabs(found->spots[0].x - 240) < 1,
          "a bright streak of %d strong pixels is one spot", found->scalars.strong);
    frame_free(frame);
}

/* Such a patch fills too little of each ring to raise its threshold. */
static void test_raised_patch(pipeline_fixture *bench)
{
    static const double heights[] = {6, 20, 100, 5000};
    const jf_window patch = {420, 280, 150, 40};
    const jf_frame frame = flat_frame(JF_UINT16, 600, 600, 0);
    uint16_t *pixels = (uint16_t *)frame.data;
    jf_random random = round_random(0);
    int32_t spots = 0;
    bench->config.defects.enable = false;
    for (size_t i = 0; i < JF_COUNT(heights); i++) {
        for (uint32_t y = 0; y < frame.height; y++)
            for (uint32_t x = 0; x < frame.width; x++) {
                const bool is_raised = x - patch.x < patch.width && y - patch.y < patch.height;
                pixels[y * frame.width + x] =
                    (uint16_t)jf_poisson(&random, is_raised ? heights[i] : 1);
            }
        spots += pipeline_analyse(bench, frame)->scalars.spots;
    }
    check(bench, spots <= 2, "the sharp edges of four raised patches give %d spots", spots);
    frame_free(frame);
}

MAIN(test_engine_truth)
{
    static pipeline_test *const tests[] = {test_prediction,
                                           test_match,
                                           test_presets,
                                           test_extra_spots,
                                           test_faint_among_bright,
                                           test_bright_neighbours,
                                           test_streak,
                                           test_raised_patch};
    testPlan(on_backends(29));
    on_each_backend(tests, JF_COUNT(tests));
    return testDone();
}
