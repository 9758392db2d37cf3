/* Copies of the frames that wait to be tracked, within a bound. Start from zeros. */
#ifndef JF_REFINE_BACKLOG_H
#define JF_REFINE_BACKLOG_H

#include "refine/tracker.h"

typedef struct jf_backlog {
    jf_buffer frames, spots;
    size_t count, spot_count;
    double degrees;
} jf_backlog;

bool jf_backlog_has_room(const jf_backlog *backlog, const jf_tracked_frame *frame);
/* The frame must have no lattice. */
bool jf_backlog_add(jf_backlog *backlog, const jf_tracked_frame *frame, jf_error *error);
/* It points into the backlog. */
jf_tracked_frame jf_backlog_frame(const jf_backlog *backlog, size_t which);
/* Leaves it empty, and ready for more. */
void jf_backlog_free(jf_backlog *backlog);

#endif
