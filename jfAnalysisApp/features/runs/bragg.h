/* Whether a frame diffracts, and whether the veto holds it back. */
#ifndef JF_FEATURES_RUNS_BRAGG_H
#define JF_FEATURES_RUNS_BRAGG_H

#include "model/ice_finder.h"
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

/* Where the geometry is right, SpotIceWidth may widen the rings that hold ice. */
static inline jf_ice_nearness jf_widened(const jf_ice *ice, const jf_spot *spot,
                                         jf_ice_nearness nearness)
{
    const bool is_flagged = ice->is_as_told & ((spot->flags & JF_SPOT_ON_ICE) != 0);
    return (jf_ice_nearness)(nearness + ((nearness == JF_BESIDE_ICE) & is_flagged));
}

static inline jf_ice_nearness jf_spot_nearness(const jf_ice *ice, const jf_spot *spot)
{
    return ice->rings ? jf_widened(ice, spot, jf_nearness_to_ice(ice, spot->x, spot->y))
                      : JF_CLEAR_OF_ICE;
}

/* For a spot of a frame that has been classed. */
static inline bool jf_is_bragg_spot(const jf_bragg_settings *rule, const jf_result *result,
                                    const jf_spot *spot)
{
    return !jf_is_lone_pixel(spot) && jf_is_in_bragg_range(rule, spot) &&
           jf_spot_nearness(&result->ice, spot) != JF_ON_ICE;
}

/* Whether a d is too far from every ring to be ice's, even under a poor geometry. */
bool jf_is_far_from_ice(float d);
/* Refuses limits that no spot could meet. */
bool jf_bragg_check(const jf_bragg_settings *rule, jf_error *error);
int32_t jf_bragg_score(const jf_bragg_settings *rule, const jf_ice *ice, const jf_spot *spots,
                       int32_t count);
/* The plane on which the frame's rings are sought. */
jf_beam_plane jf_plane_of(const jf_result *result);
/* Fills in the ice, the score and the class. A finder serves one stream of frames. */
void jf_classify(const jf_bragg_settings *rule, jf_ice_finder *finder, jf_result *result);

const jf_bragg_settings *jf_bragg_rule(const jf_analyser *analyser);
/* The count of blanks starts again with the next frame to come. */
void jf_restart_veto(const jf_analyser *analyser);

#endif
