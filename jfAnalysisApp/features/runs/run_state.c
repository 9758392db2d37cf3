#include "features/runs/run_state.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

__attribute__((format(printf, 2, 3))) static void append(char *text, const char *format, ...)
{
    const size_t used = strlen(text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text + used, JF_TEXT_SIZE - used, format, arguments);
    va_end(arguments);
}

static void append_count(char *text, double count, const char *what)
{
    if (count > 0)
        append(text, "; %.0f %s", count, what);
}

static void append_advice(jf_run_state *state, const char *place_attribute)
{
    const bool has_attribute = place_attribute[0];
    if (state->stray > 0 && has_attribute)
        append(state->message, ". Check RunFirstId, and that every frame has the attribute %.100s",
               place_attribute);
    else if (state->stray > 0 && state->analysed == 0)
        append(state->message, ". Check RunFirstId");
}

void jf_describe_run(jf_run_state *state, const char *place_attribute, const char *doubt)
{
    static const char *const phases[] = {"Idle", "Armed", "Running", "Complete", "Incomplete"};
    static const char *const ends[] = {"", "", ", stopped", ", timed out"};
    char *text = state->message;
    snprintf(text, JF_TEXT_SIZE, "%s%s: %.0f", phases[state->phase], ends[state->end],
             state->analysed);
    if (state->expected > 0)
        append(text, " of %.0f", state->expected);
    append(text, " frames analysed, %.0f of them blank", state->blank);
    append_count(text, state->dropped, "dropped");
    append_count(text, state->refused, "refused");
    append_count(text, state->missing, "never came");
    append_count(text, state->repeated, "came again");
    append_count(text, state->stray, "had no place in the run");
    if (doubt[0])
        append(text, ". Their places are unknown, since %s", doubt);
    else
        append_advice(state, place_attribute);
}
