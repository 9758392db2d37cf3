/* How a turning reflection's counts spread over the frames: a Gaussian, whose width is learnt. */
#ifndef JF_INTEGRATE_ROCKING_H
#define JF_INTEGRATE_ROCKING_H

#include "integrate/regression.h"
#include "stages/spot_shape.h"

/* The variance has a mean, two terms in twice the azimuth for a mosaic spread that is not the same
 * about every axis, one in d² for the domains' size, and one in tan²θ for the bandwidth. */
enum { JF_ROCKING_TERMS = 5 };

typedef struct jf_rocking {
    double terms[JF_ROCKING_TERMS]; /* degrees², for a ζ of 1 */
    double reach;                   /* standard deviations on each side */
    double scatter; /* the variance of a reflection's centre, over that of its curve */
} jf_rocking;

typedef struct jf_rocking_basis {
    double of[JF_ROCKING_TERMS];
} jf_rocking_basis;

/* What one whole reflection says of the curve that it was fitted with. Sums are of counts, over
 * the reflection's own. */
typedef struct jf_rocking_witness {
    jf_rocking_basis basis;
    double width;                /* degrees, as jf_rocking_width gave it */
    double excess, slope, noise; /* of the curve as a filter over the sum; by ln σ²; its variance */
    double tails, tails_noise;   /* beyond what the curve has, far from the centre */
    double shift, shift_noise;   /* of the centre, in standard deviations */
} jf_rocking_witness;

/* Start from zeros. */
typedef struct jf_rocking_evidence {
    jf_regression terms, tails, scatter;
    double reflections;
} jf_rocking_evidence;

jf_rocking jf_first_rocking(double mosaicity);
jf_rocking_basis jf_rocking_basis_of(const jf_spot_shape *shape, const jf_reflection *row,
                                     double wavelength);
/* A standard deviation in degrees, for a ζ of 1. It is never over jf_widest_rocking. */
double jf_rocking_width(const jf_rocking *rocking, const jf_rocking_basis *basis);
double jf_widest_rocking(const jf_rocking *rocking);
double jf_mosaicity_of(const jf_rocking *rocking);

void jf_gather_rocking(jf_rocking_evidence *evidence, const jf_rocking *rocking,
                       const jf_rocking_witness *witness);
/* These two as for a spot's shape. */
void jf_fade_rocking(jf_rocking_evidence *evidence, double kept);
bool jf_learn_rocking(jf_rocking *rocking, const jf_rocking_evidence *evidence, bool may_grow);

#endif
