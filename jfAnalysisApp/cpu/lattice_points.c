#include "cpu/lattice_points.h"

#include <stdatomic.h>

enum { MOST_PARTS = 64 };

/* Where a run of lattice lines left its rows. */
typedef struct part {
    int worker;
    size_t first, count;
    size_t place; /* in the list */
} part;

typedef struct search {
    jf_buffer *scratch;
    const jf_line_solver *solver;
    jf_reflection *list;
    part parts[MOST_PARTS];
    size_t used[JF_MAX_THREADS]; /* rows in each worker's scratch memory */
    atomic_bool out_of_memory;
} search;

static void search_part(void *context, size_t number, int worker)
{
    search *work = context;
    jf_buffer *rows = &work->scratch[worker];
    const size_t lines = jf_line_count(work->solver->plan), first = work->used[worker];
    size_t used = first;
    for (size_t i = lines * number / MOST_PARTS; i < lines * (number + 1) / MOST_PARTS; i++) {
        const jf_line line = jf_line_at(work->solver->plan, (uint32_t)i);
        jf_error unused;
        if (line.count == 0)
            continue;
        if (!jf_buffer_reserve(rows, (used + 2 * (size_t)line.count) * sizeof(jf_reflection),
                               &unused)) {
            atomic_store(&work->out_of_memory, true);
            return;
        }
        used += work->solver->solve(work->solver, &line, (jf_reflection *)rows->data + used);
    }
    work->parts[number] = (part){worker, first, .count = used - first};
    work->used[worker] = used;
}

static void copy_part(void *context, size_t number, int worker)
{
    const search *work = context;
    const part *rows = &work->parts[number];
    (void)worker;
    if (rows->count > 0)
        memcpy(work->list + rows->place,
               (jf_reflection *)work->scratch[rows->worker].data + rows->first,
               rows->count * sizeof(jf_reflection));
}

bool jf_solve_lines(jf_pool *pool, jf_buffer *scratch, const jf_line_solver *solver,
                    jf_buffer *list, uint32_t *found, jf_error *error)
{
    search work = {.scratch = scratch, .solver = solver};
    size_t count = *found;
    jf_pool_run(pool, MOST_PARTS, search_part, &work);
    if (atomic_load(&work.out_of_memory))
        return jf_fail(error, "out of memory for the predicted reflections");
    for (part *rows = work.parts; rows < work.parts + MOST_PARTS; rows++)
        rows->place = count, count += rows->count;
    if (!jf_buffer_reserve(list, count * sizeof(jf_reflection), error))
        return false;
    work.list = list->data;
    jf_pool_run(pool, MOST_PARTS, copy_part, &work);
    *found = (uint32_t)count;
    return true;
}

static size_t predict_line(const jf_line_solver *solver, const jf_line *line, jf_reflection *rows)
{
    size_t count = 0;
    for (int32_t i = 0; i < line->count; i++)
        count += (size_t)jf_predict_point(solver->plan, line->h, line->k, jf_line_l(line, i),
                                          rows + count);
    return count;
}

bool jf_list_reflections(jf_pool *pool, jf_buffer *scratch, const jf_predict_plan *plan,
                         jf_buffer *list, uint32_t *found, jf_error *error)
{
    return jf_solve_lines(pool, scratch, &(jf_line_solver){plan, predict_line}, list, found, error);
}
