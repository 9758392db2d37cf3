/* The analyser's commands: those of defects and of the board, and the way to the others. */
#include "analyser/inside.h"
#include "io/mask_file.h"

static bool reset_defects(jf_analyser *analyser, void *context, jf_error *error)
{
    (void)context, (void)error;
    jf_pipeline_reset_defects(analyser->pipeline);
    return true;
}

static bool apply_defects(jf_analyser *analyser, void *context, jf_error *error)
{
    (void)context;
    jf_config config;
    jf_analyser_read_config(analyser, &config);
    return jf_pipeline_review_defects(analyser->pipeline, &config, true, error);
}

static bool export_mask(jf_analyser *analyser, void *mask, jf_error *error)
{
    jf_config config;
    jf_analyser_read_config(analyser, &config);
    return jf_pipeline_review_defects(analyser->pipeline, &config, false, error) &&
           jf_pipeline_export_mask(analyser->pipeline, &config, mask, error);
}

/* The files are written on the caller's thread, while frames go on. */
static bool save_defects(jf_analyser *analyser, jf_error *error)
{
    const char *nxmx = analyser->setup.settings.saved_mask_file;
    const char *json = analyser->setup.settings.bad_pixel_file;
    jf_mask mask = {0};
    if (!nxmx[0] && !json[0])
        return jf_fail(error, "set HotMaskFile or HotBadPixelFile first");
    const bool ok = jf_run_errand(analyser, export_mask, &mask, error) &&
                    (!nxmx[0] || jf_mask_write_nxmx(nxmx, &mask, error)) &&
                    (!json[0] || jf_mask_write_bad_pixels(json, &mask, error));
    jf_mask_free(&mask);
    return ok;
}

static bool forget_lattices(jf_analyser *analyser, void *context, jf_error *error)
{
    (void)context, (void)error;
    jf_pipeline_forget_lattices(analyser->pipeline);
    pthread_mutex_lock(&analyser->lock);
    jf_board_forget_lattices(&analyser->board);
    pthread_mutex_unlock(&analyser->lock);
    return true;
}

static void reset_counters(jf_analyser *analyser)
{
    jf_board_reset_counters(&analyser->board);
    jf_answers_reset_counters(analyser);
    jf_gather_reset_counters(&analyser->gather);
}

static void clear_status(jf_analyser *analyser)
{
    jf_board_clear_status(&analyser->board);
    jf_gather_forgive(&analyser->gather);
}

static bool do_quick_command(jf_analyser *analyser, jf_command command)
{
    if (command == JF_RESET_COUNTERS)
        jf_event_stream_reset_counters(analyser->merging.stream);
    pthread_mutex_lock(&analyser->lock);
    if (command == JF_CLEAR_STATUS)
        clear_status(analyser);
    else if (command == JF_RESET_COUNTERS)
        reset_counters(analyser);
    else
        analyser->scan_restarts++;
    pthread_mutex_unlock(&analyser->lock);
    return true;
}

bool jf_do_command(jf_analyser *analyser, jf_command command, jf_error *error)
{
    switch (command) {
    case JF_FIND_SHADOW:
    case JF_APPLY_SHADOW:
    case JF_CLEAR_SHADOW:
        return jf_run_shadow_command(analyser, command, error);
    case JF_SAVE_DEFECTS:
        return save_defects(analyser, error);
    case JF_RESET_DEFECTS:
        return jf_run_errand(analyser, reset_defects, NULL, error);
    case JF_APPLY_DEFECTS:
        return jf_run_errand(analyser, apply_defects, NULL, error);
    case JF_RESET_INDEXING:
        return jf_run_errand(analyser, forget_lattices, NULL, error);
    case JF_SAVE_MODEL:
        return jf_save_found_model(analyser, error);
    case JF_FLUSH_RESULTS:
        return jf_flush_results(analyser, error);
    case JF_START_PEDESTALS:
    case JF_STOP_PEDESTALS:
    case JF_SAVE_PEDESTALS:
    case JF_RESET_SPECTRUM:
    case JF_FLUSH_HITS:
        return jf_run_mode_command(analyser, command, error);
    case JF_ARM_RUN:
    case JF_STOP_RUN:
    case JF_AWAIT_RUN:
        return jf_answers_run_command(analyser, command, error);
    case JF_FOLD_SUMS:
        return jf_gather_fold(analyser, error);
    default:
        return do_quick_command(analyser, command);
    }
}
