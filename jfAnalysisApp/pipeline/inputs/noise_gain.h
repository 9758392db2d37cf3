/* Tells from the noise of a background of several photons how many counts each gives. */
#ifndef JF_PIPELINE_INPUTS_NOISE_GAIN_H
#define JF_PIPELINE_INPUTS_NOISE_GAIN_H

#include "stages/pixels.h"

/* Of plain pixels, of which those over `highest` are no counts. 0 unless it is plainly over 1. */
double jf_gain_from_noise(const jf_frame *frame, int32_t highest);

#endif
