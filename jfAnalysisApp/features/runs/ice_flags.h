/* The spot finder flags the rings of ice where the geometry puts them. Here the flags move to where
 * the rings were found. */
#ifndef JF_FEATURES_RUNS_ICE_FLAGS_H
#define JF_FEATURES_RUNS_ICE_FLAGS_H

#include "pipeline/result.h"

/* For this many spots on the rings of ice, one beside them is taken for its stray. */
enum { JF_ICE_SPOTS_A_STRAY = 8 };

typedef struct jf_flag_rule {
    double width; /* 1/Å² */
    bool drops;   /* the flagged spots, save those that a lattice accounts for */
} jf_flag_rule;

/* If a classed frame's spots must change, it gets a copy of them in `room`, and figures to match.
 * With no memory it stays as it is. */
void jf_correct_ice_flags(jf_result *result, jf_flag_rule rule, jf_buffer *room);

#endif
