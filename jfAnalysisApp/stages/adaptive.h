/* Adaptive's strong pixels: the threshold of a ring, and the tests of a pixel that reaches it. */
#ifndef JF_STAGES_ADAPTIVE_H
#define JF_STAGES_ADAPTIVE_H

#include "stages/spots.h"

enum {
    JF_NEAR_SIDE = 5, /* of the window that shows a valley or a summit */
    JF_NEAR_PIXELS = JF_NEAR_SIDE * JF_NEAR_SIDE,
    JF_RIM_PIXELS = 4 * (JF_NEAR_SIDE - 1),
    JF_LEAST_UNEVEN_MEAN = 20,   /* photons */
    JF_LEAST_SEARCHED_CELL = 32, /* pixels */
    JF_LEAST_CLIP_ROUNDS = 2,
    JF_MOST_CLIP_ROUNDS = 24
};

/* The count, sum and sum of squares of some valid pixels of a ring, which may be of any length. */
typedef struct jf_ring_moments {
    jf_uint128 squares;
    int64_t sum, count;
} jf_ring_moments;

/* The search for a ring's background. Each round sums the counts up to `limit`. */
typedef struct jf_ring_search {
    double mean, deviation;
    int64_t count;
    int32_t limit, rounds;
    bool is_paring;
} jf_ring_search;

JF_SHARED jf_ring_search jf_ring_search_start(void)
{
    const jf_ring_search search = {0, 0, 0, JF_MAX_COUNTS, 0, false};
    return search;
}

JF_SHARED bool jf_exceeds_counting_noise(double variance, double mean, double gain)
{
    return variance > gain * (1.5 * fmax(mean, 0.0) + gain);
}

/* Takes a round's sums, and says whether to make another. Clipping at three deviations takes only
 * the top off a bright spot, so it is repeated, and it stalls where the feet of spots fill the
 * ring. Those are then pared off at one deviation, for as long as that narrows the ring far more
 * than it would narrow noise of any gain, and leaves most of its pixels and a background. */
JF_SHARED bool jf_ring_search_on(jf_ring_search *search, jf_ring_moments kept, double gain)
{
    const double mean = (double)kept.sum / (double)kept.count;
    const double variance =
        fmax((double)kept.squares / (double)kept.count - mean * mean, gain * mean);
    const double deviation = sqrt(fmax(variance, 0.0));
    if (search->is_paring && (deviation > 0.6 * search->deviation || 3 * mean < search->mean ||
                              4 * kept.count < 3 * search->count))
        return false;
    const int32_t clip = (int32_t)floor(mean + 3 * fmax(deviation, gain));
    search->is_paring = search->is_paring || search->rounds == JF_MOST_CLIP_ROUNDS ||
                        (search->rounds >= JF_LEAST_CLIP_ROUNDS &&
                         search->limit - clip <= fmax(deviation / 2, gain));
    search->mean = mean, search->deviation = deviation, search->count = kept.count;
    search->limit = search->is_paring ? (int32_t)floor(mean + deviation) : clip;
    search->rounds++;
    return !search->is_paring || jf_exceeds_counting_noise(variance, mean, gain);
}

/* What the skew of low counts adds to `z` deviations, in photons. */
JF_SHARED double jf_skew_allowance(double z)
{
    return (z * z + 2) / 6;
}

JF_SHARED int32_t jf_threshold_over(const jf_spot_settings *settings, const jf_ring_search *ring,
                                    double z)
{
    return (int32_t)fmin(
        ceil(ring->mean + z * ring->deviation + settings->gain * jf_skew_allowance(z)),
        (double)(JF_MAX_COUNTS + 1));
}

JF_SHARED int32_t jf_ring_threshold(const jf_spot_settings *settings, const jf_ring_search *ring)
{
    return jf_threshold_over(settings, ring, settings->ring_sigma);
}

/* A high background varies round its ring by more than its noise, with polarisation, diffuse
 * scatter and shadows. Each cell of such a ring is searched too, and may lower its threshold. */
JF_SHARED bool jf_is_uneven(const jf_spot_settings *settings, const jf_ring_search *ring)
{
    return ring->mean >= JF_LEAST_UNEVEN_MEAN * settings->gain &&
           jf_exceeds_counting_noise(ring->deviation * ring->deviation, ring->mean, settings->gain);
}

/* Its fewer pixels give its noise less surely. */
JF_SHARED int32_t jf_cell_threshold(const jf_spot_settings *settings, const jf_ring_search *cell)
{
    return jf_threshold_over(settings, cell,
                             settings->ring_sigma * (1 + 1 / sqrt((double)cell->count)));
}

/* Counts over this are left out of a pixel's window, so that a bright spot hides neither its own
 * edge nor its neighbours. Those within the noise stay, as the rest of a raised patch must. */
JF_SHARED int32_t jf_window_ceiling(const jf_spot_plan *plan, int32_t value)
{
    return value + (int32_t)sqrt(plan->settings.gain * JF_MAX(value, 0));
}

/* An error, outside the image. */
JF_SHARED int32_t jf_value_beside(const jf_image *image, uint32_t x, uint32_t y, int32_t across,
                                  int32_t down)
{
    const uint32_t column = x + (uint32_t)across, row = y + (uint32_t)down;
    const bool is_inside = column < image->width && row < image->height;
    const int32_t value = jf_image_value(image, is_inside ? column : x, is_inside ? row : y);
    return is_inside ? value : JF_ERROR_VALUE;
}

/* The places near a pixel are in row order. */
JF_SHARED int32_t jf_near_value(const jf_image *image, uint32_t x, uint32_t y, uint32_t place)
{
    return jf_value_beside(image, x, y, (int32_t)(place % JF_NEAR_SIDE) - JF_NEAR_SIDE / 2,
                           (int32_t)(place / JF_NEAR_SIDE) - JF_NEAR_SIDE / 2);
}

JF_SHARED bool jf_is_on_rim(uint32_t place)
{
    return place % JF_NEAR_SIDE % (JF_NEAR_SIDE - 1) == 0 ||
           place / JF_NEAR_SIDE % (JF_NEAR_SIDE - 1) == 0;
}

/* The place on the rim that lies straight across the middle from this one. */
JF_SHARED uint32_t jf_facing_place(uint32_t place)
{
    return jf_is_on_rim(place) ? JF_NEAR_PIXELS - 1 - place : 3 * (JF_NEAR_PIXELS / 2) - 2 * place;
}

/* What the near pixels show of the one in their middle. */
typedef struct jf_relief {
    bool falls_away;     /* a pixel of the rim is under an eighth of it */
    bool is_overlooked;  /* a pixel of the rim is as high */
    bool has_low_banks;  /* two that face each other on the rim are over half as high */
    bool has_high_banks; /* any two that face each other are clearly higher */
    int32_t far_below;   /* pixels of the rim that are under half of it, and beyond the noise */
    int32_t rise;        /* over its ceiling, summed */
} jf_relief;

typedef struct jf_candidate {
    int32_t value, ceiling;
    jf_relief relief;
} jf_candidate;

/* The share of one place, whose pixel is `own`. */
JF_SHARED jf_relief jf_relief_at(const jf_spot_plan *plan, const jf_candidate *pixel,
                                 uint32_t place, int32_t own, int32_t facing)
{
    const int32_t value = pixel->value;
    const bool is_on_rim = jf_is_on_rim(place), is_valid = jf_is_valid(own);
    const int64_t bank = JF_MIN(own, facing);
    const double drop = is_valid ? value - own : 0, gain = plan->settings.gain;
    const bool is_beyond_noise =
        10000 * drop * drop > (double)plan->snr_squared * gain * (JF_MAX(own, 0) + gain);
    const jf_relief relief = {is_on_rim && is_valid && 8 * (int64_t)own < value,
                              is_on_rim && own >= value,
                              is_on_rim && 2 * bank > value,
                              bank > JF_MAX(pixel->ceiling, value + value / 8),
                              is_on_rim && 2 * (int64_t)own < value && is_beyond_noise,
                              is_valid ? own - pixel->ceiling : 0};
    return relief;
}

/* Such a pixel would join two spots. The foot of one spot has no second bank. Its halo has low
 * ones, but does not fall away. */
JF_SHARED bool jf_is_in_valley(jf_relief relief)
{
    return relief.has_high_banks || (relief.has_low_banks && relief.falls_away && relief.rise > 0);
}

/* Such a pixel needs no window, which in a crowd holds little but the feet of other spots. */
JF_SHARED bool jf_is_steep_summit(jf_relief relief)
{
    return !relief.is_overlooked && relief.far_below >= JF_RIM_PIXELS / 2;
}

/* `kept` includes the pixel itself. With many `brighter`, it lies at the edge of a patch or of a
 * broad spot, unless it tops its whole rim. */
JF_SHARED bool jf_stands_out(const jf_spot_plan *plan, const jf_candidate *pixel, jf_moments kept,
                             int32_t brighter)
{
    return (!pixel->relief.is_overlooked || 8 * brighter <= kept.count + brighter) &&
           jf_box_test(plan, pixel->value, jf_moments_less(kept, pixel->value));
}

#endif
