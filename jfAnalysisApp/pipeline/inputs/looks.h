/* The host's rare looks at a collection's pixels, which tell what kind of counts they are. */
#ifndef JF_PIPELINE_INPUTS_LOOKS_H
#define JF_PIPELINE_INPUTS_LOOKS_H

#include "codec/codec.h"

/* Frames 0, 1, 4, 16, 64 and 256, and then each 1024th. */
bool jf_look_is_due(uint64_t frame);
/* From one sampled row to the next. */
size_t jf_look_step(const jf_frame *frame);
/* Points the frame at its plain pixels, which may be put in `room`. They are NULL if it cannot be
 * decoded: the back end refuses such a frame, and says why. */
bool jf_decode_for_look(jf_frame *frame, jf_codec codec, jf_pool *pool, jf_buffer *room,
                        jf_error *error);

#endif
