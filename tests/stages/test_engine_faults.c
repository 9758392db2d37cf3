/* Kinds of input on which other spot finders have gone wrong. */
#include <stdlib.h>
#include <string.h>
#include <testMain.h>

#include "support/agreement.h"
#include "support/scenes.h"

static bool says(const outcome *found, const char *words)
{
    return strstr(found->message.text, words) != NULL;
}

/* 5 x 5 pixels about (x, y). */
static void add_spot(jf_frame frame, uint32_t x, uint32_t y, double edge, double core)
{
    frame_fill(frame, (jf_window){x - 2, y - 2, 5, 5}, edge);
    frame_fill(frame, (jf_window){x - 1, y - 1, 3, 3}, core);
}

static void test_all_ones_core_beside_gap(pipeline_fixture *bench)
{
    const jf_frame frame = flat_frame(JF_UINT16, 120, 90, 2);
    uint32_t *mask = pipeline_new_mask(bench, 120, 90);
    for (uint32_t i = 0; i < 120 * 90; i++)
        mask[i] = i % 120 >= 60 && i % 120 < 72 ? JF_MASK_GAP : 0;
    add_spot(frame, 58, 40, 900, 65535);
    frame_fill(frame, (jf_window){60, 0, 12, 90}, 65535);
    bench->config.input.markers = JF_MARKERS_SATURATED;
    const outcome *found = pipeline_analyse(bench, frame);
    check(bench,
          found->scalars.spots == 1 && found->spots[0].flags & JF_SPOT_SATURATED &&
              found->spots[0].right == 59 && found->scalars.saturated == 9,
          "all ones can mean saturated: one flagged spot, and none in the gap");
    frame_free(frame);
}

static void test_overloaded_core(pipeline_fixture *bench)
{
    jf_spot_settings *settings = &bench->config.spots;
    const jf_frame frame = flat_frame(JF_INT32, 100, 100, 3);
    const outcome *found = &bench->last;
    add_spot(frame, 50, 50, 4000, 90000);
    bench->config.input.trusted_max = 50000;
    bench->keeps_strong = true;
    for (settings->algorithm = 0; settings->algorithm <= JF_EXTENDED; settings->algorithm++) {
        const bool same = spots_agree(bench, frame, pipeline_analyse(bench, frame));
        const bool whole = found->scalars.spots == 1 && found->spots[0].pixels == 25 &&
                           found->spots[0].flags & JF_SPOT_SATURATED;
        check(bench,
              same && found->scalars.saturated == 9 &&
                  (whole || settings->algorithm >= JF_DISPERSION),
              "algorithm %d counts an overloaded core, and makes no fragments of its own",
              settings->algorithm);
    }
    frame_free(frame);
}

static bool same_spots(const outcome *a, const outcome *b)
{
    return a->scalars.status == JF_FRAME_OK && a->scalars.spots == b->scalars.spots &&
           memcmp(a->spots, b->spots, (size_t)a->scalars.spots * sizeof(jf_spot)) == 0;
}

static outcome keep_last(pipeline_fixture *bench)
{
    const outcome kept = bench->last;
    bench->last = (outcome){0};
    return kept;
}

static const outcome *play_at_depth(pipeline_fixture *bench, const char *type)
{
    pipeline_simulate(bench,
                      "Width=400 Height=600 Intensity=0 ExtraSpots=150 ExtraCounts=500 "
                      "HotPixels=0 IntermittentPixels=0 DataType=%s",
                      type);
    bench->config.mask = NULL;
    bench->config.input.trusted_max = 0;
    return pipeline_play(bench, 0);
}

static void test_changing_depth(pipeline_fixture *bench)
{
    play_at_depth(bench, "UInt32");
    outcome first = keep_last(bench);
    check(bench,
          first.scalars.spots == 150 && same_spots(play_at_depth(bench, "UInt16"), &first) &&
              same_spots(play_at_depth(bench, "UInt8"), &first) &&
              bench->last.scalars.saturated == 0,
          "32-, 16- and 8-bit frames in succession give the same spots");
    outcome_free(&first);
}

static void test_mask_of_another_shape(pipeline_fixture *bench)
{
    const jf_frame frame = flat_frame(JF_UINT16, 2068, 2162, 0);
    pipeline_new_mask(bench, 2070, 2167);
    const outcome *found = pipeline_analyse(bench, frame);
    check(bench,
          found->scalars.status == JF_FRAME_REFUSED && says(found, "2068") && says(found, "2162") &&
              says(found, "2070") && says(found, "2167"),
          "a mask of another shape is refused: %s", found->message.text);
    frame_free(frame);
}

static jf_frame cut_out(jf_frame whole, jf_window area)
{
    jf_frame part = flat_frame(JF_UINT16, area.width, area.height, 0);
    for (size_t y = 0; y < area.height; y++)
        memcpy((uint16_t *)part.data + y * area.width,
               (const uint16_t *)whole.data + (area.y + y) * whole.width + area.x, 2 * area.width);
    part.offset_x = area.x, part.offset_y = area.y;
    part.detector_width = whole.width, part.detector_height = whole.height;
    return part;
}

/* Those of a's spots that lie well inside an area, if each is one of b's too; otherwise 0. */
static int count_shared_spots(const outcome *a, const outcome *b, jf_window area)
{
    int shared = 0;
    for (const jf_spot *spot = a->spots; spot < a->spots + a->scalars.spots; spot++) {
        if (spot->left < area.x + 8 || spot->right + 8U >= area.x + area.width ||
            spot->top < area.y + 8 || spot->bottom + 8U >= area.y + area.height)
            continue;
        const jf_spot *other = b->spots, *end = b->spots + b->scalars.spots;
        while (other < end && hypot(other->x - spot->x, other->y - spot->y) > 1e-9)
            other++;
        if (other == end || other->d != spot->d || other->flags != spot->flags)
            return 0;
        shared++;
    }
    return shared;
}

static void test_region_of_interest(pipeline_fixture *bench)
{
    const jf_window area = {301, 417, 555, 400};
    pipeline_simulate(bench, "BeamX=480");
    bench->config.input.markers = JF_MARKERS_COUNTS; /* so only the mask hides the gap */
    bench->config.input.trusted_max = 0;
    bench->config.spots.algorithm = JF_DISPERSION;
    const jf_frame whole = pipeline_draw(bench, 0);
    jf_frame part = cut_out(whole, area);
    pipeline_analyse_at(bench, whole, 0);
    outcome full = keep_last(bench);
    const outcome *found = pipeline_analyse_at(bench, part, 0);
    const int shared = count_shared_spots(found, &full, area);
    check(bench, shared > 100 && shared == count_shared_spots(&full, found, area),
          "a region has the whole frame's %d spots, with their d and their match", shared);
    part.binned = true;
    check(bench,
          pipeline_analyse(bench, part)->scalars.status == JF_FRAME_REFUSED && says(found, "binn"),
          "a binned frame is refused: %s", found->message.text);
    part.binned = false, part.reversed = true;
    check(bench,
          pipeline_analyse(bench, part)->scalars.status == JF_FRAME_REFUSED &&
              says(found, "revers"),
          "a reversed frame is refused: %s", found->message.text);
    part.reversed = false, part.offset_x = 600;
    check(bench, pipeline_analyse(bench, part)->scalars.status == JF_FRAME_REFUSED,
          "a region that leaves the detector is refused: %s", found->message.text);
    outcome_free(&full);
    frame_free(part);
}

static void test_symmetric_spots(pipeline_fixture *bench)
{
    const jf_frame frame = flat_frame(JF_UINT16, 400, 300, 1);
    pipeline_simulate(bench, "Width=400 Height=300 Mode=Blank BeamX=190.5 BeamY=140.5 Distance=20");
    for (uint32_t corner = 0; corner < 4; corner++)
        add_spot(frame, 190 - 80 + corner % 2 * 160, 140 - 60 + corner / 2 * 120, 100, 400);
    const outcome *found = pipeline_analyse(bench, frame);
    const double d = 1 / (2 * sin(atan(100 * 0.075 / 20) / 2));
    bool right = found->scalars.spots == 4;
    for (int i = 0; right && i < 4; i++)
        right = fabs(found->spots[i].x - 190.5) == 80 && fabs(found->spots[i].y - 140.5) == 60 &&
                fabs(found->spots[i].d - d) < 1e-6;
    check(bench, right, "four spots symmetric about the beam have one d");
    frame_free(frame);
}

static void test_ice_rings(pipeline_fixture *bench)
{
    pipeline_simulate(bench, "IceRings=Enable DMin=1.5 BFactor=5 CellA=50 CellB=55 CellC=60");
    bench->keeps_strong = true;
    const jf_frame frame = pipeline_draw(bench, 0);
    const outcome *found = pipeline_analyse_at(bench, frame, 0);
    const int32_t all = found->scalars.spots;
    int32_t icy = 0, fine = 0;
    for (int32_t i = 0; i < all; i++)
        icy += (found->spots[i].flags & JF_SPOT_ON_ICE) != 0;
    check(bench, spots_agree(bench, frame, found) && icy > 0 && icy < all / 4,
          "%d of %d spots are flagged as on an ice ring", icy, all);
    for (int32_t i = 0; i < all; i++)
        fine += found->spots[i].d < 1.6 && !(found->spots[i].flags & JF_SPOT_ON_ICE);
    check(bench, fine > 20, "%d spots past 1.6 A are not", fine);
}

static bool is_empty(const outcome *found)
{
    const jf_scalars *scalars = &found->scalars;
    return scalars->status == JF_FRAME_OK && scalars->strong == 0 && scalars->saturated == 0 &&
           scalars->spots == 0 && scalars->spots_found == 0 && !scalars->spots_cut &&
           scalars->matched == 0 && scalars->match_fraction == 0 && scalars->match_rms == 0;
}

static void test_empty_after_strong(pipeline_fixture *bench)
{
    jf_spot_settings *settings = &bench->config.spots;
    const jf_frame zeros = flat_frame(JF_UINT16, 500, 400, 0);
    bool clean = true;
    settings->max_spots = 50;
    for (settings->algorithm = 0; settings->algorithm <= JF_EXTENDED; settings->algorithm++) {
        pipeline_simulate(bench, "Width=500 Height=400 TrustedMax=1000 CellA=40 CellB=45 CellC=50");
        clean &= pipeline_play(bench, 0)->scalars.spots_cut &&
                 is_empty(pipeline_analyse_at(bench, zeros, 0));
        clean &= pipeline_play(bench, 0)->scalars.spots_cut;
        memset(pipeline_new_mask(bench, 500, 400), 1, 500 * 400 * sizeof(uint32_t));
        clean &= is_empty(pipeline_play(bench, 0));
    }
    check(bench, clean, "an all-zero and an all-masked frame keep nothing of a strong one");
    frame_free(zeros);
}

static void test_too_many_spots_in_one_tile(pipeline_fixture *bench)
{
    const jf_frame frame = flat_frame(JF_UINT16, 700, 500, 1);
    for (uint32_t i = 0; i < 256; i++)
        frame_fill(frame, (jf_window){320 + i % 16 * 4, 192 + i / 16 * 4, 1, 1}, 1000 + i * 7 % 5);
    bench->config.spots.min_pixels = 1;
    bench->config.spots.max_spots = 100;
    bench->keeps_strong = true;
    bool same = true;
    for (int again = 0; again < 10; again++)
        same &= spots_agree(bench, frame, pipeline_analyse(bench, frame));
    const jf_scalars found = bench->last.scalars;
    check(bench, same && found.spots_found == 256 && found.spots == 100 && found.spots_cut,
          "256 packed spots of nearly one intensity are cut to the same 100 every time");
    frame_free(frame);
}

static void test_lone_hot_pixel(pipeline_fixture *bench)
{
    size_t count;
    pipeline_simulate(bench,
                      "Width=200 Height=200 Mode=Blank HotPixels=1 DeadPixels=0 ErrorPixels=0 "
                      "IntermittentPixels=0");
    bench->config.spots.min_pixels = 3;
    for (uint32_t index = 0; index < 100; index++)
        pipeline_play(bench, index);
    const jf_true_defect *planted = jf_simulator_defects(bench->simulator, &count);
    jf_defect *defects = pipeline_verdicts(bench, false, &count);
    check(bench,
          count == 1 && defects->verdict == JF_HOT && defects->x == planted->x &&
              defects->y == planted->y,
          "a hot pixel too small to be a spot is still reported");
    free(defects);
}

static void test_odd_arrays(pipeline_fixture *bench)
{
    const jf_frame good = flat_frame(JF_UINT16, 64, 48, 1);
    add_spot(good, 30, 20, 100, 400);
    struct {
        const char *name;
        jf_frame frame;
    } cases[] = {{"a third dimension", good}, {"no columns", good},   {"no rows", good},
                 {"too few bytes", good},     {"no data", good},      {"an unknown type", good},
                 {"a huge size", good},       {"a huge offset", good}};
    cases[0].frame.extra_dimensions = 1;
    cases[1].frame.width = cases[2].frame.height = 0;
    cases[3].frame.bytes--;
    cases[4].frame.data = NULL;
    cases[5].frame.type = JF_PIXEL_TYPES;
    cases[6].frame.width = cases[6].frame.height = 1U << 31;
    cases[7].frame.offset_x = UINT32_MAX - 10;
    for (size_t i = 0; i < JF_COUNT(cases); i++) {
        const outcome *found = pipeline_analyse(bench, cases[i].frame);
        const jf_error message = found->message;
        const bool refused = found->scalars.status == JF_FRAME_REFUSED && found->scalars.spots == 0;
        check(bench,
              refused && message.text[0] && pipeline_analyse(bench, good)->scalars.spots == 1,
              "an array with %s is refused, and the next is fine: %s", cases[i].name, message.text);
    }
    frame_free(good);
}

MAIN(test_engine_faults)
{
    static pipeline_test *const tests[] = {test_all_ones_core_beside_gap,
                                           test_overloaded_core,
                                           test_changing_depth,
                                           test_mask_of_another_shape,
                                           test_region_of_interest,
                                           test_symmetric_spots,
                                           test_ice_rings,
                                           test_empty_after_strong,
                                           test_too_many_spots_in_one_tile,
                                           test_lone_hot_pixel,
                                           test_odd_arrays};
    testPlan(on_backends(25));
    on_each_backend(tests, JF_COUNT(tests));
    return testDone();
}
