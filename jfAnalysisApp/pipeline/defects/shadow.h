/* The shadow of the beam stop and its arm. docs/metrics.md gives the method. */
#ifndef JF_PIPELINE_DEFECTS_SHADOW_H
#define JF_PIPELINE_DEFECTS_SHADOW_H

#include "pipeline/defects/defect_verdicts.h"

/* The mean of many frames. All zeros is none. */
typedef struct jf_mean_image {
    jf_window window;
    jf_tiling grid;
    uint64_t frames;
    jf_tile *tiles;
    uint32_t *ring_of; /* for each tile */
    uint32_t rings;
    double ring_width; /* pixels */
} jf_mean_image;

/* All zeros is none. */
typedef struct jf_shadow {
    jf_window window;
    jf_learnt_mask mask;
    uint64_t frames;
    bool is_too_dark; /* around the beam, for a shadow to show */
} jf_shadow;

JF_BEGIN_C

/* With empty tiles. */
bool jf_mean_image_create(jf_mean_image *image, const jf_rings *rings, jf_error *error);
void jf_mean_image_free(jf_mean_image *image);

/* Finding nothing is no error. */
bool jf_shadow_find(jf_shadow *shadow, const jf_mean_image *image, jf_error *error);
bool jf_shadow_copy(jf_shadow *copy, const jf_shadow *shadow, jf_error *error);
void jf_shadow_free(jf_shadow *shadow);
/* Sets JF_MASK_USER, as far as the mask reaches. */
void jf_shadow_mark_mask(const jf_shadow *shadow, jf_mask *mask);

JF_END_C

#endif
