#include "features/recorder/batch_queue.h"

#include <stdlib.h>

enum { BATCH_BYTES = 16 << 20 };

static void drop_spare(jf_batch_queue *queue)
{
    jf_batch *dropped = queue->spare;
    queue->spare = dropped->next;
    queue->held -= dropped->capacity;
    free(dropped);
}

/* One that is empty and has room for `bytes`, or NULL. */
static jf_batch *new_batch(jf_batch_queue *queue, size_t bytes)
{
    while (queue->spare && queue->spare->capacity < bytes)
        drop_spare(queue);
    jf_batch *found = queue->spare;
    const size_t capacity =
        found ? found->capacity : JF_MAX(bytes, JF_MIN(BATCH_BYTES, queue->limit / 4));
    if (found)
        queue->spare = found->next;
    else if (capacity <= queue->limit - queue->held && (found = malloc(sizeof *found + capacity)))
        queue->held += capacity;
    if (found)
        *found = (jf_batch){.capacity = capacity};
    return found;
}

bool jf_batch_make_room(jf_batch_queue *queue, size_t bytes)
{
    jf_batch *last = queue->last;
    if (last && bytes <= last->capacity - last->used)
        return true;
    if (!(last = new_batch(queue, bytes)))
        return false;
    *(queue->last ? &queue->last->next : &queue->first) = last;
    queue->last = last;
    return true;
}

void *jf_batch_use_room(jf_batch_queue *queue, size_t bytes)
{
    jf_batch *last = queue->last;
    last->count++;
    last->used += bytes;
    return (char *)last->frames + last->used - bytes;
}

jf_batch *jf_batch_take(jf_batch_queue *queue)
{
    jf_batch *oldest = queue->first;
    if (oldest && !(queue->first = oldest->next))
        queue->last = NULL;
    return oldest;
}

void jf_batch_return(jf_batch_queue *queue, jf_batch *batch)
{
    batch->next = queue->spare;
    queue->spare = batch;
}

void jf_batch_queue_free(jf_batch_queue *queue)
{
    while (queue->spare)
        drop_spare(queue);
}
