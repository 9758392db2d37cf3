/* Scaling and merging of simulated sweeps, against their truth. */
#include <epicsUnitTest.h>
#include <stdlib.h>
#include <string.h>
#include <testMain.h>

#include "merge/equivalents.h"
#include "merge/sweeps/averager.h"
#include "merge/sweeps/scale_model.h"
#include "sim/random.h"
#include "support/fixtures/pipeline_fixture.h"
#include "support/merging/merged_rows.h"

enum { CHECKS = 21, GPU_CHECKS = 2 };

static jf_error error;

/* Its lattice has no more symmetry than it has, so any of its settings has the true intensities. */
static sweep_plan orthorhombic(uint64_t seed)
{
    return usual_sweep_plan("P 21 21 21", (jf_unit_cell){41, 52, 67, 90, 90, 90}, seed);
}

/* The r.m.s. of ln(found scale / true scale), less the one scale and B that no data can tell. */
static double error_of_scales(const sweep_rows *made)
{
    const jf_scaling_question question = {made->sweeps, made->group, made->changes,
                                          .most_rows = 50000};
    const jf_basis reciprocal = jf_reciprocal(&made->axes);
    jf_scale_model *model = jf_scale_model_fit(&question, &error);
    double system[3][3] = {{0}};
    require(model, &error);
    for (size_t i = 0; i < made->sweeps.row_count; i++) {
        const jf_observation *row = &made->sweeps.rows[i];
        const double scale =
            jf_blend(row, jf_scaling_of(model)->crossover).sigma / jf_scaled(model, row).sigma;
        const jf_vec3 point = jf_combine(&reciprocal, jf_row(made->truths[i].hkl));
        const double terms[] = {1, jf_dot(point, point), log(scale / made->truths[i].scale)};
        for (int j = 0; j < 9; j++)
            system[j / 3][j % 3] += terms[j / 3] * terms[j % 3];
    }
    jf_scale_model_destroy(model);
    jf_eliminate(system[0], 3, 3, 2);
    return sqrt(system[2][2] / (double)made->sweeps.row_count);
}

static void check_scales(sweep_plan plan, double most, const char *what)
{
    sweep_rows made = make_sweep_rows(&plan);
    const double found = error_of_scales(&made);
    testOk(found < most, "%s: the scales are within %.1f%%", what, 100 * found);
    free_sweep_rows(&made);
}

static void test_scales(void)
{
    sweep_plan plan = orthorhombic(1);
    plan.range = 180;
    check_scales(plan, 0.006, "a fair crystal");
    plan.swing = 1, plan.decay = 20, plan.absorption = 0.8, plan.outliers = 0.02;
    check_scales(plan, 0.012, "a large swing, decay and absorption, with outliers");
    plan = orthorhombic(2), plan.sweeps = 3, plan.range = 50;
    check_scales(plan, 0.008, "three sweeps");
    plan = orthorhombic(3), plan.range = 20, plan.counts = 150;
    plan.swing = plan.decay = plan.absorption = 0;
    check_scales(plan, 0.015, "a weak wedge that needs no scaling");
}

static double count_frames(const jf_merged *merged, uint32_t first, uint32_t count)
{
    double bad = 0;
    for (uint32_t i = first; i < first + count; i++)
        bad += merged->frames[i].is_bad;
    return bad;
}

static void test_sound_sweep(void)
{
    sweep_plan plan = orthorhombic(4);
    plan.range = 180, plan.decay = 10, plan.counts = 5000, plan.proportional_error = 0.02;
    sweep_rows made = make_sweep_rows(&plan);
    jf_merged merged = merge_sweep_rows(&made, NULL, NULL);
    const jf_shell *all = &merged.uniques.statistics.overall;
    const jf_merged_frame *first = merged.frames, *last = first + merged.frame_count - 1;
    testOk(fabs(merged.error_a - 1) < 0.06 && fabs(merged.error_b - 0.02) < 0.005,
           "the errors are found: a = %.2f, b = %.3f", merged.error_a, merged.error_b);
    testOk(merged.bad_frames == 0 && (double)merged.outliers < 0.002 * all->observations,
           "a sound sweep has no bad frame, and %zu outliers", merged.outliers);
    testOk(fabs(last->b_factor - first->b_factor - plan.decay) < 1.5, "its decay is %.1f A^2",
           last->b_factor - first->b_factor);
    testOk(fabs(all->cc_anomalous) < 0.1, "it has no anomalous signal: %.2f", all->cc_anomalous);
    testOk(fabs(last->completeness - all->completeness) < 1e-9 && first[10].completeness < 0.3,
           "its completeness rises with the angle to %.3f", last->completeness);
    jf_merged_free(&merged);
    free_sweep_rows(&made);
}

/* The slope of the found anomalous differences against the true ones, and their correlation. */
static void compare_differences(const sweep_rows *made, const jf_merged *merged, double *slope,
                                double *correlation)
{
    double products = 0, true_squares = 0, found_squares = 0, true_sum = 0, found_sum = 0;
    for (const jf_unique *own = merged->uniques.all;
         own < merged->uniques.all + merged->uniques.count; own++) {
        if (!(own->plus.sigma > 0 && own->minus.sigma > 0))
            continue;
        const double plus =
            true_intensity(made, (int32_t[]){own->hkl[0], own->hkl[1], own->hkl[2]});
        const double minus =
            true_intensity(made, (int32_t[]){-own->hkl[0], -own->hkl[1], -own->hkl[2]});
        const double found = own->plus.value - own->minus.value;
        products += found * (plus - minus), found_squares += found * found;
        true_squares += jf_square(plus - minus);
        true_sum += plus + minus, found_sum += own->plus.value + own->minus.value;
    }
    *slope = products / true_squares * true_sum / found_sum;
    *correlation = products / sqrt(true_squares * found_squares);
}

static void test_anomalous_signal(void)
{
    sweep_plan plan = orthorhombic(5);
    double slope, correlation;
    plan.range = 180, plan.counts = 20000, plan.anomalous = 0.1, plan.outliers = 0.002;
    sweep_rows made = make_sweep_rows(&plan);
    jf_merged merged = merge_sweep_rows(&made, NULL, NULL);
    compare_differences(&made, &merged, &slope, &correlation);
    testOk(fabs(slope - 1) < 0.05 && correlation > 0.9,
           "strong anomalous differences are kept whole: slope %.3f, correlation %.3f", slope,
           correlation);
    testOk(merged.uniques.statistics.overall.cc_anomalous > 0.8 && merged.error_b < 0.04,
           "they are signal, not error: CCanom %.2f, b = %.3f",
           merged.uniques.statistics.overall.cc_anomalous, merged.error_b);
    jf_merged_free(&merged);
    free_sweep_rows(&made);
}

/* Trimming their tails would flatter the R factors, and spoil the means. */
static void test_large_errors(void)
{
    sweep_plan plan = orthorhombic(11);
    plan.range = 180, plan.counts = 50000, plan.proportional_error = 0.2;
    sweep_rows made = make_sweep_rows(&plan);
    jf_merged merged = merge_sweep_rows(&made, NULL, NULL);
    const jf_shell *all = &merged.uniques.statistics.overall;
    testOk(fabs(all->r_meas / (plan.proportional_error * sqrt(2 / JF_PI)) - 1) < 0.05 &&
               (double)merged.outliers < 0.005 * all->observations,
           "errors of 20%% give an Rmeas of %.3f, and %zu outliers", all->r_meas, merged.outliers);
    jf_merged_free(&merged);
    free_sweep_rows(&made);
}

static void check_bad_frames(uint32_t count)
{
    sweep_plan plan = orthorhombic(6 + count);
    plan.range = 180, plan.counts = 5000, plan.first_bad_frame = 100, plan.bad_frames = count;
    sweep_rows made = make_sweep_rows(&plan);
    jf_merged merged = merge_sweep_rows(&made, NULL, NULL);
    const double found = count_frames(&merged, plan.first_bad_frame, count);
    testOk(found >= 0.9 * count && (double)merged.bad_frames == found &&
               merged.uniques.statistics.overall.r_meas < 0.07,
           "%.0f of %u bad frames are found, among %zu; Rmeas is %.3f", found, count,
           merged.bad_frames, merged.uniques.statistics.overall.r_meas);
    jf_merged_free(&merged);
    free_sweep_rows(&made);
}

/* Each frame's rows times a factor of its own. Returns Rmeas. */
static double merge_with_factors(double (*factor_of)(int frame))
{
    sweep_plan plan = orthorhombic(7);
    plan.range = 180, plan.step = 1, plan.counts = 20000;
    sweep_rows made = make_sweep_rows(&plan);
    jf_observation *rows = (jf_observation *)made.sweeps.rows;
    for (jf_observation *row = rows; row < rows + made.sweeps.row_count; row++) {
        const float factor = (float)factor_of((int)row->z);
        row->fitted.value *= factor, row->summed.value *= factor;
        row->fitted.sigma *= factor, row->summed.sigma *= factor;
    }
    jf_merged merged = merge_sweep_rows(&made, NULL, NULL);
    const double r_meas = merged.uniques.statistics.overall.r_meas;
    const bool keeps_rows =
        merged.uniques.statistics.overall.observations > 0.97 * (double)made.sweeps.row_count;
    jf_merged_free(&merged);
    free_sweep_rows(&made);
    return keeps_rows ? r_meas : NAN;
}

static double steady(int frame)
{
    return (void)frame, 1;
}

static double flickering(int frame)
{
    return 0.85 + 0.3 * jf_lot_of_key(frame);
}

static double attenuated_half_way(int frame)
{
    return frame < 97 ? 1 : 0.3;
}

static void test_uneven_beam(void)
{
    const double least = merge_with_factors(steady), flicker = merge_with_factors(flickering);
    const double step = merge_with_factors(attenuated_half_way);
    testOk(flicker < 1.1 * least, "a flickering beam is followed: Rmeas %.4f against %.4f", flicker,
           least);
    testOk(step < 1.1 * least, "and so is a sudden attenuation: %.4f", step);
}

static sweep_plan triclinic(uint64_t seed)
{
    sweep_plan plan = usual_sweep_plan("P 1", (jf_unit_cell){31, 37, 44, 80, 97, 104}, seed);
    plan.step = 1, plan.counts = 5000, plan.keeps_axes = true;
    return plan;
}

/* With equivalents the scale would follow them down, and without any their zeros would stay. */
static void check_blank_frames(sweep_plan plan, const char *what)
{
    enum { FIRST = 30, COUNT = 14 };
    jf_random random = {plan.seed};
    plan.step = 1;
    sweep_rows made = make_sweep_rows(&plan);
    jf_observation *rows = (jf_observation *)made.sweeps.rows;
    for (jf_observation *row = rows; row < rows + made.sweeps.row_count; row++)
        if (row->z >= FIRST && row->z < FIRST + COUNT)
            row->fitted = row->summed = (jf_estimate){(float)(5 * jf_random_normal(&random)), 5};
    jf_merged merged = merge_sweep_rows(&made, NULL, NULL);
    testOk(count_frames(&merged, FIRST, COUNT) == COUNT && merged.bad_frames == COUNT,
           "%s: %d frames without beam are left out, among %zu", what, COUNT, merged.bad_frames);
    jf_merged_free(&merged);
    free_sweep_rows(&made);
}

/* Spoils one row in 150 of a sweep that has each reflection once or twice. */
static jf_merged merge_spoilt(const sweep_rows *made, jf_estimate spoilt)
{
    jf_observation *rows = (jf_observation *)made->sweeps.rows;
    for (size_t i = 0; i < made->sweeps.row_count; i += 150)
        rows[i].fitted = rows[i].summed = spoilt;
    return merge_sweep_rows(made, NULL, NULL);
}

static void test_lone_zingers(void)
{
    const sweep_plan plan = triclinic(13);
    sweep_rows made = make_sweep_rows(&plan);
    jf_merged merged = merge_spoilt(&made, (jf_estimate){1e7F, 3e3F});
    size_t left = 0;
    for (size_t i = 0; i < merged.uniques.count; i++)
        left += merged.uniques.all[i].mean.value > 1e6;
    testOk(left == 0 && merged.outliers <= made.sweeps.row_count / 150 + 1,
           "%zu zingers are left, and %zu rows are outliers", left, merged.outliers);
    jf_merged_free(&merged);
    free_sweep_rows(&made);
}

static void test_shadowed_pairs(void)
{
    const sweep_plan plan = triclinic(14);
    sweep_rows made = make_sweep_rows(&plan);
    jf_merged merged = merge_spoilt(&made, (jf_estimate){0, 0.1F});
    size_t pairs = 0, sure = 0;
    for (const jf_unique *own = merged.uniques.all; own < merged.uniques.all + merged.uniques.count;
         own++)
        if (own->count == 2 && own->sum > 500 && own->mean.value < own->sum / 10)
            pairs++, sure += own->mean.sigma < own->sum / 4;
    testOk(pairs > 5 && sure == 0, "of %zu pairs with one in a shadow, %zu are surely weak", pairs,
           sure);
    jf_merged_free(&merged);
    free_sweep_rows(&made);
}

static bool are_same(const jf_merged *one, const jf_merged *other)
{
    return one->uniques.count == other->uniques.count && one->outliers == other->outliers &&
           one->bad_frames == other->bad_frames &&
           one->uniques.statistics.overall.r_meas == other->uniques.statistics.overall.r_meas &&
           one->uniques.statistics.overall.cc_anomalous ==
               other->uniques.statistics.overall.cc_anomalous &&
           one->frames[7].r_merge == other->frames[7].r_merge;
}

static bool is_as_plain(uint64_t seed, double range, jf_pool *pool, jf_averager *averager)
{
    sweep_plan plan = orthorhombic(seed);
    plan.sweeps = 2, plan.range = range, plan.counts = 5000, plan.anomalous = 0.05;
    plan.outliers = 0.01, plan.first_bad_frame = 20, plan.bad_frames = 2;
    sweep_rows made = make_sweep_rows(&plan);
    jf_merged plain = merge_sweep_rows(&made, NULL, NULL),
              other = merge_sweep_rows(&made, pool, averager);
    const bool same = are_same(&plain, &other);
    jf_merged_free(&plain);
    jf_merged_free(&other);
    free_sweep_rows(&made);
    return same;
}

static void test_threads(void)
{
    jf_pool *pool = jf_pool_create(3, &error);
    testOk(is_as_plain(8, 60, pool, NULL), "threads make no difference");
    jf_pool_destroy(pool);
}

static void test_gpu(void)
{
    jf_averager *averager = jf_cuda_averager_create(0, &error);
    if (!averager) {
        testSkip(1, error.text);
        return;
    }
    testOk(is_as_plain(9, 360, NULL, averager), "nor does a GPU");
    testOk(is_as_plain(10, 30, NULL, averager), "even after other rows");
    jf_averager_destroy(averager);
}

MAIN(test_scaling)
{
    if (!jf_has_gemmi()) {
        testPlan(1);
        testSkip(1, "this build has no gemmi");
        return testDone();
    }
    testPlan(CHECKS + with_gpu(GPU_CHECKS));
    test_scales();
    test_sound_sweep();
    test_anomalous_signal();
    test_large_errors();
    check_bad_frames(1);
    check_bad_frames(30);
    test_uneven_beam();
    check_blank_frames(orthorhombic(12), "with equivalents");
    check_blank_frames(triclinic(12), "with few");
    test_lone_zingers();
    test_shadowed_pairs();
    test_threads();
    test_gpu();
    return testDone();
}
