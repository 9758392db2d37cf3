/* The averager of the CPU. */
#include "merge/sweeps/averager.h"

#include <stdlib.h>

#include "merge/sweeps/grouping.h"

enum { GROUPS_AT_ONCE = 512, ROWS_AHEAD = 8 };

typedef struct cpu_averager {
    jf_averager averager;
    jf_pool *pool;
    const jf_observation *rows;
    jf_grouping grouping;
    jf_buffer scaled;
    const jf_scaling *scaling;
    jf_unique *uniques;
} cpu_averager;

static bool group(jf_averager *averager, const jf_sweeps *sweeps, const jf_equivalents *equivalents,
                  size_t *unique_count, jf_error *error)
{
    cpu_averager *own = (cpu_averager *)averager;
    if (!jf_grouping_list(&own->grouping, sweeps, equivalents, own->pool, error) ||
        !jf_grouping_sort(&own->grouping, error))
        return false;
    own->rows = sweeps->rows;
    *unique_count = own->grouping.group_count;
    return jf_buffer_reserve(&own->scaled, sweeps->row_count * sizeof(jf_scaled_row), error);
}

static void scale_rows(const cpu_averager *own, uint32_t first, uint32_t end)
{
    const jf_keyed_row *keyed = own->grouping.rows;
    jf_scaled_row *scaled = own->scaled.data;
    for (uint32_t i = first; i < end; i++) {
        const jf_observation *row = &own->rows[keyed[i].row];
        jf_terms terms;
        __builtin_prefetch(&own->rows[keyed[JF_MIN(i + ROWS_AHEAD, end - 1)].row]);
        jf_find_terms(&own->scaling->sweeps[row->sweep], row, &terms);
        scaled[i] = jf_scale_row(own->scaling, row, &terms, keyed[i].is_mate);
    }
}

static void average_groups(void *context, size_t share, int worker)
{
    const cpu_averager *own = context;
    const uint32_t *starts = own->grouping.starts;
    const size_t first = share * GROUPS_AT_ONCE;
    const size_t end = JF_MIN(first + GROUPS_AT_ONCE, own->grouping.group_count);
    (void)worker;
    scale_rows(own, starts[first], starts[end]);
    for (size_t i = first; i < end; i++)
        own->uniques[i] =
            jf_average(&own->scaling->errors, own->grouping.rows[starts[i]].key,
                       (jf_scaled_row *)own->scaled.data + starts[i], starts[i + 1] - starts[i]);
}

static bool average(jf_averager *averager, const jf_scaling *scaling, jf_frame_sums *frames,
                    jf_unique *uniques, jf_error *error)
{
    cpu_averager *own = (cpu_averager *)averager;
    const jf_scaled_row *rows = own->scaled.data;
    (void)error;
    own->scaling = scaling, own->uniques = uniques;
    jf_pool_run(own->pool, own->grouping.group_count / GROUPS_AT_ONCE + 1, average_groups, own);
    memset(frames, 0, scaling->frame_count * sizeof *frames);
    for (const jf_scaled_row *row = rows; row < rows + own->grouping.count; row++) {
        const jf_frame_sums terms = jf_tally_of(&scaling->errors, row);
        for (int item = 0; item < JF_TALLY_ITEMS; item++)
            frames[row->frame].of[item] += terms.of[item];
    }
    return true;
}

static void destroy(jf_averager *averager)
{
    cpu_averager *own = (cpu_averager *)averager;
    jf_grouping_free(&own->grouping);
    free(own->scaled.data);
    free(own);
}

jf_averager *jf_cpu_averager_create(jf_pool *pool, jf_error *error)
{
    static const jf_averager_calls calls = {group, average, destroy};
    cpu_averager *own = jf_allocate(1, sizeof *own, error);
    if (!own)
        return NULL;
    *own = (cpu_averager){{&calls}, .pool = pool};
    return &own->averager;
}

void jf_averager_destroy(jf_averager *averager)
{
    if (averager)
        averager->calls->destroy(averager);
}
