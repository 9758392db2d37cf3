#include "sim/events.h"

#include "sim/internal.h"

typedef jf_sim_events own_settings;

static const jf_param rows[] = {
    WHOLE("Frames", frames, "Lists in the series", "100", 1, 1e9),
    WHOLE("Seed", seed, "Seed of everything left to chance", "1", 0, INT32_MAX),
    WHOLE("Events", rows, "Hits in a list", "10000", 1, 1 << 24),
    WHOLE("Width", width, "Pixels along x", "256", 1, JF_MAX_SIDE),
    WHOLE("Height", height, "Pixels along y", "256", 1, JF_MAX_SIDE),
    REAL("Period", period, "Time that a list spans", "10", 0, 1e15, NULL),
    REAL("Disorder", disorder, "Longest delay of a hit", "2", 0, 1e15, NULL),
    REAL("BurstFraction", burst_fraction, "Share of hits in the pixel of the hit before", "0.3", 0,
         1, NULL),
    REAL("WildFraction", wild_fraction, "Share of hits stamped far in the future", "0", 0, 1,
         NULL)};

static const jf_param_group group = {"Event lists", rows, JF_COUNT(rows)};
const jf_param_table jf_sim_events_table = {(const jf_param_group *const[]){&group}, 1};

static const double wild_periods = 1e9;

typedef struct source {
    const jf_sim_events *events;
    jf_random random;
    uint32_t index, row, x, y;
} source;

static source source_of(const jf_sim_events *events, uint32_t index)
{
    const jf_random seed = {(uint64_t)events->seed};
    return (source){.events = events, .random = jf_random_branch(seed, index), .index = index};
}

/* Events are read out at an even pace, each some time after it happened. */
static double next_time(source *own)
{
    const jf_sim_events *events = own->events;
    const double read_out = (own->index + (double)own->row / events->rows) * events->period;
    const double time = read_out + events->disorder * jf_random_uniform(&own->random);
    const bool is_wild = jf_random_uniform(&own->random) < events->wild_fraction;
    return is_wild ? time + wild_periods * events->period : time;
}

static jf_hit next_event(source *own)
{
    const jf_sim_events *events = own->events;
    if (own->row == 0 || jf_random_uniform(&own->random) >= events->burst_fraction) {
        own->x = jf_random_below(&own->random, (uint32_t)events->width);
        own->y = jf_random_below(&own->random, (uint32_t)events->height);
    }
    jf_hit event = {.count = 1, .identity = own->y * (uint32_t)events->width + own->x};
    event.time = next_time(own);
    event.flags = JF_HIT_DETECTED | 4U << jf_random_below(&own->random, 2);
    event.x = (float)(own->x + jf_random_uniform(&own->random));
    event.y = (float)(own->y + jf_random_uniform(&own->random));
    own->row++;
    return event;
}

void jf_sim_events_list(const jf_sim_events *events, uint32_t index, jf_hit *list)
{
    source own = source_of(events, index);
    for (int32_t i = 0; i < events->rows; i++)
        list[i] = next_event(&own);
}

void jf_sim_events_draw(const jf_sim_events *events, uint32_t index, double *values)
{
    source own = source_of(events, index);
    for (int32_t i = 0; i < events->rows; i++) {
        const jf_hit event = next_event(&own);
        jf_event_fill_row(&event, values + (size_t)i * JF_EVENT_COLUMNS);
    }
}
