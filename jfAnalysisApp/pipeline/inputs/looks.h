/* The host's rare looks at a collection's pixels, which tell what kind of counts they are. */
#ifndef JF_PIPELINE_INPUTS_LOOKS_H
#define JF_PIPELINE_INPUTS_LOOKS_H

#include "codec/codec.h"

/* The frames of one kind in a collection. Start from zeros. */
typedef struct jf_looks {
    jf_pixel_type type;
    uint32_t width, height;
    uint64_t frames;
} jf_looks;

static inline jf_looks jf_looks_from(const jf_frame *first)
{
    return (jf_looks){first->type, first->width, first->height, 0};
}

/* Whether it is of another kind, or begins a collection that they are not to `outlast`. */
bool jf_looks_end_at(const jf_looks *looks, const jf_frame *frame, bool outlast);
/* Counts a frame. It is due if it is number 0, 1, 4, 16, 64 or 256, and then each 1024th. */
bool jf_look_is_due(jf_looks *looks);
/* From one sampled row to the next. */
size_t jf_look_step(const jf_frame *frame);
/* Points the frame at its plain pixels, which may be put in `room`. They are NULL if it cannot be
 * decoded: the back end refuses such a frame, and says why. */
bool jf_decode_for_look(jf_frame *frame, jf_codec codec, jf_pool *pool, jf_buffer *room,
                        jf_error *error);

#endif
