/* Turns what the rotation watch measures into alarms, and into words. */
#ifndef JF_FEATURES_RUNS_ROTATION_ALARMS_H
#define JF_FEATURES_RUNS_ROTATION_ALARMS_H

#include "features/runs/rotation/census.h"
#include "features/runs/rotation/decay.h"
#include "features/runs/rotation/fading.h"

typedef struct jf_watch_limits {
    double wedge, decay, slip;
    double drift, half_turn, overload; /* per cent */
} jf_watch_limits;

/* By rising knowledge of what has happened. */
typedef enum jf_movement { JF_STEADY, JF_MOVED, JF_SLIPPED, JF_CHANGED } jf_movement;

typedef struct jf_watch_state {
    int32_t is_blank, decays, drifts, overloads;
    int32_t movement; /* jf_movement */
    char message[JF_TEXT_SIZE];
    double b_rise, slip;
} jf_watch_state;

/* In the order of the message. The last four are no alarms. */
typedef enum jf_topic {
    JF_OF_DIFFRACTION,
    JF_OF_DECAY,
    JF_OF_DRIFT,
    JF_OF_MOVEMENT,
    JF_OF_OVERLOADS,
    JF_OF_LATE_START,
    JF_OF_WEAK_STRETCH,
    JF_OF_LIKELY_DECAY,
    JF_OF_DOUBTED_TURN,
    JF_TOPICS
} jf_topic;

/* The lowest point of a fall of the intensity that is no alarm. */
typedef struct jf_fall {
    double share; /* per cent; 0 if there is none */
    int64_t place;
} jf_fall;

/* Start from zeros, with the limits. */
typedef struct jf_alarms {
    jf_watch_limits limits;
    bool knows_angles, has_geometry;
    jf_diffraction verdict;
    jf_fall fall, deepest; /* the one that is going on; of those that have ended */
    jf_watch_state state;
    char sentences[JF_TOPICS][JF_TEXT_SIZE / 4];
} jf_alarms;

typedef struct jf_wedge_counts {
    double frames, spots, overloads;
} jf_wedge_counts;

typedef struct jf_fade {
    const jf_fading *fading;
    double angle, b_rise; /* so far */
} jf_fade;

void jf_judge_diffraction(jf_alarms *alarms, int64_t place, jf_diffraction verdict);
void jf_judge_decay(jf_alarms *alarms, int64_t place, const jf_decay *decay);
void jf_judge_fade(jf_alarms *alarms, int64_t place, const jf_fade *fade);
/* `turn` is as jf_orientation_follow gives it. */
void jf_judge_movement(jf_alarms *alarms, int64_t place, bool has_jumped, double turn);
/* For a turn that a wrong axis would give too; 0 once there is none. */
void jf_note_doubted_turn(jf_alarms *alarms, int64_t place, double turn);
/* Takes over another's verdict on movement, if that says more. */
void jf_adopt_movement(jf_alarms *alarms, const jf_alarms *other);
void jf_judge_overloads(jf_alarms *alarms, int64_t place, jf_wedge_counts wedge);

void jf_alarms_read(const jf_alarms *alarms, jf_watch_state *state);

#endif
