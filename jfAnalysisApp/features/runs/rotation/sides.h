/* Finds a shadow that has moved, as a goniometer's does, in one sector and the one opposite.
 *
 * By Friedel's law the two get as many reflections, and decay weakens them alike. A shadow takes
 * those of one, from some shell outwards, and the other then shows how many are missing. */
#ifndef JF_FEATURES_RUNS_ROTATION_SIDES_H
#define JF_FEATURES_RUNS_ROTATION_SIDES_H

#include "features/runs/rotation/levels.h"

/* Reflections on the two sides of the beam. */
typedef struct jf_sides {
    uint32_t open[2];
    uint32_t usual[2]; /* of the earlier stretches in which no shadow had moved */
} jf_sides;

typedef struct jf_moved_shadow {
    int first;       /* shell that it covers or has left; past the last one if there is none */
    double exposure; /* of those shells, over the usual */
} jf_moved_shadow;

/* `shells` run from the beam outwards. */
jf_moved_shadow jf_sides_find_shadow(const jf_sides *shells, int count);
/* For one that has covered or left both sides. Unlike decay it has an edge: there are as many
 * reflections as ever within, and next to none beyond. Returns the first ring that it may touch, or
 * `count` if there is none. */
int jf_find_shadow_edge(const jf_yield *rings, int count);

#endif
