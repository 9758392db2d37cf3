/* The likelihood of each of a lattice's Laue groups. */
#ifndef JF_MERGE_SYMMETRY_LAUE_H
#define JF_MERGE_SYMMETRY_LAUE_H

#include "merge/symmetry/agreement.h"
#include "merge/symmetry/twinning.h"

#define JF_ENOUGH_PAIRS 40.0 /* for an element to count as measured */

typedef struct jf_laue_scores {
    double likelihoods[JF_MOST_SUBGROUPS]; /* they add up to 1 */
    int best;                              /* of equals, the lowest */
    /* What the pairs that each rotation relates are worth, their mean level and their spread. */
    double pairs[JF_MOST_ROTATIONS], levels[JF_MOST_ROTATIONS], spreads[JF_MOST_ROTATIONS];
    int twin_of; /* a subgroup that the intensities have, but perhaps only by twinning; or -1 */
    double sigma_factor; /* by which the sigmas are too small */
} jf_laue_scores;

static inline double jf_pairs_of(const jf_laue_scores *scores, jf_rotations rotations)
{
    double pairs = 0;
    for (int i = 0; i < JF_MOST_ROTATIONS; i++)
        pairs += jf_has_rotation(rotations, i) ? scores->pairs[i] : 0;
    return pairs;
}

/* With the sweeps turned as they now are. */
bool jf_score_laue_groups(const jf_sample *sample, jf_laue_scores *scores, jf_error *error);
/* A twin has the intensities of a higher group than its own. */
void jf_allow_for_twinning(const jf_sample *sample, jf_l_test test, jf_laue_scores *scores);

#endif
