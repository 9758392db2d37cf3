/* Preloaded into a worker, this holds up the thread that makes the first monitor with a queue of
 * STALLED_QUEUE, as a busy machine may. */
#include "host/stall.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

void *malloc(size_t size)
{
    const size_t shared_pointer_size = 2 * sizeof(void *);
    static atomic_flag has_stalled = ATOMIC_FLAG_INIT;
    if (size == STALLED_QUEUE * shared_pointer_size && !atomic_flag_test_and_set(&has_stalled)) {
        fputs(STALL_NOTICE "\n", stderr);
        sleep(2);
    }
    return calloc(1, size);
}
