/* For kernels in which a block is a ring and each of its warps a sector. The ring is gathered from
 * the frame once, into shared memory, and then read as often as the statistics need. */
#ifndef JF_CUDA_RINGS_CUH
#define JF_CUDA_RINGS_CUH

#include "backend.cuh"
#include "threads.cuh"

namespace jf
{

constexpr uint32_t ring_threads = JF_SECTORS * warp_threads;

/* One warp's cell. Places count from the cell's first pixel. */
class cell_pixels
{
public:
    __device__ cell_pixels(const jf_image &whole, const ring_table &rings, uint16_t *ring_cache)
        : cell(blockIdx.x * JF_SECTORS + warp_number()), start(rings.cell_start[cell]),
          count(rings.cell_count[cell]), order(rings.order + start), image(whole)
    {
        const uint32_t in_ring = start - rings.cell_start[blockIdx.x * JF_SECTORS];
        cache = ring_cache + in_ring;
        cached = in_ring < rings.cached ? min(count, rings.cached - in_ring) : 0;
    }

    /* Reads the cell from the frame, and gives each working value to `use`. */
    template <typename Use>
    __device__ void gather(Use use) const
    {
        constexpr int batch = 8;
        for (uint32_t first = lane_number(); first < count; first += batch * warp_threads) {
            uint32_t words[batch];
#pragma unroll
            for (int i = 0; i < batch; i++)
                words[i] = __ldg(order + min(first + i * warp_threads, count - 1));
#pragma unroll
            for (int i = 0; i < batch; i++)
                words[i] = jf_stored_word(&image, words[i]);
#pragma unroll
            for (int i = 0; i < batch; i++) {
                const uint32_t place = first + i * warp_threads;
                const int32_t value = jf_word_value(&image, words[i]);
                if (place < cached)
                    cache[place] =
                        static_cast<uint16_t>(min(static_cast<uint32_t>(value), not_cached));
                if (place < count)
                    use(value);
            }
        }
        __syncwarp();
    }

    /* Valid counts that fit 16 bits come from the cache; the rest are read again. */
    __device__ int32_t value_at(uint32_t place) const
    {
        const uint32_t code = place < cached ? cache[place] : not_cached;
        return code < not_cached ? static_cast<int32_t>(code)
                                 : jf_word_value(&image, jf_stored_word(&image, order[place]));
    }

    template <typename Use>
    __device__ void for_each(Use use) const
    {
#pragma unroll 4
        for (uint32_t place = lane_number(); place < count; place += warp_threads)
            use(place, value_at(place));
    }

    const uint32_t cell, start, count;
    const uint32_t *const order;

private:
    static constexpr uint32_t not_cached = UINT16_MAX;
    const jf_image &image;
    uint16_t *cache;
    uint32_t cached;
};

/* Launches such a kernel, whose first argument is the table. */
template <typename... Parameters, typename... Arguments>
bool launch_on_rings(void (*kernel)(ring_table, Parameters...), slot &own, jf_view_role role,
                     jf_error *error, Arguments... arguments)
{
    const ring_table rings = table_of(*own.owner, role);
    const int most = static_cast<int>(own.owner->ring_cache_bytes);
    if (!JF_CUDA(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, most)))
        return false;
    kernel<<<own.owner->views[role].ring_count, ring_threads, rings.cached * sizeof(uint16_t),
             own.work>>>(rings, arguments...);
    return JF_LAUNCHED();
}

} // namespace jf

#endif
