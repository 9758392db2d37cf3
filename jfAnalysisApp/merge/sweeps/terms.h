/* The terms of an observation's scale, whose logarithm is linear in the parameters. */
#ifndef JF_MERGE_SWEEPS_TERMS_H
#define JF_MERGE_SWEEPS_TERMS_H

#include "merge/observations.h"

enum { JF_MOST_DEGREE = 6, JF_ABSORPTION_TERMS = JF_MOST_DEGREE * (JF_MOST_DEGREE + 2) };
enum { JF_DETECTOR_TERMS = 12 };

/* Some of the parameters. */
typedef struct jf_span {
    uint32_t first, count;
} jf_span;

/* Vectors are in a frame with z along the axis, and the beam in the x-z plane. */
typedef struct jf_sweep_terms {
    jf_basis reciprocal;  /* at an angle of 0 */
    jf_vec3 beam;         /* 1/Å */
    double start, step;   /* radians */
    double zoom;          /* takes the sine of the widest scattering angle that counts to 1 */
    jf_span scale, decay; /* at knots that lie evenly from the scan's start to its end */
    jf_span absorption, detector; /* none if the orientation is not known */
    jf_span frames;               /* among those of all the sweeps */
} jf_sweep_terms;

/* Between the parameter `knot` and the next, which has this share. */
typedef struct jf_between {
    uint32_t knot;
    float share;
} jf_between;

typedef struct jf_terms {
    jf_between scale, decay;
    float inverse_d_squared;
    float absorption[JF_ABSORPTION_TERMS], detector[JF_DETECTOR_TERMS];
} jf_terms;

JF_SHARED uint32_t jf_frame_of(jf_span frames, float z)
{
    return frames.first + (uint32_t)JF_MIN(JF_MAX(z, 0), (float)(frames.count - 1));
}

JF_SHARED jf_between jf_between_knots(const jf_sweep_terms *sweep, jf_span knots, float z)
{
    const float last = (float)(knots.count - 1);
    const float place = JF_MIN(JF_MAX(z / (float)sweep->frames.count, 0), 1) * last;
    const uint32_t knot = (uint32_t)JF_MIN(place, JF_MAX(last - 1, 0));
    const jf_between found = {knots.first + knot, place - (float)knot};
    return found;
}

/* The place of a real spherical harmonic; one with a sine follows that with the cosine. */
JF_SHARED int jf_harmonic(int degree, int order)
{
    return degree * degree - 1 + (order ? 2 * order - 1 : 0);
}

/* Of a unit vector. They are not normalised: see jf_lay_out. */
JF_SHARED void jf_spherical_harmonics(float x, float y, float z, float *terms)
{
    float cosine = 1, sine = 0;
    for (int order = 0; order <= JF_MOST_DEGREE; order++) {
        float legendre = 1, before = 0;
        for (int degree = order; degree <= JF_MOST_DEGREE; degree++) {
            if (degree > 0)
                terms[jf_harmonic(degree, order)] = legendre * cosine;
            if (order > 0)
                terms[jf_harmonic(degree, order) + 1] = legendre * sine;
            const float next =
                ((float)(2 * degree + 1) * z * legendre - (float)(degree + order) * before) *
                (1 / (float)(degree + 1 - order));
            before = legendre, legendre = next;
        }
        const float turned = cosine * x - sine * y;
        sine = sine * x + cosine * y, cosine = turned;
    }
}

/* What varies around the beam, as a wrong polarisation or an uneven detector makes it. */
JF_SHARED void jf_detector_terms(float x, float y, float *terms)
{
    const float shrinking = 1 / sqrtf(fmaxf(x * x + y * y, 1));
    x *= shrinking, y *= shrinking;
    float cosine = 1, sine = 0;
    for (int order = 0; order < 4; order++) {
        const float turned = cosine * x - sine * y;
        terms[2 * order + 1] = sine = sine * x + cosine * y;
        terms[2 * order] = cosine = turned;
    }
    for (int i = 0; i < 4; i++)
        terms[8 + i] = terms[i] * (2 * (x * x + y * y) - 1);
}

JF_SHARED jf_vec3 jf_reciprocal_point(const jf_sweep_terms *sweep, const jf_observation *row)
{
    const jf_vec3 *axes = sweep->reciprocal.v;
    return jf_add_scaled(jf_add_scaled(jf_scale(axes[0], row->hkl[0]), axes[1], row->hkl[1]),
                         axes[2], row->hkl[2]);
}

JF_SHARED void jf_find_terms(const jf_sweep_terms *sweep, const jf_observation *row,
                             jf_terms *terms)
{
    const jf_vec3 point = jf_reciprocal_point(sweep, row), beam = sweep->beam;
    const double angle = sweep->start + row->z * sweep->step, cosine = cos(angle),
                 sine = sin(angle);
    const jf_vec3 ray = jf_unit(jf_add(point, jf_vec(beam.x * cosine, -beam.x * sine, beam.z)));
    terms->scale = jf_between_knots(sweep, sweep->scale, row->z);
    terms->decay = jf_between_knots(sweep, sweep->decay, row->z);
    terms->inverse_d_squared = (float)jf_dot(point, point);
    jf_spherical_harmonics((float)ray.x, (float)ray.y, (float)ray.z, terms->absorption);
    jf_detector_terms((float)(sweep->zoom * (ray.x * sine + ray.y * cosine)),
                      (float)(sweep->zoom * (ray.z - beam.z / jf_length(beam))), terms->detector);
}

JF_SHARED float jf_value_between(const float *parameters, jf_between at)
{
    const float first = parameters[at.knot];
    return at.share > 0 ? first + at.share * (parameters[at.knot + 1] - first) : first;
}

/* In four sums, which a processor takes at once; every span of terms is a multiple of four. */
JF_SHARED float jf_surface(const float *parameters, jf_span span, const float *terms)
{
    float sums[4] = {0, 0, 0, 0};
    for (size_t i = 0; i < span.count; i += 4)
        for (size_t j = 0; j < 4; j++)
            sums[j] += parameters[span.first + i + j] * terms[i + j];
    return sums[0] + sums[1] + (sums[2] + sums[3]);
}

JF_SHARED float jf_log_scale(const jf_sweep_terms *sweep, const float *parameters,
                             const jf_terms *terms)
{
    return jf_value_between(parameters, terms->scale) -
           jf_value_between(parameters, terms->decay) * terms->inverse_d_squared / 2 +
           jf_surface(parameters, sweep->absorption, terms->absorption) +
           jf_surface(parameters, sweep->detector, terms->detector);
}

#endif
