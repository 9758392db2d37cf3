#include "merge/sweeps/grouping.h"

#include <stdlib.h>
#include <string.h>

enum { ROWS_AT_ONCE = 4096, DIGITS = 1 << JF_KEY_BITS };

typedef struct listing {
    jf_keyed_row *keyed;
    const jf_sweeps *sweeps;
    const jf_equivalents *equivalents;
} listing;

static void find_keys(void *context, size_t share, int worker)
{
    const listing *own = context;
    const size_t end = JF_MIN((share + 1) * ROWS_AT_ONCE, own->sweeps->row_count);
    (void)worker;
    for (size_t i = share * ROWS_AT_ONCE; i < end; i++) {
        const jf_observation *row = &own->sweeps->rows[i];
        const jf_index_key key = jf_signed_key(&own->equivalents[row->sweep], row->hkl);
        own->keyed[i] = (jf_keyed_row){llabs(key), (uint32_t)i, key < 0};
    }
}

bool jf_grouping_list(jf_grouping *grouping, const jf_sweeps *sweeps,
                      const jf_equivalents *equivalents, jf_pool *pool, jf_error *error)
{
    if (!jf_buffer_reserve(&grouping->first, (sweeps->row_count + 1) * sizeof(jf_keyed_row), error))
        return false;
    grouping->rows = grouping->first.data, grouping->count = sweeps->row_count;
    jf_pool_run(pool, grouping->count / ROWS_AT_ONCE + 1, find_keys,
                &(listing){grouping->rows, sweeps, equivalents});
    return true;
}

static void sort_by_digit(const jf_keyed_row *from, size_t count, int shift, uint32_t *places,
                          jf_keyed_row *to)
{
    memset(places, 0, DIGITS * sizeof *places);
    for (size_t i = 0; i < count; i++)
        places[from[i].key >> shift & (DIGITS - 1)]++;
    for (uint32_t digit = 0, start = 0; digit < DIGITS; digit++) {
        const uint32_t rows = places[digit];
        places[digit] = start, start += rows;
    }
    for (size_t i = 0; i < count; i++)
        to[places[from[i].key >> shift & (DIGITS - 1)]++] = from[i];
}

bool jf_grouping_sort(jf_grouping *grouping, jf_error *error)
{
    if (!jf_buffer_reserve(&grouping->second, (grouping->count + 1) * sizeof(jf_keyed_row), error))
        return false;
    uint32_t *places = jf_allocate(DIGITS, sizeof *places, error);
    if (!places)
        return false;
    sort_by_digit(grouping->first.data, grouping->count, 0, places, grouping->second.data);
    sort_by_digit(grouping->second.data, grouping->count, JF_KEY_BITS, places,
                  grouping->first.data);
    sort_by_digit(grouping->first.data, grouping->count, 2 * JF_KEY_BITS, places,
                  grouping->second.data);
    free(places);
    grouping->rows = grouping->second.data, grouping->starts = grouping->first.data,
    grouping->group_count = 0;
    for (size_t i = 0; i < grouping->count; i++)
        if (i == 0 || grouping->rows[i].key != grouping->rows[i - 1].key)
            grouping->starts[grouping->group_count++] = (uint32_t)i;
    grouping->starts[grouping->group_count] = (uint32_t)grouping->count;
    return true;
}

void jf_grouping_free(jf_grouping *grouping)
{
    free(grouping->first.data);
    free(grouping->second.data);
    *grouping = (jf_grouping){0};
}

jf_equivalents *jf_list_equivalents(const jf_space_group *group, const jf_change *changes,
                                    size_t count, jf_error *error)
{
    jf_equivalents *list = jf_allocate(count, sizeof *list, error);
    for (size_t i = 0; list && i < count; i++)
        list[i] = jf_equivalents_of(group, &changes[i]);
    return list;
}
