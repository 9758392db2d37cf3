/* Selects and merges hits that are on a device. */
#ifndef JF_CUDA_EVENTS_CUH
#define JF_CUDA_EVENTS_CUH

#include "runtime.cuh"
#include "stages/events/combiner.h"

namespace jf
{

struct join_hits {
    __host__ __device__ jf_hit operator()(const jf_hit &a, const jf_hit &b) const
    {
        return jf_events_joined(a, b);
    }
};

struct gpu_combiner : jf_combiner {
    int device;
    stream work;
    device_array<jf_hit> input, output;
    device_array<uint64_t> keys[2];
    device_array<uint32_t> places[2], block_counts;
    device_array<char> scratch;
    pinned_array<jf_event_survey> surveys; /* one for each block */
    pinned_array<uint32_t> output_count;
    pinned_array<jf_hit> delivered;
};

/* Makes the device the thread's own. Start from zeros. */
bool open_combiner(gpu_combiner &own, int device, jf_error *error);
/* From the first `count` of `input`, above 0, to `output`. Complete when it returns. */
bool merge_on_device(gpu_combiner &own, const jf_event_rule &rule, uint32_t count,
                     jf_event_survey *survey, uint32_t *merged, jf_error *error);

} // namespace jf

#endif
