/* Reading files, and replacing them whole or not at all. Errors leave the path to the caller. */
#ifndef JF_IO_DISK_H
#define JF_IO_DISK_H

#include <limits.h>
#include <stdio.h>

#include "core/base.h"

/* A file that is written under another name, then renamed into place. */
typedef struct jf_save {
    char path[PATH_MAX], draft[PATH_MAX];
} jf_save;

/* Returned by value, to be used within one expression. One that is too long cannot be opened. */
typedef struct jf_path {
    char text[PATH_MAX + 32];
} jf_path;

/* Whether an existing file is one that an earlier save of the same kind wrote. */
typedef bool jf_ownership_test(const char *path);

jf_path jf_path_in(const char *folder, const char *name);
/* Creates a folder with its parents. The error names the one that cannot be made. */
bool jf_make_folders(const char *folder, jf_error *error);

/* A descriptor, or -1. Refuses what is not a regular file, since a pipe could wait for ever. */
int jf_open_regular(const char *path, size_t *bytes, jf_error *error);
bool jf_read_at(int descriptor, uint64_t offset, void *buffer, size_t bytes, jf_error *error);
/* The contents with a zero after them, for the caller to free. */
char *jf_read_whole(const char *path, size_t limit, size_t *bytes, jf_error *error);

/* Creates an empty file for reading and writing, and gives its descriptor, or -1. An earlier file
 * of the same kind is removed if `replace` is set; otherwise the new one gets the first free
 * number, as in name_0001.h5. Any other file at the path is an error. */
int jf_create_new(const char *path, jf_ownership_test *is_ours, bool replace, char taken[PATH_MAX],
                  jf_error *error);
/* Leaves alone a file that has taken the path since the descriptor was opened. */
void jf_remove_if_same(const char *path, int descriptor);

/* Creates the empty draft. */
bool jf_save_begin(jf_save *save, const char *path, jf_ownership_test *is_ours, jf_error *error);
/* Puts the draft in place if it was `written`, and otherwise removes it and returns false. */
bool jf_save_end(const jf_save *save, bool written, jf_error *error);
/* A whole save of what `print` writes. */
bool jf_save_printed(const char *path, jf_ownership_test *is_ours,
                     void (*print)(FILE *stream, const void *subject), const void *subject,
                     jf_error *error);

#endif
