/* Reads a still's pixels at the halves and thirds between a lattice's points. A class of
 * reflections that is too weak to give spots still shows there in sum. */
#ifndef JF_PIPELINE_LATTICES_WEAK_CLASSES_H
#define JF_PIPELINE_LATTICES_WEAK_CLASSES_H

#include "index/absences.h"
#include "integrate/shoeboxes.h"
#include "pipeline/engine.h"
#include "pipeline/result.h"

/* A slot's. Start from zeros. */
typedef struct jf_class_gauge {
    jf_class_reader reader;
    jf_pool *pool;
    const jf_config *config;
    const jf_result *frame;
    jf_measurer *measurer;
    jf_shoeboxes boxes;
    jf_buffer taken, clearances, links, places;
    bool has_failed; /* on this frame, for memory or the GPU */
    jf_error error;
} jf_class_gauge;

/* At a frame whose spots have been found. The reader serves while the arguments last. */
jf_class_reader *jf_class_gauge_aim(jf_class_gauge *own, jf_pool *pool, const jf_config *config,
                                    const jf_result *frame);
void jf_class_gauge_free(jf_class_gauge *own);

#endif
