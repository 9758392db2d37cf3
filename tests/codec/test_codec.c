/* The decoders against plain encoders written from the formats, and on damaged payloads. */
#include <epicsUnitTest.h>
#include <lz4.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <testMain.h>
#include <zlib.h>
#ifdef JF_WITH_BLOSC
#include <blosc.h>
#endif

#include "codec/codec.h"
#include "support/contents.h"

enum { MOST_BYTES = 1 << 21, ROOM = 2 * MOST_BYTES, GUARD = 1 << 16 };

static uint8_t pixels[MOST_BYTES], payload[ROOM], scratch[ROOM];
static uint8_t *input_end, *output_end; /* touching the byte at either ends the test */
static uint64_t seed = 1;
static const char *blosc_compressor = "lz4";
static jf_pool *pool;
static jf_error error;

static uint8_t *guarded_end(void)
{
    uint8_t *memory =
        mmap(NULL, ROOM + GUARD, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED || mprotect(memory + ROOM, GUARD, PROT_NONE) != 0)
        testAbort("no guarded memory");
    return memory + ROOM;
}

/* Mostly low counts, with a stretch of noise that no codec shrinks. */
static jf_frame make_frame(jf_pixel_type type, uint32_t count)
{
    const size_t size = jf_pixel_size(type);
    for (size_t i = 0; i < count * size; i++)
        pixels[i] = (uint8_t)(i / 9000 % 3 == 1 ? next_noise(&seed)
                              : i % size        ? 0
                                                : next_noise(&seed) % 3);
    return (jf_frame){.type = type, .width = count, .height = 1};
}

static size_t put_block(uint8_t *out, const uint8_t *block, size_t bytes)
{
    const int length = LZ4_compress_default((const char *)block, (char *)out + 4, (int)bytes,
                                            LZ4_compressBound((int)bytes));
    jf_store_big_endian(out, (uint32_t)length);
    return 4 + (size_t)length;
}

static size_t plain_bslz4(size_t count, size_t size, size_t block_bytes)
{
    size_t length = 0, first = 0;
    for (size_t n; (n = JF_MIN(block_bytes / size, (count - first) / 8 * 8)) > 0; first += n) {
        memset(scratch, 0, n * size);
        for (size_t i = 0; i < n; i++)
            for (size_t bit = 0; bit < 8 * size; bit++)
                scratch[(bit * n + i) / 8] |=
                    (uint8_t)((pixels[(first + i) * size + bit / 8] >> bit % 8 & 1) << i % 8);
        length += put_block(payload + length, scratch, n * size);
    }
    memcpy(payload + length, pixels + first * size, (count - first) * size);
    return length + (count - first) * size;
}

static size_t plain_lz4hdf5(size_t bytes)
{
    enum { BLOCK = 4500 };
    size_t length = JF_CHUNK_HEADER_BYTES;
    jf_store_big_endian(payload, 0);
    jf_store_big_endian(payload + 4, (uint32_t)bytes);
    jf_store_big_endian(payload + 8, BLOCK);
    for (size_t first = 0; first < bytes; first += BLOCK) {
        const size_t n = JF_MIN(BLOCK, bytes - first),
                     packed = put_block(payload + length, pixels + first, n);
        if (packed >= n + 4) {
            jf_store_big_endian(payload + length, (uint32_t)n);
            memcpy(payload + length + 4, pixels + first, n);
        }
        length += JF_MIN(packed, n + 4);
    }
    return length;
}

/* The call that NDPluginCodec makes, at each of its levels in turn. */
static size_t plain_zlib(size_t bytes)
{
    uLongf length = ROOM;
    if (compress2(payload, &length, pixels, bytes, (int)(bytes % 10)) != Z_OK)
        testAbort("zlib cannot compress");
    return length;
}

static size_t encode(jf_codec codec, const jf_frame *frame)
{
    const size_t size = jf_pixel_size(frame->type), bytes = size * frame->width;
#ifdef JF_WITH_BLOSC
    if (codec == JF_CODEC_BLOSC)
        return (size_t)blosc_compress_ctx(5, BLOSC_SHUFFLE, size, bytes, pixels, payload, ROOM,
                                          blosc_compressor, 0, 1);
#endif
    if (codec == JF_CODEC_ZLIB)
        return plain_zlib(bytes);
    if (codec == JF_CODEC_LZ4)
        return (size_t)LZ4_compress_default((const char *)pixels, (char *)payload, (int)bytes,
                                            ROOM);
    return codec == JF_CODEC_BSLZ4 ? plain_bslz4(frame->width, size, JF_BSLZ4_BLOCK_BYTES)
                                   : plain_lz4hdf5(bytes);
}

/* Returns where the frame's pixels are to go. */
static uint8_t *stage(jf_frame *frame, size_t length)
{
    const size_t bytes = frame->width * jf_pixel_size(frame->type);
    frame->data = memcpy(input_end - length, payload, length);
    frame->bytes = length;
    return memset(output_end - bytes, 0xa5, bytes);
}

static bool decodes(jf_codec codec, jf_frame frame, size_t length)
{
    uint8_t *out = stage(&frame, length);
    return jf_decode(&frame, codec, out, pool, &error);
}

static bool decodes_rightly(jf_codec codec, jf_frame frame, size_t length)
{
    const size_t bytes = frame.width * jf_pixel_size(frame.type);
    return decodes(codec, frame, length) && memcmp(output_end - bytes, pixels, bytes) == 0;
}

static const uint32_t counts[] = {1, 7, 8, 9, 255, 1024, 4103, 8192, 8207, 70001, 262144};
static const jf_pixel_type types[] = {JF_UINT8, JF_INT16, JF_UINT32, JF_FLOAT64};

static void test_round_trips(jf_codec codec)
{
    int wrong = 0;
    for (size_t t = 0; t < JF_COUNT(types); t++)
        for (size_t c = 0; c < JF_COUNT(counts); c++) {
            const jf_frame frame = make_frame(types[t], counts[c]);
            const size_t length = encode(codec, &frame);
            wrong += !decodes_rightly(codec, frame, length);
            wrong += codec != JF_CODEC_LZ4 && !decodes_rightly(codec, frame, length + 12);
            wrong += decodes(codec, frame, length - 1) + decodes(codec, frame, length / 2) +
                     decodes(codec, frame, 0);
        }
    testOk(wrong == 0,
           "%s decodes at every size and depth, and is refused when cut short (%d wrong)",
           jf_codec_name(codec), wrong);
}

/* The guard pages judge whether the decoder stays in bounds. */
static void test_damage(jf_codec codec)
{
    enum { TRIALS = 4000 };
    const jf_frame frame = make_frame(JF_UINT16, 20003);
    const size_t length = encode(codec, &frame);
    int refused = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        const size_t at = next_noise(&seed) % (trial % 2 ? length : 40);
        const uint8_t sound = payload[at];
        payload[at] = (uint8_t)next_noise(&seed);
        if (codec == JF_CODEC_BLOSC && at == 2) /* Blosc prints if told of another compressor */
            payload[at] = (uint8_t)((sound & 0xe0) | (payload[at] & 0x1f));
        refused += !decodes(codec, frame, length);
        payload[at] = sound;
    }
    testOk(refused > 0 && decodes_rightly(codec, frame, length),
           "%s survives %d damaged payloads, and refuses %d", jf_codec_name(codec), TRIALS,
           refused);
    jf_frame larger = frame;
    larger.width += 64;
    testOk(!decodes(codec, larger, length), "%s of another size is refused: %s",
           jf_codec_name(codec), error.text);
}

static void test_encoder(void)
{
    int wrong = 0;
    for (size_t t = 0; t < JF_COUNT(types); t++)
        for (size_t c = 0; c < JF_COUNT(counts); c++) {
            const jf_frame frame = make_frame(types[t], counts[c]);
            const size_t size = jf_pixel_size(types[t]), length = encode(JF_CODEC_BSLZ4, &frame);
            uint8_t *out = output_end - jf_bslz4_bound(counts[c], size);
            wrong += jf_bslz4_encode(pixels, counts[c], size, out) != length ||
                     memcmp(out, payload, length) != 0;
        }
    testOk(wrong == 0, "the bslz4 encoder gives the plain one's bytes");
}

static void test_blocks(void)
{
    jf_frame frame = make_frame(JF_UINT16, 3 * 4096 + 11);
    const size_t length = encode(JF_CODEC_BSLZ4, &frame);
    stage(&frame, length);
    testOk(jf_bslz4_block_count(frame.width, 2) == 4 && jf_bslz4_check_chain(&frame, &error),
           "a whole chain of bslz4 blocks is sound");
    frame.bytes--;
    check_refused(jf_bslz4_check_chain(&frame, &error), &error, "cut short",
                  "a chain without its last pixels");
    for (size_t block = 16; block <= 1 << 16; block *= 8) {
        uint8_t *out = stage(&frame, plain_bslz4(frame.width, 2, block));
        testOk(jf_bslz4_decode(&frame, block, out, pool, &error) &&
                   !memcmp(out, pixels, frame.width * sizeof(uint16_t)),
               "blocks of %zu bytes decode", block);
    }
}

static void test_names(void)
{
    jf_codec codec;
    const jf_frame frame = make_frame(JF_UINT16, 5000);
    testOk(jf_codec_from_name("lz4hdf5", &codec, &error) && codec == JF_CODEC_LZ4HDF5,
           "codecs are found by name");
    check_refused(jf_codec_from_name("zstd", &codec, &error), &error, "\"zstd\"",
                  "an unknown codec");
    check_refused(jf_codec_from_name("jpeg", &codec, &error), &error, "lossy", "ADCore's jpeg");
    check_refused(decodes(JF_CODEC_LZ4, frame, encode(JF_CODEC_LZ4HDF5, &frame)), &error, "lz4hdf5",
                  "lz4hdf5 labelled lz4");
}

MAIN(test_codec)
{
    testPlan(24 + (jf_codec_from_name("blosc", &(jf_codec){0}, &error) ? 7 : 1));
    input_end = guarded_end(), output_end = guarded_end();
    pool = jf_pool_create(3, &error);
    for (jf_codec codec = JF_CODEC_BSLZ4, found; codec <= JF_CODEC_ZLIB; codec++) {
        if (!jf_codec_from_name(jf_codec_name(codec), &found, &error)) {
            testSkip(1, error.text);
            continue;
        }
        test_round_trips(codec);
        test_damage(codec);
    }
    static const char *const compressors[] = {"blosclz", "zlib"};
    for (size_t i = 0;
         i < JF_COUNT(compressors) && jf_codec_from_name("blosc", &(jf_codec){0}, &error); i++) {
        testDiag("Blosc with %s", blosc_compressor = compressors[i]);
        test_damage(JF_CODEC_BLOSC);
    }
    test_encoder();
    test_blocks();
    test_names();
    jf_pool_destroy(pool);
    return testDone();
}
