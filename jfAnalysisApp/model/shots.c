#include "model/shots.h"

#include <stdlib.h>

static const double least_move = 1e-6; /* mm */

static bool is_among(double frame, size_t count)
{
    return frame >= 0 && frame < (double)count;
}

jf_oscillation jf_shot_oscillation(const jf_shots *shots, jf_scan scan, double frame)
{
    if (!shots->oscillations)
        return (jf_oscillation){scan.start + (scan.step == 0 ? 0 : frame * scan.step), scan.step};
    return is_among(frame, shots->oscillation_count) ? shots->oscillations[(size_t)frame]
                                                     : (jf_oscillation){NAN, scan.step};
}

double jf_shot_wavelength(const jf_shots *shots, double frame)
{
    return is_among(frame, shots->wavelength_count) ? shots->wavelengths[(size_t)frame] : NAN;
}

jf_mask_changes jf_shot_mask_changes(const jf_shots *shots, double frame)
{
    if (frame < 1 || !is_among(frame, shots->mask_count))
        return (jf_mask_changes){0};
    const uint32_t *end = shots->run_ends + (size_t)frame;
    return *end > end[-1] ? (jf_mask_changes){shots->runs + end[-1], *end - end[-1]}
                          : (jf_mask_changes){0};
}

static jf_vec3 carry(const jf_station *from, const jf_station *to, jf_vec3 direction)
{
    return jf_combine(&to->axes, jf_project(&from->axes, direction));
}

/* Past the end of the list the detector stays where it was. */
bool jf_move_to_shot(const jf_shots *shots, double frame, jf_geometry *panel)
{
    if (!shots->stations || !(frame >= 0))
        return false;
    const jf_station *from = shots->stations,
                     *to = from + (size_t)fmin(frame, (double)shots->station_count - 1);
    const jf_vec3 origin =
        jf_add(to->origin, carry(from, to, jf_subtract(panel->origin, from->origin)));
    if (jf_length(jf_subtract(origin, panel->origin)) < least_move)
        return false;
    panel->origin = origin;
    panel->fast = carry(from, to, panel->fast), panel->slow = carry(from, to, panel->slow);
    return true;
}

void jf_shots_free(jf_shots *shots)
{
    free(shots->oscillations);
    free(shots->wavelengths);
    free(shots->stations);
    free(shots->runs);
    free(shots->run_ends);
    *shots = (jf_shots){0};
}
