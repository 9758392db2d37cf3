/* Gathering: the results of several workers, and the analyser's own, join in the order of their
 * frames and feed one run. Each worker has a link, with a thread that fetches its results; the
 * output thread takes them from the links. docs/cluster.md describes it for users. */
#ifndef JF_FEATURES_CLUSTER_GATHER_H
#define JF_FEATURES_CLUSTER_GATHER_H

#include "base/worker.h"
#include "features/cluster/gather_stream.h"
#include "features/cluster/wire.h"
#include "features/recorder/recording.h"
#include "features/runs/runs.h"

enum { JF_MOST_WORKERS = 32, JF_WORKER_NAME_SIZE = 128, JF_MOST_PENDING_BYTES = 256 << 20 };

typedef struct jf_gather_settings {
    char workers[JF_TEXT_SIZE], file[JF_TEXT_SIZE];
    double wait, fold_period;
} jf_gather_settings;

typedef struct jf_gather_state {
    char message[JF_TEXT_SIZE];
    int32_t workers_up;
    double frames, dropped, missing, repeated, folded_frames;
    jf_recording_state file;
} jf_gather_state;

typedef struct jf_gather jf_gather;
typedef struct jf_outbox jf_outbox;

typedef struct jf_worker_names {
    char prefixes[JF_MOST_WORKERS][JF_WORKER_NAME_SIZE];
    size_t count;
} jf_worker_names;

/* Under the features' lock from `stopping` on. Times are on this machine's clock. */
typedef struct jf_worker_link {
    jf_gather *gather;
    char prefix[JF_WORKER_NAME_SIZE];
    jf_connection *connection;
    pthread_t thread;
    double since; /* frames that came earlier are not wanted */

    bool stopping;
    bool is_up;
    bool sends_stills; /* it has answered a question that asked for their whole reflections */
    bool is_alias;     /* of this analyser or of another link, so it brings nothing */
    uint64_t instance;
    jf_error problem;
    double horizon;       /* every frame that came to the worker before it has reached the link */
    double awaited_until; /* while it is down, since one lost reply is not yet a lost worker */
    double settings[JF_MOST_COMPARED_SETTINGS];
    jf_remote_result *first, *last;
    int32_t mask_version;
} jf_worker_link;

typedef struct jf_defect_fold {
    pthread_t thread;
    bool is_running;           /* the writer's */
    pthread_mutex_t pulling;   /* one fetch of the sums at a time; taken before the other locks */
    jf_connection *connection; /* in use, so that it can be interrupted */
    bool has_news;             /* frames have been gathered since the last fold */
    double last_fold, folded_frames;
    jf_error problem;
} jf_defect_fold;

/* Workers number their versions apart, so a gatherer counts the changes itself. */
typedef struct jf_gathered_conditions {
    jf_settings_copy *settings;
    int32_t own_version; /* of the gatherer's copy that those were made from */
    double own[JF_MOST_COMPARED_SETTINGS], workers[JF_MOST_COMPARED_SETTINGS];
    int32_t settings_version, model_version, own_model_version;
    jf_geometry geometry;
    double step;
} jf_gathered_conditions;

/* The feature's `self`. Only a writer changes the list of links, with both locks. */
struct jf_gather {
    jf_services services;
    jf_runs *runs;
    uint64_t instance;
    const jf_network *network;
    const jf_param *compared[JF_MOST_COMPARED_SETTINGS + 1]; /* workers must agree; NULL ends it */
    jf_outbox *outbox;                                       /* if the host serves gatherers */
    pthread_cond_t wake; /* for the links' and the fold's threads */
    bool is_stopping;
    bool is_arming, will_need_stills; /* the second is of the run that is being armed */

    jf_worker_link own, *links[JF_MOST_WORKERS];
    size_t link_count;
    size_t pending_bytes;
    double last_count;

    jf_gathered_stream *stream;
    jf_collections collections;
    double began; /* when the first frame came of the acquisition that the workers last named */
    jf_recording file;
    jf_gathered_conditions conditions;
    jf_defect_fold fold;
};

/* gather.c, with no lock. */
bool jf_parse_worker_names(const char *text, jf_worker_names *names, jf_error *error);
bool jf_gather_from(jf_gather *gather, const jf_worker_names *names, jf_error *error);

/* worker_link.c, with no lock. */
jf_connection *jf_open_worker(const jf_network *network, const char *prefix, jf_error *error);
jf_worker_link *jf_worker_link_start(jf_gather *gather, const char *prefix, jf_error *error);
void jf_worker_link_stop(jf_worker_link *link);
/* A call of jf_remote_frames. */
void jf_tell_workers(void *self, bool needs_stills);
/* With the features' lock. It takes over a chain of results. */
void jf_worker_link_append(jf_gather *gather, jf_worker_link *link, jf_remote_result *first);

/* gather_order.c: the feature's `tick`, and two calls of jf_remote_frames. */
double jf_gather_count_next(void *self, double now);
double jf_gather_horizon(void *self);
void jf_gather_settle(void *self);

/* gathered_conditions.c, with the features' lock. `compared` are the worker's settings, or NULL for
 * the gatherer's own frame. */
void jf_find_compared_settings(jf_gather *gather);
void jf_read_compared_settings(const jf_gather *gather, double *values);
void jf_record_gathered(jf_gather *gather, const double *compared, const jf_result *gathered);

/* defect_fold.c, for a writer. */
bool jf_defect_fold_start(jf_gather *gather, jf_error *error);
jf_apply jf_gather_fold;

/* outbox.c. Adding, and asking what to add, need the features' lock. It takes the result over; NULL
 * stands for one that was not made. Answering needs no lock. */
jf_outbox *jf_outbox_create(jf_error *error);
void jf_outbox_destroy(jf_outbox *outbox); /* takes NULL */
bool jf_outbox_takes_stills(const jf_outbox *outbox);
void jf_outbox_add(jf_outbox *outbox, jf_remote_result *remote);
bool jf_outbox_answer(jf_gather *gather, jf_bytes request, jf_buffer *buffer, jf_bytes *reply,
                      jf_error *error);

/* gather_status.c: calls of the feature. */
void jf_gather_report(void *self, jf_report *report);
void jf_gather_acknowledge(void *self);
void jf_gather_reset_counters(void *self);

static inline const jf_gather_settings *jf_gather_settings_of(const jf_gather *gather)
{
    return gather->services.settings;
}

static inline bool jf_is_gathering(const jf_gather *gather)
{
    return gather->link_count > 0;
}

#endif
