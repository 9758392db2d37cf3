#include "features/runs/grid/survey.h"

#include <string.h>

/* The live map loses its hot pixels after so many frames, and each multiple up to the last. */
enum { FRAMES_A_REVIEW = 12, LAST_EARLY_REVIEW = 48 };
/* A frame with more, that were mostly ice, would have shown its rings by itself. */
enum { MOST_UNSEEN_GRAINS = 128 };
static const double least_share_of_ice = 0.6;
/* New rings cost a pass over every spot, so they need this many times the evidence. */
static const double clearer_ice = 1.25;

void jf_survey_start(jf_survey *survey, const jf_bragg_settings *rule, int32_t cell_count)
{
    memset(survey, 0, offsetof(jf_survey, cells));
    memset(survey->cells, 0, (size_t)cell_count * sizeof *survey->cells);
    survey->rule = *rule;
    survey->cell_count = cell_count;
    survey->fixed.hot = survey->fixed.lasting = 0;
}

static void mark_rings(const jf_ice *ice, jf_grid_cell *cell)
{
    _Static_assert((int)JF_MOST_KEPT_OF_A_CELL <= JF_MOST_POINTS,
                   "a cell's spots are taken at once");
    jf_points points;
    jf_ring_misses at;
    if (!ice->rings)
        return;
    points.count = 0;
    for (const jf_kept_spot *spot = cell->spots; spot < cell->spots + cell->kept; spot++)
        jf_add_point(&points, jf_on_beam_plane(&ice->plane, spot->x, spot->y));
    jf_miss_rings(&points, &ice->cones, ice->rings, &at);
    for (int32_t i = 0; i < cell->kept; i++)
        cell->spots[i].nearness =
            (uint8_t)JF_MAX(cell->spots[i].nearness, jf_nearness_of_miss(at.miss[i]));
}

/* Every cell leaves out the same rings, so that a patch of ice does not shift the crystal under it.
 */
static void mark_ice(const jf_survey *survey, jf_grid_cell *cell)
{
    for (jf_kept_spot *spot = cell->spots; spot < cell->spots + cell->kept; spot++)
        spot->nearness = JF_CLEAR_OF_ICE;
    mark_rings(&survey->ice, cell);
    mark_rings(&survey->thin_ice, cell);
    cell->ice_version = survey->ice_version;
}

static void score(jf_survey *survey, jf_grid_cell *cell)
{
    jf_mark_fixed_spots(&survey->fixed, cell);
    if (cell->ice_version != survey->ice_version)
        mark_ice(survey, cell);
    for (jf_kept_spot *spot = cell->spots; spot < cell->spots + cell->kept; spot++)
        spot->stay = JF_STAY_UNKNOWN;
    survey->scores[cell - survey->cells] =
        jf_score_cell(cell, (jf_spot_choice){0}, survey->most_readable);
}

static void note_ice(jf_survey *survey, const jf_ice *ice)
{
    if (ice->evidence < clearer_ice * survey->ice.evidence)
        return;
    survey->ice = *ice;
    survey->ice.rings = ice->rings ? JF_EVERY_ICE_RING : 0;
    survey->ice_version += ice->rings != 0;
}

void jf_survey_add(jf_survey *survey, int32_t cell, jf_frame_outcome outcome,
                   const jf_result *result)
{
    jf_grid_cell *own = &survey->cells[cell];
    own->outcome = outcome;
    if (!jf_is_judged(outcome))
        return;
    jf_keep_spots(own, &survey->rule, result, survey->spots + survey->kept,
                  JF_MIN(JF_MOST_KEPT_SPOTS / survey->cell_count, JF_MOST_KEPT_OF_A_CELL));
    survey->kept += own->kept;
    survey->by_frame[survey->judged++] = own;
    survey->most_readable = fmaxf(survey->most_readable, own->readable);
    survey->has_lattice |= result->scalars.index.indexed;
    note_ice(survey, &result->ice);
    if (survey->judged % FRAMES_A_REVIEW == 0 && survey->judged <= LAST_EARLY_REVIEW)
        jf_survey_review(survey);
    else
        score(survey, own);
}

static const jf_cell_score *score_of(const jf_survey *survey, int32_t frame)
{
    return &survey->scores[survey->by_frame[frame] - survey->cells];
}

static float find_sharpest(const jf_survey *survey)
{
    float strongest = 0, sharpest = INFINITY;
    for (int32_t frame = 0; frame < survey->judged; frame++)
        strongest = fmaxf(strongest, score_of(survey, frame)->signal);
    for (int32_t frame = 0; frame < survey->judged; frame++) {
        const jf_cell_score *own = score_of(survey, frame);
        if (own->spots >= (float)survey->rule.min_spots &&
            own->signal >= JF_CONTENDER_SHARE * strongest)
            sharpest = fminf(sharpest, own->breadth + own->doubt);
    }
    return sharpest;
}

void jf_survey_review(jf_survey *survey)
{
    jf_find_fixed_spots(&survey->fixed, (jf_frame_order){survey->by_frame, survey->judged});
    for (int32_t frame = 0; frame < survey->judged; frame++)
        score(survey, survey->by_frame[frame]);
    survey->sharpest = find_sharpest(survey);
}

static void pool_spots(const jf_survey *survey, const jf_grid_cell *cell, bool only_fleeting,
                       jf_spot_pool *pool)
{
    for (const jf_kept_spot *spot = cell->spots; spot < cell->spots + cell->kept; spot++)
        if ((!only_fleeting || (jf_is_fleeting(spot) & (spot->edge != JF_EDGE_UNSEEN))) &&
            jf_is_sound(spot))
            jf_pool_spot(pool, jf_on_beam_plane(&survey->ice.plane, spot->x, spot->y));
}

static bool is_mostly_ice(const jf_points *points, const jf_cones *cones)
{
    int on = 0;
    for (int i = 0; i < points->count; i++)
        on += jf_is_on_a_ring(jf_cone_through(cones, jf_point_at(points, i)));
    return on >= least_share_of_ice * points->count;
}

static bool adopt_ice(jf_survey *survey, const jf_spot_pool *pool)
{
    const jf_ice ice = jf_find_pooled_ice(pool, &survey->ice.plane);
    if (!ice.rings || !is_mostly_ice(&pool->points, &ice.cones))
        return false;
    survey->thin_ice = ice;
    survey->thin_ice.rings = JF_EVERY_ICE_RING;
    survey->ice_version++;
    return true;
}

/* Ice on a crystal is outnumbered by it, save among the bright spots that do not come again. */
bool jf_survey_finds_ice(jf_survey *survey, const jf_heat_map *map, jf_cell_box box,
                         double most_spots)
{
    jf_spot_pool all = {0}, fleeting = {0};
    const bool may_all_be_ice = most_spots <= MOST_UNSEEN_GRAINS;
    for (int32_t y = JF_MAX(box.top, 0); y < box.bottom && y < map->rows; y++)
        for (int32_t x = JF_MAX(box.left, 0); x < box.right && x < map->columns; x++) {
            const int32_t cell = y * map->columns + x;
            pool_spots(survey, &map->cells[cell], true, &fleeting);
            if (may_all_be_ice && map->scores[cell].spots <= most_spots &&
                all.points.count < JF_MOST_POINTS)
                pool_spots(survey, &map->cells[cell], false, &all);
        }
    return adopt_ice(survey, &fleeting) || adopt_ice(survey, &all);
}
