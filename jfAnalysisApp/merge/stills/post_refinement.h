/* Fits each still to the reference of its own half set, from which its own rows are left out. */
#ifndef JF_MERGE_STILLS_POST_REFINEMENT_H
#define JF_MERGE_STILLS_POST_REFINEMENT_H

#include "merge/stills/population.h"

typedef struct jf_refinement_plan {
    const jf_lattice_group *lattice;
    const jf_running_sums *sums; /* for their references */
    const jf_wilson_curve *curve;
    const jf_population *population;
    int ways[JF_MOST_ROTATIONS], way_count; /* the rotations among which each chooses */
    bool may_reject;
    jf_pool *pool;
} jf_refinement_plan;

/* A row's normalised difference from the mean at its resolution. */
typedef struct jf_contrast {
    float weight, weighted;
} jf_contrast;

/* Each goes on from its last fit, if it has one. It leaves in the rows what they add to the sums.
 */
bool jf_post_refine(const jf_batch *batch, const jf_refinement_plan *plan, jf_error *error);

/* The weight is below 1: it is the share of the row's variance that is the true intensity's. */
jf_contrast jf_contrast_of(const jf_refinement_plan *plan, const jf_fitted *crystal,
                           const jf_batch_row *row);

#endif
