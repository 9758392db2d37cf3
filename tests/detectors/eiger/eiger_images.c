/* Turns the test's counts into the compressed images that an EIGER sends. */
#include <stdlib.h>

#include "codec/codec.h"
#include "detectors/eiger/eiger_outlets.h"

static mock_images source;
/* For each threshold, a whole cycle of images, or else the latest image. */
static struct image_cache {
    unsigned edition;
    uint32_t width, height;
    size_t slots;
    byte_list *images;
} cache;

/* Counts stop short of the two marks, which are the negative numbers' own low bits. */
static void convert_row(const int32_t *counts, uint32_t width, unsigned bits, void *row)
{
    const uint32_t most = (UINT32_MAX >> (32 - bits)) - 2;
    for (uint32_t x = 0; x < width; x++) {
        const uint32_t count = (uint32_t)counts[x];
        const uint32_t value = counts[x] < 0 ? count : JF_MIN(count, most);
        if (bits == 8)
            ((uint8_t *)row)[x] = (uint8_t)value;
        else if (bits == 16)
            ((uint16_t *)row)[x] = (uint16_t)value;
        else
            ((uint32_t *)row)[x] = value;
    }
}

static void *make_pixels(const eiger_series *series, uint32_t number, unsigned threshold)
{
    const mock_detector *whole = &series->detector;
    const size_t left = (whole->width - series->width) / 2;
    const size_t top = (whole->height - series->height) / 2;
    const size_t row_bytes = series->width * whole->bits / 8;
    int32_t *counts = series_draw(
        &source, (mock_image){series->id, number, threshold, whole->width, whole->height});
    uint8_t *pixels = zeros(series->height, row_bytes);
    for (size_t y = 0; y < series->height; y++)
        convert_row(counts + (top + y) * whole->width + left, series->width, whole->bits,
                    pixels + y * row_bytes);
    free(counts);
    return pixels;
}

static void encode(const eiger_series *series, const void *pixels, byte_list *image)
{
    const size_t count = (size_t)series->width * series->height, size = series->detector.bits / 8;
    void *payload = zeros(jf_bslz4_bound(count, size), 1);
    image->length = 0;
    bytes_add_big_endian(image, count * size, 8);
    bytes_add_big_endian(image, JF_BSLZ4_BLOCK_BYTES, 4);
    bytes_add(image, payload, jf_bslz4_encode(pixels, count, size, payload));
    free(payload);
}

eiger_image eiger_image_of(const eiger_series *series, uint32_t number)
{
    eiger_image image = {0};
    for (unsigned channel = 0; channel < series->channels; channel++) {
        const unsigned threshold = series->thresholds[channel];
        byte_list *kept = &cache.images[(threshold - 1) * cache.slots + number % cache.slots];
        if (kept->length == 0 || source.cycle == 0) {
            void *pixels = make_pixels(series, number, threshold);
            encode(series, pixels, kept);
            free(pixels);
        }
        image.channels[channel] = kept;
    }
    return image;
}

void eiger_images_prepare(const eiger_series *series)
{
    unsigned edition;
    source = series_images(&edition);
    if (edition != cache.edition || series->width != cache.width ||
        series->height != cache.height) {
        const size_t slots = JF_MAX(source.cycle, 1);
        eiger_images_free();
        cache = (struct image_cache){edition, series->width, series->height, slots,
                                     zeros(EIGER_THRESHOLDS * slots, sizeof(byte_list))};
    }
    for (uint32_t number = 0; number < JF_MIN(source.cycle, series->images); number++)
        eiger_image_of(series, number);
}

void eiger_images_free(void)
{
    for (size_t i = 0; i < EIGER_THRESHOLDS * cache.slots; i++)
        bytes_free(&cache.images[i]);
    free(cache.images);
    cache = (struct image_cache){0};
}
