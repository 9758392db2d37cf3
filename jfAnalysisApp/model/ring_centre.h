/* Finds the centre about which points lie on rings, of any radii. */
#ifndef JF_MODEL_RING_CENTRE_H
#define JF_MODEL_RING_CENTRE_H

#include "model/ice_rings.h"

/* Pairs of points at one distance from a centre, past those that chance makes. */
typedef struct jf_pairs {
    float excess, sigmas;
} jf_pairs;

typedef struct jf_centre {
    jf_plane_point point;
    float sigmas; /* of its pairs; 0 if there is none */
} jf_centre;

typedef struct jf_centre_search {
    float reach; /* from the origin */
    int tries, wanted;
    uint32_t seed;
} jf_centre_search;

/* The root of the mean square distance from the origin, in pixels. */
float jf_spread_of(const jf_points *points);
/* That of a ring among points of that spread, in pixels. */
float jf_ring_width(float spread);
jf_pairs jf_count_pairs(const jf_points *points, jf_plane_point centre, float width);
/* Gives those that are wanted, the best first. It needs two points. */
void jf_find_centres(const jf_points *points, jf_centre_search search, jf_centre *best);

#endif
