/* Random collections through the real drivers: shots, sweeps and grids, with aborts, lost images,
 * counter resets, new distances and overload. JF_TEST_SEED draws others. */
#include <stdlib.h>
#include <string.h>
#include <testMain.h>

#include "detectors/scans.h"
#include "support/ioc/usage.h"
#include "support/results.h"
#include "support/scenes.h"

enum { COLUMNS = 6, ROWS = 4, CELLS = COLUMNS * ROWS, MOST_LOST = 3, SERIES_KEPT = 256 };

/* What the detector did. */
typedef struct series {
    int images, taken;
    uint32_t lost[MOST_LOST];
    size_t lost_count;
    double start, step;
    bool loses_unseen;
} series;

typedef struct session {
    driver_kind driver;
    jf_random random;
    double distance;
    series played[SERIES_KEPT];
    uint32_t first_series;
    int collections, grids, unknown, wrong_answers, unknown_though_clean, wrong_states;
    int frames, dropped, misplaced, wrong_angles;
} session;

static bool is_lost(const series *own, uint32_t image)
{
    for (size_t i = 0; i < own->lost_count; i++)
        if (own->lost[i] == image)
            return true;
    return false;
}

/* camserver loses nothing: a file that does not come ends the series. */
static void choose_mishaps(session *own, series *next)
{
    if (next->images > 2 && one_in(&own->random, own->driver == AD_EIGER ? 8 : 25)) {
        next->taken = random_whole(&own->random, 1, next->images - 1);
    } else if (own->driver == AD_EIGER && next->images > MOST_LOST && one_in(&own->random, 5)) {
        const bool has_stamps =
            pv_get("cam1:StreamAsTSSource_RBV") == 1 && pv_get("cam1:StreamVersion_RBV") == 1;
        next->lost_count = (size_t)random_whole(&own->random, 1, MOST_LOST);
        for (size_t i = 0; i < next->lost_count; i++)
            next->lost[i] = (uint32_t)random_whole(&own->random, 0, next->images - 1);
        next->loses_unseen =
            !has_stamps || is_lost(next, 0) || is_lost(next, (uint32_t)next->images - 1);
    }
}

static void play(session *own, const series *next)
{
    const bool resets_counter = next->taken == next->images && one_in(&own->random, 8);
    own->played[(mock_series() + 1) % SERIES_KEPT] = *next;
    scans_write_scan(own->driver, next->start, next->step);
    pv_set("cam1:NumImages=%d", next->images);
    mock_lose(next->lost, next->lost_count);
    if (resets_counter || next->taken < next->images)
        mock_hold_before((uint32_t)(resets_counter ? next->images / 2 : next->taken));
    driver_start();
    if (resets_counter || next->taken < next->images)
        mock_await_hold();
    if (resets_counter) {
        pv_set("cam1:ArrayCounter=0");
        mock_release();
    }
    (next->taken < next->images ? driver_abort : driver_await_end)();
}

/* Returns whether all its images came. */
static bool collect(session *own, int images, double step)
{
    series next = {images, images, .start = random_whole(&own->random, -180, 180), .step = step};
    choose_mishaps(own, &next);
    play(own, &next);
    own->collections++;
    const bool has_alarm = pv_get("Ana1:Status_RBV") == 2;
    if (has_alarm != next.loses_unseen || pv_get("Ana1:Distance_RBV") != own->distance ||
        (next.loses_unseen && pv_get("Ana1:ImageNumber_RBV") != -1 &&
         pv_get("Ana1:NumDropped_RBV") == 0)) {
        testDiag("series %u took %d of %d and lost %zu%s; image %g at %g mm: %s", mock_series(),
                 next.taken, images, next.lost_count, next.loses_unseen ? " unseen" : "",
                 pv_get("Ana1:ImageNumber_RBV"), pv_get("Ana1:Distance_RBV"),
                 pv_text("Ana1:StatusMessage_RBV").text);
        own->wrong_states++;
    }
    return next.taken == images && next.lost_count == 0;
}

/* A hole beside the crystal takes its neighbours' mean, which moves the centre within its cell. */
static void judge_grid(session *own, int crystal, bool is_clean)
{
    const pv_string status = pv_text("Ana1:GridStatus_RBV");
    const bool is_unknown = strcmp(status.text, "Unknown") == 0;
    const int column = crystal % COLUMNS, row = crystal / COLUMNS;
    const double miss =
        fmax(fabs(pv_get("Ana1:GridBestX_RBV") - column), fabs(pv_get("Ana1:GridBestY_RBV") - row));
    const bool is_right = crystal == NO_CRYSTAL ? strcmp(status.text, "NoCrystal") == 0
                          : is_clean            ? miss == 0
                                                : miss < 0.5;
    own->grids++;
    own->unknown += is_unknown;
    own->wrong_answers += !is_unknown && !is_right;
    own->unknown_though_clean += is_unknown && is_clean;
    if (!is_right && (!is_unknown || is_clean))
        testDiag("series %u, crystal in cell %d: %s", mock_series(), crystal,
                 pv_text("Ana1:GridMessage_RBV").text);
}

static void scan_grid(session *own)
{
    const int crystal = random_whole(&own->random, NO_CRYSTAL - 3, CELLS - 1);
    const int images = one_in(&own->random, 10) ? CELLS + ROWS : CELLS;
    scans_put_crystal(JF_MAX(crystal, NO_CRYSTAL));
    pv_set("Ana1:RunArm=1");
    if (one_in(&own->random, 4))
        collect(own, 1, 0.5);
    bool is_whole = collect(own, images, 0);
    if (!is_whole && pv_get("Ana1:RunActive_RBV") == 1 && one_in(&own->random, 2) &&
        own->played[mock_series() % SERIES_KEPT].lost_count == 0)
        is_whole = collect(own, images, 0);
    pv_set("Ana1:RunStop=1 RunWait=1");
    judge_grid(own, JF_MAX(crystal, NO_CRYSTAL),
               is_whole && images == CELLS && pv_get("Ana1:NumDropped_RBV") == 0);
    scans_put_crystal(NO_CRYSTAL);
}

static void change_conditions(session *own)
{
    const bool overloads = one_in(&own->random, 5);
    if (one_in(&own->random, 3))
        scans_write_geometry(own->driver, own->distance = 250 * random_whole(&own->random, 1, 3));
    if (own->driver == AD_EIGER) {
        eiger_use(one_in(&own->random, 3) ? EIGER_STREAM : EIGER_STREAM2);
        pv_set("cam1:StreamAsTSSource=%d", !one_in(&own->random, 4));
    }
    pv_set("cam1:AcquireTime=0.000009 AcquirePeriod=%g Ana1:QueueSize=%d HoldMemory=%d "
           "ResetCounters=1",
           overloads ? 1e-5 : 1e-3, overloads ? 1 : 64,
           overloads && one_in(&own->random, 2) ? 0 : 1000);
}

static uint32_t next_image(const series *own, uint32_t image)
{
    while (is_lost(own, image))
        image++;
    return image;
}

/* An angle leaves before an unseen loss can be known. The results file then withdraws it, and the
 * writer's own file shows by its numbers that the series fell short. */
static bool has_right_angle(const series *truth, uint32_t image, const written_frame *sent,
                            double recorded)
{
    const bool is_right = fabs(sent->angle - truth->start - truth->step * (image + 0.5)) < 1e-9;
    if (!truth->loses_unseen)
        return is_right && recorded == sent->angle;
    bool follows_loss = false;
    for (size_t i = 0; i < truth->lost_count; i++)
        follows_loss |= truth->lost[i] < image;
    return isnan(recorded) && (is_right || follows_loss) && sent->number + 1 < sent->planned;
}

static void check_files(session *own, const char *results)
{
    size_t count, at = 0;
    written_frame *frames = scans_read_file(&count);
    for (uint32_t number = own->first_series; number <= mock_series(); number++) {
        const series *truth = &own->played[number % SERIES_KEPT];
        for (uint32_t image = 0; (image = next_image(truth, image)) < (uint32_t)truth->taken;
             image++, at++) {
            const written_frame *frame = at < count ? &frames[at] : &(written_frame){0};
            own->misplaced += frame->series != number % SERIES_KEPT || frame->image != image;
            own->wrong_angles +=
                !has_right_angle(truth, image, frame, results_number(results, "frames/Angle", at));
            own->dropped += frame->status == JF_FRAME_DROPPED;
        }
    }
    own->misplaced += at != count || results_rows(results, "frames/Angle") != (long)count;
    own->frames += (int)count;
    free(frames);
}

static void play_some(session *own, int collections)
{
    static int files;
    const test_path results = scratch_path("results%d.h5", files++);
    own->first_series = mock_series() + 1;
    pv_set("Ana1:ResultsFile=%s", results.text);
    writer_start("HDF1");
    for (const int end = own->collections + collections; own->collections < end;) {
        change_conditions(own);
        if (one_in(&own->random, 2))
            scan_grid(own);
        else
            collect(own, one_in(&own->random, 3) ? 1 : random_whole(&own->random, 2, 60),
                    0.25 * random_whole(&own->random, -2, 4));
    }
    pv_set("Ana1:ResultsFile=");
    check_files(own, results.text);
}

static void test_driver(driver_kind driver, queued_plugin between, int collections)
{
    static session own;
    own = (session){driver, round_random((int)(2 * driver + between)), .distance = 250};
    driver_ioc_start(&(driver_ioc){driver, small_detector, .between = between});
    scans_put_crystal(NO_CRYSTAL);
    scans_write_geometry(driver, own.distance);
    pv_set("Ana1:RunMode=Grid GridSizeX=%d GridSizeY=%d", COLUMNS, ROWS);
    while (own.collections < rounds(collections))
        play_some(&own, JF_MIN(rounds(collections), 50));
    testOk(own.misplaced == 0,
           "%d collections: the writer has all %d frames in order, %d unanalysed", own.collections,
           own.frames, own.dropped);
    testOk(own.wrong_angles == 0, "%d have a wrong angle", own.wrong_angles);
    testOk(own.wrong_states == 0,
           "each has its distance, and an alarm just if it lost images unseen");
    testOk(own.wrong_answers == 0 && own.unknown_though_clean == 0 && own.unknown < own.grids,
           "of %d grids %d are Unknown, %d of them clean ones, and %d are wrong", own.grids,
           own.unknown, own.unknown_though_clean, own.wrong_answers);
    testOk(driver_ioc_stop(), "the IOC exits cleanly");
}

MAIN(test_driver_random)
{
    testPlan(with_driver(AD_EIGER, 10) + with_driver(AD_PILATUS, 5));
    forgo_real_time();
    if (have_driver(AD_EIGER)) {
        test_driver(AD_EIGER, NO_PLUGIN, 200);
        test_driver(AD_EIGER, QUEUED_CODEC, 50);
    }
    if (have_driver(AD_PILATUS))
        test_driver(AD_PILATUS, NO_PLUGIN, 50);
    return testDone();
}
