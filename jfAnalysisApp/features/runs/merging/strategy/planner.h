/* What a host that merges by itself needs to plan a sweep. */
#ifndef JF_FEATURES_RUNS_MERGING_STRATEGY_PLANNER_H
#define JF_FEATURES_RUNS_MERGING_STRATEGY_PLANNER_H

#include "merge/strategy/coverage.h"

/* As the first frame of the latest collection that was to be indexed or merged has it; or zeros. */
void jf_read_coverage(const jf_analyser *analyser, jf_coverage *coverage);

#endif
