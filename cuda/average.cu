/* The averager of a GPU: the CPU's own arithmetic, on a stream of its own. */
#include <cub/device/device_radix_sort.cuh>

#include "merge/sweeps/averager.h"
#include "threads.cuh"

namespace jf
{
namespace
{

/* So few blocks leave most of the device to the frames. */
constexpr uint32_t blocks = 64, block_threads = 256;
/* In a row's place. */
constexpr uint32_t mate_bit = 1U << 31;

struct gpu_averager : jf_averager {
    int device = 0;
    stream work;
    uint32_t row_count = 0, unique_count = 0;
    device_array<jf_observation> rows;
    device_array<jf_equivalents> equivalents;
    device_array<uint64_t> keys; /* this and the next as they came, and then sorted */
    device_array<uint32_t> places;
    device_array<uint8_t> sorting;
    device_array<uint32_t> starts, block_counts;
    device_array<jf_sweep_terms> sweeps;
    device_array<float> parameters, frame_factors;
    device_array<jf_scaled_row> scaled;
    device_array<jf_unique> uniques;
    device_array<jf_frame_sums> frames;
};

/* A thread takes a row at a time, here and in the next three. */
__global__ void find_keys(const jf_observation *rows, uint32_t count,
                          const jf_equivalents *equivalents, uint64_t *keys, uint32_t *places)
{
    for (uint32_t i = thread_in_grid(); i < count; i += threads_in_grid()) {
        const jf_observation row = rows[i];
        const jf_index_key key = jf_signed_key(&equivalents[row.sweep], row.hkl);
        keys[i] = static_cast<uint64_t>(key < 0 ? -key : key);
        places[i] = key < 0 ? i | mate_bit : i;
    }
}

__device__ bool begins_group(const uint64_t *keys, uint32_t i, share own)
{
    return i < own.end && (i == 0 || keys[i] != keys[i - 1]);
}

__global__ void count_groups(const uint64_t *keys, uint32_t count, uint32_t *block_counts)
{
    const share own = share_of_block(count);
    uint32_t found = 0;
    for (uint32_t i = own.first + threadIdx.x; i < own.end; i += blockDim.x)
        found += begins_group(keys, i, own);
    found = block_scan(found).total;
    if (threadIdx.x == 0)
        block_counts[blockIdx.x] = found;
}

__global__ void list_groups(const uint64_t *keys, uint32_t count, const uint32_t *block_counts,
                            uint32_t *starts)
{
    const share own = share_of_block(count);
    uint32_t listed = sum_of_earlier_blocks(block_counts);
    for (uint32_t first = own.first; first < own.end; first += blockDim.x) {
        const bool begins = begins_group(keys, first + threadIdx.x, own);
        const scanned among = block_scan(begins);
        if (begins)
            starts[listed + among.before] = first + threadIdx.x;
        listed += among.total;
    }
    if (blockIdx.x + 1 == gridDim.x && threadIdx.x == 0)
        starts[listed] = count;
}

__global__ void scale_rows(const __grid_constant__ jf_scaling scaling, const jf_observation *rows,
                           const uint32_t *places, uint32_t count, jf_scaled_row *scaled)
{
    for (uint32_t i = thread_in_grid(); i < count; i += threads_in_grid()) {
        const jf_observation row = rows[places[i] & ~mate_bit];
        jf_terms terms;
        jf_find_terms(&scaling.sweeps[row.sweep], &row, &terms);
        scaled[i] = jf_scale_row(&scaling, &row, &terms, places[i] & mate_bit);
    }
}

/* A thread takes a unique reflection at a time. */
__global__ void average_groups(const __grid_constant__ jf_error_model errors, const uint64_t *keys,
                               const uint32_t *starts, uint32_t count, jf_scaled_row *scaled,
                               jf_unique *uniques)
{
    for (uint32_t i = thread_in_grid(); i < count; i += threads_in_grid())
        uniques[i] = jf_average(&errors, static_cast<jf_index_key>(keys[starts[i]]),
                                scaled + starts[i], starts[i + 1] - starts[i]);
}

/* And a row again. */
__global__ void sum_frames(const __grid_constant__ jf_error_model errors,
                           const jf_scaled_row *scaled, uint32_t count, jf_frame_sums *frames)
{
    for (uint32_t i = thread_in_grid(); i < count; i += threads_in_grid()) {
        const jf_scaled_row row = scaled[i];
        const jf_frame_sums terms = jf_tally_of(&errors, &row);
        for (int item = 0; item < JF_TALLY_ITEMS; item++)
            if (terms.of[item] != 0)
                atomic_add(reinterpret_cast<uint64_t *>(&frames[row.frame].of[item]),
                           static_cast<uint64_t>(terms.of[item]));
    }
}

/* A run's rows grow all the time, and each new allocation holds up the frames. */
template <typename T>
bool make_room(device_array<T> &array, size_t count, jf_error *error)
{
    constexpr size_t least_bytes = 1 << 20;
    return count <= array.capacity() ||
           array.reserve(JF_MAX(3 * count, least_bytes / sizeof(T)), error);
}

template <typename T>
bool upload(const gpu_averager &own, device_array<T> &to, const T *from, size_t count,
            jf_error *error)
{
    return make_room(to, count, error) &&
           JF_CUDA(cudaMemcpyAsync(to.get(), from, count * sizeof(T), cudaMemcpyHostToDevice,
                                   own.work));
}

/* It is complete when it returns. */
template <typename T>
bool download(const gpu_averager &own, T *to, const device_array<T> &from, size_t count,
              jf_error *error)
{
    return JF_CUDA(cudaMemcpyAsync(to, from.get(), count * sizeof(T), cudaMemcpyDeviceToHost,
                                   own.work)) &&
           JF_CUDA(cudaStreamSynchronize(own.work));
}

bool sort_rows(gpu_averager &own, jf_error *error)
{
    const uint32_t count = own.row_count;
    if (!make_room(own.keys, size_t{2} * count, error) ||
        !make_room(own.places, size_t{2} * count, error))
        return false;
    uint64_t *keys = own.keys.get();
    uint32_t *places = own.places.get();
    find_keys<<<blocks, block_threads, 0, own.work>>>(own.rows.get(), count, own.equivalents.get(),
                                                      keys, places);
    size_t bytes = 0;
    const auto sort = [&](void *scratch) {
        return JF_CUDA(cub::DeviceRadixSort::SortPairs(scratch, bytes, keys, keys + count, places,
                                                       places + count, count, 0, 3 * JF_KEY_BITS,
                                                       own.work));
    };
    return JF_LAUNCHED() && sort(nullptr) && make_room(own.sorting, bytes, error) &&
           sort(own.sorting.get());
}

bool find_groups(gpu_averager &own, jf_error *error)
{
    const uint64_t *keys = own.keys.get() + own.row_count;
    uint32_t counts[blocks];
    if (!make_room(own.starts, size_t{own.row_count} + 1, error) ||
        !own.block_counts.reserve(blocks, error))
        return false;
    count_groups<<<blocks, block_threads, 0, own.work>>>(keys, own.row_count,
                                                         own.block_counts.get());
    if (!JF_LAUNCHED())
        return false;
    list_groups<<<blocks, block_threads, 0, own.work>>>(keys, own.row_count, own.block_counts.get(),
                                                        own.starts.get());
    if (!JF_LAUNCHED() || !download(own, counts, own.block_counts, blocks, error))
        return false;
    own.unique_count = 0;
    for (const uint32_t count : counts)
        own.unique_count += count;
    return true;
}

bool group(jf_averager *averager, const jf_sweeps *sweeps, const jf_equivalents *equivalents,
           size_t *unique_count, jf_error *error)
{
    gpu_averager &own = *static_cast<gpu_averager *>(averager);
    own.row_count = static_cast<uint32_t>(sweeps->row_count);
    if (!JF_CUDA(cudaSetDevice(own.device)) ||
        !upload(own, own.rows, sweeps->rows, sweeps->row_count, error) ||
        !upload(own, own.equivalents, equivalents, sweeps->count, error) ||
        !sort_rows(own, error) || !find_groups(own, error))
        return false;
    *unique_count = own.unique_count;
    return make_room(own.scaled, own.row_count, error) &&
           make_room(own.uniques, own.unique_count, error);
}

/* Points it at the device's copies. */
bool upload_scaling(gpu_averager &own, jf_scaling &scaling, jf_error *error)
{
    if (!upload(own, own.sweeps, scaling.sweeps, scaling.sweep_count, error) ||
        !upload(own, own.parameters, scaling.parameters, scaling.parameter_count, error) ||
        !upload(own, own.frame_factors, scaling.frame_factors, scaling.frame_count, error))
        return false;
    scaling.sweeps = own.sweeps.get(), scaling.parameters = own.parameters.get();
    scaling.frame_factors = own.frame_factors.get();
    return true;
}

/* A kernel may take what the one before left for a place, so none follows a failure. */
bool launch_passes(gpu_averager &own, const jf_scaling &scaling, jf_error *error)
{
    const uint32_t count = own.row_count;
    scale_rows<<<blocks, block_threads, 0, own.work>>>(
        scaling, own.rows.get(), own.places.get() + count, count, own.scaled.get());
    if (!JF_LAUNCHED())
        return false;
    average_groups<<<blocks, block_threads, 0, own.work>>>(scaling.errors, own.keys.get() + count,
                                                           own.starts.get(), own.unique_count,
                                                           own.scaled.get(), own.uniques.get());
    if (!JF_LAUNCHED())
        return false;
    sum_frames<<<blocks, block_threads, 0, own.work>>>(scaling.errors, own.scaled.get(), count,
                                                       own.frames.get());
    return JF_LAUNCHED();
}

bool average(jf_averager *averager, const jf_scaling *of_host, jf_frame_sums *frames,
             jf_unique *uniques, jf_error *error)
{
    gpu_averager &own = *static_cast<gpu_averager *>(averager);
    jf_scaling scaling = *of_host;
    return upload_scaling(own, scaling, error) &&
           make_room(own.frames, scaling.frame_count, error) &&
           JF_CUDA(cudaMemsetAsync(own.frames.get(), 0, scaling.frame_count * sizeof *frames,
                                   own.work)) &&
           launch_passes(own, scaling, error) &&
           download(own, frames, own.frames, scaling.frame_count, error) &&
           download(own, uniques, own.uniques, own.unique_count, error);
}

void destroy(jf_averager *averager)
{
    auto *own = static_cast<gpu_averager *>(averager);
    if (cudaSetDevice(own->device) != cudaSuccess)
        cudaGetLastError();
    delete own;
}

const jf_averager_calls averager_calls = {group, average, destroy};

} // namespace
} // namespace jf

jf_averager *jf_cuda_averager_create(int device, jf_error *error)
{
    auto *own = jf::allocate<jf::gpu_averager>(error);
    if (!own)
        return nullptr;
    own->calls = &jf::averager_calls;
    own->device = device;
    if (JF_CUDA(cudaSetDevice(device)) && own->work.create(cudaStreamNonBlocking, error))
        return own;
    delete own;
    return nullptr;
}
