/* The files and commands of the input modes. Files are read on the caller's thread, while frames
 * go on. */
#include "analyser/inside.h"
#include "io/strip_files.h"

static const jf_modes *modes_of(const jf_analyser *analyser)
{
    return jf_pipeline_modes(analyser->pipeline);
}

/* A frame in flight keeps the files that it was started with. */
static bool use_calibration(jf_analyser *analyser, void *calibration, jf_error *error)
{
    jf_pipeline_await_frames(analyser->pipeline);
    return jf_strip_finder_use_calibration(modes_of(analyser)->strips, calibration, error);
}

static bool use_table(jf_analyser *analyser, void *table, jf_error *error)
{
    jf_pipeline_await_frames(analyser->pipeline);
    return jf_strip_finder_use_table(modes_of(analyser)->strips, table, error);
}

static bool load_strips(jf_analyser *analyser, const char *path, jf_error *error)
{
    jf_strip_calibration calibration = {0};
    if (path[0] && !jf_strip_calibration_read(path, &calibration, error))
        return false;
    return jf_run_errand(analyser, use_calibration, &calibration, error) ||
           jf_fail_in(error, "%s", path);
}

static bool load_table(jf_analyser *analyser, const char *path, jf_error *error)
{
    jf_strip_table table = {0};
    if (path[0] && !jf_strip_table_read(path, &table, error))
        return false;
    const bool used = jf_run_errand(analyser, use_table, path[0] ? &table : NULL, error);
    jf_strip_table_free(&table);
    return used || jf_fail_in(error, "%s", path);
}

bool jf_load_mode_file(jf_analyser *analyser, const jf_param *param, const char *path,
                       jf_error *error)
{
    switch (param->offset) {
    case offsetof(jf_settings, gain_file):
        return jf_jungfrau_load_gains(modes_of(analyser)->jungfrau, path, error);
    case offsetof(jf_settings, pedestal_file):
        return jf_jungfrau_load_pedestals(modes_of(analyser)->jungfrau, path, error);
    case offsetof(jf_settings, strip_file):
        return load_strips(analyser, path, error);
    case offsetof(jf_settings, strip_table_file):
        return load_table(analyser, path, error);
    default:
        return true;
    }
}

static bool start_pedestals(jf_analyser *analyser, jf_error *error)
{
    const jf_config *config = &analyser->setup.settings.config;
    if (config->input.mode != JF_INPUT_JUNGFRAU_RAW)
        return jf_fail(error, "set InputMode to JungfrauRaw first");
    jf_jungfrau_start_pedestals(modes_of(analyser)->jungfrau, &config->jungfrau);
    return true;
}

/* The earlier pedestals must not pass for those that are still to come. */
static bool save_pedestals(jf_analyser *analyser, jf_error *error)
{
    jf_jungfrau *jungfrau = modes_of(analyser)->jungfrau;
    const char *path = analyser->setup.settings.saved_pedestal_file;
    jf_jungfrau_state state;
    jf_jungfrau_read_state(jungfrau, &state);
    if (!path[0])
        return jf_fail(error, "set PedestalSaveFile first");
    if (state.pedestal_status == JF_PEDESTALS_TAKING)
        return jf_fail(error, "only %d dark frames have come, which is fewer than PedestalFrames",
                       state.frames_taken);
    if (state.pedestal_status == JF_PEDESTALS_FAILED)
        return jf_fail(error, "%s. PedestalStop accepts them as they are", state.pedestal_message);
    return jf_jungfrau_save_pedestals(jungfrau, path, error);
}

/* Each command divides the frames that came before it from those that come after. */
bool jf_run_mode_command(jf_analyser *analyser, jf_command command, jf_error *error)
{
    jf_analyser_drain(analyser);
    switch (command) {
    case JF_START_PEDESTALS:
        return start_pedestals(analyser, error);
    case JF_SAVE_PEDESTALS:
        return save_pedestals(analyser, error);
    case JF_STOP_PEDESTALS:
        jf_jungfrau_stop_pedestals(modes_of(analyser)->jungfrau);
        return true;
    case JF_RESET_SPECTRUM:
        jf_strip_finder_reset_spectrum(modes_of(analyser)->strips);
        return true;
    default:
        jf_event_stream_flush(analyser->merging.stream);
        jf_await_hits(analyser);
        return true;
    }
}
