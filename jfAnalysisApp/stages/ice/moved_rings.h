/* Looks for the first three rings of ice in all the spokes at once, wherever an error of the beam's
 * place and of the distance may have put them. So it finds rings that no one spoke shows. */
#ifndef JF_STAGES_ICE_MOVED_RINGS_H
#define JF_STAGES_ICE_MOVED_RINGS_H

#include "stages/samples.h"

typedef struct jf_moved_rings {
    double score;  /* the ratio that the counts vouch for: 1 for no rings, and 0 for no counts */
    double sigmas; /* of the best match, up to those that make it sure */
} jf_moved_rings;

/* Takes each spoke's zones in turn. */
jf_moved_rings jf_find_moved_rings(const jf_moments *zones, double gain);

#endif
