/* What the two sides of a hit stream share: hit_stream.c is the owner's, hit_thread.c the other. */
#ifndef JF_FEATURES_EVENTS_EVENT_STREAM_INSIDE_H
#define JF_FEATURES_EVENTS_EVENT_STREAM_INSIDE_H

#include <pthread.h>

#include "features/events/event_clock.h"
#include "features/events/event_store.h"
#include "features/events/event_stream.h"
#include "features/events/event_team.h"

enum { JF_TRAY_PARCELS = 1024 };

/* What to do with a frame's hits. With no frame it only ends the run. */
typedef struct jf_event_order {
    bool has_frame, ends_run;
    int32_t frame_id;
    int64_t open_from; /* after this frame */
    jf_event_settings settings;
    jf_engine_settings engine;
} jf_event_order;

typedef struct jf_event_batch {
    size_t count;
    union {
        jf_event_order order; /* on the way in */
        jf_hit_list list;     /* on the way out */
    };
} jf_event_batch;

/* Parcels, and their hits one after the other. */
typedef struct jf_event_tray {
    jf_buffer hits;
    size_t hit_count, parcel_count;
    jf_event_batch parcels[JF_TRAY_PARCELS];
} jf_event_tray;

/* One side fills a tray under the lock, while the other works through the one that it took. */
typedef struct jf_event_queue {
    jf_event_tray trays[2];
    int filling;
} jf_event_queue;

struct jf_event_stream {
    jf_event_host host;
    pthread_t thread;

    /* The thread's own. */
    jf_event_team team;
    jf_event_store store;
    jf_event_order order; /* the last with a frame */
    int64_t run, next_list, closed_before;
    size_t merged_to; /* the store's count when it was last merged */

    pthread_mutex_t lock; /* for the rest */
    pthread_cond_t work, progress;
    jf_event_queue in, out;
    bool busy, stopping;
    jf_event_clock clock;
    double window, frame_time; /* of the run; the frame time is -1 for timed hits */
    jf_event_state state;
};

void *jf_event_thread(void *argument);

/* All with the lock held. */
jf_event_tray *jf_filling_tray(jf_event_queue *queue);
/* An empty tray takes any number of hits. */
bool jf_tray_has_room(const jf_event_tray *tray, size_t count, int32_t most_hits);
/* Where `count` more hits can be written, or NULL. */
jf_hit *jf_tray_reserve(jf_event_tray *tray, size_t count, jf_error *error);
void jf_tray_add(jf_event_tray *tray, const jf_event_batch *parcel);
/* Takes the tray that was being filled, and empties the one taken before to be filled next. */
const jf_event_tray *jf_take_tray(jf_event_queue *queue);

#endif
