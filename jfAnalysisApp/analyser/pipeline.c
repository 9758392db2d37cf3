#include "analyser/pipeline.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "analyser/admission.h"
#include "analyser/slot.h"
#include "analyser/views.h"

/* The submitting thread owns the engine, the views and the learner. It lends the learner to the
 * collecting thread for a frame that ends in a review, and waits until that frame is released. It
 * waits for the last dark frame of a pedestal run likewise. */
struct jf_pipeline {
    jf_engine engine;
    jf_views views;
    jf_learner learner;
    bool mask_lags; /* a review made verdicts while HotAutoApply was off */
    jf_slot_context shared;
    jf_slot slots[JF_MAX_SLOTS];
    int slots_for_indexing;

    pthread_mutex_t lock; /* for the rest */
    pthread_cond_t released;
    int slot_count, oldest, in_flight;
    bool is_held;
    jf_error gpu_fault;
    jf_pipeline_state state;
};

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
    if (jf_modes_open(&pipeline->shared.modes, error))
        return pipeline;
    jf_pipeline_destroy(pipeline);
    return NULL;
}

static void stop_engine(jf_pipeline *pipeline)
{
    for (int i = 0; i < JF_MAX_SLOTS; i++)
        jf_slot_rest(&pipeline->slots[i]);
    jf_sweep_rest(&pipeline->shared.sweep);
    jf_modes_leave_engine(&pipeline->shared.modes);
    jf_engine_stop(&pipeline->engine);
}

void jf_pipeline_destroy(jf_pipeline *pipeline)
{
    if (!pipeline)
        return;
    stop_engine(pipeline);
    jf_sweep_free(&pipeline->shared.sweep);
    jf_turnstile_destroy(&pipeline->shared.sweep_gate);
    jf_modes_close(&pipeline->shared.modes);
    jf_views_free(&pipeline->views);
    jf_learner_reset(&pipeline->learner);
    pthread_cond_destroy(&pipeline->released);
    pthread_mutex_destroy(&pipeline->lock);
    free(pipeline);
}

static void wait_for_at_most(jf_pipeline *pipeline, int in_flight)
{
    pthread_mutex_lock(&pipeline->lock);
    while (pipeline->in_flight > in_flight || pipeline->is_held)
        pthread_cond_wait(&pipeline->released, &pipeline->lock);
    pthread_mutex_unlock(&pipeline->lock);
}

void jf_pipeline_await_frames(jf_pipeline *pipeline)
{
    wait_for_at_most(pipeline, 0);
}

const jf_modes *jf_pipeline_modes(const jf_pipeline *pipeline)
{
    return &pipeline->shared.modes;
}

static void publish_state(jf_pipeline *pipeline)
{
    const jf_learner *learner = &pipeline->learner;
    jf_pipeline_state *state = &pipeline->state;
    pthread_mutex_lock(&pipeline->lock);
    if (pipeline->engine.backend) {
        state->backend = pipeline->engine.on_gpu ? JF_BACKEND_GPU : JF_BACKEND_CPU;
        snprintf(state->description, JF_TEXT_SIZE, "%s", pipeline->engine.description);
    }
    state->defects = jf_learner_counts(learner);
    state->defects_version = learner->findings_version + learner->mask_version;
    state->unreviewed = learner->unreviewed && !learner->has_block;
    state->frames_judged = (double)learner->findings.frames;
    state->too_dark_for_dead = learner->findings.too_dark_for_dead;
    pthread_mutex_unlock(&pipeline->lock);
}

void jf_pipeline_read_state(jf_pipeline *pipeline, jf_pipeline_state *state)
{
    pthread_mutex_lock(&pipeline->lock);
    *state = pipeline->state;
    pthread_mutex_unlock(&pipeline->lock);
}

/* The sizes and fingerprint of the running sums, with no arrays. */
static bool describe_sums(jf_pipeline *pipeline, jf_defect_sums *sums, jf_error *error)
{
    const jf_views *views = &pipeline->views;
    wait_for_at_most(pipeline, 0);
    if (!views->is_set[JF_VIEW_LEARNING])
        return jf_fail(error, "defect learning has not begun");
    *sums = (jf_defect_sums){.fingerprint = views->fingerprint,
                             .frames = pipeline->learner.frames,
                             .cell_count = views->rings[JF_VIEW_LEARNING]->count * JF_SECTORS,
                             .pixel_count = (size_t)views->window.width * views->window.height};
    return true;
}

bool jf_pipeline_read_sums(jf_pipeline *pipeline, jf_defect_sums *sums, jf_error *error)
{
    jf_backend *backend = pipeline->engine.backend;
    jf_defect_sums own;
    *sums = (jf_defect_sums){0};
    if (!describe_sums(pipeline, &own, error) ||
        !jf_defect_sums_create(sums, own.cell_count, own.pixel_count, error))
        return false;
    sums->fingerprint = own.fingerprint;
    if (backend->calls->read_sums(backend, sums, error))
        return true;
    jf_defect_sums_free(sums);
    return false;
}

bool jf_pipeline_fold_sums(jf_pipeline *pipeline, const jf_defect_sums *sums, jf_error *error)
{
    jf_backend *backend = pipeline->engine.backend;
    jf_defect_sums own;
    if (!describe_sums(pipeline, &own, error) || !jf_defect_sums_agree(&own, sums, error) ||
        !backend->calls->add_sums(backend, sums, error))
        return false;
    pipeline->learner.frames += sums->frames;
    pipeline->learner.unreviewed = true;
    publish_state(pipeline);
    return true;
}

/* Sums that cannot be carried over are lost, and the next frame begins them again. */
static bool replace_engine(jf_pipeline *pipeline, const jf_engine_settings *settings,
                           const char *gpu_fault, jf_error *error)
{
    jf_engine engine;
    jf_defect_sums sums = {0};
    jf_error ignored;
    wait_for_at_most(pipeline, 0);
    if (!jf_engine_start(&engine, settings, gpu_fault, error))
        return false;
    const bool carries =
        pipeline->learner.frames > 0 && jf_pipeline_read_sums(pipeline, &sums, &ignored);
    stop_engine(pipeline);
    pipeline->engine = engine;
    pipeline->slots_for_indexing =
        JF_MIN(JF_MAX(jf_processor_count() * 3 / 4, engine.backend->depth), engine.backend->slots);
    jf_views_unset(&pipeline->views);
    if (carries &&
        !(jf_views_hand_over(&pipeline->views, JF_VIEW_LEARNING, engine.backend, &ignored) &&
          engine.backend->calls->add_sums(engine.backend, &sums, &ignored)))
        jf_views_unset(&pipeline->views);
    jf_defect_sums_free(&sums);
    pthread_mutex_lock(&pipeline->lock);
    pipeline->oldest = 0;
    pipeline->gpu_fault.text[0] = '\0';
    pthread_mutex_unlock(&pipeline->lock);
    publish_state(pipeline);
    return true;
}

bool jf_pipeline_use_engine(jf_pipeline *pipeline, const jf_engine_settings *engine,
                            jf_error *error)
{
    if (!jf_engine_serves(&pipeline->engine, engine))
        return replace_engine(pipeline, engine, NULL, error);
    pthread_mutex_lock(&pipeline->lock);
    const jf_error fault = pipeline->gpu_fault;
    pthread_mutex_unlock(&pipeline->lock);
    return !fault.text[0] || engine->backend != JF_BACKEND_AUTO ||
           replace_engine(pipeline, engine, fault.text, error);
}

static bool apply_verdicts(jf_pipeline *pipeline, const jf_defect_settings *settings,
                           jf_error *error)
{
    pipeline->mask_lags = false;
    const bool ok = jf_learner_apply(&pipeline->learner, settings, error);
    publish_state(pipeline);
    return ok;
}

static bool make_ready(jf_pipeline *pipeline, const jf_needs *needs, jf_error *error)
{
    const jf_defect_settings *defects = &needs->config->defects;
    if (defects->apply_automatically &&
        (pipeline->mask_lags || jf_learner_masks_other_kinds(&pipeline->learner, defects)) &&
        !apply_verdicts(pipeline, defects, error))
        return false;
    if ((!needs->spots && !needs->learning) ||
        jf_views_are_ready(&pipeline->views, &pipeline->learner, needs))
        return true;
    wait_for_at_most(pipeline, 0);
    const bool ok = jf_views_update(&pipeline->views, &pipeline->learner, needs,
                                    pipeline->engine.backend, pipeline->engine.pool, error);
    publish_state(pipeline);
    return ok;
}

bool jf_pipeline_prepare(jf_pipeline *pipeline, const jf_config *config, const jf_frame *shape,
                         jf_error *error)
{
    const jf_needs needs = {.config = config,
                            .window = jf_window_of(shape),
                            .spots = config->spots.enable || config->profile.enable,
                            .learning = config->defects.enable && !config->defects.frozen};
    wait_for_at_most(pipeline, 0);
    return jf_pipeline_use_engine(pipeline, &config->engine, error) &&
           (config->input.mode != JF_INPUT_PHOTONS ||
            (jf_check_shape(config, shape, error) && make_ready(pipeline, &needs, error)));
}

static void fail_frame(jf_pipeline *pipeline, jf_result *result, jf_frame_status status,
                       const jf_error *cause)
{
    const jf_frame frame = result->frame;
    jf_result_unanalysed(result, &frame, status);
    result->message = *cause;
    pthread_mutex_lock(&pipeline->lock);
    if (status == JF_FRAME_FAILED && pipeline->engine.on_gpu)
        pipeline->gpu_fault = *cause;
    pthread_mutex_unlock(&pipeline->lock);
}

static jf_frame_status make_ready_for(jf_pipeline *pipeline, const jf_config *config,
                                      const jf_job *job, jf_error *error)
{
    jf_jungfrau *jungfrau = pipeline->shared.modes.jungfrau;
    const jf_needs needs = {config,      jf_window_of(&job->frame), jf_job_sees_spot_view(job),
                            job->learns, job->raw.layout,           job->raw.calibration};
    if (!make_ready(pipeline, &needs, error))
        return JF_FRAME_FAILED;
    if (jf_jungfrau_is_ready(jungfrau, &job->raw))
        return JF_FRAME_OK;
    wait_for_at_most(pipeline, 0);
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
    own->result.scalars.mask_version = pipeline->views.mask_version;
    if (config->defects.enable)
        own->result.scalars.defects = jf_learner_counts(&pipeline->learner);
    if (job->learns) {
        const bool was_reviewed = !pipeline->learner.unreviewed;

        pipeline->learner.detector = jf_reported_size(&job->frame);
        own->reviews =
            jf_learner_count(&pipeline->learner, &config->defects, angle) || job->frame.last;
        if (was_reviewed)
            publish_state(pipeline);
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
    wait_for_at_most(pipeline, count == pipeline->slot_count ? count - 1 : 0);
    pthread_mutex_lock(&pipeline->lock);
    pipeline->slot_count = count;
    pipeline->oldest %= count;
    const int number = (pipeline->oldest + pipeline->in_flight) % count;
    pthread_mutex_unlock(&pipeline->lock);
    return number;
}

void jf_pipeline_submit(jf_pipeline *pipeline, const jf_config *config, const jf_frame *frame,
                        double angle)
{
    jf_error error;
    atomic_store(&pipeline->shared.others_wait, true);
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

typedef enum applying { NEVER, IF_AUTOMATIC, ALWAYS } applying;

/* Too few frames never change the mask unasked: one bad frame would mask the next. */
static bool conclude_review(jf_pipeline *pipeline, const jf_defect_settings *settings,
                            applying when, bool ok, jf_error *error)
{
    const bool is_founded = pipeline->learner.findings.frames >= (uint64_t)settings->min_frames;
    const bool is_due =
        settings->apply_automatically && is_founded && !pipeline->learner.unreviewed;
    if (ok && (when == ALWAYS || (when == IF_AUTOMATIC && is_due)))
        return apply_verdicts(pipeline, settings, error);
    pipeline->mask_lags = is_founded && (pipeline->mask_lags || !settings->apply_automatically);
    publish_state(pipeline);
    return ok;
}

static bool review(jf_pipeline *pipeline, const jf_defect_settings *settings, applying when,
                   jf_error *error)
{
    const jf_view view = jf_views_get(&pipeline->views, JF_VIEW_LEARNING);
    const bool ok =
        !pipeline->views.is_set[JF_VIEW_LEARNING] ||
        jf_learner_review(&pipeline->learner, pipeline->engine.backend, &view, settings, error);
    return conclude_review(pipeline, settings, when, ok, error);
}

bool jf_pipeline_describe_origin(jf_pipeline *pipeline, jf_sums_origin *origin)
{
    const jf_learner *learner = &pipeline->learner;
    wait_for_at_most(pipeline, 0);
    *origin = (jf_sums_origin){pipeline->views.window, learner->detector, learner->least_angle,
                               learner->most_angle};
    return learner->frames > 0 && pipeline->views.is_set[JF_VIEW_LEARNING];
}

/* A pipeline that has learnt nothing itself is set up for the others' frames. */
static bool prepare_for(jf_pipeline *pipeline, const jf_config *config,
                        const jf_sums_origin *origin, jf_error *error)
{
    const jf_window window = origin->window;
    const jf_frame shape = {.width = window.width,
                            .height = window.height,
                            .offset_x = window.x,
                            .offset_y = window.y,
                            .detector_width = origin->detector.width,
                            .detector_height = origin->detector.height};
    jf_sums_origin own;
    if (jf_pipeline_describe_origin(pipeline, &own))
        return true;
    return jf_pipeline_prepare(pipeline, config, &shape, error) &&
           (pipeline->views.is_set[JF_VIEW_LEARNING] ||
            jf_fail(error, "raw frames' sums can be folded only where such frames are analysed"));
}

/* Adding the sums and taking them away again is exact, since they are integers. */
bool jf_pipeline_review_with(jf_pipeline *pipeline, const jf_config *config, jf_defect_sums *others,
                             const jf_sums_origin *origin, uint64_t *frames, jf_error *error)
{
    jf_defect_sums own;
    if (!prepare_for(pipeline, config, origin, error) || !describe_sums(pipeline, &own, error) ||
        !jf_defect_sums_agree(&own, others, error))
        return false;
    jf_backend *backend = pipeline->engine.backend;
    const jf_view view = jf_views_get(&pipeline->views, JF_VIEW_LEARNING);
    const uint64_t total = own.frames + others->frames;
    bool ok = backend->calls->add_sums(backend, others, error) &&
              jf_learner_review_folded(&pipeline->learner, backend, &view, &config->defects,
                                       others->frames, origin, error);
    jf_defect_sums_negate(others);
    ok = ok && backend->calls->add_sums(backend, others, error);
    pipeline->views.is_set[JF_VIEW_LEARNING] = ok; /* or the next frame begins the sums again */
    *frames = ok ? total : 0;
    return conclude_review(pipeline, &config->defects, IF_AUTOMATIC, ok, error);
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
    }
    if (own->job.raw.is_dark)
        jf_jungfrau_collect(pipeline->shared.modes.jungfrau, pipeline->engine.backend->raw,
                            &own->job.raw, own->started);
    if (own->reviews && !review(pipeline, &own->config.defects, IF_AUTOMATIC, &error))
        jf_error_set(&result->message, "the defect verdicts could not be renewed: %s", error.text);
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
    wait_for_at_most(pipeline, 0);
    jf_sweep_forget(&pipeline->shared.sweep);
}

void jf_pipeline_reset_defects(jf_pipeline *pipeline)
{
    wait_for_at_most(pipeline, 0);
    jf_learner_reset(&pipeline->learner);
    pipeline->views.is_set[JF_VIEW_LEARNING] = false;
    publish_state(pipeline);
}

bool jf_pipeline_review_defects(jf_pipeline *pipeline, const jf_config *config, bool apply,
                                jf_error *error)
{
    wait_for_at_most(pipeline, 0);
    return review(pipeline, &config->defects, apply ? ALWAYS : NEVER, error);
}

jf_defect *jf_pipeline_list_defects(jf_pipeline *pipeline, size_t limit, size_t *count,
                                    jf_error *error)
{
    wait_for_at_most(pipeline, JF_MAX_SLOTS);
    return jf_learner_list(&pipeline->learner, limit, count, error);
}

bool jf_pipeline_export_mask(jf_pipeline *pipeline, const jf_config *config, jf_mask *mask,
                             jf_error *error)
{
    wait_for_at_most(pipeline, JF_MAX_SLOTS);
    if (!jf_learner_export(&pipeline->learner, config, mask, error))
        return false;
    jf_shadow_mark_mask(&pipeline->views.shadow, mask);
    return true;
}

bool jf_pipeline_read_mean(jf_pipeline *pipeline, jf_mean_image *image, jf_error *error)
{
    *image = (jf_mean_image){0};
    wait_for_at_most(pipeline, 0);
    if (!pipeline->views.is_set[JF_VIEW_LEARNING] ||
        (!pipeline->learner.frames && !pipeline->learner.block_frames))
        return jf_fail(
            error,
            "no frames have been summed: it needs HotEnable, without HotFreeze, and some frames");
    const jf_view view = jf_views_get(&pipeline->views, JF_VIEW_LEARNING);
    return jf_learner_read_mean(&pipeline->learner, pipeline->engine.backend, &view, image, error);
}

void jf_pipeline_set_shadow(jf_pipeline *pipeline, jf_shadow shadow)
{
    wait_for_at_most(pipeline, 0);
    jf_views_set_shadow(&pipeline->views, shadow);
}
