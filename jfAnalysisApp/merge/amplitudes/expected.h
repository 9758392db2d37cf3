/* The mean intensity around each reflection: a smooth function of resolution, times an anisotropic
 * B factor of the group's symmetry, times the reflection's ε. */
#ifndef JF_MERGE_AMPLITUDES_EXPECTED_H
#define JF_MERGE_AMPLITUDES_EXPECTED_H

#include "merge/uniques.h"

/* One for each of the uniques, which have been assessed, for the caller to free. */
float *jf_expected_intensities(const jf_uniques *uniques, const jf_space_group *group,
                               const jf_unit_cell *cell, jf_error *error);

#endif
