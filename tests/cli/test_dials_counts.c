/* Whole reflections against DIALS's on the public frames, from `jfanalyse process` with no setting.
 * They are paired by position, since the two programs' axes need not be the same. */
#include <epicsUnitTest.h>
#include <math.h>
#include <stdlib.h>
#include <testMain.h>

#include "support/contents.h"
#include "support/files.h"
#include "support/jfanalyse.h"
#include "support/refl_columns.h"

enum { QUARTERS = 4, SUMMED = 1 << 8, FITTED = 1 << 9 };
static const double strong = 10; /* DIALS's I/σ */
static const double near_pixels = 4;

typedef struct ours {
    jf_number_list places, boxes, flags, sums, fits, shares;
} ours;

/* One of DIALS's strong reflections. */
typedef struct pair {
    double inverse_d, theirs, summed, fitted; /* ours are NaN if there are none */
} pair;

typedef struct ratio {
    double ours, theirs;
} ratio;

static size_t nearest_row(const ours *own, const csv *table, size_t row)
{
    const double x = csv_number(table, row, "x"), y = csv_number(table, row, "y");
    const double first = csv_number(table, row, "z0"), end = csv_number(table, row, "z1");
    double least = near_pixels;
    size_t nearest = SIZE_MAX;
    for (size_t i = 0; i < own->flags.count; i++) {
        const double *place = own->places.values + 3 * i, *box = own->boxes.values + 6 * i;
        const double distance = hypot(place[0] - x, place[1] - y);
        if (distance < least && box[4] < end && box[5] > first)
            least = distance, nearest = i;
    }
    return nearest;
}

/* With nothing of ours. */
static pair pair_for(const jf_geometry *geometry, const csv *table, size_t row)
{
    const jf_ray ray = jf_pixel_to_ray(geometry, csv_number(table, row, "x"),
                                       csv_number(table, row, "y"), JF_AT_DEPTH);
    return (pair){jf_length(jf_subtract(ray.direction, geometry->beam)) / geometry->wavelength,
                  csv_number(table, row, "intensity"), NAN, NAN};
}

static bool is_strong(const csv *table, size_t row)
{
    return csv_number(table, row, "intensity") > strong * csv_number(table, row, "sigma");
}

/* The file has a fit as if it were whole, and a sum as it was recorded. */
static pair pair_of(const ours *own, const jf_geometry *geometry, const csv *table, size_t row)
{
    const size_t i = nearest_row(own, table, row);
    const unsigned flags = i == SIZE_MAX ? 0 : (unsigned)own->flags.values[i];
    pair made = pair_for(geometry, table, row);
    made.summed = flags & SUMMED ? own->sums.values[i] : NAN;
    made.fitted = flags & FITTED ? own->fits.values[i] * own->shares.values[i] : NAN;
    return made;
}

static bool is_same_reflection(const csv *own, size_t one, size_t other)
{
    return csv_number(own, one, "h") == csv_number(own, other, "h") &&
           csv_number(own, one, "k") == csv_number(own, other, "k") &&
           csv_number(own, one, "l") == csv_number(own, other, "l");
}

/* The frames' own lists, added up. They have no fit, so the sum stands for it too. */
static pair pair_of_frames(const csv *own, const jf_geometry *geometry, const csv *table,
                           size_t row)
{
    pair made = pair_for(geometry, table, row);
    size_t first = 0;
    while (first < own->rows &&
           hypot(csv_number(own, first, "x") - csv_number(table, row, "x"),
                 csv_number(own, first, "y") - csv_number(table, row, "y")) >= near_pixels)
        first++;
    if (first == own->rows)
        return made;
    made.summed = 0;
    for (size_t i = 0; i < own->rows; i++)
        made.summed += is_same_reflection(own, i, first) ? csv_number(own, i, "intensity") : 0;
    made.fitted = made.summed;
    return made;
}

static void add_to(ratio *sums, double own, double theirs)
{
    if (!isnan(own))
        sums->ours += own, sums->theirs += theirs;
}

static bool is_within_limits(ratio sums)
{
    return sums.ours >= 0.95 * sums.theirs && sums.ours <= 1.08 * sums.theirs && sums.theirs > 0;
}

static void check_quarter(const char *name, const pair *pairs, size_t count, double from, double to)
{
    ratio summed = {0}, fitted = {0};
    int all = 0, measured = 0;
    for (const pair *each = pairs; each < pairs + count; each++) {
        if (each->inverse_d < from || each->inverse_d > to)
            continue;
        all++, measured += !isnan(each->summed) || !isnan(each->fitted);
        add_to(&summed, each->summed, each->theirs);
        add_to(&fitted, each->fitted, each->theirs);
    }
    testOk(all == 0 || (is_within_limits(summed) && is_within_limits(fitted)),
           "%s, %.2f to %.2f A: %d of %d, whose sums hold %.3f of DIALS's counts, and fits %.3f",
           name, 1 / from, 1 / to, measured, all, summed.ours / summed.theirs,
           fitted.ours / fitted.theirs);
}

static void check_pairs(const char *name, const pair *pairs, size_t count)
{
    double least = INFINITY, most = 0;
    size_t measured = 0;
    for (const pair *each = pairs; each < pairs + count; each++) {
        least = fmin(least, each->inverse_d), most = fmax(most, each->inverse_d);
        measured += !isnan(each->summed) || !isnan(each->fitted);
    }
    testOk(count > 0 && 10 * measured >= 9 * count,
           "%s: %zu of DIALS's %zu strong reflections are measured", name, measured, count);
    for (int i = 0; i < QUARTERS; i++)
        check_quarter(name, pairs, count, least + (most - least) * i / QUARTERS,
                      most - (most - least) * (QUARTERS - 1 - i) / QUARTERS);
}

static void compare(const char *name, const char *folder)
{
    const jf_geometry geometry =
        read_reference_model(data_path("%s/geometry.json", name).text).geometry;
    const ours own = {refl_column(folder, "xyzcal.px"),
                      refl_column(folder, "bbox"),
                      refl_column(folder, "flags"),
                      refl_column(folder, "intensity.sum.value"),
                      refl_column(folder, "intensity.prf.value"),
                      refl_column(folder, "partiality")};
    csv table = csv_read(data_path("%s/integrated.csv", name).text);
    pair *pairs = must_allocate(table.rows * sizeof *pairs);
    size_t count = 0;
    for (size_t row = 0; row < table.rows; row++)
        if (is_strong(&table, row))
            pairs[count++] = pair_of(&own, &geometry, &table, row);
    check_pairs(name, pairs, count);
    free(pairs), csv_free(&table);
    free(own.places.values), free(own.boxes.values), free(own.flags.values);
    free(own.sums.values), free(own.fits.values), free(own.shares.values);
}

static void test_case(const char *name)
{
    const test_path folder = scratch_path("%s", name);
    const program_outcome outcome =
        jfanalyse("process", data_path("%s/frames.h5", name).text, "--out", folder.text);
    if (outcome.status != 0)
        testAbort("%s", outcome.errors);
    compare(name, folder.text);
}

/* Its few spots understate the mosaicity, and are too far apart for two to be confused. */
static void test_frames_of(const char *name)
{
    const program_outcome outcome =
        jfanalyse("run", data_path("%s/frames.h5", name).text, "IndexMode=AnyCell",
                  "IntegrateEnable=Enable", "--out", scratch_path("frames").text);
    if (outcome.status != 0)
        testAbort("%s", outcome.errors);
    const jf_geometry geometry =
        read_reference_model(data_path("%s/geometry.json", name).text).geometry;
    csv table = csv_read(data_path("%s/integrated.csv", name).text);
    csv own = csv_read(scratch_path("frames/integrated.csv").text);
    pair *pairs = must_allocate(table.rows * sizeof *pairs);
    size_t count = 0;
    for (size_t row = 0; row < table.rows; row++)
        if (is_strong(&table, row))
            pairs[count++] = pair_of_frames(&own, &geometry, &table, row);
    check_pairs("frame by frame", pairs, count);
    free(pairs), csv_free(&table), csv_free(&own);
}

MAIN(test_dials_counts)
{
    static const char *const cases[] = {"insulin_p300k_rotation", "thaumatin_p6m_stills",
                                        "cysteine_p2m_rotation", "thaumatin_e16m_single"};
    testPlan(with_data((JF_COUNT(cases) + 1) * (1 + QUARTERS)));
    if (!have_data())
        return testDone();
    for (size_t i = 0; i < JF_COUNT(cases); i++)
        test_case(cases[i]);
    test_frames_of("cysteine_p2m_rotation");
    return testDone();
}
