#include "analyser/table.h"

static const jf_param rows[] = {
    JF_SETTING_ROW(CollectionAttribute, JF_TEXT, collection_attribute,
                   "NDAttribute that names the collection. Empty takes each acquisition as one"),
    JF_RESULT_ROW(Collection, JF_INTEGER, collection, "The frame's acquisition, counted from 1"),
    JF_RESULT_ROW(ImageNumber, JF_INTEGER, image_number, "Its place there, from 0. -1 is unknown"),
    JF_RESULT_ROW(PlannedImages, JF_INTEGER, planned_images,
                  "Images that it is set to take. 0 is unknown"),
    JF_RESULT_ROW(AngleWidth, JF_REAL, angle_width, "Rotation during the frame. 0 is a still",
                  .unit = "deg", .precision = 4),
    JF_STATE_ROW(CollectionMessage, JF_TEXT, collection_message,
                 "The latest collection in a sentence"),
};

const jf_param_group jf_collection_rows = {"Collections", rows, JF_COUNT(rows)};
