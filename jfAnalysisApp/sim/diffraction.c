/* Which reflections a frame records, where, and how strongly. */
#include "base/algebra.h"
#include "sim/internal.h"

#define ROCKING_SIGMAS 5.0 /* at which a rocking curve is cut */
#define LEAST_ZETA 0.02    /* below it a reflection only grazes the sphere, and is left out */
#define DOMAIN_WIDTH 2e-4  /* 1/Å: the size that finite domains give a lattice point */
#define STEEPEST_SINE 0.99 /* of θ, past which the bandwidth widens a rocking curve no more */
#define POLARISED 0.999    /* the share of the beam whose electric field is along x */

enum { MOST_REFLECTIONS = 4000000, MOST_VISITED = 200000000 };

typedef struct exposure {
    const jf_simulator *simulator;
    const jf_sim_settings *settings;
    const jf_sim_sample *sample;
    const jf_geometry *geometry;
    jf_vec3 incident;               /* s0 */
    jf_vec3 a_star, b_star, c_star; /* at the middle of the frame */
    jf_basis body;                  /* the crystal's own unit axes, likewise; the last is along c */
    jf_vec3 axis;
    double middle;        /* degrees */
    double wedge, widest; /* radians; no rocking curve is wider, before it is divided by ζ */
    jf_sim_spots *spots;
    jf_error *error;
} exposure;

/* A direction in the crystal's own axes, `turn` radians after the middle of the frame. */
static jf_vec3 in_body(const exposure *shot, jf_vec3 direction, double turn)
{
    return jf_project(&shot->body, jf_rotate(direction, shot->axis, -turn));
}

/* From the middle of the crystal to its surface, over the longest radius. It is an ellipsoid that
 * is thicker on one side, so that opposite directions differ. */
static double path_out(jf_vec3 direction)
{
    const double radius = 1 / jf_length(jf_vec(direction.x, direction.y / 0.7, direction.z / 0.4));
    return radius * (1 + 0.2 * direction.y);
}

static double transmission(const exposure *shot, jf_vec3 ray, double turn)
{
    if (shot->settings->absorption == 0)
        return 1;
    const jf_vec3 upstream = jf_scale(shot->geometry->beam, -1);
    return exp(-shot->settings->absorption *
               (path_out(in_body(shot, upstream, turn)) + path_out(in_body(shot, ray, turn))));
}

/* What the sensor stops of a ray, over what it stops at right angles. */
static double efficiency(const exposure *shot, jf_vec3 ray)
{
    const double depth = shot->geometry->mu * shot->geometry->thickness;
    const double cosine = jf_dot(ray, shot->simulator->projection.normal);
    return depth > 0 ? expm1(-depth / cosine) / expm1(-depth) : 1;
}

/* The mosaic spread, in radians, about the axis that rocks a ray's planes through Bragg's angle. */
static double mosaicity_of(const exposure *shot, jf_vec3 ray, double turn)
{
    const double usual = shot->settings->mosaicity * JF_DEGREE,
                 ratio = shot->settings->mosaicity_ratio;
    if (ratio == 1)
        return usual;
    const double along_c = in_body(shot, jf_unit(jf_cross(ray, shot->incident)), turn).z;
    return usual * sqrt(1 + (ratio * ratio - 1) * along_c * along_c);
}

/* The spread of Bragg's angle that the bandwidth gives, in radians. */
static double dispersion_of(const exposure *shot, double d)
{
    const double sine = fmin(shot->geometry->wavelength / (2 * d), STEEPEST_SINE);
    return shot->settings->bandwidth / 100 * sine / sqrt(1 - sine * sine);
}

static jf_vec3 ray_of(const exposure *shot, jf_vec3 point)
{
    return jf_unit(jf_add(shot->incident, point));
}

/* A reflection that diffracts `turn` radians after the middle of the frame. */
static bool record(const exposure *shot, jf_true_spot spot, jf_vec3 ray, double turn,
                   double lorentz)
{
    if (!jf_sim_place_spot(shot->simulator, ray, &spot))
        return true;
    if (shot->spots->count >= MOST_REFLECTIONS)
        return jf_fail(shot->error, "a frame has over %d reflections: raise DMin",
                       MOST_REFLECTIONS);
    const double polarisation = 1 - POLARISED * ray.x * ray.x - (1 - POLARISED) * ray.y * ray.y;
    const double decay = shot->sample->b_factor - shot->settings->b_factor;
    spot.phi = shot->middle + turn / JF_DEGREE;
    spot.reference = jf_sim_reference_intensity(shot->simulator, &spot);
    spot.scale = shot->sample->volume * exp(-decay / (2 * spot.d * spot.d));
    spot.absorption = transmission(shot, ray, turn);
    spot.intensity = spot.reference * spot.scale * spot.absorption;
    spot.counts = spot.intensity * spot.partiality * polarisation * lorentz * efficiency(shot, ray);
    spot.smear = shot->sample->smear;
    jf_sim_shape_spot(shot->simulator, ray, &spot);
    return jf_sim_append_spot(shot->spots, &spot, shot->error);
}

static double cos_theta(const exposure *shot, double d)
{
    const double sine = shot->geometry->wavelength / (2 * d);
    return sqrt(1 - sine * sine);
}

/* A point off the sphere picks the wavelengths that suit it, as far as the band's share of its
 * width allows. That moves its spot along the radius, from where the mean wavelength would put it.
 */
static bool expose_still(const exposure *shot, jf_true_spot spot, jf_vec3 point)
{
    const double to_sphere = cos_theta(shot, spot.d) / spot.d; /* 1/Å for each radian */
    const double band = dispersion_of(shot, spot.d) * to_sphere;
    const double spread = hypot(mosaicity_of(shot, ray_of(shot, point), 0) * to_sphere, band);
    const double width = hypot(spread, DOMAIN_WIDTH);
    const double excitation_error =
        jf_length(jf_add(shot->incident, point)) - jf_length(shot->incident);
    const double sigmas = excitation_error / width;
    if (!(fabs(sigmas) < ROCKING_SIGMAS))
        return true;
    const double longer = -sigmas * band / width * shot->settings->bandwidth / 100;
    spot.partiality = exp(-sigmas * sigmas / 2);
    return record(shot, spot, ray_of(shot, jf_scale(point, 1 + longer)), 0, 1);
}

static bool misses_frame(const exposure *shot, double turn, double width)
{
    return fabs(turn) - shot->wedge / 2 > ROCKING_SIGMAS * width;
}

/* One passage through the sphere, `turn` radians after the middle of the frame. The slower the
 * point crosses, the wider its rocking curve and the longer it scatters. */
static bool expose_crossing(const exposure *shot, jf_true_spot spot, jf_vec3 point, double turn,
                            double zeta)
{
    if (misses_frame(shot, turn, shot->widest / zeta))
        return true;
    const jf_vec3 ray = ray_of(shot, jf_rotate(point, shot->axis, turn));
    const double width = hypot(mosaicity_of(shot, ray, turn), dispersion_of(shot, spot.d)) / zeta;
    if (misses_frame(shot, turn, width))
        return true;
    const double sin_2theta = cos_theta(shot, spot.d) * shot->geometry->wavelength / spot.d;
    spot.partiality =
        jf_sim_gaussian_share((-shot->wedge / 2 - turn) / width, (shot->wedge / 2 - turn) / width);
    return record(shot, spot, ray, turn, 1 / (zeta * sin_2theta));
}

/* Bragg's condition, s0·p = -p²/2, reads a cos t + b sin t = c for the point turned by t. */
static bool expose_turning(const exposure *shot, jf_true_spot spot, jf_vec3 point)
{
    const double fixed = jf_dot(point, shot->axis) * jf_dot(shot->axis, shot->incident);
    const double a = jf_dot(point, shot->incident) - fixed;
    const double b = jf_dot(jf_cross(shot->axis, point), shot->incident);
    const double c = -jf_dot(point, point) / 2 - fixed;
    const double slope = sqrt(a * a + b * b - c * c); /* of the left side, at either solution */
    const double zeta = slope * shot->geometry->wavelength * spot.d / cos_theta(shot, spot.d);
    const double range = shot->wedge / 2 + ROCKING_SIGMAS * shot->widest / zeta;
    if (!(zeta >= LEAST_ZETA) || fabs(a - c) > fabs(b) * range + fabs(a) * range * range / 2)
        return true;
    const double phase = atan2(b, a), opening = atan2(slope, c);
    const double one = remainder(phase - opening, 2 * JF_PI);
    const double other = remainder(phase + opening, 2 * JF_PI);
    return expose_crossing(shot, spot, point, fmin(one, other), zeta) &&
           expose_crossing(shot, spot, point, fmax(one, other), zeta);
}

typedef struct interval {
    double from, to;
} interval;

/* The values of t for which start + t·step lies in a ball about the origin. */
static interval inside_ball(jf_vec3 start, jf_vec3 step, double radius)
{
    const double nearest = -jf_dot(start, step) / jf_dot(step, step);
    const double distance = jf_length(jf_add_scaled(start, step, nearest));
    if (distance > radius)
        return (interval){INFINITY, -INFINITY};
    const double half = sqrt((radius * radius - distance * distance) / jf_dot(step, step));
    return (interval){nearest - half, nearest + half};
}

/* How far from the sphere a lattice point of length 1 can be, if the frame records it. A turning
 * point approaches along a curve, which matters where it only grazes the sphere. */
static double shell_thickness(const exposure *shot)
{
    const double rocking = ROCKING_SIGMAS * shot->widest;
    if (shot->wedge == 0)
        return rocking;
    const double longest_turn = rocking / LEAST_ZETA + shot->wedge / 2;
    return shot->wedge / 2 + rocking + longest_turn * longest_turn / 2;
}

/* Visits those points of one row of the lattice that lie in a shell about the Ewald sphere. */
static bool expose_row(const exposure *shot, int32_t h, int32_t k)
{
    const double reach = 1 / shot->settings->d_min, radius = jf_length(shot->incident);
    const double shell = reach * shell_thickness(shot) + ROCKING_SIGMAS * DOMAIN_WIDTH;
    const jf_vec3 start = jf_add_scaled(jf_scale(shot->a_star, h), shot->b_star, k);
    const interval resolved = inside_ball(start, shot->c_star, reach);
    const interval outer = inside_ball(jf_add(start, shot->incident), shot->c_star, radius + shell);
    const interval inner = inside_ball(jf_add(start, shot->incident), shot->c_star, radius - shell);
    const double first = ceil(fmax(resolved.from, outer.from)), last = fmin(resolved.to, outer.to);
    if (first > last)
        return true;
    for (int32_t l = (int32_t)first; l <= last; l++) {
        if (l > inner.from && l < inner.to) {
            l = (int32_t)fmin(ceil(inner.to) - 1, last + 1);
            continue;
        }
        const jf_vec3 point = jf_add_scaled(start, shot->c_star, l);
        const jf_true_spot spot = {.h = h, .k = k, .l = l, .d = 1 / jf_length(point)};
        if (jf_sim_scatters(shot->simulator, &spot) &&
            !(shot->wedge > 0 ? expose_turning : expose_still)(shot, spot, point))
            return false;
    }
    return true;
}

static jf_vec3 reciprocal_axis(const exposure *shot, jf_vec3 own, jf_vec3 next, jf_vec3 last)
{
    const jf_vec3 face = jf_cross(next, last);
    const double angle = shot->wedge > 0 ? shot->middle * JF_DEGREE : 0;
    return jf_rotate(jf_scale(face, 1 / jf_dot(own, face)), shot->axis, angle);
}

/* A small or distant panel records few of the points that are visited, however many those are. */
static bool check_work(const exposure *shot)
{
    const double reach = fmin(1 / shot->settings->d_min, 2 * jf_length(shot->incident));
    const double depth = fmin(2 * reach * shell_thickness(shot), 4 * reach / 3);
    const double cell = fabs(jf_dot(shot->a_star, jf_cross(shot->b_star, shot->c_star)));
    const double points = JF_PI * reach * reach * depth / cell;
    return points <= MOST_VISITED ||
           jf_fail(
               shot->error,
               "%.2g lattice points near the Ewald sphere are past the limit of %d: raise DMin, "
               "or lower Mosaicity",
               points, MOST_VISITED);
}

static bool expose(const jf_simulator *simulator, uint32_t index, const jf_sim_sample *sample,
                   jf_sim_spots *spots, jf_error *error)
{
    const jf_sim_settings *settings = &simulator->settings;
    const jf_model *model = &simulator->model;
    const jf_lattice lattice = sample->lattice;
    exposure shot = {.simulator = simulator,
                     .settings = settings,
                     .sample = sample,
                     .geometry = &model->geometry,
                     .incident = jf_scale(model->geometry.beam, 1 / model->geometry.wavelength),
                     .axis = model->axis,
                     .middle = settings->scan_start + (index + 0.5) * settings->scan_step,
                     .wedge = fabs(settings->scan_step) * JF_DEGREE,
                     .spots = spots,
                     .error = error};
    shot.a_star = reciprocal_axis(&shot, lattice.a, lattice.b, lattice.c);
    shot.b_star = reciprocal_axis(&shot, lattice.b, lattice.c, lattice.a);
    shot.c_star = reciprocal_axis(&shot, lattice.c, lattice.a, lattice.b);
    const jf_vec3 first = jf_unit(shot.a_star), last = jf_unit(jf_cross(first, shot.b_star));
    shot.body = (jf_basis){{first, jf_cross(last, first), last}};
    shot.widest = hypot(settings->mosaicity * JF_DEGREE * fmax(settings->mosaicity_ratio, 1),
                        dispersion_of(&shot, settings->d_min));
    if (!check_work(&shot))
        return false;
    const int32_t most_h = (int32_t)(settings->a / settings->d_min);
    const int32_t most_k = (int32_t)(settings->b / settings->d_min);
    for (int32_t h = -most_h; h <= most_h; h++)
        for (int32_t k = -most_k; k <= most_k; k++)
            if (!expose_row(&shot, h, k))
                return false;
    return true;
}

bool jf_sim_diffract(const jf_simulator *simulator, uint32_t index, jf_sim_spots *spots,
                     jf_error *error)
{
    jf_sim_sample samples[JF_SIM_MOST_CRYSTALS];
    const int count = jf_sim_samples(simulator, index, samples);
    for (int i = 0; i < count; i++)
        if (!expose(simulator, index, &samples[i], spots, error))
            return false;
    return true;
}
