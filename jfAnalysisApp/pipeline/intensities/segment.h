/* Integrates the frames of one segment of a rotation, a block at a time, and learns as it goes.
 *
 *   jf_survey_segment(own, segment, frames, ...);    its first frames, as often as it takes
 *   jf_integrate_block(own, segment, frames, ...);   those again, and then the rest
 *   jf_end_segment(own);
 *
 * The last two leave reflections in `wholes`, even if they fail. Those that end in a block are joined while the next is predicted, and so come with that one. */
#ifndef JF_PIPELINE_INTENSITIES_SEGMENT_H
#define JF_PIPELINE_INTENSITIES_SEGMENT_H

#include <stdatomic.h>

#include "integrate/limit.h"
#include "integrate/shape_learner.h"
#include "integrate/shoeboxes.h"
#include "integrate/strays.h"
#include "pipeline/intensities/block_prediction.h"
#include "pipeline/intensities/integrator.h"

enum { JF_MOST_IN_A_BLOCK = 16 };

/* A frame of the block that is being measured. */
typedef struct jf_block_frame {
    const jf_kept_frame *kept;
    int32_t place; /* in the segment */
    jf_integrate_plan plan;
    jf_shoeboxes boxes;
    uint32_t own_sites; /* they come first; the rest are only kept clear of */
    jf_spot_tally tally;
} jf_block_frame;

/* Start from zeros, with the first four. */
typedef struct jf_segment_work {
    const jf_integrator_plan *settings;
    jf_pool *pool;
    jf_measurer *measurer;
    const atomic_bool *is_dropped; /* ends a survey early */

    jf_integrate_plan plan;
    jf_rocking rocking;
    double limit; /* 1/d² */
    jf_shape_evidence of_shape;
    jf_rocking_evidence of_rocking;
    jf_signal_by_shell signal;
    jf_usual_frame usual;

    jf_passages passages;
    jf_block_prediction predicted;
    jf_block_frame frames[JF_MOST_IN_A_BLOCK];
jf_mirror closed, joined;
uint32_t joining; /* passages that the measurer has been given, and that are not yet taken back */
jf_buffer wholes;
    size_t whole_count;
    size_t verdicts[JF_FRAME_VERDICTS]; /* on the last block's frames */
} jf_segment_work;

/* Kept frames of one segment, in order. */
typedef struct jf_frame_span {
    const jf_kept_frame *first;
    size_t count;
    const jf_kept_frame *newest; /* of all that are kept: its mask knows the most defects */
} jf_frame_span;

/* The frames, by their numbers, that share one prediction; and that a survey would like. */
int64_t jf_block_length(const jf_segment *segment);
int64_t jf_survey_length(const jf_segment *segment);

bool jf_survey_segment(jf_segment_work *own, const jf_segment *segment, jf_frame_span frames,
                       jf_error *error);
bool jf_integrate_block(jf_segment_work *own, const jf_segment *segment, jf_frame_span frames,
                        jf_error *error);
bool jf_end_segment(jf_segment_work *own, jf_error *error);
double jf_segment_d_min(const jf_segment_work *own);
void jf_segment_work_free(jf_segment_work *own);

#endif
