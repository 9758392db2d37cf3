/* How merged data fall off with resolution. Both take thin shells, from low resolution to high. */
#ifndef JF_MERGE_FALLOFF_H
#define JF_MERGE_FALLOFF_H

#include "merge/shell_sums.h"

enum { JF_THIN_SHELLS = 200 };

/* The 1/d² at which CC½ falls to 0.3: infinite if it never does, and NaN if it is not known. */
double jf_cc_half_limit(const jf_shell_sums thin[JF_THIN_SHELLS]);
/* Å², for a protein's atoms and X-rays; NaN if the data do not go far enough past 4 Å. */
double jf_wilson_b(const jf_shell_sums thin[JF_THIN_SHELLS]);

#endif
