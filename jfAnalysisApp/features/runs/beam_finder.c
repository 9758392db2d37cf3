#include "features/runs/beam_finder.h"

#include "model/radial_fit.h"

/* A fit is slow, so it is made whenever the frames have doubled, and then once a block. */
enum { BLOCK = 1024 };
enum { MOST_SPOTS = 512 };                   /* of a frame, that are taken */
static const double odds_to_contradict = 15; /* a logarithm */
static const double most_tilt = 5 * JF_DEGREE;
_Static_assert((int)JF_AREAS <= (int)JF_MOST_PATCHES, "each area is a patch");

static bool must_restart(const jf_beam_finder *finder, const jf_beam_plane *plane,
                         const jf_result *result)
{
    return !jf_same_plane(plane, &finder->plane) ||
           memcmp(&result->window, &finder->window, sizeof finder->window) != 0 ||
           result->place.collection != finder->collection;
}

/* With the first `count` of its spots. */
static void add_frame(jf_area_sums *sums, const jf_result *result, int32_t count)
{
    const jf_window window = result->window;
    const double across = (double)JF_AREAS_A_SIDE / window.width,
                 down = (double)JF_AREAS_A_SIDE / window.height;
    for (int area = 0; area < JF_AREAS; area++) {
        sums->counts[area] += result->areas[area].sum;
        sums->pixels[area] += result->areas[area].count;
    }
    for (int32_t i = 0; i < count; i += 1 + count / MOST_SPOTS) {
        const int column = (int)((result->spots[i].x - window.x) * across);
        const int row = (int)((result->spots[i].y - window.y) * down);
        sums->spots[(unsigned)(row * JF_AREAS_A_SIDE + column) % JF_AREAS]++;
    }
}

static jf_plane_point middle_of(const jf_beam_finder *finder, int area)
{
    const jf_window window = finder->window;
    const int column = area % JF_AREAS_A_SIDE, row = area / JF_AREAS_A_SIDE;
    const double x = window.x + (column + 0.5) * window.width / JF_AREAS_A_SIDE;
    const double y = window.y + (row + 0.5) * window.height / JF_AREAS_A_SIDE;
    return jf_on_beam_plane(&finder->plane, (float)x, (float)y);
}

static jf_patches patches_of(const jf_beam_finder *finder, const int64_t *counts)
{
    jf_patches patches = {0};
    for (int area = 0; area < JF_AREAS; area++) {
        const double pixels = (double)finder->sums.pixels[area];
        const jf_plane_point middle = middle_of(finder, area);
        if (pixels == 0 || !jf_is_within_reach(middle))
            continue;
        const double mean = (double)counts[area] / pixels;
        patches.all[patches.count++] =
            (jf_patch){middle, (float)copysign(sqrt(fabs(mean)), mean), (float)pixels};
    }
    return patches;
}

/* Seen from one side, a shift of the beam looks like a slope. And where there is no background, the
 * few counts are the feet of spots. */
static bool surrounds_beam(const jf_patches *levels)
{
    int lit = 0, right = 0, below = 0;
    for (const jf_patch *patch = levels->all; patch < levels->all + levels->count; patch++) {
        lit += patch->level != 0;
        right += patch->at.u > 0, below += patch->at.v > 0;
    }
    const int fewest = JF_MIN(JF_MIN(right, below), levels->count - JF_MAX(right, below));
    return 4 * lit >= 3 * levels->count && 8 * fewest >= levels->count;
}

/* A tilted detector's pixels differ too much in solid angle to say that a geometry is wrong. */
static bool contradicts(const jf_beam_plane *plane, jf_radial_fit fit)
{
    return fit.odds > odds_to_contradict &&
           hypotf(fit.centre.u, fit.centre.v) > plane->beam_reach / 2 &&
           hypotf(plane->depth[0], plane->depth[1]) * plane->distance < most_tilt;
}

/* Spots thin out from the beam too, but place it less well. */
static jf_plane_point fit_beam(const jf_beam_finder *finder)
{
    const bool has_geometry = finder->plane.distance > 0;
    const jf_patches levels = patches_of(finder, finder->sums.counts);
    if (has_geometry && !surrounds_beam(&levels))
        return (jf_plane_point){0};
    const jf_radial_fit fit = jf_fit_radial_pattern(&levels);
    if (!has_geometry && !fit.is_round) {
        const jf_patches densities = patches_of(finder, finder->sums.spots);
        return jf_fit_radial_pattern(&densities).centre;
    }
    const bool is_news = !has_geometry || contradicts(&finder->plane, fit);
    return is_news && !jf_may_follow_a_shadow(&levels, fit) ? fit.centre : (jf_plane_point){0};
}

jf_plane_point jf_find_beam(jf_beam_finder *finder, const jf_beam_plane *plane,
                            const jf_result *result)
{
    if (must_restart(finder, plane, result))
        *finder = (jf_beam_finder){
            .plane = *plane, .window = result->window, .collection = result->place.collection};
    add_frame(&finder->sums, result, plane->distance > 0 ? 0 : result->scalars.spots);
    const uint64_t frames = ++finder->frames;
    if (frames % BLOCK == 0 || (frames & (frames - 1)) == 0)
        finder->beam = fit_beam(finder);
    if (frames % BLOCK == 0)
        finder->sums = (jf_area_sums){0};
    return finder->beam;
}
