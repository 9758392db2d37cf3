/* What the files of jfanalyse bench share. */
#ifndef JF_CLI_BENCH_H
#define JF_CLI_BENCH_H

#include "pipeline/engine.h"

enum { JF_MOST_BENCH_FRAMES = 32 };

typedef struct jf_bench_options {
    const char *file;       /* or NULL for the simulator */
    const char *simulation; /* settings that override the benchmark's own */
    jf_input_mode mode;
    bool pageable, compressed;
    double seconds; /* of each timed run */
} jf_bench_options;

/* The images that are played round and round. Start from zeros. */
typedef struct jf_bench_load {
    jf_frame frames[JF_MOST_BENCH_FRAMES];
    uint32_t count;
    size_t frame_bytes; /* uncompressed */
    double ratio;       /* of compression */
    char folder[64];    /* with the simulator's files, until the load is freed */
} jf_bench_load;

/* Makes more frames than a GPU's cache holds, and gives the analyser their set-up. */
bool jf_bench_load_make(jf_bench_load *load, const jf_bench_options *options, jf_analyser *analyser,
                        jf_error *error);
void jf_bench_load_free(jf_bench_load *load);

/* Each prints a table of times, and fails if the engine's GPU and the CPU differ in a result. */
bool jf_bench_events(const jf_engine *engine, jf_error *error);
bool jf_bench_strips(const jf_engine *engine, const jf_bench_options *options,
                     const jf_strip_settings *settings, jf_error *error);

#endif
