/* How far a lattice's spots lie from their predictions. */
#ifndef JF_REFINE_DEVIATION_H
#define JF_REFINE_DEVIATION_H

#include "refine/joiner.h"

/* What the refined models make of one spot. */
typedef struct jf_placed_spot {
    jf_miller miller;
    double x, y, z; /* pixels and frames, of its reflection; NaN if it has none */
} jf_placed_spot;

typedef struct jf_deviation {
    size_t spots;
    size_t sharp;   /* those within a pixel */
    size_t counted; /* those within Tukey's fences in x, y and z */
    jf_vec3 rms;    /* of those, in pixels and frames */
} jf_deviation;

/* The spots' angles are in frames. */
bool jf_find_deviation(const jf_joined *spots, const jf_placed_spot *placed, size_t count,
                       int lattice, jf_deviation *deviation, jf_error *error);

#endif
