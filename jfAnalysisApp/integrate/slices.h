/* A reflection's frames while they are joined. */
#ifndef JF_INTEGRATE_SLICES_H
#define JF_INTEGRATE_SLICES_H

#include "integrate/estimate.h"

/* A reflection on its way through the frames. Those count from the start of its crystal's scan. */
typedef struct jf_passage {
    jf_reflection row;
    double centre, width; /* frames; the second is a standard deviation */
    double speed_error;   /* relative, of its passage through the sphere */
    int32_t first, count;
    jf_partial *partials; /* one for each frame. It has no pixels if that frame was not measured */
} jf_passage;

/* A frame that was measured. The curve's share of it, and that share's change as the centre moves
 * by a standard deviation, and as ln σ² grows by 1. */
typedef struct jf_slice {
    const jf_partial *partial;
    double z, offset; /* its middle; and its nearer edge from the centre, in standard deviations */
    double share, by_centre, by_width;
    jf_estimates estimates;
    jf_uncertain counts;
    double foreign; /* counts, if it is odd beyond chance; and then only its sum is used */
} jf_slice;

typedef struct jf_joining {
    jf_slice *slices;
    int count;
    jf_calibration calibration;
    double partiality, scatter; /* the second as in jf_rocking */
    double strays;              /* the variance that odd frames, and those far off the curve, add */
    double doubt_of_sum, doubt_of_fit; /* the relative variances from errors of the curve */
    jf_uncertain fit;                  /* of the full reflection */
} jf_joining;

/* NOLINTBEGIN(bugprone-macro-parentheses): C++ warns of them in a declaration. */
#define JF_FOR_EACH_SLICE(all, own)                                                                \
    for (jf_slice *own = (all)->slices; own < (all)->slices + (all)->count; own++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* The share of a real reflection that may lie on any frame, beyond the Gaussian's. */
#define JF_IN_TAILS 0.005

/* The start of a frame, on the curve. */
typedef struct jf_curve_point {
    double place, below, density;
} jf_curve_point;

JF_SHARED jf_curve_point jf_curve_at(const jf_passage *passage, int32_t frame)
{
    const double place = (frame - passage->centre) / passage->width;
    const jf_curve_point point = {place, erfc(-place / sqrt(2.0)) / 2,
                                  exp(-place * place / 2) / sqrt(2 * JF_PI)};
    return point;
}

/* Returns their number: none if it lies in a shadow, whose edge does not show on every frame. */
JF_SHARED int jf_cut_slices(const jf_passage *passage, jf_slice *slices)
{
    int count = 0;
    double shaded = 0;
    jf_curve_point start = jf_curve_at(passage, passage->first), end;
    for (int32_t i = 0; i < passage->count; i++, start = end) {
        end = jf_curve_at(passage, passage->first + i + 1);
        shaded += passage->partials[i].flags & JF_PARTIAL_SHADED ? end.below - start.below : 0;
        if (!jf_can_be_fitted(&passage->partials[i]))
            continue;
        jf_slice *own = &slices[count++];
        own->partial = &passage->partials[i], own->z = passage->first + i + 0.5;
        own->offset = JF_MAX(JF_MAX(start.place, -end.place), 0);
        own->share = end.below - start.below, own->by_centre = start.density - end.density;
        own->by_width = (start.place * start.density - end.place * end.density) / 2;
    }
    return shaded > 0.1 ? 0 : count;
}

JF_SHARED jf_uncertain jf_sum_on(const jf_slice *own, jf_expected expected)
{
    return jf_uncertain_of(own->estimates.values[JF_FLAT],
                           jf_covariance_of(&own->estimates, JF_FLAT, JF_FLAT, expected));
}

/* Its variance, from the errors of the curve. */
JF_SHARED double jf_doubt_of_share(const jf_joining *all, const jf_slice *own)
{
    return all->scatter * (jf_square(own->by_centre) + jf_square(own->by_width)) +
           1e-4 * own->share;
}

#endif
