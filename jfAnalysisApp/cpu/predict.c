/* Predicts, orders and truncates a frame's reflections, and matches its spots to them. */
#include <stdatomic.h>
#include <stdlib.h>

#include "core/match.h"
#include "cpu/cpu.h"

enum { MOST_PARTS = 64 };

/* Where a run of lattice lines left its rows. */
typedef struct part {
    int worker;
    size_t first, count;
} part;

typedef struct search {
    jf_cpu *cpu;
    const jf_predict_plan *plan;
    part parts[MOST_PARTS];
    size_t used[JF_MAX_THREADS]; /* rows in each worker's scratch memory */
    atomic_bool out_of_memory;
} search;

static void search_part(void *context, size_t number, int worker)
{
    search *work = context;
    jf_buffer *rows = &work->cpu->scratch[worker];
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

static bool list_rows(jf_cpu *cpu, const jf_predict_plan *plan, uint32_t *found, jf_error *error)
{
    search work = {.cpu = cpu, .plan = plan};
    jf_pool_run(cpu->pool, MOST_PARTS, search_part, &work);
    if (atomic_load(&work.out_of_memory))
        return jf_fail(error, "out of memory for the predicted reflections");
    for (const part *rows = work.parts; rows < work.parts + MOST_PARTS; rows++) {
        if (!jf_buffer_reserve(&cpu->reflections, (*found + rows->count) * sizeof(jf_reflection),
                               error))
            return false;
        if (rows->count > 0)
            memcpy((jf_reflection *)cpu->reflections.data + *found,
                   (jf_reflection *)cpu->scratch[rows->worker].data + rows->first,
                   rows->count * sizeof(jf_reflection));
        *found += (uint32_t)rows->count;
    }
    return true;
}

typedef struct rank {
    uint64_t key;
    uint32_t row;
} rank;

static int by_rank(const void *a, const void *b)
{
    const rank *one = a, *other = b;
    if (one->key != other->key)
        return one->key < other->key ? -1 : 1;
    return (one->row > other->row) - (one->row < other->row);
}

static bool keep_best(jf_cpu *cpu, uint32_t found, uint32_t limit, jf_error *error)
{
    if (!jf_buffer_reserve(&cpu->sorting, found * sizeof(rank), error) ||
        !jf_buffer_reserve(&cpu->ranked, limit * sizeof(jf_reflection), error))
        return false;
    const jf_reflection *rows = cpu->reflections.data;
    rank *ranks = cpu->sorting.data;
    for (uint32_t i = 0; i < found; i++)
        ranks[i] = (rank){jf_rank_key(&rows[i]), i};
    qsort(ranks, found, sizeof *ranks, by_rank);
    for (uint32_t i = 0; i < limit; i++)
        ((jf_reflection *)cpu->ranked.data)[i] = rows[ranks[i].row];
    return true;
}

bool jf_cpu_predict(jf_cpu *cpu, const jf_predict_plan *plan, jf_outcome *outcome, jf_error *error)
{
    const uint32_t limit = (uint32_t)plan->settings.max_reflections;
    uint32_t *found = &outcome->counts.predicted_found;
    if (!list_rows(cpu, plan, found, error) ||
        (*found > limit && !keep_best(cpu, *found, limit, error)))
        return false;
    outcome->reflections = *found > limit ? cpu->ranked.data : cpu->reflections.data;
    return true;
}

bool jf_cpu_match(jf_cpu *cpu, const jf_job *job, jf_counts *counts, jf_error *error)
{
    if (counts->spots_found == 0)
        return true;
    jf_match_grid grid = {.window = job->prediction.window};
    const size_t squares = jf_match_squares(grid.window);
    if (!jf_buffer_reserve(&cpu->grid, (squares + counts->predicted_found) * sizeof(uint32_t),
                           error))
        return false;
    grid.first = memset(cpu->grid.data, 0, squares * sizeof(uint32_t));
    grid.next = grid.first + squares;
    const jf_reflection *rows = cpu->reflections.data;
    for (uint32_t i = 0; i < counts->predicted_found; i++) {
        uint32_t *first = &grid.first[jf_match_square_of(grid.window, &rows[i])];
        grid.next[i] = *first;
        *first = i + 1;
    }
    jf_spot *spots = cpu->spots.data;
    for (uint32_t i = 0; i < JF_MIN(counts->spots_found, (uint32_t)job->spots.settings.max_spots);
         i++) {
        uint64_t square = 0;
        counts->matched +=
            jf_match_spot(&grid, rows, job->prediction.settings.match_radius, &spots[i], &square);
        counts->match_squares += square;
    }
    return true;
}
