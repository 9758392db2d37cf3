#include "features/runs/grid/turn.h"

#include "features/runs/grid/links.h"

/* Weak spots come and go between two exposures, and a few of a turned crystal's meet by chance. */
static const double least_share_again = 0.4;
enum { LEAST_SPOTS_AGAIN = 5 };
static const double leeway_degrees = 2, rounding_degrees = 0.02;

void jf_add_scan_angle(jf_scan_angles *angles, int32_t place, const jf_frame_place *frame)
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

/* A goniometer may count either way. */
static bool is_about(double turn, double degrees)
{
    return fabs(fabs(remainder(turn, 360)) - fabs(remainder(degrees, 360))) <= leeway_degrees;
}

static bool is_no_turn(double turn)
{
    return fabs(remainder(turn, 360)) <= rounding_degrees;
}

/* Many scripts tell the detector no angles for a grid. Its two scans then have the same ones, or
 * the second's run on from the first's. A scan that rocks may be placed by its start or middle. */
bool jf_check_scan_angles(const jf_scan_angles angles[2], const jf_grid_settings *grid,
                          jf_error *doubt)
{
    const jf_scan_angles *first = &angles[0], *second = &angles[1];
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
bool jf_check_spots_moved(const jf_grid_cell *cell, const jf_heat_map *second, jf_sites *sites,
                          jf_error *doubt)
{
    float most_spots = 0, most_again = 0;
    jf_link_start start;
    jf_start_links(&start, sites, cell);
    for (int32_t other = 0; other < second->columns * second->rows; other++) {
        const jf_link link = jf_link_to(&start, second, other);
        most_spots = fmaxf(most_spots, link.spots), most_again = fmaxf(most_again, link.shared);
    }
    if (most_again >= LEAST_SPOTS_AGAIN && most_again >= least_share_again * most_spots)
        return jf_fail(doubt, "the second scan shows the first one's spots, so the sample has not "
                              "turned");
    return true;
}
