/* The owner's side of an event stream. Each event's outcome is settled here, as it is copied. */
#include <stdio.h>
#include <stdlib.h>

#include "base/worker.h"
#include "features/events/event_stream_inside.h"

static void free_stream(jf_event_stream *stream)
{
    jf_event_combiners_stop(&stream->combiners);
    jf_event_store_free(&stream->store);
    for (int side = 0; side < 2; side++) {
        free(stream->in.buffers[side].events.data);
        free(stream->out.buffers[side].events.data);
    }
    pthread_cond_destroy(&stream->progress);
    pthread_cond_destroy(&stream->work);
    pthread_mutex_destroy(&stream->lock);
    free(stream);
}

jf_event_stream *jf_event_stream_create(const jf_event_host *host, jf_error *error)
{
    jf_event_stream *stream = jf_allocate(1, sizeof *stream, error);
    if (!stream)
        return NULL;
    stream->host = *host;
    pthread_mutex_init(&stream->lock, NULL);
    pthread_cond_init(&stream->work, NULL);
    pthread_cond_init(&stream->progress, NULL);
    if (jf_thread_start(&stream->thread, "jfEvents", jf_event_thread, stream, error))
        return stream;
    free_stream(stream);
    return NULL;
}

void jf_event_stream_destroy(jf_event_stream *stream)
{
    if (!stream)
        return;
    pthread_mutex_lock(&stream->lock);
    stream->stopping = true;
    pthread_cond_signal(&stream->work);
    pthread_mutex_unlock(&stream->lock);
    pthread_join(stream->thread, NULL);
    free_stream(stream);
}

/* With the lock held, which it lets go of meanwhile. False if no list is ready. */
static bool deliver(jf_event_stream *stream)
{
    if (jf_event_queue_filling(&stream->out)->batch_count == 0)
        return false;
    const jf_event_buffer *buffer = jf_event_queue_take(&stream->out);
    const jf_hit *next = buffer->events.data;
    pthread_cond_signal(&stream->work);
    pthread_mutex_unlock(&stream->lock);
    for (size_t i = 0; i < buffer->batch_count; next += buffer->batches[i++].count) {
        jf_hit_list list = buffer->batches[i].list;
        list.merged.hits = next;
        stream->host.list_done(stream->host.context, &list);
    }
    pthread_mutex_lock(&stream->lock);
    return true;
}

/* The thread may itself be waiting for its lists to be taken. */
static void await_progress(jf_event_stream *stream)
{
    if (!deliver(stream))
        pthread_cond_wait(&stream->progress, &stream->lock);
}

void jf_event_stream_deliver(jf_event_stream *stream, bool drains)
{
    pthread_mutex_lock(&stream->lock);
    while (drains && (stream->busy || jf_event_queue_filling(&stream->in)->batch_count > 0))
        await_progress(stream);
    deliver(stream);
    pthread_mutex_unlock(&stream->lock);
}

/* The end rides on the last batch, so a full queue is no obstacle. */
static void end_run(jf_event_stream *stream)
{
    jf_event_buffer *buffer = jf_event_queue_filling(&stream->in);
    if (!stream->clock.started)
        return;
    if (buffer->batch_count == 0)
        jf_event_buffer_add(buffer, &(jf_event_batch){0});
    buffer->batches[buffer->batch_count - 1].task.ends_run = true;
    stream->clock = (jf_event_clock){0};
    pthread_cond_signal(&stream->work);
}

void jf_event_stream_flush(jf_event_stream *stream)
{
    pthread_mutex_lock(&stream->lock);
    end_run(stream);
    pthread_mutex_unlock(&stream->lock);
}

static void choose_run(jf_event_stream *stream, const jf_event_feed *feed)
{
    const double frame_time = feed->timed ? -1 : feed->settings->frame_time;
    if (feed->frame->first || jf_event_clock_is_rewound(&stream->clock, feed->frame->id) ||
        feed->settings->window != stream->window || frame_time != stream->frame_time)
        end_run(stream);
    stream->window = feed->settings->window;
    stream->frame_time = frame_time;
}

/* Moves the clock past a frame, and returns the time for events that have none of their own. */
static double pass_frame(jf_event_clock *clock, const jf_event_feed *feed)
{
    if (!feed->timed)
        return jf_event_clock_pass_frame(clock, feed->settings, feed->frame->id);
    jf_event_clock_pass_events(clock, feed->settings, feed->frame->id, feed->events);
    return 0;
}

static jf_event_counts copy_selected(const jf_event_feed *feed, int64_t open_from,
                                     double frame_time, jf_hit *kept)
{
    const jf_event_settings *settings = feed->settings;
    const jf_event_rule rule = {settings->window, settings->selects, (uint32_t)settings->mask};
    size_t count = 0, unselected = 0, invalid = 0;
    for (size_t i = 0; i < feed->events.count; i++) {
        jf_hit event = feed->events.hits[i];
        int64_t bucket;
        if (!feed->timed)
            event.time = frame_time;
        const jf_event_outcome outcome = jf_event_outcome_of(&rule, &event, &bucket);
        kept[count] = jf_event_as_read(event);
        count += outcome == JF_EVENT_KEPT && bucket >= open_from;
        unselected += outcome == JF_EVENT_UNSELECTED;
        invalid += outcome == JF_EVENT_INVALID;
    }
    return (jf_event_counts){.unselected = (double)unselected,
                             .invalid = (double)invalid,
                             .late = (double)(feed->events.count - count - unselected - invalid),
                             .combined = (double)count};
}

static bool has_room(jf_event_stream *stream, const jf_event_feed *feed)
{
    return jf_event_buffer_has_room(jf_event_queue_filling(&stream->in), feed->events.count,
                                    feed->settings->queue_size);
}

static bool enqueue(jf_event_stream *stream, const jf_event_feed *feed, jf_event_counts *counts,
                    jf_error *error)
{
    if (!jf_event_window_check(feed->settings->window, error))
        return false;
    choose_run(stream, feed);
    const int64_t open_from = jf_event_clock_open_from(&stream->clock);
    const double frame_time = pass_frame(&stream->clock, feed);
    if (!has_room(stream, feed))
        return jf_fail(error, "they came faster than they could be merged and passed on");
    jf_event_buffer *buffer = jf_event_queue_filling(&stream->in);
    jf_hit *kept = jf_event_buffer_reserve(buffer, feed->events.count, error);
    if (!kept)
        return false;
    *counts = copy_selected(feed, open_from, frame_time, kept);
    const jf_event_task task = {.has_frame = true,
                                .frame_id = feed->frame->id,
                                .open_from = jf_event_clock_open_from(&stream->clock),
                                .settings = *feed->settings,
                                .engine = *feed->engine};
    jf_event_buffer_add(buffer, &(jf_event_batch){.count = (size_t)counts->combined, .task = task});
    pthread_cond_signal(&stream->work);
    return true;
}

static void add_counts(jf_event_counts *total, const jf_event_counts *more)
{
    total->offered += more->offered;
    total->unselected += more->unselected;
    total->invalid += more->invalid;
    total->late += more->late;
    total->lost += more->lost;
    total->combined += more->combined;
}

jf_event_counts jf_event_stream_add(jf_event_stream *stream, const jf_event_feed *feed)
{
    jf_event_counts counts = {0};
    jf_error error;
    if (feed->frame->repeat)
        return counts;
    pthread_mutex_lock(&stream->lock);
    while (feed->settings->waits && !has_room(stream, feed))
        await_progress(stream);
    if (!enqueue(stream, feed, &counts, &error) && feed->events.count > 0) {
        counts.lost = (double)feed->events.count;
        snprintf(stream->state.message, JF_TEXT_SIZE, "Hits were lost: %s", error.text);
    }
    if (counts.late > 0 && !stream->state.message[0])
        strcpy(stream->state.message, "Hits came after their bucket was published: raise "
                                      "HitLateness, or use HitFlush if the times began again");
    counts.offered = (double)(feed->events.count + feed->bad_rows);
    counts.invalid += (double)feed->bad_rows;
    add_counts(&stream->state.counts, &counts);
    pthread_mutex_unlock(&stream->lock);
    return counts;
}

void jf_event_stream_read(jf_event_stream *stream, jf_event_state *state)
{
    pthread_mutex_lock(&stream->lock);
    *state = stream->state;
    pthread_mutex_unlock(&stream->lock);
}

void jf_event_stream_reset_counters(jf_event_stream *stream)
{
    pthread_mutex_lock(&stream->lock);
    stream->state = (jf_event_state){.open = stream->state.open};
    pthread_mutex_unlock(&stream->lock);
}
