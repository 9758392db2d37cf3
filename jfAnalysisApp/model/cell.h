/* Unit cells, their reduction and their Bravais classes. */
#ifndef JF_MODEL_CELL_H
#define JF_MODEL_CELL_H

#include "base/algebra.h"
#include "model/geometry.h"

/* By rising symmetry. */
typedef enum jf_bravais {
    JF_NO_BRAVAIS,
    JF_TRICLINIC,
    JF_MONOCLINIC_P,
    JF_MONOCLINIC_C,
    JF_ORTHORHOMBIC_P,
    JF_ORTHORHOMBIC_C,
    JF_ORTHORHOMBIC_I,
    JF_ORTHORHOMBIC_F,
    JF_RHOMBOHEDRAL,
    JF_TETRAGONAL_P,
    JF_TETRAGONAL_I,
    JF_HEXAGONAL,
    JF_CUBIC_P,
    JF_CUBIC_I,
    JF_CUBIC_F
} jf_bravais;

/* A class that a lattice comes near to, and the change to its conventional axes. */
typedef struct jf_symmetry {
    jf_bravais bravais;
    jf_change change;
    double misfit; /* per cent or degrees */
} jf_symmetry;

/* What a class asks of the conventional axes: that v[i]·v[j] = factor·v[0]·v[0]. */
typedef struct jf_constraint {
    int i, j;
    double factor;
} jf_constraint;

enum { JF_MOST_SYMMETRIES = 64 };

/* cell.c */
jf_unit_cell jf_cell_of(const jf_basis *axes);
/* Right-handed axes. Refuses a cell that cannot exist. */
bool jf_axes_of(const jf_unit_cell *cell, jf_basis *axes, jf_error *error);
jf_basis jf_primitive(const jf_basis *axes, jf_centring centring);
/* Right-handed. */
jf_basis jf_niggli(jf_basis basis);
/* The greatest difference, in per cent of a length or in degrees. */
double jf_cell_difference(const jf_basis *found, const jf_basis *wanted);
/* Whether the axes of `large` are vectors of `small`, to within this per cent of their lengths. */
bool jf_is_multiple(const jf_basis *small, const jf_basis *large, double tolerance);
/* The right-handed basis of a lattice whose cell is most like that of a reduced one. */
jf_basis jf_axes_like(const jf_basis *basis, const jf_basis *reduced);

/* bravais.c */
const char *jf_bravais_symbol(jf_bravais bravais);
/* P for a letter that names none. */
jf_centring jf_centring_of_letter(char letter);
jf_centring jf_bravais_centring(jf_bravais bravais);
const jf_constraint *jf_bravais_constraints(jf_bravais bravais, int *count);
/* The classes within a tolerance, in per cent and degrees: highest first, and triclinic last. */
int jf_list_symmetries(const jf_basis *basis, double tolerance,
                       jf_symmetry list[JF_MOST_SYMMETRIES]);

#endif
