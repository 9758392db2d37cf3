#include "cli/progress.h"

#include <stdio.h>
#include <unistd.h>

static const double terminal_period = 0.1, log_period = 10; /* seconds */

jf_progress jf_progress_start(uint32_t total_frames)
{
    const double now = jf_now();
    const bool on_terminal = isatty(STDERR_FILENO);
    return (jf_progress){total_frames, now, on_terminal ? 0 : now, on_terminal, .step = "Frame"};
}

void jf_progress_show(jf_progress *progress, uint32_t frames_done)
{
    const double now = jf_now();
    if (frames_done == 0 ||
        now - progress->shown < (progress->on_terminal ? terminal_period : log_period))
        return;
    const uint32_t timed = progress->earlier + frames_done;
    const uint32_t done = JF_MIN(progress->skipped + timed, progress->total);
    const double rate = timed / (now - progress->started);
    FILE *stream = progress->on_terminal ? stderr : stdout;
    jf_progress_clear(progress);
    fprintf(stream, "%s %u of %u, %.1f frames/s, %.0f s left%s", progress->step, done,
            progress->total, rate, (progress->total - done) / rate,
            progress->on_terminal ? "" : "\n");
    fflush(stream);
    progress->shown = now;
    progress->drawn = progress->on_terminal;
}

void jf_progress_clear(jf_progress *progress)
{
    if (progress->drawn)
        fputs("\r\033[K", stderr);
    progress->drawn = false;
}
