/* Three stand-alone IOCs share the frames of a real areaDetector IOC, and are gathered. */
#include <epicsUnitTest.h>
#include <hdf5.h>
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <testMain.h>

#include "features/all.h"
#include "features/stages/stages.h"
#include "support/contents.h"
#include "support/ioc/cluster.h"
#include "support/ioc/usage.h"

#define SMALL "Width=400 Height=400 Gaps=Disable DMin=2.5 Background=0.5"
#define GRID SMALL " Mode=Grid HotClusters=3"
#define GRID_RUN "RunMode=Grid GridSizeX=20 GridSizeY=12 RunPlaceAttribute="
#define SERIAL SMALL " Mode=Serial Frames=60 LaserPeriod=5 HitFraction=0.6"
#define ROTATION SMALL " Frames=30"
enum { WORKERS = 3, CELLS = 20 * 12, SERIAL_FRAMES = 60, ROTATION_FRAMES = 30 };
enum { LONGEST_LIST = 1 << 16 };

/* Worker 1 both works and gathers; the plugin only gathers. */
static const char *const gatherers[] = {"W1-Ana1:", "Ana1:"};

typedef struct list {
    size_t count;
    double values[LONGEST_LIST];
} list;

/* What one worker gives when it takes every frame. */
typedef struct expectation {
    const char *const *names; /* of PVs, scalar or not; NULL ends them */
    list *lists;
    test_path file;
} expectation;

static void read_pv(const char *prefix, const char *name, list *read)
{
    char full_name[128];
    snprintf(full_name, sizeof full_name, "%s%s_RBV", prefix, name);
    if (jf_param_find(&jf_analyser_table, name, &(jf_error){{0}})->role == JF_LIST)
        read->count = pv_list(full_name, read->values, LONGEST_LIST);
    else
        read->count = 1, read->values[0] = pv_get(full_name);
}

static double read_number(const char *prefix, const char *name)
{
    static list read;
    read_pv(prefix, name, &read);
    return read.values[0];
}

static bool are_equal(const list *one, const list *other)
{
    for (size_t i = 0; i < JF_MIN(one->count, other->count); i++)
        if (one->values[i] != other->values[i] &&
            !(isnan(one->values[i]) && isnan(other->values[i])))
            return false;
    return one->count == other->count;
}

static bool pvs_agree(const expectation *expected, const char *prefix)
{
    static list read;
    for (size_t i = 0; expected->names[i]; i++) {
        read_pv(prefix, expected->names[i], &read);
        if (read.count == 0 || !are_equal(&read, &expected->lists[i])) {
            testDiag("%s%s begins with %g, not %g", prefix, expected->names[i], read.values[0],
                     expected->lists[i].values[0]);
            return false;
        }
    }
    return true;
}

static bool read_column(const char *file_name, const char *group, const char *name, list *read)
{
    char path[128];
    snprintf(path, sizeof path, "/entry_1/%s/%s", group, name);
    const hid_t file = H5Fopen(file_name, H5F_ACC_RDONLY, H5P_DEFAULT);
    const hid_t data = H5Dopen2(file, path, H5P_DEFAULT), space = H5Dget_space(data);
    read->count = (size_t)H5Sget_simple_extent_npoints(space);
    const bool ok =
        read->count > 0 && read->count <= LONGEST_LIST &&
        H5Dread(data, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, read->values) >= 0;
    H5Sclose(space);
    H5Dclose(data);
    H5Fclose(file);
    return ok;
}

static bool columns_agree(const char *one, const char *other, const char *group, const char *name)
{
    static list first, second;
    const bool agree = read_column(one, group, name, &first) &&
                       read_column(other, group, name, &second) && are_equal(&first, &second);
    if (!agree)
        testDiag("%s/%s differs: %zu and %zu rows", group, name, first.count, second.count);
    return agree;
}

/* Each IOC numbers its own settings, and reports the defects that it has found so far. */
static bool belongs_to_frame_alone(const jf_param *row)
{
    const size_t defects = offsetof(jf_scalars, defects);
    return row->role == JF_RESULT && !strstr(row->name, "Version") &&
           (row->offset < defects || row->offset >= defects + sizeof(jf_defect_counts));
}

static bool files_agree(const char *one, const char *other)
{
    const jf_param *row;
    bool agree = columns_agree(one, other, "spots", "row_count");
    for (size_t i = 0; (row = jf_param_at(&jf_analyser_table, i)) != NULL; i++)
        agree &= !belongs_to_frame_alone(row) || strcmp(row->name, "Collection") == 0 ||
                 columns_agree(one, other, "frames", row->name);
    for (size_t i = 0; i < jf_spot_format.column_count; i++)
        agree &= columns_agree(one, other, "spots", jf_spot_format.columns[i]);
    return agree;
}

static void set_everywhere(const char *settings)
{
    pv_set("Ana1:%s", settings);
    for (int worker = 1; worker <= WORKERS; worker++)
        worker_set(worker, "Ana1:%s", settings);
}

static void set_up(const char *scene, const char *settings)
{
    char files[3 * JF_TEXT_SIZE];
    replay_simulation(scene);
    snprintf(files, sizeof files, "ModelFile=%s MaskFile=%s", scratch_path("model.expt").text,
             scratch_path("mask.h5").text);
    set_everywhere(files);
    set_everywhere(settings);
}

static void play_series(void)
{
    pv_set("cam1:ArrayCounter=0 NumImages=0 Acquire=1");
}

static expectation run_on_one_worker(const char *name, const char *const *pvs)
{
    expectation expected = {pvs, must_allocate(16 * sizeof(list)), scratch_path("%s.h5", name)};
    worker_set(2, "pva1:PvEnable=Disable");
    worker_set(3, "pva1:PvEnable=Disable");
    worker_subscribe(1, "");
    pv_set("Ana1:GatherWorkers=");
    worker_set(1, "Ana1:GatherWorkers= HotReset=1 ResultsFile=%s RunArm=1", expected.file.text);
    play_series();
    worker_set(1, "Ana1:RunWait=1 ResultsFile= HotApply=1");
    for (size_t i = 0; pvs[i]; i++)
        read_pv("W1-Ana1:", pvs[i], &expected.lists[i]);
    return expected;
}

/* Both gatherers get the same list, in which worker 1 finds itself. */
static void share_and_arm(void)
{
    set_everywhere("HotReset=1 ResetCounters=1");
    for (int worker = 1; worker <= WORKERS; worker++)
        worker_subscribe(worker, "crew");
    pv_set("W1-Ana1:GatherWorkers=JF:W1-Ana1:,JF:W2-Ana1:,JF:W3-Ana1:Share");
    if (!pv_put("Ana1:GatherWorkers", "JF:W1-Ana1: JF:W2-Ana1:; JF:W3-Ana1:") ||
        !pv_reaches("Ana1:GatherWorkersUp_RBV", WORKERS) ||
        !pv_reaches("W1-Ana1:GatherWorkersUp_RBV", WORKERS))
        testAbort("%s", pv_text("Ana1:GatherMessage_RBV").text);
    pv_set("Ana1:RunArm=1 W1-Ana1:RunArm=1");
}

static void check_against_one_worker(const char *name, const char *const *pvs, int frames)
{
    const expectation expected = run_on_one_worker(name, pvs);
    share_and_arm();
    for (size_t i = 0; i < JF_COUNT(gatherers); i++)
        pv_set("%sGatherFile=%s", gatherers[i], scratch_path("%s%zu.h5", name, i).text);
    play_series();
    for (size_t i = 0; i < JF_COUNT(gatherers); i++) {
        pv_set("%sRunWait=1 GatherFile= GatherFold=1", gatherers[i]);
        testOk(pvs_agree(&expected, gatherers[i]) &&
                   read_number(gatherers[i], "GatherFrames") == frames &&
                   read_number(gatherers[i], "GatherFolded") == frames &&
                   read_number(gatherers[i], "GatherMissing") == 0,
               "%s: %s has one worker's answers, from all %d frames", name, gatherers[i], frames);
        testOk(files_agree(expected.file.text, scratch_path("%s%zu.h5", name, i).text),
               "%s: and every frame's results and spots, in order", name);
    }
    bool is_even = true;
    for (int worker = 1; worker <= WORKERS; worker++)
        is_even &= worker_get(worker, "Ana1:NumAnalysed_RBV") * WORKERS == frames &&
                   worker_get(worker, "pva1:OverrunCounter_RBV") == 0;
    testOk(is_even, "%s: each worker analysed a third, with no overrun", name);
    free(expected.lists);
}

static void test_grid(void)
{
    static const char *const pvs[] = {
        "GridMap", "CrystalCellX", "CrystalCellY",  "RunHits", "RunState",
        "DefectX", "DefectY",      "DefectVerdict", "NumHot",  NULL};
    set_up(GRID, GRID_RUN);
    check_against_one_worker("grid", pvs, CELLS);
    testOk(pv_get("Ana1:NumHot_RBV") >= 10 && pv_get("Ana1:NumCrystals_RBV") == 2,
           "those answers are the planted crystals and hot pixels");
}

static void test_compressed_serial(void)
{
    static const char *const pvs[] = {"SerialHitsOn",  "SerialHitsOff", "SerialFramesOn",
                                      "SerialHitRate", "PowderSpots",   "RunAnalysed",
                                      "SerialIndexed", "SerialCellA",   NULL};
    set_up(
        SERIAL,
        "RunMode=Serial RunFrames=60 SerialSplitAttribute=ReplayLaser IndexMode=KnownCell CellA=68 "
        "CellB=79 CellC=91 CellAlpha=90 CellBeta=90 CellGamma=90");
    pv_set("cam1:ReplayCodec=BSLZ4");
    check_against_one_worker("serial", pvs, SERIAL_FRAMES);
    testOk(pv_get("Ana1:SerialFramesOn_RBV") * 2 == SERIAL_FRAMES &&
               pv_get("Ana1:SerialIndexed_RBV") > 10,
           "the frames came compressed, with their attributes, and were indexed");
    set_everywhere("IndexMode=Off");
    pv_set("cam1:ReplayCodec=None");
}

static void test_rotation(void)
{
    static const char *const pvs[] = {"RunAnalysed", "RunHits", NULL};
    set_up(ROTATION, "RunMode=Rotation RunFrames=30 PredictEnable=Enable IntegrateEnable=Enable");
    testOk(pv_comes_to_say("W2-Ana1:StatusMessage_RBV", "set ScanFirstId or AngleAttribute"),
           "a worker says that it cannot count angles in its share");
    set_everywhere("ScanFirstId=1");
    check_against_one_worker("rotation", pvs, ROTATION_FRAMES);
    testOk(worker_get(3, "Ana1:MatchFraction_RBV") > 0.8, "with ScanFirstId its predictions match");
    worker_set(3, "Ana1:SpotMinPixels=5");
    testOk(pv_comes_to_say("Ana1:StatusMessage_RBV", "SpotMinPixels is not the same in JF:W3-"),
           "a worker that is set up otherwise is named");
    set_everywhere("SpotMinPixels=0 IntegrateEnable=Disable");
}

static bool holes_are_the_only_difference(const list *whole, const char *prefix, double lost)
{
    static list map;
    double holes = 0, others = 0;
    read_pv(prefix, "GridMap", &map);
    for (size_t i = 0; i < map.count; i++) {
        holes += map.values[i] == -1;
        others += map.values[i] == whole->values[i];
    }
    return holes == lost && holes + others == CELLS && read_number(prefix, "RunMissing") == lost &&
           read_number(prefix, "GatherMissing") == lost &&
           read_number(prefix, "RunAnalysed") == CELLS - lost;
}

/* It is stopped first, so that it dies with frames that no one else gets. */
static void test_killed_worker(void)
{
    static list whole;
    set_up(SMALL " Mode=Grid", GRID_RUN);
    share_and_arm();
    play_series();
    pv_set("Ana1:RunWait=1");
    read_pv("Ana1:", "GridMap", &whole);

    share_and_arm();
    replay_frames(90);
    pv_reaches("Ana1:GatherFrames_RBV", 90);
    pv_reaches("W1-Ana1:GatherFrames_RBV", 90);
    worker_signal(3, SIGSTOP);
    pv_set("cam1:FirstFrame=90");
    replay_frames(30);
    worker_signal(3, SIGKILL);
    pv_set("cam1:FirstFrame=120 AcquirePeriod=0.01");
    replay_frames(CELLS - 120);
    pv_set("cam1:FirstFrame=0 AcquirePeriod=0 Ana1:RunWait=1 W1-Ana1:RunWait=1");
    const double lost =
        CELLS - 30 - worker_get(1, "Ana1:NumAnalysed_RBV") - worker_get(2, "Ana1:NumAnalysed_RBV");
    testOk(lost >= 10 && lost < 40, "a killed worker costs %.0f frames; the others go on", lost);
    for (size_t i = 0; i < JF_COUNT(gatherers); i++)
        testOk(holes_are_the_only_difference(&whole, gatherers[i], lost),
               "%s shows just those as holes", gatherers[i]);
    testOk(pv_says("Ana1:RunState_RBV", "Incomplete") && pv_says("Ana1:Status_RBV", "Warning") &&
               pv_says("Ana1:StatusMessage_RBV", "2 of 3 workers answer. JF:W3-Ana1: does not"),
           "and the operator is told which worker is gone");
}

static void test_worker_returns(void)
{
    pv_close(); /* new searches find it sooner */
    pv_open();
    worker_join(3);
    set_up(SMALL " Mode=Grid", GRID_RUN);
    share_and_arm();
    play_series();
    pv_set("Ana1:RunWait=1");
    testOk(pv_says("Ana1:RunState_RBV", "Complete") && pv_says("Ana1:Status_RBV", "OK") &&
               pv_get("Ana1:RunRepeated_RBV") + pv_get("Ana1:RunStray_RBV") == 0 &&
               worker_get(3, "pva1:OldCounter_RBV") == 1 &&
               worker_get(3, "Ana1:NumOffered_RBV") * WORKERS == CELLS,
           "a worker that returns takes its share again, and not the old frame");
}

/* The answer as RunWait returns, while the detector may still be running. */
static bool grid_says(int columns, bool has_test_shot, const char *words)
{
    pv_set("Ana1:GridSizeX=%d RunArm=1", columns);
    if (has_test_shot)
        replay_frames(1);
    pv_set("cam1:NumImages=0");
    pv_send("cam1:Acquire", 1);
    pv_set("Ana1:RunWait=1");
    const bool says = pv_says("Ana1:GridMessage_RBV", words);
    pv_await_end("cam1:AcquireBusy");
    pv_reaches("W1-Ana1:FrameId_RBV", pv_get("cam1:ArrayCounter_RBV") - WORKERS);
    return says;
}

static void test_misfits(void)
{
    pv_set("cam1:AcquirePeriod=0.01 Ana1:RunTimeout=2");
    testOk(grid_says(19, false, "Unknown") && grid_says(20, true, "Unknown"),
           "with only ids, a grid that is too small or follows a test shot is Unknown");
    pv_set("Pva1:NDArrayPort=ANA1");
    testOk(grid_says(19, false, "takes 240 images") && grid_says(21, false, "took 240 images"),
           "with the plugin in front, a grid of the wrong size is too");
    testOk(grid_says(20, true, "2 crystals"), "and a test shot does no harm");
    pv_set("Pva1:NDArrayPort=CAM1 cam1:AcquirePeriod=0 Ana1:RunTimeout=60");
}

/* One worker at a time, so that the server's group never loses its last member. */
static void test_blocks(void)
{
    enum { BLOCK = 4 };
    for (int worker = 1; worker <= WORKERS; worker++) {
        worker_set(worker, "pva1:PvBlock=%d PvTrigger=timeStamp", BLOCK);
        worker_subscribe(worker, "crew");
    }
    set_everywhere("ResetCounters=1");
    replay_frames(BLOCK);
    const bool is_gathered = pv_comes_to_equal("Ana1:GatherFrames_RBV", BLOCK);
    testOk(is_gathered && pv_comes_to_equal("W1-Ana1:NumOffered_RBV", BLOCK),
           "PvBlock takes effect in a group that is running");
}

static void test_gatherer_that_sees_all(void)
{
    enum { FRAMES = 24 };
    pv_set("Ana1:EnableCallbacks=1 BlockingCallbacks=1 ResetCounters=1 ClearStatus=1");
    replay_frames(FRAMES);
    testOk(pv_comes_to_equal("Ana1:GatherRepeated_RBV", FRAMES) &&
               pv_get("Ana1:GatherFrames_RBV") == FRAMES &&
               pv_says("Ana1:GatherMessage_RBV", "analysed twice"),
           "a plugin that also analyses the workers' frames counts each once, and says so");
    pv_set("Ana1:EnableCallbacks=0");
}

static void test_exit_mid_run(void)
{
    share_and_arm();
    pv_set("cam1:ImageMode=Continuous AcquirePeriod=0.02");
    pv_send("cam1:Acquire", 1);
    pv_reaches("Ana1:GatherFrames_RBV", 20);
    pv_send("W1-Ana1:GatherFold", 1);
    const bool gatherer_ends = worker_stop(1);
    testOk(gatherer_ends && worker_stop(2) && ioc_stop() && worker_stop(3),
           "gatherers, workers and the detector exit cleanly in mid-run");
}

MAIN(test_cluster)
{
    testPlan(with_plugin(31));
    if (!have_ioc(PLUGIN_IOC))
        return testDone();
    ioc_plan_workers(WORKERS);
    detector_start();
    for (int worker = 1; worker <= WORKERS; worker++)
        worker_join(worker);
    set_everywhere("HotAutoApply=No HotBlockFrames=0 GatherFoldPeriod=0");
    if (is_sanitized()) /* frames then take longer to reach a worker */
        set_everywhere("GatherWait=3");
    test_grid();
    test_compressed_serial();
    test_rotation();
    test_killed_worker();
    test_worker_returns();
    test_misfits();
    test_blocks();
    test_gatherer_that_sees_all();
    test_exit_mid_run();
    return testDone();
}
