/* Flags for cross-validation in CCP4's convention: 0 to 19, of which 0 is the free set.
 *
 * A flag depends only on the indices and the lattice's symmetry. So it is the same in every data
 * set of a crystal form, at any resolution limit and for any way of indexing, and twin mates share
 * it. */
#ifndef JF_MERGE_AMPLITUDES_FREE_FLAGS_H
#define JF_MERGE_AMPLITUDES_FREE_FLAGS_H

#include "merge/equivalents.h"

enum { JF_FREE_FLAGS = 20 };

/* The indices that share a flag, on the group's axes. */
bool jf_find_flag_mates(const jf_space_group *group, const jf_unit_cell *cell,
                        jf_equivalents *mates, jf_error *error);
int32_t jf_free_flag(const jf_equivalents *mates, const int16_t hkl[3]);

#endif
