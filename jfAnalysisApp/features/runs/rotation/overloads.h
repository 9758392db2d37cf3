/* Counts a frame's overloaded Bragg spots. A flagged pixel that is in no mask reads as an overflow
 * does, until later frames show it to be an error, so the spot itself must bear the overload out.
 */
#ifndef JF_FEATURES_RUNS_ROTATION_OVERLOADS_H
#define JF_FEATURES_RUNS_ROTATION_OVERLOADS_H

#include "features/runs/rotation/sighting.h"

int32_t jf_count_overloads(const jf_bragg_settings *rule, const jf_view *view,
                           const jf_result *result);

#endif
