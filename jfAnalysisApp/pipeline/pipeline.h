/* The stages in order, on one back end, with several frames in flight.
 *
 *   jf_pipeline_submit(pipeline, config, frame, angle);
 *   result = jf_pipeline_collect(pipeline);       the oldest frame submitted
 *   jf_pipeline_release(pipeline);
 *
 * One thread collects and releases; one thread, which may be the same, calls everything else.
 * Those other calls may wait until the frames in flight are released, so a single thread must
 * release each frame before it submits the next. */
#ifndef JF_PIPELINE_PIPELINE_H
#define JF_PIPELINE_PIPELINE_H

#include "pipeline/defects/defect_learner.h"
#include "pipeline/health.h"
#include "pipeline/inputs/modes.h"

typedef struct jf_pipeline jf_pipeline;

/* What the pipeline can say between frames. */
typedef struct jf_pipeline_state {
    int32_t backend;                /* jf_backend_choice; Auto until one has been started */
    char description[JF_TEXT_SIZE]; /* which processor, and why if it is a fallback */
    jf_defect_counts defects;
    int32_t defects_version;  /* changes with the verdicts or the learnt mask */
    bool unreviewed;          /* frames have been learnt from since the verdicts were made */
    double frames_judged;     /* behind the verdicts */
    double too_dark_for_dead; /* the share of pixels whose background is too low to call dead */
} jf_pipeline_state;

JF_BEGIN_C

jf_pipeline *jf_pipeline_create(jf_error *error);
void jf_pipeline_destroy(jf_pipeline *pipeline);

/* Starts or changes the back end, keeping what was learnt. On failure the earlier one stays. Under
 * Auto it also gives up a GPU that has a lasting fault. */
bool jf_pipeline_use_engine(jf_pipeline *pipeline, const jf_engine_settings *engine,
                            jf_error *error);
/* Does the slow set-up for frames of this shape now, so that the first of them need not. Unless
 * InputMode is Photons, it only starts the back end. */
bool jf_pipeline_prepare(jf_pipeline *pipeline, const jf_config *config, const jf_frame *shape,
                         jf_error *error);

/* Every frame gets a result; its status says if it was analysed. `angle` is in degrees at the start
 * of the frame, and NaN if it is not known. */
void jf_pipeline_submit(jf_pipeline *pipeline, const jf_config *config, const jf_frame *frame,
                        double angle);
jf_result *jf_pipeline_collect(jf_pipeline *pipeline);
void jf_pipeline_release(jf_pipeline *pipeline);

void jf_pipeline_read_state(jf_pipeline *pipeline, jf_pipeline_state *state);
/* Any thread may call these two. */
jf_health *jf_pipeline_health(const jf_pipeline *pipeline);
const jf_modes *jf_pipeline_modes(const jf_pipeline *pipeline);
/* Returns when no frame is in flight. */
void jf_pipeline_await_frames(jf_pipeline *pipeline);

/* A rotation's next frame starts indexing afresh. */
void jf_pipeline_forget_lattices(jf_pipeline *pipeline);

/* Forgets the sums, the verdicts and the learnt mask. */
void jf_pipeline_reset_defects(jf_pipeline *pipeline);
/* Brings the verdicts up to date, and with `apply` makes them the learnt mask. */
bool jf_pipeline_review_defects(jf_pipeline *pipeline, const jf_config *config, bool apply,
                                jf_error *error);
/* The verdicts by pixel index, `limit` at most, in an array that the caller frees. */
jf_defect *jf_pipeline_list_defects(jf_pipeline *pipeline, size_t limit, size_t *count,
                                    jf_error *error);
/* The user's mask joined with the verdicts that call for masking. The caller frees it. */
bool jf_pipeline_export_mask(jf_pipeline *pipeline, const jf_config *config, jf_mask *mask,
                             jf_error *error);
/* The mean of the running block and of the complete one before it, which the caller frees. */
bool jf_pipeline_read_mean(jf_pipeline *pipeline, jf_mean_image *image, jf_error *error);
/* Takes a shadow over, and masks it from the next frame on and in exported masks. */
void jf_pipeline_set_shadow(jf_pipeline *pipeline, jf_shadow shadow);
/* The running block's sums, which the caller frees. */
bool jf_pipeline_read_sums(jf_pipeline *pipeline, jf_defect_sums *sums, jf_error *error);
/* False if the running block has no frame. */
bool jf_pipeline_describe_origin(jf_pipeline *pipeline, jf_sums_origin *origin);
/* Judges sums made elsewhere, with the same mask, geometry and settings, together with the
 * pipeline's own, which stay as they were. `others` is spoilt. `frames` gets the count of both, or
 * 0 if the present verdicts know better and stay. */
bool jf_pipeline_review_with(jf_pipeline *pipeline, const jf_config *config, jf_defect_sums *others,
                             const jf_sums_origin *origin, uint64_t *frames, jf_error *error);

JF_END_C

#endif
