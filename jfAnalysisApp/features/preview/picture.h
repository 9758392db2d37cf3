/* The preview of one frame: its reduced pixels, with its own spots, predictions and mask drawn in.
 */
#ifndef JF_FEATURES_PREVIEW_PICTURE_H
#define JF_FEATURES_PREVIEW_PICTURE_H

#include "pipeline/result.h"

typedef struct jf_preview_settings {
    int32_t enable, size;
    double rate, white;
    int32_t shows_spots, shows_predicted, shows_mask;
} jf_preview_settings;

typedef struct jf_preview_state {
    int32_t side, columns, rows, binning;
    int32_t frame_id, spots, predicted;
    double white;
} jf_preview_state;

/* The values of a picture. Those up to the first are counts. */
enum {
    JF_INK_FULL = 250,
    JF_INK_OUTSIDE,
    JF_INK_MASKED,
    JF_INK_PREDICTED,
    JF_INK_SPOT,
    JF_INK_SATURATED
};

/* Start from zeros, and free both buffers. */
typedef struct jf_preview {
    jf_preview_state state;
    jf_buffer inks, counts;
} jf_preview;

/* For a result that has blocks. False with no memory. */
bool jf_preview_paint(jf_preview *preview, const jf_preview_settings *settings,
                      const jf_result *result, jf_error *error);

#endif
