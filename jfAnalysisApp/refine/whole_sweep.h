/* Refines the lattices of a rotation whose spots are all at hand. */
#ifndef JF_REFINE_WHOLE_SWEEP_H
#define JF_REFINE_WHOLE_SWEEP_H

#include "refine/deviation.h"
#include "refine/tracker.h"

typedef struct jf_whole_sweep {
    jf_placed_spot *spots;
    /* The first lattice's, drawn out to cover the scan. There are none if the scan is not even, or
     * if the crystal cannot be followed; it is then the solution's, and does not vary. */
    jf_segment *segments;
    size_t segment_count;
    jf_deviation deviation; /* of the first lattice */
} jf_whole_sweep;

/* `spots` are the request's peaks with their angles in frames, which must rise. The solution must
 * have a lattice, and is brought up to date. Free the result even if this fails. */
bool jf_refine_whole_sweep(const jf_index_request *request, const jf_joined *spots,
                           jf_solution *solution, jf_whole_sweep *sweep, jf_error *error);
void jf_whole_sweep_free(jf_whole_sweep *sweep);

#endif
