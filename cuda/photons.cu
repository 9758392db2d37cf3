/* Single photons on a GPU. One kernel marks and counts each row's centres, and the next lists them,
 * so the list is in row order with no sorting. */
#include "backend.cuh"
#include "threads.cuh"

namespace jf
{
namespace
{

constexpr uint32_t row_threads = 256;
constexpr uint32_t piece_pixels = 1024, piece_words = piece_pixels / 32;

struct search {
    jf_photon_plan plan;
    jf_photon_source source;
    uint32_t *centres, *row_counts;
};

/* Noise makes one pixel in twenty a candidate, so nearly every warp would meet one. They are
 * gathered first, and then tested by full warps. Returns a word of centres to the first threads. */
__device__ uint32_t mark_piece(const search &work, uint32_t left, uint32_t y)
{
    __shared__ uint32_t candidates[piece_pixels], candidate_count, marks[piece_words];
    if (threadIdx.x < piece_words)
        marks[threadIdx.x] = 0;
    if (threadIdx.x == 0)
        candidate_count = 0;
    __syncthreads();
#pragma unroll
    for (uint32_t turn = 0; turn < piece_pixels / row_threads; turn++) {
        const uint32_t at = turn * row_threads + threadIdx.x;
        if (left + at < work.plan.width && jf_may_be_photon(&work.plan, &work.source, left + at, y))
            candidates[atomicAdd(&candidate_count, 1)] = at;
    }
    __syncthreads();
    for (uint32_t i = threadIdx.x; i < candidate_count; i += row_threads)
        if (jf_is_photon(&work.plan, &work.source, left + candidates[i], y))
            atomicOr(&marks[candidates[i] / 32], 1U << candidates[i] % 32);
    __syncthreads();
    return threadIdx.x < piece_words ? marks[threadIdx.x] : 0;
}

/* A block is a row. */
__global__ void __launch_bounds__(row_threads) mark_centres(const __grid_constant__ search work)
{
    const uint32_t pitch = jf_bitmap_pitch(work.plan.width);
    uint32_t count = 0;
    for (uint32_t left = 0; left < work.plan.width; left += piece_pixels) {
        const uint32_t marks = mark_piece(work, left, blockIdx.x), word = left / 32 + threadIdx.x;
        if (threadIdx.x < piece_words && word < pitch)
            work.centres[blockIdx.x * pitch + word] = marks;
        count += count_bits(marks);
    }
    count = warp_sum(count);
    if (threadIdx.x == 0)
        work.row_counts[blockIdx.x] = count;
}

/* A block is a row, and a thread a word of its centres. The total goes after the rows' counts. */
__global__ void list_centres(const __grid_constant__ search work, jf_photon *list)
{
    const uint32_t pitch = jf_bitmap_pitch(work.plan.width);
    uint32_t listed = sum_of_earlier_blocks(work.row_counts);
    for (uint32_t first = 0; first < pitch; first += blockDim.x) {
        const uint32_t word = first + threadIdx.x;
        uint32_t bits = word < pitch ? work.centres[blockIdx.x * pitch + word] : 0;
        const scanned counts = block_scan(count_bits(bits));
        for (uint32_t at = listed + counts.before; bits && at < work.plan.limit; bits &= bits - 1)
            list[at++] =
                jf_photon_at(&work.plan, &work.source, word * 32 + lowest_bit(bits), blockIdx.x);
        listed += counts.total;
    }
    if (blockIdx.x == gridDim.x - 1 && threadIdx.x == 0)
        work.row_counts[gridDim.x] = listed;
}

/* A thread is 16 bytes of the list, so that it crosses the link in large packets. */
__global__ void send_photons(const uint32_t *found, uint32_t limit, const jf_photon *list,
                             uint32_t *found_out, jf_photon *list_out)
{
    static_assert(sizeof(jf_photon) % sizeof(uint4) == 0);
    const uint32_t pieces = min(*found, limit) * uint32_t{sizeof(jf_photon) / sizeof(uint4)};
    for (uint32_t i = thread_in_grid(); i < pieces; i += threads_in_grid())
        reinterpret_cast<uint4 *>(list_out)[i] = reinterpret_cast<const uint4 *>(list)[i];
    if (thread_in_grid() == 0)
        *found_out = *found;
}

} // namespace

bool find_photons(slot &own, const jf_photon_plan &plan, jf_error *error)
{
    if (!own.photon_centres.reserve(size_t{jf_bitmap_pitch(plan.width)} * plan.height, error) ||
        !own.photon_counts.reserve(plan.height + 1, error) ||
        !own.photons.reserve(plan.limit, error) || !own.photons_out.reserve(plan.limit, error) ||
        !own.photons_found.reserve(1, error))
        return false;
    const device &owner = *own.owner;
    const jf_photon_source source = {own.frame.get(), owner.maps[JF_MAP_SPOTS].mask.get(),
                                     owner.raw_constants.get(), owner.raw_noise.get()};
    const search work = {plan, source, own.photon_centres.get(), own.photon_counts.get()};
    mark_centres<<<plan.height, row_threads, 0, own.work>>>(work);
    list_centres<<<plan.height, 128, 0, own.work>>>(work, own.photons.get());
    send_photons<<<32, 256, 0, own.work>>>(work.row_counts + plan.height, plan.limit,
                                           own.photons.get(), own.photons_found.get(),
                                           own.photons_out.get());
    return JF_LAUNCHED();
}

} // namespace jf
