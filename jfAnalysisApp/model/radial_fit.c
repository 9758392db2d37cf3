/* The level is any function of the radius, in straight pieces. It may also slope, as absorption or
 * a tilt makes it, and differ between u and v, as polarisation does. Errors follow Student's t with
 * two degrees of freedom, so that a shadow has little say. */
#include "model/radial_fit.h"

#include <stdlib.h>

#include "base/algebra.h"

enum { KNOTS = 14, SLOPE_U = KNOTS, SLOPE_V, POLARISATION, SHIFT_U, SHIFT_V, UNKNOWNS };
enum { TERMS = 2 + UNKNOWNS - KNOTS, STEPS = 8, LEAST_PATCHES = 3 * UNKNOWNS };
static const double least_variance = 0.135; /* of t, for Poisson counts in one pixel */
static const double least_roundness = 120;  /* in variances: more than noise gives any centre */
static const double usual_slope = 0.1;      /* as a share of the level, over the pattern's reach */
static const double bright_share = 0.25;    /* the least of the odds that the brighter half gives */

typedef struct pattern {
    jf_plane_point centre;
    double values[UNKNOWNS];
    double variance, surprise; /* the second is minus the logarithm of the likelihood */
    double weights[JF_MOST_PATCHES];
} pattern;

/* The patches' radii, in pieces from the innermost. */
typedef struct radii {
    float piece, places[JF_MOST_PATCHES], inmost;
} radii;

JF_VECTORISED static void measure(const jf_patches *patches, jf_plane_point centre,
                                  radii *restrict out)
{
    int32_t least = INT32_MAX, most = 0; /* positive numbers sort as their bits do */
    for (int i = 0; i < patches->count; i++) {
        const float u = patches->all[i].at.u - centre.u, v = patches->all[i].at.v - centre.v;
        out->places[i] = sqrtf(u * u + v * v + 1);
        least = JF_MIN(least, jf_bits_of(out->places[i]));
        most = JF_MAX(most, jf_bits_of(out->places[i]));
    }
    float outmost;
    memcpy(&out->inmost, &least, sizeof least);
    memcpy(&outmost, &most, sizeof most);
    out->piece = (1.001F * outmost - out->inmost) / (KNOTS - 1);
    for (int i = 0; i < patches->count; i++)
        out->places[i] = (out->places[i] - out->inmost) / out->piece;
}

/* How much of the levels' scatter the means of rings account for. */
static double roundness(const jf_patches *patches, jf_plane_point centre)
{
    double sums[KNOTS] = {0}, pixels[KNOTS] = {0}, squares = 0, sum = 0, all = 0;
    radii at;
    measure(patches, centre, &at);
    for (int i = 0; i < patches->count; i++) {
        sums[(int)at.places[i]] += patches->all[i].pixels * patches->all[i].level;
        pixels[(int)at.places[i]] += patches->all[i].pixels;
    }
    for (int ring = 0; ring < KNOTS; ring++) {
        squares += jf_square(sums[ring]) / JF_MAX(pixels[ring], 1e-9);
        sum += sums[ring], all += pixels[ring];
    }
    return squares - sum * sum / all;
}

static jf_plane_point roundest_patch(const jf_patches *patches)
{
    jf_plane_point best = {0};
    double most = roundness(patches, best);
    for (int i = 0; i < patches->count; i++) {
        const double own = roundness(patches, patches->all[i].at);
        if (own > most)
            most = own, best = patches->all[i].at;
    }
    return best;
}

/* A patch's row of the least squares: those terms that are not 0. */
typedef struct row {
    int unknowns[TERMS];
    double terms[TERMS];
} row;

static row row_of(const pattern *fit, const jf_patch *patch, const radii *at, int index)
{
    const int knot = (int)at->places[index];
    const double part = at->places[index] - (float)knot, reach = at->piece * KNOTS;
    const double u = (patch->at.u - fit->centre.u) / reach,
                 v = (patch->at.v - fit->centre.v) / reach;
    const double rise = fit->values[knot + 1] - fit->values[knot];
    const double level = fit->values[knot] + part * rise;
    const double pull = -rise * KNOTS / (at->inmost + at->places[index] * at->piece);
    return (row){
        {knot, knot + 1, SLOPE_U, SLOPE_V, POLARISATION, SHIFT_U, SHIFT_V},
        {1 - part, part, level * u, level * v, level * (u * u - v * v), pull * u, pull * v}};
}

static bool solve(pattern *fit, const jf_patches *patches, const row *rows, bool may_move)
{
    double system[UNKNOWNS][UNKNOWNS + 1] = {0};
    for (int i = 0; i < UNKNOWNS; i++)
        system[i][i] = i >= SHIFT_U && !may_move ? 1e30 : 1e-9;
    system[SLOPE_U][SLOPE_U] = system[SLOPE_V][SLOPE_V] = fit->variance / jf_square(usual_slope);
    for (int i = 0; i < patches->count; i++)
        for (int a = 0; a < TERMS; a++) {
            const double term = fit->weights[i] * patches->all[i].pixels * rows[i].terms[a];
            for (int b = a; b < TERMS; b++)
                system[rows[i].unknowns[a]][rows[i].unknowns[b]] += term * rows[i].terms[b];
            system[rows[i].unknowns[a]][UNKNOWNS] += term * patches->all[i].level;
        }
    return jf_solve(system[0], UNKNOWNS, UNKNOWNS + 1, fit->values);
}

static void weigh(pattern *fit, const jf_patches *patches, const row *rows)
{
    double squares[JF_MOST_PATCHES], sum = 0;
    for (int i = 0; i < patches->count; i++) {
        double miss = patches->all[i].level;
        for (int a = 0; a < TERMS; a++)
            miss -= rows[i].terms[a] * fit->values[rows[i].unknowns[a]];
        squares[i] = patches->all[i].pixels * miss * miss;
        sum += fit->weights[i] * squares[i];
    }
    fit->variance = fmax(sum / patches->count, least_variance);
    fit->surprise = patches->count * log(fit->variance) / 2 +
                    (jf_square(fit->values[SLOPE_U]) + jf_square(fit->values[SLOPE_V])) /
                        (2 * jf_square(usual_slope));
    for (int i = 0; i < patches->count; i++) {
        fit->weights[i] = 3 / (2 + squares[i] / fit->variance);
        fit->surprise -= 1.5 * log(fit->weights[i]);
    }
}

static bool improve(pattern *fit, const jf_patches *patches, bool may_move)
{
    row rows[JF_MOST_PATCHES];
    radii at;
    measure(patches, fit->centre, &at);
    for (int i = 0; i < patches->count; i++)
        rows[i] = row_of(fit, &patches->all[i], &at, i);
    if (!solve(fit, patches, rows, may_move))
        return false;
    weigh(fit, patches, rows);
    const double shift = hypot(fit->values[SHIFT_U], fit->values[SHIFT_V]);
    const double share = at.piece / fmax(shift, at.piece);
    fit->centre.u += (float)(share * fit->values[SHIFT_U]);
    fit->centre.v += (float)(share * fit->values[SHIFT_V]);
    return isfinite(shift);
}

/* The last step holds the centre, so that the surprise is that of the centre. */
static pattern fit_about(const jf_patches *patches, jf_plane_point centre, bool may_move)
{
    pattern fit = {centre, .variance = least_variance};
    for (int i = 0; i < patches->count; i++)
        fit.weights[i] = 1;
    for (int step = 0; step < STEPS; step++)
        if (!improve(&fit, patches, may_move && step + 1 < STEPS))
            return (pattern){.variance = NAN, .surprise = NAN};
    return fit;
}

jf_radial_fit jf_fit_radial_pattern(const jf_patches *patches)
{
    if (patches->count < LEAST_PATCHES)
        return (jf_radial_fit){0};
    const pattern best = fit_about(patches, roundest_patch(patches), true);
    if (!(roundness(patches, best.centre) > least_roundness * best.variance))
        return (jf_radial_fit){0};
    const double odds = fit_about(patches, (jf_plane_point){0}, false).surprise - best.surprise;
    const bool is_better = odds > 0 && jf_is_within_reach(best.centre);
    return (jf_radial_fit){true, is_better ? best.centre : (jf_plane_point){0}, odds};
}

static int brighter_first(const void *first, const void *second)
{
    const jf_patch *a = first, *b = second;
    return (a->level < b->level) - (a->level > b->level);
}

bool jf_may_follow_a_shadow(const jf_patches *patches, jf_radial_fit fit)
{
    jf_patches bright = *patches;
    qsort(bright.all, (size_t)bright.count, sizeof *bright.all, brighter_first);
    bright.count /= 2;
    const double odds = fit_about(&bright, (jf_plane_point){0}, false).surprise -
                        fit_about(&bright, fit.centre, false).surprise;
    return !(odds > bright_share * fit.odds);
}
