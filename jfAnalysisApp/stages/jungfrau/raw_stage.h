/* The stage ahead of all others, on either back end. It converts raw JUNGFRAU words or adds them to
 * the pedestals' sums, and it finds single photons. */
#ifndef JF_STAGES_JUNGFRAU_RAW_STAGE_H
#define JF_STAGES_JUNGFRAU_RAW_STAGE_H

#include "base/pool.h"
#include "stages/jungfrau/calibration.h"
#include "stages/jungfrau/photons.h"

/* One frame's work. All zeros is none. */
typedef struct jf_raw_job {
    bool converts, is_dark, finds_photons;
    bool hands_back;      /* the converted frame */
    bool keeps_unrounded; /* for tests */
    jf_raw_layout layout;
    jf_raw_rule rule;
    int32_t calibration; /* its version when the frame was planned */
    int32_t dark_stage;
    uint32_t take;  /* the number of the pedestal run that a dark frame belongs to */
    bool ends_take; /* no frame may start until this one is collected */
    jf_photon_plan photons;
} jf_raw_job;

/* The arrays are on the host, and live until the next frame takes their place. */
typedef struct jf_raw_outcome {
    const int32_t *converted; /* the CPU always gives it */
    const float *unrounded;   /* photons, in raw order: NaN is an error, infinity saturated */
    const jf_photon *photons; /* the first in row order, up to the plan's limit */
    uint32_t photons_found, photons_kept;
} jf_raw_outcome;

typedef struct jf_raw_stage jf_raw_stage;

/* The calls are made only while no frame is in flight. It is the first member of each back end's
 * own struct. */
struct jf_raw_stage {
    void (*destroy)(jf_raw_stage *stage);
    /* Takes the tables over, even if it fails. */
    bool (*load)(jf_raw_stage *stage, jf_raw_tables *tables, jf_error *error);
    bool (*clear_darks)(jf_raw_stage *stage, size_t pixels, jf_error *error);
    /* Adds the sums of all devices to the caller's. */
    bool (*read_darks)(jf_raw_stage *stage, jf_dark_sums *sums, jf_error *error);
    /* A whole job on decoded pixels and a mask, or NULL, in host memory. To overlap frames on a
     * GPU, see cuda/raw_stage.cuh. */
    bool (*run)(jf_raw_stage *stage, const jf_raw_job *job, const void *pixels,
                const uint32_t *mask, jf_raw_outcome *outcome, jf_error *error);
};

JF_BEGIN_C

/* Neither takes much memory until it is used. The pool must outlive the stage. */
jf_raw_stage *jf_cpu_raw_stage_create(jf_pool *pool, jf_error *error);
jf_raw_stage *jf_cuda_raw_stage_create(const jf_engine_settings *engine, jf_error *error);

JF_END_C

static inline bool jf_raw_job_has_work(const jf_raw_job *job)
{
    return job->converts || job->is_dark || job->finds_photons;
}

#endif
