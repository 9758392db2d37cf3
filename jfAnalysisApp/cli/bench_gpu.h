/* The benchmarks' own CUDA code, which is no part of the library. */
#ifndef JF_CLI_BENCH_GPU_H
#define JF_CLI_BENCH_GPU_H

#include "base/base.h"

/* What the hardware allows for a frame of some size: the medians of a bare upload from pinned
 * memory, and of a kernel that only reads the frame. */
typedef struct jf_limits {
    double upload_seconds, read_seconds;
    size_t device_bytes_used; /* by all programs, before the measurement */
} jf_limits;

#if defined(JF_WITH_CUDA) || defined(__CUDACC__)
JF_BEGIN_C
bool jf_cuda_measure_limits(int device, size_t frame_bytes, jf_limits *limits, jf_error *error);
JF_END_C
#else
static inline bool jf_cuda_measure_limits(int device, size_t frame_bytes, jf_limits *limits,
                                          jf_error *error)
{
    (void)device, (void)frame_bytes, (void)limits;
    return jf_fail(error, "this build has no CUDA");
}

#endif

#endif
