/* Holds iocInit until the records' first writes, which bring autosave's values, are done. Those run
 * on other threads and read the environment, in HDF5 and pvAccess, which crashes while the main
 * thread adds a variable, as it does to start each server. */
#ifndef JF_HOST_EPICS_START_UP_H
#define JF_HOST_EPICS_START_UP_H

#include "base/base.h"

/* Whose writes to wait for. It must last until the IOC is up. */
typedef struct jf_first_writes {
    void (*await)(void *context, double seconds);
    void *context;
    struct jf_first_writes *next;
} jf_first_writes;

JF_BEGIN_C

/* Call it from the start-up script's thread. The latest is waited for first. */
void jf_start_up_await(jf_first_writes *writes);
/* Whether iocInit has started the servers; false if nothing was ever awaited. */
bool jf_start_up_is_over(void);

JF_END_C

#endif
