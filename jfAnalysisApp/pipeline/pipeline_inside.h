/* Only the three pipeline*.c files and their tests see this. */
#ifndef JF_PIPELINE_PIPELINE_INSIDE_H
#define JF_PIPELINE_PIPELINE_INSIDE_H

#include "pipeline/inputs/negatives.h"
#include "pipeline/inputs/photon_height.h"
#include "pipeline/pipeline.h"
#include "pipeline/pixel_maps.h"
#include "pipeline/slot.h"

/* The submitting thread owns the engine, the maps and the learner. It lends the learner to the
 * collecting thread for a frame that ends in a review, and waits until that frame is released. It
 * waits for the last dark frame of a pedestal run likewise. The learner's scenes and recent signs
 * are the collecting thread's while any frame is in flight. */
struct jf_pipeline {
    jf_engine engine;
    jf_pixel_maps maps;
    jf_defect_learner learner;
    bool mask_lags; /* a review made verdicts while HotAutoApply was off */
    uint64_t watched_frames;
    atomic_uint_least64_t release_due; /* the watched frame that finds well pixels released; or 0 */
    jf_negatives negatives;
    jf_photon_height photon;
    jf_buffer decoded; /* for the looks of those two */
    jf_slot_context shared;
    jf_slot slots[JF_MAX_SLOTS];
    int slots_for_indexing;
    jf_health *health;

    pthread_mutex_t lock; /* for the rest */
    pthread_cond_t released;
    int slot_count, oldest, in_flight;
    bool is_held;
    jf_pipeline_state state;
};

/* pipeline_state.c */
void jf_pipeline_await_at_most(jf_pipeline *pipeline, int in_flight);
void jf_pipeline_publish_state(jf_pipeline *pipeline);

/* pipeline_defects.c. A frame meets the first four in this order: two as it is submitted, and two
 * as it is collected. */
bool jf_pipeline_update_learnt_mask(jf_pipeline *pipeline, const jf_needs *needs, jf_error *error);
void jf_pipeline_plan_learning(jf_pipeline *pipeline, jf_slot *own,
                               const jf_defect_settings *settings, double angle);
void jf_pipeline_learn_from_result(jf_pipeline *pipeline, const jf_slot *own);
bool jf_pipeline_review_when_due(jf_pipeline *pipeline, const jf_defect_settings *settings,
                                 jf_error *error);
bool jf_pipeline_review_folded(jf_pipeline *pipeline, const jf_config *config,
                               jf_defect_sums *others, const jf_sums_origin *origin,
                               uint64_t *frames, jf_error *error);

#endif
