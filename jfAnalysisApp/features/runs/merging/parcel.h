/* Observations on their way from a run to the merging thread. */
#ifndef JF_FEATURES_RUNS_MERGING_PARCEL_H
#define JF_FEATURES_RUNS_MERGING_PARCEL_H

#include "merge/observations.h"

/* One allocation: a still's crystal, or some rows of a sweep's. */
typedef struct jf_parcel {
    struct jf_parcel *next;
    uint32_t number; /* of its crystal: in the sweep, or on the still's frame */
    jf_observed_crystal crystal;
    size_t count;
    jf_observation rows[];
} jf_parcel;

/* Start from zeros. */
typedef struct jf_parcels {
    jf_parcel *first, *last;
    size_t rows;
    double since; /* when the first came */
} jf_parcels;

static inline bool jf_is_of_still(const jf_parcel *parcel)
{
    return parcel->crystal.model.scan.step == 0;
}

jf_parcel *jf_pack_parcel(const jf_measured_crystal *crystal, uint32_t number,
                          const jf_whole_reflection *reflections, size_t count, jf_error *error);
/* Takes it over. */
void jf_append_parcel(jf_parcels *parcels, jf_parcel *parcel);
/* Leaves none. */
void jf_free_parcels(jf_parcels *parcels);

#endif
