#include "support/raw_rig.h"

#include <stdio.h>
#include <stdlib.h>

#include "io/jungfrau_files.h"
#include "support/contents.h"
#include "support/files.h"

raw_rig raw_open(const rig *bench)
{
    const jf_engine_settings *engine = &bench->config.engine;
    raw_rig raw = {.settings = {.expand_edges = true, .gap_x = 8, .gap_y = 36},
                   .photons = {.sigmas = 5, .max_photons = 1 << 20},
                   .is_raw = true};
    raw.pool = jf_pool_create(3, &raw.error);
    raw.jungfrau = jf_jungfrau_create(&raw.error);
    raw.stage = engine->backend == JF_BACKEND_GPU ? jf_cuda_raw_stage_create(engine, &raw.error)
                                                  : jf_cpu_raw_stage_create(raw.pool, &raw.error);
    require(raw.pool && raw.jungfrau && raw.stage, &raw.error);
    return raw;
}

void raw_close(raw_rig *raw)
{
    raw->stage->destroy(raw->stage);
    jf_jungfrau_destroy(raw->jungfrau);
    jf_pool_destroy(raw->pool);
    jf_sim_jungfrau_free(&raw->detector);
    free(raw->words);
}

void raw_simulate(raw_rig *raw, uint32_t across, uint32_t down, double noise)
{
    const jf_raw_size size = {across * JF_MODULE_WIDTH, down * JF_MODULE_HEIGHT};
    jf_raw_layout layout;
    jf_sim_jungfrau_free(&raw->detector);
    free(raw->words);
    require(jf_raw_layout_make(&layout, &raw->settings, size, &raw->error) &&
                jf_sim_jungfrau_create(&raw->detector, &layout, 12.4, noise, round_random(0).state,
                                       &raw->error),
            &raw->error);
    raw->words = must_allocate(jf_raw_pixels(size) * sizeof *raw->words);
}

void raw_calibrate(raw_rig *raw, const jf_raw_calibration *calibration)
{
    const test_path path = scratch_path("calibration.h5");
    remove(path.text); /* a save would not replace gains by none */
    require(jf_raw_calibration_write(path.text, calibration, &raw->error) &&
                jf_jungfrau_load_pedestals(raw->jungfrau, "", &raw->error) &&
                jf_jungfrau_load_pedestals(raw->jungfrau, path.text, &raw->error),
            &raw->error);
}

bool raw_run(raw_rig *raw, jf_frame frame)
{
    const jf_raw_request request = {raw->is_raw, &raw->settings, &raw->photons, &raw->input,
                                    raw->wavelength};
    jf_raw_job *job = &raw->job;
    if (!jf_jungfrau_plan(raw->jungfrau, &request, &frame, job, &raw->seen, &raw->error))
        return false;
    job->hands_back = job->keeps_unrounded = job->converts;
    const bool done =
        (jf_jungfrau_is_ready(raw->jungfrau, job) ||
         jf_jungfrau_update(raw->jungfrau, raw->stage, job, &raw->error) == JF_FRAME_OK) &&
        !raw->loses_frames &&
        raw->stage->run(raw->stage, job, frame.data, raw->mask, &raw->outcome, &raw->error);
    jf_jungfrau_collect(raw->jungfrau, raw->stage, job, done);
    return done;
}

jf_frame raw_frame(const uint16_t *words, jf_raw_size size)
{
    return (jf_frame){.data = words,
                      .bytes = jf_raw_pixels(size) * sizeof *words,
                      .type = JF_UINT16,
                      .width = size.width,
                      .height = size.height};
}

const jf_raw_outcome *raw_run_words(raw_rig *raw)
{
    require(raw_run(raw, raw_frame(raw->words, raw->detector.layout.raw)), &raw->error);
    return &raw->outcome;
}

jf_frame raw_converted(const raw_rig *raw)
{
    jf_frame frame = raw->seen;
    frame.data = raw->outcome.converted;
    frame.bytes = sizeof(int32_t) * frame.width * frame.height;
    return frame;
}

jf_jungfrau_state raw_state(const raw_rig *raw)
{
    jf_jungfrau_state state;
    jf_jungfrau_read_state(raw->jungfrau, &state);
    return state;
}
