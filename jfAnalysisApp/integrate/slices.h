/* A reflection's frames while they are joined. Only join.c and witness.c see this. */
#ifndef JF_INTEGRATE_SLICES_H
#define JF_INTEGRATE_SLICES_H

#include "integrate/estimate.h"
#include "integrate/rocking.h"

/* A frame that was measured. The curve's share of it, and that share's change as the centre moves
 * by a standard deviation, and as ln σ² grows by 1. */
typedef struct jf_slice {
    const jf_partial *partial;
    double z, offset; /* its middle; and its nearer edge from the centre, in standard deviations */
    double share, by_centre, by_width;
    jf_estimates estimates;
    jf_measure counts;
} jf_slice;

typedef struct jf_joining {
    jf_slice *slices;
    int count;
    jf_calibration calibration;
    double partiality, scatter; /* the second as in jf_rocking */
    double strays;              /* the variance that frames far off the curve add */
    jf_measure fit;             /* of the full reflection */
} jf_joining;

#define JF_FOR_EACH_SLICE(all, own)                                                                \
    for (jf_slice * (own) = (all)->slices; (own) < (all)->slices + (all)->count; (own)++)

/* witness.c, once they are fitted. The first takes the witness's sums as zeros. */
void jf_bear_witness(const jf_joining *all, jf_rocking_witness *witness);
void jf_stack_frames(const jf_joining *all, jf_partial *stack);

#endif
