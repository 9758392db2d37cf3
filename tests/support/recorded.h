/* Plays the public data's frames on a rig. */
#ifndef JF_TESTS_RECORDED_H
#define JF_TESTS_RECORDED_H

#include "support/files.h"
#include "support/rig.h"

/* Adopts a case's header, and opens its frames for the caller to close. */
jf_frame_file *rig_open_case(rig *bench, const char *name);
const outcome *rig_play_recorded(rig *bench, jf_frame_file *file, uint32_t index);

#endif
