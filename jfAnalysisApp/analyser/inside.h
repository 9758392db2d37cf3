/* Inside the analyser. Frames wait in one queue, in the order in which they came. The input thread
 * hands them to the pipeline, and between frames runs whatever else needs the pipeline. The output
 * thread takes them off the front, and hands their results to the features and the host. */
#ifndef JF_ANALYSER_INSIDE_H
#define JF_ANALYSER_INSIDE_H

#include <stdatomic.h>

#include "analyser/analyser.h"
#include "analyser/shown_frame.h"
#include "analyser/status.h"

typedef enum jf_entry_state {
    JF_WAITING,
    JF_TAKEN, /* by the input thread */
    JF_IN_FLIGHT,
    JF_DROPPED,
    JF_SKIPPED,
    JF_OVERDUE,     /* counted already; turned away as soon as it has been passed on */
    JF_TURNED_AWAY, /* counted as dropped already; it keeps a place in the record, but no pixels */
    JF_ENDING       /* no frame, but the end of a collection */
} jf_entry_state;

typedef struct jf_entry {
    struct jf_entry *next;
    jf_entry_state state;
    jf_frame frame;
    jf_frame_place place;
    jf_experiment experiment;
    jf_conditions conditions;
    jf_collection_end end;
    jf_acquisition_end ended;
    double arrived;
    bool hurried;      /* it was offered, by a caller that does not wait */
    bool is_passed_on; /* ahead of its result, which is therefore not used */
    int32_t settings_version;
    unsigned families;                /* of the lists that its settings make */
    alignas(double) char per_frame[]; /* each feature's in turn */
} jf_entry;

typedef struct jf_plugged_feature {
    const jf_feature *calls;
    void *self;
    size_t per_frame_offset;
} jf_plugged_feature;

typedef struct jf_between_frames_task {
    jf_task *run;
    void *self, *data;
    jf_error *error;
    bool ok;
} jf_between_frames_task;

typedef struct jf_readbacks {
    jf_state state;
    jf_scalars results; /* the latest frame's, as the features have corrected them */
    /* The snapshot's frame is left alone while the other is written. */
    jf_shown_frame frames[2], *latest, *posted;
} jf_readbacks;

typedef struct jf_display {
    jf_poster *post; /* or NULL; with it come a thread and a snapshot */
    pthread_t thread;
    jf_snapshot *snapshot;

    bool is_due;
    uint64_t asked, answered;     /* requests that do not wait for DisplayRate */
    double last_call, last_whole; /* a whole one has the last analysed frame */
    bool skipped_frame;           /* that frame was not copied */
    double last_analysed;
    double last_entry, busy_since;       /* the second is infinite between entries */
    uint64_t awaited, copied, displayed; /* entries: by a drain; in the snapshot; at the host */
} jf_display;

/* The locks are taken in their order here. No call to the host is made under the last two. */
struct jf_analyser {
    jf_host host;
    const jf_param_table *table;
    jf_pipeline *pipeline;
    jf_health *health; /* the pipeline's */
    pthread_t input_thread, output_thread;
    bool has_input_thread, has_output_thread;
    atomic_bool input_called; /* set with every signal of input_work, for polling */

    pthread_mutex_t writing; /* one write at a time */
    jf_setup draft;

    pthread_mutex_t feature_lock; /* for the features' `self` too */
    jf_readbacks readbacks;

    pthread_mutex_t lock; /* for the rest. A detector waits for it, so it is held briefly */
    pthread_cond_t input_work, output_work, display_work, progress;
    bool stopping, output_called, has_output_ended;
    jf_setup setup; /* changed with all locks held, save what the driver says */
    jf_status status;
    jf_display display;
    jf_collections collections;
    jf_condition_keeper conditions;
    jf_feed feed;
    int32_t scan_restarts; /* by command */
    jf_between_frames_task *task;

    jf_entry *first, *last, *first_waiting;
    jf_entry *first_to_pass; /* the oldest that the host has not passed on */
    bool is_passing;         /* some thread is handing frames to the host */
    int passers;             /* threads that do so, or wait to */
    int waiting, overdue, queue_size;
    int unfinished;               /* entries that wait for analysis or are in it */
    double held_bytes;            /* the entries' jf_idle_bytes */
    double all_bytes, most_bytes; /* in all entries */
    uint64_t taken, finished;     /* entries */

    size_t per_frame_size, feature_count; /* fixed before the threads start */
    jf_plugged_feature features[];
};

/* Those that have the call. */
#define JF_FOR_EACH_FEATURE(analyser, each, call)                                                  \
    for (const jf_plugged_feature *each = (analyser)->features; /* NOLINT: it is a declaration */  \
         (each) < (analyser)->features + (analyser)->feature_count; (each)++)                      \
        if ((each)->calls->call)

static inline void *jf_per_frame(jf_entry *entry, const jf_plugged_feature *feature)
{
    return entry->per_frame + feature->per_frame_offset;
}

static inline void *jf_owner_of(const jf_analyser *analyser, const jf_param *row)
{
    return analyser->features[jf_feature_of(analyser->table, row)].self;
}

static inline bool jf_holds_frame(const jf_entry *entry)
{
    return entry->state != JF_TURNED_AWAY && entry->state != JF_ENDING;
}

/* What counts towards HoldMemory. An image's further thresholds only go along with it. */
static inline double jf_idle_bytes(const jf_entry *entry)
{
    const bool is_idle = entry->state == JF_DROPPED || entry->state == JF_SKIPPED;
    return is_idle && !entry->place.is_further_threshold ? jf_held_bytes(&entry->frame) : 0;
}

void *jf_input_thread(void *argument);
void *jf_output_thread(void *argument);
/* With no lock held, or only `writing`. */
bool jf_run_task(jf_analyser *analyser, jf_between_frames_task task);

/* snapshot.c and readbacks.c. The last three need feature_lock. */
jf_snapshot *jf_snapshot_create(const jf_param_table *table, jf_error *error);
void jf_snapshot_destroy(jf_snapshot *snapshot);
jf_severity jf_read_row(const jf_param_table *table, const jf_param *row,
                        const jf_settings *settings, const jf_scalars *results,
                        const jf_state *state, jf_value *value);
void jf_snapshot_take(jf_snapshot *snapshot, jf_analyser *analyser, double horizon);
void jf_show_frame(jf_analyser *analyser, const jf_result *result);
void jf_refresh_readbacks(jf_analyser *analyser);

/* The rest need `lock` held. signals.c; the last returns the request's number. */
void jf_await_entries(jf_analyser *analyser, uint64_t count);
void jf_call_input(jf_analyser *analyser);
void jf_call_output(jf_analyser *analyser);
void jf_call_display(jf_analyser *analyser);
void jf_request_display(jf_analyser *analyser);
uint64_t jf_request_display_now(jf_analyser *analyser);

/* display.c, for the output thread: before an analysed frame is finished; before any entry is
 * begun; and after it. */
bool jf_display_wants_frame(jf_analyser *analyser, double now);
bool jf_display_holds_output(const jf_analyser *analyser);
void jf_display_note_entry(jf_analyser *analyser);
/* For the thread that displays. They release `lock` for a while. The first returns the time at
 * which to call it again. */
double jf_display_when_due(jf_analyser *analyser);
void jf_display_last(jf_analyser *analyser);

/* queue.c */
jf_place_rules jf_rules_in_force(const jf_analyser *analyser);
jf_entry *jf_take_waiting(jf_analyser *analyser, jf_entry_state state);
/* Between these, no other thread hands frames to the host. */
void jf_begin_passing(jf_analyser *analyser);
void jf_end_passing(jf_analyser *analyser);
/* Between those: passes `first_to_pass` on unanalysed. It releases `lock` for a while. */
void jf_pass_on_oldest(jf_analyser *analyser);
/* Adds to a result what the entry knows; it needs no lock. */
void jf_describe_entry(const jf_analyser *analyser, const jf_entry *entry, unsigned families,
                       jf_result *result);
/* The result of an entry that is not analysed. */
void jf_describe_unanalysed(const jf_analyser *analyser, const jf_entry *entry, jf_result *result);
/* Whether memory is so short that those in analysis may soon be passed on without it. */
bool jf_may_give_up_frames(const jf_analyser *analyser);
/* Gives up the analysis of the oldest waiting frame. */
void jf_drop_oldest(jf_analyser *analyser);

#endif
