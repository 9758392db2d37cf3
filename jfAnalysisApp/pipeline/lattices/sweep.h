/* Follows the lattices of a rotation. Spots are gathered frame by frame; a thread of its own
 * indexes them after the first frame, the second, the fourth and so on, and then at every fifth of
 * a wedge, starting from the lattices that it has. If the crystal moves, it gathers afresh. */
#ifndef JF_PIPELINE_LATTICES_SWEEP_H
#define JF_PIPELINE_LATTICES_SWEEP_H

#include <stdatomic.h>

#include "base/worker.h"
#include "pipeline/lattices/agreement.h"
#include "pipeline/lattices/wedge.h"
#include "pipeline/lattices/wedge_classes.h"
#include "pipeline/result.h"

/* Start from zeros. One thread at a time uses it. */
typedef struct jf_sweep {
    jf_wedge wedge;
    uint64_t frames, due; /* since the scan began, or the crystal moved */
    jf_config config;     /* of those frames */
    jf_solution solution;
    jf_solution last_found; /* so that a crystal that comes back has the same axes */
    int32_t version;
    jf_agreement agreement;
    jf_wedge_classes classes;

    /* The worker's, while it is busy. */
    jf_worker *worker;
    bool is_busy, is_stale, has_failed;
    jf_indexer *indexer;
    jf_config asked;
    uint64_t frames_asked; /* those that hurry do not wait for the answer */
    jf_wedge_reader reader;
    jf_buffer peaks;
    size_t peak_count;
    jf_solution earlier, answer;
} jf_sweep;

/* Takes a frame's spots in, and brings `solution` up to date. It waits for the worker unless the
 * frame is hurried, so that a file always gives the same results. A hurried frame waits only if
 * there is no lattice yet, and only until `others_wait` is set. */
bool jf_sweep_add(jf_sweep *sweep, int device, const jf_config *config, const jf_result *result,
                  const atomic_bool *others_wait, jf_error *error);
void jf_sweep_forget(jf_sweep *sweep);
/* Gives up the indexer and its device. */
void jf_sweep_rest(jf_sweep *sweep);
void jf_sweep_free(jf_sweep *sweep);

#endif
