/* The plugin when what is around it stalls, is rewired or exits. Ana2 has a tiny maxMemory. */
#include <alarm.h>
#include <epicsThread.h>
#include <epicsUnitTest.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <testMain.h>

#include "host/memory.h"
#include "support/ioc/replay.h"
#include "support/ioc/sink.h"
#include "support/ioc/usage.h"
#include "support/ioc/writers.h"

#define SMALL "Width=128 Height=96 Frames=10 DMin=5"

static const char neighbours[] =
    "NDJFAnalysisConfigure(\"ANA2\", 20, 0, \"CAM1\", 0, 0, 1000)\n"
    "dbLoadRecords(\"NDJFAnalysis.template\", \"P=JF:,R=Ana2:,PORT=ANA2,NDARRAY_PORT=CAM1\")\n"
    "jfReplayConfigure(\"TIGHT\", 0, 200000)\n"
    "dbLoadRecords(\"jfReplay.template\", \"P=JF:,R=cam2:,PORT=TIGHT\")\n"
    "NDROIConfigure(\"ROI1\", 20, 0, \"ANA1\", 0)\n"
    "dbLoadRecords(\"NDROI.template\", \"P=JF:,R=ROI1:,PORT=ROI1,NDARRAY_PORT=ANA1\")\n";

static void start_counting(void)
{
    sink_reset();
    pv_set("cam1:ArrayCounter=0 Ana1:ClearStatus=1 ResetCounters=1 DroppedArrays=0 "
           "DroppedOutputArrays=0");
}

static bool has_alarm(const char *message_pv, const char *words)
{
    return pv_read(message_pv).severity == MAJOR_ALARM && pv_says(message_pv, words);
}

static bool counts_add_up(double frames)
{
    const double dropped = pv_get("Ana1:NumDropped_RBV");
    const double others = pv_get("Ana1:NumRefused_RBV") + pv_get("Ana1:NumSkipped_RBV");
    return pv_reaches("Ana1:NumOffered_RBV", frames) && pv_get("Ana1:NumOffered_RBV") == frames &&
           pv_get("Ana1:NumAnalysed_RBV") + others + dropped == frames &&
           pv_get("Ana1:DroppedArrays_RBV") == dropped;
}

/* True if the detector sends them all while the plugin downstream takes none. */
static bool play_during_stall(const char *camera, int frames)
{
    char acquire[32], counter[32], busy[32];
    snprintf(acquire, sizeof acquire, "%s:Acquire", camera);
    snprintf(counter, sizeof counter, "%s:ArrayCounter_RBV", camera);
    snprintf(busy, sizeof busy, "%s:AcquireBusy", camera);
    start_counting();
    pv_set("%s:ArrayCounter=0 AcquirePeriod=1e-6 NumImages=%d", camera, frames);
    sink_stall();
    pv_send(acquire, 1);
    const bool unhindered = pv_reaches(counter, frames);
    sink_resume();
    pv_await_end(busy);
    pv_set("Ana1:ClearStatus=0 RunStop=1 %s:AcquirePeriod=0", camera);
    return unhindered;
}

/* Whether just the first frames, which fill three quarters of `memory`, have outlasted a stall. */
static bool has_kept_its_share(double memory, double frame_bytes, int frames)
{
    const double kept = floor(0.75 * memory / (frame_bytes + 4096));
    const sunk got = sink_read();
    testDiag("%.0f of %d frames were kept, and %.0f fit", got.frames, frames, kept);
    return got.frames == kept && got.id_sum == kept * (kept + 1) / 2 &&
           pv_get("Ana1:DroppedOutputArrays_RBV") == frames - kept && counts_add_up(frames) &&
           has_alarm("Ana1:StatusMessage_RBV", "Frames were lost");
}

static void test_stall(const char *settings)
{
    enum { FRAMES = 2000 };
    pv_set("%s", settings);
    const bool unhindered = play_during_stall("cam1", FRAMES);
    const sunk got = sink_read();
    testOk(unhindered, "%s: a stalled plugin downstream does not hold the detector up", settings);
    testOk(got.frames == FRAMES && got.id_sum == FRAMES * (FRAMES + 1.0) / 2 &&
               counts_add_up(FRAMES) && got.status_sum == pv_get("Ana1:NumDropped_RBV"),
           "it then gets every frame once, %.0f of them as dropped", got.status_sum);
}

/* The driver plays one buffer again and again, so all the host's memory in frames costs 8 MB. */
static void test_endless_stall(void)
{
    const int frames = (int)(jf_host_memory() / 8e6);
    pv_put("cam1:SimSettings", "Width=2000 Height=2000 Mode=Blank Frames=1");
    pv_set("Ana1:QueueSize=2 SpotEnable=Disable ProfileEnable=Disable");
    testOk(play_during_stall("cam1", frames) && has_kept_its_share(jf_host_memory(), 8e6, frames),
           "when no more can be held the detector goes on, and an alarm tells of the loss");
    pv_put("cam1:SimSettings", SMALL);
    pv_set("Ana1:QueueSize=20 SpotEnable=Enable");
}

static void test_pool_limit(const char *settings)
{
    enum { FRAMES = 100 };
    pv_put("cam2:SimSettings", "Width=128 Height=96 Mode=Blank Frames=1");
    pv_set("Ana1:NDArrayPort=TIGHT %s", settings);
    testOk(play_during_stall("cam2", FRAMES) && has_kept_its_share(200000, 128 * 96 * 2, FRAMES),
           "%s: the driver's maxMemory alone says how many frames are held", settings);
    pv_set("Ana1:NDArrayPort=CAM1 cam2:ArrayCounter=0");
}

/* This driver's pool holds only a few frames, so a burst would overrun the plugin's queue. */
static void test_unwanted_frames(void)
{
    enum { FRAMES = 5000 };
    pv_put("cam2:SimSettings", "Width=128 Height=96 Mode=Blank Frames=1");
    pv_set("Ana2:NDArrayPort=TIGHT cam2:AcquirePeriod=1e-6 NumImages=%d Acquire=1", FRAMES);
    pv_set("Ana2:NDArrayPort=CAM1");
    testOk(pv_reaches("cam2:ArrayCounter_RBV", FRAMES) &&
               pv_get("Ana2:DroppedOutputArrays_RBV") == 0 &&
               pv_read("Ana2:StatusMessage_RBV").severity != MAJOR_ALARM,
           "a disabled plugin with no listener reports no loss");
}

static void test_full_pool(void)
{
    pv_set("Ana2:HotEnable=Disable EnableCallbacks=1 HDF1:NDArrayPort=ANA2 "
           "HDFSpots:NDArrayPort=ANA2 EnableCallbacks=1");
    writer_start("HDF1");
    replay_frames(10);
    writer_stop("HDF1");
    const written spots = read_written_attribute("HDF1", "JFNumSpots");
    const double lost = pv_get("Ana2:DroppedOutputArrays_RBV");
    const bool is_alarmed = has_alarm("Ana2:StatusMessage_RBV", "maxMemory");
    testOk(spots.count == 10 && spots.values[9] > 0,
           "a pool at maxMemory costs no frame: %zu are written", spots.count);
    testOk(lost == 10, "it costs the lists: %.0f are lost", lost);
    testOk(is_alarmed, "and it raises an alarm");
    free(spots.values);
    pv_set("Ana2:EnableCallbacks=0 ClearStatus=1 HDF1:NDArrayPort=ANA1 HDFSpots:NDArrayPort=ANA1 "
           "EnableCallbacks=0");
}

static void play_on(void)
{
    pv_set("cam1:ImageMode=Continuous AcquirePeriod=0.002");
    pv_send("cam1:Acquire", 1);
}

static bool frames_come(void)
{
    return pv_reaches("Ana1:NumAnalysed_RBV", pv_get("Ana1:NumAnalysed_RBV") + 30);
}

static double stop_playing(void)
{
    pv_send("cam1:Acquire", 0);
    pv_await_end("cam1:AcquireBusy");
    pv_set("cam1:ImageMode=Multiple AcquirePeriod=0");
    return pv_get("cam1:ArrayCounter_RBV");
}

static void test_refused_writes(void)
{
    static const char *const writes[][2] = {
        {"NDArrayPort", "CAM2"},  {"NDArrayPort", ""},    {"NDArrayPort", "ANA1"},
        {"NDArrayAddress", "-7"}, {"MaxByteRate", "NaN"}, {"MinCallbackTime", "Inf"},
        {"SortTime", "0"},        {"SortSize", "-1"},     {"NumPreAllocBuffers", "2000000000"}};
    int wrong = 0;
    start_counting();
    play_on();
    for (size_t i = 0; i < JF_COUNT(writes); i++) {
        char name[64];
        snprintf(name, sizeof name, "Ana1:%s", writes[i][0]);
        wrong += !frames_come() || pv_put(name, writes[i][1]) ||
                 !has_alarm("Ana1:StatusMessage_RBV", writes[i][0]);
    }
    const double made = stop_playing();
    testOk(wrong == 0 && pv_says("Ana1:NDArrayPort_RBV", "CAM1") && sink_read().frames == made &&
               counts_add_up(made),
           "a missing source and harmful standard settings are refused, and cost no frame");
}

static void test_changes_of_source(int blocking)
{
    static const char *const changes[] = {"Ana1:NDArrayPort=ROI1", "Ana1:EnableCallbacks=0",
                                          "Ana1:NDArrayPort=CAM1", "Ana1:EnableCallbacks=1",
                                          "Ana1:NDArrayAddress=3", "Ana1:NDArrayPort=ANA2",
                                          "Ana1:NDArrayAddress=0"};
    start_counting();
    pv_set("ROI1:NDArrayPort=CAM1 EnableCallbacks=1 Ana2:EnableCallbacks=1 "
           "Ana1:BlockingCallbacks=%d",
           blocking);
    play_on();
    for (size_t i = 0; i < 20 * JF_COUNT(changes); i++) {
        pv_set("%s", changes[i % JF_COUNT(changes)]);
        epicsThreadSleep(0.003);
    }
    const bool flows = frames_come();
    const double made = stop_playing(), got = sink_read().frames;
    testOk(
        flows && counts_add_up(got) && pv_get("Ana1:UniqueId_RBV") == made &&
            pv_get("cam1:NumQueuedArrays") == 0,
        "BlockingCallbacks=%d: through changes of source, all %.0f frames that come are passed on",
        blocking, got);
    pv_set(
        "Ana1:NDArrayPort=CAM1 BlockingCallbacks=0 ROI1:EnableCallbacks=0 Ana2:EnableCallbacks=0");
}

/* Frames are in flight as the ring closes, and ProcessPlugin makes sure of one. */
static void test_ring(const char *port, const char *prefix, int blocking)
{
    start_counting();
    pv_set("%s:NDArrayPort=ANA1 BlockingCallbacks=%d EnableCallbacks=1 Ana1:BlockingCallbacks=%d",
           prefix, blocking, blocking);
    play_on();
    frames_come();
    pv_set("Ana1:NDArrayPort=%s ProcessPlugin=1", port);
    const double made = stop_playing();
    testOk(pv_reaches("Ana1:Status_RBV", MAJOR_ALARM) &&
               has_alarm("Ana1:StatusMessage_RBV", "leads back") && sink_read().frames <= made + 1,
           "BlockingCallbacks=%d: no frame goes round a ring through %s, and an alarm says so",
           blocking, port);
    pv_set("Ana1:NDArrayPort=CAM1 BlockingCallbacks=0 %s:EnableCallbacks=0 NDArrayPort=CAM1",
           prefix);
}

MAIN(test_plugin_upsets)
{
    char commands[4 * JF_TEXT_SIZE];
    testPlan(with_plugin(19));
    if (!have_ioc(PLUGIN_IOC))
        return testDone();
    forgo_real_time();
    snprintf(commands, sizeof commands, "%s%s", neighbours, sink_commands("ANA1").text);
    ioc_start(PLUGIN_IOC, commands);
    pv_put("cam1:SimSettings", SMALL);
    pv_set("Ana1:HotEnable=Disable");
    test_stall("Ana1:HoldMemory=0");
    test_stall("Ana1:HoldMemory=1000");
    test_endless_stall();
    test_pool_limit("QueueSize=1 HoldMemory=0");
    test_pool_limit("QueueSize=20 HoldMemory=1000");
    test_unwanted_frames();
    test_full_pool();
    test_refused_writes();
    for (int blocking = 0; blocking < 2; blocking++) {
        test_changes_of_source(blocking);
        test_ring("ROI1", "ROI1", blocking);
        test_ring("ANA2", "Ana2", blocking);
    }
    testOk(ioc_stop(), "the IOC exits cleanly");
    return testDone();
}
