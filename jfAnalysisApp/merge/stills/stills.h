/* Stills, scaled and merged as they come, in bounded memory; see docs/serial_merging.md. */
#ifndef JF_MERGE_STILLS_STILLS_H
#define JF_MERGE_STILLS_STILLS_H

#include "merge/symmetry/symmetry.h"

enum { JF_MERGED_STATES = 2, JF_MOST_FATES = 1 << 21 };

typedef struct jf_still_merger jf_still_merger;

typedef enum jf_still_outcome {
    JF_STILL_MERGED,
    JF_STILL_TOO_FEW,    /* reflections, to give it a scale */
    JF_STILL_OTHER_CELL, /* than most have */
    JF_STILL_DISAGREES,  /* its intensities do not follow the other crystals' */
    JF_STILL_OUTCOMES
} jf_still_outcome;

/* What became of a crystal. What is not known is NaN. */
typedef struct jf_still_fate {
    float scale, b_factor; /* its intensities were divided by scale·exp(-B/2d²), and partialities */
    float correlation;     /* of those, normalised, with the other crystals of its half set */
    uint8_t outcome;       /* jf_still_outcome */
    uint8_t indexing;      /* which way of an ambiguity it was given; 0 if it was not reindexed */
    int8_t state;
} jf_still_fate;

typedef struct jf_stills_account {
    size_t crystals, merged;      /* given, and used */
    size_t reindexed;             /* for an ambiguity */
    size_t other_cell, disagreed; /* of those that were not used */
    uint32_t indexings;           /* the ways among which each was chosen; 1 without an ambiguity */
    /* Of the first JF_MOST_FATES crystals, in the order in which they came. They are the merger's,
     * and hold until it is next called. */
    const jf_still_fate *fates;
    size_t fate_count;
} jf_stills_account;

#endif
