/* Seeded events of a strip detector, with their calibration and channel table. An event has the
 * same clusters in every form, at the default thresholds. */
#ifndef JF_SIM_STRIPS_H
#define JF_SIM_STRIPS_H

#include "base/params.h"
#include "io/frames.h"
#include "stages/strips/channels.h"

typedef enum jf_strip_form {
    JF_STRIPS_DENSE,
    JF_STRIPS_PACKED, /* each array carries its table */
    JF_STRIPS_FIXED   /* packed, with a fixed place for each channel */
} jf_strip_form;

typedef struct jf_strip_sim_settings {
    int32_t form; /* a jf_strip_form */
    int32_t frames, modules, strips, bits, seed;
    double occupancy, bad; /* fractions of the strips */
} jf_strip_sim_settings;

typedef struct jf_strip_simulator jf_strip_simulator;

/* The rows of jf_strip_sim_settings, with their defaults. */
extern const jf_param_table jf_strip_simulator_table;

/* From settings within their rows' ranges, for the caller to free. */
jf_strip_simulator *jf_strip_simulator_create(const jf_strip_sim_settings *settings,
                                              jf_error *error);

/* Packed arrays are padded to one size, in rows, so that they can be stored as images. */
jf_frame_series jf_strip_simulator_series(const jf_strip_simulator *simulator);
/* Makes a calibration for the caller to free. */
bool jf_strip_simulator_calibration(const jf_strip_simulator *simulator,
                                    jf_strip_calibration *calibration, jf_error *error);
/* NULL unless the form is JF_STRIPS_FIXED. */
const jf_strip_table *jf_strip_simulator_fixed_table(const jf_strip_simulator *simulator);
/* Fills one array of the series. Several threads may draw at once. An index past the series starts
 * it again. */
jf_frame jf_strip_simulator_draw(const jf_strip_simulator *simulator, uint32_t index, void *array);

#endif
