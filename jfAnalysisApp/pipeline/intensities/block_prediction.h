/* Predicts a block of a segment's frames, as if it were one wide frame. */
#ifndef JF_PIPELINE_INTENSITIES_BLOCK_PREDICTION_H
#define JF_PIPELINE_INTENSITIES_BLOCK_PREDICTION_H

#include "integrate/passages.h"
#include "pipeline/intensities/kept_frame.h"

/* Start from zeros. */
typedef struct jf_block_prediction {
    jf_block_of_frames block;
    bool follows;   /* straight on a block that has taken the reflections centred within it */
    jf_buffer rows; /* the segment's own crystal's, and then those of any others in the beam */
    uint32_t own_count, count;
    jf_buffer scratch[JF_MAX_THREADS];
} jf_block_prediction;

/* `follows` is given, and `block` with its frames and rocking. `settings` has the resolution limit.
 */
bool jf_predict_block(jf_block_prediction *own, jf_pool *pool, const jf_segment *segment,
                      const jf_kept_frame *last, jf_predict_settings settings, jf_error *error);
/* Adds the other crystals' reflections on a frame to `count` sites, and returns the new count. */
uint32_t jf_add_other_crystals(const jf_block_prediction *own, int32_t frame, jf_site *sites,
                               uint32_t count);
void jf_block_prediction_free(jf_block_prediction *own);

#endif
