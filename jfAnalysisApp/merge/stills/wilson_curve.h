/* The mean intensity against resolution. It is never 0, however far the data go into the noise.
 * Lengths of reciprocal vectors, q, are over the usual one. */
#ifndef JF_MERGE_STILLS_WILSON_CURVE_H
#define JF_MERGE_STILLS_WILSON_CURVE_H

#include "base/base.h"

enum { JF_WILSON_STEPS = 32, JF_WILSON_POINTS = 4 * JF_WILSON_STEPS }; /* to a q of 1; in all */

typedef struct jf_wilson_bin {
    double count, weight, values, squares, place;
} jf_wilson_bin;

/* Start from zeros. */
typedef struct jf_wilson_sums {
    jf_wilson_bin bins[JF_WILSON_POINTS];
} jf_wilson_sums;

typedef struct jf_wilson_curve {
    float at[JF_WILSON_POINTS + 1];
} jf_wilson_curve;

JF_SHARED float jf_wilson_mean(const jf_wilson_curve *curve, float q)
{
    const float place = JF_MIN(q * JF_WILSON_STEPS, JF_WILSON_POINTS - 1);
    const float *before = &curve->at[(int)place];
    return before[0] + (place - (float)(int)place) * (before[1] - before[0]);
}

void jf_wilson_add(jf_wilson_sums *sums, double q, double intensity, double weight);
/* With no sums it leaves the curve as it is. */
void jf_wilson_fit(const jf_wilson_sums *sums, jf_wilson_curve *curve);

#endif
