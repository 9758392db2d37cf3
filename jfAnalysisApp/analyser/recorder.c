#include "analyser/recorder.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "analyser/results_file.h"

enum { DEFAULT_QUEUE_BYTES = 512 << 20, BATCH_BYTES = 16 << 20, FLUSH_SECONDS = 1 };

/* Packed frames lie from `start` to `end`, and newer ones from 0 to `wrapped`. */
typedef struct ring {
    char *memory;
    size_t capacity, start, end, wrapped;
} ring;

struct jf_recorder {
    jf_results_file *file; /* the thread's, until it ends */
    jf_packing packing;
    bool waits;
    pthread_t thread;
    pthread_mutex_t lock; /* for all below */
    pthread_cond_t work, progress;
    ring queue;
    uint64_t queued, settled, urgent; /* frames: taken, written or given up, and wanted at once */
    bool closing;
    jf_recorder_state state;
};

/* NULL if there is no room. */
static void *ring_take(ring *queue, size_t bytes)
{
    const bool fits_at_end = !queue->wrapped && bytes <= queue->capacity - queue->end;
    if (!fits_at_end && queue->wrapped + bytes > queue->start)
        return NULL;
    size_t *edge = fits_at_end ? &queue->end : &queue->wrapped;
    *edge += bytes;
    return queue->memory + *edge - bytes;
}

static void ring_release(ring *queue, size_t bytes)
{
    queue->start += bytes;
    if (queue->start == queue->end)
        *queue = (ring){queue->memory, queue->capacity, .end = queue->wrapped};
}

static bool has_failed(const jf_recorder *recorder)
{
    return recorder->state.error.text[0] != '\0';
}

static bool is_due(const jf_recorder *recorder)
{
    const ring *queue = &recorder->queue;
    return recorder->closing || recorder->urgent > recorder->settled || queue->wrapped ||
           queue->end - queue->start >= JF_MIN(BATCH_BYTES / 2, queue->capacity / 4);
}

static void hurry(jf_recorder *recorder)
{
    recorder->urgent = recorder->queued;
    pthread_cond_signal(&recorder->work);
}

/* The oldest frames, written without the lock. */
static void write_batch(jf_recorder *recorder)
{
    ring *queue = &recorder->queue;
    const char *first = queue->memory + queue->start;
    size_t count = 0, bytes = 0;
    for (; bytes < JF_MIN(queue->end - queue->start, BATCH_BYTES); count++)
        bytes += ((const jf_packed *)(first + bytes))->bytes;
    jf_error error = recorder->state.error;
    pthread_mutex_unlock(&recorder->lock);
    const bool written =
        !error.text[0] &&
        jf_results_file_append(recorder->file, (const jf_packed *)first, count, &error);
    pthread_mutex_lock(&recorder->lock);
    *(written ? &recorder->state.written : &recorder->state.lost) += count;
    if (!written)
        recorder->state.error = error;
    recorder->settled += count;
    ring_release(queue, bytes);
    pthread_cond_broadcast(&recorder->progress);
}

static void await_work(jf_recorder *recorder)
{
    struct timespec deadline;
    clock_gettime(CLOCK_MONOTONIC, &deadline);
    deadline.tv_sec += FLUSH_SECONDS;
    while (!is_due(recorder) &&
           pthread_cond_timedwait(&recorder->work, &recorder->lock, &deadline) == 0)
        continue;
}

/* A limit on file size is an error like a full disk, and must not end the process. */
static void *record(void *context)
{
    jf_recorder *recorder = context;
    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &blocked, NULL);
    pthread_mutex_lock(&recorder->lock);
    while (!recorder->closing || recorder->settled < recorder->queued) {
        await_work(recorder);
        if (recorder->settled < recorder->queued)
            write_batch(recorder);
    }
    pthread_mutex_unlock(&recorder->lock);
    return NULL;
}

static void init_locks(jf_recorder *recorder)
{
    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&recorder->work, &monotonic);
    pthread_condattr_destroy(&monotonic);
    pthread_cond_init(&recorder->progress, NULL);
    pthread_mutex_init(&recorder->lock, NULL);
}

static bool destroy(jf_recorder *recorder, jf_error *error)
{
    const bool closed = !recorder->file || jf_results_file_close(recorder->file, error);
    pthread_cond_destroy(&recorder->work);
    pthread_cond_destroy(&recorder->progress);
    pthread_mutex_destroy(&recorder->lock);
    free(recorder->queue.memory);
    free(recorder);
    return closed;
}

static bool start(jf_recorder *recorder, const char *path, bool replaces, jf_error *error)
{
    if (!(recorder->queue.memory = jf_allocate(recorder->queue.capacity, 1, error)) ||
        !(recorder->file = jf_results_file_create(path, replaces, error)))
        return false;
    snprintf(recorder->state.path, sizeof recorder->state.path, "%s",
             jf_results_file_path(recorder->file));
    const int fault = pthread_create(&recorder->thread, NULL, record, recorder);
    if (!fault)
        pthread_setname_np(recorder->thread, "jfRecorder");
    return !fault || jf_fail(error, "%s: no thread can write it: %s", path, strerror(fault));
}

jf_recorder *jf_recorder_open(const char *path, jf_recorder_options options, jf_error *error)
{
    jf_recorder *recorder = jf_allocate(1, sizeof *recorder, error);
    if (!recorder)
        return NULL;
    recorder->waits = options.waits;
    recorder->queue.capacity = options.queue_bytes ? options.queue_bytes : DEFAULT_QUEUE_BYTES;
    jf_packing_init(&recorder->packing);
    init_locks(recorder);
    if (start(recorder, path, options.replaces, error))
        return recorder;
    jf_error ignored;
    destroy(recorder, &ignored);
    return NULL;
}

static void *find_room(jf_recorder *recorder, size_t bytes)
{
    while (!has_failed(recorder) && bytes <= recorder->queue.capacity) {
        void *room = ring_take(&recorder->queue, bytes);
        if (room)
            return room;
        hurry(recorder);
        if (!recorder->waits)
            break;
        pthread_cond_wait(&recorder->progress, &recorder->lock);
    }
    return NULL;
}

bool jf_recorder_add(jf_recorder *recorder, const jf_result *result)
{
    pthread_mutex_lock(&recorder->lock);
    jf_packed *room = find_room(recorder, jf_packed_size(&recorder->packing, result));
    if (room)
        jf_pack(&recorder->packing, result, room);
    ++*(room ? &recorder->queued : &recorder->state.lost);
    if (result->frame.last)
        hurry(recorder);
    else if (is_due(recorder))
        pthread_cond_signal(&recorder->work);
    pthread_mutex_unlock(&recorder->lock);
    return room != NULL;
}

bool jf_recorder_flush(jf_recorder *recorder, jf_error *error)
{
    pthread_mutex_lock(&recorder->lock);
    hurry(recorder);
    for (const uint64_t wanted = recorder->queued; recorder->settled < wanted;)
        pthread_cond_wait(&recorder->progress, &recorder->lock);
    const bool sound = !has_failed(recorder) || jf_fail(error, "%s", recorder->state.error.text);
    pthread_mutex_unlock(&recorder->lock);
    return sound;
}

jf_recorder_state jf_recorder_read(jf_recorder *recorder)
{
    pthread_mutex_lock(&recorder->lock);
    const jf_recorder_state state = recorder->state;
    pthread_mutex_unlock(&recorder->lock);
    return state;
}

bool jf_recorder_close(jf_recorder *recorder, jf_error *error)
{
    if (!recorder)
        return true;
    pthread_mutex_lock(&recorder->lock);
    recorder->closing = true;
    pthread_cond_signal(&recorder->work);
    pthread_mutex_unlock(&recorder->lock);
    pthread_join(recorder->thread, NULL);
    const jf_error fault = recorder->state.error;
    const bool closed = destroy(recorder, error);
    return fault.text[0] ? jf_fail(error, "%s", fault.text) : closed;
}
