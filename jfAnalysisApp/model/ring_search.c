#include "model/ring_search.h"

#include "model/ring_centre.h"

enum {
    CENTRE_ROUNDS = 4,
    FEW_POINTS = 32,
    CENTRE_POINTS = 192,
    GLANCE_POINTS = 96,
    GLANCE_TRIES = 8
};
/* Work is counted in points. A centre costs as much as some points, besides its own. */
enum { CENTRE_WORK = 60000, CENTRE_OVERHEAD = 40, SPIRAL_WORK = 280000, SPIRAL_OVERHEAD = 400 };
enum { STEPS_A_STRETCH = 8, UNTOLD_STRETCHES = 6 /* of wavelengths, which reach 2.6 Å */ };
static const double wavelength_step = 1.04, shortest_wavelength = 0.4;
/* With no geometry: the first ring's radius as a share of the points' spread, and its error. */
static const double untold_radius = 0.45, untold_error = 2.5;
/* Of the spiral: its points' spacing in pixels and in radii of the first ring, and their turn. */
static const double least_spacing = 1.6, spacing_share = 0.014, golden_angle = 2.39996;
/* Of a lead. It is one more for the most points, whose fit is slow. */
static const double least_sigmas = 1.6;
static const double plain_evidence = 1.5; /* for each point: nearly all lie in the cores */

typedef struct lead {
    jf_cones cones;
    double sigmas;
} lead;

typedef struct search {
    const jf_points *points;
    const jf_beam_plane *plane;
    double unit, most_error; /* the first ring's expected radius, and as a ratio */
    jf_ring_fit best;
} search;

static search search_of(const jf_points *points, const jf_beam_plane *plane)
{
    const jf_cones told = jf_told_cones(plane);
    if (plane->distance > 0)
        return (search){points, plane, jf_place_of_ring(&told, 0).radius,
                        .most_error = JF_MOST_GEOMETRY_ERROR};
    return (search){points, plane, untold_radius * jf_spread_of(points),
                    .most_error = untold_error};
}

static void count_about(const search *own, jf_plane_point centre, jf_radial_counts *within)
{
    *within = (jf_radial_counts){0};
    jf_count_radii(own->points, centre, (float)own->unit, within);
    jf_accumulate(within);
}

static void keep_better(lead *best, jf_cones cones, jf_ring_match match)
{
    cones.distance *= match.scale;
    if (match.sigmas > best->sigmas)
        *best = (lead){cones, match.sigmas};
}

/* Returns whether nothing better can be hoped for. */
static bool follow(search *own, lead found)
{
    if (found.sigmas < least_sigmas + (double)own->points->count / JF_MOST_POINTS)
        return false;
    const jf_ring_fit fit = jf_fit_cones(own->points, found.cones, own->plane);
    if (fit.odds > own->best.odds)
        own->best = fit;
    return own->best.odds > plain_evidence * own->points->count;
}

/* Tries every distance at every wavelength. A few rings match others' almost as well as their own,
 * so the best of each stretch of wavelengths is followed. */
static bool follow_centre(search *own, jf_plane_point centre)
{
    const double told = own->plane->wavelength;
    const double shortest = told > 0 ? told / own->most_error : shortest_wavelength;
    jf_radial_counts within;
    bool is_plain = false;
    count_about(own, centre, &within);
    for (int stretch = 0; stretch < (told > 0 ? 1 : UNTOLD_STRETCHES); stretch++) {
        lead best = {0};
        for (int step = stretch * STEPS_A_STRETCH; step < (stretch + 1) * STEPS_A_STRETCH; step++) {
            jf_cones cones = {centre.u, centre.v, 1, shortest * pow(wavelength_step, step + 0.5)};
            cones.distance = own->unit / jf_place_of_ring(&cones, 0).radius;
            const double error =
                told > 0 ? fmax(cones.wavelength / told, told / cones.wavelength) : 1;
            jf_comb comb = jf_comb_of(&cones, own->most_error * error);
            comb.needs_first_rings = told == 0;
            keep_better(&best, cones, jf_match_rings(&within, &comb));
        }
        is_plain |= follow(own, best);
    }
    return is_plain;
}

/* Tries every distance about some centres of a spiral that winds out from the geometry's beam. */
static lead scan_centres(const search *own, const jf_comb *comb, int first, int end)
{
    const double spacing = fmax(spacing_share * own->unit, least_spacing);
    jf_cones cones = jf_told_cones(own->plane);
    jf_radial_counts within;
    lead best = {0};
    for (int turn = first; turn < end; turn++) {
        const double radius = spacing * sqrt(turn / JF_PI);
        if (radius > own->plane->beam_reach)
            break;
        cones.u = radius * cos(golden_angle * turn), cones.v = radius * sin(golden_angle * turn);
        count_about(own, (jf_plane_point){(float)cones.u, (float)cones.v}, &within);
        keep_better(&best, cones, jf_match_rings(&within, comb));
    }
    return best;
}

static jf_centre find_centre(const search *own, int most_points, int work, float reach,
                             uint32_t seed)
{
    jf_points some;
    some.count = 0;
    for (int i = 0; i < own->points->count; i += (own->points->count - 1) / most_points + 1)
        jf_add_point(&some, jf_point_at(own->points, i));
    const int tries = work / (some.count + CENTRE_OVERHEAD);
    return jf_find_centre(&some, (jf_centre_search){reach, tries, seed});
}

jf_comb jf_told_comb(const jf_beam_plane *plane)
{
    const jf_cones told = jf_told_cones(plane);
    return plane->distance > 0 ? jf_comb_of(&told, JF_MOST_GEOMETRY_ERROR) : (jf_comb){0};
}

double jf_glance_for_rings(const jf_points *points, const jf_beam_plane *plane, const jf_comb *told,
                           uint32_t seed)
{
    const search own = search_of(points, plane);
    if (plane->distance > 0)
        return scan_centres(&own, told, 0, 1).sigmas;
    const int tries = GLANCE_TRIES * (JF_MIN(points->count, GLANCE_POINTS) + CENTRE_OVERHEAD);
    return find_centre(&own, GLANCE_POINTS, tries, plane->beam_reach, seed).sigmas;
}

/* Few points have many false centres, so with no geometry the near ones get rounds of their own.
 * The best fit may have the wrong rings if its centre began a little out, so that gets a last scan.
 */
jf_ring_fit jf_search_for_rings(const jf_points *points, const jf_beam_plane *plane, uint32_t seed)
{
    search own = search_of(points, plane);
    const jf_comb told = jf_told_comb(plane);
    const int turns = plane->distance > 0 ? SPIRAL_WORK / (points->count + SPIRAL_OVERHEAD) : 0;
    for (int first = 0, end = 1; first < turns; first = end, end = JF_MIN(6 * end, turns))
        if (follow(&own, scan_centres(&own, &told, first, end)))
            return own.best;
    jf_plane_point earlier = {INFINITY, 0};
    for (uint32_t round = 0; round < CENTRE_ROUNDS; round++) {
        const bool is_few = plane->distance == 0 && points->count <= FEW_POINTS;
        const float reach =
            plane->beam_reach / (float)(is_few ? 1 << (CENTRE_ROUNDS - 1 - round) : 1);
        const jf_centre centre =
            find_centre(&own, CENTRE_POINTS, CENTRE_WORK, reach, CENTRE_ROUNDS * seed + round);
        const bool is_fresh =
            centre.sigmas > 0 && hypotf(centre.point.u - earlier.u, centre.point.v - earlier.v) > 1;
        earlier = centre.point;
        if (is_fresh && follow_centre(&own, centre.point))
            return own.best;
    }
    const jf_plane_point centre = {(float)own.best.cones.u, (float)own.best.cones.v};
    follow_centre(&own, centre);
    return own.best;
}
