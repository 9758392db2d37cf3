/* What other features use of runs: consumers, and a source of frames from elsewhere. */
#ifndef JF_FEATURES_RUNS_RUNS_H
#define JF_FEATURES_RUNS_RUNS_H

#include "analyser/feature.h"
#include "features/runs/run.h"

typedef struct jf_runs jf_runs;

/* Results that come by another way than the analyser's queue. */
typedef struct jf_remote_frames {
    void *self;
    double (*horizon)(void *self);   /* as in jf_queue_state, of all; with the features' lock */
    void (*note_arming)(void *self); /* likewise */
    /* Before a run is armed, with no lock: has the workers told whether it needs their stills. */
    void (*prepare)(void *self, bool needs_stills);
    void (*await)(void *self); /* those that have left the detector; with no lock */
} jf_remote_frames;

/* For a feature's `start`. The consumer's calls get that feature's `self`. */
bool jf_add_consumer(const void *self, const jf_consumer_calls *calls, jf_error *error);
/* The one that was added with those calls. */
jf_consumer *jf_consumer_of(const void *self, const jf_consumer_calls *calls);
jf_runs *jf_runs_use_remote_frames(const jf_services *services, jf_remote_frames remote);

/* The rest need the features' lock. The first also needs queue_lock: from now on the analyser's own
 * frames reach the run as remote ones do, or no longer. */
void jf_runs_take_only_remote(jf_runs *runs, bool only_remote);
/* This analyser's rule tells hits from blanks, whatever the result says, since it is the run's. */
void jf_runs_classify(jf_runs *runs, jf_result *result);
void jf_runs_count_remote(jf_runs *runs, const jf_result *result);
bool jf_runs_are_active(const jf_runs *runs);
bool jf_runs_await_first_frame(const jf_runs *runs);
/* Whether the present run needs the whole reflections of stills. */
bool jf_runs_need_stills(const jf_runs *runs);
/* With queue_lock too: until that time, frames give those for a gatherer's run. */
void jf_runs_serve_stills(jf_runs *runs, double until);
/* These are for a consumer's feature, whose `self` they take. The first is for its `annotate`. */
jf_prospect jf_runs_foresee(const void *self, const jf_result *result);
bool jf_runs_are_gathered(const void *self);
/* Whether any consumer does; and what that makes of the settings of a run's frame. */
bool jf_runs_need_reflections(const void *self);
void jf_imply_reflections(jf_config *config, bool is_still);
/* For a `destroy`: ends the run as RunStop would. */
void jf_runs_stop_at_exit(const void *self);
/* Its `is_busy` may have become false. */
void jf_runs_note_progress(const void *self);

#endif
