/* The whole sweep's equations. A knot is tied only to the next two and to the setup, so they are
 * solved in a time that grows as the sweep does. */
#include <string.h>

#include "refine/sweep_fit.h"

enum { BAND = 2 * JF_KNOT_TERMS + 1, RIGHT = JF_SETUP_TERMS, BORDER };

/* How far a header is expected to be out: in radians, pixels, and as a share of the distance. */
static const double tilt_sigma = 0.005, twist_sigma = 0.01, axis_sigma = 0.005, beam_sigma = 6,
                    distance_sigma = 0.003;
/* The same for the crystal that a fit starts from, and for its change of rate at a knot. */
static const double start_sigmas[] = {0.05, 0.005}, bend_sigmas[] = {1.5e-5, 1.5e-5};
static const double broad_degrees = 5;
static const double held = 1e-6;

typedef struct equations {
    jf_band_row *rows;
    int count;
    double corner[JF_SETUP_TERMS][BORDER];
} equations;

static void add_block(equations *system, const jf_block *block, int interval)
{
    jf_band_row *rows = system->rows + interval * JF_KNOT_TERMS;
    for (int i = 0; i < JF_BLOCK_SETUP; i++) {
        for (int j = i; j < JF_BLOCK_SETUP; j++)
            rows[i].band[j - i] += block->rows[i][j];
        for (int j = 0; j < BORDER; j++)
            rows[i].border[j] += block->rows[i][JF_BLOCK_SETUP + j];
    }
    for (int i = 0; i < JF_SETUP_TERMS; i++)
        for (int j = i; j < BORDER; j++)
            system->corner[i][j] += block->rows[JF_BLOCK_SETUP + i][JF_BLOCK_SETUP + j];
}

/* What is out at all may be far out, so each prior has heavy tails. */
static double prior_weight(double sigma, double moved)
{
    return 1 / (sigma * sigma + moved * moved / 9);
}

/* Up to 1. Over a thin wedge a twist, a tilted axis or a slip hardly moves a spot, and would only
 * take up the bias of those that are cut. */
static double breadth_of(const jf_sweep_fit *fit)
{
    return fmin((double)(fit->range.end - fit->range.first) /
                    (double)jf_frames_in(fit->sample, broad_degrees),
                1);
}

static void add_setup_priors(equations *system, const jf_sweep_fit *fit)
{
    const jf_geometry *geometry = &fit->sample->given.geometry;
    const double covered = breadth_of(fit);
    const double distance = jf_detector_distance(geometry) / geometry->pixel_x;
    const double sigmas[JF_SETUP_TERMS] = {
        tilt_sigma,          tilt_sigma, twist_sigma * covered,
        beam_sigma,          beam_sigma, distance_sigma * distance,
        axis_sigma * covered};
    for (int i = 0; i < JF_SETUP_TERMS; i++) {
        const bool is_distance_held = i == JF_SHIFTS + 2 && fit->holds_distance;
        const double now = fit->unknowns.setup[i];
        const double expected = fit->holds_setup   ? now
                                : is_distance_held ? fit->distance
                                                   : fit->start.expected[i];
        const double weight = fit->holds_setup || is_distance_held
                                  ? 1 / jf_square(held * held)
                                  : prior_weight(sigmas[i], now - expected);
        system->corner[i][i] += weight;
        system->corner[i][RIGHT] += weight * expected;
    }
}

/* The shares of three knots, from this one, in what is expected to be 0. The last pair of knots has
 * no third, and stands for the rate itself. */
static jf_vec3 bend_shares(const jf_sweep_fit *fit, int knot)
{
    return knot + 1 < fit->intervals
               ? jf_vec(1, -1 - JF_PERSISTENCE, JF_PERSISTENCE)
               : jf_scale(jf_vec(1, -1, 0), sqrt(1 - JF_PERSISTENCE * JF_PERSISTENCE));
}

/* The mean square of some terms' bends near a knot. A crystal that has begun to move there is
 * expected to go on. */
static double bend_near(const jf_sweep_fit *fit, int knot, int first_term, int end_term)
{
    const int first = JF_MAX(knot - 1, 0), end = JF_MIN(knot + 2, fit->intervals);
    const double(*knots)[JF_KNOT_TERMS] = fit->unknowns.knots;
    double sum = 0;
    for (int k = first; k < end; k++)
        for (int i = first_term; i < end_term; i++)
            sum += jf_square(
                jf_dot(bend_shares(fit, k), jf_vec(knots[k][i], knots[k + 1][i],
                                                   knots[JF_MIN(k + 2, fit->intervals)][i])));
    return sum / ((end - first) * (end_term - first_term));
}

static void add_bends(equations *system, const jf_sweep_fit *fit, int knot, double freedom)
{
    const jf_vec3 bend = bend_shares(fit, knot);
    const double shares[] = {bend.x, bend.y, bend.z};
    const double trust = jf_square(jf_square(breadth_of(fit)));
    const double variances[] = {jf_square(bend_sigmas[0]) *
                                        fmin(jf_square(freedom), 1 + trust * jf_square(freedom)) +
                                    trust * bend_near(fit, knot, 0, JF_KNOT_TURNS),
                                jf_square(fmin(freedom, 1) * bend_sigmas[1]) +
                                    trust * bend_near(fit, knot, JF_KNOT_TURNS, JF_KNOT_TERMS)};
    const int knots = JF_MIN(fit->intervals + 1 - knot, 3);
    for (int term = 0; term < JF_KNOT_TERMS; term++) {
        const double weight = 1 / variances[term >= JF_KNOT_TURNS];
        for (int i = 0; i < knots; i++)
            for (int j = i; j < knots; j++)
                system->rows[(knot + i) * JF_KNOT_TERMS + term].band[(j - i) * JF_KNOT_TERMS] +=
                    weight * shares[i] * shares[j];
    }
}

/* Some axes at a knot, and the matrix that takes a vector to where the start had it. */
typedef struct knot_axes {
    jf_basis axes, back;
    const double *terms;
} knot_axes;

static knot_axes axes_at(const jf_sweep_fit *fit, int knot, const jf_change *change)
{
    const jf_basis reciprocal = jf_knot_reciprocal(fit, knot),
                   primitive = jf_reciprocal(&reciprocal);
    knot_axes own = {jf_changed(&primitive, change), .terms = fit->unknowns.knots[knot]};
    for (int i = 0; i < 3; i++)
        own.back.v[i] =
            jf_combine(&fit->reciprocal, jf_project(&primitive, jf_vec(i == 0, i == 1, i == 2)));
    return own;
}

/* Adds how u·v changes with a knot's terms. */
static void add_product(double shares[JF_KNOT_TERMS], const jf_basis *back, jf_vec3 u, jf_vec3 v,
                        double factor)
{
    jf_add_knot_terms(shares, jf_scale(u, -factor), jf_combine(back, v));
    jf_add_knot_terms(shares, jf_scale(v, -factor), jf_combine(back, u));
}

/* The share by which a rule is broken, times `sign`, is shares·terms less what this returns. */
static double linearise(const knot_axes *knot, jf_constraint rule, double sign,
                        double shares[JF_KNOT_TERMS])
{
    const jf_vec3 u = knot->axes.v[rule.i], v = knot->axes.v[rule.j], first = knot->axes.v[0];
    const double scale = sign / (jf_length(u) * jf_length(v));
    double wanted = scale * (rule.factor * jf_dot(first, first) - jf_dot(u, v));
    add_product(shares, &knot->back, u, v, scale);
    add_product(shares, &knot->back, first, first, -scale * rule.factor);
    for (int i = 0; i < JF_KNOT_TERMS; i++)
        wanted += shares[i] * knot->terms[i];
    return wanted;
}

/* Holds a sum of the terms from a knot on. */
static void add_condition(equations *system, int knot, const double *shares, int count,
                          double wanted)
{
    jf_band_row *rows = system->rows + knot * JF_KNOT_TERMS;
    const double weight = 1 / (held * held);
    for (int i = 0; i < count; i++) {
        for (int j = i; j < count; j++)
            rows[i].band[j - i] += weight * shares[i] * shares[j];
        rows[i].border[RIGHT] += weight * shares[i] * wanted;
    }
}

static void add_symmetry(equations *system, const jf_sweep_fit *fit, const jf_symmetry *symmetry,
                         int knot)
{
    int count;
    const jf_constraint *rules = jf_bravais_constraints(symmetry->bravais, &count);
    const knot_axes own = axes_at(fit, knot, &symmetry->change);
    for (int i = 0; i < count; i++) {
        double shares[JF_KNOT_TERMS] = {0};
        const double wanted = linearise(&own, rules[i], 1, shares);
        add_condition(system, knot, shares, JF_KNOT_TERMS, wanted);
    }
}

/* From this knot to the next, the cell may only turn and swell. */
static void add_same_shape(equations *system, const jf_sweep_fit *fit, int knot)
{
    const knot_axes own = axes_at(fit, knot, &fit->setting),
                    next = axes_at(fit, knot + 1, &fit->setting);
    const jf_vec3 *v = own.axes.v;
    for (int j = 1; j < 3; j++)
        for (int i = 0; i <= j; i++) {
            const jf_constraint rule = {i, j, jf_dot(v[i], v[j]) / jf_dot(v[0], v[0])};
            double shares[2 * JF_KNOT_TERMS] = {0};
            const double wanted = linearise(&own, rule, -1, shares) +
                                  linearise(&next, rule, 1, shares + JF_KNOT_TERMS);
            add_condition(system, knot, shares, 2 * JF_KNOT_TERMS, wanted);
        }
}

/* Takes one unknown out of the rows below it. */
JF_VECTORISED static void eliminate(equations *system, int pivot)
{
    const jf_band_row top = system->rows[pivot];
    const double scale = 1 / top.band[0];
    double band[2 * JF_COUNT(top.band)] = {0};
    memcpy(band, top.band, sizeof top.band);
    for (int i = 1; i < JF_MIN(BAND, system->count - pivot); i++) {
        jf_band_row *row = &system->rows[pivot + i];
        const double factor = band[i] * scale;
        for (int j = 0; j < (int)JF_COUNT(top.band); j++)
            row->band[j] -= factor * band[i + j];
        for (int j = 0; j < BORDER; j++)
            row->border[j] -= factor * top.border[j];
    }
    for (int i = 0; i < JF_SETUP_TERMS; i++)
        for (int j = 0; j < BORDER; j++)
            system->corner[i][j] -= top.border[i] * scale * top.border[j];
}

static bool solve(equations *system, jf_unknowns *solution)
{
    double terms[JF_MAX_KNOTS * JF_KNOT_TERMS] = {0};
    for (int i = 0; i < system->count; i++) {
        if (!(system->rows[i].band[0] > 0))
            return false;
        eliminate(system, i);
    }
    if (!jf_solve(system->corner[0], JF_SETUP_TERMS, BORDER, solution->setup))
        return false;
    for (int i = system->count - 1; i >= 0; i--) {
        const jf_band_row *row = &system->rows[i];
        double rest = row->border[RIGHT];
        for (int j = 0; j < JF_SETUP_TERMS; j++)
            rest -= row->border[j] * solution->setup[j];
        for (int j = JF_MIN(BAND, system->count - i) - 1; j > 0; j--)
            rest -= row->band[j] * terms[i + j];
        terms[i] = rest / row->band[0];
    }
    memcpy(solution->knots, terms, sizeof terms);
    return true;
}

bool jf_smooth(const jf_sweep_fit *fit, jf_leeway leeway, jf_unknowns *solution)
{
    equations system = {fit->system, (fit->intervals + 1) * JF_KNOT_TERMS, {{0}}};
    memset(system.rows, 0, (size_t)system.count * sizeof *system.rows);
    for (int i = 0; i < fit->intervals; i++) {
        add_block(&system, &fit->blocks[i], i);
        add_bends(&system, fit, i, leeway.freedom);
        if (leeway.holds_shape)
            add_same_shape(&system, fit, i);
    }
    for (int i = 0; i <= fit->intervals && leeway.symmetry->bravais > JF_TRICLINIC; i++)
        add_symmetry(&system, fit, leeway.symmetry, i);
    for (int i = 0; i < JF_KNOT_TERMS; i++)
        system.rows[i].band[0] +=
            prior_weight(start_sigmas[i >= JF_KNOT_TURNS], fit->unknowns.knots[0][i]);
    add_setup_priors(&system, fit);
    return solve(&system, solution);
}
