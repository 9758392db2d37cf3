/* The lattice that a crystal's sweeps share, and how each of them is indexed on it. */
#ifndef JF_MERGE_SYMMETRY_COMMON_LATTICE_H
#define JF_MERGE_SYMMETRY_COMMON_LATTICE_H

#include "merge/equivalents.h"
#include "merge/observations.h"
#include "merge/symmetry/lattice_group.h"

typedef struct jf_common_lattice {
    jf_sweeps sweeps;
    jf_lattice_group group; /* on the first sweep's axes, with the mean cell */
    /* The cells give a sweep's change to those axes but for one of the lattice's rotations, its
     * turn, which the intensities must choose. */
    jf_change matches[JF_MOST_SWEEPS];
    uint8_t turns[JF_MOST_SWEEPS];
} jf_common_lattice;

/* Refuses sweeps whose cells differ. */
bool jf_match_cells(const jf_sweeps *sweeps, jf_common_lattice *lattice, jf_error *error);
/* Takes the mean cell again, after the turns have changed. */
void jf_average_cells(jf_common_lattice *lattice);

/* From a sweep's axes to the lattice's, with its turn. */
jf_change jf_change_of_sweep(const jf_common_lattice *lattice, size_t sweep);
/* Under a subgroup, in the order of its rotations, for indices that `change` leads to the lattice.
 */
jf_equivalents jf_equivalents_under(const jf_lattice_group *group, jf_rotations subgroup,
                                    const jf_change *change);

/* For messages. */
typedef struct jf_phrase {
    char text[JF_CRYSTAL_NAME_SIZE + 16];
} jf_phrase;

jf_phrase jf_name_of_sweep(const jf_sweeps *sweeps, size_t sweep);
jf_phrase jf_cell_in_words(jf_unit_cell cell);

#endif
