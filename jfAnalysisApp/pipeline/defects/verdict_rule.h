/* What a review must know of the whole detector before it can judge one pixel. */
#ifndef JF_PIPELINE_DEFECTS_VERDICT_RULE_H
#define JF_PIPELINE_DEFECTS_VERDICT_RULE_H

#include "stages/backend.h"

/* What is known of the frames behind the sums. */
typedef struct jf_history {
    bool swept, changed;  /* as in jf_verdict_rule */
    jf_pixel_rule pixels; /* of the latest */
    double gain;          /* counts a photon. Any under 1 is taken as 1 */
} jf_history;

typedef struct jf_review {
    jf_backend *backend;
    const jf_pixel_map *map;
    jf_tally tally;
    uint32_t *least_lit;
    jf_verdict_rule rule;
} jf_review;

/* Fills in all that follows the map, which must be freed even if this fails. */
bool jf_review_begin(jf_review *review, const jf_defect_settings *settings,
                     const jf_history *history, jf_error *error);
void jf_review_free(jf_review *review);

#endif
