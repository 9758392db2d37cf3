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

/* Start from zeros, and free both. */
typedef struct jf_flag_room {
    jf_buffer inverse_d2, spots;
} jf_flag_room;

/* For a frame whose ice is known: 1/d² of each spot, by where the rings are. NULL if its flags can
 * stay as they are, or there is no memory. */
const float *jf_place_for_flags(const jf_result *result, jf_flag_rule rule, jf_flag_room *room);
/* Gives the frame that was placed a copy of its spots in `room`, with new flags and figures to
 * match. With no memory it stays as it is. */
void jf_correct_ice_flags(jf_result *result, jf_flag_rule rule, jf_flag_room *room);

#endif
