#include <stdlib.h>

#include "pipeline/admission.h"
#include "pipeline/pipeline_inside.h"

jf_pipeline *jf_pipeline_create(jf_error *error)
{
    jf_pipeline *pipeline = jf_allocate(1, sizeof *pipeline, error);
    if (!pipeline)
        return NULL;
    pthread_mutex_init(&pipeline->lock, NULL);
    pthread_cond_init(&pipeline->released, NULL);
    pipeline->shared.engine = &pipeline->engine;
    jf_turnstile_init(&pipeline->shared.sweep_gate);
    pipeline->slot_count = 1;
    for (int i = 0; i < JF_MAX_SLOTS; i++)
        pipeline->slots[i].context = &pipeline->shared, pipeline->slots[i].number = i;
    strcpy(pipeline->state.description, "Not started yet");
    pipeline->health = jf_health_create(error);
    if (pipeline->health && jf_modes_open(&pipeline->shared.modes, error))
        return pipeline;
    jf_pipeline_destroy(pipeline);
    return NULL;
}

void jf_pipeline_destroy(jf_pipeline *pipeline)
{
    if (!pipeline)
        return;
    jf_pipeline_stop_engine(pipeline);
    jf_sweep_free(&pipeline->shared.sweep);
    jf_turnstile_destroy(&pipeline->shared.sweep_gate);
    jf_modes_close(&pipeline->shared.modes);
    jf_pixel_maps_free(&pipeline->maps);
    jf_learner_reset(&pipeline->learner);
    jf_health_destroy(pipeline->health);
    pthread_cond_destroy(&pipeline->released);
    pthread_mutex_destroy(&pipeline->lock);
    free(pipeline);
}

jf_health *jf_pipeline_health(const jf_pipeline *pipeline)
{
    return pipeline->health;
}

const jf_modes *jf_pipeline_modes(const jf_pipeline *pipeline)
{
    return &pipeline->shared.modes;
}

static bool make_ready(jf_pipeline *pipeline, const jf_needs *needs, jf_error *error)
{
    const jf_defect_settings *defects = &needs->config->defects;
    if (defects->apply_automatically &&
        (pipeline->mask_lags || jf_learner_masks_other_kinds(&pipeline->learner, defects)) &&
        !jf_pipeline_apply_verdicts(pipeline, defects, error))
        return false;
    if ((!needs->spots && !needs->learning) ||
        jf_pixel_maps_are_ready(&pipeline->maps, &pipeline->learner, needs))
        return true;
    jf_pipeline_await_frames(pipeline);
    const bool ok = jf_pixel_maps_update(&pipeline->maps, &pipeline->learner, needs,
                                         pipeline->engine.backend, pipeline->engine.pool, error);
    jf_pipeline_publish_state(pipeline);
    return ok;
}

bool jf_pipeline_prepare(jf_pipeline *pipeline, const jf_config *config, const jf_frame *shape,
                         jf_error *error)
{
    const jf_needs needs = {.config = config,
                            .window = jf_window_of(shape),
                            .spots = config->spots.enable || config->profile.enable,
                            .learning = config->defects.enable && !config->defects.frozen};
    jf_pipeline_await_frames(pipeline);
    return jf_pipeline_use_engine(pipeline, &config->engine, error) &&
           (config->input.mode != JF_INPUT_PHOTONS ||
            (jf_check_shape(config, shape, error) && make_ready(pipeline, &needs, error)));
}

/* A pipeline that has learnt nothing itself is set up for the others' frames. */
bool jf_pipeline_review_with(jf_pipeline *pipeline, const jf_config *config, jf_defect_sums *others,
                             const jf_sums_origin *origin, uint64_t *frames, jf_error *error)
{
    const jf_window window = origin->window;
    const jf_frame shape = {.width = window.width,
                            .height = window.height,
                            .offset_x = window.x,
                            .offset_y = window.y,
                            .detector_width = origin->detector.width,
                            .detector_height = origin->detector.height};
    jf_sums_origin own;
    if (!jf_pipeline_describe_origin(pipeline, &own) &&
        !jf_pipeline_prepare(pipeline, config, &shape, error))
        return false;
    if (!pipeline->maps.is_set[JF_MAP_LEARNING])
        return jf_fail(error, "raw frames' sums can be folded only where such frames are analysed");
    return jf_pipeline_review_folded(pipeline, config, others, origin, frames, error);
}

static void fail_frame(jf_pipeline *pipeline, jf_result *result, jf_frame_status status,
                       const jf_error *cause)
{
    const jf_frame frame = result->frame;
    const bool has_failed = status == JF_FRAME_FAILED || jf_blames_memory(cause);
    jf_result_unanalysed(result, &frame, has_failed ? JF_FRAME_FAILED : status);
    result->message = *cause;
    if (has_failed)
        jf_health_note_loss(pipeline->health, cause, "Frame %d", frame.id);
}

static jf_frame_status make_ready_for(jf_pipeline *pipeline, const jf_config *config,
                                      const jf_job *job, jf_error *error)
{
    jf_jungfrau *jungfrau = pipeline->shared.modes.jungfrau;
    const jf_needs needs = {config,      jf_window_of(&job->frame), jf_job_uses_spot_map(job),
                            job->learns, job->raw.layout,           job->raw.calibration};
    if (!make_ready(pipeline, &needs, error))
        return JF_FRAME_FAILED;
    if (jf_jungfrau_is_ready(jungfrau, &job->raw))
        return JF_FRAME_OK;
    jf_pipeline_await_frames(pipeline);
    return jf_jungfrau_update(jungfrau, pipeline->engine.backend->raw, &job->raw, error);
}

static jf_frame_status start_frame(jf_pipeline *pipeline, int number, const jf_config *config,
                                   double angle, jf_error *error)
{
    jf_slot *own = &pipeline->slots[number];
    const jf_job *job = &own->job;
    if (!jf_slot_plan(own, config, angle)) {
        *error = own->result.message;
        return JF_FRAME_REFUSED;
    }
    if (!own->is_image)
        return JF_FRAME_OK;
    const jf_frame_status status = make_ready_for(pipeline, config, job, error);
    if (status != JF_FRAME_OK)
        return status;
    own->result.scalars.mask_version = pipeline->maps.mask_version;
    if (config->defects.enable)
        own->result.scalars.defects = jf_learner_counts(&pipeline->learner);
    if (job->learns) {
        const bool was_reviewed = !pipeline->learner.unreviewed;

        pipeline->learner.detector = jf_reported_size(&job->frame);
        own->reviews =
            jf_learner_count(&pipeline->learner, &config->defects, angle) || job->frame.last;
        if (was_reviewed)
            jf_pipeline_publish_state(pipeline);
    }
    jf_backend *backend = pipeline->engine.backend;
    return backend->calls->start(backend, number, job, error);
}

/* A frame stays longer when it is indexed, so more are kept in flight, at a cost in memory. */
static int take_slot(jf_pipeline *pipeline, const jf_config *config)
{
    const bool indexes = config->index.mode != JF_INDEX_OFF && jf_takes_images(config);
    const jf_backend *backend = pipeline->engine.backend;
    const int count = !backend ? 1 : indexes ? pipeline->slots_for_indexing : backend->depth;
    jf_pipeline_await_at_most(pipeline, count == pipeline->slot_count ? count - 1 : 0);
    pthread_mutex_lock(&pipeline->lock);
    if (count != pipeline->slot_count) /* the collecting thread reads it with no lock */
        pipeline->oldest = 0;
    pipeline->slot_count = count;
    const int number = (pipeline->oldest + pipeline->in_flight) % count;
    pthread_mutex_unlock(&pipeline->lock);
    return number;
}

void jf_pipeline_submit(jf_pipeline *pipeline, const jf_config *config, const jf_frame *frame,
                        double angle)
{
    jf_error error;
    atomic_store(&pipeline->shared.others_wait, true);
    jf_health_note_frame(pipeline->health);
    const bool has_engine = jf_pipeline_use_engine(pipeline, &config->engine, &error);
    const int number = take_slot(pipeline, config);
    jf_slot *own = &pipeline->slots[number];
    own->reviews = false;
    own->job.raw = (jf_raw_job){0};
    jf_result_unanalysed(&own->result, frame, JF_FRAME_OK);
    const jf_frame_status status =
        has_engine ? start_frame(pipeline, number, config, angle, &error) : JF_FRAME_FAILED;
    own->started = status == JF_FRAME_OK;
    if (own->started)
        jf_slot_proceed(own);
    else
        fail_frame(pipeline, &own->result, status, &error);

    pthread_mutex_lock(&pipeline->lock);
    pipeline->in_flight++;
    atomic_store(&pipeline->shared.others_wait, pipeline->in_flight > 1);
    pipeline->is_held = own->reviews || own->job.raw.ends_take;
    pthread_mutex_unlock(&pipeline->lock);
}

/* What went wrong for a frame that was analysed outranks its other warnings. */
static void impair_frame(jf_pipeline *pipeline, jf_result *result, const char *what,
                         const jf_error *cause)
{
    jf_health_note_loss(pipeline->health, cause, "Frame %d: %s", result->frame.id, what);
    if (result->scalars.status != JF_FRAME_FAILED && result->scalars.status != JF_FRAME_REFUSED)
        jf_error_set(&result->message, "%s: %s", what, cause->text);
}

jf_result *jf_pipeline_collect(jf_pipeline *pipeline)
{
    jf_slot *own = &pipeline->slots[pipeline->oldest];
    jf_result *result = &own->result;
    jf_error error;
    if (own->started) {
        const jf_frame_status status = jf_slot_finish(own, &error);
        own->started = status == JF_FRAME_OK;
        if (!own->started)
            fail_frame(pipeline, result, status, &error);
        else if (result->scalars.index.status == JF_INDEX_FAILED)
            impair_frame(pipeline, result, "not indexed", &result->index_reason);
        if (own->started && !jf_modes_gather_events(&pipeline->shared.modes, &own->config,
                                                    &own->job.frame, result, &error))
            impair_frame(pipeline, result, "its hits are not merged", &error);
    }
    if (own->job.raw.is_dark)
        jf_jungfrau_collect(pipeline->shared.modes.jungfrau, pipeline->engine.backend->raw,
                            &own->job.raw, own->started);
    if (own->reviews &&
        !jf_pipeline_review(pipeline, &own->config.defects, JF_APPLY_IF_AUTOMATIC, &error))
        impair_frame(pipeline, result, "the defect verdicts could not be renewed", &error);
    if (own->reviews && own->started)
        result->scalars.defects = jf_learner_counts(&pipeline->learner);
    return result;
}

bool jf_pipeline_read_strong(jf_pipeline *pipeline, jf_bitmap *strong, jf_error *error)
{
    const jf_slot *own = &pipeline->slots[pipeline->oldest];
    jf_backend *backend = pipeline->engine.backend;
    *strong = (jf_bitmap){0};
    if (!own->started || !own->is_image || !own->job.finds_spots)
        return jf_fail(error, "no spots were looked for in this frame");
    return jf_bitmap_create(strong, own->job.frame.width, own->job.frame.height, error) &&
           backend->calls->read_strong(backend, pipeline->oldest, strong, error);
}

void jf_pipeline_release(jf_pipeline *pipeline)
{
    pthread_mutex_lock(&pipeline->lock);
    pipeline->is_held &= pipeline->in_flight > 1; /* only the latest frame can hold */
    pipeline->oldest = (pipeline->oldest + 1) % pipeline->slot_count;
    if (--pipeline->in_flight <= 1)
        atomic_store(&pipeline->shared.others_wait, false);
    pthread_cond_signal(&pipeline->released);
    pthread_mutex_unlock(&pipeline->lock);
}

void jf_pipeline_forget_lattices(jf_pipeline *pipeline)
{
    jf_pipeline_await_frames(pipeline);
    jf_sweep_forget(&pipeline->shared.sweep);
}
