/* Writes HDF5 objects by their full paths. It remembers a failure, so callers check once. */
#ifndef JF_IO_HDF5_H5_WRITER_H
#define JF_IO_HDF5_H5_WRITER_H

#include "base/vec3.h"
#include "io/hdf5/h5.h"
#include "io/saving.h"

#if !H5_VERSION_GE(1, 10, 3)
#include <H5DOpublic.h>
#define H5Dwrite_chunk H5DOwrite_chunk
#endif

#define JF_NX_DETECTOR "/entry/instrument/detector"

typedef struct jf_h5_writer {
    hid_t file;
    bool failed;
} jf_h5_writer;

/* Notes a negative identifier or status as a failure, and returns it. */
hid_t jf_h5_check(jf_h5_writer *writer, hid_t status);

/* Closes the space. */
void jf_h5_put_dataset(jf_h5_writer *writer, const char *path, hid_t type, const void *values,
                       hid_t space);
void jf_h5_put_group(jf_h5_writer *writer, const char *path, const char *nexus_class);
void jf_h5_put_text(jf_h5_writer *writer, const char *path, const char *text);
void jf_h5_put_integers(jf_h5_writer *writer, const char *path, const int32_t *values,
                        size_t count);
/* Here and above, a count of 0 writes one value as a scalar. `units` may be NULL. */
void jf_h5_put_numbers(jf_h5_writer *writer, const char *path, const double *values, size_t count,
                       const char *units);
/* An int64_t of 0. Returns its offset in the file, for jf_h5_journal_set_counter. */
uint64_t jf_h5_put_counter(jf_h5_writer *writer, const char *path);
void jf_h5_put_text_attribute(jf_h5_writer *writer, const char *path, const char *name,
                              const char *text);
void jf_h5_put_vector_attribute(jf_h5_writer *writer, const char *path, const char *name,
                                jf_vec3 v);

/* The root attribute `version_key` says that the file is ours and of which kind. */
void jf_h5_put_version(jf_h5_writer *writer, const char *version_key);

/* These two silence HDF5 themselves, and leave the path to the caller. The first is a
 * jf_ownership_test. The second saves what `put` writes, whole or not at all. */
bool jf_h5_is_ours(const char *path, const char *version_key, jf_error *error);
bool jf_h5_save(const char *path, jf_ownership_test *is_ours, const char *version_key,
                void (*put)(jf_h5_writer *writer, const void *subject), const void *subject,
                jf_error *error);

#endif
