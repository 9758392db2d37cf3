/* Data sets that gain rows as a run goes on. */
#ifndef JF_IO_HDF5_H5_SERIES_H
#define JF_IO_HDF5_H5_SERIES_H

#include "io/hdf5/h5_writer.h"

typedef struct jf_h5_series {
    hid_t dataset;
    jf_pixel_type type;
    size_t text_size; /* of each value, if they are texts; otherwise 0 */
    int rank;
    hsize_t shape[2];
} jf_h5_series;

typedef struct jf_h5_rows {
    size_t first, count;
} jf_h5_rows;

/* With a `chunk_width` of 0 a row is one value. Otherwise the data set is as wide as its widest
 * row, and the others end in zeros. `units` may be NULL. */
jf_h5_series jf_h5_series_create(jf_h5_writer *writer, const char *path, jf_pixel_type type,
                                 size_t chunk_rows, size_t chunk_width, const char *units);
/* A row is UTF-8, with zeros up to `text_size` bytes. Texts of free length would live in a heap,
 * which a journal cannot keep sound. */
jf_h5_series jf_h5_series_create_texts(jf_h5_writer *writer, const char *path, size_t text_size,
                                       size_t chunk_rows);

void jf_h5_series_append(jf_h5_writer *writer, jf_h5_series *series, const void *values,
                         size_t rows, size_t width);
/* Both are for whole rows that exist. */
void jf_h5_series_rewrite(jf_h5_writer *writer, const jf_h5_series *series, jf_h5_rows rows,
                          const void *values);
void jf_h5_series_read(jf_h5_writer *writer, const jf_h5_series *series, jf_h5_rows rows,
                       void *values);

#endif
