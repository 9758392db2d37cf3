/* The analyser's life, and that of its features. */
#include <stdlib.h>

#include "analyser/inside.h"
#include "base/worker.h"

enum { DEFAULT_QUEUE_SIZE = 20 };

static void init_locks(jf_analyser *analyser)
{
    jf_condition_init(&analyser->input_work);
    jf_condition_init(&analyser->output_work);
    jf_condition_init(&analyser->display_work);
    jf_condition_init(&analyser->progress);
    pthread_mutex_init(&analyser->writing, NULL);
    pthread_mutex_init(&analyser->feature_lock, NULL);
    pthread_mutex_init(&analyser->lock, NULL);
}

static void destroy_locks(jf_analyser *analyser)
{
    pthread_cond_destroy(&analyser->input_work);
    pthread_cond_destroy(&analyser->output_work);
    pthread_cond_destroy(&analyser->display_work);
    pthread_cond_destroy(&analyser->progress);
    pthread_mutex_destroy(&analyser->writing);
    pthread_mutex_destroy(&analyser->feature_lock);
    pthread_mutex_destroy(&analyser->lock);
}

static bool plug_in(jf_analyser *analyser, size_t index, jf_error *error)
{
    const jf_param_table *table = analyser->table;
    const jf_feature *calls = jf_feature_at(table, index);
    const jf_settings *settings = &analyser->setup.settings;
    jf_services *self = jf_allocate(1, JF_MAX(calls->self_size, sizeof *self), error);
    if (!self)
        return false;
    *self = (jf_services){
        .analyser = analyser,
        .table = table,
        .pipeline = analyser->pipeline,
        .health = analyser->health,
        .settings = (const char *)settings + jf_own_offset(table, index, JF_SETTING),
        .state = (char *)&analyser->readbacks.state + jf_own_offset(table, index, JF_STATE),
        .shared = settings,
        .lock = &analyser->feature_lock,
        .queue_lock = &analyser->lock};
    analyser->features[index] = (jf_plugged_feature){calls, self, analyser->per_frame_size};
    analyser->per_frame_size += jf_aligned(calls->per_frame_size);
    return true;
}

/* All exist before any starts, so that they can find each other. */
static bool start_features(jf_analyser *analyser, jf_error *error)
{
    for (size_t i = 0; i < analyser->table->count; i++)
        if (!plug_in(analyser, i, error))
            return false;
    while (analyser->feature_count < analyser->table->count) {
        const jf_plugged_feature *next = &analyser->features[analyser->feature_count++];
        if (next->calls->start && !next->calls->start(next->self, error))
            return false;
    }
    return true;
}

static bool start(jf_analyser *analyser, jf_error *error)
{
    if (!(analyser->pipeline = jf_pipeline_create(error)))
        return false;
    analyser->health = jf_pipeline_health(analyser->pipeline);
    analyser->conditions = (jf_condition_keeper){&analyser->setup, .health = analyser->health};
    analyser->has_output_thread =
        start_features(analyser, error) &&
        jf_thread_start(&analyser->output_thread, "jfOutput", jf_output_thread, analyser, error);
    analyser->has_input_thread =
        analyser->has_output_thread &&
        jf_thread_start(&analyser->input_thread, "jfInput", jf_input_thread, analyser, error);
    return analyser->has_input_thread;
}

jf_analyser *jf_analyser_create_with(const jf_param_table *features, const jf_host *host,
                                     jf_error *error)
{
    const size_t bytes = sizeof(jf_analyser) + features->count * sizeof(jf_plugged_feature);
    jf_analyser *analyser =
        jf_check_features(features, error) ? jf_allocate(1, bytes, error) : NULL;
    if (!analyser)
        return NULL;
    if (host)
        analyser->host = *host;
    analyser->table = features;
    analyser->queue_size = DEFAULT_QUEUE_SIZE;
    analyser->most_bytes = INFINITY;
    analyser->display = (jf_display){.last_whole = -INFINITY, .busy_since = INFINITY};
    analyser->readbacks.latest = analyser->readbacks.frames;
    init_locks(analyser);
    jf_setup_init(&analyser->setup, features);
    if (start(analyser, error))
        return analyser;
    jf_analyser_destroy(analyser);
    return NULL;
}

static void end_threads(jf_analyser *analyser)
{
    pthread_mutex_lock(&analyser->lock);
    analyser->stopping = true;
    while (analyser->first_waiting)
        jf_drop_oldest(analyser);
    jf_call_input(analyser);
    jf_call_output(analyser);
    pthread_mutex_unlock(&analyser->lock);
    if (analyser->has_input_thread)
        pthread_join(analyser->input_thread, NULL);
    if (analyser->has_output_thread)
        pthread_join(analyser->output_thread, NULL);
    if (analyser->display.post)
        pthread_join(analyser->display.thread, NULL);
}

/* In reverse, since a feature may use those before it. */
static void destroy_features(jf_analyser *analyser)
{
    for (size_t i = analyser->feature_count; i-- > 0;)
        if (analyser->features[i].calls->destroy)
            analyser->features[i].calls->destroy(analyser->features[i].self);
    for (size_t i = 0; i < analyser->table->count; i++)
        free(analyser->features[i].self);
}

void jf_analyser_destroy(jf_analyser *analyser)
{
    if (!analyser)
        return;
    JF_FOR_EACH_FEATURE (analyser, each, stop)
        each->calls->stop(each->self);
    pthread_mutex_lock(&analyser->writing);
    end_threads(analyser);
    pthread_mutex_unlock(&analyser->writing);
    destroy_features(analyser);
    jf_pipeline_destroy(analyser->pipeline);
    jf_setup_discard(&analyser->setup, NULL);
    jf_hold_settings(&analyser->conditions.settings, NULL);
    jf_snapshot_destroy(analyser->display.snapshot);
    for (size_t i = 0; i < JF_COUNT(analyser->readbacks.frames); i++)
        jf_shown_frame_free(&analyser->readbacks.frames[i]);
    destroy_locks(analyser);
    free(analyser);
}
