/* A simulated detector for any InputMode, as `jfanalyse` and the player use it. The same settings
 * give the same arrays, in any order and on any thread. */
#ifndef JF_SIM_SOURCE_H
#define JF_SIM_SOURCE_H

#include "sim/events.h"
#include "sim/jungfrau.h"
#include "sim/simulator.h"
#include "sim/strips.h"

enum { JF_SIM_MOST_GROUPS = 16 };

/* The darks are in the order of the gain stages. */
typedef enum jf_exposure { JF_DIFFRACTION, JF_SINGLE_PHOTONS, JF_FIRST_DARK } jf_exposure;

/* Its parameter table says what each field means. */
typedef struct jf_raw_sim_settings {
    int32_t exposure, photons, dark_frames;
    double cloud, noise;
} jf_raw_sim_settings;

/* To be read only. The parts that a mode lacks are all zeros. */
typedef struct jf_sim_source {
    jf_input_mode mode;
    jf_frame_series series;
    jf_header header;          /* of the diffraction, which owns its mask */
    jf_simulator *diffraction; /* for raw frames, of the converted size */
    jf_raw_sim_settings raw;
    jf_sim_jungfrau jungfrau;
    jf_strip_simulator *strips;
    jf_sim_events events;
} jf_sim_source;

/* The mode that a "Name=Value" word sets. Any other word leaves `mode` as it is. */
bool jf_sim_note_mode(const char *word, jf_input_mode *mode, jf_error *error);
/* The settings of one mode, for checking names and for help. The table points into `groups`. */
jf_param_table jf_sim_source_table(jf_input_mode mode,
                                   const jf_param_group *groups[JF_SIM_MOST_GROUPS]);

/* `settings` is "Name=Value" words; an InputMode among them overrides `mode`. */
jf_sim_source *jf_sim_source_create(jf_input_mode mode, const char *settings, jf_error *error);
void jf_sim_source_destroy(jf_sim_source *source);

bool jf_sim_source_draw(const jf_sim_source *source, uint32_t index, void *array, jf_error *error);

/* Writes what the analysis needs besides the arrays, as far as the source has it: model.expt,
 * calibration.h5, strips.csv and channels.csv. The folder is made if need be. */
bool jf_sim_source_write_setup(const jf_sim_source *source, const char *folder, jf_error *error);

#endif
