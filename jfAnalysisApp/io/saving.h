/* Replaces files whole or not at all. A file is written as a draft beside its place, and then
 * renamed. An earlier file that has been edited is kept, and the save refused; one that may have
 * been is kept as name_earlier.h5. Errors leave the path to the caller. */
#ifndef JF_IO_SAVING_H
#define JF_IO_SAVING_H

#include "io/seal.h"

/* Refuses to have an existing file replaced, unless an earlier save of the same kind wrote it.
 * `mark` is the key or heading by which such a file is known. */
typedef bool jf_ownership_test(const char *path, const char *mark, jf_error *error);
/* Of a file that has passed that test. */
typedef jf_edits jf_edit_test(const char *path);

typedef struct jf_save {
    char path[PATH_MAX], draft[PATH_MAX];
    int descriptor; /* of the draft, for reading and writing */
    jf_ownership_test *is_ours;
    const char *mark;
    jf_edit_test *edits_of;
} jf_save;

/* A stream to a draft, and the checksum of what has been flushed to it. */
typedef struct jf_printer {
    FILE *stream;
    uint64_t checksum;
} jf_printer;

/* For a jf_ownership_test to return. */
bool jf_refuse_foreign(jf_error *error);
/* For a format whose mark is its first words, of under 128 bytes. */
jf_ownership_test jf_begins_with;

/* Creates the empty draft, and removes those that killed saves of this path have left. A save that
 * will be numbered needs no test. */
bool jf_save_begin(jf_save *save, const char *path, jf_ownership_test *is_ours, const char *mark,
                   jf_error *error);
/* Seals the draft and puts it in place if it was `written`; else removes it and returns false. */
bool jf_save_end(jf_save *save, bool written, jf_error *error);
/* Likewise, but it replaces nothing: if the path is taken, the file gets the first free number, as
 * in name_0001.h5. The save's path is then that name. */
bool jf_save_end_numbered(jf_save *save, bool written, jf_error *error);

typedef struct jf_text_format {
    jf_ownership_test *is_ours;
    const char *mark;
    jf_edit_test *edits_of; /* NULL if it holds nothing of the user's */
    void (*print)(const jf_printer *printer, const void *subject);
} jf_text_format;

/* A whole save of what the format prints. */
bool jf_save_printed(const char *path, jf_text_format format, const void *subject, jf_error *error);

#endif
