/* Frames that show no diffraction, as when the beam was lost or the crystal was out of it. Scaling
 * would follow them down and blow up their noise, and where nothing is equivalent it would keep
 * their zeros. So they are found first, from their own reflections. */
#ifndef JF_MERGE_SWEEPS_BLANK_FRAMES_H
#define JF_MERGE_SWEEPS_BLANK_FRAMES_H

#include "merge/observations.h"

/* End with jf_blank_frames_free, even after a failure. */
typedef struct jf_blank_frames {
    float *factors;       /* of every frame, as jf_scaling has them: 0 if it is blank, else 1 */
    jf_sweeps rest;       /* the rows of the others */
    jf_observation *copy; /* of those; NULL if no frame is blank */
} jf_blank_frames;

bool jf_find_blank_frames(const jf_sweeps *sweeps, jf_blank_frames *blank, jf_error *error);
void jf_blank_frames_free(jf_blank_frames *blank);

#endif
