/* The rows that say most about symmetry: strong ones, of orbits that many crystals share. */
#ifndef JF_MERGE_STILLS_CONTRASTS_H
#define JF_MERGE_STILLS_CONTRASTS_H

#include "merge/stills/post_refinement.h"

typedef struct jf_contrast_row {
    jf_orbit_place place; /* its orbit is numbered among those that are here */
    jf_contrast contrast;
} jf_contrast_row;

/* A crystal's rows. Those from `held_back` on never help to index it, so they can test the result.
 */
typedef struct jf_contrast_run {
    uint32_t first, held_back, end;
} jf_contrast_run;

/* A crystal has one row of an orbit at most, since its own rows share its errors. */
typedef struct jf_contrasts {
    const jf_orbits *orbits;
    jf_contrast_row *rows;
    jf_contrast_run *runs; /* of each crystal of the batch */
    size_t crystal_count, row_count, orbit_count;
} jf_contrasts;

/* End with jf_contrasts_free, even after a failure. */
bool jf_draw_contrasts(const jf_batch *batch, const jf_refinement_plan *plan,
                       const jf_orbits *orbits, jf_contrasts *own, jf_error *error);
void jf_contrasts_free(jf_contrasts *own);

#endif
