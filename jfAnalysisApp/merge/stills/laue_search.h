/* The Laue group of stills, and how each is to be indexed in it.
 *
 * Until they are indexed alike, stills have all of their lattice's symmetry. So the search starts
 * there, and goes down to a subgroup for as long as the ambiguity that it implies is found. */
#ifndef JF_MERGE_STILLS_LAUE_SEARCH_H
#define JF_MERGE_STILLS_LAUE_SEARCH_H

#include "merge/stills/contrasts.h"

typedef struct jf_still_laue {
    int found; /* among the lattice's subgroups */
    double
        likelihoods[JF_MOST_SUBGROUPS]; /* of those that are alike but for the axes, one has it */
    bool is_measured;                   /* a further ambiguity would have been found */
} jf_still_laue;

static inline bool jf_is_laue_certain(const jf_still_laue *laue)
{
    return laue->likelihoods[laue->found] >= 0.995;
}

/* `favoured` has a bit for each subgroup that is the Laue group that the user gave. Less evidence
 * leads to those. It sets the crystals' rotations. */
bool jf_search_laue_group(const jf_batch *batch, const jf_contrasts *contrasts, uint32_t favoured,
                          jf_pool *pool, jf_still_laue *laue, jf_error *error);

#endif
