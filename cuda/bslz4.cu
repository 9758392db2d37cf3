/* Decodes bitshuffle-LZ4, checking every length. */
#include "backend.cuh"
#include "threads.cuh"

namespace jf
{
namespace
{

constexpr uint32_t warps_a_block = 2, block_bytes = JF_BSLZ4_BLOCK_BYTES;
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

/* Byte r of the result holds bit r of each of the eight bytes. */
__device__ uint64_t transpose_bits(uint64_t bits)
{
    uint64_t swapped = (bits ^ bits >> 7) & 0x00AA00AA00AA00AA;
    bits ^= swapped ^ swapped << 7;
    swapped = (bits ^ bits >> 14) & 0x0000CCCC0000CCCC;
    bits ^= swapped ^ swapped << 14;
    swapped = (bits ^ bits >> 28) & 0x00000000F0F0F0F0;
    return bits ^ swapped ^ swapped << 28;
}

/* Each lane makes eight pixels at a time, from one byte of every row of bits. */
template <uint32_t pixel_size>
__device__ void unshuffle(const uint8_t *rows, uint32_t size, uint8_t *pixels)
{
    const uint32_t octets = size / (8 * pixel_size);
    for (uint32_t octet = lane_number(); octet < octets; octet += warp_threads) {
        uint64_t words[pixel_size] = {};
#pragma unroll
        for (uint32_t plane = 0; plane < pixel_size; plane++) {
            uint64_t bits = 0;
#pragma unroll
            for (uint32_t bit = 0; bit < 8; bit++)
                bits |= uint64_t{rows[(plane * 8 + bit) * octets + octet]} << 8 * bit;
            if (bits == 0) /* as the high planes nearly always are */
                continue;
            bits = transpose_bits(bits);
#pragma unroll
            for (uint32_t pixel = 0; pixel < 8; pixel++) {
                const uint32_t place = pixel * pixel_size + plane;
                words[place / 8] |= (bits >> 8 * pixel & 0xFF) << 8 * (place % 8);
            }
        }
#pragma unroll
        for (uint32_t word = 0; word < pixel_size; word++)
            reinterpret_cast<uint64_t *>(pixels)[octet * pixel_size + word] = words[word];
    }
}

/* One warp for each block, and one more for the pixels that follow the blocks verbatim. The first
 * damaged block leaves the complement of its number. */
template <uint32_t pixel_size>
__global__ void __launch_bounds__(warps_a_block *warp_threads)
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
