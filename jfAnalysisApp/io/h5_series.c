#include "io/h5_series.h"

#include "io/h5_dataset.h"

jf_h5_series jf_h5_series_create(jf_h5_writer *writer, const char *path, jf_pixel_type type,
                                 size_t chunk_rows, size_t chunk_width, const char *units)
{
    jf_h5_series series = {.type = type, .rank = chunk_width ? 2 : 1, .shape = {0, 1}};
    const hid_t space = H5Screate_simple(series.rank, series.shape,
                                         (const hsize_t[]){H5S_UNLIMITED, H5S_UNLIMITED});
    const hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_chunk(creation, series.rank, (const hsize_t[]){chunk_rows, chunk_width});
    if (!chunk_width) /* every value that can be read is written */
        H5Pset_fill_time(creation, H5D_FILL_TIME_NEVER);
    series.dataset = jf_h5_check(writer, H5Dcreate2(writer->file, path, jf_h5_native_type(type),
                                                    space, H5P_DEFAULT, creation, H5P_DEFAULT));
    jf_h5_close(creation);
    jf_h5_close(space);
    if (units)
        jf_h5_put_text_attribute(writer, path, "units", units);
    return series;
}

void jf_h5_series_append(jf_h5_writer *writer, jf_h5_series *series, const void *values,
                         size_t rows, size_t width)
{
    const hsize_t start[] = {series->shape[0], 0}, count[] = {rows, width};
    if (!rows || writer->failed)
        return;
    series->shape[0] += rows;
    series->shape[1] = JF_MAX(series->shape[1], width);
    if (jf_h5_check(writer, H5Dset_extent(series->dataset, series->shape)) < 0 || !width)
        return;
    const hid_t space = H5Dget_space(series->dataset),
                memory = H5Screate_simple(series->rank, count, NULL);
    jf_h5_check(writer, H5Sselect_hyperslab(space, H5S_SELECT_SET, start, NULL, count, NULL));
    jf_h5_check(writer, H5Dwrite(series->dataset, jf_h5_native_type(series->type), memory, space,
                                 H5P_DEFAULT, values));
    jf_h5_close(memory);
    jf_h5_close(space);
}
