/* How a reflection's rays spread out on the detector. */
#include "sim/internal.h"

#define SMALL_TURN 1e-6    /* radians */
#define STRAIGHT_SMEAR 0.5 /* degrees up to which an arc is as good as straight */
#define WIDEST_SPREAD 30.0 /* pixels, of any one cause: it bounds the work on a grazing ray */

/* Adds a spread of these pixels, as a standard deviation, along one line. */
static void spread_along(jf_true_spot *spot, double x, double y)
{
    const double kept = fmin(WIDEST_SPREAD / hypot(x, y), 1);
    x *= kept, y *= kept;
    spot->spread.xx += x * x, spot->spread.xy += x * y, spot->spread.yy += y * y;
}

/* The same for a spread of the ray's direction, in radians. */
static void spread_ray(const jf_simulator *simulator, jf_true_spot *spot, jf_vec3 ray,
                       jf_vec3 towards, double radians)
{
    jf_true_spot beside = *spot;
    jf_sim_place_spot(simulator, jf_unit(jf_add_scaled(ray, towards, SMALL_TURN)), &beside);
    spread_along(spot, (beside.x - spot->x) / SMALL_TURN * radians,
                 (beside.y - spot->y) / SMALL_TURN * radians);
}

/* An oblique ray's photons stop anywhere along its path through the sensor. */
static void spread_in_sensor(const jf_simulator *simulator, jf_true_spot *spot, jf_vec3 ray)
{
    const jf_geometry *geometry = &simulator->model.geometry;
    const jf_projection *panel = &simulator->projection;
    const double half = geometry->mu * geometry->thickness / jf_dot(ray, panel->normal) / 2;
    const double deviation = sqrt(fmax(1 - pow(half / sinh(half), 2), 0)) / geometry->mu;
    spread_along(spot, deviation * jf_dot(ray, panel->to_x), deviation * jf_dot(ray, panel->to_y));
}

void jf_sim_shape_spot(const jf_simulator *simulator, jf_vec3 ray, jf_true_spot *spot)
{
    const jf_sim_settings *settings = &simulator->settings;
    spot->width = settings->spot_width;
    spot->tail = settings->spot_tail;
    if (settings->divergence == 0 && settings->bandwidth == 0 && settings->typed.thickness == 0)
        return;
    const jf_vec3 beam = simulator->model.geometry.beam, normal = jf_cross(beam, ray);
    const jf_vec3 around = jf_unit(normal), outwards = jf_cross(around, ray);
    const double sin_2theta = jf_length(normal), tan_theta = sin_2theta / (1 + jf_dot(beam, ray));
    const double divergence = settings->divergence * JF_DEGREE;
    const double smear = spot->smear <= STRAIGHT_SMEAR ? spot->smear : 0;
    spot->smear -= smear;
    spread_ray(simulator, spot, ray, around, hypot(divergence, smear * JF_DEGREE * sin_2theta));
    spread_ray(simulator, spot, ray, outwards,
               hypot(divergence, 2 * tan_theta * settings->bandwidth / 100));
    if (settings->typed.thickness > 0)
        spread_in_sensor(simulator, spot, ray);
}
