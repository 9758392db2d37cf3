#include "reference/jungfrau.h"

#include <stdlib.h>

#include "reference/reference.h"

/* One axis of one module, pixel after pixel. */
typedef struct ruler {
    int start[1024], own[1024], size[1024];
    int length;
} ruler;

static ruler measure(int pixels, bool expands)
{
    ruler along = {.length = 0};
    for (int i = 0; i < pixels; i++) {
        const bool begins_chip = expands && i % 256 == 0 && i > 0;
        const bool ends_chip = expands && i % 256 == 255 && i < pixels - 1;
        along.start[i] = along.length;
        along.own[i] = along.length + begins_chip;
        along.size[i] = 1 + begins_chip + ends_chip;
        along.length += along.size[i];
    }
    return along;
}

static int columns_of(const jf_jungfrau_settings *settings, jf_raw_size raw)
{
    return settings->module_columns ? settings->module_columns : (int)raw.width / 1024;
}

plain_detector plain_mount(const jf_jungfrau_settings *settings, jf_raw_size raw)
{
    const ruler across = measure(1024, settings->expand_edges);
    const ruler down = measure(512, settings->expand_edges);
    const int width = (int)raw.width, count = width * (int)raw.height;
    const int columns = columns_of(settings, raw), rows = count / 1024 / 512 / columns;
    const int step_x = across.length + settings->gap_x, step_y = down.length + settings->gap_y;
    const plain_detector detector = {columns * step_x - settings->gap_x,
                                     rows * step_y - settings->gap_y,
                                     plain_allocate((size_t)count, sizeof(plain_place))};
    for (int i = 0; i < count; i++) {
        const int x = i % width % 1024, y = i / width % 512, block = i / width / 512;
        int column = i % width / 1024, row = block;
        if (width == 1024 && settings->module_order == JF_MODULES_BY_ROWS)
            column = block % columns, row = block / columns;
        else if (width == 1024)
            column = block / rows, row = block % rows;
        const int left = column * step_x, top = row * step_y;
        detector.places[i] = (plain_place){
            row * columns + column, left + across.own[x], top + down.own[y], left + across.start[x],
            top + down.start[y],    across.size[x],       down.size[y]};
    }
    return detector;
}

float plain_kev(const jf_raw_calibration *calibration, size_t pixel, uint16_t word)
{
    static const float nominal[] = {41, -1.439F, -0.1145F};
    const int bits = word / 16384, stage = bits == 3 ? 2 : bits;
    if (word == 0xC000)
        return INFINITY;
    if (word == 0xFFFF || word == 0x4000 || bits == 2)
        return NAN;
    const jf_raw_size size = calibration->pedestal.size;
    const size_t at = (size_t)stage * size.width * size.height + pixel;
    const float gain = calibration->gain.values ? calibration->gain.values[at] : nominal[stage];
    return gain == 0 ? NAN : ((float)(word % 16384) - calibration->pedestal.values[at]) / gain;
}

int32_t plain_counts(float photons, bool zero_negatives)
{
    const double whole = round((double)photons);
    if (isnan(whole) || whole < -16777215)
        return PLAIN_ERROR;
    return whole > 16777215 ? PLAIN_SATURATED : whole < 0 && zero_negatives ? 0 : (int32_t)whole;
}

plain_signals plain_new_signals(int width, int height)
{
    const size_t count = (size_t)width * (size_t)height;
    return (plain_signals){width,
                           height,
                           plain_allocate(count, sizeof(float)),
                           plain_allocate(count, sizeof(float)),
                           plain_allocate(count, sizeof(int)),
                           plain_allocate((size_t)width, sizeof(int)),
                           plain_allocate((size_t)height, sizeof(int))};
}

void plain_free_signals(plain_signals *signals)
{
    free(signals->values);
    free(signals->noise);
    free(signals->modules);
    free(signals->xs);
    free(signals->ys);
}

static float signal_of(const jf_raw_calibration *calibration, size_t pixel, uint16_t word)
{
    const float kev = plain_kev(calibration, pixel, word), gain = calibration->gain.values[pixel];
    return !isfinite(kev)  ? NAN
           : word >= 16384 ? kev * gain
                           : (float)word - calibration->pedestal.values[pixel];
}

plain_signals plain_raw_signals(const jf_jungfrau_settings *settings,
                                const jf_raw_calibration *calibration, const uint16_t *words,
                                const bool *masked)
{
    const jf_raw_size raw = calibration->pedestal.size;
    const int columns = columns_of(settings, raw), count = (int)(raw.width * raw.height);
    const plain_detector detector = plain_mount(settings, raw);
    const plain_signals signals = plain_new_signals(columns * 1024, count / columns / 1024);
    for (int i = 0; i < count; i++) {
        const plain_place place = detector.places[i];
        const int x = place.module % columns * 1024 + i % 1024;
        const int y = place.module / columns * 512 + i / (int)raw.width % 512;
        const int at = y * signals.width + x;
        const bool is_masked = masked && masked[place.y * detector.width + place.x];
        signals.values[at] = is_masked ? NAN : signal_of(calibration, (size_t)i, words[i]);
        signals.noise[at] = calibration->noise.values[i];
        signals.modules[at] = place.module;
        signals.xs[x] = place.x;
        signals.ys[y] = place.y;
    }
    free(detector.places);
    return signals;
}

static jf_photon block_at(const plain_signals *signals, int x, int y)
{
    jf_photon block = {.x = (uint32_t)signals->xs[x], .y = (uint32_t)signals->ys[y]};
    float *value = block.values;
    for (int j = y - 1; j <= y + 1; j++)
        for (int i = x - 1; i <= x + 1; i++, value++) {
            const int at = j * signals->width + i;
            if (i >= 0 && j >= 0 && i < signals->width && j < signals->height &&
                signals->modules[at] == signals->modules[y * signals->width + x] &&
                !isnan(signals->values[at]))
                *value = signals->values[at];
            block.sum += *value;
        }
    return block;
}

jf_photon *plain_photons(const plain_signals *signals, float sigmas, size_t *count)
{
    const int pixels = signals->width * signals->height;
    jf_photon *list = plain_allocate((size_t)pixels / 2 + 1, sizeof *list);
    *count = 0;
    for (int at = 0; at < pixels; at++) {
        const jf_photon block = block_at(signals, at % signals->width, at / signals->width);
        const float threshold = sigmas * signals->noise[at];
        int largest = 0;
        for (int i = 1; i < 9; i++)
            if (block.values[i] > block.values[largest])
                largest = i;
        if (largest == 4 && !isnan(signals->values[at]) &&
            (block.values[4] > threshold || block.sum > 3 * threshold))
            list[(*count)++] = block;
    }
    return list;
}
