/* One step of the scale's fit. How smooth the curves and how flat the surfaces are is learnt from
 * the data, by the evidence (MacKay, Neural Comput. 4, 1992, 415), so that few observations get a
 * simple model and many a detailed one. */
#ifndef JF_MERGE_SWEEPS_RESTRAINED_STEP_H
#define JF_MERGE_SWEEPS_RESTRAINED_STEP_H

#include "merge/sweeps/layout.h"

/* `system` is from jf_form_normal_equations. The restraints' variances start at 1, and are improved
 * so many times. A system with no solution leaves the parameters as they are. */
bool jf_take_restrained_step(const jf_layout *layout, const double *system, int improvements,
                             double variances[JF_RESTRAINT_KINDS], float *parameters,
                             jf_error *error);

#endif
