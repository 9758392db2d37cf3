/* A frame's counts of one reflection, from its sums: by each filter, and by their best mixture. */
#ifndef JF_INTEGRATE_ESTIMATE_H
#define JF_INTEGRATE_ESTIMATE_H

#include "stages/integrate.h"

typedef struct jf_measure {
    double value, variance;
} jf_measure;

/* What holds for a reflection on all its frames. */
typedef struct jf_calibration {
    double scales[JF_FILTERS]; /* the aperture over each filter's response */
    double misfit;             /* as in jf_spot_shape */
    double wander;             /* likewise */
    jf_covariance spread;      /* of the spot */
    double aperture;           /* all its counts, for one in the peak */
    double gain;
    double noise; /* the variance of a pixel of the background */
    /* Its mean over the frames, or NaN if it changes; and how much better that serves the filter.
     */
    double background, pooling;
    jf_measure ridges[JF_FILTERS]; /* the background under a filter, less that around; or zeros */
} jf_calibration;

/* It is linear in the counts that are expected on this frame, and in their product with those on
 * all of the reflection's. Taken from the counts themselves, it would favour what fell short by
 * chance. */
typedef struct jf_variance_law {
    float fixed, by_counts, by_product;
} jf_variance_law;

typedef struct jf_estimates {
    double values[JF_FILTERS];
    jf_variance_law covariances[JF_FILTERS][JF_FILTERS]; /* the upper triangle */
} jf_estimates;

typedef struct jf_expected {
    double on_frame, on_all;
} jf_expected;

/* From its partials, which may not all be given up. */
jf_calibration jf_calibration_at(const jf_spot_shape *shape, double gain, jf_site site,
                                 const jf_partial *partials, size_t count);

void jf_estimate_counts(jf_estimates *all, const jf_partial *own,
                        const jf_calibration *calibration);
jf_measure jf_best_mixture(const jf_estimates *all, jf_expected expected);
/* The best mixture, for a reflection of which nothing else is known. */
jf_measure jf_lone_mixture(const jf_estimates *all);

/* The square of the way from the prediction to the centroid, along one axis in standard deviations,
 * times the square of the counts; and what chance gives of that. */
jf_measure jf_displacement(const jf_partial *own, const jf_calibration *calibration, double counts);
/* The counts that it takes to explain a peak which is, beyond all chance, not shaped or placed like
 * a spot; else 0. A grain of ice, a cluster of hot pixels or another crystal's spot may lie in it.
 */
double jf_foreign_counts(const jf_estimates *all, const jf_partial *own,
                         const jf_calibration *calibration);

/* By summation, as a frame's list has it. False if too much of the peak is missing. */
bool jf_sum_on_frame(const jf_partial *own, const jf_integrate_plan *plan, jf_site site,
                     jf_measure *sum);

/* How much a filter feels an error of the spot's width, where the matched one feels 1. */
static inline double jf_sensitivity(int filter)
{
    return 2.0 * filter / (2 + filter);
}

static inline double jf_covariance_of(const jf_estimates *all, int first, int second,
                                      jf_expected expected)
{
    const jf_variance_law law = all->covariances[first][second];
    return law.fixed + expected.on_frame * (law.by_counts + law.by_product * expected.on_all);
}

/* The matched filter's value less the flat one's. */
static inline jf_measure jf_disagreement(const jf_estimates *all, jf_expected expected)
{
    return (jf_measure){all->values[JF_MATCHED] - all->values[JF_FLAT],
                        jf_covariance_of(all, JF_FLAT, JF_FLAT, expected) +
                            jf_covariance_of(all, JF_MATCHED, JF_MATCHED, expected) -
                            2 * jf_covariance_of(all, JF_FLAT, JF_MATCHED, expected)};
}

static inline bool jf_can_be_summed(const jf_partial *own)
{
    return own->pixels && !(own->flags & JF_PARTIAL_SATURATED) && own->lost < 0.02F;
}

/* More of an overloaded one may be missing, since it has counts to spare. */
static inline bool jf_can_be_fitted(const jf_partial *own)
{
    return own->pixels && own->lost < (own->flags & JF_PARTIAL_SATURATED ? 0.6F : 0.4F);
}

#endif
