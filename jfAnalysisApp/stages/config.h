/* Everything that decides a frame's result besides its pixels. The parameter table gives each
 * field's default, range and meaning. */
#ifndef JF_STAGES_CONFIG_H
#define JF_STAGES_CONFIG_H

#include "model/mask.h"
#include "model/shots.h"
#include "stages/events/events.h"
#include "stages/jungfrau/settings.h"
#include "stages/strips/strips.h"

typedef enum jf_backend_choice {
    JF_BACKEND_AUTO,
    JF_BACKEND_CPU,
    JF_BACKEND_GPU
} jf_backend_choice;

enum { JF_MAX_DEVICES = 16, JF_ON_CPU = -1 /* in place of a GPU's number */ };

typedef struct jf_engine_settings {
    int32_t backend; /* jf_backend_choice */
    int32_t threads; /* 0 chooses */
    int32_t device_count;
    int32_t devices[JF_MAX_DEVICES]; /* CUDA's numbers; none listed means device 0 */
    int32_t attempt; /* a new value starts the engine afresh, to try the GPU again */
} jf_engine_settings;

/* What the top two values of an unsigned type stand for. Under Auto the frames themselves tell, for
 * negative values too. */
typedef enum jf_marker_mode {
    JF_MARKERS_ERROR,
    JF_MARKERS_SATURATED,
    JF_MARKERS_COUNTS,
    JF_MARKERS_AUTO
} jf_marker_mode;

typedef enum jf_input_mode {
    JF_INPUT_PHOTONS,
    JF_INPUT_JUNGFRAU_RAW,
    JF_INPUT_STRIPS,
    JF_INPUT_PACKED_STRIPS,
    JF_INPUT_EVENTS
} jf_input_mode;

typedef struct jf_input_settings {
    int32_t trusted_min;
    bool has_trusted_min; /* a file states it, so even 0 is a bound */
    int32_t trusted_max;  /* 0 if none is given */
    int32_t markers;      /* jf_marker_mode */
    int32_t detector_width, detector_height;
    int32_t mode; /* jf_input_mode */
} jf_input_settings;

typedef struct jf_defect_settings {
    int32_t enable, frozen;
    int32_t apply_automatically, learns_repeats;
    int32_t min_frames, block_frames;
    double sigma, margin; /* lit: above level + sigma·noise + margin */
    double false_rate;
    int32_t well_spaced;
    int32_t patch_pixels;
    int32_t mask_intermittent, mask_patches;
} jf_defect_settings;

typedef enum jf_spot_algorithm {
    JF_LOCAL_BOX,
    JF_ADAPTIVE,
    JF_DISPERSION,
    JF_EXTENDED
} jf_spot_algorithm;

typedef struct jf_spot_settings {
    int32_t enable;
    int32_t algorithm;              /* jf_spot_algorithm */
    int32_t min_pixels, max_pixels; /* 0 is the algorithm's own default */
    int32_t max_spots;
    double max_offset;
    double d_min, d_max; /* Å; 0 is no limit */
    int32_t drop_ice;
    double ice_width; /* 1/Å² */
    /* LocalBox and Adaptive */
    int32_t box_width;
    double box_snr, adaptive_snr;
    int32_t photon_floor;
    double ring_sigma;
    /* Dispersion and Extended */
    int32_t kernel_half;
    double gain, sigma_background, sigma_strong, global_threshold;
    int32_t min_local;
} jf_spot_settings;

typedef struct jf_predict_settings {
    int32_t enable;
    double d_min;     /* Å; 0 reaches the corners of the frame */
    double mosaicity; /* degrees, a standard deviation */
    double sigmas, min_zeta, bandwidth;
    double domain_width; /* 1/Å */
    double polarisation; /* the fraction in the plane of the unit normal */
    jf_vec3 polarisation_normal;
    double air_mu; /* 1/mm */
    int32_t max_reflections;
    double match_radius; /* pixels */
} jf_predict_settings;

typedef struct jf_integrate_settings {
    int32_t enable;
    double radius;                     /* pixels, of the peak */
    double inner_radius, outer_radius; /* of its background */
    double min_separation;
    int32_t shells;
    bool fits_stills; /* a run may want their whole reflections */
} jf_integrate_settings;

typedef struct jf_profile_settings {
    int32_t enable, bins;
    double q_min, q_max; /* 1/Å; a q_max of 0 reaches the corners of the frame */
    int32_t solid_angle, polarisation;
} jf_profile_settings;

typedef enum jf_index_mode { JF_INDEX_OFF, JF_INDEX_KNOWN_CELL, JF_INDEX_ANY_CELL } jf_index_mode;

typedef struct jf_index_settings {
    int32_t mode; /* jf_index_mode */
    jf_unit_cell cell;
    int32_t centring;      /* jf_centring, of that cell */
    double cell_tolerance; /* per cent of a length, and degrees of an angle */
    double max_cell;       /* Å, the longest reduced axis that AnyCell looks for */
    double beam_tolerance; /* pixels by which the beam centre may be wrong; 0 holds the geometry */
    double tolerance;      /* of a spot's fractional indices */
    int32_t min_spots;
    double min_fraction;
    int32_t max_lattices;
    double wedge; /* degrees of a rotation whose spots are gathered */
    int32_t keeps_mosaicity;
    double beam_limit, distance_limit; /* pixels and per cent by which a suggestion may differ */
    bool feeds_prediction;
} jf_index_settings;

typedef struct jf_config {
    jf_engine_settings engine;
    jf_input_settings input;
    jf_defect_settings defects;
    jf_spot_settings spots;
    jf_index_settings index;
    jf_predict_settings predict;
    jf_integrate_settings integrate;
    jf_profile_settings profile;
    jf_jungfrau_settings jungfrau;
    jf_photon_settings photons;
    jf_strip_settings strips;
    jf_event_settings events;
    int32_t combines_events; /* of photons and clusters; event lists always are */
    jf_model model;
    bool doubts_geometry; /* it is a file's, and the driver contradicts it */
    double ring_width;    /* pixels */
    /* The rings' centre where there is no geometry; otherwise the middle of the frame. */
    bool has_centre;
    double centre_x, centre_y;
    double wavelength; /* Å, for raw frames where there is no geometry; or 0 */
    /* The user's mask, or NULL. It must live, unchanged, for as long as it is submitted under this
     * mask_version; another mask needs another version. */
    const jf_mask *mask;
    int32_t mask_version;
    jf_mask_changes mask_changes; /* for this frame; they live as the mask does */
    double mean_wavelength;       /* Å, if the geometry has one of this frame's own; else 0 */
    bool time_every_frame;        /* for benchmarks: GPU stages then run one after the other */
    bool hurried; /* the frame was queued, and must not wait for a rotation's indexing */
    bool begins_scan;
    int32_t preview_side; /* the most blocks a side to reduce this frame to; 0 for no preview */
} jf_config;

/* The geometry that a collection's frames share, though each may have its own wavelength. */
static inline jf_geometry jf_shared_geometry(const jf_config *config)
{
    jf_geometry geometry = config->model.geometry;
    if (config->mean_wavelength > 0)
        geometry.wavelength = config->mean_wavelength;
    return geometry;
}

static inline bool jf_takes_images(const jf_config *config)
{
    return config->input.mode == JF_INPUT_PHOTONS || config->input.mode == JF_INPUT_JUNGFRAU_RAW;
}

#endif
