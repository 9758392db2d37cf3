/* Classes each frame as a hit or a blank, and holds blanks back. */
#include "features/runs/bragg.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "analyser/feature.h"
#include "features/runs/beam_finder.h"
#include "features/runs/ice_flags.h"

typedef jf_bragg_settings own_settings;

typedef struct own_state {
    double vetoed;
} own_state;

typedef struct veto {
    jf_services services;
    atomic_int round; /* the count of blanks restarts with each */
    int counted_round;
    int64_t blanks; /* since the veto began */
    jf_ice_finder ice;
    int32_t icy_collection; /* the latest with rings that were fitted */
    jf_beam_finder beam;
    jf_flag_room room; /* for the latest frame whose flags were corrected */
} veto;

typedef struct frame_context {
    int round;
    jf_bragg_settings rule;
    jf_flag_rule flags;
} frame_context;

extern const jf_feature jf_veto_feature;

enum { SPOTS_BY_CHANCE = 2, MOST_PIECES = 64 };
static const double least_readable = 0.5;
static const double clear_of_ice = 0.5; /* about the least share of a crystal's spots that counts */
static const double sure_if_told = 15, sure_if_fitted = 30; /* of the evidence for ice */
static const double score_reach = 0.05; /* for weak ice, in radii of the first ring */
static const double strong_ice = 1.3;

/* The gaps between the rings of hexagonal ice, in Å. Each ring is given 4% of its d for errors of
 * geometry, and 0.01/Å² for the spots that lie beside it. */
static const float clear_zones[][2] = {
    {INFINITY, 4.45F}, {3.14F, 2.9F}, {2.49F, 2.41F}, {1.63F, 1.61F}, {1.3F, 0}};

bool jf_is_far_from_ice(float d)
{
    bool clear = false;
    for (size_t i = 0; i < JF_COUNT(clear_zones); i++)
        clear |= d <= clear_zones[i][0] && d >= clear_zones[i][1];
    return clear;
}

static bool counts_at_all(const jf_bragg_settings *rule, const jf_spot *spot)
{
    return !jf_is_lone_pixel(spot) && jf_is_in_bragg_range(rule, spot);
}

static int32_t count_all(const jf_bragg_settings *rule, const jf_spot *spots, int32_t count)
{
    int32_t all = 0;
    for (int32_t i = 0; i < count; i++)
        all += counts_at_all(rule, &spots[i]);
    return all;
}

/* For up to JF_MOST_POINTS spots. Their 1/d² is worked out if it is NULL. */
static void count_by_nearness(const jf_bragg_settings *rule, const jf_ice *ice,
                              const jf_spot *spots, int32_t count, const float *inverse_d2,
                              int32_t counts[JF_ON_ICE + 1])
{
    float own[JF_MOST_POINTS], misses[JF_MOST_POINTS];
    if (!inverse_d2)
        jf_cones_through_spots(ice, spots, count, own);
    jf_measure_misses(inverse_d2 ? inverse_d2 : own, count, ice->rings, misses);
    for (int32_t i = 0; i < count; i++)
        counts[jf_widened(ice, &spots[i], jf_nearness_of_miss(misses[i]))] +=
            counts_at_all(rule, &spots[i]);
}

/* A crystal has as many spots clear of the rings as beside them, and ice has none. */
static int32_t score_of(const jf_bragg_settings *rule, const jf_ice *ice, const jf_spot *spots,
                        int32_t count, const float *inverse_d2)
{
    if (!ice->rings)
        return count_all(rule, spots, count);
    int32_t counts[JF_ON_ICE + 1] = {0};
    for (int32_t i = 0; i < count; i += JF_MOST_POINTS)
        count_by_nearness(rule, ice, spots + i, JF_MIN(count - i, JF_MOST_POINTS),
                          inverse_d2 ? inverse_d2 + i : NULL, counts);
    const int32_t beside = counts[JF_BESIDE_ICE] - counts[JF_ON_ICE] / JF_ICE_SPOTS_A_STRAY;
    return counts[JF_CLEAR_OF_ICE] + JF_MIN(JF_MAX(beside, 0), counts[JF_CLEAR_OF_ICE]);
}

int32_t jf_bragg_score(const jf_bragg_settings *rule, const jf_ice *ice, const jf_spot *spots,
                       int32_t count)
{
    return score_of(rule, ice, spots, count, NULL);
}

/* Whether the spots that a hit lacks may lie where the frame was not seen. */
static bool may_hide_a_hit(const jf_bragg_settings *rule, const jf_scalars *scalars)
{
    const double readable = 1 - scalars->unreadable;
    return scalars->spots_cut ||
           (readable < least_readable &&
            scalars->bragg_spots + SPOTS_BY_CHANCE >= readable * rule->min_spots);
}

/* Indexing that could not be done says nothing about the frame. */
static bool indexing_was_tried(const jf_index_scalars *index)
{
    return index->status == JF_INDEX_TOO_FEW_SPOTS || index->status == JF_INDEX_NO_LATTICE;
}

bool jf_bragg_check(const jf_bragg_settings *rule, jf_error *error)
{
    return rule->d_max == 0 || rule->d_min < rule->d_max ||
           jf_fail(error, "no spot can count, since BraggDMin (%g A) is not below BraggDMax (%g A)",
                   rule->d_min, rule->d_max);
}

jf_beam_plane jf_plane_of(const jf_result *result)
{
    jf_error fault; /* of a gathered result */
    const bool is_usable = result->has_geometry && !result->doubts_geometry &&
                           jf_geometry_check(&result->geometry, &fault);
    jf_beam_plane plane = is_usable ? jf_beam_plane_of(&result->geometry)
                                    : jf_detector_plane(&result->geometry, result->window);
    plane.background_centre = result->background_centre;
    return plane;
}

/* Strong rings that are off centre break into arcs, which with a few grains may match no circles.
 * The pixels show that ice, and a crystal would have spots far from it. */
static bool may_be_pieces_of_rings(const jf_bragg_settings *rule, const jf_result *hit)
{
    const jf_scalars *scalars = &hit->scalars;
    if (scalars->ice_score < strong_ice || scalars->index.indexed ||
        scalars->bragg_spots > MOST_PIECES)
        return false;
    int32_t far = 0;
    for (const jf_spot *spot = hit->spots; spot < hit->spots + scalars->spots; spot++)
        far += counts_at_all(rule, spot) && jf_is_far_from_ice(spot->d);
    return 2 * far < rule->min_spots && 5 * far <= scalars->bragg_spots;
}

/* Of a hit: the spots that look like ice, if it would be none without them. */
static int32_t spots_that_may_be_ice(const jf_bragg_settings *rule, const jf_result *hit)
{
    if (may_be_pieces_of_rings(rule, hit))
        return hit->scalars.bragg_spots;
    const bool is_sure = hit->scalars.index.indexed ||
                         hit->scalars.bragg_spots - hit->ice.suspects >= rule->min_spots;
    return is_sure ? 0 : hit->ice.suspects;
}

/* Rings hide a weak crystal as an outage would, and a few spots of a small cubic cell mimic them.
 */
static bool is_only_ice(const jf_bragg_settings *rule, const jf_result *blank)
{
    const int32_t score = blank->scalars.bragg_spots;
    return blank->ice.evidence >= (blank->ice.is_as_told ? sure_if_told : sure_if_fitted) &&
           (score == 0 || score + SPOTS_BY_CHANCE < clear_of_ice * rule->min_spots);
}

/* Of a blank: the spots that were taken for ice, if they may be the rest of a hit. */
static int32_t spots_that_may_be_crystal(const jf_bragg_settings *rule, const jf_result *blank)
{
    const jf_scalars *scalars = &blank->scalars;
    if (!blank->ice.rings || is_only_ice(rule, blank) ||
        (rule->must_index && indexing_was_tried(&scalars->index)))
        return 0;
    const int32_t all = count_all(rule, blank->spots, scalars->spots);
    return all >= rule->min_spots ? all - scalars->bragg_spots : 0;
}

/* A frame is unjudged if its class rests on spots that may or may not be ice. */
static void allow_for_doubt(const jf_bragg_settings *rule, jf_result *result)
{
    const int32_t frame_class = result->scalars.frame_class;
    result->ice.suspects = frame_class == JF_CLASS_HIT     ? spots_that_may_be_ice(rule, result)
                           : frame_class == JF_CLASS_BLANK ? spots_that_may_be_crystal(rule, result)
                                                           : 0;
    if (result->ice.suspects > 0)
        result->scalars.frame_class = JF_CLASS_UNJUDGED;
}

/* Returns whether the frame can be judged. */
static bool find_ice(const jf_bragg_settings *rule, jf_ice_finder *finder, jf_result *result)
{
    if (result->scalars.status != JF_FRAME_OK || !result->sought_spots ||
        !jf_bragg_check(rule, &result->message))
        return false;
    const jf_beam_plane plane = jf_plane_of(result);
    result->ice = jf_find_ice(finder, &plane, result->spots, result->scalars.spots);
    return true;
}

static void judge(const jf_bragg_settings *rule, jf_result *result, const float *inverse_d2)
{
    jf_scalars *scalars = &result->scalars;
    scalars->bragg_spots = score_of(rule, &result->ice, result->spots, scalars->spots, inverse_d2);
    const bool enough = scalars->bragg_spots >= rule->min_spots;
    if (enough && (!rule->must_index || scalars->index.indexed))
        scalars->frame_class = JF_CLASS_HIT;
    else if (enough ? indexing_was_tried(&scalars->index) : !may_hide_a_hit(rule, scalars))
        scalars->frame_class = JF_CLASS_BLANK;
    allow_for_doubt(rule, result);
}

void jf_classify(const jf_bragg_settings *rule, jf_ice_finder *finder, jf_result *result)
{
    if (find_ice(rule, finder, result))
        judge(rule, result, NULL);
}

const jf_bragg_settings *jf_bragg_rule(const jf_analyser *analyser)
{
    return ((const veto *)jf_find_feature(analyser, &jf_veto_feature))->services.settings;
}

void jf_restart_veto(const jf_analyser *analyser)
{
    ((veto *)jf_find_feature(analyser, &jf_veto_feature))->round++;
}

static void admit(void *self, void *per_frame)
{
    ((frame_context *)per_frame)->round = ((veto *)self)->round;
}

/* Ice is dropped only once it has shown where it lies. */
static void plan(void *self, void *per_frame, const jf_frame *frame, jf_config *config)
{
    const own_settings *rule = jf_own_settings(self);
    (void)frame;
    ((frame_context *)per_frame)->rule = *rule;
    ((frame_context *)per_frame)->flags =
        (jf_flag_rule){config->spots.ice_width, config->spots.drop_ice};
}

/* What lies beside the rings of a frame with no crystal is ice too. Left in, it would give a
 * resolution, and once the rings' own spots are dropped a gatherer would take it for a hit. */
static jf_flag_rule flag_rule_for(const frame_context *context, const jf_result *result)
{
    jf_flag_rule flags = context->flags;
    if (result->ice.rings && result->scalars.frame_class == JF_CLASS_BLANK &&
        result->scalars.bragg_spots < context->rule.min_spots && flags.width > 0)
        flags.width = fmax(flags.width, JF_ICE_ZONE);
    return flags;
}

static void classify_and_flag(veto *own, const frame_context *context, jf_result *result)
{
    if (!find_ice(&context->rule, &own->ice, result))
        return;
    const float *inverse_d2 = jf_place_for_flags(result, context->flags, &own->room);
    judge(&context->rule, result, inverse_d2);
    if (inverse_d2)
        jf_correct_ice_flags(result, flag_rule_for(context, result), &own->room);
}

/* A low ice score says nothing if the geometry is so wrong that its samples may miss the rings.
 * The beam may have been put right since an earlier collection showed them. */
static void doubt_ice_score(veto *own, jf_result *result, const jf_beam_plane *plane)
{
    const bool is_misplaced = result->ice.rings && !result->ice.is_as_told;
    if (is_misplaced)
        own->icy_collection = result->place.collection;
    const jf_cones rings =
        own->icy_collection == result->place.collection ? result->ice.cones : jf_told_cones(plane);
    const jf_plane_point round = result->background_centre;
    const double shift = fmax(hypot(rings.u, rings.v), hypotf(round.u, round.v));
    if (result->scalars.ice_score < JF_PLAIN_ICE &&
        (result->doubts_geometry || is_misplaced || shift > score_reach * jf_told_radius(plane)))
        result->scalars.ice_score = 0;
}

static void annotate(void *self, void *per_frame, jf_result *result)
{
    veto *own = self;
    const frame_context *context = per_frame;
    const jf_bragg_settings *rule = &context->rule;
    if (result->scalars.status == JF_FRAME_DROPPED || result->scalars.status == JF_FRAME_SKIPPED)
        return;
    if (own->counted_round != context->round || !rule->vetoes)
        own->blanks = 0;
    own->counted_round = context->round;
    const jf_beam_plane plane = jf_plane_of(result);
    if (result->areas)
        result->background_centre = jf_find_beam(&own->beam, &plane, result);
    classify_and_flag(own, context, result);
    doubt_ice_score(own, result, &plane);
    if (!rule->vetoes || result->scalars.frame_class != JF_CLASS_BLANK)
        return;
    const bool is_kept =
        !result->frame.repeat && rule->keep_every > 0 && ++own->blanks % rule->keep_every == 0;
    result->scalars.vetoed = !is_kept;
}

static void consume(void *self, void *per_frame, const jf_result *result)
{
    (void)per_frame;
    ((own_state *)jf_own_state(self))->vetoed += result->scalars.vetoed;
}

static void reset_counters(void *self)
{
    ((veto *)self)->round++;
    *(own_state *)jf_own_state(self) = (own_state){0};
}

static void destroy(void *self)
{
    free(((veto *)self)->room.inverse_d2.data);
    free(((veto *)self)->room.spots.data);
}

static const jf_choice classes[] = {
    {.label = "Unjudged"}, {.label = "Blank"}, {.label = "Hit"}, {0}};

static const jf_param rows[] = {
    JF_OWN_SETTING_ROW(BraggMinSpots, JF_INTEGER, min_spots, "Bragg spots that make a frame a hit",
                       .initial = "10", JF_RANGE(1, 1000000)),
    JF_OWN_SETTING_ROW(BraggDMin, JF_REAL, d_min, "No spot at a smaller d counts. 0 is off",
                       JF_RANGE(0, 1e4), .unit = "A", .precision = 2),
    JF_OWN_SETTING_ROW(BraggDMax, JF_REAL, d_max, "No spot at a larger d counts. 0 is off",
                       JF_RANGE(0, 1e6), .unit = "A", .precision = 2),
    JF_OWN_SETTING_ROW(BraggMustIndex, JF_CHOICE, must_index, "A hit must also be indexed",
                       .choices = jf_no_yes),
    JF_OWN_SETTING_ROW(VetoEnable, JF_CHOICE, vetoes, "Hold back blank frames",
                       .choices = jf_disable_enable),
    JF_OWN_SETTING_ROW(VetoKeepEvery, JF_INTEGER, keep_every,
                       "Pass on every Nth blank all the same. 0 passes none", .initial = "100",
                       JF_RANGE(0, INT32_MAX)),
    JF_RESULT_ROW(NumBraggSpots, JF_INTEGER, bragg_spots, "Spots that are not ice or a hot pixel"),
    JF_RESULT_ROW(FrameClass, JF_CHOICE, frame_class, "Whether the frame diffracts",
                  .choices = classes),
    JF_RESULT_ROW(Vetoed, JF_INTEGER, vetoed, "1 if the veto holds the frame back"),
    JF_OWN_STATE_ROW(NumVetoed, JF_REAL, vetoed, "Frames held back by the veto"),
};

const jf_feature jf_veto_feature = {JF_ROWS("Hit or blank", rows),
                                    .settings_size = sizeof(own_settings),
                                    .state_size = sizeof(own_state),
                                    .self_size = sizeof(veto),
                                    .per_frame_size = sizeof(frame_context),
                                    .admit = admit,
                                    .plan = plan,
                                    .annotate = annotate,
                                    .consume = consume,
                                    .destroy = destroy,
                                    .reset_counters = reset_counters};
