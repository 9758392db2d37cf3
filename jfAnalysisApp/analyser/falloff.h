/* How intensities fall with resolution in a wedge of a rotation, and so how far the B factor has
 * risen since another wedge.
 *
 * Less crystal in the beam weakens all shells alike, and damage the outer ones most. A shell's mean
 * would not show that, since its weak spots go unfound. The intensity of its Nth strongest spot is
 * the same however many weaker ones are found, so that is what is compared. */
#ifndef JF_ANALYSER_FALLOFF_H
#define JF_ANALYSER_FALLOFF_H

#include "core/base.h"

enum { JF_FALLOFF_SHELLS = 16, JF_FALLOFF_LEVELS = 160 };

/* Start from zeros, with `reach`. */
typedef struct jf_falloff {
    double reach; /* the 1/d² at which the shells end */
    double frames;
    double spots[JF_FALLOFF_SHELLS], inverse_d2[JF_FALLOFF_SHELLS]; /* sums */
    uint32_t levels[JF_FALLOFF_SHELLS][JF_FALLOFF_LEVELS];          /* spots, by log intensity */
} jf_falloff;

/* Å² */
typedef struct jf_b_rise {
    double value, sigma;
} jf_b_rise;

void jf_falloff_add(jf_falloff *falloff, double d, double intensity);
/* The sigma is infinite if too few shells have spots in both. */
jf_b_rise jf_falloff_compare(const jf_falloff *earlier, const jf_falloff *later);

#endif
