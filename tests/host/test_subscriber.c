/* The stand-alone IOC as a subscriber to NDPluginPva. */
#include <epicsThread.h>
#include <epicsUnitTest.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <testMain.h>

#include "host/stall.h"
#include "support/contents.h"
#include "support/ioc/cluster.h"
#include "support/ioc/usage.h"

#define SMALL "Width=400 Height=400 Gaps=Disable DMin=2.5 Background=0.5 Frames=10"

static bool has_counts(double frames, double old, double connections)
{
    const bool has_frames = pv_comes_to_equal("W1-Ana1:NumOffered_RBV", frames) &&
                            pv_comes_to_equal("W1-pva1:ArrayCounter_RBV", frames);
    testDiag("%.0f frames, %.0f old, %.0f connections", worker_get(1, "pva1:ArrayCounter_RBV"),
             worker_get(1, "pva1:OldCounter_RBV"), worker_get(1, "pva1:ConnectCounter_RBV"));
    return has_frames && worker_get(1, "pva1:OldCounter_RBV") == old &&
           worker_get(1, "pva1:ConnectCounter_RBV") == connections;
}

static void test_bad_settings(void)
{
    testOk(pv_says("W1-pva1:PvConnection_RBV", "Off") &&
               !pv_put("W1-pva1:PvGroup", "a;updates:9") &&
               pv_says("W1-pva1:StatusMessage_RBV", "only letters") &&
               !pv_put("W1-pva1:PvName", "two names") && !pv_put("W1-pva1:PvQueueSize", "1"),
           "settings that no request could hold are refused");
    worker_set(1, "pva1:PvQueueSize=100 PvName=JF:Nothing");
    testOk(pv_says("W1-pva1:StatusMessage_RBV", "JF:Nothing: it has not been found") &&
               pv_read("W1-pva1:PvConnection_RBV").severity == 2,
           "a PV that is not there raises an alarm");
    worker_set(1, "pva1:PvName=JF:Ana1:SpotTable");
    testOk(pv_comes_to_say("W1-pva1:StatusMessage_RBV", "not an NTNDArray"),
           "and so does one of another kind");
}

static void test_old_frames(void)
{
    replay_simulation(SMALL);
    worker_subscribe(1, "");
    replay_frames(10);
    testOk(has_counts(10, 0, 1), "the first frames of a new server all count");
    worker_set(1, "pva1:PvEnable=Disable");
    replay_frames(1);
    worker_subscribe(1, "");
    replay_frames(5);
    testOk(has_counts(15, 1, 2), "the old frame that a new subscriber gets does not");
}

/* The plugin analyses the same arrays, without the network. */
static void test_kinds_of_array(void)
{
    static const char *const kinds[][2] = {{"UInt8", "BSLZ4"},  {"Int16", "None"},
                                           {"UInt32", "BSLZ4"}, {"Int32", "None"},
                                           {"Float32", "None"}, {"UInt16", "None"}};
    char scene[JF_TEXT_SIZE];
    bool agree = true;
    pv_set("Ana1:EnableCallbacks=1 HotEnable=Disable");
    worker_set(1, "Ana1:HotEnable=Disable ModelFile=%s", scratch_path("model.expt").text);
    for (size_t i = 0; i < JF_COUNT(kinds); i++) {
        snprintf(scene, sizeof scene, SMALL " DataType=%s", kinds[i][0]);
        replay_simulation(scene);
        pv_set("cam1:ReplayCodec=%s", kinds[i][1]);
        replay_frames(2);
        const pv_reading spots = pv_read("Ana1:NumSpots_RBV");
        agree &= pv_reaches("W1-Ana1:FrameId_RBV", pv_get("Ana1:FrameId_RBV")) &&
                 pv_reaches("W1-Ana1:NumAnalysed_RBV", 17 + 2 * (double)i) && spots.number > 10 &&
                 pv_comes_to_equal("W1-Ana1:NumSpots_RBV", spots.number);
    }
    testOk(agree, "every type, compressed or not, gives the plugin's spots");
    pv_set("Ana1:EnableCallbacks=0");
}

static void test_overrun(const char *group)
{
    enum { FRAMES = 150 };
    worker_set(1, "pva1:PvQueueSize=2 ResetCounters=1");
    worker_set(1, "Ana1:ResetCounters=1");
    worker_subscribe(1, group);
    replay_frames(1);
    pv_reaches("W1-pva1:ArrayCounter_RBV", 1);
    worker_signal(1, SIGSTOP);
    replay_frames(FRAMES);
    worker_signal(1, SIGCONT);
    double sent = 1 + FRAMES;
    do { /* the server tells of an overrun only with a later frame */
        replay_frames(1);
        sent++;
        epicsThreadSleep(0.3);
    } while (worker_get(1, "pva1:UniqueId_RBV") != pv_get("cam1:ArrayCounter_RBV") &&
             sent < 2 * FRAMES);
    const double taken = worker_get(1, "pva1:ArrayCounter_RBV");
    pv_reaches("W1-Ana1:NumOffered_RBV", taken);
    const double overruns = worker_get(1, "pva1:OverrunCounter_RBV");
    testOk(taken < FRAMES && overruns >= 1 && overruns < taken &&
               (group[0] || taken + worker_get(1, "pva1:MissingCounter_RBV") == sent) &&
               pv_read("W1-pva1:StatusMessage_RBV").severity == 1,
           "%s: a subscriber that stalls takes %.0f of %.0f frames, and counts %.0f overruns",
           group[0] ? "in a group" : "alone", taken, sent, overruns);
}

static void test_repeated_ids(void)
{
    static const int ids[] = {1001, 1002, 1005, 1003, 1003};
    worker_set(1, "pva1:PvQueueSize=100");
    worker_subscribe(1, "");
    worker_set(1, "pva1:ResetCounters=1");
    worker_set(1, "Ana1:ResetCounters=1");
    for (size_t i = 0; i < JF_COUNT(ids); i++)
        pv_set("cam1:ArrayCounter=%d NumImages=1 Acquire=1", ids[i] - 1);
    testOk(has_counts(5, 0, 0) && worker_get(1, "pva1:MissingCounter_RBV") == 1,
           "a late frame fills its gap, and a repeated one no other");
}

static void test_detector_restarts(void)
{
    worker_set(1, "pva1:PvQueueSize=100");
    worker_subscribe(1, "");
    worker_set(1, "pva1:ResetCounters=1");
    worker_set(1, "Ana1:ResetCounters=1");
    testOk(ioc_stop(), "the detector's IOC exits with a subscriber attached");
    detector_start();
    replay_simulation(SMALL);
    pv_reaches("W1-pva1:ConnectCounter_RBV", 1);
    replay_frames(7);
    testOk(has_counts(7, 0, 1) && pv_says("W1-pva1:StatusMessage_RBV", "Taking every frame"),
           "the subscriber reconnects by itself, and follows the new ids");
}

/* The worker's angle of the last of five frames, which follow a pause. */
static double angle_after_sweep(void)
{
    const double before = worker_get(1, "Ana1:NumAnalysed_RBV");
    epicsThreadSleep(1.2);
    replay_frames(5);
    pv_reaches("W1-Ana1:NumAnalysed_RBV", before + 5);
    pv_reaches("W1-Ana1:FrameId_RBV", pv_get("cam1:ArrayCounter_RBV"));
    return worker_get(1, "Ana1:Angle_RBV");
}

static void test_sweeps(void)
{
    pv_set("cam1:AcquirePeriod=0.001");
    worker_set(1, "Ana1:ScanStart=10 ScanStep=2");
    testOk(angle_after_sweep() == 19 && isnan(angle_after_sweep()) &&
               pv_says("W1-Ana1:StatusMessage_RBV", "ScanRestart"),
           "with only ids, the angles after a pause are unknown");
    worker_set(1, "Ana1:ScanRestart=1");
    testOk(angle_after_sweep() == 19, "unless the sweep is announced");
    pv_set("Pva1:NDArrayPort=ANA1");
    const double first = angle_after_sweep(), second = angle_after_sweep();
    testOk(first == 19 && second == 19, "or a plugin in front, though disabled, gives the places");
}

static void test_stalled_subscription(void)
{
    if (is_sanitized()) {
        testSkip(1, "nothing can be preloaded ahead of a sanitizer");
        return;
    }
    setenv("LD_PRELOAD", STALL_LIBRARY, true);
    worker_join(2);
    unsetenv("LD_PRELOAD");
    worker_set(2, "pva1:PvQueueSize=%d", STALLED_QUEUE);
    worker_subscribe(2, "");
    replay_frames(3);
    const bool has_frames = pv_comes_to_equal("W2-Ana1:NumOffered_RBV", 3);
    char *log = file_contents(scratch_path("worker2.log").text, NULL);
    testOk(worker_stop(2) && has_frames && strstr(log, STALL_NOTICE),
           "a worker that is held up while it subscribes survives the server's answer");
    free(log);
}

MAIN(test_subscriber)
{
    testPlan(with_plugin(16));
    if (!have_ioc(PLUGIN_IOC))
        return testDone();
    ioc_plan_workers(2);
    detector_start();
    worker_join(1);
    test_bad_settings();
    test_old_frames();
    test_kinds_of_array();
    test_overrun("");
    test_overrun("crew");
    test_repeated_ids();
    test_detector_restarts();
    test_sweeps();
    test_stalled_subscription();
    testOk(ioc_stop() && worker_stop(1), "both exit cleanly");
    return testDone();
}
