/* Amplitudes from intensities, after French and Wilson, Acta Cryst. A34 (1978) 517: the mean and
 * the standard deviation of |F|, given the measurement and Wilson's distribution. */
#ifndef JF_MERGE_AMPLITUDES_AMPLITUDES_H
#define JF_MERGE_AMPLITUDES_AMPLITUDES_H

#include "merge/uniques.h"

/* Each is lacking, with a sigma of 0, only where its intensity is. */
typedef struct jf_amplitude {
    jf_estimate mean, plus, minus;
} jf_amplitude;

/* One for each of the uniques, which have been assessed, for the caller to free. */
jf_amplitude *jf_amplitudes_of(const jf_uniques *uniques, const jf_space_group *group,
                               const jf_unit_cell *cell, jf_error *error);

#endif
