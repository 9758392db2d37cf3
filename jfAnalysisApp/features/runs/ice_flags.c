#include "features/runs/ice_flags.h"

#include <string.h>

#include "pipeline/spot_figures.h"

/* Ice that is too thin to show is too thin to move the figures of a frame with more spots. */
enum { FEW_SPOTS = 256 };

typedef struct flagging {
    jf_spot *spots;
    jf_miller *millers;
    const float *inverse_d2;
    int32_t count, on_ice;
    float reach; /* the greatest 1/d² that is clear of the rings */
} flagging;

static void flag_part(flagging *own, uint32_t rings, float width, int32_t first)
{
    const int32_t count = JF_MIN(own->count - first, JF_MOST_POINTS);
    const float *inverse_d2 = own->inverse_d2 + first;
    float misses[JF_MOST_POINTS];
    jf_measure_misses(inverse_d2, count, rings, misses);
    for (int32_t i = 0; i < count; i++) {
        const bool is_on = misses[i] <= width;
        uint32_t *flags = &own->spots[first + i].flags;
        *flags = (*flags & ~(uint32_t)JF_SPOT_ON_ICE) | is_on * (uint32_t)JF_SPOT_ON_ICE;
        own->on_ice += is_on;
        if ((misses[i] > (float)JF_ICE_ZONE) & (inverse_d2[i] > own->reach))
            own->reach = inverse_d2[i];
    }
}

/* Where the next run of rings whose zones touch comes to its end. */
static float next_clearing(double inverse_d2)
{
    int ring = 0;
    while (ring + 1 < JF_ALL_ICE_RINGS &&
           (jf_ice_inverse_d_squared(ring) < inverse_d2 ||
            jf_ice_inverse_d_squared(ring + 1) - jf_ice_inverse_d_squared(ring) < 2 * JF_ICE_ZONE))
        ring++;
    return (float)fmax(jf_ice_inverse_d_squared(ring) + JF_ICE_ZONE, inverse_d2);
}

/* Grains that merge lie off their rings. Past a clearing with no spot, they are no crystal's. */
static void flag_strays(const flagging *own)
{
    const float limit = next_clearing(own->reach);
    int32_t strays = 0;
    for (int32_t i = 0; i < own->count; i++)
        strays += (own->inverse_d2[i] > limit) & !(own->spots[i].flags & JF_SPOT_ON_ICE);
    if (strays == 0 || strays * JF_ICE_SPOTS_A_STRAY > own->on_ice)
        return;
    for (int32_t i = 0; i < own->count; i++)
        own->spots[i].flags |= own->inverse_d2[i] > limit ? JF_SPOT_ON_ICE : 0;
}

static void drop_flagged(const flagging *own, jf_result *result)
{
    jf_scalars *scalars = &result->scalars;
    const jf_miller *millers = result->millers;
    int32_t kept = 0;
    for (int32_t i = 0; i < own->count; i++) {
        const uint32_t flags = own->spots[i].flags;
        if (flags & JF_SPOT_ON_ICE && !(flags & JF_SPOT_MATCHED) &&
            !(millers && millers[i].lattice >= 0))
            continue;
        if (millers)
            own->millers[kept] = millers[i];
        own->spots[kept++] = own->spots[i];
    }
    result->millers = millers ? own->millers : NULL;
    scalars->spots_found -= own->count - kept;
    scalars->spots = kept;
    scalars->match_fraction = (double)scalars->matched / JF_MAX(kept, 1);
}

static bool must_change(const jf_result *result, jf_flag_rule rule)
{
    const jf_ice *ice = &result->ice;
    const bool has_moved = ice->cones.distance != ice->plane.distance;
    return result->scalars.spots > 0 &&
           (ice->rings || (has_moved && result->scalars.spots <= FEW_SPOTS) ||
            (rule.drops && ice->cones.distance > 0));
}

const float *jf_place_for_flags(const jf_result *result, jf_flag_rule rule, jf_flag_room *room)
{
    const int32_t count = result->scalars.spots;
    jf_error ignored;
    if (!must_change(result, rule) ||
        !jf_buffer_reserve(&room->inverse_d2, (size_t)count * sizeof(float), &ignored))
        return NULL;
    jf_cones_through_spots(&result->ice, result->spots, count, room->inverse_d2.data);
    return room->inverse_d2.data;
}

void jf_correct_ice_flags(jf_result *result, jf_flag_rule rule, jf_flag_room *room)
{
    const size_t count = (size_t)result->scalars.spots;
    jf_error ignored;
    if (!jf_buffer_reserve(&room->spots, count * (sizeof(jf_spot) + sizeof(jf_miller)), &ignored))
        return;
    flagging own = {memcpy(room->spots.data, result->spots, count * sizeof(jf_spot)),
                    .inverse_d2 = room->inverse_d2.data, .count = (int32_t)count};
    own.millers = (jf_miller *)(own.spots + count);
    const uint32_t rings = result->ice.rings ? JF_EVERY_ICE_RING : JF_CHIEF_ICE_RINGS;
    for (int32_t first = 0; first < own.count; first += JF_MOST_POINTS)
        flag_part(&own, rings, (float)rule.width, first);
    flag_strays(&own);
    if (rule.drops)
        drop_flagged(&own, result);
    result->spots = own.spots;
    result->scalars.bragg_spots = JF_MIN(result->scalars.bragg_spots, result->scalars.spots);
    jf_sum_up_spots(result);
}
