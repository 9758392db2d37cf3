#include "features/cluster/gather_stream.h"

#include <string.h>

#include "analyser/frame_ids.h"

/* An old time stamp on a frame that came this long after a restart means a clock was set back. */
static const double longest_delay = 60;
/* Ids that start again any higher are taken to have been set so. */
enum { MOST_OVERTAKEN = 4096 };

/* After a pause, the next id may as well be a new acquisition's that has overtaken its first. */
bool jf_stream_leaves_no_gap(const jf_gathered_stream *stream, const jf_frame *frame)
{
    const int64_t step = jf_ids_between(stream->latest.id, frame->id);
    const double elapsed = frame->time_stamp - stream->latest.time_stamp;
    return stream->has_begun &&
           (step == 1 ? elapsed <= JF_PAUSE_SECONDS : step < 1 && elapsed <= 0);
}

static int64_t present_place(const jf_gathered_stream *stream, const jf_frame *frame)
{
    return stream->has_begun ? stream->latest_place + jf_ids_between(stream->latest.id, frame->id)
                             : 0;
}

/* A frame from between two counts may be the tail of the one, or the head of the other. */
static bool was_overtaken(const jf_gathered_stream *stream, const jf_frame *frame)
{
    const jf_count_end *end = stream->ends;
    return frame->time_stamp > end->time_stamp && frame->id < stream->restart_id &&
           present_place(stream, frame) > end->place;
}

static bool is_before_restart(const jf_gathered_stream *stream, const jf_frame *frame,
                              double arrived)
{
    return stream->end_count > 0 && frame->time_stamp < stream->restart_stamp &&
           arrived < stream->restart_arrival + longest_delay && !was_overtaken(stream, frame);
}

/* Negative if it belongs between two counts, where no place was kept. */
static int64_t place_before_restart(const jf_gathered_stream *stream, const jf_frame *frame)
{
    size_t later = 0;
    while (later < stream->end_count && frame->time_stamp <= stream->ends[later].time_stamp)
        later++;
    if (later == 0 || later == JF_REMEMBERED_COUNTS)
        return -1;
    const jf_count_end *end = &stream->ends[later - 1];
    const int64_t place = end->place + jf_ids_between(end->id, frame->id);
    const bool follows = later == stream->end_count || place > stream->ends[later].place;
    return follows && place <= end->place ? place : -1;
}

static void end_count(jf_gathered_stream *stream, const jf_frame *next, double arrived)
{
    memmove(stream->ends + 1, stream->ends, sizeof stream->ends - sizeof *stream->ends);
    stream->ends[0] =
        (jf_count_end){stream->latest.time_stamp, stream->latest.id, stream->latest_place};
    stream->end_count += stream->end_count < JF_REMEMBERED_COUNTS;
    stream->restart_stamp = next->time_stamp;
    stream->restart_arrival = arrived;
    stream->restart_id = next->id;
}

/* For a frame that begins a count. Returns how many should have come before it. */
static int32_t begin_count(jf_gathered_stream *stream, const jf_frame *frame)
{
    if (frame->id == 0 || frame->id == 1)
        stream->has_usual_start = true, stream->usual_start = frame->id;
    const bool is_late_start =
        frame->first && stream->has_usual_start && frame->id > 1 && frame->id <= MOST_OVERTAKEN;
    return is_late_start ? frame->id - stream->usual_start : 0;
}

static int64_t follow(jf_gathered_stream *stream, jf_frame *frame, double arrived)
{
    int64_t place = present_place(stream, frame);
    const bool fills_gap = jf_tally_covers(&stream->tally, place) &&
                           jf_tally_outcome(&stream->tally, place) == JF_OUTCOME_MISSING;
    frame->first = stream->has_begun && !frame->repeat &&
                   jf_ids_start_afresh(&stream->latest, frame, fills_gap);
    if (frame->first)
        end_count(stream, frame, arrived);
    if (frame->first || !stream->has_begun) {
        stream->count++;
        stream->count_start = frame->first ? stream->latest_place + 1 : 0;
        place = stream->count_start + begin_count(stream, frame);
    }
    if (!stream->has_begun || place > stream->latest_place)
        stream->latest = *frame, stream->latest_place = place;
    stream->has_begun = true;
    return place;
}

jf_stream_entry jf_stream_enter(jf_gathered_stream *stream, jf_result *result, double arrived)
{
    jf_frame *frame = &result->frame;
    jf_stream_entry entry = {true, .is_before_restart = is_before_restart(stream, frame, arrived)};
    const int64_t place = entry.is_before_restart ? place_before_restart(stream, frame)
                                                  : follow(stream, frame, arrived);
    entry.count = stream->count;
    entry.number = place - stream->count_start;
    if (!jf_tally_covers(&stream->tally, place)) {
        stream->unplaced += place < 0 && !frame->repeat;
        return entry;
    }
    stream->repeated +=
        !frame->repeat && jf_tally_outcome(&stream->tally, place) != JF_OUTCOME_MISSING;
    entry.is_new = jf_tally_enter(&stream->tally, place, jf_outcome_of(result));
    stream->acknowledged_missing =
        JF_MIN(stream->acknowledged_missing, stream->tally.counts[JF_OUTCOME_MISSING]);
    return entry;
}

/* The tally's places need no wiping: it marks each as it reaches it. */
void jf_stream_restart(jf_gathered_stream *stream)
{
    stream->has_begun = false;
    stream->end_count = 0;
    stream->latest_place = stream->unplaced = stream->repeated = stream->tally.span = 0;
    memset(stream->tally.counts, 0, sizeof stream->tally.counts);
}
