/* A series of raw JUNGFRAU frames: diffraction, single photons or darks. */
#ifndef JF_SIM_RAW_SOURCE_H
#define JF_SIM_RAW_SOURCE_H

#include "sim/jungfrau.h"
#include "sim/simulator.h"

/* The darks are in the order of the gain stages. */
typedef enum jf_exposure { JF_DIFFRACTION, JF_SINGLE_PHOTONS, JF_FIRST_DARK } jf_exposure;

/* jf_raw_source_group says what each field means. */
typedef struct jf_raw_source_settings {
    int32_t exposure, photons, dark_frames;
    double cloud, noise;
} jf_raw_source_settings;

typedef struct jf_raw_source {
    jf_raw_source_settings settings;
    jf_sim_jungfrau detector;
    jf_frame_series series;
    jf_simulator *diffraction; /* NULL for the other exposures */
} jf_raw_source;

JF_BEGIN_C

extern const jf_param_group jf_raw_source_group;

/* `others` is words for jf_simulator_table. Their detector is rounded to whole modules. */
jf_raw_source *jf_raw_source_create(const jf_raw_source_settings *settings, const char *others,
                                    jf_error *error);
void jf_raw_source_destroy(jf_raw_source *source);
/* For single photons `truth` gets settings.photons places. It may be NULL. */
bool jf_raw_source_draw(const jf_raw_source *source, uint32_t index, uint16_t *words,
                        jf_true_photon *truth, jf_error *error);

JF_END_C

#endif
