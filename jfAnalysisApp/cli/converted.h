/* converted.h5: the frames that PassConverted passes on. */
#ifndef JF_CLI_CONVERTED_H
#define JF_CLI_CONVERTED_H

#include "features/all.h"
#include "io/nexus/nxmx_writer.h"

/* All zeros is no file, which takes frames and closes without complaint. */
typedef struct jf_converted_file {
    jf_nxmx_writer *writer;
    int32_t *errors; /* stands for a frame that was not converted */
} jf_converted_file;

/* `first` is the number of the series' first frame in the model's scan. Close it even if this
 * fails. */
bool jf_converted_open(jf_converted_file *file, const char *folder, jf_frame_series series,
                       const jf_model *model, uint32_t first, jf_error *error);
bool jf_converted_add(jf_converted_file *file, const jf_result *result, jf_error *error);
bool jf_converted_close(jf_converted_file *file, jf_error *error);

#endif
