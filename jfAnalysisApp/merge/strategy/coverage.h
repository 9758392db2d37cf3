/* Where a detector records reflections: its window, less its gaps and masked pixels. */
#ifndef JF_MERGE_STRATEGY_COVERAGE_H
#define JF_MERGE_STRATEGY_COVERAGE_H

#include "model/geometry.h"
#include "model/mask.h"
#include "stages/reduction.h"

enum { JF_COVERAGE_SIDE = 512 };

/* It owns nothing, so it can be copied. All zeros is a detector of which nothing is known. */
typedef struct jf_coverage {
    jf_window window;
    uint32_t binning;                                        /* pixels along a block's side */
    uint32_t dead[JF_COVERAGE_SIDE * JF_COVERAGE_SIDE / 32]; /* a bit for each block */
} jf_coverage;

JF_BEGIN_C

/* From a frame of that window, reduced to any number of blocks. */
void jf_coverage_of_blocks(jf_coverage *coverage, jf_window window, jf_reduction reduction,
                           const jf_block *blocks);
/* Å at the detector's edge, or 0 if that is not known. The corners beyond never become complete. */
double jf_edge_resolution(const jf_geometry *geometry);

JF_END_C

static inline bool jf_covers(const jf_coverage *coverage, double x, double y)
{
    const jf_window window = coverage->window;
    return jf_window_holds(window, x, y) && !jf_bit(coverage->dead, JF_COVERAGE_SIDE / 32,
                                                    ((uint32_t)x - window.x) / coverage->binning,
                                                    ((uint32_t)y - window.y) / coverage->binning);
}

#endif
