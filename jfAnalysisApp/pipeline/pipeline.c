#include <stdlib.h>

#include "pipeline/inputs/looks.h"
#include "pipeline/pipeline_inside.h"

static void stop_engine(jf_pipeline *pipeline)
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
    stop_engine(pipeline);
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

jf_pipeline *jf_pipeline_create(jf_error *error)
{
    jf_pipeline *pipeline = jf_allocate(1, sizeof *pipeline, error);
    if (!pipeline)
        return NULL;
    pthread_mutex_init(&pipeline->lock, NULL);
    pthread_cond_init(&pipeline->released, NULL);
    pipeline->shared.engine = &pipeline->engine;
    pthread_mutex_init(&pipeline->shared.turn_lock, NULL);
    pthread_cond_init(&pipeline->shared.turn_over, NULL);
    jf_cell_memory_open(&pipeline->shared.stills);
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
    stop_engine(pipeline);
    jf_sweep_free(&pipeline->shared.sweep);
    jf_cell_memory_close(&pipeline->shared.stills);
    pthread_cond_destroy(&pipeline->shared.turn_over);
    pthread_mutex_destroy(&pipeline->shared.turn_lock);
    jf_modes_close(&pipeline->shared.modes);
    jf_pixel_maps_free(&pipeline->maps);
    jf_learner_reset(&pipeline->learner);
    free(pipeline->decoded.data);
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
    if (!jf_pipeline_update_learnt_mask(pipeline, needs, error))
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
    return jf_jungfrau_update(jungfrau, pipeline->engine.backend, &job->raw, error);
}

static bool look_at_counts(jf_pipeline *pipeline, const jf_job *job, bool for_negatives,
                           bool for_photons, jf_error *error)
{
    jf_frame plain = job->input;
    for_negatives = for_negatives && jf_negatives_are_due(&pipeline->negatives, &plain);
    for_photons = for_photons && jf_photon_height_is_due(&pipeline->photon, &plain);
    if ((for_negatives || for_photons) &&
        !jf_decode_for_look(&plain, job->codec, pipeline->engine.pool, &pipeline->decoded, error))
        return false;
    if (for_negatives && plain.data)
        jf_negatives_look(&pipeline->negatives, &plain);
    if (for_photons && plain.data)
        jf_photon_height_look(&pipeline->photon, &plain, job->rule.highest);
    return true;
}

/* The sums go on when this changes, since it is seldom decided after the first frame. The other
 * finders keep to DIALS's rules, and so to the gain that is set. */
static bool settle_counts(jf_pipeline *pipeline, const jf_config *config, jf_job *job,
                          jf_error *error)
{
    if (!jf_job_needs_pixels(job) || config->input.mode != JF_INPUT_PHOTONS)
        return true;
    const bool is_sign_open = jf_negatives_are_open(&config->input, job->frame.type);
    const bool is_gain_open =
        job->finds_spots && config->spots.algorithm == JF_ADAPTIVE && config->spots.gain == 1;
    if (!look_at_counts(pipeline, job, is_sign_open, is_gain_open, error))
        return false;
    if (is_sign_open && pipeline->negatives.are_counts) {
        job->rule = jf_subtracted_pixel_rule(&config->input, job->frame.type);
        job->spots.saturated_weight = job->rule.highest;
    }
    if (is_gain_open && pipeline->photon.counts > 0)
        job->gain = job->spots.settings.gain = pipeline->photon.counts;
    return true;
}

static jf_frame_status start_frame(jf_pipeline *pipeline, int number, const jf_config *config,
                                   double angle, jf_error *error)
{
    jf_slot *own = &pipeline->slots[number];
    jf_job *job = &own->job;
    if (!jf_slot_plan(own, config, angle)) {
        *error = own->result.message;
        return JF_FRAME_REFUSED;
    }
    if (!own->is_image)
        return JF_FRAME_OK;
    const jf_frame_status status = make_ready_for(pipeline, config, job, error);
    if (status != JF_FRAME_OK)
        return status;
    if (!settle_counts(pipeline, config, job, error))
        return JF_FRAME_FAILED;
    own->result.scalars.mask_version = pipeline->maps.mask_version;
    if (config->defects.enable)
        jf_pipeline_plan_learning(pipeline, own, &config->defects, angle);
    jf_backend *backend = pipeline->engine.backend;
    return backend->calls->start(backend, number, job, error);
}

/* A frame stays longer when it is indexed, so more are kept in flight, at a cost in memory. Small
 * frames cost little, and come too fast for a few slots to cover the threads' delays. */
static int slots_for(const jf_pipeline *pipeline, const jf_config *config, const jf_frame *frame)
{
    enum { MOST_SMALL_PIXELS = 5000000 };
    const jf_backend *backend = pipeline->engine.backend;
    if (!backend)
        return 1;
    if (!jf_takes_images(config))
        return backend->depth;
    const bool is_small = (uint64_t)frame->width * frame->height <= MOST_SMALL_PIXELS;
    const int doubled = JF_MIN(2 * backend->depth, backend->slots);
    if (config->index.mode == JF_INDEX_OFF)
        return is_small ? doubled : backend->depth;
    return is_small ? pipeline->slots_for_indexing : JF_MIN(pipeline->slots_for_indexing, doubled);
}

static int take_slot(jf_pipeline *pipeline, int count)
{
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
    const int number = take_slot(pipeline, slots_for(pipeline, config, frame));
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
        if (own->started && own->is_image)
            jf_pipeline_learn_from_result(pipeline, own);
        if (own->started && !jf_modes_gather_events(&pipeline->shared.modes, &own->config,
                                                    &own->job.frame, result, &error))
            impair_frame(pipeline, result, "its hits are not merged", &error);
    }
    jf_jungfrau_collect(pipeline->shared.modes.jungfrau, pipeline->engine.backend, &own->job.raw,
                        own->started);
    if (own->reviews && !jf_pipeline_review_when_due(pipeline, &own->config.defects, &error))
        impair_frame(pipeline, result, "the defect verdicts could not be renewed", &error);
    if (own->reviews && own->started)
        result->scalars.defects = jf_learner_counts(&pipeline->learner);
    return result;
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
