#include "stages/ice/moved_rings.h"

#include "stages/ice/zones.h"

enum { PAIRS = JF_SPOKES / 2, RINGS = 3, LEAST_ZONES = 5 };
/* The mean and the variance of the zones' places in a pair. */
enum { MIDDLE = (JF_SPOKE_ZONES + 1) / 2, SPREAD = (JF_SPOKE_ZONES * JF_SPOKE_ZONES - 1) / 12 };
/* In steps of 1/d: how far the distance moves the rings, and the beam along each axis. The beam
 * moves those of a diagonal by √2 times that at most. */
enum { SWELL = 4, BEAM = 12, DIAGONAL = 17, REACH = SWELL + DIAGONAL, SHIFTS = 2 * REACH + 1 };
enum { UNIT = 128 };               /* of the log odds, in the tables */
static const double step = 0.0035; /* 1/Å: about half a zone */
static const double heights[RINGS] = {1, 0.7, 0.7};
/* Standard deviations: the most that a zone counts for, whatever lies in it; and what chance does
 * not reach, in all the places that are tried. */
static const double most_of_one = 3, sure_sigmas = 4.8;
/* Of the strongest ring in a zone, where all together are just sure. */
static const double sought_sigmas = 1.4;
/* The share of a zone's counts by which a solvent ring may bend away from the trend. */
static const double bend = 0.03;

/* What the zones of two spokes have over their trends, in standard deviations, and how many of the
 * two have each. There is an empty zone at either end. */
typedef struct pair {
    double excess[JF_SPOKE_ZONES + 2], zones[JF_SPOKE_ZONES + 2];
} pair;

typedef struct survey {
    pair pairs[PAIRS];
    double photons, zones, squares, freedom;
} survey;

/* Of the zones that have a weight of 1; the others have 0. */
static void take_off_trend(double *values, const double *weights)
{
    double n = 0, x = 0, xx = 0, y = 0, xy = 0;
    for (int i = 0; i < JF_SPOKE_ZONES; i++) {
        n += weights[i], x += weights[i] * i, xx += weights[i] * i * i;
        y += weights[i] * values[i], xy += weights[i] * i * values[i];
    }
    const double slope = (n * xy - x * y) / (n * xx - x * x), start = (y - slope * x) / n;
    for (int i = 0; i < JF_SPOKE_ZONES; i++)
        values[i] = weights[i] * (values[i] - start - slope * i);
}

static void add_spoke(survey *all, pair *own, const jf_moments *spoke, double gain)
{
    double values[JF_SPOKE_ZONES], weights[JF_SPOKE_ZONES], zones = 0, photons = 0;
    for (int i = 0; i < JF_SPOKE_ZONES; i++) {
        weights[i] = jf_is_zone_clear(spoke[i], gain);
        values[i] = jf_root_of_zone(spoke[i], gain);
        zones += weights[i], photons += weights[i] * jf_photons_of_zone(spoke[i], gain);
    }
    if (zones < LEAST_ZONES)
        return;
    take_off_trend(values, weights);
    for (int i = 0; i < JF_SPOKE_ZONES; i++) {
        const double sigmas = values[i] * sqrt(spoke[i].count);
        values[i] = JF_MIN(JF_MAX(sigmas, -most_of_one), most_of_one);
    }
    take_off_trend(values, weights);
    for (int i = 0; i < JF_SPOKE_ZONES; i++) {
        own->excess[i + 1] += values[i], own->zones[i + 1] += weights[i];
        all->squares += values[i] * values[i];
    }
    all->photons += photons, all->zones += zones, all->freedom += zones - 2;
}

static double bow_at(int zone)
{
    return (zone - MIDDLE) * (zone - MIDDLE) - SPREAD;
}

/* A solvent ring bends all spokes alike. */
static void take_off_bend(survey *all)
{
    double bent = 0, power = 0;
    for (const pair *own = all->pairs; own < all->pairs + PAIRS; own++)
        for (int zone = 1; zone <= JF_SPOKE_ZONES; zone++) {
            bent += own->excess[zone] * bow_at(zone);
            power += own->zones[zone] * bow_at(zone) * bow_at(zone);
        }
    for (pair *own = all->pairs; own < all->pairs + PAIRS; own++)
        for (int zone = 1; zone <= JF_SPOKE_ZONES; zone++)
            own->excess[zone] -= bent / power * own->zones[zone] * bow_at(zone);
}

/* Each ring's height, shared between a zone of a pair and the next. */
typedef struct pattern {
    int zone[RINGS];
    double own[RINGS], next[RINGS];
} pattern;

static pattern pattern_at(const double radii[RINGS], int shift)
{
    pattern made = {0};
    for (int ring = 0; ring < RINGS; ring++) {
        const double radius = radii[ring] + shift * step;
        const double place = (radius * radius - JF_SPOKE_START) / JF_ZONE_WIDTH + 0.5;
        if (place < 0 || place >= JF_SPOKE_ZONES + 1)
            continue;
        made.zone[ring] = (int)place;
        const double share = JF_MIN(JF_MAX(2 * (place - made.zone[ring]) - 0.5, 0), 1);
        made.own[ring] = heights[ring] * (1 - share), made.next[ring] = heights[ring] * share;
    }
    return made;
}

/* The log odds of such rings against none. The trend takes its share of the pattern's power. */
static int16_t match(const pair *own, const pattern *rings, double noise)
{
    double signal = 0, sum = 0, moment = 0, power = 0;
    for (int ring = 0; ring < RINGS; ring++) {
        const double *excess = own->excess + rings->zone[ring],
                     *present = own->zones + rings->zone[ring];
        const double a = rings->own[ring], b = rings->next[ring];
        signal += a * excess[0] + b * excess[1];
        const double both = a * present[0] + b * present[1];
        sum += both, moment += both * (rings->zone[ring] - MIDDLE) + b * present[1];
        power += a * a * present[0] + b * b * present[1];
    }
    power -= (sum * sum + moment * moment / SPREAD) / (2 * JF_SPOKE_ZONES);
    return (int16_t)(UNIT * sought_sigmas * (signal / noise - sought_sigmas * power / 2));
}

typedef struct matches {
    int16_t of[PAIRS][SHIFTS];
} matches;

static void match_all(const survey *all, double noise, matches *found)
{
    double radii[RINGS];
    for (int ring = 0; ring < RINGS; ring++)
        radii[ring] = sqrt(jf_ice_inverse_d_squared(ring));
    for (int shift = 0; shift < SHIFTS; shift++) {
        const pattern rings = pattern_at(radii, shift - REACH);
        for (int i = 0; i < PAIRS; i++)
            found->of[i][shift] = match(&all->pairs[i], &rings, noise);
    }
}

/* A move of the beam shifts the rings of opposite pairs opposite ways. */
static int16_t across(const matches *found, int first, int swell, int shift)
{
    return (int16_t)(found->of[first][REACH + swell + shift] +
                     found->of[first + PAIRS / 2][REACH + swell - shift]);
}

/* Or `best`, if that is more. */
static int best_over_beams(const matches *found, int swell, int best)
{
    int16_t down[2 * BEAM + 1], rising[4 * BEAM + 1], falling[4 * BEAM + 1];
    for (int y = -BEAM; y <= BEAM; y++)
        down[BEAM + y] = across(found, 2, swell, y);
    for (int both = -2 * BEAM; both <= 2 * BEAM; both++) {
        const int shift = (both + 2 * BEAM) * DIAGONAL / BEAM;
        rising[2 * BEAM + both] = across(found, 1, swell, (shift + 1) / 2 - DIAGONAL);
        falling[2 * BEAM + both] = across(found, 3, swell, (shift + 1) / 2 - DIAGONAL);
    }
    for (int x = -BEAM; x <= BEAM; x++) {
        int16_t most = INT16_MIN;
        for (int y = 0; y < 2 * BEAM; y++) {
            const int16_t sum = (int16_t)(down[y] + rising[BEAM + x + y] + falling[BEAM - x + y]);
            most = JF_MAX(most, sum);
        }
        best = JF_MAX(best, most + across(found, 0, swell, x));
    }
    return best;
}

jf_moved_rings jf_find_moved_rings(const jf_moments *zones, double gain)
{
    survey all = {0};
    for (int spoke = 0; spoke < JF_SPOKES; spoke++)
        add_spoke(&all, &all.pairs[spoke / 2], zones + (ptrdiff_t)spoke * JF_SPOKE_ZONES, gain);
    if (all.photons == 0)
        return (jf_moved_rings){0};
    const double least_variance = 1 + bend * bend * all.photons / all.zones;
    const double noise = sqrt(fmax(all.squares / all.freedom, least_variance));
    take_off_bend(&all);
    matches found;
    int best = 0;
    match_all(&all, noise, &found);
    for (int swell = -SWELL; swell <= SWELL; swell++)
        best = best_over_beams(&found, swell, best);
    const double sigmas = sqrt(2.0 * best / UNIT);
    const double error = noise * sqrt(JF_SPOKE_ZONES / all.photons);
    return sigmas > sure_sigmas
               ? (jf_moved_rings){1 + (sigmas - JF_DOUBTED_ERRORS) * error, sure_sigmas}
               : (jf_moved_rings){1, sigmas};
}
