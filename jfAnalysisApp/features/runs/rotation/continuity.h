/* Notices, with no indexing, that a crystal has jumped. As it turns, a steady share of each frame's
 * spots go on from the frame before; across a jump next to none do. A slip against the rotation
 * brings reflections back, so as many may go on as ever, but not in quite the same places. Where a
 * lattice is given, the share that lie on its predictions shows a slow slip too. */
#ifndef JF_FEATURES_RUNS_ROTATION_CONTINUITY_H
#define JF_FEATURES_RUNS_ROTATION_CONTINUITY_H

#include "features/runs/rotation/sighting.h"

/* A share of spots over the pairs of frames so far, the latest weighing most. */
typedef struct jf_usual_share {
    double pairs, weights, shares;
    double scatter_weights, squares; /* of each share less the usual one before it */
} jf_usual_share;

typedef struct jf_overlap {
    double spots, going_on, staying; /* of the open frame */
    double spots_before;             /* of the last, as if all had been in view */
    jf_usual_share go_on, stay;      /* of all spots; of those that go on */
} jf_overlap;

typedef struct jf_matches {
    double spots, matched;
} jf_matches;

typedef enum jf_break { JF_UNBROKEN, JF_PATTERN_JUMPS, JF_LEAVES_PREDICTIONS } jf_break;

/* Start from zeros. */
typedef struct jf_continuity {
    jf_overlap all, clear;    /* of ice, whose grains may jump by themselves */
    jf_matches first, latest; /* two batches of spots */
    double view;              /* of the last frame */
} jf_continuity;

void jf_continuity_add(jf_continuity *continuity, const jf_sighting *sighting);
/* `follows` if the frame began where the last one ended. `view` is the share of it that was looked
 * at. */
jf_break jf_continuity_end_frame(jf_continuity *continuity, bool follows, double view);

#endif
