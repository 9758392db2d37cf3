/* How well a segment's model follows the crystal on its frames, in stretches of under half a
 * degree. The knots of its path are too far apart for a crystal that lurches. */
#ifndef JF_REFINE_STEADINESS_H
#define JF_REFINE_STEADINESS_H

#include "model/crystal_path.h"

enum { JF_STRETCHES_A_KNOT = 8 };

typedef struct jf_steadiness {
    int64_t first, width; /* frames */
    int count;
    float errors[JF_STRETCHES_A_KNOT * JF_MAX_KNOTS];
} jf_steadiness;

/* Of the crystal's rate of turning, as a share of the scan's. It is infinite on a frame that is of
 * no use. The frame must be one of the segment's. */
static inline double jf_rate_error_on(const jf_steadiness *own, int64_t frame)
{
    return own->errors[(frame - own->first) / own->width];
}

#endif
