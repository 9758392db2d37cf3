/* Slides the rings of ice along a histogram of radii. Its bins are equal in the logarithm of the
 * radius, so that another distance is only a shift. */
#ifndef JF_MODEL_RING_SCAN_H
#define JF_MODEL_RING_SCAN_H

#include "model/ice_rings.h"

enum { JF_RADIAL_BINS = 1024 };

/* Radii are in units of the first ring's expected one. Start from zeros. */
typedef struct jf_radial_counts {
    int32_t bins[JF_RADIAL_BINS];
} jf_radial_counts;

/* The rings at one wavelength, in bins, and how far they may be shifted to either side. */
typedef struct jf_comb {
    int rings, most_shift;
    bool needs_first_rings;
    int first[JF_ALL_ICE_RINGS], end[JF_ALL_ICE_RINGS];
} jf_comb;

typedef struct jf_ring_match {
    float scale;      /* of the radii */
    float on, chance; /* the points on the rings, and those that their flanks lead one to expect */
    float sigmas;
} jf_ring_match;

/* The cones' scale may be out by the ratio `most_error`, which is 3 at most. */
jf_comb jf_comb_of(const jf_cones *cones, double most_error);
void jf_count_radius(jf_radial_counts *counts, float square_of_radius);
/* `unit` is the first ring's expected radius in pixels. */
void jf_count_radii(const jf_points *points, jf_plane_point centre, float unit,
                    jf_radial_counts *counts);
/* Makes each bin the count of all those before it, which jf_match_rings needs. */
void jf_accumulate(jf_radial_counts *counts);
/* Among very many points, a ring at the edge of a pattern stands out from its flanks. */
void jf_leave_out_edge(jf_comb *comb, const jf_radial_counts *within);
jf_ring_match jf_match_rings(const jf_radial_counts *within, const jf_comb *comb);

#endif
