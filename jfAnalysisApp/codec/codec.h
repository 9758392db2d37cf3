/* Compressed frames, in the forms that NDArrays carry. Every length in the data is checked. */
#ifndef JF_CODEC_CODEC_H
#define JF_CODEC_CODEC_H

#include "base/pool.h"

typedef enum jf_codec {
    JF_CODEC_NONE,
    JF_CODEC_BSLZ4,
    JF_CODEC_LZ4,
    JF_CODEC_LZ4HDF5,
    JF_CODEC_BLOSC,
    JF_CODEC_ZLIB
} jf_codec;

enum {
    /* An NDArray's bslz4 blocks decode to this many bytes, save the last. */
    JF_BSLZ4_BLOCK_BYTES = 8192,
    /* LZ4's bound on what they encode to. */
    JF_BSLZ4_LONGEST = JF_BSLZ4_BLOCK_BYTES + JF_BSLZ4_BLOCK_BYTES / 255 + 16,
    /* Before each block, its length, big-endian. */
    JF_BLOCK_PREFIX_BYTES = 4,
    /* An lz4hdf5 payload, and a bitshuffle-LZ4 chunk in HDF5, begin with two big-endian sizes: the
     * decoded bytes of the whole (64 bits) and of a block (32 bits). */
    JF_CHUNK_HEADER_BYTES = 12
};

typedef struct jf_chunk_header {
    uint64_t bytes;
    uint32_t block_bytes;
} jf_chunk_header;

JF_BEGIN_C

/* Refuses an unknown codec, or one that this build lacks, by name. */
bool jf_codec_from_name(const char *name, jf_codec *codec, jf_error *error);
const char *jf_codec_name(jf_codec codec);

/* Decodes a frame's payload to exactly width · height pixels. Spare bytes after the payload are
 * allowed, save for lz4, whose end only its length marks. `pool` may be NULL. */
bool jf_decode(const jf_frame *frame, jf_codec codec, void *pixels, jf_pool *pool, jf_error *error);

/* Whether one LZ4 block decodes to exactly `bytes`. */
bool jf_lz4_inflate(const uint8_t *block, size_t length, void *out, size_t bytes);

size_t jf_bslz4_block_count(size_t pixel_count, size_t pixel_size);
/* Whether a bslz4 frame's blocks, and the pixels that follow them, lie inside its payload. */
bool jf_bslz4_check_chain(const jf_frame *frame, jf_error *error);
/* As jf_decode, for the other block sizes that HDF5 files may hold. */
bool jf_bslz4_decode(const jf_frame *frame, size_t block_bytes, void *pixels, jf_pool *pool,
                     jf_error *error);

/* The most bytes that jf_bslz4_encode writes. */
size_t jf_bslz4_bound(size_t pixel_count, size_t pixel_size);
/* Encodes pixels as an NDArray's bslz4 payload, and returns its length. */
size_t jf_bslz4_encode(const void *pixels, size_t pixel_count, size_t pixel_size, void *payload);

JF_END_C

JF_SHARED uint32_t jf_load_big_endian(const uint8_t *bytes)
{
    return (uint32_t)bytes[0] << 24 | (uint32_t)bytes[1] << 16 | (uint32_t)bytes[2] << 8 | bytes[3];
}

/* Where the block at `at` ends, or 0 if none can begin there. */
JF_SHARED size_t jf_bslz4_block_end(const uint8_t *payload, size_t at, size_t bytes, size_t longest)
{
    const size_t data = at + JF_BLOCK_PREFIX_BYTES;
    const size_t length = data <= bytes ? jf_load_big_endian(payload + at) : 0;
    return length > 0 && length <= longest && data + length <= bytes ? data + length : 0;
}

static inline void jf_store_big_endian(uint8_t *bytes, uint32_t value)
{
    for (int i = 0; i < 4; i++)
        bytes[i] = (uint8_t)(value >> (24 - 8 * i));
}

static inline jf_chunk_header jf_load_chunk_header(const uint8_t *bytes)
{
    const jf_chunk_header header = {(uint64_t)jf_load_big_endian(bytes) << 32 |
                                        jf_load_big_endian(bytes + 4),
                                    jf_load_big_endian(bytes + 8)};
    return header;
}

#endif
