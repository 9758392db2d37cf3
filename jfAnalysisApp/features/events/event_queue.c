/* The queues into and out of a hit stream's thread. */
#include "features/events/event_stream_inside.h"

jf_event_tray *jf_filling_tray(jf_event_queue *queue)
{
    return &queue->trays[queue->filling];
}

bool jf_tray_has_room(const jf_event_tray *tray, size_t count, int32_t most_hits)
{
    return tray->parcel_count < JF_TRAY_PARCELS &&
           (tray->hit_count == 0 || tray->hit_count + count <= (size_t)most_hits);
}

jf_hit *jf_tray_reserve(jf_event_tray *tray, size_t count, jf_error *error)
{
    if (!jf_buffer_reserve(&tray->hits, (tray->hit_count + count) * sizeof(jf_hit), error))
        return NULL;
    return (jf_hit *)tray->hits.data + tray->hit_count;
}

void jf_tray_add(jf_event_tray *tray, const jf_event_batch *parcel)
{
    tray->parcels[tray->parcel_count++] = *parcel;
    tray->hit_count += parcel->count;
}

const jf_event_tray *jf_take_tray(jf_event_queue *queue)
{
    const jf_event_tray *taken = jf_filling_tray(queue);
    queue->filling ^= 1;
    jf_event_tray *next = jf_filling_tray(queue);
    next->hit_count = next->parcel_count = 0;
    return taken;
}
