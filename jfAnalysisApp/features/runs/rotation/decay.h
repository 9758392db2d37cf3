/* The course of the B factor through a rotation, and whether it shows decay.
 *
 * A crystal that reaches only 3 Å gives a poor B from any one wedge, so a line is fitted to all. */
#ifndef JF_FEATURES_RUNS_ROTATION_DECAY_H
#define JF_FEATURES_RUNS_ROTATION_DECAY_H

#include "features/runs/rotation/relative_b.h"

enum { JF_DECAY_POINTS = 64 };

typedef struct jf_b_point {
    double angle, cosine, sine; /* degrees turned, and of twice that */
    jf_b_rise rise;
} jf_b_point;

/* Å² from the first point to the last. */
typedef struct jf_b_course {
    jf_level_estimate rise;
    double bias; /* that a change of volume could add to it */
} jf_b_course;

/* Start from zeros, and add to `shells`. */
typedef struct jf_decay {
    jf_relative_b shells;
    int wedges; /* in the open stretch */
    bool knows_angles;
    size_t count;
    jf_b_point points[JF_DECAY_POINTS];
    jf_b_course course, course_before; /* with the last point, and without it */
} jf_decay;

/* A stretch with too few reflections stays open for the next wedge. `angle` is the degrees turned
 * so far, which may be only a guess. */
void jf_decay_end_wedge(jf_decay *decay, double angle, bool knows_angles);
/* Å². It leaves out what comes of anisotropy, and is 0 while its error is over `limit`. */
double jf_decay_rise(const jf_decay *decay, double limit);
/* The same, but 0 unless it is well over its error. */
double jf_decay_likely_rise(const jf_decay *decay);
bool jf_decay_exceeds(const jf_decay *decay, double limit);

#endif
