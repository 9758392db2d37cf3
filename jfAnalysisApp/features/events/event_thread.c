/* An event stream's thread: it holds the open buckets, combines them and publishes. It takes the
 * frames one by one, however many are waiting, so that its lists do not depend on timing. */
#include <stdio.h>

#include "features/events/event_stream_inside.h"

/* Open buckets are not combined before they hold this many events, unless max_open is less. */
enum { LEAST_OPEN_BATCH = 1 << 20 };

/* Memory ran out. Events that had been combined into one count as one. */
static void lose(jf_event_stream *stream, size_t count, const jf_error *cause)
{
    jf_event_state *state = &stream->state;
    pthread_mutex_lock(&stream->lock);
    const double lost = fmin((double)count, state->counts.combined);
    state->counts.combined -= lost;
    state->counts.lost += lost;
    snprintf(state->message, JF_TEXT_SIZE, "Hits were lost: %s", cause->text);
    pthread_mutex_unlock(&stream->lock);
}

/* With the lock held. */
static bool post_list(jf_event_stream *stream, jf_hit_list list, jf_error *error)
{
    jf_event_buffer *buffer = jf_event_queue_filling(&stream->out);
    const size_t count = list.merged.count;
    jf_hit *copy = jf_event_buffer_reserve(buffer, count, error);
    if (!copy)
        return false;
    if (count > 0)
        memcpy(copy, list.merged.hits, count * sizeof *copy);
    list.run = stream->run;
    list.number = stream->next_list++;
    list.frame_id = stream->task.frame_id;
    jf_event_buffer_add(buffer, &(jf_event_batch){.count = count, .list = list});
    stream->state.published += (double)count;
    stream->state.early_lists += list.early;
    stream->state.runs += list.last;
    pthread_cond_signal(&stream->progress);
    return true;
}

static void publish(jf_event_stream *stream, jf_hit_list list)
{
    const int32_t most_events = stream->task.settings.queue_size;
    jf_error error;
    if (list.merged.count == 0 && !list.last)
        return;
    pthread_mutex_lock(&stream->lock);
    while (!stream->stopping && !jf_event_buffer_has_room(jf_event_queue_filling(&stream->out),
                                                          list.merged.count, most_events))
        pthread_cond_wait(&stream->work, &stream->lock);
    const bool ok = stream->stopping || post_list(stream, list, &error);
    pthread_mutex_unlock(&stream->lock);
    if (!ok)
        lose(stream, list.merged.count, &error);
    stream->host.wake(stream->host.context);
}

static jf_hit_span combine(jf_event_stream *stream, jf_hit_span batch)
{
    const jf_event_task *task = &stream->task;
    jf_error warning = {{0}}, error;
    jf_hit_span list = {0};
    if (batch.count > 0 &&
        !jf_event_combiners_run(&stream->combiners, &task->engine, task->settings.window, batch,
                                &list, &warning, &error)) {
        lose(stream, batch.count, &error);
    } else if (warning.text[0]) {
        pthread_mutex_lock(&stream->lock);
        memcpy(stream->state.message, warning.text, JF_TEXT_SIZE);
        pthread_mutex_unlock(&stream->lock);
    }
    if (warning.text[0])
        stream->host.gpu_failed(stream->host.context, &warning);
    return list;
}

static void hold(jf_event_stream *stream, jf_hit_span events)
{
    jf_error error;
    if (!jf_event_store_add(&stream->store, events, &error))
        lose(stream, events.count, &error);
}

/* Without the memory to take them out, the buckets wait for the next frame. */
static void publish_closed(jf_event_stream *stream)
{
    const jf_event_task *task = &stream->task;
    jf_hit_span closed;
    jf_error unused;
    if (task->open_from == stream->closed_before ||
        !jf_event_store_take_closed(&stream->store, task->settings.window, task->open_from, &closed,
                                    &unused))
        return;
    stream->closed_before = task->open_from;
    stream->combined_to = JF_MIN(stream->combined_to, stream->store.count);
    publish(stream, (jf_hit_list){.merged = combine(stream, closed)});
}

/* Combining the open buckets each time that they have doubled keeps the work for an event bounded.
 */
static void bound_open_buckets(jf_event_stream *stream)
{
    const size_t most = (size_t)stream->task.settings.max_open;
    if (stream->store.count <= JF_MIN(JF_MAX(2 * stream->combined_to, LEAST_OPEN_BATCH), 2 * most))
        return;
    const jf_hit_span open = combine(stream, jf_event_store_take_all(&stream->store));
    if (open.count > most)
        publish(stream, (jf_hit_list){.merged = open, .early = true});
    else
        hold(stream, open);
    stream->combined_to = stream->store.count;
}

static void take_frame(jf_event_stream *stream, const jf_event_task *task, jf_hit_span events)
{
    stream->task = *task;
    if (task->settings.window == 0) {
        publish(stream, (jf_hit_list){.merged = events});
        return;
    }
    hold(stream, events);
    publish_closed(stream);
    bound_open_buckets(stream);
}

static void end_run(jf_event_stream *stream)
{
    const jf_hit_span rest = combine(stream, jf_event_store_take_all(&stream->store));
    publish(stream, (jf_hit_list){.merged = rest, .last = true});
    stream->run++;
    stream->next_list = 0;
    stream->combined_to = 0;
    stream->closed_before = INT64_MIN;
}

static void work_through(jf_event_stream *stream, const jf_event_buffer *buffer)
{
    size_t first = 0;
    for (size_t i = 0; i < buffer->batch_count; first += buffer->batches[i++].count) {
        const jf_event_batch *batch = &buffer->batches[i];
        if (batch->task.has_frame)
            take_frame(stream, &batch->task,
                       (jf_hit_span){(const jf_hit *)buffer->events.data + first, batch->count});
        if (batch->task.ends_run)
            end_run(stream);
    }
}

static void take_work(jf_event_stream *stream)
{
    const jf_event_buffer *buffer = jf_event_queue_take(&stream->in);
    stream->busy = true;
    pthread_cond_signal(&stream->progress);
    pthread_mutex_unlock(&stream->lock);
    work_through(stream, buffer);
    pthread_mutex_lock(&stream->lock);
    stream->state.open = (double)stream->store.count;
    stream->busy = false;
    pthread_cond_signal(&stream->progress);
    pthread_mutex_unlock(&stream->lock);
    stream->host.wake(stream->host.context);
    pthread_mutex_lock(&stream->lock);
}

void *jf_event_thread(void *argument)
{
    jf_event_stream *stream = argument;
    stream->closed_before = INT64_MIN;
    pthread_mutex_lock(&stream->lock);
    while (!stream->stopping)
        if (jf_event_queue_filling(&stream->in)->batch_count > 0)
            take_work(stream);
        else
            pthread_cond_wait(&stream->work, &stream->lock);
    pthread_mutex_unlock(&stream->lock);
    return NULL;
}
