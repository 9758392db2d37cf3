/* Indexes one sample of a rotation after another, and says how the crystal has moved. */
#ifndef JF_FEATURES_RUNS_ROTATION_FOLLOWER_H
#define JF_FEATURES_RUNS_ROTATION_FOLLOWER_H

#include "features/runs/rotation/orientation.h"
#include "features/runs/rotation/wedge_sample.h"

/* Start from zeros, and destroy `indexer`. */
typedef struct jf_follower {
    jf_indexer *indexer;
    jf_solution last_found, answer;
    int failures, rests; /* wedges in a row with no lattice; those still to be passed over */
    jf_orientation orientation;
} jf_follower;

/* `turn` is as jf_orientation_add_wedge gives it, or NaN if the wedge has no lattice. False only if
 * memory fails. */
bool jf_follow_wedge(jf_follower *follower, const jf_config *config, const jf_wedge_sample *sample,
                     double *turn, jf_error *error);

#endif
