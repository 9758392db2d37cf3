#include "features/events/event_store.h"

#include <stdlib.h>

static size_t end_of(const jf_event_store *store)
{
    const size_t layers = store->layer_count;
    return layers ? store->layers[layers - 1].first + store->layers[layers - 1].count : 0;
}

static void close_gaps(jf_event_store *store)
{
    jf_hit *events = store->events.data;
    size_t end = 0;
    for (size_t i = 0; i < store->layer_count; i++) {
        jf_event_layer *layer = &store->layers[i];
        if (layer->first != end)
            memmove(events + end, events + layer->first, layer->count * sizeof *events);
        layer->first = end;
        end += layer->count;
    }
}

bool jf_event_store_add(jf_event_store *store, jf_hit_span events, jf_error *error)
{
    if (events.count == 0)
        return true;
    if (end_of(store) > store->count + store->count / 2)
        close_gaps(store);
    const size_t end = end_of(store);
    if (!jf_buffer_reserve(&store->events, (end + events.count) * sizeof(jf_hit), error))
        return false;
    if (store->layer_count < JF_MOST_EVENT_LAYERS) /* or else the last one grows */
        store->layers[store->layer_count++] = (jf_event_layer){end, 0, INFINITY};
    jf_event_layer *layer = &store->layers[store->layer_count - 1];
    jf_hit *next = (jf_hit *)store->events.data + end;
    double earliest = layer->earliest;
    for (size_t i = 0; i < events.count; i++) {
        next[i] = events.hits[i];
        earliest = JF_MIN(earliest, events.hits[i].time);
    }
    *layer = (jf_event_layer){layer->first, layer->count + events.count, earliest};
    store->count += events.count;
    return true;
}

static bool is_closed(double time, double window, int64_t open_from)
{
    int64_t bucket;
    jf_bucket_of(time, window, &bucket);
    return bucket < open_from;
}

/* Moves a layer's closed events to `closed`, and returns their number. */
static size_t take_from_layer(jf_event_store *store, jf_event_layer *layer, double window,
                              int64_t open_from, jf_hit *closed)
{
    jf_hit *events = (jf_hit *)store->events.data + layer->first;
    jf_event_layer rest = {layer->first, 0, INFINITY};
    for (size_t i = 0; i < layer->count; i++) {
        if (is_closed(events[i].time, window, open_from)) {
            *closed++ = events[i];
        } else {
            rest.earliest = JF_MIN(rest.earliest, events[i].time);
            events[rest.count++] = events[i];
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
            count += take_from_layer(store, &layer, window, open_from, taken + count);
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
    const jf_hit_span all = {store->events.data, store->count};
    close_gaps(store);
    store->count = store->layer_count = 0;
    return all;
}

void jf_event_store_free(jf_event_store *store)
{
    free(store->events.data);
    free(store->closed.data);
}
