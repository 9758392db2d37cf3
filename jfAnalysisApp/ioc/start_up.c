#include "ioc/start_up.h"

#include <initHooks.h>
#include <math.h>
#include <stdatomic.h>

/* A file on a server that hangs must not keep the detector's IOC from starting. */
static const double longest_wait = 30;

static jf_first_writes *awaited;
static atomic_bool is_over;

static void follow_start_up(initHookState state)
{
    if (state == initHookAfterIocRunning)
        is_over = true;
    if (state != initHookAfterDatabaseRunning || is_over)
        return;
    const double deadline = jf_now() + longest_wait;
    for (const jf_first_writes *each = awaited; each; each = each->next)
        each->await(each->context, fmax(deadline - jf_now(), 0));
}

void jf_start_up_await(jf_first_writes *writes)
{
    if (!awaited)
        initHookRegister(follow_start_up);
    writes->next = awaited;
    awaited = writes;
}

bool jf_start_up_is_over(void)
{
    return is_over;
}
