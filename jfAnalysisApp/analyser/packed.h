/* What the results file keeps of a result, in one block of memory that points to nothing. */
#ifndef JF_ANALYSER_PACKED_H
#define JF_ANALYSER_PACKED_H

#include "analyser/lists.h"

typedef struct jf_packed {
    size_t bytes; /* from here to the next one */
    double time_stamp;
    jf_scalars scalars;
    size_t rows[JF_MAX_LISTS], starts[JF_MAX_LISTS]; /* of each of jf_lists, among the values */
    double values[];                                 /* row by row */
} jf_packed;

size_t jf_packed_size(const jf_result *result);
void jf_pack(const jf_result *result, jf_packed *packed);

static inline const jf_packed *jf_packed_next(const jf_packed *packed)
{
    return (const jf_packed *)((const char *)packed + packed->bytes);
}

#endif
