/* The HDF5 file of a run's results. docs/files.md gives its layout. Errors name the file. */
#ifndef JF_ANALYSER_RESULTS_FILE_H
#define JF_ANALYSER_RESULTS_FILE_H

#include "analyser/packed.h"

typedef struct jf_results_file jf_results_file;

/* Earlier results at the path are replaced if so asked. Otherwise they stay, and this file takes
 * the first free name of name_0001.h5, name_0002.h5 and so on. Any other file there is an error. */
jf_results_file *jf_results_file_create(const char *path, bool replace, jf_error *error);
const char *jf_results_file_path(const jf_results_file *file);
/* Adds frames that follow each other in memory, and flushes them. After a failure, only close. */
bool jf_results_file_append(jf_results_file *file, const jf_packed *frames, size_t count,
                            jf_error *error);
/* A file that got no frame is removed. */
bool jf_results_file_close(jf_results_file *file, jf_error *error);

#endif
