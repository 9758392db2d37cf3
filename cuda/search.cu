/* The grid search for lattice vectors, on a stream of its own. */
#include "index/search.h"
#include "threads.cuh"

namespace jf
{
namespace
{

struct searcher : jf_gpu_searcher {
    int device = 0;
    stream work;
    pinned_array<uint32_t> keys;
};

constexpr uint32_t block_bricks = 16, block_threads = block_bricks * warp_threads;
static_assert(JF_BRICK_POINTS == warp_threads);
static_assert(sizeof(jf_search) < 4080, "it travels as a kernel's argument");

struct alignas(16) spot_phases {
    int32_t x, y, z, start;
};

__device__ uint32_t key_at(const jf_search &search, const spot_phases *spots, jf_grid_point corner)
{
    const jf_grid_point at = jf_brick_point(corner, lane_number());
    int32_t real = 0, imaginary = 0;
#pragma unroll 8
    for (uint32_t i = 0; i < search.spots; i++) {
        const spot_phases own = spots[i];
        const auto phase =
            static_cast<int16_t>(own.start + own.x * at.x + own.y * at.y + own.z * at.z);
        real += jf_real_wave(phase);
        imaginary += jf_imaginary_wave(phase);
    }
    return jf_search_key(&search, corner, lane_number(), real, imaginary);
}

/* A warp is a brick, and a thread a point. A block's keys cross the link together. */
__global__ void __launch_bounds__(block_threads)
    search_bricks(const __grid_constant__ jf_search search, uint32_t *keys)
{
    __shared__ spot_phases spots[JF_SEARCH_SPOTS];
    __shared__ uint32_t best[block_bricks];
    const uint32_t first = blockIdx.x * block_bricks;
    const jf_grid_point corner = jf_brick_corner(&search, first + warp_number());
    const bool is_tried = jf_is_tried(&search, corner);
    if (__syncthreads_or(is_tried) && threadIdx.x < search.spots) {
        const uint32_t i = threadIdx.x;
        spots[i] = {search.turn[0][i], search.turn[1][i], search.turn[2][i], search.start[i]};
    }
    __syncthreads();
    uint32_t key = is_tried ? key_at(search, spots, corner) : 0;
    for (int distance = 16; distance > 0; distance /= 2)
        key = max(key, __shfl_xor_sync(whole_warp, key, distance));
    if (lane_number() == 0)
        best[warp_number()] = key;
    __syncthreads();
    if (threadIdx.x < block_bricks && first + threadIdx.x < jf_brick_count(&search))
        keys[first + threadIdx.x] = best[threadIdx.x];
}

static_assert(JF_SEARCH_SPOTS <= block_threads);

const uint32_t *run(jf_gpu_searcher *self, const jf_search *search, jf_error *error)
{
    /* Freeing pinned memory stalls the whole device, so it grows in large steps. */
    constexpr size_t keys_a_step = 1 << 18;
    searcher &own = *static_cast<searcher *>(self);
    const uint32_t bricks = jf_brick_count(search);
    if (!JF_CUDA(cudaSetDevice(own.device)) ||
        !own.keys.reserve(divide_up(bricks, keys_a_step) * keys_a_step, error))
        return nullptr;
    search_bricks<<<divide_up(bricks, block_bricks), block_threads, 0, own.work>>>(*search,
                                                                                   own.keys.get());
    return JF_LAUNCHED() && JF_CUDA(cudaStreamSynchronize(own.work)) ? own.keys.get() : nullptr;
}

} // namespace
} // namespace jf

jf_gpu_searcher *jf_cuda_searcher_create(int device, jf_error *error)
{
    auto *own = jf::allocate<jf::searcher>(error);
    if (!own)
        return nullptr;
    own->search = jf::run;
    own->destroy = jf::delete_as<jf::searcher>;
    own->device = device;
    if (JF_CUDA(cudaSetDevice(device)) && own->work.create(cudaStreamNonBlocking, error))
        return own;
    delete own;
    return nullptr;
}
