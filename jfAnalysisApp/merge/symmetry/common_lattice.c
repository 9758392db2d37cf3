#include "merge/symmetry/common_lattice.h"

#include <stdio.h>

#include "model/like_axes.h"

#define SAME_CELL 3.0 /* per cent, and degrees */

jf_phrase jf_name_of_sweep(const jf_sweeps *sweeps, size_t sweep)
{
    jf_phrase name;
    if (sweeps->crystals[sweep].name[0])
        snprintf(name.text, sizeof name.text, "%s", sweeps->crystals[sweep].name);
    else
        snprintf(name.text, sizeof name.text, "sweep %zu", sweep + 1);
    return name;
}

jf_phrase jf_cell_in_words(jf_unit_cell cell)
{
    jf_phrase words;
    snprintf(words.text, sizeof words.text, "%.2f %.2f %.2f A, %.1f %.1f %.1f deg", cell.a, cell.b,
             cell.c, cell.alpha, cell.beta, cell.gamma);
    return words;
}

static jf_basis axes_of(const jf_sweeps *sweeps, size_t sweep)
{
    return jf_axes_of_lattice(&sweeps->crystals[sweep].model.lattice);
}

jf_change jf_change_of_sweep(const jf_common_lattice *lattice, size_t sweep)
{
    return jf_change_after(&lattice->group.rotations[lattice->turns[sweep]],
                           &lattice->matches[sweep]);
}

/* Each sweep's axes are brought to one orientation: a along x, and b in the x-y plane. */
void jf_average_cells(jf_common_lattice *lattice)
{
    jf_basis mean = {0};
    for (size_t i = 0; i < lattice->sweeps.count; i++) {
        const jf_basis own = axes_of(&lattice->sweeps, i);
        const jf_change change = jf_change_of_sweep(lattice, i);
        const jf_basis axes = jf_changed(&own, &change);
        const jf_vec3 x = jf_unit(axes.v[0]), z = jf_unit(jf_cross(x, axes.v[1]));
        const jf_basis frame = {{x, jf_cross(z, x), z}};
        for (int j = 0; j < 3; j++)
            mean.v[j] = jf_add_scaled(mean.v[j], jf_project(&frame, axes.v[j]),
                                      1 / (double)lattice->sweeps.count);
    }
    lattice->group.axes = mean;
}

static bool match_cell(jf_common_lattice *lattice, size_t sweep, jf_error *error)
{
    const jf_sweeps *sweeps = &lattice->sweeps;
    const jf_basis first = axes_of(sweeps, 0), reduced = jf_niggli(first);
    const jf_basis own = axes_of(sweeps, sweep), like = jf_axes_like(&own, &reduced);
    if (!(jf_cell_difference(&like, &reduced) <= SAME_CELL))
        return jf_fail(
            error, "%s and %s are of different crystals: their reduced cells are %s and %s",
            jf_name_of_sweep(sweeps, 0).text, jf_name_of_sweep(sweeps, sweep).text,
            jf_cell_in_words(jf_cell_of(&reduced)).text, jf_cell_in_words(jf_cell_of(&like)).text);
    const jf_change there = jf_change_between(&own, &like),
                    back = jf_change_between(&reduced, &first);
    lattice->matches[sweep] = jf_change_after(&back, &there);
    return true;
}

bool jf_match_cells(const jf_sweeps *sweeps, jf_common_lattice *lattice, jf_error *error)
{
    const jf_change same = {{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};
    *lattice = (jf_common_lattice){*sweeps, .group.rotations = {same}, .matches = {same}};
    for (size_t i = 0; i < sweeps->count; i++) {
        if (!jf_lattice_check(&sweeps->crystals[i].model.lattice, error))
            return jf_fail_in(error, "%s", jf_name_of_sweep(sweeps, i).text);
        if (i > 0 && !match_cell(lattice, i, error))
            return false;
    }
    jf_average_cells(lattice);
    const jf_basis mean = lattice->group.axes;
    lattice->group = jf_lattice_group_of(&mean, JF_LATTICE_TOLERANCE);
    return true;
}

jf_equivalents jf_equivalents_under(const jf_lattice_group *group, jf_rotations subgroup,
                                    const jf_change *change)
{
    jf_equivalents all = {0};
    for (int i = 0; i < group->count; i++) {
        if (!jf_has_rotation(subgroup, i))
            continue;
        const jf_change to = jf_change_after(&group->rotations[i], change);
        for (int j = 0; j < 3; j++)
            all.of[all.count][j] = jf_key_of(to.rows[0][j], to.rows[1][j], to.rows[2][j]);
        all.count++;
    }
    return all;
}
