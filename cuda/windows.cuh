/* What the kernels that sum windows share. */
#ifndef JF_CUDA_WINDOWS_CUH
#define JF_CUDA_WINDOWS_CUH

#include "stages/spots.h"
#include "threads.cuh"

namespace jf
{

constexpr int count_bits_in_sum = 10;

/* The sum with the count in its low bits, and the squares. Running totals of these may wrap, as
 * their differences stay right. */
__device__ inline ulonglong2 packed_sums(int32_t count, int32_t sum, uint64_t squares)
{
    return {static_cast<uint64_t>(int64_t{sum} * (1 << count_bits_in_sum) + count), squares};
}

__device__ inline jf_moments moments_between(ulonglong2 before, ulonglong2 through)
{
    const auto packed = static_cast<int64_t>(through.x - before.x);
    return {static_cast<int32_t>(packed & ((1 << count_bits_in_sum) - 1)),
            packed >> count_bits_in_sum, through.y - before.y};
}

/* Running totals along a warp whose lanes hold `columns` columns each, stored to shared memory. */
template <int columns, typename Column, typename Store>
__device__ void prefix_over_warp(Column column, Store store)
{
    ulonglong2 running[columns], total = {0, 0};
#pragma unroll
    for (int i = 0; i < columns; i++)
        running[i] = total = {total.x + column(i).x, total.y + column(i).y};
    const ulonglong2 before = {warp_running_sum(total.x) - total.x,
                               warp_running_sum(total.y) - total.y};
    __syncwarp();
#pragma unroll
    for (int i = 0; i < columns; i++)
        store(i, ulonglong2{before.x + running[i].x, before.y + running[i].y});
    __syncwarp();
}

/* 32 bits of a bitmap's row from column x on, which must be above -32 and inside the row. The bits
 * beyond the row's ends mean nothing. */
__device__ inline uint32_t bits_from(const uint32_t *bitmap, uint32_t pitch, int32_t x, uint32_t y)
{
    const uint32_t *row = bitmap + y * pitch;
    return __funnelshift_r(__ldg(row + max(x >> 5, 0)),
                           __ldg(row + min(static_cast<uint32_t>((x >> 5) + 1), pitch - 1)),
                           static_cast<uint32_t>(x));
}

} // namespace jf

#endif
