/* The rotation watch through the analyser, on each back end. */
#include <stdlib.h>
#include <string.h>
#include <testMain.h>

#include "features/runs/rotation/orientation.h"
#include "support/beamline.h"

#define SMALL "Width=224 Height=224 DMin=2.8 "
enum {
    NONE = 0,
    DECAY = 1,
    DRIFT = 2,
    OVERLOADS = 4,
    BLANK = 8,
    MOVED = 16,
    SLIPPED = 32,
    CHANGED = 64
};

static const char *movement_of(int alarms)
{
    return alarms & MOVED     ? "Moved"
           : alarms & SLIPPED ? "Slipped"
           : alarms & CHANGED ? "Changed"
                              : "OK";
}

/* The frame that the message names last. */
static int frame_of_alarm(beamline *own)
{
    char words[JF_TEXT_SIZE];
    jf_error error;
    require(jf_analyser_get(own->fixture.analyser, "WatchMessage", words, &error), &error);
    return (int)strtol(strrchr(words, ' '), NULL, 10);
}

static beamline *sweep(const pipeline_fixture *bench, const char *simulation, const char *settings,
                       int alarms)
{
    char words[JF_TEXT_SIZE];
    jf_error error;
    snprintf(words, sizeof words, "ScanStep=1 Intensity=1000 %s", simulation);
    beamline *own = beamline_open(bench, words, settings);
    analyser_set(&own->fixture, "RunMode=Rotation RunArm=1");
    beamline_play(own, 0.02, round_random(0));
    analyser_set(&own->fixture, "RunStop=1");
    jf_analyser_drain(own->fixture.analyser);
    require(jf_analyser_get(own->fixture.analyser, "WatchMessage", words, &error), &error);
    check(bench,
          beamline_says(own, "DiffractionAlarm", alarms & BLANK ? "None" : "OK") &&
              beamline_says(own, "CrystalAlarm", movement_of(alarms)) &&
              beamline_says(own, "DecayAlarm", alarms & DECAY ? "Decay" : "OK") &&
              beamline_says(own, "DriftAlarm", alarms & DRIFT ? "Leaving" : "OK") &&
              beamline_says(own, "OverloadAlarm", alarms & OVERLOADS ? "Overloads" : "OK"),
          "%s %s: %s (B %.1f)", simulation, settings, words, beamline_number(own, "WatchBFactor"));
    return own;
}

static void test_healthy_plates(pipeline_fixture *bench)
{
    for (int round = 0; round < rounds(2); round++) {
        char words[JF_TEXT_SIZE];
        const int edge_on = 45 * round % 180;
        snprintf(words, sizeof words, "Frames=360 PlateRatio=%d PlateAngle=%d Seed=%d",
                 round % 2 ? 5 : 10, edge_on, round + 1);
        beamline *own = sweep(bench, words, "", NONE);
        const double most = own->scalars[edge_on + 180].spot_intensity;
        if (most > 0 && round == 0)
            check(bench,
                  most > 5 * own->scalars[edge_on + 90].spot_intensity &&
                      beamline_element(own, "WatchSpots", 0) == own->scalars[0].bragg_spots &&
                      beamline_element(own, "WatchResolution", 0) == own->scalars[0].resolution,
                  "though its spots went from %d to %d", own->scalars[edge_on + 180].bragg_spots,
                  own->scalars[edge_on + 90].bragg_spots);
        beamline_close(own);
    }
}

static void test_decay(pipeline_fixture *bench)
{
    beamline *own = sweep(bench, "Frames=100 DecayRate=0.25", "", DECAY);
    const double rise = beamline_number(own, "WatchBFactor");
    check(bench, fabs(rise - 0.25 * 95) < 5, "a rise of 23.8 A^2 is measured as %.1f", rise);
    analyser_set(&own->fixture, "RunArm=1");
    check(bench, beamline_says(own, "DecayAlarm", "OK"), "the next run starts with no alarm");
    beamline_close(own);
    beamline_close(sweep(bench, "Frames=90 DecayRate=0.25 PlateRatio=5 PlateAngle=90", "", DECAY));
    beamline_close(sweep(bench, "ScanStep=2.5 Frames=84 DecayRate=0.3", "Distance=0", DECAY));
    beamline_close(sweep(bench, "Frames=20 DecayRate=2", "", DECAY));
}

static void test_drift(pipeline_fixture *bench)
{
    beamline_close(sweep(bench, "Frames=100 DriftStart=30 DriftFrames=60", "", DRIFT));
    beamline_close(sweep(bench, "Frames=40 DriftStart=22 DriftFrames=1", "", DRIFT));
    beamline_close(sweep(bench, "ScanStep=2.5 Frames=120 DriftStart=60 DriftFrames=64",
                         "WatchDriftLimit=0", DRIFT));
}

static void test_fading_in_time(pipeline_fixture *bench)
{
    beamline *own = beamline_open(bench,
                                  SMALL "ScanStep=1 Intensity=1000 CellA=68 CellB=79 CellC=91 "
                                        "DriftStart=25 DriftFrames=60 DriftShare=0.04",
                                  "RunMode=Rotation RunArm=1");
    int32_t id = 0;
    while (id <= 57)
        beamline_send(own, beamline_frame(own, id++));
    jf_analyser_drain(own->fixture.analyser);
    check(bench, beamline_says(own, "WatchMessage", "No alarm. The intensity has fallen"),
          "a fall is named with 45%% of the intensity left");
    while (id <= 74)
        beamline_send(own, beamline_frame(own, id++));
    jf_analyser_drain(own->fixture.analyser);
    check(bench,
          beamline_says(own, "DriftAlarm", "Leaving") && beamline_says(own, "DecayAlarm", "OK"),
          "and is an alarm with 12%% left");
    beamline_close(own);
}

static void test_helical_scan(pipeline_fixture *bench)
{
    beamline *own = sweep(
        bench, SMALL "Intensity=100 ScanStep=2 Frames=130 ThinStart=92 ThinFrames=36", "", NONE);
    check(bench, beamline_says(own, "WatchMessage", "weaker stretch"),
          "its weaker stretch is named");
    beamline_close(own);
}

static void test_no_diffraction(pipeline_fixture *bench)
{
    beamline_close(
        sweep(bench, SMALL "Frames=10 IceGrains=200 Intensity=1e-6", "Distance=0", BLANK));
    beamline_close(sweep(bench, SMALL "Frames=6 HotClusters=15 Intensity=1e-6", "", BLANK));
    beamline *own = sweep(
        bench,
        SMALL
        "Frames=20 IceRings=Enable IceGrains=200 IceTexture=0.7 DistanceError=2 Intensity=1e-6",
        "", BLANK);
    check(bench, frame_of_alarm(own) < 15, "the message keeps the frame that raised the alarm");
    beamline_close(own);
    beamline_close(
        sweep(bench, SMALL "Frames=40 ScanStep=0.5 CellA=5 CellB=8 CellC=12 DMin=1.3", "", NONE));
    beamline_close(
        sweep(bench, SMALL "Frames=30 ScanStep=0.5 CellA=5 CellB=8 CellC=12 DMin=1.7", "", NONE));
    beamline_close(sweep(bench, SMALL "Frames=100 ScanStep=0.1 Intensity=15", "", NONE));
    own = sweep(bench, SMALL "Frames=20 IceGrains=200 Intensity=1e-6", "MaxSpots=5", NONE);
    check(bench, beamline_number(own, "RunAnalysed") == 0,
          "since none of its frames could be judged");
    beamline_close(own);
}

static void test_alarm_comes_and_goes(pipeline_fixture *bench)
{
    beamline *own = beamline_open(bench, SMALL "ScanStep=1 DriftStart=19 DriftFrames=1",
                                  "RunMode=Rotation RunArm=1");
    for (int32_t id = 0; id < 5; id++)
        beamline_send_as(own, 30 + id, id);
    jf_analyser_drain(own->fixture.analyser);
    check(bench, beamline_says(own, "DiffractionAlarm", "None"),
          "one blank wedge raises the alarm");
    for (int32_t id = 5; id < 15; id++)
        beamline_send_as(own, id, id);
    analyser_set(&own->fixture, "RunStop=1");
    check(bench,
          beamline_says(own, "DiffractionAlarm", "OK") &&
              beamline_says(own, "WatchMessage", "first frames were blank"),
          "a crystal that turns into the beam takes it back");
    beamline_close(own);
}

static void check_follows(const pipeline_fixture *bench, beamline *own, int frames,
                          int latest_alarm)
{
    double least = 1;
    int indexed = 0;
    for (const jf_scalars *each = own->scalars; each < own->scalars + frames; each++) {
        indexed += each->index.indexed;
        least = each->index.indexed ? fmin(least, each->match_fraction) : least;
    }
    check(bench, least > 0.5 && indexed >= frames - 3 && frame_of_alarm(own) <= latest_alarm,
          "%d of %d frames are indexed, each with %.0f%% matched or more", indexed, frames,
          100 * least);
    beamline_close(own);
}

static void test_movement(pipeline_fixture *bench)
{
    static const char indexed[] = "IndexMode=AnyCell";
    beamline_close(
        sweep(bench, SMALL "ScanStep=0.2 Frames=24 SlipStart=18 SlipAngle=1.5", "", MOVED));
    beamline_close(sweep(bench, SMALL "ScanStep=0.5 Frames=24 JumpFrame=18", "", MOVED));
    /* As many spots as ever go on across this slip, for it is against the rotation. */
    beamline_close(sweep(bench,
                         "Width=400 Height=400 DMin=2.5 CellA=68 CellB=79 CellC=91 Intensity=3000 "
                         "Frames=13 SlipStart=12 SlipAngle=1.5 Seed=107",
                         "", MOVED));
    beamline *own =
        sweep(bench, SMALL "ScanStep=0.2 Frames=24 SlipStart=18 SlipAngle=1.5", indexed, SLIPPED);
    check(bench, fabs(beamline_number(own, "WatchSlip") - 1.5) < 0.2, "the slip is measured");
    check_follows(bench, own, 24, 21);
    check_follows(bench,
                  sweep(bench, SMALL "Frames=50 SlipStart=15 SlipFrames=30 SlipAngle=1.5 Seed=2",
                        indexed, SLIPPED),
                  50, 45);
    check_follows(
        bench, sweep(bench, SMALL "ScanStep=0.5 Frames=24 JumpFrame=18", indexed, CHANGED), 24, 21);
    beamline_close(sweep(bench,
                         SMALL "ScanStep=2 Frames=60 TiltError=0.5 DistanceError=2 BeamYError=2",
                         indexed, NONE));
}

/* Whether a cell whose a grows by so much at each wedge, up to a fifth, passes for another crystal.
 */
static bool passes_for_another(double growth)
{
    jf_orientation orientation = {0};
    bool is_another = false;
    for (int wedge = 0; wedge < 20; wedge++) {
        const double a = 60 * (1 + fmin(growth * fmax(wedge - 3, 0), 0.2));
        const jf_crystal crystal = {.axes = {{a, 0, 0}, {0, 80, 0}, {0, 0, 100}}, .centring = 'P'};
        const jf_wedge_lattices lattices = {&crystal, 1, {0, 0, 1}, {1, 0, 0}, 5.0 * wedge, 0};
        is_another |= isinf(jf_orientation_add_wedge(&orientation, &lattices)) != 0;
    }
    return is_another;
}

static void test_wandering_cell(pipeline_fixture *bench)
{
    check(bench, !passes_for_another(0.015) && passes_for_another(0.2),
          "a cell that wanders is no other crystal, as one that jumps is");
}

static void test_wrong_axis(pipeline_fixture *bench)
{
    static const char *const settings[] = {"IndexMode=AnyCell AxisY=0.18",
                                           "IndexMode=AnyCell AxisZ=0.4", "AxisY=0.18"};
    for (size_t i = 0; i < JF_COUNT(settings); i++) {
        char words[JF_TEXT_SIZE];
        jf_error error;
        beamline *own =
            sweep(bench, SMALL "CellA=41 CellB=47 CellC=53 Frames=35", settings[i], NONE);
        require(jf_analyser_get(own->fixture.analyser, "WatchMessage", words, &error), &error);
        check(bench, strstr(words, "wrong rotation axis") != NULL, "the doubt is named");
        beamline_close(own);
    }
    beamline_close(
        sweep(bench, SMALL "Frames=20 SlipFrames=30 SlipAngle=5", "IndexMode=AnyCell", SLIPPED));
}

static void test_slow_slip_with_indexing_off(pipeline_fixture *bench)
{
    beamline *own = sweep(
        bench, SMALL "ScanStep=0.5 Frames=50 SlipStart=10 SlipFrames=30 SlipAngle=3", "", SLIPPED);
    check(bench,
          frame_of_alarm(own) > 10 && frame_of_alarm(own) < 40 &&
              beamline_number(own, "WatchSlip") > 1 && beamline_says(own, "IndexStatus", "Off") &&
              own->scalars[49].index.lattices == 0,
          "it is measured, though the frames have no lattice");
    analyser_set(&own->fixture, "RunArm=1");
    check(bench, beamline_says(own, "CrystalAlarm", "OK") && beamline_number(own, "WatchSlip") == 0,
          "the next run starts with no slip");
    beamline_close(own);
}

static void test_dark_frame(pipeline_fixture *bench)
{
    beamline *own = beamline_open(bench, SMALL "ScanStep=1 DriftStart=40 DriftFrames=1",
                                  "RunMode=Rotation RunArm=1");
    for (int32_t id = 0; id < 35; id++)
        beamline_send_as(own, id == 27 || id == 34 ? 50 : id, id);
    analyser_set(&own->fixture, "RunStop=1");
    check(bench, beamline_says(own, "WatchMessage", "No alarm"), "a lone dark frame is no alarm");
    beamline_close(own);
    beamline_close(sweep(
        bench,
        SMALL "Frames=60 BFactor=60 OutageStart=40 OutageFrames=15 OutageTop=15 OutageRows=190", "",
        NONE));
}

static void test_overloads(pipeline_fixture *bench)
{
    beamline_close(sweep(bench, "Frames=10 TrustedMax=300", "TrustedMax=300", OVERLOADS));
    beamline_close(sweep(bench, "Frames=10 Intensity=3e5 Overflow=AllOnes", "", OVERLOADS));
    beamline_close(sweep(bench,
                         "Frames=60 ScanStep=0.35 CellA=45 CellB=52 CellC=60 SpotWidth=0.43 "
                         "Intensity=37000 DataType=UInt32 TrustedMax=10000 Overflow=AllOnes",
                         "", OVERLOADS));
    beamline_close(
        sweep(bench, "Frames=10 HotCounts=1e5 TrustedMax=20000", "TrustedMax=20000", NONE));
}

MAIN(test_rotation_monitor)
{
    static pipeline_test *const tests[] = {
        test_healthy_plates,       test_decay,        test_drift,
        test_fading_in_time,       test_helical_scan, test_no_diffraction,
        test_alarm_comes_and_goes, test_movement,     test_slow_slip_with_indexing_off,
        test_dark_frame,           test_overloads,    test_wrong_axis,
        test_wandering_cell};
    testPlan(on_backends(rounds(2) + 53));
    on_each_backend(tests, JF_COUNT(tests));
    return testDone();
}
