/* The speed of strip clustering, for jfanalyse bench. */
#ifndef JF_CLI_BENCH_STRIPS_H
#define JF_CLI_BENCH_STRIPS_H

#include "pipeline/inputs/strip_finder.h"
#include "sim/strips.h"

typedef struct jf_strip_bench {
    int device; /* a GPU's number, or JF_ON_CPU */
    int threads;
    bool pageable;
    double seconds; /* for each form */
    jf_strip_sim_settings simulation;
    jf_strip_settings settings;
} jf_strip_bench;

/* Prints a line for packed events and one for dense ones. Fails if any timed result differs from
 * that of the CPU back end. */
bool jf_bench_strips(const jf_strip_bench *bench, jf_error *error);

#endif
