/* From the first frame, the overload alarm tells overflows from flagged pixels in no mask. */
#include <testMain.h>

#include "support/beamline.h"

enum { SEEDS = 3 };

/* The flagged pixels are 3 in 1000. */
static const struct {
    const char *simulation;
    bool alarms;
} runs[] = {{"Frames=6 ErrorPixels=200", false},
            {"Frames=1 ErrorPixels=200", false},
            {"Frames=1 Width=512 Height=512 ErrorPixels=800 SpotWidth=2", false},
            {"Frames=1 SpotWidth=2 TrustedMax=30000", true},
            {"Frames=5 ErrorPixels=200 TrustedMax=150000", true},
            {"Frames=1 ErrorPixels=200 TrustedMax=150000", true},
            {"Frames=1 SpotWidth=0.35 TrustedMax=400000", true}};

static bool raises_alarm(const pipeline_fixture *bench, const char *simulation, int seed)
{
    char words[JF_TEXT_SIZE];
    snprintf(words, sizeof words,
             "Width=256 Height=256 DMin=2.8 CellA=50 CellB=57 CellC=66 ScanStep=1 Intensity=1e5 "
             "DataType=UInt32 Overflow=AllOnes Seed=%d %s",
             seed, simulation);
    beamline *own = beamline_open(bench, words, "RunMode=Rotation RunArm=1");
    beamline_play(own, 0, round_random(0));
    analyser_set(&own->fixture, "RunStop=1");
    const bool alarms = beamline_says(own, "OverloadAlarm", "Overloads");
    beamline_close(own);
    return alarms;
}

static void test_runs(pipeline_fixture *bench)
{
    for (size_t i = 0; i < JF_COUNT(runs); i++) {
        int alarms = 0;
        for (int seed = 1; seed <= SEEDS; seed++)
            alarms += raises_alarm(bench, runs[i].simulation, seed);
        check(bench, alarms == SEEDS * runs[i].alarms, "%s: %d of %d seeds raise the alarm",
              runs[i].simulation, alarms, SEEDS);
    }
}

MAIN(test_overloads)
{
    static pipeline_test *const tests[] = {test_runs};
    testPlan(on_backends(JF_COUNT(runs)));
    on_each_backend(tests, JF_COUNT(tests));
    return testDone();
}
