/* Stills, scaled and merged as they come, in bounded memory; see docs/merging.md. */
#ifndef JF_MERGE_STILLS_STILLS_H
#define JF_MERGE_STILLS_STILLS_H

#include "merge/symmetry/symmetry.h"

enum { JF_MERGED_STATES = 2 };

typedef struct jf_still_merger jf_still_merger;

typedef struct jf_stills_account {
    size_t crystals, merged; /* given, and used */
    size_t reindexed;        /* for an ambiguity */
} jf_stills_account;

#endif
