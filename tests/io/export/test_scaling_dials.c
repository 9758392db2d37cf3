/* `jfanalyse process` and dials.scale scale the same reflections of simulated frames, and the truth
 * judges both. JF_TEST_ROUNDS=11 takes a crystal of each Laue class. */
#include <epicsUnitTest.h>
#include <stdio.h>
#include <string.h>
#include <testMain.h>

#include "support/fixtures/pipeline_fixture.h"
#include "support/jfanalyse.h"
#include "support/judge.h"
#include "support/merging/merged_files.h"

#define SWEEP                                                                                      \
    "Detector=500K Width=600 Height=512 DMin=2.3 Frames=180 ScanStep=1 Mosaicity=0.15 BFactor=20 " \
    "Intensity=2000 Background=1 Absorption=0.5 DecayRate=0.04 "

/* Each is in its conventional setting, on whose axes the truth is. */
static const struct {
    const char *group, *laue_group, *cell;
} crystals[] = {
    {"P43212", "P 4/m m m", "CellA=42 CellB=42 CellC=55"},
    {"P1", "P -1", "CellA=33 CellB=38 CellC=45 CellAlpha=98 CellBeta=101 CellGamma=105"},
    {"P21", "P 1 2/m 1", "CellA=35 CellB=48 CellC=44 CellBeta=102"},
    {"P212121", "P m m m", "CellA=36 CellB=45 CellC=56"},
    {"I4", "I 4/m", "CellA=56 CellB=56 CellC=47"},
    {"H3", "R -3:H", "CellA=62 CellB=62 CellC=70 CellGamma=120"},
    {"P3121", "P -3 m 1", "CellA=44 CellB=44 CellC=56 CellGamma=120"},
    {"P63", "P 6/m", "CellA=50 CellB=50 CellC=42 CellGamma=120"},
    {"P6122", "P 6/m m m", "CellA=42 CellB=42 CellC=70 CellGamma=120"},
    {"I23", "I m -3", "CellA=60 CellB=60 CellC=60"},
    {"P4132", "P m -3 m", "CellA=50 CellB=50 CellC=50"}};

static const judged_figure limits[] = {{"error over DIALS's", 1}, {"our error", 0.1}};

static void test_crystal(size_t number)
{
    char script[2 * JF_TEXT_SIZE];
    snprintf(script, sizeof script,
             "rm -rf sweep out && \"$JF_BIN/jfanalyse\" simulate " SWEEP
             "SpaceGroup=%s %s Seed=%zu --out sweep && "
             "\"$JF_BIN/jfanalyse\" process sweep/frames.h5 --out out",
             crystals[number].group, crystals[number].cell, number + 1);
    if (run_program("/bin/sh", (const char *const[]){"sh", "-c", script, NULL}) != 0)
        testAbort("the sweep of %s cannot be simulated and processed", crystals[number].group);
    testOk(strcmp(json_text("out/summary.json", "laue_group").text, crystals[number].laue_group) ==
               0,
           "%s is found to be in %s", crystals[number].group,
           json_text("out/summary.json", "laue_group").text);
    check_judged("judge_scaling.py", limits, JF_COUNT(limits));
}

MAIN(test_scaling_dials)
{
    const size_t count = JF_MIN((size_t)rounds(1), JF_COUNT(crystals));
    const int checks = (int)(count * (1 + JF_COUNT(limits)));
    testPlan(checks);
    if (!have_judge(checks))
        return testDone();
    enter_scratch_folder();
    for (size_t i = 0; i < count; i++)
        test_crystal(i);
    return testDone();
}
