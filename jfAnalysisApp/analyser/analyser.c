/* The analyser's life, and the reading and writing of its rows. */
#include <stdlib.h>
#include <string.h>

#include "analyser/inside.h"
#include "analyser/provenance.h"
#include "base/worker.h"

enum { DEFAULT_QUEUE_SIZE = 20 };

void jf_wait_until(jf_analyser *analyser, pthread_cond_t *condition, double deadline)
{
    jf_condition_wait(condition, &analyser->lock, deadline);
}

static void init_locks(jf_analyser *analyser)
{
    jf_condition_init(&analyser->input_work);
    jf_condition_init(&analyser->output_work);
    jf_condition_init(&analyser->progress);
    pthread_mutex_init(&analyser->writing, NULL);
    pthread_mutex_init(&analyser->recording, NULL);
    pthread_mutex_init(&analyser->lock, NULL);
}

jf_analyser *jf_analyser_create(const jf_host *host, jf_error *error)
{
    jf_analyser *analyser = jf_allocate(1, sizeof *analyser, error);
    if (!analyser)
        return NULL;
    if (host)
        analyser->host = *host;
    analyser->queue_size = DEFAULT_QUEUE_SIZE;
    analyser->most_bytes = INFINITY;
    init_locks(analyser);
    jf_gather_init(&analyser->gather);
    jf_setup_init(&analyser->setup);
    analyser->pipeline = jf_pipeline_create(error);
    if (analyser->pipeline && jf_start_merging(analyser, error)) {
        analyser->health = jf_pipeline_health(analyser->pipeline);
        jf_answers_start(analyser);
        jf_refresh_board(analyser);
        analyser->has_output_thread = jf_thread_start(&analyser->output_thread, "jfOutput",
                                                      jf_output_thread, analyser, error);
    }
    if (analyser->has_output_thread)
        analyser->has_input_thread =
            jf_thread_start(&analyser->input_thread, "jfInput", jf_input_thread, analyser, error);
    if (analyser->has_input_thread)
        return analyser;
    jf_analyser_destroy(analyser);
    return NULL;
}

void jf_analyser_destroy(jf_analyser *analyser)
{
    if (!analyser)
        return;
    jf_gather_stop(analyser);
    pthread_mutex_lock(&analyser->writing);
    pthread_mutex_lock(&analyser->lock);
    analyser->stopping = true;
    while (analyser->first_waiting)
        jf_drop_oldest(analyser);
    jf_call_input(analyser);
    pthread_cond_signal(&analyser->output_work);
    pthread_mutex_unlock(&analyser->lock);
    if (analyser->has_input_thread)
        pthread_join(analyser->input_thread, NULL);
    if (analyser->has_output_thread)
        pthread_join(analyser->output_thread, NULL);
    jf_error unused;
    jf_replace_recorder(analyser, &analyser->recorder, "", &unused);
    pthread_mutex_unlock(&analyser->writing);
    jf_gather_free(&analyser->gather);
    jf_outbox_destroy(analyser->outbox);
    jf_event_stream_destroy(analyser->merging.stream);
    jf_pipeline_destroy(analyser->pipeline);
    jf_setup_discard(&analyser->setup, NULL);
    jf_condition_keeper_free(&analyser->conditions);
    jf_shadow_free(&analyser->shadow);
    jf_answers_free(&analyser->answers);
    jf_board_free(&analyser->board);
    pthread_cond_destroy(&analyser->input_work);
    pthread_cond_destroy(&analyser->output_work);
    pthread_cond_destroy(&analyser->progress);
    pthread_mutex_destroy(&analyser->lock);
    pthread_mutex_destroy(&analyser->recording);
    pthread_mutex_destroy(&analyser->writing);
    free(analyser);
}

/* On the input thread, so that no frame is being set up from the files that it replaces. */
static bool install_setup(jf_analyser *analyser, void *context, jf_error *error)
{
    jf_setup *changed = context;
    const jf_engine_settings *engine = &changed->config.engine;
    jf_config config;
    jf_analyser_read_config(analyser, &config);
    if (memcmp(engine, &config.engine, sizeof *engine) != 0 &&
        !jf_pipeline_use_engine(analyser->pipeline, engine, error))
        return false;
    pthread_mutex_lock(&analyser->lock);
    jf_setup_install(&analyser->setup, changed);
    pthread_mutex_unlock(&analyser->lock);
    return true;
}

static jf_setup copy_setup(jf_analyser *analyser)
{
    pthread_mutex_lock(&analyser->lock);
    const jf_setup copy = analyser->setup;
    pthread_mutex_unlock(&analyser->lock);
    return copy;
}

static bool change_setting(jf_analyser *analyser, const jf_param *param, const jf_value *value,
                           jf_error *error)
{
    if (param->offset == offsetof(jf_settings, results_file)
            ? !jf_replace_recorder(analyser, &analyser->recorder, value->text, error)
            : !jf_load_mode_file(analyser, param, value->text, error) ||
                  !jf_gather_apply(analyser, param, value->text, error))
        return jf_fail_in(error, "%s", param->name);
    jf_setup changed = copy_setup(analyser);
    if (param->offset == offsetof(jf_settings, config.engine.backend))
        changed.settings.config.engine.attempt += jf_health_doubts_gpu(analyser->health);
    const bool ok = jf_setup_change(&changed, param, value, error) &&
                    (jf_run_errand(analyser, install_setup, &changed, error) ||
                     jf_fail_in(error, "%s", param->name));
    jf_setup_discard(&changed, &analyser->setup);
    return ok;
}

void jf_analyser_note_write(jf_analyser *analyser, const jf_param *param, const jf_error *error)
{
    pthread_mutex_lock(&analyser->lock);
    jf_board_note_write(&analyser->board, param, error);
    jf_refresh_board(analyser);
    jf_request_display(analyser);
    pthread_mutex_unlock(&analyser->lock);
}

/* Most commands work on what the frames have left behind, and a new file is for those to come. */
static bool follows_frames(const jf_param *param)
{
    static const jf_command prompt[] = {JF_CLEAR_STATUS, JF_RESTART_SCAN, JF_ARM_RUN, JF_AWAIT_RUN};
    const size_t length = strlen(param->name);
    if (param->role == JF_SETTING)
        return strcmp(param->name + length - JF_MIN(length, strlen("File")), "File") == 0;
    for (size_t i = 0; i < JF_COUNT(prompt); i++)
        if (param->offset == prompt[i])
            return false;
    return true;
}

bool jf_analyser_write(jf_analyser *analyser, const jf_param *param, const jf_value *value,
                       jf_error *error)
{
    if (param->role != JF_SETTING && param->role != JF_COMMAND)
        return jf_fail(error, "%s is a result and cannot be set", param->name);
    if (param->role == JF_COMMAND && value->number == 0)
        return true;
    if (follows_frames(param))
        jf_await_frames(analyser);
    pthread_mutex_lock(&analyser->writing);
    bool ok = jf_param_check(param, value, error);
    if (ok && param->role == JF_SETTING)
        ok = change_setting(analyser, param, value, error);
    else if (ok)
        ok = jf_do_command(analyser, (jf_command)param->offset, error) ||
             jf_fail_in(error, "%s", param->name);
    if (!ok)
        jf_end_refused_recording(analyser, param, error);
    jf_analyser_note_write(analyser, param, ok ? NULL : error);
    pthread_mutex_unlock(&analyser->writing);
    return ok;
}

bool jf_analyser_set(jf_analyser *analyser, const char *name, const char *value, jf_error *error)
{
    const jf_param *param = jf_param_find(&jf_analyser_table, name, error);
    jf_value parsed = {0};
    if (!param)
        return false;
    /* A text that is too long is refused by the write, with all that follows from that. */
    if ((param->role == JF_SETTING || param->role == JF_COMMAND) &&
        !jf_param_parse(param, value, &parsed, error) && param->kind != JF_TEXT) {
        jf_analyser_note_write(analyser, param, error);
        return false;
    }
    return jf_analyser_write(analyser, param, &parsed, error);
}

jf_severity jf_analyser_read(jf_analyser *analyser, const jf_param *param, jf_value *value)
{
    const jf_board *board = &analyser->board;
    jf_severity severity = JF_NO_ALARM;
    value->number = 0;
    value->text[0] = '\0';
    pthread_mutex_lock(&analyser->lock);
    if (param->role == JF_SETTING)
        jf_param_load(param, &analyser->setup.settings, value);
    else if (param->role == JF_RESULT)
        jf_param_load(param, &board->shown.scalars, value);
    else if (param->role == JF_STATE)
        jf_param_load(param, &board->state, value);
    if (param->role == JF_STATE && param->offset == offsetof(jf_state, status_message))
        severity = (jf_severity)board->state.status;
    pthread_mutex_unlock(&analyser->lock);
    return param->kind == JF_CHOICE ? param->choices[(int)value->number].severity : severity;
}

size_t jf_analyser_read_list(jf_analyser *analyser, const jf_param *param, double *values,
                             size_t capacity)
{
    pthread_mutex_lock(&analyser->lock);
    const size_t count = jf_is_answer_list(param)
                             ? jf_answers_read_list(&analyser->answers, param, values, capacity)
                             : jf_board_read_list(&analyser->board, param, values, capacity);
    pthread_mutex_unlock(&analyser->lock);
    return count;
}

bool jf_analyser_get(jf_analyser *analyser, const char *name, char value[JF_TEXT_SIZE],
                     jf_error *error)
{
    const jf_param *param = jf_param_find(&jf_analyser_table, name, error);
    jf_value read;
    if (!param)
        return false;
    if (param->role == JF_LIST)
        return jf_fail(error, "%s is a list; take it from a frame's result", param->name);
    jf_analyser_read(analyser, param, &read);
    jf_param_format(param, &read, value);
    return true;
}

void jf_analyser_set_least_threads(jf_analyser *analyser, int threads)
{
    jf_error cause;
    pthread_mutex_lock(&analyser->writing);
    jf_setup changed = copy_setup(analyser);
    changed.least_threads = threads;
    jf_setup_resolve(&changed);
    if (!jf_run_errand(analyser, install_setup, &changed, &cause)) {
        jf_health_note_loss(analyser->health, &cause, "The number of threads is unchanged");
        pthread_mutex_lock(&analyser->lock);
        jf_request_display(analyser);
        pthread_mutex_unlock(&analyser->lock);
    }
    pthread_mutex_unlock(&analyser->writing);
}

bool jf_analyser_check_sources(jf_analyser *analyser, jf_error *error)
{
    pthread_mutex_lock(&analyser->lock);
    *error = analyser->setup.gap;
    pthread_mutex_unlock(&analyser->lock);
    return !error->text[0];
}

static void lock_setup(jf_analyser *analyser)
{
    pthread_mutex_lock(&analyser->writing);
    pthread_mutex_lock(&analyser->lock);
}

static void resolve_and_unlock_setup(jf_analyser *analyser)
{
    jf_setup_resolve(&analyser->setup);
    jf_refresh_board(analyser);
    jf_request_display(analyser);
    pthread_mutex_unlock(&analyser->lock);
    pthread_mutex_unlock(&analyser->writing);
}

void jf_analyser_open_sources(jf_analyser *analyser)
{
    lock_setup(analyser);
    jf_open_chosen_sources(&analyser->setup.statements, &analyser->setup.settings);
    resolve_and_unlock_setup(analyser);
}

void jf_analyser_begin_restore(jf_analyser *analyser)
{
    lock_setup(analyser);
    analyser->setup.is_restoring = true;
    resolve_and_unlock_setup(analyser);
}

void jf_analyser_end_restore(jf_analyser *analyser, const char *provenance)
{
    lock_setup(analyser);
    analyser->setup.is_restoring = false;
    jf_restore_provenance(&analyser->setup.statements, provenance);
    resolve_and_unlock_setup(analyser);
}

void jf_analyser_read_provenance(jf_analyser *analyser, char text[JF_PROVENANCE_SIZE])
{
    pthread_mutex_lock(&analyser->lock);
    jf_write_provenance(&analyser->setup.statements, text);
    pthread_mutex_unlock(&analyser->lock);
}

void jf_analyser_read_config(jf_analyser *analyser, jf_config *config)
{
    pthread_mutex_lock(&analyser->lock);
    *config = analyser->setup.config;
    pthread_mutex_unlock(&analyser->lock);
}

typedef struct defect_list {
    jf_defect *defects;
    size_t count;
} defect_list;

static bool list_all_defects(jf_analyser *analyser, void *context, jf_error *error)
{
    defect_list *list = context;
    jf_config config;
    jf_analyser_read_config(analyser, &config);
    if (jf_pipeline_review_defects(analyser->pipeline, &config, false, error))
        list->defects = jf_pipeline_list_defects(analyser->pipeline, SIZE_MAX, &list->count, error);
    return list->defects != NULL;
}

jf_defect *jf_analyser_list_defects(jf_analyser *analyser, size_t *count, jf_error *error)
{
    defect_list list = {0};
    pthread_mutex_lock(&analyser->writing);
    jf_run_errand(analyser, list_all_defects, &list, error);
    pthread_mutex_unlock(&analyser->writing);
    *count = list.count;
    return list.defects;
}
