/* A measurer's work on a sweep, a block of frames at a time. It measures one block and joins the
 * reflections of the one before, while the host predicts the next.
 *
 *   jf_await_blocks(own, ...);   then read `joined`
 *   jf_end_block(own, ...);      the last that was begun
 *   jf_begin_block(own, ...);    its frames' pixels are in use until the next wait */
#ifndef JF_PIPELINE_INTENSITIES_BLOCKS_H
#define JF_PIPELINE_INTENSITIES_BLOCKS_H

#include "integrate/shoeboxes.h"
#include "integrate/strays.h"
#include "pipeline/intensities/block_prediction.h"

enum { JF_MOST_IN_A_BLOCK = 16 };

/* Kept frames of one segment, in order. */
typedef struct jf_frame_span {
    const jf_kept_frame *first;
    size_t count;
    const jf_kept_frame *newest; /* of all that are kept: its mask knows the most defects */
} jf_frame_span;

typedef struct jf_block_frame {
    jf_integrate_plan plan;
    jf_shoeboxes boxes;
    uint32_t own_sites; /* they come first; the rest are only kept clear of */
    jf_spot_tally tally;
} jf_block_frame;

/* Start from zeros, with the first two. */
typedef struct jf_blocks {
    jf_pool *pool;
    jf_measurer *measurer;
    jf_passages passages;
    jf_usual_frame usual;

    jf_block_frame frames[JF_MOST_IN_A_BLOCK];
    size_t frame_count; /* of the block that has begun and not ended */
    jf_mirror closed, joined;
    uint32_t joined_count;

    /* Frames, until the caller clears these. */
    size_t verdicts[JF_FRAME_VERDICTS], lost;
} jf_blocks;

/* If it fails, the reflections that were under way are lost. */
bool jf_await_blocks(jf_blocks *own, jf_error *error);
/* Judges its frames, and starts to join the reflections that end before frame `end`. */
bool jf_end_block(jf_blocks *own, const jf_integrate_plan *plan, const jf_rocking *rocking,
                  int32_t end, jf_error *error);
/* The plan needs no image. */
bool jf_begin_block(jf_blocks *own, const jf_integrate_plan *plan,
                    const jf_block_prediction *predicted, jf_frame_span frames, jf_error *error);
/* All that is under way, after a wait. */
void jf_drop_blocks(jf_blocks *own);
void jf_blocks_free(jf_blocks *own);

#endif
