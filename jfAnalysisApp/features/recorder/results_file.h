/* The HDF5 file of a run's results. docs/files.md gives its layout. Errors name the file. */
#ifndef JF_FEATURES_RECORDER_RESULTS_FILE_H
#define JF_FEATURES_RECORDER_RESULTS_FILE_H

#include "features/recorder/packed.h"
#include "io/hdf5/h5_journal.h"

typedef struct jf_results_file jf_results_file;

/* Earlier results at the path are replaced if so asked. Otherwise they stay, and this file takes
 * the first free name of name_0001.h5, name_0002.h5 and so on. Any other file there is an error. */
jf_results_file *jf_results_file_create(const char *path, const jf_param_table *table, bool replace,
                                        jf_error *error);
const char *jf_results_file_path(const jf_results_file *file);
/* Adds frames that follow each other in memory, with all that was to be said of them, and flushes
 * both. After a failure, nothing more can be appended. */
bool jf_results_file_append(jf_results_file *file, const jf_packed *frames, size_t count,
                            const jf_description *news, jf_error *error);
/* The frames so far that have no row. It is written even after a failure. */
bool jf_results_file_set_lost(jf_results_file *file, uint64_t frames, jf_error *error);

jf_file_status jf_results_file_status(const jf_results_file *file);
/* Of one that was moved or deleted. Its path gains a number if another file has taken it. */
bool jf_results_file_put_back(jf_results_file *file, jf_error *error);
/* A new file for one that was overwritten, which it leaves as it is. */
jf_results_file *jf_results_file_succeed(const jf_results_file *file, jf_error *error);
/* A file that neither got a frame nor lost one is removed. */
bool jf_results_file_close(jf_results_file *file, jf_error *error);

#endif
