/* An event, and the arithmetic that selects events and combines those of one identity and time
 * bucket. */
#ifndef JF_STAGES_EVENTS_EVENTS_H
#define JF_STAGES_EVENTS_EVENTS_H

#include <math.h>
#include <string.h>

#include "base/base.h"

enum { JF_EVENT_COLUMNS = 6 };

typedef struct jf_event_rule {
    double window; /* 0 combines nothing */
    bool selects;
    uint32_t mask;
} jf_event_rule;

typedef struct jf_event_settings {
    int32_t selects, mask;
    double window, lateness; /* in the unit of the events' times */
    double frame_time;       /* from one frame to the next, in that unit */
    int32_t waits;           /* for room in a full queue; otherwise the frame's events are lost */
    int32_t queue_size, max_open;
} jf_event_settings;

typedef enum jf_event_outcome {
    JF_EVENT_KEPT,
    JF_EVENT_UNSELECTED,
    JF_EVENT_INVALID
} jf_event_outcome;

/* What a look at some events finds. The ranges are those of the kept ones. */
typedef struct jf_event_survey {
    int64_t least_bucket, most_bucket;
    uint32_t least_identity, most_identity;
    uint32_t kept;
} jf_event_survey;

/* Identity and bucket take 96 bits, but a batch's ranges seldom need half of that, and a radix sort
 * pays for each bit. So a sort key holds each as its distance from the batch's least. If that
 * still takes over 64 bits, the events are sorted by bucket alone and then by a ranked key. */
typedef struct jf_key_layout {
    int64_t least_bucket;
    uint32_t least_identity;
    int bucket_bits, identity_bits;
    bool two_rounds;
    int first_round_bits;
} jf_key_layout;

enum { JF_RANK_BITS = 32 };

JF_BEGIN_C

/* A list of events as a table of doubles. An event list has the same columns. */
extern const char *const jf_event_columns[JF_EVENT_COLUMNS];
void jf_event_fill_row(const jf_hit *event, double values[JF_EVENT_COLUMNS]);

bool jf_event_window_check(double window, jf_error *error);
/* The survey must have kept an event. */
jf_key_layout jf_key_layout_of(const jf_event_survey *survey);

JF_END_C

/* A photon or a strip cluster. The stream gives it its frame's time. */
JF_SHARED jf_hit jf_detector_event(uint32_t identity, float x, float y, bool saturated)
{
    const uint32_t flags = saturated ? JF_HIT_DETECTED | JF_HIT_SATURATED : JF_HIT_DETECTED;
    const jf_hit event = {0, 1, identity, flags, x, y};
    return event;
}

/* False if the time is not finite or its bucket does not fit. A window of 0 has only bucket 0. */
JF_SHARED bool jf_bucket_of(double time, double window, int64_t *bucket)
{
    const double quotient = window > 0 ? time / window : time * 0;
    const bool fits = quotient >= -0x1p63 && quotient < 0x1p63;
    const int64_t towards_zero = fits ? (int64_t)quotient : 0;
    *bucket = towards_zero - (fits && (double)towards_zero > quotient);
    return fits;
}

JF_SHARED jf_event_outcome jf_event_outcome_of(const jf_event_rule *rule, const jf_hit *event,
                                               int64_t *bucket)
{
    const bool is_valid = jf_bucket_of(event->time, rule->window, bucket);
    if (rule->selects && !(event->flags & rule->mask))
        return JF_EVENT_UNSELECTED;
    return is_valid ? JF_EVENT_KEPT : JF_EVENT_INVALID;
}

/* With a time of -0 read as +0. */
JF_SHARED jf_hit jf_event_as_read(jf_hit event)
{
    if (event.time == 0)
        event.time = 0;
    return event;
}

/* The payload as a number that orders as its bytes do, on a little-endian machine. */
JF_SHARED uint64_t jf_payload_order(const jf_hit *event)
{
    uint32_t x, y;
    memcpy(&x, &event->x, sizeof x);
    memcpy(&y, &event->y, sizeof y);
    uint64_t bytes = (uint64_t)x << 32 | y;
    bytes = (bytes & 0x0000FFFF0000FFFFU) << 16 | (bytes >> 16 & 0x0000FFFF0000FFFFU);
    return (bytes & 0x00FF00FF00FF00FFU) << 8 | (bytes >> 8 & 0x00FF00FF00FF00FFU);
}

/* Two events of one key. Neither their order nor their grouping changes the result: that holds for
 * the count too, which stops at its highest value. */
JF_SHARED jf_hit jf_events_joined(jf_hit a, jf_hit b)
{
    const bool b_leads =
        b.time < a.time || (b.time == a.time && jf_payload_order(&b) < jf_payload_order(&a));
    const uint64_t count = a.count + b.count;
    jf_hit joined = b_leads ? b : a;
    joined.count = count < a.count ? UINT64_MAX : count;
    joined.flags = a.flags | b.flags;
    return joined;
}

JF_SHARED jf_event_survey jf_survey_of_none(void)
{
    const jf_event_survey none = {INT64_MAX, INT64_MIN, UINT32_MAX, 0, 0};
    return none;
}

JF_SHARED jf_event_survey jf_surveys_joined(jf_event_survey a, jf_event_survey b)
{
    const jf_event_survey both = {JF_MIN(a.least_bucket, b.least_bucket),
                                  JF_MAX(a.most_bucket, b.most_bucket),
                                  JF_MIN(a.least_identity, b.least_identity),
                                  JF_MAX(a.most_identity, b.most_identity), a.kept + b.kept};
    return both;
}

JF_SHARED void jf_survey_event(jf_event_survey *survey, const jf_event_rule *rule,
                               const jf_hit *event)
{
    int64_t bucket;
    const jf_event_outcome outcome = jf_event_outcome_of(rule, event, &bucket);
    const jf_event_survey own = {bucket, bucket, event->identity, event->identity, 1};
    if (outcome == JF_EVENT_KEPT)
        *survey = jf_surveys_joined(*survey, own);
}

JF_SHARED uint64_t jf_first_key(const jf_key_layout *layout, uint32_t identity, int64_t bucket)
{
    const uint64_t low = (uint64_t)bucket - (uint64_t)layout->least_bucket;
    if (layout->two_rounds || layout->identity_bits == 0)
        return low;
    return (uint64_t)(identity - layout->least_identity) << layout->bucket_bits | low;
}

/* The second round's key for the event at `place` after the first. Its rank is the first place that
 * has its bucket, so the ranks are in order already and only the bits above need sorting. */
JF_SHARED uint64_t jf_ranked_key(const jf_key_layout *layout, uint32_t identity,
                                 const uint64_t *first_keys, uint32_t place)
{
    uint32_t rank = 0;
    for (uint32_t end = place; rank < end;) {
        const uint32_t middle = rank + (end - rank) / 2;
        if (first_keys[middle] < first_keys[place])
            rank = middle + 1;
        else
            end = middle;
    }
    return (uint64_t)(identity - layout->least_identity) << JF_RANK_BITS | rank;
}

#endif
