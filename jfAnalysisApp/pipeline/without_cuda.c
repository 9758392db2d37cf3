/* What is left of the CUDA back end in a build without it. */
#include "merge/merger.h"
#include "pipeline/engine.h"
#include "stages/strips/backend.h"

#ifndef JF_WITH_CUDA

static void *refuse(jf_error *error)
{
    jf_error_set(error, "this build has no CUDA");
    return NULL;
}

jf_backend *jf_cuda_backend_create(const jf_engine_settings *engine, jf_pool *pool, jf_error *error)
{
    return (void)engine, (void)pool, refuse(error);
}

jf_strip_backend *jf_cuda_strips_create(int device, jf_pool *pool, jf_error *error)
{
    return (void)device, (void)pool, refuse(error);
}

jf_combiner *jf_cuda_combiner_create(int device, jf_error *error)
{
    return (void)device, refuse(error);
}

jf_measurer *jf_cuda_measurer_create(int device, jf_error *error)
{
    return (void)device, refuse(error);
}

jf_averager *jf_cuda_averager_create(int device, jf_error *error)
{
    return (void)device, refuse(error);
}

jf_gpu_searcher *jf_cuda_searcher_create(int device, jf_error *error)
{
    return (void)device, refuse(error);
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
