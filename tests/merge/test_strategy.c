/* Strategies against simulated whole reflections, which are counted here by gemmi's asymmetric
 * unit.
 */
#include <stdlib.h>
#include <string.h>
#include <testMain.h>
#include <time.h>

#include "merge/equivalents.h"
#include "merge/possible.h"
#include "merge/strategy/strategy.h"
#include "support/contents.h"
#include "support/fixtures/pipeline_fixture.h"
#include "support/merging/laue_classes.h"
#include "support/merging/sweep_rows.h"

static const double d_min = 3.5;
static const jf_strategy_request usual = {0.95, .min_zeta = 0.05};

typedef struct seen {
    jf_index_key unique;
    double angle;
} seen;

/* All that a whole turn records, by unique reflection. */
typedef struct turn {
    jf_model model;
    seen *all;
    size_t count;
    double possible;
} turn;

static int by_unique(const void *one, const void *other)
{
    const jf_index_key a = ((const seen *)one)->unique, b = ((const seen *)other)->unique;
    return (a > b) - (a < b);
}

static sweep_plan plan_of(const char *group, jf_unit_cell cell, int round, double start,
                          double range)
{
    jf_random random = round_random(round);
    sweep_plan plan = usual_sweep_plan(group, cell, jf_random_bits(&random));
    plan.d_min = d_min, plan.cell_error = 0, plan.start = start, plan.range = range;
    return plan;
}

static turn turn_of(const char *group, jf_unit_cell cell, int round)
{
    const sweep_plan plan = plan_of(group, cell, round, 0, 360);
    sweep_rows made = make_sweep_rows(&plan);
    turn own = {made.sweeps.crystals->model,
                .all = must_allocate(made.sweeps.row_count * sizeof(seen))};
    for (size_t i = 0; i < made.sweeps.row_count; i++) {
        int32_t *hkl = made.truths[i].hkl;
        jf_to_asymmetric_unit(made.group, hkl);
        if (!jf_is_absent(made.group, hkl))
            own.all[own.count++] =
                (seen){jf_key_of(hkl[0], hkl[1], hkl[2]), made.sweeps.rows[i].z * plan.step};
    }
    qsort(own.all, own.count, sizeof(seen), by_unique);
    jf_count_possible(made.group, &made.axes, (double[]){1e-9, 1 / (d_min * d_min)}, 1,
                      &own.possible);
    free_sweep_rows(&made);
    return own;
}

/* Of one or two sweeps. */
static jf_shell outcome_of_sweeps(const turn *own, const jf_strategy *one, const jf_strategy *other)
{
    double uniques = 0, observations = 0;
    jf_index_key last = 0;
    for (const seen *each = own->all; each < own->all + own->count; each++) {
        double times = ceil((one->range - fmod(each->angle - one->start + 720, 360)) / 360);
        times += other && fmod(each->angle - other->start + 720, 360) < other->range;
        observations += times;
        if (times > 0 && each->unique != last)
            uniques++, last = each->unique;
    }
    return (jf_shell){.completeness = uniques / own->possible,
                      .multiplicity = observations / uniques};
}

static bool keeps_promise(const turn *own, const jf_strategy *plan, const jf_strategy *before)
{
    const jf_shell got = outcome_of_sweeps(own, plan, before);
    testDiag("%s; it gave %.1f%% and %.1f", plan->message, 100 * got.completeness,
             got.multiplicity);
    return fabs(got.completeness - plan->completeness) < 0.015 &&
           fabs(got.multiplicity / plan->multiplicity - 1) < 0.03;
}

static bool is_least(const turn *own, const jf_strategy *plan, double goal)
{
    for (int start = 0; start < 360; start += 4) {
        const jf_strategy shorter = {start, .range = 0.9 * plan->range - 2};
        if (outcome_of_sweeps(own, &shorter, NULL).completeness >= goal)
            return false;
    }
    return true;
}

static jf_strategy first_sweep(const jf_model *model, const char *given,
                               jf_strategy_request request)
{
    jf_strategy plan;
    jf_error error;
    require(jf_plan_first_sweep(model, given, d_min, &request, &plan, &error), &error);
    return plan;
}

static jf_strategy next_sweep(const sweep_plan *first, const char *given,
                              jf_strategy_request request)
{
    sweep_rows made = make_sweep_rows(first);
    jf_merge_settings settings = {.d_min = d_min};
    jf_merged merged = {0};
    jf_strategy plan = {0};
    jf_error error;
    snprintf(settings.space_group, sizeof settings.space_group, "%s", given);
    jf_merger *merger = jf_merger_create(&(jf_merger_plan){.most_bytes = 1e9}, &error);
    require(merger && jf_merger_begin_crystal(merger, made.sweeps.crystals, &error) &&
                jf_merger_add(merger, made.sweeps.rows, made.sweeps.row_count, &error) &&
                jf_merge(merger, &settings, &merged, &error) &&
                jf_plan_next_sweep(&merged, &request, &plan, &error),
            &error);
    jf_merged_free(&merged);
    jf_merger_destroy(merger);
    free_sweep_rows(&made);
    return plan;
}

static void test_class(const struct laue_class *class, int round)
{
    turn own = turn_of(class->group, class->cell, round);
    const jf_strategy given = first_sweep(&own.model, class->group, usual);
    testOk(given.reaches_goal && keeps_promise(&own, &given, NULL) &&
               is_least(&own, &given, given.completeness),
           "%s: the first sweep keeps its promise, and none is much shorter", class->group);
    const jf_strategy open = first_sweep(&own.model, "", usual);
    testOk(strcmp(open.space_group, class->lowest) == 0 &&
               outcome_of_sweeps(&own, &open, NULL).completeness > open.completeness - 0.015,
           "with no group given, so does one for %s", class->lowest);
    const jf_strategy before = {-20, .range = floor(given.range / 3)};
    const sweep_plan first = plan_of(class->group, class->cell, round, before.start, before.range);
    const jf_strategy next = next_sweep(&first, class->group, usual);
    testOk(next.reaches_goal && next.range <= given.range && keeps_promise(&own, &next, &before),
           "and one that completes a third of it");
    free(own.all);
}

static void test_goals(void)
{
    const struct laue_class *class = &laue_classes[2];
    jf_error error;
    turn own = turn_of(class->group, class->cell, 0);
    jf_strategy plan =
        first_sweep(&own.model, class->group, (jf_strategy_request){0.95, 20, .min_zeta = 0.05});
    testOk(plan.range > 360 && plan.multiplicity >= 20 && plan.multiplicity < 20.5 &&
               keeps_promise(&own, &plan, NULL),
           "a multiplicity may take more than a turn");
    const sweep_plan long_one = plan_of(class->group, class->cell, 0, 0, 180);
    plan = next_sweep(&long_one, "", usual);
    testOk(plan.range == 0 && plan.reaches_goal, "a goal that is met needs no sweep");
    plan = next_sweep(&long_one, "", (jf_strategy_request){0.95, .d_min = 3, .min_zeta = 0.05});
    testOk(plan.range == 0 && !plan.reaches_goal, "data that lack the resolution are not enough");
    const sweep_plan fourfold = plan_of("P4", (jf_unit_cell){50, 50, 38, 90, 90, 90}, 0, 0, 40);
    plan = next_sweep(&fourfold, "P422", usual);
    testOk(strcmp(plan.space_group, "P 4/m") == 0, "a given group that is too high is not trusted");
    require(jf_plan_first_sweep(&own.model, "", 1, &usual, &plan, &error), &error);
    testOk(plan.reaches_goal && plan.d_min > 3,
           "spots in the corners take the plan to the detector's edge, %.2f A", plan.d_min);
    const sweep_plan glimpse = plan_of(class->group, class->cell, 0, 50, 1);
    plan = next_sweep(&glimpse, "", usual);
    testOk(strcmp(plan.space_group, "P m m m") == 0 &&
               keeps_promise(&own, &plan, &(jf_strategy){50, .range = 1}),
           "while the merge's group is open, the lattice's lowest is planned for");
    plan = first_sweep(&own.model, class->group, (jf_strategy_request){0.5, .d_min = 1});
    testOk(fabs(plan.d_min - 2.56) < 0.02 && strstr(plan.message, "detector does not reach 1.00 A"),
           "the resolution stops at the detector's corners, %.2f A", plan.d_min);
    free(own.all);
    own = turn_of("P1", laue_classes[0].cell, 0);
    plan = first_sweep(&own.model, "", (jf_strategy_request){1, .min_zeta = 0.05});
    const double most = outcome_of_sweeps(&own, &(jf_strategy){.range = 360}, NULL).completeness;
    testOk(!plan.reaches_goal && plan.range < 200 && plan.completeness > most - 0.01 &&
               keeps_promise(&own, &plan, NULL),
           "the blind region puts 100%% out of reach, and the best sweep is given");
    free(own.all);
}

/* A monoclinic crystal whose cell does not tell which axis is its twofold. */
static void test_ways(void)
{
    bool is_kept = true;
    for (int round = 0; round < 6; round++) {
        turn own = turn_of("P2", (jf_unit_cell){30, 38, 47, 90, 90, 90}, round);
        const jf_strategy plan = first_sweep(&own.model, "P2", usual);
        is_kept &= strstr(plan.message, "however it lies") &&
                   outcome_of_sweeps(&own, &plan, NULL).completeness > plan.completeness - 0.015;
        free(own.all);
    }
    testOk(is_kept, "a given group's promise holds however it lies in the lattice");
}

static bool refuses(jf_model model, const char *given, double limit, const char *words)
{
    jf_strategy plan;
    jf_error error = {""};
    const bool is_planned = jf_plan_first_sweep(&model, given, limit, &usual, &plan, &error);
    testDiag("%s", error.text);
    return !is_planned && strstr(error.text, words);
}

static void test_refusals(void)
{
    const turn own = turn_of("P1", laue_classes[0].cell, 0);
    jf_model without_axis = own.model, along_beam = own.model, vast = own.model;
    without_axis.has_axis = false, along_beam.axis = own.model.geometry.beam;
    vast.lattice.a = jf_scale(vast.lattice.a, 1000);
    testOk(refuses(own.model, "P422", d_min, "does not fit the lattice") &&
               refuses(own.model, "", 500, "no reflection") &&
               refuses(without_axis, "", d_min, "axis is not known") &&
               refuses(along_beam, "", d_min, "along the beam") &&
               refuses(vast, "", d_min, "indices"),
           "what cannot be planned is refused with its cause");
    free(own.all);
}

static void test_large_cells(void)
{
    const turn own = turn_of("P1", laue_classes[0].cell, 0);
    jf_model model = own.model;
    double longest = 0;
    model.lattice =
        (jf_lattice){jf_vec(480, 360, 0), jf_vec(-360, 480, 0), jf_vec(0, 0, 600), JF_CENTRING_P};
    for (int i = 0; i < 3; i++) {
        const clock_t began = clock();
        const jf_strategy plan =
            first_sweep(&model, (const char *[]){"P1", "P222", "P432"}[i], usual);
        const double seconds = (double)(clock() - began) / CLOCKS_PER_SEC;
        testDiag("%s: %.1f ms", plan.space_group, 1e3 * seconds);
        longest = fmax(longest, seconds);
    }
    testOk(longest < 0.5, "ten million reflections are sampled, not gone through");
    free(own.all);
}

MAIN(test_strategy)
{
    const int classes = rounds(JF_COUNT(laue_classes));
    testPlan(jf_has_gemmi() ? 3 * classes + 14 : 1);
    if (!jf_has_gemmi())
        return testSkip(1, "this build has no gemmi"), testDone();
    for (int i = 0; i < classes; i++)
        test_class(&laue_classes[i % (int)JF_COUNT(laue_classes)], i);
    /* This one has more reflections than are drawn. */
    test_class(&(struct laue_class){"P4132", {130, 130, 130, 90, 90, 90}, "P m -3"}, classes);
    test_goals();
    test_ways();
    test_refusals();
    test_large_cells();
    return testDone();
}
