/* Holds the rings of ice against a sample of spots, and fits them to it. */
#ifndef JF_MODEL_RING_FIT_H
#define JF_MODEL_RING_FIT_H

#include "model/ice_rings.h"

/* As a ratio: how far a geometry's distance and wavelength may each be out. */
#define JF_MOST_GEOMETRY_ERROR 1.17

typedef struct jf_ring_fit {
    jf_cones cones;
    uint32_t rings;     /* a bit for each on which points crowd */
    int on;             /* points in the bands of all */
    double equal_rings; /* how many equally full ones would share those as evenly */
    double evidence;    /* the logarithm of the odds against that being chance, for given cones */
    double odds;        /* the same, allowing for the search that found them */
} jf_ring_fit;

jf_ring_fit jf_try_cones(const jf_points *points, jf_cones cones);
/* The cones nearby that suit the points best. */
jf_ring_fit jf_fit_cones(const jf_points *points, jf_cones cones, const jf_beam_plane *plane);

#endif
