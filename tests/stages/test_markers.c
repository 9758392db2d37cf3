/* Under the defaults, overflows and negative counts are told from the markers that look like them.
 */
#include <stdlib.h>
#include <testMain.h>

#include "support/agreement.h"
#include "support/scenes.h"

enum { WIDTH = 200, HEIGHT = 160, GAP_LEFT = 100, GAP_WIDTH = 12, BAND_TOP = 70, BAND_HEIGHT = 38 };

/* Stores the low bytes of a number, as a detector does whatever type its driver names. */
static void put(jf_frame frame, uint32_t x, uint32_t y, int64_t number)
{
    const size_t size = jf_pixel_size(frame.type);
    memcpy((char *)frame.data + (y * frame.width + x) * size, &number, size);
}

static bool is_gap(uint32_t x, uint32_t y)
{
    return x - GAP_LEFT < GAP_WIDTH || y - BAND_TOP < BAND_HEIGHT;
}

/* Returns the pixels that overflow. */
static int add_spot(jf_frame frame, uint32_t x, uint32_t y, double height, double most)
{
    int overflows = 0;
    for (uint32_t row = y - 6; row <= y + 6; row++)
        for (uint32_t column = x - 6; column <= x + 6; column++) {
            const double distance = hypot((double)column - x, (double)row - y);
            const double counts = 2 + height * exp(-distance * distance / 2);
            overflows += counts > most && !is_gap(column, row);
            put(frame, column, row, counts > most || is_gap(column, row) ? -1 : (int64_t)counts);
        }
    return overflows;
}

/* Three spots overflow, two of them beside a gap. A fourth has a flagged pixel beside it. */
static int draw_eiger(jf_frame frame, double most)
{
    for (uint32_t i = 0; i < WIDTH * HEIGHT; i++)
        put(frame, i % WIDTH, i / WIDTH, is_gap(i % WIDTH, i / WIDTH) ? -1 : 2);
    const int overflows = add_spot(frame, 30, 30, 5 * most, most) +
                          add_spot(frame, GAP_LEFT - 2, 40, 4 * most, most) +
                          add_spot(frame, 160, BAND_TOP - 1, 4 * most, most);
    add_spot(frame, 50, 130, 0.8 * most, most);
    put(frame, 58, 130, -1), put(frame, 150, 140, -1), put(frame, 170, 20, -2);
    return overflows;
}

static void mask_gaps(pipeline_fixture *bench)
{
    uint32_t *mask = pipeline_new_mask(bench, WIDTH, HEIGHT);
    for (uint32_t i = 0; i < WIDTH * HEIGHT; i++)
        mask[i] = is_gap(i % WIDTH, i / WIDTH) ? JF_MASK_GAP : 0;
}

static void check_overflows(pipeline_fixture *bench, jf_pixel_type type, bool has_mask)
{
    const jf_frame frame = flat_frame(type, WIDTH, HEIGHT, 0);
    const int overflows = draw_eiger(frame, jf_pixel_size(type) == 1 ? 253 : 65533);
    pipeline_restart(bench);
    bench->keeps_strong = true;
    if (has_mask)
        mask_gaps(bench);
    const outcome *found = pipeline_analyse(bench, frame);
    check(bench,
          spots_agree(bench, frame, found) && found->scalars.spots == 4 &&
              found->scalars.spots_overloaded == 3 && found->scalars.saturated == overflows &&
              fabs(found->spots[0].x - 30.5) < 0.01,
          "%s with %s mask: %d spots, %d overloaded, %d of %d overflows", jf_pixel_type_name(type),
          has_mask ? "a" : "no", found->scalars.spots, found->scalars.spots_overloaded,
          found->scalars.saturated, overflows);
    frame_free(frame);
}

static void test_overflows(pipeline_fixture *bench)
{
    static const jf_pixel_type types[] = {JF_UINT8, JF_INT8,   JF_UINT16,
                                          JF_INT16, JF_UINT32, JF_INT32};
    for (size_t i = 0; i < 2 * JF_COUNT(types); i++)
        check_overflows(bench, types[i / 2], i % 2);
}

static void test_always_all_ones(pipeline_fixture *bench)
{
    int overloaded[2];
    pipeline_simulate(bench, "Width=100 Height=100 Mode=Blank HotPixels=0 IntermittentPixels=0");
    for (uint32_t index = 0; index <= 20; index++) {
        const jf_frame frame = pipeline_draw(bench, index);
        if (index % 20 == 0)
            add_spot(frame, 30, 30, 3000, INFINITY);
        put(frame, 31, 30, -1);
        overloaded[index / 20] = pipeline_analyse(bench, frame)->scalars.spots_overloaded;
        if (index == 0)
            check(bench, overloaded[0] == 1, "all ones in a spot is an overflow at first");
    }
    check(bench, overloaded[1] == 0, "but not once that pixel has always read so");
}

/* The second frame has a spot on a pixel that read all ones on the first, in `unread`. */
static int overloads_after(pipeline_fixture *bench, jf_window unread)
{
    pipeline_restart(bench);
    pipeline_simulate(bench, "Width=100 Height=100 Mode=Blank HotPixels=0 IntermittentPixels=0");
    const jf_frame first = pipeline_draw(bench, 0);
    frame_fill(first, unread, UINT16_MAX);
    pipeline_analyse(bench, first);
    const jf_frame second = pipeline_draw(bench, 1);
    add_spot(second, 30, 30, 3000, INFINITY);
    put(second, 31, 30, -1);
    const jf_scalars *found = &pipeline_analyse(bench, second)->scalars;
    return found->defects.masked + found->defects.error > 0 ? -1 : found->spots_overloaded;
}

static void test_all_ones_before(pipeline_fixture *bench)
{
    check(
        bench, overloads_after(bench, (jf_window){31, 30, 1, 1}) == 0,
        "a pixel that read all ones on the first frame, with no spot, is no overflow on the next");
    check(bench, overloads_after(bench, (jf_window){31, 60, 1, 1}) == 1,
          "one that counted then is");
    check(bench, overloads_after(bench, (jf_window){0, 20, 100, 30}) == 1,
          "and so is one that had an outage");
}

static jf_scalars play_noisy(pipeline_fixture *bench, const char *settings, bool states_bound)
{
    pipeline_restart(bench);
    pipeline_simulate(bench,
                      "Width=200 Height=180 DMin=3 CellA=25 CellB=30 CellC=35 Background=0.3 %s",
                      settings);
    bench->config.integrate.enable = true;
    bench->config.input.trusted_min = states_bound ? -1000 : 0;
    for (uint32_t index = 0; index < 21; index++) {
        const jf_frame frame = compressed_frame(pipeline_draw(bench, index), 0);
        pipeline_analyse_at(bench, frame, 0.2 * index);
        frame_free(frame);
    }
    return bench->last.scalars;
}

static void test_negative_counts(pipeline_fixture *bench)
{
    static const char *const noises[] = {"DataType=Int16 PixelNoise=0.3",
                                         "DataType=Int32 PixelNoise=2",
                                         "DataType=Float32 PixelNoise=30"};
    for (size_t i = 0; i < JF_COUNT(noises); i++) {
        const jf_scalars stated = play_noisy(bench, noises[i], true);
        const jf_scalars found = play_noisy(bench, noises[i], false);
        check(bench,
              found.integrated > 10 && found.integrated == stated.integrated &&
                  found.i_over_sigma == stated.i_over_sigma && found.strong == stated.strong &&
                  found.background == stated.background && found.defects.error == 5,
              "%s: %d reflections are integrated, as with a stated bound", noises[i],
              found.integrated);
    }
}

static void test_negatives_in_shadow(pipeline_fixture *bench)
{
    pipeline_simulate(bench,
                      "Width=200 Height=180 Mode=Blank Background=14 BeamStop=9 BeamStopArm=1 "
                      "DataType=Int16 PixelNoise=0.5 HotPixels=0 ErrorPixels=0");
    bench->config.input.trusted_min = 0;
    bench->config.input.has_trusted_min = false;
    for (uint32_t index = 0; index < 4; index++)
        pipeline_play(bench, index);
    jf_defect_sums sums = pipeline_sums(bench);
    uint32_t most = 0;
    for (size_t i = 0; i < sums.pixel_count; i++)
        most = JF_MAX(most, sums.pixels[i].errors);
    check(bench, most == 1, "negative counts in a shadow alone are errors on %u frame, the first",
          most);
    jf_defect_sums_free(&sums);
}

static void test_counting_markers(pipeline_fixture *bench)
{
    pipeline_simulate(bench,
                      "Width=100 Height=600 DMin=3 DataType=Int32 Mode=Blank ErrorPixels=200");
    bench->config.mask = NULL;
    bench->config.input.has_trusted_min = false;
    for (uint32_t index = 0; index < 21; index++)
        pipeline_play(bench, index);
    check(bench,
          bench->last.scalars.defects.error == 200 + 38 * 100 && !bench->last.scalars.saturated,
          "a PILATUS's -1 and -2 stay errors, with no mask and no header");
}

static void test_wide_trusted_range(pipeline_fixture *bench)
{
    jf_error error;
    jf_value value;
    const jf_frame frame = flat_frame(JF_UINT32, 60, 60, 2);
    const jf_param *row = jf_param_find(&jf_analyser_table, "TrustedMax", &error);
    put(frame, 10, 10, JF_MAX_COUNTS), put(frame, 40, 40, JF_MAX_COUNTS + 1);
    bench->config.input.trusted_max = 2000000000;
    check(bench,
          jf_param_parse(row, "2000000000", &value, &error) &&
              pipeline_analyse(bench, frame)->scalars.saturated == 1,
          "TrustedMax may lie above the highest count, which still holds");
    frame_free(frame);
}

MAIN(test_markers)
{
    static pipeline_test *const tests[] = {test_overflows,           test_always_all_ones,
                                           test_all_ones_before,     test_negative_counts,
                                           test_negatives_in_shadow, test_counting_markers,
                                           test_wide_trusted_range};
    testPlan(on_backends(23));
    on_each_backend(tests, JF_COUNT(tests));
    return testDone();
}
