/* Selects and merges hits that are on a device. */
#ifndef JF_CUDA_HITS_CUH
#define JF_CUDA_HITS_CUH

#include "core/merger.h"
#include "runtime.cuh"

namespace jf
{

struct join_hits {
    __host__ __device__ jf_hit operator()(const jf_hit &a, const jf_hit &b) const
    {
        return jf_hits_joined(a, b);
    }
};

struct gpu_merger : jf_merger {
    int device;
    stream work;
    device_array<jf_hit> input, output;
    device_array<uint64_t> keys[2];
    device_array<uint32_t> places[2], block_counts;
    device_array<char> scratch;
    pinned_array<jf_hit_survey> surveys; /* one for each block */
    pinned_array<uint32_t> output_count;
    pinned_array<jf_hit> delivered;
};

/* Makes the device the thread's own. Start from zeros. */
bool open_merger(gpu_merger &own, int device, jf_error *error);
/* From the first `count` of `input`, above 0, to `output`. Complete when it returns. */
bool merge_on_device(gpu_merger &own, const jf_hit_rule &rule, uint32_t count,
                     jf_hit_survey *survey, uint32_t *merged, jf_error *error);

} // namespace jf

#endif
