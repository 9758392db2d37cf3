/* Reading and writing files. Errors leave the path to the caller.
 *
 * A client can name any file and then read the error. So an error about a file that is refused,
 * here and in this whole folder, gives the place and the cause, but no text, value or size from it.
 */
#ifndef JF_IO_DISK_H
#define JF_IO_DISK_H

#include <limits.h>
#include <stdio.h>

#include "base/base.h"

/* Returned by value, to be used within one expression. One that is too long cannot be opened. */
typedef struct jf_path {
    char text[PATH_MAX + 32];
} jf_path;

/* What follows the last slash. */
const char *jf_last_part(const char *path);
jf_path jf_path_in(const char *folder, const char *name);
/* Creates a folder with its parents. The error names the one that cannot be made. */
bool jf_make_folders(const char *folder, jf_error *error);

/* A descriptor, or -1. Refuses what is not a regular file, since a pipe could wait for ever. */
int jf_open_regular(const char *path, size_t *bytes, jf_error *error);
bool jf_read_at(int descriptor, uint64_t offset, void *buffer, size_t bytes, jf_error *error);
/* As much of a file's start as fits, with zeros after it. Returns the whole file's size, which is 0
 * if it cannot be opened. */
size_t jf_read_start(const char *path, char *text, size_t size);
/* The contents with a zero after them, for the caller to free. */
char *jf_read_whole(const char *path, size_t limit, size_t *bytes, jf_error *error);

/* Gives 0 or an errno. The process's limit on the size of files is an error like a full disk, and
 * does not raise the signal that would end it. */
int jf_write_at(int descriptor, uint64_t offset, const void *buffer, size_t bytes);
uint64_t jf_file_size_limit(void);
/* Words an errno, and returns false. */
bool jf_cannot_write(int fault, jf_error *error);
/* Leaves alone a file that has taken the path since the descriptor was opened. */
void jf_remove_if_same(const char *path, int descriptor);

#endif
