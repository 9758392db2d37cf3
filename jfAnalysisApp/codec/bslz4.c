/* Bitshuffle-LZ4. A block of n pixels is stored as one row of n / 8 bytes for each bit of a pixel,
 * lowest bit first, and those rows are one LZ4 block. */
#include <limits.h>
#include <lz4.h>
#include <stdlib.h>
#include <string.h>

#include "codec/codec.h"

enum {
    OCTET = 8,      /* the pixels that share one byte of each row */
    MAX_SHARES = 64 /* the parts into which a frame is cut for the pool */
};

/* LZ4 1.7, which is what ADSupport holds, reads past a block of one byte. */
bool jf_lz4_inflate(const uint8_t *block, size_t length, void *out, size_t bytes)
{
    if (length <= 1)
        return length == 1 && bytes == 0 && block[0] == 0;
    return length <= INT_MAX &&
           LZ4_decompress_safe((const char *)block, out, (int)length, (int)bytes) == (int)bytes;
}

#define INLINED static inline __attribute__((always_inline))

/* Swaps the bits of `low` under `mask << distance` with those of `high` under `mask`. */
INLINED void swap_bits(uint8_t *low, uint8_t *high, int distance, uint8_t mask)
{
    const uint8_t difference = (uint8_t)((*low >> distance ^ *high) & mask);
    *high ^= difference;
    *low ^= (uint8_t)(difference << distance);
}

/* Transposes 8 x 8 bits. It works on bytes, so that a loop around it fills whole vectors. */
INLINED void transpose(uint8_t bytes[OCTET])
{
    for (int i = 0; i < 4; i++)
        swap_bits(&bytes[i], &bytes[i + 4], 4, 0x0f);
    for (int i = 0; i < 4; i++)
        swap_bits(&bytes[i + (i & 2)], &bytes[i + (i & 2) + 2], 2, 0x33);
    for (int i = 0; i < 4; i++)
        swap_bits(&bytes[2 * i], &bytes[2 * i + 1], 1, 0x55);
}

/* A plane is one byte of every pixel. Its eight rows lie `pitch` apart. */
JF_VECTORISED static void plane_from_rows(const uint8_t *restrict rows, size_t pitch, size_t octets,
                                          uint8_t *restrict plane)
{
    for (size_t i = 0; i < octets; i++) {
        uint8_t bytes[OCTET];
        for (size_t bit = 0; bit < OCTET; bit++)
            bytes[bit] = rows[bit * pitch + i];
        transpose(bytes);
        for (size_t pixel = 0; pixel < OCTET; pixel++)
            plane[i * OCTET + pixel] = bytes[pixel];
    }
}

JF_VECTORISED static void rows_from_plane(const uint8_t *restrict plane, size_t octets,
                                          uint8_t *restrict rows)
{
    uint8_t apart[OCTET]
                 [JF_BSLZ4_BLOCK_BYTES / OCTET]; /* rows that the compiler knows not to overlap */
    for (size_t i = 0; i < octets; i++) {
        uint8_t bytes[OCTET];
        for (size_t pixel = 0; pixel < OCTET; pixel++)
            bytes[pixel] = plane[i * OCTET + pixel];
        transpose(bytes);
        for (size_t bit = 0; bit < OCTET; bit++)
            apart[bit][i] = bytes[bit];
    }
    for (size_t bit = 0; bit < OCTET; bit++)
        memcpy(rows + bit * octets, apart[bit], octets);
}

INLINED void weave(const uint8_t *restrict planes, size_t count, size_t size,
                   uint8_t *restrict pixels)
{
    for (size_t i = 0; i < count; i++)
        for (size_t byte = 0; byte < size; byte++)
            /* NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign): count is whole octets */
            pixels[i * size + byte] = planes[byte * count + i];
}

/* The size is spelt out, so that each loop is compiled for it. */
JF_VECTORISED static void pixels_from_planes(const uint8_t *restrict planes, size_t count,
                                             size_t size, uint8_t *restrict pixels)
{
    if (size == 1)
        weave(planes, count, 1, pixels);
    else if (size == 2)
        weave(planes, count, 2, pixels);
    else if (size == 4)
        weave(planes, count, 4, pixels);
    else
        weave(planes, count, 8, pixels);
}

static void unshuffle(const uint8_t *rows, size_t count, size_t size, uint8_t *pixels)
{
    _Alignas(32) uint8_t planes[JF_BSLZ4_BLOCK_BYTES];
    const size_t tile = sizeof planes / size;
    for (size_t first = 0; first < count; first += tile) {
        const size_t length = JF_MIN(tile, count - first);
        for (size_t byte = 0; byte < size; byte++)
            plane_from_rows(rows + byte * count + first / OCTET, count / OCTET, length / OCTET,
                            planes + byte * length);
        pixels_from_planes(planes, length, size, pixels + first * size);
    }
}

INLINED void unweave(const uint8_t *restrict pixels, size_t count, size_t size,
                     uint8_t *restrict plane)
{
    for (size_t i = 0; i < count; i++)
        plane[i] = pixels[i * size];
}

JF_VECTORISED static void shuffle(const uint8_t *pixels, size_t bytes, size_t size, uint8_t *rows)
{
    uint8_t plane[JF_BSLZ4_BLOCK_BYTES] = {0};
    for (size_t byte = 0; byte < size; byte++) {
        const size_t count = bytes / size;
        if (size == 2)
            unweave(pixels + byte, count, 2, plane);
        else if (size == 4)
            unweave(pixels + byte, count, 4, plane);
        else
            unweave(pixels + byte, count, size, plane);
        rows_from_plane(plane, count / OCTET, rows + byte * count);
    }
}

/* How a frame's decoded bytes are cut up. */
typedef struct layout {
    size_t pixel_size, block_bytes, blocks;
    size_t shuffled_bytes; /* in all blocks */
    size_t verbatim_bytes; /* after them */
} layout;

static layout layout_of(size_t pixel_count, size_t pixel_size, size_t block_bytes)
{
    const size_t shuffled = pixel_count / OCTET * OCTET * pixel_size;
    return (layout){pixel_size, block_bytes, (shuffled + block_bytes - 1) / block_bytes, shuffled,
                    pixel_count % OCTET * pixel_size};
}

static layout frame_layout(const jf_frame *frame, size_t block_bytes)
{
    return layout_of((size_t)frame->width * frame->height, jf_pixel_size(frame->type), block_bytes);
}

static size_t bytes_of_block(const layout *cut, size_t block)
{
    return JF_MIN(cut->block_bytes, cut->shuffled_bytes - block * cut->block_bytes);
}

size_t jf_bslz4_block_count(size_t pixel_count, size_t pixel_size)
{
    return layout_of(pixel_count, pixel_size, JF_BSLZ4_BLOCK_BYTES).blocks;
}

/* The first place from `at` on where a chain of a few blocks could begin, or 0. A length's first
 * byte is 0, as few others are. */
static size_t guess_block(const uint8_t *payload, size_t at, size_t end, size_t longest)
{
    const uint8_t *last = payload + JF_MIN(at + longest, end);
    for (const uint8_t *zero = payload + at; (zero = memchr(zero, 0, (size_t)(last - zero)));
         zero++) {
        size_t next = at = (size_t)(zero - payload);
        for (int hop = 0; next && hop < 4; hop++)
            next = jf_bslz4_block_end(payload, next, end, longest);
        if (next)
            return at;
    }
    return 0;
}

/* Each length is a cache miss that waits for the one before. Following several guessed chains side
 * by side brings them into the cache many at a time; a wrong guess only loses that gain. */
static void warm_chain(const uint8_t *payload, size_t end, size_t longest)
{
    enum { CHAINS = 12, SEARCHED_BYTES = 1536, CACHE_LINE = 64, LEAST_BYTES = 1 << 18 };
    size_t at[CHAINS];
    if (end < LEAST_BYTES)
        return;
    for (size_t chain = 1; chain < CHAINS; chain++)
        for (size_t ahead = 0; ahead < SEARCHED_BYTES; ahead += CACHE_LINE)
            __builtin_prefetch(payload + end / CHAINS * chain + ahead);
    at[0] = jf_bslz4_block_end(payload, 0, end, longest);
    for (size_t chain = 1; chain < CHAINS; chain++)
        at[chain] = guess_block(payload, end / CHAINS * chain, end, JF_MIN(longest, end / CHAINS));
    for (bool any = true; any;) {
        any = false;
        for (size_t chain = 0; chain < CHAINS; chain++)
            if (at[chain] && at[chain] < end / CHAINS * (chain + 1)) {
                at[chain] = jf_bslz4_block_end(payload, at[chain], end, longest);
                __builtin_prefetch(payload + JF_MIN(at[chain], end));
                any = true;
            }
    }
}

/* Checks the chain of lengths. Any `offsets` get that of every 2^shift-th block, then the end. */
static bool walk(const jf_frame *frame, const layout *cut, int shift, uint32_t *offsets,
                 jf_error *error)
{
    const uint8_t *payload = frame->data;
    const size_t longest = LZ4_COMPRESSBOUND(cut->block_bytes);
    const size_t end = JF_MIN(frame->bytes, UINT32_MAX), skipped = ((size_t)1 << shift) - 1;
    size_t at = 0, block = 0;
    warm_chain(payload, end, longest);
    for (; block < cut->blocks && at + JF_BLOCK_PREFIX_BYTES <= end; block++) {
        if (offsets && !(block & skipped))
            *offsets++ = (uint32_t)at;
        const size_t length = jf_load_big_endian(payload + at);
        if (length == 0 || length > longest)
            return jf_fail(error, "block %zu of the bslz4 data claims %zu bytes", block, length);
        at += JF_BLOCK_PREFIX_BYTES + length;
    }
    if (block < cut->blocks || at + cut->verbatim_bytes > end)
        return jf_fail(error, "the bslz4 data are cut short at %zu bytes", frame->bytes);
    if (offsets)
        *offsets = (uint32_t)at;
    return true;
}

bool jf_bslz4_check_chain(const jf_frame *frame, jf_error *error)
{
    const layout cut = frame_layout(frame, JF_BSLZ4_BLOCK_BYTES);
    return walk(frame, &cut, 0, NULL, error);
}

typedef struct decoding {
    layout cut;
    const uint8_t *payload;
    uint8_t *pixels;
    uint8_t *large_rows; /* room for a block that is too large for the stack */
    int shift;           /* a share is 2^shift blocks */
    uint32_t offsets[MAX_SHARES + 1];
    bool corrupt[MAX_SHARES];
} decoding;

static void decode_share(void *context, size_t share, int worker)
{
    (void)worker;
    decoding *job = context;
    _Alignas(32) uint8_t small_rows[JF_BSLZ4_BLOCK_BYTES];
    uint8_t *rows = job->large_rows ? job->large_rows : small_rows;
    size_t block = share << job->shift;
    for (size_t at = job->offsets[share]; at < job->offsets[share + 1]; block++) {
        const size_t length = jf_load_big_endian(job->payload + at);
        const size_t bytes = bytes_of_block(&job->cut, block);
        at += JF_BLOCK_PREFIX_BYTES;
        if (!jf_lz4_inflate(job->payload + at, length, rows, bytes)) {
            job->corrupt[share] = true;
            return;
        }
        unshuffle(rows, bytes / job->cut.pixel_size, job->cut.pixel_size,
                  job->pixels + block * job->cut.block_bytes);
        at += length;
    }
}

static bool decode_shares(decoding *job, size_t shares, jf_pool *pool, jf_error *error)
{
    if (job->cut.block_bytes > JF_BSLZ4_BLOCK_BYTES && shares > 0) {
        job->large_rows = jf_allocate(bytes_of_block(&job->cut, 0), 1, error);
        if (!job->large_rows)
            return false;
    }
    jf_pool_run(job->large_rows ? NULL : pool, shares, decode_share, job);
    free(job->large_rows);
    for (size_t share = 0; share < shares; share++)
        if (job->corrupt[share])
            return jf_fail(error, "the bslz4 data are corrupt, or not of this size and type");
    return true;
}

bool jf_bslz4_decode(const jf_frame *frame, size_t block_bytes, void *pixels, jf_pool *pool,
                     jf_error *error)
{
    if (block_bytes == 0 || block_bytes > LZ4_MAX_INPUT_SIZE ||
        block_bytes % (OCTET * jf_pixel_size(frame->type)))
        return jf_fail(error, "a bslz4 block cannot be %zu bytes", block_bytes);
    decoding job = {frame_layout(frame, block_bytes), .payload = frame->data, .pixels = pixels};
    while (job.cut.blocks > (size_t)MAX_SHARES << job.shift)
        job.shift++;
    const size_t shares = (job.cut.blocks + ((size_t)1 << job.shift) - 1) >> job.shift;
    if (!walk(frame, &job.cut, job.shift, job.offsets, error))
        return false;
    if (job.cut.verbatim_bytes)
        memcpy(job.pixels + job.cut.shuffled_bytes, job.payload + job.offsets[shares],
               job.cut.verbatim_bytes);
    return decode_shares(&job, shares, pool, error);
}

size_t jf_bslz4_bound(size_t pixel_count, size_t pixel_size)
{
    const layout cut = layout_of(pixel_count, pixel_size, JF_BSLZ4_BLOCK_BYTES);
    return cut.blocks * (JF_BLOCK_PREFIX_BYTES + LZ4_COMPRESSBOUND(JF_BSLZ4_BLOCK_BYTES)) +
           cut.verbatim_bytes;
}

size_t jf_bslz4_encode(const void *pixels, size_t pixel_count, size_t pixel_size, void *payload)
{
    const layout cut = layout_of(pixel_count, pixel_size, JF_BSLZ4_BLOCK_BYTES);
    const uint8_t *in = pixels;
    uint8_t *out = payload, rows[JF_BSLZ4_BLOCK_BYTES];
    for (size_t block = 0; block < cut.blocks; block++) {
        const size_t bytes = bytes_of_block(&cut, block);
        shuffle(in + block * cut.block_bytes, bytes, pixel_size, rows);
        const int length =
            LZ4_compress_default((const char *)rows, (char *)out + JF_BLOCK_PREFIX_BYTES,
                                 (int)bytes, LZ4_COMPRESSBOUND(JF_BSLZ4_BLOCK_BYTES));
        jf_store_big_endian(out, (uint32_t)length);
        out += JF_BLOCK_PREFIX_BYTES + length;
    }
    memcpy(out, in + cut.shuffled_bytes, cut.verbatim_bytes);
    return (size_t)(out - (uint8_t *)payload) + cut.verbatim_bytes;
}
