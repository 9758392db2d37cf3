/* What `run` and `process` share: a session that is set up from a file, and fed its frames.
 *
 *   open; allocate; start the session; wait for room and submit for each frame; finish the session;
 *   close */
#ifndef JF_CLI_PLAYBACK_H
#define JF_CLI_PLAYBACK_H

#include "cli/session.h"
#include "host/attributes.h"

enum { JF_MOST_IN_FLIGHT = 16 };

typedef struct jf_playback {
    jf_session session;
    jf_frame_file *file;
    jf_input_mode mode;
    jf_frame seen; /* the shape that the stages get */
    uint32_t count, submitted;
    uint32_t first_image, played_from; /* in their collection: frame 0, and the call's first */
    void *buffers[JF_MOST_IN_FLIGHT];
    unsigned buffer_count;
    double *attributes[JF_ATTRIBUTE_USES]; /* of every frame, where a setting names one */
    int32_t first_unread;                  /* or -1 */
    jf_error read_error;
} jf_playback;

/* Of the call's input. Close it even if this fails. */
bool jf_playback_open(jf_playback *job, const jf_call *call, jf_error *error);
bool jf_playback_allocate(jf_playback *job, jf_error *error);
/* `number` counts from the first frame that the call takes. */
void jf_playback_submit(jf_playback *job, uint32_t number);
/* Fails with the cause of the first frame that was not read or not analysed. */
bool jf_playback_check_frames(jf_playback *job, jf_error *error);
void jf_playback_close(jf_playback *job);

#endif
