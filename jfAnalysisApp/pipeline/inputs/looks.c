#include "pipeline/inputs/looks.h"

enum { SAMPLED_PIXELS = 1 << 18, LOOK_PERIOD = 1024 };

bool jf_looks_end_at(const jf_looks *looks, const jf_frame *frame, bool outlast)
{
    return (frame->first && !frame->repeat && !outlast) || frame->type != looks->type ||
           frame->width != looks->width || frame->height != looks->height;
}

bool jf_look_is_due(jf_looks *looks)
{
    const uint64_t frame = looks->frames++;
    return frame % LOOK_PERIOD == 0 ||
           (frame < LOOK_PERIOD && (frame & (frame - 1)) == 0 && frame % 3 == 1);
}

size_t jf_look_step(const jf_frame *frame)
{
    return (size_t)frame->width * frame->height / SAMPLED_PIXELS + 1;
}

bool jf_decode_for_look(jf_frame *frame, jf_codec codec, jf_pool *pool, jf_buffer *room,
                        jf_error *error)
{
    jf_error ignored;
    if (codec == JF_CODEC_NONE)
        return true;
    if (!jf_buffer_reserve(room, jf_pixel_size(frame->type) * frame->width * frame->height, error))
        return false;
    frame->data = jf_decode(frame, codec, room->data, pool, &ignored) ? room->data : NULL;
    return true;
}
