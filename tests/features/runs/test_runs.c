/* Runs, serial work and the veto through the analyser, on each back end. */
#include <stdlib.h>
#include <testMain.h>

#include "model/ice.h"
#include "support/beamline.h"

/* Frames alternate between a hit and a blank. */
static const char alternating[] =
    "Mode=Serial Mosaicity=0.2 LaserPeriod=1 LaserHitFraction=1 HitFraction=0";
enum { HIT, BLANK };

static bool has_counts(beamline *own, const char *assignments)
{
    char words[JF_TEXT_SIZE], *rest = NULL;
    bool right = true;
    snprintf(words, sizeof words, "%s", assignments);
    for (char *name = strtok_r(words, "= ", &rest); name; name = strtok_r(NULL, "= ", &rest))
        if (beamline_number(own, name) != strtod(strtok_r(NULL, " ", &rest), NULL)) {
            testDiag("%s is %g", name, beamline_number(own, name));
            right = false;
        }
    return right;
}

static void test_ids_out_of_order(pipeline_fixture *bench)
{
    static const int32_t ids[] = {1, 2, 4, 3, 3};
    beamline *own = beamline_open(bench, alternating, "RunLateTimeout=100 RunArm=1");
    for (size_t i = 0; i < JF_COUNT(ids); i++)
        beamline_send_as(own, HIT, ids[i]);
    analyser_set(&own->fixture, "RunStop=1");
    check(bench,
          has_counts(own, "RunHits=4 RunRepeated=1 RunMissing=0") &&
              beamline_says(own, "RunState", "Complete") && beamline_says(own, "RunEnd", "Stopped"),
          "ids 1, 2, 4, 3, 3 are four hits");
    analyser_set(&own->fixture, "RunMode=Grid GridSizeX=4 GridSizeY=1 RunArm=1");
    for (size_t i = 0; i < JF_COUNT(ids); i++)
        beamline_send_as(own, i == 3 ? HIT : BLANK, ids[i]);
    beamline_await_run(own);
    check(bench, has_counts(own, "RunHits=1 RunBlank=3 RunNumber=2 GridBestX=2"),
          "a grid waits for the frame that its last one overtook");
    analyser_set(&own->fixture, "RunMode=Serial RunFrames=6 RunLateTimeout=0 RunArm=1");
    for (int32_t i = 0; i < 7; i++) {
        jf_frame frame = beamline_frame(own, HIT);
        frame.id = i == 5 ? 1000 : i == 6 ? 3 : 1 + i % 3;
        frame.first = frame.id == 1;
        beamline_send(own, frame);
        jf_analyser_drain(own->fixture.analyser);
    }
    check(bench,
          has_counts(own, "RunHits=6 RunStray=1") && beamline_says(own, "RunState", "Complete"),
          "a run goes on through a new acquisition that counts from 1, and past a wild id");
    beamline_close(own);
}

static void test_fates(pipeline_fixture *bench)
{
    beamline *own = beamline_open(bench, alternating,
                                  "RunMode=Grid GridSizeX=6 GridSizeY=1 "
                                  "RunFirstId=10 RunTimeout=0 VetoEnable=Enable RunArm=1");
    jf_frame skipped = beamline_frame(own, 13), unreadable = beamline_frame(own, 15);
    skipped.skip = true;
    unreadable.bytes /= 2;
    unreadable.id = 14;
    beamline_send_as(own, HIT, 9);
    beamline_send_as(own, HIT, 11);
    beamline_send_as(own, BLANK, 12);
    beamline_send(own, skipped);
    beamline_send(own, unreadable);
    analyser_set(&own->fixture, "RunStop=1");
    check(bench,
          has_counts(own, "RunHits=1 RunBlank=1 RunAnalysed=2 RunDropped=1 RunRefused=1 "
                          "RunMissing=2 RunStray=1") &&
              beamline_says(own, "RunState", "Incomplete"),
          "hit, blank, dropped, refused, missing and stray frames are told apart");
    check(bench,
          beamline_element(own, "GridMap", 0) == -1 && beamline_element(own, "GridMap", 2) >= 0 &&
              beamline_element(own, "GridMap", 3) == -2 &&
              beamline_element(own, "GridMap", 4) == -3,
          "and so are their cells");
    check(bench, own->scalars[12].vetoed && !own->scalars[13].vetoed && !own->scalars[14].vetoed,
          "the veto keeps the frames that were not analysed");
    beamline_close(own);
}

static void test_overload(pipeline_fixture *bench)
{
    enum { FRAMES = 60 };
    beamline *own =
        beamline_open(bench, alternating, "HoldMemory=1 RunFrames=60 RunLateTimeout=100 RunArm=1");
    int untaken = 0;
    jf_analyser_set_queue_size(own->fixture.analyser, 2);
    pthread_mutex_lock(&own->gate);
    for (int32_t index = 0; index < FRAMES; index++) {
        const jf_frame frame = beamline_frame(own, index);
        if (!jf_analyser_offer(own->fixture.analyser, &frame))
            untaken++, free(frame.owner);
    }
    pthread_mutex_unlock(&own->gate);
    beamline_await_run(own);
    const double dropped = beamline_number(own, "RunDropped");
    check(bench,
          untaken > 0 && dropped > untaken && dropped == beamline_number(own, "NumDropped") &&
              dropped + beamline_number(own, "RunAnalysed") == FRAMES &&
              beamline_says(own, "RunEnd", "LastFrame"),
          "%g frames count as dropped, with the %d that HoldMemory had no room for", dropped,
          untaken);
    beamline_close(own);
}

/* With one display call in 1000 s, these waits end only if the answer is not throttled. */
static void test_time_outs(pipeline_fixture *bench)
{
    beamline *own =
        beamline_open(bench, alternating, "DisplayRate=0.001 RunFrames=3 RunTimeout=0.05 RunArm=1");
    beamline_await_run(own);
    check(bench,
          beamline_says(own, "RunMessage", "Incomplete, timed out") &&
              has_counts(own, "RunMissing=3"),
          "a run times out with no frame at all");
    analyser_set(&own->fixture, "RunTimeout=2 RunArm=1");
    beamline_send_as(own, HIT, 1);
    beamline_await_run(own);
    check(bench,
          beamline_says(own, "RunEnd", "TimedOut") && has_counts(own, "RunMissing=2 RunHits=1"),
          "and when its frames stop coming");
    analyser_set(&own->fixture, "RunTimeout=0 RunArm=1");
    for (int32_t id = 2; id < 8; id += id == 3 ? 2 : 1)
        beamline_send_as(own, BLANK, id);
    beamline_await_run(own);
    check(bench,
          has_counts(own, "RunMissing=1 RunBlank=2") && beamline_says(own, "RunEnd", "LastFrame"),
          "frames past its end tell that the last was lost");
    beamline_close(own);
}

static void test_places(pipeline_fixture *bench)
{
    static const double places[] = {7, NAN, 5, 6};
    beamline *own =
        beamline_open(bench, alternating,
                      "RunMode=Grid GridSizeX=3 GridSizeY=1 "
                      "RunPlaceAttribute=Point RunFirstId=5 RunLateTimeout=100 RunArm=1");
    for (int32_t i = 0; i < 4; i++) {
        jf_frame frame = beamline_frame(own, i ? BLANK : HIT);
        frame.has_place = !isnan(places[i]);
        frame.place = places[i];
        beamline_send(own, frame);
    }
    beamline_await_run(own);
    check(bench,
          has_counts(own, "GridBestX=2 RunStray=1 RunAnalysed=3") &&
              beamline_says(own, "RunMessage", "attribute Point"),
          "an attribute gives the place, and a frame without it has none");
    analyser_set(&own->fixture, "RunFirstId=-1");
    analyser_try(&own->fixture, "RunPlaceAttribute", "");
    analyser_set(&own->fixture, "RunArm=1");
    jf_frame again = beamline_frame(own, HIT);
    again.repeat = true;
    beamline_send(own, again);
    beamline_send_as(own, BLANK, 1);
    analyser_set(&own->fixture, "RunStop=1");
    check(bench,
          has_counts(own, "RunHits=0 RunRepeated=1 RunBlank=1") &&
              beamline_element(own, "GridMap", 0) >= 0,
          "a frame from before the run that is analysed again does not start it");
    analyser_set(&own->fixture, "SpotEnable=Disable VetoEnable=Enable");
    beamline_send_as(own, BLANK, 2);
    jf_analyser_drain(own->fixture.analyser);
    check(bench,
          !analyser_try(&own->fixture, "RunArm", "1") &&
              beamline_says(own, "FrameClass", "Unjudged") && !own->scalars[2].vetoed,
          "with no spot finding there is no run, and no blank");
    beamline_close(own);
}

static void test_veto(pipeline_fixture *bench)
{
    beamline *own = beamline_open(bench, alternating, "VetoKeepEvery=3");
    int wrong = 0;
    for (int32_t index = 0; index < 24; index++) {
        if (index == 4)
            jf_analyser_drain(own->fixture.analyser),
                analyser_set(&own->fixture, "VetoEnable=Enable");
        beamline_send_as(own, index, index);
    }
    jf_analyser_drain(own->fixture.analyser);
    for (int32_t id = 0; id < 24; id++)
        wrong += own->scalars[id].vetoed != (id > 4 && id % 2 && id != 9 && id != 15 && id != 21);
    check(bench, wrong == 0 && has_counts(own, "NumVetoed=7"),
          "the veto is off by default, and then keeps the hits and every third blank");
    analyser_set(&own->fixture, "BraggDMin=40 BraggDMax=3");
    beamline_send_as(own, HIT, 0);
    jf_analyser_drain(own->fixture.analyser);
    check(bench,
          !own->scalars[0].vetoed && beamline_says(own, "StatusMessage", "BraggDMin") &&
              !analyser_try(&own->fixture, "RunArm", "1"),
          "limits of d that are swapped cost no frame");
    analyser_set(&own->fixture, "BraggDMin=3 BraggDMax=40");
    beamline_send_as(own, HIT, 1);
    jf_analyser_drain(own->fixture.analyser);
    check(
        bench,
        own->scalars[1].bragg_spots > 10 && 2 * own->scalars[1].bragg_spots < own->scalars[1].spots,
        "put right, they leave %d of %d spots", own->scalars[1].bragg_spots, own->scalars[1].spots);
    beamline_close(own);
}

/* The middle of a histogram's fullest bin. */
static double mode_of(beamline *own, const char *histogram, const char *middles)
{
    static double bins[JF_LIST_LENGTH];
    size_t fullest = 0;
    for (size_t i = analyser_waveform(&own->fixture, histogram, bins, JF_LIST_LENGTH); i-- > 0;)
        fullest = bins[i] > bins[fullest] ? i : fullest;
    return beamline_element(own, middles, fullest);
}

enum { SERIAL_FRAMES = 120, WINDOW = 40 };

static void check_rates(const pipeline_fixture *bench, beamline *own)
{
    double hits[2] = {0}, late_hits[2] = {0}, indexed = 0, spots = 0;
    for (uint32_t index = 0; index < SERIAL_FRAMES; index++) {
        jf_lattice lattice;
        const bool hit = jf_simulator_lattice(own->simulator, index, &lattice);
        const bool on = jf_simulator_laser(own->simulator, index);
        hits[on] += hit;
        late_hits[on] += hit && index >= SERIAL_FRAMES - WINDOW;
        indexed += own->scalars[index].index.indexed;
        spots += hit * own->scalars[index].spots;
    }
    char wanted[JF_TEXT_SIZE];
    snprintf(wanted, sizeof wanted,
             "SerialHitsOff=%g SerialHitsOn=%g SerialFramesOn=60 SerialHitRateOff=%g "
             "SerialHitRateOn=%g SerialHitRate=%g SerialIndexed=%g",
             hits[0], hits[1], 5 * late_hits[0], 5 * late_hits[1],
             2.5 * (late_hits[0] + late_hits[1]), indexed);
    check(bench,
          has_counts(own, wanted) && indexed > 0.8 * (hits[0] + hits[1]) &&
              beamline_number(own, "SerialIndexRateOff") >
                  beamline_number(own, "SerialIndexRateOn"),
          "the rates are the simulator's: %s", wanted);
    const double summed = beamline_sum(own, "PowderSpots");
    check(bench,
          summed == beamline_sum(own, "PowderImage") && summed <= spots && summed > 0.98 * spots,
          "the powder pattern has %g of the hits' %g spots", summed, spots);
    check(bench,
          beamline_sum(own, "SerialCellC") >= indexed &&
              fabs(mode_of(own, "SerialCellA", "SerialCellLength") - 41) < 0.3 &&
              fabs(mode_of(own, "SerialCellC", "SerialCellLength") - 53) < 0.3 &&
              fabs(mode_of(own, "SerialCellBeta", "SerialCellAngle") - 90) < 0.3,
          "the histograms peak at the cell");
}

static void test_serial(pipeline_fixture *bench)
{
    beamline *own =
        beamline_open(bench, "Mode=Serial LaserPeriod=5 HitFraction=0.6 LaserHitFraction=0.2",
                      "IndexMode=KnownCell CellA=41 CellB=47 CellC=53 RunFrames=120 "
                      "SerialWindow=40 SerialSplitAttribute=Laser RunArm=1");
    for (int32_t index = 0; index < SERIAL_FRAMES; index++) {
        jf_frame frame = beamline_frame(own, index);
        frame.has_split = true;
        frame.split = jf_simulator_laser(own->simulator, (uint32_t)index);
        beamline_send(own, frame);
    }
    beamline_await_run(own);
    check_rates(bench, own);
    analyser_set(&own->fixture, "CellC=71 BraggMustIndex=Yes RunArm=1");
    beamline_send_as(own, 5, 0);
    analyser_set(&own->fixture, "RunStop=1");
    check(bench, own->scalars[0].bragg_spots > 10 && has_counts(own, "RunBlank=1"),
          "with BraggMustIndex, a crystal of another cell is no hit");
    beamline_close(own);
}

static void test_powder_rings(pipeline_fixture *bench)
{
    beamline *own =
        beamline_open(bench,
                      "Mode=Grid GridSizeX=1 GridSizeY=1 IceX=0.5 IceY=0.5 IceSpots=200 "
                      "Crystal1X=0.5 Crystal1Y=0.5 Mosaicity=0.2",
                      "RunFrames=5 RunArm=1");
    for (int32_t index = 0; index < 5; index++)
        beamline_send_as(own, index, index);
    beamline_await_run(own);
    const double d = 2 * JF_PI / mode_of(own, "PowderSpots", "PowderQ");
    check(bench, jf_is_on_ice(1 / (d * d), 0.001), "ice shows in the powder pattern, at %.3f A", d);
    beamline_close(own);
}

typedef struct ice_count {
    int on_rings, flagged, indexed;
} ice_count;

/* By the geometry that the frame was drawn with. */
static void count_ice(beamline *own, const jf_result *result)
{
    const jf_geometry *truth = &jf_simulator_model(own->simulator)->geometry;
    ice_count *count = own->notes;
    *count = (ice_count){0};
    for (int32_t i = 0; i < result->scalars.spots; i++) {
        const jf_spot *spot = &result->spots[i];
        const bool is_on = jf_is_on_ice(jf_inverse_d_squared(truth, spot->x, spot->y), 0.001);
        const bool is_indexed = result->millers && result->millers[i].lattice >= 0;
        count->on_rings += is_on && !is_indexed && !(spot->flags & JF_SPOT_MATCHED);
        count->flagged += is_on && spot->flags & JF_SPOT_ON_ICE;
        count->indexed += is_indexed;
    }
}

static void test_dropping_ice(pipeline_fixture *bench)
{
    beamline *own = beamline_open(bench, "Mode=Still Mosaicity=0.2 IceGrains=150 DistanceError=2",
                                  "HotEnable=Disable");
    ice_count count;
    own->notes = &count, own->inspect = count_ice;
    beamline_send_as(own, 0, 0);
    jf_analyser_drain(own->fixture.analyser);
    check(bench, count.on_rings > 50 && count.flagged == count.on_rings,
          "with the distance 2%% out, %d of the %d spots on the rings are flagged", count.flagged,
          count.on_rings);
    analyser_set(&own->fixture, "SpotDropIce=Yes");
    beamline_send_as(own, 0, 1);
    jf_analyser_drain(own->fixture.analyser);
    check(bench, count.on_rings == 0 && own->scalars[1].spots == own->scalars[0].spots_off_ice,
          "SpotDropIce leaves %d of them, and the %d others", count.on_rings,
          own->scalars[1].spots);
    analyser_set(&own->fixture, "IndexMode=KnownCell CellA=41 CellB=47 CellC=53");
    beamline_send_as(own, 0, 2);
    jf_analyser_drain(own->fixture.analyser);
    check(bench,
          count.on_rings == 0 && count.indexed > 0 && count.indexed == own->scalars[2].index.spots,
          "and all %d that are indexed", count.indexed);
    beamline_close(own);
}

static void test_dropping_strays(pipeline_fixture *bench)
{
    beamline *own = beamline_open(bench, "Mode=Serial HitFraction=0 IceGrains=900 IceTexture=0.7",
                                  "HotEnable=Disable SpotDropIce=Yes");
    beamline_send_as(own, 0, 0);
    jf_analyser_drain(own->fixture.analyser);
    check(bench, own->scalars[0].frame_class == JF_CLASS_BLANK && own->scalars[0].spots <= 2,
          "of thick ice it leaves %d spots, which a gatherer cannot take for a hit",
          own->scalars[0].spots);
    beamline_close(own);
}

static void test_outage_without_metrics(pipeline_fixture *bench)
{
    beamline *own =
        beamline_open(bench, "Mode=Blank OutageFrames=1 OutageTop=0", "ProfileEnable=Disable");
    for (int32_t index = 0; index < 2; index++)
        beamline_send_as(own, index, index);
    jf_analyser_drain(own->fixture.analyser);
    check(bench,
          own->scalars[0].frame_class == JF_CLASS_UNJUDGED &&
              own->scalars[1].frame_class == JF_CLASS_BLANK && own->scalars[1].background == 0,
          "with no metrics, run or veto, a frame that cannot be read is still no blank");
    beamline_close(own);
}

MAIN(test_runs)
{
    static pipeline_test *const tests[] = {test_ids_out_of_order,
                                           test_fates,
                                           test_overload,
                                           test_time_outs,
                                           test_places,
                                           test_veto,
                                           test_serial,
                                           test_powder_rings,
                                           test_dropping_ice,
                                           test_dropping_strays,
                                           test_outage_without_metrics};
    testPlan(on_backends(26));
    on_each_backend(tests, JF_COUNT(tests));
    return testDone();
}
