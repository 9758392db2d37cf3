/* A frame reduced to the maxima of square blocks of pixels, so that its spots survive. */
#ifndef JF_STAGES_REDUCTION_H
#define JF_STAGES_REDUCTION_H

#include "base/base.h"

enum { JF_MAX_PREVIEW_SIDE = 1024 };

/* Of the working image, in which a masked pixel is JF_ERROR_VALUE and a saturated one
 * JF_SATURATED_VALUE. So `lowest` tells if any pixel is masked, and `highest` if all are. */
typedef struct jf_block {
    int32_t lowest, highest;
} jf_block;

/* All zeros is no preview. The last column and row of blocks may be narrower. */
typedef struct jf_reduction {
    uint32_t binning, columns, rows;
} jf_reduction;

/* The finest with at most `side` blocks a side. */
static inline jf_reduction jf_reduction_of(uint32_t width, uint32_t height, uint32_t side)
{
    const uint32_t binning = (JF_MAX(width, height) - 1) / side + 1;
    const jf_reduction reduction = {binning, (width - 1) / binning + 1, (height - 1) / binning + 1};
    return reduction;
}

JF_SHARED jf_block jf_empty_block(void)
{
    const jf_block block = {INT32_MAX, INT32_MIN};
    return block;
}

JF_SHARED void jf_widen_block(jf_block *block, int32_t lowest, int32_t highest)
{
    block->lowest = JF_MIN(block->lowest, lowest);
    block->highest = JF_MAX(block->highest, highest);
}

#endif
