#include "analyser/gather_stream.h"

#include <string.h>

#include "analyser/frame_ids.h"

/* An old time stamp on a frame that came this long after a restart means a clock was set back. */
static const double longest_delay = 60;

/* After a pause, the next id may as well be a new acquisition's that has overtaken its first. */
bool jf_stream_leaves_no_gap(const jf_gathered_stream *stream, const jf_frame *frame)
{
    const int64_t step = jf_ids_between(stream->latest.id, frame->id);
    const double elapsed = frame->time_stamp - stream->latest.time_stamp;
    return stream->has_begun &&
           (step == 1 ? elapsed <= JF_PAUSE_SECONDS : step < 1 && elapsed <= 0);
}

static bool is_bygone(const jf_gathered_stream *stream, const jf_frame *frame, double arrived)
{
    return stream->end_count > 0 && frame->time_stamp < stream->restart_stamp &&
           arrived < stream->restart_arrival + longest_delay;
}

/* Negative if it belongs between two counts, where no place was kept. */
static int64_t bygone_place(const jf_gathered_stream *stream, const jf_frame *frame)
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
}

static int64_t follow(jf_gathered_stream *stream, jf_frame *frame, double arrived)
{
    frame->first =
        stream->has_begun && !frame->repeat && jf_ids_start_afresh(&stream->latest, frame);
    if (frame->first)
        end_count(stream, frame, arrived);
    const int64_t step = stream->has_begun ? jf_ids_between(stream->latest.id, frame->id) : 0;
    const int64_t place = stream->latest_place + (frame->first ? 1 : step);
    if (!stream->has_begun || place > stream->latest_place)
        stream->latest = *frame, stream->latest_place = place;
    stream->has_begun = true;
    return place;
}

jf_stream_entry jf_stream_enter(jf_gathered_stream *stream, jf_result *result, double arrived)
{
    jf_frame *frame = &result->frame;
    jf_stream_entry entry = {true, is_bygone(stream, frame, arrived)};
    const int64_t place =
        entry.is_bygone ? bygone_place(stream, frame) : follow(stream, frame, arrived);
    if (!jf_ledger_covers(&stream->ledger, place)) {
        stream->unplaced += place < 0 && !frame->repeat;
        return entry;
    }
    stream->repeated += !frame->repeat && jf_ledger_fate(&stream->ledger, place) != JF_FATE_MISSING;
    entry.is_new = jf_ledger_enter(&stream->ledger, place, jf_fate_of(result));
    return entry;
}

/* The ledger's places need no wiping: it marks each as it reaches it. */
void jf_stream_restart(jf_gathered_stream *stream)
{
    stream->has_begun = false;
    stream->end_count = 0;
    stream->latest_place = stream->unplaced = stream->repeated = stream->ledger.span = 0;
    memset(stream->ledger.counts, 0, sizeof stream->ledger.counts);
}
