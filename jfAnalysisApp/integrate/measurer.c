#include "integrate/measurer.h"

static size_t words_for(size_t bytes)
{
    return (bytes + sizeof(uint64_t) - 1) / sizeof(uint64_t);
}

/* With room to spare, since to free a GPU's memory waits for all that it is doing. */
static size_t ample_for(size_t bytes)
{
    return 2 * (words_for(bytes) + 1) * sizeof(uint64_t);
}

bool jf_reserve_own(jf_buffer *buffer, jf_measurer *measurer, size_t bytes, jf_error *error)
{
    if (buffer->data && bytes <= buffer->bytes)
        return true;
    jf_release_own(buffer, measurer);
    buffer->bytes = ample_for(bytes);
    buffer->data = measurer->calls->allocate(measurer, JF_OWN_MEMORY, buffer->bytes, error);
    return buffer->data != NULL;
}

bool jf_mirror_reserve(jf_mirror *mirror, jf_measurer *measurer, size_t bytes, jf_error *error)
{
    const jf_measurer_calls *calls = measurer->calls;
    if (mirror->host && bytes <= mirror->bytes)
        return true;
    jf_mirror_release(mirror, measurer);
    mirror->bytes = ample_for(bytes);
    mirror->own = calls->allocate(measurer, JF_OWN_MEMORY, mirror->bytes, error);
    if (mirror->own)
        mirror->host = calls->allocate(measurer, JF_HOST_MEMORY, mirror->bytes, error);
    return mirror->host != NULL;
}

void jf_mirror_send(const jf_mirror *mirror, jf_measurer *measurer, size_t bytes)
{
    measurer->calls->send(measurer, mirror->own, mirror->host, words_for(bytes));
}

void *jf_mirrored(const jf_mirror *mirror, const void *in_host)
{
    return (char *)mirror->own + ((const char *)in_host - (const char *)mirror->host);
}

jf_delivery jf_delivery_to(const jf_mirror *mirror, void *rows, size_t bytes_a_row)
{
    return (jf_delivery){jf_mirrored(mirror, rows), rows,
                         (uint32_t)(bytes_a_row / sizeof(uint32_t))};
}

void jf_release_own(jf_buffer *buffer, jf_measurer *measurer)
{
    if (buffer->data)
        measurer->calls->release(measurer, JF_OWN_MEMORY, buffer->data);
    *buffer = (jf_buffer){0};
}

void jf_mirror_release(jf_mirror *mirror, jf_measurer *measurer)
{
    if (mirror->own)
        measurer->calls->release(measurer, JF_OWN_MEMORY, mirror->own);
    if (mirror->host)
        measurer->calls->release(measurer, JF_HOST_MEMORY, mirror->host);
    *mirror = (jf_mirror){0};
}
