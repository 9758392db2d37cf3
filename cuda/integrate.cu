/* Measures a frame's reflections, on a stream of the measurer's own. */
#include "stages/partial.h"
#include "threads.cuh"

namespace jf
{
namespace
{

constexpr uint32_t block_threads = 128, sites_a_block = block_threads / warp_threads;
constexpr uint32_t copying_blocks = 32, copying_threads = 256;

struct gpu_measurer : jf_measurer {
    int device = 0;
    stream work, copies;
    pinned_array<uint32_t> staged; /* the grid's links, and then the sites */
    device_array<uint32_t> uploaded;
    device_array<float> counts;
    device_array<jf_partial> partials;
    pinned_array<jf_partial> partials_out;
};

/* A warp is a site, and a lane two rows of its shoebox. The first round fills `counts`. */
__global__ void __launch_bounds__(block_threads)
    measure_sites(const __grid_constant__ jf_integrate_plan plan,
                  const __grid_constant__ jf_neighbourhood sites, uint32_t count,
                  jf_partial *partials, float *counts)
{
    const uint32_t number = thread_in_grid() / warp_threads;
    if (number >= count)
        return;
    jf_partial made = sites.counts ? partials[number] : jf_partial{};
    jf_measure_site(&made, &plan, &sites, number);
    __syncwarp();
    if (lane_number() != 0)
        return;
    partials[number] = made;
    if (!sites.counts)
        counts[number] = jf_counts_for_neighbours(&made);
}

__global__ void deliver_partials(const jf_partial *partials, uint32_t count, jf_partial *out)
{
    copy_rows(partials, count, out);
}

bool upload_sites(gpu_measurer &own, jf_window window, const jf_site *from, uint32_t count,
                  jf_neighbourhood *sites, jf_error *error)
{
    const size_t links = jf_link_count(window, count);
    const size_t words = links + count * (sizeof(jf_site) / sizeof(uint32_t));
    if (!own.staged.grow(words, error) || !own.uploaded.grow(words, error))
        return false;
    jf_link_sites(window, from, count, own.staged.get());
    memcpy(own.staged.get() + links, from, count * sizeof(jf_site));
    uint32_t *first = own.uploaded.get();
    *sites = {reinterpret_cast<const jf_site *>(first + links),
              {window, first, first + jf_match_squares(window)},
              nullptr};
    return JF_CUDA(cudaMemcpyAsync(first, own.staged.get(), words * sizeof(uint32_t),
                                   cudaMemcpyHostToDevice, own.work));
}

bool run_rounds(gpu_measurer &own, const jf_integrate_plan &plan, const jf_site *from,
                uint32_t count, jf_error *error)
{
    jf_neighbourhood sites;
    if (!upload_sites(own, plan.window, from, count, &sites, error))
        return false;
    for (int round = 0; round < 2; round++) {
        measure_sites<<<divide_up(count, sites_a_block), block_threads, 0, own.work>>>(
            plan, sites, count, own.partials.get(), own.counts.get());
        sites.counts = own.counts.get();
    }
    deliver_partials<<<copying_blocks, copying_threads, 0, own.work>>>(own.partials.get(), count,
                                                                       own.partials_out.get());
    return JF_LAUNCHED();
}

const jf_partial *measure(jf_measurer *measurer, const jf_integrate_plan *plan,
                          const jf_site *sites, uint32_t count, jf_error *error)
{
    gpu_measurer &own = *static_cast<gpu_measurer *>(measurer);
    const bool ok = JF_CUDA(cudaSetDevice(own.device)) && own.counts.grow(count, error) &&
                    own.partials.grow(count, error) && own.partials_out.grow(count, error) &&
                    (count == 0 || run_rounds(own, *plan, sites, count, error)) &&
                    JF_CUDA(cudaStreamSynchronize(own.work));
    if (ok)
        return own.partials_out.get();
    cudaStreamSynchronize(own.work); /* the caller may free the pixels */
    cudaGetLastError();
    return nullptr;
}

void *allocate_memory(jf_measurer *measurer, size_t bytes, jf_error *error)
{
    void *memory = nullptr;
    return JF_CUDA(cudaSetDevice(static_cast<gpu_measurer *>(measurer)->device)) &&
                   JF_CUDA(cudaMalloc(&memory, bytes))
               ? memory
               : nullptr;
}

/* A thread that has not chosen a device would start the first. */
void enter_device_of(const jf_measurer *measurer)
{
    if (cudaSetDevice(static_cast<const gpu_measurer *>(measurer)->device) != cudaSuccess)
        cudaGetLastError();
}

void destroy_measurer(jf_measurer *measurer)
{
    enter_device_of(measurer);
    delete static_cast<gpu_measurer *>(measurer);
}

void release_memory(jf_measurer *measurer, void *memory)
{
    if (!memory)
        return;
    enter_device_of(measurer);
    if (cudaFree(memory) != cudaSuccess)
        cudaGetLastError();
}

bool copy_memory(jf_measurer *measurer, void *to, const void *from, size_t bytes, jf_error *error)
{
    const gpu_measurer &own = *static_cast<gpu_measurer *>(measurer);
    return JF_CUDA(cudaSetDevice(own.device)) &&
           JF_CUDA(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, own.copies)) &&
           JF_CUDA(cudaStreamSynchronize(own.copies));
}

const jf_measurer_calls measurer_calls = {destroy_measurer, measure, allocate_memory,
                                          release_memory, copy_memory};

bool open_measurer(gpu_measurer &own, jf_error *error)
{
    size_t unused = 0, bytes = 0;
    const bool ok = JF_CUDA(cudaSetDevice(own.device)) &&
                    JF_CUDA(cudaMemGetInfo(&unused, &bytes)) &&
                    own.work.create(cudaStreamNonBlocking, error) &&
                    own.copies.create(cudaStreamNonBlocking, error);
    own.spare_bytes = static_cast<double>(JF_MIN(bytes / 4, unused / 2));
    return ok;
}

} // namespace
} // namespace jf

jf_measurer *jf_cuda_measurer_create(int device, jf_error *error)
{
    auto *own = jf::allocate<jf::gpu_measurer>(error);
    if (!own)
        return nullptr;
    own->calls = &jf::measurer_calls;
    own->device = device;
    if (jf::open_measurer(*own, error))
        return own;
    delete own;
    return nullptr;
}
