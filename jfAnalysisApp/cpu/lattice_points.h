/* Searches a lattice for the reflections of a plan, on a pool. */
#ifndef JF_CPU_LATTICE_POINTS_H
#define JF_CPU_LATTICE_POINTS_H

#include "base/pool.h"
#include "stages/predict.h"

/* Adds them to the `found` rows of `list`, in order of h, k, l and δ. `scratch` has a buffer for
 * each of the pool's threads. */
bool jf_list_reflections(jf_pool *pool, jf_buffer *scratch, const jf_predict_plan *plan,
                         jf_buffer *list, uint32_t *found, jf_error *error);

/* Writes the rows of a line's points, at most two of each, and returns their number. Several
 * threads call it at once. It may be the start of a larger struct. */
typedef struct jf_line_solver {
    const jf_predict_plan *plan;
    size_t (*solve)(const struct jf_line_solver *solver, const jf_line *line, jf_reflection *rows);
} jf_line_solver;

/* The same for the rows of another solver than jf_predict_point. */
bool jf_solve_lines(jf_pool *pool, jf_buffer *scratch, const jf_line_solver *solver,
                    jf_buffer *list, uint32_t *found, jf_error *error);

#endif
