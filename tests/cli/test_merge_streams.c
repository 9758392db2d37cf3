/* jfanalyse merge on the public streams. Needs xz. */
#include <epicsUnitTest.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <testMain.h>

#include "support/files.h"
#include "support/jfanalyse.h"
#include "support/merging/merged_files.h"

enum { CHECKS = 7, SHELLS = 10, REACH = 54 };
static const double edge = 105.456, d_min = 2; /* Å */
/* Of a plain mean over all shells together, with the ambiguity resolved. By shell it is less. */
static const double plain_cc_half = 0.305;

typedef struct sums {
    double n, x, y, xx, yy, xy;
} sums;

/* Also writes every other chunk to 0.stream, and the rest to 1.stream. */
static bool unpack(void)
{
    const char *script = "xz -dc \"$0\" >all.stream && "
                         "awk '/Begin chunk/ { n++ } n { print >(n % 2 \".stream\") }' all.stream";
    const test_path packed = data_path("stills_cpv17_stream/data.stream.xz");
    return run_program("/bin/sh", (const char *const[]){"sh", "-c", script, packed.text, NULL}) ==
           0;
}

/* Of the crystals whose two correlations clearly differ. Only the split matters. */
static double share_indexed_right(const char *path)
{
    csv ours = csv_read(path),
        theirs = csv_read(data_path("stills_cpv17_stream/crystals.csv").text);
    double clear = 0, alike = 0;
    for (size_t i = 0; i < theirs.rows && ours.rows == theirs.rows; i++)
        if (fabs(csv_number(&theirs, i, "cc_as_indexed") - csv_number(&theirs, i, "cc_reindexed")) >
            0.15)
            clear++, alike +=
                     csv_number(&ours, i, "indexing") == csv_number(&theirs, i, "reindex_cosym");
    csv_free(&ours), csv_free(&theirs);
    return fmax(alike, clear - alike) / clear;
}

/* The same for all that m-3 makes alike. */
static size_t place_of(const float hkl[3], bool is_reindexed)
{
    const size_t index[3] = {(size_t)fabsf(hkl[is_reindexed]), (size_t)fabsf(hkl[!is_reindexed]),
                             (size_t)fabsf(hkl[2])};
    size_t place = 0;
    for (int i = 0; i < 3; i++)
        place = JF_MAX(place, (index[i] * REACH + index[(i + 1) % 3]) * REACH + index[(i + 2) % 3]);
    return place;
}

/* The mean over shells. */
static double correlate(const jf_mtz *one, const jf_mtz *other, bool is_reindexed)
{
    static float values[REACH * REACH * REACH];
    sums shells[SHELLS] = {{0}};
    memset(values, 0, sizeof values);
    for (const merged_row *row = merged_rows(other); row < merged_rows(other) + other->row_count;
         row++)
        values[place_of(row->hkl, is_reindexed)] = row->mean;
    for (const merged_row *row = merged_rows(one); row < merged_rows(one) + one->row_count; row++) {
        const double x = row->mean, y = values[place_of(row->hkl, false)];
        const double share = hypotf(hypotf(row->hkl[0], row->hkl[1]), row->hkl[2]) * d_min / edge;
        sums *s = &shells[JF_MIN((int)(SHELLS * share * share * share), SHELLS - 1)];
        if (y != 0)
            s->n++, s->x += x, s->y += y, s->xx += x * x, s->yy += y * y, s->xy += x * y;
    }
    double total = 0;
    for (const sums *s = shells; s < shells + SHELLS; s++)
        total += (s->n * s->xy - s->x * s->y) /
                 sqrt((s->n * s->xx - s->x * s->x) * (s->n * s->yy - s->y * s->y));
    return total / SHELLS;
}

static double cc_between_runs(void)
{
    if (jfanalyse("merge", "0.stream", "MergeDMin=2", "--out", "even").status != 0 ||
        jfanalyse("merge", "1.stream", "MergeDMin=2", "--out", "odd").status != 0)
        return NAN;
    jf_mtz even = read_merged("even/merged.mtz"), odd = read_merged("odd/merged.mtz");
    const double best = fmax(correlate(&even, &odd, false), correlate(&even, &odd, true));
    jf_mtz_free(&even), jf_mtz_free(&odd);
    return best;
}

static double mean_cc_half(const char *path)
{
    csv shells = csv_read(path);
    double mean = 0;
    for (size_t i = 0; i < shells.rows; i++)
        mean += csv_number(&shells, i, "cc_half") / (double)shells.rows;
    csv_free(&shells);
    return mean;
}

static bool has_group(program_outcome outcome, const char *summary, const char *name)
{
    return outcome.status == 0 && strcmp(json_text(summary, "space_group").text, name) == 0;
}

static void test_streams(void)
{
    testOk(has_group(jfanalyse("merge", "all.stream", "MergeDMin=2", "--out", "found"),
                     "found/summary.json", "I 2 3"),
           "polyhedrin is I 2 3");
    testOk(has_group(
               jfanalyse("merge", "all.stream", "MergeDMin=2", "SpaceGroup=I23", "--out", "given"),
               "given/summary.json", "I 2 3"),
           "also when that is given");
    const double right = fmin(share_indexed_right("found/merge_crystals.csv"),
                              share_indexed_right("given/merge_crystals.csv"));
    testOk(right >= 0.95, "%.1f%% of the clear crystals are indexed as DIALS has them",
           100 * right);
    const double apart = cc_between_runs(), reported = mean_cc_half("found/merge_shells.csv");
    testOk(apart > plain_cc_half + 0.15, "halves that are merged apart correlate by %.3f", apart);
    testOk(fabs(reported - apart) < 0.04, "which CC1/2 reports as %.3f", reported);
    testOk1(json_number("found/summary.json", "completeness") > 0.98);
    testOk(has_group(jfanalyse("merge", data_path("stills_5ht2b_stream/data.stream").text,
                               "MergeDMin=3", "--out", "few"),
                     "few/summary.json", "C 2 2 21"),
           "32 crystals of 5-HT2B are merged in C 2 2 21");
}

MAIN(test_merge_streams)
{
    testPlan(with_data(CHECKS));
    if (!have_data())
        return testDone();
    enter_scratch_folder();
    if (jf_has_gemmi() && unpack())
        test_streams();
    else
        testSkip(CHECKS, "there is no gemmi, or no xz");
    return testDone();
}
