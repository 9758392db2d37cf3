/* The results file of the analyser's own frames. */
#include "features/recorder/recording.h"

typedef struct own_settings {
    char path[JF_TEXT_SIZE];
} own_settings;

typedef jf_recording_state own_state;

typedef struct recordings {
    jf_services services;
    jf_recording own, *other;
} recordings;

extern const jf_feature jf_recorder_feature;

/* It shows at once, even while no frames come. */
static void note_news(void *context, const jf_error *news)
{
    const jf_services *services = ((jf_recording *)context)->services;
    if (news)
        jf_health_note_loss(services->health, news, "Results");
    jf_ask_for_display(services);
}

static void swap_recorder(jf_recording *recording, jf_recorder *next)
{
    const jf_services *services = recording->services;
    jf_recorder *earlier = recording->recorder;
    jf_error fault;
    pthread_mutex_lock(services->lock);
    pthread_mutex_lock(services->queue_lock);
    recording->recorder = next;
    pthread_mutex_unlock(services->queue_lock);
    pthread_mutex_unlock(services->lock);
    if (!jf_recorder_close(earlier, &fault))
        jf_health_note_loss(services->health, &fault, "The earlier results are incomplete");
}

static void await_results(const jf_recording *recording)
{
    if (recording->recorder && recording->await_results)
        recording->await_results((void *)recording->services);
}

bool jf_recording_open(jf_recording *recording, const char *path, jf_error *error)
{
    const jf_recorder_options options = {.tell = note_news, .context = recording};
    await_results(recording);
    jf_recorder *next =
        path[0] ? jf_recorder_open(path, recording->services->table, options, error) : NULL;
    if (path[0] && !next)
        return false;
    swap_recorder(recording, next);
    return true;
}

void jf_recording_refuse(jf_recording *recording, const jf_error *refusal)
{
    jf_error alarm;
    jf_error_set(&alarm, "No results are being recorded. %s", refusal->text);
    swap_recorder(recording, jf_recorder_refused(recording->services->table, &alarm));
}

void jf_recording_report(const jf_recording *recording, jf_recording_state *state,
                         jf_problem *problem)
{
    const jf_recorder_state file =
        recording->recorder ? jf_recorder_read(recording->recorder) : (jf_recorder_state){0};
    snprintf(state->path, JF_TEXT_SIZE, "%s", file.path);
    state->written = (double)file.written;
    state->lost = (double)file.lost;
    jf_note_problem(problem, JF_ERROR, file.error.text);
}

void jf_recording_close(jf_recording *recording)
{
    jf_error unused; /* no one is left to tell */
    jf_recorder_close(recording->recorder, &unused);
}

void jf_flush_with_results(jf_recording *recording)
{
    recordings *all = jf_find_feature(recording->services->analyser, &jf_recorder_feature);
    all->other = recording;
}

static jf_recording *recording_of(void *self)
{
    return &((recordings *)self)->own;
}

static bool start(void *self, jf_error *error)
{
    (void)error;
    recording_of(self)->services = self;
    return true;
}

static void destroy(void *self)
{
    jf_recording_close(recording_of(self));
}

static bool open_file(void *self, const jf_value *path, jf_error *error)
{
    return jf_recording_open(recording_of(self), path->text, error);
}

static void refuse_file(void *self, const jf_error *refusal)
{
    jf_recording_refuse(recording_of(self), refusal);
}

static bool flush(void *self, const jf_value *value, jf_error *error)
{
    const recordings *all = self;
    jf_recorder *own = all->own.recorder, *other = all->other ? all->other->recorder : NULL;
    (void)value;
    if (!own && !other)
        return jf_fail(error, "set ResultsFile first");
    if (other)
        await_results(all->other);
    return (!own || jf_recorder_flush(own, error)) && (!other || jf_recorder_flush(other, error));
}

static void lose(void *self, uint64_t frames)
{
    if (recording_of(self)->recorder)
        jf_recorder_count_lost(recording_of(self)->recorder, frames);
}

static void consume(void *self, void *per_frame, const jf_result *result)
{
    (void)per_frame;
    if (recording_of(self)->recorder)
        jf_recorder_add(recording_of(self)->recorder, result); /* it counts what it loses */
}

static void end_collection(void *self, void *per_frame, const jf_collection_end *end)
{
    (void)per_frame;
    if (recording_of(self)->recorder)
        jf_recorder_end(recording_of(self)->recorder, end);
}

static void report(void *self, jf_report *report)
{
    own_state *state = jf_own_state(self);
    jf_recording_report(recording_of(self), state, &report->problem);
    if (state->lost > 0)
        jf_note_problem(
            &report->problem, JF_PAST_WARNING,
            "ResultsFile lacks some frames: they came faster than they could be written, "
            "memory ran out, or the file was overwritten");
}

static const jf_param rows[] = {
    JF_OWN_SETTING_ROW(
        ResultsFile, JF_TEXT, path,
        "HDF5 file for every frame's results. Each write starts a new one; empty ends it",
        .flags = JF_NAMES_FILE, .apply = open_file, .on_refusal = refuse_file),
    JF_COMMAND_ROW(ResultsFlush, flush, "Put the results so far in the file now",
                   .flags = JF_AFTER_FRAMES),
    JF_OWN_STATE_ROW(ResultsPath, JF_TEXT, path, "That file, numbered if the name was taken"),
    JF_OWN_STATE_ROW(ResultsWritten, JF_REAL, written, "Frames in it"),
    JF_OWN_STATE_ROW(ResultsLost, JF_REAL, lost, "Frames that could not be written to it"),
};

const jf_feature jf_recorder_feature = {JF_ROWS("Results file", rows),
                                        .settings_size = sizeof(own_settings),
                                        .state_size = sizeof(own_state),
                                        .self_size = sizeof(recordings),
                                        .start = start,
                                        .destroy = destroy,
                                        .lose = lose,
                                        .consume = consume,
                                        .end_collection = end_collection,
                                        .report = report};
