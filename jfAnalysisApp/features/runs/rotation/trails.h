/* Follows spots from frame to frame by their places, so that a reflection counts once however
 * finely it is sliced, and a cluster of hot pixels not at all. */
#ifndef JF_FEATURES_RUNS_ROTATION_TRAILS_H
#define JF_FEATURES_RUNS_ROTATION_TRAILS_H

#include "base/base.h"

enum { JF_TRAIL_BITS = 12, JF_TRAILS_A_BUCKET = 4 };

typedef enum jf_trail_step {
    JF_TRAIL_FIXED,    /* it has been there since the first frame */
    JF_TRAIL_STAYS,    /* from the frame before, at the very same place */
    JF_TRAIL_SHIFTS,   /* from the frame before, a little way off */
    JF_TRAIL_FLICKERS, /* from the one before that */
    JF_TRAIL_RETURNS,  /* a new reflection, where an earlier one was */
    JF_TRAIL_BEGINS
} jf_trail_step;

/* By field, so that its trails are all tried at once. */
typedef struct jf_trail_bucket {
    float x[JF_TRAILS_A_BUCKET], y[JF_TRAILS_A_BUCKET];
    uint32_t last[JF_TRAILS_A_BUCKET], first[JF_TRAILS_A_BUCKET]; /* frames; 0 if it is free */
    float counts[JF_TRAILS_A_BUCKET];
} jf_trail_bucket;

/* Start from zeros. In a full bucket, the trail that was seen longest ago is forgotten. */
typedef struct jf_trails {
    uint32_t frame; /* raise it before each frame's spots */
    jf_trail_bucket buckets[1 << JF_TRAIL_BITS];
} jf_trails;

jf_trail_step jf_trails_follow(jf_trails *trails, const jf_spot *spot);

#endif
