/* Replaces files whole or not at all. A file is written as a draft beside its place, and then
 * renamed. Errors leave the path to the caller. */
#ifndef JF_IO_SAVING_H
#define JF_IO_SAVING_H

#include "io/disk.h"

/* Refuses to have an existing file replaced, unless an earlier save of the same kind wrote it. */
typedef bool jf_ownership_test(const char *path, jf_error *error);

typedef struct jf_save {
    char path[PATH_MAX], draft[PATH_MAX];
    int descriptor; /* of the draft, for reading and writing */
    jf_ownership_test *is_ours;
} jf_save;

/* A stream to a draft, and the checksum of what has been flushed to it. */
typedef struct jf_printer {
    FILE *stream;
    uint64_t checksum;
} jf_printer;

typedef void jf_print_file(const jf_printer *printer, const void *subject);

/* For a jf_ownership_test to return. */
bool jf_refuse_foreign(jf_error *error);
uint64_t jf_checksum(uint64_t so_far, const void *bytes, size_t count);

/* Creates the empty draft, and removes those that killed saves of this path have left. */
bool jf_save_begin(jf_save *save, const char *path, jf_ownership_test *is_ours, jf_error *error);
/* Puts the draft in place if it was `written`, and otherwise removes it and returns false. */
bool jf_save_end(jf_save *save, bool written, jf_error *error);
/* Likewise, but it replaces nothing: if the path is taken, the file gets the first free number, as
 * in name_0001.h5. The save's path is then that name. */
bool jf_save_end_numbered(jf_save *save, bool written, jf_error *error);

/* A whole save of what `print` writes. */
bool jf_save_printed(const char *path, jf_ownership_test *is_ours, jf_print_file *print,
                     const void *subject, jf_error *error);

#endif
