/* Whether one frame's background is off centre. Water and ice scatter most between 3.9 and 3.2 Å,
 * so a beam that is out brightens the inner flank of that hump on one side, and the outer flank on
 * the other. A shadow or a slope leans both the same way, and polarisation neither. */
#ifndef JF_STAGES_ICE_LEAN_H
#define JF_STAGES_ICE_LEAN_H

#include "stages/samples.h"

/* In standard deviations. 0 if the flanks do not lean apart, or too little to matter. */
double jf_sigmas_off_centre(const jf_samples *samples, const jf_moments *sums, double gain);

#endif
