#include "analyser/recorder.h"

#include <pthread.h>
#include <stdlib.h>

#include "analyser/results_file.h"
#include "core/worker.h"

enum { DEFAULT_QUEUE_BYTES = 512 << 20, BATCH_BYTES = 16 << 20, FLUSH_SECONDS = 1 };

/* Packed frames that are written together. */
typedef struct batch {
    struct batch *next;
    size_t capacity, used, count;
    double frames[];
} batch;

/* The batch that was last written is the next to be filled, so few are ever made. */
typedef struct batch_queue {
    batch *first, *last, *spare;
    size_t limit, held; /* bytes of all batches */
} batch_queue;

struct jf_recorder {
    jf_results_file *file; /* the thread's, until it ends */
    jf_packing packing;
    bool waits;
    pthread_t thread;
    pthread_mutex_t lock; /* for all below */
    pthread_cond_t work, progress;
    batch_queue queue;
    uint64_t queued, settled, urgent; /* frames: taken, written or given up, and wanted at once */
    bool closing;
    jf_recorder_state state;
};

static void drop_spare(batch_queue *queue)
{
    batch *dropped = queue->spare;
    queue->spare = dropped->next;
    queue->held -= dropped->capacity;
    free(dropped);
}

/* One that is empty and has room for `bytes`, or NULL. */
static batch *new_batch(batch_queue *queue, size_t bytes)
{
    while (queue->spare && queue->spare->capacity < bytes)
        drop_spare(queue);
    batch *found = queue->spare;
    const size_t capacity =
        found ? found->capacity : JF_MAX(bytes, JF_MIN(BATCH_BYTES, queue->limit / 4));
    if (found)
        queue->spare = found->next;
    else if (capacity <= queue->limit - queue->held && (found = malloc(sizeof *found + capacity)))
        queue->held += capacity;
    if (found)
        *found = (batch){.capacity = capacity};
    return found;
}

/* NULL if there is no room. */
static void *take_room(batch_queue *queue, size_t bytes)
{
    batch *last = queue->last;
    if (!last || bytes > last->capacity - last->used) {
        if (!(last = new_batch(queue, bytes)))
            return NULL;
        *(queue->last ? &queue->last->next : &queue->first) = last;
        queue->last = last;
    }
    last->count++;
    last->used += bytes;
    return (char *)last->frames + last->used - bytes;
}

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
    recorder->urgent = recorder->queued;
    pthread_cond_signal(&recorder->work);
}

/* The oldest frames, written without the lock. */
static void write_batch(jf_recorder *recorder)
{
    batch_queue *queue = &recorder->queue;
    batch *oldest = queue->first;
    const size_t count = oldest->count;
    if (!(queue->first = oldest->next))
        queue->last = NULL;
    jf_error error = recorder->state.error;
    pthread_mutex_unlock(&recorder->lock);
    const bool written =
        !error.text[0] &&
        jf_results_file_append(recorder->file, (const jf_packed *)oldest->frames, count, &error);
    pthread_mutex_lock(&recorder->lock);
    *(written ? &recorder->state.written : &recorder->state.lost) += count;
    if (!written)
        recorder->state.error = error;
    recorder->settled += count;
    oldest->next = queue->spare;
    queue->spare = oldest;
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
    while (!recorder->closing || recorder->queue.first) {
        await_work(recorder);
        if (recorder->queue.first)
            write_batch(recorder);
    }
    pthread_mutex_unlock(&recorder->lock);
    return NULL;
}

static void init_locks(jf_recorder *recorder)
{
    jf_condition_init(&recorder->work);
    pthread_cond_init(&recorder->progress, NULL);
    pthread_mutex_init(&recorder->lock, NULL);
}

static bool destroy(jf_recorder *recorder, jf_error *error)
{
    const bool closed = !recorder->file || jf_results_file_close(recorder->file, error);
    pthread_cond_destroy(&recorder->work);
    pthread_cond_destroy(&recorder->progress);
    pthread_mutex_destroy(&recorder->lock);
    while (recorder->queue.spare)
        drop_spare(&recorder->queue);
    free(recorder);
    return closed;
}

static bool start(jf_recorder *recorder, const char *path, bool replaces, jf_error *error)
{
    if (!(recorder->file = jf_results_file_create(path, replaces, error)))
        return false;
    snprintf(recorder->state.path, sizeof recorder->state.path, "%s",
             jf_results_file_path(recorder->file));
    return jf_thread_start(&recorder->thread, "jfRecorder", record, recorder, error) ||
           jf_fail_in(error, "%s", path);
}

jf_recorder *jf_recorder_open(const char *path, jf_recorder_options options, jf_error *error)
{
    jf_recorder *recorder = jf_allocate(1, sizeof *recorder, error);
    if (!recorder)
        return NULL;
    recorder->waits = options.waits;
    recorder->queue.limit = options.queue_bytes ? options.queue_bytes : DEFAULT_QUEUE_BYTES;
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
    while (!has_failed(recorder) && bytes <= recorder->queue.limit) {
        void *room = take_room(&recorder->queue, bytes);
        if (room)
            return room;
        hurry(recorder);
        if (!recorder->waits || recorder->settled == recorder->queued)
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
