/* A simulated strip detector's files. */
#include <limits.h>
#include <stdlib.h>

#include "io/nxmx_writer.h"
#include "io/strip_files.h"
#include "sim/strips.h"

typedef struct file_name {
    char text[PATH_MAX];
} file_name;

static file_name name_in(const char *folder, const char *name)
{
    file_name path;
    snprintf(path.text, sizeof path.text, "%s/%s", folder, name);
    return path;
}

static bool write_frames(const jf_strip_simulator *simulator, const char *path, jf_error *error)
{
    const jf_frame_series series = jf_strip_simulator_series(simulator);
    void *array =
        jf_allocate((size_t)series.width * series.height, jf_pixel_size(series.type), error);
    jf_nxmx_writer *writer = array ? jf_nxmx_create(path, &series, &(jf_header){0}, error) : NULL;
    bool written = writer != NULL;
    for (uint32_t index = 0; written && index < series.frames; index++)
        written =
            jf_nxmx_append(writer, jf_strip_simulator_draw(simulator, index, array).data, error);
    free(array);
    jf_error later;
    return writer && jf_nxmx_close(writer, written ? error : &later) && written;
}

bool jf_strip_simulator_write(const jf_strip_simulator *simulator, const char *folder,
                              jf_error *error)
{
    const jf_strip_table *table = jf_strip_simulator_fixed_table(simulator);
    jf_strip_calibration calibration;
    const bool written =
        jf_strip_simulator_calibration(simulator, &calibration, error) &&
        jf_strip_calibration_write(name_in(folder, "strips.csv").text, &calibration, error);
    jf_strip_calibration_free(&calibration);
    return written &&
           (!table || jf_strip_table_write(name_in(folder, "channels.csv").text, table, error)) &&
           write_frames(simulator, name_in(folder, "frames.h5").text, error);
}
