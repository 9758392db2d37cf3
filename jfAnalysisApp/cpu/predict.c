/* Predicts, orders and truncates a frame's reflections, and matches its spots to them. */
#include <stdlib.h>

#include "cpu/cpu.h"
#include "cpu/lattice_points.h"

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

static bool keep_best(jf_cpu *cpu, const jf_counts *counts, uint32_t limit, jf_error *error)
{
    const uint32_t found = counts->predicted_found;
    if (!jf_buffer_reserve(&cpu->sorting, found * sizeof(rank), error) ||
        !jf_buffer_reserve(&cpu->ranked, limit * sizeof(jf_reflection), error))
        return false;
    const jf_reflection *rows = cpu->reflections.data;
    rank *ranks = cpu->sorting.data;
    for (uint32_t i = 0; i < found; i++)
        ranks[i] = (rank){jf_rank_key(rows, i, counts->found_of), i};
    qsort(ranks, found, sizeof *ranks, by_rank);
    for (uint32_t i = 0; i < limit; i++)
        ((jf_reflection *)cpu->ranked.data)[i] = rows[ranks[i].row];
    return true;
}

static jf_match_grid grid_of(const jf_cpu *cpu, const jf_job *job)
{
    const jf_window window = job->prediction.plans[0].window;
    uint32_t *links = cpu->grid.data;
    return (jf_match_grid){window, links, links + jf_match_squares(window)};
}

static bool fill_grid(jf_cpu *cpu, const jf_job *job, uint32_t found, jf_error *error)
{
    const size_t squares = jf_match_squares(job->prediction.plans[0].window);
    if (!jf_buffer_reserve(&cpu->grid, (squares + found) * sizeof(uint32_t), error))
        return false;
    const jf_match_grid grid = grid_of(cpu, job);
    const jf_reflection *rows = cpu->reflections.data;
    memset(grid.first, 0, squares * sizeof(uint32_t));
    for (uint32_t i = 0; i < found; i++) {
        uint32_t *first = &grid.first[jf_match_square_at(grid.window, rows[i].x, rows[i].y)];
        grid.next[i] = *first;
        *first = i + 1;
    }
    return true;
}

static void match_spots(jf_cpu *cpu, const jf_job *job, jf_counts *counts)
{
    const jf_match_grid grid = grid_of(cpu, job);
    const double radius = job->prediction.plans[0].settings.match_radius;
    jf_spot *spots = cpu->spots.data;
    counts->matched = 0, counts->match_squares = 0;
    for (uint32_t i = 0; i < JF_MIN(counts->spots_found, (uint32_t)job->spots.settings.max_spots);
         i++) {
        uint64_t square = 0;
        counts->matched += jf_match_spot(&grid, cpu->reflections.data, radius, &spots[i], &square);
        counts->match_squares += square;
    }
}

bool jf_cpu_predict(jf_cpu *cpu, const jf_job *job, jf_outcome *outcome, jf_error *error)
{
    jf_counts *counts = &outcome->counts;
    counts->predicted_found = 0;
    memset(counts->found_of, 0, sizeof counts->found_of);
    for (int lattice = 0; lattice < job->prediction.lattices; lattice++) {
        const uint32_t before = counts->predicted_found;
        if (!jf_list_reflections(cpu->pool, cpu->scratch, &job->prediction.plans[lattice],
                                 &cpu->reflections, &counts->predicted_found, error))
            return false;
        counts->found_of[lattice] = counts->predicted_found - before;
    }
    const bool is_cut = counts->predicted_found > jf_job_most_rows(job);
    if (is_cut && !keep_best(cpu, counts, jf_job_most_rows(job), error))
        return false;
    outcome->reflections = is_cut ? cpu->ranked.data : cpu->reflections.data;
    if (!fill_grid(cpu, job, counts->predicted_found, error))
        return false;
    match_spots(cpu, job, counts);
    return true;
}
