/* Runs, grid scans, the veto, the preview and the spot table, as clients of both IOCs see them. */
#include <epicsUnitTest.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <testMain.h>
#include <unistd.h>

#include "features/preview/picture.h"
#include "support/contents.h"
#include "support/ioc/clients.h"
#include "support/ioc/replay.h"
#include "support/ioc/writers.h"
#include "support/jfanalyse.h"

#define SMALL "Width=400 Height=400 Gaps=Disable DMin=2.5 Background=0.5"
#define SERIAL SMALL " Mode=Serial Frames=40 LaserPeriod=5 HitFraction=0.6"
enum { COLUMNS = 20, ROWS = 12, SERIAL_FRAMES = 40, KEEP_EVERY = 4 };

/* The simulator's, in cells, the better first. */
static const double true_centres[3][2] = {{5.3, 14.6}, {4.2, 7.4}, {7.6, 3.3}};

/* The wait is under way before the first frame is. */
static void run_to_end(void)
{
    pv_set("cam1:NumImages=0 Ana1:RunArm=1");
    pv_send("cam1:Acquire", 1);
    pv_set("Ana1:RunWait=1");
}

static double worst_offset(int axes)
{
    static const char *const lists[] = {"Ana1:CrystalCellX_RBV", "Ana1:CrystalCellY_RBV",
                                        "Ana1:CrystalCellZ_RBV"};
    double worst = 0, found[2];
    for (int axis = 0; axis < axes; axis++) {
        if (pv_list(lists[axis], found, 2) != 2)
            return INFINITY;
        for (int crystal = 0; crystal < 2; crystal++)
            worst = fmax(worst, fabs(found[crystal] - true_centres[axis][crystal]));
    }
    return worst;
}

static double holes_in(const char *map)
{
    double cells[COLUMNS * ROWS], holes = 0;
    const size_t count = pv_list(map, cells, JF_COUNT(cells));
    for (size_t i = 0; i < JF_MIN(count, JF_COUNT(cells)); i++)
        holes += cells[i] == -1;
    return holes;
}

static void test_grid(int second_rows, const char *snake, const char *place)
{
    char scene[JF_TEXT_SIZE];
    snprintf(scene, sizeof scene, SMALL " Mode=Grid HotClusters=3 GridSizeZ=%d GridSnake=%s",
             second_rows, snake);
    replay_simulation(scene);
    pv_set(
        "cam1:LoseFrames=2 Ana1:RunMode=Grid GridSizeX=%d GridSizeY=%d GridSizeZ=%d GridSnake=%s "
        "GridStartX=100 GridStepX=-5 RunPlaceAttribute=%s",
        COLUMNS, ROWS, second_rows, snake, place);
    run_to_end();
    const double offset = worst_offset(second_rows ? 3 : 2);
    testOk(offset < 0.5 && fabs(pv_get("Ana1:GridBestX_RBV") - (100 - 5 * 4.8)) < 2.5,
           "%d-D: when RunWait returns both crystals are ranked rightly, within %.2f cells",
           second_rows ? 3 : 2, offset);
    pv_await_end("cam1:AcquireBusy");
    const double lost = pv_get("cam1:NumLost_RBV");
    testOk(lost > 1 && pv_get("Ana1:RunMissing_RBV") == lost &&
               holes_in("Ana1:GridMap_RBV") + holes_in("Ana1:GridMap2_RBV") == lost &&
               pv_says("Ana1:RunState_RBV", "Incomplete"),
           "the run and its maps say that %.0f frames never came", lost);
    pv_set("cam1:LoseFrames=0");
}

static void test_waiting(void)
{
    pv_set("Ana1:RunMode=Serial RunPlaceAttribute= RunWait=1 RunTimeout=0.3 RunArm=1 RunWait=1");
    testOk(pv_says("Ana1:RunEnd_RBV", "TimedOut") && pv_get("Ana1:RunActive_RBV") == 0,
           "RunWait returns with no run, and after a time-out with no frame");
    pv_set("Ana1:RunTimeout=0 RunArm=1");
    pv_send("Ana1:RunWait", 1);
    pv_set("Ana1:RunStop=1 RunWait=1");
    testOk(pv_says("Ana1:RunEnd_RBV", "Stopped"), "RunStop gets past a wait, and ends it");
}

/* Each frame's spots, and whether it is a hit, when it is played alone. */
static double spots_of[SERIAL_FRAMES];
static bool is_hit[SERIAL_FRAMES];

static void test_split(void)
{
    double hits[2] = {0};
    replay_simulation(SERIAL);
    for (int frame = SERIAL_FRAMES - 1; frame >= 0; frame--) {
        pv_set("cam1:FirstFrame=%d", frame);
        replay_frames(1);
        spots_of[frame] = pv_get("Ana1:NumSpots_RBV");
        is_hit[frame] = spots_of[frame] > 30;
        hits[frame / 5 % 2] += is_hit[frame];
    }
    pv_set("Ana1:RunFrames=%d SerialSplitAttribute=ReplayLaser", SERIAL_FRAMES);
    run_to_end();
    testOk(hits[0] != hits[1] && pv_get("Ana1:SerialHitsOn_RBV") == hits[0] &&
               pv_get("Ana1:SerialHitsOff_RBV") == hits[1] &&
               pv_get("Ana1:SerialFramesOn_RBV") == 20 && pv_says("Ana1:RunState_RBV", "Complete"),
           "the laser's attribute splits the hits into %.0f and %.0f", hits[0], hits[1]);
    pv_await_end("cam1:AcquireBusy");
}

/* What follows a field's name in JSON. Later versions of pvget leave out the quotes. */
static const char *after(const char *text, const char *field)
{
    for (const char *at = text; (at = strpbrk(at, "{,"));) {
        at += 1 + strspn(at + 1, " \"");
        const size_t length = strcspn(at, "\":,");
        const char *colon = at + length + (at[length] == '"');
        if (*colon == ':' && length == strlen(field) && strncmp(at, field, length) == 0)
            return colon + 1;
    }
    return "";
}

static double length_of(const char *array)
{
    double count = 0;
    for (array += strspn(array, " ["); *array && *array != ']';
         array += strspn(array, ", "), count++)
        array += strcspn(array, ",]");
    return count;
}

static bool table_is_whole(int *frame)
{
    static const char *const columns[] = {"x", "y", "intensity", "npix", "d"};
    const char *const arguments[] = {"pvget", "-w", "30", "-M", "json", "JF:Ana1:SpotTable", NULL};
    bool whole = run_program(base_program("pvget").text, arguments) == 0;
    char *text = file_contents(scratch_path("stdout").text, NULL);
    *frame = (int)(strtol(after(text, "frameId"), NULL, 10) + SERIAL_FRAMES - 1) % SERIAL_FRAMES;
    for (size_t i = 0; whole && i < JF_COUNT(columns); i++)
        whole = *after(text, columns[i]) && length_of(after(text, columns[i])) == spots_of[*frame];
    free(text);
    return whole;
}

static void test_spot_table(void)
{
    if (access(base_program("pvget").text, X_OK) != 0) {
        testSkip(1, "this EPICS base has no pvAccess");
        return;
    }
    pv_set("cam1:ArrayCounter=0 ImageMode=Continuous AcquirePeriod=0.01 Ana1:DisplayRate=100 "
           "ResetCounters=1");
    pv_send("cam1:Acquire", 1);
    pv_reaches("Ana1:NumAnalysed_RBV", 1);
    int whole = 0, hits = 0, gets = 0, frame = 0;
    for (; gets < 8 || (hits < 2 && gets < 60); gets++) {
        whole += table_is_whole(&frame);
        hits += is_hit[frame];
    }
    pv_send("cam1:Acquire", 0);
    pv_await_end("cam1:AcquireBusy");
    pv_set("cam1:ImageMode=Multiple AcquirePeriod=0");
    testOk(whole == gets && hits >= 2,
           "while frames play, all columns of %d of %d tables have their own frame's spots", whole,
           gets);
}

static size_t count_in_preview(double value)
{
    static double image[512 * 512];
    const size_t length = pv_list("Ana1:PreviewImage_RBV", image, JF_COUNT(image));
    size_t count = 0;
    for (size_t i = 0; length == JF_COUNT(image) && i < length; i++)
        count += image[i] == value;
    return count;
}

static void test_preview(ioc_kind kind)
{
    int frame = 0;
    while (!is_hit[frame])
        frame++;
    pv_set("Ana1:PreviewEnable=Enable cam1:FirstFrame=%d", frame);
    replay_frames(1);
    const size_t marks = count_in_preview(JF_INK_SPOT);
    testOk(marks > 0 && pv_get("Ana1:PreviewSpots_RBV") == spots_of[frame] &&
               pv_get("Ana1:PreviewWidth_RBV") == 512,
           "the whole preview is served, with its frame's spots marked");
    if (kind == PLUGIN_IOC) {
        pv_set("Ana1:SpotAdaptiveSnr=12 ProcessPlugin=1 ClearStatus=0");
        const double spots = pv_get("Ana1:NumSpots_RBV");
        testOk(spots > 0 && spots < spots_of[frame] && pv_get("Ana1:PreviewSpots_RBV") == spots &&
                   count_in_preview(JF_INK_SPOT) < marks,
               "ProcessPlugin shows that a higher threshold leaves %.0f of %.0f spots", spots,
               spots_of[frame]);
    }
    pv_set("Ana1:SpotAdaptiveSnr=3 PreviewEnable=Disable cam1:FirstFrame=0");
}

/* Whether both files hold just the frames that are `kept`, in order. */
static bool files_hold(const char *settings, const bool kept[SERIAL_FRAMES])
{
    pv_set("cam1:ArrayCounter=0 Ana1:%s ResetCounters=1", settings);
    writer_start("HDF1");
    writer_start("HDFSpots");
    replay_frames(SERIAL_FRAMES);
    writer_stop("HDF1");
    writer_stop("HDFSpots");
    const written frames = read_written_attribute("HDF1", "ReplayFrame");
    const written lists = read_written_attribute("HDFSpots", "JFFrameId");
    size_t count = 0, part = 0;
    bool same = true;
    for (int frame = 0; frame < SERIAL_FRAMES; frame++) {
        const size_t first_part = part;
        while (part < lists.count && lists.values[part] == frame + 1)
            part++;
        same = same && kept[frame] == (part > first_part) &&
               (!kept[frame] || (count < frames.count && frames.values[count++] == frame));
    }
    free(frames.values);
    free(lists.values);
    return same && count == frames.count &&
           pv_get("Ana1:NumVetoed_RBV") == (double)(SERIAL_FRAMES - count);
}

static void test_veto(void)
{
    bool all[SERIAL_FRAMES], kept[SERIAL_FRAMES];
    int blanks = 0;
    for (int frame = 0; frame < SERIAL_FRAMES; frame++) {
        all[frame] = true;
        kept[frame] = is_hit[frame] || ++blanks % KEEP_EVERY == 0;
    }
    testOk(files_hold("VetoKeepEvery=4", all), "the veto is off by default");
    pv_set("Ana1:DisorderedArrays=0");
    testOk(blanks > 2 * KEEP_EVERY && files_hold("VetoEnable=Enable", kept),
           "with it the files hold just the hits and every fourth of %d blanks", blanks);
    testOk(pv_get("Ana1:DisorderedArrays_RBV") <= 1, "its gaps do not count as disorder");
    testOk(files_hold("MinCallbackTime=1e9", all), "frames that were skipped are all kept");
    testOk(files_hold("MinCallbackTime=0 SpotDMin=9 SpotDMax=3", all), "so are refused ones");
}

static void run_suite(ioc_kind kind)
{
    if (!have_ioc(kind))
        return;
    testDiag("the %s IOC", kind == PLUGIN_IOC ? "plugin's" : "stand-alone");
    ioc_start(kind, "");
    pv_set("Ana1:PredictEnable=Disable");
    test_grid(0, "Yes", "");
    test_grid(ROWS, "No", "ReplayFrame");
    pv_set("Ana1:HotEnable=Disable");
    test_waiting();
    test_split();
    test_spot_table();
    test_preview(kind);
    if (kind == PLUGIN_IOC)
        test_veto();
    pv_set("Ana1:RunArm=1");
    pv_send("Ana1:RunWait", 1);
    testOk(ioc_stop(), "the IOC exits cleanly, though a wait is open");
}

MAIN(test_ioc_runs)
{
    testPlan(10 + with_plugin(16));
    run_suite(STANDALONE_IOC);
    run_suite(PLUGIN_IOC);
    return testDone();
}
