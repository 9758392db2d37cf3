/* Reads a frame's pixels at the halves and thirds between a lattice's points. A class of
 * reflections that is too weak to give spots still shows there in sum. */
#ifndef JF_PIPELINE_LATTICES_WEAK_CLASSES_H
#define JF_PIPELINE_LATTICES_WEAK_CLASSES_H

#include "index/absences.h"
#include "integrate/shoeboxes.h"
#include "pipeline/engine.h"
#include "pipeline/lattices/cell_memory.h"
#include "pipeline/result.h"

/* Of one lattice on some frames. Start from zeros. */
typedef struct jf_class_sums {
    /* Each class's mean signal, and the number of places of equal weight that would give as good a
     * mean. */
    double means[JF_DIVISIONS][JF_CLASS_CODES], worths[JF_DIVISIONS][JF_CLASS_CODES];
    double places, sum, squares; /* over all classes */
} jf_class_sums;

/* A slot's. Start from zeros. */
typedef struct jf_class_gauge {
    jf_class_reader reader;
    jf_pool *pool;
    const jf_config *config;
    const jf_result *frame;
    jf_measurer *measurer;
    jf_shoeboxes boxes;
    jf_buffer taken, clearances, links, places, rows, scratch;
    jf_cell_note note; /* a still's */
    bool has_failed;   /* on this frame, for memory or the GPU */
    jf_error error;
} jf_class_gauge;

/* At a frame whose spots have been found. The reader serves while the arguments last. */
jf_class_reader *jf_class_gauge_aim(jf_class_gauge *own, jf_pool *pool, const jf_config *config,
                                    const jf_result *frame);
/* Adds the frame that it is aimed at to the sums. */
bool jf_read_classes(jf_class_gauge *own, const jf_fit *fit, double reach, jf_class_sums *sums);
jf_class_odds jf_compare_classes(const jf_class_sums *own, bool is_likely);
void jf_class_gauge_free(jf_class_gauge *own);

#endif
