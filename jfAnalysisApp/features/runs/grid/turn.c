#include "features/runs/grid/turn.h"

#include <string.h>

/* Weak spots come and go between two exposures, and a few of a turned crystal's meet by chance. */
static const double least_share_again = 0.4;
enum { LEAST_SPOTS_AGAIN = 5 };
static const double leeway_degrees = 2, rounding_degrees = 0.02;

static bool *mark_at(jf_turn_signs *signs, double x, double y)
{
    return &signs->has_spot[(size_t)lround(y) % JF_TURN_TILE][(size_t)lround(x) % JF_TURN_TILE];
}

static void mark_spots(jf_turn_signs *signs, const jf_bragg_settings *rule, const jf_result *result)
{
    memset(signs->has_spot, 0, sizeof signs->has_spot);
    for (int32_t i = 0; i < result->scalars.spots; i++) {
        const jf_spot *spot = &result->spots[i];
        if (!jf_is_bragg_spot(rule, spot))
            continue;
        for (int down = -1; down <= 1; down++)
            for (int across = -1; across <= 1; across++)
                *mark_at(signs, spot->x + across, spot->y + down) = true;
    }
}

static void look_for_marks(jf_turn_signs *signs, const jf_bragg_settings *rule,
                           const jf_result *result)
{
    int32_t count = 0;
    for (int32_t i = 0; i < result->scalars.spots; i++) {
        const jf_spot *spot = &result->spots[i];
        count += jf_is_bragg_spot(rule, spot) && *mark_at(signs, spot->x, spot->y);
    }
    signs->seen_again = JF_MAX(signs->seen_again, count);
}

static void add_angle(jf_scan_angles *angles, int32_t place, const jf_frame_place *frame)
{
    if (isnan(frame->angle))
        return;
    const double middle = frame->angle + frame->width / 2;
    if (!angles->are_known)
        *angles = (jf_scan_angles){true, frame->angle - place * frame->width, frame->width, middle,
                                   middle};
    angles->lowest = fmin(angles->lowest, middle);
    angles->highest = fmax(angles->highest, middle);
}

void jf_turn_signs_add(jf_turn_signs *signs, int scan, int32_t place, const jf_bragg_settings *rule,
                       const jf_result *result)
{
    const int32_t score = result->scalars.bragg_spots;
    add_angle(&signs->angles[scan], place, &result->place);
    if (scan == 0 && score > signs->best_scores[0])
        mark_spots(signs, rule, result);
    if (scan == 1 && score > signs->seen_again)
        look_for_marks(signs, rule, result);
    signs->best_scores[scan] = JF_MAX(signs->best_scores[scan], score);
}

/* A goniometer may count either way. */
static bool is_about(double turn, double degrees)
{
    return fabs(fabs(remainder(turn, 360)) - fabs(remainder(degrees, 360))) <= leeway_degrees;
}

static bool is_no_turn(double turn)
{
    return fabs(remainder(turn, 360)) <= rounding_degrees;
}

static bool check_spots(const jf_turn_signs *signs, int32_t hot_spots, jf_error *doubt)
{
    const int32_t again = signs->seen_again - hot_spots;
    const int32_t weaker = JF_MIN(signs->best_scores[0], signs->best_scores[1]) - hot_spots;
    if (again >= LEAST_SPOTS_AGAIN && again >= least_share_again * weaker)
        return jf_fail(doubt, "the second scan shows the first one's spots, so the sample has not "
                              "turned");
    return true;
}

/* Many scripts tell the detector no angles for a grid. Its two scans then have the same ones, or
 * the second's run on from the first's. A scan that rocks may be placed by its start or middle. */
static bool check_angles(const jf_turn_signs *signs, const jf_grid_settings *grid, jf_error *doubt)
{
    const jf_scan_angles *first = &signs->angles[0], *second = &signs->angles[1];
    const double by_starts = second->start - first->start;
    const double by_middles =
        (second->lowest + second->highest - first->lowest - first->highest) / 2;
    const double run_on = first->width * grid->size[JF_X] * grid->size[JF_Y];
    const bool are_told = first->are_known && second->are_known && !is_no_turn(by_starts) &&
                          !is_no_turn(by_middles) && !is_no_turn(by_starts - run_on);
    if (are_told && !is_about(by_starts, grid->angle) && !is_about(by_middles, grid->angle))
        return jf_fail(doubt, "the scans' angles are %.3g degrees apart, but GridAngle is %g",
                       fabs(remainder(by_starts, 360)), grid->angle);
    return true;
}

/* The angles are only what a script has said: the goniometer may have stood still. */
bool jf_turn_signs_check(const jf_turn_signs *signs, const jf_grid_settings *grid,
                         int32_t hot_spots, jf_error *doubt)
{
    return check_angles(signs, grid, doubt) && check_spots(signs, hot_spots, doubt);
}
