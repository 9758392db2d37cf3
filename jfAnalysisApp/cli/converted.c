#include "cli/converted.h"

#include <stdlib.h>

#include "io/disk.h"

bool jf_converted_open(jf_converted_file *file, const char *folder, jf_frame_series series,
                       const jf_model *model, uint32_t first, jf_error *error)
{
    const size_t pixels = (size_t)series.width * series.height;
    jf_header header = {.model = *model,
                        .has_trusted_min = true,
                        .has_trusted_max = true,
                        .trusted_min = -JF_MAX_COUNTS,
                        .trusted_max = JF_MAX_COUNTS};
    header.model.scan.start += first * model->scan.step;
    if (!jf_make_folders(folder, error) ||
        !(file->errors = jf_allocate(pixels, sizeof *file->errors, error)))
        return false;
    for (size_t i = 0; i < pixels; i++)
        file->errors[i] = INT32_MIN;
    file->writer = jf_nxmx_create(jf_path_in(folder, "converted.h5").text, &series, &header, error);
    return file->writer != NULL;
}

bool jf_converted_add(jf_converted_file *file, const jf_result *result, jf_error *error)
{
    return !file->writer ||
           jf_nxmx_append(file->writer, result->converted ? result->converted : file->errors,
                          error);
}

bool jf_converted_close(jf_converted_file *file, jf_error *error)
{
    const bool closed = !file->writer || jf_nxmx_close(file->writer, error);
    free(file->errors);
    *file = (jf_converted_file){0};
    return closed;
}
