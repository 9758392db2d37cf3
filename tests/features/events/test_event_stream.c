/* The streaming combiner: what it publishes and when, what it counts, and what it holds. */
#include <stdatomic.h>
#include <stdlib.h>
#include <testMain.h>

#include "features/events/event_stream.h"
#include "pipeline/engine.h"
#include "reference/hits.h"
#include "sim/events.h"
#include "support/fixtures/pipeline_fixture.h"

/* Owns a stream, and keeps all that it publishes. */
typedef struct owner {
    jf_event_stream *stream;
    jf_event_settings settings;
    jf_engine_settings engine;
    jf_frame frame;
    atomic_int wakes;
    jf_buffer hits;
    size_t count, lists;
    jf_hit_list last;
    uint64_t digest; /* of every list's bytes and labels, in order */
} owner;

static void wake(void *context)
{
    ((owner *)context)->wakes++;
}

static void keep_list(void *context, const jf_hit_list *list)
{
    owner *own = context;
    const size_t bytes = list->merged.count * sizeof(jf_hit);
    const int64_t labels[] = {list->run, list->number, list->frame_id, list->early, list->last};
    jf_error error;
    require(jf_buffer_reserve(&own->hits, own->count * sizeof(jf_hit) + bytes, &error), &error);
    const uint8_t *copy = memcpy((jf_hit *)own->hits.data + own->count, list->merged.hits, bytes);
    for (size_t i = 0; i < bytes; i++)
        own->digest = own->digest * 1000003 + copy[i];
    for (size_t i = 0; i < JF_COUNT(labels); i++)
        own->digest = own->digest * 1000003 + (uint64_t)labels[i];
    own->count += list->merged.count;
    own->lists++;
    own->last = *list;
}

static void note_fallback(void *context, const jf_error *warning)
{
    (void)context;
    testDiag("%s", warning->text);
}

static void start(owner *own)
{
    jf_error error;
    *own = (owner){.settings = {.window = 1,
                                .frame_time = 1,
                                .waits = true,
                                .queue_size = 1 << 20,
                                .max_open = 1 << 20},
                   .engine = {.backend = JF_BACKEND_CPU, .threads = 1}};
    own->stream =
        jf_event_stream_create(&(jf_event_host){own, wake, keep_list, note_fallback}, &error);
    require(own->stream, &error);
}

static void stop(owner *own)
{
    jf_event_stream_destroy(own->stream);
    free(own->hits.data);
}

static jf_event_counts add(owner *own, const jf_hit *hits, size_t count, bool timed)
{
    const jf_event_feed feed = {&own->frame, &own->settings, &own->engine, {hits, count}, timed, 0};
    const jf_event_counts counts = jf_event_stream_add(own->stream, &feed);
    own->frame.id = (int32_t)((uint32_t)own->frame.id + 1);
    return counts;
}

static jf_event_counts add_photon(owner *own, int32_t id)
{
    const jf_hit hit = jf_detector_event(5, 1, 2, false);
    own->frame.id = id;
    return add(own, &hit, 1, false);
}

static jf_event_counts add_event(owner *own, double time)
{
    return add(own, &(jf_hit){time, 1, 5, 1, 0, 0}, 1, true);
}

static jf_event_state settle(owner *own, bool flushes)
{
    jf_event_state state;
    if (flushes)
        jf_event_stream_flush(own->stream);
    jf_event_stream_deliver(own->stream, true);
    jf_event_stream_read(own->stream, &state);
    return state;
}

static const jf_hit *published(const owner *own)
{
    return own->hits.data;
}

/* The counters add up, and the lists hold every event that was taken for combining. */
static bool balances(const owner *own, jf_event_state state)
{
    const jf_event_counts *counts = &state.counts;
    double total = 0;
    for (size_t i = 0; i < own->count; i++)
        total += (double)published(own)[i].count;
    return total == counts->combined && state.published == (double)own->count && state.open == 0 &&
           counts->offered ==
               counts->unselected + counts->invalid + counts->late + counts->lost + total;
}

static void test_frames(void)
{
    owner own;
    start(&own);
    own.settings.window = 6, own.settings.frame_time = 2;
    add_photon(&own, INT32_MAX - 1), add_photon(&own, INT32_MAX);
    testOk(settle(&own, false).open == 2 && own.lists == 0, "an open bucket is held");
    add_photon(&own, INT32_MIN);
    settle(&own, false);
    testOk(own.count == 1 && published(&own)->count == 3 && own.last.frame_id == INT32_MIN,
           "it is published with its last frame, though the ids wrap");
    add_photon(&own, INT32_MIN + 1);
    settle(&own, true);
    testOk(own.count == 2 && published(&own)[1].time == 6 && own.last.last && own.last.number == 1,
           "a flush publishes the rest, timed from the start of the run");
    testOk(settle(&own, true).runs == 1 && own.lists == 2, "a second flush does nothing");
    add_photon(&own, 77);
    own.settings.window = 4;
    add_photon(&own, 78);
    settle(&own, false);
    testOk(own.count == 3 && published(&own)[2].time == 0 && own.last.run == 1 && own.last.last,
           "the next frame starts a run, which a change of window ends");
    add_photon(&own, 79), add_photon(&own, 1);
    testOk(settle(&own, false).runs == 3, "so do ids that start again");
    testOk(balances(&own, settle(&own, true)) && own.wakes > 0, "every hit came out");
    stop(&own);
}

static void test_frame_order(void)
{
    static const int32_t ids[] = {1, 2, 4, 3, 3, 5, 1000000, 6, 7, 8};
    owner own;
    start(&own);
    for (size_t i = 0; i < JF_COUNT(ids); i++) {
        own.frame.repeat = i == 4;
        add_photon(&own, ids[i]);
    }
    testOk(settle(&own, false).counts.late == 0 && own.count == 8,
           "swapped frames and a wild id make no hit late, and a repeat adds none");
    testOk(add_photon(&own, 2).late == 1, "a frame from a closed bucket is late");
    testOk(balances(&own, settle(&own, true)), "the counters add up");
    stop(&own);
}

static void test_event_times(void)
{
    static const double times[] = {-3.5, -2.5, 1e15, 0.5, 1.5, 9.5, 9.6};
    owner own;
    start(&own);
    own.settings.lateness = 2;
    for (size_t i = 0; i < JF_COUNT(times); i++)
        add_event(&own, times[i]);
    testOk(settle(&own, false).counts.late == 0 && own.count == 4,
           "a wild time closes nothing, and a jump that the next list bears out does");
    testOk(add_event(&own, 7).combined == 1 && add_event(&own, 6.99).late == 1,
           "a hit is late only once its bucket is further back than the lateness");
    testOk(add_event(&own, 1e19).invalid == 1, "a bucket that does not fit is invalid");
    testOk(balances(&own, settle(&own, true)), "the counters add up");
    own.settings.window = 0;
    add_event(&own, 9), add_event(&own, 9), add_event(&own, 9), add_event(&own, -9);
    settle(&own, false);
    testOk(own.count == 11 && published(&own)[10].time == -9,
           "with a window of 0 hits come out at once, unmerged, and are never late");
    own.settings.window = -1;
    testOk(add_event(&own, 0).lost == 1 && strstr(settle(&own, false).message, "window"),
           "a negative window is refused");
    jf_event_stream_reset_counters(own.stream);
    testOk(settle(&own, false).counts.offered == 0, "the counters can be reset");
    stop(&own);
}

/* Returns the events that it played, which the caller frees. */
static jf_hit_span play(owner *own, const jf_sim_events *events, bool drains)
{
    const size_t rows = (size_t)events->rows, count = rows * (size_t)events->frames;
    jf_error error;
    jf_hit *hits = jf_allocate(count, sizeof *hits, &error);
    require(hits, &error);
    for (uint32_t i = 0; i < (uint32_t)events->frames; i++) {
        jf_sim_events_list(events, i, hits + i * rows);
        add(own, hits + i * rows, rows, true);
        if (drains)
            jf_event_stream_deliver(own->stream, true);
    }
    return (jf_hit_span){hits, count};
}

/* Flushes, and holds a final merge of all the lists against one pass over the hits. */
static bool equals_one_pass(owner *own, jf_hit_span played, bool keys_may_repeat)
{
    const jf_event_settings *settings = &own->settings;
    const jf_event_state state = settle(own, true);
    const plain_hits whole = plain_merge(
        played, (jf_event_rule){settings->window, settings->selects, (uint32_t)settings->mask});
    const plain_hits joined = plain_merge((jf_hit_span){published(own), own->count},
                                          (jf_event_rule){.window = settings->window});
    const bool equal = plain_hits_equal(&whole, (jf_hit_span){joined.hits, joined.count}) &&
                       (keys_may_repeat || own->count == whole.count) && balances(own, state);
    free(whole.hits), free(joined.hits), free((void *)played.hits);
    return equal;
}

static jf_sim_events usual_events(int32_t frames, int32_t rows)
{
    jf_sim_events events;
    jf_param_defaults(&jf_sim_events_table, &events);
    events.frames = frames, events.rows = rows;
    return events;
}

static void test_against_one_pass(void)
{
    jf_sim_events events = usual_events(40, 5000);
    owner own;
    start(&own);
    events.disorder = own.settings.lateness = 35, events.wild_fraction = 0.01;
    own.settings.selects = true, own.settings.mask = 4;
    const jf_hit_span played = play(&own, &events, false);
    const jf_event_state state = settle(&own, false);
    testOk(state.open < 0.2 * state.counts.combined && equals_one_pass(&own, played, false),
           "disordered lists with wild times come out as they go, each key once, as in one pass");
    stop(&own);
    start(&own);
    events = usual_events(12000, 3);
    events.disorder = own.settings.lateness = 50000;
    testOk(equals_one_pass(&own, play(&own, &events, false), false),
           "so do thousands of small lists that are open together");
    stop(&own);
}

static uint64_t digest_with(jf_engine_settings engine, bool drains, jf_event_state *state)
{
    jf_sim_events events = usual_events(10, 70000);
    owner own;
    start(&own);
    events.disorder = 25;
    own.engine = engine;
    own.settings.queue_size = drains ? 1 << 22 : 1000;
    free((void *)play(&own, &events, drains).hits);
    *state = settle(&own, true);
    const uint64_t digest = balances(&own, *state) ? own.digest : 0;
    stop(&own);
    return digest;
}

static void test_engines(void)
{
    enum { CPU = JF_ON_CPU };
    jf_event_state state;
    jf_error error;
    const uint64_t digest =
        digest_with((jf_engine_settings){JF_BACKEND_CPU, 1, 0, .devices = {0}}, true, &state);
    testOk(digest && state.counts.late > 0 && strstr(state.message, "HitLateness"),
           "with too little lateness some hits are late");
    testOk(digest_with((jf_engine_settings){JF_BACKEND_CPU, 4, 0, .devices = {0}}, false, &state) ==
               digest,
           "the lists are the same with more threads and a queue that is always full");
    const jf_engine_settings three = {JF_BACKEND_GPU, 3, 3, .devices = {CPU, CPU, CPU}};
    testOk(digest_with(three, false, &state) == digest && !strstr(state.message, "on the CPU"),
           "and from three combiners and a final merge");
    const jf_engine_settings absent = {JF_BACKEND_GPU, 2, 2, .devices = {CPU, 99}};
    testOk(digest_with(absent, false, &state) == digest && strstr(state.message, "on the CPU"),
           "and when a device fails, which is reported");
    jf_combiner *gpu = jf_combiner_create(0, NULL, &error);
    for (int devices = 1; gpu && devices <= 3; devices += 2)
        testOk(digest_with((jf_engine_settings){JF_BACKEND_GPU, 3, devices, .devices = {0}}, false,
                           &state) == digest &&
                   !strstr(state.message, "on the CPU"),
               "and on a GPU that is listed %d times", devices);
    if (!gpu)
        testSkip(2, error.text);
    jf_combiner_destroy(gpu);
}

static void test_endless_bucket(int32_t side, bool overflows)
{
    jf_sim_events events = usual_events(100, 1000);
    owner own;
    start(&own);
    events.width = events.height = side;
    own.settings.window = 1e9, own.settings.max_open = 3000;
    const jf_hit_span played = play(&own, &events, false);
    const jf_event_state state = settle(&own, false);
    testOk(state.open <= 6000 && (state.early_lists > 0) == overflows &&
               equals_one_pass(&own, played, overflows),
           "one endless bucket of %d pixels stays within its limit, with %.0f early lists",
           side * side, state.early_lists);
    stop(&own);
}

static void test_overload(void)
{
    const jf_sim_events events = usual_events(50, 1000);
    owner own;
    start(&own);
    own.settings.waits = false, own.settings.queue_size = 2000;
    free((void *)play(&own, &events, false).hits);
    const jf_event_state state = settle(&own, true);
    testOk(state.counts.lost > 0 && strstr(state.message, "lost") && balances(&own, state) &&
               own.last.last,
           "an owner that takes no lists loses hits, all of them counted, and can still flush");
    free((void *)play(&own, &events, false).hits);
    stop(&own); /* with both queues full */
}

MAIN(test_event_stream)
{
    testPlan(28);
    test_frames();
    test_frame_order();
    test_event_times();
    test_against_one_pass();
    test_engines();
    test_endless_bucket(50, false);
    test_endless_bucket(1000, true);
    test_overload();
    return testDone();
}
