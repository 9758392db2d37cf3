/* Fits defect learning in between the frames in flight. */
#include "pipeline/pipeline_inside.h"

typedef enum applying { APPLY_NEVER, APPLY_IF_AUTOMATIC, APPLY_ALWAYS } applying;

/* The sizes and fingerprint of the running sums, with no arrays. */
static bool describe_sums(jf_pipeline *pipeline, jf_defect_sums *sums, jf_error *error)
{
    const jf_pixel_maps *maps = &pipeline->maps;
    jf_pipeline_await_frames(pipeline);
    if (!maps->is_set[JF_MAP_LEARNING])
        return jf_fail(error, "defect learning has not begun");
    *sums = (jf_defect_sums){.fingerprint = maps->fingerprint,
                             .frames = pipeline->learner.frames,
                             .cell_count = maps->rings[JF_MAP_LEARNING]->count * JF_SECTORS,
                             .pixel_count = (size_t)maps->window.width * maps->window.height};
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

static bool apply_verdicts(jf_pipeline *pipeline, const jf_defect_settings *settings,
                           jf_error *error)
{
    pipeline->mask_lags = false;
    atomic_store(&pipeline->release_due, 0);
    const bool ok = jf_learner_apply(&pipeline->learner, settings, error);
    jf_pipeline_publish_state(pipeline);
    return ok;
}

static bool release_well_pixels(jf_pipeline *pipeline, jf_error *error)
{
    atomic_store(&pipeline->release_due, 0);
    const bool ok = jf_learner_release(&pipeline->learner, error);
    jf_pipeline_publish_state(pipeline);
    return ok;
}

/* Too few frames never change the mask unasked: one bad frame would mask the next. */
static bool conclude_review(jf_pipeline *pipeline, const jf_defect_settings *settings,
                            applying when, bool ok, jf_error *error)
{
    if (pipeline->learner.has_lost_sums)
        pipeline->maps.is_set[JF_MAP_LEARNING] = false;
    const bool is_founded = pipeline->learner.verdicts.frames >= (uint64_t)settings->min_frames;
    const bool is_due =
        settings->apply_automatically && is_founded && !pipeline->learner.unreviewed;
    if (ok && (when == APPLY_ALWAYS || (when == APPLY_IF_AUTOMATIC && is_due)))
        return apply_verdicts(pipeline, settings, error);
    pipeline->mask_lags = is_founded && (pipeline->mask_lags || !settings->apply_automatically);
    if (ok && when != APPLY_NEVER)
        return release_well_pixels(pipeline, error);
    jf_pipeline_publish_state(pipeline);
    return ok;
}

static bool review(jf_pipeline *pipeline, const jf_defect_settings *settings, applying when,
                   jf_error *error)
{
    const jf_pixel_map map = jf_pixel_maps_get(&pipeline->maps, JF_MAP_LEARNING);
    const bool ok =
        !pipeline->maps.is_set[JF_MAP_LEARNING] ||
        jf_learner_review(&pipeline->learner, pipeline->engine.backend, &map, settings, error);
    return conclude_review(pipeline, settings, when, ok, error);
}

bool jf_pipeline_review_when_due(jf_pipeline *pipeline, const jf_defect_settings *settings,
                                 jf_error *error)
{
    return review(pipeline, settings, APPLY_IF_AUTOMATIC, error);
}

bool jf_pipeline_describe_origin(jf_pipeline *pipeline, jf_sums_origin *origin)
{
    const jf_defect_learner *learner = &pipeline->learner;
    jf_pipeline_await_frames(pipeline);
    *origin = (jf_sums_origin){pipeline->maps.window,   learner->detector,
                               learner->least_angle,    learner->most_angle,
                               learner->gain,           jf_scenes_have_changed(&learner->scenes),
                               learner->pixels.highest, learner->pixels.overflows};
    return learner->frames > 0 && pipeline->maps.is_set[JF_MAP_LEARNING];
}

/* Adding the sums and taking them away again is exact, since they are integers. */
bool jf_pipeline_review_folded(jf_pipeline *pipeline, const jf_config *config,
                               jf_defect_sums *others, const jf_sums_origin *origin,
                               uint64_t *frames, jf_error *error)
{
    jf_defect_sums own;
    if (!describe_sums(pipeline, &own, error) || !jf_defect_sums_agree(&own, others, error))
        return false;
    jf_backend *backend = pipeline->engine.backend;
    const jf_pixel_map map = jf_pixel_maps_get(&pipeline->maps, JF_MAP_LEARNING);
    const uint64_t total = own.frames + others->frames;
    *frames = 0;
    if (!jf_learner_wants_fold(&pipeline->learner, &config->defects, total))
        return true;
    bool ok = backend->calls->add_sums(backend, others, error) &&
              jf_learner_review_folded(&pipeline->learner, backend, &map, config, origin, error);
    jf_defect_sums_negate(others);
    ok = ok && backend->calls->add_sums(backend, others, error);
    pipeline->maps.is_set[JF_MAP_LEARNING] = ok; /* or the next frame begins the sums again */
    *frames = ok ? total : 0;
    return conclude_review(pipeline, &config->defects, APPLY_IF_AUTOMATIC, ok, error);
}

void jf_pipeline_reset_defects(jf_pipeline *pipeline)
{
    jf_pipeline_await_frames(pipeline);
    jf_learner_reset(&pipeline->learner);
    pipeline->negatives = (jf_negatives){0};
    pipeline->photon = (jf_photon_height){0};
    pipeline->maps.is_set[JF_MAP_LEARNING] = false;
    jf_pipeline_publish_state(pipeline);
}

bool jf_pipeline_review_defects(jf_pipeline *pipeline, const jf_config *config, bool apply,
                                jf_error *error)
{
    jf_pipeline_await_frames(pipeline);
    return review(pipeline, &config->defects, apply ? APPLY_ALWAYS : APPLY_NEVER, error);
}

jf_defect *jf_pipeline_list_defects(jf_pipeline *pipeline, size_t limit, size_t *count,
                                    jf_error *error)
{
    jf_pipeline_await_at_most(pipeline, JF_MAX_SLOTS);
    return jf_learner_list(&pipeline->learner, limit, count, error);
}

bool jf_pipeline_export_mask(jf_pipeline *pipeline, const jf_config *config, jf_mask *mask,
                             jf_error *error)
{
    jf_pipeline_await_at_most(pipeline, JF_MAX_SLOTS);
    if (!jf_learner_export(&pipeline->learner, config, mask, error))
        return false;
    jf_shadow_mark_mask(&pipeline->maps.shadow, mask);
    return true;
}

bool jf_pipeline_read_mean(jf_pipeline *pipeline, jf_mean_image *image, jf_error *error)
{
    *image = (jf_mean_image){0};
    jf_pipeline_await_frames(pipeline);
    if (!pipeline->maps.is_set[JF_MAP_LEARNING] ||
        (!pipeline->learner.frames && !pipeline->learner.block_frames))
        return jf_fail(
            error,
            "no frames have been summed: it needs HotEnable, without HotFreeze, and some frames");
    const jf_pixel_map map = jf_pixel_maps_get(&pipeline->maps, JF_MAP_LEARNING);
    return jf_learner_read_mean(&pipeline->learner, pipeline->engine.backend, &map, image, error);
}

void jf_pipeline_set_shadow(jf_pipeline *pipeline, jf_shadow shadow)
{
    jf_pipeline_await_frames(pipeline);
    jf_pixel_maps_set_shadow(&pipeline->maps, shadow);
}

/* This frame waits for those before it, so that every run knows them from the same frame on. */
static void note_first_errors(jf_pipeline *pipeline, const jf_needs *needs)
{
    const jf_defect_settings *settings = &needs->config->defects;
    if (!needs->learning || !needs->spots ||
        !jf_learner_wants_first_errors(&pipeline->learner, settings) ||
        !jf_pixel_maps_are_ready(&pipeline->maps, &pipeline->learner, needs))
        return;
    jf_pipeline_await_frames(pipeline);
    if (!pipeline->maps.is_set[JF_MAP_LEARNING])
        return;
    const jf_pixel_map map = jf_pixel_maps_get(&pipeline->maps, JF_MAP_LEARNING);
    jf_error cause;
    if (!jf_learner_note_first_errors(&pipeline->learner, pipeline->engine.backend, &map, settings,
                                      &cause))
        jf_health_note_loss(pipeline->health, &cause,
                            "Flagged pixels may pass for overflows at first");
}

bool jf_pipeline_update_learnt_mask(jf_pipeline *pipeline, const jf_needs *needs, jf_error *error)
{
    const jf_defect_settings *defects = &needs->config->defects;
    note_first_errors(pipeline, needs);
    const uint64_t due = atomic_load(&pipeline->release_due);
    const bool applies =
        defects->apply_automatically &&
        (pipeline->mask_lags || jf_learner_masks_other_kinds(&pipeline->learner, defects));
    if (!applies && !(due && pipeline->watched_frames >= due))
        return true;
    jf_pipeline_await_frames(pipeline);
    pipeline->learner.releases++;
    return applies ? apply_verdicts(pipeline, defects, error)
                   : release_well_pixels(pipeline, error);
}

/* A frame that is played again adds nothing to the sums, but still shows which pixels are well. */
void jf_pipeline_plan_learning(jf_pipeline *pipeline, jf_slot *own,
                               const jf_defect_settings *settings, double angle)
{
    jf_defect_learner *learner = &pipeline->learner;
    jf_job *job = &own->job;
    if (job->learns || jf_learner_is_of(learner, jf_window_of(&job->frame)))
        job->learnt = jf_watch_list_of(&learner->watch);
    own->result.scalars.defects = jf_learner_counts(learner);
    if (!job->learns)
        return;
    job->watches = job->learnt.count > 0;
    own->serial = pipeline->watched_frames += job->watches;
    own->slots_in_use = pipeline->slot_count;
    /* Hashed even under HotLearnRepeats=Yes, so that a benchmark's frames cost what others do. */
    job->learns = !jf_is_played_again(&learner->repeats, &job->input, pipeline->engine.pool) ||
                  settings->learns_repeats;
    const bool was_reviewed = !learner->unreviewed;
    /* A guess that is taken back would blunt the test of dead pixels until the sums begin again. */
    const bool is_guess = !pipeline->photon.is_settled && job->gain == pipeline->photon.counts;
    own->reviews = (job->learns &&
                    jf_learner_count(learner, settings, job, is_guess ? 1 : job->gain, angle)) ||
                   job->frame.last;
    if (was_reviewed && job->learns)
        jf_pipeline_publish_state(pipeline);
}

/* Later frames are already in flight, so pixels are released a fixed number of frames on, and the
 * mask changes at the same frame on every run. Each release holds the frames up, so one that
 * follows others comes later. */
void jf_pipeline_learn_from_result(jf_pipeline *pipeline, const jf_slot *own)
{
    enum { LEAST_DELAY = 8, MOST_DOUBLINGS = 3 };
    jf_defect_learner *learner = &pipeline->learner;
    if (own->job.learns && own->job.finds_spots)
        jf_scenes_add(&learner->scenes, own->result.spots, own->result.scalars.spots);
    if (!own->job.watches || !jf_watch_note(&learner->watch, own->signs, own->sign_count) ||
        atomic_load(&pipeline->release_due))
        return;
    const int delay =
        JF_MAX(LEAST_DELAY << JF_MIN(learner->releases / 2, MOST_DOUBLINGS), own->slots_in_use);
    atomic_store(&pipeline->release_due, own->serial + (uint64_t)delay - 1);
}
