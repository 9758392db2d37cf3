/* Merged reflections, from the stills' running sums. */
#ifndef JF_MERGE_STILLS_MERGED_ROWS_H
#define JF_MERGE_STILLS_MERGED_ROWS_H

#include "merge/stills/solution.h"

typedef struct jf_listing {
    const jf_solution *solution;
    jf_rotations subgroup; /* the sums' own, or more */
    jf_change setting;     /* from the lattice's axes to those that are wanted */
    int state;             /* -1 for all the stills */
} jf_listing;

/* They are yet to be assessed. */
bool jf_list_merged_rows(const jf_listing *listing, jf_uniques *uniques, jf_error *error);

#endif
