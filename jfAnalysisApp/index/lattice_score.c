#include "index/lattice_score.h"

#include "stages/predict.h"

enum { SHORT_ROWS = 13, SEEN_BITS = 1 << 16, LEAST_FOR_RATE = 30, MOST_OF_A_CLASS = 2 };

/* No spot counts as placed better than this many pixels. */
static const double least_credible_scatter = 0.2;
/* The fit's unknowns could put this many spots on predictions, whatever they were. */
static const double free_spots = 5;
/* The share of a row's spots within a sixth of a step from a point, where chance puts a third. */
static const double least_at_points = 0.71;
static const double distorted_likeness = 5;

/* Spots that share a reflection, as a split one's do, are no more evidence than one. */
static bool is_first_of(uint64_t seen[SEEN_BITS / 64], jf_vec3 indices)
{
    const uint32_t bit =
        (uint32_t)(int64_t)(indices.x * 40503 + indices.y * 1931 + indices.z * 47) % SEEN_BITS;
    const bool is_first = !(seen[bit / 64] >> bit % 64 & 1);
    seen[bit / 64] |= (uint64_t)1 << bit % 64;
    return is_first;
}

/* Only the place along the Ewald sphere counts, against the densest plane of the lattice: a powder
 * ring, or any few spots near the beam, can be put on the sphere for nothing. */
double jf_significance(const jf_fit *fit, const jf_model *model, const jf_chosen *chosen)
{
    const jf_basis reduced = jf_niggli(fit->basis);
    const double plane = jf_length(jf_cross(reduced.v[1], reduced.v[2]));
    uint64_t seen[SEEN_BITS / 64] = {0};
    jf_fit credible = *fit;
    credible.scatter = fmax(fit->scatter, least_credible_scatter);
    double sum = 0, best = 1;
    for (size_t i = 0; i < chosen->count; i++) {
        const jf_residual residual = jf_residual_of(&credible, model, chosen->spots[i]);
        const double density = fmax(plane, fit->volume * 7 * sqrt(residual.across_variance));
        const double peak = 1 / (2 * JF_PI * residual.along_variance * density);
        const bool is_near = residual.chi_across < 12 && jf_largest_part(residual.indices) > 0;
        const double own = is_near ? peak / jf_square(jf_square(1 + residual.chi_along / 6)) : 0;
        if (own < 1 || is_first_of(seen, residual.indices))
            sum += log(1 - fit->share + fit->share * own);
        best = fmax(best, fit->share * peak);
    }
    return sum - free_spots * log(best);
}

typedef struct lattice_row {
    jf_vec3 step;
    int on_row, at_point;
} lattice_row;

static void place_on_row(const jf_residual *residual, lattice_row *row)
{
    const double across = jf_dot(residual->ray, row->step);
    const jf_vec3 on_sphere = jf_add_scaled(row->step, residual->slide, -across);
    const double x = jf_dot(residual->sides[0], on_sphere),
                 y = jf_dot(residual->sides[1], on_sphere);
    const double weight =
        (x * x + y * y) * residual->across_variance + across * across * residual->along_variance;
    const double pull =
        (x * residual->along[0] + y * residual->along[1]) * residual->across_variance +
        across * residual->across * residual->along_variance;
    const double steps = pull / weight;
    const double off_row = residual->chi_along + residual->chi_across -
                           steps * pull / (residual->along_variance * residual->across_variance);
    row->on_row += off_row < 5;
    row->at_point += off_row < 5 && fabs(steps) < 1.0 / 6;
}

bool jf_fixes_every_axis(const jf_fit *fit, const jf_model *model, const jf_chosen *chosen)
{
    lattice_row rows[SHORT_ROWS] = {0};
    for (int i = 0; i < SHORT_ROWS; i++) {
        const int code = i + SHORT_ROWS + 1,
                  shares[] = {code / 9 - 1, code / 3 % 3 - 1, code % 3 - 1};
        rows[i].step = jf_combine(&fit->reciprocal, jf_row(shares));
    }
    for (size_t i = 0; i < chosen->count; i += 1 + chosen->count / 200) {
        const jf_residual residual = jf_residual_of(fit, model, chosen->spots[i]);
        for (int j = 0; j < SHORT_ROWS; j++)
            place_on_row(&residual, &rows[j]);
    }
    double least = 1;
    for (int j = 0; j < SHORT_ROWS; j++)
        least = fmin(least, rows[j].at_point / fmax(rows[j].on_row, 1));
    return least > least_at_points;
}

bool jf_rotation_matches_scan(const jf_fit *fit, const jf_model *model, const jf_chosen *chosen,
                              jf_error *error)
{
    double w = 0, x = 0, y = 0, xx = 0, xy = 0;
    for (size_t i = 0; jf_turns(model) && i < chosen->count; i++) {
        const jf_residual residual = jf_residual_of(fit, model, chosen->spots[i]);
        const double weight =
            jf_membership(fit, &residual) * jf_square(residual.speed / chosen->spots[i]->length);
        const double angle = chosen->spots[i]->peak->angle - chosen->spots[0]->peak->angle;
        const double lead = -residual.across / residual.speed / JF_DEGREE;
        w += weight, x += weight * angle, y += weight * lead;
        xx += weight * angle * angle, xy += weight * angle * lead;
    }
    const double variance = xx / w - jf_square(x / w),
                 rate = 1 + (xy / w - x * y / (w * w)) / variance;
    /* In a thin wedge the partial reflections at its ends make the rate look high. */
    const bool is_wrong = (variance > 0.05 && rate < 0.5) || (variance > 1 && rate > 1.5);
    return !is_wrong || fit->members < LEAST_FOR_RATE ||
           jf_fail(error,
                   "the crystal turns %.1f deg for each degree of the scan: check the sign of the "
                   "rotation axis, and ScanStep",
                   rate);
}

typedef struct miss {
    double x, y;   /* mm */
    double way[2]; /* a unit vector */
} miss;

static const miss *nearest_before(const miss *first, const miss *own)
{
    const miss *nearest = first;
    double least = INFINITY;
    for (const miss *other = first; other < own; other++) {
        const double squared = jf_square(other->x - own->x) + jf_square(other->y - own->y);
        if (squared < least)
            nearest = other, least = squared;
    }
    return nearest;
}

double jf_likeness_of_misses(const jf_fit *fit, const jf_model *model, const jf_chosen *chosen)
{
    miss misses[JF_MOST_FITTED], *end = misses;
    double sum = 0;
    for (size_t i = 0; i < chosen->count; i++) {
        const jf_reciprocal_spot *spot = chosen->spots[i];
        const jf_residual residual = jf_residual_of(fit, model, spot);
        const double length = hypot(residual.along[0], residual.along[1]);
        if (length > 0 && jf_membership(fit, &residual) > 0.5)
            *end++ =
                (miss){spot->x, spot->y, {residual.along[0] / length, residual.along[1] / length}};
    }
    for (const miss *own = misses + 1; own < end; own++) {
        const miss *other = nearest_before(misses, own);
        sum += own->way[0] * other->way[0] + own->way[1] * other->way[1];
    }
    return sum * sqrt(2 / fmax((double)(end - misses), 1));
}

/* Misses that stay alike with the tilt free are of a detector that distorts, as a CCD's taper does.
 */
static bool is_distorted(const jf_fit *fit, const jf_fit_rules *rules, const jf_chosen *chosen)
{
    return fit->tilts &&
           jf_likeness_of_misses(fit, rules->request->model, chosen) > distorted_likeness;
}

/* A true class fits a little worse too, since it no longer soaks up errors of the geometry. Those
 * also scatter the spots, so a sharp fit is allowed less. The class of a known cell is only given
 * up if it does not fit at all. */
static bool bears(jf_fit *fit, const jf_fit_rules *rules, const jf_chosen *chosen,
                  const jf_symmetry *symmetry)
{
    const double each = rules->cell ? 1.5 : fmin(3 * jf_square(fit->scatter), 0.35);
    const double allowed = 10 + each * fit->members;
    const jf_fit free_cell = *fit;
    double loss = 0;
    return jf_constrain(fit, rules, chosen, symmetry, &loss) &&
           (loss < allowed ||
            (!rules->cell && loss < 2 * allowed && is_distorted(&free_cell, rules, chosen)));
}

void jf_choose_symmetry(jf_fit *fit, const jf_fit_rules *rules, const jf_chosen *chosen,
                        const jf_symmetry *list, int count)
{
    const jf_fit unconstrained = *fit;
    int tries[JF_CUBIC_F + 1] = {0};
    for (int i = 0; i < count - 1; i++) {
        if (++tries[list[i].bravais] > (list[i].bravais >= JF_HEXAGONAL ? 1 : MOST_OF_A_CLASS))
            continue;
        if (bears(fit, rules, chosen, &list[i]))
            return;
        *fit = unconstrained;
    }
    fit->symmetry = list[count - 1];
}
