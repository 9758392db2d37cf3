#include "stages/events/events.h"

_Static_assert(sizeof(jf_hit) == 32, "a hit has no padding");

const char *const jf_event_columns[JF_EVENT_COLUMNS] = {"identity", "time", "count",
                                                        "flags",    "x",    "y"};

void jf_event_fill_row(const jf_hit *event, double values[JF_EVENT_COLUMNS])
{
    const double row[] = {event->identity, event->time, (double)event->count,
                          event->flags,    event->x,    event->y};
    memcpy(values, row, sizeof row);
}

bool jf_event_window_check(double window, jf_error *error)
{
    return (isfinite(window) && window >= 0) ||
           jf_fail(error, "the time window must be finite and not negative, but is %g", window);
}

static int bits_for(uint64_t most)
{
    return most ? 64 - __builtin_clzll(most) : 0;
}

jf_key_layout jf_key_layout_of(const jf_event_survey *survey)
{
    jf_key_layout layout = {
        .least_bucket = survey->least_bucket,
        .least_identity = survey->least_identity,
        .bucket_bits = bits_for((uint64_t)survey->most_bucket - (uint64_t)survey->least_bucket),
        .identity_bits = bits_for(survey->most_identity - survey->least_identity)};
    layout.two_rounds = layout.bucket_bits + layout.identity_bits > 64;
    layout.first_round_bits = layout.bucket_bits + (layout.two_rounds ? 0 : layout.identity_bits);
    return layout;
}
