/* Simulated diffraction with its truth. It shares no code with prediction, so each checks the
 * other. The same settings give the same frames, in any order and on any thread. */
#ifndef JF_SIM_SIMULATOR_H
#define JF_SIM_SIMULATOR_H

#include "core/params.h"
#include "io/frames.h"
#include "io/header.h"

typedef struct jf_simulator jf_simulator;

JF_BEGIN_C

extern const jf_param_table jf_simulator_table;

/* `settings` is "Name=Value" words separated by white space; empty gives the defaults. */
jf_simulator *jf_simulator_create(const char *settings, jf_error *error);
void jf_simulator_destroy(jf_simulator *simulator);

jf_frame_series jf_simulator_series(const jf_simulator *simulator);
/* Geometry, scan, gaps and trusted range, and the lattice of frame 0. */
const jf_header *jf_simulator_header(const jf_simulator *simulator);
/* Draws one frame's pixels. Several threads may draw at once. */
bool jf_simulator_draw(const jf_simulator *simulator, uint32_t index, void *pixels,
                       jf_error *error);

JF_END_C

#endif
