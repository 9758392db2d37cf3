/* Gives a frame the angle, width, wavelength, geometry and mask that are its alone, from HeaderFile
 * or from an attribute. */
#ifndef JF_ANALYSER_SHOTS_H
#define JF_ANALYSER_SHOTS_H

#include "analyser/setup.h"

typedef struct jf_shot {
    jf_oscillation oscillation;
    double wavelength; /* Å */
    bool has_moved;    /* the detector, since the first frame */
} jf_shot;

/* These two need the queue's lock. The first follows jf_place_frame, and changes what that gave. */
void jf_take_shot(const jf_setup *setup, const jf_frame *frame, jf_frame_place *place,
                  jf_experiment *experiment);
jf_mask_changes jf_mask_changes_of(const jf_setup *setup, const jf_frame_place *place,
                                   const jf_experiment *experiment);

/* What the scan's frame of that number would get just now. */
jf_shot jf_analyser_read_shot(jf_analyser *analyser, double frame);

#endif
