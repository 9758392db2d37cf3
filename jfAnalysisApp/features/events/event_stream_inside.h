/* What the two sides of an event stream share: event_stream.c is the owner's, event_thread.c the
 * other. */
#ifndef JF_FEATURES_EVENTS_EVENT_STREAM_INSIDE_H
#define JF_FEATURES_EVENTS_EVENT_STREAM_INSIDE_H

#include <pthread.h>

#include "features/events/event_clock.h"
#include "features/events/event_combiners.h"
#include "features/events/event_store.h"
#include "features/events/event_stream.h"

enum { JF_MOST_EVENT_BATCHES = 1024 };

/* What to do with a frame's events. With no frame it only ends the run. */
typedef struct jf_event_task {
    bool has_frame, ends_run;
    int32_t frame_id;
    int64_t open_from; /* after this frame */
    jf_event_settings settings;
    jf_engine_settings engine;
} jf_event_task;

typedef struct jf_event_batch {
    size_t count;
    union {
        jf_event_task task; /* on the way in */
        jf_hit_list list;   /* on the way out */
    };
} jf_event_batch;

/* Batches, and their events one after the other. */
typedef struct jf_event_buffer {
    jf_buffer events;
    size_t event_count, batch_count;
    jf_event_batch batches[JF_MOST_EVENT_BATCHES];
} jf_event_buffer;

/* One side fills a buffer under the lock, while the other works through the one that it took. */
typedef struct jf_event_queue {
    jf_event_buffer buffers[2];
    int filling;
} jf_event_queue;

struct jf_event_stream {
    jf_event_host host;
    pthread_t thread;

    /* The thread's own. */
    jf_event_combiners combiners;
    jf_event_store store;
    jf_event_task task; /* the last with a frame */
    int64_t run, next_list, closed_before;
    size_t combined_to; /* the store's count when it was last combined */

    pthread_mutex_t lock; /* for the rest */
    pthread_cond_t work, progress;
    jf_event_queue in, out;
    bool busy, stopping;
    jf_event_clock clock;
    double window, frame_time; /* of the run; the frame time is -1 for timed events */
    jf_event_state state;
};

void *jf_event_thread(void *argument);

/* All with the lock held. */
jf_event_buffer *jf_event_queue_filling(jf_event_queue *queue);
/* An empty buffer takes any number of events. */
bool jf_event_buffer_has_room(const jf_event_buffer *buffer, size_t count, int32_t most_events);
/* Where `count` more events can be written, or NULL. */
jf_hit *jf_event_buffer_reserve(jf_event_buffer *buffer, size_t count, jf_error *error);
void jf_event_buffer_add(jf_event_buffer *buffer, const jf_event_batch *batch);
/* Takes the buffer that was being filled, and empties the one taken before to be filled next. */
const jf_event_buffer *jf_event_queue_take(jf_event_queue *queue);

#endif
