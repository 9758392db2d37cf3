/* The statistics of merged reflections. */
#include <epicsUnitTest.h>
#include <stdio.h>
#include <stdlib.h>
#include <testMain.h>

#include "merge/possible.h"
#include "merge/uniques.h"
#include "model/cell.h"
#include "sim/random.h"
#include "support/fixtures/pipeline_fixture.h"

enum { CHECKS = 8 };

static jf_error error;

static jf_unit_cell cell_for(const jf_space_group *group)
{
    const int32_t number = group->number;
    return number <= 2     ? (jf_unit_cell){9.1, 11.3, 13.7, 81, 98, 104}
           : number <= 15  ? (jf_unit_cell){9.1, 11.3, 13.7, 90, 107, 90}
           : number <= 74  ? (jf_unit_cell){9.1, 11.3, 13.7, 90, 90, 90}
           : number <= 142 ? (jf_unit_cell){9.1, 9.1, 13.7, 90, 90, 90}
           : number <= 194 ? (jf_unit_cell){9.1, 9.1, 13.7, 90, 90, 120}
                           : (jf_unit_cell){11.3, 11.3, 11.3, 90, 90, 90};
}

/* Those of gemmi's asymmetric unit that are not absent, between two values of 1/d². */
static size_t list_possible(const jf_space_group *group, const jf_basis *axes,
                            const double edges[2], jf_unique *list)
{
    const jf_basis reciprocal = jf_reciprocal(axes);
    const int most = (int)(sqrt(edges[1]) * jf_length(axes->v[2])), side = 2 * most + 1;
    size_t count = 0;
    for (int i = 0; i < side * side * side; i++) {
        const int32_t hkl[3] = {i / side / side - most, i / side % side - most, i % side - most};
        int32_t moved[3] = {hkl[0], hkl[1], hkl[2]};
        const double square = jf_square(jf_length(jf_combine(&reciprocal, jf_row(hkl))));
        if (square < edges[0] || square >= edges[1] || jf_is_absent(group, hkl))
            continue;
        jf_to_asymmetric_unit(group, moved);
        if (!jf_same_vector(jf_row(moved), jf_row(hkl)))
            continue;
        if (list)
            list[count] = (jf_unique){{(int16_t)hkl[0], (int16_t)hkl[1], (int16_t)hkl[2]},
                                      .inverse_d_squared = (float)square};
        count++;
    }
    return count;
}

static void test_possible(void)
{
    static const double edges[] = {0.003, 0.11, 0.33};
    int right = 0;
    for (int number = 1; number <= 230; number++) {
        char name[8];
        double possible[2];
        jf_basis axes;
        snprintf(name, sizeof name, "%d", number);
        jf_space_group *group = jf_space_group_create(name, &error);
        const jf_unit_cell cell = cell_for(group);
        require(jf_axes_of(&cell, &axes, &error), &error);
        jf_count_possible(group, &axes, edges, 2, possible);
        right += possible[0] == (double)list_possible(group, &axes, edges, NULL) &&
                 possible[1] == (double)list_possible(group, &axes, edges + 1, NULL);
        jf_space_group_destroy(group);
    }
    testOk(right == 230, "possible reflections are counted right in %d space groups", right);
}

/* Two observations of each reflection to 1.5 Å, with intensities of 1000·exp(-20/d²) and this
 * noise. Every other one is left out if asked, and beyond `edge` there is only noise. */
static jf_merge_statistics assess(double noise, bool is_half, double d_min, double edge)
{
    const jf_unit_cell cell = {40, 45, 50, 90, 90, 90};
    jf_space_group *group = jf_space_group_create("P 21 21 21", &error);
    static jf_unique room[20000];
    jf_uniques uniques = {.all = room};
    jf_random random = {3};
    jf_basis axes;
    require(group && jf_axes_of(&cell, &axes, &error), &error);
    uniques.count = list_possible(group, &axes, (double[]){1e-4, 1 / 2.25}, uniques.all);
    for (size_t i = 0; i < uniques.count; i++) {
        jf_unique *own = &uniques.all[i];
        const double level = own->inverse_d_squared * edge * edge < 1 ? 1000 : 0;
        const double truth =
            -level * exp(-20.0 * own->inverse_d_squared) * log(jf_random_uniform(&random));
        const double first = truth + noise * jf_random_normal(&random),
                     second = truth + noise * jf_random_normal(&random);
        own->count = is_half && i % 2 ? 0 : 2;
        own->mean = (jf_estimate){(float)(first + second) / 2, (float)(noise / sqrt(2))};
        own->scatter = (float)jf_square(first - second) / 4, own->anomalous_scatter = NAN;
        own->sum = (float)(first + second), own->deviation = (float)fabs(first - second);
    }
    require(jf_assess_uniques(&uniques, group, &cell, d_min, &error), &error);

    jf_space_group_destroy(group);
    return uniques.statistics;
}

static void test_shells(void)
{
    /* CC½ = signal² / (signal² + noise²), so it is 0.3 where the signal is 0.655 of the noise. */
    const double noise = 10, limit = 1 / sqrt(log(1000 / (0.655 * noise)) / 20);
    const jf_merge_statistics found = assess(noise, false, 0, 0),
                              given = assess(noise, true, 2.5, 0);
    const jf_shell *all = &found.overall;
    testOk(fabs(all->d_min - limit) < 0.05 && !found.ends_before_limit,
           "the data are cut at %.2f A, and CC1/2 is 0.3 at %.2f", all->d_min, limit);
    testOk(all->completeness == 1 && all->multiplicity == 2 && isnan(all->cc_anomalous),
           "all are there twice, and CCanom is not known");
    const double r_meas = noise * sqrt(2 / JF_PI) / all->mean_intensity;
    testOk(fabs(all->r_meas / r_meas - 1) < 0.03 &&
               fabs(all->r_pim * sqrt(2) / all->r_meas - 1) < 1e-6,
           "Rmeas is %.4f, where %.4f is due", all->r_meas, r_meas);
    testOk(fabs(given.overall.d_min - 2.5) < 0.01 &&
               fabs(given.overall.completeness - 0.5) < 0.02 && given.ends_before_limit,
           "half of them to a given limit are %.3f complete", given.overall.completeness);
    /* A protein's atoms alone fall off as a B of about 11 Å² would. */
    testOk(fabs(found.wilson_b - 29) < 2, "the Wilson B is %.1f", found.wilson_b);
    testOk(isnan(assess(noise, false, 4.2, 0).wilson_b), "and is not known at low resolution");
    double worst = 0;
    for (int i = 0; i < 8; i++) {
        const double edge = 1.6 + 0.1 * i;
        worst = fmax(worst, fabs(assess(0.01, false, 0, edge).overall.d_min / edge - 1));
    }
    testOk(worst < 0.03, "strong data that end at once are cut within %.1f%% of there",
           100 * worst);
}

MAIN(test_uniques)
{
    testPlan(CHECKS);
    if (!jf_has_gemmi()) {
        testSkip(CHECKS, "this build has no gemmi");
        return testDone();
    }
    test_possible();
    test_shells();
    return testDone();
}
