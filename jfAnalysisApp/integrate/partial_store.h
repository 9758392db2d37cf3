/* Room in a measurer's memory for the partials of each reflection that is under way, and for its
 * slices when it is joined. */
#ifndef JF_INTEGRATE_PARTIAL_STORE_H
#define JF_INTEGRATE_PARTIAL_STORE_H

#include "integrate/join.h"
#include "integrate/measurer.h"

/* A place holds 2ⁿ partials, and then as many slices. */
enum { JF_PLACE_SIZES = 12 };

typedef struct jf_vacant_places {
    jf_buffer list; /* with room for all that were made */
    size_t count, made;
} jf_vacant_places;

/* Start from zeros. */
typedef struct jf_partial_store {
    jf_buffer slabs;
    size_t slab_count;
    jf_vacant_places vacant[JF_PLACE_SIZES];
} jf_partial_store;

JF_BEGIN_C

/* Its partials are zeros, and must be so again before they are next used. */
jf_partial *jf_take_place(jf_partial_store *store, jf_measurer *measurer, int32_t count,
                          jf_error *error);
void jf_vacate_place(jf_partial_store *store, const jf_passage *passage);
/* It can then be used again. */
void jf_partial_store_free(jf_partial_store *store, jf_measurer *measurer);

JF_END_C

JF_SHARED int jf_size_of_place(int32_t count)
{
    int size = 0;
    while (1 << size < count)
        size++;
    return size;
}

JF_SHARED jf_slice *jf_slices_of(const jf_passage *passage)
{
    return (jf_slice *)(passage->partials + (1 << jf_size_of_place(passage->count)));
}

#endif
