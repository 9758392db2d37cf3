/* What runs use of the feature that classes frames and holds blanks back. */
#ifndef JF_FEATURES_RUNS_VETO_H
#define JF_FEATURES_RUNS_VETO_H

#include "analyser/feature.h"
#include "features/runs/bragg.h"

const jf_bragg_settings *jf_bragg_rule(const jf_analyser *analyser);

/* The count of blanks starts again with the next frame to come. */
void jf_restart_veto(const jf_analyser *analyser);

#endif
