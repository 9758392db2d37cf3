#include "integrate/strays.h"

#include "base/algebra.h"

/* Standard deviations: within which a spot is its prediction's, and beyond which it is no bother.
 */
static const double own_reach = 3, far_off = 12;
static const double least_own_pixels = 3.5;
/* Even one of several crystals explains more. */
static const double least_share = 0.1;
static const double memory_frames = 30;
/* Of the usual background; in frames; and in counts of one pixel beside each spot. */
static const double dim_share = 0.2, longest_dip = 8, least_background = 0.5;

/* In standard deviations. */
static double distance_to_nearest(const jf_integrate_plan *plan, const jf_match_grid *grid,
                                  const jf_site *sites, const jf_spot *spot)
{
    const jf_covariance own = jf_covariance_at(&plan->shape, spot->x, spot->y);
    const double determinant = jf_determinant(own);
    double least = INFINITY;
    uint32_t place;
    for (jf_grid_walk walk =
             jf_walk_around(grid, spot->x, spot->y, far_off * sqrt(JF_MAX(own.xx, own.yy)));
         jf_walk_on(grid, &walk, &place);) {
        const double x = sites[place].x - spot->x, y = sites[place].y - spot->y;
        if (x * x + y * y < jf_square(least_own_pixels))
            return 0;
        least = JF_MIN(least, own.yy * x * x - 2 * own.xy * x * y + own.xx * y * y);
    }
    return sqrt(least / determinant);
}

jf_spot_tally jf_add_strays(jf_shoeboxes *boxes, const jf_integrate_plan *plan,
                            const jf_spot *spots, size_t spot_count)
{
    jf_spot_tally tally = {0, 0};
    uint32_t count = boxes->count;
    for (const jf_spot *spot = spots; spot < spots + spot_count; spot++) {
        const double distance = distance_to_nearest(plan, &boxes->grid, boxes->sites, spot);
        const bool counts = !(spot->flags & JF_SPOT_ON_ICE);
        tally.spots += counts, tally.explained += counts && distance < own_reach;
        if (distance >= own_reach && distance < far_off && plan->radii.radius == 0)
            boxes->sites[count++] = (jf_site){(float)spot->x, (float)spot->y, INFINITY};
    }
    jf_link_shoeboxes(boxes, count);
    return tally;
}

/* Strong spots outlast a deep dip of the beam, so it takes a background that is high enough to tell
 * by. One that goes on is an attenuator. */
static bool is_in_dip(const jf_usual_frame *usual, jf_spot_tally tally)
{
    return usual->dim_frames > 0 && usual->dim_frames <= longest_dip &&
           usual->background * usual->tally.explained > least_background &&
           tally.explained < 0.9 * usual->tally.explained;
}

static bool falls_short(double found, double expected)
{
    return found < 0.7 * expected && jf_square(expected - found) > 9 * expected;
}

/* A second crystal lowers the share that is explained, and a fading one the number. A miss lowers
 * both. */
static jf_frame_verdict verdict_on(const jf_usual_frame *usual, jf_spot_tally tally,
                                   double background)
{
    const jf_spot_tally mean = usual->tally;
    if (is_in_dip(usual, tally) ||
        (background < 0.1 * usual->background && tally.explained <= 0.1 * mean.explained))
        return JF_FRAME_IS_DARK;
    const bool has_fewer = falls_short(tally.explained, mean.explained) &&
                           falls_short(tally.explained, tally.spots * mean.explained / mean.spots);
    return has_fewer || falls_short(tally.explained, least_share * tally.spots) ? JF_FRAME_MISSES
                                                                                : JF_FRAME_HOLDS;
}

/* The beam may stay off for any time. A lasting fall of the share slowly becomes the usual. */
jf_frame_verdict jf_judge_frame(jf_usual_frame *usual, jf_spot_tally tally, double background)
{
    usual->dim_frames = background < dim_share * usual->background ? usual->dim_frames + 1 : 0;
    const jf_frame_verdict verdict = verdict_on(usual, tally, background);
    if (verdict == JF_FRAME_IS_DARK)
        return verdict;
    usual->frames = fmin(usual->frames + 1, memory_frames);
    const double step = 1 / (verdict == JF_FRAME_HOLDS ? usual->frames : 4 * memory_frames);
    usual->tally.spots += step * (tally.spots - usual->tally.spots);
    usual->tally.explained += step * (tally.explained - usual->tally.explained);
    usual->background += step * (background - usual->background);
    return verdict;
}
