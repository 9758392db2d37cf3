#include "features/runs/rotation/decay.h"

#include "base/algebra.h"

enum { LEAST_REFLECTIONS = 100, MOST_WEDGES = 6, LEAST_RISING = 2, LEAST_POINTS = 3 };
enum { POINTS_BEFORE_EDGE = 2 };
static const double sure_sigmas = 3, likely_sigmas = 2;
/* Å²: the usual size of the swing that anisotropy gives to B across the axis. */
static const double swing_sigma = 12;

/* The unknowns of a fit, and then what is fitted. */
enum { FIRST_ALONG, FIRST_ACROSS, COSINE, SINE, RISE, BIAS, SEEN, TERMS };

static jf_b_point merged(const jf_b_point *one, const jf_b_point *other)
{
    const jf_b_rise *a = &one->rise, *b = &other->rise;
    const double share = b->aa / (a->aa + b->aa), rest = 1 - share;
    return (jf_b_point){rest * one->angle + share * other->angle,
                        rest * one->cosine + share * other->cosine,
                        rest * one->sine + share * other->sine,
                        {rest * a->along + share * b->along, rest * a->across + share * b->across,
                         a->aa + b->aa, a->ac + b->ac, a->cc + b->cc,
                         rest * a->bias + share * b->bias}};
}

/* `risen` is the share of the rise at the point. With no angles, any steady change across the axis
 * may be part of a swing. */
static void add_point(double sums[TERMS][TERMS], const jf_b_point *point, double risen,
                      bool knows_angles)
{
    const jf_b_rise *b = &point->rise;
    const double cosine = knows_angles ? point->cosine : 2 * risen;
    const double sine = knows_angles ? point->sine : 0;
    const double along[TERMS] = {1, 0, 0, 0, risen, b->bias, b->along};
    const double across[TERMS] = {0, 1, cosine, sine, risen, b->bias, b->across};
    for (int i = 0; i < TERMS; i++) {
        const double a = b->aa * along[i] + b->ac * across[i];
        const double c = b->ac * along[i] + b->cc * across[i];
        for (int j = i; j < TERMS; j++)
            sums[i][j] += a * along[j] + c * across[j];
    }
}

/* Fits a B that is level until the point `onset` and rises steadily from there, and which across
 * the axis also swings every half turn. Points that scatter too much make the error larger. */
static jf_b_course fit_from(const jf_decay *decay, size_t onset)
{
    const jf_b_point *points = decay->points, *end = points + decay->count;
    const double start = points[onset].angle, span = end[-1].angle - start;
    double sums[TERMS][TERMS] = {0};
    sums[COSINE][COSINE] = sums[SINE][SINE] = 1 / jf_square(swing_sigma);
    for (const jf_b_point *each = points; each < end; each++)
        add_point(sums, each, fmax(each->angle - start, 0) / span, decay->knows_angles);
    if (!jf_eliminate(&sums[0][0], TERMS, TERMS, RISE) || !(sums[RISE][RISE] > 0))
        return (jf_b_course){.rise.sigma = INFINITY};
    const double weight = sums[RISE][RISE], rise = sums[RISE][SEEN] / weight;
    const double misfit =
        (sums[SEEN][SEEN] - rise * rise * weight) / (2.0 * (double)decay->count - 3);
    return (jf_b_course){{rise, sqrt(fmax(misfit, 1) / weight)}, fabs(sums[RISE][BIAS] / weight)};
}

static double sigmas_of(jf_b_course course)
{
    return course.rise.value / course.rise.sigma;
}

/* Decay may set in late, as when the beam is made stronger. A later onset must fit clearly better.
 */
static jf_b_course fit_course(const jf_decay *decay)
{
    jf_b_course best = fit_from(decay, 0);
    for (size_t rising = decay->count / 2; rising >= LEAST_RISING; rising /= 2) {
        const jf_b_course later = fit_from(decay, decay->count - 1 - rising);
        if (sigmas_of(later) > fabs(sigmas_of(best)) + 1)
            best = later;
    }
    return best;
}

/* A shadow raises B before its edge shows. So the last points lose their weight, all the more as
 * the hidden shells had much of it: an edge that is found by chance hides few. The first point is
 * the others' origin, and stays. */
static void doubt_last_points(jf_decay *decay, const jf_b_rise *unshaded)
{
    for (size_t back = 1; back <= POINTS_BEFORE_EDGE && back < decay->count; back++) {
        jf_b_rise *rise = &decay->points[decay->count - back].rise;
        const double weight = jf_square(fmin(unshaded->aa / rise->aa, 1));
        rise->aa *= weight, rise->ac *= weight, rise->cc *= weight;
    }
}

static void append(jf_decay *decay, jf_b_point point)
{
    if (decay->count == JF_DECAY_POINTS) {
        decay->count /= 2;
        for (size_t i = 0; i < decay->count; i++)
            decay->points[i] = merged(&decay->points[2 * i], &decay->points[2 * i + 1]);
    }
    decay->points[decay->count++] = point;
    decay->course_before = decay->course;
    if (decay->count >= LEAST_POINTS)
        decay->course = fit_course(decay);
}

void jf_decay_end_wedge(jf_decay *decay, double angle, bool knows_angles)
{
    if (decay->shells.reflections < LEAST_REFLECTIONS && ++decay->wedges < MOST_WEDGES)
        return;
    const jf_b_rise rise = jf_relative_b_end_stretch(&decay->shells);
    const double phase = 2 * angle * JF_DEGREE;
    decay->wedges = 0;
    decay->knows_angles = knows_angles;
    if (!(rise.aa > 0))
        return;
    if (decay->shells.hidden_cells > 0)
        doubt_last_points(decay, &rise);
    append(decay, (jf_b_point){angle, cos(phase), sin(phase), rise});
}

double jf_decay_rise(const jf_decay *decay, double limit)
{
    const jf_level_estimate rise = decay->course.rise;
    return rise.sigma < limit || jf_decay_exceeds(decay, limit) ? rise.value : 0;
}

double jf_decay_likely_rise(const jf_decay *decay)
{
    const jf_level_estimate rise = decay->course.rise;
    return rise.value > likely_sigmas * rise.sigma ? rise.value : 0;
}

/* One wedge of a real crystal may be far out, as when a zone of strong reflections goes by. */
bool jf_decay_exceeds(const jf_decay *decay, double limit)
{
    const jf_level_estimate now = decay->course.rise, before = decay->course_before.rise;
    return now.value - decay->course.bias > fmax(limit, sure_sigmas * now.sigma) &&
           before.value > fmax(limit / 2, likely_sigmas * before.sigma);
}
