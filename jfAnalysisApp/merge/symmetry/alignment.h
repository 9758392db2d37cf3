/* Sweeps indexed alike, where the lattice has more symmetry than the crystal. */
#ifndef JF_MERGE_SYMMETRY_ALIGNMENT_H
#define JF_MERGE_SYMMETRY_ALIGNMENT_H

#include "merge/symmetry/sample.h"

typedef struct jf_alignment {
    jf_rotations rotations; /* that the crystal was taken to have */
    /* A sweep of each kind, or 0 if there is none: the others are turned to the first. */
    size_t undecided; /* it has too little in common with the others */
    size_t stranger;  /* however it is turned, its intensities are not theirs */
    bool has_changed;
} jf_alignment;

/* Sets the turns, among those that the crystal's rotations do not make alike. Without
 * `are_all_known` it may have more rotations than these. */
bool jf_align_sweeps(jf_sample *sample, jf_rotations rotations, bool are_all_known,
                     jf_alignment *alignment, jf_error *error);

#endif
