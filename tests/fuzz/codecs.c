/* Compressed frames. An input is five bytes (codec, type, width, height, block), then a payload. */
#include <epicsUnitTest.h>
#include <lz4.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <zlib.h>
#ifdef JF_WITH_BLOSC
#include <blosc.h>
#endif

#include "codec/codec.h"
#include "fuzz/fuzz.h"

enum { CODECS = JF_CODEC_ZLIB + 1, MOST_ROWS = 32, FENCED_BYTES = 1 << 20, FENCE_BYTES = 1 << 20 };

typedef struct trial {
    jf_frame frame;
    jf_codec codec;
    size_t block_bytes; /* of bslz4, as in HDF5; 0 for an NDArray's */
    size_t pixels, decoded_bytes;
} trial;

/* LZ4 and Blosc are not built with ASan, so their buffers end where a page may not be touched. */
static uint8_t *fenced(size_t which, size_t bytes)
{
    static uint8_t *areas[2];
    if (!areas[which]) {
        areas[which] = mmap(NULL, FENCE_BYTES + FENCED_BYTES + FENCE_BYTES, PROT_NONE,
                            MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (areas[which] == MAP_FAILED ||
            mprotect(areas[which] + FENCE_BYTES, FENCED_BYTES, PROT_READ | PROT_WRITE) != 0)
            testAbort("cannot map a fenced buffer");
    }
    return areas[which] + FENCE_BYTES + FENCED_BYTES - bytes;
}

static trial take_trial(fuzz_input *input)
{
    trial own = {.codec = (jf_codec)(fuzz_take(input) % CODECS)};
    own.frame.type = (jf_pixel_type)(fuzz_take(input) % JF_PIXEL_TYPES);
    own.frame.width = fuzz_take(input);
    own.frame.height = fuzz_take(input) % MOST_ROWS;
    own.block_bytes = (size_t)fuzz_take(input) * 56;
    own.frame.bytes = input->size = JF_MIN(input->size, FENCED_BYTES);
    own.pixels = (size_t)own.frame.width * own.frame.height;
    own.decoded_bytes = own.pixels * jf_pixel_size(own.frame.type);
    return own;
}

static bool decode(trial own, const void *payload, void *pixels, jf_error *error)
{
    own.frame.data = payload;
    return own.codec == JF_CODEC_BSLZ4 && own.block_bytes
               ? jf_bslz4_decode(&own.frame, own.block_bytes, pixels, NULL, error)
               : jf_decode(&own.frame, own.codec, pixels, NULL, error);
}

static bool survives_encoding(trial own, const void *pixels)
{
    const size_t size = jf_pixel_size(own.frame.type);
    void *payload = fuzz_allocate(jf_bslz4_bound(own.pixels, size));
    void *again = fuzz_allocate(own.decoded_bytes);
    jf_error error;
    own.codec = JF_CODEC_BSLZ4, own.block_bytes = 0;
    own.frame.bytes = jf_bslz4_encode(pixels, own.pixels, size, payload);
    const bool same =
        decode(own, payload, again, &error) && memcmp(pixels, again, own.decoded_bytes) == 0;
    free(payload);
    free(again);
    return same;
}

static fuzz_verdict judge(trial own, const void *payload, void *pixels)
{
    jf_error error = {""};
    const bool decoded = decode(own, payload, pixels, &error);
    if (decoded != decode(own, memcpy(fenced(0, own.frame.bytes), payload, own.frame.bytes),
                          fenced(1, own.decoded_bytes), &error))
        return (fuzz_verdict){decoded, "the outcome depends on where the payload lies"};
    return decoded ? fuzz_accepted_if(survives_encoding(own, pixels), "encoding changes the pixels")
                   : fuzz_refused(&error);
}

static fuzz_verdict examine(fuzz_input input)
{
    const trial own = take_trial(&input);
    void *payload = fuzz_copy(input), *pixels = fuzz_allocate(own.decoded_bytes);
    const fuzz_verdict verdict = judge(own, payload, pixels);
    free(payload);
    free(pixels);
    return verdict;
}

static size_t encode_lz4hdf5(const char *pixels, size_t bytes, uint8_t *payload)
{
    enum { BLOCK = 1000 };
    jf_store_big_endian(payload, 0);
    jf_store_big_endian(payload + 4, (uint32_t)bytes);
    jf_store_big_endian(payload + 8, BLOCK);
    size_t at = JF_CHUNK_HEADER_BYTES;
    for (size_t done = 0; done < bytes; done += BLOCK) {
        const int length =
            LZ4_compress_default(pixels + done, (char *)payload + at + JF_BLOCK_PREFIX_BYTES,
                                 (int)JF_MIN(BLOCK, bytes - done), LZ4_COMPRESSBOUND(BLOCK));
        jf_store_big_endian(payload + at, (uint32_t)length);
        at += JF_BLOCK_PREFIX_BYTES + (size_t)length;
    }
    return at;
}

typedef struct seed {
    uint8_t head[5];
    const char *compressor; /* of Blosc */
} seed;

static size_t encode(const seed *from, trial own, const char *pixels, uint8_t *payload)
{
    const size_t bytes = own.decoded_bytes, size = jf_pixel_size(own.frame.type);
#ifdef JF_WITH_BLOSC
    if (own.codec == JF_CODEC_BLOSC)
        return (size_t)blosc_compress_ctx(5, (int)(size % 3), size, bytes, pixels, payload,
                                          2 * bytes, from->compressor, 1024, 1);
#endif
    uLongf length = 2 * bytes;
    if (from->head[0] == JF_CODEC_ZLIB)
        return compress(payload, &length, (const Bytef *)pixels, bytes) == Z_OK ? length : 0;
    if (from->head[0] == JF_CODEC_BSLZ4)
        return jf_bslz4_encode(pixels, own.pixels, size, payload);
    if (from->head[0] == JF_CODEC_LZ4HDF5)
        return encode_lz4hdf5(pixels, bytes, payload);
    return (size_t)LZ4_compress_default(pixels, (char *)payload, (int)bytes, 2 * (int)bytes);
}

static bool write_seed(size_t index, FILE *stream)
{
    static const seed seeds[] = {
        {{JF_CODEC_BSLZ4, JF_UINT8, 45, 3}, NULL},
        {{JF_CODEC_BSLZ4, JF_UINT16, 255, 19}, NULL},
        {{JF_CODEC_BSLZ4, JF_INT32, 251, 17}, NULL},
        {{JF_CODEC_BSLZ4, JF_FLOAT64, 40, 9, 160}, NULL},
        {{JF_CODEC_LZ4, JF_UINT16, 50, 10}, NULL},
        {{JF_CODEC_LZ4HDF5, JF_UINT32, 64, 10}, NULL},
        {{JF_CODEC_ZLIB, JF_INT16, 64, 10}, NULL},
#ifdef JF_WITH_BLOSC
        {{JF_CODEC_BLOSC, JF_UINT16, 64, 20}, "lz4"},
        {{JF_CODEC_BLOSC, JF_UINT32, 64, 10}, "blosclz"},
        {{JF_CODEC_BLOSC, JF_UINT8, 64, 20}, "zlib"},
#ifdef JF_WITH_LIBFUZZER /* Blosc prints a line for each damaged block of Zstandard */
        {{JF_CODEC_BLOSC, JF_UINT32, 64, 10}, "zstd"},
#endif
#endif
    };
    if (index >= JF_COUNT(seeds))
        return false;
    const trial own = take_trial(&(fuzz_input){seeds[index].head, sizeof seeds[index].head});
    char *pixels = fuzz_allocate(own.decoded_bytes);
    uint8_t *payload = fuzz_allocate(2 * own.decoded_bytes + 2 * (size_t)JF_BSLZ4_BLOCK_BYTES);
    for (size_t i = 0; i < own.decoded_bytes; i += 37 + i % 64)
        pixels[i] = (char)(i % 101);
    fwrite(seeds[index].head, 1, sizeof seeds[index].head, stream);
    fwrite(payload, 1, encode(&seeds[index], own, pixels, payload), stream);
    free(pixels);
    free(payload);
    return true;
}

const fuzz_target fuzz_codecs = {"codecs", examine, write_seed};
