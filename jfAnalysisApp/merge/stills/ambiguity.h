/* Resolves the ambiguity of indexing that a subgroup would have, and tests whether it was there.
 *
 * Each crystal in turn is given the odds of each way, from all the others' rows as they then stand.
 * That finds a split in noise too, so the test is on reflections that had no say in it. */
#ifndef JF_MERGE_STILLS_AMBIGUITY_H
#define JF_MERGE_STILLS_AMBIGUITY_H

#include "merge/stills/contrasts.h"

typedef struct jf_ambiguity {
    const jf_contrasts *contrasts;
    jf_rotations group, subgroup; /* the ways are the subgroup's cosets in the group */
    uint8_t *rotations;           /* of each crystal; it starts from these, and changes them */

    /* Correlations of rows of different crystals that are equivalent in the group; and by how much
     * more they correlate if they are equivalent in the subgroup too, than if they are not. */
    double correlation, correlation_error, gain, gain_error;
    double within;  /* the correlation of the former */
    double clarity; /* of a crystal's way if there were an ambiguity; under 1, none can be found */
} jf_ambiguity;

/* With the rows that are not held back. */
bool jf_test_ambiguity(jf_ambiguity *own, jf_error *error);
/* With all of them, and no test. */
bool jf_resolve_ambiguity(jf_ambiguity *own, jf_error *error);

#endif
