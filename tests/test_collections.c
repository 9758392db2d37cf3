/* The rules of collections, behind drivers that the test acts itself. */
#include <epicsThread.h>
#include <stdlib.h>
#include <string.h>
#include <testMain.h>

#include "support/acted_driver.h"
#include "support/files.h"
#include "support/jfanalyse.h"

#define GRID "RunMode=Grid GridSizeX=6 GridSizeY=4 RunTimeout=0 RunLateTimeout=0"
#define BIT(n) (UINT64_C(1) << (n))
enum { COLUMNS = 6, CELLS = 24, CRYSTAL_X = 4, CRYSTAL_Y = 2, CRYSTAL = 16 };

static const char *const kinds[] = {"ADSimDetector", "ADEiger", "ADPilatus", "slsDetector"};

/* Whether the latest acquisition's arrays are just these images, at their angles. */
static bool has_images(const acted_driver *own, const char *numbers, double start, double step)
{
    int count = 0;
    for (char *rest; *numbers; numbers = rest, count++) {
        const long number = strtol(numbers, &rest, 10);
        const jf_scalars *seen = &own->out[count];
        const bool has_angle =
            number < 0 ? isnan(seen->angle)
                       : fabs(seen->angle - start - step * ((double)number + 0.5)) < 1e-9;
        if (seen->image_number == number && has_angle && seen->collection == own->out->collection)
            continue;
        testDiag("array %d is image %d, at %g", count, seen->image_number, seen->angle);
        return false;
    }
    return count == own->out_count;
}

static void use_time_stamps(acted_driver *own)
{
    acted_set(own, JF_EIGER_STREAM_VERSION, 1);
    acted_set(own, JF_EIGER_STREAM_STAMPS, 1);
}

static void test_sweeps(rig *bench)
{
    for (jf_driver_kind kind = 0; kind < JF_COUNT(kinds); kind++) {
        acted_driver *own = acted_open(bench, kind, "ScanStart=10 ScanStep=2");
        acted_acquire(own, (acted_series){.images = 1});
        bool right = has_images(own, "0", 10, 2);
        for (int sweep = 2; sweep <= 3; sweep++) {
            acted_acquire(own, (acted_series){4, .triggers = sweep - 1, .resets_ids_at = sweep});
            right &= has_images(own, "0 1 2 3", 10, 2) && own->out->collection == sweep;
        }
        acted_acquire(own, (acted_series){9, .stops_after = 2});
        acted_acquire(own, (acted_series){.images = 3});
        check(bench,
              right && has_images(own, "0 1 2", 10, 2) && beamline_says(own->line, "Status", "OK"),
              "%s: shots, sweeps, triggers, a counter's reset and an abort each count from 0",
              kinds[kind]);
        acted_close(own);
    }
}

static bool finds_crystal(acted_driver *own)
{
    desk_set(&own->line->desk, "RunStop=1");
    return beamline_says(own->line, "GridMessage", "1 crystal") &&
           beamline_number(own->line, "GridBestX") == CRYSTAL_X &&
           beamline_number(own->line, "GridBestY") == CRYSTAL_Y;
}

static bool is_unknown(beamline *line, const char *cause)
{
    desk_set(&line->desk, "RunStop=1");
    return beamline_says(line, "GridStatus", "Unknown") &&
           beamline_says(line, "GridMessage", cause) && isnan(beamline_number(line, "GridBestX")) &&
           beamline_number(line, "NumCrystals") == 0;
}

static void scan(acted_driver *own, acted_series series)
{
    own->hit_image = CRYSTAL;
    desk_set(&own->line->desk, "RunArm=1");
    acted_acquire(own, series);
}

static void test_thresholds(rig *bench)
{
    acted_driver *own = acted_open(bench, JF_AD_EIGER, GRID " ScanStep=2");
    own->thresholds = 2;
    acted_set(own, JF_EIGER_STREAM_VERSION, 1);
    acted_acquire(own, (acted_series){.images = 3});
    check(bench,
          has_images(own, "0 0 1 1 2 2", 0, 2) && own->out[2].status == JF_FRAME_OK &&
              own->out[3].status == JF_FRAME_SKIPPED,
          "two thresholds are one image, of which the first is analysed");
    scan(own, (acted_series){.images = CELLS});
    check(bench, finds_crystal(own) && beamline_says(own->line, "RunState", "Complete"),
          "and one cell of a grid");
    acted_close(own);
}

static void test_losses_on_the_stream(rig *bench)
{
    const acted_series lossy = {CELLS, .lost = BIT(1) | BIT(2) | BIT(7)};
    acted_driver *own = acted_open(bench, JF_AD_EIGER, GRID " ScanStep=2");
    scan(own, lossy);
    check(bench,
          is_unknown(own->line, "StreamAsTSSource") &&
              beamline_says(own->line, "Status", "Error") &&
              beamline_number(own->line, "RunMissing") == 3 &&
              isnan(beamline_number(own->line, "Angle")),
          "images that ADEiger loses unseen make the answer Unknown, with an alarm");
    acted_acquire(own, (acted_series){CELLS, .stops_after = 5});
    check(bench, beamline_says(own->line, "Status", "OK"),
          "that loss is not held against the next series, which is aborted");
    use_time_stamps(own);
    scan(own, lossy);
    check(bench, finds_crystal(own) && beamline_says(own->line, "Status", "OK"),
          "the detector's time stamps put the others in their places");
    scan(own, (acted_series){CELLS, .triggers = 4, .lost = BIT(1) | BIT(8)});
    check(bench, finds_crystal(own), "also with a trigger for each row");
    scan(own, (acted_series){CELLS, .triggers = 4, .lost = BIT(6)});
    check(bench, is_unknown(own->line, "trigger"), "but not the loss of a trigger's first");
    scan(own, (acted_series){CELLS, .lost = BIT(0)});
    check(bench, is_unknown(own->line, "before the first"), "nor of the very first");
    acted_acquire(own, (acted_series){6, .lost = BIT(2) | BIT(3)});
    check(bench, has_images(own, "0 1 4 5", 0, 2), "a sweep keeps its angles");
    acted_close(own);
}

static void test_thinned_stream(rig *bench)
{
    acted_driver *own = acted_open(bench, JF_SLS_DETECTOR, "ScanStep=2");
    acted_set(own, JF_SLS_RECEIVER_MODE, 0);
    acted_acquire(own, (acted_series){50, .stops_after = 2});
    check(bench,
          has_images(own, "-1 -1", 0, 2) &&
              beamline_says(own->line, "StatusMessage", "ReceiverMode"),
          "frames of slsDetector's thinned stream have no place, and the status says why");
    acted_close(own);
}

static void scan_in_parts(acted_driver *own, int images)
{
    for (int first = 0; first < CELLS; first += images) {
        own->hit_image = CRYSTAL - first;
        acted_acquire(own, (acted_series){.images = images});
    }
}

static void test_false_starts(rig *bench)
{
    for (jf_driver_kind kind = JF_ANY_DRIVER; kind <= JF_AD_PILATUS; kind++) {
        acted_driver *own = acted_open(bench, kind, GRID);
        scan(own, (acted_series){.images = 1});
        acted_acquire(own, (acted_series){CELLS, .stops_after = 9});
        acted_acquire(own, (acted_series){CELLS, .resets_ids_at = 5});
        check(bench, finds_crystal(own) && beamline_number(own->line, "RunStray") == 10,
              "%s: a test shot, an abort and ArrayCounter=0 leave the crystal in its cell",
              kinds[kind]);
        scan(own, (acted_series){.images = 1});
        scan_in_parts(own, COLUMNS);
        bool right = finds_crystal(own);
        desk_set(&own->line->desk, "RunArm=1");
        scan_in_parts(own, 1);
        check(bench, right && finds_crystal(own),
              "%s: so does an acquisition for each row, or each cell", kinds[kind]);
        acted_close(own);
    }
}

static void test_misfits(rig *bench)
{
    acted_driver *own = acted_open(bench, JF_ANY_DRIVER, GRID);
    scan(own, (acted_series){CELLS, .lost = BIT(0) | BIT(CELLS - 1)});
    check(bench, finds_crystal(own) && beamline_says(own->line, "RunEnd", "LastFrame"),
          "a driver's count places a grid that lost its first frame, and ends one that lost its "
          "last");
    scan(own, (acted_series){.images = CELLS + 4});
    check(bench,
          is_unknown(own->line, "28 images") && beamline_says(own->line, "RunState", "Incomplete"),
          "a grid that is one column too small is Unknown");
    scan(own, (acted_series){.images = CELLS - 4});
    check(bench, is_unknown(own->line, "20 images"), "so is one that is too large");
    scan(own, (acted_series){.images = COLUMNS});
    acted_acquire(own, (acted_series){COLUMNS, .stops_after = 2});
    scan_in_parts(own, COLUMNS);
    check(bench, is_unknown(own->line, "cut short"), "and one of which a later row was aborted");
    acted_close(own);
}

static void send_ids(beamline *line, int32_t first, int32_t last)
{
    desk_set(&line->desk, "RunArm=1");
    for (int32_t id = first; id <= last; id++)
        beamline_send_as(line, id % 100 == CRYSTAL ? 0 : 1, id);
}

static void test_ids_alone(rig *bench)
{
    acted_driver *own = acted_open(bench, JF_ANY_DRIVER, GRID);
    send_ids(own->line, 100, 100 + CELLS - 1);
    check(bench, finds_crystal(own), "with ids alone, a whole grid is found");
    send_ids(own->line, 201, 200 + CELLS - 1);
    check(bench, is_unknown(own->line, "first or the last"),
          "one that lost its first frame is not");
    send_ids(own->line, 299, 300 + CELLS - 1);
    check(bench, is_unknown(own->line, "more frames"), "nor one after a test shot");
    desk_set(&own->line->desk, "RunArm=1");
    const double armed = jf_now();
    for (int32_t i = 0; i <= CELLS; i++) {
        const int32_t row = i / COLUMNS;
        const jf_origin origin = {{1, .numbering = JF_BY_IDS}, i, .sent = armed + 3 * row};
        jf_frame frame = beamline_frame(own->line, 1);
        frame.id = i, frame.origin = &origin;
        if (i == CELLS)
            desk_set(&own->line->desk, "RunStop=1");
        beamline_send(own->line, frame);
    }
    jf_analyser_drain(own->line->desk.analyser);
    check(bench, is_unknown(own->line, "more frames"), "nor one whose slow rows go on");
    acted_close(own);
}

static void test_too_little_evidence(rig *bench)
{
    acted_driver *own = acted_open(bench, JF_ANY_DRIVER, GRID " RunArm=1");
    check(bench, is_unknown(own->line, "24 of 24"), "a grid with no frame is Unknown");
    scan(own, (acted_series){CELLS, .lost = BIT(CRYSTAL)});
    check(bench, is_unknown(own->line, " 1 of 24"), "so is one whose crystal may be in a hole");
    scan(own, (acted_series){CELLS, .lost = BIT(14) - 1});
    check(bench, is_unknown(own->line, "14 of 24"), "or that lost most frames");
    scan(own,
         (acted_series){CELLS, .lost = BIT(CRYSTAL - 1) | BIT(CRYSTAL + 1) | BIT(CRYSTAL + 6)});
    check(bench, is_unknown(own->line, "around the best"), "or the crystal's edges");
    desk_set(&own->line->desk, "Distance=0");
    scan(own, (acted_series){.images = CELLS});
    check(bench, is_unknown(own->line, "no geometry"), "or that cannot tell a crystal from ice");
    desk_set(&own->line->desk, "RunMode=Serial RunArm=1");
    acted_acquire(own, (acted_series){5, .lost = BIT(0)});
    acted_acquire(own, (acted_series){5, .lost = BIT(4)});
    desk_set(&own->line->desk, "RunStop=1");
    check(bench,
          beamline_says(own->line, "RunState", "Incomplete") &&
              beamline_number(own->line, "RunMissing") == 2,
          "a serial run that lost its first and last frames is Incomplete");
    acted_close(own);
}

static double indexed_in_serial_run(const rig *bench, double step, const char *status)
{
    beamline *own = beamline_open(bench, "Mode=Serial HitFraction=1 Frames=12",
                                  "IndexMode=KnownCell CellA=41 CellB=47 CellC=53");
    desk_set(&own->desk, "ScanStep=%g RunArm=1", step);
    beamline_play(own, 0, round_random(0));
    desk_set(&own->desk, "RunStop=1");
    const double indexed =
        beamline_says(own, "Status", status) ? beamline_number(own, "SerialIndexed") : 0;
    beamline_close(own);
    return indexed;
}

static void test_step_left_over(rig *bench)
{
    const double stills = indexed_in_serial_run(bench, 0, "OK");
    check(bench, stills >= 11 && indexed_in_serial_run(bench, 0.1, "Warning") == stills,
          "a step left from a sweep costs a serial run none of its %g lattices, and is told",
          stills);
}

static void test_named_attributes(rig *bench)
{
    static const double names[] = {7, 7, 8, 8, 8}, numbers[] = {1, 2, 1, 3, NAN};
    acted_driver *own = acted_open(bench, JF_ANY_DRIVER, "ScanStep=2 CollectionAttribute=Scan");
    for (int pass = 0; pass < 2; pass++) {
        for (int32_t i = 0; i < 5; i++) {
            jf_frame frame = beamline_frame(own->line, 1);
            frame.id = 5 * pass + i;
            frame.has_collection = true, frame.collection = names[i];
            frame.has_place = !isnan(numbers[i]), frame.place = numbers[i];
            beamline_send(own->line, frame);
        }
        desk_set(&own->line->desk, "RunPlaceAttribute=Point RunFirstId=1 ResetCounters=1");
    }
    const jf_scalars *out = own->out;
    check(bench, out[1].collection == 1 && out[2].collection == 2 && out[4].image_number == 2,
          "an attribute parts one stream into collections");
    check(bench,
          out[8].collection == 4 && out[8].angle == 5 && out[9].image_number == -1 &&
              isnan(out[9].angle) && beamline_says(own->line, "StatusMessage", "RunPlaceAttribute"),
          "and another numbers their images");
    desk_set(&own->line->desk, "CollectionAttribute=Typo");
    desk_try(&own->line->desk, "RunPlaceAttribute", "");
    acted_acquire(own, (acted_series){.images = 2});
    const bool tells_of_name = beamline_says(own->line, "StatusMessage", "CollectionAttribute");
    desk_set(&own->line->desk, "AngleAttribute=Typo");
    acted_acquire(own, (acted_series){.images = 2});
    check(bench, tells_of_name && beamline_says(own->line, "StatusMessage", "AngleAttribute"),
          "the status names a setting whose attribute the frames lack");
    acted_close(own);
}

static void test_names_and_drivers(rig *bench)
{
    acted_driver *own = acted_open(bench, JF_ANY_DRIVER, GRID " ScanStep=2");
    own->named_images = CELLS;
    acted_acquire(own, (acted_series){.images = 1});
    acted_acquire(own, (acted_series){.images = 3});
    const bool has_sweep = has_images(own, "0 1 2", 0, 2);
    scan(own, (acted_series){.images = CELLS});
    check(bench, has_sweep && finds_crystal(own),
          "one name for a shot, a sweep and a grid shifts none");
    own->named_images = COLUMNS;
    scan(own, (acted_series){.images = CELLS});
    check(bench, finds_crystal(own), "nor does a name for each row");
    own->named_images = 2;
    acted_acquire(own, (acted_series){6, .lost = BIT(2)});
    check(bench, own->out[2].image_number == -1 && own->out[4].image_number == 1,
          "a collection whose first image may be lost has no numbers");
    acted_close(own);
}

static void test_step_scans(rig *bench)
{
    acted_driver *own = acted_open(bench, JF_AD_EIGER, GRID);
    desk_set(&own->line->desk, "RunArm=1");
    acted_acquire(own, (acted_series){.images = 1});
    scan_in_parts(own, 1);
    check(bench, is_unknown(own->line, "more frames"), "a shot too many takes the answer back");
    desk_set(&own->line->desk, "RunArm=1");
    for (int cell = 0; cell < CELLS; cell++) {
        own->hit_image = CRYSTAL - cell;
        acted_acquire(own, (acted_series){1, .lost = cell == 1});
    }
    check(bench, finds_crystal(own) && beamline_number(own->line, "RunMissing") == 1,
          "an acquisition that is lost whole leaves a hole");
    desk_set(&own->line->desk, "RunArm=1");
    for (int cell = 0; cell < CELLS; cell++) {
        own->hit_image = CRYSTAL - cell;
        acted_set(own, JF_EIGER_OMEGA_START, 0.1 * cell);
        acted_acquire(own, (acted_series){.images = 1});
    }
    acted_set(own, JF_EIGER_OMEGA_START, 90);
    acted_acquire(own, (acted_series){.images = 1});
    check(bench, finds_crystal(own), "a shot at another angle is no part of the grid before it");
    desk_set(&own->line->desk, "RunArm=1");
    for (int row = -1; row < CELLS / COLUMNS; row++) {
        acted_set(own, JF_EIGER_OMEGA_START, (row & 1 ? 0.6 : 0) + 0.002 * row * row);
        acted_set(own, JF_EIGER_OMEGA_STEP, row & 1 ? -0.1 : 0.1);
        acted_acquire(own, (acted_series){.images = COLUMNS});
    }
    check(bench, is_unknown(own->line, "more frames"), "a row that turns back like the others is");
    acted_set(own, JF_EIGER_OMEGA_STEP, 1);
    scan(own, (acted_series){.images = 1});
    acted_set(own, JF_EIGER_OMEGA_STEP, 0);
    scan_in_parts(own, 1);
    check(bench, finds_crystal(own), "a shot of another width is no part of the grid after it");
    acted_close(own);
}

/* Images from one source, on a clock of the test's own. With `part` 0 they have only ids. */
typedef struct paced_scan {
    int shots, part;
    double turn; /* seconds before each row */
    const char *what;
} paced_scan;

static void send_paced(beamline *line, paced_scan how, int cell, double sent)
{
    static uint64_t serial;
    const int number = how.part ? (cell + CELLS) % how.part : cell + how.shots;
    serial += number == 0;
    const jf_origin origin = {{serial, .numbering = how.part ? JF_BY_ARRIVAL : JF_BY_IDS,
                               .images = how.part, .began = sent},
                              number,
                              .sent = sent};
    jf_frame frame = beamline_frame(line, cell != CRYSTAL);
    frame.id = number, frame.origin = &origin;
    beamline_send(line, frame);
    jf_analyser_drain(line->desk.analyser);
}

/* Returns the time of the last. */
static double fill_grid(beamline *line, paced_scan how)
{
    desk_set(&line->desk, "RunArm=1");
    double sent = jf_now();
    for (int cell = -how.shots; cell < CELLS - how.shots; cell++)
        send_paced(line, how, cell, sent += cell % COLUMNS == 0 ? how.turn : 0.01);
    return sent;
}

static void test_slow_scans(rig *bench)
{
    static const paced_scan scans[] = {{1, 1, 100, "an acquisition for each cell"},
                                       {COLUMNS, COLUMNS, 100, "one for each row"},
                                       {1, 0, 100, "ids alone"},
                                       {COLUMNS, 0, 100, "ids alone, and a whole row"}};
    acted_driver *own = acted_open(bench, JF_ANY_DRIVER, GRID);
    beamline *line = own->line;
    for (const paced_scan *how = scans; how < scans + JF_COUNT(scans); how++) {
        const double full = fill_grid(line, *how);
        epicsThreadSleep(0.2);
        const bool has_waited = beamline_says(line, "GridStatus", "None");
        send_paced(line, *how, CELLS - how->shots, full + (how->shots > 1 ? how->turn : 0.01));
        check(bench, has_waited && is_unknown(line, "more frames"),
              "with %s, a test shot never gives an answer that is out of place", how->what);
        const paced_scan clean = {0, how->part, .turn = 0.2};
        const double sent = fill_grid(line, clean);
        jf_analyser_wait_for_run(line->desk.analyser);
        send_paced(line, clean, CELLS, sent + (how->part ? 0.6 : 2));
        check(bench, finds_crystal(own), "and a shot after a clean scan's answer leaves it be");
    }
    const paced_scan stalled = {0, COLUMNS, .turn = 0.1};
    desk_set(&line->desk, "RunArm=1");
    const double began = jf_now();
    for (int cell = 0; cell < CELLS; cell++)
        send_paced(line, stalled, cell, began + (cell < COLUMNS ? 0 : 100));
    jf_analyser_wait_for_run(line->desk.analyser);
    check(bench, jf_now() - began < 50 && finds_crystal(own),
          "a stall holds an answer only so long");
    acted_close(own);
}

static void test_two_scans(rig *bench)
{
    acted_driver *own = acted_open(bench, JF_AD_EIGER, GRID " GridSizeZ=4");
    scan(own, (acted_series){.images = CELLS});
    acted_acquire(own, (acted_series){.images = CELLS});
    check(bench, beamline_says(own->line, "GridStatus", "Found"),
          "two whole scans have their answer at once");
    acted_set(own, JF_EIGER_OMEGA_START, 90);
    acted_acquire(own, (acted_series){.images = CELLS});
    check(bench, is_unknown(own->line, "more frames"), "a third takes it back");
    scan(own, (acted_series){.images = CELLS});
    acted_acquire(own, (acted_series){.images = 1});
    acted_acquire(own, (acted_series){.images = CELLS});
    check(bench, beamline_says(own->line, "RunActive", "No") && is_unknown(own->line, "mid-line"),
          "and a shot between the two leaves none");
    acted_close(own);
}

static void test_last_frame_overtakes(rig *bench)
{
    acted_driver *own = acted_open(bench, JF_ANY_DRIVER, GRID " RunArm=1");
    for (int32_t i = 0; i < CELLS; i++) {
        const int32_t image = i < CELLS - 2 ? i : 2 * CELLS - 3 - i;
        const jf_origin origin = {{1, .numbering = JF_BY_ARRIVAL, .images = CELLS},
                                  .image_number = image};
        jf_frame frame = beamline_frame(own->line, image != CRYSTAL);
        frame.id = image, frame.time_stamp = 1 + image, frame.origin = &origin;
        beamline_send(own->line, frame);
    }
    check(bench, finds_crystal(own), "the last image confirms the places, though it comes early");
    acted_close(own);
}

static void test_scan_first_id(rig *bench)
{
    acted_driver *own = acted_open(bench, JF_AD_EIGER, "ScanStep=2 ScanFirstId=0");
    own->thresholds = 2;
    use_time_stamps(own);
    acted_acquire(own, (acted_series){4, .lost = BIT(1)});
    const bool has_first = has_images(own, "0 0 2 2 3 3", 0, 2);
    acted_acquire(own, (acted_series){.images = 2});
    check(bench, has_first && has_images(own, "0 0 1 1", 8, 2),
          "ScanFirstId spans acquisitions by their images, not their ids");
    acted_acquire(own, (acted_series){3, .resets_ids_at = 1});
    check(bench, has_images(own, "0 0 1 1 2 2", 12, 2),
          "and a counter's reset within one shifts none");
    desk_set(&own->line->desk, "ScanFirstId=100");
    for (int sweep = 0; sweep < 2; sweep++) {
        acted_set(own, JF_AD_ARRAY_COUNTER, 100);
        acted_acquire(own, (acted_series){2, .resets_ids_at = 1});
    }
    check(bench, has_images(own, "0 0 1 1", 0, 2), "nor the next sweep from that id");
    acted_close(own);
}

static void test_eiger_geometry(rig *bench)
{
    acted_driver *own = acted_open(bench, JF_AD_EIGER, "Distance=80 ScanStep=2");
    acted_acquire(own, (acted_series){.images = 1});
    check(bench, beamline_number(own->line, "Distance") == 80 && has_images(own, "0", 0, 2),
          "what was never written to ADEiger overrides nothing");
    acted_set(own, JF_EIGER_DISTANCE, 0.15);
    acted_set(own, JF_EIGER_OMEGA_STEP, 0.5);
    acted_acquire(own, (acted_series){.images = 2});
    check(bench, beamline_number(own->line, "Distance") == 150 && has_images(own, "0 1", 0, 0.5),
          "what is written does");
    acted_set(own, JF_EIGER_DISTANCE, 0.2);
    desk_set(&own->line->desk, "Distance=201");
    acted_set(own, JF_EIGER_OMEGA_STEP, 0);
    acted_acquire(own, (acted_series){.images = 2});
    check(bench, beamline_number(own->line, "Distance") == 201 && has_images(own, "0 1", 0, 0),
          "the latest word wins, though the driver's is taken only as it is armed");
    acted_set(own, JF_EIGER_TWO_THETA, 20);
    acted_acquire(own, (acted_series){.images = 1});
    check(bench, beamline_says(own->line, "StatusMessage", "two-theta"),
          "a detector that is swung out gives no geometry until the tilt is known");
    desk_set(&own->line->desk, "TiltX=-20");
    const bool has_tilt = beamline_says(own->line, "ModelMessage", "Geometry from");
    acted_set(own, JF_EIGER_TWO_THETA, 0);
    acted_acquire(own, (acted_series){.images = 1});
    check(bench, has_tilt && beamline_says(own->line, "StatusMessage", "two-theta"),
          "nor once it has moved again");
    acted_close(own);
}

static void test_old_header(rig *bench)
{
    const test_path folder = scratch_path("old");
    jfanalyse("simulate", "Width=384", "Height=384", "Gaps=Disable", "Distance=40", "Frames=1",
              "--out", folder.text);
    acted_driver *own = acted_open(bench, JF_AD_EIGER, GRID);
    acted_set(own, JF_EIGER_DISTANCE, 0.3);
    desk_set(&own->line->desk, "HeaderFile=%s/frames.h5", folder.text);
    scan(own, (acted_series){.images = CELLS});
    check(bench, is_unknown(own->line, "contradicts"),
          "a grid whose header the driver contradicts is Unknown");
    desk_set(&own->line->desk, "IndexMode=AnyCell");
    own->hit_image = 0;
    acted_acquire(own, (acted_series){.images = 1});
    check(bench, beamline_says(own->line, "IndexMessage", "contradicts"), "it gives no cell");
    desk_set(&own->line->desk, "GeometrySource=HeaderFile");
    acted_acquire(own, (acted_series){.images = 1});
    check(bench, beamline_number(own->line, "Indexed") == 1, "unless it is chosen by name");
    acted_set(own, JF_EIGER_OMEGA_START, 77);
    acted_set(own, JF_EIGER_OMEGA_STEP, 0.5);
    desk_set(&own->line->desk, "IndexMode=Off HeaderFile=%s/frames.h5", folder.text);
    acted_acquire(own, (acted_series){.images = 2});
    check(bench,
          own->out[1].image_number == 1 && isnan(own->out[1].angle) &&
              beamline_says(own->line, "StatusMessage", "armed with"),
          "another sweep's header gives no angles");
    desk_set(&own->line->desk, "GeometrySource=Auto");
    desk_try(&own->line->desk, "HeaderFile", "");
    acted_acquire(own, (acted_series){.images = 2});
    check(bench, has_images(own, "0 1", 77, 0.5), "and the driver's are back once it is cleared");
    acted_close(own);
}

static void test_pilatus_template(rig *bench)
{
    acted_driver *own = acted_open(bench, JF_AD_PILATUS, "Distance=80 Wavelength=1");
    acted_acquire(own, (acted_series){.images = 2});
    acted_set(own, JF_PILATUS_BEAM_X, 100);
    acted_acquire(own, (acted_series){.images = 2});
    check(bench,
          beamline_says(own->line, "ModelMessage", "80.00 mm, 1.00000 A, centre (100.0") &&
              has_images(own, "0 1", 0, 0),
          "the values of ADPilatus's template override nothing");
    acted_close(own);
    own = acted_open(bench, JF_AD_PILATUS, "");
    acted_set(own, JF_PILATUS_BEAM_X, 100);
    acted_set(own, JF_PILATUS_ENERGY, 12.4);
    acted_acquire(own, (acted_series){.images = 1});
    char provenance[JF_PROVENANCE_SIZE];
    jf_analyser_read_provenance(own->line->desk.analyser, provenance);
    check(bench, strstr(provenance, "Distance@1000") && !strstr(provenance, "Wavelength@"),
          "and its wavelength is not believed against the driver's energy");
    acted_close(own);
}

/* As a worker hears of them: the detector's IOC counts its collections from 1 at every start. */
static void test_restarted_source(rig *bench)
{
    acted_driver *own = acted_open(bench, JF_ANY_DRIVER, "");
    for (int32_t i = 0; i < 6; i++) {
        const jf_origin origin = {{1, .numbering = JF_BY_ARRIVAL}, .image_number = i % 3};
        jf_frame frame = beamline_frame(own->line, 1);
        frame.origin = &origin;
        frame.time_stamp = 1 + i;
        beamline_send(own->line, frame);
    }
    jf_analyser_drain(own->line->desk.analyser);
    check(bench, own->out[2].collection == 1 && own->out[3].collection == 2,
          "a source that restarts with the same serial begins a collection");
    acted_close(own);
}

static void test_queued_frames(rig *bench)
{
    acted_driver *own = acted_open(bench, JF_ANY_DRIVER, "ScanStart=10 ScanStep=2");
    pthread_mutex_lock(&own->line->gate);
    jf_analyser_set_queue_size(own->line->desk.analyser, 100);
    for (int32_t i = 0; i < 3; i++) {
        const jf_origin origin = {{1, .images = 3}, .image_number = i, .sent = 1};
        jf_frame frame = beamline_frame(own->line, 1);
        frame.origin = &origin;
        beamline_send(own->line, frame);
        if (i == 0)
            desk_set(&own->line->desk, "ScanStart=90");
    }
    pthread_mutex_unlock(&own->line->gate);
    jf_analyser_drain(own->line->desk.analyser);
    check(bench, has_images(own, "0 1 2", 10, 2),
          "frames that were sent before the next sweep was set up keep their own angles");
    acted_close(own);
}

MAIN(test_collections)
{
    static rig_test *const tests[] = {
        test_sweeps,           test_thresholds,          test_losses_on_the_stream,
        test_thinned_stream,   test_false_starts,        test_misfits,
        test_ids_alone,        test_too_little_evidence, test_step_left_over,
        test_named_attributes, test_eiger_geometry,      test_pilatus_template,
        test_queued_frames,    test_names_and_drivers,   test_step_scans,
        test_old_header,       test_restarted_source,    test_scan_first_id,
        test_slow_scans,       test_two_scans,           test_last_frame_overtakes};
    testPlan(0);
    on_each_backend(tests, JF_COUNT(tests));
    return testDone();
}
