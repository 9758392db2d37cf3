/* Every frame is held against the cones that are known, and glanced at. A search costs a hundred
 * times as much, so it needs a better lead than those that have failed, or time saved up. */
#include "model/ice_finder.h"

#include "model/ring_centre.h"
#include "model/ring_search.h"

enum { LEAST_POINTS = 4, LEAST_TO_SEARCH = 8, GLANCE_POINTS = 256, FULL_POOL = 192 };
enum { ALERT_FRAMES = 16, FRAMES_A_SEARCH = 200, MOST_DEBT = 32 * FRAMES_A_SEARCH };
enum { POINTS_A_STRAY = 4, POINTS_AN_INNER_ONE = 8 };
/* Odds are logarithms. */
static const double odds_of_a_hint = 3, odds_if_given = 7, better_fit = 1.1;
static const double odds_to_suspect = 5, odds_if_fitted = 9, suspect_share = 0.75;
static const double lead_margin = 1.2, lead_fading = 0.9993;
/* In standard deviations: more than chance gives, and enough to spend savings on. */
static const double plain_lead = 3.3, strong_lead = 8;
static const double most_lunes = 5;
/* The hole that ice leaves in the middle, in radii of the first ring or else in spreads. */
static const double told_hole = 0.8, untold_hole = 0.33;

static bool adopt_if_better(jf_ice *ice, jf_ring_fit fit, double least_odds)
{
    if (fit.odds < fmax(least_odds, better_fit * ice->evidence))
        return false;
    ice->rings = fit.rings, ice->evidence = fit.evidence, ice->cones = fit.cones;
    ice->is_as_told = false;
    return true;
}

static jf_ring_fit try_if_any(const jf_points *points, jf_cones cones)
{
    return cones.distance > 0 ? jf_try_cones(points, cones) : (jf_ring_fit){0};
}

static void adopt_given(jf_ice *ice, jf_ring_fit fit)
{
    if (adopt_if_better(ice, fit, odds_if_given))
        ice->is_as_told = fit.cones.distance == ice->plane.distance;
}

/* Leaves a sample of the spots in `points`. A small one says whether a large one is worth while. */
static jf_ice try_known(const jf_ice_finder *finder, const jf_spot *spots, int32_t count,
                        jf_points *points)
{
    const jf_cones told = jf_told_cones(&finder->plane);
    jf_ice ice = {.plane = finder->plane,
                  .cones = finder->found.distance > 0 ? finder->found : told};
    jf_place_spots(&ice.plane, spots, count < LEAST_POINTS ? 0 : count, GLANCE_POINTS, points);
    const jf_ring_fit fits[] = {try_if_any(points, told), try_if_any(points, finder->found)};
    jf_ring_fit best = fits[fits[1].evidence > fits[0].evidence];
    if (best.evidence > (finder->alert ? 0 : odds_of_a_hint) && count > GLANCE_POINTS) {
        jf_place_spots(&ice.plane, spots, count, JF_MOST_POINTS, points);
        best = jf_try_cones(points, best.cones);
    }
    adopt_given(&ice, best);
    return ice;
}

/* The points that the ice does not explain, in `rest` if it explains any. NULL if they are too few
 * to search, or only its strays. */
static const jf_points *unexplained(const jf_ice *ice, const jf_points *points, jf_points *rest)
{
    if (!ice->rings)
        return points->count >= LEAST_TO_SEARCH ? points : NULL;
    jf_points_off_rings(points, &ice->cones, ice->rings, JF_ICE_BAND, rest);
    const int strays = (points->count - rest->count) / POINTS_A_STRAY;
    return rest->count >= LEAST_TO_SEARCH + strays ? rest : NULL;
}

/* Whether they may all be ice. Most crystals have spots inside its first ring. */
JF_VECTORISED static bool is_hollow(const jf_points *points, const jf_beam_plane *plane)
{
    const float hole = (float)(plane->distance > 0 ? told_hole * jf_told_radius(plane)
                                                   : untold_hole * jf_spread_of(points));
    int inner = 0;
    for (int i = 0; i < points->count; i++)
        inner += points->u[i] * points->u[i] + points->v[i] * points->v[i] < hole * hole;
    return inner <= JF_MIN(points->count / POINTS_AN_INNER_ONE, 2 + points->count / 64);
}

/* In standard deviations. Hollow points get those that they would have as ice, seen aright. */
static double lead_of(const jf_points *points, const jf_beam_plane *plane, const jf_comb *comb,
                      uint32_t seed)
{
    return fmax(jf_glance_for_rings(points, plane, comb, seed),
                is_hollow(points, plane) ? sqrt(points->count * 2.0 / 3) : 0);
}

jf_ice jf_find_ice_among(const jf_points *points, const jf_beam_plane *plane)
{
    jf_ice ice = {.plane = *plane};
    jf_points room;
    adopt_given(&ice, try_if_any(points, jf_told_cones(plane)));
    const jf_points *rest = unexplained(&ice, points, &room);
    const jf_comb comb = jf_told_comb(plane);
    if (rest && lead_of(rest, plane, &comb, 0) > plain_lead)
        adopt_if_better(&ice, jf_search_for_rings(points, plane, false, 0), odds_if_fitted);
    return ice;
}

jf_ice jf_confirm_ice(const jf_ice *known, const jf_spot *spots, int32_t count)
{
    jf_ice ice = {.plane = known->plane};
    jf_points points;
    jf_place_spots(&ice.plane, spots, count, JF_MOST_POINTS, &points);
    adopt_given(&ice, try_if_any(&points, known->cones));
    return ice;
}

/* A spot that comes again is no further evidence, so each patch of the plane gives one. */
void jf_pool_spot(jf_spot_pool *pool, jf_plane_point point)
{
    if (!jf_is_within_reach(point))
        return;
    const long patch = (long)(point.u / 8) * 37 + (long)(point.v / 8);
    bool *is_taken = &pool->is_taken[(unsigned long)patch % JF_POOL_SLOTS];
    if (!*is_taken && pool->points.count < JF_MOST_POINTS)
        jf_add_point(&pool->points, point);
    *is_taken = true;
}

jf_ice jf_find_pooled_ice(const jf_spot_pool *pool, const jf_beam_plane *plane)
{
    jf_ice ice = {.plane = *plane};
    if (pool->points.count >= LEAST_TO_SEARCH)
        adopt_if_better(&ice, jf_search_for_rings(&pool->points, plane, false, 0), odds_if_fitted);
    return ice;
}

static void pool_frame(jf_spot_pool *pool, const jf_points *points)
{
    if (pool->points.count >= FULL_POOL) {
        pool->points.count = 0;
        memset(pool->is_taken, 0, sizeof pool->is_taken);
    }
    for (int i = 0; i < points->count; i++)
        jf_pool_spot(pool, jf_point_at(points, i));
}

/* With no geometry, a few lunes of an aligned crystal can be matched, and be all that a weak frame
 * shows. They would move from frame to frame. */
static bool may_be_lunes(const jf_ring_fit *fit, const jf_points *points,
                         const jf_beam_plane *plane)
{
    return plane->distance == 0 && points->count <= JF_MOST_SPARSE_SPOTS &&
           fit->equal_rings < most_lunes;
}

/* Returns whether the rings have moved. A sparse frame may show them together with earlier ones. */
static bool search(jf_ice_finder *finder, const jf_points *points, jf_ice *ice)
{
    const bool is_thorough = !finder->has_searched && finder->plane.distance == 0;
    const jf_ring_fit fit =
        jf_search_for_rings(points, &finder->plane, is_thorough, finder->frames);
    finder->has_searched = true;
    finder->debt += FRAMES_A_SEARCH + points->count;
    if (!may_be_lunes(&fit, points, &finder->plane) && adopt_if_better(ice, fit, odds_if_fitted))
        return true;
    if (ice->rings || points->count > JF_MOST_SPARSE_SPOTS)
        return false;
    if (fit.odds >= odds_to_suspect && fit.on >= suspect_share * points->count)
        ice->suspects = fit.on;
    if (finder->pool.points.count < points->count + points->count / 2)
        return false;
    const jf_ice pooled = jf_find_pooled_ice(&finder->pool, &finder->plane);
    finder->debt += FRAMES_A_SEARCH;
    if (!pooled.rings)
        return false;
    ice->cones = pooled.cones;
    adopt_given(ice, jf_try_cones(points, pooled.cones));
    return true;
}

static void begin_frame(jf_ice_finder *finder, const jf_beam_plane *plane)
{
    if (!jf_same_plane(plane, &finder->plane))
        *finder = (jf_ice_finder){.comb = jf_told_comb(plane)};
    finder->plane = *plane;
    finder->frames++;
    finder->debt -= finder->debt > 0, finder->alert -= finder->alert > 0;
    finder->false_lead *= lead_fading;
}

jf_ice jf_find_ice(jf_ice_finder *finder, const jf_beam_plane *plane, const jf_spot *spots,
                   int32_t count)
{
    begin_frame(finder, plane);
    jf_points points, room;
    jf_ice ice = try_known(finder, spots, count, &points);
    if (ice.rings)
        finder->alert = ALERT_FRAMES;
    else if (count <= JF_MOST_SPARSE_SPOTS)
        pool_frame(&finder->pool, &points);
    const jf_points *rest = unexplained(&ice, &points, &room);
    if (!rest)
        return ice;
    const double lead = lead_of(rest, plane, &finder->comb, finder->frames);
    const bool can_afford = finder->debt < MOST_DEBT;
    if (finder->has_searched && lead <= lead_margin * finder->false_lead &&
        !(can_afford && (lead > strong_lead || is_hollow(rest, plane))))
        return ice;
    jf_place_spots(plane, spots, count, JF_MOST_POINTS, &points);
    ice.is_news = search(finder, &points, &ice);
    if (ice.is_news)
        finder->found = ice.cones, finder->alert = ALERT_FRAMES;
    else
        finder->false_lead = fmax(finder->false_lead, lead);
    return ice;
}
