/* The frames that a benchmark plays round and round, and an analyser set up for them. */
#ifndef JF_CLI_BENCH_LOAD_H
#define JF_CLI_BENCH_LOAD_H

#include "features/all.h"
#include "stages/input_mode.h"

enum { JF_MOST_BENCH_FRAMES = 32 };

typedef struct jf_bench_source {
    const char *file;       /* or NULL for the simulator */
    const char *simulation; /* settings that override the benchmark's own */
    jf_input_mode mode;     /* one of images */
    bool pageable, compressed;
} jf_bench_source;

/* Start from zeros. */
typedef struct jf_bench_load {
    jf_frame frames[JF_MOST_BENCH_FRAMES];
    uint32_t count;
    size_t frame_bytes; /* uncompressed */
    double ratio;       /* of compression */
    char folder[64];    /* with the simulator's files, until the load is freed */
} jf_bench_load;

/* Makes more frames than a GPU's cache holds, and gives the analyser their set-up. */
bool jf_bench_load_make(jf_bench_load *load, const jf_bench_source *source, jf_analyser *analyser,
                        jf_error *error);
void jf_bench_load_free(jf_bench_load *load);

#endif
