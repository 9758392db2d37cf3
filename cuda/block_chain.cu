/* Finds the blocks of a bslz4 payload. Each begins with its length, so only the one before tells
 * where it lies. The warps therefore guess their way into the chain at even intervals, and follow
 * it side by side. A wrong guess costs only time. */
#include "backend.cuh"
#include "threads.cuh"

namespace jf
{
namespace
{

constexpr uint32_t parts = 256, hops_to_trust = 4, nowhere = UINT32_MAX;

struct chain {
    const uint8_t *payload;
    uint32_t bytes;

    __device__ uint32_t end_of_block(uint32_t at) const
    {
        return static_cast<uint32_t>(jf_bslz4_block_end(payload, at, bytes, JF_BSLZ4_LONGEST));
    }

    __device__ bool may_begin_at(uint32_t at) const
    {
        for (uint32_t hop = 0; hop < hops_to_trust; hop++) {
            at = end_of_block(at);
            if (at == 0)
                return false;
            if (at + JF_BLOCK_PREFIX_BYTES >= bytes)
                break;
        }
        return true;
    }

    /* By a whole warp. */
    __device__ uint32_t guess_block(share range) const
    {
        const uint32_t end = min(range.end, range.first + JF_BLOCK_PREFIX_BYTES + JF_BSLZ4_LONGEST);
        for (uint32_t at = range.first + 32 * lane_number(); at < end; at += 32 * warp_threads)
            prefetch_near(payload + at);
        for (uint32_t first = range.first; first < end; first += warp_threads)
            if (const uint32_t lanes =
                    __ballot_sync(whole_warp, may_begin_at(first + lane_number())))
                return first + lowest_bit(lanes);
        return nowhere;
    }

    /* Over the blocks that begin before `limit`, or until the chain breaks. */
    __device__ chain_part follow(uint32_t from, uint32_t limit) const
    {
        chain_part found = {from, from, 0};
        for (uint32_t end; found.to < limit && (end = end_of_block(found.to)); found.blocks++)
            found.to = end;
        return found;
    }
};

/* One warp for each part. */
__global__ void guess_parts(chain all, chain_part *guessed)
{
    const uint32_t number = thread_in_grid() / warp_threads;
    const share range = share_of_part(all.bytes, number, parts);
    const uint32_t guess = all.guess_block(range);
    if (lane_number() == 0)
        guessed[number] = all.follow(guess, range.end);
}

/* One block, with a thread for each part. The first thread mends those that were guessed wrong. */
__global__ void list_blocks(chain all, const chain_part *guessed, uint32_t blocks,
                            uint32_t *offsets)
{
    await_last_kernel();
    __shared__ chain_part found[parts];
    found[threadIdx.x] = guessed[threadIdx.x];
    for (uint32_t block = threadIdx.x; block <= blocks; block += parts)
        offsets[block] = 0;
    __syncthreads();
    const bool has_break =
        __syncthreads_or(found[threadIdx.x].from != (threadIdx.x ? found[threadIdx.x - 1].to : 0));
    for (uint32_t i = 0, at = 0; has_break && threadIdx.x == 0 && i < parts; at = found[i++].to)
        if (found[i].from != at)
            found[i] = all.follow(at, share_of_part(all.bytes, i, parts).end);
    __syncthreads();
    const chain_part own = found[threadIdx.x];
    const uint32_t first = block_scan(own.blocks).before, end = min(first + own.blocks, blocks);
    for (uint32_t block = first, at = own.from; block < end; block++)
        offsets[block + 1] = at = all.end_of_block(at);
}

} // namespace

bool find_blocks(slot &own, uint32_t blocks, jf_error *error)
{
    constexpr uint32_t warps_a_block = 2;
    if (!own.block_offsets.reserve(size_t{blocks} + 1, error) ||
        !own.chain_parts.reserve(parts, error))
        return false;
    const chain all = {own.payload.get(), own.payload_bytes};
    guess_parts<<<parts / warps_a_block, warps_a_block * warp_threads, 0, own.work>>>(
        all, own.chain_parts.get());
    return JF_LAUNCHED() && launch_chained(list_blocks, 1, parts, own, error, all,
                                           own.chain_parts.get(), blocks, own.block_offsets.get());
}

} // namespace jf
