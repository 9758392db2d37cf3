/* Watches a rotation, a wedge at a time, for decay, for a crystal that leaves the beam and for
 * overloads. */
#ifndef JF_FEATURES_RUNS_ROTATION_ROTATION_MONITOR_H
#define JF_FEATURES_RUNS_ROTATION_ROTATION_MONITOR_H

#include "features/runs/bragg.h"

typedef struct jf_rotation_monitor jf_rotation_monitor;

typedef struct jf_monitor_settings {
    double wedge, decay_limit;
    double drift_limit, half_turn_limit, overload_limit; /* per cent */
} jf_monitor_settings;

typedef struct jf_monitor_state {
    int32_t decays, drifts, overloads;
    char message[JF_TEXT_SIZE];
    double b_rise;
} jf_monitor_state;

/* Release it with free(). */
jf_rotation_monitor *jf_monitor_create(const jf_monitor_settings *settings,
                                       const jf_bragg_settings *rule, jf_error *error);
/* Forgets any frames. `step` is in degrees a frame, or 0 if it is not known. */
void jf_monitor_start(jf_rotation_monitor *monitor, double step);
/* For a frame that was judged. */
void jf_monitor_add(jf_rotation_monitor *monitor, int64_t place, const jf_result *result);
/* Judges the last wedge, which may be short. */
void jf_monitor_finish(jf_rotation_monitor *monitor);

void jf_monitor_read_state(const jf_rotation_monitor *monitor, jf_monitor_state *state);
/* The columns are the place, the Bragg spots, the resolution and the overloaded spots. */
size_t jf_monitor_read_trend(const jf_rotation_monitor *monitor, size_t column, double *values,
                             size_t capacity);

#endif
