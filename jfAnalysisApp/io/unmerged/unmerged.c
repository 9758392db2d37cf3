#include <stdlib.h>

#include "io/unmerged/reading.h"
#include "model/like_axes.h"

/* How far a row's own angle may be from its batch, in degrees or in frames, and still count. */
#define MOST_STRAY 5.0
#define LEAST_SHARE 1e-4 /* a FRACTIONCALC below this says nothing */

/* As jf_mtz_row. All but the indices are optional, so that their lack can be explained. */
static const jf_mtz_column columns[] = {
    {"H", 0, false},           {"K", 0, false},    {"L", 0, false},
    {"M/ISYM", 0, true},       {"BATCH", 0, true}, {"I", 0, true},
    {"SIGI", 0, true},         {"IPR", 0, true},   {"SIGIPR", 0, true},
    {"FRACTIONCALC", 0, true}, {"ROT", 0, true},   {"MPART", 0, true},
    {"FLAG", 0, true}};
_Static_assert(sizeof(jf_mtz_row) == JF_COUNT(columns) * sizeof(float), "a row is its columns");

static bool check_rows(const jf_mtz *mtz, jf_error *error)
{
    const jf_mtz_row *rows = (const jf_mtz_row *)mtz->values;
    if (!mtz->row_count)
        return jf_fail(error, "the MTZ file has no reflections");
    if (isnan(rows[0].batch) && !mtz->batch_count)
        return jf_fail(error, "the MTZ file is already merged, and has no batches; merging needs "
                              "the unmerged reflections");
    for (const jf_mtz_row *row = rows; row < rows + mtz->row_count; row++) {
        if (!(row->batch >= 0 && row->batch <= JF_LAST_BATCH))
            return jf_fail(error, "the MTZ file is damaged: row %zu has no BATCH from 0 to %d",
                           (size_t)(row - rows) + 1, JF_LAST_BATCH);
        if (jf_largest_part(jf_vec(row->hkl[0], row->hkl[1], row->hkl[2])) > JF_MOST_INDEX)
            return jf_fail(error, "row %zu of the MTZ file has an index beyond the limit of %d",
                           (size_t)(row - rows) + 1, JF_MOST_INDEX);
    }
    return true;
}

static bool check_cell(const jf_mtz *mtz, jf_error *error)
{
    jf_basis axes;
    return jf_standard_axes(&mtz->cell, &axes) ||
           jf_fail(error, "the MTZ file has no possible unit cell");
}

static jf_observation observation_of(const jf_mtz_row *row, const jf_batch *batch,
                                     const jf_observed_crystal *crystal)
{
    const jf_scan *scan = &crystal->model.scan;
    const double middle = floorf(row->batch) - 0.5 - (double)crystal->first_frame;
    const double stray = remainder(row->angle - scan->start - middle * scan->step, 360);
    const bool has_angle = scan->step != 0 && fabs(stray) < MOST_STRAY * fmax(1, fabs(scan->step));
    const double z = has_angle ? middle + stray / scan->step : middle;
    const float share = row->fraction > LEAST_SHARE ? fminf(row->fraction, 1) : 1;
    const float undoing = scan->step == 0 ? share : 1; /* dials.export divides a still's sum too */
    return (jf_observation){
        .hkl = {(int16_t)row->hkl[0], (int16_t)row->hkl[1], (int16_t)row->hkl[2]},
        .sweep = (uint16_t)batch->crystal,
        .z = (float)fmin(fmax(z, 0), scan->frames),
        .partiality = share,
        .fitted = row->fitted,
        .summed = {row->summed.value * undoing, row->summed.sigma * undoing}};
}

/* Puts each crystal's rows together. */
static bool deal_rows(const jf_mtz *mtz, const jf_batches *batches, jf_unmerged *file,
                      jf_error *error)
{
    const jf_mtz_row *rows = (const jf_mtz_row *)mtz->values;
    if (!(file->ends = jf_allocate(file->count + 1, sizeof *file->ends, error)) ||
        !(file->rows = jf_allocate(mtz->row_count, sizeof *file->rows, error)))
        return false;
    for (size_t i = 0; i < batches->count; i++)
        file->ends[batches->all[i].crystal + 1] += batches->all[i].rows;
    for (size_t i = 1; i < file->count; i++)
        file->ends[i] += file->ends[i - 1];
    for (size_t i = 0; i < mtz->row_count; i++) {
        const jf_batch *batch = jf_batch_of(batches, &rows[i]);
        file->rows[file->ends[batch->crystal]++] =
            observation_of(&rows[i], batch, &file->crystals[batch->crystal]);
    }
    return true;
}

/* False for indices that the centring forbids, and for the origin. */
static bool reindex(jf_observation *row, const jf_basis *change)
{
    const jf_vec3 exact = jf_project(change, jf_vec(row->hkl[0], row->hkl[1], row->hkl[2]));
    const jf_vec3 whole = jf_nearest_whole(exact);
    row->hkl[0] = (int16_t)whole.x, row->hkl[1] = (int16_t)whole.y, row->hkl[2] = (int16_t)whole.z;
    return jf_largest_part(jf_subtract(exact, whole)) < 0.1 && jf_largest_part(whole) > 0 &&
           jf_largest_part(whole) <= JF_MOST_INDEX;
}

static void make_primitive(jf_unmerged *file, jf_centring centring)
{
    const jf_basis change = jf_primitive(&(jf_basis){{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}}, centring);
    for (size_t i = 0, row = 0; i < file->count; i++) {
        jf_lattice *lattice = &file->crystals[i].model.lattice;
        const jf_basis axes = jf_axes_of_lattice(lattice);
        *lattice = jf_lattice_of_axes(jf_primitive(&axes, centring), JF_CENTRING_P);
        for (; row < file->ends[i]; row++)
            if (reindex(&file->rows[row], &change))
                file->rows[file->row_count++] = file->rows[row];
        file->ends[i] = file->row_count;
    }
}

static bool take_all(jf_mtz_source *source, jf_unmerged *file, jf_error *error)
{
    jf_mtz *mtz = &source->mtz;
    if (!check_rows(mtz, error) || !check_cell(mtz, error) ||
        !(source->group = jf_space_group_create(mtz->space_group, error)))
        return false;
    file->left_out = jf_make_rows_whole((jf_mtz_row *)mtz->values, &mtz->row_count);
    if (!mtz->row_count)
        return jf_fail(error, "no reflection of the MTZ file is whole, unflagged, and has I or IPR "
                              "with a SIGI or SIGIPR above 0");
    if (!jf_split_batches(mtz, &source->batches, file, error) ||
        !deal_rows(mtz, &source->batches, file, error))
        return false;
    for (size_t i = 0, first = 0; i < file->count; first = file->ends[i++])
        jf_orient_crystal(&file->crystals[i], source, file->rows + first, file->ends[i] - first);
    make_primitive(file, jf_centring_of_letter(source->group->centring));
    file->left_out += mtz->row_count - file->row_count;
    return true;
}

bool jf_unmerged_read(const char *path, jf_unmerged *file, jf_error *error)
{
    jf_mtz_source source = {0};
    *file = (jf_unmerged){0};
    const bool read = jf_mtz_read(path, columns, JF_COUNT(columns), &source.mtz, error) &&
                      take_all(&source, file, error);
    jf_mtz_free(&source.mtz);
    jf_space_group_destroy(source.group);
    free(source.batches.all);
    if (!read)
        jf_unmerged_free(file);
    return read;
}

void jf_unmerged_free(jf_unmerged *file)
{
    free(file->crystals);
    free(file->ends);
    free(file->rows);
    *file = (jf_unmerged){0};
}
