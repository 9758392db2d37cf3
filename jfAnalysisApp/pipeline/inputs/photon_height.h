/* Tells from the background how many counts a photon gives, as when frames are in keV or ADU. */
#ifndef JF_PIPELINE_INPUTS_PHOTON_HEIGHT_H
#define JF_PIPELINE_INPUTS_PHOTON_HEIGHT_H

#include "pipeline/inputs/looks.h"
#include "stages/pixels.h"

enum { JF_NOTED_PHOTONS = 64 };

/* Start from zeros. */
typedef struct jf_photon_height {
    jf_looks looks;
    bool is_settled;
    double counts;                   /* of a photon; 0 unless they have shown to be over 1 */
    size_t places[JF_NOTED_PHOTONS]; /* of photons that were too few to be sure of */
    size_t noted;
    int noted_height;
} jf_photon_height;

/* Takes note of each frame, and says whether to look at it. */
bool jf_photon_height_is_due(jf_photon_height *own, const jf_frame *frame);
/* At plain pixels, of which those over `highest` are no counts. */
void jf_photon_height_look(jf_photon_height *own, const jf_frame *frame, int32_t highest);

#endif
