/* Measures what the hardware allows, for benchmarks to compare the product with. */
#include <algorithm>

#include "../../cuda/threads.cuh"
#include "cli/bench_gpu.h"

namespace jf
{
namespace
{

constexpr int repeats = 41;
constexpr size_t beyond_cache = size_t{256} << 20;

/* Four independent reads a thread; the result is stored only so that they are not optimised away.
 */
__global__ void only_read(const uint4 *words, uint32_t count, uint32_t *sink)
{
    uint32_t folded = 0;
#pragma unroll
    for (uint32_t i = 0; i < 4; i++) {
        const uint4 word = words[min((blockIdx.x * 4 + i) * blockDim.x + threadIdx.x, count - 1)];
        folded ^= word.x ^ word.y ^ word.z ^ word.w;
    }
    if (folded == 1)
        *sink = folded;
}

/* `work` takes the number of the repeat. The events follow an untimed repeat, which hides the
 * launch. */
template <typename Work>
bool median_seconds(double *median, jf_error *error, Work work)
{
    event start, end;
    float milliseconds[repeats];
    if (!start.create(cudaEventDefault, error) || !end.create(cudaEventDefault, error))
        return false;
    for (int i = 0; i < repeats; i++)
        if (!work(2 * i) || !JF_CUDA(cudaEventRecord(start)) || !work(2 * i + 1) ||
            !JF_CUDA(cudaEventRecord(end)) || !JF_CUDA(cudaEventSynchronize(end)) ||
            !JF_CUDA(cudaEventElapsedTime(&milliseconds[i], start, end)))
            return false;
    std::sort(milliseconds, milliseconds + repeats);
    *median = 1e-3 * milliseconds[repeats / 2];
    return true;
}

} // namespace
} // namespace jf

bool jf_cuda_measure_limits(int device, size_t frame_bytes, jf_limits *limits, jf_error *error)
{
    using namespace jf;
    const uint32_t words = divide_up(frame_bytes, sizeof(uint4));
    const size_t frames = beyond_cache / frame_bytes + 2;
    size_t free_bytes = 0, total_bytes = 0;
    pinned_array<uint4> host;
    device_array<uint4> copies;
    device_array<uint32_t> sink;
    if (!JF_CUDA(cudaSetDevice(device)) || !JF_CUDA(cudaMemGetInfo(&free_bytes, &total_bytes)) ||
        !host.reserve(frames * words, error) || !sink.reserve(1, error))
        return false;
    limits->device_bytes_used = total_bytes - free_bytes;
    for (uint32_t i = 0; i < frames * words; i++)
        host.get()[i] = {i, 3 * i, 5 * i, 7 * i};
    const auto offset = [&](int repeat) { return static_cast<size_t>(repeat) % frames * words; };
    return copies.assign(host.get(), frames * words, error) &&
           median_seconds(&limits->upload_seconds, error,
                          [&](int repeat) {
                              return JF_CUDA(cudaMemcpyAsync(copies.get() + offset(repeat),
                                                             host.get() + offset(repeat),
                                                             frame_bytes, cudaMemcpyHostToDevice));
                          }) &&
           median_seconds(&limits->read_seconds, error, [&](int repeat) {
               only_read<<<divide_up(words, 4 * 256), 256>>>(copies.get() + offset(repeat), words,
                                                             sink.get());
               return JF_LAUNCHED();
           });
}
