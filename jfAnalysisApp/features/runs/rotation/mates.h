/* Notices, with no indexing, that a crystal has moved between two frames that are degrees apart.
 *
 * A reflection's Friedel mate is as strong, and diffracts at the opposite place about the beam,
 * after a turn that the place alone gives. Across a slip or a jump it does not. Unlike the spots
 * that go on from frame to frame, mates need no broad rocking curve, and they bridge lost frames.
 */
#ifndef JF_FEATURES_RUNS_ROTATION_MATES_H
#define JF_FEATURES_RUNS_ROTATION_MATES_H

#include "features/runs/rotation/sighting.h"

enum { JF_KEPT_LEADERS = 4096, JF_OFFSETS = 32, JF_KEPT_GAPS = 16 };

/* On a plane at a distance of 1 across the beam: along the rotation axis, and across it. */
typedef struct jf_flat_vector {
    float along, across;
} jf_flat_vector;

/* The first of a pair to diffract. */
typedef struct jf_leader {
    jf_flat_vector at;
    float angle, share; /* of its frame: the degrees turned, and as in its view */
} jf_leader;

/* An error in the beam centre gives the sums of all pairs one offset. So for a while may a row of
 * the lattice, but the true offset gets the most votes. */
typedef struct jf_offset {
    jf_flat_vector sum;
    size_t votes, last_try;
} jf_offset;

/* The angles of two frames, between which others were lost. */
typedef struct jf_scan_gap {
    float before, after;
} jf_scan_gap;

typedef struct jf_tries {
    double all, hits;
} jf_tries;

/* Start from zeros. */
typedef struct jf_mates {
    float angle, step, share; /* of the open frame; the step is 0 if that is of no use */
    float wavelength, pixel, leaders_a_degree;
    size_t count, followers, tries;     /* so far; the first is of leaders */
    jf_leader leaders[JF_KEPT_LEADERS]; /* a ring, by rising angle */
    jf_scan_gap gaps[JF_KEPT_GAPS];     /* the latest first */
    jf_offset offsets[JF_OFFSETS];
    float longest_met;    /* degrees between two mates that were found */
    int best;             /* of those */
    double evidence;      /* the logarithm of the odds that mates have gone missing */
    jf_tries usual, late; /* until the evidence was last 0, and since */
    float onset;          /* the angle then */
    jf_tries fresh;       /* those whose leaders came later still */
} jf_mates;

/* `angle` is the degrees turned in the run, and `step` has the sign of the rotation. */
void jf_mates_begin_frame(jf_mates *mates, const jf_view *view, double angle, double step);
void jf_mates_add(jf_mates *mates, const jf_sighting *sighting);
bool jf_mates_are_missing(const jf_mates *mates);

#endif
