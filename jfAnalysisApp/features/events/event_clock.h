/* A run's time, which tells when a bucket can get no more events. It follows from the frames and
 * their order alone. No single frame can move it far: a jump counts once the next frame bears it
 * out, since a bucket that has closed cannot open again. */
#ifndef JF_FEATURES_EVENTS_EVENT_CLOCK_H
#define JF_FEATURES_EVENTS_EVENT_CLOCK_H

#include "stages/events/events.h"

/* All zeros is the start of a run. */
typedef struct jf_event_clock {
    bool started;
    int32_t last_id;
    int64_t frame_number; /* of the last frame, from 0 */
    double last_latest;   /* the latest time of the last event list that had one */
    int64_t open_from;    /* earlier buckets are closed */
} jf_event_clock;

/* Whether the ids have gone back to the run's first, as in a new acquisition. */
bool jf_event_clock_is_rewound(const jf_event_clock *clock, int32_t id);

/* Each moves the clock past one frame. The first returns that frame's time. */
double jf_event_clock_pass_frame(jf_event_clock *clock, const jf_event_settings *settings,
                                 int32_t id);
void jf_event_clock_pass_events(jf_event_clock *clock, const jf_event_settings *settings,
                                int32_t id, jf_hit_span events);

/* The first bucket that is still open. */
int64_t jf_event_clock_open_from(const jf_event_clock *clock);

#endif
