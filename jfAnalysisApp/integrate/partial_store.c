#include "integrate/partial_store.h"

#include <assert.h>
#include <stdlib.h>

enum { PARTIALS_A_SLAB = 16384, MOST_MEGABYTES = 2000 };
static const size_t bytes_a_partial = sizeof(jf_partial) + sizeof(jf_slice);
static_assert(1 << (JF_PLACE_SIZES - 1) == JF_MOST_PARTIALS, "the largest place holds any passage");

static bool add_slab(jf_partial_store *store, jf_measurer *measurer, int size, jf_error *error)
{
    jf_vacant_places *vacant = &store->vacant[size];
    const size_t places = PARTIALS_A_SLAB >> size, bytes = PARTIALS_A_SLAB * bytes_a_partial;
    if ((double)((store->slab_count + 1) * bytes) > MOST_MEGABYTES * 1e6)
        return jf_fail(
            error,
            "the reflections that are under way need over %d MB: raise PredictDMin or MinZeta",
            MOST_MEGABYTES);
    if (!jf_buffer_reserve(&store->slabs, (store->slab_count + 1) * sizeof(void *), error) ||
        !jf_buffer_reserve(&vacant->list, (vacant->made + places) * sizeof(void *), error))
        return false;
    char *slab = measurer->calls->allocate(measurer, JF_OWN_MEMORY, bytes, error);
    if (!slab)
        return false;
    ((void **)store->slabs.data)[store->slab_count++] = slab;
    for (size_t i = places; i-- > 0;)
        ((void **)vacant->list.data)[vacant->count++] = slab + (i << size) * bytes_a_partial;
    vacant->made += places;
    return true;
}

jf_partial *jf_take_place(jf_partial_store *store, jf_measurer *measurer, int32_t count,
                          jf_error *error)
{
    const int size = jf_size_of_place(count);
    jf_vacant_places *vacant = &store->vacant[size];
    if (vacant->count == 0 && !add_slab(store, measurer, size, error))
        return NULL;
    return ((void **)vacant->list.data)[--vacant->count];
}

void jf_vacate_place(jf_partial_store *store, const jf_passage *passage)
{
    jf_vacant_places *vacant = &store->vacant[jf_size_of_place(passage->count)];
    ((void **)vacant->list.data)[vacant->count++] = passage->partials;
}

void jf_partial_store_free(jf_partial_store *store, jf_measurer *measurer)
{
    for (size_t i = 0; i < store->slab_count; i++)
        measurer->calls->release(measurer, JF_OWN_MEMORY, ((void **)store->slabs.data)[i]);
    for (int size = 0; size < JF_PLACE_SIZES; size++)
        free(store->vacant[size].list.data);
    free(store->slabs.data);
    *store = (jf_partial_store){0};
}
