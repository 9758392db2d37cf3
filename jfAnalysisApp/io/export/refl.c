/* DIALS's reflection table, in its HDF5 form. The library only lays the file out. The columns then
 * go straight to their places, so that neither its lock nor a copy of the table is held. No
 * object has a time stamp, so that equal tables are equal files. */
#include <stddef.h>

#include "io/export/writers.h"
#include "io/hdf5/h5_journal.h"
#include "io/hdf5/h5_writer.h"

#define VERSION_KEY "jfAnalysis_reflections_format"
#define TABLE "/dials/processing/group_0"

enum { BLOCK = 8192 };

enum {
    PREDICTED = 1,
    INTEGRATED_SUM = 1 << 8,
    INTEGRATED_PRF = 1 << 9,
    OVERLOADED = 1 << 10,
    OVERLAPPED_FG = 1 << 12,
    FAILED_SUM = 1 << 19,
    FAILED_PRF = 1 << 20
};

typedef struct block {
    int32_t id[BLOCK], hkl[BLOCK][3], box[BLOCK][6];
    uint64_t flags[BLOCK];
    int8_t entering[BLOCK];
    double sum[BLOCK], sum_variance[BLOCK], fit[BLOCK], fit_variance[BLOCK], background[BLOCK];
    double partiality[BLOCK], lp[BLOCK], qe[BLOCK], d[BLOCK], zeta[BLOCK];
    jf_vec3 s1[BLOCK], predicted[BLOCK], predicted_mm[BLOCK], observed[BLOCK], observed_mm[BLOCK];
} block;

/* DIALS takes a column's own type from the stored one, so none may be narrower. */
typedef enum value_kind { REAL, INTEGER, SIZE, TRUTH } value_kind;
static const size_t sizes[] = {sizeof(double), sizeof(int32_t), sizeof(uint64_t), sizeof(int8_t)};

typedef struct column {
    const char *name;
    value_kind kind;
    bool is_of_fit;
    size_t width, place; /* in a block */
} column;

#define COLUMN(name, kind, width, member, is_of_fit)                                               \
    {                                                                                              \
        name, kind, is_of_fit, width, offsetof(block, member)                                      \
    }
static const column columns[] = {COLUMN("id", INTEGER, 1, id, false),
                                 COLUMN("miller_index", INTEGER, 3, hkl, false),
                                 COLUMN("bbox", INTEGER, 6, box, false),
                                 COLUMN("flags", SIZE, 1, flags, false),
                                 COLUMN("entering", TRUTH, 1, entering, false),
                                 COLUMN("intensity.sum.value", REAL, 1, sum, false),
                                 COLUMN("intensity.sum.variance", REAL, 1, sum_variance, false),
                                 COLUMN("intensity.prf.value", REAL, 1, fit, true),
                                 COLUMN("intensity.prf.variance", REAL, 1, fit_variance, true),
                                 COLUMN("background.mean", REAL, 1, background, false),
                                 COLUMN("partiality", REAL, 1, partiality, false),
                                 COLUMN("lp", REAL, 1, lp, false),
                                 COLUMN("qe", REAL, 1, qe, false),
                                 COLUMN("d", REAL, 1, d, false),
                                 COLUMN("zeta", REAL, 1, zeta, false),
                                 COLUMN("s1", REAL, 3, s1, false),
                                 COLUMN("xyzcal.px", REAL, 3, predicted, false),
                                 COLUMN("xyzcal.mm", REAL, 3, predicted_mm, false),
                                 COLUMN("xyzobs.px.value", REAL, 3, observed, false),
                                 COLUMN("xyzobs.mm.value", REAL, 3, observed_mm, false)};

typedef struct table {
    const jf_measurements *list;
    const char **identifiers;
    uint64_t *numbers;
    uint64_t offsets[JF_COUNT(columns)]; /* in the file; 0 for a column that is left out */
    block *rows;
    size_t written, held;
} table;

/* DIALS divides a sum by its partiality, but takes a fit as already whole. A still's partiality is
 * only an estimate, which it must not apply. */
static void put_intensities(block *rows, size_t i, const jf_whole_reflection *row, bool is_still)
{
    const double share = is_still ? 1 : row->partiality;
    const bool summed = share > 0 && jf_has_estimate(row, JF_WHOLE_SUMMED);
    const bool fitted = share > 0 && jf_has_estimate(row, JF_WHOLE_FITTED);
    rows->flags[i] = PREDICTED | (summed ? INTEGRATED_SUM : FAILED_SUM) |
                     (fitted ? INTEGRATED_PRF : FAILED_PRF) |
                     (row->flags & JF_WHOLE_OVERLOADED ? OVERLOADED : 0U) |
                     (row->flags & JF_WHOLE_OVERLAPPED ? OVERLAPPED_FG : 0U);
    rows->sum[i] = summed ? row->summed.value : 0;
    rows->sum_variance[i] = summed ? jf_square(row->summed.sigma) : -1;
    rows->fit[i] = fitted ? row->fitted.value / share : 0;
    rows->fit_variance[i] = fitted ? jf_square(row->fitted.sigma / share) : -1;
    rows->background[i] = row->background;
    rows->partiality[i] = share;
    rows->lp[i] = (double)row->lorentz / row->polarisation;
    rows->qe[i] = 1 / ((double)row->sensor * row->air);
}

static jf_vec3 put_point(const jf_measurement *own, jf_scan_point point, jf_vec3 *pixels,
                         jf_vec3 *mm)
{
    const jf_ray ray = jf_pixel_to_ray(&own->model.geometry, point.x, point.y, JF_AT_DEPTH);
    const double angle = jf_rotates(&own->model) ? jf_measurement_angle(own, point.z) : 0;
    *pixels = jf_vec(point.x, point.y, (double)own->first + point.z);
    *mm = jf_vec(ray.x, ray.y, angle * JF_DEGREE);
    return ray.direction;
}

static void put_places(block *rows, size_t i, const jf_whole_reflection *row,
                       const jf_measurement *own)
{
    const jf_model *model = &own->model;
    const int32_t first = (int32_t)own->first;
    const int32_t box[] = {row->left,       row->right + 1,           row->top,
                           row->bottom + 1, first + row->first_frame, first + row->last_frame + 1};
    const jf_vec3 ray = put_point(own, row->predicted, &rows->predicted[i], &rows->predicted_mm[i]);
    const double side = jf_dot(model->axis, jf_cross(ray, model->geometry.beam));
    put_point(own, row->observed, &rows->observed[i], &rows->observed_mm[i]);
    memcpy(rows->box[i], box, sizeof box);
    jf_measurement_indices(own, row, rows->hkl[i]);
    rows->s1[i] = jf_scale(ray, 1 / model->geometry.wavelength);
    rows->entering[i] = (int8_t)(jf_rotates(model) && side < 0);
    rows->zeta[i] = copysign((double)row->zeta, side);
    rows->d[i] = row->d;
}

static bool flush(table *self, int descriptor, jf_error *error)
{
    for (size_t i = 0; i < JF_COUNT(columns); i++) {
        const size_t bytes = sizes[columns[i].kind] * columns[i].width;
        const int fault =
            self->offsets[i]
                ? jf_write_at(descriptor, self->offsets[i] + self->written * bytes,
                              (char *)self->rows + columns[i].place, self->held * bytes)
                : 0;
        if (fault)
            return jf_cannot_write(fault, error);
    }
    self->written += self->held;
    self->held = 0;
    return true;
}

static bool fill_columns(table *self, int descriptor, jf_error *error)
{
    for (size_t number = 0; number < self->list->count; number++) {
        const jf_measurement *own = &self->list->each[number];
        for (size_t i = 0; i < own->crystal->reflections; i++) {
            self->rows->id[self->held] = (int32_t)number;
            put_intensities(self->rows, self->held, &own->reflections[i], !jf_rotates(&own->model));
            put_places(self->rows, self->held, &own->reflections[i], own);
            if (++self->held == BLOCK && !flush(self, descriptor, error))
                return false;
        }
    }
    return flush(self, descriptor, error);
}

/* For the caller to close. */
static hid_t type_of(value_kind kind)
{
    if (kind != TRUTH)
        return H5Tcopy(kind == REAL   ? H5T_NATIVE_DOUBLE
                       : kind == SIZE ? H5T_NATIVE_UINT64
                                      : H5T_NATIVE_INT32);
    const hid_t type = H5Tenum_create(H5T_NATIVE_INT8); /* h5py's boolean */
    H5Tenum_insert(type, "FALSE", &(int8_t){0});
    H5Tenum_insert(type, "TRUE", &(int8_t){1});
    return type;
}

/* Returns the place of its values. A column that is all one `value` takes no room. */
static uint64_t lay_out_column(jf_h5_writer *writer, hid_t group, const column *own, size_t count,
                               const double *value)
{
    const hid_t type = type_of(own->kind), creation = H5Pcreate(H5P_DATASET_CREATE);
    const hid_t space =
        H5Screate_simple(own->width > 1 ? 2 : 1, (hsize_t[]){count, own->width}, NULL);
    jf_h5_check(writer, H5Pset_obj_track_times(creation, false));
    if (value) {
        jf_h5_check(writer, H5Pset_fill_value(creation, H5T_NATIVE_DOUBLE, value));
    } else {
        jf_h5_check(writer, H5Pset_alloc_time(creation, H5D_ALLOC_TIME_EARLY));
        jf_h5_check(writer, H5Pset_fill_time(creation, H5D_FILL_TIME_NEVER));
    }
    const hid_t dataset =
        H5Dcreate2(group, own->name, type, space, H5P_DEFAULT, creation, H5P_DEFAULT);
    const haddr_t offset = value ? 0 : H5Dget_offset(dataset);
    jf_h5_check(writer, offset == HADDR_UNDEF ? -1 : dataset);
    jf_h5_close(dataset), jf_h5_close(space), jf_h5_close(creation), jf_h5_close(type);
    return offset;
}

static void put_list(jf_h5_writer *writer, hid_t group, const char *name, hid_t type,
                     const void *values, size_t count)
{
    const hid_t space = H5Screate_simple(1, (hsize_t[]){count}, NULL);
    const hid_t attribute = H5Acreate2(group, name, type, space, H5P_DEFAULT, H5P_DEFAULT);
    jf_h5_check(writer, H5Awrite(attribute, type, values));
    jf_h5_close(attribute), jf_h5_close(space);
}

/* Only a group that keeps its attributes' order can have any of over 64 kB: 4000 experiments. */
static hid_t create_group(jf_h5_writer *writer, const table *self)
{
    const hid_t links = H5Pcreate(H5P_LINK_CREATE), creation = H5Pcreate(H5P_GROUP_CREATE);
    const hid_t text = H5Tcopy(H5T_C_S1);
    jf_h5_check(writer, H5Pset_create_intermediate_group(links, 1));
    jf_h5_check(writer, H5Pset_attr_creation_order(creation, H5P_CRT_ORDER_TRACKED));
    jf_h5_check(writer, H5Pset_obj_track_times(creation, false));
    jf_h5_check(writer, H5Tset_size(text, H5T_VARIABLE));
    const hid_t group = H5Gcreate2(writer->file, TABLE, links, creation, H5P_DEFAULT);
    put_list(writer, group, "identifiers", text, (const void *)self->identifiers,
             self->list->count);
    put_list(writer, group, "experiment_ids", H5T_NATIVE_UINT64, self->numbers, self->list->count);
    jf_h5_close(text), jf_h5_close(creation), jf_h5_close(links);
    return group;
}

/* DIALS prefers the fits wherever their column is, even if it is empty. */
static bool has_fits(const jf_measurements *list)
{
    for (const jf_measurement *own = list->each; own < list->each + list->count; own++)
        for (size_t i = 0; i < own->crystal->reflections; i++)
            if (jf_has_estimate(&own->reflections[i], JF_WHOLE_FITTED))
                return true;
    return false;
}

static bool lay_out(table *self, int descriptor, jf_error *error)
{
    jf_h5_writer writer = {0};
    jf_h5_journal *journal = jf_h5_journal_create(descriptor, &writer.file, error);
    if (!journal)
        return false;
    jf_h5_put_text_attribute(&writer, "/", JF_SEAL_KEY, JF_BLANK_SEAL);
    jf_h5_put_version(&writer, VERSION_KEY);
    const hid_t group = create_group(&writer, self);
    const size_t count = self->list->reflections;
    const bool with_fits = has_fits(self->list);
    lay_out_column(&writer, group, &(column){"panel", SIZE, .width = 1}, count, &(double){0});
    /* A pixel's own, which is also DIALS's least. */
    lay_out_column(&writer, group, &(column){"xyzobs.px.variance", REAL, .width = 3}, count,
                   &(double){1.0 / 12});
    for (size_t i = 0; i < JF_COUNT(columns); i++)
        if (with_fits || !columns[i].is_of_fit)
            self->offsets[i] = lay_out_column(&writer, group, &columns[i], count, NULL);
    jf_h5_close(group);
    return jf_h5_journal_finish(journal, writer.failed, error);
}

static bool save_table(table *self, const char *path, jf_error *error)
{
    jf_save save;
    if (!jf_save_begin(&save, path, jf_h5_is_ours, VERSION_KEY, error))
        return false;
    for (size_t i = 0; i < self->list->count; i++)
        self->identifiers[i] = self->list->each[i].identifier, self->numbers[i] = i;
    const jf_h5_reporting reporting = jf_h5_silence();
    const bool is_laid_out = lay_out(self, save.descriptor, error);
    jf_h5_restore(reporting);
    return jf_save_end(&save, is_laid_out && fill_columns(self, save.descriptor, error), error);
}

bool jf_write_refl(const char *path, const jf_measurements *list, jf_error *error)
{
    table self = {.list = list};
    const bool written = (self.identifiers = jf_allocate(list->count, sizeof(char *), error)) &&
                         (self.numbers = jf_allocate(list->count, sizeof(uint64_t), error)) &&
                         (self.rows = jf_allocate(1, sizeof(block), error)) &&
                         save_table(&self, path, error);
    free((void *)self.identifiers), free(self.numbers), free(self.rows);
    return written;
}
