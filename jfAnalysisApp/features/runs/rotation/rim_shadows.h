/* Thin shadows on opposite sides of the frame take too few spots to show their edge, but enough to
 * raise B. They darken the background too, as decay does not. */
#ifndef JF_FEATURES_RUNS_ROTATION_RIM_SHADOWS_H
#define JF_FEATURES_RUNS_ROTATION_RIM_SHADOWS_H

#include "stages/samples.h"

typedef struct jf_area_light {
    int64_t counts[JF_AREAS], pixels[JF_AREAS];
} jf_area_light;

/* Start from zeros. */
typedef struct jf_rim_shadows {
    bool has_first;
    jf_area_light first, open; /* wedges */
} jf_rim_shadows;

void jf_rim_shadows_add(jf_rim_shadows *own, const jf_moments areas[JF_AREAS]);
/* Returns whether such shadows have come since the first wedge. */
bool jf_rim_shadows_end_wedge(jf_rim_shadows *own);

#endif
