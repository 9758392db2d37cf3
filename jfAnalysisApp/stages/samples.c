#include "stages/samples.h"

#include <stdlib.h>

enum { MOST_TRIES = 1 << 20, LEAST_ZONE_PIXELS = 8, LEAST_ARCS = 4 };
static const double zone_width = 0.004; /* 1/Å² */
static const double doubted_errors = 3;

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
        const uint32_t column = (pixel & 0xFFFF) * JF_AREAS_A_SIDE / work->window.width;
        const uint32_t row = (pixel >> 16) * JF_AREAS_A_SIDE / work->window.height;
        work->picks[work->count++] = (pick){row * JF_AREAS_A_SIDE + column, pixel, 0};
    }
}

static int by_key(const void *first, const void *second)
{
    const pick *a = first, *b = second;
    return a->key != b->key ? (a->key > b->key ? 1 : -1)
                            : (a->pixel > b->pixel) - (a->pixel < b->pixel);
}

static uint32_t first_sample_of(int ring, uint32_t arc)
{
    return JF_AREAS + ((uint32_t)ring * JF_ICE_ARCS + arc) * JF_ICE_ZONES;
}

/* Arcs hold equal numbers of pixels, so a ring that only crosses a corner has all of them too. */
static void add_arcs(picking *work, int ring, pick *picks, uint32_t count)
{
    qsort(picks, count, sizeof *picks, by_key);
    for (uint32_t i = 0; i < count; i++) {
        picks[i].sample += first_sample_of(ring, i * JF_ICE_ARCS / count);
        work->picks[work->count++] = picks[i];
    }
}

static void pick_rings(picking *work, const jf_geometry *geometry, uint32_t each)
{
    const jf_window window = work->window;
    pick *const room = work->picks + work->count;
    uint32_t counts[JF_ICE_RINGS] = {0};
    for (uint32_t step = 0; step < JF_MIN(window.width * window.height, MOST_TRIES); step++) {
        const uint32_t pixel = pixel_of_tour(work, step);
        const double x = window.x + (pixel & 0xFFFF) + 0.5, y = window.y + (pixel >> 16) + 0.5;
        const double inverse_d2 = jf_inverse_d_squared(geometry, x, y);
        for (int ring = 0; ring < JF_ICE_RINGS; ring++) {
            const double zone = (inverse_d2 - jf_ice_inverse_d_squared(ring)) / zone_width + 1.5;
            if (!(zone >= 0 && zone < JF_ICE_ZONES) || counts[ring] == each)
                continue;
            const jf_vec3 position = jf_pixel_to_ray(geometry, x, y, JF_AT_SURFACE).position;
            room[(uint32_t)ring * each + counts[ring]++] =
                (pick){(uint32_t)zone, pixel, atan2(position.y, position.x)};
        }
    }
    for (int ring = 0; ring < JF_ICE_RINGS; ring++)
        add_arcs(work, ring, room + (uint32_t)ring * each, counts[ring]);
}

bool jf_samples_choose(jf_samples *samples, jf_window window, const jf_geometry *geometry,
                       jf_error *error)
{
    const uint32_t pixel_count = window.width * window.height;
    const uint32_t size = JF_MIN(JF_MAX(pixel_count / 8192, 64), 256);
    const uint32_t of_areas = JF_MIN(JF_AREAS * size / 2, pixel_count),
                   of_ring = JF_ICE_ARCS * JF_ICE_ZONES * size;
    const size_t most = of_areas + JF_ICE_RINGS * of_ring;
    picking work = {window, stride_over(window), jf_allocate(most, sizeof(pick), error), 0};
    *samples = (jf_samples){0};
    if (!work.picks)
        return false;
    samples->pixels = jf_allocate(most, sizeof *samples->pixels, error);
    if (samples->pixels) {
        pick_areas(&work, of_areas);
        if (geometry)
            pick_rings(&work, geometry, of_ring);
        for (uint32_t i = 0; i < work.count; i++)
            work.picks[i].key = work.picks[i].sample;
        qsort(work.picks, work.count, sizeof(pick), by_key);
        for (uint32_t i = 0; i < work.count; i++) {
            samples->pixels[i] = work.picks[i].pixel;
            samples->start[work.picks[i].sample + 1]++;
        }
        for (int sample = 0; sample < JF_SAMPLES; sample++)
            samples->start[sample + 1] += samples->start[sample];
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

/* Sums over a ring's arcs. */
typedef struct contrast {
    double arcs, band, shoulders;
    double excess_squares, poisson_variance, one_count;
} contrast;

static void add_arc(contrast *ring, const jf_moments zones[JF_ICE_ZONES], double gain)
{
    double means[JF_ICE_ZONES];
    for (int zone = 0; zone < JF_ICE_ZONES; zone++) {
        if (zones[zone].count < LEAST_ZONE_PIXELS)
            return;
        means[zone] = (double)zones[zone].sum / zones[zone].count;
    }
    const double shoulders = (means[0] + means[2]) / 2, excess = means[1] - shoulders;
    ring->arcs++, ring->band += means[1], ring->shoulders += shoulders;
    ring->excess_squares += excess * excess;
    ring->poisson_variance += gain * (means[1] / zones[1].count +
                                      (means[0] / zones[0].count + means[2] / zones[2].count) / 4);
    ring->one_count = fmax(ring->one_count, gain / zones[1].count);
}

/* The least ratio that the counts vouch for. Bragg spots raise only some arcs, so they raise the
 * error with the excess. */
static double ratio_of(const contrast *ring)
{
    const double excess = ring->band - ring->shoulders;
    const double scatter = (ring->excess_squares * ring->arcs - excess * excess) / (ring->arcs - 1);
    const double error = sqrt(fmax(fmax(scatter, ring->poisson_variance), 0));
    return 1 +
           fmax(excess - doubted_errors * error, 0) / (fmax(ring->shoulders, 0) + ring->one_count);
}

/* `zones` are the samples, in the first arc, of a band and of what lies to either side. */
static double score_of(const jf_moments *sums, const uint32_t zones[JF_ICE_ZONES], double gain)
{
    contrast ring = {0};
    for (const jf_moments *arc = sums; arc < sums + JF_ICE_ARCS * JF_ICE_ZONES; arc += JF_ICE_ZONES)
        add_arc(&ring, (jf_moments[]){arc[zones[0]], arc[zones[1]], arc[zones[2]]}, gain);
    return ring.arcs >= LEAST_ARCS ? ratio_of(&ring) : 0;
}

/* The zones of the first three rings adjoin. These, in the first arc, cover them once. */
enum { INNER_ZONES = 7, RING_SAMPLES = JF_ICE_ARCS * JF_ICE_ZONES };
static const uint32_t inner_zones[INNER_ZONES] = {
    0, 1, 2, RING_SAMPLES + 1, RING_SAMPLES + 2, 2 * RING_SAMPLES + 1, 2 * RING_SAMPLES + 2};

static jf_moments inner_zone(const jf_moments *sums, uint32_t arc, int zone)
{
    return sums[first_sample_of(0, arc % JF_ICE_ARCS) + inner_zones[zone]];
}

/* A wrong beam centre takes a ring from zone to zone as it goes round. Each arc gets the band that
 * stands out most in the two beside it, so that its own noise has no say. */
static double score_off_centre(const jf_moments *sums, double gain)
{
    double means[JF_ICE_ARCS][INNER_ZONES];
    contrast ring = {0};
    for (uint32_t arc = 0; arc < JF_ICE_ARCS; arc++)
        for (int zone = 0; zone < INNER_ZONES; zone++) {
            const jf_moments own = inner_zone(sums, arc, zone);
            means[arc][zone] = (double)own.sum / JF_MAX(own.count, 1);
        }
    for (uint32_t arc = 0; arc < JF_ICE_ARCS; arc++) {
        const double *before = means[(arc + JF_ICE_ARCS - 1) % JF_ICE_ARCS];
        const double *after = means[(arc + 1) % JF_ICE_ARCS];
        double most = -INFINITY;
        int band = 1;
        for (int zone = 1; zone + 1 < INNER_ZONES; zone++) {
            const double excess = (2 * before[zone] - before[zone - 1] - before[zone + 1]) +
                                  (2 * after[zone] - after[zone - 1] - after[zone + 1]);
            if (excess > most)
                most = excess, band = zone;
        }
        add_arc(&ring,
                (jf_moments[]){inner_zone(sums, arc, band - 1), inner_zone(sums, arc, band),
                               inner_zone(sums, arc, band + 1)},
                gain);
    }
    return ring.arcs >= LEAST_ARCS ? ratio_of(&ring) : 0;
}

/* A distance that is a few per cent out, either way, moves one of the first two rings into the gap
 * between their bands. */
double jf_ice_score(const jf_moments *sums, double gain)
{
    const uint32_t first_band = first_sample_of(0, 0) + 1, second_band = first_sample_of(1, 0) + 1;
    double score = score_of(sums, (uint32_t[]){first_band, first_band + 1, second_band}, gain);
    for (int ring = 0; ring < JF_ICE_RINGS; ring++) {
        const uint32_t band = first_sample_of(ring, 0) + 1;
        score = fmax(score, score_of(sums, (uint32_t[]){band - 1, band, band + 1}, gain));
    }
    return fmax(score, score_off_centre(sums, gain));
}
