/* The rotation watch through the analyser, on each back end. */
#include <testMain.h>

#include "support/beamline.h"

enum { NONE = 0, DECAY = 1, DRIFT = 2, OVERLOADS = 4 };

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
    require(jf_analyser_get(own->fixture.analyser, "WatchMessage", words, &error), &error);
    check(bench,
          beamline_says(own, "DecayAlarm", alarms & DECAY ? "Decay" : "OK") &&
              beamline_says(own, "DriftAlarm", alarms & DRIFT ? "Leaving" : "OK") &&
              beamline_says(own, "OverloadAlarm", alarms & OVERLOADS ? "Overloads" : "OK"),
          "%s %s: %s (B %.1f)", simulation, settings, words, beamline_number(own, "WatchBFactor"));
    return own;
}

static void test_healthy_plates(pipeline_fixture *bench)
{
    for (int round = 0; round < rounds(3); round++) {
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
}

static void test_drift(pipeline_fixture *bench)
{
    beamline_close(sweep(bench, "Frames=100 DriftStart=30 DriftFrames=60", "", DRIFT));
    beamline_close(sweep(bench, "Frames=40 DriftStart=22 DriftFrames=1", "", DRIFT));
    beamline_close(sweep(bench, "ScanStep=2.5 Frames=120 DriftStart=60 DriftFrames=64",
                         "WatchDriftLimit=0", DRIFT));
}

static void test_overloads(pipeline_fixture *bench)
{
    beamline_close(sweep(bench, "Frames=10 TrustedMax=300", "TrustedMax=300", OVERLOADS));
    beamline_close(
        sweep(bench, "Frames=10 HotCounts=1e5 TrustedMax=20000", "TrustedMax=20000", NONE));
}

MAIN(test_rotation_monitor)
{
    static pipeline_test *const tests[] = {test_healthy_plates, test_decay, test_drift,
                                           test_overloads};
    testPlan(on_backends(rounds(3) + 11));
    on_each_backend(tests, JF_COUNT(tests));
    return testDone();
}
