#include "features/runs/merging/parcel.h"

#include <stdlib.h>

jf_parcel *jf_pack_parcel(const jf_measured_crystal *crystal, uint32_t number,
                          const jf_whole_reflection *reflections, size_t count, jf_error *error)
{
    jf_parcel *parcel = jf_allocate(1, sizeof *parcel + count * sizeof *parcel->rows, error);
    if (!parcel)
        return NULL;
    parcel->number = number;
    parcel->crystal = jf_observed_crystal_of(crystal);
    parcel->count = count > 0 ? jf_observe(crystal, reflections, count, parcel->rows) : 0;
    return parcel;
}

void jf_append_parcel(jf_parcels *parcels, jf_parcel *parcel)
{
    if (!parcels->first)
        parcels->since = jf_now();
    *(parcels->last ? &parcels->last->next : &parcels->first) = parcel;
    parcels->last = parcel;
    parcels->rows += parcel->count;
}

void jf_free_parcels(jf_parcels *parcels)
{
    for (jf_parcel *each = parcels->first, *next; each; each = next) {
        next = each->next;
        free(each);
    }
    *parcels = (jf_parcels){0};
}
