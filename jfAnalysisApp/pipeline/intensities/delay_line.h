/* Holds a rotation's frames back until the tracker has settled their model, and then integrates
 * them into the harvest. What it does depends only on the frames that it is given. */
#ifndef JF_PIPELINE_INTENSITIES_DELAY_LINE_H
#define JF_PIPELINE_INTENSITIES_DELAY_LINE_H

#include "base/worker.h"
#include "pipeline/intensities/harvest.h"
#include "pipeline/intensities/segment.h"

/* Start from zeros, with the first three and what `work` needs. */
typedef struct jf_delay_line {
    jf_harvest *harvest;
    jf_tracker *tracker;
    jf_worker *worker; /* it integrates one block while the next is tracked and predicted */
    jf_segment_work work;
    /* A frame passes through these in turn. */
    jf_frame_list waiting;
    jf_frame_list in_hand;  /* the worker's */
    jf_frame_list measured; /* the measurer may still be at them */
    jf_frame_list spent;    /* for the caller to take */

    /* The worker's, with `work` and the rest, while it has frames in hand. */
    const jf_kept_frame *newest;
    bool has_begun;

    bool has_segment;
    jf_segment segment; /* as it was last seen */
    int32_t collection, first_image;
    int64_t last_done;
} jf_delay_line;

/* A failure is noted in the harvest, and costs the frames that it befell. */
void jf_delay_frame(jf_delay_line *line, jf_kept_frame *frame);
/* Leaves no more than `most` frames waiting. */
void jf_make_room(jf_delay_line *line, size_t most);
bool jf_is_at_work(const jf_delay_line *line);
/* Waits until all frames are waiting or spent. */
void jf_rest_delay_line(jf_delay_line *line);
void jf_drain_delay_line(jf_delay_line *line);

#endif
