/* Decodes bitshuffle-LZ4, checking every length. */
#include "backend.cuh"
#include "threads.cuh"

namespace jf
{
namespace
{

constexpr uint32_t warps_a_block = 2, block_bytes = JF_BSLZ4_BLOCK_BYTES;
constexpr uint32_t blocks_a_processor = 13; /* as many as an H100's shared memory holds */
/* LZ4's own rules: a block's last match starts and ends at least this far from its end. */
constexpr uint32_t last_match_start = 12, last_match_end = 5, shortest_match = 4;

/* Every lane of the warp holds the same cursor. */
struct cursor {
    const uint8_t *bytes;
    uint32_t at, end;

    /* A length of 15 goes on in the following bytes. False if they run out. */
    __device__ bool extend(uint32_t &length)
    {
        for (uint32_t more = length == 15 ? 255 : 0; more == 255; length += more) {
            if (at >= end)
                return false;
            more = __ldg(bytes + at++);
        }
        return true;
    }
};

__device__ void fill(uint8_t *out, uint32_t at, uint32_t length, uint32_t byte)
{
    const uint32_t head = min(-at % 16, length), chunks = (length - head) / 16;
    const uint32_t word = byte * 0x01010101, tail = head + 16 * chunks;
    if (lane_number() < head)
        out[at + lane_number()] = static_cast<uint8_t>(byte);
    for (uint32_t i = lane_number(); i < chunks; i += warp_threads)
        reinterpret_cast<uint4 *>(out + at + head)[i] = {word, word, word, word};
    if (tail + lane_number() < length)
        out[at + tail + lane_number()] = static_cast<uint8_t>(byte);
}

/* A match that overlaps itself repeats its first `distance` bytes, so lanes need not wait for each
 * other. */
__device__ void copy_match(uint8_t *out, uint32_t at, uint32_t distance, uint32_t length)
{
    const uint8_t *from = out + at - distance;
    if (distance >= length) {
#pragma unroll 1
        for (uint32_t i = lane_number(); i < length; i += warp_threads)
            out[at + i] = from[i];
    } else if (distance == 1) {
        fill(out, at, length, from[0]);
    } else {
#pragma unroll 1
        for (uint32_t i = lane_number(); i < length; i += warp_threads)
            out[at + i] = from[i % distance];
    }
}

__device__ bool decode_lz4(cursor in, uint8_t *out, uint32_t size)
{
    for (uint32_t at = 0; in.at < in.end;) {
        const uint32_t token = __ldg(in.bytes + in.at++);
        uint32_t literals = token >> 4, length = token & 15;
        if (!in.extend(literals) || literals > in.end - in.at || literals > size - at)
            return false;
#pragma unroll 1
        for (uint32_t i = lane_number(); i < literals; i += warp_threads)
            out[at + i] = __ldg(in.bytes + in.at + i);
        at += literals, in.at += literals;
        if (at + last_match_start > size || in.at + 2 > in.end)
            return at == size && in.at == in.end;
        const uint32_t distance = __ldg(in.bytes + in.at) | uint32_t{__ldg(in.bytes + in.at + 1)}
                                                                << 8;
        in.at += 2;
        if (!in.extend(length) || distance - 1 >= at ||
            at + length + shortest_match + last_match_end > size)
            return false;
        __syncwarp();
        copy_match(out, at, distance, length + shortest_match);
        at += length + shortest_match;
    }
    return false;
}

constexpr uint32_t octets_a_lane = sizeof(uint32_t);

/* Only a frame's last block may have rows that begin between words. */
__device__ uint32_t word_at(const uint8_t *bytes, bool is_aligned)
{
    return is_aligned ? *reinterpret_cast<const uint32_t *>(bytes)
                      : bytes[0] | bytes[1] << 8 | bytes[2] << 16 | uint32_t{bytes[3]} << 24;
}

/* Four squares of 8 x 8 bits, one in each byte of the words. */
__device__ void transpose_bits(uint32_t (&words)[8])
{
#pragma unroll
    for (uint32_t step = 4, mask = 0x0F0F0F0F; step > 0; step /= 2, mask ^= mask << step)
#pragma unroll
        for (uint32_t row = 0; row < 8; row++)
            if (!(row & step)) {
                const uint32_t swapped = (words[row] >> step ^ words[row + step]) & mask;
                words[row + step] ^= swapped;
                words[row] ^= swapped << step;
            }
}

/* Byte `octet` of planes[i][j] is byte i of pixel j. */
template <uint32_t pixel_size>
__device__ void store_octet(const uint32_t (&planes)[pixel_size][8], uint32_t octet, uint2 *to)
{
    const auto word_from = [&](uint32_t first) {
        const auto pair_from = [&](uint32_t byte) {
            return __byte_perm(planes[byte % pixel_size][byte / pixel_size],
                               planes[(byte + 1) % pixel_size][(byte + 1) / pixel_size],
                               0x40 + 0x11 * octet);
        };
        return __byte_perm(pair_from(first), pair_from(first + 2), 0x5410);
    };
    if constexpr (pixel_size == 1) {
        *to = {word_from(0), word_from(4)};
    } else {
#pragma unroll
        for (uint32_t at = 0; at < 8 * pixel_size; at += sizeof(uint4))
            reinterpret_cast<uint4 *>(to)[at / sizeof(uint4)] = {
                word_from(at), word_from(at + 4), word_from(at + 8), word_from(at + 12)};
    }
}

/* Each lane makes 32 pixels at a time, from one word of every row of bits. */
template <uint32_t pixel_size>
__device__ void unshuffle(const uint8_t *rows, uint32_t size, uint8_t *pixels)
{
    const uint32_t octets = size / (8 * pixel_size);
    for (uint32_t first = octets_a_lane * lane_number(); first < octets;
         first += octets_a_lane * warp_threads) {
        uint32_t planes[pixel_size][8];
#pragma unroll
        for (uint32_t plane = 0; plane < pixel_size; plane++) {
            uint32_t any = 0;
#pragma unroll
            for (uint32_t bit = 0; bit < 8; bit++)
                any |= planes[plane][bit] =
                    word_at(rows + (plane * 8 + bit) * octets + first, octets % octets_a_lane == 0);
            if (any) /* the high planes are nearly always empty */
                transpose_bits(planes[plane]);
        }
#pragma unroll
        for (uint32_t octet = 0; octet < octets_a_lane; octet++)
            if (first + octet < octets)
                store_octet(planes, octet,
                            reinterpret_cast<uint2 *>(pixels) + (first + octet) * pixel_size);
    }
}

/* One warp for each block, and one more for the pixels that follow the blocks verbatim. The first
 * damaged block leaves the complement of its number. */
template <uint32_t pixel_size>
__global__ void __launch_bounds__(warps_a_block *warp_threads, blocks_a_processor)
    decode_blocks(const uint8_t *payload, uint32_t bytes, const uint32_t *offsets,
                  uint32_t pixel_count, uint8_t *pixels, uint32_t *damaged)
{
    __shared__ alignas(16) uint8_t rows[warps_a_block][block_bytes];
    const uint32_t shuffled = pixel_count / 8 * 8 * pixel_size,
                   blocks = divide_up(shuffled, block_bytes);
    const uint32_t block = blockIdx.x * warps_a_block + warp_number();
    for (uint32_t i = lane_number(); block == blocks && i < pixel_count % 8 * pixel_size;
         i += warp_threads)
        if (offsets[blocks] + i < bytes)
            pixels[shuffled + i] = payload[offsets[blocks] + i];
        else
            atomicMax(damaged, ~block);
    if (block >= blocks)
        return;
    const cursor in = {payload, offsets[block] + JF_BLOCK_PREFIX_BYTES, offsets[block + 1]};
    for (uint32_t at = in.at + 32 * lane_number(); at < in.end; at += 32 * warp_threads)
        prefetch_near(payload + at);
    const uint32_t size = min(block_bytes, shuffled - block * block_bytes);
    if (!decode_lz4(in, rows[warp_number()], size)) {
        atomicMax(damaged, ~block);
        return;
    }
    __syncwarp();
    unshuffle<pixel_size>(rows[warp_number()], size, pixels + size_t{block} * block_bytes);
}

} // namespace

bool decode_bslz4(slot &own, const jf_frame &frame, jf_error *error)
{
    const uint32_t count = frame.width * frame.height;
    const size_t size = jf_pixel_size(frame.type);
    const auto kernel = size == 1   ? decode_blocks<1>
                        : size == 2 ? decode_blocks<2>
                        : size == 4 ? decode_blocks<4>
                                    : decode_blocks<8>;
    const auto blocks = static_cast<uint32_t>(jf_bslz4_block_count(count, size));
    if (!find_blocks(own, blocks, error))
        return false;
    kernel<<<divide_up(blocks + 1, warps_a_block), warps_a_block * warp_threads, 0, own.work>>>(
        own.payload.get(), own.payload_bytes, own.block_offsets.get(), count, own.frame.get(),
        &own.counts->damaged);
    return JF_LAUNCHED();
}

} // namespace jf
