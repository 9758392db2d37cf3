/* Finds ice in spots: they crowd on circles whose radii are in the ratios of its rings. A stream's
 * finder remembers where it found them, since a frame with few grains can only confirm that. */
#ifndef JF_MODEL_ICE_FINDER_H
#define JF_MODEL_ICE_FINDER_H

#include "model/ring_scan.h"

enum { JF_POOL_SLOTS = 1024, JF_MOST_SPARSE_SPOTS = 64 };

/* The spots of several frames, each of which has too few to be searched alone. Start from zeros. */
typedef struct jf_spot_pool {
    jf_points points;
    bool is_taken[JF_POOL_SLOTS];
} jf_spot_pool;

/* Start from zeros. */
typedef struct jf_ice_finder {
    jf_beam_plane plane; /* the rest starts again when it moves */
    jf_comb comb;
    jf_cones found; /* its distance is 0 until then */
    uint32_t frames;
    bool has_searched; /* the first search has no earlier frame to help it */
    int32_t alert;     /* frames for which it looks closely, since one had ice */
    int32_t debt;      /* frames that must come to pay for the searches so far */
    double false_lead; /* that led to no ice; it fades */
    jf_spot_pool pool;
} jf_ice_finder;

/* For the next frame of a stream. */
jf_ice jf_find_ice(jf_ice_finder *finder, const jf_beam_plane *plane, const jf_spot *spots,
                   int32_t count);
/* For points on their own. They are searched only if a glance gives cause. */
jf_ice jf_find_ice_among(const jf_points *points, const jf_beam_plane *plane);
/* Whether spots show ice where another frame's was found. */
jf_ice jf_confirm_ice(const jf_ice *known, const jf_spot *spots, int32_t count);

void jf_pool_spot(jf_spot_pool *pool, jf_plane_point point);
/* It always searches. */
jf_ice jf_find_pooled_ice(const jf_spot_pool *pool, const jf_beam_plane *plane);

#endif
