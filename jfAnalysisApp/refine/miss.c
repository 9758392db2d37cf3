/* One spot against the reflection that is nearest to it. */
#include <string.h>

#include "refine/sweep_fit.h"

/* Nearer the axis, a reflection's place says too little. */
static const double least_zeta = 0.05;
static const double usual_counts = 100;
/* Rocking widths from its centre at which a reflection is still seen. */
static const double edge_widths = 2;
/* What would not matter to integration: pixels, and a share of the rocking width. */
static const double tolerated_pixels = 0.25, tolerated_rocking = 0.3;

static jf_basis turn_of(jf_vec3 axis, const jf_observed *spot)
{
    const double c = spot->cosine;
    const jf_vec3 s = jf_scale(axis, spot->sine), t = jf_scale(axis, 1 - c);
    return (jf_basis){{jf_add_scaled(jf_vec(c, -s.z, s.y), t, axis.x),
                       jf_add_scaled(jf_vec(s.z, c, -s.x), t, axis.y),
                       jf_add_scaled(jf_vec(-s.y, s.x, c), t, axis.z)}};
}

static jf_vec3 between(jf_vec3 before, jf_vec3 after, double place)
{
    return jf_add_scaled(before, jf_subtract(after, before), place);
}

/* Frames from the spot's z to where it shows its reflection to be. `rocking` is in frames too.
 * Near an end of the fit it is treated as a cut one is, since the crystal may begin or end there.
 */
static double observed_offset(const jf_interval_view *view, const jf_observed *spot, double rocking,
                              jf_miss *miss)
{
    const jf_range range = view->fit->range;
    const double centre = spot->z + miss->late / (view->model.scan.step * JF_DEGREE);
    const double first = (double)range.first + 0.5, last = (double)range.end - 0.5;
    const bool is_first = centre - first < edge_widths * rocking,
               is_last = last - centre < edge_widths * rocking;
    miss->is_cut = spot->is_cut || is_first || is_last;
    if (spot->is_cut)
        return 0;
    if (miss->is_cut)
        return ((is_first ? first : last) + (is_last ? last : first)) / 2 - spot->z;
    /* The centroid on two wide frames tells how a narrow reflection was shared between them. */
    return spot->frames == 2 ? (jf_nearest(spot->z) - spot->z) * JF_MAX(1 - 3.5 * rocking, 0) : 0;
}

/* A spot on one frame may be centred anywhere that does not take it on to the next. */
static double frame_variance(const jf_interval_view *view, const jf_observed *spot, double rocking,
                             const jf_miss *miss)
{
    const double frames = miss->is_cut ? 1 : spot->frames == 1 ? JF_MAX(1 - 3 * rocking, 0.3) : 0;
    return jf_square(frames * view->model.scan.step * JF_DEGREE) / 12;
}

static void set_variances(const jf_interval_view *view, const jf_observed *spot,
                          double sine_squared, double rocking, jf_miss *miss)
{
    const double slowness = 1 / miss->zeta_squared, faintness = usual_counts / spot->intensity;
    const double *noise = view->fit->noise;
    double *terms = miss->terms, place = 0, angle = frame_variance(view, spot, rocking, miss);
    terms[JF_PLACE_EVEN] = terms[JF_ANGLE_EVEN] = 1;
    terms[JF_PLACE_OUTER] = sine_squared;
    terms[JF_PLACE_FAINT] = faintness;
    terms[JF_ANGLE_SLOW] = slowness;
    terms[JF_ANGLE_FAINT] = slowness * faintness;
    terms[JF_ANGLE_INNER] = slowness / sine_squared;

    terms[JF_ANGLE_CUT] = miss->is_cut ? slowness : 0;
    for (int i = 0; i < JF_PLACE_TERMS; i++)
        place += noise[i] * terms[i];
    for (int i = JF_PLACE_TERMS; i < JF_NOISE_TERMS; i++)
        angle += noise[i] * terms[i];
    miss->tolerated[0] = miss->tolerated[1] = jf_square(tolerated_pixels);
    miss->tolerated[2] = jf_square(tolerated_rocking * view->fit->mosaicity * JF_DEGREE) * slowness;
    if (view->is_tolerant)
        place += miss->tolerated[0], angle += miss->tolerated[2];
    miss->variances[0] = miss->variances[1] = place, miss->variances[2] = angle;
}

/* Turns the lattice point on to the Ewald sphere, to second order. Lengths are in units of 1/λ. */
static bool diffract(const jf_interval_view *view, const jf_observed *spot, jf_miss *miss)
{
    const jf_vec3 axis = view->model.axis, beam = view->model.geometry.beam;
    const jf_vec3 at_rest = between(jf_combine(&view->reciprocal[0], miss->indices),
                                    jf_combine(&view->reciprocal[1], miss->indices), miss->place);
    miss->point = jf_scale(jf_project(&miss->turn, at_rest), spot->wavelength);
    const jf_vec3 ray = jf_add(beam, miss->point), motion = jf_cross(axis, miss->point);
    const jf_vec3 inwards = jf_cross(axis, motion);
    const double per_speed = 1 / jf_dot(beam, motion);
    const double late = (1 - jf_dot(ray, ray)) / 2 * per_speed;
    const double bend = jf_dot(beam, inwards) * late * per_speed / 2;
    miss->late = late * (1 - bend + 2 * bend * bend);
    miss->motion = jf_add_scaled(motion, inwards, miss->late);
    miss->ray = jf_add_scaled(ray, jf_add(motion, miss->motion), miss->late / 2);
    miss->speed = jf_dot(beam, miss->motion);
    return fabs(bend) < 0.2;
}

static bool measure(const jf_interval_view *view, const jf_observed *spot, jf_miss *miss)
{
    const jf_geometry *geometry = &view->model.geometry;
    const jf_projection *projection = &view->projection;
    if (!diffract(view, spot, miss))
        return false;
    const double sine_squared = 1 - jf_square(jf_dot(miss->ray, geometry->beam));
    const double incidence = jf_dot(miss->ray, projection->normal);
    miss->zeta_squared = jf_square(miss->speed) / sine_squared;
    if (!(miss->zeta_squared > jf_square(least_zeta) && incidence > 0))
        return false;
    miss->impact = jf_scale(miss->ray, projection->distance / incidence);
    const jf_vec3 on_panel = jf_subtract(miss->impact, geometry->origin);
    const double step = view->model.scan.step;
    const double rocking = view->fit->mosaicity / sqrt(miss->zeta_squared * step * step);
    miss->by[0] = spot->x - jf_dot(on_panel, projection->to_x);
    miss->by[1] = spot->y - jf_dot(on_panel, projection->to_y);
    miss->by[2] = observed_offset(view, spot, rocking, miss) * step * JF_DEGREE - miss->late;
    set_variances(view, spot, sine_squared, rocking, miss);
    miss->chi_squared = (jf_square(miss->by[0]) + jf_square(miss->by[1])) / miss->variances[0] +
                        jf_square(miss->by[2]) / miss->variances[2];
    return true;
}

/* With a long axis and wide frames, the nearest point may not be the one that slides on to it. */
static void try_sliding(const jf_interval_view *view, const jf_observed *spot, jf_vec3 fractional,
                        jf_miss *miss)
{
    const jf_vec3 motion = jf_project(&view->axes[0], jf_combine(&miss->turn, miss->motion));
    const jf_vec3 slide = jf_scale(motion, 1.2 * sqrt(miss->variances[2]) / spot->wavelength);
    if (jf_largest_part(slide) < 0.2)
        return;
    for (int side = -1; side <= 1; side += 2) {
        jf_miss other = *miss;
        other.indices = jf_nearest_whole(jf_add_scaled(fractional, slide, side));
        if (measure(view, spot, &other) && other.chi_squared < miss->chi_squared)
            *miss = other;
    }
}

/* Strays are spread evenly over reciprocal space. */
static double likelihood_ratio(const jf_interval_view *view, const jf_observed *spot,
                               const jf_miss *miss)
{
    const jf_geometry *geometry = &view->model.geometry;
    const double incidence = jf_dot(miss->ray, view->projection.normal) / spot->wavelength;
    const double cells = view->volume * fabs(miss->speed) * incidence * incidence * incidence *
                         geometry->pixel_x * geometry->pixel_y; /* in a pixel and a radian */
    return jf_student_density(miss->chi_squared) * jf_square(view->projection.distance) /
           (cells * miss->variances[0] * sqrt(miss->variances[2]));
}

__attribute__((flatten)) bool jf_find_miss(const jf_interval_view *view, const jf_observed *spot,
                                           jf_miss *miss)
{
    const jf_geometry *geometry = &view->model.geometry;
    const jf_vec3 chord =
        jf_subtract(jf_unit(jf_position(geometry, spot->x, spot->y)), geometry->beam);
    miss->turn = turn_of(view->model.axis, spot);
    miss->place = (spot->z - (double)view->start) / (double)view->fit->sample->span;
    const jf_vec3 q = jf_scale(jf_combine(&miss->turn, chord), 1 / spot->wavelength);
    const jf_vec3 fractional =
        between(jf_project(&view->axes[0], q), jf_project(&view->axes[1], q), miss->place);
    miss->indices = jf_nearest_whole(fractional);
    if (!measure(view, spot, miss))
        return false;
    if (miss->chi_squared > 12)
        try_sliding(view, spot, fractional, miss);
    miss->ratio = likelihood_ratio(view, spot, miss);
    return true;
}

/* For a prediction that changes by `gradient`·d when the point moves by d. */
static void set_crystal_terms(const jf_interval_view *view, const jf_miss *miss, jf_vec3 gradient,
                              jf_vec3 start, double row[JF_BLOCK_PITCH])
{
    double terms[JF_KNOT_TERMS] = {0};
    jf_add_knot_terms(terms, jf_combine(&miss->turn, gradient), start);
    for (int i = 0; i < JF_KNOT_TERMS; i++)
        row[i] = (1 - miss->place) * terms[i], row[JF_KNOT_TERMS + i] = miss->place * terms[i];
    const jf_vec3 hinge = jf_subtract(view->hinge, jf_project(&miss->turn, view->hinge));
    row[JF_BLOCK_SETUP + JF_AXIS_TILT] = jf_dot(gradient, jf_cross(hinge, miss->point));
}

/* `across` is how the prediction changes as its ray is moved sideways by a mm. */
static void set_detector_terms(const jf_interval_view *view, const jf_miss *miss, jf_vec3 across,
                               double moves[JF_MOVES])
{
    const jf_vec3 lever = jf_cross(jf_subtract(miss->impact, view->pivot), across);
    for (int i = 0; i < 3; i++) {
        moves[JF_TURNS + i] = -jf_dot(view->moves.v[i], lever);
        moves[JF_SHIFTS + i] = -jf_dot(view->moves.v[i], across) * view->model.geometry.pixel_x;
    }
}

__attribute__((flatten)) void jf_miss_rows(const jf_interval_view *view, const jf_observed *spot,
                                           const jf_miss *miss, double rows[3][JF_BLOCK_PITCH])
{
    const jf_projection *projection = &view->projection;
    const jf_vec3 start =
        jf_scale(jf_combine(&view->fit->reciprocal, miss->indices), spot->wavelength);
    const jf_vec3 delay = jf_scale(miss->ray, -1 / miss->speed);
    const double slant = 1 / jf_dot(miss->ray, projection->normal);
    memset(rows, 0, 3 * sizeof *rows);
    for (int i = 0; i < 2; i++) {
        const jf_vec3 along = i == 0 ? projection->to_x : projection->to_y;
        const jf_vec3 across =
            jf_add_scaled(along, projection->normal, -jf_dot(miss->ray, along) * slant);
        const jf_vec3 gradient = jf_add_scaled(across, delay, jf_dot(across, miss->motion));
        set_crystal_terms(view, miss, jf_scale(gradient, projection->distance * slant), start,
                          rows[i]);
        set_detector_terms(view, miss, across, rows[i] + JF_BLOCK_SETUP);
    }
    set_crystal_terms(view, miss, delay, start, rows[2]);
    for (int i = 0; i < 3; i++)
        rows[i][JF_BLOCK_TERMS] = miss->by[i];
}
