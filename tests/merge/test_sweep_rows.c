/* The simulator of whole reflections, by which merging is judged. */
#include <epicsUnitTest.h>
#include <testMain.h>

#include "model/like_axes.h"
#include "support/merging/sweep_rows.h"

enum { CHECKS = 4 };

static double off_the_sphere(const jf_observed_crystal *crystal, const jf_observation *row)
{
    const jf_model *model = &crystal->model;
    const jf_basis axes = jf_axes_of_lattice(&model->lattice), reciprocal = jf_reciprocal(&axes);
    const jf_vec3 q =
        jf_rotate(jf_combine(&reciprocal, jf_vec(row->hkl[0], row->hkl[1], row->hkl[2])),
                  model->axis, (model->scan.start + row->z * model->scan.step) * JF_DEGREE);
    return fabs(jf_length(jf_add_scaled(model->geometry.beam, q, model->geometry.wavelength)) - 1);
}

static void test_rows(void)
{
    sweep_plan plan = usual_sweep_plan("R 3", (jf_unit_cell){50, 50, 70, 90, 90, 120}, 1);
    plan.sweeps = 2, plan.start = -20, plan.cell_error = plan.proportional_error = 0;
    plan.pseudo_correlation = 0.8, plan.twin_fraction = 0.1, plan.anomalous = 0.1;
    sweep_rows made = make_sweep_rows(&plan);
    double worst = 0, chi = 0;
    size_t misindexed = 0;
    for (size_t i = 0; i < made.sweeps.row_count; i++) {
        const jf_observation *row = &made.sweeps.rows[i];
        const row_truth *truth = &made.truths[i];
        worst = fmax(worst, off_the_sphere(&made.sweeps.crystals[row->sweep], row));
        chi += jf_square((row->fitted.value - truth->intensity * truth->scale) / row->fitted.sigma);
        for (int j = 0; j < 3; j++)
            misindexed += jf_dot(jf_row(made.changes[row->sweep].rows[j]),
                                 jf_vec(row->hkl[0], row->hkl[1], row->hkl[2])) != truth->hkl[j];
    }
    const double count = (double)made.sweeps.row_count;
    const double due = 4 * JF_PI / 3 * jf_volume(&made.reduced) / pow(plan.d_min, 3);
    testOk(count > 0.9 * due && count < due, "180 deg give %g rows of %.0f points", count, due);
    testOk(worst < 1e-5, "each is on Ewald's sphere, within %g", worst);
    testOk(misindexed == 0, "the changes lead to the true indices");
    testOk(fabs(chi / count - 1) < 0.05, "the sigmas hold: %.3f", chi / count);
    free_sweep_rows(&made);
}

MAIN(test_sweep_rows)
{
    testPlan(CHECKS);
    if (jf_has_gemmi())
        test_rows();
    else
        testSkip(CHECKS, "this build has no gemmi");
    return testDone();
}
