/* The ice score, from the samples of the rings' arcs and of the spokes. */
#include <string.h>

#include "stages/ice/lean.h"
#include "stages/ice/moved_rings.h"
#include "stages/ice/zones.h"

enum { LEAST_ARCS = 4 };
/* Of a background that leans and of rings that have moved, together. Either alone may fall short of
 * proof, where the samples miss the ice that is there. */
static const double sigmas_to_doubt = 5.2;
_Static_assert(JF_SPOKES == JF_ICE_ARCS, "both are scored as strips");

/* Sums over a ring's arcs. */
typedef struct contrast {
    double arcs, band, shoulders;
    double excess_squares, poisson_variance, one_count;
} contrast;

static void add_arc(contrast *ring, const jf_moments *zones, double gain)
{
    double means[JF_ICE_ZONES];
    for (int zone = 0; zone < JF_ICE_ZONES; zone++) {
        if (zones[zone].count < JF_LEAST_ZONE_PIXELS)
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
    return 1 + fmax(excess - JF_DOUBTED_ERRORS * error, 0) /
                   (fmax(ring->shoulders, 0) + ring->one_count);
}

static double score_of_ring(const jf_moments *sums, int which, double gain)
{
    contrast ring = {0};
    for (uint32_t arc = 0; arc < JF_ICE_ARCS; arc++)
        add_arc(&ring, sums + jf_first_sample_of(which, arc), gain);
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
                sums->count < JF_LEAST_ZONE_PIXELS ? NAN : (float)sums->sum / (float)sums->count;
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
            memcpy(&arcs.sums[arc][2 * (size_t)ring], sums + jf_first_sample_of(ring, arc),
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
    double variances[JF_SPOKE_SAMPLES], highest[JF_SPOKES] = {0};
    memcpy(spokes.sums, sums + JF_FIRST_SPOKE_SAMPLE, sizeof spokes.sums);
    for (int i = 0; i < JF_SPOKE_SAMPLES; i++) {
        variances[i] = variance_of(sums[JF_FIRST_SPOKE_SAMPLE + i]);
        highest[i / JF_SPOKE_ZONES] = JF_MAX(highest[i / JF_SPOKE_ZONES], variances[i]);
    }
    const double limit = 2 * median_of(highest) + 3 * gain * gain;
    for (int i = 0; i < JF_SPOKE_SAMPLES; i++)
        if (variances[i] > limit)
            spokes.sums[i / JF_SPOKE_ZONES][i % JF_SPOKE_ZONES].count = 0;
    return score_of_strips(&spokes, gain);
}

/* With fewer photons, no ring could stand out by the errors that are taken off it. */
static bool is_dark(const jf_moments *sums, double gain)
{
    double photons = 0;
    for (int i = JF_AREAS; i < JF_SAMPLES; i++)
        if ((photons += jf_photons_of_zone(sums[i], gain)) > JF_DOUBTED_ERRORS * JF_DOUBTED_ERRORS)
            return false;
    return true;
}

double jf_ice_score(const jf_samples *samples, const jf_moments *sums, double gain)
{
    if (is_dark(sums, gain))
        return 0;
    const jf_moved_rings moved = jf_find_moved_rings(sums + JF_FIRST_SPOKE_SAMPLE, gain);
    double score = fmax(fmax(score_of_arcs(sums, gain), score_of_spokes(sums, gain)), moved.score);
    for (int ring = 0; ring < JF_ICE_RINGS; ring++)
        score = fmax(score, score_of_ring(sums, ring, gain));
    if (score >= JF_PLAIN_ICE)
        return score;
    const double off_centre = hypot(jf_sigmas_off_centre(samples, sums, gain), moved.sigmas);
    return off_centre > sigmas_to_doubt ? 0 : score;
}
