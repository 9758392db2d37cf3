/* The mean background of every pixel, in few enough levels that each has its own Poisson table. */
#include "sim/internal.h"

/* Positions and widths are in 1/d, 1/Å. */
#define SOLVENT_POSITION 0.3
#define SOLVENT_WIDTH 0.05
#define ICE_WIDTH 0.001

enum { PROFILE_BINS = 16384, SAMPLES_A_SIDE = 256 };

static const struct {
    double d, height;
} ice_rings[] = {{3.895, 1.0}, {3.669, 0.6}, {3.441, 0.6},  {2.671, 0.25}, {2.249, 0.5},
                 {2.071, 0.4}, {1.948, 0.1}, {1.917, 0.25}, {1.883, 0.1}};

static double bump(double inverse_d, double position, double width)
{
    const double sigmas = (inverse_d - position) / width;
    return exp(-sigmas * sigmas / 2);
}

static double solvent_shape(const jf_sim_settings *settings, double inverse_d)
{
    return 1 + settings->solvent_ring * bump(inverse_d, SOLVENT_POSITION, SOLVENT_WIDTH);
}

static double ice_shape(const jf_sim_settings *settings, double inverse_d)
{
    double height = 0;
    for (size_t i = 0; settings->ice_rings && i < JF_COUNT(ice_rings); i++)
        height += ice_rings[i].height * bump(inverse_d, 1 / ice_rings[i].d, ICE_WIDTH);
    return settings->ice_strength * height;
}

static double mean_solvent_shape(const jf_simulator *simulator)
{
    const jf_geometry *geometry = &simulator->header.model.geometry;
    double sum = 0;
    for (int j = 0; j < SAMPLES_A_SIDE; j++)
        for (int i = 0; i < SAMPLES_A_SIDE; i++) {
            const double x = (i + 0.5) * geometry->width / SAMPLES_A_SIDE;
            const double y = (j + 0.5) * geometry->height / SAMPLES_A_SIDE;
            sum += solvent_shape(&simulator->settings, sqrt(jf_inverse_d_squared(geometry, x, y)));
        }
    return sum / (SAMPLES_A_SIDE * SAMPLES_A_SIDE);
}

/* Sets the levels, in equal ratios, and finds the nearest to each bin of sin θ. */
static void quantise_profile(jf_simulator *simulator, uint8_t level_of_bin[PROFILE_BINS + 1])
{
    const jf_sim_settings *settings = &simulator->settings;
    const double mean_shape = mean_solvent_shape(simulator);
    const double ice = settings->ice_rings ? settings->ice_strength : 0;
    const double step = log(1 + settings->solvent_ring + ice * mean_shape) / (JF_SIM_LEVELS - 1);
    for (int level = 0; level < JF_SIM_LEVELS; level++)
        simulator->background.means[level] = settings->background / mean_shape * exp(level * step);
    for (int bin = 0; step > 0 && bin <= PROFILE_BINS; bin++) {
        const double inverse_d = 2 * (bin + 0.5) / PROFILE_BINS / settings->typed.wavelength;
        const double shape =
            solvent_shape(settings, inverse_d) + ice_shape(settings, inverse_d) * mean_shape;
        level_of_bin[bin] = (uint8_t)fmin(round(log(shape) / step), JF_SIM_LEVELS - 1);
    }
}

static void map_levels(const jf_geometry *geometry, const uint8_t *level_of_bin, uint8_t *level_of)
{
    for (uint32_t y = 0; y < geometry->height; y++)
        for (uint32_t x = 0; x < geometry->width; x++) {
            const jf_vec3 position =
                jf_pixel_to_ray(geometry, x + 0.5, y + 0.5, JF_AT_SURFACE).position;
            const double cosine = jf_dot(position, geometry->beam) / jf_length(position);
            *level_of++ = level_of_bin[(int)(sqrt(fabs(1 - cosine) / 2) * PROFILE_BINS)];
        }
}

bool jf_sim_spread_background(jf_simulator *simulator, jf_error *error)
{
    const jf_geometry *geometry = &simulator->header.model.geometry;
    jf_sim_background *background = &simulator->background;
    uint8_t level_of_bin[PROFILE_BINS + 1] = {0};
    background->level_of = jf_allocate((size_t)geometry->width * geometry->height, 1, error);
    if (!background->level_of)
        return false;
    simulator->arm_x = cos(simulator->settings.arm_angle * JF_DEGREE);
    simulator->arm_y = sin(simulator->settings.arm_angle * JF_DEGREE);
    quantise_profile(simulator, level_of_bin);
    map_levels(geometry, level_of_bin, background->level_of);
    if (background->means[JF_SIM_LEVELS - 1] > JF_POISSON_TABLE_MOST)
        return true;
    background->tables = jf_allocate(JF_SIM_LEVELS, sizeof *background->tables, error);
    for (int level = 0; background->tables && level < JF_SIM_LEVELS; level++)
        jf_poisson_table_fill(&background->tables[level], background->means[level]);
    return background->tables != NULL;
}

bool jf_simulator_in_shadow(const jf_simulator *simulator, uint32_t x, uint32_t y)
{
    const jf_sim_settings *settings = &simulator->settings;
    const double dx = x + 0.5 - settings->typed.beam_x, dy = y + 0.5 - settings->typed.beam_y;
    const double along = dx * simulator->arm_x + dy * simulator->arm_y;
    const double across = dy * simulator->arm_x - dx * simulator->arm_y;
    return settings->stop_radius > 0 &&
           (dx * dx + dy * dy < settings->stop_radius * settings->stop_radius ||
            (along > 0 && fabs(across) < settings->arm_width / 2));
}

double jf_simulator_background(const jf_simulator *simulator, uint32_t x, uint32_t y)
{
    const jf_sim_background *background = &simulator->background;
    const double share =
        jf_simulator_in_shadow(simulator, x, y) ? simulator->settings.stop_leak : 1;
    return share *
           background->means[background->level_of[(size_t)y * simulator->header.mask.width + x]];
}
