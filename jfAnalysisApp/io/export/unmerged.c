/* The unmerged MTZ file of some sweeps: in P1, sorted, with a batch for each frame. */
#include <stdlib.h>
#include <string.h>

#include "io/export/mtz.h"
#include "io/export/writers.h"

#define SAME_WAVELENGTH 1e-4 /* Å */

enum { BATCH_ROUNDING = 100, BATCH_BITS = 20, INDEX_BITS = 14 };
enum { ROTATION_DATA = 2 };

static const jf_mtz_column columns[] = {{"H", 'H', false},      {"K", 'H', false},
                                        {"L", 'H', false},      {"M/ISYM", 'Y', false},
                                        {"BATCH", 'B', false},  {"I", 'J', false},
                                        {"SIGI", 'Q', false},   {"IPR", 'J', false},
                                        {"SIGIPR", 'Q', false}, {"FRACTIONCALC", 'R', false},
                                        {"XDET", 'R', false},   {"YDET", 'R', false},
                                        {"ROT", 'R', false},    {"LP", 'R', false},
                                        {"QE", 'R', false},     {"FLAG", 'I', false}};

enum { COLUMNS = JF_COUNT(columns), SORTED_COLUMNS = 5 };

typedef struct sort_key {
    uint64_t order;
    size_t row;
} sort_key;

static bool is_usable(const jf_whole_reflection *row)
{
    jf_estimate any;
    return row->partiality >= JF_LEAST_PARTIALITY && jf_estimate_of(row, JF_WHOLE_FITTED, &any);
}

size_t jf_count_unmerged(const jf_measurements *sweeps)
{
    size_t count = 0;
    for (const jf_measurement *own = sweeps->each; own < sweeps->each + sweeps->count; own++)
        for (size_t i = 0; i < own->crystal->reflections; i++)
            count += is_usable(&own->reflections[i]);
    return count;
}

static void put_vector(float into[3], const jf_basis *frame, jf_vec3 v)
{
    const jf_vec3 seen = jf_project(frame, v);
    into[0] = (float)seen.x, into[1] = (float)seen.y, into[2] = (float)seen.z;
}

/* U turns Busing and Levy's frame, with a* along x and c along z, into place at an angle of 0. */
static void put_crystal(jf_mtz_batch *batch, const jf_basis *frame, const jf_basis *axes)
{
    const jf_unit_cell cell = jf_cell_of(axes);
    const double numbers[] = {cell.a, cell.b, cell.c, cell.alpha, cell.beta, cell.gamma};
    const jf_vec3 x = jf_unit(jf_reciprocal(axes).v[0]), z = jf_unit(axes->v[2]);
    for (int i = 0; i < 6; i++)
        batch->values.cell[i] = (float)numbers[i];
    put_vector(batch->values.u[0], frame, x);
    put_vector(batch->values.u[1], frame, jf_cross(z, x));
    put_vector(batch->values.u[2], frame, z);
}

static jf_mtz_batch batch_of(const jf_measurement *own, uint32_t image)
{
    const jf_geometry *geometry = &own->model.geometry;
    const jf_basis frame = jf_cambridge_frame(&own->model),
                   axes = jf_measurement_axes_at(own, image + 0.5);
    jf_mtz_batch batch = {
        .flags = {.words = 185,
                  .integers = 29,
                  .reals = 156,
                  .crystal = 1,
                  .data_type = ROTATION_DATA,
                  .scan_axis = 1,
                  .axes = 1,
                  .detectors = 1},
        .values = {.mosaicity = {(float)own->crystal->mosaicity},
                   .phi_start = (float)jf_measurement_angle(own, image),
                   .phi_end = (float)jf_measurement_angle(own, image + 1),
                   .phi_range = (float)own->model.scan.step,
                   .scan_axis = {0, 0, 1},
                   .axes = {{0, 0, 1}},
                   .scales = {1},
                   .ideal_source = {-1, 0, 0},
                   .wavelength = (float)geometry->wavelength,
                   .distance = (float)jf_detector_distance(geometry),
                   .limits = {{0, (float)geometry->width}, {0, (float)geometry->height}}}};
    put_vector(batch.values.source, &frame, jf_scale(geometry->beam, -1));
    put_crystal(&batch, &frame, &axes);
    return batch;
}

/* From 1. Past the most data sets, further wavelengths are only in their batches. */
static int32_t dataset_of(jf_mtz *mtz, double wavelength)
{
    size_t i = 0;
    while (i < mtz->dataset_count && fabs(mtz->wavelengths[i] - wavelength) > SAME_WAVELENGTH)
        i++;
    if (i == mtz->dataset_count && i < JF_MOST_MTZ_DATASETS)
        mtz->wavelengths[mtz->dataset_count++] = wavelength;
    return (int32_t)JF_MIN(i + 1, mtz->dataset_count);
}

/* A batch is its image's number, from 1. A gap tells a further sweep from the one before. */
static bool add_batches(jf_mtz *mtz, const jf_measurement *own, jf_error *error)
{
    const int32_t last = mtz->batch_count ? mtz->batches[mtz->batch_count - 1].number : 0;
    const int32_t offset =
        last ? (last / BATCH_ROUNDING + 1) * BATCH_ROUNDING : (int32_t)own->first;
    if (own->model.scan.frames + (int64_t)offset > JF_LAST_BATCH)
        return jf_fail(error, "an MTZ file's batches end at %d", JF_LAST_BATCH);
    for (uint32_t image = 0; image < own->model.scan.frames; image++) {
        jf_mtz_batch *batch = &mtz->batches[mtz->batch_count++];
        *batch = batch_of(own, image);
        batch->number = offset + (int32_t)image + 1;
        batch->flags.dataset = dataset_of(mtz, own->model.geometry.wavelength);
    }
    return true;
}

/* A reflection that has only one of the two estimates has it in both pairs of columns. */
static void put_row(float *values, const jf_measurement *own, const jf_whole_reflection *row,
                    const jf_space_group *group, int32_t first_batch)
{
    int32_t hkl[3];
    jf_estimate sum, fit;
    jf_measurement_indices(own, row, hkl);
    jf_estimate_of(row, JF_WHOLE_SUMMED, &sum);
    jf_estimate_of(row, JF_WHOLE_FITTED, &fit);
    const int32_t isym = jf_to_asymmetric_unit(group, hkl);
    const double image = fmin(fmax(floorf(row->predicted.z), 0), own->model.scan.frames - 1);
    const double factor = jf_correction_of(row, false);
    const double numbers[COLUMNS] = {hkl[0],
                                     hkl[1],
                                     hkl[2],
                                     isym,
                                     first_batch + image,
                                     sum.value * factor,
                                     sum.sigma * factor,
                                     fit.value * factor,
                                     fit.sigma * factor,
                                     row->partiality,
                                     row->predicted.x,
                                     row->predicted.y,
                                     jf_measurement_angle(own, row->predicted.z),
                                     row->lorentz / row->polarisation,
                                     1 / (row->sensor * row->air),
                                     row->flags & JF_WHOLE_OVERLOADED ? JF_MTZ_OVERLOADED : 0};
    for (int i = 0; i < COLUMNS; i++)
        values[i] = (float)numbers[i];
}

static bool add_sweeps(jf_mtz *mtz, const jf_measurements *sweeps, const jf_space_group *group,
                       jf_error *error)
{
    for (const jf_measurement *own = sweeps->each; own < sweeps->each + sweeps->count; own++) {
        const jf_mtz_batch *first = &mtz->batches[mtz->batch_count];
        if (!add_batches(mtz, own, error))
            return false;
        for (size_t i = 0; i < own->crystal->reflections; i++)
            if (is_usable(&own->reflections[i]))
                put_row(mtz->values + COLUMNS * mtz->row_count++, own, &own->reflections[i], group,
                        first->number);
    }
    return true;
}

static uint64_t order_of(const float *row)
{
    uint64_t order = 0;
    for (int i = 0; i < 3; i++)
        order = (order << INDEX_BITS) + (uint64_t)((int64_t)row[i] + (1 << (INDEX_BITS - 1)));
    return ((order << 1) + (row[3] > 1)) << BATCH_BITS | (uint64_t)row[4];
}

static int compare_keys(const void *one, const void *other)
{
    const sort_key *a = one, *b = other;
    return a->order != b->order ? (a->order > b->order ? 1 : -1)
                                : (a->row > b->row) - (a->row < b->row);
}

static bool sort_rows(jf_mtz *mtz, jf_error *error)
{
    const size_t row_bytes = COLUMNS * sizeof(float);
    sort_key *keys = jf_allocate(mtz->row_count, sizeof *keys, error);
    float *sorted = keys ? jf_allocate(mtz->row_count, row_bytes, error) : NULL;
    if (sorted) {
        for (size_t i = 0; i < mtz->row_count; i++)
            keys[i] = (sort_key){order_of(mtz->values + COLUMNS * i), i};
        qsort(keys, mtz->row_count, sizeof *keys, compare_keys);
        for (size_t i = 0; i < mtz->row_count; i++)
            memcpy(sorted + COLUMNS * i, mtz->values + COLUMNS * keys[i].row, row_bytes);
        free(mtz->values);
        mtz->values = sorted;
    }
    free(keys);
    return sorted != NULL;
}

bool jf_write_unmerged_mtz(const char *path, const jf_measurements *list, jf_error *error)
{
    jf_mtz mtz = {.space_group = "P 1",
                  .cell = jf_mean_cell(list, jf_measurement_axes),
                  .columns = columns,
                  .column_count = COLUMNS,
                  .sorted_by = SORTED_COLUMNS};
    size_t frames = 0;
    for (size_t i = 0; i < list->count; i++)
        frames += list->each[i].model.scan.frames;
    jf_space_group *group = jf_space_group_create(mtz.space_group, error);
    const bool written =
        group && (mtz.values = jf_allocate(list->reflections, COLUMNS * sizeof(float), error)) &&
        (mtz.batches = jf_allocate(JF_MIN(frames, JF_LAST_BATCH), sizeof(jf_mtz_batch), error)) &&
        add_sweeps(&mtz, list, group, error) && sort_rows(&mtz, error) &&
        jf_mtz_save(path, &mtz, error);
    jf_space_group_destroy(group);
    jf_mtz_free(&mtz);
    return written;
}
