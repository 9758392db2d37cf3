/* DIALS and `jfanalyse process` work on the same simulated frames, and the truth judges both. That
 * DIALS comes close checks the simulator. */
#include <epicsUnitTest.h>
#include <math.h>
#include <stdlib.h>
#include <testMain.h>

#include "support/files.h"
#include "support/jfanalyse.h"
#include "support/truth/comparison.h"

enum { SHELLS = 6, CHECKS = SHELLS + 2 };

static bool shell_runs(const char *script)
{
    return run_program("/bin/sh", (const char *const[]){"sh", "-c", script, NULL}) == 0;
}

static measurement *process_with_dials(const truth *known)
{
    enter_scratch_folder();
    if (!shell_runs("dials.import sweep/frames.h5 && dials.find_spots imported.expt nproc=1 && "
                    "dials.index imported.expt strong.refl && "
                    "dials.refine indexed.expt indexed.refl && "
                    "DIALS_USE_H5=1 dials.integrate refined.expt refined.refl nproc=1"))
        testAbort("DIALS fails on the simulated sweep");
    return measurements_of(known, "integrated.refl");
}

/* Over the reflections that both take for whole: Σ|k·I − truth| / Σ truth in each shell. Scaling
 * will choose the one factor k, so it is not held against either. */
typedef struct score {
    double factor, errors[SHELLS];
    size_t whole;
} score;

static score score_of(const truth *known, const measurement *own, const measurement *other)
{
    const double d_min = d_min_of(known);
    double found = 0, wanted = 0, totals[SHELLS] = {0};
    score made = {0};
    for (size_t i = 0; i < known->count; i++) {
        made.whole += is_whole(&own[i]);
        if (is_whole(&own[i]) && is_whole(&other[i]))
            found += best_of(&own[i]).value * own[i].correction, wanted += known->rows[i].intensity;
    }
    made.factor = wanted / found;
    for (size_t i = 0; i < known->count; i++) {
        const true_reflection *row = &known->rows[i];
        const int shell = shell_of(row->d, d_min, SHELLS);
        if (!is_whole(&own[i]) || !is_whole(&other[i]))
            continue;
        made.errors[shell] +=
            fabs(made.factor * best_of(&own[i]).value * own[i].correction - row->intensity);
        totals[shell] += row->intensity;
    }
    for (int i = 0; i < SHELLS; i++)
        made.errors[i] /= totals[i];
    return made;
}

static void test_sweep(void)
{
    const truth known = simulate_truth("sweep", REAL_SWEEP);
    measurement *found = process_frames(&known, "sweep"),
                *found_by_dials = process_with_dials(&known);
    const score ours = score_of(&known, found, found_by_dials);
    const score dials = score_of(&known, found_by_dials, found);
    testOk(fabs(1 / dials.factor - 1) < 0.05 && dials.errors[0] < 0.05,
           "DIALS finds %.3f of the simulator's intensity", 1 / dials.factor);
    testOk((double)ours.whole >= 0.98 * (double)dials.whole,
           "%zu whole reflections, to DIALS's %zu", ours.whole, dials.whole);
    for (int i = 0; i < SHELLS; i++)
        testOk(ours.errors[i] <= dials.errors[i], "shell %d: an error of %.2f%%, to DIALS's %.2f%%",
               i + 1, 100 * ours.errors[i], 100 * dials.errors[i]);
    free(found_by_dials);
    free(found);
    free(known.rows);
}

MAIN(test_against_dials)
{
    testPlan(CHECKS);
    if (shell_runs("command -v dials.integrate"))
        test_sweep();
    else
        testSkip(CHECKS, "DIALS is not on the PATH");
    return testDone();
}
