#include "analyser/turn.h"

/* Weak spots come and go between two exposures, and a few of a turned crystal's meet by chance. */
static const double least_share_again = 0.4;
enum { LEAST_SPOTS_AGAIN = 5 };
static const double reach_pixels = 1.5, leeway_degrees = 1;

static void keep_spots(jf_turn *turn, const jf_bragg_settings *rule, const jf_result *result)
{
    turn->spot_count = 0;
    for (int32_t i = 0; i < result->scalars.spots && turn->spot_count < JF_MOST_TURN_SPOTS; i++) {
        const jf_spot *spot = &result->spots[i];
        if (jf_is_bragg_spot(rule, spot))
            turn->spots[turn->spot_count++] = (jf_turn_spot){spot->x, spot->y};
    }
}

static bool has_spot_at(const jf_result *result, jf_turn_spot place)
{
    for (int32_t i = 0; i < result->scalars.spots; i++)
        if (fabs(result->spots[i].y - place.y) <= reach_pixels &&
            fabs(result->spots[i].x - place.x) <= reach_pixels)
            return true;
    return false;
}

void jf_turn_add(jf_turn *turn, int scan, int32_t place, const jf_bragg_settings *rule,
                 const jf_result *result)
{
    turn->angles[scan] = result->place.angle;
    turn->swept += fabs(result->place.width);
    if (scan == 0 && result->scalars.bragg_spots > turn->score) {
        turn->place = place;
        turn->score = result->scalars.bragg_spots;
        keep_spots(turn, rule, result);
    }
    if (scan == 1 && place == turn->place)
        for (int32_t i = 0; i < turn->spot_count; i++)
            turn->seen_again += has_spot_at(result, turn->spots[i]);
}

/* Many scripts tell the detector no angle for a grid, so two that are alike say nothing. A
 * goniometer may count either way. */
bool jf_turn_check(const jf_turn *turn, double degrees, int32_t hot_spots, jf_error *doubt)
{
    const double turned = fabs(remainder(turn->angles[1] - turn->angles[0], 360));
    const double leeway = leeway_degrees + turn->swept;
    const int32_t again = turn->seen_again - hot_spots;
    if (turned > leeway && fabs(turned - fabs(remainder(degrees, 360))) > leeway)
        return jf_fail(doubt, "the scans' angles are %.3g degrees apart, but GridAngle is %g",
                       turned, degrees);
    if (again >= LEAST_SPOTS_AGAIN && again >= least_share_again * (turn->spot_count - hot_spots))
        return jf_fail(doubt, "the second scan shows the first one's spots, so the sample has not "
                              "turned");
    return true;
}
