/* Learns the spots' shape from partials that were measured with an earlier guess at it. */
#ifndef JF_INTEGRATE_SHAPE_LEARNER_H
#define JF_INTEGRATE_SHAPE_LEARNER_H

#include "integrate/shape_witness.h"

typedef struct jf_ring_evidence {
    float excess, lever, partials;
} jf_ring_evidence;

/* Start from zeros. */
typedef struct jf_shape_evidence {
    jf_regression terms, responses[JF_FILTERS], tails, misfit, wander, spill;
    jf_ring_evidence rings[JF_RING_BANDS];
    double spots;
    double middle; /* the sum of their places, as jf_shape_place gives them */
} jf_shape_evidence;

/* What a spot is taken to be before any is seen. */
jf_spot_shape jf_first_shape(const jf_geometry *geometry, jf_window window);

void jf_gather_shape(jf_shape_evidence *evidence, const jf_spot_shape *shape,
                     const jf_shape_witness *witness);
/* Only what jf_calibrate_shape needs. */
void jf_gather_calibration(jf_shape_evidence *evidence, const jf_shape_witness *witness);
/* Keeps this share of the evidence, or more if that would be too little. */
void jf_fade_shape(jf_shape_evidence *evidence, double kept);

/* All but the Gaussian and the reach. They need no new measurement, unless this returns true. */
bool jf_calibrate_shape(jf_spot_shape *shape, const jf_shape_evidence *evidence);
/* All of it. The peak's reach changes only with `may_grow`. True if the shape has changed so much
 * that the evidence should be gathered again. */
bool jf_learn_shape(jf_spot_shape *shape, jf_shape_evidence *evidence, bool may_grow);

/* In pixels: the geometric mean of the two standard deviations, among the spots. */
double jf_typical_width(const jf_spot_shape *shape, const jf_shape_evidence *evidence);

/* Degrees, near the beam. */
static inline double jf_angle_of_pixels(const jf_geometry *geometry, double pixels)
{
    return pixels * geometry->pixel_x / jf_detector_distance(geometry) / JF_DEGREE;
}

#endif
