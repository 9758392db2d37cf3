/* Finds the clusters of hot pixels that pass for spots in a grid scan. Such a spot is on the first
 * frame, and stays, small and steady, until the scan ends or learning masks it. A crystal's spots
 * fade as the beam moves on. */
#ifndef JF_FEATURES_RUNS_GRID_FIXED_SPOTS_H
#define JF_FEATURES_RUNS_GRID_FIXED_SPOTS_H

#include "features/runs/bragg.h"

enum { JF_MOST_FIXED_SPOTS = 1024, JF_MOST_MASK_CHANGES = 32 };

typedef struct jf_suspect {
    double x, y, intensity;
    int32_t last_seen;
} jf_suspect;

typedef struct jf_spot_sum {
    int32_t spots;
    double intensity;
} jf_spot_sum;

/* Start from zeros. Frames are numbered from 0 in the order in which they are added. */
typedef struct jf_fixed_spots {
    int32_t frames, mask_version, hot_pixels;
    jf_suspect suspects[JF_MOST_FIXED_SPOTS]; /* by y */
    jf_spot_sum suspected;
    struct {
        int32_t frame;
        jf_spot_sum sum;
    } masked[JF_MOST_MASK_CHANGES]; /* suspects that went with a change of the mask */
    int32_t mask_changes;
} jf_fixed_spots;

/* Returns the frame's number. */
int32_t jf_fixed_spots_add(jf_fixed_spots *fixed, const jf_bragg_settings *rule,
                           const jf_result *result);
/* Those of a frame's Bragg spots that were hot pixels, as far as is known by now. */
jf_spot_sum jf_fixed_spots_on(const jf_fixed_spots *fixed, int32_t frame);

#endif
