/* Integrates the reflections that were predicted on a frame, with a spot shape that is learnt from
 * that frame alone. */
#ifndef JF_PIPELINE_INTENSITIES_FRAME_H
#define JF_PIPELINE_INTENSITIES_FRAME_H

#include "integrate/shoeboxes.h"
#include "pipeline/engine.h"
#include "pipeline/intensities/fringe.h"
#include "pipeline/result.h"

/* A slot's. Start from zeros. */
typedef struct jf_frame_integration {
    jf_measurer *measurer;
    jf_shoeboxes all, chosen;
    jf_buffer is_chosen;
    jf_mirror rows,
        lists; /* a still's predictions; the intensities, and then a still's whole reflections */
    jf_fringe fringe;
    jf_still_crystals still;
} jf_frame_integration;

/* `models` has one for each lattice of the prediction. */
bool jf_integrate_frame(jf_frame_integration *own, jf_pool *pool, const jf_config *config,
                        const jf_prediction *prediction, const jf_model *models, jf_result *result,
                        jf_error *error);
void jf_frame_integration_free(jf_frame_integration *own);

#endif
