#include "support/refl_columns.h"

#include <epicsUnitTest.h>
#include <stdlib.h>
#include <unistd.h>

#include "io/disk.h"

jf_number_list refl_column(const char *folder, const char *name)
{
    const jf_h5_reporting reporting = jf_h5_silence();
    const hid_t file =
        H5Fopen(jf_path_in(folder, "integrated.refl").text, H5F_ACC_RDONLY, H5P_DEFAULT);
    jf_number_list column = {0};
    jf_error error;
    if (file < 0 ||
        !jf_h5_read_list(file, jf_path_in("/dials/processing/group_0", name).text, &column,
                         &error) ||
        column.count == 0)
        testAbort("%s/integrated.refl has no %s", folder, name);
    jf_h5_close(file);
    jf_h5_restore(reporting);
    return column;
}

size_t refl_rows(const char *folder)
{
    if (access(jf_path_in(folder, "integrated.refl").text, F_OK) != 0)
        return 0;
    const jf_number_list ids = refl_column(folder, "id");
    free(ids.values);
    return ids.count;
}
