/* The plugin among ADCore's own plugins and behind ADSimDetector. JF:Ana2: is a second instance. */
#include <alarm.h>
#include <epicsUnitTest.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <testMain.h>

#include "features/all.h"
#include "host/served.h"
#include "sim/simulator.h"
#include "support/ioc/replay.h"
#include "support/ioc/usage.h"
#include "support/ioc/writers.h"

#define SERIES "Width=400 Height=300 Frames=120 DMin=3"
enum { WIDTH = 400, HEIGHT = 300 };

#define LOAD(template, name, port, source)                                                         \
    "dbLoadRecords(\"" template ".template\", \"P=JF:,R=" name ":,PORT=" port                      \
                                ",NDARRAY_PORT=" source "\")\n"
#define PLUGIN(command, template, name, port, source)                                              \
    command "(\"" port "\", 20, 0, \"" source "\", 0)\n" LOAD(template, name, port, source)

static const char *const neighbours[] = {
    PLUGIN("NDROIConfigure", "NDROI", "ROI1", "ROI1", "CAM1"),
    PLUGIN("NDJFAnalysisConfigure", "NDJFAnalysis", "Ana2", "ANA2", "CAM1"),
    PLUGIN("NDCodecConfigure", "NDCodec", "Codec1", "CODEC1", "ANA1"),
    PLUGIN("NDScatterConfigure", "NDScatter", "Scatter1", "SCATTER1", "CAM1")};
static const char bad_pixel_plugin[] =
    PLUGIN("NDBadPixelConfigure", "NDBadPixel", "BadPix1", "BADPIX1", "CAM1");
static const char sim_detector[] = "simDetectorConfig(\"SIM1\", 300, 200, 3, 0, 0)\n"
                                   "dbLoadRecords(\"$(ADSIMDETECTOR)/db/simDetector.template\", "
                                   "\"P=JF:,R=sim1:,PORT=SIM1,ADDR=0,TIMEOUT=1\")\n";

/* False, after reporting one skip, if the IOC was built without that registrar. */
static bool ioc_has(const char *registrar, int checks)
{
    char line[JF_TEXT_SIZE];
    bool found = false;
    FILE *definitions = fopen("dbd/jfPluginIoc.dbd", "r");
    while (definitions && !found && fgets(line, sizeof line, definitions))
        found = strstr(line, registrar) != NULL;
    if (definitions)
        fclose(definitions);
    if (!found)
        testSkip(checks, "the IOC lacks an optional module");
    return found;
}

static void test_two_instances(void)
{
    pv_set("Ana2:EnableCallbacks=1 HotEnable=Disable SpotAlgorithm=Dispersion MaxSpots=3");
    testOk(!pv_put("Ana2:SpotGain", "-1") && pv_says("Ana1:Status_RBV", "OK"),
           "one instance's refusal leaves the other well");
    replay_frames(5);
    testOk(pv_get("Ana2:NumSpots_RBV") == 3 && pv_get("Ana1:NumSpots_RBV") > 3 &&
               pv_get("Ana1:NumPredicted_RBV") > 0 && pv_get("Ana2:NumPredicted_RBV") == 0 &&
               pv_get("Ana1:FrameId_RBV") == pv_get("Ana2:FrameId_RBV"),
           "two instances analyse one frame, each with its own settings");
    pv_set("Ana2:SpotGain=1 MaxSpots=1000 EnableCallbacks=0");
}

static void test_process_plugin(void)
{
    const double id = pv_get("Ana1:FrameId_RBV"), spots = pv_get("Ana1:NumSpots_RBV");
    pv_set("Ana1:SpotMinPixels=500 ProcessPlugin=1");
    const double none = pv_get("Ana1:NumSpots_RBV");
    pv_set("Ana1:SpotMinPixels=0 ProcessPlugin=1");
    testOk(none == 0 && pv_get("Ana1:NumSpots_RBV") == spots && pv_get("Ana1:FrameId_RBV") == id,
           "ProcessPlugin analyses the last frame again with new settings");
}

static void test_blocking(void)
{
    int stale = 0;
    pv_set("Ana1:BlockingCallbacks=Yes DisplayRate=1 cam1:WaitForPlugins=No");
    for (int i = 0; i < 20; i++) {
        replay_frames(1 + i % 5);
        stale += pv_get("Ana1:FrameId_RBV") != pv_get("cam1:ArrayCounter_RBV");
    }
    testOk(stale == 0, "in blocking mode the last result is out when the driver is done");
    pv_set("Ana1:BlockingCallbacks=No DisplayRate=10 cam1:WaitForPlugins=Yes");
}

/* The spots of the last frame that lie well inside the ROI: their count and summed position. */
static void sum_inner_spots(double sums[3])
{
    static double x[JF_LIST_LENGTH], y[JF_LIST_LENGTH];
    const size_t count = pv_list("Ana1:SpotX_RBV", x, JF_LIST_LENGTH);
    pv_list("Ana1:SpotY_RBV", y, JF_LIST_LENGTH);
    sums[0] = sums[1] = sums[2] = 0;
    for (size_t i = 0; i < count; i++)
        if (x[i] > 115 && x[i] < 335 && y[i] > 65 && y[i] < 235) {
            sums[0]++;
            sums[1] += x[i];
            sums[2] += y[i];
        }
}

/* The frame reaches the writer as refused, and the status says why. */
static void check_passed_on(const char *source, const char *words, const char *what)
{
    writer_start("HDF1");
    pv_set("%s:NumImages=1 Acquire=1", source);
    writer_stop("HDF1");
    const written status = read_written_attribute("HDF1", "JFFrameStatus");
    testOk(status.count == 1 && status.values[0] == JF_FRAME_REFUSED &&
               pv_read("Ana1:Status_RBV").severity > NO_ALARM &&
               pv_says("Ana1:StatusMessage_RBV", words),
           "%s is passed on as refused, with an alarm and a sentence", what);
    free(status.values);
}

static bool next_frame_is_fine(const char *source)
{
    pv_set("%s:NumImages=1 Acquire=1", source);
    return pv_get("Ana1:FrameStatus_RBV") == JF_FRAME_OK && pv_get("Ana1:NumSpots_RBV") > 0;
}

static void test_roi(void)
{
    double whole[3], part[3];
    replay_frames(1);
    sum_inner_spots(whole);
    pv_set("ROI1:EnableCallbacks=1 EnableX=1 EnableY=1 MinX=100 MinY=50 SizeX=250 SizeY=200 "
           "Ana1:NDArrayPort=ROI1");
    replay_frames(1);
    sum_inner_spots(part);
    testOk(whole[0] > 0 && whole[0] == part[0] && fabs(whole[1] - part[1]) < 1e-6 &&
               fabs(whole[2] - part[2]) < 1e-6 && pv_get("Ana1:ArraySize0_RBV") == 250 &&
               pv_get("Ana1:MatchFraction_RBV") > 0.8,
           "behind an ROI, %.0f spots and the predictions keep their detector positions", part[0]);
    pv_set("ROI1:BinX=2");
    check_passed_on("cam1", "binned", "a binned array");
    pv_set("ROI1:BinX=1 ReverseY=1");
    check_passed_on("cam1", "reversed", "a reversed array");
    pv_set("ROI1:ReverseY=0");
    testOk(next_frame_is_fine("cam1"), "the next frame is fine");
    pv_set("Ana1:NDArrayPort=CAM1 ROI1:EnableCallbacks=0");
}

static bool same_written(written first, written second)
{
    const bool same = first.count > 0 && first.count == second.count &&
                      memcmp(first.values, second.values, first.count * sizeof(double)) == 0;
    free(first.values);
    free(second.values);
    return same;
}

static written record_pixels(const char *port)
{
    pv_set("HDF1:NDArrayPort=%s", port);
    writer_start("HDF1");
    replay_frames(1);
    writer_stop("HDF1");
    pv_set("HDF1:NDArrayPort=ANA1");
    return read_written_data("HDF1");
}

static void test_compressed(void)
{
    const written plain = record_pixels("ANA1");
    const double spots = pv_get("Ana1:NumSpots_RBV");
    pv_set("cam1:ReplayCodec=BSLZ4 Codec1:Mode=Decompress EnableCallbacks=1");
    testOk(same_written(plain, record_pixels("CODEC1")) && pv_says("Ana1:Codec_RBV", "bslz4") &&
               pv_get("Ana1:NumSpots_RBV") == spots,
           "a bslz4 frame gives the same spots, and leaves compressed for NDPluginCodec to decode");
    pv_set("cam1:ReplayCodec=None Codec1:EnableCallbacks=0");
}

static void test_scatter(void)
{
    pv_set("Scatter1:EnableCallbacks=1 Ana1:NDArrayPort=SCATTER1 ResetCounters=1 "
           "Ana2:NDArrayPort=SCATTER1 ResetCounters=1 EnableCallbacks=1");
    replay_frames(30);
    const double first = pv_get("Ana1:NumAnalysed_RBV"), second = pv_get("Ana2:NumAnalysed_RBV");
    testOk(first > 0 && second > 0 && first + second == 30,
           "Scatter shares frames among instances");
    pv_set("Scatter1:EnableCallbacks=0 Ana1:NDArrayPort=CAM1 Ana2:NDArrayPort=CAM1 "
           "EnableCallbacks=0");
}

static void test_bad_pixel_file(void)
{
    const test_path saved = scratch_path("bad.json");
    pv_put("cam1:SimSettings", SERIES " Mode=Blank");
    pv_set("Ana1:HotEnable=Enable HotWellSpaced=Yes HotReset=1");
    replay_frames(0);
    pv_set("Ana1:HotBadPixelFile=%s HotSave=1 HotEnable=Disable", saved.text);
    pv_set("BadPix1:FileName=%s EnableCallbacks=1", saved.text);
    const written mended = record_pixels("BADPIX1");
    jf_error error;
    jf_simulator *simulator = jf_simulator_create(SERIES " Mode=Blank", &error);
    size_t count, hot = 0, left = 0;
    const jf_true_defect *defects = jf_simulator_defects(simulator, &count);
    for (size_t i = 0; i < count && mended.count == (size_t)WIDTH * HEIGHT; i++) {
        const bool is_hot = defects[i].verdict == JF_HOT;
        hot += is_hot;
        left += is_hot && mended.values[defects[i].y * WIDTH + defects[i].x] > 25;
    }
    testOk(hot == 10 && left == 0,
           "NDPluginBadPixel loads the saved file, and leaves %zu of %zu hot pixels", left, hot);
    jf_simulator_destroy(simulator);
    free(mended.values);
    pv_set("BadPix1:EnableCallbacks=0");
}

static void test_sim_detector(void)
{
    static double x[JF_LIST_LENGTH];
    pv_set("sim1:WaitForPlugins=Yes ImageMode=Multiple AcquireTime=0.001 SimMode=Peaks Gain=200 "
           "Offset=5 PeakStartX=30 PeakStartY=30 PeakNumX=5 PeakNumY=4 PeakStepX=50 PeakStepY=40 "
           "PeakWidthX=1 PeakWidthY=1 Ana1:NDArrayPort=SIM1 ModelFile= MaskFile= "
           "PredictEnable=Disable");
    for (int type = 0; type < JF_PIXEL_TYPES; type++) {
        pv_set("sim1:Gain=%d DataType=%d NumImages=3 Acquire=1", type < JF_INT16 ? 100 : 200, type);
        testOk(pv_list("Ana1:SpotX_RBV", x, JF_LIST_LENGTH) == 20 &&
                   fabs(fmod(x[0], 50) - 30.5) < 0.01 && pv_get("Ana1:DataType_RBV") == type &&
                   pv_get("Ana1:FrameId_RBV") == pv_get("sim1:ArrayCounter_RBV"),
               "ADSimDetector's 20 peaks are found in %s frames",
               jf_pixel_type_name((jf_pixel_type)type));
    }
    pv_set("sim1:DataType=UInt16 ColorMode=RGB1");
    check_passed_on("sim1", "dimension", "an RGB1 array");
    pv_set("sim1:ColorMode=RGB3");
    check_passed_on("sim1", "dimension", "a stack of three planes");
    pv_set("sim1:ColorMode=Mono");
    testOk(next_frame_is_fine("sim1"), "the next frame is fine");
    pv_set("sim1:ImageMode=Continuous");
    pv_send("sim1:Acquire", 1);
}

/* Any number, to any setting or command that takes one. Text settings name files, and are left. */
static void test_random_writes(void)
{
    static const double numbers[] = {0, 0, 1, 1, 2, 3, 17, -1, 0.5, 1e30, NAN};
    const size_t rows = jf_param_count(&jf_analyser_table);
    unsigned seed = 1;
    pv_set("Ana1:NDArrayPort=CAM1 Ana2:EnableCallbacks=1 cam1:ImageMode=Continuous "
           "AcquirePeriod=0.002");
    pv_send("cam1:Acquire", 1);
    for (int i = 0; i < 1000; i++) {
        const jf_param *param = jf_param_at(&jf_analyser_table, (size_t)rand_r(&seed) % rows);
        char name[64];
        snprintf(name, sizeof name, "Ana%d:%s", 1 + i % 2, param->name);
        if (param->flags & JF_AWAITS_IDLE) /* the run may have no end */
            pv_send(name, 1);
        else if ((param->role == JF_SETTING || param->role == JF_COMMAND) && param->kind != JF_TEXT)
            pv_put_number(name, numbers[(size_t)rand_r(&seed) % JF_COUNT(numbers)]);
    }
    pv_send("cam1:Acquire", 0);
    pv_await_end("cam1:AcquireBusy");
    const double last = pv_get("cam1:ArrayCounter_RBV");
    testOk(pv_get("Ana1:UniqueId_RBV") == last && pv_get("Ana2:UniqueId_RBV") == last,
           "after random writes mid-run, both instances pass on the last frame");
}

static void test_exit_mid_run(void)
{
    pv_set("HDFSpots:NDArrayPort=ANA2 Ana2:InputMode=Photons VetoEnable=Disable "
           "cam1:ImageMode=Continuous");
    writer_start("HDF1");
    writer_start("HDFSpots");
    pv_send("cam1:Acquire", 1);
    testOk(pv_reaches("HDFSpots:NumCaptured_RBV", 20) && ioc_stop(),
           "the IOC exits cleanly while both instances feed writers");
}

MAIN(test_plugin_chain)
{
    testPlan(with_plugin(26));
    if (!have_ioc(PLUGIN_IOC))
        return testDone();
    forgo_real_time();
    const bool has_bad_pixel = ioc_has("NDBadPixelRegister", 1);
    const bool has_sim_detector = ioc_has("simDetectorRegister", JF_PIXEL_TYPES + 3);
    char commands[4 * JF_TEXT_SIZE];
    snprintf(commands, sizeof commands, "%s%s%s%s%s%s", neighbours[0], neighbours[1], neighbours[2],
             neighbours[3], has_bad_pixel ? bad_pixel_plugin : "",
             has_sim_detector ? sim_detector : "");
    ioc_start(PLUGIN_IOC, commands);
    replay_simulation(SERIES);
    pv_set("Ana1:HotEnable=Disable PredictEnable=Enable SpotAlgorithm=Dispersion");
    test_two_instances();
    test_process_plugin();
    test_blocking();
    test_roi();
    test_compressed();
    test_scatter();
    if (has_bad_pixel)
        test_bad_pixel_file();
    if (has_sim_detector)
        test_sim_detector();
    test_random_writes();
    test_exit_mid_run();
    return testDone();
}
