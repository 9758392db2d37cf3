/* Changes settings and runs commands, one at a time, on the writer's thread. */
#include <string.h>

#include "analyser/inside.h"

static void lock_settings(jf_analyser *analyser)
{
    pthread_mutex_lock(&analyser->feature_lock);
    pthread_mutex_lock(&analyser->lock);
}

static void unlock_settings(jf_analyser *analyser)
{
    pthread_mutex_unlock(&analyser->lock);
    pthread_mutex_unlock(&analyser->feature_lock);
}

static void begin_draft(jf_analyser *analyser)
{
    pthread_mutex_lock(&analyser->lock);
    analyser->draft = analyser->setup;
    pthread_mutex_unlock(&analyser->lock);
}

/* Between frames, so that none is being set up from the files that it replaces. */
static bool install_draft(void *self, void *unused, jf_error *error)
{
    jf_analyser *analyser = self;
    const jf_engine_settings *engine = &analyser->draft.config.engine;
    jf_config config;
    (void)unused;
    jf_setup_resolve(&analyser->draft);
    jf_analyser_read_config(analyser, &config);
    if (memcmp(engine, &config.engine, sizeof *engine) != 0 &&
        !jf_pipeline_use_engine(analyser->pipeline, engine, error))
        return false;
    lock_settings(analyser);
    jf_setup_install(&analyser->setup, &analyser->draft);
    unlock_settings(analyser);
    return true;
}

static bool adopt_draft(jf_analyser *analyser, jf_error *error)
{
    return jf_run_task(analyser, (jf_between_frames_task){install_draft, analyser, .error = error});
}

typedef struct written {
    const jf_param *row;
    const jf_value *value;
} written;

static bool apply_now(void *self, void *data, jf_error *error)
{
    const written *write = data;
    return !write->row->apply || write->row->apply(self, write->value, error);
}

static bool apply(jf_analyser *analyser, written write, jf_error *error)
{
    void *self = jf_owner_of(analyser, write.row);
    return write.row->flags & JF_BETWEEN_FRAMES
               ? jf_run_between_frames(self, apply_now, &write, error)
               : apply_now(self, &write, error);
}

static bool change_setting(jf_analyser *analyser, written write, jf_error *error)
{
    jf_setup *draft = &analyser->draft;
    begin_draft(analyser);
    const bool changes =
        write.row->kind == JF_TEXT ||
        jf_row_number(analyser->table, write.row, &draft->settings) != write.value->number;
    bool ok = jf_setup_store(draft, write.row, write.value, error) && apply(analyser, write, error);
    if (ok && changes)
        jf_setup_count_change(draft, write.row);
    ok = ok && adopt_draft(analyser, error);
    jf_setup_discard(draft, &analyser->setup);
    return ok;
}

static void empty_setting(jf_analyser *analyser, const jf_param *row, const jf_error *refusal)
{
    row->on_refusal(jf_owner_of(analyser, row), refusal);
    lock_settings(analyser);
    jf_row_store(analyser->table, row, &analyser->setup.settings, &(jf_value){0});
    jf_setup_count_change(&analyser->setup, row);
    unlock_settings(analyser);
}

void jf_analyser_note_write(jf_analyser *analyser, const jf_param *row, const jf_error *error)
{
    pthread_mutex_lock(&analyser->lock);
    jf_status_note_health(&analyser->status, analyser->health); /* a refusal is the later error */
    jf_status_note_write(&analyser->status, row, error);
    jf_request_display(analyser);
    pthread_mutex_unlock(&analyser->lock);
}

static void await_frames(jf_analyser *analyser)
{
    pthread_mutex_lock(&analyser->lock);
    jf_await_entries(analyser, analyser->taken);
    pthread_mutex_unlock(&analyser->lock);
}

bool jf_analyser_write(jf_analyser *analyser, const jf_param *row, const jf_value *value,
                       jf_error *error)
{
    if (row->role != JF_SETTING && row->role != JF_COMMAND)
        return jf_fail(error, "%s is a result and cannot be set", row->name);
    if (row->role == JF_COMMAND && value->number == 0)
        return true;
    if (row->flags & JF_AFTER_FRAMES)
        await_frames(analyser);
    pthread_mutex_lock(&analyser->writing);
    const bool ok = jf_param_check(row, value, error) &&
                    ((row->role == JF_SETTING ? change_setting
                                              : apply)(analyser, (written){row, value}, error) ||
                     jf_fail_in(error, "%s", row->name));
    if (!ok && row->on_refusal)
        empty_setting(analyser, row, error);
    jf_analyser_note_write(analyser, row, ok ? NULL : error);
    pthread_mutex_unlock(&analyser->writing);
    return ok;
}

bool jf_analyser_set(jf_analyser *analyser, const char *name, const char *value, jf_error *error)
{
    const jf_param *row = jf_param_find(analyser->table, name, error);
    jf_value parsed = {0};
    if (!row)
        return false;
    /* A text that is too long is refused by the write, with all that follows from that. */
    if ((row->role == JF_SETTING || row->role == JF_COMMAND) &&
        !jf_param_parse(row, value, &parsed, error) && row->kind != JF_TEXT) {
        jf_analyser_note_write(analyser, row, error);
        return false;
    }
    return jf_analyser_write(analyser, row, &parsed, error);
}

void jf_analyser_set_least_threads(jf_analyser *analyser, int threads)
{
    jf_error cause;
    pthread_mutex_lock(&analyser->writing);
    begin_draft(analyser);
    analyser->draft.least_threads = threads;
    if (!adopt_draft(analyser, &cause))
        jf_health_note_loss(analyser->health, &cause, "The number of threads is unchanged");
    pthread_mutex_lock(&analyser->lock);
    jf_request_display(analyser);
    pthread_mutex_unlock(&analyser->lock);
    pthread_mutex_unlock(&analyser->writing);
}

static void lock_setup(jf_analyser *analyser)
{
    pthread_mutex_lock(&analyser->writing);
    lock_settings(analyser);
}

static void resolve_and_unlock_setup(jf_analyser *analyser)
{
    jf_setup_resolve(&analyser->setup);
    jf_request_display(analyser);
    unlock_settings(analyser);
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
