#include "io/hdf5/h5_series.h"

#include "io/hdf5/h5_dataset.h"

/* For the caller to close. */
static hid_t type_of(const jf_h5_series *series)
{
    if (!series->text_size)
        return H5Tcopy(jf_h5_native_type(series->type));
    const hid_t type = H5Tcopy(H5T_C_S1);
    H5Tset_size(type, series->text_size);
    H5Tset_cset(type, H5T_CSET_UTF8);
    return type;
}

static jf_h5_series create(jf_h5_writer *writer, const char *path, jf_h5_series series,
                           const hsize_t *chunk)
{
    const hid_t space = H5Screate_simple(series.rank, series.shape,
                                         (const hsize_t[]){H5S_UNLIMITED, H5S_UNLIMITED});
    const hid_t creation = H5Pcreate(H5P_DATASET_CREATE), type = type_of(&series);
    H5Pset_chunk(creation, series.rank, chunk);
    if (series.rank == 1) /* every value that can be read is written */
        H5Pset_fill_time(creation, H5D_FILL_TIME_NEVER);
    series.dataset = jf_h5_check(
        writer, H5Dcreate2(writer->file, path, type, space, H5P_DEFAULT, creation, H5P_DEFAULT));
    jf_h5_close(type);
    jf_h5_close(creation);
    jf_h5_close(space);
    return series;
}

jf_h5_series jf_h5_series_create(jf_h5_writer *writer, const char *path, jf_pixel_type type,
                                 size_t chunk_rows, size_t chunk_width, const char *units)
{
    const jf_h5_series series = create(
        writer, path, (jf_h5_series){.type = type, .rank = chunk_width ? 2 : 1, .shape = {0, 1}},
        (const hsize_t[]){chunk_rows, chunk_width});
    if (units)
        jf_h5_put_text_attribute(writer, path, "units", units);
    return series;
}

jf_h5_series jf_h5_series_create_texts(jf_h5_writer *writer, const char *path, size_t text_size,
                                       size_t chunk_rows)
{
    return create(writer, path, (jf_h5_series){.text_size = text_size, .rank = 1, .shape = {0, 1}},
                  (const hsize_t[]){chunk_rows});
}

/* Writes `from`, or else reads into `to`. */
static void transfer(jf_h5_writer *writer, const jf_h5_series *series, jf_h5_rows rows,
                     size_t width, const void *from, void *to)
{
    const hsize_t start[] = {rows.first, 0}, count[] = {rows.count, width};
    if (!rows.count || !width || writer->failed)
        return;
    const hid_t dataset = series->dataset, type = type_of(series), space = H5Dget_space(dataset),
                memory = H5Screate_simple(series->rank, count, NULL);
    jf_h5_check(writer, H5Sselect_hyperslab(space, H5S_SELECT_SET, start, NULL, count, NULL));
    jf_h5_check(writer, from ? H5Dwrite(dataset, type, memory, space, H5P_DEFAULT, from)
                             : H5Dread(dataset, type, memory, space, H5P_DEFAULT, to));
    jf_h5_close(memory);
    jf_h5_close(space);
    jf_h5_close(type);
}

void jf_h5_series_append(jf_h5_writer *writer, jf_h5_series *series, const void *values,
                         size_t rows, size_t width)
{
    const jf_h5_rows added = {series->shape[0], rows};
    if (!rows || writer->failed)
        return;
    series->shape[0] += rows;
    series->shape[1] = JF_MAX(series->shape[1], width);
    jf_h5_check(writer, H5Dset_extent(series->dataset, series->shape));
    transfer(writer, series, added, width, values, NULL);
}

void jf_h5_series_rewrite(jf_h5_writer *writer, const jf_h5_series *series, jf_h5_rows rows,
                          const void *values)
{
    transfer(writer, series, rows, series->shape[1], values, NULL);
}

void jf_h5_series_read(jf_h5_writer *writer, const jf_h5_series *series, jf_h5_rows rows,
                       void *values)
{
    transfer(writer, series, rows, series->shape[1], NULL, values);
}
