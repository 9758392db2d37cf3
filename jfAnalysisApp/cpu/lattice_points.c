#include "cpu/lattice_points.h"

#include <stdatomic.h>

enum { MOST_PARTS = 64 };

/* Where a run of lattice lines left its rows. */
typedef struct part {
    int worker;
    size_t first, count;
} part;

typedef struct search {
    jf_buffer *scratch;
    const jf_predict_plan *plan;
    part parts[MOST_PARTS];
    size_t used[JF_MAX_THREADS]; /* rows in each worker's scratch memory */
    atomic_bool out_of_memory;
} search;

static void search_part(void *context, size_t number, int worker)
{
    search *work = context;
    jf_buffer *rows = &work->scratch[worker];
    const size_t lines = jf_line_count(work->plan), first = work->used[worker];
    size_t used = first;
    for (size_t i = lines * number / MOST_PARTS; i < lines * (number + 1) / MOST_PARTS; i++) {
        const jf_line line = jf_line_at(work->plan, (uint32_t)i);
        jf_error unused;
        if (!jf_buffer_reserve(rows, (used + 2 * (size_t)line.count) * sizeof(jf_reflection),
                               &unused)) {
            atomic_store(&work->out_of_memory, true);
            return;
        }
        for (int32_t j = 0; j < line.count; j++)
            used += (size_t)jf_predict_point(work->plan, line.h, line.k, jf_line_l(&line, j),
                                             (jf_reflection *)rows->data + used);
    }
    work->parts[number] = (part){worker, first, used - first};
    work->used[worker] = used;
}

bool jf_list_reflections(jf_pool *pool, jf_buffer *scratch, const jf_predict_plan *plan,
                         jf_buffer *list, uint32_t *found, jf_error *error)
{
    search work = {.scratch = scratch, .plan = plan};
    jf_pool_run(pool, MOST_PARTS, search_part, &work);
    if (atomic_load(&work.out_of_memory))
        return jf_fail(error, "out of memory for the predicted reflections");
    for (const part *rows = work.parts; rows < work.parts + MOST_PARTS; rows++) {
        if (!jf_buffer_reserve(list, (*found + rows->count) * sizeof(jf_reflection), error))
            return false;
        if (rows->count > 0)
            memcpy((jf_reflection *)list->data + *found,
                   (jf_reflection *)scratch[rows->worker].data + rows->first,
                   rows->count * sizeof(jf_reflection));
        *found += (uint32_t)rows->count;
    }
    return true;
}
