#include "merge/symmetry/wilson.h"

#include <stdlib.h>

#include "model/like_axes.h"

/* The terms are the anisotropy and the decay, then knots in 1/d, then knots in z. */
enum { SHAPES = 6, SLOPES = SHAPES + 4, MOST_SHELLS = 15, CYCLES = 4, ROWS_A_KNOT = 200 };
enum { MOST_WEDGES = JF_MOST_WILSON_TERMS - SHAPES - MOST_SHELLS };
#define DEGREES_A_KNOT 12.0
#define MOST_RATIO 10.0 /* an intensity further above its mean is taken for an outlier */

/* How the logarithm of one row's mean depends on the terms. */
typedef struct dependence {
    float slopes[SLOPES];
    uint8_t terms[SLOPES];
    jf_estimate estimate;
} dependence;

static jf_vec3 vector_of(const jf_wilson_model *model, const jf_observation *row)
{
    return jf_combine(&model->reciprocal, jf_vec(row->hkl[0], row->hkl[1], row->hkl[2]));
}

/* From 0 to 1. */
static double share_of(const jf_wilson_model *model, int coordinate, double value)
{
    const double share = (value - model->least[coordinate]) / model->span[coordinate];
    return JF_MAX(JF_MIN(share, 1), 0);
}

double jf_progress_of(const jf_wilson_model *model, const jf_observation *row)
{
    return share_of(model, 1, row->z);
}

static dependence dependence_of(const jf_wilson_model *model, const jf_observation *row)
{
    const jf_vec3 own = vector_of(model, row);
    const jf_vec3 q = jf_scale(own, 1 / (model->least[0] + model->span[0]));
    const double shares[] = {share_of(model, 0, jf_length(own)), jf_progress_of(model, row)};
    dependence on = {{(float)(q.x * q.x - q.y * q.y), (float)(1.7 * q.z * q.z - jf_dot(q, q) / 1.7),
                      (float)(2 * q.x * q.y), (float)(2 * q.y * q.z), (float)(2 * q.x * q.z),
                      (float)(2 * (shares[1] - 0.5) * jf_dot(q, q))},
                     {0, 1, 2, 3, 4, 5},
                     jf_best_estimate(row)};
    for (int i = 0, first = SHAPES; i < 2; first += model->knots[i++]) {
        const double place = shares[i] * (model->knots[i] - 1);
        const int knot = JF_MIN((int)place, model->knots[i] - 2), at = SHAPES + 2 * i;
        on.terms[at] = (uint8_t)(first + knot), on.terms[at + 1] = (uint8_t)(first + knot + 1);
        on.slopes[at] = (float)(knot + 1 - place), on.slopes[at + 1] = (float)(place - knot);
    }
    return on;
}

static double mean_of(const jf_wilson_model *model, const dependence *on)
{
    double sum = 0;
    for (int i = 0; i < SLOPES; i++)
        sum += on->slopes[i] * model->terms[on->terms[i]];
    return exp(sum);
}

double jf_expected_intensity(const jf_wilson_model *model, const jf_observation *row)
{
    const dependence on = dependence_of(model, row);
    return mean_of(model, &on);
}

static int parity_of(const jf_observation *row)
{
    return (row->hkl[0] & 1) | (row->hkl[1] & 1) << 1 | (row->hkl[2] & 1) << 2;
}

static double outer_share(const jf_wilson_model *model, const jf_observation *row)
{
    return jf_square(share_of(model, 0, jf_length(vector_of(model, row))));
}

double jf_parity_factor(const jf_wilson_model *model, const jf_observation *row)
{
    const double *ends = model->parities[parity_of(row)];
    return ends[0] == ends[1] ? ends[0] : ends[0] + outer_share(model, row) * (ends[1] - ends[0]);
}

static void place_knots(jf_wilson_model *model, const jf_observation *const *rows, size_t count,
                        double step)
{
    double most[2] = {0};
    for (size_t i = 0; i < count; i++) {
        const double values[] = {jf_length(vector_of(model, rows[i])), rows[i]->z};
        for (int j = 0; j < 2; j++) {
            model->least[j] = i ? JF_MIN(model->least[j], values[j]) : values[j];
            most[j] = i ? JF_MAX(most[j], values[j]) : values[j];
        }
    }
    for (int j = 0; j < 2; j++)
        model->span[j] = fmax(most[j] - model->least[j], 1e-3);
    const double afforded = 2 + (double)count / ROWS_A_KNOT;
    model->knots[0] = (int)fmin(afforded, MOST_SHELLS);
    model->knots[1] =
        (int)fmin(fmin(afforded, MOST_WEDGES), 2 + model->span[1] * fabs(step) / DEGREES_A_KNOT);
}

static void start_from_shells(jf_wilson_model *model, const dependence *all, size_t count)
{
    double sums[SHAPES + MOST_SHELLS] = {0}, weights[SHAPES + MOST_SHELLS] = {0};
    for (const dependence *on = all; on < all + count; on++)
        for (int i = SHAPES; i < SHAPES + 2; i++) {
            sums[on->terms[i]] +=
                on->slopes[i] * JF_MAX(on->estimate.value, on->estimate.sigma / 2);
            weights[on->terms[i]] += on->slopes[i];
        }
    for (int i = SHAPES; i < SHAPES + model->knots[0]; i++)
        model->terms[i] = sums[i] > 0 ? log(sums[i] / weights[i]) : model->terms[i - 1];
}

/* Wilson's distribution has a variance of the mean's square, to which the noise adds. */
static double weigh(const jf_wilson_model *model, const dependence *on, double *ratio)
{
    const double mean = mean_of(model, on), plain = on->estimate.value / mean;
    *ratio = JF_MAX(JF_MIN(plain, MOST_RATIO), 2 - MOST_RATIO);
    return 1 / (1 + jf_square(on->estimate.sigma / mean));
}

/* One step of Fisher's scoring. All but the fall with resolution is restrained to nothing. */
static void improve(jf_wilson_model *model, const dependence *all, size_t count)
{
    const int wedges = SHAPES + model->knots[0], size = wedges + model->knots[1], pitch = size + 1;
    double system[JF_MOST_WILSON_TERMS * (JF_MOST_WILSON_TERMS + 1)] = {0};
    for (const dependence *on = all; on < all + count; on++) {
        double ratio;
        const double weight = weigh(model, on, &ratio);
        for (int i = 0; i < SLOPES; i++) {
            double *row = system + on->terms[i] * pitch;
            const double share = weight * on->slopes[i];
            for (int j = i; j < SLOPES; j++)
                row[on->terms[j]] += share * on->slopes[j];
            row[size] += share * (ratio - 1);
        }
    }
    for (int i = 0; i < size; i++) {
        const double restraint = i < SHAPES ? 8 : i < wedges ? 0 : 12;
        system[i * pitch + i] += restraint + 0.5;
        system[i * pitch + size] -= restraint * model->terms[i];
    }
    double steps[JF_MOST_WILSON_TERMS];
    if (jf_solve(system, size, pitch, steps))
        for (int i = 0; i < size; i++)
            model->terms[i] += fmax(fmin(steps[i], 1.5), -1.5);
}

/* They stay at 1 unless some class is far from it, beyond chance. */
static void fit_parities(jf_wilson_model *model, const jf_observation *const *rows,
                         const dependence *all, size_t count)
{
    double sums[8][2] = {{0}}, weights[8][2] = {{0}};
    for (size_t i = 0; i < count; i++) {
        double ratio;
        const double weight = weigh(model, &all[i], &ratio), outer = outer_share(model, rows[i]);
        const double shares[] = {weight * jf_square(1 - outer), weight * outer};
        for (int end = 0; end < 2; end++) {
            sums[parity_of(rows[i])][end] += shares[end] * ratio;
            weights[parity_of(rows[i])][end] += shares[end];
        }
    }
    double surprise = 0;
    for (int i = 0; i < 8; i++)
        for (int end = 0; end < 2; end++) {
            model->parities[i][end] = fmax((sums[i][end] + 1) / (weights[i][end] + 1), 0.01);
            surprise += jf_square(model->parities[i][end] - 1) / (1 / (weights[i][end] + 1) + 0.02);
        }
    for (int i = 0; i < 8 && surprise < 30; i++)
        model->parities[i][0] = model->parities[i][1] = 1;
}

bool jf_fit_wilson_model(const jf_observed_crystal *sweep, const jf_observation *const *rows,
                         size_t count, jf_wilson_model *model, jf_error *error)
{
    const jf_basis axes = jf_axes_of_lattice(&sweep->model.lattice);
    dependence *all = jf_allocate(count, sizeof *all, error);
    if (!all)
        return false;
    *model = (jf_wilson_model){.reciprocal = jf_reciprocal(&axes)};
    place_knots(model, rows, count, sweep->model.scan.step);
    for (size_t i = 0; i < count; i++)
        all[i] = dependence_of(model, rows[i]);
    start_from_shells(model, all, count);
    for (int cycle = 0; cycle < CYCLES; cycle++)
        improve(model, all, count);
    fit_parities(model, rows, all, count);
    free(all);
    return true;
}
