#include "features/runs/rotation/overloads.h"

/* An overflow may be so great that its spot looks like one pixel. */
static bool is_bragg(const jf_bragg_settings *rule, const jf_view *view, const jf_spot *spot)
{
    return jf_spot_nearness(view->ice, spot) != JF_ON_ICE && jf_is_in_bragg_range(rule, spot) &&
           jf_has_body(view, spot);
}

static int64_t body_of(const jf_spot *spot)
{
    return spot->intensity - spot->peak;
}

/* An overload is higher than any spot that was counted in full. Its body may still be less than the
 * highest one's, if it lies nearer the middle of its pixel. */
static int64_t least_body(const jf_bragg_settings *rule, const jf_view *view,
                          const jf_result *result)
{
    jf_spot highest = {0};
    for (const jf_spot *spot = result->spots; spot < result->spots + result->scalars.spots; spot++)
        if (spot->peak > highest.peak && !(spot->flags & JF_SPOT_SATURATED) &&
            is_bragg(rule, view, spot))
            highest = *spot;
    return body_of(&highest) / 4;
}

/* In the middle third of some pixels, or the middle pixel. */
static bool is_in_middle(double place, int first, int last)
{
    const double size = last + 1 - first;
    return fabs(place - first - size / 2) <= fmax(size / 6, 0.5);
}

/* A spot saturates from its middle. A flagged pixel draws the centroid to wherever it lies. */
static bool is_centred(const jf_spot *spot)
{
    return is_in_middle(spot->x, spot->left, spot->right) &&
           is_in_middle(spot->y, spot->top, spot->bottom);
}

/* Saturated pixels fill the heart of a spot, and are no more than its intensity has room for. Two
 * flagged ones may lie either side of it. The peak is the first of them. */
static bool is_solid(const jf_spot *spot)
{
    const double reach = sqrt((double)spot->intensity / spot->peak / spot->pixels) / 2;
    return fabs(spot->peak_x + 0.5 - spot->x) <= reach * (spot->right + 1 - spot->left) &&
           fabs(spot->peak_y + 0.5 - spot->y) <= reach * (spot->bottom + 1 - spot->top);
}

int32_t jf_count_overloads(const jf_bragg_settings *rule, const jf_view *view,
                           const jf_result *result)
{
    if (result->scalars.spots_overloaded == 0)
        return 0;
    const int64_t least = least_body(rule, view, result);
    int32_t count = 0;
    for (const jf_spot *spot = result->spots; spot < result->spots + result->scalars.spots; spot++)
        count += spot->flags & JF_SPOT_SATURATED && body_of(spot) >= least && is_centred(spot) &&
                 is_solid(spot) && is_bragg(rule, view, spot);
    return count;
}
