#include "features/runs/rotation/census.h"

enum { LEAST_REFLECTIONS = 3, LEAST_ON_RINGS = 8, LEAST_NEAR_RINGS = 80 };
/* Of ice's reflections, the shares that may pass for Bragg spots, and for clear ones. */
static const double beside_rings = 0.1, stray_share = 0.002;
static const double chance_spots = 3e-7; /* faint ones, for each pixel of a frame */
static const double ring_contrast = 1.3, ring_sigmas = 5, distance_error = 1.05;

void jf_census_add(jf_census *census, const jf_sighting *sighting, bool is_off_rings)
{
    if (jf_is_new_reflection(sighting))
        jf_count_radius(&census->rings, sighting->inverse_d2 / (float)jf_ice_inverse_d_squared(0));
    if (sighting->step != JF_TRAIL_BEGINS)
        return;
    census->clear += sighting->is_clear && is_off_rings;
    if (!sighting->has_body)
        return;
    census->bright++;
    census->bright_bragg += is_off_rings;
    census->bright_clear += sighting->is_clear && is_off_rings;
}

/* The rings may not be where the geometry puts them. But a small cell has few reflections that are
 * clear, so it takes many to show that none is. */
static bool is_all_ice(const jf_census *census)
{
    if (census->bright >= LEAST_ON_RINGS && census->bright_bragg < beside_rings * census->bright)
        return true;
    return census->bright >= LEAST_NEAR_RINGS * (1 + census->bright_clear);
}

jf_diffraction jf_census_verdict(const jf_census *census)
{
    const double enough = LEAST_REFLECTIONS + stray_share * (census->bright - census->bright_clear);
    if (census->bright_clear >= enough ||
        census->clear >= 2 * enough + chance_spots * census->pixels)
        return JF_DIFFRACTS;
    if (census->bright < LEAST_REFLECTIONS)
        return JF_NO_SPOTS;
    return is_all_ice(census) ? JF_ONLY_ICE : JF_TOO_EARLY_TO_SAY;
}

/* The reflections' 1/d are radii on a plane so far away that the cones' angles are small. */
bool jf_census_has_ice(const jf_census *census)
{
    jf_comb comb = jf_comb_of(&(jf_cones){0, 0, 1e6, 1e-3}, distance_error);
    jf_radial_counts within = census->rings;
    jf_accumulate(&within);
    jf_leave_out_edge(&comb, &within);
    const jf_ring_match match = jf_match_rings(&within, &comb);
    return match.sigmas > ring_sigmas && match.on > ring_contrast * match.chance;
}
