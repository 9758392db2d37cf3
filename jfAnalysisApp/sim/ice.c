/* Hexagonal ice: its powder rings, and the spots of its larger grains. */
#include "sim/internal.h"

#define RING_WIDTH 0.001  /* 1/Å, as a standard deviation */
#define GRAIN_SPREAD 4e-4 /* 1/Å²: half the width of a ring of spots */
#define STRAY_SHARE 0.05
#define STRAY_SPREAD 0.01
#define GRAIN_SMEAR 0.5   /* degrees, at the most */
#define GRAIN_ROCKING 0.6 /* degrees of rotation for which a grain diffracts */

enum { CHIEF_RINGS = 9 };

static const struct {
    double d, height;
} rings[] = {{3.895, 1.0},  {3.669, 0.6},  {3.441, 0.6},  {2.671, 0.25}, {2.249, 0.5},
             {2.071, 0.4},  {1.948, 0.1},  {1.917, 0.25}, {1.883, 0.1},  {1.720, 0.06},
             {1.524, 0.08}, {1.472, 0.03}, {1.444, 0.03}, {1.372, 0.03}, {1.366, 0.06}};

/* Grains large enough to give a texture also diffract further. */
static uint32_t ring_count(const jf_sim_settings *settings)
{
    return settings->ice_texture > 0 ? JF_COUNT(rings) : CHIEF_RINGS;
}

double jf_sim_ice_height(const jf_sim_settings *settings, double inverse_d)
{
    double height = 0;
    for (uint32_t i = 0; settings->ice_rings && i < ring_count(settings); i++)
        height += rings[i].height * jf_sim_bump(inverse_d, 1 / rings[i].d, RING_WIDTH);
    return settings->ice_strength * height;
}

/* Two broad lobes, broken into short arcs. Both lie elsewhere on each ring. */
double jf_sim_ice_texture(const jf_simulator *simulator, double inverse_d, double azimuth)
{
    jf_random random = jf_sim_stream_of(simulator, JF_STREAM_TEXTURE, 0);
    const double depth = simulator->settings.ice_texture;
    const double phase = 2 * JF_PI * jf_random_uniform(&random) + 60 * inverse_d;
    const double arcs = 9 + jf_random_below(&random, 32);
    return (1 + depth * cos(2 * azimuth + phase)) * (1 + depth * cos(arcs * azimuth + phase));
}

/* False if the grain's ray misses the detector. */
static bool place_grain(const jf_simulator *simulator, jf_random *random, jf_true_spot *spot)
{
    const jf_geometry *geometry = &simulator->model.geometry;
    const double d = rings[jf_random_below(random, ring_count(&simulator->settings))].d;
    const double spread = jf_random_uniform(random) < STRAY_SHARE ? STRAY_SPREAD : GRAIN_SPREAD;
    spot->d = 1 / sqrt(1 / (d * d) + spread * (2 * jf_random_uniform(random) - 1));
    const double two_theta = 2 * asin(geometry->wavelength / (2 * spot->d));
    const jf_vec3 across = jf_unit(jf_cross(geometry->beam, jf_vec(0, 1, 0)));
    const jf_vec3 ray = jf_rotate(jf_rotate(geometry->beam, across, two_theta), geometry->beam,
                                  2 * JF_PI * jf_random_uniform(random));
    return jf_sim_place_spot(simulator, ray, spot);
}

/* With a texture the grains differ in size and shape. */
static jf_true_spot grain_of(const jf_sim_settings *settings, jf_random *random)
{
    jf_true_spot spot = {.phi = settings->scan_start, .width = JF_SIM_COMPACT_WIDTH};
    double counts = settings->extra_counts;
    if (settings->ice_texture > 0) {
        counts *= pow(-log(jf_random_uniform(random)), 2 * settings->ice_texture);
        spot.width = settings->spot_width;
        spot.smear = GRAIN_SMEAR * settings->ice_texture * jf_random_uniform(random);
    }
    jf_sim_set_counts(&spot, counts);
    return spot;
}

/* Frames with the same number here show the same grains. */
static uint32_t view_of(const jf_sim_settings *settings, uint32_t index)
{
    if (settings->mode == JF_SIM_SERIAL || settings->mode == JF_SIM_GRID)
        return index;
    return (uint32_t)fmod(index * fabs(settings->scan_step) / GRAIN_ROCKING, UINT32_MAX);
}

bool jf_sim_scatter_ice(const jf_simulator *simulator, uint32_t index, jf_sim_spots *spots,
                        jf_error *error)
{
    const jf_sim_settings *settings = &simulator->settings;
    jf_random random = jf_sim_stream_of(simulator, JF_STREAM_ICE, view_of(settings, index));
    const long grains = settings->ice_grains +
                        lround(settings->grid.ice_spots * jf_sim_ice_patch_share(simulator, index));
    for (long i = 0; i < grains; i++) {
        jf_true_spot spot = grain_of(settings, &random);
        if (place_grain(simulator, &random, &spot) && !jf_sim_append_spot(spots, &spot, error))
            return false;
    }
    return true;
}
