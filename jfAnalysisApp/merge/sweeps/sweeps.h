/* From the observations of one crystal's sweeps to merged data. */
#ifndef JF_MERGE_SWEEPS_SWEEPS_H
#define JF_MERGE_SWEEPS_SWEEPS_H

#include "merge/merger.h"

/* The plan has an averager. `merged` starts as zeros, and needs freeing even after a failure. */
bool jf_merge_sweeps(const jf_sweeps *sweeps, const jf_merger_plan *plan,
                     const jf_merge_settings *settings, jf_merged *merged, jf_error *error);

#endif
