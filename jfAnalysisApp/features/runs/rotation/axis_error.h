/* Tells a slip from an error of the geometry.
 *
 * If the rotation axis is not quite where it is said to be, a crystal that sits still seems to turn
 * on its mount: by up to twice that error, round a circle that closes after a whole turn. Errors of
 * the detector's place do the same. So the circle is fitted to the turns up to each earlier angle,
 * and a slip is a departure from one of those circles. */
#ifndef JF_FEATURES_RUNS_ROTATION_AXIS_ERROR_H
#define JF_FEATURES_RUNS_ROTATION_AXIS_ERROR_H

#include "model/geometry.h"

enum { JF_KEPT_TURNS = 96 };

/* Vectors are as the crystal sees them. */
typedef struct jf_seen_turn {
    double angle; /* degrees of the scan */
    jf_vec3 arm;  /* a unit vector across the axis, which stands still in the laboratory */
    jf_vec3 turn; /* degrees since the first lattice */
} jf_seen_turn;

/* Start from zeros. */
typedef struct jf_axis_error {
    int count;
    jf_seen_turn turns[JF_KEPT_TURNS]; /* the first, some degrees apart */
} jf_axis_error;

void jf_axis_error_add(jf_axis_error *error, const jf_seen_turn *seen);
/* The degrees of that turn that no such error explains. */
double jf_turn_beyond_error(const jf_axis_error *error, const jf_seen_turn *seen, jf_vec3 axis);

#endif
