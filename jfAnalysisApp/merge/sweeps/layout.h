/* Which parameters the sweeps' scale has, and what is expected of them before the fit. */
#ifndef JF_MERGE_SWEEPS_LAYOUT_H
#define JF_MERGE_SWEEPS_LAYOUT_H

#include "merge/sweeps/terms.h"

/* Restraints of one kind share a variance, which the fit learns; those of the first keep theirs. */
typedef enum jf_restraint_kind {
    JF_FIXED_RESTRAINT,
    JF_SCALE_BEND,
    JF_DECAY_BEND,
    JF_DETECTOR_TERM,
    JF_ABSORPTION_TERM, /* and one more for each further degree */
    JF_RESTRAINT_KINDS = JF_ABSORPTION_TERM + JF_MOST_DEGREE
} jf_restraint_kind;

/* A sum over neighbouring parameters that is expected to be 0, with a variance of about 1. */
typedef struct jf_restraint {
    jf_span span;
    double factors[3];
    int kind;
} jf_restraint;

typedef struct jf_layout {
    jf_sweep_terms *sweeps;
    jf_restraint *restraints;
    uint32_t sweep_count, restraint_count, parameter_count, frame_count;
} jf_layout;

bool jf_lay_out(jf_layout *layout, const jf_sweeps *sweeps, jf_error *error);
/* Fits the detector's terms to data that end at this 1/d². */
void jf_layout_reach(jf_layout *layout, double inverse_d_squared);
void jf_layout_free(jf_layout *layout);

#endif
