#include "cli/process/cells.h"

static const double alike = 3;      /* per cent and degrees, of the cells */
static const double most_turn = 10; /* degrees; no lattice has a symmetry of under 60 */

void jf_add_cell(jf_cell_mean *mean, jf_unit_cell cell, double weight)
{
    jf_unit_cell *own = &mean->cell;
    mean->weight += weight;
    const double share = weight / mean->weight;
    own->a += share * (cell.a - own->a), own->alpha += share * (cell.alpha - own->alpha);
    own->b += share * (cell.b - own->b), own->beta += share * (cell.beta - own->beta);
    own->c += share * (cell.c - own->c), own->gamma += share * (cell.gamma - own->gamma);
}

jf_unit_cell jf_cell_of_lattice(const jf_lattice *lattice)
{
    const jf_basis axes = jf_axes_of_lattice(lattice);
    return jf_cell_of(&axes);
}

const jf_measured_crystal *jf_richest_crystal(const jf_dataset *dataset)
{
    const jf_measured_crystal *richest = NULL;
    for (size_t i = 0; i < dataset->crystal_count; i++)
        if (dataset->crystals[i].reflections > (richest ? richest->reflections : 0))
            richest = &dataset->crystals[i];
    return richest;
}

static bool is_aligned(const jf_basis *axes, const jf_basis *reference)
{
    for (int i = 0; i < 3; i++)
        if (jf_dot(axes->v[i], reference->v[i]) <
            cos(most_turn * JF_DEGREE) * jf_length(axes->v[i]) * jf_length(reference->v[i]))
            return false;
    return jf_cell_difference(axes, reference) <= alike;
}

static void change_axes(jf_dataset *dataset, jf_measured_crystal *crystal, const jf_change *change)
{
    jf_lattice *lattice = &crystal->model.lattice;
    const jf_basis old = jf_axes_of_lattice(lattice);
    *lattice = jf_lattice_of_axes(jf_changed(&old, change), lattice->centring);
    for (uint32_t knot = 0; crystal->path && knot < crystal->path->knots; knot++)
        crystal->path->axes[knot] = jf_changed(&crystal->path->axes[knot], change);
    jf_whole_reflection *rows = dataset->reflections + crystal->first_reflection;
    for (jf_whole_reflection *row = rows; row < rows + crystal->reflections; row++) {
        int indices[3];
        for (int i = 0; i < 3; i++)
            indices[i] = change->rows[i][0] * row->h + change->rows[i][1] * row->k +
                         change->rows[i][2] * row->l;
        row->h = indices[0], row->k = indices[1], row->l = indices[2];
    }
}

void jf_align_crystals(jf_dataset *dataset, const jf_lattice *reference)
{
    const jf_basis wanted = jf_axes_of_lattice(reference);
    for (jf_measured_crystal *each = dataset->crystals;
         each < dataset->crystals + dataset->crystal_count; each++) {
        const jf_basis own = jf_axes_of_lattice(&each->model.lattice);
        const jf_change change = jf_change_between(&own, &wanted);
        const jf_basis changed = jf_changed(&own, &change);
        if (each->model.lattice.centring == reference->centring &&
            fabs(jf_volume(&changed) / jf_volume(&own) - 1) < 0.5 && is_aligned(&changed, &wanted))
            change_axes(dataset, each, &change);
    }
}
