/* The NDFileHDF5 plugins of the running IOC, and the files that they write. */
#ifndef JF_TESTS_WRITERS_H
#define JF_TESTS_WRITERS_H

#include "support/ioc/pvs.h"

/* All of a data set, as doubles that the caller frees. */
typedef struct written {
    double *values;
    size_t count;
} written;

/* `writer` is a prefix without its colon, such as "HDF1". It streams until writer_stop. */
void writer_start(const char *writer);
void writer_stop(const char *writer);

written read_written_data(const char *writer);
written read_written_attribute(const char *writer, const char *name);
/* The first value of a text attribute. */
pv_string read_written_text(const char *writer, const char *name);

#endif
