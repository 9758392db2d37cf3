/* Whether a frame diffracts, and whether the veto holds it back. */
#ifndef JF_FEATURES_RUNS_BRAGG_H
#define JF_FEATURES_RUNS_BRAGG_H

#include "pipeline/result.h"

typedef struct jf_bragg_settings {
    int32_t min_spots, must_index;
    double d_min, d_max;
    int32_t vetoes, keep_every;
} jf_bragg_settings;

/* A hot pixel and a neighbour that is strong by chance make such a spot. */
static inline bool jf_is_lone_pixel(const jf_spot *spot)
{
    return 20 * (int64_t)spot->peak >= 19 * spot->intensity;
}

/* With no geometry a spot has no d, and no limit applies. */
static inline bool jf_is_in_bragg_range(const jf_bragg_settings *rule, const jf_spot *spot)
{
    return spot->d == 0 || (spot->d >= rule->d_min && (rule->d_max == 0 || spot->d <= rule->d_max));
}

static inline bool jf_is_bragg_spot(const jf_bragg_settings *rule, const jf_spot *spot)
{
    return !(spot->flags & JF_SPOT_ON_ICE) && !jf_is_lone_pixel(spot) &&
           jf_is_in_bragg_range(rule, spot);
}

/* Refuses limits that no spot could meet. */
bool jf_bragg_check(const jf_bragg_settings *rule, jf_error *error);
/* Fills in the score and the class. */
void jf_classify(const jf_bragg_settings *rule, jf_result *result);

const jf_bragg_settings *jf_bragg_rule(const jf_analyser *analyser);
/* The count of blanks starts again with the next frame to come. */
void jf_restart_veto(const jf_analyser *analyser);

#endif
