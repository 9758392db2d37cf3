/* Watches one rotation for a lack of diffraction, for decay, for a crystal that leaves the beam,
 * slips or gives way to another, and for overloads. It has no lock, thread or memory of its own.
 *
 *   jf_watch_begin(watch, &limits, &rule, step);
 *   jf_watch_add(watch, place, result);          for each frame that was judged
 *   jf_watch_end(watch);
 *   jf_alarms_read(&watch->alarms, &state);       at any time */
#ifndef JF_FEATURES_RUNS_ROTATION_WATCH_H
#define JF_FEATURES_RUNS_ROTATION_WATCH_H

#include "features/runs/bragg.h"
#include "features/runs/rotation/alarms.h"
#include "features/runs/rotation/continuity.h"
#include "features/runs/rotation/mates.h"
#include "features/runs/rotation/orientation.h"
#include "features/runs/rotation/rim_shadows.h"
#include "features/runs/rotation/wedge_sample.h"

/* What is known of the crystal in the beam. Another one has a B and a size of its own. */
typedef struct jf_crystal_record {
    jf_decay decay;
    jf_rim_shadows shadows;
    jf_mates mates;
    jf_fading clear, inner; /* by the spots that are clear of ice, and by all of low resolution */
} jf_crystal_record;

typedef struct jf_watch {
    jf_bragg_settings rule;
    double step, degrees_a_frame; /* as it was given; its size, or a guess */
    int64_t frames_a_wedge, frames_a_slice;
    int64_t frames, last_place;
    double next_angle;            /* at which the last place ended */
    double unreadable;            /* the share of the detector, while `crystal` was measured */
    bool has_ice, has_seen_rings; /* in the whole run, and in one frame */
    jf_wedge_counts wedge;
    jf_trails trails;
    jf_census census;
    jf_continuity continuity;
    jf_orientation orientation;
    jf_crystal_record crystal;
    jf_alarms alarms;
    jf_frame_sample sample; /* of the last frame, for the lattice watch */
} jf_watch;

/* `step` is in degrees, or 0 if it is not known. */
void jf_watch_begin(jf_watch *watch, const jf_watch_limits *limits, const jf_bragg_settings *rule,
                    double step);
/* Returns the number of the frame's Bragg spots that are overloaded. */
int32_t jf_watch_add(jf_watch *watch, int64_t place, const jf_result *result);
void jf_watch_end(jf_watch *watch);

#endif
