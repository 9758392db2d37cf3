/* Thin shadows on opposite sides of the frame take too few spots to show their edge, but enough to
 * raise B. They darken the background too, as decay does not, and so show where they lie. */
#ifndef JF_FEATURES_RUNS_ROTATION_RIM_SHADOWS_H
#define JF_FEATURES_RUNS_ROTATION_RIM_SHADOWS_H

#include "stages/samples.h"

typedef struct jf_area_light {
    int64_t counts[JF_AREAS], pixels[JF_AREAS];
} jf_area_light;

typedef struct jf_area_set {
    uint64_t bits[JF_AREAS / 64];
} jf_area_set;

static inline void jf_area_set_add(jf_area_set *own, int area)
{
    own->bits[area / 64] |= UINT64_C(1) << area % 64;
}

static inline bool jf_area_sets_meet(const jf_area_set *one, const jf_area_set *other)
{
    uint64_t shared = 0;
    for (size_t i = 0; i < JF_COUNT(one->bits); i++)
        shared |= one->bits[i] & other->bits[i];
    return shared != 0;
}

/* Start from zeros. */
typedef struct jf_rim_shadows {
    bool has_first;
    jf_area_light first, open; /* wedges */
} jf_rim_shadows;

void jf_rim_shadows_add(jf_rim_shadows *own, const jf_moments areas[JF_AREAS]);
/* Adds to `shaded` the areas where such shadows have come or gone since the first wedge. */
void jf_rim_shadows_end_wedge(jf_rim_shadows *own, jf_area_set *shaded);

#endif
