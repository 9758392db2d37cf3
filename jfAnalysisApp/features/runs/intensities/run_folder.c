#include "features/runs/intensities/run_folder.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool refuse(const char *folder, jf_error *error)
{
    return jf_fail(error, "nothing can be written in %.300s: %s", folder, strerror(errno));
}

/* Permissions alone do not tell of a disk that is read-only, or of a server's own rules. */
bool jf_check_folder_of_runs(const char *folder, jf_error *error)
{
    jf_path trial = jf_path_in(folder, ".trial_XXXXXX");
    if (!mkdtemp(trial.text))
        return refuse(folder, error);
    rmdir(trial.text);
    return true;
}

bool jf_make_run_folder(const char *folder, jf_path *made, jf_error *error)
{
    for (unsigned number = 1;; number++) {
        char name[32];
        snprintf(name, sizeof name, "run_%04u", number);
        const jf_path path = jf_path_in(folder, name);
        if (mkdir(path.text, ACCESSPERMS) == 0) {
            *made = path;
            return true;
        }
        if (errno != EEXIST)
            return refuse(folder, error);
    }
}
