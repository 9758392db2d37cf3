/* The sweep to collect next: the start and the least range that reach a goal; see docs/strategy.md.
 * Either call takes about 20 ms at most, whatever the cell, beside one pass over what is merged. */
#ifndef JF_MERGE_STRATEGY_STRATEGY_H
#define JF_MERGE_STRATEGY_STRATEGY_H

#include "merge/merger.h"
#include "merge/strategy/coverage.h"

typedef struct jf_strategy_request {
    double completeness; /* the goal, as a fraction */
    double multiplicity; /* likewise; 0 for none */
    double d_min;        /* Å for both; 0 for as far as the data and the detector's edge go */
    double min_zeta;     /* as the integration's */
    const jf_coverage *coverage; /* NULL for the whole panel */
} jf_strategy_request;

/* The sweep covers the goniometer's angles from `start` up to `start` + `range`. The figures after
 * them are those that the merge will then have, with what it has already. */
typedef struct jf_strategy {
    double start, range; /* degrees; the range is 0 if no more frames are needed, or would help */
    double completeness, multiplicity;
    double d_min;      /* Å, to which those are counted */
    bool reaches_goal; /* otherwise this is the best that a sweep about this axis can do */
    char space_group[JF_GROUP_NAME_SIZE]; /* that it is planned for */
    char message[JF_TEXT_SIZE];           /* all of it in a sentence */
} jf_strategy;

JF_BEGIN_C

/* The first sweep. The model has a geometry, an axis and the lattice at angle 0. `given` is the
 * user's space group, or empty; `spot_limit` is how far the crystal diffracts in Å, or 0. */
bool jf_plan_first_sweep(const jf_model *model, const char *given, double spot_limit,
                         const jf_strategy_request *request, jf_strategy *strategy,
                         jf_error *error);
/* A further one, with the crystal and the detector as they were in the latest. Fails with a
 * sentence for stills, and for a sweep whose orientation is not known. */
bool jf_plan_next_sweep(const jf_merged *merged, const jf_strategy_request *request,
                        jf_strategy *strategy, jf_error *error);

JF_END_C

#endif
