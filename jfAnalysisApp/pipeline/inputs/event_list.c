#include "pipeline/inputs/event_list.h"

#include <stdlib.h>

#include "codec/codec.h"
#include "stages/pixels.h"

enum { IDENTITY, TIME, COUNT, FLAGS, X, Y };

static size_t plain_bytes(const jf_frame *frame)
{
    return (size_t)frame->width * frame->height * jf_pixel_size(frame->type);
}

bool jf_events_check_shape(const jf_frame *frame, jf_error *error)
{
    if ((unsigned)frame->type >= JF_PIXEL_TYPES)
        return jf_fail(error, "the event list has the unknown data type %d", (int)frame->type);
    if (frame->extra_dimensions > 0)
        return jf_fail(error, "an event list has 2 dimensions, but this array has %d",
                       2 + frame->extra_dimensions);
    if (frame->width == 0 || frame->height == 0)
        return true;
    if (frame->width < JF_LEAST_EVENT_COLUMNS || frame->width > JF_EVENT_COLUMNS)
        return jf_fail(error,
                       "an event list is %d to %d columns wide, with a hit to a row, but this "
                       "array is %u wide and %u high",
                       JF_LEAST_EVENT_COLUMNS, JF_EVENT_COLUMNS, frame->width, frame->height);
    if (frame->height > JF_MAX_EVENT_ROWS)
        return jf_fail(error, "an event list has at most %d rows, but this one has %u",
                       JF_MAX_EVENT_ROWS, frame->height);
    return true;
}

static bool check_values(const jf_frame *frame, jf_codec *codec, jf_error *error)
{
    if (!frame->data || (!frame->codec[0] && frame->bytes < plain_bytes(frame)))
        return jf_fail(error, "the event list holds %zu bytes, but its %u rows need %zu",
                       frame->data ? frame->bytes : 0, frame->height, plain_bytes(frame));
    if (!frame->codec[0] && (uintptr_t)frame->data % jf_pixel_size(frame->type) != 0)
        return jf_fail(error, "the event list's values are not aligned to their size");
    return jf_codec_from_name(frame->codec, codec, error);
}

/* Doubles from 2^53 on are all whole. */
static bool is_whole(double value, double least, double most)
{
    return value >= least && value <= most && (value >= 0x1p53 || (double)(int64_t)value == value);
}

/* The first column with a value that it cannot have, or -1. */
static int bad_column(const double row[JF_EVENT_COLUMNS])
{
    return !is_whole(row[IDENTITY], 0, UINT32_MAX)        ? IDENTITY
           : !isfinite(row[TIME])                         ? TIME
           : !is_whole(row[COUNT], 1, 0x1p64)             ? COUNT
           : !is_whole(row[FLAGS], INT32_MIN, UINT32_MAX) ? FLAGS
                                                          : -1;
}

static void note_bad_row(jf_event_reader *reader, uint32_t number, const double *row, int column)
{
    static const char *const wanted[] = {"a whole number from 0 to 4294967295", "finite",
                                         "a whole number from 1 to 2^64",
                                         "a whole number of 32 bits"};
    if (reader->bad_rows++ == 0)
        jf_error_set(&reader->first_fault, "row %u of the event list has %s %.15g, which is not %s",
                     number, jf_event_columns[column], row[column], wanted[column]);
}

static jf_hit event_of(const double row[JF_EVENT_COLUMNS])
{
    return (jf_hit){.time = row[TIME],
                    .count = row[COUNT] < 0x1p64 ? (uint64_t)row[COUNT] : UINT64_MAX,
                    .identity = (uint32_t)row[IDENTITY],
                    .flags = (uint32_t)(int64_t)row[FLAGS],
                    .x = (float)row[X],
                    .y = (float)row[Y]};
}

static void read_rows(jf_event_reader *reader, const jf_frame *frame, const void *values)
{
    const bool has_long_counts =
        frame->width > COUNT && (frame->type == JF_INT64 || frame->type == JF_UINT64);
    double row[JF_EVENT_COLUMNS] = {[COUNT] = 1, [FLAGS] = JF_HIT_DETECTED};
    jf_hit *events = reader->events.data;
    size_t count = 0;
    for (uint32_t number = 0; number < frame->height; number++) {
        const size_t first = (size_t)number * frame->width;
        for (uint32_t column = 0; column < frame->width; column++)
            row[column] = jf_pixel_as_real(frame->type, values, first + column);
        const int bad = bad_column(row);
        if (bad < 0) {
            events[count++] = event_of(row);
            if (has_long_counts) /* which a double would round */
                events[count - 1].count = ((const uint64_t *)values)[first + COUNT];
        } else if (!isnan(row[IDENTITY]) || !isnan(row[TIME])) {
            note_bad_row(reader, number, row, bad);
        }
    }
    reader->list = (jf_hit_span){events, count};
}

bool jf_events_read(jf_event_reader *reader, const jf_frame *frame, jf_error *error)
{
    reader->list = (jf_hit_span){0};
    reader->bad_rows = 0;
    reader->first_fault.text[0] = '\0';
    if (!jf_events_check_shape(frame, error))
        return false;
    if (plain_bytes(frame) == 0)
        return true;
    jf_codec codec;
    if (!check_values(frame, &codec, error) ||
        !jf_buffer_reserve(&reader->events, frame->height * sizeof(jf_hit), error) ||
        (frame->codec[0] && !(jf_buffer_reserve(&reader->decoded, plain_bytes(frame), error) &&
                              jf_decode(frame, codec, reader->decoded.data, NULL, error))))
        return false;
    read_rows(reader, frame, frame->codec[0] ? reader->decoded.data : frame->data);
    return true;
}

void jf_events_free(jf_event_reader *reader)
{
    free(reader->events.data);
    free(reader->decoded.data);
    *reader = (jf_event_reader){0};
}
