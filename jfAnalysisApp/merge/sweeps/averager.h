/* The passes over all of the sweeps' observations, on the CPU or a GPU: grouping the equivalents,
 * and scaling and averaging them. Both give the same answer. */
#ifndef JF_MERGE_SWEEPS_AVERAGER_H
#define JF_MERGE_SWEEPS_AVERAGER_H

#include "merge/merger.h"
#include "merge/sweeps/average.h"
#include "merge/sweeps/frame_sums.h"

typedef struct jf_averager_calls {
    /* With the equivalents of each sweep. The rows must last until the next call of this. */
    bool (*group)(jf_averager *averager, const jf_sweeps *sweeps, const jf_equivalents *equivalents,
                  size_t *unique_count, jf_error *error);
    /* Fills in the sums of each frame, and the uniques. */
    bool (*average)(jf_averager *averager, const jf_scaling *scaling, jf_frame_sums *frames,
                    jf_unique *uniques, jf_error *error);
    void (*destroy)(jf_averager *averager);
} jf_averager_calls;

/* The first member of each kind's own struct. */
struct jf_averager {
    const jf_averager_calls *calls;
};

JF_BEGIN_C

/* The pool may be NULL, and must outlive it. */
jf_averager *jf_cpu_averager_create(jf_pool *pool, jf_error *error);

JF_END_C

#endif
