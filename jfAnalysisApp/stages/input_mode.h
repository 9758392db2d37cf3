/* The values of InputMode, which the analyser, the player and the simulator share. */
#ifndef JF_STAGES_INPUT_MODE_H
#define JF_STAGES_INPUT_MODE_H

#include "base/params.h"
#include "stages/config.h"

JF_BEGIN_C

extern const jf_choice jf_input_modes[];

JF_END_C

static inline bool jf_input_is_strips(jf_input_mode mode)
{
    return mode == JF_INPUT_STRIPS || mode == JF_INPUT_PACKED_STRIPS;
}

static inline bool jf_input_is_images(jf_input_mode mode)
{
    return mode == JF_INPUT_PHOTONS || mode == JF_INPUT_JUNGFRAU_RAW;
}

#endif
