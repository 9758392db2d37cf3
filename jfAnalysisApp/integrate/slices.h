/* A reflection's frames while they are joined. Only this folder sees it. */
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
    double foreign; /* as jf_foreign_counts gives them. With any, only its sum counts */
} jf_slice;

typedef struct jf_joining {
    jf_slice *slices;
    int count;
    jf_calibration calibration;
    double partiality, scatter; /* the second as in jf_rocking */
    double strays;              /* the variance that odd frames, and those far off the curve, add */
    double doubt_of_sum, doubt_of_fit; /* the relative variances from errors of the curve */
    jf_measure fit;                    /* of the full reflection */
} jf_joining;

#define JF_FOR_EACH_SLICE(all, own)                                                                \
    for (jf_slice * (own) = (all)->slices; (own) < (all)->slices + (all)->count; (own)++)

static inline jf_measure jf_sum_on(const jf_slice *own, jf_expected expected)
{
    return (jf_measure){own->estimates.values[JF_FLAT],
                        jf_covariance_of(&own->estimates, JF_FLAT, JF_FLAT, expected)};
}

/* Its variance, from the errors of the curve. */
static inline double jf_doubt_of_share(const jf_joining *all, const jf_slice *own)
{
    return all->scatter * (own->by_centre * own->by_centre + own->by_width * own->by_width) +
           1e-4 * own->share;
}

/* intruders.c, once they have their estimates and foreign counts. */
void jf_give_up_intruded(jf_joining *all);

/* witness.c, once they are fitted. The first takes the witness's sums as zeros. */
void jf_bear_witness(const jf_joining *all, jf_rocking_witness *witness);
void jf_stack_frames(const jf_joining *all, jf_partial *stack);

#endif
