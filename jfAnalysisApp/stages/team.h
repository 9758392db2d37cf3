/* Shared code that some threads of a warp run together on a GPU, and one thread alone on the CPU.
 * Each member takes every JF_TEAM_SIZE-th item from its own number on. All members must reach each
 * sum. */
#ifndef JF_STAGES_TEAM_H
#define JF_STAGES_TEAM_H

#include "base/base.h"

#define JF_LEAST_GPU_TEAM 8

#ifdef __CUDA_ARCH__
#define JF_LEAST_TEAM JF_LEAST_GPU_TEAM
#define JF_TEAM_SIZE ((int32_t)blockDim.x) /* a power of two */
#define JF_TEAM_MEMBER ((int32_t)threadIdx.x)
#define JF_TURN_OF(item) ((item) >> (__ffs(JF_TEAM_SIZE) - 1))
#define JF_TEAM_LANES (0xFFFFFFFFU >> (32 - blockDim.x) << threadIdx.y * blockDim.x % 32)
#define JF_AWAIT_TEAM() __syncwarp(JF_TEAM_LANES)
#define JF_FROM_PARTNER(value, distance) __shfl_xor_sync(JF_TEAM_LANES, value, distance)
#define JF_LOWEST_BIT(bits) (__ffsll((long long)(bits)) - 1)
#else
#define JF_LEAST_TEAM 1
#define JF_TEAM_SIZE 1
#define JF_TEAM_MEMBER 0
#define JF_TURN_OF(item) (item)
#define JF_AWAIT_TEAM() (void)0
#define JF_FROM_PARTNER(value, distance) (value)
#define JF_LOWEST_BIT(bits) __builtin_ctzll(bits)
#endif

/* Each value becomes the sum of all members'. */
JF_SHARED void jf_team_sums(int64_t *values, int count)
{
    for (int distance = JF_TEAM_SIZE / 2; distance > 0; distance /= 2)
        for (int i = 0; i < count; i++)
            values[i] += JF_FROM_PARTNER(values[i], distance);
}

JF_SHARED int64_t jf_team_sum(int64_t value)
{
    jf_team_sums(&value, 1);
    return value;
}

JF_SHARED int32_t jf_team_most(int32_t value)
{
    for (int distance = JF_TEAM_SIZE / 2; distance > 0; distance /= 2) {
        const int32_t other = JF_FROM_PARTNER(value, distance);
        value = JF_MAX(value, other);
    }
    return value;
}

#endif
