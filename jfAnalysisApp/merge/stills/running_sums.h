/* The sums of each unique reflection's scaled observations, and the references that they give. */
#ifndef JF_MERGE_STILLS_RUNNING_SUMS_H
#define JF_MERGE_STILLS_RUNNING_SUMS_H

#include "merge/stills/orbits.h"
#include "merge/stills/stills.h"
#include "merge/stills/wilson_curve.h"

/* A unique reflection has a sum for each half set and Friedel mate, in that order. It has those
 * for each state, after those of the stills that have none. */
enum { JF_HALVES = 2, JF_PARTS = 2 * JF_HALVES, JF_SUM_SETS = 1 + JF_MERGED_STATES };

typedef struct jf_running_sum {
    double weight, values, squares;
    /* The weight that a reflection of the usual intensity would have had, times that squared. Sums
     * are pooled by this, since their own weights would favour those that came out low. */
    float fair_weight;
    uint32_t count;
} jf_running_sum;

typedef struct jf_reference {
    float weight, weighted;
} jf_reference;

/* Start from zeros, with the subgroup. */
typedef struct jf_running_sums {
    jf_rotations subgroup;
    jf_classes classes;
    jf_buffer firsts;  /* uint32_t: each orbit's first unique reflection */
    jf_buffer lengths; /* float: each one's 1/d */
    size_t orbit_count, count;
    jf_buffer sets[JF_SUM_SETS];
    size_t set_counts[JF_SUM_SETS]; /* 0 until a still of that state comes */
    jf_buffer references;           /* of each unique reflection and half set */
    size_t reference_count;
} jf_running_sums;

/* Some of a unique reflection's sums, pooled. Start from zeros. */
typedef struct jf_pooled {
    double fair_weight, values, variances, chi_squared, weight;
    uint32_t count, parts;
} jf_pooled;

/* Twice its unique reflection, and 1 more for a mate; after its crystal has been reindexed. */
static inline uint32_t jf_signed_unique(const jf_running_sums *own, const uint8_t *reindexed,
                                        jf_orbit_place place)
{
    return 2 * ((const uint32_t *)own->firsts.data)[place.orbit] +
           (own->classes.of[place.kind][reindexed[place.rotation]] ^ place.is_mate);
}

static inline jf_running_sum *jf_parts_of(const jf_running_sums *own, int set, size_t unique)
{
    return (jf_running_sum *)own->sets[set].data + unique * JF_PARTS;
}

/* Makes room for all the orbits, in the sets that have a bit in `wanted` or are in use. */
bool jf_running_sums_extend(jf_running_sums *own, const jf_orbits *orbits, unsigned wanted,
                            jf_error *error);
void jf_running_sums_clear(jf_running_sums *own);
void jf_running_sums_free(jf_running_sums *own);

/* Renews the references and the curve from the sums. `usual_length` is the curve's unit. */
bool jf_take_references(jf_running_sums *own, double usual_length, jf_wilson_curve *curve,
                        jf_error *error);

void jf_pool_sum(jf_pooled *pooled, const jf_running_sum *sum);

#endif
