/* The reader of unmerged MTZ files, on the forms in which programs write them. */
#include <epicsUnitTest.h>
#include <stdlib.h>
#include <string.h>
#include <testMain.h>

#include "io/unmerged/unmerged.h"
#include "model/like_axes.h"
#include "support/contents.h"
#include "support/files.h"
#include "support/merging/mtz_rows.h"

enum { CHECKS = 28, PUBLIC_CHECKS = 4, PARTIAL = 256 };

static sweep_rows simulate(const char *group, jf_unit_cell cell, uint32_t sweeps, double step)
{
    sweep_plan plan = usual_sweep_plan(group, cell, 3);
    plan.sweeps = sweeps, plan.start = 340, plan.range = 40, plan.step = step;
    plan.d_min = 4, plan.cell_error = 0;
    return make_sweep_rows(&plan);
}

/* It frees the MTZ. */
static jf_unmerged read_back(jf_mtz *mtz)
{
    jf_unmerged file;
    jf_error error;
    write_mtz("rows.mtz", mtz);
    jf_mtz_free(mtz);
    if (!jf_unmerged_read(scratch_path("rows.mtz").text, &file, &error))
        testDiag("%s", error.text);
    return file;
}

/* In 1/Å, at an angle of 0: along the beam, along the axis and across both. */
static jf_vec3 point_of(const jf_sweeps *sweeps, size_t place)
{
    const jf_observation *row = &sweeps->rows[place];
    const jf_model *model = &sweeps->crystals[row->sweep].model;
    const jf_basis axes = jf_axes_of_lattice(&model->lattice), reciprocal = jf_reciprocal(&axes);
    const jf_basis frame = {
        {model->geometry.beam, model->axis, jf_cross(model->geometry.beam, model->axis)}};
    return jf_project(&frame,
                      jf_combine(&reciprocal, jf_vec(row->hkl[0], row->hkl[1], row->hkl[2])));
}

/* That nearly each row is the reflection that was made, in its place, on a primitive lattice. */
static void check_same(jf_mtz *mtz, const sweep_rows *made, double frames, const char *what)
{
    jf_unmerged file = read_back(mtz);
    const jf_sweeps found = jf_sweeps_of_unmerged(&file), *due = &made->sweeps;
    bool is_same = found.count == due->count && found.row_count == due->row_count;
    size_t wrong = 0;
    for (size_t i = 0; is_same && i < found.count; i++) {
        const jf_basis axes = jf_axes_of_lattice(&found.crystals[i].model.lattice);
        is_same = found.crystals[i].has_orientation &&
                  fabs(jf_volume(&axes) / jf_volume(&made->reduced) - 1) < 1e-4;
    }
    for (size_t i = 0; is_same && i < found.row_count; i++)
        wrong += jf_length(jf_subtract(point_of(&found, i), point_of(due, i))) > 1e-3 ||
                 fabsf(found.rows[i].z - due->rows[i].z) > frames ||
                 found.rows[i].fitted.value != due->rows[i].fitted.value;
    testOk(is_same && wrong <= found.row_count / 100, "%s: %zu sweeps, and %zu of %zu rows wrong",
           what, found.count, wrong, found.row_count);
    jf_unmerged_free(&file);
}

static void test_groups(void)
{
    static const struct {
        const char *group;
        jf_unit_cell cell;
    } crystals[] = {{"P 1", {30, 35, 40, 80, 95, 105}},    {"C 2", {60, 35, 40, 90, 105, 90}},
                    {"I 1 2 1", {50, 35, 45, 90, 97, 90}}, {"F 4 3 2", {60, 60, 60, 90, 90, 90}},
                    {"R 3:H", {50, 50, 70, 90, 90, 120}},  {"P 61 2 2", {35, 35, 50, 90, 90, 120}}};
    for (size_t i = 0; i < JF_COUNT(crystals); i++) {
        sweep_rows made = simulate(crystals[i].group, crystals[i].cell, 2, 1);
        jf_mtz mtz = mtz_of_sweeps(&made);
        check_same(&mtz, &made, 0.001, crystals[i].group);
        free_sweep_rows(&made);
    }
}

static void test_headers(const sweep_rows *made)
{
    jf_mtz mtz = mtz_of_sweeps(made);
    for (size_t i = 0; i < mtz.batch_count; i++)
        memset(mtz.batches[i].values.u, 0, sizeof mtz.batches[i].values.u);
    check_same(&mtz, made, 0.001, "headers with no orientation");

    mtz = mtz_of_sweeps(made);
    for (size_t i = 0; i < mtz.batch_count; i++)
        for (int j = 0; j < 3; j++)
            mtz.batches[i].values.scan_axis[j] *= -1;
    check_same(&mtz, made, 0.001, "headers with the axis reversed");

    mtz = mtz_of_sweeps(made);
    for (size_t i = 0; i < mtz.batch_count; i++) {
        mtz.batches[i].values.phi_start = fmodf(mtz.batches[i].values.phi_start, 360);
        mtz.batches[i].values.phi_end = fmodf(mtz.batches[i].values.phi_end, 360);
    }
    check_same(&mtz, made, 0.001, "angles that wrap at 360");

    mtz = mtz_of_sweeps(made);
    mtz.batch_count = 0;
    check_same(&mtz, made, 0.2, "no headers, but ROT");

    mtz = mtz_of_sweeps(made);
    for (size_t i = 0; i < mtz.row_count; i++)
        rows_of_mtz(&mtz)[i].rot = NAN;
    check_same(&mtz, made, 0.5, "no ROT");

    mtz = mtz_of_sweeps(made);
    for (mtz_row *row = rows_of_mtz(&mtz); row < rows_of_mtz(&mtz) + mtz.row_count; row++)
        row->symmetry = fmodf(row->symmetry + 1, 8) + 1;
    check_same(&mtz, made, 0.001, "an M/ISYM for another order of the operators");
}

static void test_splitting(const sweep_rows *made)
{
    const uint32_t frames = made->sweeps.crystals->model.scan.frames;
    jf_mtz mtz = mtz_of_sweeps(made);
    for (size_t i = 0; i < mtz.batch_count; i++)
        mtz.batches[i].number = (int32_t)i + 1;
    for (mtz_row *row = rows_of_mtz(&mtz); row < rows_of_mtz(&mtz) + mtz.row_count; row++)
        row->batch -= row->batch > BATCHES_A_SWEEP ? (float)(BATCHES_A_SWEEP - frames) : 0;
    check_same(&mtz, made, 0.001, "sweeps with no gap in their batches");

    mtz = mtz_of_sweeps(made);
    size_t kept = 0;
    mtz.batch_count -= 3;
    memmove(mtz.batches + 10, mtz.batches + 13, (mtz.batch_count - 10) * sizeof *mtz.batches);
    for (size_t i = 0; i < mtz.row_count; i++)
        if (fabsf(rows_of_mtz(&mtz)[i].batch - 12) > 1)
            rows_of_mtz(&mtz)[kept++] = rows_of_mtz(&mtz)[i];
    mtz.row_count = kept;
    jf_unmerged file = read_back(&mtz);
    testOk(file.count == 2 && file.crystals[0].model.scan.frames == frames &&
               file.crystals[1].first_frame == BATCHES_A_SWEEP,
           "batches that were taken out leave their sweep whole");
    jf_unmerged_free(&file);
}

static void test_lacking(const sweep_rows *made)
{
    jf_mtz mtz = mtz_of_sweeps(made);
    for (size_t i = 0; i < mtz.batch_count; i++)
        memset(&mtz.batches[i].values, 0, sizeof mtz.batches[i].values);
    for (size_t i = 0; i < mtz.row_count; i++)
        rows_of_mtz(&mtz)[i].rot = NAN;
    jf_unmerged file = read_back(&mtz);
    testOk(file.count == 2 && !file.crystals->has_orientation && !file.crystals->model.has_scan &&
               file.crystals->model.scan.step != 0,
           "with no angles at all, sweeps have no scan or orientation");
    jf_unmerged_free(&file);

    mtz = mtz_of_sweeps(made);
    mtz_row *rows = rows_of_mtz(&mtz);
    rows[0].sig_ipr = 0, rows[1].i = NAN, rows[2].sig_i = rows[2].sig_ipr = -1;
    rows[3].i = rows[3].ipr = INFINITY, rows[4].flag = 32, rows[5].flag = 16;
    file = read_back(&mtz);
    testOk(file.left_out == 4 && file.rows[0].fitted.sigma == 0 && file.rows[0].summed.sigma > 0 &&
               file.rows[1].summed.sigma == 0 && file.rows[1].fitted.sigma > 0,
           "a faulty estimate is lacking, and a flagged row or one with neither is left out");
    jf_unmerged_free(&file);
}

/* Each reflection in three parts, as MOSFLM has them, some of which are beyond the sweep's ends. */
static size_t split_into_parts(jf_mtz *mtz, uint32_t frames, double *whole_sum)
{
    const size_t count = mtz->row_count;
    mtz_row *wholes = must_allocate(count * sizeof *wholes);
    size_t cut = 0;
    memcpy(wholes, mtz->values, count * sizeof *wholes);
    mtz->row_count = 0;
    for (const mtz_row *whole = wholes; whole < wholes + count; whole++) {
        const size_t before = mtz->row_count;
        for (int i = 2; i >= 0; i--) {
            mtz_row part = *whole;
            part.fraction = i == 1 ? 0.5F : 0.25F, part.part = (float)(301 + i);
            part.batch += (float)(i - 1), part.symmetry += PARTIAL;
            part.ipr *= part.fraction, part.sig_ipr = sqrtf(part.fraction);
            if (fmodf(part.batch - 1, BATCHES_A_SWEEP) < (float)frames && part.batch > 0)
                rows_of_mtz(mtz)[mtz->row_count++] = part;
        }
        cut += mtz->row_count - before < 3;
        *whole_sum += mtz->row_count - before < 3 ? 0 : whole->ipr;
    }
    free(wholes);
    return cut;
}

static void test_partials(const sweep_rows *made)
{
    jf_mtz mtz = mtz_of_sweeps(made);
    double due = 0, sum = 0, worst_sigma = 0;
    const size_t cut = split_into_parts(&mtz, made->sweeps.crystals->model.scan.frames, &due);
    jf_unmerged file = read_back(&mtz);
    for (size_t i = 0; i < file.row_count; i++) {
        sum += file.rows[i].fitted.value;
        worst_sigma = fmax(worst_sigma, fabsf(file.rows[i].fitted.sigma - 1));
    }
    testOk(cut > 0 && file.left_out == cut && file.row_count + cut == made->sweeps.row_count,
           "parts are joined, and the %zu reflections that lack one are left out", cut);
    testOk(fabs(sum / due - 1) < 1e-5 && worst_sigma < 1e-5, "their counts and variances add up");
    jf_unmerged_free(&file);
}

/* As dials.export writes stills: each batch lies its own way, and has no width. */
static void test_stills(const sweep_rows *made)
{
    jf_mtz mtz = mtz_of_sweeps(made);
    for (size_t i = 0; i < mtz.batch_count; i++) {
        jf_mtz_batch *batch = &mtz.batches[i];
        batch->values.phi_start = batch->values.phi_end = 0;
        for (int j = 0; j < 6 && i % 2; j++)
            batch->values.u[j / 3][j % 3] *= -1;
    }
    const size_t batches = mtz.batch_count;
    const float counts = rows_of_mtz(&mtz)->i;
    rows_of_mtz(&mtz)->i *= 4, rows_of_mtz(&mtz)->fraction = 0.25F;
    jf_unmerged file = read_back(&mtz);
    testOk(file.count == batches && file.crystals->model.scan.step == 0 &&
               file.rows->summed.value == counts,
           "batches that do not turn are %zu stills, with the counts that were recorded",
           file.count);
    jf_unmerged_free(&file);
}

static void check_refusal(jf_mtz *mtz, const char *words)
{
    jf_unmerged file;
    jf_error error;
    write_mtz("bad.mtz", mtz);
    jf_mtz_free(mtz);
    check_refused(jf_unmerged_read(scratch_path("bad.mtz").text, &file, &error), &error, words,
                  "refused");
}

static void test_refusals(const sweep_rows *made)
{
    jf_mtz mtz = mtz_of_sweeps(made);
    mtz.row_count = 0;
    check_refusal(&mtz, "has no reflections");
    mtz = mtz_of_sweeps(made);
    rows_of_mtz(&mtz)[6].batch = NAN;
    check_refusal(&mtz, "row 7 has no BATCH");
    mtz = mtz_of_sweeps(made);
    rows_of_mtz(&mtz)[0].hkl[0] = 3000;
    check_refusal(&mtz, "beyond the limit of 2047");
    mtz = mtz_of_sweeps(made);
    for (size_t i = 0; i < mtz.row_count; i++)
        rows_of_mtz(&mtz)[i].sig_i = rows_of_mtz(&mtz)[i].sig_ipr = 0;
    check_refusal(&mtz, "SIGI");
    mtz = mtz_of_sweeps(made);
    for (size_t i = 0; i < mtz.row_count; i++)
        rows_of_mtz(&mtz)[i].batch = (float)(5000 + 20 * (i - i % 2) + i % 2),
        rows_of_mtz(&mtz)[i].rot = NAN;
    check_refusal(&mtz, "more than the 256 sweeps");
}

static void test_public(void)
{
    static const struct {
        const char *name;
        size_t sweeps, rows;
    } cases[PUBLIC_CHECKS] = {
        {"hypf", 1, 22001}, {"brap", 1, 4287}, {"cysteine", 4, 11827}, {"quartz_ed", 1, 1451}};
    for (size_t i = 0; i < JF_COUNT(cases); i++) {
        jf_unmerged file;
        jf_error error;
        size_t oriented = 0;
        jf_unmerged_read(data_path("merge_%s/unmerged.mtz", cases[i].name).text, &file, &error);
        for (size_t j = 0; j < file.count; j++)
            oriented += file.crystals[j].has_orientation;
        testOk(oriented == cases[i].sweeps && file.row_count == cases[i].rows,
               "%s has %zu rows in %zu oriented sweeps", cases[i].name, file.row_count, oriented);
        jf_unmerged_free(&file);
    }
}

MAIN(test_unmerged)
{
    const jf_unit_cell cell = {35, 42, 50, 90, 90, 90};
    testPlan(jf_has_gemmi() ? CHECKS - PUBLIC_CHECKS + with_data(PUBLIC_CHECKS) : 1);
    if (!jf_has_gemmi()) {
        testSkip(1, "this build has no gemmi");
        return testDone();
    }
    sweep_rows made = simulate("P 21 21 21", cell, 2, 0.5);
    test_groups();
    test_headers(&made);
    test_splitting(&made);
    test_lacking(&made);
    test_partials(&made);
    test_stills(&made);
    test_refusals(&made);
    free_sweep_rows(&made);
    if (have_data())
        test_public();
    return testDone();
}
