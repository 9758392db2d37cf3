/* The events of the buckets that are still open. They lie in layers as they came, so that closing a
 * bucket looks only at the frames that reach back to it. */
#ifndef JF_FEATURES_EVENTS_EVENT_STORE_H
#define JF_FEATURES_EVENTS_EVENT_STORE_H

#include "stages/events/events.h"

enum { JF_MOST_EVENT_LAYERS = 4096 };

typedef struct jf_event_layer {
    size_t first, count;
    double earliest;
} jf_event_layer;

/* Start from zeros. */
typedef struct jf_event_store {
    size_t count;
    jf_buffer events, closed;
    size_t layer_count;
    jf_event_layer layers[JF_MOST_EVENT_LAYERS];
} jf_event_store;

/* Copies events whose times are valid. A failure changes nothing. */
bool jf_event_store_add(jf_event_store *store, jf_hit_span events, jf_error *error);
/* These two take events out, in any order: those of the buckets before `open_from`, or all. The
 * span lives until the store's next call. A failure changes nothing. */
bool jf_event_store_take_closed(jf_event_store *store, double window, int64_t open_from,
                                jf_hit_span *closed, jf_error *error);
jf_hit_span jf_event_store_take_all(jf_event_store *store);
void jf_event_store_free(jf_event_store *store);

#endif
