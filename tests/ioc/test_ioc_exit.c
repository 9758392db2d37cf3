/* Each IOC exits mid-run, with files being written, clients attached and a put to RunWait pending.
 */
#include <epicsUnitTest.h>
#include <stdlib.h>
#include <string.h>
#include <testMain.h>
#include <unistd.h>

#include "support/contents.h"
#include "support/ioc/clients.h"
#include "support/ioc/replay.h"
#include "support/ioc/usage.h"
#include "support/ioc/writers.h"
#include "support/results.h"

static const char pva_plugin[] =
    "NDPvaConfigure(\"PVA1\", 20, 0, \"ANA1\", 0, \"JF:Pva1:Image\")\n"
    "dbLoadRecords(\"NDPva.template\", \"P=JF:,R=Pva1:,PORT=PVA1,NDARRAY_PORT=ANA1,ENABLED=1\")\n"
    "startPVAServer\n";

static const char second_instance[] =
    "NDJFAnalysisConfigure(\"ANA2\", 20, 0, \"ANA1\", 0)\n"
    "dbLoadRecords(\"NDJFAnalysis.template\", \"P=JF:,R=Ana2:,PORT=ANA2,NDARRAY_PORT=ANA1\")\n";

static const char roi_plugin[] =
    "NDROIConfigure(\"ROI1\", 100, 0, \"CAM1\", 0)\n"
    "dbLoadRecords(\"NDROI.template\", \"P=JF:,R=ROI1:,PORT=ROI1,NDARRAY_PORT=CAM1\")\n";

static bool serves_pva(ioc_kind kind)
{
    if (kind == STANDALONE_IOC)
        return access(base_program("pvmonitor").text, X_OK) == 0;
    char *definitions = file_contents(program_path("../../dbd/jfPluginIoc.dbd").text, NULL);
    const bool found = strstr(definitions, "NDPvaRegister") != NULL;
    free(definitions);
    return found;
}

static size_t attach_clients(ioc_kind kind, client clients[4])
{
    size_t count = 0;
    clients[count++] =
        client_start((const char *[]){"caput", "-c", "-w", "600", "JF:Ana1:RunWait", "1", NULL});
    clients[count++] = client_start((const char *[]){"camonitor", "JF:Ana1:SpotX_RBV", NULL});
    if (serves_pva(kind))
        clients[count++] = client_start((const char *[]){"pvmonitor", "JF:Ana1:SpotTable", NULL});
    if (serves_pva(kind) && kind == PLUGIN_IOC)
        clients[count++] = client_start((const char *[]){"pvmonitor", "JF:Pva1:Image", NULL});
    return count;
}

/* `overload` comes once the clients have results, since it may leave no frame analysed. */
static void test_exit(ioc_kind kind, const char *settings, const char *overload)
{
    client clients[4];
    ioc_start(kind, kind == PLUGIN_IOC && serves_pva(kind) ? pva_plugin : "");
    replay_simulation("Width=128 Height=96 Frames=10 DMin=5");
    pv_set("cam1:ImageMode=Continuous AcquirePeriod=0.02 Ana1:CpuThreads=3 RunArm=1 "
           "ResultsFile=%s %s",
           scratch_path("results.h5").text, settings);
    if (kind == PLUGIN_IOC && serves_pva(kind))
        pv_set("Pva1:MinCallbackTime=0.1");
    if (kind == PLUGIN_IOC) {
        writer_start("HDF1");
        writer_start("HDFSpots");
    }
    pv_send("cam1:Acquire", 1);
    const size_t count = attach_clients(kind, clients);
    bool busy = pv_reaches("Ana1:RunWait", 1) && pv_reaches("Ana1:NumAnalysed_RBV", 5) &&
                (kind != PLUGIN_IOC || pv_reaches("HDF1:NumCaptured_RBV", 20));
    for (size_t i = 1; i < count; i++)
        busy = busy && client_prints(&clients[i], 2000);
    if (overload[0]) {
        pv_set("%s", overload);
        busy = busy && pv_reaches("Ana1:NumOffered_RBV", pv_get("Ana1:NumOffered_RBV") + 200);
    }
    testOk(ioc_stop() && busy, "the %s IOC exits cleanly with %zu clients: %s %s",
           kind == PLUGIN_IOC ? "plugin's" : "stand-alone", count, settings, overload);
    for (size_t i = 0; i < count; i++)
        client_end(&clients[i]);
}

/* Returns when the replay driver has sent them all. */
static bool send_large_frames(const char *instance, int frames)
{
    pv_put("cam1:SimSettings", "Detector=4M Frames=2");
    pv_set("cam1:Load=1 ImageMode=Multiple NumImages=%d AcquirePeriod=0.001 %s:Backend=CPU "
           "CpuThreads=1 QueueSize=%d",
           frames, instance, frames);
    pv_send("cam1:Acquire", 1);
    return pv_reaches("cam1:ArrayCounter_RBV", frames);
}

static void test_exit_behind_queue(void)
{
    enum { FRAMES = 16 };
    const test_path results = scratch_path("queued.h5");
    ioc_start(PLUGIN_IOC, roi_plugin);
    pv_set("ROI1:EnableCallbacks=1 EnableScale=1 Scale=2 Ana1:NDArrayPort=ROI1 ResultsFile=%s",
           results.text);
    const bool are_queued =
        send_large_frames("Ana1", FRAMES) && pv_get("ROI1:ArrayCounter_RBV") < FRAMES;
    testOk(ioc_stop() && are_queued && results_rows(results.text, "frames/FrameId") == FRAMES,
           "the frames that a plugin upstream has queued at exit all get their rows");
}

/* Ana1 is made before Ana2. */
static void test_exit_in_chain(bool is_reversed)
{
    enum { FRAMES = 100 };
    const test_path results = scratch_path("behind%d.h5", is_reversed);
    ioc_start(PLUGIN_IOC, second_instance);
    pv_set("Ana2:EnableCallbacks=1");
    if (is_reversed)
        pv_set("Ana2:NDArrayPort=%s Ana1:NDArrayPort=ANA2", pv_text("Ana1:NDArrayPort").text);
    pv_set("Ana%d:ResultsFile=%s", 2 - is_reversed, results.text);
    const bool are_held =
        send_large_frames(is_reversed ? "Ana2" : "Ana1", FRAMES) &&
        pv_get(is_reversed ? "Ana1:NumOffered_RBV" : "Ana2:NumOffered_RBV") < FRAMES;
    testOk(ioc_stop() && are_held && results_rows(results.text, "frames/FrameId") == FRAMES,
           "the frames that one instance holds at exit all reach one that was made %s it",
           is_reversed ? "before" : "after");
}

static void test_exit_before_slow_writer(void)
{
    enum { FRAMES = 20 };
    ioc_start(PLUGIN_IOC, "");
    replay_simulation("Width=512 Height=512 Frames=2");
    pv_set("cam1:ImageMode=Multiple NumImages=%d AcquirePeriod=0.001 HDF1:Compression=zlib "
           "ZLevel=6",
           FRAMES);
    writer_start("HDF1");
    pv_send("cam1:Acquire", 1);
    const bool is_behind = pv_reaches("cam1:ArrayCounter_RBV", FRAMES) &&
                           pv_get("HDF1:NumCaptured_RBV") < 0.5 * FRAMES;
    const bool has_stopped = ioc_stop();
    const written ids = read_written_attribute("HDF1", "NDArrayUniqueId");
    testOk(has_stopped && is_behind && ids.count == FRAMES,
           "and a slow writer stores those in its queue: %zu of %d", ids.count, FRAMES);
    free(ids.values);
}

MAIN(test_ioc_exit)
{
    testPlan(1 + with_plugin(8));
    forgo_real_time();
    test_exit(STANDALONE_IOC, "HoldMemory=1000", "");
    if (!have_ioc(PLUGIN_IOC))
        return testDone();
    test_exit(PLUGIN_IOC, "BlockingCallbacks=No", "");
    test_exit(PLUGIN_IOC, "BlockingCallbacks=Yes HDF1:BlockingCallbacks=Yes", "");
    test_exit(PLUGIN_IOC, "HoldMemory=0 QueueSize=1", "cam1:AcquirePeriod=1e-3");
    test_exit(PLUGIN_IOC, "SortMode=Sorted SortSize=1000 SortTime=0.01 cam1:LoseFrames=20", "");
    test_exit_behind_queue();
    test_exit_in_chain(false);
    test_exit_in_chain(true);
    test_exit_before_slow_writer();
    return testDone();
}
