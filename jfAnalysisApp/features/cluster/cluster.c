/* The analyser as a gatherer and as a worker. */
#include <stdlib.h>

#include "features/cluster/gather.h"

typedef jf_gather_settings own_settings;
typedef jf_gather_state own_state;

extern const jf_feature jf_cluster_feature;

static jf_gather *gather_of(const jf_analyser *analyser)
{
    return jf_find_feature(analyser, &jf_cluster_feature);
}

void jf_analyser_use_network(jf_analyser *analyser, const jf_network *network)
{
    gather_of(analyser)->network = network;
}

bool jf_analyser_open_outbox(jf_analyser *analyser, jf_error *error)
{
    jf_gather *gather = gather_of(analyser);
    pthread_mutex_lock(gather->services.lock);
    const bool is_open = gather->outbox || (gather->outbox = jf_outbox_create(error));
    pthread_mutex_unlock(gather->services.lock);
    return is_open;
}

bool jf_analyser_answer(jf_analyser *analyser, jf_bytes request, jf_buffer *buffer, jf_bytes *reply,
                        jf_error *error)
{
    return jf_outbox_answer(gather_of(analyser), request, buffer, reply, error);
}

static void note_arming(void *self)
{
    ((jf_gather *)self)->is_arming = false;
    jf_gather_acknowledge(self);
}

static bool start(void *self, jf_error *error)
{
    jf_gather *gather = self;
    (void)error;
    gather->instance = (uint64_t)(1e9 * jf_now()) ^ (uint64_t)(uintptr_t)gather << 16;
    jf_condition_init(&gather->wake);
    pthread_mutex_init(&gather->fold.pulling, NULL);
    gather->fold.last_fold = -INFINITY;
    jf_find_compared_settings(gather);
    gather->file = (jf_recording){self, .await_results = jf_gather_settle};
    jf_flush_with_results(&gather->file);
    gather->runs =
        jf_runs_use_remote_frames(self, (jf_remote_frames){self, jf_gather_horizon, note_arming,
                                                           jf_tell_workers, jf_gather_settle});
    return true;
}

static void stop(void *self)
{
    jf_gather *gather = self;
    pthread_mutex_lock(gather->services.lock);
    gather->is_stopping = true;
    if (gather->fold.connection)
        gather->network->interrupt(gather->fold.connection);
    pthread_cond_broadcast(&gather->wake);
    pthread_mutex_unlock(gather->services.lock);
}

static void destroy(void *self)
{
    jf_gather *gather = self;
    jf_error unused; /* an empty list cannot be refused */
    jf_gather_from(gather, &(jf_worker_names){0}, &unused);
    if (gather->fold.is_running)
        pthread_join(gather->fold.thread, NULL);
    jf_recording_close(&gather->file);
    jf_outbox_destroy(gather->outbox);
    jf_remote_results_free(gather->own.first);
    jf_hold_settings(&gather->conditions.settings, NULL);
    free(gather->stream);
    pthread_mutex_destroy(&gather->fold.pulling);
    pthread_cond_destroy(&gather->wake);
}

static bool choose_workers(void *self, const jf_value *value, jf_error *error)
{
    jf_worker_names names;
    return jf_parse_worker_names(value->text, &names, error) && jf_gather_from(self, &names, error);
}

static bool open_file(void *self, const jf_value *path, jf_error *error)
{
    return jf_recording_open(&((jf_gather *)self)->file, path->text, error);
}

static void refuse_file(void *self, const jf_error *refusal)
{
    jf_recording_refuse(&((jf_gather *)self)->file, refusal);
}

static void admit(void *self, void *is_gathered)
{
    *(bool *)is_gathered = jf_is_gathering(self);
}

/* The gatherer sees no gap if the result was an acquisition's first or last. */
static jf_remote_result *pack(const jf_gather *gather, const jf_result *result, bool with_still)
{
    jf_error cause;
    jf_remote_result *remote = jf_remote_result_pack(result, with_still, &cause);
    if (!remote)
        jf_health_note_loss(gather->services.health, &cause, "Frame %d cannot be gathered",
                            result->frame.id);
    return remote;
}

/* A frame that was skipped here is left to the workers. */
static void consume(void *self, void *is_gathered, const jf_result *result)
{
    jf_gather *gather = self;
    if (gather->outbox)
        jf_outbox_add(gather->outbox, pack(gather, result, jf_outbox_takes_stills(gather->outbox)));
    if (*(bool *)is_gathered && result->scalars.status != JF_FRAME_SKIPPED)
        jf_worker_link_append(gather, &gather->own,
                              pack(gather, result, jf_runs_need_stills(gather->runs)));
}

static const jf_param rows[] = {
    JF_OWN_SETTING_ROW(GatherWorkers, JF_TEXT, workers,
                       "Prefixes of the IOCs to gather from. Such as W1:Ana1: W2:Ana1:",
                       .flags = JF_GUARDED, .apply = choose_workers),
    JF_OWN_SETTING_ROW(
        GatherWait, JF_REAL, wait,
        "Longest that a frame's way may lag. A gap in the ids waits this long for it",
        .initial = "0.5", JF_RANGE(0, 10), .unit = "s", .precision = 2),
    JF_OWN_SETTING_ROW(
        GatherFile, JF_TEXT, file,
        "HDF5 file for the gathered results. Each write starts a new one; empty ends it",
        .flags = JF_NAMES_FILE, .apply = open_file, .on_refusal = refuse_file),
    JF_OWN_SETTING_ROW(GatherFoldPeriod, JF_REAL, fold_period,
                       "Least time between folds. They are made in pauses; 0 folds only on command",
                       .initial = "60", JF_RANGE(0, 1e6), .unit = "s"),
    JF_COMMAND_ROW(GatherFold, jf_gather_fold, "Judge defects from all workers' sums",
                   .flags = JF_AFTER_FRAMES),
    JF_OWN_STATE_ROW(GatherMessage, JF_TEXT, message, "Gathering in a sentence"),
    JF_OWN_STATE_ROW(GatherWorkersUp, JF_INTEGER, workers_up, "Workers that answer"),
    JF_OWN_STATE_ROW(GatherFrames, JF_REAL, frames,
                     "Frames that have a result. The workers' and this IOC's, each counted once"),
    JF_OWN_STATE_ROW(GatherDropped, JF_REAL, dropped, "Those that overload left unanalysed"),
    JF_OWN_STATE_ROW(GatherMissing, JF_REAL, missing, "Holes in the ids: frames with no result"),
    JF_OWN_STATE_ROW(GatherRepeated, JF_REAL, repeated, "Results of frames that already had one"),
    JF_OWN_STATE_ROW(GatherFolded, JF_REAL, folded_frames, "Frames in the last fold's sums"),
    JF_OWN_STATE_ROW(GatherPath, JF_TEXT, file.path, "GatherFile, numbered if the name was taken"),
    JF_OWN_STATE_ROW(GatherWritten, JF_REAL, file.written, "Frames in that file"),
};

const jf_feature jf_cluster_feature = {JF_ROWS("Gathering", rows),
                                       .settings_size = sizeof(own_settings),
                                       .state_size = sizeof(own_state),
                                       .self_size = sizeof(jf_gather),
                                       .per_frame_size = sizeof(bool),
                                       .start = start,
                                       .stop = stop,
                                       .destroy = destroy,
                                       .admit = admit,
                                       .consume = consume,
                                       .tick = jf_gather_count_next,
                                       .report = jf_gather_report,
                                       .clear_status = jf_gather_acknowledge,
                                       .reset_counters = jf_gather_reset_counters};
