/* Which ring and sector around the beam each pixel of a frame lies in. */
#ifndef JF_STAGES_RINGS_H
#define JF_STAGES_RINGS_H

#include "base/pool.h"
#include "stages/config.h"

enum { JF_SECTORS = 16, JF_MIN_RING_PIXELS = 64, JF_MIN_CELL_PIXELS = 16 };

/* All that a ring map depends on. */
typedef struct jf_ring_layout {
    jf_window window;
    double ring_width;
    bool has_geometry;
    jf_geometry geometry;
    double centre_x, centre_y; /* detector pixels; used with no geometry */
} jf_ring_layout;

/* A cell is ring · JF_SECTORS + sector, with rings counted from the frame's innermost. */
typedef struct jf_rings {
    jf_ring_layout layout;
    uint32_t count;
    uint32_t longest;     /* pixels in the largest ring */
    uint32_t *cell_of;    /* for each pixel, in row order */
    uint32_t *order;      /* every pixel's index, sorted by cell */
    uint32_t *cell_start; /* where each cell begins in `order`, and where the last one ends */
} jf_rings;

JF_BEGIN_C

jf_ring_layout jf_ring_layout_of(const jf_config *config, jf_window window);
/* The most that any part of the rings moves from one layout to the other, in pixels: 0 if they are
 * the same, infinite if they differ in more than position. */
double jf_ring_shift(const jf_ring_layout *from, const jf_ring_layout *to);

jf_rings *jf_rings_create(const jf_ring_layout *layout, jf_pool *pool, jf_error *error);
void jf_rings_destroy(jf_rings *rings);

JF_END_C

#endif
