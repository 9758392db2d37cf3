/* A lattice's axes, and the choice among those that its symmetry makes alike. */
#ifndef JF_MODEL_LIKE_AXES_H
#define JF_MODEL_LIKE_AXES_H

#include "model/cell.h"

static inline jf_basis jf_axes_of_lattice(const jf_lattice *lattice)
{
    return (jf_basis){{lattice->a, lattice->b, lattice->c}};
}

static inline jf_lattice jf_lattice_of_axes(jf_basis axes, int32_t centring)
{
    return (jf_lattice){axes.v[0], axes.v[1], axes.v[2], centring};
}

/* Primitive. */
jf_basis jf_reduced_axes(const jf_lattice *lattice);
/* The lattice on the axes that are nearest to the model's, if it has that cell; else as it is. */
jf_lattice jf_lattice_like(const jf_lattice *lattice, const jf_lattice *model);

/* The inverse of jf_changed. */
jf_basis jf_changed_back(const jf_basis *axes, const jf_change *change);
/* Takes conventional axes the shortest way to what their class asks. */
void jf_make_ideal(jf_basis *axes, jf_bravais bravais);

#endif
