/* jfanalyse bench for hit merging. */
#ifndef JF_CLI_BENCH_HITS_H
#define JF_CLI_BENCH_HITS_H

#include "core/config.h"

enum { JF_BENCH_HITS = 10000000 };

/* Prints a table of the time to merge `count` hits, for several spreads of keys: on the CPU and,
 * where the engine has a GPU, on it and with Thrust. Fails unless all give the same bytes. */
bool jf_bench_hits(const jf_engine_settings *engine, int32_t count, jf_error *error);

#endif
