/* The likelihood of each of a lattice's Laue groups. */
#ifndef JF_MERGE_SYMMETRY_LAUE_H
#define JF_MERGE_SYMMETRY_LAUE_H

#include "merge/symmetry/agreement.h"

typedef struct jf_laue_scores {
    double likelihoods[JF_MOST_SUBGROUPS]; /* they add up to 1 */
    int best;                              /* of equals, the lowest */
    /* What the pairs that each rotation relates are worth, and their mean level. */
    double pairs[JF_MOST_ROTATIONS], levels[JF_MOST_ROTATIONS];
    double sigma_factor; /* by which the sigmas are too small */
} jf_laue_scores;

/* With the sweeps turned as they now are. */
bool jf_score_laue_groups(const jf_sample *sample, jf_laue_scores *scores, jf_error *error);

#endif
