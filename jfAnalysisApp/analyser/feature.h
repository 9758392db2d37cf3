/* A feature is everything with PVs: one constant that holds its rows and its calls, listed in
 * features/all.c. Every call is optional, and they run in the order of that list.
 *
 * The analyser allocates `self`, zeroed. It begins with the feature's jf_services, and is only that
 * if self_size is 0. Two locks guard it, and are taken in this order:
 *
 *   services.lock        held around the calls that follow a result, and for reading lists
 *   services.queue_lock  held around the calls that come before; a detector waits for it
 *
 * A row's `apply` runs on the writer's thread with neither, one write at a time, and takes `lock`
 * to change `self` or the state. Settings change only with both held and between frames, so any
 * call may read its own. */
#ifndef JF_ANALYSER_FEATURE_H
#define JF_ANALYSER_FEATURE_H

#include <pthread.h>

#include "analyser/collection.h"
#include "analyser/conditions.h"
#include "pipeline/pipeline.h"

typedef struct jf_services {
    jf_analyser *analyser;
    const jf_param_table *table;
    jf_pipeline *pipeline;
    jf_health *health;
    const void *settings; /* the feature's own */
    void *state;          /* likewise; change it with `lock` */
    /* A driver may change the geometry, scan and trusted range in these at any time: take those
     * from jf_analyser_read_config. */
    const jf_settings *shared;
    pthread_mutex_t *lock, *queue_lock;
} jf_services;

/* The status shows the problem of the highest rank, and the first of equals. One that is past
 * stands until it is cleared, and so must not hide one that lasts. */
typedef enum jf_rank {
    JF_NO_PROBLEM,
    JF_ADVICE,
    JF_PAST_WARNING,
    JF_WARNING,
    JF_PAST_ERROR,
    JF_ERROR
} jf_rank;

typedef struct jf_problem {
    jf_rank rank;
    jf_error message;
} jf_problem;

typedef struct jf_report {
    jf_problem problem;
    jf_scalars *results; /* of the frame on display; correct those that have changed since */
    const jf_result *frame;
    jf_config config;
    jf_pipeline_state pipeline;
} jf_report;

typedef struct jf_feature {
    jf_param_group rows;            /* first, so that a table of groups is a list of features */
    const jf_list_format *lists[5]; /* ends with NULL */
    size_t settings_size, results_size, state_size; /* of the structs behind its own rows */
    size_t self_size, per_frame_size;

    /* With no lock. A feature whose `start` was called is stopped, which must not wait, and
     * destroyed once the analyser's threads have ended. */
    bool (*start)(void *self, jf_error *error);
    void (*stop)(void *self);
    void (*destroy)(void *self);
    void (*between_frames)(void *self); /* on the input thread, which owns the pipeline */
    void (*drain)(void *self);          /* waits for work that outlasts the frames that are out */

    /* With queue_lock. `per_frame` starts from zeros, and goes along with a frame or with the end
     * of a collection. Only a frame that is analysed is planned. */
    void (*admit)(void *self, void *per_frame);
    void (*plan)(void *self, void *per_frame, const jf_frame *frame, jf_config *config);
    void (*lose)(void *self, uint64_t frames); /* for which there will be no result at all */

    /* With `lock`, on the output thread, in the order of the frames. They may release it to wait.
     * They also get frames that were not analysed (jf_is_analysed), or that come again (`repeat`).
     */
    void (*annotate)(void *self, void *per_frame, jf_result *result); /* before the frame leaves */
    void (*consume)(void *self, void *per_frame, const jf_result *result); /* after */
    void (*end_collection)(void *self, void *per_frame, const jf_collection_end *end);
    /* Before each frame, and on request. Returns when it is due again; a time that has passed puts
     * it ahead of the next frame. */
    double (*tick)(void *self, double now);

    /* With `lock`, on any thread. */
    void (*report)(void *self, jf_report *report);
    void (*clear_status)(void *self);
    void (*reset_counters)(void *self);
} jf_feature;

/* With no lock held. `self` is the feature that asked. */
typedef bool jf_task(void *self, void *data, jf_error *error);

typedef struct jf_queue_state {
    bool has_frames;
    double horizon; /* every frame that came before this time is out */
    jf_feed feed;
} jf_queue_state;

/* An empty message is none. */
void jf_note_problem(jf_problem *problem, jf_rank rank, const char *message);

/* The struct behind a feature's own results. */
void *jf_own_results(const jf_feature *feature, const jf_result *result);

/* Another feature's `self`. */
void *jf_find_feature(const jf_analyser *analyser, const jf_feature *feature);

/* These take queue_lock. The first display keeps to DisplayRate, and the second does not. */
void jf_ask_for_display(const jf_services *services);
void jf_ask_for_display_now(const jf_services *services);
void jf_ask_for_tick(const jf_services *services);
void jf_note_last_error(const jf_services *services, const char *message);
jf_queue_state jf_read_queue(const jf_services *services);
jf_place_rules jf_read_place_rules(const jf_services *services);

/* With queue_lock: what a result that is made now would be recorded with. */
void jf_take_conditions(const jf_services *services, const jf_experiment *experiment,
                        jf_conditions *conditions);

/* With no lock: runs the task on the input thread, and waits for it. */
bool jf_run_between_frames(const jf_services *services, jf_task *task, void *data, jf_error *error);

/* For a setting's `apply`: the set-up that takes the present one's place if the write succeeds. */
jf_setup *jf_draft_setup(const jf_services *services);

/* The `apply` of the commands that act on the analyser itself. */
jf_apply jf_clear_status, jf_reset_counters, jf_restart_scan;

/* The layout of a table of features. */
const jf_feature *jf_feature_at(const jf_param_table *table, size_t index);
size_t jf_feature_of(const jf_param_table *table, const jf_param *row);
size_t jf_own_size(const jf_feature *feature, jf_role role);
size_t jf_own_offset(const jf_param_table *table, size_t feature, jf_role role);

static inline void *jf_own_state(const void *self)
{
    return ((const jf_services *)self)->state;
}

static inline const void *jf_own_settings(const void *self)
{
    return ((const jf_services *)self)->settings;
}

static inline size_t jf_aligned(size_t bytes)
{
    return (bytes + sizeof(double) - 1) / sizeof(double) * sizeof(double);
}

#define JF_ROWS(title, array) .rows = {title, array, JF_COUNT(array)}

#endif
