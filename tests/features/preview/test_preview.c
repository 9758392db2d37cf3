/* The preview through the analyser, on each back end. */
#include <stdlib.h>
#include <testMain.h>

#include "analyser/feature.h"
#include "features/preview/picture.h"
#include "reference/preview.h"
#include "support/beamline.h"
#include "support/scenes.h"

static double image[JF_MAX_PREVIEW_SIDE * JF_MAX_PREVIEW_SIDE];

static size_t read_image(beamline *own, const char *name)
{
    return analyser_waveform(&own->fixture, name, image, JF_COUNT(image));
}

static bool blocks_agree(const jf_result *result, const plain_image *plain, int side)
{
    const int binning = plain_binning(plain, side);
    const int columns = (plain->width + binning - 1) / binning,
              rows = (plain->height + binning - 1) / binning;
    const jf_reduction plan = result->reduction;
    bool agree = result->blocks && (int)plan.binning == binning && (int)plan.columns == columns &&
                 (int)plan.rows == rows;
    for (int i = 0; agree && i < columns * rows; i++) {
        const plain_block block = plain_block_at(plain, binning, i % columns, i / columns);
        agree = block.highest == result->blocks[i].highest &&
                block.has_masked == (result->blocks[i].lowest == PLAIN_ERROR);
    }
    return agree;
}

static void test_reduction(pipeline_fixture *bench)
{
    int wrong = 0;
    for (int round = 0; round < rounds(60); round++) {
        jf_random random = round_random(round);
        jf_config *config = &bench->config;
        const scene view = random_scene(bench, &random, 400);
        const jf_frame frame = random_frame(&view, &config->input, random_type(&random), &random);
        config->defects.enable = false;
        config->spots.enable = config->profile.enable = one_in(&random, 2);
        config->preview_side = random_whole(&random, 8, 300);
        plain_image plain = plain_classify(&frame, config);
        jf_pipeline_submit(bench->pipeline, config, &frame, 0);
        wrong += !blocks_agree(jf_pipeline_collect(bench->pipeline), &plain, config->preview_side);
        jf_pipeline_release(bench->pipeline);
        plain_image_free(&plain);
        frame_free(frame);
    }
    check(bench, wrong == 0, "random frames are reduced as the reference has it (%d are not)",
          wrong);
}

/* A copy of the lists of the latest frame that was reduced. */
static void keep_previewed(beamline *own, const jf_result *result)
{
    if (!result->blocks)
        return;
    outcome_free(own->notes);
    *(outcome *)own->notes = outcome_of(result);
}

static bool is_near(int pixel, double x, double y, double scale, double reach)
{
    const int column = pixel % 512, row = pixel / 512;
    return fmax(fabs(column + 0.5 - x * scale), fabs(row + 0.5 - y * scale)) <= reach + 0.5;
}

/* Marks that lie near nothing of this frame, and spots that lack theirs. */
static int count_wrong_marks(const outcome *frame, double scale, int *marks)
{
    int wrong = 0;
    for (int pixel = 0; pixel < 512 * 512; pixel++) {
        bool is_right = image[pixel] != JF_INK_SPOT && image[pixel] != JF_INK_PREDICTED;
        marks[0] += image[pixel] == JF_INK_SPOT, marks[1] += image[pixel] == JF_INK_PREDICTED;
        for (int i = 0; image[pixel] == JF_INK_SPOT && i < frame->scalars.spots; i++)
            is_right |= is_near(pixel, frame->spots[i].x, frame->spots[i].y, scale, 4);
        for (int i = 0; image[pixel] == JF_INK_PREDICTED && i < frame->scalars.predicted; i++)
            is_right |= is_near(pixel, frame->reflections[i].x, frame->reflections[i].y, scale, 6);
        wrong += !is_right;
    }
    for (int i = 0; i < frame->scalars.spots; i++) {
        const int x = (int)(frame->spots[i].x * scale), y = (int)(frame->spots[i].y * scale);
        wrong += image[y * 512 + (x < 256 ? x + 4 : x - 4)] != JF_INK_SPOT;
    }
    return wrong;
}

static void *owner_of(const jf_analyser *analyser, const jf_param *row)
{
    return jf_find_feature(
        analyser, jf_feature_at(&jf_analyser_table, jf_feature_of(&jf_analyser_table, row)));
}

static uint64_t version_of(beamline *own)
{
    const jf_param *row = jf_param_find(&jf_analyser_table, "PreviewImage", &own->fixture.error);
    return row->list_version(owner_of(own->fixture.analyser, row));
}

static void play(beamline *own, int32_t from, int32_t to)
{
    for (int32_t index = from; index < to; index++)
        beamline_send_as(own, index, index);
    jf_analyser_drain(own->fixture.analyser);
}

static void test_one_frame(pipeline_fixture *bench)
{
    beamline *own =
        beamline_open(bench, "Mode=Serial HitFraction=1",
                      "IndexMode=KnownCell CellA=41 CellB=47 CellC=53 PreviewRate=0.01");
    outcome previewed = {0};
    int marks[2] = {0};
    own->notes = &previewed;
    own->inspect = keep_previewed;
    play(own, 0, 2);
    check(bench, read_image(own, "PreviewImage") == 0 && !previewed.spots,
          "nothing is reduced by default");
    analyser_set(&own->fixture, "PreviewEnable=Enable");
    play(own, 2, 4);
    const uint64_t version = version_of(own);
    play(own, 4, 6);
    check(bench,
          version_of(own) == version && beamline_number(own, "PreviewFrameId") == 2 &&
              beamline_number(own, "FrameId") == 5,
          "the preview is throttled");
    check(bench,
          read_image(own, "PreviewImage") == (size_t)512 * 512 &&
              count_wrong_marks(&previewed, 512.0 / 384, marks) == 0 && marks[0] > 0 &&
              marks[1] > 0 && beamline_number(own, "PreviewSpots") == previewed.scalars.spots,
          "its marks are those of its own frame's %d spots and %d predictions",
          previewed.scalars.spots, previewed.scalars.predicted);
    analyser_set(&own->fixture, "SpotRingSigma=50 PreviewShowPredicted=No");
    jf_frame again = beamline_frame(own, 5);
    again.repeat = true;
    beamline_send(own, again);
    jf_analyser_drain(own->fixture.analyser);
    read_image(own, "PreviewImage");
    marks[1] = 0;
    check(bench,
          version_of(own) != version && previewed.scalars.frame_id == 5 &&
              count_wrong_marks(&previewed, 512.0 / 384, marks) == 0 && marks[1] == 0,
          "a frame that is analysed again is previewed at once, with the new settings");
    beamline_close(own);
    outcome_free(&previewed);
}

static void test_symmetric_spots(pipeline_fixture *bench)
{
    beamline *own = beamline_open(bench, "Width=400 Height=300 Mode=Blank BeamX=190.5 BeamY=140.5",
                                  "PreviewEnable=Enable");
    const jf_frame frame = flat_frame(JF_UINT16, 400, 300, 1);
    jf_spot spots[4];
    int marks[2] = {0};
    for (uint32_t corner = 0; corner < 4; corner++) {
        const uint32_t x = 110 + corner % 2 * 160, y = 80 + corner / 2 * 120;
        frame_fill(frame, (jf_window){x - 1, y - 1, 3, 3}, 400);
        spots[corner] = (jf_spot){.x = x + 0.5, .y = y + 0.5};
    }
    beamline_send(own, frame);
    jf_analyser_drain(own->fixture.analyser);
    const outcome truth = {.scalars.spots = 4, .spots = spots};
    check(bench,
          read_image(own, "PreviewImage") > 0 && count_wrong_marks(&truth, 512.0 / 400, marks) == 0,
          "the marks land on four spots symmetric about the beam");
    beamline_close(own);
    frame_free(frame);
}

static void test_inks(pipeline_fixture *bench)
{
    beamline *own = beamline_open(bench, "",
                                  "PreviewEnable=Enable PreviewSize=64 PreviewWhite=400 "
                                  "TrustedMax=1000 SpotEnable=Disable");
    jf_frame frame = flat_frame(JF_INT32, 640, 315, 4);
    frame_fill(frame, (jf_window){15, 25, 1, 1}, 100);
    frame_fill(frame, (jf_window){35, 5, 1, 1}, 2000);
    frame_fill(frame, (jf_window){639, 314, 1, 1}, -1);
    frame_fill(frame, (jf_window){50, 0, 10, 10}, -1);
    beamline_send(own, frame);
    jf_analyser_drain(own->fixture.analyser);
    check(bench,
          read_image(own, "PreviewImage") == (size_t)64 * 64 && image[0] == 25 &&
              image[2 * 64 + 1] == 125 && image[3] == JF_INK_SATURATED &&
              image[31 * 64 + 63] == JF_INK_MASKED && image[32 * 64 + 1] == JF_INK_OUTSIDE,
          "single bright, saturated and masked pixels survive a reduction by 10");
    check(bench,
          read_image(own, "PreviewCounts") == (size_t)64 * 32 && image[2 * 64 + 1] == 100 &&
              image[5] == -1 && image[31 * 64 + 63] == 4 &&
              beamline_number(own, "PreviewBinning") == 10,
          "PreviewCounts has each block's highest count");
    beamline_close(own);
    frame_free(frame);
}

MAIN(test_preview)
{
    static pipeline_test *const tests[] = {test_reduction, test_one_frame, test_symmetric_spots,
                                           test_inks};
    testPlan(on_backends(8));
    on_each_backend(tests, JF_COUNT(tests));
    return testDone();
}
