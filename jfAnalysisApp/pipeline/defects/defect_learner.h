/* The course of defect learning: when the sums are reviewed and restarted, and which pixels the
 * verdicts mask. Reviews fall on fixed frame counts, so a run's results never depend on timing. */
#ifndef JF_PIPELINE_DEFECTS_DEFECT_LEARNER_H
#define JF_PIPELINE_DEFECTS_DEFECT_LEARNER_H

#include "pipeline/admission.h"
#include "pipeline/defects/repeats.h"
#include "pipeline/defects/scenes.h"
#include "pipeline/defects/shadow.h"

/* What some sums were learnt from. */
typedef struct jf_sums_origin {
    jf_window window;
    jf_size detector;
    double least_angle, most_angle;
    double gain;
    int32_t has_changed;        /* the scene */
    int32_t highest, overflows; /* as in the pixels' rule */
} jf_sums_origin;

/* Start from zeros. */
typedef struct jf_defect_learner {
    uint64_t frames;                /* in the running block */
    double least_angle, most_angle; /* of those frames, in degrees; NaN if none has one */
    jf_scenes scenes;               /* of those frames; the collecting thread adds them */
    jf_pixel_rule pixels;           /* of the latest */
    double gain;                    /* the highest of those frames */
    jf_repeats repeats;
    bool has_block;        /* the verdicts are a complete block's */
    bool unreviewed;       /* the sums have grown since the last review */
    bool has_lost_sums;    /* they could not be cleared, so it must restart */
    jf_size detector;      /* as the frames' source gave it */
    jf_buffer block_tiles; /* what is kept of the last complete block */
    uint64_t block_frames; /* 0 if there is none */
    jf_defect_verdicts verdicts;
    bool is_folded; /* the verdicts also rest on sums from elsewhere */
    int32_t verdicts_version;
    /* The learnt mask. Until there is one it has the errors of the first few frames, which mask
     * nothing but are no overflows. */
    jf_defect_watch watch;
    uint64_t first_frames; /* those frames */
    int32_t masked;        /* the mask's pixels */
    int32_t releases;      /* since the last review */
    /* What the stages must be told of it. An error shows on every frame by itself, so it is left
     * out, and counts from the first frame on which it reads again. */
    jf_learnt_mask mask;
    int32_t mask_version;
    /* What the mask was made from. */
    int32_t applied_intermittent, applied_patches;
} jf_defect_learner;

/* Forgets everything. */
void jf_learner_reset(jf_defect_learner *learner);
/* Whether its verdicts and its mask were made on this window. */
bool jf_learner_is_of(const jf_defect_learner *learner, jf_window window);
/* The sums begin again, on this window. Verdicts and a mask of the same window stand until
 * HotMinFrames new frames are reviewed. */
void jf_learner_restart(jf_defect_learner *learner, jf_window window);

/* Counts a frame into the sums, and says whether a review is due after it. */
bool jf_learner_count(jf_defect_learner *learner, const jf_defect_settings *settings,
                      const jf_job *job, double gain, double angle);
/* Renews the verdicts if they can be, and closes a block that is full. */
bool jf_learner_review(jf_defect_learner *learner, jf_backend *backend, const jf_pixel_map *map,
                       const jf_defect_settings *settings, jf_error *error);
/* After 1, 2, 4 and 8 frames, as the first spots move off the flagged pixels, if there is no mask
 * yet. */
bool jf_learner_wants_first_errors(const jf_defect_learner *learner,
                                   const jf_defect_settings *settings);
/* It draws no verdict. If it fails, the flagged pixels wait for theirs. */
bool jf_learner_note_first_errors(jf_defect_learner *learner, jf_backend *backend,
                                  const jf_pixel_map *map, const jf_defect_settings *settings,
                                  jf_error *error);
/* Verdicts give way only to as many frames as made them, or to a block's. */
bool jf_learner_wants_fold(const jf_defect_learner *learner, const jf_defect_settings *settings,
                           uint64_t total);
/* Renews the verdicts from sums that the back end holds for the while: the learner's own, and
 * others'. */
bool jf_learner_review_folded(jf_defect_learner *learner, jf_backend *backend,
                              const jf_pixel_map *map, const jf_config *config,
                              const jf_sums_origin *origin, jf_error *error);
/* Makes the verdicts the learnt mask. */
bool jf_learner_apply(jf_defect_learner *learner, const jf_defect_settings *settings,
                      jf_error *error);
/* Takes the pixels that are well again out of the mask, and withdraws their verdicts. */
bool jf_learner_release(jf_defect_learner *learner, jf_error *error);
/* Whether applying would change which kinds of verdict are masked. */
bool jf_learner_masks_other_kinds(const jf_defect_learner *learner,
                                  const jf_defect_settings *settings);

/* Of the running block and of the complete one before it. */
bool jf_learner_read_mean(const jf_defect_learner *learner, jf_backend *backend,
                          const jf_pixel_map *map, jf_mean_image *image, jf_error *error);

/* Makes sums that undo these when they are added. */
void jf_defect_sums_negate(jf_defect_sums *sums);

jf_defect_counts jf_learner_counts(const jf_defect_learner *learner);
jf_defect *jf_learner_list(const jf_defect_learner *learner, size_t limit, size_t *count,
                           jf_error *error);
/* The user's mask, which may be NULL, joined with the verdicts that call for masking. */
bool jf_learner_export(const jf_defect_learner *learner, const jf_config *config, jf_mask *mask,
                       jf_error *error);

#endif
