/* jfanalyse merge on the public cases, with no setting but the limit, against DIALS's answers. */
#include <epicsUnitTest.h>
#include <stdlib.h>
#include <string.h>
#include <testMain.h>

#include "model/cell.h"
#include "support/files.h"
#include "support/jfanalyse.h"
#include "support/merging/merged_files.h"

#define SUMMARY "out/summary.json"

enum { SHELLS = 10, CHECKS_A_CASE = 3, CHECKS = 4 * CHECKS_A_CASE + 3, CHANGES = 19683 };

typedef struct sums {
    double n, x, y, xx, yy, xy;
} sums;

static int compare_indices(const void *one, const void *other)
{
    const merged_row *a = one, *b = other;
    for (int i = 0; i < 3; i++)
        if (a->hkl[i] != b->hkl[i])
            return a->hkl[i] > b->hkl[i] ? 1 : -1;
    return 0;
}

static const merged_row *find_mate(const merged_row *own, const jf_change *change,
                                   const jf_mtz *other, const jf_space_group *group)
{
    int32_t hkl[3];
    for (int i = 0; i < 3; i++)
        hkl[i] =
            (int32_t)jf_dot(jf_row(change->rows[i]), jf_vec(own->hkl[0], own->hkl[1], own->hkl[2]));
    jf_to_asymmetric_unit(group, hkl);
    const merged_row key = {.hkl = {(float)hkl[0], (float)hkl[1], (float)hkl[2]}};
    return bsearch(&key, other->values, other->row_count, sizeof key, compare_indices);
}

/* The mean over shells of equal volume. */
static double correlate(const jf_mtz *ours, const jf_basis *axes, const jf_change *change,
                        const jf_mtz *theirs, const jf_space_group *group)
{
    const jf_basis reciprocal = jf_reciprocal(axes);
    const double d_min = json_number(SUMMARY, "d_min");
    sums all[SHELLS] = {{0}};
    for (const merged_row *own = merged_rows(ours); own < merged_rows(ours) + ours->row_count;
         own++) {
        const jf_vec3 r = jf_combine(&reciprocal, jf_vec(own->hkl[0], own->hkl[1], own->hkl[2]));
        const merged_row *mate = find_mate(own, change, theirs, group);
        if (!mate)
            continue;
        sums *in = &all[(size_t)fmin(pow(jf_length(r) * d_min, 3) * SHELLS, SHELLS - 1)];
        const double x = own->mean, y = mate->mean;
        in->n++, in->x += x, in->y += y, in->xx += x * x, in->yy += y * y, in->xy += x * y;
    }
    double mean = 0;
    for (const sums *in = all; in < all + SHELLS; in++)
        mean += (in->n * in->xy - in->x * in->y) / SHELLS /
                sqrt((in->n * in->xx - in->x * in->x) * (in->n * in->yy - in->y * in->y));
    return mean;
}

/* Over every small change of axes that gives their cell. */
static double best_correlation(const char *reference)
{
    jf_error error;
    jf_basis axes, wanted;
    jf_mtz ours = read_merged("out/merged.mtz"), theirs = read_merged(reference);
    jf_space_group *group = jf_space_group_create(theirs.space_group, &error);
    if (!group || !jf_axes_of(&ours.cell, &axes, &error) ||
        !jf_axes_of(&theirs.cell, &wanted, &error))
        testAbort("%s", error.text);
    qsort(theirs.values, theirs.row_count, sizeof(merged_row), compare_indices);
    double best = 0;
    for (int number = 0; number < CHANGES; number++) {
        jf_change change;
        for (int i = 0, rest = number; i < 9; i++, rest /= 3)
            change.rows[i / 3][i % 3] = rest % 3 - 1;
        const jf_basis changed = jf_changed(&axes, &change);
        if (jf_volume(&changed) > 1 && jf_cell_difference(&changed, &wanted) < 2)
            best = fmax(best, correlate(&ours, &axes, &change, &theirs, group));
    }
    jf_space_group_destroy(group);
    jf_mtz_free(&ours), jf_mtz_free(&theirs);
    return best;
}

static double reference_figure(const char *name, bool is_source_group, const char *key)
{
    char keys[64];
    snprintf(keys, sizeof keys, "overall%s/%s", is_source_group ? "_in_source_group" : "", key);
    return json_number(data_path("merge_%s/reference.json", name).text, keys);
}

/* `groups` has each name that is right, between bars. */
static void test_case(const char *name, const char *groups)
{
    char limit[32], found[JF_TEXT_SIZE * 4];
    snprintf(limit, sizeof limit, "MergeDMin=%.4f", reference_figure(name, false, "d_min") - 1e-4);
    const program_outcome outcome =
        jfanalyse("merge", data_path("merge_%s/unmerged.mtz", name).text, limit, "--out", "out");
    if (outcome.status != 0)
        testAbort("%s", outcome.errors);
    snprintf(found, sizeof found, "|%.20s|", json_text(SUMMARY, "space_group").text);
    testOk(strstr(groups, found) != NULL, "%s is in %s", name, found);

    const bool is_source = strcmp(name, "brap") == 0 && found[3] == '2';
    const double correlation = best_correlation(
        data_path("merge_%s/merged%s.mtz", name, is_source ? "_source_group" : "").text);
    const bool is_noisy = strcmp(name, "quartz_ed") == 0;
    if (is_noisy) {
        testOk(correlation > 0.968,
               "it is nearer to DIALS's than their own sigmas would leave them");
        testTodoBegin("a known miss: see docs/merging.md");
    }
    testOk(correlation >= 0.99, "it correlates with DIALS's at %.4f", correlation);
    if (is_noisy)
        testTodoEnd();

    const double r = json_number(SUMMARY, "r_meas") / reference_figure(name, is_source, "r_meas");
    const double kept = json_number(SUMMARY, "n_obs") / reference_figure(name, is_source, "n_obs");
    testOk(r <= 1.03 && kept >= 0.98, "with %.3f of its Rmeas, and %.3f of its observations", r,
           kept);
}

static void test_cases(void)
{
    test_case("hypf", "|R 3 2:H|");
    testOk(json_number(SUMMARY, "bad_frames/0/frame") == 73 &&
               isnan(json_number(SUMMARY, "bad_frames/1/frame")),
           "its faulty frame is found, and no other");
    test_case("brap", "|P 21 21 21|P 4 2 2|");
    testOk(strcmp(json_text(SUMMARY, "laue_group_certainty").text, "close") == 0,
           "which is called close");
    test_case("cysteine", "|P 21 21 21|");
    test_case("quartz_ed", "|P 3 2 1|P 31 2 1|P 32 2 1|");
}

MAIN(test_merge_public)
{
    testPlan(jf_has_gemmi() ? with_data(CHECKS) : 1);
    if (!jf_has_gemmi()) {
        testSkip(1, "this build has no gemmi");
    } else if (have_data()) {
        enter_scratch_folder();
        test_cases();
    }
    return testDone();
}
