/* The strip finder's way from a frame to a back end's event: it checks the frame, decodes it, and
 * matches it with the calibration and the channel table. */
#ifndef JF_PIPELINE_INPUTS_STRIP_INPUT_H
#define JF_PIPELINE_INPUTS_STRIP_INPUT_H

#include "pipeline/inputs/strip_finder.h"
#include "stages/strips/backend.h"

/* Start from zeros. */
typedef struct jf_strip_input {
    jf_strip_calibration calibration;
    jf_strip_layout implied; /* by the frames, while there is no calibration */
    uint64_t layout_version;
    jf_strip_table fixed; /* its channels are NULL if there is none */
    jf_buffer fixed_channels;
    jf_buffer decoded, placed; /* from jf_pinned_malloc */
    /* Of the latest frame. */
    uint32_t width, height; /* 0 unless it was dense */
    bool shape_fits;
    jf_strip_wiring wiring; /* empty unless it was packed */
    uint32_t dropped;       /* channels that the back end does not see */
} jf_strip_input;

bool jf_strip_check_shape(const jf_frame *frame, bool packed, jf_error *error);
void jf_strip_input_free(jf_strip_input *input);
bool jf_strip_input_swap_calibration(jf_strip_input *input, jf_strip_calibration *calibration,
                                     jf_error *error);
bool jf_strip_input_use_table(jf_strip_input *input, const jf_strip_table *table, jf_error *error);
/* Fills in all of the event but its rule. */
jf_frame_status jf_strip_input_take(jf_strip_input *input, const jf_strip_request *request,
                                    jf_pool *pool, jf_strip_event *event, jf_error *error);

#endif
