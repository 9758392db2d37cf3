/* `jfanalyse process` on crystals that move faster than their path's knots can follow. */
#include <stdlib.h>
#include <testMain.h>

#include "support/fixtures/pipeline_fixture.h"
#include "support/truth/comparison.h"

#define CRYSTAL "Width=300 Height=300 Gaps=Disable CellA=41 CellB=47 CellC=53 DMin=2.6 HotPixels=0 "
#define MOST_OUTLIERS 0.004

static const struct {
    const char *settings;
    double least_measured; /* the frames of the slip itself may be left out */
} slips[] = {{"Frames=30 ScanStep=0.5 SlipStart=10 SlipFrames=10 SlipAngle=3", 0.35},
             {"Frames=30 ScanStep=0.5 SlipStart=5 SlipFrames=20 SlipAngle=2.5", 0.85},
             {"Frames=60 ScanStep=0.2 SlipStart=30 SlipFrames=5 SlipAngle=0.3", 0.85},
             {"Frames=24 ScanStep=0.5 SlipStart=13 SlipAngle=0.15", 0.85}};

/* Each reflection must be right, or say by its sigma that it is not. */
static void test_slip(size_t which)
{
    char settings[JF_TEXT_SIZE], folder[32];
    double measured = 0, outliers = 0, wanted = 0;
    snprintf(settings, sizeof settings, CRYSTAL "%s", slips[which].settings);
    snprintf(folder, sizeof folder, "slip%zu", which);
    const truth known = simulate_truth(folder, settings);
    measurement *found = process_frames(&known, folder);
    for (size_t i = 0; i < known.count; i++) {
        const true_reflection *row = &known.rows[i];
        const estimate best = best_of(&found[i]);
        if (row->first_frame == 0 || row->last_frame == known.frames - 1)
            continue;
        wanted++;
        if (isnan(best.value) || found[i].partiality < 0.5)
            continue;
        measured++;
        outliers += fabs(best.value - row->intensity / found[i].correction) > 6 * best.sigma;
    }
    testOk(outliers < MOST_OUTLIERS * measured && measured > slips[which].least_measured * wanted,
           "%s: %.1f%% are measured, and %.2f%% of those are 6 sigmas out", slips[which].settings,
           100 * measured / wanted, 100 * outliers / measured);
    free(found), free(known.rows);
}

MAIN(test_lurching_crystal)
{
    testPlan((int)JF_COUNT(slips));
    for (size_t i = 0; i < JF_COUNT(slips); i++)
        test_slip(i);
    return testDone();
}
