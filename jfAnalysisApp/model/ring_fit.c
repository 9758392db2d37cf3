#include "model/ring_fit.h"

#include "base/algebra.h"
#include "model/ring_centre.h"

enum { FEW_POINTS = 30 };
/* These are weighed apart from the rest, since a crystal that drowns them may not reach those. */
enum { INNER_RINGS = 4 };
enum { U, V, DISTANCE, WAVELENGTH, UNKNOWNS };
enum { CORE, BAND, WIDTHS };
/* Grains lie in the core of a band. No spot is placed better than to half a pixel. */
static const double half_widths[WIDTHS] = {0.0008, JF_ICE_BAND}, least_half_width = 0.5;
/* A tilt that is out spreads some rings over their zones. In a frame of ice, those count. */
static const double mostly_ice = 0.6;
enum { BUSY_ZONE = 4 };
static const double worth_a_check = 4; /* of evidence */

typedef struct ring_count {
    double on, all, expected; /* in its band; in its zone; and in its band by chance */
} ring_count;

/* The logarithm of the odds against so many falling in the bands by chance. */
static double crowding(ring_count count)
{
    const double off = count.all - count.on;
    if (count.on <= count.expected)
        return 0;
    return count.on * log(count.on / count.expected) +
           (off > 0 ? off * log(off / (count.all - count.expected)) : 0);
}

static bool holds_ice(ring_count own)
{
    return own.on > 0 &&
           (own.on == own.all ||
            own.on > own.expected + sqrt(own.expected * (1 - own.expected / own.all)));
}

/* A zone ends half way to the next ring. */
static float reach_towards(int ring, int other)
{
    if (other < 0 || other == JF_ALL_ICE_RINGS)
        return (float)JF_ICE_ZONE;
    const double gap = fabs(jf_ice_inverse_d_squared(other) - jf_ice_inverse_d_squared(ring));
    return (float)JF_MIN(gap / 2, JF_ICE_ZONE);
}

/* Returns how many lie further out than the zone. */
JF_VECTORISED static int count_ring(const float *inverse_d2, int count, int ring, double stretch,
                                    ring_count counts[WIDTHS])
{
    const float middle = (float)jf_ice_inverse_d_squared(ring);
    const float inner = reach_towards(ring, ring - 1), outer = reach_towards(ring, ring + 1);
    float halves[WIDTHS];
    int on[WIDTHS] = {0}, past_inner = 0, past_outer = 0;
    for (int width = 0; width < WIDTHS; width++)
        halves[width] = JF_MIN((float)JF_MAX(half_widths[width], least_half_width / stretch),
                               JF_MIN(inner, outer));
    for (int i = 0; i < count; i++) {
        const float miss = inverse_d2[i] - middle;
        on[CORE] += fabsf(miss) < halves[CORE], on[BAND] += fabsf(miss) < halves[BAND];
        past_inner += miss > -inner, past_outer += miss >= outer;
    }
    for (int width = 0, all = past_inner - past_outer; width < WIDTHS; width++)
        counts[width] = (ring_count){on[width], all, 2.0 * all * halves[width] / (inner + outer)};
    return past_outer;
}

/* A crystal's spots share radii too: on its lunes, by its symmetry, or because its cell is small.
 * Those off the rings show how many come together, and so many are one piece of evidence. Few
 * of them show little, so pairs are then assumed, unless the rings leave no room for a crystal. */
static double clump_size(const jf_points *points, const jf_cones *cones)
{
    jf_points rest;
    jf_points_off_rings(points, cones, JF_EVERY_ICE_RING, 2 * JF_ICE_BAND, &rest);
    const double half = JF_MAX(jf_place_of_ring(cones, 0).stretch * JF_ICE_BAND, 1);
    const jf_plane_point centre = {(float)cones->u, (float)cones->v};
    const jf_pairs pairs = jf_count_pairs(&rest, centre, 2 * (float)half);
    const double assumed = fmin(jf_square(2.5 * rest.count / points->count), 1);
    return 1 + (2 * fmax(pairs.excess, 0) + assumed * FEW_POINTS) / (rest.count + FEW_POINTS);
}

jf_ring_fit jf_try_cones(const jf_points *points, jf_cones cones)
{
    ring_count own[WIDTHS], sums[2][WIDTHS] = {0};
    jf_ring_fit fit = {.cones = cones};
    double squares = 0;
    uint32_t busy = 0;
    float inverse_d2[JF_MOST_POINTS];
    jf_cones_through(&cones, points, inverse_d2);
    for (int ring = 0, left = points->count; ring < JF_ALL_ICE_RINGS && left > 0; ring++) {
        const double stretch = jf_place_of_ring(&cones, ring).stretch;
        if (!(stretch > 0))
            break;
        left = count_ring(inverse_d2, points->count, ring, stretch, own);
        busy |= (uint32_t)(own[BAND].all >= BUSY_ZONE) << ring;
        squares += own[BAND].on * own[BAND].on;
        for (int i = 0; i < WIDTHS; i++) {
            ring_count *sum = &sums[ring >= INNER_RINGS][i];
            sum->on += own[i].on, sum->all += own[i].all, sum->expected += own[i].expected;
            fit.rings |= (uint32_t)holds_ice(own[i]) << ring;
        }
    }
    fit.on = (int)(sums[0][BAND].on + sums[1][BAND].on);
    fit.rings |= fit.on > mostly_ice * points->count ? busy : 0;
    fit.equal_rings = jf_square(fit.on) / fmax(squares, 1);
    for (int i = 0; i < WIDTHS; i++)
        fit.evidence = fmax(fit.evidence, crowding(sums[0][i]) + crowding(sums[1][i]));
    if (fit.evidence > worth_a_check)
        fit.evidence /= clump_size(points, &cones);
    fit.odds = fit.evidence;
    return fit;
}

/* A row of the least squares. Distance and wavelength change as ratios. */
static void add_row(double system[UNKNOWNS][UNKNOWNS + 1], const jf_cones *cones,
                    jf_plane_point point, int ring, double weight)
{
    const jf_ring_place place = jf_place_of_ring(cones, ring);
    const double u = point.u - cones->u, v = point.v - cones->v, radius = sqrt(u * u + v * v);
    const double row[] = {u / radius, v / radius, place.radius,
                          2 * jf_ice_inverse_d_squared(ring) * place.stretch,
                          radius - place.radius};
    for (int i = 0; i < UNKNOWNS && place.stretch > 0; i++)
        for (int j = i; j <= UNKNOWNS; j++)
            system[i][j] += weight * row[i] * row[j];
}

/* By the points within `reach` bands of a ring. The damping holds what one ring, or one arc, leaves
 * open. */
static jf_cones refined(const jf_points *points, jf_cones cones, double reach, bool is_told)
{
    double system[UNKNOWNS][UNKNOWNS + 1] = {[U][U] = 0.1,
                                             [V][V] = 0.1,
                                             [DISTANCE][DISTANCE] = 100,
                                             [WAVELENGTH][WAVELENGTH] = is_told ? 3000 : 30};
    double step[UNKNOWNS];
    const double least_band = 2 * least_half_width / jf_place_of_ring(&cones, 0).stretch;
    const double most_miss = reach * JF_MAX(JF_ICE_BAND, least_band);
    jf_ring_misses at;
    jf_miss_rings(points, &cones, JF_EVERY_ICE_RING, &at);
    for (int i = 0; i < points->count; i++)
        if (at.miss[i] < most_miss)
            add_row(system, &cones, jf_point_at(points, i),
                    jf_nearest_ice_ring(JF_EVERY_ICE_RING, at.inverse_d2[i]),
                    jf_square(1 - jf_square(at.miss[i] / most_miss)));
    if (!jf_solve(system[0], UNKNOWNS, UNKNOWNS + 1, step))
        return cones;
    return (jf_cones){cones.u + step[U], cones.v + step[V], cones.distance * exp(step[DISTANCE]),
                      cones.wavelength * exp(step[WAVELENGTH])};
}

/* The logarithm of the number of distinct cones that are no further from the geometry's than these.
 * Each was a chance to match. */
static double chances_taken(const jf_cones *cones, const jf_beam_plane *plane)
{
    const double scale_step = 0.002, wavelength_step = 0.03, untold_scales = 300;
    const double step =
        JF_MAX(jf_place_of_ring(cones, 0).stretch * half_widths[CORE], least_half_width);
    const jf_plane_point other = plane->background_centre;
    const double shift =
        fmin(hypot(cones->u, cones->v), hypot(cones->u - other.u, cones->v - other.v));
    const double centres = 1 + jf_square(shift / step);
    if (plane->distance == 0)
        return log(centres * untold_scales * (2 + fabs(log(cones->wavelength)) / wavelength_step));
    const double distance = log(cones->distance / plane->distance);
    const double wavelength = log(cones->wavelength / plane->wavelength);
    if (!(fmax(fabs(distance), fabs(wavelength)) < log(JF_MOST_GEOMETRY_ERROR)))
        return INFINITY;
    return log(centres * (1 + fabs(distance + wavelength) / scale_step) *
               (1 + fabs(wavelength) / wavelength_step));
}

jf_ring_fit jf_fit_cones(const jf_points *points, jf_cones cones, const jf_beam_plane *plane)
{
    static const double reaches[] = {1.75, 1.25, 1, 1, 0.75, 0.75, 0.6, 0.6};
    for (size_t i = 0; i < JF_COUNT(reaches); i++)
        cones = refined(points, cones, reaches[i], plane->distance > 0);
    jf_ring_fit fit = jf_try_cones(points, cones);
    fit.odds -= chances_taken(&cones, plane);
    const bool is_named = plane->distance > 0 || fit.rings % (1 << JF_FIRST_ICE_RINGS) != 0;
    return is_named && fit.odds > 0 ? fit : (jf_ring_fit){0};
}
