/* The azimuthal profile: which bin of q each pixel lies in, and the results of a frame's sums. */
#ifndef JF_STAGES_PROFILE_H
#define JF_STAGES_PROFILE_H

#include "stages/samples.h"

enum { JF_MAX_PROFILE_BINS = 4000, JF_UNIT_WEIGHT = 1 << 15 };

/* All that a map depends on. */
typedef struct jf_profile_layout {
    jf_ring_layout place; /* its rings' width and centre play no part */
    jf_profile_settings settings;
    double polarisation;
    jf_vec3 polarisation_normal;
} jf_profile_layout;

typedef struct jf_profile_map {
    jf_profile_layout layout;
    int32_t serial;         /* its owner's, to tell it from the map before */
    uint32_t bins;          /* 0 with no geometry, and then there are only the samples */
    double least_q, step_q; /* 1/Å */
    uint32_t pitch;         /* pixels a row of the next two, padded as a bitmap's are */
    uint16_t *bin_of;       /* `bins` for a pixel in none */
    uint16_t *weights;      /* corrections, of which JF_UNIT_WEIGHT is 1; NULL if there are none */
    jf_samples samples;
} jf_profile_map;

/* Over a bin's valid pixels. With no corrections each weighs 1. */
typedef struct jf_bin_sums {
    int64_t counts, weight;
} jf_bin_sums;

/* Mean counts in equal bins of q, in 1/Å; an empty bin is NaN. */
typedef struct jf_profile {
    const float *values;
    uint32_t bins;          /* 0 if there is no profile */
    double first_q, step_q; /* the middle of the first bin, and a bin's width */
} jf_profile;

typedef struct jf_pixel_figures {
    jf_profile profile;
    double background, ice_score, unreadable;
    const jf_moments *areas; /* the first JF_AREAS samples */
} jf_pixel_figures;

/* Spots need the samples even with no profile: only those tell an outage from a blank. */
static inline bool jf_needs_samples(const jf_config *config)
{
    return config->profile.enable || config->spots.enable;
}

JF_BEGIN_C

/* Refuses a range of q that is upside down. */
bool jf_profile_check(const jf_profile_settings *settings, jf_error *error);
jf_profile_layout jf_profile_layout_of(const jf_config *config, jf_window window);
bool jf_profile_map_serves(const jf_profile_map *map, const jf_profile_layout *layout);

jf_profile_map *jf_profile_map_create(const jf_profile_layout *layout, jf_pool *pool,
                                      jf_error *error);
void jf_profile_map_destroy(jf_profile_map *map);

/* `values` is room for the profile. */
jf_pixel_figures jf_pixel_figures_of(const jf_profile_map *map, const jf_bin_sums *bins,
                                     const jf_moments *samples, double gain, float *values);

JF_END_C

#endif
