/* The mean of many frames, and the background that each part of it should have. */
#ifndef JF_PIPELINE_DEFECTS_MEAN_IMAGE_H
#define JF_PIPELINE_DEFECTS_MEAN_IMAGE_H

#include "stages/tiles.h"

/* All zeros is none. */
typedef struct jf_mean_image {
    jf_window window;
    jf_tiling grid;
    uint64_t frames;
    jf_tile *tiles;
    uint32_t *ring_of; /* for each tile */
    uint32_t rings;
    double ring_width; /* pixels */
} jf_mean_image;

/* Counts a pixel and frame, by ring. */
typedef struct jf_ring_levels {
    double *expected;    /* with no shadow */
    uint32_t stop_rings; /* the innermost, which lie in a beam stop's disc */
} jf_ring_levels;

JF_BEGIN_C

/* With empty tiles. */
bool jf_mean_image_create(jf_mean_image *image, const jf_rings *rings, jf_error *error);
void jf_mean_image_free(jf_mean_image *image);
/* The caller frees `expected`. */
bool jf_ring_levels_measure(jf_ring_levels *levels, const jf_mean_image *image, jf_error *error);

JF_END_C

/* Whether a tile holds more than background: a spot or a hot pixel. */
static inline bool jf_tile_is_bright(jf_tile tile, double level)
{
    const double expected = level * tile.seen;
    return tile.counts > 1.5 * expected + 4 * sqrt(expected) + 3;
}

#endif
