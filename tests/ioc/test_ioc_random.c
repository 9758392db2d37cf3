/* Random writes to every setting and command of JF:Ana1:, from several clients while frames play.
 * In the plugin's IOC, JF:Ana2: takes the same frames and is left alone.
 * JF_TEST_SEED draws other writes, and JF_TEST_ROUNDS scales their number. */
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <testMain.h>

#include "features/all.h"
#include "features/stages/stages.h"
#include "host/player.h"
#include "host/subscriber.h"
#include "io/expt.h"
#include "io/mask_file.h"
#include "support/fixtures/pipeline_fixture.h"
#include "support/ioc/meddlers.h"
#include "support/ioc/replay.h"
#include "support/ioc/usage.h"
#include "support/ioc/writers.h"

/* With no background and a large step, a frame's spots lie where its neighbours have no counts. */
#define SCENE                                                                                      \
    "Width=160 Height=120 Frames=10 DMin=3 CellA=20 CellB=23 CellC=26 ScanStep=4 Background=0 "    \
    "HotPixels=0 DeadPixels=0 ErrorPixels=0 IntermittentPixels=0"
#define USUAL "HotEnable=Disable PredictEnable=Enable AngleAttribute=ReplayAngle CpuThreads=3"
enum { SERIES = 10, WIDTH = 160, HEIGHT = 120, MOST_ROWS = 1000, MOST_MEGABYTES = 3000 };

#define STANDARD(pv, type, usual, limit)                                                           \
    {                                                                                              \
        .name = #pv, .kind = (type), .initial = (usual), .most = (limit)                           \
    }
static const jf_param standard_rows[] = {STANDARD(NDArrayPort, JF_TEXT, "CAM1", 0),
                                         STANDARD(NDArrayAddress, JF_INTEGER, "0", 11),
                                         STANDARD(EnableCallbacks, JF_INTEGER, "1", 1),
                                         STANDARD(BlockingCallbacks, JF_INTEGER, "0", 1),
                                         STANDARD(ArrayCallbacks, JF_INTEGER, "1", 1),
                                         STANDARD(ProcessPlugin, JF_INTEGER, "1", 1),
                                         STANDARD(MaxArrayRate, JF_REAL, "0", 1e4),
                                         STANDARD(MinCallbackTime, JF_REAL, "0", 1),
                                         STANDARD(MaxByteRate, JF_REAL, "0", 1e9),
                                         STANDARD(QueueSize, JF_INTEGER, "20", 1000),
                                         STANDARD(NumThreads, JF_INTEGER, "3", 16),
                                         STANDARD(SortMode, JF_INTEGER, "0", 1),
                                         STANDARD(SortTime, JF_REAL, "0.1", 1),
                                         STANDARD(SortSize, JF_INTEGER, "20", 1000),
                                         STANDARD(DroppedArrays, JF_INTEGER, "0", 1e9),
                                         STANDARD(DroppedOutputArrays, JF_INTEGER, "0", 1e9),
                                         STANDARD(DisorderedArrays, JF_INTEGER, "0", 1e9),
                                         STANDARD(ArrayCounter, JF_INTEGER, "0", 1e9),
                                         STANDARD(NDAttributesFile, JF_TEXT, "", 0),
                                         STANDARD(NDAttributesMacros, JF_TEXT, "", 0),
                                         STANDARD(NumPreAllocBuffers, JF_INTEGER, "1", 1000),
                                         STANDARD(PreAllocBuffers, JF_INTEGER, "1", 1),
                                         STANDARD(EmptyFreeList, JF_INTEGER, "1", 1),
                                         STANDARD(PoolPollStats, JF_INTEGER, "1", 1),
                                         STANDARD(WaitForPlugins, JF_INTEGER, "0", 1),
                                         STANDARD(Acquire, JF_INTEGER, "0", 1),
                                         STANDARD(DataType, JF_INTEGER, "0", 9),
                                         STANDARD(ColorMode, JF_INTEGER, "0", 7),
                                         STANDARD(NDimensions, JF_INTEGER, "0", 10)};

static const char *const files[] = {"spare.expt", "spare.h5", "junk.csv",    "new.h5",
                                    "new.json",   "folder",   "absent/a.h5", NULL};

static const char second_instance[] =
    "NDJFAnalysisConfigure(\"ANA2\", 20, 0, \"CAM1\", 0, 0, 0, 0, 0, 4)\n"
    "dbLoadRecords(\"NDJFAnalysis.template\", "
    "\"P=JF:,R=Ana2:,PORT=ANA2,NDARRAY_PORT=CAM1,ENABLED=1\")\n";

typedef struct series_results {
    double of[SERIES][MOST_ROWS]; /* by row of the table */
} series_results;

static uint16_t pixels[SERIES][HEIGHT][WIDTH];

/* The IOC may overwrite the spare files, which are valid ones of its own kinds. */
static void make_inputs(void)
{
    jf_error error;
    jf_simulator *simulator = jf_simulator_create(SCENE, &error);
    require(simulator, &error);
    const jf_header *header = jf_simulator_header(simulator);
    require(jf_expt_write(scratch_path("spare.expt").text, &header->model, "", &error) &&
                jf_mask_write_nxmx(scratch_path("spare.h5").text, &header->mask, &error),
            &error);
    for (uint32_t frame = 0; frame < SERIES; frame++)
        require(jf_simulator_draw(simulator, frame, pixels[frame], &error), &error);
    jf_simulator_destroy(simulator);
    scratch_file("junk.csv", "module,strip\n1,\xff\n");
    mkdir(scratch_path("folder").text, 0700);
}

static pv_string pv_of(const char *prefix, const jf_param *row, const char *suffix)
{
    pv_string name;
    snprintf(name.text, sizeof name.text, "%s%s%s", prefix, row->name, suffix);
    return name;
}

/* Not its id or place, nor the versions of the settings. */
static bool follows_from_frame(const jf_param *row)
{
    return row->role == JF_RESULT && strcmp(row->name, "FrameId") != 0 &&
           strcmp(row->name, "Collection") != 0 && strcmp(row->name, "ImageNumber") != 0 &&
           strcmp(row->name, "PlannedImages") != 0 && !strstr(row->name, "Version");
}

static void read_series(series_results *results)
{
    const jf_param *row;
    for (int frame = SERIES - 1; frame >= 0; frame--) {
        pv_set("cam1:FirstFrame=%d", frame);
        replay_frames(1);
        for (size_t i = 0; i < MOST_ROWS && (row = jf_param_at(&jf_analyser_table, i)); i++)
            if (follows_from_frame(row))
                results->of[frame][i] = pv_get(pv_of("Ana1:", row, "_RBV").text);
    }
}

static bool gives_again(const series_results *expected)
{
    static series_results now;
    int wrong = 0;
    read_series(&now);
    for (int frame = 0; frame < SERIES; frame++)
        for (size_t i = 0; i < MOST_ROWS; i++)
            if (now.of[frame][i] != expected->of[frame][i] && wrong++ < 5)
                testDiag("%s is %g, not %g. %s", jf_param_at(&jf_analyser_table, i)->name,
                         now.of[frame][i], expected->of[frame][i],
                         pv_text("Ana1:StatusMessage_RBV").text);
    return wrong == 0;
}

static targets targets_in(const char *prefix, const jf_param_table *table)
{
    targets chosen = {.prefix = prefix, .files = files};
    for (size_t g = 0; g < table->count; g++)
        targets_add(&chosen, table->groups[g]->rows, table->groups[g]->count);
    return chosen;
}

static void save(const targets *chosen, jf_value *values)
{
    for (size_t i = 0; i < chosen->count; i++) {
        const pv_string name = pv_of(chosen->prefix, chosen->rows[i], "");
        if (chosen->rows[i]->kind != JF_TEXT)
            values[i].number = pv_get(name.text);
        else
            snprintf(values[i].text, JF_TEXT_SIZE, "%.500s", pv_text(name.text).text);
    }
}

/* A setting may be refused until a later one is back, so those that are get a second turn. */
static void restore(const targets *chosen, const jf_value *values)
{
    bool done[MOST_TARGETS] = {false};
    for (size_t turn = 0; turn < 2 * chosen->count; turn++) {
        const size_t i = turn % chosen->count;
        const jf_param *row = chosen->rows[i];
        const pv_string name = pv_of(chosen->prefix, row, "");
        if (!done[i] && row->role == JF_SETTING && strcmp(row->name, "Acquire") != 0)
            done[i] = row->kind == JF_TEXT ? pv_put(name.text, values[i].text)
                                           : pv_put_number(name.text, values[i].number);
    }
}

static void stop_playing(void)
{
    pv_send("cam1:Acquire", 0);
    pv_await_end("cam1:AcquireBusy");
}

static void check_survival(const targets *chosen, int puts_each, jf_random random)
{
    const meddling seen = meddle(chosen, rounds(puts_each), random);
    testOk(seen.most_megabytes < MOST_MEGABYTES || is_sanitized(),
           "%d puts to %zu PVs of %s complete, the slowest (%s) in %.2f s; at most %.0f MB are "
           "resident",
           seen.puts, chosen->count, chosen->prefix, seen.slowest_name, seen.slowest,
           seen.most_megabytes);
}

static void check_undisturbed(const series_results *expected, double made)
{
    const written ids = read_written_attribute("HDFHits", "JFFrameId");
    const written status = read_written_attribute("HDFHits", "JFFrameStatus");
    size_t wrong = 0, analysed = 0;
    for (size_t n = 0; n < ids.count; n++) {
        wrong += ids.values[n] != (double)n + 1 || status.values[n] > JF_FRAME_DROPPED;
        analysed += status.values[n] == JF_FRAME_OK;
    }
    const jf_param *row;
    for (size_t i = 0; (row = jf_param_at(&jf_analyser_table, i)); i++) {
        if (!follows_from_frame(row))
            continue;
        const written got = read_written_attribute("HDFHits", pv_of("JF", row, "").text);
        for (size_t n = 0; n < ids.count; n++)
            if (status.values[n] == JF_FRAME_OK && got.values[n] != expected->of[n % SERIES][i] &&
                wrong++ < 5)
                testDiag("%s of frame %zu is %g, not %g", row->name, n, got.values[n],
                         expected->of[n % SERIES][i]);
        free(got.values);
    }
    testOk((double)ids.count == made && analysed > 0 && wrong == 0,
           "the other instance passes on all %.0f frames in order, %zu analysed, with the right "
           "results",
           made, analysed);
    free(ids.values);
    free(status.values);
}

static bool has_counts_near(size_t frame, double x, double y)
{
    for (int row = JF_MAX((int)y - 2, 0); row <= JF_MIN((int)y + 2, HEIGHT - 1); row++)
        for (int column = JF_MAX((int)x - 2, 0); column <= JF_MIN((int)x + 2, WIDTH - 1); column++)
            if (pixels[frame % SERIES][row][column] > 0)
                return true;
    return false;
}

/* Whatever the settings, a small spot lies on its own frame's counts. */
static void check_lists_belong(void)
{
    enum { X, Y, INTENSITY, PIXELS };
    const size_t columns = jf_spot_format.column_count, capacity = jf_spot_format.rows_per_array;
    const written ids = read_written_attribute("HDFSpots", "JFFrameId");
    const written rows = read_written_attribute("HDFSpots", "JFListRows");
    const written lists = read_written_data("HDFSpots");
    size_t spots = 0, astray = 0, astray_on_next = 0;
    for (size_t n = 0; n < ids.count; n++)
        for (size_t i = 0; i < (size_t)rows.values[n]; i++) {
            const double *spot = lists.values + (n * capacity + i) * columns;
            if (spot[INTENSITY] <= 0 || spot[PIXELS] > 30)
                continue;
            spots++;
            astray += !has_counts_near((size_t)ids.values[n] - 1, spot[X], spot[Y]);
            astray_on_next += !has_counts_near((size_t)ids.values[n], spot[X], spot[Y]);
        }
    testOk(astray == 0 && astray_on_next > spots / 4,
           "of %zu listed spots, %zu miss their frame's counts, and %zu would miss the next one's",
           spots, astray, astray_on_next);
    free(ids.values);
    free(rows.values);
    free(lists.values);
}

static void check_attributes_belong(void)
{
    static const char *const names[] = {"JFFrameId", "NDArrayUniqueId", "ReplayFrame",
                                        "JFNumSpots"};
    written got[JF_COUNT(names)];
    for (size_t i = 0; i < JF_COUNT(names); i++)
        got[i] = read_written_attribute("HDF1", names[i]);
    const written ids = read_written_attribute("HDFSpots", "JFFrameId");
    const written rows = read_written_attribute("HDFSpots", "JFListTotalRows");
    size_t wrong = 0;
    for (size_t n = 0; n < got[0].count; n++) {
        const double id = got[0].values[n];
        bool listed = false, agrees = false; /* ProcessPlugin may have given a frame two lists */
        for (size_t i = 0; i < ids.count; i++)
            if (ids.values[i] == id)
                listed = true, agrees = agrees || rows.values[i] == got[3].values[n];
        wrong += id != got[1].values[n] || fmod(id - 1, SERIES) != got[2].values[n] ||
                 (listed && !agrees && got[3].values[n] > 0);
    }
    testOk(got[0].count > 0 && wrong == 0,
           "each of %zu frames that the disturbed one passes on has its own attributes",
           got[0].count);
    for (size_t i = 0; i < JF_COUNT(names); i++)
        free(got[i].values);
    free(ids.values);
    free(rows.values);
}

static void meddle_while_playing(const targets *chosen, double period, jf_random random)
{
    pv_set("cam1:ArrayCounter=0 ImageMode=Continuous AcquirePeriod=%g", period);
    pv_send("cam1:Acquire", 1);
    pv_reaches("cam1:ArrayCounter_RBV", 2 * SERIES);
    check_survival(chosen, 200, random);
    stop_playing();
}

/* The frames come as fast as they are taken, so that the writers keep up on any machine. */
static void meddle_while_writing(const targets *chosen, const series_results *expected)
{
    static const char *const writers[] = {"HDF1", "HDFSpots", "HDFHits"};
    for (size_t i = 0; i < JF_COUNT(writers); i++)
        writer_start(writers[i]);
    meddle_while_playing(chosen, 0, round_random(5));
    for (size_t i = 0; i < JF_COUNT(writers); i++)
        writer_stop(writers[i]);
    check_undisturbed(expected, pv_get("cam1:ArrayCounter_RBV"));
    check_lists_belong();
    check_attributes_belong();
}

static void test_analysis(ioc_kind kind, const series_results *expected)
{
    static jf_value saved[MOST_TARGETS];
    targets chosen = targets_in("Ana1:", &jf_analyser_table);
    if (kind == PLUGIN_IOC)
        targets_add(&chosen, standard_rows, JF_COUNT(standard_rows));
    save(&chosen, saved);
    if (kind == PLUGIN_IOC)
        meddle_while_writing(&chosen, expected);
    meddle_while_playing(&chosen, 0.002, round_random((int)kind));
    restore(&chosen, saved);
    pv_put("Ana1:PedestalStop", "1");
    pv_set("Ana1:RunStop=1 HotReset=1 ShadowClear=1 IndexReset=1 ClearStatus=1 "
           "cam1:ImageMode=Multiple AcquirePeriod=0");
    testOk(gives_again(expected), "with its settings back, it gives every earlier result again");
}

static void test_source(const char *prefix, const jf_param_table *table, jf_random random,
                        const series_results *expected)
{
    static jf_value saved[MOST_TARGETS];
    const targets chosen = targets_in(prefix, table);
    save(&chosen, saved);
    check_survival(&chosen, 30, random);
    stop_playing();
    restore(&chosen, saved);
    testOk(gives_again(expected), "so does that source");
}

static void run_suite(ioc_kind kind)
{
    static series_results expected;
    ioc_start(kind, kind == PLUGIN_IOC ? second_instance : "");
    replay_simulation(SCENE);
    pv_set("Ana1:" USUAL);
    if (kind == PLUGIN_IOC)
        pv_set("Ana2:" USUAL " ModelFile=%s MaskFile=%s HDFHits:NDArrayPort=ANA2 NDArrayAddress=0",
               scratch_path("model.expt").text, scratch_path("mask.h5").text);
    read_series(&expected);
    test_analysis(kind, &expected);
    test_source("cam1:", &jf_player_table, round_random(2 + (int)kind), &expected);
    if (kind == STANDALONE_IOC)
        test_source("pva1:", &jf_subscriber_table, round_random(4), &expected);
    testOk(ioc_stop(), "the IOC exits cleanly");
}

MAIN(test_ioc_random)
{
    const char *seed = getenv("JF_TEST_SEED");
    testPlan(7 + with_plugin(9));
    testDiag("JF_TEST_SEED=%s", seed ? seed : "0");
    forgo_real_time();
    make_inputs();
    for (ioc_kind kind = STANDALONE_IOC; kind <= PLUGIN_IOC && have_ioc(kind); kind++)
        run_suite(kind);
    return testDone();
}
