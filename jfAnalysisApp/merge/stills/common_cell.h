/* The cell that most stills have, and each one's change to its axes. */
#ifndef JF_MERGE_STILLS_COMMON_CELL_H
#define JF_MERGE_STILLS_COMMON_CELL_H

#include "merge/stills/still.h"
#include "merge/symmetry/lattice_group.h"

typedef struct jf_common_cell {
    jf_basis axes;   /* the mean; reduced, or nearly */
    jf_change usual; /* to those, from the axes of a typical crystal */
    /* The next three are in per cent and degrees. */
    double scatter; /* the median difference of a crystal's cell from it */
    double limit;   /* beyond which that is another cell */
    double doubt;   /* within which cells cannot tell a lattice's symmetry from the lack of it */
} jf_common_cell;

/* The sums of the axes' dot products. Start from zeros. */
typedef struct jf_cell_sums {
    double count, squares[3], products[3];
} jf_cell_sums;

/* False if no still has enough reflections. */
bool jf_find_common_cell(const jf_stills *stills, jf_common_cell *cell);
/* False for another cell. Of the changes that the lattice makes alike it takes the usual one, so
 * that crystals stay indexed as they came. */
bool jf_change_to_common(const jf_common_cell *cell, const jf_lattice_group *lattice,
                         const jf_basis *axes, jf_change *change);

void jf_cell_sums_add(jf_cell_sums *sums, const jf_basis *axes);
/* It leaves the axes as they are if there is no mean. */
void jf_mean_axes(const jf_cell_sums *sums, jf_basis *axes);

#endif
