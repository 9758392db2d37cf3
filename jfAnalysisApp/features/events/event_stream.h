/* Combines the events of a run on a thread of its own, while later frames go on.
 *
 *   stream = jf_event_stream_create(&host, &error);
 *   jf_event_stream_add(stream, &feed);        for each frame, in order
 *   jf_event_stream_deliver(stream, false);    after host.wake; host.list_done gets the lists
 *   jf_event_stream_flush(stream);             ends the run
 *   jf_event_stream_deliver(stream, true);
 *   jf_event_stream_destroy(stream);
 *
 * One thread, the owner's, adds and delivers. Any thread may flush, read and reset. The
 * lists and the counts follow from the frames and settings alone, unless events are lost. */
#ifndef JF_FEATURES_EVENTS_EVENT_STREAM_H
#define JF_FEATURES_EVENTS_EVENT_STREAM_H

#include "stages/config.h"
#include "stages/events/events.h"

/* The highest values of the settings queue_size and max_open. */
enum { JF_MAX_HELD_EVENTS = 1 << 26 };

typedef struct jf_event_stream jf_event_stream;

/* offered = unselected + invalid + late + lost + combined. Doubles, as the analyser's counters. */
typedef struct jf_event_counts {
    double offered, unselected, invalid, late, lost;
    double combined; /* taken for combining */
} jf_event_counts;

typedef struct jf_event_state {
    jf_event_counts counts;
    double published, early_lists, runs; /* rows of all lists; lists; runs that have ended */
    double open;                         /* events held for open buckets */
    char message[JF_TEXT_SIZE];          /* the last thing that went wrong */
} jf_event_state;

/* None is called with a lock of the stream held, and none may add or deliver. */
typedef struct jf_event_host {
    void *context;
    /* On the stream's thread: there are lists to deliver, or the state has changed. */
    void (*wake)(void *context);
    /* On the owner's thread, inside deliver and an add that waits. The list lives until the
     * call returns. */
    void (*list_done)(void *context, const jf_hit_list *list);
    /* On the stream's thread: the CPU takes over, until the engine's settings change. */
    void (*gpu_failed)(void *context, const jf_error *warning);
} jf_event_host;

typedef struct jf_event_feed {
    /* Only its id, `first` and `repeat` are read. A repeated frame adds nothing. */
    const jf_frame *frame;
    /* A change of window, of frame time or of `timed` ends the run first. */
    const jf_event_settings *settings;
    const jf_engine_settings *engine;
    jf_hit_span events;
    bool timed; /* the events have finite times of their own; otherwise they take the frame's */
    size_t bad_rows; /* left out already, and counted as invalid */
} jf_event_feed;

jf_event_stream *jf_event_stream_create(const jf_event_host *host, jf_error *error);
/* Whatever was not delivered is discarded. */
void jf_event_stream_destroy(jf_event_stream *stream);

/* Copies a frame's events, and returns what became of them. A frame without events still moves the
 * time on, so add every one. */
jf_event_counts jf_event_stream_add(jf_event_stream *stream, const jf_event_feed *feed);
/* Ends the run after the frames added so far, if there are any. It does not wait. */
void jf_event_stream_flush(jf_event_stream *stream);
/* Hands over the lists that are ready. If it `drains`, it first waits until all that was added has
 * been combined. Open buckets stay open. */
void jf_event_stream_deliver(jf_event_stream *stream, bool drains);

void jf_event_stream_read(jf_event_stream *stream, jf_event_state *state);
/* Zeroes the counters and clears the message. The run goes on. */
void jf_event_stream_reset_counters(jf_event_stream *stream);

#endif
