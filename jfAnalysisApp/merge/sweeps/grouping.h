/* Observations in the order of their unique reflections, and within each as they came. */
#ifndef JF_MERGE_SWEEPS_GROUPING_H
#define JF_MERGE_SWEEPS_GROUPING_H

#include "base/pool.h"
#include "merge/equivalents.h"
#include "merge/observations.h"

typedef struct jf_keyed_row {
    jf_index_key key; /* without its sign */
    uint32_t row, is_mate;
} jf_keyed_row;

/* Start from zeros. It may be used again. */
typedef struct jf_grouping {
    jf_keyed_row *rows;
    uint32_t *starts; /* of each group, and the end of the last */
    size_t count, group_count;
    jf_buffer first, second; /* hold those two, by turns */
} jf_grouping;

/* Lists every row with its key. The caller may then take some out, before it has them sorted. */
bool jf_grouping_list(jf_grouping *grouping, const jf_sweeps *sweeps,
                      const jf_equivalents *equivalents, jf_pool *pool, jf_error *error);
bool jf_grouping_sort(jf_grouping *grouping, jf_error *error);
void jf_grouping_free(jf_grouping *grouping);

/* Of each sweep, for the caller to free. */
jf_equivalents *jf_list_equivalents(const jf_space_group *group, const jf_change *changes,
                                    size_t count, jf_error *error);

#endif
