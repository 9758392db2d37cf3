/* The faint reflections just beyond a still's list. On a crowded frame they lift the background of
 * those that are listed, so they become neighbours. */
#ifndef JF_PIPELINE_INTENSITIES_FRINGE_H
#define JF_PIPELINE_INTENSITIES_FRINGE_H

#include "stages/predict.h"

/* Start from zeros. */
typedef struct jf_fringe {
    jf_buffer rows, scratch;
    uint32_t count; /* of jf_reflection */
} jf_fringe;

/* `models` has one for each lattice, and `listed` is the number of their rows. It finds none for a
 * rotation, or where there is room enough. */
bool jf_find_fringe(jf_fringe *own, const jf_prediction *prediction, const jf_model *models,
                    uint32_t listed, jf_error *error);
void jf_fringe_free(jf_fringe *own);

#endif
