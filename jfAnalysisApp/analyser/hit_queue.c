/* The queues into and out of a hit stream's thread. */
#include "analyser/hit_inside.h"

jf_hit_tray *jf_filling_tray(jf_hit_queue *queue)
{
    return &queue->trays[queue->filling];
}

bool jf_tray_has_room(const jf_hit_tray *tray, size_t count, int32_t most_hits)
{
    return tray->parcel_count < JF_TRAY_PARCELS &&
           (tray->hit_count == 0 || tray->hit_count + count <= (size_t)most_hits);
}

jf_hit *jf_tray_reserve(jf_hit_tray *tray, size_t count, jf_error *error)
{
    if (!jf_buffer_reserve(&tray->hits, (tray->hit_count + count) * sizeof(jf_hit), error))
        return NULL;
    return (jf_hit *)tray->hits.data + tray->hit_count;
}

void jf_tray_add(jf_hit_tray *tray, const jf_hit_parcel *parcel)
{
    tray->parcels[tray->parcel_count++] = *parcel;
    tray->hit_count += parcel->count;
}

const jf_hit_tray *jf_take_tray(jf_hit_queue *queue)
{
    const jf_hit_tray *taken = jf_filling_tray(queue);
    queue->filling ^= 1;
    jf_hit_tray *next = jf_filling_tray(queue);
    next->hit_count = next->parcel_count = 0;
    return taken;
}
