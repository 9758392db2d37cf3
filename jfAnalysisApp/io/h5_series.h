/* Data sets that gain rows as a run goes on. */
#ifndef JF_IO_H5_SERIES_H
#define JF_IO_H5_SERIES_H

#include "io/h5_writer.h"

typedef struct jf_h5_series {
    hid_t dataset;
    jf_pixel_type type;
    int rank;
    hsize_t shape[2];
} jf_h5_series;

/* With a `chunk_width` of 0 a row is one value. Otherwise the data set is as wide as its widest
 * row, and the others end in zeros. `units` may be NULL. */
jf_h5_series jf_h5_series_create(jf_h5_writer *writer, const char *path, jf_pixel_type type,
                                 size_t chunk_rows, size_t chunk_width, const char *units);
void jf_h5_series_append(jf_h5_writer *writer, jf_h5_series *series, const void *values,
                         size_t rows, size_t width);

#endif
