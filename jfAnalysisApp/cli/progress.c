#include "cli/progress.h"

#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

static const double terminal_period = 0.1, log_period = 10; /* seconds */

jf_progress jf_progress_start(uint32_t total_frames)
{
    const double now = jf_now();
    const bool on_terminal = isatty(STDERR_FILENO);
    return (jf_progress){total_frames, now, on_terminal ? 0 : now, on_terminal, .step = "Frame"};
}

bool jf_progress_is_due(const jf_progress *progress)
{
    return jf_now() - progress->shown >= (progress->on_terminal ? terminal_period : log_period);
}

void jf_progress_say(jf_progress *progress, const char *format, ...)
{
    if (!progress->on_terminal && !jf_progress_is_due(progress))
        return;
    FILE *stream = progress->on_terminal ? stderr : stdout;
    va_list arguments;
    jf_progress_clear(progress);
    va_start(arguments, format);
    vfprintf(stream, format, arguments);
    va_end(arguments);
    fputs(progress->on_terminal ? "" : "\n", stream);
    fflush(stream);
    progress->shown = jf_now();
    progress->drawn = progress->on_terminal;
}

void jf_progress_show(jf_progress *progress, uint32_t frames_done)
{
    if (frames_done == 0 || !jf_progress_is_due(progress))
        return;
    const uint32_t timed = progress->earlier + frames_done;
    const uint32_t done = JF_MIN(progress->skipped + timed, progress->total);
    const double rate = timed / (jf_now() - progress->started);
    jf_progress_say(progress, "%s %u of %u, %.1f frames/s, %.0f s left", progress->step, done,
                    progress->total, rate, (progress->total - done) / rate);
}

void jf_progress_clear(jf_progress *progress)
{
    if (progress->drawn)
        fputs("\r\033[K", stderr);
    progress->drawn = false;
}
