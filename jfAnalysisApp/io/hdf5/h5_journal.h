/* An HDF5 file that grows while others read it, and that outlives a kill or a full disk.
 *
 * The library writes only to memory, so it never sees a failure, from which it cannot recover, and
 * never waits for the disk while it keeps other threads out. A commit then puts those writes on the
 * disk in an order that leaves a sound file after each of them. That holds for a file that only
 * gains rows, in chunks that have no filter. No lock is taken and no flag marks the file as open.
 */
#ifndef JF_IO_HDF5_H5_JOURNAL_H
#define JF_IO_HDF5_H5_JOURNAL_H

#include "io/disk.h"
#include "io/hdf5/h5.h"

typedef struct jf_h5_journal jf_h5_journal;

/* Keeps a copy of the descriptor of an empty file that is open for reading and writing. If HDF5
 * fails, `file` is negative and no commit succeeds. Errors leave the path to the caller. */
jf_h5_journal *jf_h5_journal_create(int descriptor, hid_t *file, jf_error *error);
/* After one failure every commit fails, and the file stays as the last good one left it.
 * `failed` is such a failure, of a call to HDF5. */
bool jf_h5_journal_commit(jf_h5_journal *journal, bool failed, jf_error *error);
/* Writes a jf_h5_put_counter's value at once. That takes no room, so it is done after a failure
 * too.
 */
bool jf_h5_journal_set_counter(jf_h5_journal *journal, uint64_t offset, int64_t value,
                               jf_error *error);

/* What other programs have done to the file. */
typedef enum jf_file_status {
    JF_FILE_IN_PLACE,
    JF_FILE_MOVED,      /* it has a name, but not this one */
    JF_FILE_DELETED,    /* or another has taken its place; it can still be read and written */
    JF_FILE_OVERWRITTEN /* its contents are another's now: only close it */
} jf_file_status;

jf_file_status jf_h5_journal_status(const jf_h5_journal *journal, const char *path);
/* Between commits: copies the file to the path, and goes on in that copy. If the path is taken, the
 * copy is numbered as by jf_save_end_numbered, and `path` changes. */
bool jf_h5_journal_put_back(jf_h5_journal *journal, char path[PATH_MAX], jf_error *error);

/* Closes the file's objects too. What was not committed is dropped. The path `unwanted`, unless it
 * is NULL, is removed if it still names this file. */
bool jf_h5_journal_close(jf_h5_journal *journal, const char *unwanted, jf_error *error);
/* A last commit, and the close. */
bool jf_h5_journal_finish(jf_h5_journal *journal, bool failed, jf_error *error);

#endif
