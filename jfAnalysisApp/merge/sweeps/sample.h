/* The observations to which a scale model is fitted: whole groups of equivalents, drawn by lot, and
 * more of them from the shells that are strong. */
#ifndef JF_MERGE_SWEEPS_SAMPLE_H
#define JF_MERGE_SWEEPS_SAMPLE_H

#include "merge/sweeps/grouping.h"
#include "merge/sweeps/layout.h"
#include "merge/sweeps/scale_model.h"
#include "merge/sweeps/scaling.h"

/* Start from zeros. Its arrays are in the order of the grouping. */
typedef struct jf_scaling_sample {
    jf_grouping grouping;
    jf_observation *rows;
    jf_terms *terms;
    jf_scaled_row *scaled;
    float most_inverse_d_squared; /* of those that it was drawn from */
    jf_pool *pool;
} jf_scaling_sample;

/* It also tells the layout how far the data reach. */
bool jf_draw_scaling_sample(jf_scaling_sample *sample, const jf_scaling_question *question,
                            jf_layout *layout, jf_error *error);
void jf_scale_sample(const jf_scaling_sample *sample, const jf_scaling *scaling);
void jf_scaling_sample_free(jf_scaling_sample *sample);

typedef struct jf_equivalent_rows {
    const jf_scaled_row *rows;
    uint32_t first, count;
} jf_equivalent_rows;

static inline jf_equivalent_rows jf_sample_group(const jf_scaling_sample *sample, size_t group)
{
    const uint32_t *starts = sample->grouping.starts + group;
    return (jf_equivalent_rows){sample->scaled + starts[0], starts[0], starts[1] - starts[0]};
}

#endif
