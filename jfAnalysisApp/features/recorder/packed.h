/* What the results file keeps of a result, in one block of memory that points to nothing. Its lists
 * are columns of the types that the file has. */
#ifndef JF_FEATURES_RECORDER_PACKED_H
#define JF_FEATURES_RECORDER_PACKED_H

#include "features/recorder/description.h"

typedef struct jf_packed_column {
    jf_pixel_type type;
    const char *units;   /* may be NULL */
    size_t bytes_before; /* of one row */
} jf_packed_column;

/* A list that is not recorded has rows of no bytes. */
typedef struct jf_packing {
    const jf_param_table *table;
    jf_lists lists;
    jf_packed_column columns[JF_MAX_LISTS][JF_MAX_LIST_COLUMNS];
    size_t row_bytes[JF_MAX_LISTS];
} jf_packing;

typedef struct jf_packed {
    size_t bytes; /* from here to the next one */
    double time_stamp;
    jf_scalars scalars;
    jf_table_rows table_rows;
    uint32_t rows[JF_MAX_LISTS];
    size_t starts[JF_MAX_LISTS]; /* bytes from here */
} jf_packed;

void jf_packing_init(jf_packing *packing, const jf_param_table *table);
size_t jf_packed_size(const jf_packing *packing, const jf_result *result);
void jf_pack(const jf_packing *packing, const jf_result *result, jf_table_rows table_rows,
             jf_packed *packed);
const void *jf_packed_values(const jf_packing *packing, const jf_packed *packed, size_t list,
                             size_t column);

static inline const jf_packed *jf_packed_next(const jf_packed *packed)
{
    return (const jf_packed *)((const char *)packed + packed->bytes);
}

#endif
