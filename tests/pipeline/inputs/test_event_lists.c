/* Event lists as arrays: the simulator's, our own output, and faulty ones. */
#include <stdlib.h>
#include <testMain.h>

#include "codec/codec.h"
#include "pipeline/inputs/event_list.h"
#include "reference/hits.h"
#include "sim/events.h"
#include "support/scenes.h"

static jf_frame array_of(const void *values, size_t bytes, jf_pixel_type type, uint32_t columns)
{
    return (jf_frame){.data = values,
                      .bytes = bytes,
                      .type = type,
                      .width = columns,
                      .height = (uint32_t)(bytes / jf_pixel_size(type) / columns)};
}

static bool reads_as(jf_event_reader *events, jf_frame frame, jf_hit *hits, size_t count,
                     size_t bad_rows)
{
    jf_error error;
    return jf_events_read(events, &frame, &error) && events->bad_rows == bad_rows &&
           plain_hits_equal(&(plain_hits){.hits = hits, .count = count}, events->list);
}

#define TEST_TYPE(c_type, type)                                                                    \
    testOk(reads_as(events, array_of((const c_type[]){3, 100, 4, 7}, 4 * sizeof(c_type), type, 2), \
                    hits, 2, 0),                                                                   \
           "two columns of %s", jf_pixel_type_name(type))

static void test_types(jf_event_reader *events)
{
    jf_hit hits[] = {{100, 1, 3, 1, 0, 0}, {7, 1, 4, 1, 0, 0}};
    TEST_TYPE(int8_t, JF_INT8), TEST_TYPE(uint8_t, JF_UINT8);
    TEST_TYPE(int16_t, JF_INT16), TEST_TYPE(uint16_t, JF_UINT16);
    TEST_TYPE(int32_t, JF_INT32), TEST_TYPE(uint32_t, JF_UINT32);
    TEST_TYPE(int64_t, JF_INT64), TEST_TYPE(uint64_t, JF_UINT64);
    TEST_TYPE(float, JF_FLOAT32), TEST_TYPE(double, JF_FLOAT64);
    const int64_t wide[] = {UINT32_MAX, -5, INT64_MAX - 1, -1};
    jf_hit wanted = {-5, INT64_MAX - 1, UINT32_MAX, UINT32_MAX, 0, 0};
    testOk(reads_as(events, array_of(wide, sizeof wide, JF_INT64, 4), &wanted, 1, 0),
           "a 64-bit count is exact, and negative flags are their bits");
}

static void test_bad_rows(jf_event_reader *events)
{
    const double rows[][4] = {{NAN, NAN, NAN, NAN}, {1, 2, 3, 4},      {1.5, 0, 1, 1},
                              {-1, 0, 1, 1},        {0x1p32, 0, 1, 1}, {NAN, 0, 1, 1},
                              {1, NAN, 1, 1},       {1, 0, 0, 1},      {1, INFINITY, 1, 1},
                              {1, 0, 1e20, 1},      {1, 0, 1, 0x1p32}, {1, 0, 1, NAN},
                              {5, 6, 0x1p64, 0}};
    jf_hit hits[] = {{2, 3, 1, 4, 0, 0}, {6, UINT64_MAX, 5, 0, 0, 0}};
    testOk(reads_as(events, array_of(rows, sizeof rows, JF_FLOAT64, 4), hits, 2, 10) &&
               strstr(events->first_fault.text, "row 2 of the event list has identity 1.5"),
           "padding is skipped and bad rows are counted: %s", events->first_fault.text);
    testOk(reads_as(events, array_of(NULL, 0, JF_FLOAT64, 4), NULL, 0, 0) &&
               !events->first_fault.text[0],
           "an array with no rows is an empty list");
}

static void expect_refusal(jf_event_reader *events, jf_frame frame, const char *cause)
{
    jf_error error = {{0}};
    const bool refused = !jf_events_read(events, &frame, &error);
    testOk(refused && strstr(error.text, cause) && events->list.count == 0, "refused: %s",
           error.text);
}

static void test_refusals(jf_event_reader *events)
{
    const double values[13] = {0};
    const jf_frame sound = array_of(values, 96, JF_FLOAT64, 2);
    jf_frame cut = sound, deep = sound, zipped = sound, tall = sound;
    cut.bytes--;
    deep.extra_dimensions = 1;
    strcpy(zipped.codec, "zip");
    tall.height = JF_MAX_EVENT_ROWS + 1;
    expect_refusal(events, cut, "need 96");
    expect_refusal(events, deep, "has 3");
    expect_refusal(events, zipped, "zip");
    expect_refusal(events, tall, "at most");
    expect_refusal(events, array_of(values, 96, JF_FLOAT64, 1), "1 wide");
    expect_refusal(events, array_of(values, 96, JF_FLOAT64, 12), "12 wide");
    expect_refusal(events, array_of((const char *)values + 1, 96, JF_FLOAT64, 2), "aligned");
}

static void test_simulated(jf_event_reader *events)
{
    enum { ROWS = 2000 };
    static double values[ROWS * JF_EVENT_COLUMNS], payload[2 * ROWS * JF_EVENT_COLUMNS];
    static jf_hit hits[ROWS];
    jf_sim_events simulated;
    jf_param_defaults(&jf_sim_events_table, &simulated);
    simulated.rows = ROWS;
    jf_sim_events_list(&simulated, 3, hits);
    jf_frame frame = events_frame(&simulated, 3, values);
    testOk(reads_as(events, frame, hits, ROWS, 0), "a simulated array holds the simulated hits");
    double latest = 0, longest_delay = 0;
    for (size_t i = 0; i < ROWS; i++) {
        latest = fmax(latest, hits[i].time);
        longest_delay = fmax(longest_delay, latest - hits[i].time);
    }
    testOk(longest_delay > 1.5 && longest_delay < 2 && latest > 40 && latest < 42,
           "their times are as disordered as asked");
    jf_frame packed = frame;
    strcpy(packed.codec, "bslz4");
    packed.data = payload;
    packed.bytes = jf_bslz4_encode(values, JF_COUNT(values), sizeof *values, payload);
    testOk(reads_as(events, packed, hits, ROWS, 0), "it can be compressed");

    const plain_hits merged = plain_merge((jf_hit_span){hits, ROWS}, (jf_event_rule){.window = 1});
    for (size_t i = 0; i < JF_COUNT(values); i++)
        values[i] = NAN;
    for (size_t i = 0; i < merged.count; i++)
        jf_event_fill_row(&merged.hits[i], values + i * JF_EVENT_COLUMNS);
    testOk(merged.count < ROWS && reads_as(events, frame, merged.hits, merged.count, 0),
           "a merged list, padded as it is published, can be fed back in");
    free(merged.hits);
}

MAIN(test_event_lists)
{
    jf_event_reader events = {0};
    testPlan(24);
    test_types(&events);
    test_bad_rows(&events);
    test_refusals(&events);
    test_simulated(&events);
    jf_events_free(&events);
    return testDone();
}
