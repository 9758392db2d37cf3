/* What is in the beam on each frame: how much of which crystal, how damaged, and how much ice. */
#include "model/ice.h"
#include "sim/internal.h"

#define POORER_B_FACTOR 10.0 /* Å² that the second crystal of a grid has above the first */
#define ICE_SPREAD 4e-4      /* 1/Å²: half the width of a ring of ice spots */
#define STRAY_ICE_SHARE 0.05
#define STRAY_ICE_SPREAD 0.01

enum { HIGHEST_INDEX = 1000 };

/* The beam in a grid scan, in cells. */
typedef struct grid_position {
    int scan;
    double x, y;
} grid_position;

static grid_position grid_position_of(const jf_sim_grid *grid, uint32_t index)
{
    const int32_t first_cells = grid->columns * grid->rows[0];
    int32_t cell = (int32_t)(index % (uint32_t)(first_cells + grid->columns * grid->rows[1]));
    const int scan = cell >= first_cells;
    cell -= scan * first_cells;
    const int32_t length = grid->by_columns ? grid->rows[scan] : grid->columns;
    const int32_t line = cell / length;
    const int32_t along = grid->snake && line % 2 ? length - 1 - cell % length : cell % length;
    return grid->by_columns ? (grid_position){scan, line + 0.5, along + 0.5}
                            : (grid_position){scan, along + 0.5, line + 0.5};
}

/* From 1 through the middle of a body to 0 at its edge. */
static double share_in_beam(const jf_sim_grid *grid, const jf_sim_body *body, grid_position beam)
{
    const double turn = grid->angle * JF_DEGREE, middle = grid->rows[1] / 2.0;
    const double row = beam.scan ? middle + (body->y - grid->rows[0] / 2.0) * cos(turn) +
                                       (body->z - middle) * sin(turn)
                                 : body->y;
    const double distance = hypot(beam.x - body->x, beam.y - row);
    return distance < body->radius ? 1 - pow(distance / body->radius, 2) : 0;
}

/* Euler angles about z, y and z, drawn so that all orientations are equally likely. */
static jf_vec3 oriented(jf_vec3 v, jf_random random)
{
    v = jf_rotate(v, jf_vec(0, 0, 1), 2 * JF_PI * jf_random_uniform(&random));
    v = jf_rotate(v, jf_vec(0, 1, 0), acos(2 * jf_random_uniform(&random) - 1));
    return jf_rotate(v, jf_vec(0, 0, 1), 2 * JF_PI * jf_random_uniform(&random));
}

/* The cell in the orientation that a stream of chance gives it. */
static jf_lattice oriented_cell(const jf_simulator *simulator, jf_random random)
{
    const jf_lattice *cell = &simulator->cell;
    return (jf_lattice){oriented(cell->a, random), oriented(cell->b, random),
                        oriented(cell->c, random), cell->centring};
}

static jf_lattice turned(jf_lattice lattice, double degrees)
{
    const jf_vec3 axis = {1, 0, 0};
    const double turn = degrees * JF_DEGREE;
    return (jf_lattice){jf_rotate(lattice.a, axis, turn), jf_rotate(lattice.b, axis, turn),
                        jf_rotate(lattice.c, axis, turn), lattice.centring};
}

static int grid_samples(const jf_simulator *simulator, uint32_t index, jf_sim_sample *samples)
{
    const jf_sim_grid *grid = &simulator->settings.grid;
    const grid_position beam = grid_position_of(grid, index);
    int count = 0;
    for (uint32_t i = 0; i < JF_COUNT(grid->crystals); i++) {
        const jf_random random = jf_sim_stream_of(simulator, JF_STREAM_ORIENTATION, i);
        const double volume =
            share_in_beam(grid, &grid->crystals[i], beam) * (i ? grid->second_strength : 1);
        if (volume > 0)
            samples[count++] =
                (jf_sim_sample){turned(oriented_cell(simulator, random), beam.scan * grid->angle),
                                volume, simulator->settings.b_factor + i * POORER_B_FACTOR};
    }
    return count;
}

/* The beam's path through a flat ellipse, over the longest. */
static double plate_share(const jf_sim_settings *settings, uint32_t index)
{
    const double angle = settings->scan_start + (index + 0.5) * settings->scan_step;
    const double sine = sin((angle - settings->plate_angle) * JF_DEGREE);
    return 1 / sqrt(1 + (settings->plate_ratio * settings->plate_ratio - 1) * sine * sine);
}

static double drift_share(const jf_sim_settings *settings, uint32_t index)
{
    if (settings->drift_frames == 0)
        return 1;
    const double gone = fmax((double)index - settings->drift_start, 0) / settings->drift_frames;
    return gone < 1 ? (1 + cos(JF_PI * gone)) / 2 : 0;
}

bool jf_simulator_laser(const jf_simulator *simulator, uint32_t index)
{
    const uint32_t period = (uint32_t)simulator->settings.laser_period;
    return period > 0 && index / period % 2 == 0;
}

int jf_sim_samples(const jf_simulator *simulator, uint32_t index,
                   jf_sim_sample samples[JF_SIM_MOST_SAMPLES])
{
    const jf_sim_settings *settings = &simulator->settings;
    if (settings->mode == JF_SIM_GRID)
        return grid_samples(simulator, index, samples);
    const bool serial = settings->mode == JF_SIM_SERIAL;
    jf_random random = jf_sim_stream_of(simulator, JF_STREAM_ORIENTATION, serial ? index : 0);
    const double luck = jf_random_uniform(&random);
    const double chance = jf_simulator_laser(simulator, index) ? settings->laser_hit_fraction
                                                               : settings->hit_fraction;
    /* Frame 0 is a hit if any is, so that the header has a lattice. */
    if (settings->mode == JF_SIM_BLANK || (serial && (index ? luck : 0) >= chance))
        return 0;
    samples[0] = (jf_sim_sample){oriented_cell(simulator, random),
                                 plate_share(settings, index) * drift_share(settings, index),
                                 settings->b_factor +
                                     settings->decay_rate * index * fabs(settings->scan_step)};
    return samples[0].volume > 0;
}

/* False if the grain's ray misses the detector. */
static bool place_ice_spot(const jf_simulator *simulator, jf_random *random, jf_true_spot *spot)
{
    const jf_geometry *geometry = &simulator->header.model.geometry;
    const double ring = jf_ice_inverse_d_squared((int)jf_random_below(random, JF_ICE_RINGS));
    const double spread =
        jf_random_uniform(random) < STRAY_ICE_SHARE ? STRAY_ICE_SPREAD : ICE_SPREAD;
    spot->d = 1 / sqrt(ring + spread * (2 * jf_random_uniform(random) - 1));
    const double two_theta = 2 * asin(geometry->wavelength / (2 * spot->d));
    const jf_vec3 across = jf_unit(jf_cross(geometry->beam, jf_vec(0, 1, 0)));
    const jf_vec3 ray = jf_rotate(jf_rotate(geometry->beam, across, two_theta), geometry->beam,
                                  2 * JF_PI * jf_random_uniform(random));
    return jf_sim_place_spot(simulator, ray, spot);
}

bool jf_sim_scatter_ice(const jf_simulator *simulator, uint32_t index, jf_sim_spots *spots,
                        jf_error *error)
{
    const jf_sim_settings *settings = &simulator->settings;
    const jf_sim_grid *grid = &settings->grid;
    if (settings->mode != JF_SIM_GRID)
        return true;
    jf_random random = jf_sim_stream_of(simulator, JF_STREAM_ICE, index);
    const long grains =
        lround(grid->ice_spots * share_in_beam(grid, &grid->ice, grid_position_of(grid, index)));
    for (long i = 0; i < grains; i++) {
        jf_true_spot spot = {.phi = settings->scan_start,
                             .partiality = 1,
                             .intensity = settings->extra_counts,
                             .counts = settings->extra_counts};
        if (place_ice_spot(simulator, &random, &spot) && !jf_sim_append_spot(spots, &spot, error))
            return false;
    }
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
