/* Looks for the first three rings of ice in all the spokes at once, wherever an error of the beam's
 * place and of the distance may have put them. So it finds rings that no one spoke shows. */
#ifndef JF_STAGES_ICE_MOVED_RINGS_H
#define JF_STAGES_ICE_MOVED_RINGS_H

#include "stages/samples.h"

/* Takes each spoke's zones in turn. Returns the ratio that the counts vouch for: 1 if the
 * rings show nowhere, and 0 if there are no counts. */
double jf_score_of_moved_rings(const jf_moments *zones, double gain);

#endif
