/* Frame buffers that the GPU reads directly, and what is left of CUDA in a build without it. */
#include <stdlib.h>
#include <sys/mman.h>

#include "stages/backend.h"

/* Below this, registering a buffer costs more than it saves. */
enum { LEAST_PINNED_BYTES = 1 << 18, PAGE_BYTES = 4096 };

void *jf_pinned_malloc(size_t bytes)
{
    if (bytes < LEAST_PINNED_BYTES || bytes > SIZE_MAX - PAGE_BYTES)
        return malloc(bytes);
    const size_t whole_pages = (bytes + PAGE_BYTES - 1) / PAGE_BYTES * PAGE_BYTES;
    void *buffer = aligned_alloc(PAGE_BYTES, whole_pages);
    if (buffer) {
        madvise(buffer, whole_pages, MADV_HUGEPAGE);
        jf_cuda_pin(buffer, whole_pages);
    }
    return buffer;
}

void jf_pinned_free(void *buffer)
{
    if (buffer && (uintptr_t)buffer % PAGE_BYTES == 0)
        jf_cuda_unpin(buffer);
    free(buffer);
}

#ifndef JF_WITH_CUDA

jf_backend *jf_cuda_backend_create(const jf_engine_settings *engine, jf_pool *pool, jf_error *error)
{
    (void)engine, (void)pool;
    jf_error_set(error, "this build has no CUDA");
    return NULL;
}

bool jf_cuda_measure_limits(int device, size_t frame_bytes, jf_limits *limits, jf_error *error)
{
    (void)device, (void)frame_bytes, (void)limits;
    return jf_fail(error, "this build has no CUDA");
}

void jf_cuda_pin(void *buffer, size_t bytes)
{
    (void)buffer, (void)bytes;
}

void jf_cuda_unpin(void *buffer)
{
    (void)buffer;
}

#endif
