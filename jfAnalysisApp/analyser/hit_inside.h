/* What the two sides of a hit stream share: hit_stream.c is the owner's, hit_thread.c the other. */
#ifndef JF_ANALYSER_HIT_INSIDE_H
#define JF_ANALYSER_HIT_INSIDE_H

#include <pthread.h>

#include "analyser/hit_clock.h"
#include "analyser/hit_store.h"
#include "analyser/hit_stream.h"
#include "analyser/hit_team.h"

enum { JF_TRAY_PARCELS = 1024 };

/* What to do with a frame's hits. With no frame it only ends the run. */
typedef struct jf_hit_order {
    bool has_frame, ends_run;
    int32_t frame_id;
    int64_t open_from; /* after this frame */
    jf_hit_settings settings;
    jf_engine_settings engine;
} jf_hit_order;

typedef struct jf_hit_parcel {
    size_t count;
    union {
        jf_hit_order order; /* on the way in */
        jf_hit_list list;   /* on the way out */
    };
} jf_hit_parcel;

/* Parcels, and their hits one after the other. */
typedef struct jf_hit_tray {
    jf_buffer hits;
    size_t hit_count, parcel_count;
    jf_hit_parcel parcels[JF_TRAY_PARCELS];
} jf_hit_tray;

/* One side fills a tray under the lock, while the other works through the one that it took. */
typedef struct jf_hit_queue {
    jf_hit_tray trays[2];
    int filling;
} jf_hit_queue;

struct jf_hit_stream {
    jf_hit_host host;
    pthread_t thread;

    /* The thread's own. */
    jf_hit_team team;
    jf_hit_store store;
    jf_hit_order order; /* the last with a frame */
    int64_t run, next_list, closed_before;
    size_t merged_to; /* the store's count when it was last merged */

    pthread_mutex_t lock; /* for the rest */
    pthread_cond_t work, progress;
    jf_hit_queue in, out;
    bool busy, stopping;
    jf_hit_clock clock;
    double window, frame_time; /* of the run; the frame time is -1 for timed hits */
    jf_hit_state state;
};

void *jf_hit_thread(void *argument);

/* All with the lock held. */
jf_hit_tray *jf_filling_tray(jf_hit_queue *queue);
/* An empty tray takes any number of hits. */
bool jf_tray_has_room(const jf_hit_tray *tray, size_t count, int32_t most_hits);
/* Where `count` more hits can be written, or NULL. */
jf_hit *jf_tray_reserve(jf_hit_tray *tray, size_t count, jf_error *error);
void jf_tray_add(jf_hit_tray *tray, const jf_hit_parcel *parcel);
/* Takes the tray that was being filled, and empties the one taken before to be filled next. */
const jf_hit_tray *jf_take_tray(jf_hit_queue *queue);

#endif
