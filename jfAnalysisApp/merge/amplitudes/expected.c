/* The logarithm of the mean is linear in the unknowns, which are fitted by Fisher's scoring. A
 * reflection's variance is Wilson's plus its measurement's, so negative ones count as they are. */
#include "merge/amplitudes/expected.h"

#include "model/cell.h"

#define BEND_RESTRAINT 10.0
#define ANISOTROPY_RESTRAINT 0.2
#define DAMPING 0.1
#define MOST_RESIDUAL 10.0 /* standard deviations; a wild reflection pulls no harder */

enum { MOST_KNOTS = 30, UNIQUES_A_KNOT = 60, SHAPES = 5, MOST_UNKNOWNS = SHAPES + MOST_KNOTS };
enum { TERMS = SHAPES + 2, PITCH = MOST_UNKNOWNS + 1, MOST_FITTED = 30000, ROUNDS = 10 };

typedef struct falloff {
    const jf_space_group *group;
    double shapes[SHAPES][3][3]; /* quadratic forms of the indices, about 1 at the limit */
    double first, density;       /* of the knots, in 1/d */
    int knots;
    double values[MOST_UNKNOWNS]; /* for the shapes, and then the knots */
} falloff;

/* What one reflection's logarithm is made of. */
typedef struct terms {
    int places[TERMS];
    double factors[TERMS], epsilon;
} terms;

static void add_shapes(falloff *model, const jf_basis *axes, double weight)
{
    for (int j = 0; j < 3; j++)
        for (int k = 0; k < 3; k++) {
            const jf_vec3 a = axes->v[j], b = axes->v[k];
            const double forms[SHAPES] = {a.x * b.x - a.y * b.y, 1.5 * a.z * b.z - jf_dot(a, b) / 2,
                                          2 * a.x * b.y, 2 * a.x * b.z, 2 * a.y * b.z};
            for (int i = 0; i < SHAPES; i++)
                model->shapes[i][j][k] += weight * forms[i];
        }
}

/* The five forms that have no trace, averaged over the group. Those that it forbids vanish. */
static void make_shapes(falloff *model, const jf_basis *reciprocal, double most)
{
    const jf_space_group *group = model->group;
    for (const jf_operator *each = group->operators;
         each < group->operators + group->operator_count; each++) {
        jf_basis turned;
        for (int j = 0; j < 3; j++)
            turned.v[j] = jf_combine(reciprocal, jf_row(each->rotation[j]));
        add_shapes(model, &turned, 1 / (most * group->operator_count));
    }
}

static terms terms_of(const falloff *model, const jf_unique *own)
{
    const int32_t hkl[3] = {own->hkl[0], own->hkl[1], own->hkl[2]};
    const double place = (sqrtf(own->inverse_d_squared) - model->first) * model->density;
    const int knot = JF_MIN((int)place, model->knots - 2);
    terms all = {.epsilon = jf_epsilon(model->group, hkl)};
    for (int i = 0; i < SHAPES; i++) {
        all.places[i] = i;
        for (int j = 0; j < 3; j++)
            for (int k = 0; k < 3; k++)
                all.factors[i] += model->shapes[i][j][k] * hkl[j] * hkl[k];
    }
    all.places[SHAPES] = SHAPES + knot, all.factors[SHAPES] = knot + 1 - place;
    all.places[SHAPES + 1] = SHAPES + knot + 1, all.factors[SHAPES + 1] = place - knot;
    return all;
}

static double mean_of(const falloff *model, const terms *all)
{
    double sum = 0;
    for (int i = 0; i < TERMS; i++)
        sum += all->factors[i] * model->values[all->places[i]];
    return all->epsilon * exp(sum);
}

/* From above, where the data are weak, since a mean far below the noise hardly moves. */
static void start_knots(falloff *model, const jf_uniques *uniques, size_t stride)
{
    double sums[MOST_UNKNOWNS] = {0}, weights[MOST_UNKNOWNS] = {0};
    for (size_t i = 0; i < uniques->count; i += stride) {
        const jf_unique *own = &uniques->all[i];
        const terms all = terms_of(model, own);
        for (int j = SHAPES; j < TERMS; j++) {
            const double weight = all.factors[j] + 0.01;
            sums[all.places[j]] += weight * fmaxf(own->mean.value, own->mean.sigma) / all.epsilon;
            weights[all.places[j]] += weight;
        }
    }
    double latest = log((double)uniques->all->mean.sigma);
    for (int i = SHAPES + model->knots - 1; i >= SHAPES; i--)
        model->values[i] = latest = weights[i] > 0 ? log(sums[i] / weights[i]) : latest;
}

/* The system's right-hand side is in its last column. */
static void add_equation(double system[][PITCH], const terms *all, int count, double weight,
                         double residual)
{
    for (int i = 0; i < count; i++) {
        double *row = system[all->places[i]];
        for (int j = i; j < count; j++)
            row[all->places[j]] += weight * all->factors[i] * all->factors[j];
        row[PITCH - 1] += weight * all->factors[i] * residual;
    }
}

static void add_unique(double system[][PITCH], const falloff *model, const jf_unique *own)
{
    const terms all = terms_of(model, own);
    const double mean = mean_of(model, &all);
    const double variance = (own->is_centric ? 2 : 1) * mean * mean + jf_square(own->mean.sigma);
    const double most = MOST_RESIDUAL * sqrt(variance);
    add_equation(system, &all, TERMS, mean * mean / variance,
                 fmax(fmin(own->mean.value - mean, most), -most) / mean);
}

static void restrain(double system[][PITCH], const falloff *model)
{
    const double *values = model->values;
    for (int i = 0; i < SHAPES; i++)
        add_equation(system, &(terms){{i}, {1}, 1}, 1, ANISOTROPY_RESTRAINT, -values[i]);
    for (int i = SHAPES + 1; i < SHAPES + model->knots - 1; i++)
        add_equation(system, &(terms){{i - 1, i, i + 1}, {1, -2, 1}, 1}, 3, BEND_RESTRAINT,
                     2 * values[i] - values[i - 1] - values[i + 1]);
    for (int i = 0; i < MOST_UNKNOWNS; i++)
        system[i][i] += DAMPING;
}

static void improve(falloff *model, const jf_uniques *uniques, size_t stride)
{
    double system[MOST_UNKNOWNS][PITCH] = {{0}}, steps[MOST_UNKNOWNS];
    for (size_t i = 0; i < uniques->count; i += stride)
        add_unique(system, model, &uniques->all[i]);
    restrain(system, model);
    if (!jf_solve(system[0], MOST_UNKNOWNS, PITCH, steps))
        return;
    for (int i = 0; i < MOST_UNKNOWNS; i++)
        model->values[i] += fmax(fmin(steps[i], 1), -1);
}

static void fit(falloff *model, const jf_uniques *uniques, const jf_basis *axes)
{
    const jf_basis reciprocal = jf_reciprocal(axes);
    const size_t stride = uniques->count / MOST_FITTED + 1;
    float least = INFINITY, most = 0;
    for (const jf_unique *each = uniques->all; each < uniques->all + uniques->count; each++)
        least = fminf(least, each->inverse_d_squared), most = fmaxf(most, each->inverse_d_squared);
    model->knots = (int)JF_MIN(uniques->count / UNIQUES_A_KNOT + 2, MOST_KNOTS);
    model->first = sqrtf(least);
    model->density = most > least ? (model->knots - 1) / (sqrt((double)most) - model->first) : 0;
    make_shapes(model, &reciprocal, most);
    start_knots(model, uniques, stride);
    for (int round = 0; round < ROUNDS; round++)
        improve(model, uniques, stride);
}

float *jf_expected_intensities(const jf_uniques *uniques, const jf_space_group *group,
                               const jf_unit_cell *cell, jf_error *error)
{
    jf_basis axes;
    falloff model = {.group = group};
    float *means =
        jf_axes_of(cell, &axes, error) ? jf_allocate(uniques->count, sizeof *means, error) : NULL;
    if (means && uniques->count > 0)
        fit(&model, uniques, &axes);
    for (size_t i = 0; means && i < uniques->count; i++) {
        const terms all = terms_of(&model, &uniques->all[i]);
        means[i] = (float)mean_of(&model, &all);
    }
    return means;
}
