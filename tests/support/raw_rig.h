/* Drives the raw stage and the analyser's JUNGFRAU state one frame at a time, on a rig's back end.
 */
#ifndef JF_TESTS_RAW_RIG_H
#define JF_TESTS_RAW_RIG_H

#include "pipeline/inputs/jungfrau.h"
#include "sim/jungfrau.h"
#include "support/rig.h"

typedef struct raw_rig {
    jf_pool *pool;
    jf_raw_stage *stage;
    jf_jungfrau *jungfrau;
    jf_jungfrau_settings settings;
    jf_photon_settings photons;
    jf_input_settings input;
    bool is_raw;
    double wavelength;
    const uint32_t *mask;
    bool loses_frames; /* as if they did not decode */

    jf_sim_jungfrau detector;
    uint16_t *words; /* room for one of its frames */

    /* Of the last frame. */
    jf_raw_job job;
    jf_frame seen;
    jf_raw_outcome outcome;
    jf_error error;
} raw_rig;

raw_rig raw_open(const rig *bench);
void raw_close(raw_rig *raw);
/* A simulated detector of so many modules in the raw frame, mounted as the settings say. */
void raw_simulate(raw_rig *raw, uint32_t across, uint32_t down, double noise);
/* By way of a file. */
void raw_calibrate(raw_rig *raw, const jf_raw_calibration *calibration);

/* False if the frame is refused. A converted frame is always handed back. */
bool raw_run(raw_rig *raw, jf_frame frame);
jf_frame raw_frame(const uint16_t *words, jf_raw_size size);
/* Runs the rig's own words, which must be accepted. */
const jf_raw_outcome *raw_run_words(raw_rig *raw);
/* The last frame's photon counts, for the other stages. */
jf_frame raw_converted(const raw_rig *raw);
jf_jungfrau_state raw_state(const raw_rig *raw);

#endif
