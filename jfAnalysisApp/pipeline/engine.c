#include "pipeline/engine.h"

#include <stdio.h>

/* A larger machine keeps a quarter of its processors for the detector driver and the file writer.
 */
int jf_default_threads(void)
{
    const int processors = jf_processor_count();
    return JF_MIN(JF_MAX(processors * 3 / 4, JF_MIN(processors, 4)), 16);
}

static bool start_backend(jf_engine *engine, const char *gpu_fault, jf_error *error)
{
    const jf_engine_settings *settings = &engine->settings;
    jf_error no_gpu = {{0}};
    if (gpu_fault)
        jf_error_set(&no_gpu, "%s", gpu_fault);
    else if (settings->backend != JF_BACKEND_CPU)
        engine->backend = jf_cuda_backend_create(settings, engine->pool, &no_gpu);
    engine->on_gpu = engine->backend != NULL;
    engine->is_fallback = jf_blames_gpu(&no_gpu) || jf_blames_memory(&no_gpu);
    const bool insists = settings->backend == JF_BACKEND_GPU || settings->device_count > 0;
    if (no_gpu.text[0] && insists && !gpu_fault)
        return jf_fail(error, "no GPU can be used: %s", no_gpu.text);
    if (!engine->backend && !(engine->backend = jf_cpu_backend_create(engine->pool, error)))
        return false;
    snprintf(engine->description, sizeof engine->description, "Running on %s%s%s",
             engine->backend->description, no_gpu.text[0] ? ", since no GPU can be used: " : "",
             no_gpu.text);
    return true;
}

bool jf_engine_start(jf_engine *engine, const jf_engine_settings *settings, const char *gpu_fault,
                     jf_error *error)
{
    *engine = (jf_engine){.settings = *settings};
    engine->pool =
        jf_pool_create(settings->threads ? settings->threads : jf_default_threads(), error);
    if (engine->pool && start_backend(engine, gpu_fault, error))
        return true;
    jf_engine_stop(engine);
    return false;
}

void jf_engine_stop(jf_engine *engine)
{
    if (engine->backend)
        engine->backend->calls->destroy(engine->backend);
    jf_pool_destroy(engine->pool);
    *engine = (jf_engine){0};
}

bool jf_engine_serves(const jf_engine *engine, const jf_engine_settings *settings)
{
    return engine->backend && memcmp(&engine->settings, settings, sizeof *settings) == 0;
}

jf_indexer *jf_indexer_create(int device, jf_pool *pool, jf_error *error)
{
    jf_gpu_searcher *gpu = device == JF_ON_CPU ? NULL : jf_cuda_searcher_create(device, error);
    return gpu || device == JF_ON_CPU ? jf_indexer_create_on(gpu, pool, error) : NULL;
}

jf_measurer *jf_measurer_create(int device, jf_pool *pool, jf_error *error)
{
    return device == JF_ON_CPU ? jf_cpu_measurer_create(pool, error)
                               : jf_cuda_measurer_create(device, error);
}

jf_combiner *jf_combiner_create(int device, jf_pool *pool, jf_error *error)
{
    return device == JF_ON_CPU ? jf_cpu_combiner_create(pool, error)
                               : jf_cuda_combiner_create(device, error);
}
