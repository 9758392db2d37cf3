/* Searches a sample of spots for the rings of ice, near a geometry's cones or anywhere. */
#ifndef JF_MODEL_RING_SEARCH_H
#define JF_MODEL_RING_SEARCH_H

#include "model/ring_fit.h"
#include "model/ring_scan.h"

/* The rings that a plane's geometry expects, which take as long to work out as a glance does. */
jf_comb jf_told_comb(const jf_beam_plane *plane);
/* By how many standard deviations a search looks promising, at a hundredth of its cost. */
double jf_glance_for_rings(const jf_points *points, const jf_beam_plane *plane, const jf_comb *told,
                           uint32_t seed);
/* It needs two points. The fit has no rings if nothing beats chance. A thorough search is for a
 * plane with no geometry, and takes several times as long. */
jf_ring_fit jf_search_for_rings(const jf_points *points, const jf_beam_plane *plane,
                                bool is_thorough, uint32_t seed);

#endif
