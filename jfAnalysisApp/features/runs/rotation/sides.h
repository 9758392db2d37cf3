/* Finds shadows that have moved, as a goniometer's does.
 *
 * By Friedel's law a sector and the one opposite get as many reflections, and decay weakens them
 * alike. A shadow takes those of one, from some shell outwards, and only the other then counts. */
#ifndef JF_FEATURES_RUNS_ROTATION_SIDES_H
#define JF_FEATURES_RUNS_ROTATION_SIDES_H

#include "features/runs/rotation/levels.h"

/* Cells run through the sectors of one shell after another, from the beam outwards. The sectors go
 * half round the beam in order, and their second sides the rest of the way. */
enum { JF_B_SHELLS = 16, JF_B_SECTORS = 6, JF_B_CELLS = JF_B_SHELLS * JF_B_SECTORS };

typedef enum jf_side { JF_FIRST_SIDE, JF_SECOND_SIDE, JF_BOTH_SIDES } jf_side;

/* Reflections on the two sides of the beam. Start from zeros, and add to `open`. */
typedef struct jf_sides {
    float open[2];
    float lately[2]; /* of the earlier stretches, each of which counts less than the next */
    float usual[2];  /* of those in which no shadow had moved */
} jf_sides;

/* What of a cell can be held against its past. */
typedef struct jf_fair_part {
    jf_side side;
    double share; /* of the past's reflections, that it stands for */
} jf_fair_part;

void jf_sides_join(jf_sides *sides, const jf_sides *more);
void jf_sides_end_stretch(jf_sides *sides, bool is_usual);
void jf_find_fair_parts(const jf_sides cells[JF_B_CELLS], jf_fair_part parts[JF_B_CELLS]);
/* For a shadow that has covered or left both sides. Unlike decay it has an edge: there are as many
 * reflections as ever within, and next to none beyond. Returns the first ring that it may touch, or
 * `count` if there is none. */
int jf_find_shadow_edge(const jf_yield *rings, int count);

#endif
