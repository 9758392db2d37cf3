/* Notices, with no indexing, that a crystal has jumped. As it turns, a steady share of each frame's
 * spots go on from the frame before; across a jump next to none do. A slip against the rotation
 * brings reflections back, so as many may go on as ever, but not in quite the same places. */
#ifndef JF_FEATURES_RUNS_ROTATION_CONTINUITY_H
#define JF_FEATURES_RUNS_ROTATION_CONTINUITY_H

#include "features/runs/rotation/sighting.h"

/* A share of spots over the pairs of frames so far, the latest weighing most. */
typedef struct jf_usual_share {
    double pairs, weights, shares;
    double scatter_weights, long_shares; /* over a longer past */
    double squares;                      /* likewise, of each share less the usual one before it */
} jf_usual_share;

typedef struct jf_overlap {
    double spots, going_on, staying; /* of the open frame */
    double spots_before;             /* of the last, as if all had been in view */
    jf_usual_share go_on, stay;      /* of all spots; of those that go on */
} jf_overlap;

/* Start from zeros. */
typedef struct jf_continuity {
    jf_overlap all, clear; /* of ice, whose grains may jump by themselves */
    double view;           /* of the last frame */
} jf_continuity;

void jf_continuity_add(jf_continuity *continuity, const jf_sighting *sighting);
/* `follows` if the frame began where the last one ended. `view` is the share of it that was looked
 * at. True if the pattern has jumped. */
bool jf_continuity_end_frame(jf_continuity *continuity, bool follows, double view);

#endif
