/* The crystal: its cell, and its lattice on each frame. */
#include "sim/internal.h"

enum { HIGHEST_INDEX = 1000 };

static bool build_cell(const jf_sim_settings *settings, jf_lattice *cell, jf_error *error)
{
    const double gamma = settings->gamma * JF_DEGREE;
    const double x = cos(settings->beta * JF_DEGREE);
    const double y = (cos(settings->alpha * JF_DEGREE) - x * cos(gamma)) / sin(gamma);
    *cell = (jf_lattice){.a = {settings->a, 0, 0},
                         .b = jf_scale(jf_vec(cos(gamma), sin(gamma), 0), settings->b),
                         .c = jf_scale(jf_vec(x, y, sqrt(1 - x * x - y * y)), settings->c),
                         .centring = settings->centring};
    return jf_lattice_check(cell, error) ||
           jf_fail(error, "no cell has the angles %g, %g and %g degrees", settings->alpha,
                   settings->beta, settings->gamma);
}

bool jf_sim_grow_crystal(jf_simulator *simulator, jf_error *error)
{
    const jf_sim_settings *settings = &simulator->settings;
    jf_model *model = &simulator->header.model;
    const double longest = fmax(settings->a, fmax(settings->b, settings->c));
    if (longest / settings->d_min > HIGHEST_INDEX)
        return jf_fail(error, "a %g A axis to DMin=%g has indices past the limit of %d", longest,
                       settings->d_min, HIGHEST_INDEX);
    if (!build_cell(settings, &simulator->cell, error))
        return false;
    model->has_lattice = jf_simulator_lattice(simulator, 0, &model->lattice);
    return true;
}

bool jf_simulator_lattice(const jf_simulator *simulator, uint32_t index, jf_lattice *lattice)
{
    jf_sim_sample samples[JF_SIM_MOST_SAMPLES];
    if (jf_sim_samples(simulator, index, samples) == 0)
        return false;
    *lattice = samples[0].lattice;
    return true;
}
