#include "pipeline/pinned.h"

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

bool jf_reserve_pinned(jf_buffer *buffer, size_t bytes, jf_error *error)
{
    if (buffer->data && bytes <= buffer->bytes)
        return true;
    jf_pinned_free(buffer->data);
    buffer->bytes = bytes + bytes / 4 + 1;
    buffer->data = jf_pinned_malloc(buffer->bytes);
    return buffer->data || jf_fail(error, "out of memory for %zu MB", bytes / 1000000);
}
