/* How intensities fall with resolution in a stretch of a rotation, and so how far the B factor has
 * risen since the first stretch.
 *
 * Less crystal in the beam weakens all shells alike, and damage the outer ones most. An anisotropic
 * crystal's B changes as it turns, but not along the rotation axis, so the two directions are
 * measured apart. Each shell is cut into thin rings, so that those with ice can be left out. */
#ifndef JF_FEATURES_RUNS_ROTATION_RELATIVE_B_H
#define JF_FEATURES_RUNS_ROTATION_RELATIVE_B_H

#include "features/runs/rotation/levels.h"
#include "features/runs/rotation/rim_shadows.h"
#include "features/runs/rotation/sides.h"

enum { JF_RINGS_A_SHELL = 8, JF_B_RINGS = JF_B_SHELLS * JF_RINGS_A_SHELL };

/* The terms of a fall of log intensity: one at all resolutions, and three parts of B in Å². The
 * skew makes two opposite quarters of the detector weaker than the others. */
enum { JF_THINNING, JF_B_SKEW, JF_B_ALONG, JF_B_ACROSS, JF_B_TERMS };

/* One sector of a ring, with the one opposite. */
typedef struct jf_b_arc {
    jf_levels past, open;
    jf_levels second_side; /* kept out of `open` until the stretch ends */
    jf_sides sides;
    jf_area_set areas;         /* in which its spots have lain */
    bool is_left_out;          /* of the cells, with its ring or for a shadow */
    double levers[JF_B_TERMS]; /* the fall for each unit of a term, summed over all the spots */
} jf_b_arc;

typedef struct jf_b_ring {
    double reflections, on_ice; /* of all stretches */
    jf_b_arc arcs[JF_B_SECTORS];
} jf_b_ring;

/* Start from zeros, and add to `frames` and `shaded`. */
typedef struct jf_relative_b {
    double frames, reflections; /* of the open stretch */
    jf_area_set shaded;
    bool has_past;
    double latest[JF_B_TERMS]; /* the last stretch against the first */
    jf_b_ring rings[JF_B_RINGS];
    /* The sectors of the shells, without their ice and with mean levers; and their spots' floor. */
    jf_b_arc cells[JF_B_CELLS];
    int floor;
    jf_fair_part parts[JF_B_CELLS]; /* of the open stretch */
    int hidden_cells; /* the outermost, beyond the edge of one that has moved on both sides */
    float past_frames[JF_B_CELLS][JF_LEVELS];
} jf_relative_b;

typedef struct jf_b_rise {
    double along, across; /* Å² */
    double aa, ac, cc;    /* the inverse of their covariance; zeros if they are not known */
    double bias;          /* of either, at the most, from the change of volume, with its sign */
} jf_b_rise;

void jf_relative_b_add(jf_relative_b *shells, const jf_sighting *sighting);
/* Measures the open stretch, and adds it to the past. */
jf_b_rise jf_relative_b_end_stretch(jf_relative_b *shells);

#endif
