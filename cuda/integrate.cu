/* A measurer whose tasks are kernels on a stream of its own. */
#include "integrate/tasks.h"
#include "threads.cuh"

namespace jf
{
namespace
{

/* Smaller blocks would spread a small task over every processor, in the way of other frames. */
constexpr uint32_t block_threads = 256;
/* For the rounds, which gain more from this many than they lose by spilling registers. */
constexpr uint32_t blocks_a_processor = 2;
constexpr uint32_t most_threads_in_large_teams = 6000;
constexpr uint32_t copying_blocks = 32, copying_threads = 512;

struct gpu_measurer : jf_measurer {
    int device = 0;
    stream work, copies;
    cudaError_t status = cudaSuccess; /* the first failure since the last wait */
};

gpu_measurer &gpu_of(jf_measurer *measurer)
{
    return *static_cast<gpu_measurer *>(measurer);
}

/* A large team is done sooner, but leaves more of its threads idle. */
uint32_t threads_a_step(const jf_measurer_task &task)
{
    uint32_t threads = warp_threads;
    while (threads > JF_LEAST_GPU_TEAM && task.count > most_threads_in_large_teams / threads)
        threads /= 2;
    return task.kind <= JF_SECOND_ROUND ? threads : 1;
}

template <jf_task_kind kind>
__global__ void __launch_bounds__(block_threads, kind <= JF_SECOND_ROUND ? blocks_a_processor : 1)
    take_steps(const __grid_constant__ jf_measurer_task task)
{
    const uint32_t first = blockIdx.x * blockDim.y, end = min(first + blockDim.y, task.count);
    if (first + threadIdx.y < end)
        jf_take_step(kind, &task, first + threadIdx.y);
    __syncthreads();
    for (const jf_delivery &own : task.deliveries)
        for (uint32_t i = first * own.words_a_row + threadIdx.y * blockDim.x + threadIdx.x;
             i < end * own.words_a_row; i += block_threads)
            own.to[i] = own.from[i];
}

/* A copy engine would make it wait behind the frames' uploads. */
__global__ void copy_words(const uint64_t *from, uint32_t count, uint64_t *to)
{
    copy_rows(from, count, to);
}

/* Later steps may take what earlier ones left for an address, so none follows a failure. */
bool may_launch(gpu_measurer &own)
{
    if (own.status == cudaSuccess)
        own.status = cudaSetDevice(own.device);
    return own.status == cudaSuccess;
}

void start(jf_measurer *measurer, const jf_measurer_task *task)
{
    constexpr void (*kernels[])(jf_measurer_task) = {
        take_steps<JF_FIRST_ROUND>, take_steps<JF_SECOND_ROUND>, take_steps<JF_SUM_FRAME>,
        take_steps<JF_FILE_PARTIALS>, take_steps<JF_JOIN_PASSAGES>};
    gpu_measurer &own = gpu_of(measurer);
    const uint32_t team = threads_a_step(*task), steps = block_threads / team;
    if (task->count == 0 || !may_launch(own))
        return;
    kernels[task->kind]<<<divide_up(task->count, steps), dim3(team, steps), 0, own.work>>>(*task);
    own.status = cudaGetLastError();
}

void send_words(jf_measurer *measurer, uint64_t *to, const uint64_t *from, size_t words)
{
    gpu_measurer &own = gpu_of(measurer);
    if (words == 0 || !may_launch(own))
        return;
    copy_words<<<JF_MIN(divide_up(words, copying_threads), copying_blocks), copying_threads, 0,
                 own.work>>>(from, static_cast<uint32_t>(words), to);
    own.status = cudaGetLastError();
}

/* Even after a failure, since the caller may then free the pixels. */
bool wait_for_work(jf_measurer *measurer, jf_error *error)
{
    gpu_measurer &own = gpu_of(measurer);
    const cudaError_t launched = own.status;
    own.status = cudaSuccess;
    return JF_CUDA(cudaStreamSynchronize(own.work)) && succeeded(launched, "kernel launch", error);
}

/* A thread that has not chosen a device would start the first. */
void enter_device_of(jf_measurer *measurer)
{
    if (cudaSetDevice(gpu_of(measurer).device) != cudaSuccess)
        cudaGetLastError();
}

void release_memory(jf_measurer *measurer, jf_memory_kind kind, void *memory)
{
    if (!memory)
        return;
    enter_device_of(measurer);
    if ((kind == JF_OWN_MEMORY ? cudaFree(memory) : cudaFreeHost(memory)) != cudaSuccess)
        cudaGetLastError();
}

void *allocate_memory(jf_measurer *measurer, jf_memory_kind kind, size_t bytes, jf_error *error)
{
    const gpu_measurer &own = gpu_of(measurer);
    void *memory = nullptr;
    if (!JF_CUDA(cudaSetDevice(own.device)))
        return nullptr;
    if (kind == JF_HOST_MEMORY)
        return JF_CUDA(cudaHostAlloc(&memory, bytes, cudaHostAllocPortable)) ? memory : nullptr;
    if (!JF_CUDA(cudaMalloc(&memory, bytes)))
        return nullptr;
    if (JF_CUDA(cudaMemsetAsync(memory, 0, bytes, own.copies)) &&
        JF_CUDA(cudaStreamSynchronize(own.copies)))
        return memory;
    release_memory(measurer, kind, memory);
    return nullptr;
}

bool copy_memory(jf_measurer *measurer, void *to, const void *from, size_t bytes, jf_error *error)
{
    const gpu_measurer &own = gpu_of(measurer);
    return JF_CUDA(cudaSetDevice(own.device)) &&
           JF_CUDA(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, own.copies)) &&
           JF_CUDA(cudaStreamSynchronize(own.copies));
}

void destroy_measurer(jf_measurer *measurer)
{
    enter_device_of(measurer);
    delete &gpu_of(measurer);
}

const jf_measurer_calls measurer_calls = {start,           send_words,     wait_for_work,
                                          allocate_memory, release_memory, copy_memory,
                                          destroy_measurer};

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
