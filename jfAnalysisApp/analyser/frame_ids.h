/* What a frame's id says about its place among the others. */
#ifndef JF_ANALYSER_FRAME_IDS_H
#define JF_ANALYSER_FRAME_IDS_H

#include "base/base.h"

/* Frames further apart may belong to two acquisitions. */
enum { JF_PAUSE_SECONDS = 1 };

/* Ids are subtracted as 32-bit numbers, so a counter that wraps goes on counting. */
static inline int64_t jf_ids_between(int32_t from, int32_t to)
{
    return (int32_t)((uint32_t)to - (uint32_t)from);
}

/* For a source that does not say where an acquisition starts: whether a frame begins a new count
 * of ids, as opposed to coming late, twice or after lost ones. `fills_gap`: its id is awaited. */
bool jf_ids_start_afresh(const jf_frame *before, const jf_frame *frame, bool fills_gap);

#endif
