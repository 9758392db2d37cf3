/* The errors of scaled observations, from how their equivalents disagree. */
#ifndef JF_MERGE_SWEEPS_ERROR_MODEL_H
#define JF_MERGE_SWEEPS_ERROR_MODEL_H

#include "merge/sweeps/sample.h"

/* Where a fit starts, and what it gives without data. The wavelength is in Å, or 0. */
jf_error_model jf_usual_errors(double wavelength);
/* From the sample as it is scaled, and from the model as it is. */
bool jf_fit_errors(const jf_scaling_sample *sample, jf_error_model *errors, jf_error *error);

#endif
