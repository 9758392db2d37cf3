/* gemmi, cctbx and DIALS take a merge's files, and cctbx gives like amplitudes. */
#include <epicsUnitTest.h>
#include <testMain.h>

#include "support/jfanalyse.h"
#include "support/judge.h"
#include "support/merging/mtz_rows.h"

/* The most that each of judge_merged.py's figures may be. */
static const judged_figure limits[] = {{"wrong_name", 0},
                                       {"misplaced", 0},
                                       {"absent", 0},
                                       {"unrecognised", 0},
                                       {"completeness", 0.002},
                                       {"free_share", 0.015},
                                       {"mean amplitudes", 0.15},
                                       {"mean sigmas", 0.03},
                                       {"mates amplitudes", 0.15},
                                       {"mates sigmas", 0.03},
                                       {"unread", 0}};

/* Weak at its limit, where amplitudes depend on the prior. */
static void merge_sweep(void)
{
    sweep_plan plan = usual_sweep_plan("R 3 2", (jf_unit_cell){70, 70, 110, 90, 90, 120}, 1);
    plan.d_min = 2, plan.b_factor = 45, plan.anisotropy = 0, plan.anomalous = 0.05;
    sweep_rows made = make_sweep_rows(&plan);
    jf_mtz mtz = mtz_of_sweeps(&made);
    write_mtz("sweep.mtz", &mtz);
    jf_mtz_free(&mtz);
    free_sweep_rows(&made);
    const program_outcome outcome = jfanalyse("merge", "sweep.mtz", "--out", "out");
    if (outcome.status != 0)
        testAbort("%s", outcome.errors);
}

MAIN(test_merged_dials)
{
    testPlan(JF_COUNT(limits));
    if (!have_judge(JF_COUNT(limits)))
        return testDone();
    enter_scratch_folder();
    merge_sweep();
    check_judged("judge_merged.py", limits, JF_COUNT(limits));
    return testDone();
}
