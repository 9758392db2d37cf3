/* Gathering, on a network that loses and damages replies. Member 0 gathers from 1 and 2, and works
 * too; member 3 takes every frame, alone. */
#include <epicsThread.h>
#include <stdlib.h>
#include <string.h>
#include <testMain.h>

#include "features/all.h"
#include "features/cluster/wire.h"
#include "sim/random.h"
#include "support/files.h"
#include "support/fixtures/cluster_fixture.h"
#include "support/scenes.h"

#define SCENE "Width=200 Height=200 Gaps=Disable DMin=3 Background=1 Mode=Grid HotClusters=2"
#define GRID                                                                                       \
    "RunMode=Grid GridSizeX=20 GridSizeY=12 BraggMinSpots=5 HotAutoApply=No HotBlockFrames=0"
enum { GATHERER, ALONE = 3, WORKERS = 3, CELLS = 240, LONGEST_LIST = 1024 };

static void gather(void)
{
    member_set(GATHERER, "GatherWorkers=W1:,W2:");
    jf_analyser_note_feed(cluster_fixture[GATHERER].analyser, JF_FEED_SHARE);
    member_comes_to(GATHERER, "GatherWorkersUp", 2);
}

static bool lists_agree(const char *name)
{
    static double gathered[LONGEST_LIST], alone[LONGEST_LIST];
    const size_t count = member_list(ALONE, name, alone, LONGEST_LIST);
    const size_t gathered_count = member_list(GATHERER, name, gathered, LONGEST_LIST);
    const bool agree =
        count > 0 && gathered_count == count && memcmp(gathered, alone, count * sizeof *alone) == 0;
    if (!agree)
        testDiag("%s differs, with %zu and %zu values", name, gathered_count, count);
    return agree;
}

/* Deals frames at random, in runs of random length. The ids pass from the highest to the lowest. */
static void deal(pipeline_fixture *bench, jf_random *random, uint32_t from, uint32_t to)
{
    int worker = 1;
    for (uint32_t index = from; index < to; index++) {
        const jf_frame frame = pipeline_draw(bench, index);
        const int32_t id = (int32_t)(INT32_MAX - 100U + index);
        if (one_in(random, 2))
            worker = random_whole(random, 0, WORKERS - 1);
        member_send(worker, frame, id, 1000 + 0.001 * index);
        member_send(ALONE, frame, id, 1000 + 0.001 * index);
    }
    for (int i = 0; i < CLUSTER_SIZE; i++)
        jf_analyser_drain(cluster_fixture[i].analyser);
}

static bool has_same_defects(double frames)
{
    member_set(GATHERER, "GatherFold=1");
    member_set(ALONE, "HotApply=1");
    return member_comes_to(GATHERER, "HotFrames", frames) &&
           member_comes_to(ALONE, "HotFrames", frames) && member_number(ALONE, "NumHot") > 0 &&
           lists_agree("DefectX") && lists_agree("DefectY") && lists_agree("DefectVerdict");
}

static void test_equal_to_one(pipeline_fixture *bench)
{
    jf_random random = round_random(0);
    pipeline_simulate(bench, SCENE);
    cluster_open(bench, GRID " GatherWait=1");
    gather();
    member_set(GATHERER, "RunArm=1");
    member_set(ALONE, "RunArm=1");
    deal(bench, &random, 0, CELLS / 2);
    member_set(GATHERER, "GatherFold=1"); /* which must leave its own sums as they were */
    cluster_fixture[1].lost_percent = cluster_fixture[2].lost_percent = 30;
    deal(bench, &random, CELLS / 2, CELLS);
    cluster_fixture[1].lost_percent = cluster_fixture[2].lost_percent = 0;
    check(bench,
          member_comes_to(GATHERER, "RunAnalysed", CELLS) &&
              member_comes_to(ALONE, "RunAnalysed", CELLS) && lists_agree("GridMap") &&
              member_number(GATHERER, "GatherRepeated") == 0,
          "frames dealt at random give one analyser's map, though replies are lost");
    member_comes_to(GATHERER, "GatherWorkersUp", 2);
    const bool is_same_once = has_same_defects(CELLS);
    check(bench, is_same_once && has_same_defects(CELLS),
          "and its defects, however often the sums are folded");
    deal(bench, &random, CELLS, CELLS + 30);
    member_set(GATHERER, "RunTimeout=0 RunArm=1 GatherFoldPeriod=0.1");
    epicsThreadSleep(3);
    const bool has_waited = member_number(GATHERER, "GatherFolded") == CELLS;
    member_set(GATHERER, "RunStop=1");
    check(bench, has_waited && member_comes_to(GATHERER, "GatherFolded", CELLS + 30),
          "a pause brings a fold, unless a run is armed");
    member_set(GATHERER, "GatherFoldPeriod=0");
    member_set(2, "HotSigma=7");
    member_send(2, pipeline_draw(bench, 0), 0, 2000);
    check(bench,
          !member_try(GATHERER, "GatherFold", "1") &&
              strstr(cluster_fixture[GATHERER].error.text,
                     "W2:Share: the defect sums were made with another"),
          "sums that were made otherwise are refused, naming the worker");
    cluster_close();
}

static void send_ids(int worker, const int32_t *ids, size_t count, double *time)
{
    const jf_frame frame = flat_frame(JF_UINT16, 40, 30, 1);
    for (size_t i = 0; i < count; i++)
        member_send(worker, frame, ids[i], *time += 0.001);
    frame_free(frame);
}

#define SEND(worker, ...)                                                                          \
    send_ids(worker, (int32_t[]){__VA_ARGS__}, JF_COUNT(((int32_t[]){__VA_ARGS__})), &time)

static bool has_counted(double frames, double missing, double repeated)
{
    return member_comes_to(GATHERER, "GatherFrames", frames) &&
           member_comes_to(GATHERER, "GatherRepeated", repeated) &&
           member_comes_to(GATHERER, "GatherMissing", missing);
}

static void test_counting(pipeline_fixture *bench)
{
    double time = 1000;
    cluster_open(bench, "RunTimeout=0 GatherWait=0.05");
    SEND(1, 1, 2, 3);
    jf_analyser_drain(cluster_fixture[1].analyser);
    gather();
    SEND(1, 11, 12, 14, 13, 13);
    check(bench, has_counted(4, 0, 1), "ids out of order or twice count once; earlier frames, not");
    SEND(2, 14, 15, 19);
    check(bench,
          has_counted(6, 3, 2) &&
              member_comes_to_say(GATHERER, "StatusMessage", "gave a result for 3 frames"),
          "holes are counted, and raise a warning");
    member_set(GATHERER, "ClearStatus=1 RunArm=1");
    SEND(1, 20, 21);
    SEND(2, 1, 2);
    member_set(GATHERER, "RunStop=1");
    check(bench,
          member_number(GATHERER, "RunAnalysed") == 4 && has_counted(10, 3, 2) &&
              member_number(GATHERER, "Status") == JF_NO_ALARM,
          "RunStop waits for the workers' frames, whose ids may start again");
    cluster_close();
}

/* Worker 1 gets each acquisition's first frame, and is slow. */
static void test_overtaken_restarts(pipeline_fixture *bench)
{
    double time = 1000;
    cluster_open(bench, "RunTimeout=0 GatherWait=0.05");
    gather();
    SEND(1, 1);
    bool is_right = has_counted(1, 0, 0);
    for (int scan = 1; scan <= 2; scan++) {
        time += scan == 1 ? 5 : 0;
        cluster_fixture[1].is_held = true;
        SEND(1, 1);
        SEND(2, 2, 3);
        epicsThreadSleep(0.3);
        cluster_fixture[1].is_held = false;
        is_right = is_right && has_counted(1 + 3 * scan, 0, 0);
    }
    check(bench, is_right,
          "ids that start again are seen to, though the second overtakes the first");

    member_set(GATHERER, "ResetCounters=1 RunArm=1");
    cluster_fixture[1].is_cut_off = true;
    member_comes_to(GATHERER, "GatherWorkersUp", 1);
    for (int32_t id = 1; id <= 6; id++)
        SEND(1 + id % 2, id);
    time += 5;
    SEND(2, 1, 2, 3);
    is_right = has_counted(6, 2, 0);
    cluster_fixture[1].is_cut_off = false;
    is_right = is_right && has_counted(9, 0, 0);
    SEND(2, 4);
    member_set(GATHERER, "RunStop=1");
    check(bench,
          is_right && has_counted(10, 0, 0) && member_number(GATHERER, "RunAnalysed") == 7 &&
              member_number(GATHERER, "RunMissing") == 2 &&
              member_number(GATHERER, "RunStray") == 3,
          "results that come after the ids have started again take no newer frame's place");
    cluster_close();
}

static void test_lost_starts(pipeline_fixture *bench)
{
    double time = 1000;
    cluster_open(bench, "RunTimeout=0 GatherWait=0.05");
    gather();
    member_set(GATHERER, "RunArm=1");
    SEND(2, 1, 2, 3, 4, 5, 6, 7, 8);
    bool is_right = has_counted(8, 0, 0);
    cluster_fixture[1].is_cut_off = true;
    member_comes_to(GATHERER, "GatherWorkersUp", 1);
    SEND(1, 1, 2);
    SEND(2, 3, 4, 5);
    check(bench, is_right && has_counted(11, 2, 0) && member_comes_to(GATHERER, "RunMissing", 2),
          "ids that start again at once, without their first, leave holes for those");
    member_set(GATHERER, "ClearStatus=1");
    cluster_fixture[1].is_cut_off = false;
    is_right = has_counted(13, 0, 0) && member_comes_to(GATHERER, "RunAnalysed", 13);
    check(bench, is_right && member_number(GATHERER, "RunMissing") == 0,
          "which they fill if they come after all");
    SEND(2, 7);
    check(bench, member_comes_to_say(GATHERER, "StatusMessage", "gave a result for 1 frames"),
          "holes that were cleared and then filled do not hide a new one");
    cluster_close();
}

static void test_slow_connection(pipeline_fixture *bench)
{
    double time = 1000;
    cluster_open(bench, "GatherWait=0.05");
    cluster_fixture[1].connecting_seconds = 0.5;
    member_set(GATHERER, "GatherWorkers=W1:");
    epicsThreadSleep(0.1);
    SEND(1, 1, 2);
    check(bench, has_counted(2, 0, 0),
          "frames that come while a worker is being found are gathered");
    cluster_close();
}

static void test_lists_that_stay_behind(pipeline_fixture *bench)
{
    const jf_frame frame = flat_frame(JF_UINT16, 64, 2, 0);
    frame_fill(frame, (jf_window){10, 0, 2, 1}, 900);
    cluster_open(bench, "GatherWait=0.05 InputMode=Strips StripBits=16");
    gather();
    require(member_try(GATHERER, "GatherFile", scratch_path("strips.h5").text),
            &cluster_fixture[GATHERER].error);
    member_send(1, frame, 1, 1000);
    member_set(GATHERER, "ResultsFlush=1");
    check(bench,
          member_comes_to(1, "NumClusters", 1) && member_comes_to(GATHERER, "GatherWritten", 1),
          "GatherFile takes a frame whose clusters stay with its worker");
    frame_free(frame);
    cluster_close();
}

static void send_region(pipeline_fixture *bench, uint32_t from, uint32_t to)
{
    for (uint32_t index = from; index < to; index++) {
        jf_frame frame = pipeline_draw(bench, index);
        frame.offset_x = frame.offset_y = 20;
        member_send(1, frame, (int32_t)index, 1000 + 0.001 * index);
    }
}

static void check_lasting_verdicts(pipeline_fixture *bench, const char *blocks)
{
    pipeline_simulate(bench, SCENE);
    cluster_open(bench, "GatherWait=0.05 DetectorWidth=300 DetectorHeight=300 HotMinFrames=20");
    member_set(GATHERER, blocks);
    member_set(GATHERER, "GatherWorkers=W1:");
    member_comes_to(GATHERER, "GatherWorkersUp", 1);
    send_region(bench, 0, 100);
    member_set(GATHERER, "GatherFold=1");
    epicsThreadSleep(1); /* a quiet time */
    check(bench, member_number(GATHERER, "NumHot") > 0,
          "a gatherer that takes no frames keeps a region's verdicts");
    member_set(1, "HotReset=1");
    send_region(bench, 100, 130);
    check(bench,
          !member_try(GATHERER, "GatherFold", "1") &&
              strstr(cluster_fixture[GATHERER].error.text, "fewer frames") &&
              member_number(GATHERER, "HotFrames") == 100 &&
              member_number(GATHERER, "GatherFolded") == 100,
          "and does not give them up for those of fewer frames");
    member_set(GATHERER, "HotReset=1 GatherFold=1");
    check(bench, member_comes_to(GATHERER, "HotFrames", 30), "until HotReset, with %s", blocks);
    cluster_close();
}

static void test_lasting_verdicts(pipeline_fixture *bench)
{
    check_lasting_verdicts(bench, "HotBlockFrames=1000");
    check_lasting_verdicts(bench, "HotBlockFrames=0");
}

/* A ring of a photon a pixel, on next to nothing. Taken for photons, its counts would make every
 * unlit pixel dead. */
static void test_counts_in_kev(pipeline_fixture *bench)
{
    enum { SIDE = 400, FRAMES = 20 };
    jf_random random = round_random(0);
    cluster_open(bench, "GatherWait=0.05 HotMinFrames=20");
    member_set(GATHERER, "GatherWorkers=W1:");
    member_comes_to(GATHERER, "GatherWorkersUp", 1);
    const jf_frame frame = flat_frame(JF_INT32, SIDE, SIDE, 0);
    for (int index = 0; index < FRAMES; index++) {
        for (int i = 0; i < SIDE * SIDE; i++) {
            const int x = i % SIDE, y = i / SIDE;
            const double off = (hypot(x - SIDE / 2.0, y - SIDE / 2.0) - 90) / 30;
            const double photons = jf_poisson(&random, 0.01 + exp(-off * off / 2));
            ((int32_t *)frame.data)[i] =
                (int32_t)lround(12.4 * photons + jf_random_normal(&random));
        }
        member_send(1, frame, index, 1000 + 0.001 * index);
        jf_analyser_drain(cluster_fixture[1].analyser);
    }
    frame_free(frame);
    member_set(GATHERER, "GatherFold=1");
    check(bench,
          member_comes_to(GATHERER, "HotFrames", FRAMES) && member_number(GATHERER, "NumDead") == 0,
          "a gatherer judges counts in keV by the gain that its workers found");
    cluster_close();
}

static void test_slow_worker(pipeline_fixture *bench)
{
    double time = 1000;
    cluster_open(bench, "RunFrames=4 RunLateTimeout=0 RunTimeout=0 GatherWait=0.05");
    gather();
    cluster_fixture[1].is_held = true;
    SEND(1, 7);
    epicsThreadSleep(0.2); /* longer than any reply takes to be read */
    member_set(GATHERER, "RunArm=1");
    SEND(1, 8, 10);
    SEND(2, 9, 11);
    epicsThreadSleep(0.5);
    cluster_fixture[1].is_held = false;
    jf_analyser_wait_for_run(cluster_fixture[GATHERER].analyser);
    check(bench,
          member_number(GATHERER, "RunAnalysed") == 4 &&
              member_number(GATHERER, "RunStray") + member_number(GATHERER, "RunRepeated") == 0,
          "a run waits for a slow worker, and leaves out its frame from before RunArm");
    cluster_fixture[2].is_cut_off = true;
    const bool is_told = member_comes_to_say(GATHERER, "StatusMessage", "W2: does not: it is out");
    SEND(2, 12, 13);
    cluster_fixture[2].is_cut_off = false;
    check(bench, is_told && has_counted(7, 0, 0) && member_comes_to(GATHERER, "Status", 0),
          "a worker that was out of reach is reported, and then hands in what it kept");
    cluster_close();
}

static void test_short_break(pipeline_fixture *bench)
{
    double time = 1000;
    cluster_open(bench, "RunFrames=3 RunLateTimeout=0 RunTimeout=0 GatherWait=0.05");
    gather();
    member_set(GATHERER, "RunArm=1");
    SEND(2, 1);
    has_counted(1, 0, 0);
    cluster_fixture[1].is_cut_off = true;
    member_comes_to(GATHERER, "GatherWorkersUp", 1);
    SEND(1, 2);
    SEND(2, 3);
    epicsThreadSleep(0.25);
    cluster_fixture[1].is_cut_off = false;
    jf_analyser_wait_for_run(cluster_fixture[GATHERER].analyser);
    check(bench, member_number(GATHERER, "RunAnalysed") == 3,
          "a run outwaits a short break in a worker's connection");
    cluster_close();
}

static void test_rotation_alarms(pipeline_fixture *bench)
{
    jf_random random = round_random(2);
    char gathered[JF_TEXT_SIZE], alone[JF_TEXT_SIZE];
    jf_error error;
    pipeline_simulate(bench, "Width=200 Height=200 Gaps=Disable DMin=3.5 ScanStep=0.5 JumpFrame=20 "
                             "DriftStart=70 DriftFrames=1");
    cluster_open(bench, "RunMode=Rotation RunFrames=80 ScanStep=0.5 HotAutoApply=No");
    gather();
    member_set(GATHERER, "RunArm=1");
    member_set(ALONE, "RunArm=1");
    deal(bench, &random, 0, 80);
    check(
        bench,
        member_comes_to(GATHERER, "RunAnalysed", 80) && member_comes_to(ALONE, "RunAnalysed", 80) &&
            member_number(GATHERER, "CrystalAlarm") == 1 &&
            member_number(GATHERER, "DriftAlarm") == 1 &&
            jf_analyser_get(cluster_fixture[GATHERER].analyser, "WatchMessage", gathered, &error) &&
            jf_analyser_get(cluster_fixture[ALONE].analyser, "WatchMessage", alone, &error) &&
            strcmp(gathered, alone) == 0,
        "a gathered rotation raises the alarms of one analyser, at the same frames");
    cluster_close();
}

static void test_slow_slip(pipeline_fixture *bench)
{
    enum { SLIPPED = 2 };
    jf_random random = round_random(2);
    char settings[JF_TEXT_SIZE];
    pipeline_simulate(bench, "Width=200 Height=200 Gaps=Disable DMin=3.5 ScanStep=1 SlipStart=15 "
                             "SlipFrames=25 SlipAngle=1.5");
    const jf_typed_geometry typed =
        jf_geometry_to_typed(&jf_simulator_header(bench->simulator)->model.geometry);
    snprintf(settings, sizeof settings,
             "RunMode=Rotation RunFrames=45 ScanStep=1 HotAutoApply=No BeamX=%g BeamY=%g "
             "Distance=%g Wavelength=%g ScanFirstId=%d",
             typed.beam_x, typed.beam_y, typed.distance, typed.wavelength, INT32_MAX - 100);
    cluster_open(bench, settings);
    gather();
    member_set(GATHERER, "RunArm=1");
    member_set(ALONE, "RunArm=1");
    deal(bench, &random, 0, 45);
    check(bench,
          member_number(ALONE, "CrystalAlarm") == SLIPPED &&
              member_comes_to(GATHERER, "WatchSlip", member_number(ALONE, "WatchSlip")) &&
              member_comes_to(GATHERER, "CrystalAlarm", SLIPPED),
          "a gatherer measures a slow slip as one analyser does, with indexing off");
    cluster_close();
}

static void test_damaged_messages(pipeline_fixture *bench)
{
    jf_random random = round_random(1);
    pipeline_simulate(bench, SCENE);
    cluster_open(bench, GRID " GatherWait=0");
    gather();
    cluster_fixture[1].damaged_percent = cluster_fixture[2].damaged_percent = 60;
    for (int round = 0; round < rounds(6); round++) {
        member_try(GATHERER, "RunMode", (const char *[]){"Grid", "Serial", "Rotation"}[round % 3]);
        member_try(GATHERER, "RunArm", "1");
        deal(bench, &random, 80, 100);
        epicsThreadSleep(0.3);
    }
    cluster_fixture[1].damaged_percent = cluster_fixture[2].damaged_percent = 0;
    member_set(GATHERER, "GatherWorkers=");
    gather();
    member_set(GATHERER, "RunMode=Serial RunArm=1");
    deal(bench, &random, 0, 20);
    check(bench, member_comes_to(GATHERER, "RunAnalysed", 20),
          "damaged replies do no lasting harm");

    jf_buffer buffer = {0};
    jf_bytes reply;
    jf_error error;
    const uint64_t layout = jf_wire_layout(&jf_analyser_table);
    const jf_request requests[] = {{.layout = layout + 1},
                                   {layout, .question = JF_ASK_PIECE + 1},
                                   {layout, JF_ASK_PIECE, .from = UINT64_MAX}};
    bool is_refused =
        !jf_analyser_answer(cluster_fixture[1].analyser, (jf_bytes){0}, &buffer, &reply, &error);
    for (size_t i = 0; i < JF_COUNT(requests); i++)
        is_refused &= !jf_analyser_answer(cluster_fixture[1].analyser,
                                          (jf_bytes){&requests[i], sizeof *requests}, &buffer,
                                          &reply, &error);
    check(bench, is_refused, "a worker refuses questions of another release, and senseless ones");
    free(buffer.data);
    cluster_close();
}

static bool refuses(const char *name, const char *value, const char *words)
{
    return !member_try(GATHERER, name, value) &&
           strstr(cluster_fixture[GATHERER].error.text, words);
}

static void test_bad_settings(pipeline_fixture *bench)
{
    char many[JF_TEXT_SIZE] = "", lengthy[200] = "";
    for (int i = 0; i <= 32; i++)
        snprintf(many + strlen(many), sizeof many - strlen(many), "X%d: ", i);
    memset(lengthy, 'x', sizeof lengthy - 1);
    cluster_open(bench, "");
    check(bench,
          refuses("GatherFold", "1", "set GatherWorkers first") &&
              refuses("GatherWorkers", "W1: W1:Share", "W1: is named twice") &&
              refuses("GatherWorkers", many, "32 workers at most") &&
              refuses("GatherWorkers", lengthy, "127 characters"),
          "a list of workers that cannot be used is refused");
    double time = 1000;
    member_set(GATHERER, "GatherWorkers=W0:;W1:;W1-again:");
    member_comes_to(GATHERER, "GatherWorkersUp", 3);
    SEND(GATHERER, 1, 2);
    SEND(1, 3, 4);
    check(bench, has_counted(4, 0, 0),
          "a gatherer that lists itself, or a worker twice, counts once");
    cluster_close();
}

MAIN(test_gather)
{
    static pipeline_test *const tests[] = {test_equal_to_one,       test_counting,
                                           test_overtaken_restarts, test_lists_that_stay_behind,
                                           test_lasting_verdicts,   test_slow_worker,
                                           test_short_break,        test_lost_starts,
                                           test_slow_connection,    test_damaged_messages,
                                           test_bad_settings,       test_rotation_alarms,
                                           test_slow_slip,          test_counts_in_kev};
    testPlan(on_backends(30));
    on_each_backend(tests, JF_COUNT(tests));
    return testDone();
}
