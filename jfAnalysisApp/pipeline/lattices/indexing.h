/* The pipeline's indexing stage: from a frame's spots to its lattices. */
#ifndef JF_PIPELINE_LATTICES_INDEXING_H
#define JF_PIPELINE_LATTICES_INDEXING_H

#include "pipeline/engine.h"
#include "pipeline/lattices/sweep.h"
#include "pipeline/lattices/weak_classes.h"

/* What one slot holds, from one frame to the next. Start from zeros. */
typedef struct jf_index_slot {
    jf_indexer *indexer;
    jf_class_gauge gauge;
    jf_buffer peaks, millers;
    jf_solution solution; /* of the slot's frame */
} jf_index_slot;

/* Gives the slot its solution, whatever goes wrong. A rotation's frames come one at a time, in
 * order. */
void jf_consult_sweep(jf_index_slot *own, jf_sweep *sweep, int device, const jf_config *config,
                      const atomic_bool *others_wait, jf_result *result);
/* Both fill in the result's part of the solution, and may run on many threads at once. */
void jf_index_by_sweep(jf_index_slot *own, const jf_config *config, jf_result *result);
/* Its gauge's note has been entered in the memory, and this settles it. */
void jf_index_still(jf_index_slot *own, jf_cell_memory *memory, int device, jf_pool *pool,
                    const jf_config *config, jf_result *result);
/* Whether a frame can be indexed at all. If not, the result says why. */
bool jf_admit_to_indexing(const jf_config *config, jf_result *result);
void jf_index_slot_free(jf_index_slot *own);
jf_index_scalars jf_index_scalars_of(const jf_solution *solution);

#endif
