/* A hit stream's thread: it holds the open buckets, merges them and publishes. It takes the frames
 * one by one, however many are waiting, so that its lists do not depend on timing. */
#include <stdio.h>

#include "features/events/event_stream_inside.h"

/* Open buckets are not merged before they hold this many hits, unless open_hits is less. */
enum { LEAST_OPEN_BATCH = 1 << 20 };

/* Memory ran out. Hits that had been merged into one count as one. */
static void lose(jf_event_stream *stream, size_t count, const jf_error *cause)
{
    jf_event_state *state = &stream->state;
    pthread_mutex_lock(&stream->lock);
    const double lost = fmin((double)count, state->counts.merged);
    state->counts.merged -= lost;
    state->counts.lost += lost;
    snprintf(state->message, JF_TEXT_SIZE, "Hits were lost: %s", cause->text);
    pthread_mutex_unlock(&stream->lock);
}

static void wake_owner(const jf_event_stream *stream)
{
    if (stream->host.wake)
        stream->host.wake(stream->host.context);
}

/* With the lock held. */
static bool post_list(jf_event_stream *stream, jf_hit_list list, jf_error *error)
{
    jf_event_tray *tray = jf_filling_tray(&stream->out);
    const size_t count = list.merged.count;
    jf_hit *copy = jf_tray_reserve(tray, count, error);
    if (!copy)
        return false;
    if (count > 0)
        memcpy(copy, list.merged.hits, count * sizeof *copy);
    list.run = stream->run;
    list.number = stream->next_list++;
    list.frame_id = stream->order.frame_id;
    jf_tray_add(tray, &(jf_event_batch){.count = count, .list = list});
    stream->state.published += (double)count;
    stream->state.early_lists += list.early;
    stream->state.runs += list.last;
    pthread_cond_signal(&stream->progress);
    return true;
}

static void publish(jf_event_stream *stream, jf_hit_list list)
{
    const int32_t most_hits = stream->order.settings.queue_hits;
    jf_error error;
    if (list.merged.count == 0 && !list.last)
        return;
    pthread_mutex_lock(&stream->lock);
    while (!stream->stopping &&
           !jf_tray_has_room(jf_filling_tray(&stream->out), list.merged.count, most_hits))
        pthread_cond_wait(&stream->work, &stream->lock);
    const bool ok = stream->stopping || post_list(stream, list, &error);
    pthread_mutex_unlock(&stream->lock);
    if (!ok)
        lose(stream, list.merged.count, &error);
    wake_owner(stream);
}

static jf_hit_span merge(jf_event_stream *stream, jf_hit_span batch)
{
    const jf_event_order *order = &stream->order;
    jf_error warning = {{0}}, error;
    jf_hit_span list = {0};
    if (batch.count > 0 &&
        !jf_event_team_merge(&stream->team, &order->engine, order->settings.window, batch, &list,
                             &warning, &error)) {
        lose(stream, batch.count, &error);
    } else if (warning.text[0]) {
        pthread_mutex_lock(&stream->lock);
        memcpy(stream->state.message, warning.text, JF_TEXT_SIZE);
        pthread_mutex_unlock(&stream->lock);
    }
    if (warning.text[0] && stream->host.gpu_failed)
        stream->host.gpu_failed(stream->host.context, &warning);
    return list;
}

static void hold(jf_event_stream *stream, jf_hit_span hits)
{
    jf_error error;
    if (!jf_event_store_add(&stream->store, hits, &error))
        lose(stream, hits.count, &error);
}

/* Without the memory to take them out, the buckets wait for the next frame. */
static void publish_closed(jf_event_stream *stream)
{
    const jf_event_order *order = &stream->order;
    jf_hit_span closed;
    jf_error unused;
    if (order->open_from == stream->closed_before ||
        !jf_event_store_take_closed(&stream->store, order->settings.window, order->open_from,
                                    &closed, &unused))
        return;
    stream->closed_before = order->open_from;
    stream->merged_to = JF_MIN(stream->merged_to, stream->store.count);
    publish(stream, (jf_hit_list){.merged = merge(stream, closed)});
}

/* Merging the open buckets each time that they have doubled keeps the work for a hit bounded. */
static void bound_open_buckets(jf_event_stream *stream)
{
    const size_t most = (size_t)stream->order.settings.open_hits;
    if (stream->store.count <= JF_MIN(JF_MAX(2 * stream->merged_to, LEAST_OPEN_BATCH), 2 * most))
        return;
    const jf_hit_span open = merge(stream, jf_event_store_take_all(&stream->store));
    if (open.count > most)
        publish(stream, (jf_hit_list){.merged = open, .early = true});
    else
        hold(stream, open);
    stream->merged_to = stream->store.count;
}

static void take_frame(jf_event_stream *stream, const jf_event_order *order, jf_hit_span hits)
{
    stream->order = *order;
    if (order->settings.window == 0) {
        publish(stream, (jf_hit_list){.merged = hits});
        return;
    }
    hold(stream, hits);
    publish_closed(stream);
    bound_open_buckets(stream);
}

static void end_run(jf_event_stream *stream)
{
    const jf_hit_span rest = merge(stream, jf_event_store_take_all(&stream->store));
    publish(stream, (jf_hit_list){.merged = rest, .last = true});
    stream->run++;
    stream->next_list = 0;
    stream->merged_to = 0;
    stream->closed_before = INT64_MIN;
}

static void work_through(jf_event_stream *stream, const jf_event_tray *tray)
{
    size_t first = 0;
    for (size_t i = 0; i < tray->parcel_count; first += tray->parcels[i++].count) {
        const jf_event_batch *parcel = &tray->parcels[i];
        if (parcel->order.has_frame)
            take_frame(stream, &parcel->order,
                       (jf_hit_span){(const jf_hit *)tray->hits.data + first, parcel->count});
        if (parcel->order.ends_run)
            end_run(stream);
    }
}

static void take_work(jf_event_stream *stream)
{
    const jf_event_tray *tray = jf_take_tray(&stream->in);
    stream->busy = true;
    pthread_cond_signal(&stream->progress);
    pthread_mutex_unlock(&stream->lock);
    work_through(stream, tray);
    pthread_mutex_lock(&stream->lock);
    stream->state.open = (double)stream->store.count;
    stream->busy = false;
    pthread_cond_signal(&stream->progress);
    pthread_mutex_unlock(&stream->lock);
    wake_owner(stream);
    pthread_mutex_lock(&stream->lock);
}

void *jf_event_thread(void *argument)
{
    jf_event_stream *stream = argument;
    stream->closed_before = INT64_MIN;
    pthread_mutex_lock(&stream->lock);
    while (!stream->stopping)
        if (jf_filling_tray(&stream->in)->parcel_count > 0)
            take_work(stream);
        else
            pthread_cond_wait(&stream->work, &stream->lock);
    pthread_mutex_unlock(&stream->lock);
    return NULL;
}
