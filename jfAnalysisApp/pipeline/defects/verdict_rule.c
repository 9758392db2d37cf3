#include "pipeline/defects/verdict_rule.h"

#include <stdlib.h>

enum { SQUARES = 1024, CORNERS = 4, LEAST_SQUARES = 64 };

/* The sums of 2 x 2 pixels. Their twist, a - b - c + d, is free of any slope. */
typedef struct square {
    double total, twist;
} square;

typedef struct noise_sample {
    uint32_t indices[SQUARES * CORNERS];
    jf_pixel_sums sums[SQUARES * CORNERS];
    square squares[SQUARES];
    double totals[SQUARES], twists[SQUARES]; /* sorted */
    size_t count;
} noise_sample;

static bool is_usable(const jf_review *review, uint32_t index, const jf_pixel_sums *sums)
{
    const jf_pixel_map *map = review->map;
    const uint32_t width = map->window.width;
    return !jf_bit(map->mask->words, map->mask->pitch, index % width, index / width) &&
           sums->errors == 0 && review->tally.cells[map->rings->cell_of[index]].frames > 0;
}

static void add_square(noise_sample *sample, const jf_review *review, size_t first)
{
    double values[CORNERS];
    for (size_t i = 0; i < CORNERS; i++) {
        if (!is_usable(review, sample->indices[first + i], &sample->sums[first + i]))
            return;
        values[i] = (double)sample->sums[first + i].value;
    }
    sample->squares[sample->count++] =
        (square){values[0] + values[1] + values[2] + values[3],
                 fabs(values[0] - values[1] - values[2] + values[3])};
}

static bool take_sample(noise_sample *sample, const jf_review *review, jf_error *error)
{
    const jf_window window = review->map->window;
    for (uint32_t i = 0; i < SQUARES * CORNERS; i++) {
        const uint32_t x = i / CORNERS % 32 * (window.width - 1) / 32 + i % 2;
        const uint32_t y = i / CORNERS / 32 * (window.height - 1) / 32 + i / 2 % 2;
        sample->indices[i] = y * window.width + x;
    }
    if (!review->backend->calls->read_pixels(review->backend, sample->indices, SQUARES * CORNERS,
                                             sample->sums, error))
        return false;
    for (size_t i = 0; i < SQUARES; i++)
        add_square(sample, review, i * CORNERS);
    for (size_t i = 0; i < sample->count; i++)
        sample->totals[i] = sample->squares[i].total;
    jf_sort_numbers(sample->totals, sample->count);
    return true;
}

/* From the darker half of the squares, less the quarter of those that twist most, so that rings and
 * spots hardly count. The rest of a normal distribution has a mean size of 0.515. */
static double variance_beyond_photons(noise_sample *sample, double gain)
{
    const double median = sample->totals[sample->count / 2];
    size_t dark = 0;
    for (size_t i = 0; i < sample->count; i++)
        if (sample->squares[i].total <= median)
            sample->twists[dark++] = sample->squares[i].twist;
    jf_sort_numbers(sample->twists, dark);
    const size_t kept = dark * 3 / 4;
    double sum = 0;
    for (size_t i = 0; i < kept; i++)
        sum += sample->twists[i];
    const double photons = fmax(sample->totals[sample->count / 4], 0); /* their own median */
    const double deviation = sum / (double)kept / 0.515;
    return fmax(deviation * deviation / gain - 1.25 * photons, 0) / CORNERS;
}

static bool measure_background(jf_review *review, double gain, jf_error *error)
{
    if (review->map->window.width < 2 || review->map->window.height < 2)
        return true;
    noise_sample *sample = jf_allocate(1, sizeof *sample, error);
    const bool ok = sample && take_sample(sample, review, error);
    if (ok && sample->count >= LEAST_SQUARES) {
        review->rule.read_variance = variance_beyond_photons(sample, gain);
        review->rule.low_background = sample->totals[sample->count / 8] / CORNERS;
    }
    free(sample);
    return ok;
}

/* A few spots do not show how little another may spill. With this limit, the spill of one that is
 * 0.2 pixel wide nearly always shows before its pixel is cleared. */
static double limit_among_few_spots(const uint32_t shapes[JF_SHAPES], bool has_changed)
{
    const uint64_t spots = shapes[has_changed ? JF_STANDING_SHAPE : JF_SPOT_SHAPE];
    return 64 * spots > 16 * (uint64_t)shapes[JF_BROAD_SHAPE] + shapes[JF_CLEAN_SHAPE] ? 1. / 16
                                                                                       : 1;
}

/* Now and then a hot pixel lies beside a spot, and seems to spill. If the sharpest spots spill
 * under a 16th, others will spill nothing that shows. */
static double spill_limit_of(const uint32_t shapes[JF_SHAPES], bool has_changed)
{
    static const double limits[JF_SHARP_SHAPES] = {0, 1. / 128, 1. / 32, 1. / 16, 1. / 8};
    const uint32_t clean = shapes[JF_CLEAN_SHAPE];
    uint32_t sharp = 0;
    double limit = 1;
    for (int shape = 0; shape < JF_SHARP_SHAPES; shape++) {
        sharp += shapes[shape];
        limit = sharp > 1 + clean / 32 ? fmin(limit, limits[shape]) : limit;
    }
    return sharp >= 3 + clean / 8 ? limit : limit_among_few_spots(shapes, has_changed);
}

static bool take_tally(jf_review *review, jf_error *error)
{
    const uint32_t rings = review->map->rings->count;
    review->tally.cells = jf_allocate(rings * JF_SECTORS, sizeof *review->tally.cells, error);
    review->tally.rings = jf_allocate(rings, sizeof *review->tally.rings, error);
    review->least_lit = jf_allocate(rings, sizeof *review->least_lit, error);
    return review->tally.cells && review->tally.rings && review->least_lit &&
           review->backend->calls->tally(review->backend, &review->tally, error);
}

bool jf_review_begin(jf_review *review, const jf_defect_settings *settings,
                     const jf_history *history, jf_error *error)
{
    const int32_t highest = review->tally.highest = history->pixels.highest;
    if (!take_tally(review, error))
        return false;
    const jf_bitmap *mask = review->map->mask;
    const double pixels = fmax((double)(8 * jf_bitmap_bytes(mask) - jf_bitmap_count(mask)), 1);
    for (uint32_t ring = 0; ring < review->map->rings->count; ring++)
        review->least_lit[ring] = jf_least_lit(review->tally.rings[ring], review->tally.frames,
                                               settings->false_rate / pixels);
    const double gain = fmax(history->gain, 1); /* it divides the Poisson bound of dead pixels */
    review->rule = (jf_verdict_rule){
        .frames = review->tally.frames,
        .min_frames = settings->min_frames,
        .well_spaced = settings->well_spaced,
        .changed = history->changed,
        .swept = history->swept,
        .patch_pixels = (uint32_t)settings->patch_pixels,
        .highest = highest,
        .overflow_wing = history->pixels.overflows ? fmin(highest / 256.0, 16) : INFINITY,
        .spill_limit = spill_limit_of(review->tally.shapes, history->changed),
        .dead_bar = gain * log(pixels / settings->false_rate),
        .least_lit = review->least_lit,
        .chances = review->tally.rings};
    return measure_background(review, gain, error);
}

void jf_review_free(jf_review *review)
{
    free(review->tally.cells);
    free(review->tally.rings);
    free(review->least_lit);
}
