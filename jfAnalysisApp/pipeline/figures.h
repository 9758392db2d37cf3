/* The figures that sum up a result's lists. Each is taken in the list's order. */
#ifndef JF_PIPELINE_FIGURES_H
#define JF_PIPELINE_FIGURES_H

#include "pipeline/result.h"
#include "stages/integrate.h"

/* Their kinds, their total and the resolution that they reach. */
void jf_sum_up_spots(jf_result *result);
/* Mean I/σ, overall and by shell. */
void jf_sum_up_intensities(jf_result *result, const jf_integrate_plan *plan);

#endif
