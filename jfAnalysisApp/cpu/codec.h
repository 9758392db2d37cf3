/* Compressed frames, in the forms that NDArrays carry. Every length in the data is checked. */
#ifndef JF_CPU_CODEC_H
#define JF_CPU_CODEC_H

#include "core/pool.h"

typedef enum jf_codec {
    JF_CODEC_NONE,
    JF_CODEC_BSLZ4,
    JF_CODEC_LZ4,
    JF_CODEC_LZ4HDF5,
    JF_CODEC_BLOSC
} jf_codec;

/* An NDArray's bslz4 blocks decode to this many bytes, save the last. */
enum { JF_BSLZ4_BLOCK_BYTES = 8192 };

JF_BEGIN_C

/* Refuses an unknown codec, or one that this build lacks, by name. */
bool jf_codec_from_name(const char *name, jf_codec *codec, jf_error *error);

/* Decodes a frame's payload to exactly width · height pixels. Spare bytes after the payload are
 * allowed. `pool` may be NULL. */
bool jf_decode(const jf_frame *frame, jf_codec codec, void *pixels, jf_pool *pool, jf_error *error);

/* The most bytes that jf_bslz4_encode writes. */
size_t jf_bslz4_bound(size_t pixel_count, size_t pixel_size);
/* Encodes pixels as an NDArray's bslz4 payload, and returns its length. */
size_t jf_bslz4_encode(const void *pixels, size_t pixel_count, size_t pixel_size, void *payload);

JF_END_C

#endif
