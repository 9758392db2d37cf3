/* Chooses and starts a back end, with its worker threads. */
#ifndef JF_PIPELINE_ENGINE_H
#define JF_PIPELINE_ENGINE_H

#include "index/indexer.h"
#include "integrate/measurer.h"
#include "stages/backend.h"
#include "stages/events/combiner.h"

/* All zeros is no engine. */
typedef struct jf_engine {
    jf_engine_settings settings;
    jf_pool *pool;
    jf_backend *backend;
    bool on_gpu;
    bool is_fallback; /* it is on the CPU because a GPU failed */
    char description[JF_TEXT_SIZE];
} jf_engine;

int jf_default_threads(void);

/* `gpu_fault` is NULL, or why Auto must not try the GPU. */
bool jf_engine_start(jf_engine *engine, const jf_engine_settings *settings, const char *gpu_fault,
                     jf_error *error);
void jf_engine_stop(jf_engine *engine);
/* Whether a running engine is what these settings ask for. */
bool jf_engine_serves(const jf_engine *engine, const jf_engine_settings *settings);

/* `device` is a GPU's number, or JF_ON_CPU. The CPU uses `pool`, which may be NULL. */
jf_indexer *jf_indexer_create(int device, jf_pool *pool, jf_error *error);
jf_measurer *jf_measurer_create(int device, jf_pool *pool, jf_error *error);
jf_combiner *jf_combiner_create(int device, jf_pool *pool, jf_error *error);

#endif
