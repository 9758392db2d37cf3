/* Pictures of some of the frames. */
#include <stdlib.h>

#include "analyser/feature.h"
#include "features/preview/picture.h"

enum { MOST_PIXELS = JF_MAX_PREVIEW_SIDE * JF_MAX_PREVIEW_SIDE };
enum { INKS, COUNTS };

typedef jf_preview_settings own_settings; /* which a frame that is previewed takes along */
typedef jf_preview_state own_state;

typedef struct previews {
    jf_services services;
    double next; /* under queue_lock */
    jf_preview latest;
    uint64_t count;
} previews;

static void plan(void *self, void *per_frame, const jf_frame *frame, jf_config *config)
{
    previews *own = self;
    const own_settings *settings = own->services.settings;
    if (!settings->enable)
        return;
    const double now = jf_now();
    if (now < own->next && !frame->repeat && !frame->last)
        return;
    own->next = now + 1 / settings->rate;
    *(own_settings *)per_frame = *settings;
    config->preview_side = settings->size;
}

static void consume(void *self, void *per_frame, const jf_result *result)
{
    previews *own = self;
    jf_error cause;
    if (!result->blocks)
        return;
    if (jf_preview_paint(&own->latest, per_frame, result, &cause))
        own->count++;
    else
        jf_health_note_loss(own->services.health, &cause, "Frame %d: no preview", result->frame.id);
    *(own_state *)own->services.state = own->latest.state;
}

static size_t read_picture(const void *self, size_t column, double *values, size_t capacity)
{
    const jf_preview *preview = &((const previews *)self)->latest;
    const jf_preview_state *state = &preview->state;
    const uint8_t *inks = preview->inks.data;
    const int32_t *counts = preview->counts.data;
    const int32_t held = column == INKS ? state->side * state->side : state->columns * state->rows;
    const size_t count = JF_MIN((size_t)held, capacity);
    for (size_t i = 0; i < count; i++)
        values[i] = column == INKS ? inks[i] : counts[i];
    return count;
}

static uint64_t pictures(const void *self)
{
    return ((const previews *)self)->count;
}

static void destroy(void *self)
{
    free(((previews *)self)->latest.inks.data);
    free(((previews *)self)->latest.counts.data);
}

static const jf_param rows[] = {
    JF_OWN_SETTING_ROW(PreviewEnable, JF_CHOICE, enable, "Make previews",
                       .choices = jf_disable_enable),
    JF_OWN_SETTING_ROW(PreviewRate, JF_REAL, rate, "Most previews a second", .initial = "2",
                       JF_RANGE(0.01, 1000), .unit = "Hz", .precision = 2),
    JF_OWN_SETTING_ROW(PreviewSize, JF_INTEGER, size, "The side of PreviewImage", .initial = "512",
                       JF_RANGE(64, JF_MAX_PREVIEW_SIDE), .unit = "px"),
    JF_OWN_SETTING_ROW(PreviewWhite, JF_REAL, white,
                       "Counts at the top of the grey scale. 0 chooses for each frame",
                       JF_RANGE(0, JF_MAX_COUNTS), .unit = "counts"),
    JF_OWN_SETTING_ROW(PreviewShowSpots, JF_CHOICE, shows_spots, "Draw a ring around each spot",
                       .initial = "Yes", .choices = jf_no_yes),
    JF_OWN_SETTING_ROW(PreviewShowPredicted, JF_CHOICE, shows_predicted,
                       "Draw corners around each prediction", .initial = "Yes",
                       .choices = jf_no_yes),
    JF_OWN_SETTING_ROW(PreviewShowMask, JF_CHOICE, shows_mask,
                       "Colour the blocks with a masked pixel", .initial = "Yes",
                       .choices = jf_no_yes),
    JF_OWN_STATE_ROW(PreviewWidth, JF_INTEGER, side, "Columns of PreviewImage", .unit = "px"),
    JF_OWN_STATE_ROW(PreviewHeight, JF_INTEGER, side, "Rows of PreviewImage", .unit = "px"),
    JF_OWN_STATE_ROW(PreviewColumns, JF_INTEGER, columns, "Columns of PreviewCounts"),
    JF_OWN_STATE_ROW(PreviewRows, JF_INTEGER, rows, "Rows of PreviewCounts"),
    JF_OWN_STATE_ROW(PreviewBinning, JF_INTEGER, binning, "Detector pixels along a block's side",
                     .unit = "px"),
    JF_OWN_STATE_ROW(PreviewFrameId, JF_INTEGER, frame_id, "The id of the frame in the preview"),
    JF_OWN_STATE_ROW(PreviewSpots, JF_INTEGER, spots, "That frame's spots"),
    JF_OWN_STATE_ROW(PreviewPredicted, JF_INTEGER, predicted, "That frame's predictions"),
    JF_OWN_STATE_ROW(PreviewWhiteUsed, JF_REAL, white, "Counts at the top of its grey scale",
                     .unit = "counts"),
    JF_LIST_ROW(PreviewImage, read_picture, INKS,
                "The picture with its marks, row by row. Up to 250 is grey; 251 outside, 252 "
                "masked, 253 predicted, 254 spot, 255 saturated",
                .length = MOST_PIXELS, .list_version = pictures),
    JF_LIST_ROW(PreviewCounts, read_picture, COUNTS,
                "Each block's highest count, row by row. -1 is none, and 16777216 saturated",
                .length = MOST_PIXELS, .unit = "counts", .list_version = pictures),
};

const jf_feature jf_preview_feature = {JF_ROWS("Preview", rows),
                                       .settings_size = sizeof(own_settings),
                                       .state_size = sizeof(own_state),
                                       .self_size = sizeof(previews),
                                       .per_frame_size = sizeof(own_settings),
                                       .destroy = destroy,
                                       .plan = plan,
                                       .consume = consume};
