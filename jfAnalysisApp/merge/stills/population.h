/* What the crystals have in common: the mean and spread of their parameters, which hold each one's
 * fit where its own reflections cannot, and the model of the errors. */
#ifndef JF_MERGE_STILLS_POPULATION_H
#define JF_MERGE_STILLS_POPULATION_H

#include "merge/stills/batch.h"

typedef struct jf_population {
    double means[JF_STILL_PARAMETERS], variances[JF_STILL_PARAMETERS];
    float error_terms[JF_ERROR_TERMS];
    float log_shares[JF_MOST_ROTATIONS]; /* of the crystals that each rotation reindexed */
} jf_population;

/* What is assumed before any crystal has been fitted. */
jf_population jf_first_population(const jf_still_units *units);
/* One step towards the most likely, from the crystals that were merged. */
void jf_population_learn(jf_population *own, const jf_still_units *units, const jf_batch *batch);
/* From the crystals' rotations. */
void jf_population_count(jf_population *own, const jf_batch *batch);

#endif
