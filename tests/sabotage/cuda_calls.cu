/* The CUDA runtime as the engine meets it under sabotage. */
#include <new>

#include "sabotage/saboteur.h"

namespace
{

thread_local cudaError_t last_error = cudaSuccess;

cudaError_t fail()
{
    return last_error = cudaErrorUnknown;
}

/* A call that waits, or that gives something back, has done so even if it reports an error. */
cudaError_t after(cudaError_t status, const char *name)
{
    return must_fail(GPU_CALL, name) ? fail() : status;
}

template <typename Handle>
cudaError_t made(cudaError_t status, Handle *handle)
{
    if (status == cudaSuccess)
        note_taken(*handle);
    return status;
}

/* One thread. */
__global__ void write_to(int *nowhere)
{
    *nowhere = 1;
}

} // namespace

/* NOLINTBEGIN(bugprone-macro-parentheses, bugprone-reserved-identifier) */
#define DIVERT(name, parameters, work)                                                             \
    cudaError_t diverted_##name parameters __asm__("__wrap_" SPELT(name));                         \
    cudaError_t diverted_##name parameters                                                         \
    {                                                                                              \
        return work;                                                                               \
    }
#define UNLESS_IT_FAILS(name, work) (must_fail(GPU_CALL, #name) ? fail() : (work))
#define DOES(name, parameters, ...)                                                                \
    DIVERT(name, parameters, UNLESS_IT_FAILS(name, name(__VA_ARGS__)))
#define MAKES(name, parameters, ...)                                                               \
    DIVERT(name, parameters, UNLESS_IT_FAILS(name, made(name(__VA_ARGS__), out)))
#define AWAITS(name, Handle) DIVERT(name, (Handle own), after(name(own), #name))
#define RETURNS(name, Handle)                                                                      \
    DIVERT(name, (Handle own), (note_returned(own), after(name(own), #name)))

MAKES(cudaMalloc, (void **out, size_t bytes), out, bytes)
MAKES(cudaHostAlloc, (void **out, size_t bytes, unsigned flags), out, bytes, flags)
MAKES(cudaStreamCreateWithFlags, (cudaStream_t * out, unsigned flags), out, flags)
MAKES(cudaEventCreateWithFlags, (cudaEvent_t * out, unsigned flags), out, flags)
RETURNS(cudaFree, void *)
RETURNS(cudaFreeHost, void *)
RETURNS(cudaStreamDestroy, cudaStream_t)
RETURNS(cudaEventDestroy, cudaEvent_t)
AWAITS(cudaStreamSynchronize, cudaStream_t)
AWAITS(cudaEventSynchronize, cudaEvent_t)

/* A registered buffer is in the account twice, and this entry is its second byte. */
DIVERT(cudaHostRegister, (void *buffer, size_t bytes, unsigned flags),
       UNLESS_IT_FAILS(cudaHostRegister, (note_taken(static_cast<char *>(buffer) + 1),
                                          cudaHostRegister(buffer, bytes, flags))))
DIVERT(cudaHostUnregister, (void *buffer),
       (note_returned(static_cast<char *>(buffer) + 1),
        after(cudaHostUnregister(buffer), "cudaHostUnregister")))

DOES(cudaDriverGetVersion, (int *out), out)
DOES(cudaGetDeviceCount, (int *out), out)
DOES(cudaGetDevice, (int *out), out)
DOES(cudaSetDevice, (int device), device)
DOES(cudaGetDeviceProperties, (cudaDeviceProp * out, int device), out, device)
DOES(cudaDeviceGetAttribute, (int *out, cudaDeviceAttr which, int device), out, which, device)
DOES(cudaMemGetInfo, (size_t * unused, size_t *total), unused, total)
DOES(cudaPointerGetAttributes, (cudaPointerAttributes * out, const void *pointer), out, pointer)
DOES(cudaFuncGetAttributes, (cudaFuncAttributes * out, const void *kernel), out, kernel)
DOES(cudaFuncSetAttribute, (const void *kernel, cudaFuncAttribute which, int value), kernel, which,
     value)
DOES(cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags,
     (int *out, const void *kernel, int threads, size_t shared, unsigned flags), out, kernel,
     threads, shared, flags)
DOES(cudaMemcpy, (void *to, const void *from, size_t bytes, cudaMemcpyKind kind), to, from, bytes,
     kind)
DOES(cudaMemcpyAsync,
     (void *to, const void *from, size_t bytes, cudaMemcpyKind kind, cudaStream_t on), to, from,
     bytes, kind, on)
DOES(cudaMemset, (void *to, int value, size_t bytes), to, value, bytes)
DOES(cudaMemsetAsync, (void *to, int value, size_t bytes, cudaStream_t on), to, value, bytes, on)
DOES(cudaEventRecord, (cudaEvent_t event, cudaStream_t on), event, on)
DOES(cudaEventElapsedTime, (float *out, cudaEvent_t from, cudaEvent_t to), out, from, to)
DOES(cudaStreamWaitEvent, (cudaStream_t on, cudaEvent_t event, unsigned flags), on, event, flags)
DOES(cudaLaunchKernelExC, (const cudaLaunchConfig_t *launch, const void *kernel, void **arguments),
     launch, kernel, arguments)

/* What <<< >>> is compiled to. Only nvcc declares it, so clang-tidy must be told. */
#if CUDART_VERSION >= 13000
extern "C" cudaError_t __cudaLaunchKernel(cudaKernel_t, dim3, dim3, void **, size_t, cudaStream_t);
DOES(__cudaLaunchKernel,
     (cudaKernel_t kernel, dim3 grid, dim3 block, void **arguments, size_t shared, cudaStream_t on),
     kernel, grid, block, arguments, shared, on)
#else
DOES(cudaLaunchKernel,
     (const void *kernel, dim3 grid, dim3 block, void **arguments, size_t shared, cudaStream_t on),
     kernel, grid, block, arguments, shared, on)
#endif

DIVERT(cudaPeekAtLastError, (), last_error ? last_error : cudaPeekAtLastError())
/* NOLINTEND(bugprone-macro-parentheses, bugprone-reserved-identifier) */

cudaError_t diverted_get_last_error() __asm__("__wrap_cudaGetLastError");
cudaError_t diverted_get_last_error()
{
    const cudaError_t real = cudaGetLastError(), planted = last_error;
    last_error = cudaSuccess;
    return planted ? planted : real;
}

/* new (std::nothrow), and delete. */
void *diverted_new(size_t bytes, const std::nothrow_t &) __asm__("__wrap__ZnwmRKSt9nothrow_t");
void *diverted_new(size_t bytes, const std::nothrow_t &tag)
{
    void *memory = must_fail(HOST_CALL, "new") ? nullptr : operator new(bytes, tag);
    note_taken(memory);
    return memory;
}

void diverted_delete(void *memory, size_t bytes) __asm__("__wrap__ZdlPvm");
void diverted_delete(void *memory, size_t /*bytes*/)
{
    note_returned(memory);
    operator delete(memory);
}

bool wreck_cuda(void)
{
    write_to<<<1, 1>>>(nullptr);
    return cudaDeviceSynchronize() == cudaErrorIllegalAddress;
}
