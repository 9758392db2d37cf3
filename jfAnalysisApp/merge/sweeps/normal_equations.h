/* The least-squares problem for a change of the scale's parameters, with the unique reflections'
 * own intensities eliminated. */
#ifndef JF_MERGE_SWEEPS_NORMAL_EQUATIONS_H
#define JF_MERGE_SWEEPS_NORMAL_EQUATIONS_H

#include "merge/sweeps/sample.h"

/* From far away only the logarithms of the strong rows can be trusted to lead the right way. */
typedef enum jf_scaling_target { JF_LOGARITHMS, JF_INTENSITIES } jf_scaling_target;

/* From the sample as it is scaled. The system is as jf_solve takes it, and for the caller to free.
 */
double *jf_form_normal_equations(const jf_scaling_sample *sample, const jf_scaling *scaling,
                                 jf_scaling_target target, jf_error *error);

#endif
