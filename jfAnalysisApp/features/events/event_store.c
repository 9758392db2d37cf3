#include "features/events/event_store.h"

#include <stdlib.h>

static size_t end_of(const jf_event_store *store)
{
    const size_t layers = store->layer_count;
    return layers ? store->layers[layers - 1].first + store->layers[layers - 1].count : 0;
}

static void close_gaps(jf_event_store *store)
{
    jf_hit *hits = store->hits.data;
    size_t end = 0;
    for (size_t i = 0; i < store->layer_count; i++) {
        jf_event_layer *layer = &store->layers[i];
        if (layer->first != end)
            memmove(hits + end, hits + layer->first, layer->count * sizeof *hits);
        layer->first = end;
        end += layer->count;
    }
}

bool jf_event_store_add(jf_event_store *store, jf_hit_span hits, jf_error *error)
{
    if (hits.count == 0)
        return true;
    if (end_of(store) > store->count + store->count / 2)
        close_gaps(store);
    const size_t end = end_of(store);
    if (!jf_buffer_reserve(&store->hits, (end + hits.count) * sizeof(jf_hit), error))
        return false;
    if (store->layer_count < JF_MOST_EVENT_LAYERS) /* or else the last one grows */
        store->layers[store->layer_count++] = (jf_event_layer){end, 0, INFINITY};
    jf_event_layer *layer = &store->layers[store->layer_count - 1];
    jf_hit *next = (jf_hit *)store->hits.data + end;
    double earliest = layer->earliest;
    for (size_t i = 0; i < hits.count; i++) {
        next[i] = hits.hits[i];
        earliest = JF_MIN(earliest, hits.hits[i].time);
    }
    *layer = (jf_event_layer){layer->first, layer->count + hits.count, earliest};
    store->count += hits.count;
    return true;
}

static bool is_closed(double time, double window, int64_t open_from)
{
    int64_t bucket;
    jf_bucket_of(time, window, &bucket);
    return bucket < open_from;
}

/* Moves a layer's closed hits to `closed`, and returns their number. */
static size_t sift_layer(jf_event_store *store, jf_event_layer *layer, double window,
                         int64_t open_from, jf_hit *closed)
{
    jf_hit *hits = (jf_hit *)store->hits.data + layer->first;
    jf_event_layer rest = {layer->first, 0, INFINITY};
    for (size_t i = 0; i < layer->count; i++) {
        if (is_closed(hits[i].time, window, open_from)) {
            *closed++ = hits[i];
        } else {
            rest.earliest = JF_MIN(rest.earliest, hits[i].time);
            hits[rest.count++] = hits[i];
        }
    }
    const size_t moved = layer->count - rest.count;
    *layer = rest;
    return moved;
}

bool jf_event_store_take_closed(jf_event_store *store, double window, int64_t open_from,
                                jf_hit_span *closed, jf_error *error)
{
    if (!jf_buffer_reserve(&store->closed, store->count * sizeof(jf_hit), error))
        return false;
    jf_hit *taken = store->closed.data;
    size_t count = 0, layers = 0;
    for (size_t i = 0; i < store->layer_count; i++) {
        jf_event_layer layer = store->layers[i];
        if (is_closed(layer.earliest, window, open_from))
            count += sift_layer(store, &layer, window, open_from, taken + count);
        if (layer.count > 0)
            store->layers[layers++] = layer;
    }
    store->layer_count = layers;
    store->count -= count;
    *closed = (jf_hit_span){taken, count};
    return true;
}

jf_hit_span jf_event_store_take_all(jf_event_store *store)
{
    const jf_hit_span all = {store->hits.data, store->count};
    close_gaps(store);
    store->count = store->layer_count = 0;
    return all;
}

void jf_event_store_free(jf_event_store *store)
{
    free(store->hits.data);
    free(store->closed.data);
    memset(store, 0, sizeof *store);
}
