/* What ResultsFile, GatherFile and results.h5 say of their frames, and how they meet mishaps. */
#include <epicsThread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <testMain.h>
#include <unistd.h>

#include "features/all.h"
#include "support/contents.h"
#include "support/files.h"
#include "support/fixtures/cluster_fixture.h"
#include "support/jfanalyse.h"
#include "support/results.h"
#include "support/scenes.h"

#define GEOMETRY "Distance=100 Wavelength=1 BeamX=32 BeamY=30 "
#define LOST_UNSEEN "the detector lost frames unseen"
enum { OWN, WORKER };

static const pipeline_fixture on_cpu = {.config.engine.backend = JF_BACKEND_CPU};
static jf_frame picture;
static int32_t next_id;
static test_path file;

static bool are(const char *name, const char *values)
{
    return results_are(file.text, name, values);
}

static bool set_path(const char *setting, const char *name)
{
    file = scratch_path("%s", name);
    return member_try(OWN, setting, file.text);
}

static void begin(const char *name, const char *settings)
{
    next_id = 0;
    cluster_open(&on_cpu, settings);
    require(set_path("ResultsFile", name), &cluster_fixture[OWN].error);
}

static jf_frame next_frame(const jf_origin *origin)
{
    jf_frame frame = picture;
    frame.id = ++next_id;
    frame.time_stamp = frame.id;
    frame.origin = origin;
    return frame;
}

static void send_images(jf_acquisition acquisition, int64_t from, int64_t to)
{
    for (jf_origin origin = {acquisition, .image_number = from}; origin.image_number < to;
         origin.image_number++) {
        const jf_frame frame = next_frame(&origin);
        jf_analyser_submit(cluster_fixture[OWN].analyser, &frame);
    }
}

static void send_some(int64_t from, int64_t to)
{
    send_images((jf_acquisition){.serial = 1}, from, to);
}

static void end_acquisition(uint64_t serial, int64_t images, const char *doubt)
{
    jf_analyser_end_acquisition(cluster_fixture[OWN].analyser,
                                &(jf_acquisition_end){serial, images, .doubt = doubt});
}

static void drain(void)
{
    jf_analyser_drain(cluster_fixture[OWN].analyser);
}

static bool flush(void)
{
    return member_try(OWN, "ResultsFlush", "1");
}

static bool says(const char *name, const char *text)
{
    char value[JF_TEXT_SIZE];
    drain();
    return jf_analyser_get(cluster_fixture[OWN].analyser, name, value,
                           &cluster_fixture[OWN].error) &&
           (text[0] ? strstr(value, text) != NULL : !value[0]);
}

static bool has_counted(double written, double lost)
{
    return member_number(OWN, "ResultsWritten") == written &&
           member_number(OWN, "ResultsLost") == lost;
}

static void check_three_collections(void)
{
    testOk(are("frames/Collection", "1 1 1 2 2 2 3") &&
               are("frames/ImageNumber", "0 1 2 0 2 3 0") &&
               are("frames/Angle", "10.25 10.75 11.25 90.5 92.5 93.5 90.5"),
           "every row has its collection, image number and angle");
    testOk(are("collections/Collection", "1 2 3") && are("collections/first_row", "0 3 6") &&
               are("collections/row_count", "3 3 1") && are("collections/planned", "3 8 0") &&
               are("collections/missing", "0 2 0") && are("collections/ended", "Yes Yes No") &&
               are("collections/numbering", "Source Source Ids"),
           "each collection has its rows, and its lost images, but not those of an abort");
    testOk(are("collections/model_row", "0 1 2") && are("models/Distance", "100 250 300") &&
               are("models/sources/Distance", "PVs Driver PVs") &&
               are("models/ScanStart", "10 90 90") && are("models/TrustedMax", "0 5000 5000") &&
               are("models/LatticeAX", "40 40 40") && are("models/Centring", "C C C") &&
               are("models/AxisX", "1 1 1") &&
               are("models/sources/AxisX", "Default Default Default") &&
               are("models/origin", "-2.4 2.25 -100 -2.4 2.25 -250 -2.4 2.25 -300") &&
               strcmp(results_attribute(file.text, "models/Distance", "units").text, "mm") == 0,
           "each has its geometry, axis, scan, trusted range and lattice, and their sources");
    testOk(are("collections/settings_row", "0 0 1") && are("settings/SpotMinPixels", "2 7"),
           "and its settings, not those of the sample to come");
}

static void test_three_collections(void)
{
    jf_statement driver = jf_silence();
    begin("three.h5", GEOMETRY "ScanStart=10 ScanStep=0.5 SpotMinPixels=2 LatticeAX=40 "
                               "LatticeBY=50 LatticeCZ=60 Centring=C");
    send_images((jf_acquisition){.serial = 1, .images = 3}, 0, 3);
    end_acquisition(1, 3, NULL);
    driver.value[JF_DISTANCE] = 250, driver.value[JF_TRUSTED_MAX] = 5000;
    driver.value[JF_SCAN_START] = 90, driver.value[JF_SCAN_STEP] = 1;
    for (int i = 0; i < JF_QUANTITIES; i++)
        driver.time[i] = jf_now();
    const jf_acquisition second = {.serial = 2, .images = 8, .statement = &driver};
    send_images(second, 0, 1);
    send_images(second, 2, 4);
    end_acquisition(2, 5, NULL);
    drain();
    member_set(OWN, "SpotMinPixels=7 Distance=300");
    send_images((jf_acquisition){.serial = 3, .numbering = JF_BY_IDS}, 0, 1);
    drain();
    member_set(OWN, "SpotMinPixels=9 Distance=400 ResultsFlush=1");
    check_three_collections();
    testOk(strcmp(results_attribute(file.text, "program_name", "version").text, JF_VERSION) == 0,
           "the file names the release");
    cluster_close();
}

static bool has_setting(const jf_param *param)
{
    jf_value value;
    jf_h5_text name;
    jf_analyser_read(cluster_fixture[OWN].analyser, param, &value);
    snprintf(name.text, sizeof name.text, "settings/%s", param->name);
    if (results_rows(file.text, name.text) < 0)
        snprintf(name.text, sizeof name.text, "models/%s", param->name);
    return strcmp(results_attribute(file.text, name.text, "units").text,
                  param->unit ? param->unit : "") == 0 &&
           (param->kind == JF_TEXT
                ? strcmp(results_text(file.text, name.text, 0).text, value.text) == 0
                : results_number(file.text, name.text, 0) == value.number);
}

/* Each quantity has a value of its own, so that none can stand in another's column. */
static void test_every_setting(void)
{
    const jf_param *param;
    int settings = 0, right = 0;
    begin("Ångström 007.h5",
          GEOMETRY "PixelSize=0.1 PixelSizeY=0.2 TiltX=2 TiltY=3 TiltZ=4 BeamTiltX=0.3 "
                   "BeamTiltY=0.4 SensorThickness=0.45 SensorMu=5 AxisX=0 AxisY=-1 ScanStart=6 "
                   "ScanStep=0.7 LatticeAX=41 LatticeAY=8 LatticeAZ=9 LatticeBX=10 LatticeBY=52 "
                   "LatticeBZ=11 LatticeCX=12 LatticeCY=13 LatticeCZ=63 Centring=I TrustedMin=-3 "
                   "TrustedMax=900 SerialSplitAttribute=007");
    send_some(0, 1);
    flush();
    for (size_t i = 0; (param = jf_param_at(&jf_analyser_table, i)); i++) {
        settings += param->role == JF_SETTING;
        right += param->role == JF_SETTING && has_setting(param);
    }
    testOk(right == settings, "%d of %d settings have their values and units", right, settings);
    cluster_close();
}

/* The last row whose version is not past the frame's. */
static double look_up(const char *table, const char *version, size_t frame)
{
    jf_h5_text column, frames;
    snprintf(column.text, sizeof column.text, "%s/%s", table, version);
    snprintf(frames.text, sizeof frames.text, "frames/%s", version);
    const double wanted = results_number(file.text, frames.text, frame);
    size_t rows = 0;
    while (isfinite(wanted) && results_number(file.text, column.text, rows) <= wanted)
        rows++;
    return (double)rows - 1;
}

static bool versions_give_rows(size_t frames)
{
    bool right = true;
    for (size_t i = 0; i < frames; i++)
        right &= look_up("models", "ModelVersion", i) ==
                     results_number(file.text, "frames/model_row", i) &&
                 look_up("settings", "SettingsVersion", i) ==
                     results_number(file.text, "frames/settings_row", i);
    return right;
}

static void test_changes_under_way(void)
{
    static const char *const changes[] = {"", "SpotMinPixels=5", "Distance=120", "TrustedMax=900",
                                          "SpotMinPixels=6 SpotMinPixels=5"};
    begin("changes.h5", GEOMETRY "SpotMinPixels=2");
    for (int i = 0; i < (int)JF_COUNT(changes); i++) {
        member_set(OWN, changes[i]);
        send_some(i, i + 1);
        drain();
    }
    flush();
    testOk(are("collections/row_count", "5") && are("frames/settings_row", "0 1 1 1 1") &&
               are("settings/SpotMinPixels", "2 5") && are("frames/model_row", "0 0 1 2 2") &&
               are("models/Distance", "100 120 120") && are("models/TrustedMax", "0 0 900"),
           "changes in mid-collection are on record, each once");
    testOk(versions_give_rows(JF_COUNT(changes)), "a frame's versions find them too");
    cluster_close();
}

static void test_slow_frames(void)
{
    begin("slow.h5", GEOMETRY "SpotMinPixels=2");
    send_some(0, 1);
    drain();
    const jf_origin early = {{.serial = 1}, .image_number = 1, .sent = jf_now()};
    const jf_frame frame = next_frame(&early);
    member_set(OWN, "SensorThickness=0.45 SpotMinPixels=3");
    jf_analyser_submit(cluster_fixture[OWN].analyser, &frame);
    flush();
    testOk(are("frames/model_row", "0 0") && are("models/sources/SensorThickness", "Default") &&
               are("frames/settings_row", "0 1") && are("settings/SpotMinPixels", "2 3"),
           "a frame that was slow to come has the geometry of its time, and the settings it got");
    cluster_close();
}

static void send_overtaken(jf_acquisition acquisition, int64_t image)
{
    const jf_origin origin = {acquisition, .image_number = image};
    jf_frame frame = next_frame(&origin);
    frame.time_stamp = 0.5;
    jf_analyser_submit(cluster_fixture[OWN].analyser, &frame);
}

static void test_doubt(void)
{
    const jf_acquisition sound = {.serial = 1},
                         lossy = {.serial = 2, .numbering = JF_BY_ARRIVAL, .images = 6};
    begin("doubt.h5", "ScanStep=1");
    send_images(sound, 0, 1);
    send_images(lossy, 0, 2);
    send_overtaken(sound, 1);
    flush();
    send_images(lossy, 2, 3);
    end_acquisition(2, 6, LOST_UNSEEN);
    send_images(lossy, 3, 4);
    send_images((jf_acquisition){.serial = 3}, 0, 1);
    send_images((jf_acquisition){.serial = 4}, 0, 1);
    flush();
    testOk(are("frames/Collection", "1 2 2 1 2 2 3 4") &&
               are("frames/ImageNumber", "0 -1 -1 1 -1 -1 0 0") &&
               are("frames/Angle", "0.5 nan nan 1.5 nan nan 0.5 0.5"),
           "a doubt voids its collection's places, written or not, and no others");
    testOk(strcmp(results_text(file.text, "collections/doubt", 1).text, LOST_UNSEEN) == 0 &&
               !results_text(file.text, "collections/doubt", 0).text[0] &&
               are("collections/missing", "0 2 0 0") && are("collections/row_count", "2 4 1 1"),
           "the file has the cause, and the number of images lost");
    cluster_close();
}

static void test_long_doubt(void)
{
    enum { IMAGES = 1300 };
    begin("long.h5", "ScanStep=1 SpotEnable=Disable HotEnable=Disable ProfileEnable=Disable");
    send_images((jf_acquisition){.serial = 1, .numbering = JF_BY_ARRIVAL}, 0, IMAGES);
    flush();
    end_acquisition(1, IMAGES + 1, LOST_UNSEEN);
    flush();
    testOk(results_number(file.text, "frames/ImageNumber", 600) == -1 &&
               isnan(results_number(file.text, "frames/Angle", IMAGES - 1)),
           "so does one that comes after the last frame was written");
    cluster_close();
}

static void test_doubt_of_parts(void)
{
    begin("parts.h5", "ScanStep=1");
    send_images((jf_acquisition){.serial = 1}, 0, 1);
    for (int image = 0; image < 6; image++) {
        const jf_origin origin = {{2, .numbering = JF_BY_ARRIVAL, .images = 7},
                                  .image_number = image};
        jf_frame frame = next_frame(&origin);
        frame.has_collection = true, frame.collection = floor(image / 2.0);
        jf_analyser_submit(cluster_fixture[OWN].analyser, &frame);
    }
    end_acquisition(2, 7, LOST_UNSEEN);
    flush();
    testOk(are("frames/Collection", "1 2 2 3 3 4 4") &&
               are("frames/ImageNumber", "0 -1 -1 -1 -1 -1 -1"),
           "the loss may be in any of the collections into which names part an acquisition");
    cluster_close();
}

static void test_rows(void)
{
    begin("rows.h5", "HoldMemory=0");
    jf_analyser *analyser = cluster_fixture[OWN].analyser;
    jf_origin origin = {.acquisition.serial = 1};
    jf_frame frame = next_frame(&origin);
    jf_analyser_submit(analyser, &frame);
    frame.repeat = true;
    jf_analyser_submit(analyser, &frame);
    drain();
    cluster_fixture[OWN].is_held = true;
    for (origin.image_number = 1; origin.image_number < 6; origin.image_number++) {
        frame = next_frame(&origin);
        frame.skip = origin.image_number <= 2;
        frame.binned = origin.image_number == 5;
        if (origin.image_number == 3 || origin.image_number == 4) /* overdue, then lost */
            jf_analyser_enqueue(analyser, &frame, 0);
        else
            (frame.binned ? jf_analyser_submit : jf_analyser_offer)(analyser, &frame);
    }
    jf_analyser_count_dropped(analyser, 3);
    cluster_fixture[OWN].is_held = false;
    flush();
    testOk(are("frames/FrameId", "1 2 3 4 5 6") &&
               are("frames/FrameStatus", "OK Skipped Skipped Dropped Dropped Refused") &&
               are("frames/ImageNumber", "0 1 2 3 4 5") && are("frames/model_row", "0 0 0 0 0 0"),
           "a frame that is analysed again has one row, as have those past HoldMemory");
    testOk(are("collections/analysed", "1") && are("collections/skipped", "2") &&
               are("collections/dropped", "2") && are("collections/refused", "1") &&
               are("unwritten", "3") && has_counted(6, 3),
           "the file counts each kind, and the frames of which nothing could be kept");
    set_path("ResultsFile", "rest.h5");
    send_some(6, 8);
    flush();
    testOk(are("collections/first_image", "6") && are("collections/missing", "0"),
           "a file that is begun in mid-collection does not miss the images before it");
    cluster_close();
}

static void test_refusal(const char *refused, const char *cause)
{
    begin("sample A.h5", "");
    send_some(0, 2);
    const bool is_taken = member_try(OWN, "ResultsFile", refused);
    send_some(2, 5);
    testOk(!is_taken && says("ResultsFile", "") && says("ResultsPath", "") && has_counted(0, 3) &&
               are("frames/FrameId", "1 2"),
           "a refused path ends the earlier file, and the frames after it count as lost");
    member_set(OWN, "ClearStatus=1 SpotMinPixels=3");
    testOk(says("Status", "Error") && says("StatusMessage", cause), "the alarm stays");
    unlink(file.text);
    testOk(member_try(OWN, "ResultsFile", refused[0] == 'x' ? "" : file.text) &&
               says("Status", "OK"),
           "until the path is %s", refused[0] == 'x' ? "cleared" : "accepted");
    cluster_close();
}

static void test_refusals(void)
{
    char lengthy[2 * JF_TEXT_SIZE] = "";
    memset(lengthy, 'x', sizeof lengthy - 1);
    test_refusal(scratch_path("no folder/B.h5").text, "No such file");
    test_refusal(lengthy, "longer than");
}

static void begin_with_frames(const char *name)
{
    begin(name, "");
    send_some(0, 2);
    flush();
}

static void test_deleted(void)
{
    begin_with_frames("deleted.h5");
    drain();
    epicsThreadSleep(2.5); /* until no display is due for any other reason */
    unlink(file.text);
    testOk(member_comes_to_say(OWN, "StatusMessage", "deleted") && says("Status", "Warning"),
           "a file that is deleted raises an alarm, even while no frames come");
    send_some(2, 3);
    testOk(flush() && are("frames/FrameId", "1 2 3") && are("collections/row_count", "3") &&
               has_counted(3, 0),
           "it is put back with every frame");
    unlink(file.text);
    member_set(OWN, "ResultsFile=");
    testOk(are("frames/FrameId", "1 2 3"), "also if it is deleted just before it is closed");
    cluster_close();
}

static bool holds_notes(const char *name)
{
    char *text = file_contents(scratch_path("%s", name).text, NULL);
    const bool holds = strcmp(text, "notes") == 0;
    free(text);
    return holds;
}

static void test_replaced(void)
{
    begin_with_frames("replaced.h5");
    rename(scratch_file("theirs", "notes").text, file.text);
    send_some(2, 3);
    file = scratch_path("replaced_0001.h5");
    testOk(flush() && are("frames/FrameId", "1 2 3") && says("ResultsPath", file.text) &&
               says("StatusMessage", "replaced") && holds_notes("replaced.h5"),
           "a file that is replaced is put back beside the one that took its name");
    cluster_close();
}

static void test_overwritten(void)
{
    begin_with_frames("overwritten.h5");
    scratch_file("overwritten.h5", "notes");
    flush();
    send_some(2, 3);
    file = scratch_path("overwritten_0001.h5");
    testOk(flush() && are("frames/FrameId", "3") && are("unwritten", "2") && has_counted(1, 2) &&
               are("frames/model_row", "0") && results_rows(file.text, "models/Distance") == 1 &&
               says("StatusMessage", "overwritten"),
           "the frames of a file that is overwritten count as lost, and a new one takes the rest");
    cluster_close();
    testOk(holds_notes("overwritten.h5"), "what overwrote it is left alone");
}

static void test_folder_gone(void)
{
    const test_path folder = scratch_path("visit");
    mkdir(folder.text, 0777);
    begin_with_frames("visit/a.h5");
    unlink(file.text);
    rmdir(folder.text);
    send_some(2, 3);
    const bool is_flushed = flush();
    member_set(OWN, "ClearStatus=1");
    testOk(!is_flushed && has_counted(0, 3) && says("Status", "Error") &&
               says("StatusMessage", "cannot be put back"),
           "with its folder gone too, no frame counts as written, and the error stays");
    mkdir(folder.text, 0777);
    testOk(flush() && are("frames/FrameId", "1 2 3") && has_counted(3, 0) && are("unwritten", "0"),
           "none is lost if the folder comes back");
    cluster_close();
    unlink(file.text);
    rmdir(folder.text);
}

static void gather_frame(void)
{
    next_id++;
    member_send(WORKER, picture, next_id, 1000 + 0.001 * next_id);
    jf_analyser_drain(cluster_fixture[WORKER].analyser);
    member_comes_to(OWN, "GatherFrames", next_id);
}

static void test_gathered(void)
{
    next_id = 0;
    cluster_open(&on_cpu, GEOMETRY "GatherWait=0.05 SpotMinPixels=2");
    member_set(OWN, "GatherWorkers=W1:");
    member_comes_to(OWN, "GatherWorkersUp", 1);
    set_path("GatherFile", "gathered.h5");
    gather_frame();
    member_set(WORKER, "Distance=180 SpotMinPixels=4");
    gather_frame();
    flush();
    testOk(are("collections/row_count", "2") && are("frames/model_row", "0 1") &&
               are("models/Distance", "100 180") && are("models/sources/Distance", "PVs Worker") &&
               are("models/AxisX", "1 nan") && are("settings/SpotMinPixels", "2 4") &&
               versions_give_rows(2),
           "GatherFile has what the worker used, where that is not what the gatherer has");
    const bool is_taken = member_try(OWN, "GatherFile", scratch_path("no/b.h5").text);
    gather_frame();
    member_set(OWN, "ClearStatus=1");
    testOk(!is_taken && says("GatherFile", "") && are("frames/FrameId", "1 2") &&
               says("Status", "Error") && says("StatusMessage", "GatherFile"),
           "a refused GatherFile ends the earlier one, and its alarm stays");
    cluster_close();
}

static void test_program(void)
{
    enter_scratch_folder();
    jfanalyse("simulate", "--out=s", "Width=64", "Height=64", "Gaps=Disable", "Frames=5",
              "ScanStart=20", "ScanStep=0.5");
    jfanalyse("run", "s/frames.h5", "Distance=77", "SpotMinPixels=4", "--frames=2:", "--out=r");
    file = scratch_path("r/results.h5");
    testOk(are("frames/ImageNumber", "2 3 4") && are("collections/planned", "3") &&
               are("collections/first_image", "2") && are("collections/missing", "0") &&
               are("collections/ended", "Yes") && are("models/Distance", "77") &&
               are("models/sources/Distance", "PVs") && are("models/ScanStart", "20") &&
               are("models/sources/ScanStart", "HeaderFile") && are("settings/SpotMinPixels", "4"),
           "jfanalyse's results.h5 describes itself too");
}

MAIN(test_results_file)
{
    testPlan(33);
    jf_h5_silence();
    picture = flat_frame(JF_UINT16, 64, 64, 1);
    test_three_collections();
    test_every_setting();
    test_changes_under_way();
    test_slow_frames();
    test_doubt();
    test_long_doubt();
    test_doubt_of_parts();
    test_rows();
    test_refusals();
    test_deleted();
    test_replaced();
    test_overwritten();
    test_folder_gone();
    test_gathered();
    test_program();
    frame_free(picture);
    return testDone();
}
