#include "stages/samples.h"

#include <stdlib.h>

enum { MOST_TRIES = 1 << 20 };
/* Spokes cross the first three rings, in pairs that lie side by side. */
static const double spoke_width = 3, first_spoke = 8; /* degrees */

typedef struct pick {
    uint32_t sample, pixel;
    double key; /* to sort by: first the azimuth, and in the end the sample */
} pick;

typedef struct picking {
    jf_window window;
    uint32_t stride;
    pick *picks;
    uint32_t count;
} picking;

static uint32_t common_divisor(uint32_t a, uint32_t b)
{
    while (b) {
        const uint32_t rest = a % b;
        a = b, b = rest;
    }
    return a;
}

/* Steps of this many pixels visit each once, and any first part of the tour is evenly spread: rows
 * advance by the golden ratio of the height, and columns by √2 of the width. */
static uint32_t stride_over(jf_window window)
{
    uint32_t stride = (uint32_t)(0.6180339887 * window.height) * window.width +
                      (uint32_t)(0.4142135624 * window.width) + 1;
    while (common_divisor(stride, window.width * window.height) != 1)
        stride++;
    return stride;
}

static uint32_t pixel_of_tour(const picking *work, uint32_t step)
{
    const jf_window window = work->window;
    const uint32_t index =
        (uint32_t)((uint64_t)step * work->stride % ((uint64_t)window.width * window.height));
    return index / window.width << 16 | index % window.width;
}

static void pick_areas(picking *work, uint32_t count)
{
    for (uint32_t step = 0; step < count; step++) {
        const uint32_t pixel = pixel_of_tour(work, step);
        const uint32_t area = jf_area_at(work->window, work->window.x + (pixel & 0xFFFF),
                                         work->window.y + (pixel >> 16));
        work->picks[work->count++] = (pick){area, pixel, 0};
    }
}

static int by_key(const void *first, const void *second)
{
    const pick *a = first, *b = second;
    return a->key != b->key ? (a->key > b->key ? 1 : -1)
                            : (a->pixel > b->pixel) - (a->pixel < b->pixel);
}

/* Arcs hold equal numbers of pixels, so a ring that only crosses a corner has all of them too. */
static void add_arcs(picking *work, int ring, pick *picks, uint32_t count)
{
    qsort(picks, count, sizeof *picks, by_key);
    for (uint32_t i = 0; i < count; i++) {
        picks[i].sample += jf_first_sample_of(ring, i * JF_ICE_ARCS / count);
        work->picks[work->count++] = picks[i];
    }
}

static double azimuth_at(const jf_geometry *geometry, double x, double y)
{
    const jf_vec3 position = jf_pixel_to_ray(geometry, x, y, JF_AT_SURFACE).position;
    return atan2(position.y, position.x);
}

/* Counted from the first of the spokes; negative for none. */
static int spoke_sample_at(const jf_geometry *geometry, double x, double y, double inverse_d2)
{
    const double zone = (inverse_d2 - JF_SPOKE_START) / JF_ZONE_WIDTH, apart = 720.0 / JF_SPOKES;
    if (!(zone >= 0 && zone < JF_SPOKE_ZONES))
        return -1;
    const double turned = fmod(azimuth_at(geometry, x, y) / JF_DEGREE + 360 - first_spoke, 360);
    const int pair = (int)(turned / apart), side = (int)((turned - pair * apart) / spoke_width);
    return side < 2 ? (2 * pair + side) * JF_SPOKE_ZONES + (int)zone : -1;
}

/* A ring's picks wait past those of the spokes until they can be divided into arcs. */
static void pick_ice(picking *work, const jf_geometry *geometry, uint32_t of_ring,
                     uint32_t of_spoke_zone)
{
    const jf_window window = work->window;
    pick *const room = work->picks + work->count + (size_t)JF_SPOKE_SAMPLES * of_spoke_zone;
    uint32_t counts[JF_ICE_RINGS] = {0}, spoke_counts[JF_SPOKE_SAMPLES] = {0};
    for (uint32_t step = 0; step < JF_MIN(window.width * window.height, MOST_TRIES); step++) {
        const uint32_t pixel = pixel_of_tour(work, step);
        const double x = window.x + (pixel & 0xFFFF) + 0.5, y = window.y + (pixel >> 16) + 0.5;
        const double inverse_d2 = jf_inverse_d_squared(geometry, x, y);
        const int sample = spoke_sample_at(geometry, x, y, inverse_d2);
        if (sample >= 0 && spoke_counts[sample]++ < of_spoke_zone)
            work->picks[work->count++] = (pick){JF_FIRST_SPOKE_SAMPLE + (uint32_t)sample, pixel, 0};
        for (int ring = 0; ring < JF_ICE_RINGS; ring++) {
            const double zone = (inverse_d2 - jf_ice_inverse_d_squared(ring)) / JF_ZONE_WIDTH + 1.5;
            if (zone >= 0 && zone < JF_ICE_ZONES && counts[ring] < of_ring)
                room[(uint32_t)ring * of_ring + counts[ring]++] =
                    (pick){(uint32_t)zone, pixel, azimuth_at(geometry, x, y)};
        }
    }
    for (int ring = 0; ring < JF_ICE_RINGS; ring++)
        add_arcs(work, ring, room + (uint32_t)ring * of_ring, counts[ring]);
}

static jf_direction direction_of(const jf_samples *samples, int sample, jf_window window,
                                 const jf_geometry *geometry)
{
    const uint32_t first = samples->start[sample], end = samples->start[sample + 1];
    double x = 0, y = 0;
    for (uint32_t i = first; i < end; i++) {
        const uint32_t pixel = samples->pixels[i];
        const jf_vec3 position = jf_position(geometry, window.x + (pixel & 0xFFFF) + 0.5,
                                             window.y + (pixel >> 16) + 0.5);
        const double scale =
            1 / (sqrt(position.x * position.x + position.y * position.y) * (end - first));
        x += scale * position.x, y += scale * position.y;
    }
    return (jf_direction){(float)x, (float)y};
}

bool jf_samples_choose(jf_samples *samples, jf_window window, const jf_geometry *geometry,
                       jf_error *error)
{
    const uint32_t pixel_count = window.width * window.height;
    const uint32_t size = JF_MIN(JF_MAX(pixel_count / 8192, 64), 256);
    const uint32_t of_areas = JF_MIN(JF_AREAS * size / 2, pixel_count),
                   of_ring = JF_ICE_ARCS * JF_ICE_ZONES * size;
    const size_t most = of_areas + JF_ICE_RINGS * of_ring + JF_SPOKE_SAMPLES * size;
    picking work = {window, stride_over(window), jf_allocate(most, sizeof(pick), error), 0};
    *samples = (jf_samples){0};
    if (!work.picks)
        return false;
    samples->pixels = jf_allocate(most, sizeof *samples->pixels, error);
    if (samples->pixels) {
        pick_areas(&work, of_areas);
        if (geometry)
            pick_ice(&work, geometry, of_ring, size);
        for (uint32_t i = 0; i < work.count; i++)
            work.picks[i].key = work.picks[i].sample;
        qsort(work.picks, work.count, sizeof(pick), by_key);
        for (uint32_t i = 0; i < work.count; i++) {
            samples->pixels[i] = work.picks[i].pixel;
            samples->start[work.picks[i].sample + 1]++;
        }
        for (int sample = 0; sample < JF_SAMPLES; sample++)
            samples->start[sample + 1] += samples->start[sample];
        for (int sample = JF_AREAS; geometry && sample < JF_SAMPLES; sample++)
            samples->directions[sample] = direction_of(samples, sample, window, geometry);
    }
    free(work.picks);
    return samples->pixels != NULL;
}

double jf_background_level(const jf_moments *sums)
{
    int64_t sum = 0, count = 0;
    for (int area = 0; area < JF_AREAS; area++)
        sum += sums[area].sum, count += sums[area].count;
    return count ? (double)sum / (double)count : 0;
}

double jf_unreadable_share(const jf_samples *samples, const jf_moments *sums)
{
    int64_t count = 0;
    for (int area = 0; area < JF_AREAS; area++)
        count += sums[area].count;
    return 1 - (double)count / samples->start[JF_AREAS];
}
