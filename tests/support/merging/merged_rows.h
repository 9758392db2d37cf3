/* Simulated sweeps through the merger. */
#ifndef JF_TESTS_MERGED_ROWS_H
#define JF_TESTS_MERGED_ROWS_H

#include "merge/merger.h"
#include "support/merging/sweep_rows.h"

/* In the plan's space group, to the detector's edge. Ends the test if that fails. */
jf_merged merge_sweep_rows(const sweep_rows *made, jf_pool *pool, jf_averager *averager);

#endif
