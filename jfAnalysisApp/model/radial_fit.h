/* Finds the centre about which a smooth pattern, such as a frame's background, is round. */
#ifndef JF_MODEL_RADIAL_FIT_H
#define JF_MODEL_RADIAL_FIT_H

#include "model/ice_rings.h"

enum { JF_MOST_PATCHES = 256 };

/* The root of the mean count of some pixels, whose error is the same at any level. */
typedef struct jf_patch {
    jf_plane_point at;
    float level, pixels;
} jf_patch;

typedef struct jf_patches {
    int count;
    jf_patch all[JF_MOST_PATCHES];
} jf_patches;

typedef struct jf_radial_fit {
    bool is_round; /* if not, the rest is zeros */
    jf_plane_point centre;
    double odds; /* the logarithm of those for it, against the plane's origin */
} jf_radial_fit;

jf_radial_fit jf_fit_radial_pattern(const jf_patches *patches);
/* Whether the fit of these patches may follow a shadow's edge: their brighter half does not bear
 * its centre out. */
bool jf_may_follow_a_shadow(const jf_patches *patches, jf_radial_fit fit);

#endif
