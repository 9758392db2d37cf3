/* Sets aside the spots of a request that are ice. */
#ifndef JF_INDEX_ICE_SPOTS_H
#define JF_INDEX_ICE_SPOTS_H

#include "index/reciprocal_spots.h"

/* Sets each spot's `is_ice`, and counts the others as open. */
void jf_mark_ice_spots(jf_reciprocal_spots *spots, const jf_index_request *request);

#endif
