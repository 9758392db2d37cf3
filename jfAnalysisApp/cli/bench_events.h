/* jfanalyse bench for combining events. */
#ifndef JF_CLI_BENCH_EVENTS_H
#define JF_CLI_BENCH_EVENTS_H

#include "stages/config.h"

enum { JF_BENCH_EVENTS = 10000000 };

/* Prints a table of the time to combine `count` events, for several spreads of keys: on the CPU
 * and, where the engine has a GPU, on it. Fails unless both give the same bytes. */
bool jf_bench_events(const jf_engine_settings *engine, int32_t count, jf_error *error);

#endif
