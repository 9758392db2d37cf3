/* Under the defaults, nothing that a sample, a shadow or a replay does masks a sound pixel, and a
 * pixel that is well again is released. */
#include <stdlib.h>
#include <testMain.h>

#include "support/agreement.h"
#include "support/scenes.h"

enum { SIDE = 220, FRAMES = 40, PLANTED = 20 };

typedef struct score {
    int found[JF_VERDICTS], sound_masked;
} score;

static void start(pipeline_fixture *bench, const char *settings)
{
    pipeline_restart(bench);
    pipeline_simulate(bench,
                      "Width=%d Height=%d DMin=2.5 CellA=35 CellB=40 CellC=46 HotPixels=%d "
                      "DeadPixels=%d IntermittentPixels=0 %s",
                      SIDE, SIDE, PLANTED, PLANTED, settings);
    bench->config.predict.enable = bench->config.profile.enable = false;
}

static jf_scalars play(pipeline_fixture *bench, uint32_t first, uint32_t frames)
{
    for (uint32_t index = first; index < first + frames; index++)
        pipeline_play(bench, index);
    return bench->last.scalars;
}

static score mark(pipeline_fixture *bench)
{
    score total = {0};
    size_t count, planted_count;
    const jf_true_defect *planted = jf_simulator_defects(bench->simulator, &planted_count);
    jf_defect *defects = pipeline_verdicts(bench, true, &count);
    for (const jf_defect *own = defects; own < defects + count; own++) {
        jf_verdict truth = JF_SOUND;
        for (size_t i = 0; i < planted_count; i++)
            truth = planted[i].x == own->x && planted[i].y == own->y ? planted[i].verdict : truth;
        total.found[truth] += truth == own->verdict;
        total.sound_masked += truth == JF_SOUND && own->masked;
    }
    free(defects);
    return total;
}

static const struct {
    const char *settings;
    int hot, dead; /* at least */
} scenes[] = {
    {"Mode=Blank DMin=1.8 IceRings=Enable IceStrength=20", 18, 16},
    {"Mode=Blank IceRings=Enable IceStrength=30 IceTexture=1 IceGrains=100 BeamXError=6", 14, 14},
    {"Mode=Serial Width=160 Height=160 BeamX=91 BeamY=70 Wavelength=0.92 DMin=1.99 Background=0.94 "
     "IceRings=Enable IceStrength=14.4 IceTexture=0.86 Seed=167",
     18, 0},
    {"Mode=Blank Background=20 BeamStop=9 BeamStopArm=2 BeamYError=-4 Seed=2", 18, 18},
    {"Mode=Still CellA=150 CellB=160 CellC=170 Intensity=30000 SpotWidth=0.5", 0, 0},
    {"Mode=Still SpotWidth=0.3 Intensity=30000 Seed=3", 12, 18},
    {"Mode=Still SpotWidth=0.12 Seed=4", 0, 18},
    {"Mode=Still SpotWidth=0.5 Intensity=30000 TrustedMax=400 Overflow=AllOnes", 4, 14},
    {"ScanStep=0.4 CellA=110 CellB=120 CellC=130 Intensity=30000 TrustedMax=800 Overflow=AllOnes",
     0, 0},
    {"Mode=Still SpotWidth=0.4 Intensity=30000 TrustedMax=2000 Seed=5", 10, 16},
    {"Mode=Blank DataType=Float32 PixelNoise=1.5 Background=1.7 SolventRing=0", 20, 0},
    {"Mode=Serial Background=21 BeamStop=24 BeamStopArm=4 BeamXError=-1 Intensity=900", 19, 18},
    {"Mode=Blank DataType=Int32 PixelNoise=0.6 Background=14 BeamStop=7 BeamStopArm=1", 19, 18},
    /* A spot passes over a lit pixel of a cell that lies in the stop's shadow. */
    {"Seed=839474 Width=374 Height=548 BeamX=189 BeamY=235 Wavelength=1.285303 Background=15.5 "
     "BeamStop=18 BeamStopArm=5 BeamStopAngle=252 DMin=2.617744 SpotWidth=0.5126 Intensity=26000 "
     "Mosaicity=0.09 CellA=89.87 CellB=89.87 CellC=89.87 Centring=I ScanStep=0.2429 ScanStart=22 "
     "BeamXError=1.47",
     15, 18},
    /* A very bright one passes over a thin ring, which keeps that pixel lit on every frame. */
    {"Seed=143242 Width=256 Height=256 Gaps=Disable DMin=3.2 Mode=Serial HitFraction=1 CellA=20 "
     "CellB=22 CellC=25 SpotWidth=0.2 Intensity=300000 Mosaicity=0.2 Background=1 IceGrains=200 "
     "IceRings=Enable IceStrength=40 PixelNoise=0.7 DataType=Int32",
     10, 0},
    /* The same, over a few that touch. */
    {"Seed=52159 Gaps=Disable DMin=2.9 Mode=Serial HitFraction=1 CellA=40 CellB=44 CellC=50 "
     "SpotWidth=0.7 Intensity=300000 Background=4 IceRings=Enable IceStrength=40 IceGrains=100 "
     "HotPixels=10 DeadPixels=5 IntermittentPixels=3 HotClusters=3 DataType=Int32 BeamXError=1",
     1, 0},
    {"Seed=779823 Gaps=Disable DMin=2.73 Mode=Serial HitFraction=1 CellA=20 CellB=22 CellC=25 "
     "SpotWidth=0.7 Intensity=300000 Background=4 IceRings=Enable IceStrength=20 HotPixels=10 "
     "DeadPixels=5 IntermittentPixels=3 HotClusters=3 DataType=Int32 BeamXError=1",
     1, 0}};

static void test_scenes(pipeline_fixture *bench)
{
    for (size_t i = 0; i < JF_COUNT(scenes); i++) {
        start(bench, scenes[i].settings);
        const int early = (play(bench, 0, FRAMES / 2), mark(bench).sound_masked);
        play(bench, FRAMES / 2, FRAMES / 2);
        const score total = mark(bench);
        check(bench,
              early + total.sound_masked == 0 && total.found[JF_HOT] >= scenes[i].hot &&
                  total.found[JF_DEAD] >= scenes[i].dead,
              "%s: %d sound pixels are masked; %d hot and %d dead of %d are found",
              scenes[i].settings, early + total.sound_masked, total.found[JF_HOT],
              total.found[JF_DEAD], PLANTED);
    }
}

/* The median of nearly every cell is 0. */
static void test_faint_background(pipeline_fixture *bench)
{
    start(bench, "Mode=Serial Background=0.3 BeamStop=9 BeamStopArm=1 BeamXError=2 Intensity=300");
    int sound_masked = 0;
    for (uint32_t first = 0; first < 6 * FRAMES; first += FRAMES)
        sound_masked += (play(bench, first, FRAMES), mark(bench).sound_masked);
    const int dead = mark(bench).found[JF_DEAD];
    check(bench, sound_masked == 0 && dead >= 18,
          "on 0.3 counts a frame, %d sound pixels are masked and %d of %d dead ones", sound_masked,
          dead, PLANTED);
}

/* Each row of wires has a slope of its own, and each column a width of 1 to 1.4 pixels. */
static double light_past_wires(int x, int y)
{
    enum { STEPS = 8, PITCH = 44 };
    const int wire_row = y / PITCH, wire_column = x / PITCH;
    const double slope = 0.2 + 0.12 * wire_row, width = 1 + 0.1 * wire_column;
    int lit = 0;
    for (int step = 0; step < STEPS * STEPS; step++) {
        const int row = step / STEPS;
        const double along = x % PITCH + (step % STEPS + 0.5) / STEPS,
                     across = y % PITCH + (row + 0.5) / STEPS;
        lit += fabs(across - 2 - slope * along) > width / 2 * hypot(1, slope);
    }
    return lit / (double)(STEPS * STEPS);
}

/* Each of those has a second one two rows away. */
static double light_past_pairs(int x, int y)
{
    return light_past_wires(x, y) * (y < 2 ? 1 : light_past_wires(x, y - 2));
}

static void check_shadows(pipeline_fixture *bench, double light(int x, int y), const char *name)
{
    static double counts[SIDE * SIDE];
    for (int i = 0; i < SIDE * SIDE; i++)
        counts[i] = i == 19 * SIDE + 50 ? 0 : 10 * light(i % SIDE, i / SIDE);
    jf_random random = {1};
    plain_learner learner = {0};
    start(bench, "Mode=Blank ErrorPixels=0");
    for (uint32_t index = 0; index < FRAMES / 2; index++) {
        const jf_frame frame = pipeline_draw(bench, index);
        for (int i = 0; i < SIDE * SIDE; i++)
            ((uint16_t *)frame.data)[i] = (uint16_t)jf_poisson(&random, counts[i]);
        pipeline_analyse(bench, frame);
        learner_add(&learner, bench, frame);
    }
    const bool agrees = verdicts_agree(bench, &learner, NULL);
    const int masked = pipeline_state(bench).defects.masked;
    check(bench, agrees && masked == 1,
          "of a dead pixel and the shadows of %s, %d pixels are masked", name, masked);
    learner_free(&learner);
}

static void test_thin_shadows(pipeline_fixture *bench)
{
    check_shadows(bench, light_past_wires, "thin wires");
    check_shadows(bench, light_past_pairs, "pairs of wires");
}

/* The rings are far thinner than a pixel, and most of their dots are lit only now and then. */
static void test_faint_dots(pipeline_fixture *bench)
{
    start(bench, "Mode=Blank Width=160 Height=160 BeamX=70 BeamY=85 Wavelength=1.28 DMin=1.78 "
                 "Background=0.55 SolventRing=1.47 IceRings=Enable IceStrength=6.6 IceTexture=0.95 "
                 "Seed=470671");
    const int early = (play(bench, 0, FRAMES), mark(bench).sound_masked);
    play(bench, FRAMES, 3 * FRAMES);
    const score total = mark(bench);
    check(bench, early + total.sound_masked == 0 && total.found[JF_HOT] >= 16,
          "%d dots of faint rings are masked, and %d of %d hot pixels", early + total.sound_masked,
          total.found[JF_HOT], PLANTED);
}

static void test_touching_hot_pixels(pipeline_fixture *bench)
{
    start(bench, "Mode=Serial HotPixels=0 HotClusters=5 HotCounts=200 Intensity=600");
    play(bench, 0, 2 * FRAMES);
    const score total = mark(bench);
    check(bench, total.found[JF_HOT] == 20 && total.sound_masked == 0,
          "%d of 20 touching hot pixels are found once the scene has changed", total.found[JF_HOT]);
}

/* Passing spots raise the pixels around each cluster far above the background. */
static void test_clusters_in_a_crowd(pipeline_fixture *bench)
{
    plain_learner learner = {0};
    start(bench, "HotPixels=0 HotClusters=10 HotCounts=600 ScanStep=0.5 Intensity=3000 CellA=60 "
                 "CellB=70 CellC=80");
    for (uint32_t index = 0; index < FRAMES; index++) {
        const jf_frame frame = pipeline_draw(bench, index);
        pipeline_analyse_at(bench, frame, 0.5 * index);
        learner_add(&learner, bench, frame);
    }
    const score total = mark(bench);
    check(bench,
          verdicts_agree(bench, &learner, NULL) && total.found[JF_HOT] >= 32 &&
              total.sound_masked == 0,
          "%d of 40 touching hot pixels are found among crowded spots", total.found[JF_HOT]);
    learner_free(&learner);
}

static void test_outage(pipeline_fixture *bench)
{
    static const char outage[] = "Mode=Blank SolventRing=0 ExtraSpots=60 HotPixels=0 DeadPixels=0 "
                                 "ErrorPixels=0 OutageFrames=100 OutageTop=";
    for (int whole = 0; whole < 2; whole++) {
        char settings[JF_TEXT_SIZE];
        snprintf(settings, sizeof settings, "%s%s", outage, whole ? "0" : "50 OutageRows=90");
        start(bench, settings);
        const int masked = play(bench, 0, 100).defects.masked, spots = play(bench, 100, 1).spots;
        check(bench, masked == SIDE * (whole ? SIDE : 90) && spots == 60,
              "%d unreadable pixels are masked, yet the first sound frame has %d of 60 spots",
              masked, spots);
        const jf_defect_counts soon = play(bench, 101, 11).defects;
        check(bench, soon.masked + soon.error == 0 && play(bench, 112, 50).defects.masked == 0,
              "their verdicts are gone in 12 frames, and the next review does not bring them back");
    }
}

static void test_short_outage(pipeline_fixture *bench)
{
    start(bench, "Mode=Blank Background=8 ErrorPixels=0 OutageStart=2 OutageFrames=23 "
                 "OutageTop=0 OutageRows=110");
    const int masked = play(bench, 0, 41).defects.error;
    play(bench, 41, 9);
    const score total = mark(bench);
    check(bench, total.found[JF_DEAD] == PLANTED && masked + total.sound_masked == 0,
          "an outage that is over leaves no verdict, and hides %d dead pixels",
          PLANTED - total.found[JF_DEAD]);
}

static jf_defect_counts play_faulty(pipeline_fixture *bench, int frames, bool is_faulty)
{
    for (int i = 0; i < frames; i++) {
        const jf_frame frame = pipeline_draw(bench, (uint32_t)bench->next_id);
        frame_fill(frame, (jf_window){40, 30, is_faulty, 1}, 900);
        frame_fill(frame, (jf_window){140, 90, is_faulty, 1}, 0);
        pipeline_analyse(bench, frame);
    }
    return bench->last.scalars.defects;
}

static void test_recovery(pipeline_fixture *bench)
{
    start(bench, "Mode=Blank Background=8 ErrorPixels=0");
    const int faulty = play_faulty(bench, 161, true).masked;
    const jf_defect_counts well = play_faulty(bench, 32, false);
    check(bench,
          faulty == 2 * PLANTED + 2 && well.masked == 2 * PLANTED && well.hot == PLANTED &&
              well.dead == PLANTED,
          "a hot and a dead pixel that recover are released between reviews, and no others");
    check(bench, play_faulty(bench, 128, true).masked == faulty,
          "and masked again if they relapse");
}

static void play_loop(pipeline_fixture *bench, uint32_t length, bool compressed)
{
    for (uint32_t i = 0; i < 70; i++) {
        const jf_frame plain = pipeline_draw(bench, i % length);
        jf_frame frame = compressed ? compressed_frame(plain, 0) : plain;
        frame.last = i == 69;
        pipeline_analyse(bench, frame);
        if (compressed)
            frame_free(frame);
    }
}

static void test_loops(pipeline_fixture *bench)
{
    static const struct {
        const char *settings;
        uint32_t length;
    } loops[] = {{"", 1},
                 {"", 3},
                 {"Mode=Blank Background=0.0005 HotPixels=0 ErrorPixels=0", 7},
                 {"Mode=Blank", 23}};
    for (size_t i = 0; i < JF_COUNT(loops); i++) {
        start(bench, loops[i].settings);
        play_loop(bench, loops[i].length, i == 1);
        const jf_pipeline_state state = pipeline_state(bench);
        check(bench,
              state.frames_judged == loops[i].length && mark(bench).sound_masked == 0 &&
                  state.defects.hot == (loops[i].length >= 20 ? PLANTED : 0),
              "a loop of %u frames under new ids counts as %.0f", loops[i].length,
              state.frames_judged);
    }
}

/* The pixels beside a sharp spot's core are faint, and only a header gives the count that
 * overflows. */
static void test_unknown_cutoff(pipeline_fixture *bench)
{
    start(bench, "Mode=Still SpotWidth=0.4 Intensity=30000 TrustedMax=2000 Overflow=AllOnes");
    bench->config.input.trusted_max = 0;
    play(bench, 0, FRAMES / 2);
    const int masked = mark(bench).sound_masked;
    check(bench, masked == 0, "%d cores of sharp spots that overflow an unknown cut-off are masked",
          masked);
}

/* Each frame has a block of 2 x 2 flagged pixels, one of 5 x 5, and a cross that overflows and is
 * bright only between its arms. */
static void check_cores(pipeline_fixture *bench, const char *sample, int flagged)
{
    char settings[JF_TEXT_SIZE];
    plain_learner learner = {0};
    snprintf(settings, sizeof settings,
             "HotPixels=0 DeadPixels=0 ErrorPixels=0 TrustedMax=2000 Overflow=AllOnes %s", sample);
    start(bench, settings);
    bench->config.input.trusted_max = 0;
    for (uint32_t index = 0; index < FRAMES / 2; index++) {
        const jf_frame frame = pipeline_draw(bench, index);
        frame_fill(frame, (jf_window){3, 3, 2, 2}, UINT16_MAX);
        frame_fill(frame, (jf_window){12, 3, 5, 5}, UINT16_MAX);
        frame_fill(frame, (jf_window){3, 12, 3, 3}, 400);
        frame_fill(frame, (jf_window){3, 13, 3, 1}, UINT16_MAX);
        frame_fill(frame, (jf_window){4, 12, 1, 3}, UINT16_MAX);
        pipeline_analyse(bench, frame);
        learner_add(&learner, bench, frame);
    }
    const bool agrees = verdicts_agree(bench, &learner, NULL);
    const int errors = pipeline_state(bench).defects.error;
    check(bench, agrees && errors == flagged, "%s: %d pixels are errors, of %d that can be told",
          sample, errors, flagged);
    learner_free(&learner);
}

static void test_sharp_cores(pipeline_fixture *bench)
{
    check_cores(bench, "Mode=Blank", 25 + 4);
    check_cores(bench, "Mode=Serial SpotWidth=0.27 Intensity=3000", 25 + 4);
    check_cores(bench, "Mode=Still SpotWidth=0.27 Intensity=100000 Mosaicity=0.3", 25);
}

static bool is_masked_at(pipeline_fixture *bench, uint32_t x, uint32_t y)
{
    size_t count;
    bool is_masked = false;
    jf_defect *defects = pipeline_verdicts(bench, true, &count);
    for (size_t i = 0; i < count; i++)
        is_masked |= defects[i].x == x && defects[i].y == y;
    free(defects);
    return is_masked;
}

/* Rows 0 to 15 are out on the first frames. A spot overflows in them, at (30, 8), and another at
 * (11, 30), whose corner (10, 30) has no bright neighbour. (30, 30) is hot, beside a flagged pixel.
 */
static void test_standing_overflows(pipeline_fixture *bench)
{
    plain_learner learner = {0};
    start(bench, "Mode=Serial HitFraction=1 Intensity=600 HotPixels=0 DeadPixels=0 ErrorPixels=0 "
                 "TrustedMax=20000 Overflow=AllOnes");
    for (uint32_t index = 0; index < FRAMES; index++) {
        const jf_frame frame = pipeline_draw(bench, index);
        frame_fill(frame, (jf_window){29, 7, 3, 3}, 9000);
        frame_fill(frame, (jf_window){30, 8, 1, 1}, UINT16_MAX);
        frame_fill(frame, (jf_window){10, 30, 1, 1}, 9000);
        frame_fill(frame, (jf_window){11, 29, 3, 3}, UINT16_MAX);
        frame_fill(frame, (jf_window){14, 29, 1, 3}, 9000);
        frame_fill(frame, (jf_window){30, 30, 1, 1}, 9000);
        frame_fill(frame, (jf_window){31, 30, 1, 1}, UINT16_MAX);
        frame_fill(frame, (jf_window){0, 0, SIDE, index < 25 ? 16 : 0}, UINT16_MAX);
        pipeline_analyse(bench, frame);
        learner_add(&learner, bench, frame);
    }
    check(bench, verdicts_agree(bench, &learner, NULL) && !is_masked_at(bench, 30, 8),
          "a spot that overflows where there was an outage has no verdict");
    check(bench, !is_masked_at(bench, 10, 30) && is_masked_at(bench, 30, 30),
          "nor has an overflow's corner, though a hot pixel beside a flagged one has");
    learner_free(&learner);
}

/* A shadow covers all but a strip, so every cell is dark, and the strip's background lights it on
 * most frames. One frame has a spot, of which the shadow leaves one pixel. */
static void test_spot_at_shadow(pipeline_fixture *bench)
{
    jf_random random = {1};
    plain_learner learner = {0};
    start(bench, "Mode=Blank ErrorPixels=0");
    for (uint32_t index = 0; index < FRAMES; index++) {
        const jf_frame frame = pipeline_draw(bench, index);
        for (int i = 0; i < SIDE * SIDE; i++)
            ((uint16_t *)frame.data)[i] =
                (uint16_t)jf_poisson(&random, i % SIDE / 4 == 27 ? 4 : 0.05);
        frame_fill(frame, (jf_window){111, 30, 1, 1}, index == 33 ? 6000 : index % 4 ? 5 : 1);
        frame_fill(frame, (jf_window){111, 190, 1, 1}, 80);
        pipeline_analyse(bench, frame);
        learner_add(&learner, bench, frame);
    }
    check(bench,
          verdicts_agree(bench, &learner, NULL) && !is_masked_at(bench, 111, 30) &&
              is_masked_at(bench, 111, 190),
          "at a shadow's edge a hot pixel is masked, but not one that a spot has passed");
    learner_free(&learner);
}

static void test_spot_beside_dead_pixel(pipeline_fixture *bench)
{
    start(bench, "Mode=Still SpotWidth=0.29 Background=30 SolventRing=0 Intensity=30000");
    for (uint32_t index = 0; index < FRAMES / 2; index++) {
        const jf_frame frame = pipeline_draw(bench, index);
        frame_fill(frame, (jf_window){5, 5, 1, 1}, 100);
        frame_fill(frame, (jf_window){5, 4, 1, 1}, 0);
        pipeline_analyse(bench, frame);
    }
    check(bench, !is_masked_at(bench, 5, 5),
          "a sharp spot that spills into a dead pixel has no verdict");
}

/* A solvent ring of a photon a pixel, on next to nothing, and one dead pixel in the ring. */
static void test_counts_in_kev(pipeline_fixture *bench)
{
    enum { WIDE = 400, DEAD = WIDE * WIDE / 2 + WIDE / 2 + 90 };
    jf_random random = round_random(0);
    int sound = 0, dead = 0;
    pipeline_restart(bench);
    for (int index = 1; index <= 80; index++) {
        const jf_frame frame = flat_frame(JF_INT32, WIDE, WIDE, 0);
        for (int i = 0; i < WIDE * WIDE; i++) {
            const int x = i % WIDE, y = i / WIDE;
            const double off = (hypot(x - WIDE / 2.0, y - WIDE / 2.0) - 90) / 30;
            const double photons = i == DEAD ? 0 : jf_poisson(&random, 0.01 + exp(-off * off / 2));
            ((int32_t *)frame.data)[i] =
                (int32_t)lround(12.4 * photons + jf_random_normal(&random));
        }
        pipeline_analyse(bench, frame);
        frame_free(frame);
        size_t count = 0;
        jf_defect *defects = index % 20 == 0 ? pipeline_verdicts(bench, true, &count) : NULL;
        for (const jf_defect *own = defects; own && own < defects + count; own++)
            *(own->y * WIDE + own->x == DEAD ? &dead : &sound) += own->masked;
        free(defects);
    }
    check(bench, sound == 0 && dead > 0,
          "with counts in keV, %d sound pixels are masked, and the dead one is", sound);
}

MAIN(test_sound_pixels)
{
    static pipeline_test *const tests[] = {test_scenes,
                                           test_unknown_cutoff,
                                           test_touching_hot_pixels,
                                           test_clusters_in_a_crowd,
                                           test_outage,
                                           test_short_outage,
                                           test_recovery,
                                           test_loops,
                                           test_faint_background,
                                           test_thin_shadows,
                                           test_faint_dots,
                                           test_sharp_cores,
                                           test_spot_beside_dead_pixel,
                                           test_standing_overflows,
                                           test_spot_at_shadow,
                                           test_counts_in_kev};
    testPlan(on_backends(JF_COUNT(scenes) + 26));
    on_each_backend(tests, JF_COUNT(tests));
    return testDone();
}
