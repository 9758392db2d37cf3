/* How a spot's counts lie around its prediction, across the detector: a Gaussian, and what the data
 * say of its faults. Errors of prediction are part of it. docs/integration.md gives the method. */
#ifndef JF_STAGES_SPOT_SHAPE_H
#define JF_STAGES_SPOT_SHAPE_H

#include <math.h>

#include "base/base.h"

/* The covariance is a part that is fixed on the detector, and radial and tangential parts that
 * grow with the square and the fourth power of the distance from the beam. Two more are for a
 * detector that is tilted: its parallax is about another point, and its pixels lie at other
 * distances. */
enum { JF_UPRIGHT_TERMS = 7, JF_SHAPE_TERMS = 9 };

/* A quantity at the beam, and its change out to the unit of distance. It is linear in the square.
 */
typedef struct jf_radial_trend {
    double at_beam, change;
} jf_radial_trend;

/* Three filters weigh a peak's pixels: by the powers 0, 1 and 2 of r, the root of the Gaussian.
 * They suit strong, middling and weak reflections. */
enum { JF_FLAT, JF_BROAD, JF_MATCHED, JF_FILTERS };

/* What a filter makes of one count in a real spot's peak, less 1. A still's spots also lie further
 * from their predictions as their partiality falls from 1 to 0. */
typedef struct jf_response {
    jf_radial_trend trend;
    double off_sphere;
} jf_response;

enum { JF_RING_BANDS = 48 }; /* of equal width, out to the unit of distance */

typedef struct jf_spot_shape {
    double beam_x, beam_y, unit; /* pixels */
    double tilt_x, tilt_y; /* from the beam to where rays arrive at right angles, in that unit */
    double terms[JF_SHAPE_TERMS];
    double farthest; /* the place beyond which no spot tells of the fourth power */
    double reach;    /* of the peak, in standard deviations */
    jf_response responses[JF_FILTERS];
    jf_radial_trend tails;  /* the counts just outside the peak, for one inside */
    jf_radial_trend misfit; /* the relative variance of the matched response from spot to spot */
    jf_radial_trend wander; /* the variance of a spot's centroid, over that of the Gaussian */
    jf_radial_trend spill;  /* as in jf_partial; 0 until it is learnt */
    /* The variance of the ridges that rings give, over the square of a background pixel's. */
    float roughness[JF_RING_BANDS];
} jf_spot_shape;

/* Pixels². */
typedef struct jf_covariance {
    double xx, xy, yy;
} jf_covariance;

/* The square of the distance from the beam, in the shape's unit. */
JF_SHARED double jf_shape_place(const jf_spot_shape *shape, double x, double y)
{
    const double u = (x - shape->beam_x) / shape->unit, v = (y - shape->beam_y) / shape->unit;
    return u * u + v * v;
}

JF_SHARED int jf_band_at(double place, int bands)
{
    return JF_MIN((int)(bands * sqrt(place)), bands - 1);
}

JF_SHARED double jf_trend_at(jf_radial_trend trend, double place)
{
    return trend.at_beam + trend.change * place;
}

JF_SHARED double jf_determinant(jf_covariance own)
{
    return own.xx * own.yy - own.xy * own.xy;
}

/* With no bounds, so that it is linear in the terms. */
JF_SHARED jf_covariance jf_sum_of_terms(const jf_spot_shape *shape, const double *terms, double x,
                                        double y)
{
    const double u = (x - shape->beam_x) / shape->unit, v = (y - shape->beam_y) / shape->unit;
    const double place = JF_MIN(u * u + v * v, shape->farthest);
    const double radial = terms[3] + terms[5] * place, tangential = terms[4] + terms[6] * place;
    const double x_to = shape->tilt_x, y_to = shape->tilt_y;
    const double parallax = terms[7], size = terms[8] * (u * x_to + v * y_to);
    const jf_covariance sum = {
        terms[0] + radial * u * u + tangential * v * v + parallax * x_to * (x_to - 2 * u) + size,
        terms[1] + (radial - tangential) * u * v + parallax * (x_to * y_to - u * y_to - v * x_to),
        terms[2] + radial * v * v + tangential * u * u + parallax * y_to * (y_to - 2 * v) + size};
    return sum;
}

/* A narrower Gaussian would fall between the pixels, and a wider one outgrow a shoebox. */
JF_SHARED jf_covariance jf_covariance_at(const jf_spot_shape *shape, double x, double y)
{
    const double least = 0.25, most = 30;
    jf_covariance own = jf_sum_of_terms(shape, shape->terms, x, y);
    own.xx = JF_MIN(JF_MAX(own.xx, least), most), own.yy = JF_MIN(JF_MAX(own.yy, least), most);
    const double bound = sqrt((own.xx - least) * (own.yy - least));
    own.xy = JF_MIN(JF_MAX(own.xy, -bound), bound);
    return own;
}

/* Of the peak, in standard deviations. Even the sharpest real spot has counts out to 3.5 pixels;
 * and past 10 the peak takes in only the Gaussian's core. */
JF_SHARED double jf_reach_for(const jf_spot_shape *shape, jf_covariance own)
{
    const double longest = sqrt(JF_MAX(own.xx, own.yy));
    const double wanted = JF_MAX(shape->reach, 3.5 / longest), allowed = JF_MAX(2.25, 10 / longest);
    return JF_MIN(wanted, allowed);
}

/* exp(-squared/12): real spots have a halo of about six times their core's variance. Products alone
 * give both back ends the same bits.
 */
JF_SHARED float jf_halo(float squared)
{
    float value = 1 - squared / 384 * (1 - squared / 768);
    for (int i = 0; i < 5; i++)
        value *= value;
    return squared < 100 ? value : 0;
}

JF_SHARED float jf_core_of(float halo)
{
    const float cube = halo * halo * halo;
    return cube * cube;
}

/* The counts just outside the peak, for one inside. Where spots differ much from each other, those
 * are a few spots' and say little of the rest. */
JF_SHARED double jf_tails_at(const jf_spot_shape *shape, double x, double y)
{
    const double place = jf_shape_place(shape, x, y);
    const double unlike = JF_MAX(jf_trend_at(shape->misfit, place), 0) / 0.025;
    return JF_MIN(JF_MAX(jf_trend_at(shape->tails, place), 0), 0.1) / (1 + unlike * unlike);
}

/* The spill of a Gaussian that has a third of the usual spot's variance. */
JF_SHARED double jf_least_spill_at(const jf_spot_shape *shape, double x, double y)
{
    const double usual = JF_MAX(jf_trend_at(shape->spill, jf_shape_place(shape, x, y)), 0);
    return JF_MIN(usual * usual * usual, 0.2);
}

#endif
