/* The sample on the scale that its equivalents give, which is sharper than that of mean
 * intensities. */
#ifndef JF_MERGE_SYMMETRY_RESCALING_H
#define JF_MERGE_SYMMETRY_RESCALING_H

#include "base/pool.h"
#include "merge/symmetry/sample.h"

/* Sets each row's `unit`. A pseudo-symmetry among the rotations does the scales no harm. */
bool jf_rescale_sample(jf_sample *sample, jf_rotations rotations, jf_pool *pool, jf_error *error);

#endif
