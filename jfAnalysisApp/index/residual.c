#include "index/fit.h"

/* Near the axis a point barely crosses the sphere; this keeps its slide finite. */
static const double least_zeta = 0.05;

static jf_vec3 nearest_indices(const jf_fit *fit, jf_vec3 q)
{
    return jf_nearest_whole(jf_project(&fit->basis, q));
}

static void set_gap(const jf_fit *fit, jf_vec3 q, jf_vec3 indices, jf_miss *miss)
{
    miss->indices = indices;
    miss->point = jf_combine(&fit->reciprocal, miss->indices);
    miss->gap = jf_subtract(miss->point, q);
    miss->across = jf_dot(miss->ray, miss->gap);
    const jf_vec3 on_sphere = jf_add_scaled(miss->gap, miss->slide, -miss->across);
    miss->along[0] = jf_dot(miss->sides[0], on_sphere);
    miss->along[1] = jf_dot(miss->sides[1], on_sphere);
    miss->chi_along =
        (jf_square(miss->along[0]) + jf_square(miss->along[1])) / miss->along_variance;
    miss->chi_across = jf_square(miss->across) / miss->across_variance;
}

static void set_slide(const jf_model *model, const jf_sighting *spot, jf_vec3 q, jf_miss *miss)
{
    const jf_vec3 motion = jf_cross(model->axis, q);
    const double speed = jf_dot(miss->ray, motion);
    miss->speed = copysign(fmax(fabs(speed), least_zeta * spot->length), speed);
    miss->slide = jf_scale(motion, 1 / miss->speed);
    miss->across_variance += jf_square(speed * model->scan.step * JF_DEGREE) / 12;
}

/* With a long axis, the nearest point may not be the one that slides on to the spot. */
static void try_sliding(const jf_fit *fit, jf_vec3 q, jf_miss *miss)
{
    const jf_vec3 slide = jf_scale(miss->slide, 1.7 * sqrt(miss->across_variance));
    if (jf_largest_part(jf_project(&fit->basis, slide)) < 0.2)
        return;
    for (int side = -1; side <= 1; side += 2) {
        jf_miss other = *miss;
        set_gap(fit, q, nearest_indices(fit, jf_add_scaled(q, slide, side)), &other);
        if (other.chi_along + other.chi_across < miss->chi_along + miss->chi_across)
            *miss = other;
    }
}

/* Fills in what does not depend on the lattice point, and returns the spot's reciprocal vector. */
static jf_vec3 observe(const jf_fit *fit, const jf_model *model, const jf_sighting *spot,
                       jf_miss *miss)
{
    const jf_geometry *geometry = &fit->geometry;
    const jf_vec3 place = jf_place_of(geometry, spot);
    const double nearness = 1 / jf_length(place), ewald = 1 / geometry->wavelength;
    const jf_vec3 ray = jf_scale(place, nearness);
    const jf_vec3 q = jf_turn_back(model, spot, jf_scale(jf_subtract(ray, geometry->beam), ewald));
    miss->slide = miss->ray = jf_turn_back(model, spot, ray);
    miss->sides[0] = jf_turn_back(model, spot, jf_unit(jf_cross(geometry->slow, ray)));
    miss->sides[1] = jf_cross(miss->ray, miss->sides[0]);
    miss->per_pixel = geometry->pixel_x * nearness * ewald;
    miss->speed = 0;
    miss->along_variance = jf_square(fit->scatter * miss->per_pixel);
    miss->across_variance =
        jf_square(fit->spread) * (jf_square(spot->length) + jf_square(JF_FLAT_LENGTH));
    if (jf_turns(model))
        set_slide(model, spot, q, miss);
    return q;
}

void jf_compare(const jf_fit *fit, const jf_model *model, const jf_sighting *spot, jf_vec3 offset,
                jf_miss *miss)
{
    const jf_vec3 q = jf_subtract(observe(fit, model, spot, miss), offset);
    set_gap(fit, q, nearest_indices(fit, q), miss);
    if (miss->chi_along > 12)
        try_sliding(fit, q, miss);
}

void jf_measure(const jf_fit *fit, const jf_model *model, const jf_sighting *spot, jf_miss *miss)
{
    set_gap(fit, observe(fit, model, spot, miss), miss->indices, miss);
}

double jf_likelihood_ratio(const jf_fit *fit, const jf_miss *miss)
{
    const double peak = 0.0725; /* of Student's distribution in three dimensions */
    const double fall = jf_square(jf_square(1 + (miss->chi_along + miss->chi_across) / JF_TAILS));
    if (jf_largest_part(miss->indices) == 0)
        return 0;
    return peak / (fall * fit->volume * miss->along_variance * sqrt(miss->across_variance));
}

double jf_membership(const jf_fit *fit, const jf_miss *miss)
{
    const double own = fit->share * jf_likelihood_ratio(fit, miss);
    return own / (own + 1 - fit->share);
}

bool jf_is_indexed(const jf_fit *fit, const jf_miss *miss, double tolerance)
{
    if (jf_largest_part(miss->indices) == 0)
        return false;
    if (jf_largest_part(jf_project(&fit->basis, miss->gap)) <= tolerance)
        return true;
    const jf_vec3 on_sphere = jf_add_scaled(miss->gap, miss->slide, -miss->across);
    return miss->chi_across <= 25 && miss->chi_along <= 25 &&
           jf_largest_part(jf_project(&fit->basis, on_sphere)) <= tolerance;
}

jf_miller jf_reported_indices(const jf_fit *fit, jf_vec3 indices, int lattice)
{
    const int(*rows)[3] = fit->setting.rows;
    return (jf_miller){(int32_t)jf_dot(jf_row(rows[0]), indices),
                       (int32_t)jf_dot(jf_row(rows[1]), indices),
                       (int32_t)jf_dot(jf_row(rows[2]), indices), lattice};
}
