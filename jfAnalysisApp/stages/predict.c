#include "stages/predict.h"

#include "base/algebra.h"

enum { MOST_INDEX = 2000 };
static const double most_candidates = 3e7;

static void place_lattice(jf_predict_plan *plan, const jf_model *model, double angle)
{
    jf_basis axes = {{model->lattice.a, model->lattice.b, model->lattice.c}};
    for (int i = 0; angle != 0 && i < 3; i++)
        axes.v[i] = jf_rotate(axes.v[i], model->axis, angle * JF_DEGREE);
    const jf_basis reciprocal = jf_reciprocal(&axes);
    plan->a_star = reciprocal.v[0];
    plan->b_star = reciprocal.v[1];
    plan->c_star = reciprocal.v[2];
    plan->centring = model->lattice.centring;
}

static bool place_axis(jf_predict_plan *plan, const jf_model *model, jf_error *error)
{
    const jf_vec3 sideways = jf_cross(model->axis, plan->geometry.beam);
    if (jf_length(sideways) < 1e-6)
        return jf_fail(error, "the rotation axis lies along the beam");
    if (plan->mosaicity <= 0)
        return jf_fail(error, "Mosaicity must be above 0 for a rotation");
    plan->m2 = model->axis;
    plan->m1 = jf_unit(sideways);
    plan->m3 = jf_cross(plan->m1, plan->m2);
    return true;
}

/* The greatest excitation error of a still that is kept, for points no longer than p. */
static double still_reach(const jf_predict_plan *plan, double p)
{
    const jf_predict_settings *settings = &plan->settings;
    const double band = settings->bandwidth * plan->geometry.wavelength * p * p / 2;
    return settings->sigmas * hypot(hypot(settings->domain_width, plan->mosaicity * p), band);
}

/* The longest point that is within the resolution limit and can reach the frame. Up to 2θ = 90° a
 * corner has the greatest angle; a pixel to spare covers parallax. */
static double longest_point(const jf_predict_plan *plan)
{
    const jf_window window = plan->window;
    const double ewald = 1 / plan->geometry.wavelength;
    const double spare = 1 + plan->geometry.thickness * 10 / plan->geometry.pixel_x;
    double corner2 = 0;
    for (int corner = 0; corner < 4; corner++) {
        const double x = corner & 1 ? window.x + window.width + spare : window.x - spare;
        const double y = corner & 2 ? window.y + window.height + spare : window.y - spare;
        corner2 = fmax(corner2, jf_inverse_d_squared(&plan->geometry, x, y));
    }
    double longest = corner2 < 2 * ewald * ewald ? sqrt(corner2) : 2 * ewald;
    if (plan->half_wedge == 0)
        longest += still_reach(plan, 2 * ewald);
    return fmin(longest, 2 * ewald);
}

/* As a point turns, f = |s0 + p|² - |s0|² is a sinusoid. At a crossing |f'| ≤ 2ζ|p||s0|, and always
 * |f''| ≤ 2|p||s0|; Taylor's theorem then bounds f at the middle of the frame. */
static double shell_of(const jf_predict_plan *plan, double p)
{
    const jf_predict_settings *settings = &plan->settings;
    const double ewald = 1 / plan->geometry.wavelength;
    if (plan->half_wedge == 0)
        return still_reach(plan, p) * (2 * ewald + still_reach(plan, p));
    const double sin_theta = fmin(p / (2 * ewald), 1 - 1e-12);
    const double tan_theta = sin_theta / sqrt(1 - sin_theta * sin_theta);
    const double tail = settings->sigmas * hypot(plan->mosaicity, settings->bandwidth * tan_theta);
    const double most_turn = fmin(plan->half_wedge + tail / settings->min_zeta, JF_PI);
    return p * ewald * (2 * (plan->half_wedge + tail) + most_turn * most_turn);
}

static bool bound_search(jf_predict_plan *plan, const jf_lattice *lattice, jf_error *error)
{
    const double reach = longest_point(plan), d_min = plan->settings.d_min;
    plan->most_p2 = d_min > 0 ? fmin(reach * reach, 1 / (d_min * d_min)) : reach * reach;
    const double p = sqrt(plan->most_p2);
    plan->shell = shell_of(plan, p) * (1 + 1e-6) + 1e-12;
    const double h_max = jf_length(lattice->a) * p, k_max = jf_length(lattice->b) * p;
    const double longest = fmax(fmax(h_max, k_max), jf_length(lattice->c) * p);
    const double volume = fabs(jf_dot(lattice->a, jf_cross(lattice->b, lattice->c)));
    const double thickness = fmin(plan->shell * plan->geometry.wavelength, 4 * p / 3);
    const double candidates = volume * JF_PI * p * p * thickness;
    if (!(longest <= MOST_INDEX && candidates <= most_candidates))
        return jf_fail(
            error,
            "to %.2f A it needs indices up to %.0f and %.2g points (the limits are %d and "
            "%.0e): raise PredictDMin or MinZeta, or lower Mosaicity",
            1 / p, longest, candidates, MOST_INDEX, most_candidates);
    plan->h_max = (int32_t)(h_max + 1e-6);
    plan->k_max = (int32_t)(k_max + 1e-6);
    return true;
}

static bool check_model(const jf_model *model, double angle, jf_error *error)
{
    if (!model->has_geometry)
        return jf_fail(error, "there is no geometry: set Distance, Wavelength and PixelSize, or "
                              "HeaderFile or ModelFile");
    if (!isfinite(angle))
        return jf_fail(error, "the frame's angle is unknown");
    if (!model->has_axis && (angle != 0 || model->scan.step != 0))
        return jf_fail(error, "there is no rotation axis: set AxisX, AxisY and AxisZ");
    return jf_lattice_check(&model->lattice, error);
}

bool jf_predict_plan_make(jf_predict_plan *plan, const jf_config *config, jf_window window,
                          double angle, jf_error *error)
{
    const jf_model *model = &config->model;
    if (!check_model(model, angle, error))
        return false;
    *plan = (jf_predict_plan){.settings = config->predict,
                              .geometry = model->geometry,
                              .projection = jf_projection_of(&model->geometry),
                              .window = window,
                              .s0 = jf_scale(model->geometry.beam, 1 / model->geometry.wavelength),
                              .half_wedge = fabs(model->scan.step) * JF_DEGREE / 2,
                              .mosaicity = config->predict.mosaicity * JF_DEGREE};
    place_lattice(plan, model, angle);
    return (plan->half_wedge == 0 || place_axis(plan, model, error)) &&
           bound_search(plan, &model->lattice, error);
}
