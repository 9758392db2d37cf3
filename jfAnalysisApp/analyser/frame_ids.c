#include "analyser/frame_ids.h"

enum { MOST_DISORDER = 64, LATEST_REPEAT = 3, MOST_LOST_AFTER_A_PAUSE = 1 << 16 };

bool jf_ids_start_afresh(const jf_frame *before, const jf_frame *frame, bool fills_gap)
{
    const int64_t step = jf_ids_between(before->id, frame->id);
    const double elapsed = frame->time_stamp - before->time_stamp;
    if (step > 0)
        return step > MOST_LOST_AFTER_A_PAUSE && elapsed > JF_PAUSE_SECONDS;
    return elapsed > 0 &&
           (frame->id == 0 || frame->id == 1 ||
            step < -(fills_gap ? MOST_DISORDER : LATEST_REPEAT) || elapsed > JF_PAUSE_SECONDS);
}
