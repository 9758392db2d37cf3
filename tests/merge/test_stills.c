/* Merging of simulated stills, against their truth. JF_TEST_ROUNDS asks for more stills, and with
 * 10 or more, a million too. */
#include <epicsUnitTest.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <testMain.h>

#include "merge/merger.h"
#include "support/fixtures/pipeline_fixture.h"
#include "support/merging/still_rows.h"

enum { CHECKS = 44 };
static const jf_unit_cell hexagonal = {50, 50, 40, 90, 90, 120};

typedef struct run {
    still_rows made;
    jf_merger *merger;
    jf_merge_settings settings;
    jf_merged merged;
    size_t given;
    jf_error error;
} run;

static run begin_run(const still_plan *plan, double most_bytes, jf_pool *pool)
{
    run own = {begin_still_rows(plan), .settings.d_min = plan->crystal.d_min};
    own.merger =
        jf_merger_create(&(jf_merger_plan){.pool = pool, .most_bytes = most_bytes}, &own.error);
    if (!own.merger)
        testAbort("%s", own.error.text);
    return own;
}

static void give_stills(run *own, size_t total)
{
    for (; own->given < total; own->given++) {
        make_still(&own->made, own->given);
        if (!jf_merger_begin_crystal(own->merger, &own->made.crystal, &own->error) ||
            !jf_merger_add(own->merger, own->made.rows, own->made.count, &own->error))
            testAbort("%s", own->error.text);
    }
}

static bool merge_as(run *own, size_t total, const char *space_group)
{
    give_stills(own, total);
    jf_merged_free(&own->merged);
    snprintf(own->settings.space_group, JF_TEXT_SIZE, "%s", space_group);
    return jf_merge(own->merger, &own->settings, &own->merged, &own->error);
}

static run merged_run(const still_plan *plan, size_t total, const char *space_group)
{
    run own = begin_run(plan, 1e9, NULL);
    if (!merge_as(&own, total, space_group))
        testAbort("%s", own.error.text);
    return own;
}

static void end_run(run *own)
{
    jf_merged_free(&own->merged);
    jf_merger_destroy(own->merger);
    free_still_rows(&own->made);
}

static still_score score_of(const run *own, const jf_uniques *uniques, int state)
{
    const jf_crystal_symmetry *symmetry = &own->merged.symmetry;
    return score_merged_stills(&own->made, uniques, &symmetry->cell, symmetry->space_group, state);
}

static bool has_group(const run *own, const char *name, jf_certainty certainty)
{
    return strcmp(own->merged.symmetry.space_group, name) == 0 &&
           own->merged.symmetry.laue_certainty == certainty;
}

static bool are_same(const jf_uniques *one, const jf_uniques *other)
{
    bool is_same = one->count == other->count && one->count > 0;
    for (size_t i = 0; is_same && i < one->count; i++)
        is_same = one->all[i].mean.value == other->all[i].mean.value &&
                  one->all[i].plus.sigma == other->all[i].plus.sigma;
    return is_same;
}

static void test_many(void)
{
    still_plan plan = usual_still_plan("P63", hexagonal, 1);
    plan.crystal.anomalous = 0.03;
    run own = merged_run(&plan, 5000, "");
    const still_score ours = score_of(&own, &own.merged.uniques, 0),
                      plain = score_plain_mean(&own.made, 5000);
    testOk(has_group(&own, "P 63", JF_CERTAIN), "5000 stills are %s",
           own.merged.symmetry.space_group);
    testOk(ours.error < plain.error / 2, "their error is %.3f, and a plain mean's %.3f", ours.error,
           plain.error);
    testOk(ours.spread > 0.7 && ours.spread < 1.6, "it is %.2f sigmas", ours.spread);
    const double cc_anomalous = own.merged.uniques.statistics.overall.cc_anomalous;
    testOk(ours.anomalous > 0.8 && cc_anomalous > 0.5,
           "anomalous differences correlate by %.2f with the truth, and %.2f between halves",
           ours.anomalous, cc_anomalous);
    end_run(&own);
}

/* Over shells and runs, since a few strong reflections rule one run's overall figure. */
static void test_no_anomalous_signal(void)
{
    double sum = 0, shells = 0;
    for (uint64_t seed = 2; seed < 6; seed++) {
        still_plan plan = usual_still_plan("P63", hexagonal, seed);
        plan.crystal.anomalous = 0;
        run own = merged_run(&plan, 300, "P63");
        const jf_merge_statistics *statistics = &own.merged.uniques.statistics;
        for (uint32_t i = 0; i < statistics->shell_count; i++)
            sum += statistics->shells[i].cc_anomalous, shells++;
        end_run(&own);
    }
    testOk(fabs(sum / shells) < 0.05, "with no signal, CCanom is %.3f", sum / shells);
}

/* The correlation with the truth that CC½ implies, which is CC*. */
static double implied_correlation(const jf_merge_statistics *statistics)
{
    double sum = 0, shells = 0;
    for (uint32_t i = 0; i < statistics->shell_count; i++)
        if (isfinite(statistics->shells[i].cc_half))
            sum += statistics->shells[i].cc_half, shells++;
    return sqrt(2 * sum / (shells + sum));
}

static void test_few(size_t count, double counts)
{
    still_plan plan = usual_still_plan("P212121", (jf_unit_cell){40, 50, 60, 90, 90, 90}, count);
    plan.crystal.counts = counts;
    run own = merged_run(&plan, count, "");
    const still_score ours = score_of(&own, &own.merged.uniques, 0),
                      plain = score_plain_mean(&own.made, count);
    testOk(ours.error < plain.error && ours.correlation > plain.correlation,
           "%zu stills of %g counts have an error of %.2f, and a plain mean %.2f", count, counts,
           ours.error, plain.error);
    const double implied = implied_correlation(&own.merged.uniques.statistics);
    if (count > 5) /* else CC½ is of a few reflections alone */
        testOk(implied < ours.correlation + 0.05,
               "CC1/2 implies a correlation of %.2f, and it is %.2f", implied, ours.correlation);
    end_run(&own);
}

/* Whatever the fit makes of crystals that have nothing in common, CC½ must not show it. */
static void test_noise(size_t count, int runs)
{
    double sum = 0;
    bool are_open = true;
    for (int i = 0; i < runs; i++) {
        still_plan plan = usual_still_plan("P63", hexagonal, 100 + (uint64_t)i);
        plan.strangers = 1, plan.crystal.b_factor = plan.b_spread = 0;
        run own = merged_run(&plan, count, "P63");
        sum += own.merged.uniques.statistics.overall.cc_half;
        are_open &=
            i >= 4 || (merge_as(&own, count, "") && own.merged.symmetry.laue_certainty == JF_OPEN);
        end_run(&own);
    }
    testOk(sum / runs < 0.08 && are_open,
           "%zu unrelated crystals have a CC1/2 of %.2f, and no known symmetry", count, sum / runs);
}

static void test_groups(void)
{
    static const struct {
        const char *name;
        jf_unit_cell cell;
        double pseudo_correlation;
        uint32_t indexings;
    } cases[] = {{"P 41 21 2", {60, 60, 38, 90, 90, 90}, 0, 1},
                 {"P 21 3", {55, 55, 55, 90, 90, 90}, 0, 2},
                 {"P 31", {50, 50, 50, 90, 90, 120}, 0, 4},
                 {"P 31 1 2", {50, 50, 50, 90, 90, 120}, 0, 2},
                 {"R 3:H", {80, 80, 60, 90, 90, 120}, 0, 2},
                 {"P 1 21 1", {40, 50, 60, 90, 90.2, 90}, 0, 2},
                 {"C 2 2 21", {50, 86.7, 55, 90, 90, 90}, 0, 3},
                 {"P 1", {35, 42, 50, 80, 100, 75}, 0, 1},
                 {"P 4", {50, 50, 42, 90, 90, 90}, 0.85, 2}};
    for (size_t i = 0; i < JF_COUNT(cases); i++) {
        still_plan plan = usual_still_plan(cases[i].name, cases[i].cell, 10 + i);
        plan.crystal.pseudo_correlation = cases[i].pseudo_correlation;
        run own = merged_run(&plan, (size_t)rounds(150), "");
        const double correlation = score_of(&own, &own.merged.uniques, 0).correlation;
        testOk(has_group(&own, cases[i].name, JF_CERTAIN) &&
                   own.merged.stills.indexings == cases[i].indexings && correlation > 0.95,
               "%s is found as %s, with %u indexings and a correlation of %.3f", cases[i].name,
               own.merged.symmetry.space_group, own.merged.stills.indexings, correlation);
        end_run(&own);
    }
}

static void test_given(void)
{
    const still_plan plan = usual_still_plan("P63", hexagonal, 3);
    run own = merged_run(&plan, 3, "");
    testOk(own.merged.symmetry.laue_certainty == JF_OPEN && own.merged.stills.reindexed == 0,
           "three stills leave it open: %s", own.merged.symmetry.remark);
    testOk(merge_as(&own, 3, "P31") && has_group(&own, "P 31", JF_GIVEN) &&
               strstr(own.merged.symmetry.remark, "alike"),
           "%s", own.merged.symmetry.remark);
    testOk1(merge_as(&own, 100, "P63") && has_group(&own, "P 63", JF_GIVEN));
    testOk1(merge_as(&own, 100, "P6322") && has_group(&own, "P 63 2 2", JF_DOUBTED));
    testOk(merge_as(&own, 100, "P31") && has_group(&own, "P 31", JF_DOUBTED) &&
               score_of(&own, &own.merged.uniques, 0).correlation > 0.95,
           "a lower group is still indexed alike");
    testOk(!merge_as(&own, 100, "I23") && strstr(own.error.text, "does not fit"), "%s",
           own.error.text);
    testOk(!merge_as(&own, 100, "nonsense") && merge_as(&own, 100, "") &&
               has_group(&own, "P 63", JF_CERTAIN),
           "no setting leaves a trace");
    end_run(&own);
}

static void test_fates(void)
{
    still_plan plan = usual_still_plan("P63", hexagonal, 4);
    plan.strangers = 0.1, plan.other_cells = 0.25, plan.keeps_axes = true, plan.crystal.d_min = 2;
    run own = merged_run(&plan, 300, "");
    const jf_stills_account *account = &own.merged.stills;
    double wrong_cells = 0, strangers = 0, caught = 0, lost = 0, sound = 0, scales = 0,
           b_factors = 0;
    for (size_t i = 0; i < account->fate_count; i++) {
        const jf_still_fate fate = account->fates[i];
        make_still(&own.made, i);
        wrong_cells += own.made.has_other_cell != (fate.outcome == JF_STILL_OTHER_CELL);
        if (own.made.is_stranger && !own.made.has_other_cell)
            strangers++, caught += fate.outcome == JF_STILL_DISAGREES;
        if (own.made.is_stranger || own.made.has_other_cell)
            continue;
        sound++, lost += fate.outcome != JF_STILL_MERGED || !(fate.correlation > 0.5);
        scales += jf_square(log(fate.scale / own.made.scale));
        b_factors += jf_square(fate.b_factor - own.made.b_factor);
    }
    testOk(account->fate_count == 300 && wrong_cells == 0 &&
               account->merged + account->other_cell + account->disagreed == 300,
           "%zu crystals of another cell are left out", account->other_cell);
    testOk(caught > 0.9 * strangers && lost == 0, "so are %g of %g strangers, and %g sound ones",
           caught, strangers, lost);
    testOk(sqrt(scales / sound) < 0.15 && sqrt(b_factors / sound) < 1.5,
           "scales are right within %.2f, and B factors within %.1f", sqrt(scales / sound),
           sqrt(b_factors / sound));
    end_run(&own);
}

static void test_states(void)
{
    still_plan plan = usual_still_plan("P63", hexagonal, 5);
    plan.state_change = 0.15;
    run own = merged_run(&plan, 800, "");
    const jf_uniques *states = own.merged.states;
    for (int state = 0; state < JF_MERGED_STATES; state++) {
        const double right = score_of(&own, &states[state], state).error,
                     wrong = score_of(&own, &states[state], !state).error;
        testOk(right < wrong / 2, "state %d is %.3f from its truth, and %.3f from the other's",
               state, right, wrong);
    }
    double sums[2] = {0}, distance = 0;
    for (size_t i = 0, j = 0; i < states[0].count; i++) {
        for (j = i > 50 ? i - 50 : 0;
             j < states[1].count && memcmp(states[0].all[i].hkl, states[1].all[j].hkl, 6) != 0;)
            j++;
        if (j < states[1].count) {
            sums[0] += states[0].all[i].mean.value, sums[1] += states[1].all[j].mean.value;
            distance += fabsf(states[0].all[i].mean.value - states[1].all[j].mean.value);
        }
    }
    testOk(fabs(sums[1] / sums[0] - 1) < 0.03 && distance < 0.2 * sums[0],
           "they are indexed alike, and their scales are as 1 to %.3f", sums[1] / sums[0]);
    end_run(&own);
}

/* With room for about 200 stills. */
static void test_little_memory(void)
{
    const still_plan plan = usual_still_plan("P63", hexagonal, 6);
    jf_error error;
    jf_pool *pool = jf_pool_create(6, &error);
    run at_once = begin_run(&plan, 3e6, NULL), live = begin_run(&plan, 3e6, pool);
    bool is_merged = merge_as(&at_once, 1500, "");
    for (size_t total = 1; total < 1500; total += 1 + total / 2)
        is_merged &= merge_as(&live, total, total == 8 ? "P1" : "");
    testOk(is_merged && merge_as(&live, 1500, "") &&
               are_same(&live.merged.uniques, &at_once.merged.uniques),
           "the answer depends neither on earlier ones nor on the threads");
    run roomy = merged_run(&plan, 1500, "");
    const double folded = score_of(&live, &live.merged.uniques, 0).error,
                 whole = score_of(&roomy, &roomy.merged.uniques, 0).error;
    testOk(live.merged.stills.merged > 1490 && folded < 1.2 * whole,
           "stills that are fitted once have an error of %.4f, and all together %.4f", folded,
           whole);
    testOk1(merge_as(&live, 1500, "P6322") && has_group(&live, "P 63 2 2", JF_DOUBTED));
    testOk(!merge_as(&live, 1500, "P3") && strstr(live.error.text, "no longer kept"), "%s",
           live.error.text);
    testOk(merge_as(&live, 1500, "") && are_same(&live.merged.uniques, &at_once.merged.uniques),
           "which loses nothing");
    end_run(&at_once), end_run(&live), end_run(&roomy);
    run low = begin_run(&plan, 3e6, NULL);
    jf_merger_expect(low.merger, &(jf_merge_settings){.space_group = "P3"});
    testOk(merge_as(&low, 400, "P3"), "a lower group that was expected serves");
    end_run(&low);
    jf_pool_destroy(pool);
}

static void test_bad_input(void)
{
    const still_plan plan = usual_still_plan("P63", hexagonal, 7);
    run own = begin_run(&plan, 1e9, NULL);
    make_still(&own.made, 0);
    testOk(jf_merger_begin_crystal(own.merger, &own.made.crystal, &own.error) &&
               jf_merger_add(own.merger, own.made.rows, 3, &own.error) && !merge_as(&own, 0, "") &&
               strstr(own.error.text, "reflections"),
           "%s", own.error.text);
    jf_observed_crystal sweep = own.made.crystal;
    sweep.model.scan.step = 1;
    testOk(!jf_merger_begin_crystal(own.merger, &sweep, &own.error) && merge_as(&own, 30, "") &&
               own.merged.stills.fates[0].outcome == JF_STILL_TOO_FEW &&
               own.merged.stills.merged == 30,
           "a sweep is refused, and more stills may follow");
    end_run(&own);
}

static double megabytes_used(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return (double)usage.ru_maxrss / 1000;
}

static void test_million(void)
{
    if (rounds(1) < 10) {
        testSkip(1, "a million stills need JF_TEST_ROUNDS=10");
        return;
    }
    const still_plan plan = usual_still_plan("P63", hexagonal, 8);
    run own = merged_run(&plan, 1000000, "");
    testOk(own.merged.stills.merged > 999000 && megabytes_used() < 400,
           "a million stills merge in %.0f MB, with an error of %.4f", megabytes_used(),
           score_of(&own, &own.merged.uniques, 0).error);
    end_run(&own);
}

MAIN(test_stills)
{
    testPlan(CHECKS);
    if (!jf_has_gemmi()) {
        testSkip(CHECKS, "this build has no gemmi");
        return testDone();
    }
    test_million();
    test_many();
    test_no_anomalous_signal();
    test_few(5, 2000);
    test_few(32, 2000);
    test_few(32, 150);
    test_noise(5, 80);
    test_noise(32, 4);
    test_noise(150, 1);
    test_groups();
    test_given();
    test_fates();
    test_states();
    test_little_memory();
    test_bad_input();
    return testDone();
}
