/* What the pipeline's files share. Each calls only those after it: pipeline.c, pipeline_engine.c,
 * pipeline_defects.c, pipeline_state.c. */
#ifndef JF_PIPELINE_PIPELINE_INSIDE_H
#define JF_PIPELINE_PIPELINE_INSIDE_H

#include "pipeline/pipeline.h"
#include "pipeline/pixel_maps.h"
#include "pipeline/slot.h"

/* The submitting thread owns the engine, the maps and the learner. It lends the learner to the
 * collecting thread for a frame that ends in a review, and waits until that frame is released. It
 * waits for the last dark frame of a pedestal run likewise. */
struct jf_pipeline {
    jf_engine engine;
    jf_pixel_maps maps;
    jf_defect_learner learner;
    bool mask_lags; /* a review made verdicts while HotAutoApply was off */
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

typedef enum jf_applying { JF_APPLY_NEVER, JF_APPLY_IF_AUTOMATIC, JF_APPLY_ALWAYS } jf_applying;

void jf_pipeline_await_at_most(jf_pipeline *pipeline, int in_flight);
void jf_pipeline_publish_state(jf_pipeline *pipeline);
void jf_pipeline_stop_engine(jf_pipeline *pipeline);
bool jf_pipeline_apply_verdicts(jf_pipeline *pipeline, const jf_defect_settings *settings,
                                jf_error *error);
bool jf_pipeline_review(jf_pipeline *pipeline, const jf_defect_settings *settings, jf_applying when,
                        jf_error *error);
/* jf_pipeline_review_with, once learning has begun. */
bool jf_pipeline_review_folded(jf_pipeline *pipeline, const jf_config *config,
                               jf_defect_sums *others, const jf_sums_origin *origin,
                               uint64_t *frames, jf_error *error);

#endif
