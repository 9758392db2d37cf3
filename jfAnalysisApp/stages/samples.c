#include "stages/samples.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_TRIES = 1 << 20, LEAST_ZONE_PIXELS = 8, LEAST_ARCS = 4 };
enum { SPOKE_SAMPLES = JF_SPOKES * JF_SPOKE_ZONES };
_Static_assert(JF_SPOKES == JF_ICE_ARCS, "both are scored as strips");
static const double zone_width = 0.004; /* 1/Å² */
/* Spokes cross the first three rings, in pairs that lie side by side. */
static const double spoke_start = 0.052;              /* 1/Å² */
static const double spoke_width = 3, first_spoke = 8; /* degrees */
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

static double azimuth_at(const jf_geometry *geometry, double x, double y)
{
    const jf_vec3 position = jf_pixel_to_ray(geometry, x, y, JF_AT_SURFACE).position;
    return atan2(position.y, position.x);
}

/* Counted from the first of the spokes; negative for none. */
static int spoke_sample_at(const jf_geometry *geometry, double x, double y, double inverse_d2)
{
    const double zone = (inverse_d2 - spoke_start) / zone_width, apart = 720.0 / JF_SPOKES;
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
    pick *const room = work->picks + work->count + (size_t)SPOKE_SAMPLES * of_spoke_zone;
    uint32_t counts[JF_ICE_RINGS] = {0}, spoke_counts[SPOKE_SAMPLES] = {0};
    for (uint32_t step = 0; step < JF_MIN(window.width * window.height, MOST_TRIES); step++) {
        const uint32_t pixel = pixel_of_tour(work, step);
        const double x = window.x + (pixel & 0xFFFF) + 0.5, y = window.y + (pixel >> 16) + 0.5;
        const double inverse_d2 = jf_inverse_d_squared(geometry, x, y);
        const int sample = spoke_sample_at(geometry, x, y, inverse_d2);
        if (sample >= 0 && spoke_counts[sample]++ < of_spoke_zone)
            work->picks[work->count++] = (pick){JF_FIRST_SPOKE_SAMPLE + (uint32_t)sample, pixel, 0};
        for (int ring = 0; ring < JF_ICE_RINGS; ring++) {
            const double zone = (inverse_d2 - jf_ice_inverse_d_squared(ring)) / zone_width + 1.5;
            if (zone >= 0 && zone < JF_ICE_ZONES && counts[ring] < of_ring)
                room[(uint32_t)ring * of_ring + counts[ring]++] =
                    (pick){(uint32_t)zone, pixel, azimuth_at(geometry, x, y)};
        }
    }
    for (int ring = 0; ring < JF_ICE_RINGS; ring++)
        add_arcs(work, ring, room + (uint32_t)ring * of_ring, counts[ring]);
}

bool jf_samples_choose(jf_samples *samples, jf_window window, const jf_geometry *geometry,
                       jf_error *error)
{
    const uint32_t pixel_count = window.width * window.height;
    const uint32_t size = JF_MIN(JF_MAX(pixel_count / 8192, 64), 256);
    const uint32_t of_areas = JF_MIN(JF_AREAS * size / 2, pixel_count),
                   of_ring = JF_ICE_ARCS * JF_ICE_ZONES * size;
    const size_t most = of_areas + JF_ICE_RINGS * of_ring + SPOKE_SAMPLES * size;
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

static void add_arc(contrast *ring, const jf_moments *zones, double gain)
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
    if (ring->arcs < LEAST_ARCS)
        return 0;
    const double excess = ring->band - ring->shoulders;
    const double scatter = (ring->excess_squares * ring->arcs - excess * excess) / (ring->arcs - 1);
    const double error = sqrt(fmax(fmax(scatter, ring->poisson_variance), 0));
    return 1 +
           fmax(excess - doubted_errors * error, 0) / (fmax(ring->shoulders, 0) + ring->one_count);
}

static double score_of_ring(const jf_moments *sums, int which, double gain)
{
    contrast ring = {0};
    for (uint32_t arc = 0; arc < JF_ICE_ARCS; arc++)
        add_arc(&ring, sums + first_sample_of(which, arc), gain);
    return ratio_of(&ring);
}

/* Zones that adjoin, across the first three rings, in each of some strips around them. */
typedef struct strips {
    int zones;
    bool are_paired; /* or else each has a neighbour on both sides */
    jf_moments sums[JF_SPOKES][JF_SPOKE_ZONES];
} strips;

/* The first of the three zones whose middle one stands out most in two strips; negative for none.
 */
static int highest_band(const float *one, const float *other, int zones)
{
    float most = -INFINITY;
    int found = -1;
    for (int first = 0; first + JF_ICE_ZONES <= zones; first++) {
        const float excess = (2 * one[first + 1] - one[first] - one[first + 2]) +
                             (2 * other[first + 1] - other[first] - other[first + 2]);
        if (excess > most)
            most = excess, found = first;
    }
    return found;
}

/* A wrong geometry puts a ring in another zone, but in about the same one in neighbouring strips.
 * Each takes the band that stands out in its neighbours, so that its own noise has no say. */
static double score_of_strips(const strips *all, double gain)
{
    float means[JF_SPOKES][JF_SPOKE_ZONES];
    contrast ring = {0};
    for (int own = 0; own < JF_SPOKES; own++)
        for (int zone = 0; zone < all->zones; zone++) {
            const jf_moments *sums = &all->sums[own][zone];
            means[own][zone] =
                sums->count < LEAST_ZONE_PIXELS ? NAN : (float)sums->sum / (float)sums->count;
        }
    for (int own = 0; own < JF_SPOKES; own++) {
        const int before = all->are_paired ? own ^ 1 : (own + JF_SPOKES - 1) % JF_SPOKES;
        const int after = all->are_paired ? own ^ 1 : (own + 1) % JF_SPOKES;
        const int first = highest_band(means[before], means[after], all->zones);
        if (first >= 0)
            add_arc(&ring, all->sums[own] + first, gain);
    }
    return ratio_of(&ring);
}

/* Arcs are too long to follow a ring far, but a Bragg spot is a small part of one. */
static double score_of_arcs(const jf_moments *sums, double gain)
{
    strips arcs;
    arcs.are_paired = false;
    arcs.zones = 7; /* each ring's outer shoulder is about the next one's inner */
    for (uint32_t arc = 0; arc < JF_ICE_ARCS; arc++)
        for (int ring = 2; ring >= 0; ring--)
            memcpy(&arcs.sums[arc][2 * (size_t)ring], sums + first_sample_of(ring, arc),
                   JF_ICE_ZONES * sizeof *sums);
    return score_of_strips(&arcs, gain);
}

static double variance_of(jf_moments sums)
{
    const double count = JF_MAX(sums.count, 1), sum = (double)sums.sum;
    return ((double)sums.squares * count - sum * sum) / (count * count);
}

/* Of those above 0; the higher if there are two. */
static double median_of(const double values[JF_SPOKES])
{
    double median = 0;
    for (int i = 0; i < JF_SPOKES; i++) {
        int surplus = 0; /* of the lower ones */
        for (int j = 0; j < JF_SPOKES; j++)
            surplus += (values[j] > 0 && values[j] < values[i]) - (values[j] >= values[i]);
        median = surplus <= 0 ? JF_MAX(median, values[i]) : median;
    }
    return median;
}

/* A spoke's zone is too small to have a spot clipped out of it. But the spot makes it far more
 * uneven than a ring makes any zone of most spokes. */
static double score_of_spokes(const jf_moments *sums, double gain)
{
    strips spokes;
    spokes.zones = JF_SPOKE_ZONES, spokes.are_paired = true;
    double variances[SPOKE_SAMPLES], highest[JF_SPOKES] = {0};
    memcpy(spokes.sums, sums + JF_FIRST_SPOKE_SAMPLE, sizeof spokes.sums);
    for (int i = 0; i < SPOKE_SAMPLES; i++) {
        variances[i] = variance_of(sums[JF_FIRST_SPOKE_SAMPLE + i]);
        highest[i / JF_SPOKE_ZONES] = JF_MAX(highest[i / JF_SPOKE_ZONES], variances[i]);
    }
    const double limit = 2 * median_of(highest) + 3 * gain * gain;
    for (int i = 0; i < SPOKE_SAMPLES; i++)
        if (variances[i] > limit)
            spokes.sums[i / JF_SPOKE_ZONES][i % JF_SPOKE_ZONES].count = 0;
    return score_of_strips(&spokes, gain);
}

double jf_ice_score(const jf_moments *sums, double gain)
{
    double score = fmax(score_of_arcs(sums, gain), score_of_spokes(sums, gain));
    for (int ring = 0; ring < JF_ICE_RINGS; ring++)
        score = fmax(score, score_of_ring(sums, ring, gain));
    return score;
}
