#include "features/preview/picture.h"

#include <stdlib.h>
#include <string.h>

#include "stages/pixels.h"

enum { SPOT_RADIUS = 4, PREDICTION_REACH = 6, CORNER_LENGTH = 3, NO_COUNT = -1 };

/* The automatic scale ends at this many times the median block, or at the least if that is more. */
enum { WHITE_OVER_MEDIAN = 8, LEAST_WHITE = 10, MEDIAN_SAMPLES = 1024 };

typedef struct canvas {
    uint8_t *inks;
    int32_t side, width, height; /* the last two are of the part that the frame covers */
    int32_t blocks;              /* along its side */
    double left, top, scale;     /* from detector pixels */
} canvas;

static int by_count(const void *first, const void *second)
{
    const int32_t a = *(const int32_t *)first, b = *(const int32_t *)second;
    return (a > b) - (a < b);
}

static double choose_white(const jf_block *blocks, size_t count)
{
    int32_t samples[MEDIAN_SAMPLES];
    size_t taken = 0;
    for (size_t i = 0; i < count; i += (count / MEDIAN_SAMPLES + 1) | 1)
        if (jf_is_valid(blocks[i].highest))
            samples[taken++] = blocks[i].highest;
    qsort(samples, taken, sizeof *samples, by_count);
    const int32_t median = taken ? samples[taken / 2] : 0;
    return fmax((double)WHITE_OVER_MEDIAN * median, LEAST_WHITE);
}

static uint8_t ink_of(jf_block block, float full_share, bool shows_mask)
{
    if (block.highest == JF_SATURATED_VALUE)
        return JF_INK_SATURATED;
    if (block.lowest == JF_ERROR_VALUE && shows_mask)
        return JF_INK_MASKED;
    const float share = (float)JF_MAX(block.highest, 0) * full_share;
    return (uint8_t)(JF_INK_FULL * sqrtf(JF_MIN(share, 1)) + 0.5F);
}

/* No block is narrower than a pixel of the picture, so none is lost. */
static void paint_blocks(const canvas *on, const jf_result *result, double white, bool shows_mask)
{
    const uint32_t columns = result->reduction.columns;
    uint8_t inks[JF_MAX_PREVIEW_SIDE] = {0};
    uint16_t column_at[JF_MAX_PREVIEW_SIDE];
    memset(on->inks, JF_INK_OUTSIDE, (size_t)on->side * (size_t)on->side);
    for (int32_t x = 0; x < on->width; x++)
        column_at[x] = (uint16_t)(x * on->blocks / on->side);
    for (int32_t y = 0; y < on->height; y++) {
        const jf_block *row = result->blocks + (size_t)(y * on->blocks / on->side) * columns;
        for (uint32_t column = 0; column < columns; column++)
            inks[column] = ink_of(row[column], (float)(1 / white), shows_mask);
        for (int32_t x = 0; x < on->width; x++)
            on->inks[y * on->side + x] = inks[column_at[x]];
    }
}

/* Draws the eight mirror images of a point about a centre. */
static void draw_mirrored(const canvas *on, int32_t x, int32_t y, int32_t along, int32_t across,
                          uint8_t ink)
{
    for (int i = 0; i < 8; i++) {
        const int32_t dx = (i & 4 ? across : along) * (i & 1 ? -1 : 1);
        const int32_t dy = (i & 4 ? along : across) * (i & 2 ? -1 : 1);
        if (x + dx >= 0 && x + dx < on->width && y + dy >= 0 && y + dy < on->height)
            on->inks[(y + dy) * on->side + x + dx] = ink;
    }
}

static void mark(const canvas *on, double detector_x, double detector_y, uint8_t ink)
{
    static const int32_t ring[][2] = {{SPOT_RADIUS, 0}, {SPOT_RADIUS, 1}, {3, 2}, {3, 3}};
    const int32_t x = (int32_t)((detector_x - on->left) * on->scale);
    const int32_t y = (int32_t)((detector_y - on->top) * on->scale);
    for (size_t i = 0; ink == JF_INK_SPOT && i < JF_COUNT(ring); i++)
        draw_mirrored(on, x, y, ring[i][0], ring[i][1], ink);
    for (int32_t i = 0; ink == JF_INK_PREDICTED && i < CORNER_LENGTH; i++)
        draw_mirrored(on, x, y, PREDICTION_REACH, PREDICTION_REACH - i, ink);
}

static canvas canvas_of(const jf_preview *preview, const jf_result *result)
{
    const jf_preview_state *state = &preview->state;
    const int32_t blocks = JF_MAX(state->columns, state->rows);
    return (canvas){.inks = preview->inks.data,
                    .side = state->side,
                    .width = (state->columns * state->side - 1) / blocks + 1,
                    .height = (state->rows * state->side - 1) / blocks + 1,
                    .blocks = blocks,
                    .left = result->window.x,
                    .top = result->window.y,
                    .scale = (double)state->side / blocks / state->binning};
}

static void keep_counts(jf_preview *preview, const jf_result *result, size_t count)
{
    int32_t *counts = preview->counts.data;
    for (size_t i = 0; i < count; i++) {
        const int32_t highest = result->blocks[i].highest;
        counts[i] = highest == JF_ERROR_VALUE ? NO_COUNT : JF_MIN(highest, JF_MAX_COUNTS + 1);
    }
}

bool jf_preview_paint(jf_preview *preview, const jf_preview_settings *settings,
                      const jf_result *result, jf_error *error)
{
    const jf_reduction plan = result->reduction;
    const size_t side = (size_t)settings->size, count = (size_t)plan.columns * plan.rows;
    if (!jf_buffer_reserve(&preview->inks, side * side, error) ||
        !jf_buffer_reserve(&preview->counts, count * sizeof(int32_t), error))
        return false;
    preview->state = (jf_preview_state){
        .side = settings->size,
        .columns = (int32_t)plan.columns,
        .rows = (int32_t)plan.rows,
        .binning = (int32_t)plan.binning,
        .frame_id = result->frame.id,
        .spots = result->scalars.spots,
        .predicted = result->scalars.predicted,
        .white = settings->white > 0 ? settings->white : choose_white(result->blocks, count)};
    const canvas on = canvas_of(preview, result);
    keep_counts(preview, result, count);
    paint_blocks(&on, result, preview->state.white, settings->shows_mask);
    for (int32_t i = 0; settings->shows_predicted && i < result->scalars.predicted; i++)
        mark(&on, result->reflections[i].x, result->reflections[i].y, JF_INK_PREDICTED);
    for (int32_t i = 0; settings->shows_spots && i < result->scalars.spots; i++)
        mark(&on, result->spots[i].x, result->spots[i].y, JF_INK_SPOT);
    return true;
}
