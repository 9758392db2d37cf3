/* What a still records of one reflection, and how well that is known. It is all in floats and
 * without branches, so that loops over it are vectorised. docs/serial_merging.md has the model. */
#ifndef JF_MERGE_STILLS_PARTIALITY_H
#define JF_MERGE_STILLS_PARTIALITY_H

#include <math.h>
#include <string.h>

#include "base/base.h"

/* Of one crystal. Each is about 1 or less. */
enum {
    JF_LOG_SCALE,
    JF_FALLOFF,   /* its B factor */
    JF_LOG_WIDTH, /* of the reflecting range; the next two are its change with resolution */
    JF_WIDTH_SLOPE,
    JF_WIDTH_CURVE,
    JF_WIDTH_COSINE, /* and these two around the beam, by twice the azimuth */
    JF_WIDTH_SINE,
    JF_TAILS, /* the Lorentzian's share of the rocking curve */
    JF_TILT_X,
    JF_TILT_Y,
    JF_SWELLING, /* an error in the cell's size or the wavelength */
    JF_STRETCH,  /* and, with the next, in the cell's shape across the beam */
    JF_SHEAR,
    JF_STILL_PARAMETERS
};

/* The parts of an observation's variance. */
enum {
    JF_COUNTING,     /* its own σ² */
    JF_STRUCTURE,    /* by which crystals, states and mates differ: it goes with the intensity */
    JF_PROPORTIONAL, /* to the square of what is expected */
    JF_FLANK,        /* to that of the rocking curve's slope */
    JF_FLOOR,        /* to that of the whole reflection */
    JF_ERROR_TERMS
};

/* The scale is that at this share of the usual 1/d², where it depends least on the B factor. */
#define JF_SCALE_PIVOT 0.5F

/* Well within this q², a reflection's width is its domains', and is the same all around. */
#define JF_ROUND_WITHIN 0.05F

/* A reciprocal lattice point. */
typedef struct jf_still_point {
    float excitation; /* its distance from the Ewald sphere, over its crystal's usual one */
    float x, y, q;    /* across the beam, and its length; over the usual length */
} jf_still_point;

typedef struct jf_response {
    float scale, partiality;
    float distance, sharpness; /* from the sphere, in widths; and one over the width */
    float slope, tails;        /* of the partiality, by the distance and by JF_TAILS */
} jf_response;

/* To 4 parts in a million, for powers within ±60. */
JF_SHARED float jf_quick_exp(float power)
{
    const float bounded = (fabsf(power + 60) - fabsf(power - 60)) / 2;
    const float twos = bounded * 1.44269504F, shifted = twos + 12582912.0F;
    const float rest = (twos - (shifted - 12582912.0F)) * 0.693147181F;
    uint32_t bits;
    float whole;
    memcpy(&bits, &shifted, sizeof bits);
    bits = (bits + 127) << 23;
    memcpy(&whole, &bits, sizeof whole);
    return whole *
           (1 + rest * (1 + rest * (0.5F + rest * (1.0F / 6 + rest * (1.0F / 24 + rest / 120)))));
}

JF_SHARED jf_response jf_response_of(const float *own, jf_still_point at)
{
    const float square = at.q * at.q, out = at.q - 1;
    const float cosine = at.x * at.x - at.y * at.y, sine = 2 * at.x * at.y; /* times q² */
    const float excitation = at.excitation + own[JF_TILT_X] * at.x + own[JF_TILT_Y] * at.y +
                             own[JF_SWELLING] * square + own[JF_STRETCH] * cosine +
                             own[JF_SHEAR] * sine;
    const float log_width =
        own[JF_LOG_WIDTH] + out * (own[JF_WIDTH_SLOPE] + out * own[JF_WIDTH_CURVE]) +
        (own[JF_WIDTH_COSINE] * cosine + own[JF_WIDTH_SINE] * sine) / (square + JF_ROUND_WITHIN);
    jf_response all;
    all.scale = jf_quick_exp(own[JF_LOG_SCALE] - own[JF_FALLOFF] * (square - JF_SCALE_PIVOT));
    all.sharpness = jf_quick_exp(-log_width);
    all.distance = excitation * all.sharpness;
    /* The two are equally wide at half their height. */
    const float far = all.distance * all.distance;
    const float gaussian = jf_quick_exp(-far / 2) + 1e-6F, lorentzian = 1 / (1 + 0.72F * far);
    all.tails = lorentzian - gaussian;
    all.partiality = gaussian + own[JF_TAILS] * all.tails;
    all.slope =
        -all.distance * (gaussian + own[JF_TAILS] * (1.44F * lorentzian * lorentzian - gaussian));
    return all;
}

/* Of scale × partiality by each parameter, over the scale. They are `pitch` apart. */
JF_SHARED void jf_response_slopes(jf_response all, jf_still_point at, float *slopes, int pitch)
{
    const float by_width = -all.distance * all.slope, by_shift = all.slope * all.sharpness;
    const float cosine = at.x * at.x - at.y * at.y, sine = 2 * at.x * at.y;
    const float around = by_width / (at.q * at.q + JF_ROUND_WITHIN);
    slopes[JF_LOG_SCALE * pitch] = all.partiality;
    slopes[JF_FALLOFF * pitch] = all.partiality * (JF_SCALE_PIVOT - at.q * at.q);
    slopes[JF_LOG_WIDTH * pitch] = by_width;
    slopes[JF_WIDTH_SLOPE * pitch] = by_width * (at.q - 1);
    slopes[JF_WIDTH_CURVE * pitch] = by_width * (at.q - 1) * (at.q - 1);
    slopes[JF_WIDTH_COSINE * pitch] = around * cosine;
    slopes[JF_WIDTH_SINE * pitch] = around * sine;
    slopes[JF_TAILS * pitch] = all.tails;
    slopes[JF_TILT_X * pitch] = by_shift * at.x;
    slopes[JF_TILT_Y * pitch] = by_shift * at.y;
    slopes[JF_SWELLING * pitch] = by_shift * at.q * at.q;
    slopes[JF_STRETCH * pitch] = by_shift * cosine;
    slopes[JF_SHEAR * pitch] = by_shift * sine;
}

/* By which the true partiality scatters about the model's. */
JF_SHARED float jf_partiality_variance(const float *terms, float partiality, float slope)
{
    return terms[JF_PROPORTIONAL] * partiality * partiality + terms[JF_FLANK] * slope * slope +
           terms[JF_FLOOR];
}

/* 1 out to 4 standard deviations, and beyond that what leaves an observation ever less say. */
JF_SHARED float jf_robust_share(float chi_squared)
{
    return 32 / (chi_squared + 16 + fabsf(chi_squared - 16));
}

/* What is known of an intensity. */
typedef struct jf_belief {
    float mean, variance;
} jf_belief;

JF_SHARED float jf_structure_variance(const float *terms, float intensity, float usual)
{
    return terms[JF_STRUCTURE] * usual * (fabsf(intensity) + 0.01F * usual);
}

/* Of a row on the common scale, beyond counting. `relative` is its partiality's, over its square.
 */
JF_SHARED float jf_systematic_variance(const float *terms, float relative, jf_belief intensity,
                                       float usual)
{
    return jf_structure_variance(terms, intensity.mean, usual) +
           relative * (intensity.mean * intensity.mean + intensity.variance);
}

/* From weighted observations, and from the mean at its resolution. Wilson's distribution has a long
 * tail, so one that seems strong is drawn to that mean less. */
JF_SHARED jf_belief jf_belief_of(float weight, float weighted, float usual)
{
    const float first = (weighted + 1 / usual) / (weight + 1 / (usual * usual));
    const float prior = 1 / (usual * JF_MAX(first, usual));
    const jf_belief belief = {(weighted + prior * usual) / (weight + prior), 1 / (weight + prior)};
    return belief;
}

#endif
