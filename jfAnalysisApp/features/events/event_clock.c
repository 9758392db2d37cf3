#include "features/events/event_clock.h"

enum { MOST_SAMPLES = 63 };

/* Ids wrap at 32 bits. Some drivers leave them all alike, so an unchanged one is the next frame. */
static int64_t step_to(const jf_event_clock *clock, int32_t id)
{
    const int32_t step = (int32_t)((uint32_t)id - (uint32_t)clock->last_id);
    return step ? step : 1;
}

bool jf_event_clock_is_rewound(const jf_event_clock *clock, int32_t id)
{
    return clock->started && clock->frame_number + step_to(clock, id) <= 0;
}

int64_t jf_event_clock_open_from(const jf_event_clock *clock)
{
    return clock->started ? clock->open_from : INT64_MIN;
}

static void count_frame(jf_event_clock *clock, int32_t id)
{
    if (clock->started)
        clock->frame_number += step_to(clock, id);
    else
        *clock =
            (jf_event_clock){.started = true, .last_latest = -INFINITY, .open_from = INT64_MIN};
    clock->last_id = id;
}

static void reach(jf_event_clock *clock, const jf_event_settings *settings, double time)
{
    int64_t bucket;
    if (settings->window > 0 && jf_bucket_of(time - settings->lateness, settings->window, &bucket))
        clock->open_from = JF_MAX(clock->open_from, bucket);
}

double jf_event_clock_pass_frame(jf_event_clock *clock, const jf_event_settings *settings,
                                 int32_t id)
{
    const int64_t expected = clock->started ? clock->frame_number + 1 : 0;
    count_frame(clock, id);
    const int64_t number = clock->frame_number;
    const int64_t next = number > expected ? expected : number + 1;
    reach(clock, settings, (double)next * settings->frame_time);
    return (double)number * settings->frame_time;
}

static double latest_time(jf_hit_span events)
{
    double latest = -INFINITY;
    for (size_t i = 0; i < events.count; i++)
        latest = JF_MAX(events.hits[i].time, latest);
    return latest;
}

/* The lower median of events at even steps through a list that is not empty. */
static double middle_time(jf_hit_span events)
{
    const size_t count = JF_MIN(events.count, MOST_SAMPLES);
    double sorted[MOST_SAMPLES] = {0};
    for (size_t i = 0; i < count; i++) {
        const double time = events.hits[(2 * i + 1) * events.count / (2 * count)].time;
        size_t place = i;
        for (; place > 0 && sorted[place - 1] > time; place--)
            sorted[place] = sorted[place - 1];
        sorted[place] = time;
    }
    return sorted[(count - 1) / 2];
}

void jf_event_clock_pass_events(jf_event_clock *clock, const jf_event_settings *settings,
                                int32_t id, jf_hit_span events)
{
    count_frame(clock, id);
    if (events.count == 0)
        return;
    reach(clock, settings, fmin(clock->last_latest, middle_time(events)));
    clock->last_latest = latest_time(events);
}
