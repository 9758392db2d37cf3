/* Finds the blocks of a bslz4 payload. Each begins with its length, so only the one before tells
 * where it lies. The chain is therefore entered by a guess at even intervals, and its parts are
 * followed side by side. A wrong guess costs only time. */
#include "backend.cuh"
#include "threads.cuh"

namespace jf
{
namespace
{

constexpr uint32_t parts = 256, hops_to_trust = 4;

/* Where its first block begins, and where its last ends. */
struct part {
    uint32_t from, to, blocks;
};

struct chain {
    const uint8_t *payload;
    uint32_t bytes;

    __device__ uint32_t end_of_block(uint32_t at) const
    {
        return static_cast<uint32_t>(jf_bslz4_block_end(payload, at, bytes, JF_BSLZ4_LONGEST));
    }

    /* Where a few hops lead, or 0 if they break off. A false start seldom lasts so long, unless it
     * has fallen in with the true chain. */
    __device__ uint32_t landing_from(uint32_t at) const
    {
        at = end_of_block(at);
        for (uint32_t hop = 1; at != 0 && hop < hops_to_trust; hop++)
            at = end_of_block(at);
        return at;
    }

    /* By a whole warp. The payload's end if there is no guess. */
    __device__ uint32_t guess_block_after(uint32_t from) const
    {
        const uint32_t end = min(bytes, from + JF_BLOCK_PREFIX_BYTES + JF_BSLZ4_LONGEST);
        for (uint32_t at = from + 32 * lane_number(); at < end; at += 32 * warp_threads)
            prefetch_near(payload + at);
        for (uint32_t first = from; first < end; first += warp_threads) {
            const uint32_t landing = landing_from(first + lane_number());
            if (const uint32_t lanes = __ballot_sync(whole_warp, landing != 0))
                return __shfl_sync(whole_warp, landing, static_cast<int>(lowest_bit(lanes)));
        }
        return bytes;
    }

    /* Over the blocks that begin before `limit`, or until the chain breaks. */
    __device__ part follow(uint32_t from, uint32_t limit) const
    {
        part found = {from, from, 0};
        for (uint32_t end; found.to < limit && (end = end_of_block(found.to)); found.blocks++)
            found.to = end;
        return found;
    }
};

/* One warp for each part's end. */
__global__ void guess_ends(chain all, uint32_t *ends)
{
    const uint32_t number = thread_in_grid() / warp_threads;
    const uint32_t guess = all.guess_block_after(share_of_part(all.bytes, number, parts).end);
    if (lane_number() == 0)
        ends[number] = guess;
}

/* One block, with a thread for each part. The first thread mends those that were guessed wrong. */
__global__ void list_blocks(chain all, const uint32_t *ends, uint32_t blocks, uint32_t *offsets)
{
    await_last_kernel();
    __shared__ part found[parts];
    for (uint32_t block = threadIdx.x; block <= blocks; block += parts)
        offsets[block] = 0;
    const uint32_t limit = ends[threadIdx.x];
    found[threadIdx.x] = all.follow(threadIdx.x ? ends[threadIdx.x - 1] : 0, limit);
    const bool has_break = __syncthreads_or(found[threadIdx.x].to != limit);
    for (uint32_t i = 0, at = 0; has_break && threadIdx.x == 0 && i < parts; at = found[i++].to)
        if (found[i].from != at)
            found[i] = all.follow(at, ends[i]);
    __syncthreads();
    const part own = found[threadIdx.x];
    const uint32_t first = block_scan(own.blocks).before, end = min(first + own.blocks, blocks);
    for (uint32_t block = first, at = own.from; block < end; block++)
        offsets[block + 1] = at = all.end_of_block(at);
}

} // namespace

bool find_blocks(slot &own, uint32_t blocks, jf_error *error)
{
    constexpr uint32_t warps_a_block = 2;
    if (!own.block_offsets.reserve(size_t{blocks} + 1, error) ||
        !own.part_ends.reserve(parts, error))
        return false;
    const chain all = {own.payload.get(), own.payload_bytes};
    guess_ends<<<parts / warps_a_block, warps_a_block * warp_threads, 0, own.work>>>(
        all, own.part_ends.get());
    return JF_LAUNCHED() && launch_chained(list_blocks, 1, parts, own, error, all,
                                           own.part_ends.get(), blocks, own.block_offsets.get());
}

} // namespace jf
