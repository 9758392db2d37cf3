/* What brings the observations of a crystal's sweeps to one scale: for each sweep a smooth scale
 * and B factor against angle, and an absorption surface; and a model of the errors. It does not
 * depend on the setting in which it was fitted. */
#ifndef JF_MERGE_SWEEPS_SCALE_MODEL_H
#define JF_MERGE_SWEEPS_SCALE_MODEL_H

#include "base/pool.h"
#include "merge/sweeps/scaling.h"
#include "model/gemmi.h"

typedef struct jf_scale_model jf_scale_model;

typedef struct jf_scaling_question {
    jf_sweeps sweeps;
    const jf_space_group *group;
    const jf_change *changes; /* from each sweep's axes to the group's */
    double d_min;             /* Å, or 0 */
    size_t most_rows;         /* of the sample that is fitted; the time goes with it */
    jf_pool *pool;            /* may be NULL */
} jf_scaling_question;

JF_BEGIN_C

/* Where too few equivalents have been measured, it is flat. */
jf_scale_model *jf_scale_model_fit(const jf_scaling_question *question, jf_error *error);
void jf_scale_model_destroy(jf_scale_model *model);

/* The better of its estimates on the common scale, with the sigma of counting statistics alone. */
jf_estimate jf_scaled(const jf_scale_model *model, const jf_observation *row);

/* For the passes over all the rows. */
const jf_scaling *jf_scaling_of(const jf_scale_model *model);
/* Fits it again, with other factors for the frames. */
bool jf_scale_model_refit(jf_scale_model *model, const float *frame_factors, jf_error *error);

JF_END_C

#endif
