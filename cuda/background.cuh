/* A warp's clipped background. */
#ifndef JF_CUDA_BACKGROUND_CUH
#define JF_CUDA_BACKGROUND_CUH

#include "stages/background.h"
#include "threads.cuh"

namespace jf
{

/* `for_each_value(use)` gives `use` this lane's share of the pixels. Every lane gets the result. */
template <typename Walk>
__device__ jf_moments warp_background(double gain, Walk for_each_value)
{
    int32_t limit = JF_MAX_COUNTS;
#pragma unroll 1
    for (int round = 0;; round++) {
        jf_background own = {};
        for_each_value([&](int32_t value) { jf_background_add(&own, value, limit); });
        own.kept = {warp_sum(own.kept.count), warp_sum(own.kept.sum), warp_sum(own.kept.squares)};
        own.highest = warp_most(own.highest);
        if (!jf_lower_limit(&own, gain, round, &limit))
            return own.kept;
    }
}

} // namespace jf

#endif
