/* What the simulator's files share. */
#ifndef JF_SIM_INTERNAL_H
#define JF_SIM_INTERNAL_H

#include "model/gemmi.h"
#include "sim/random.h"
#include "sim/simulator.h"

#define JF_SIM_COMPACT_WIDTH                                                                       \
    0.5 /* pixels: the standard deviation of a spot that is no reflection */

/* Rows for the fields of a file's type own_settings. */
#define SETTING(label, type, field, text, value, ...)                                              \
    {                                                                                              \
        .name = (label), .role = JF_SETTING, .kind = (type),                                       \
        .offset = offsetof(own_settings, field), .description = (text), .initial = (value),        \
        __VA_ARGS__                                                                                \
    }
#define REAL(label, field, text, value, from, to, measure)                                         \
    SETTING(label, JF_REAL, field, text, value, .least = (from), .most = (to), .unit = (measure))
#define WHOLE(label, field, text, value, from, to)                                                 \
    SETTING(label, JF_INTEGER, field, text, value, .least = (from), .most = (to))
#define CHOICE(label, field, text, value, list)                                                    \
    SETTING(label, JF_CHOICE, field, text, value, .choices = (list))

typedef enum jf_sim_mode {
    JF_SIM_ROTATION,
    JF_SIM_SERIAL,
    JF_SIM_STILL,
    JF_SIM_BLANK,
    JF_SIM_GRID
} jf_sim_mode;

/* Which reflections a pseudo-translation weakens: those that a centring of the same number forbids,
 * or those with one odd index. */
typedef enum jf_sim_weak_class {
    JF_SIM_ODD_H = JF_CENTRING_R + 1,
    JF_SIM_ODD_K,
    JF_SIM_ODD_L
} jf_sim_weak_class;

/* Each use of chance has its own stream, so that changing one setting leaves the rest alone. */
typedef enum jf_sim_stream {
    JF_STREAM_ORIENTATION,
    JF_STREAM_INTENSITY,
    JF_STREAM_DEFECTS,
    JF_STREAM_EXTRA_SPOTS,
    JF_STREAM_COUNTS,
    JF_STREAM_ICE,
    JF_STREAM_SLIP,
    JF_STREAM_TEXTURE
} jf_sim_stream;

enum {
    JF_SIM_LEVELS = 256,    /* of background */
    JF_SIM_WIDEST_SPOT = 3, /* pixels, as a standard deviation */
    JF_SIM_MODULE_WIDTH = 1028,
    JF_SIM_MODULE_HEIGHT = 512,
    JF_SIM_GAP_WIDTH = 12,
    JF_SIM_GAP_HEIGHT = 38
};

/* A ball in a grid scan, in cells. */
typedef struct jf_sim_body {
    double x, y, z, radius;
} jf_sim_body;

typedef struct jf_sim_grid {
    int32_t columns, rows[2];
    int32_t by_columns, snake;
    double angle;
    jf_sim_body crystals[2], ice;
    double second_strength, second_b_factor, second_smear;
    int32_t ice_spots;
} jf_sim_grid;

/* Some frames in a row. */
typedef struct jf_sim_stretch {
    int32_t start, frames;
} jf_sim_stretch;

typedef struct jf_sim_header_errors {
    double distance, wavelength; /* per cent */
    double beam_x, beam_y, tilt;
} jf_sim_header_errors;

/* The parameter table says what each field means. */
typedef struct jf_sim_settings {
    int32_t mode, frames, seed;
    double scan_start, scan_step, hit_fraction;
    int32_t detector, width, height, gaps, type, saturation, overflows_to_ones;
    double pixel_noise, divergence, bandwidth;
    int32_t sensor_material;
    jf_typed_geometry typed;
    jf_sim_header_errors header_errors;
    double a, b, c, alpha, beta, gamma;
    int32_t centring;
    double d_min, mosaicity, intensity, b_factor, anisotropy, spot_width, smear;
    double spot_tail, mosaicity_ratio, absorption, anomalous;
    char space_group[JF_TEXT_SIZE], intensity_file[JF_TEXT_SIZE];
    int32_t crystals, weak_class;
    double crystal_ratio, weak_share;
    double background, solvent_ring, ice_strength, ice_texture;
    int32_t ice_rings, ice_grains;
    double stop_radius, arm_width, arm_angle, stop_leak;
    int32_t hot, dead, errors, intermittent;
    double hot_counts;
    int32_t extra_spots;
    double extra_counts;
    int32_t hot_clusters;
    jf_sim_grid grid;
    double decay_rate, plate_ratio, plate_angle;
    jf_sim_stretch drift, thin, slip, outage;
    double drift_share, thin_share, slip_angle;
    int32_t jump_frame, outage_top, outage_rows;
    int32_t laser_period;
    double laser_hit_fraction;
} jf_sim_settings;

typedef struct jf_sim_background {
    uint8_t *level_of; /* for each pixel */
    double means[JF_SIM_LEVELS];
    jf_poisson_table *tables; /* for each level; NULL if the means are too high for tables */
} jf_sim_background;

/* The squares of a grid that are free of gaps and defects, each with room for one extra spot. */
typedef struct jf_sim_squares {
    uint32_t side;     /* pixels */
    uint32_t *corners; /* the index of each one's first pixel */
    uint32_t count;
} jf_sim_squares;

/* A set of equivalents in IntensityFile. */
typedef struct jf_sim_listed {
    int64_t key;
    double intensity; /* in units of Intensity */
    double inverse_d;
} jf_sim_listed;

typedef struct jf_sim_structure {
    jf_space_group *group; /* NULL if only Friedel's law holds */
    jf_sim_listed *listed; /* by key; NULL if intensities are left to chance */
    size_t listed_count;
} jf_sim_structure;

struct jf_simulator {
    jf_sim_settings settings;
    jf_model model;
    jf_header header;
    jf_projection projection;
    jf_lattice cell; /* before it is oriented */
    jf_sim_structure structure;
    jf_sim_background background;
    double arm_x, arm_y; /* the beam stop's arm runs this way */
    jf_true_defect *defects;
    size_t defect_count;
    jf_sim_squares squares;
};

typedef struct jf_sim_spots {
    jf_buffer buffer; /* of jf_true_spot */
    size_t count;
} jf_sim_spots;

/* One crystal as one frame sees it. */
typedef struct jf_sim_sample {
    jf_lattice lattice;
    double volume;   /* in the beam, as a factor on Intensity */
    double b_factor; /* Å² */
    double smear;    /* degrees */
} jf_sim_sample;

/* Also fills in the values that were left to be chosen. */
bool jf_sim_read_settings(const char *text, jf_sim_settings *settings, jf_error *error);

/* In this order, once the geometry and mask stand. The first puts the cell and centring that go
 * with IntensityFile and SpaceGroup into the settings. */
bool jf_sim_build_structure(jf_simulator *simulator, jf_error *error);
bool jf_sim_grow_crystal(jf_simulator *simulator, jf_error *error);
bool jf_sim_spread_background(jf_simulator *simulator, jf_error *error);
bool jf_sim_plant(jf_simulator *simulator, jf_error *error);

void jf_sim_structure_free(jf_sim_structure *structure);
/* Whether the crystal has this reflection, and for one that it has, jf_true_spot's `reference`. */
bool jf_sim_scatters(const jf_simulator *simulator, const jf_true_spot *spot);
double jf_sim_reference_intensity(const jf_simulator *simulator, const jf_true_spot *spot);

/* The crystals in the beam on a frame, and how many there are. */
int jf_sim_samples(const jf_simulator *simulator, uint32_t index,
                   jf_sim_sample samples[JF_SIM_MOST_CRYSTALS]);
/* How much of a grid scan's ice patch is in the beam, from 0 to 1. */
double jf_sim_ice_patch_share(const jf_simulator *simulator, uint32_t index);

/* The height of the powder rings at 1/d, in Backgrounds. */
double jf_sim_ice_height(const jf_sim_settings *settings, double inverse_d);
/* The factor on it at an azimuth, in radians. Its mean is 1. */
double jf_sim_ice_texture(const jf_simulator *simulator, double inverse_d, double azimuth);
bool jf_sim_scatter_ice(const jf_simulator *simulator, uint32_t index, jf_sim_spots *spots,
                        jf_error *error);

/* Gives a reflection that has its place and smear the rest of its shape. */
void jf_sim_shape_spot(const jf_simulator *simulator, jf_vec3 ray, jf_true_spot *spot);
bool jf_sim_diffract(const jf_simulator *simulator, uint32_t index, jf_sim_spots *spots,
                     jf_error *error);
bool jf_sim_scatter_extra_spots(const jf_simulator *simulator, uint32_t index, jf_sim_spots *spots,
                                jf_error *error);

static inline jf_random jf_sim_stream_of(const jf_simulator *simulator, jf_sim_stream stream,
                                         uint32_t index)
{
    const jf_random seed = {(uint64_t)simulator->settings.seed};
    return jf_random_branch(jf_random_branch(seed, stream), index);
}

static inline bool jf_sim_append_spot(jf_sim_spots *spots, const jf_true_spot *spot,
                                      jf_error *error)
{
    if (!jf_buffer_reserve(&spots->buffer, (spots->count + 1) * sizeof *spot, error))
        return false;
    ((jf_true_spot *)spots->buffer.data)[spots->count++] = *spot;
    return true;
}

/* A spot that is no reflection, and is recorded whole. */
static inline void jf_sim_set_counts(jf_true_spot *spot, double counts)
{
    spot->partiality = spot->scale = spot->absorption = 1;
    spot->counts = spot->intensity = spot->reference = counts;
}

/* Sets the spot's place; false if the ray misses the detector. */
static inline bool jf_sim_place_spot(const jf_simulator *simulator, jf_vec3 ray, jf_true_spot *spot)
{
    const jf_geometry *geometry = &simulator->model.geometry;
    jf_impact at;
    if (!jf_ray_to_pixel(geometry, &simulator->projection, ray, &at))
        return false;
    spot->x = at.x, spot->y = at.y;
    return jf_window_holds((jf_window){0, 0, geometry->width, geometry->height}, at.x, at.y);
}

/* A Gaussian of height 1. */
static inline double jf_sim_bump(double at, double position, double width)
{
    const double sigmas = (at - position) / width;
    return exp(-sigmas * sigmas / 2);
}

/* The share of a Gaussian about 0 that lies between two points, given in standard deviations. */
static inline double jf_sim_gaussian_share(double from, double to)
{
    return (erf(to * M_SQRT1_2) - erf(from * M_SQRT1_2)) / 2;
}

#endif
