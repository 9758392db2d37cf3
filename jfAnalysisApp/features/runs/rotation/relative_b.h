/* How intensities fall with resolution in a wedge of a rotation, and so how far the B factor has
 * risen since another wedge.
 *
 * Less crystal in the beam weakens all shells alike, and damage the outer ones most. A shell's mean
 * would not show that, since its weak spots go unfound. The intensity of its Nth strongest spot is
 * the same however many weaker ones are found, so that is what is compared. */
#ifndef JF_FEATURES_RUNS_ROTATION_RELATIVE_B_H
#define JF_FEATURES_RUNS_ROTATION_RELATIVE_B_H

#include "base/base.h"

enum { JF_RELATIVE_B_SHELLS = 16, JF_RELATIVE_B_LEVELS = 160 };

/* Start from zeros, with `reach`. */
typedef struct jf_relative_b {
    double reach; /* the 1/d² at which the shells end */
    double frames;
    double spots[JF_RELATIVE_B_SHELLS], inverse_d2[JF_RELATIVE_B_SHELLS]; /* sums */
    uint32_t levels[JF_RELATIVE_B_SHELLS][JF_RELATIVE_B_LEVELS]; /* spots, by log intensity */
} jf_relative_b;

/* Å² */
typedef struct jf_b_rise {
    double value, sigma;
} jf_b_rise;

void jf_relative_b_add(jf_relative_b *sums, double d, double intensity);
/* The sigma is infinite if too few shells have spots in both. */
jf_b_rise jf_relative_b_compare(const jf_relative_b *earlier, const jf_relative_b *later);

#endif
