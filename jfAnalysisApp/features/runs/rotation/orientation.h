/* Holds the lattices that indexing finds against the one that the rotation began with. */
#ifndef JF_FEATURES_RUNS_ROTATION_ORIENTATION_H
#define JF_FEATURES_RUNS_ROTATION_ORIENTATION_H

#include "features/runs/rotation/axis_error.h"
#include "features/runs/rotation/sighting.h"

/* The lattices of one wedge. */
typedef struct jf_wedge_lattices {
    const jf_crystal *crystals;
    int count;
    jf_vec3 beam, axis;
    double angle; /* degrees */
    double twist; /* radians by which the detector was refined about the beam */
} jf_wedge_lattices;

/* A lattice as one wedge showed it. */
typedef struct jf_pose {
    jf_basis axes; /* reduced */
    jf_vec3 beam;  /* as the crystal saw it then */
    double twist;
} jf_pose;

/* Start from zeros. */
typedef struct jf_orientation {
    int32_t version;
    double angle; /* of the latest solution */
    jf_pose first, latest;
    bool has_first, is_near_first; /* the second, of the latest solution */
    int steady;                    /* solutions in a row that agree with the one before */
    double twists, solutions;      /* sums */
    double turns[2];               /* degrees of the last two from the first */
    jf_axis_error axis_error;
    double beyond; /* the most degrees that it has left unexplained */
    bool trusts_axis;
    double doubted; /* the most degrees that it has turned by while the axis was not trusted */
    /* Of renewals: the one that the axis is judged from. */
    jf_pose origin;
    double origin_angle;
    int witnesses; /* in a row, that bear it out */
    /* Of whole wedges. */
    double rate;           /* of the turn between the last two */
    int rates, departures; /* all, and those that an axis far out would not give */
} jf_orientation;

/* Both return the degrees by which the crystal is sure to have turned on its mount. They are
 * infinite for another crystal. The first takes every frame of a rotation that is being indexed,
 * and the second whole wedges that share no spots. */
double jf_orientation_follow(jf_orientation *orientation, const jf_view *view,
                             const jf_result *result);
double jf_orientation_add_wedge(jf_orientation *orientation, const jf_wedge_lattices *lattices);

#endif
