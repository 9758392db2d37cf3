#include "merge/strategy/goniometer.h"

static void add_panel(jf_goniometer *own, const jf_coverage *coverage)
{
    own->coverage = coverage && coverage->binning ? coverage : NULL;
    own->window = own->coverage ? coverage->window
                                : (jf_window){0, 0, own->geometry.width, own->geometry.height};
    own->has_panel = own->window.width > 0;
    if (!own->has_panel)
        return;
    own->geometry.thickness = 0; /* parallax moves as many into a gap as out of it, and is slow */
    own->projection = jf_projection_of(&own->geometry);
    own->most = jf_most_inverse_d_squared(&own->geometry, own->window);
}

bool jf_goniometer_of(const jf_model *model, const jf_coverage *coverage, double min_zeta,
                      jf_goniometer *goniometer, jf_error *error)
{
    const jf_geometry *geometry = &model->geometry;
    const jf_vec3 across = jf_cross(model->axis, geometry->beam);
    if (!(geometry->wavelength > 0))
        return jf_fail(error, "the wavelength is not known");
    if (!model->has_axis)
        return jf_fail(error, "the rotation axis is not known");
    if (!(jf_length(across) > 1e-3))
        return jf_fail(error, "the rotation axis lies along the beam");
    *goniometer =
        (jf_goniometer){{{jf_unit(across), model->axis, jf_cross(jf_unit(across), model->axis)}},
                        jf_scale(geometry->beam, 1 / geometry->wavelength),
                        min_zeta,
                        .geometry = *geometry,
                        .most = jf_square(2 / geometry->wavelength)};
    if (model->has_geometry)
        add_panel(goniometer, coverage);
    return true;
}

static bool is_recorded(const jf_goniometer *own, jf_vec3 diffracting)
{
    const jf_vec3 s1 = jf_add(own->s0, jf_combine(&own->frame, diffracting));
    jf_impact at;
    if (!own->has_panel)
        return true;
    return jf_ray_to_pixel(&own->geometry, &own->projection, jf_scale(s1, own->geometry.wavelength),
                           &at) &&
           (own->coverage ? jf_covers(own->coverage, at.x, at.y)
                          : jf_window_holds(own->window, at.x, at.y));
}

/* The point is u as it lies, and w as it diffracts; see jf_solve_rotation. */
int jf_angles_of(const jf_goniometer *goniometer, jf_vec3 point, uint16_t degrees[2])
{
    const jf_vec3 u = jf_project(&goniometer->frame, point);
    const jf_vec3 s0 = jf_project(&goniometer->frame, goniometer->s0);
    const double square = jf_dot(u, u), w3 = -(square / 2 + u.y * s0.y) / s0.z;
    const double w1_squared = u.x * u.x + u.z * u.z - w3 * w3;
    const double least = jf_square(goniometer->min_zeta) * square * (jf_dot(s0, s0) - square / 4);
    if (w1_squared * jf_square(s0.z) <= fmax(least, 0))
        return 0;
    int count = 0;
    for (int side = -1; side <= 1; side += 2) {
        const double w1 = side * sqrt(w1_squared);
        if (!is_recorded(goniometer, jf_vec(w1, u.y, w3)))
            continue;
        const float angle = atan2f((float)(w1 * u.z - w3 * u.x), (float)(w1 * u.x + w3 * u.z));
        degrees[count++] = (uint16_t)((int)(angle * (1 / JF_DEGREE) + JF_TURN) % JF_TURN);
    }
    return count;
}
