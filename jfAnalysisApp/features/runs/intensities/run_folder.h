/* The folder of the runs' files. Each run has a new one within it, so nothing is ever replaced. */
#ifndef JF_FEATURES_RUNS_INTENSITIES_RUN_FOLDER_H
#define JF_FEATURES_RUNS_INTENSITIES_RUN_FOLDER_H

#include "io/disk.h"

/* Refuses one in which no folder can be made. */
bool jf_check_folder_of_runs(const char *folder, jf_error *error);
/* Makes the first of run_0001, run_0002 and so on that is not there. */
bool jf_make_run_folder(const char *folder, jf_path *made, jf_error *error);

#endif
