#include "host/epics/start_up.h"

#include <initHooks.h>
#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>

/* A file on a server that hangs must not keep the detector's IOC from starting. */
static const double longest_wait = 30;

static jf_first_writes *awaited;
static atomic_bool is_over;

static void follow_start_up(initHookState state)
{
    if (state == initHookAfterIocRunning)
        is_over = true;
    if (state != initHookAfterInitialProcess)
        return;
    const double deadline = jf_now() + longest_wait;
    for (const jf_first_writes *each = awaited; each; each = each->next)
        each->await(each->context, fmax(deadline - jf_now(), 0));
}

/* Readline sets these at the first prompt, when a script's last dbpf may still be at work. Changing
 * a variable is safe, unlike adding one. Empty means unset to readline. */
static void reserve_terminal_size(void)
{
    setenv("LINES", "", false);
    setenv("COLUMNS", "", false);
}

void jf_start_up_await(jf_first_writes *writes)
{
    if (!awaited) {
        reserve_terminal_size();
        initHookRegister(follow_start_up);
    }
    writes->next = awaited;
    awaited = writes;
}

bool jf_start_up_is_over(void)
{
    return is_over;
}
