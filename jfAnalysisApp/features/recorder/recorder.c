#include "features/recorder/recorder.h"

#include <pthread.h>
#include <stdlib.h>

#include "base/worker.h"
#include "features/recorder/batch_queue.h"
#include "features/recorder/results_file.h"

enum { DEFAULT_QUEUE_BYTES = 512 << 20, FLUSH_SECONDS = 1 };
enum { RETRY_RATIO = 10 }; /* so that copies which fail take a tenth of the time at most */

struct jf_recorder {
    jf_recorder_options options;
    jf_packing packing;
    pthread_t thread;
    bool has_thread;
    jf_results_file *file; /* the thread's, until it ends; NULL if it was refused */
    double next_retry;     /* of putting it back; the thread's too */

    pthread_mutex_t lock; /* for all below */
    pthread_cond_t work, progress;
    jf_batch_queue queue;
    jf_describer describer;
    uint64_t asked, settled, urgent; /* requests: made, met or given up, and wanted at once */
    bool closing;
    jf_recorder_state state; /* its error is that of writing, after which the file takes no more */
    jf_file_status file_status;
    jf_error absence; /* why the file is not at its path; or empty */
};

static bool has_failed(const jf_recorder *recorder)
{
    return recorder->state.error.text[0] != '\0';
}

static bool is_due(const jf_recorder *recorder)
{
    return recorder->closing || recorder->urgent > recorder->settled ||
           recorder->queue.first != recorder->queue.last;
}

static void hurry(jf_recorder *recorder)
{
    recorder->urgent = recorder->asked;
    pthread_cond_signal(&recorder->work);
}

static jf_batch_notes take_notes(jf_recorder *recorder)
{
    return (jf_batch_notes){jf_describer_hand_over(&recorder->describer), recorder->asked};
}

/* The thread's functions from here on hold the lock, save where they use the file. */
static void tell(jf_recorder *recorder, const jf_error *news)
{
    pthread_mutex_unlock(&recorder->lock);
    if (recorder->options.tell)
        recorder->options.tell(recorder->options.context, news);
    pthread_mutex_lock(&recorder->lock);
}

static void note_failure(jf_recorder *recorder, const jf_error *cause)
{
    if (has_failed(recorder))
        return;
    recorder->state.error = *cause;
    tell(recorder, NULL);
}

static void note_path(jf_recorder *recorder)
{
    snprintf(recorder->state.path, sizeof recorder->state.path, "%s",
             jf_results_file_path(recorder->file));
}

static const char *describe_status(jf_file_status file_status)
{
    return file_status == JF_FILE_MOVED ? "moved or replaced" : "deleted or replaced";
}

static bool try_to_put_back(jf_recorder *recorder, jf_error *cause)
{
    const double began = jf_now();
    pthread_mutex_unlock(&recorder->lock);
    const bool is_back = jf_results_file_put_back(recorder->file, cause);
    pthread_mutex_lock(&recorder->lock);
    recorder->next_retry = is_back ? 0 : began + RETRY_RATIO * (jf_now() - began);
    return is_back;
}

/* Until that works, the frames go on into the file that has lost its name. */
static void put_back(jf_recorder *recorder, jf_file_status file_status, bool is_awaited)
{
    jf_error cause = recorder->state.error, news;
    if (file_status == recorder->file_status && !is_awaited && jf_now() < recorder->next_retry)
        return;
    if (!has_failed(recorder) && try_to_put_back(recorder, &cause)) {
        jf_error_set(&news, "%s was %s while open. All its frames have been put back, in %s",
                     recorder->state.path, describe_status(file_status),
                     jf_results_file_path(recorder->file));
        note_path(recorder);
        recorder->file_status = JF_FILE_IN_PLACE;
        tell(recorder, &news);
    } else if (file_status != recorder->file_status) {
        jf_error_set(&recorder->absence, "%s was %s while open, and cannot be put back: %s",
                     recorder->state.path, describe_status(file_status), cause.text);
        recorder->file_status = file_status;
        tell(recorder, NULL);
    }
}

/* The frames in the queue point to rows of the file's tables, so they go with it. */
static void give_up_frames(jf_recorder *recorder)
{
    recorder->state.lost += recorder->state.written;
    recorder->state.written = 0;
    for (jf_batch *each; (each = jf_batch_take(&recorder->queue));) {
        recorder->state.lost += each->count;
        jf_description_free(&each->notes.news);
        jf_batch_return(&recorder->queue, each);
    }
    jf_description_free(&recorder->describer.news);
    recorder->describer = (jf_describer){0};
    recorder->state.error.text[0] = '\0';
}

static void start_afresh(jf_recorder *recorder)
{
    jf_results_file *earlier = recorder->file;
    jf_error cause, news, ignored;
    jf_error_set(&news, "%s was overwritten while open, and its frames are lost",
                 recorder->state.path);
    give_up_frames(recorder);
    pthread_mutex_unlock(&recorder->lock);
    recorder->file = jf_results_file_succeed(earlier, &cause);
    jf_results_file_close(earlier, &ignored);
    pthread_mutex_lock(&recorder->lock);
    recorder->file_status = JF_FILE_IN_PLACE;
    if (!recorder->file) {
        jf_error_prefix(&cause, "%s", news.text);
        note_failure(recorder, &cause);
        return;
    }
    note_path(recorder);
    jf_error_set(&cause, "%s. Further frames go to %s", news.text, recorder->state.path);
    tell(recorder, &cause);
}

/* False if the frames so far have been given up. */
static bool look_after_file(jf_recorder *recorder)
{
    if (!recorder->file)
        return true;
    pthread_mutex_unlock(&recorder->lock);
    const jf_file_status file_status = jf_results_file_status(recorder->file);
    pthread_mutex_lock(&recorder->lock);
    if (file_status == JF_FILE_OVERWRITTEN)
        start_afresh(recorder);
    else if (file_status != JF_FILE_IN_PLACE)
        put_back(recorder, file_status, recorder->closing || recorder->urgent > recorder->settled);
    else
        recorder->file_status = file_status;
    return file_status != JF_FILE_OVERWRITTEN;
}

static bool append(jf_recorder *recorder, const jf_batch *frames, const jf_description *news)
{
    jf_error cause;
    if (has_failed(recorder))
        return false;
    pthread_mutex_unlock(&recorder->lock);
    const bool written =
        !news->has_news ||
        jf_results_file_append(recorder->file, frames ? (const jf_packed *)frames->frames : NULL,
                               frames ? frames->count : 0, news, &cause);
    pthread_mutex_lock(&recorder->lock);
    if (!written)
        note_failure(recorder, &cause);
    return written;
}

static void write_losses(jf_recorder *recorder)
{
    const uint64_t lost = recorder->state.lost;
    jf_error cause;
    pthread_mutex_unlock(&recorder->lock);
    const bool written = !recorder->file || jf_results_file_set_lost(recorder->file, lost, &cause);
    pthread_mutex_lock(&recorder->lock);
    if (!written)
        note_failure(recorder, &cause);
}

/* Writes the oldest frames, if there are any, and what there is to say of them. */
static void take_turn(jf_recorder *recorder)
{
    jf_batch *oldest = jf_batch_take(&recorder->queue);
    jf_batch_notes notes = oldest && recorder->queue.first ? oldest->notes : take_notes(recorder);
    const bool written = look_after_file(recorder) && append(recorder, oldest, &notes.news);
    *(written ? &recorder->state.written : &recorder->state.lost) += oldest ? oldest->count : 0;
    write_losses(recorder);
    recorder->settled = notes.asked;
    jf_description_free(&notes.news);
    if (oldest)
        jf_batch_return(&recorder->queue, oldest);
    pthread_cond_broadcast(&recorder->progress);
}

static void await_work(jf_recorder *recorder)
{
    const double deadline = jf_now() + FLUSH_SECONDS;
    while (!is_due(recorder) && jf_now() < deadline)
        jf_condition_wait(&recorder->work, &recorder->lock, deadline);
}

static void *record(void *context)
{
    jf_recorder *recorder = context;
    pthread_mutex_lock(&recorder->lock);
    for (bool is_last = false; !is_last;) {
        await_work(recorder);
        is_last = recorder->closing && recorder->queue.first == recorder->queue.last;
        take_turn(recorder);
    }
    pthread_mutex_unlock(&recorder->lock);
    return NULL;
}

static jf_recorder *create(const jf_param_table *table, jf_recorder_options options,
                           jf_error *error)
{
    jf_recorder *recorder = jf_allocate(1, sizeof *recorder, error);
    if (!recorder)
        return NULL;
    recorder->options = options;
    recorder->queue.limit = options.queue_bytes ? options.queue_bytes : DEFAULT_QUEUE_BYTES;
    jf_packing_init(&recorder->packing, table);
    jf_condition_init(&recorder->work);
    pthread_cond_init(&recorder->progress, NULL);
    pthread_mutex_init(&recorder->lock, NULL);
    return recorder;
}

static bool destroy(jf_recorder *recorder, jf_error *error)
{
    const bool closed = !recorder->file || jf_results_file_close(recorder->file, error);
    pthread_cond_destroy(&recorder->work);
    pthread_cond_destroy(&recorder->progress);
    pthread_mutex_destroy(&recorder->lock);
    jf_batch_queue_free(&recorder->queue);
    jf_description_free(&recorder->describer.news);
    free(recorder);
    return closed;
}

jf_recorder *jf_recorder_open(const char *path, const jf_param_table *table,
                              jf_recorder_options options, jf_error *error)
{
    jf_recorder *recorder = create(table, options, error);
    jf_error ignored;
    if (!recorder)
        return NULL;
    recorder->file = jf_results_file_create(path, table, options.replaces, error);
    if (recorder->file) {
        note_path(recorder);
        recorder->has_thread =
            jf_thread_start(&recorder->thread, "jfRecorder", record, recorder, error) ||
            jf_fail_in(error, "%s", path);
    }
    if (recorder->has_thread)
        return recorder;
    destroy(recorder, &ignored);
    return NULL;
}

jf_recorder *jf_recorder_refused(const jf_param_table *table, const jf_error *refusal)
{
    jf_error ignored;
    jf_recorder *recorder = create(table, (jf_recorder_options){0}, &ignored);
    if (recorder)
        recorder->state.error = *refusal;
    return recorder;
}

/* A batch that is left behind takes along what has been said of its frames. */
static bool make_room(jf_recorder *recorder, size_t bytes)
{
    jf_batch *before = recorder->queue.last;
    const bool has_room = jf_batch_make_room(&recorder->queue, bytes);
    if (before && before != recorder->queue.last)
        before->notes = take_notes(recorder);
    return has_room;
}

static bool find_room(jf_recorder *recorder, size_t bytes)
{
    while (!has_failed(recorder) && bytes <= recorder->queue.limit) {
        if (make_room(recorder, bytes))
            return true;
        hurry(recorder);
        if (!recorder->options.waits || recorder->settled == recorder->asked)
            break;
        pthread_cond_wait(&recorder->progress, &recorder->lock);
    }
    return false;
}

bool jf_recorder_add(jf_recorder *recorder, const jf_result *result)
{
    if (result->frame.repeat)
        return true;
    const size_t bytes = jf_packed_size(&recorder->packing, result);
    jf_table_rows table_rows;
    pthread_mutex_lock(&recorder->lock);
    const bool has_room = find_room(recorder, bytes);
    const bool has_row = !has_failed(recorder) &&
                         jf_describe_frame(&recorder->describer, result, has_room, &table_rows);
    if (has_row)
        jf_pack(&recorder->packing, result, table_rows, jf_batch_use_room(&recorder->queue, bytes));
    ++*(has_row ? &recorder->asked : &recorder->state.lost);
    if (result->frame.last)
        hurry(recorder);
    else if (is_due(recorder))
        pthread_cond_signal(&recorder->work);
    pthread_mutex_unlock(&recorder->lock);
    return has_row;
}

/* Only a doubt is hurried, since every frame may be a collection. */
void jf_recorder_end(jf_recorder *recorder, const jf_collection_end *end)
{
    pthread_mutex_lock(&recorder->lock);
    jf_describe_end(&recorder->describer, end);
    recorder->asked++;
    if (end->doubt)
        hurry(recorder);
    pthread_mutex_unlock(&recorder->lock);
}

void jf_recorder_count_lost(jf_recorder *recorder, uint64_t frames)
{
    pthread_mutex_lock(&recorder->lock);
    recorder->state.lost += frames;
    pthread_mutex_unlock(&recorder->lock);
}

/* The frames of a deleted file are lost, unless it can yet be put back. */
jf_recorder_state jf_recorder_read(jf_recorder *recorder)
{
    pthread_mutex_lock(&recorder->lock);
    jf_recorder_state state = recorder->state;
    if (recorder->file_status != JF_FILE_IN_PLACE)
        state.error = recorder->absence;
    if (recorder->file_status == JF_FILE_DELETED)
        state.lost += state.written, state.written = 0;
    pthread_mutex_unlock(&recorder->lock);
    return state;
}

bool jf_recorder_flush(jf_recorder *recorder, jf_error *error)
{
    pthread_mutex_lock(&recorder->lock);
    const uint64_t wanted = ++recorder->asked;
    hurry(recorder);
    while (recorder->has_thread && recorder->settled < wanted)
        pthread_cond_wait(&recorder->progress, &recorder->lock);
    pthread_mutex_unlock(&recorder->lock);
    const jf_error fault = jf_recorder_read(recorder).error;
    return !fault.text[0] || jf_fail(error, "%s", fault.text);
}

bool jf_recorder_close(jf_recorder *recorder, jf_error *error)
{
    if (!recorder || !recorder->has_thread)
        return !recorder || destroy(recorder, error);
    pthread_mutex_lock(&recorder->lock);
    recorder->closing = true;
    pthread_cond_signal(&recorder->work);
    pthread_mutex_unlock(&recorder->lock);
    pthread_join(recorder->thread, NULL);
    const jf_error fault = jf_recorder_read(recorder).error;
    const bool closed = destroy(recorder, error);
    return fault.text[0] ? jf_fail(error, "%s", fault.text) : closed;
}
