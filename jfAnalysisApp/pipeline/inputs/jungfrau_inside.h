/* Shared by jungfrau.c, which plans frames, and jungfrau_calibration.c. */
#ifndef JF_PIPELINE_INPUTS_JUNGFRAU_INSIDE_H
#define JF_PIPELINE_INPUTS_JUNGFRAU_INSIDE_H

#include <pthread.h>

#include "pipeline/inputs/jungfrau.h"

/* One run of dark frames. */
typedef struct jf_take {
    uint32_t number;
    int32_t stage;
    int32_t wanted, planned;
    jf_raw_size size; /* of the sums that the back end holds for it; 0 if none */
} jf_take;

/* What planning must know of the maps, without waiting for a save to end. */
typedef struct jf_calibration_outline {
    jf_raw_calibration maps; /* their values are not to be read */
    bool has_noise;
} jf_calibration_outline;

struct jf_jungfrau {
    pthread_mutex_t calibrating; /* for the next two; taken first, and held for long */
    jf_raw_calibration pedestal_file;
    jf_stage_maps gain_file;

    pthread_mutex_t lock; /* for the rest */
    jf_calibration_outline outline;
    jf_raw_size last_frame;
    jf_take take;
    jf_jungfrau_state state;
    /* What the back end's tables were made from; a size of 0 if it has none. */
    jf_raw_size loaded_size;
    int32_t loaded_version, loaded_order;
};

/* Both need `calibrating`. The first shares the maps, and the second tells of a change in them. */
jf_raw_calibration jf_jungfrau_calibration(const jf_jungfrau *jungfrau);
void jf_jungfrau_announce(jf_jungfrau *jungfrau);

#endif
