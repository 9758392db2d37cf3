#include "refine/backlog.h"

#include <stdlib.h>
#include <string.h>

#include "refine/course.h"

enum { MOST_FRAMES = 4096, MOST_SPOTS = 200000 };

typedef struct held_frame {
    jf_tracked_frame frame;
    jf_model given;
    size_t first_spot;
} held_frame;

bool jf_backlog_has_room(const jf_backlog *backlog, const jf_tracked_frame *frame)
{
    return backlog->count < MOST_FRAMES && backlog->spot_count + frame->count <= MOST_SPOTS &&
           backlog->degrees < JF_PATIENCE_DEGREES;
}

bool jf_backlog_add(jf_backlog *backlog, const jf_tracked_frame *frame, jf_error *error)
{
    const size_t spots = backlog->spot_count + frame->count;
    if (!jf_buffer_reserve(&backlog->frames, (backlog->count + 1) * sizeof(held_frame), error) ||
        !jf_buffer_reserve(&backlog->spots, (spots + 1) * sizeof(jf_spot), error))
        return false;
    if (frame->count > 0)
        memcpy((jf_spot *)backlog->spots.data + backlog->spot_count, frame->spots,
               frame->count * sizeof(jf_spot));
    ((held_frame *)backlog->frames.data)[backlog->count++] =
        (held_frame){*frame, *frame->given, backlog->spot_count};
    backlog->spot_count = spots;
    backlog->degrees += fabs(frame->given->scan.step);
    return true;
}

jf_tracked_frame jf_backlog_frame(const jf_backlog *backlog, size_t which)
{
    const held_frame *held = (const held_frame *)backlog->frames.data + which;
    jf_tracked_frame frame = held->frame;
    frame.given = &held->given;
    frame.spots = (const jf_spot *)backlog->spots.data + held->first_spot;
    return frame;
}

void jf_backlog_free(jf_backlog *backlog)
{
    free(backlog->frames.data), free(backlog->spots.data);
    *backlog = (jf_backlog){0};
}
