/* One run, from arming to its answer. It has no lock, thread or clock of its own: times are the
 * caller's, in seconds.
 *
 *   jf_run_count(run, result, now);           as each frame's result is out
 *   jf_run_end_collection(run, end, now);     where the source tells of it
 *   jf_run_end_by(run, cause);                at jf_run_deadline, or on command */
#ifndef JF_FEATURES_RUNS_RUN_H
#define JF_FEATURES_RUNS_RUN_H

#include "features/runs/frame_tally.h"
#include "features/runs/run_places.h"
#include "features/runs/run_state.h"
#include "features/runs/sparse_hits.h"

enum { JF_MOST_CONSUMERS = 8 };

typedef enum jf_run_mode { JF_RUN_SERIAL, JF_RUN_GRID, JF_RUN_ROTATION } jf_run_mode;

typedef struct jf_run_settings {
    int32_t mode; /* jf_run_mode */
    int32_t frames;
    double timeout, late_timeout;
} jf_run_settings;

/* A consumer may change the last two as it joins. */
typedef struct jf_run_plan {
    jf_run_settings settings;
    jf_bragg_settings rule;
    char place_attribute[JF_TEXT_SIZE];
    jf_run_shape shape;
    bool has_one_width; /* a frame of another is a test shot, or begins the run again */
} jf_run_plan;

/* What makes something of a run's frames, local and gathered alike. All that join a run work at
 * once. Each has its own `work` for that run, which the run frees with free(). */
typedef struct jf_consumer_calls {
    /* Leaves `work` NULL to take no part. False refuses the run. */
    bool (*join)(const void *self, jf_run_plan *plan, void **work, jf_error *error);
    /* May be NULL. Before the first frame, and again after a false start.
     * `width` is in degrees, or 0. */
    void (*begin)(void *work, double width);
    /* Once for a place, and again only if a frame that was not judged is judged after all. */
    void (*add)(void *work, int64_t place, jf_frame_outcome outcome, const jf_result *result);
    /* May be NULL. An answer that is not final may be asked for again. `doubt` says why the places
     * may be wrong, or is empty. */
    void (*end)(void *work, bool is_final, const char *doubt);
} jf_consumer_calls;

typedef struct jf_consumer {
    const jf_consumer_calls *calls;
    const void *self;
    void *work;                /* for the latest run, or NULL */
    uint64_t changes, answers; /* go up with every call; and with `begin` and `end` */
    /* For one that counts hits to set: a hit that was added has proved to be a blank. */
    void (*take_back)(void *work, const jf_sparse_hit *hit);
    /* For one whose work outlasts its run to set: whether RunWait must still wait. */
    bool (*is_busy)(const void *self);
    /* For one that uses whole reflections to set: whether the frames must now give them, whatever
     * IntegrateEnable and IndexMode say. Workers are then asked for their stills'. With either
     * lock. */
    bool (*needs_reflections)(const void *self);
} jf_consumer;

/* What a run will make of a frame. One that is its own may yet find no place. */
typedef enum jf_prospect { JF_NOT_OF_RUN, JF_GOES_ON, JF_STARTS_AGAIN } jf_prospect;

typedef struct jf_run jf_run;

/* `consumers` ends with one that has no calls. They keep the run before until this one starts. */
jf_run *jf_run_create(const jf_run_plan *plan, jf_consumer *consumers, jf_error *error);
void jf_run_start(jf_run *run);
void jf_run_destroy(jf_run *run);

/* The run may be NULL. */
bool jf_run_is_active(const jf_run *run);
/* Of the frame that is counted next. The run may be NULL. */
jf_prospect jf_run_foresee(const jf_run *run, const jf_result *result);
/* These are true if that gave an answer, which should be displayed at once. A grid that has ended
 * takes its answer back if its frames go on coming. */
bool jf_run_count(jf_run *run, const jf_result *result, double now);
bool jf_run_end_collection(jf_run *run, const jf_collection_end *end, double now);
/* When it ends unless a frame comes first; infinite if never. The run may be NULL. */
double jf_run_deadline(const jf_run *run);
void jf_run_end_by(jf_run *run, jf_run_end cause);

/* All but its number, its answer's time and `busy`. The run may be NULL. */
void jf_run_read_state(const jf_run *run, jf_run_state *state);

#endif
