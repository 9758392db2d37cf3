/* The sums over unique reflections that give a shell's statistics. */
#ifndef JF_MERGE_SHELL_SUMS_H
#define JF_MERGE_SHELL_SUMS_H

#include "merge/uniques.h"

/* Values with the variances of their errors. */
typedef struct jf_spread {
    double count, values, squares, noise;
} jf_spread;

/* Start from zeros. */
typedef struct jf_shell_sums {
    double uniques, observations, with_both_mates;
    double inverse_d_squared, i_over_sigma;
    double repeated, merge, meas, pim; /* of those that were seen twice: ΣI, and the R factors' */
    double split;
    jf_spread counted;             /* all, with their sigmas */
    jf_spread halved, differences; /* those that have a scatter, and an anomalous one */
} jf_shell_sums;

void jf_shell_sums_add(jf_shell_sums *sums, const jf_unique *unique);
void jf_shell_sums_join(jf_shell_sums *sums, const jf_shell_sums *more);
/* Without its limits of resolution. */
jf_shell jf_shell_of(const jf_shell_sums *sums, double possible);

/* The correlation that two half sets would have (Assmann, Brehm and Diederichs, J. Appl. Cryst. 49,
 * 2016, 1021). NaN for too few. */
double jf_half_set_correlation(const jf_spread *spread);

#endif
