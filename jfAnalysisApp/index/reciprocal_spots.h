/* A request's peaks as points of reciprocal space, and choices among them. */
#ifndef JF_INDEX_RECIPROCAL_SPOTS_H
#define JF_INDEX_RECIPROCAL_SPOTS_H

#include "index/indexer.h"

typedef struct jf_reciprocal_spot {
    double x, y;         /* mm along the panel, with parallax taken off */
    double cosine, sine; /* of the scan's angle */
    jf_vec3 q;           /* 1/Å, turned back to angle 0, by the request's geometry */
    double length;
    const jf_peak *peak;
    bool is_ice; /* it lies on an ice ring, and so do too many others */
    bool is_taken, is_chosen;
} jf_reciprocal_spot;

/* Start from zeros. */
typedef struct jf_reciprocal_spots {
    jf_reciprocal_spot *all; /* by rising length; peaks with no finite place are left out */
    size_t count;
    size_t open; /* neither ice nor taken by a lattice */
    jf_buffer memory, ranks, spare;
} jf_reciprocal_spots;

/* By rising length. */
typedef struct jf_chosen {
    const jf_reciprocal_spot **spots;
    size_t count;
} jf_chosen;

bool jf_reciprocal_spots_read(jf_reciprocal_spots *spots, const jf_index_request *request,
                              jf_error *error);
void jf_reciprocal_spots_free(jf_reciprocal_spots *spots);
jf_reciprocal_spot jf_reciprocal_spot_of(const jf_model *model, const jf_peak *peak);
/* The same for several, and faster. */
void jf_make_reciprocal_spots(const jf_model *model, const jf_peak *peaks, size_t count,
                              jf_reciprocal_spot *spots);

/* The `limit` strongest open spots that are no longer than `reach` and lie within `degrees` of the
 * scan's earliest. `chosen->spots` must have room for them. */
void jf_choose_strongest(jf_reciprocal_spots *spots, double reach, double degrees, size_t limit,
                         jf_chosen *chosen);
/* The length of the open spot with this many shorter ones; of the last if there are fewer. */
double jf_reach_of(const jf_reciprocal_spots *spots, size_t shorter);

static inline bool jf_turns(const jf_model *model)
{
    return model->scan.step != 0;
}

static inline double jf_wavelength_of(const jf_peak *peak, const jf_geometry *geometry)
{
    return peak->wavelength > 0 ? peak->wavelength : geometry->wavelength;
}

static inline bool jf_is_open_spot(const jf_reciprocal_spot *spot)
{
    return !spot->is_ice && !spot->is_taken;
}

/* From the laboratory as it is when the spot is seen, to the crystal at angle 0. */
static inline jf_vec3 jf_turn_back(const jf_model *model, const jf_reciprocal_spot *spot, jf_vec3 v)
{
    if (!jf_turns(model))
        return v;
    const jf_vec3 in_plane =
        jf_add_scaled(jf_scale(v, spot->cosine), jf_cross(model->axis, v), -spot->sine);
    return jf_add_scaled(in_plane, model->axis, jf_dot(model->axis, v) * (1 - spot->cosine));
}

#endif
