/* Integrates the frames of one segment of a rotation, a block at a time, and learns as it goes.
 *
 *   jf_survey_segment(own, segment, frames, ...);    its first frames, as often as it takes
 *   jf_foresee_block(own, segment, frames, ...);     a block of those again, and then of the rest
 *   jf_take_up_block(own);
 *   jf_integrate_block(own, frames, ...);            another thread may meanwhile foresee the next
 *   jf_end_segment(own);
 *
 * The last two add reflections to `wholes`, even if they fail. Those that end in a block come two
 * calls later. */
#ifndef JF_PIPELINE_INTENSITIES_SEGMENT_H
#define JF_PIPELINE_INTENSITIES_SEGMENT_H

#include <stdatomic.h>

#include "integrate/limit.h"
#include "integrate/shape_learner.h"
#include "pipeline/intensities/blocks.h"
#include "pipeline/intensities/integrator.h"

/* Start from zeros, with the first three and what `blocks` needs. */
typedef struct jf_segment_work {
    const jf_integrator_plan *settings;
    const atomic_bool *is_dropped; /* ends a survey early */
    jf_pool *predictors;           /* a pool apart, or the blocks would wait their turn */
    jf_blocks blocks;
    jf_block_prediction predicted;

    /* For the thread that foresees: as they were when the last block was taken up. */
    jf_block_prediction foreseen;
    jf_rocking earlier_rocking;
    double earlier_d_min;

    jf_integrate_plan plan;
    jf_rocking rocking;
    double limit; /* 1/d² */
    jf_shape_evidence of_shape;
    jf_rocking_evidence of_rocking;
    jf_signal_by_shell signal;

    jf_buffer wholes;
    size_t whole_count;
} jf_segment_work;

/* The frames, by their numbers, that share one prediction; and that a survey would like. */
int64_t jf_block_length(const jf_segment *segment);
int64_t jf_survey_length(const jf_segment *segment);

bool jf_survey_segment(jf_segment_work *own, const jf_segment *segment, jf_frame_span frames,
                       jf_error *error);
bool jf_foresee_block(jf_segment_work *own, const jf_segment *segment, jf_frame_span frames,
                      jf_error *error);
void jf_take_up_block(jf_segment_work *own);
/* Even if it fails, the measurer is then done with the frames of the block before. */
bool jf_integrate_block(jf_segment_work *own, jf_frame_span frames, jf_error *error);
bool jf_end_segment(jf_segment_work *own, jf_error *error);
/* The wholes and the counts of frames, once the caller has taken them. */
void jf_clear_results(jf_segment_work *own);
double jf_segment_d_min(const jf_segment_work *own);
void jf_segment_work_free(jf_segment_work *own);

#endif
