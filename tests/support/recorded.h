/* Plays the public data's frames on a fixture. */
#ifndef JF_TESTS_RECORDED_H
#define JF_TESTS_RECORDED_H

#include "support/files.h"
#include "support/fixtures/pipeline_fixture.h"

/* Adopts a case's header, and opens its frames for the caller to close. */
jf_frame_file *pipeline_open_case(pipeline_fixture *bench, const char *name);
const outcome *pipeline_play_recorded(pipeline_fixture *bench, jf_frame_file *file, uint32_t index);

#endif
