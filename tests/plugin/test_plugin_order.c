/* A writer behind the plugin gets every frame, in order, whatever becomes of the analysis. */
#include <alarm.h>
#include <epicsThread.h>
#include <epicsUnitTest.h>
#include <stdio.h>
#include <stdlib.h>
#include <testMain.h>

#include "support/ioc/replay.h"
#include "support/ioc/sink.h"
#include "support/ioc/usage.h"
#include "support/ioc/writers.h"

#define SMALL "Width=128 Height=96 Frames=10 DMin=5"

static const char roi_and_second_instance[] =
    "NDROIConfigure(\"ROI1\", 3, 0, \"ANA1\", 0)\n"
    "dbLoadRecords(\"NDROI.template\", \"P=JF:,R=ROI1:,PORT=ROI1,NDARRAY_PORT=ANA1\")\n"
    "NDJFAnalysisConfigure(\"ANA2\", 20, 0, \"ROI1\", 0)\n"
    "dbLoadRecords(\"NDJFAnalysis.template\", \"P=JF:,R=Ana2:,PORT=ANA2,NDARRAY_PORT=ROI1\")\n";

static void begin(const char *settings)
{
    pv_set("cam1:ArrayCounter=0 Ana1:ClearStatus=1 ResetCounters=1 DroppedOutputArrays=0 %s",
           settings);
    writer_start("HDF1");
}

/* The number of the file's frames with that status; -1 unless it has frames 1 to `frames`. */
static int count_in_file(int frames, jf_frame_status wanted)
{
    writer_stop("HDF1");
    const written ids = read_written_attribute("HDF1", "NDArrayUniqueId");
    const written status = read_written_attribute("HDF1", "JFFrameStatus");
    int count = 0, misplaced = 0;
    for (size_t i = 0; i < ids.count; i++) {
        misplaced += ids.values[i] != (double)i + 1;
        count += (int)status.values[i] == (int)wanted;
    }
    testDiag("the file has %zu of %d frames, %d misplaced", ids.count, frames, misplaced);
    free(ids.values);
    free(status.values);
    return ids.count == (size_t)frames && misplaced == 0 ? count : -1;
}

/* The ROI keeps the file small. */
static void test_large_frames(void)
{
    enum { FRAMES = 150 };
    pv_put("cam1:SimSettings", "Detector=9M Frames=2");
    pv_set("cam1:Load=1 ROI1:EnableX=1 EnableY=1 SizeX=8 SizeY=8 EnableCallbacks=1 "
           "HDF1:NDArrayPort=ROI1 QueueSize=2");
    begin("Backend=CPU CpuThreads=1 cam1:AcquirePeriod=0.005");
    replay_frames(FRAMES);
    const int dropped = count_in_file(FRAMES, JF_FRAME_DROPPED);
    testOk(dropped > 0 && dropped == pv_get("Ana1:NumDropped_RBV"),
           "9M frames at 200 Hz on the CPU all pass another plugin in order, %d unanalysed",
           dropped);
}

/* Binning a whole frame takes the ROI longer than the first instance takes to pass it on. */
static void test_writer_behind_second_instance(void)
{
    enum { FRAMES = 30 };
    pv_set("ROI1:AutoSizeX=1 AutoSizeY=1 BinX=16 BinY=16 HDF1:NDArrayPort=ANA2 "
           "Ana2:EnableCallbacks=1");
    begin("EnableCallbacks=0 cam1:AcquirePeriod=0.001");
    replay_frames(FRAMES);
    testOk(count_in_file(FRAMES, JF_FRAME_DROPPED) >= 0,
           "a plugin between two instances is given no more than it can queue");
    pv_set("ROI1:EnableCallbacks=0 HDF1:NDArrayPort=ANA1 Ana1:Backend=Auto EnableCallbacks=1");
    pv_put("cam1:SimSettings", SMALL);
}

static void test_disabled(void)
{
    enum { FRAMES = 100 };
    begin("cam1:AcquirePeriod=0.02 NumImages=100");
    pv_send("cam1:Acquire", 1);
    pv_reaches("Ana1:NumOffered_RBV", 10);
    pv_set("Ana1:EnableCallbacks=0");
    epicsThreadSleep(0.4);
    pv_set("Ana1:EnableCallbacks=1");
    pv_await_end("cam1:AcquireBusy");
    const int skipped = count_in_file(FRAMES, JF_FRAME_SKIPPED);
    testOk(skipped >= 10 && skipped == pv_get("Ana1:NumSkipped_RBV"),
           "a disabled plugin passes its %d frames on, marked as skipped", skipped);
    pv_set("HDF1:EnableCallbacks=0 Ana1:EnableCallbacks=0 ResetCounters=1 cam1:AcquirePeriod=0");
    replay_frames(10);
    testOk(pv_get("Ana1:NumOffered_RBV") == 0, "with nothing behind it, it ignores them");
    pv_set("Ana1:EnableCallbacks=1");
}

static void test_array_callbacks(void)
{
    pv_set("Ana1:ClearStatus=1 ArrayCallbacks=0");
    replay_frames(3);
    testOk(pv_says("Ana1:Status_RBV", "OK"), "ArrayCallbacks may be off while no writer captures");
    pv_set("Ana1:ArrayCallbacks=1");
    begin("");
    replay_frames(2);
    pv_set("Ana1:ArrayCallbacks=0");
    replay_frames(3);
    pv_set("Ana1:ArrayCallbacks=1");
    writer_stop("HDF1");
    testOk(pv_read("Ana1:Status_RBV").severity == MAJOR_ALARM &&
               pv_says("Ana1:StatusMessage_RBV", "HDF1") &&
               pv_get("Ana1:DroppedOutputArrays_RBV") == 3,
           "under one that does, it raises an alarm that stays, and the loss is counted");
}

/* The sink blocks the writer's own thread, so the writer's queue fills as on a dead disk. */
static void test_stalled_writer(void)
{
    enum { FRAMES = 300 };
    sink_reset();
    begin("cam1:AcquirePeriod=0.025 NumImages=300 HDF1:ArrayCallbacks=1 QueueSize=5");
    pv_send("cam1:Acquire", 1);
    pv_reaches("HDF1:NumCaptured_RBV", 1);
    sink_stall();
    const bool is_unhindered = pv_reaches("cam1:ArrayCounter_RBV", FRAMES);
    sink_resume();
    pv_await_end("cam1:AcquireBusy");
    testOk(is_unhindered && count_in_file(FRAMES, JF_FRAME_OK) > 0 &&
               pv_get("HDF1:DroppedArrays_RBV") == 0,
           "a writer that stalls for 7 s loses nothing, and the detector does not wait");
}

MAIN(test_plugin_order)
{
    char commands[2 * JF_TEXT_SIZE];
    testPlan(with_plugin(8));
    if (!have_ioc(PLUGIN_IOC))
        return testDone();
    forgo_real_time();
    snprintf(commands, sizeof commands, "%s%s", roi_and_second_instance,
             sink_commands("HDF1").text);
    ioc_start(PLUGIN_IOC, commands);
    test_large_frames();
    test_writer_behind_second_instance();
    test_disabled();
    test_array_callbacks();
    test_stalled_writer();
    testOk(ioc_stop(), "the IOC exits cleanly");
    return testDone();
}
