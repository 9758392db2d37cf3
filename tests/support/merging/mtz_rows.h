/* Simulated sweeps as an unmerged MTZ file in memory, which a test may alter before it is written.
 * Needs gemmi. Failures abort the test. */
#ifndef JF_TESTS_MTZ_ROWS_H
#define JF_TESTS_MTZ_ROWS_H

#include "support/merging/sweep_rows.h"

typedef struct mtz_row {
    float hkl[3], symmetry, batch, i, sig_i, ipr, sig_ipr, fraction, rot, part, flag;
} mtz_row;

enum { BATCHES_A_SWEEP = 1000 };

/* In the plan's space group, and in DIALS's frame. Sweep n has batches from n·BATCHES_A_SWEEP + 1.
 * The rows are in the sweeps' order, with room for three times as many. End with jf_mtz_free. */
jf_mtz mtz_of_sweeps(const sweep_rows *made);
/* Into the scratch folder. */
void write_mtz(const char *name, const jf_mtz *mtz);

static inline mtz_row *rows_of_mtz(const jf_mtz *mtz)
{
    return (mtz_row *)mtz->values;
}

#endif
