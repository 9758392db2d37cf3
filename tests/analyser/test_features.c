/* What the analyser promises to features and hosts: clear refusals, the status, snapshots. */
#include <epicsThread.h>
#include <stdatomic.h>
#include <string.h>
#include <testMain.h>

#include "analyser/feature.h"
#include "features/all.h"
#include "support/fixtures/pipeline_fixture.h"

enum { SIDE = 128, PATTERNS = 7, FRAMES = 2000, MOST_FEATURES = 64 };

static _Atomic jf_rank ranks[2];
static jf_analyser *analyser;

static void report_first(void *self, jf_report *report)
{
    (void)self;
    jf_note_problem(&report->problem, ranks[0], "first");
}

static void report_second(void *self, jf_report *report)
{
    (void)self;
    jf_note_problem(&report->problem, ranks[1], "second");
}

static const jf_param first_rows[] = {JF_COMMAND_ROW(FirstNothing, NULL, "Does nothing")},
                      second_rows[] = {JF_COMMAND_ROW(SecondNothing, NULL, "Does nothing")};
static const jf_feature first = {JF_ROWS("First", first_rows), .report = report_first},
                        second = {JF_ROWS("Second", second_rows), .report = report_second};
static const jf_param_group *groups[MOST_FEATURES];
static jf_param_table table = {groups, 0};

static void start(const jf_host *host)
{
    jf_error error;
    for (table.count = 0; table.count < jf_analyser_table.count; table.count++)
        groups[table.count] = jf_analyser_table.groups[table.count];
    groups[table.count++] = &first.rows;
    groups[table.count++] = &second.rows;
    analyser = jf_analyser_create_with(&table, host, &error);
    require(analyser, &error);
}

static void set(const char *name, const char *value)
{
    jf_error error;
    require(jf_analyser_set(analyser, name, value, &error), &error);
}

static bool says(const char *name, const char *words)
{
    char text[JF_TEXT_SIZE];
    jf_error error;
    return jf_analyser_get(analyser, name, text, &error) && strstr(text, words);
}

static bool shows(jf_rank of_first, jf_rank of_second, const char *status, const char *message)
{
    ranks[0] = of_first;
    ranks[1] = of_second;
    return says("Status", status) && says("StatusMessage", message);
}

static void test_status(void)
{
    jf_error error;
    start(NULL);
    testOk(shows(JF_WARNING, JF_ERROR, "Error", "second") &&
               shows(JF_ERROR, JF_WARNING, "Error", "first"),
           "the status is the worst problem, whichever feature has it");
    testOk(shows(JF_PAST_WARNING, JF_WARNING, "Warning", "second"),
           "one that is past does not hide one that lasts");
    testOk(shows(JF_NO_PROBLEM, JF_NO_PROBLEM, "OK", ""), "it goes with its cause");
    testOk(!jf_analyser_set(analyser, "Distance", "far", &error) &&
               shows(JF_WARNING, JF_NO_PROBLEM, "Error", "Distance"),
           "a refused write is among them");
    ranks[0] = JF_NO_PROBLEM;
    jf_analyser_destroy(analyser);
}

static struct {
    atomic_int done, last_analysed, snapshots, mixed, on_output_thread;
    atomic_bool is_stalled, is_stuck, is_finished;
} seen;
static _Thread_local bool is_output_thread;

static void frame_done(void *context, const jf_result *result)
{
    (void)context;
    if (jf_is_analysed(result))
        seen.last_analysed = result->frame.id;
    is_output_thread = true;
    seen.done++;
}

static const jf_param *row_named(const char *name)
{
    jf_error error;
    return jf_param_find(&table, name, &error);
}

static double number_in(const jf_snapshot *snapshot, const char *name)
{
    jf_value value;
    jf_snapshot_read(snapshot, row_named(name), &value);
    return value.number;
}

/* Slow, so that frames and commands come in the middle of it. */
static void post(void *context, const jf_snapshot *snapshot)
{
    double columns[PATTERNS];
    const jf_frame *frame = jf_snapshot_frame(snapshot);
    (void)context;
    if (!frame)
        return;
    const int32_t id = frame->id, spots = id % PATTERNS;
    epicsThreadSleep(0.0005);
    for (; seen.is_stalled; epicsThreadSleep(0.0005))
        seen.is_stuck = true;
    seen.is_stuck = false;
    seen.mixed +=
        frame->id != id || number_in(snapshot, "FrameId") != id ||
        number_in(snapshot, "NumSpots") != spots ||
        jf_snapshot_read_list(snapshot, row_named("SpotX"), columns, PATTERNS) != (size_t)spots;
    seen.on_output_thread += is_output_thread;
    seen.snapshots++;
}

/* Its id tells how many spots it has. */
static void submit(int32_t id)
{
    static uint16_t pixels[PATTERNS][SIDE][SIDE];
    const int spots = id % PATTERNS;
    for (int i = 0; id <= PATTERNS && i < SIDE * SIDE; i++) {
        const int x = i % SIDE, y = i / SIDE;
        const bool is_spot = y / 3 == 10 && x % 16 >= 8 && x % 16 < 11 && x / 16 < spots;
        pixels[spots][y][x] = is_spot ? 1000 : (uint16_t)(1 + (x + y) % 2);
    }
    jf_analyser_submit(analyser, &(jf_frame){pixels[spots], sizeof pixels[spots], .type = JF_UINT16,
                                             .width = SIDE, .height = SIDE, .id = id});
}

static void *give_commands(void *unused)
{
    while (!seen.is_finished) {
        set("ClearStatus", "1");
        jf_analyser_await_display(analyser);
    }
    return unused;
}

static bool are_done_within(int frames, double seconds)
{
    for (const double deadline = jf_now() + seconds; seen.done < frames && jf_now() < deadline;)
        epicsThreadSleep(0.001);
    return seen.done == frames;
}

static void test_snapshots(void)
{
    jf_error error;
    pthread_t writer;
    start(&(jf_host){.frame_done = frame_done});
    set("HotEnable", "Disable");
    set("SpotAlgorithm", "LocalBox");
    require(jf_analyser_post_with(analyser, post, &error), &error);
    pthread_create(&writer, NULL, give_commands, NULL);
    int32_t id = 1;
    while (id <= FRAMES || seen.snapshots < 100)
        submit(id++);
    jf_analyser_drain(analyser);
    testOk(seen.mixed == 0, "each of %d snapshots among commands has one frame", seen.snapshots);
    testOk(seen.on_output_thread == 0, "none is posted by the thread that hands on results");

    seen.is_stalled = true;
    for (const int32_t last = id + FRAMES; id < last;)
        submit(id++);
    testOk(are_done_within(id - 1, 30), "results go on while the posting of PVs is stuck");
    seen.is_stalled = false;
    seen.is_finished = true;
    pthread_join(writer, NULL);
    jf_analyser_destroy(analyser);
    testOk(seen.mixed == 0, "and leave the snapshot as it was");
}

/* With nothing to wake it, the output would go on only when the rates fall to 0, after 2 s. */
static void test_leaving_rate_0(void)
{
    jf_error error;
    start(&(jf_host){.frame_done = frame_done});
    require(jf_analyser_post_with(analyser, post, &error), &error);
    seen.done = 0;
    submit(1);
    jf_analyser_drain(analyser);
    /* Stuck only now, since a snapshot taken while frame 1 ends would hold frame 2 instead. */
    seen.is_stalled = true;
    set("DisplayRate", "0");
    while (!seen.is_stuck)
        epicsThreadSleep(0.001);
    submit(2);
    submit(3);
    const bool is_held = are_done_within(2, 30) && !are_done_within(3, 0.1);
    set("DisplayRate", "10");
    seen.is_stalled = false;
    testOk(is_held && are_done_within(3, 1.5),
           "a result that waited for its snapshot under a DisplayRate of 0 goes on under another");
    jf_analyser_destroy(analyser);
}

static void pass_on(void *context, const jf_result *result)
{
    (void)context, (void)result;
}

/* The frames in analysis are passed on without it, at random moments. */
static void test_last_frame_in_overload(void)
{
    static const uint16_t pixels[16][16];
    jf_frame frame = {pixels, sizeof pixels, .type = JF_UINT16, .width = 16, .height = 16};
    int stale = 0;
    start(&(jf_host){.frame_done = frame_done, .pass_on = pass_on});
    set("HoldMemory", "0");
    set("DisplayRate", "0.1");
    jf_analyser_set_queue_size(analyser, 4);
    seen.last_analysed = 0;
    for (int burst = 0; burst < 300; burst++) {
        jf_value shown;
        for (int i = 0; i < 8; i++, frame.id++)
            jf_analyser_submit(analyser, &frame);
        for (int i = 0; i < 8; i++, frame.id++)
            jf_analyser_offer(analyser, &frame);
        jf_analyser_drain(analyser);
        jf_analyser_read(analyser, row_named("FrameId"), &shown);
        stale += shown.number != seen.last_analysed;
    }
    testOk(stale == 0, "after an overload the last frame that was analysed is on display");
    jf_analyser_destroy(analyser);
}

static void check_refused(jf_param row, const jf_list_format *list, const char *words)
{
    const jf_feature mistaken = {.rows = {"Mistaken", &row, row.name != NULL}, .lists = {list}};
    jf_error error = {""};
    groups[table.count - 1] = &mistaken.rows;
    testOk(!jf_analyser_create_with(&table, NULL, &error) && strstr(error.text, words), "%s",
           error.text);
    groups[table.count - 1] = &second.rows;
}

static void test_mistakes(void)
{
    const jf_param sound = second_rows[0];
    jf_list_format list = *row_named("ProfileQ")->format;
    check_refused((jf_param){0}, NULL, "at least one row");
    check_refused((jf_param){"numSpots", .role = JF_STATE}, NULL, "numSpots: the name is taken");
    check_refused((jf_param){"New", JF_STATE, .is_own = true}, NULL, "size of its struct");
    check_refused((jf_param){"New", JF_STATE, .kind = JF_CHOICE}, NULL, ".choices");
    check_refused((jf_param){"New", JF_RESULT, .kind = JF_TEXT}, NULL, "cannot be text");
    check_refused((jf_param){"New", .initial = "5,000", .most = 1e4}, NULL, "a default");
    check_refused((jf_param){"New", .least = 1, .most = 2}, NULL, "a default");
    check_refused((jf_param){"New", JF_LIST, .format = &list}, NULL, "not in the feature's");
    check_refused(sound, &list, "profile must have an .address of its own");
    list.address = 0;
    check_refused(sound, &list, "two lists are named profile");
    list.name = "new";
    check_refused((jf_param){"New", JF_LIST, .offset = 2, .format = &list}, &list,
                  "no such column");
    list.rows_per_array = 0;
    check_refused(sound, &list, ".rows_per_array");
}

MAIN(test_features)
{
    testPlan(22);
    test_status();
    test_mistakes();
    test_snapshots();
    test_leaving_rate_0();
    test_last_frame_in_overload();
    return testDone();
}
