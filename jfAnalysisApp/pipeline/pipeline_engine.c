/* Changes a pipeline's back end, on request or because the GPU has failed. */
#include "pipeline/pipeline_inside.h"

void jf_pipeline_stop_engine(jf_pipeline *pipeline)
{
    for (int i = 0; i < JF_MAX_SLOTS; i++)
        jf_slot_rest(&pipeline->slots[i]);
    jf_sweep_rest(&pipeline->shared.sweep);
    jf_modes_leave_engine(&pipeline->shared.modes);
    jf_engine_stop(&pipeline->engine);
}

static bool give_sums(jf_pipeline *pipeline, const jf_defect_sums *sums, jf_error *error)
{
    jf_backend *backend = pipeline->engine.backend;
    return jf_pixel_maps_hand_over(&pipeline->maps, JF_MAP_LEARNING, backend, error) &&
           backend->calls->add_sums(backend, sums, error);
}

/* Sums that cannot be carried over are lost, and the next frame begins them again. */
static void move_to_engine(jf_pipeline *pipeline, const jf_engine *engine)
{
    jf_defect_sums sums = {0};
    jf_error cause;
    const bool has_sums = pipeline->learner.frames > 0 && pipeline->maps.is_set[JF_MAP_LEARNING];
    const bool is_read = has_sums && jf_pipeline_read_sums(pipeline, &sums, &cause);
    jf_pipeline_stop_engine(pipeline);
    pipeline->engine = *engine;
    jf_pixel_maps_unset(&pipeline->maps);
    if (has_sums && !(is_read && give_sums(pipeline, &sums, &cause))) {
        jf_pixel_maps_unset(&pipeline->maps);
        jf_health_note_loss(pipeline->health, &cause,
                            "The defect sums of %.0f frames were lost, and begin again",
                            (double)pipeline->learner.frames);
    }
    jf_defect_sums_free(&sums);
}

static bool replace_engine(jf_pipeline *pipeline, const jf_engine_settings *settings,
                           const char *gpu_fault, jf_error *error)
{
    jf_engine engine;
    jf_pipeline_await_frames(pipeline);
    if (!jf_engine_start(&engine, settings, gpu_fault, error))
        return false;
    move_to_engine(pipeline, &engine);
    pipeline->slots_for_indexing =
        JF_MIN(JF_MAX(jf_processor_count() * 3 / 4, engine.backend->depth), engine.backend->slots);
    jf_health_forget_gpu(pipeline->health);
    if (engine.is_fallback)
        jf_health_note_fallback(pipeline->health, engine.description);
    pthread_mutex_lock(&pipeline->lock);
    pipeline->oldest = 0;
    pthread_mutex_unlock(&pipeline->lock);
    jf_pipeline_publish_state(pipeline);
    return true;
}

/* A fault lasts if the GPU keeps failing, or no longer answers at all. */
static bool must_leave_gpu(jf_pipeline *pipeline, jf_error *cause)
{
    jf_backend *backend = pipeline->engine.backend;
    if (!pipeline->engine.on_gpu || pipeline->engine.settings.backend != JF_BACKEND_AUTO ||
        !jf_health_take_suspicion(pipeline->health))
        return false;
    jf_pipeline_await_frames(pipeline);
    return jf_health_condemns_gpu(pipeline->health, cause) ||
           !backend->calls->answers(backend, cause);
}

bool jf_pipeline_use_engine(jf_pipeline *pipeline, const jf_engine_settings *engine,
                            jf_error *error)
{
    jf_error cause;
    if (!jf_engine_serves(&pipeline->engine, engine))
        return replace_engine(pipeline, engine, NULL, error);
    if (!must_leave_gpu(pipeline, &cause) || replace_engine(pipeline, engine, cause.text, error))
        return true;
    jf_health_note_failure(pipeline->health, &cause); /* so that the next frame tries again */
    return false;
}
