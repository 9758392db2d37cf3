#include "model/like_axes.h"

enum { CHOICES = 27 };
/* A share of the product of two axes' lengths. */
static const double same_product = 0.04;

typedef struct axis_search {
    jf_basis wanted, trial, best;
    jf_vec3 choices[CHOICES];
    double volume, nearness;
} axis_search;

jf_basis jf_reduced_axes(const jf_lattice *lattice)
{
    const jf_basis axes = jf_axes_of_lattice(lattice);
    return jf_niggli(jf_primitive(&axes, (jf_centring)lattice->centring));
}

/* Whether it suits the axes before it. */
static bool try_axis(axis_search *search, int axis, int choice)
{
    const jf_vec3 *trial = search->trial.v, *wanted = search->wanted.v;
    search->trial.v[axis] = search->choices[choice];
    for (int i = 0; i <= axis; i++)
        if (fabs(jf_dot(trial[i], trial[axis]) - jf_dot(wanted[i], wanted[axis])) >
            same_product * jf_length(wanted[i]) * jf_length(wanted[axis]))
            return false;
    return true;
}

static void judge_trial(axis_search *search)
{
    double nearness = 0;
    for (int i = 0; i < 3; i++)
        nearness += jf_dot(jf_unit(search->trial.v[i]), jf_unit(search->wanted.v[i]));
    if (nearness > search->nearness && fabs(jf_volume(&search->trial) / search->volume - 1) < 0.1)
        search->nearness = nearness, search->best = search->trial;
}

jf_lattice jf_lattice_like(const jf_lattice *lattice, const jf_lattice *model)
{
    const jf_basis own = jf_reduced_axes(lattice), models = jf_axes_of_lattice(model);
    axis_search search = {jf_reduced_axes(model), .volume = jf_volume(&own), .nearness = -INFINITY};
    for (int i = 0; i < CHOICES; i++)
        search.choices[i] =
            jf_combine(&own, jf_row((const int[]){i % 3 - 1, i / 3 % 3 - 1, i / 9 - 1}));
    for (int a = 0; a < CHOICES; a++)
        for (int b = 0; b < CHOICES && try_axis(&search, 0, a); b++)
            for (int c = 0; c < CHOICES && try_axis(&search, 1, b); c++)
                if (try_axis(&search, 2, c))
                    judge_trial(&search);
    if (isinf(search.nearness))
        return *lattice;
    const jf_change setting = jf_change_between(&search.wanted, &models);
    return jf_lattice_of_axes(jf_changed(&search.best, &setting), model->centring);
}

jf_basis jf_changed_back(const jf_basis *axes, const jf_change *change)
{
    const jf_basis rows = {
        {jf_row(change->rows[0]), jf_row(change->rows[1]), jf_row(change->rows[2])}};
    const jf_basis back = jf_reciprocal(&rows);
    jf_basis basis;
    for (int i = 0; i < 3; i++)
        basis.v[i] = jf_combine(axes, jf_project(&back, jf_vec(i == 0, i == 1, i == 2)));
    return basis;
}

void jf_make_ideal(jf_basis *axes, jf_bravais bravais)
{
    int count;
    const jf_constraint *rules = jf_bravais_constraints(bravais, &count);
    for (int turn = 0; turn < 20 * count; turn++) {
        const jf_constraint rule = rules[turn % count];
        const int other = rule.i == rule.j ? 0 : rule.j;
        const jf_vec3 u = axes->v[rule.i], v = axes->v[other];
        const double excess =
            jf_dot(u, axes->v[rule.j]) - rule.factor * jf_dot(axes->v[0], axes->v[0]);
        if (rule.i == rule.j) {
            axes->v[rule.i] = jf_scale(u, 1 - excess / jf_dot(u, u) / 4);
            axes->v[other] = jf_scale(v, 1 + excess / jf_dot(v, v) / 4);
        } else {
            axes->v[rule.i] = jf_add_scaled(u, v, -excess / jf_dot(v, v) / 2);
            axes->v[other] = jf_add_scaled(v, u, -excess / jf_dot(u, u) / 2);
        }
    }
}
