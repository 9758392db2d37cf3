#include "index/fit.h"

/* Near the axis a point barely crosses the sphere; this keeps its slide finite. */
static const double least_zeta = 0.05;

static jf_vec3 nearest_indices(const jf_fit *fit, jf_vec3 q)
{
    return jf_nearest_whole(jf_project(&fit->basis, q));
}

static void set_gap(const jf_fit *fit, jf_vec3 q, jf_vec3 indices, jf_residual *residual)
{
    residual->indices = indices;
    residual->point = jf_combine(&fit->reciprocal, residual->indices);
    residual->gap = jf_subtract(residual->point, q);
    residual->across = jf_dot(residual->ray, residual->gap);
    const jf_vec3 on_sphere = jf_add_scaled(residual->gap, residual->slide, -residual->across);
    residual->along[0] = jf_dot(residual->sides[0], on_sphere);
    residual->along[1] = jf_dot(residual->sides[1], on_sphere);
    residual->chi_along =
        (jf_square(residual->along[0]) + jf_square(residual->along[1])) / residual->along_variance;
    residual->chi_across = jf_square(residual->across) / residual->across_variance;
}

static void set_slide(const jf_model *model, const jf_reciprocal_spot *spot, jf_vec3 q,
                      jf_residual *residual)
{
    const jf_vec3 motion = jf_cross(model->axis, q);
    const double speed = jf_dot(residual->ray, motion);
    residual->speed = copysign(JF_MAX(fabs(speed), least_zeta * spot->length), speed);
    residual->slide = jf_scale(motion, 1 / residual->speed);
    residual->across_variance += jf_square(speed * model->scan.step * JF_DEGREE) / 12;
}

/* With a long axis, the nearest point may not be the one that slides on to the spot. */
static void try_sliding(const jf_fit *fit, jf_vec3 q, jf_residual *residual)
{
    const jf_vec3 slide = jf_scale(residual->slide, 1.7 * sqrt(residual->across_variance));
    if (jf_largest_part(jf_project(&fit->basis, slide)) < 0.2)
        return;
    for (int side = -1; side <= 1; side += 2) {
        jf_residual other = *residual;
        set_gap(fit, q, nearest_indices(fit, jf_add_scaled(q, slide, side)), &other);
        if (other.chi_along + other.chi_across < residual->chi_along + residual->chi_across)
            *residual = other;
    }
}

/* Fills in what does not depend on the lattice point, and returns the spot's reciprocal vector. */
static jf_vec3 observe(const jf_fit *fit, const jf_model *model, const jf_reciprocal_spot *spot,
                       jf_residual *residual)
{
    const jf_geometry *geometry = &fit->geometry;
    const jf_vec3 place = jf_panel_point(geometry, spot->x, spot->y);
    const double nearness = 1 / jf_length(place),
                 ewald = 1 / jf_wavelength_of(spot->peak, geometry);
    const jf_vec3 ray = jf_scale(place, nearness);
    const jf_vec3 q = jf_turn_back(model, spot, jf_scale(jf_subtract(ray, geometry->beam), ewald));
    residual->slide = residual->ray = jf_turn_back(model, spot, ray);
    residual->sides[0] = jf_turn_back(model, spot, jf_unit(jf_cross(geometry->slow, place)));
    residual->sides[1] = jf_cross(residual->ray, residual->sides[0]);
    residual->per_pixel = geometry->pixel_x * nearness * ewald;
    residual->speed = 0;
    residual->along_variance = jf_square(fit->scatter * residual->per_pixel);
    residual->across_variance =
        jf_square(fit->spread) * (jf_square(spot->length) + jf_square(JF_FLAT_LENGTH));
    if (jf_turns(model))
        set_slide(model, spot, q, residual);
    return q;
}

/* Flattened, since most of a refinement's time goes here. */
__attribute__((flatten)) void jf_compare(const jf_fit *fit, const jf_model *model,
                                         const jf_reciprocal_spot *spot, jf_vec3 offset,
                                         jf_residual *residual)
{
    const jf_vec3 q = jf_subtract(observe(fit, model, spot, residual), offset);
    set_gap(fit, q, nearest_indices(fit, q), residual);
    if (residual->chi_along > 12)
        try_sliding(fit, q, residual);
}

void jf_measure(const jf_fit *fit, const jf_model *model, const jf_reciprocal_spot *spot,
                jf_residual *residual)
{
    set_gap(fit, observe(fit, model, spot, residual), residual->indices, residual);
}

double jf_likelihood_ratio(const jf_fit *fit, const jf_residual *residual)
{
    if (jf_largest_part(residual->indices) == 0)
        return 0;
    return jf_student_density(residual->chi_along + residual->chi_across) /
           (fit->volume * residual->along_variance * sqrt(residual->across_variance));
}

double jf_membership(const jf_fit *fit, const jf_residual *residual)
{
    const double own = fit->share * jf_likelihood_ratio(fit, residual);
    return own / (own + 1 - fit->share);
}

bool jf_is_indexed(const jf_fit *fit, const jf_residual *residual, double tolerance)
{
    if (jf_largest_part(residual->indices) == 0)
        return false;
    if (jf_largest_part(jf_project(&fit->basis, residual->gap)) <= tolerance)
        return true;
    const jf_vec3 on_sphere = jf_add_scaled(residual->gap, residual->slide, -residual->across);
    return residual->chi_across <= 25 && residual->chi_along <= 25 &&
           jf_largest_part(jf_project(&fit->basis, on_sphere)) <= tolerance;
}

jf_miller jf_reported_indices(const jf_fit *fit, jf_vec3 indices, int lattice)
{
    const int(*rows)[3] = fit->setting.rows;
    return (jf_miller){(int32_t)jf_dot(jf_row(rows[0]), indices),
                       (int32_t)jf_dot(jf_row(rows[1]), indices),
                       (int32_t)jf_dot(jf_row(rows[2]), indices), lattice};
}
