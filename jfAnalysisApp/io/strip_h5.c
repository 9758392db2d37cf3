/* Strip calibrations in HDF5: a data set `noise`, anywhere in the file, and its neighbours. */
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "io/disk.h"
#include "io/hdf5/h5.h"
#include "io/strip_columns.h"
#include "io/strip_files.h"

static const char *const names[JF_STRIP_COLUMNS] = {"module", "strip", "noise",
                                                    "gain",   "good",  "bad"};

/* A 1-D data set is one row. */
typedef struct shape {
    size_t width, height;
} shape;

typedef struct search {
    hid_t file;
    jf_h5_text paths[JF_STRIP_COLUMNS]; /* empty if absent */
    int noises;
} search;

static bool note_noise(hid_t file, const char *path, void *context)
{
    search *found = context;
    hsize_t dimensions[H5S_MAX_RANK];
    H5T_class_t kind;
    if (strcasecmp(jf_last_part(path), names[JF_STRIP_NOISE]) == 0 &&
        jf_h5_shape(file, path, dimensions, &kind) > 0) {
        snprintf(found->paths[JF_STRIP_NOISE].text, JF_TEXT_SIZE, "%s", path);
        found->noises++;
    }
    return true;
}

static bool note_neighbour(hid_t file, const char *path, void *context)
{
    (void)file;
    search *found = context;
    const char *noise = found->paths[JF_STRIP_NOISE].text;
    const size_t group = (size_t)(jf_last_part(noise) - noise);
    for (size_t i = 0; i < JF_STRIP_COLUMNS && strncmp(path, noise, group) == 0; i++)
        if (i != JF_STRIP_NOISE && strcasecmp(path + group, names[i]) == 0)
            snprintf(found->paths[i].text, JF_TEXT_SIZE, "%s", path);
    return true;
}

static bool shape_of(const search *found, jf_strip_column column, shape *size, jf_error *error)
{
    hsize_t dimensions[H5S_MAX_RANK];
    H5T_class_t kind;
    const char *path = found->paths[column].text;
    const int rank = jf_h5_shape(found->file, path, dimensions, &kind);
    if (rank < 1 || rank > 2)
        return jf_fail(error, "%s is not a 1-D or 2-D array of numbers", names[column]);
    *size = (shape){dimensions[rank - 1], rank == 2 ? dimensions[0] : 1};
    if ((double)size->width * (double)size->height > JF_MAX_STRIPS)
        return jf_fail(error, "%s is past the limit of %d strips", names[column], JF_MAX_STRIPS);
    return jf_h5_check_numbers(found->file, path, JF_MAX_STRIPS, error) ||
           jf_fail_in(error, "%s", names[column]);
}

static double *read_column(const search *found, jf_strip_column column, shape wanted,
                           jf_error *error)
{
    const char *path = found->paths[column].text;
    shape size;
    if (!shape_of(found, column, &size, error))
        return NULL;
    if (size.width != wanted.width || size.height != wanted.height) {
        jf_error_set(error, "%s does not have the shape that the noise calls for", names[column]);
        return NULL;
    }
    double *values = jf_allocate(size.width * size.height, sizeof *values, error);
    const hid_t dataset = H5Dopen2(found->file, path, H5P_DEFAULT);
    if (values && !jf_h5_read_doubles(dataset, values, size.width * size.height)) {
        jf_error_set(error, "%s is damaged, or has a compression that HDF5 lacks", names[column]);
        free(values);
        values = NULL;
    }
    jf_h5_close(dataset);
    return values;
}

static bool read_columns(const search *found, jf_strip_calibration *calibration, jf_error *error)
{
    shape size;
    if (!shape_of(found, JF_STRIP_NOISE, &size, error))
        return false;
    const bool numbered = found->paths[JF_STRIP_NUMBER].text[0];
    jf_strip_columns columns = {
        .rows = size.width * size.height, .stride = 1, .module_strips = numbered ? 0 : size.width};
    bool read = true;
    for (jf_strip_column i = 0; read && i < JF_STRIP_COLUMNS; i++) {
        if (!found->paths[i].text[0])
            continue;
        const shape wanted = i == JF_STRIP_MODULE && !numbered ? (shape){size.height, 1} : size;
        columns.values[i] = read_column(found, i, wanted, error);
        read = columns.values[i] != NULL;
    }
    read = read && jf_strip_columns_gather(&columns, calibration, error);
    for (size_t i = 0; i < JF_STRIP_COLUMNS; i++)
        free((void *)columns.values[i]);
    return read;
}

static bool read_file(hid_t file, jf_strip_calibration *calibration, jf_error *error)
{
    if (!jf_h5_check_versions(file, error))
        return false;
    search found = {.file = file};
    jf_h5_visit(file, true, note_noise, &found);
    if (found.noises != 1)
        return jf_fail(error, "it has %s named noise, and a calibration has one",
                       found.noises ? "several arrays" : "no array");
    jf_h5_visit(file, true, note_neighbour, &found);
    return read_columns(&found, calibration, error);
}

/* What HDF5 cannot open goes to the text reader, unless it has HDF5's signature. */
static bool read_either(const char *path, jf_strip_calibration *calibration, jf_error *error)
{
    const hid_t file = jf_h5_open(path, error);
    if (file >= 0) {
        const bool read = read_file(file, calibration, error);
        jf_h5_close(file);
        return read;
    }
    return !jf_h5_has_signature(path) && jf_strip_calibration_read_csv(path, calibration, error);
}

bool jf_strip_calibration_read(const char *path, jf_strip_calibration *calibration, jf_error *error)
{
    *calibration = (jf_strip_calibration){0};
    const jf_h5_reporting reporting = jf_h5_silence();
    const bool read = read_either(path, calibration, error);
    jf_h5_restore(reporting);
    if (!read)
        jf_strip_calibration_free(calibration);
    return read || jf_fail_in(error, "%s", path);
}
