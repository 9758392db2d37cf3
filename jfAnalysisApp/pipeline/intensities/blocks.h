/* A measurer's work on a sweep, a block of frames at a time. It measures one block while the host
 * lays out the next.
 *
 *   jf_lay_out_block(own, ...);
 *   jf_await_blocks(own, ...);   the block before last is joined
 *   jf_end_block(own, ...);      the last; then read `joined`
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

typedef struct jf_laid_block {
    jf_block_frame frames[JF_MOST_IN_A_BLOCK];
    size_t frame_count;
    jf_mirror closed; /* the reflections that end in it */
    uint32_t closed_count;
} jf_laid_block;

typedef struct jf_joined_rows {
    jf_mirror rows; /* of jf_joined_passage */
    uint32_t count;
} jf_joined_rows;

/* Start from zeros, with the first two. */
typedef struct jf_blocks {
    jf_pool *pool;
    jf_measurer *measurer;
    jf_passages passages;
    jf_usual_frame usual;

    jf_laid_block both[2];
    int next; /* which of them is laid out, while the other is measured */
    jf_joined_rows joining, joined;

    /* Frames, until the caller clears these. */
    size_t verdicts[JF_FRAME_VERDICTS], lost;
} jf_blocks;

/* If any of these fails, the caller must drop the blocks. */
bool jf_lay_out_block(jf_blocks *own, const jf_integrate_plan *plan,
                      const jf_block_prediction *predicted, jf_frame_span frames, jf_error *error);
/* In place of that: a block with no frames, in which all reflections end. */
bool jf_lay_out_ending(jf_blocks *own, jf_error *error);
bool jf_await_blocks(jf_blocks *own, jf_error *error);
/* Judges its frames, and starts to join its reflections. */
bool jf_end_block(jf_blocks *own, const jf_integrate_plan *plan, const jf_rocking *rocking,
                  jf_error *error);
void jf_begin_block(jf_blocks *own, const jf_spot_shape *shape);
/* All that is under way. The frames that were being measured count as lost. */
void jf_drop_blocks(jf_blocks *own);
void jf_blocks_free(jf_blocks *own);

#endif
