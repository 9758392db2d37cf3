#include "analyser/table.h"
#include "features/preview/picture.h"

enum { MOST_PIXELS = JF_MAX_PREVIEW_SIDE * JF_MAX_PREVIEW_SIDE };

static const jf_param preview_rows[] = {
    JF_SETTING_ROW(PreviewEnable, JF_CHOICE, answers.preview.enable, "Make previews",
                   .choices = jf_disable_enable),
    JF_SETTING_ROW(PreviewRate, JF_REAL, answers.preview.rate, "Most previews a second",
                   .initial = "2", JF_RANGE(0.01, 1000), .unit = "Hz", .precision = 2),
    JF_SETTING_ROW(PreviewSize, JF_INTEGER, answers.preview.size, "The side of PreviewImage",
                   .initial = "512", JF_RANGE(64, JF_MAX_PREVIEW_SIDE), .unit = "px"),
    JF_SETTING_ROW(PreviewWhite, JF_REAL, answers.preview.white,
                   "Counts at the top of the grey scale. 0 chooses for each frame",
                   JF_RANGE(0, JF_MAX_COUNTS), .unit = "counts"),
    JF_SETTING_ROW(PreviewShowSpots, JF_CHOICE, answers.preview.shows_spots,
                   "Draw a ring around each spot", .initial = "Yes", .choices = jf_no_yes),
    JF_SETTING_ROW(PreviewShowPredicted, JF_CHOICE, answers.preview.shows_predicted,
                   "Draw corners around each prediction", .initial = "Yes", .choices = jf_no_yes),
    JF_SETTING_ROW(PreviewShowMask, JF_CHOICE, answers.preview.shows_mask,
                   "Colour the blocks with a masked pixel", .initial = "Yes", .choices = jf_no_yes),
    JF_STATE_ROW(PreviewWidth, JF_INTEGER, answers.preview.side, "Columns of PreviewImage",
                 .unit = "px"),
    JF_STATE_ROW(PreviewHeight, JF_INTEGER, answers.preview.side, "Rows of PreviewImage",
                 .unit = "px"),
    JF_STATE_ROW(PreviewColumns, JF_INTEGER, answers.preview.columns, "Columns of PreviewCounts"),
    JF_STATE_ROW(PreviewRows, JF_INTEGER, answers.preview.rows, "Rows of PreviewCounts"),
    JF_STATE_ROW(PreviewBinning, JF_INTEGER, answers.preview.binning,
                 "Detector pixels along a block's side", .unit = "px"),
    JF_STATE_ROW(PreviewFrameId, JF_INTEGER, answers.preview.frame_id,
                 "The id of the frame in the preview"),
    JF_STATE_ROW(PreviewSpots, JF_INTEGER, answers.preview.spots, "That frame's spots"),
    JF_STATE_ROW(PreviewPredicted, JF_INTEGER, answers.preview.predicted,
                 "That frame's predictions"),
    JF_STATE_ROW(PreviewWhiteUsed, JF_REAL, answers.preview.white,
                 "Counts at the top of its grey scale", .unit = "counts"),
    JF_LIST_ROW(PreviewImage, JF_PREVIEW_LIST, JF_PREVIEW_INKS,
                "The picture with its marks, row by row. Up to 250 is grey; 251 outside, 252 "
                "masked, 253 predicted, 254 spot, 255 saturated",
                .length = MOST_PIXELS),
    JF_LIST_ROW(PreviewCounts, JF_PREVIEW_LIST, JF_PREVIEW_COUNTS,
                "Each block's highest count, row by row. -1 is none, and 16777216 saturated",
                .length = MOST_PIXELS, .unit = "counts"),
};

const jf_param_group jf_preview_rows = {"Preview", preview_rows, JF_COUNT(preview_rows)};
