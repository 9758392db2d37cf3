/* Searches a lattice for the reflections of a plan, on a pool. */
#ifndef JF_CPU_LATTICE_POINTS_H
#define JF_CPU_LATTICE_POINTS_H

#include "base/pool.h"
#include "stages/predict.h"

/* Adds them to the `found` rows of `list`, in order of h, k, l and δ. `scratch` has a buffer for
 * each of the pool's threads. */
bool jf_list_reflections(jf_pool *pool, jf_buffer *scratch, const jf_predict_plan *plan,
                         jf_buffer *list, uint32_t *found, jf_error *error);

#endif
