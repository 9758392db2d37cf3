/* Sums over the threads of a warp or a block. Every thread of it must take part. */
#ifndef JF_CUDA_THREADS_CUH
#define JF_CUDA_THREADS_CUH

#include "runtime.cuh"

namespace jf
{

constexpr uint32_t warp_threads = 32, whole_warp = 0xFFFFFFFF;

/* See launch_chained. It also lets the next kernel's launch begin. */
__device__ inline void await_last_kernel()
{
#if __CUDA_ARCH__ >= 900
    cudaGridDependencySynchronize();
    cudaTriggerProgrammaticLaunchCompletion();
#endif
}

__device__ inline uint32_t lane_number()
{
    return threadIdx.x % warp_threads;
}

__device__ inline uint32_t warp_number()
{
    return threadIdx.x / warp_threads;
}

__device__ inline uint32_t thread_in_grid()
{
    return blockIdx.x * blockDim.x + threadIdx.x;
}

__device__ inline uint32_t threads_in_grid()
{
    return gridDim.x * blockDim.x;
}

template <typename T>
__device__ T warp_sum(T value)
{
    for (int distance = 16; distance > 0; distance /= 2)
        value += __shfl_xor_sync(whole_warp, value, distance);
    return value;
}

__device__ inline int32_t warp_most(int32_t value)
{
    for (int distance = 16; distance > 0; distance /= 2)
        value = max(value, __shfl_xor_sync(whole_warp, value, distance));
    return value;
}

__device__ inline uint32_t warp_or(uint32_t bits)
{
    for (int distance = 16; distance > 0; distance /= 2)
        bits |= __shfl_xor_sync(whole_warp, bits, distance);
    return bits;
}

/* The sum over this lane and those before it. */
template <typename T>
__device__ T warp_running_sum(T value)
{
    for (uint32_t distance = 1; distance < warp_threads; distance *= 2) {
        const T before = __shfl_up_sync(whole_warp, value, distance);
        if (lane_number() >= distance)
            value += before;
    }
    return value;
}

struct scanned {
    uint32_t before, total;
};

/* The sum over the block's earlier threads, and over all of them. */
__device__ inline scanned block_scan(uint32_t value)
{
    __shared__ uint32_t warp_totals[warp_threads];
    const uint32_t running = warp_running_sum(value);
    __syncthreads();
    if (lane_number() == warp_threads - 1)
        warp_totals[warp_number()] = running;
    __syncthreads();
    const uint32_t own = lane_number() < blockDim.x / warp_threads ? warp_totals[lane_number()] : 0;
    const uint32_t through = warp_running_sum(own);
    return {__shfl_sync(whole_warp, through - own, static_cast<int>(warp_number())) + running -
                value,
            __shfl_sync(whole_warp, through, warp_threads - 1)};
}

/* Where this block's output begins, given how much each block has: a list is kept in order by one
 * kernel that counts and one that writes, with no scan between them. */
__device__ inline uint32_t sum_of_earlier_blocks(const uint32_t *block_counts)
{
    uint32_t sum = 0;
    for (uint32_t block = threadIdx.x; block < blockIdx.x; block += blockDim.x)
        sum += block_counts[block];
    return block_scan(sum).total;
}

/* This block's part of `count` items, when the blocks share them in order. */
struct share {
    uint32_t first, end;
};

__device__ inline share share_of_part(uint32_t count, uint32_t part, uint32_t parts)
{
    const uint32_t each = divide_up(count, parts);
    return {min(part * each, count), min((part + 1) * each, count)};
}

__device__ inline share share_of_block(uint32_t count)
{
    return share_of_part(count, blockIdx.x, gridDim.x);
}

__device__ inline void atomic_add(uint64_t *sum, uint64_t term)
{
    atomicAdd(reinterpret_cast<unsigned long long *>(sum), static_cast<unsigned long long>(term));
}

/* By the whole grid. Whole warps write neighbouring words, which cross the link in large packets.
 */
template <typename T>
__device__ void copy_rows(const T *from, uint32_t count, T *to)
{
    static_assert(sizeof(T) % sizeof(uint64_t) == 0);
    /* NOLINTNEXTLINE(bugprone-sizeof-expression): a row may be one word */
    const uint32_t words = count * uint32_t{sizeof(T) / sizeof(uint64_t)};
    for (uint32_t i = thread_in_grid(); i < words; i += threads_in_grid())
        reinterpret_cast<uint64_t *>(to)[i] = reinterpret_cast<const uint64_t *>(from)[i];
}

/* Into the processor's own cache, or the one that all of them share. */
__device__ inline void prefetch_near(const void *address)
{
    asm volatile("prefetch.global.L1 [%0];" ::"l"(address));
}

__device__ inline void prefetch_far(const void *address)
{
    asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
}

__device__ inline uint32_t count_bits(uint32_t word)
{
    return static_cast<uint32_t>(__popc(word));
}

__device__ inline uint32_t lowest_bit(uint32_t word)
{
    return static_cast<uint32_t>(__ffs(static_cast<int>(word)) - 1);
}

__device__ inline uint32_t highest_bit(uint32_t word)
{
    return static_cast<uint32_t>(31 - __clz(static_cast<int>(word)));
}

} // namespace jf

#endif
