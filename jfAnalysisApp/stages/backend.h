/* What the CPU and the CUDA back end both do. One thread calls `start`. Meanwhile any threads may
 * call `finish` and `revisit`, each for a slot of its own. The other calls are made only while no
 * frame is in one of those three, or between the first two. */
#ifndef JF_STAGES_BACKEND_H
#define JF_STAGES_BACKEND_H

#include "codec/codec.h"

#include "stages/jungfrau/darks.h"
#include "stages/jungfrau/photons.h"
#include "stages/match.h"
#include "stages/predict.h"
#include "stages/profile.h"
#include "stages/reduction.h"
#include "stages/tiles.h"
#include "stages/timers.h"
#include "stages/verdicts.h"

enum { JF_MAX_SLOTS = 12 * JF_MAX_DEVICES };

/* Learning sees the user's mask and the rings it began with; spot finding, the current ones. */
typedef enum jf_map_role { JF_MAP_SPOTS, JF_MAP_LEARNING, JF_MAP_ROLES } jf_map_role;

/* Its parts live, unchanged, until the map is set again. */
typedef struct jf_pixel_map {
    jf_window window;
    const jf_bitmap *mask;
    const jf_rings *rings;         /* NULL if the stage needs none */
    const jf_profile_map *profile; /* likewise */
} jf_pixel_map;

/* The stage ahead of all others converts raw JUNGFRAU words or adds them to the pedestals' sums,
 * and it finds single photons. All zeros is no work. */
typedef struct jf_raw_job {
    bool converts, is_dark, finds_photons;
    bool hands_back; /* the converted frame */
    jf_raw_layout layout;
    jf_raw_rule rule;
    int32_t calibration; /* its version when the frame was planned */
    jf_gain_range range;
    int32_t dark_stage;
    uint32_t take;  /* the number of the pedestal run that a dark frame belongs to */
    bool ends_take; /* no frame may start until this one is collected */
    jf_photon_plan photons;
} jf_raw_job;

/* One frame's work. It lives, unchanged, from start to finish, and during a revisit. */
typedef struct jf_job {
    jf_frame input; /* as it came */
    jf_frame frame; /* as the stages after the raw one see it */
    jf_codec codec;
    jf_raw_job raw;
    jf_pixel_rule rule;
    bool learns, finds_spots, profiles, predicts;
    bool watches;         /* whether the learnt mask's pixels are well again */
    bool lends_pixels;    /* they are integrated afterwards */
    bool awaits_lattices; /* they come after `finish`, which predicts nothing */
    bool must_be_timed;
    double gain;
    jf_lit_rule lit;
    jf_watch_list learnt;
    jf_spot_plan spots;
    int32_t overflow_wing; /* the least count beside an overflow */
    jf_prediction prediction;

    jf_reduction reduction;
} jf_job;

typedef struct jf_counts {
    uint32_t strong, saturated, spots_found;
    uint32_t damaged;  /* the compressed frame did not decode */
    uint32_t tiles;    /* with LocalBox's candidates */
    uint32_t words;    /* of the bitmap, with Adaptive's */
    uint32_t screened; /* pixels that the dispersion screen kept */
    uint32_t signs;    /* of the watched pixels */
    /* A revisit counts these again. */
    uint32_t predicted_found, found_of[JF_MAX_LATTICES], matched;
    uint64_t match_squares; /* scaled by JF_MATCH_SCALE */
} jf_counts;

/* The lists live until the slot is started again, and are cut to the settings' limits. */
typedef struct jf_outcome {
    jf_counts counts;
    const jf_spot *spots;
    const jf_reflection *reflections;
    jf_image image; /* in the memory of the slot's device, if the job uses JF_MAP_SPOTS */
    jf_pixel_figures figures;
    const jf_block *blocks;   /* if the job has a reduction */
    const int32_t *converted; /* if the job hands it back */
    const jf_photon *photons; /* the first in row order */
    uint32_t photons_found;
    const jf_sign *signs; /* in any order */
    jf_transfer transfer;
    bool timed;
    double stage_seconds[JF_STAGES];
} jf_outcome;

/* What a review needs on the host. The arrays are the caller's. */
typedef struct jf_tally {
    int32_t highest; /* the caller's too: the count that saturates */
    uint64_t frames;
    jf_cell_sums *cells;
    jf_chance *rings;
    uint32_t shapes[JF_SHAPES]; /* how many peaks have each */
} jf_tally;

typedef struct jf_backend jf_backend;

typedef struct jf_backend_calls {
    void (*destroy)(jf_backend *backend);
    /* Setting the learning map clears the sums. `same_rings` spares a copy of unchanged rings. */
    bool (*set_map)(jf_backend *backend, jf_map_role role, const jf_pixel_map *map, bool same_rings,
                    jf_error *error);

    /* Both give JF_FRAME_OK, JF_FRAME_REFUSED for a frame that does not decode, or JF_FRAME_FAILED.
     * After a start that is not OK there is nothing to finish. */
    jf_frame_status (*start)(jf_backend *backend, int slot, const jf_job *job, jf_error *error);
    jf_frame_status (*finish)(jf_backend *backend, int slot, const jf_job *job, jf_outcome *outcome,
                              jf_error *error);
    /* After a `finish` that was OK, and before the slot is started again: predicts and matches
     * for the lattices that the job now has. Those parts of the outcome are replaced,
     * and the rest stands. The job must have awaited lattices, and the frame's pixels must still
     * live. Gives JF_FRAME_OK or JF_FRAME_FAILED. */
    jf_frame_status (*revisit)(jf_backend *backend, int slot, const jf_job *job,
                               jf_outcome *outcome, jf_error *error);
    bool (*read_strong)(jf_backend *backend, int slot, jf_bitmap *strong, jf_error *error);

    bool (*clear_sums)(jf_backend *backend, jf_error *error);
    /* Both take sums of the learning map's size. */
    bool (*read_sums)(jf_backend *backend, jf_defect_sums *sums, jf_error *error);
    bool (*add_sums)(jf_backend *backend, const jf_defect_sums *sums, jf_error *error);
    /* The sums in tiles, in row order. */
    bool (*read_tiles)(jf_backend *backend, jf_tile *tiles, jf_error *error);

    /* A review calls `tally` first. `judge` returns the words that hold any verdict, by
     * place; they are valid until the next review. */
    bool (*tally)(jf_backend *backend, jf_tally *tally, jf_error *error);
    const jf_verdict_word *(*judge)(jf_backend *backend, const jf_verdict_rule *rule, size_t *count,
                                    jf_error *error);
    bool (*read_pixels)(jf_backend *backend, const uint32_t *indices, size_t count,
                        jf_pixel_sums *sums, jf_error *error);

    /* Takes the tables over, even if it fails. */
    bool (*load_tables)(jf_backend *backend, jf_raw_tables *tables, jf_error *error);
    bool (*clear_darks)(jf_backend *backend, size_t count, jf_error *error);
    /* Adds the sums of all devices to the caller's. */
    bool (*read_darks)(jf_backend *backend, size_t count, jf_dark_sums *sums, jf_error *error);

    /* After a failure: whether the GPUs still answer. The CPU has no such call. */
    bool (*answers)(jf_backend *backend, jf_error *error);
} jf_backend_calls;

/* The first member of each back end's own struct. */
struct jf_backend {
    const jf_backend_calls *calls;
    int slots;
    int depth; /* the first slots, which are enough for large frames that wait for no revisit */
    bool prefers_pinned; /* memory from jf_pinned_malloc is filled faster */
    char description[JF_TEXT_SIZE];
};

JF_BEGIN_C

/* The pool must outlive the back end. To have no GPU or no driver is an error that does not blame
 * the GPU. */
jf_backend *jf_cpu_backend_create(jf_pool *pool, jf_error *error);
jf_backend *jf_cuda_backend_create(const jf_engine_settings *engine, jf_pool *pool,
                                   jf_error *error);

/* Makes memory readable by every GPU, if there is one; and undoes that, for any pointer. */
void jf_cuda_pin(void *buffer, size_t bytes);
void jf_cuda_unpin(void *buffer);

JF_END_C

/* Whether a job reads pixels through JF_MAP_SPOTS. */
static inline bool jf_job_uses_spot_map(const jf_job *job)
{
    return job->finds_spots || job->profiles || job->lends_pixels || job->raw.finds_photons ||
           job->reduction.binning > 0;
}

static inline bool jf_job_needs_pixels(const jf_job *job)
{
    return jf_job_uses_spot_map(job) || job->learns || job->watches || job->raw.converts ||
           job->raw.is_dark;
}

/* The most reflections that a job keeps. */
static inline uint32_t jf_job_most_rows(const jf_job *job)
{
    return job->predicts ? (uint32_t)job->prediction.plans[0].settings.max_reflections : 0;
}

#endif
