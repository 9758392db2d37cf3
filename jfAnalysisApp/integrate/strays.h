/* A sweep's spots beside its predictions. Those that none explains, as of ice or another crystal,
 * become neighbours. If far fewer are explained than usual, the model does not hold on that frame.
 */
#ifndef JF_INTEGRATE_STRAYS_H
#define JF_INTEGRATE_STRAYS_H

#include "integrate/shoeboxes.h"

/* Of the spots that are not on ice. */
typedef struct jf_spot_tally {
    double spots, explained;
} jf_spot_tally;

/* To the predictions, after which there is room for every spot. */
jf_spot_tally jf_add_strays(jf_shoeboxes *boxes, const jf_integrate_plan *plan,
                            const jf_spot *spots, size_t spot_count);

/* Start from zeros. */
typedef struct jf_usual_frame {
    jf_spot_tally tally;
    double background, frames;
    double dim_frames; /* in a row, up to the latest */
} jf_usual_frame;

typedef enum jf_frame_verdict {
    JF_FRAME_HOLDS,
    JF_FRAME_IS_DARK,
    JF_FRAME_MISSES,
    JF_FRAME_VERDICTS
} jf_frame_verdict;

/* The frame also counts towards the usual one. */
jf_frame_verdict jf_judge_frame(jf_usual_frame *usual, jf_spot_tally tally, double background);

#endif
