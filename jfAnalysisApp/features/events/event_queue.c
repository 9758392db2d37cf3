/* The queues into and out of an event stream's thread. */
#include "features/events/event_stream_inside.h"

jf_event_buffer *jf_event_queue_filling(jf_event_queue *queue)
{
    return &queue->buffers[queue->filling];
}

bool jf_event_buffer_has_room(const jf_event_buffer *buffer, size_t count, int32_t most_events)
{
    return buffer->batch_count < JF_MOST_EVENT_BATCHES &&
           (buffer->event_count == 0 || buffer->event_count + count <= (size_t)most_events);
}

jf_hit *jf_event_buffer_reserve(jf_event_buffer *buffer, size_t count, jf_error *error)
{
    if (!jf_buffer_reserve(&buffer->events, (buffer->event_count + count) * sizeof(jf_hit), error))
        return NULL;
    return (jf_hit *)buffer->events.data + buffer->event_count;
}

void jf_event_buffer_add(jf_event_buffer *buffer, const jf_event_batch *batch)
{
    buffer->batches[buffer->batch_count++] = *batch;
    buffer->event_count += batch->count;
}

const jf_event_buffer *jf_event_queue_take(jf_event_queue *queue)
{
    const jf_event_buffer *taken = jf_event_queue_filling(queue);
    queue->filling ^= 1;
    jf_event_buffer *next = jf_event_queue_filling(queue);
    next->event_count = next->batch_count = 0;
    return taken;
}
