/* About a given centre, sliding the rings along the radii is quick, and gives leads to fit. The
 * centres come from spirals about the likely places of the beam, and from the points themselves. */
#include "model/ring_search.h"

#include "base/algebra.h"
#include "model/ring_centre.h"

enum { CENTRE_POINTS = 192, GLANCE_POINTS = 96, GLANCE_TRIES = 8 };
/* Work is counted in points. A centre costs as much as some points, besides its own. */
enum { CENTRE_WORK = 60000, CENTRE_OVERHEAD = 40, SPIRAL_WORK = 280000, SPIRAL_OVERHEAD = 400 };
enum { QUICK_TURNS = 12, THOROUGH_TURNS = 1200 }; /* of a spiral, with no geometry */
/* The centres from the points that are followed. Few points have many false ones. */
enum { USUAL_CENTRES = 4, FEW_POINTS = 32, THOROUGH_CENTRES = 64 };
/* Of wavelengths. Those with no geometry reach 2.6 Å. */
enum { STEPS_A_STRETCH = 8, UNTOLD_STRETCHES = 6, MOST_STEPS = STEPS_A_STRETCH * UNTOLD_STRETCHES };
static const double wavelength_step = 1.04, shortest_wavelength = 0.4;
/* With no geometry: the first ring's radius as a share of the points' spread, and its error. */
static const double untold_radius = 0.45, untold_error = 2.5;
/* Of the spiral: its points' spacing in pixels and in radii of the first ring, and their turn. */
static const double least_spacing = 1.6, spacing_share = 0.014, golden_angle = 2.39996;
/* Of a lead. It is one more for the most points, whose fit is slow. */
static const double least_sigmas = 1.6;
static const double rival_share = 0.8;    /* of the best lead's sigmas */
static const double plain_evidence = 1.5; /* for each point: nearly all lie in the cores */

typedef struct lead {
    jf_cones cones;
    double sigmas;
} lead;

/* A few rings match others' almost as well as their own, so each stretch has a lead. */
typedef struct leads {
    lead of_stretch[UNTOLD_STRETCHES];
} leads;

typedef struct search {
    const jf_points *points;
    const jf_beam_plane *plane;
    bool is_thorough;
    double unit; /* the first ring's expected radius */
    int steps;
    jf_cones cones[MOST_STEPS];
    jf_comb combs[MOST_STEPS];
    jf_ring_fit best;
} search;

static void begin_search(search *own, const jf_points *points, const jf_beam_plane *plane,
                         bool is_thorough)
{
    const double told = plane->wavelength;
    const double shortest = told > 0 ? told / JF_MOST_GEOMETRY_ERROR : shortest_wavelength;
    *own = (search){points, plane, is_thorough,
                    told > 0 ? jf_told_radius(plane) : untold_radius * jf_spread_of(points),
                    .steps = told > 0 ? STEPS_A_STRETCH : MOST_STEPS};
    for (int step = 0; step < own->steps; step++) {
        jf_cones *cones = &own->cones[step];
        *cones = (jf_cones){0, 0, 1, shortest * pow(wavelength_step, step + 0.5)};
        cones->distance = own->unit / jf_place_of_ring(cones, 0).radius;
        const double error = told > 0 ? JF_MOST_GEOMETRY_ERROR *
                                            fmax(cones->wavelength / told, told / cones->wavelength)
                                      : untold_error;
        own->combs[step] = jf_comb_of(cones, error);
        own->combs[step].needs_first_rings = told == 0;
    }
}

static void count_about(const jf_points *points, jf_plane_point centre, double unit,
                        jf_radial_counts *within)
{
    *within = (jf_radial_counts){0};
    jf_count_radii(points, centre, (float)unit, within);
    jf_accumulate(within);
}

static void keep_better(lead *best, jf_plane_point centre, const jf_cones *cones,
                        jf_ring_match match)
{
    if (match.sigmas > best->sigmas)
        *best = (lead){{centre.u, centre.v, cones->distance * match.scale, cones->wavelength},
                       match.sigmas};
}

/* Tries every distance at every wavelength. */
static void scan_centre(const search *own, jf_plane_point centre, leads *best)
{
    jf_radial_counts within;
    count_about(own->points, centre, own->unit, &within);
    for (int step = 0; step < own->steps; step++)
        keep_better(&best->of_stretch[step / STEPS_A_STRETCH], centre, &own->cones[step],
                    jf_match_rings(&within, &own->combs[step]));
}

/* Returns whether nothing better can be hoped for. */
static bool follow(search *own, const leads *found)
{
    double most = 0;
    for (int i = 0; i < UNTOLD_STRETCHES; i++)
        most = fmax(most, found->of_stretch[i].sigmas);
    const double least =
        fmax(least_sigmas + (double)own->points->count / JF_MOST_POINTS, most * rival_share);
    for (const lead *each = found->of_stretch; each < found->of_stretch + UNTOLD_STRETCHES;
         each++) {
        if (each->sigmas < least)
            continue;
        const jf_ring_fit fit = jf_fit_cones(own->points, each->cones, own->plane);
        if (fit.odds > own->best.odds)
            own->best = fit;
    }
    return own->best.odds > plain_evidence * own->points->count;
}

static bool follow_centre(search *own, jf_plane_point centre)
{
    leads found = {0};
    scan_centre(own, centre, &found);
    return follow(own, &found);
}

/* A spiral that covers the plane evenly. */
typedef struct spiral {
    jf_plane_point start;
    double spacing;
} spiral;

static jf_plane_point turn_of(const spiral *path, int turn)
{
    const double radius = path->spacing * sqrt(turn / JF_PI);
    return (jf_plane_point){path->start.u + (float)(radius * cos(golden_angle * turn)),
                            path->start.v + (float)(radius * sin(golden_angle * turn))};
}

/* With a geometry, its wavelength will do for a lead. */
static leads scan_told(const search *own, const spiral *path, int first, int end)
{
    const jf_cones told = jf_told_cones(own->plane);
    const jf_comb comb = jf_told_comb(own->plane);
    jf_radial_counts within;
    leads best = {0};
    for (int turn = first; turn < end; turn++) {
        const jf_plane_point centre = turn_of(path, turn);
        count_about(own->points, centre, own->unit, &within);
        keep_better(best.of_stretch, centre, &told, jf_match_rings(&within, &comb));
    }
    return best;
}

/* The centre about which the most points share a radius. */
static jf_plane_point best_paired(const search *own, const spiral *path, int first, int end)
{
    jf_centre best = {.sigmas = -INFINITY};
    for (int turn = first; turn < end; turn++) {
        const jf_plane_point centre = turn_of(path, turn);
        const float sigmas = jf_count_pairs(own->points, centre, (float)path->spacing).sigmas;
        if (sigmas > best.sigmas)
            best = (jf_centre){centre, sigmas};
    }
    return best.point;
}

/* With none a scan is slow, so the further out, the more centres compete for one. */
static leads scan_untold(const search *own, const spiral *path, int first, int end)
{
    leads best = {0};
    for (int next; first < end; first = next) {
        next = JF_MIN(first + 1 + first / (own->is_thorough ? 3 : 1), end);
        scan_centre(own, best_paired(own, path, first, next), &best);
    }
    return best;
}

static int turns_of(const search *own, const spiral *path)
{
    if (own->plane->distance == 0)
        return own->is_thorough ? THOROUGH_TURNS : QUICK_TURNS;
    const int affordable = SPIRAL_WORK / (own->points->count + SPIRAL_OVERHEAD);
    return (int)fmin(affordable, 1 + JF_PI * jf_square(own->plane->beam_reach / path->spacing));
}

/* Follows the best leads within each of some widening circles. */
static bool search_about(search *own, jf_plane_point start)
{
    const spiral path = {start, fmax(spacing_share * own->unit, least_spacing)};
    const int turns = turns_of(own, &path);
    for (int first = 0, end = 1; first < turns; first = end, end = JF_MIN(6 * end, turns)) {
        const leads found =
            (own->plane->distance > 0 ? scan_told : scan_untold)(own, &path, first, end);
        if (follow(own, &found))
            return true;
    }
    return false;
}

static void thin_out(const jf_points *points, int most, jf_points *some)
{
    some->count = 0;
    for (int i = 0; i < points->count; i += (points->count - 1) / most + 1)
        jf_add_point(some, jf_point_at(points, i));
}

/* It matters less where the background shows the beam. */
static bool search_anywhere(search *own, uint32_t seed)
{
    const int usual = jf_has_background_centre(own->plane) ? 1 : USUAL_CENTRES;
    const bool is_open = usual > 1 && own->is_thorough && own->points->count <= FEW_POINTS;
    const int wanted = is_open ? THOROUGH_CENTRES : usual;
    jf_centre centres[THOROUGH_CENTRES];
    jf_points some;
    thin_out(own->points, CENTRE_POINTS, &some);
    const int tries = usual * CENTRE_WORK / (some.count + CENTRE_OVERHEAD);
    jf_find_centres(&some, (jf_centre_search){own->plane->beam_reach, tries, wanted, seed},
                    centres);
    for (int i = 0; i < wanted && centres[i].sigmas > 0; i++)
        if (follow_centre(own, centres[i].point))
            return true;
    return false;
}

jf_comb jf_told_comb(const jf_beam_plane *plane)
{
    const jf_cones told = jf_told_cones(plane);
    return plane->distance > 0 ? jf_comb_of(&told, JF_MOST_GEOMETRY_ERROR) : (jf_comb){0};
}

double jf_glance_for_rings(const jf_points *points, const jf_beam_plane *plane, const jf_comb *told,
                           uint32_t seed)
{
    if (plane->distance > 0) {
        jf_radial_counts within;
        count_about(points, plane->background_centre, jf_told_radius(plane), &within);
        return jf_match_rings(&within, told).sigmas;
    }
    jf_points some;
    jf_centre best;
    thin_out(points, GLANCE_POINTS, &some);
    jf_find_centres(&some, (jf_centre_search){plane->beam_reach, GLANCE_TRIES, 1, seed}, &best);
    const float width = jf_ring_width(jf_spread_of(points));
    return fmaxf(best.sigmas, jf_count_pairs(points, plane->background_centre, width).sigmas);
}

/* With no geometry the origin is a mere guess, or a beam that was typed, and gets one scan. */
static bool search_likely_places(search *own)
{
    const jf_plane_point origin = {0};
    if (!jf_has_background_centre(own->plane))
        return search_about(own, origin);
    return search_about(own, own->plane->background_centre) ||
           (own->plane->distance > 0 ? search_about(own, origin) : follow_centre(own, origin));
}

/* The best fit may have the wrong rings if its centre began a little out, so that gets a last scan.
 * With no fit, that is a geometry's beam at other wavelengths. */
jf_ring_fit jf_search_for_rings(const jf_points *points, const jf_beam_plane *plane,
                                bool is_thorough, uint32_t seed)
{
    search own;
    begin_search(&own, points, plane, is_thorough);
    if (!search_likely_places(&own) && !search_anywhere(&own, seed) &&
        (own.best.rings || plane->distance > 0))
        follow_centre(&own, (jf_plane_point){(float)own.best.cones.u, (float)own.best.cones.v});
    return own.best;
}
