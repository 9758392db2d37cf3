/* One suite of Channel Access tests, run against the stand-alone IOC and the plugin's. */
#include <alarm.h>
#include <epicsUnitTest.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <testMain.h>

#include "host/player.h"
#include "support/ioc/replay.h"

#define SMALL "Width=400 Height=300 Frames=12 DMin=3"

static pv_string name_of(const char *prefix, const jf_param *param, bool readback)
{
    pv_string name;
    snprintf(name.text, sizeof name.text, "%s%s%s", prefix, param->name, readback ? "_RBV" : "");
    return name;
}

static bool starts_well(const char *name, const jf_param *param)
{
    const pv_reading got = pv_read(name);
    jf_value initial = {0};
    jf_error error;
    if (param->initial)
        jf_param_parse(param, param->initial, &initial, &error);
    const bool at_default = param->kind == JF_TEXT ? strcmp(pv_text(name).text, initial.text) == 0
                                                   : got.number == initial.number;
    /* A position that is not known yet is NaN, which its record shows as undefined. */
    const int status = param->role == JF_STATE && isnan(got.number) ? UDF_ALARM : NO_ALARM;
    const bool well = got.status == status && (at_default || param->role != JF_SETTING);
    if (!well)
        testDiag("%s is %g, with alarm status %d", name, got.number, got.status);
    return well;
}

static void check_start(const char *prefix, const jf_param_table *table)
{
    int wrong = 0;
    const jf_param *param;
    for (size_t i = 0; (param = jf_param_at(table, i)); i++) {
        /* ADBase's Acquire and ArrayCounter are undefined until they are first written. */
        const bool inherited = param >= jf_progress_group.rows &&
                               param < jf_progress_group.rows + jf_progress_group.count;
        if ((param->role == JF_SETTING || param->role == JF_COMMAND) && !inherited)
            wrong += !starts_well(name_of(prefix, param, false).text, param);
        if (param->role != JF_COMMAND)
            wrong += !starts_well(name_of(prefix, param, true).text, param);
    }
    testOk(wrong == 0, "every row of %s has its PVs, at the default and with no alarm", prefix);
}

static bool status_is(const char *label, int severity)
{
    return pv_says("Ana1:Status_RBV", label) && pv_read("Ana1:Status_RBV").severity == severity &&
           pv_read("Ana1:StatusMessage_RBV").severity == severity;
}

static void check_refused(bool accepted, const char *name, const char *words, const char *what)
{
    char readback[64];
    snprintf(readback, sizeof readback, "Ana1:%s_RBV", name);
    testOk(!accepted && status_is("Error", MAJOR_ALARM) && pv_says("Ana1:StatusMessage_RBV", words),
           "%s alarms its record and Status, with a sentence; %s is \"%.20s\"", what, name,
           pv_text(readback).text);
}

static void test_wrong_settings(void)
{
    pv_set("Ana1:SpotMinPixels=4 SpotGain=1.5 SpotAlgorithm=Extended");
    check_refused(pv_put_number("Ana1:SpotMinPixels", -3), "SpotMinPixels", "SpotMinPixels",
                  "a negative count");
    pv_set("Ana1:MaxSpots=5000");
    testOk(status_is("Error", MAJOR_ALARM), "another setting does not hide the refusal");
    testOk(pv_get("Ana1:SpotMinPixels_RBV") == 4 && pv_put("Ana1:SpotMinPixels", "0") &&
               status_is("OK", NO_ALARM),
           "the earlier value stayed, and a good one ends the alarm");
    check_refused(pv_put_number("Ana1:SpotGain", NAN), "SpotGain", "SpotGain", "NaN");
    testOk(pv_get("Ana1:SpotGain_RBV") == 1.5 && pv_put("Ana1:ClearStatus", "1") &&
               status_is("OK", NO_ALARM),
           "the gain stayed, and ClearStatus ends the alarm");
    check_refused(pv_put_number("Ana1:SpotAlgorithm", 9), "SpotAlgorithm", "Adaptive",
                  "a choice that does not exist");
    testOk1(pv_says("Ana1:SpotAlgorithm_RBV", "Extended"));
    pv_set("Ana1:SpotGain=1 SpotAlgorithm=Adaptive");
}

static void test_wrong_files(void)
{
    char too_long[JF_TEXT_SIZE + 1] = "";
    memset(too_long, 'x', JF_TEXT_SIZE);
    replay_simulation(SMALL);
    const pv_string model = pv_text("Ana1:ModelFile_RBV");
    check_refused(pv_put("Ana1:ModelFile", scratch_path("absent.expt").text), "ModelFile",
                  "absent.expt", "a missing file");
    check_refused(pv_put("Ana1:ModelFile", scratch_file("broken.expt", "{\"beam\": [").text),
                  "ModelFile", "broken.expt", "a broken file");
    check_refused(pv_put("Ana1:ModelFile", too_long), "ModelFile", "longer", "an over-long name");
    pv_set("Ana1:PredictEnable=Enable");
    replay_frames(2);
    testOk(pv_says("Ana1:ModelFile_RBV", model.text) && pv_get("Ana1:NumPredicted_RBV") > 0,
           "the earlier model goes on predicting");
    pv_set("Ana1:ModelFile=%s", model.text);
}

static void test_wrong_source(void)
{
    testOk(!pv_put("cam1:ReplayFile", scratch_file("text.h5", "no HDF5").text) &&
               pv_says("cam1:StatusMessage_RBV", "text.h5") &&
               pv_read("cam1:DetectorState_RBV").severity == MAJOR_ALARM,
           "a broken file to play gives an alarm and a sentence");
    testOk(!pv_put("cam1:SimSettings", "Widht=3") && pv_says("cam1:StatusMessage_RBV", "Width"),
           "so does a wrong simulator setting");
    pv_set("cam1:ReplayFile= Source=File");
    for (int i = 0; i < 1000; i++) /* each ends at once, which races with the busy record */
        replay_frames(1);
    testOk(pv_says("cam1:DetectorState_RBV", "Error") && pv_get("cam1:Acquire_RBV") == 0 &&
               pv_says("cam1:StatusMessage_RBV", "ReplayFile"),
           "an acquisition with nothing to play ends, and says why");
    pv_set("cam1:Source=Auto");
    replay_frames(3);
    testOk(pv_says("cam1:DetectorState_RBV", "Idle") && pv_get("cam1:NumImagesCounter_RBV") == 3 &&
               pv_get("cam1:MaxSizeX_RBV") == 400,
           "the earlier simulation still plays");
}

static void test_refused_frame(void)
{
    pv_set("Ana1:ResetCounters=1");
    pv_put("cam1:SimSettings", SMALL " Width=420");
    replay_frames(2);
    testOk(pv_says("Ana1:FrameStatus_RBV", "Refused") && pv_get("Ana1:NumRefused_RBV") == 2 &&
               pv_get("Ana1:NumSpots_RBV") == 0 && status_is("Error", MAJOR_ALARM) &&
               pv_says("Ana1:StatusMessage_RBV", "400 x 300") &&
               pv_says("Ana1:StatusMessage_RBV", "420 x 300"),
           "frames that do not fit the mask are refused, naming both shapes");
    pv_put("cam1:SimSettings", SMALL);
    replay_frames(1);
    testOk(status_is("OK", NO_ALARM) && pv_get("Ana1:NumSpots_RBV") > 0, "the next frame is fine");
}

static void test_backend(void)
{
    const bool on_gpu = strcmp(pv_text("Ana1:BackendInUse_RBV").text, "GPU") == 0;
    testDiag("%s", pv_text("Ana1:BackendMessage_RBV").text);
    testOk(on_gpu || (pv_says("Ana1:BackendInUse_RBV", "CPU") &&
                      pv_says("Ana1:BackendMessage_RBV", "CPU")),
           "Backend=Auto says where it runs");
    testOk(pv_put("Ana1:Backend", "GPU") == on_gpu, "Backend=GPU is accepted only with a GPU");
    pv_set("Ana1:Backend=Auto");
}

static void test_modes(void)
{
    const double before = pv_get("cam1:ArrayCounter_RBV");
    pv_set("cam1:Load=1 Ana1:ResetCounters=1");
    testOk(pv_get("cam1:NumCached_RBV") == 12, "Load returns with every frame cached");
    replay_frames(0);
    testOk(pv_get("Ana1:NumAnalysed_RBV") == 12 && pv_get("Ana1:FrameId_RBV") == before + 12 &&
               pv_get("cam1:Acquire") == 0,
           "NumImages=0 plays the series once");
    pv_set("cam1:Loop=No FirstFrame=7");
    replay_frames(100);
    testOk(pv_get("cam1:NumImagesCounter_RBV") == 5, "without Loop it stops at the last frame");
    pv_set("cam1:Loop=Yes FirstFrame=0 CacheMemory=1 ImageMode=Continuous AcquirePeriod=0.002");
    pv_send("cam1:Acquire", 1);
    testOk(pv_reaches("cam1:NumImagesCounter_RBV", 30) && pv_get("cam1:NumCached_RBV") == 4,
           "Continuous loops, with as many frames cached as fit");
    testOk(!pv_put("cam1:CacheMemory", "2000"), "the series cannot change while it plays");
    pv_send("cam1:Acquire", 0);
    pv_await_end("cam1:AcquireBusy");
    testOk(pv_get("Ana1:FrameId_RBV") == pv_get("cam1:ArrayCounter_RBV"),
           "once stopped, the last frame's result is on show");
    pv_set("cam1:CacheMemory=2000 ImageMode=Multiple AcquirePeriod=0");
}

static void test_single_frames(void)
{
    int stale = 0;
    pv_set("cam1:ImageMode=Single ArrayCounter=5000");
    for (int id = 5001; id <= 6000; id++) {
        pv_set("cam1:Acquire=1");
        stale += pv_get("Ana1:FrameId_RBV") != id;
    }
    testOk(stale == 0, "1000 single frames, each awaited: %d results are another frame's", stale);
    pv_set("cam1:ImageMode=Multiple");
}

static void test_repeated_scan(void)
{
    replay_frames(8);
    const double predicted = pv_get("Ana1:NumPredicted_RBV"), angle = pv_get("Ana1:Angle_RBV");
    testOk(fabs(angle - 7.5 * 0.2) < 1e-9 && pv_get("Ana1:MatchFraction_RBV") > 0.8,
           "the eighth frame is at %g degrees, and its spots lie on the predictions", angle);
    replay_frames(8);
    testOk(pv_get("Ana1:Angle_RBV") == angle && pv_get("Ana1:NumPredicted_RBV") == predicted,
           "a second acquisition starts the scan again");
    pv_set("Ana1:AngleAttribute=ReplayAngle cam1:FirstFrame=5");
    replay_frames(3);
    testOk(fabs(pv_get("Ana1:Angle_RBV") - angle) < 1e-9, "an attribute can give the angle");
    pv_set("Ana1:AngleAttribute= cam1:FirstFrame=0");
}

static void test_display(void)
{
    static double x[JF_LIST_LENGTH];
    static atomic_int updates;
    updates = 0;
    pv_count_updates("Ana1:FrameId_RBV", &updates);
    pv_set("Ana1:DisplayRate=1");
    const double started = jf_now();
    replay_frames(200);
    const double allowed = jf_now() - started + 5;
    testOk(updates <= allowed && pv_get("Ana1:FrameId_RBV") == pv_get("cam1:ArrayCounter_RBV"),
           "200 frames give %d updates, the last frame's among them", updates);
    const size_t spots = pv_list("Ana1:SpotX_RBV", x, JF_LIST_LENGTH);
    testOk(spots > 0 && (double)spots == pv_get("Ana1:NumSpots_RBV") && x[0] > 0 && x[0] < 400,
           "the waveform holds that frame's %zu spots", spots);
    const double time = pv_read("Ana1:FrameId_RBV").time;
    testOk(time > 0 && pv_read("Ana1:SpotX_RBV").time == time &&
               pv_read("Ana1:FrameStatus_RBV").time == time,
           "results and lists share a time stamp, changed or not");
    pv_set("Ana1:DisplayRate=10");
}

static void test_overload(void)
{
    pv_set("Ana1:ResetCounters=1 cam1:AcquirePeriod=1e-6");
    replay_frames(2000);
    const double dropped = pv_get("Ana1:NumDropped_RBV");
    testOk(pv_get("Ana1:NumOffered_RBV") == 2000 &&
               pv_get("Ana1:NumAnalysed_RBV") + dropped == 2000,
           "in a flood, every frame is analysed or among the %.0f dropped", dropped);
    pv_set("cam1:AcquirePeriod=0 Ana1:ClearStatus=1");
}

static void test_insulin(const char *algorithm, const char *column, const char *codec)
{
    double spots[INSULIN_FRAMES], strong[INSULIN_FRAMES];
    char name[64];
    snprintf(name, sizeof name, "spots_%s", column);
    read_insulin_column(name, spots);
    snprintf(name, sizeof name, "strong_%s", column);
    read_insulin_column(name, strong);
    replay_insulin();
    pv_set("Ana1:SpotAlgorithm=%s cam1:ReplayCodec=%s", algorithm, codec);
    int wrong = 0;
    for (int frame = 0; frame < INSULIN_FRAMES; frame++) {
        pv_set("cam1:FirstFrame=%d", frame);
        replay_frames(1);
        wrong += pv_get("Ana1:NumSpots_RBV") != spots[frame] ||
                 pv_get("Ana1:NumStrong_RBV") != strong[frame];
    }
    testOk(wrong == 0, "%s, ReplayCodec=%s, on the %s: DIALS's counts on every insulin frame",
           algorithm, codec, pv_text("Ana1:BackendInUse_RBV").text);
}

static void test_exit_mid_run(void)
{
    pv_set("cam1:ImageMode=Continuous AcquirePeriod=1e-4 Ana1:ResetCounters=1");
    pv_send("cam1:Acquire", 1);
    testOk(pv_reaches("Ana1:NumAnalysed_RBV", 5) && ioc_stop(), "the IOC exits cleanly mid-run");
}

/* Autosave restores a value by putting it in the record before iocInit. The pause lets the analyser
 * post its display first, as it does in a large IOC. */
static void test_restore(ioc_kind kind)
{
    char commands[2 * JF_TEXT_SIZE];
    const test_path saved =
        scratch_file("saved.db", "record(\"*\", \"JF:Ana1:SpotGain\") { field(VAL, 2.5) }\n"
                                 "record(\"*\", \"JF:Ana1:SpotAlgorithm\") { field(VAL, 2) }\n"
                                 "record(\"*\", \"JF:cam1:FirstFrame\") { field(VAL, 3) }\n");
    snprintf(commands, sizeof commands, "dbLoadRecords(\"%s\")\nepicsThreadSleep(1)", saved.text);
    ioc_start(kind, commands);
    testOk(pv_get("Ana1:SpotGain_RBV") == 2.5 && pv_says("Ana1:SpotAlgorithm_RBV", "Dispersion") &&
               pv_get("cam1:FirstFrame_RBV") == 3 && pv_get("cam1:NumCached_RBV") == 0,
           "values restored before iocInit come into use, and no command runs");
    testOk(ioc_stop(), "the idle IOC exits cleanly");
}

static void run_suite(ioc_kind kind)
{
    if (!have_ioc(kind))
        return;
    testDiag("the %s IOC", kind == PLUGIN_IOC ? "plugin's" : "stand-alone");
    ioc_start(kind, "");
    check_start("Ana1:", &jf_analyser_table);
    check_start("cam1:", &jf_player_table);
    test_wrong_settings();
    test_wrong_files();
    test_wrong_source();
    test_refused_frame();
    test_backend();
    pv_set("Ana1:HotEnable=Disable");
    test_modes();
    test_single_frames();
    test_repeated_scan();
    test_display();
    test_overload();
    if (have_data()) {
        test_insulin("Dispersion", "dispersion", "None");
        test_insulin("Extended", "extended", "AsStored");
    }
    test_exit_mid_run();
    test_restore(kind);
}

MAIN(test_ioc)
{
    testPlan(35 + with_data(5) + with_plugin(35 + with_data(5)));
    run_suite(STANDALONE_IOC);
    run_suite(PLUGIN_IOC);
    return testDone();
}
