/* A plugin that only counts: an NDPluginAttribute with blocking callbacks, whose records are read
 * on demand so that it keeps up with any rate. */
#ifndef JF_TESTS_SINK_H
#define JF_TESTS_SINK_H

#include "support/ioc/pvs.h"

typedef struct sunk {
    double frames;
    double id_sum;     /* of the attribute JFFrameId */
    double status_sum; /* of JFFrameStatus */
} sunk;

/* Start-up commands that put JF:Sink: behind address 0 of that port. */
pv_string sink_commands(const char *port);
/* Zeroes the counts. Call it before the first frame too. */
void sink_reset(void);
sunk sink_read(void);
/* Until sink_resume the sink takes no array, as a writer on a dead disk would not. */
void sink_stall(void);
void sink_resume(void);

#endif
