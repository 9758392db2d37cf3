/* A line that says how far a command is: redrawn on a terminal, and now and then in a log. */
#ifndef JF_CLI_PROGRESS_H
#define JF_CLI_PROGRESS_H

#include "base/base.h"

typedef struct jf_progress {
    uint32_t total;
    double started, shown;
    bool on_terminal, drawn;
    const char *step; /* what the line begins with */
    uint32_t skipped; /* frames that were done before those that the calls count */
    uint32_t earlier; /* likewise, but since it started */
} jf_progress;

jf_progress jf_progress_start(uint32_t total_frames);
void jf_progress_show(jf_progress *progress, uint32_t frames_done);
/* For work that is not counted in frames. The second draws its line at once on a terminal, and in a
 * log if one is due. */
bool jf_progress_is_due(const jf_progress *progress);
void jf_progress_say(jf_progress *progress, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
/* Call it before printing anything else. */
void jf_progress_clear(jf_progress *progress);

#endif
