/* Gathering: the results of several workers, and the analyser's own, join in the order of their
 * frames and feed one run. Each worker has a lane, with a thread that fetches its results; the
 * output thread takes them from the lanes. docs/cluster.md describes it for users. */
#ifndef JF_FEATURES_CLUSTER_GATHER_H
#define JF_FEATURES_CLUSTER_GATHER_H

#include "analyser/collection.h"
#include "base/worker.h"
#include "features/cluster/gather_stream.h"
#include "features/cluster/wire.h"
#include "features/recorder/recorder.h"

enum { JF_MOST_WORKERS = 32, JF_WORKER_NAME_SIZE = 128, JF_MOST_PENDING_BYTES = 256 << 20 };

typedef struct jf_worker_names {
    char prefixes[JF_MOST_WORKERS][JF_WORKER_NAME_SIZE];
    size_t count;
} jf_worker_names;

/* Under the analyser's lock from `stopping` on. Times are on this machine's clock. */
typedef struct jf_worker_link {
    jf_analyser *analyser;
    char prefix[JF_WORKER_NAME_SIZE];
    jf_link *link;
    pthread_t thread;
    double since; /* frames that came earlier are not wanted */

    bool stopping;
    bool is_up;
    bool is_alias; /* of this analyser or of another lane, so it brings nothing */
    uint64_t instance;
    jf_error problem;
    double horizon;       /* every frame that came to the worker before it has reached the lane */
    double awaited_until; /* while it is down, since one lost reply is not yet a lost worker */
    double settings[JF_MOST_COMPARED_SETTINGS];
    jf_remote_result *first, *last;
    int32_t mask_version;
} jf_worker_link;

typedef struct jf_folder {
    pthread_t thread;
    bool is_running;         /* under `writing`, until the analyser ends */
    pthread_mutex_t pulling; /* one fetch of the sums at a time; taken after `writing` */
    bool stopping;
    jf_link *link; /* in use, so that it can be interrupted */
    bool has_news; /* frames have been gathered since the last fold */
    double last_fold;
    jf_error problem;
} jf_folder;

/* Under the analyser's lock. The list of lanes is changed with `writing` too. */
typedef struct jf_gather {
    uint64_t instance;
    const jf_network *network;
    jf_stamp_reader *read_stamp; /* NULL for the frame's own time_stamp */
    jf_feed feed;
    pthread_cond_t wake; /* for the lanes' and the folder's threads */
    jf_worker_link own, *lanes[JF_MOST_WORKERS];
    size_t lane_count;
    size_t pending_bytes;
    double taken_arrival; /* of the frame that the output thread is counting; 0 for none */
    double last_count;
    jf_gathered_stream *stream;
    jf_collections collections;
    double began; /* when the first frame came of the acquisition that the workers last named */
    jf_recorder *recorder; /* changed only with all the analyser's locks held */
    jf_folder folder;
} jf_gather;

/* gather.c. The analyser is stopped without `writing`, and freed after its threads have ended. */
void jf_gather_init(jf_gather *gather);
void jf_gather_stop(jf_analyser *analyser);
void jf_gather_free(jf_gather *gather);
/* With `writing` held. It does nothing for a setting other than GatherWorkers and GatherFile. */
bool jf_gather_apply(jf_analyser *analyser, const jf_param *param, const char *text,
                     jf_error *error);
bool jf_parse_worker_names(const char *text, jf_worker_names *names, jf_error *error);
jf_link *jf_open_worker(const jf_network *network, const char *prefix, jf_error *error);
void jf_read_compared_settings(const jf_analyser *analyser, double *values);

/* gather_lane.c, with `lock` not held. */
jf_worker_link *jf_worker_link_start(jf_analyser *analyser, const char *prefix, jf_error *error);
void jf_worker_link_stop(jf_worker_link *lane);
/* With `lock`. It takes over a chain of parcels. */
void jf_worker_link_append(jf_gather *gather, jf_worker_link *lane, jf_remote_result *first);

/* gather_order.c, with `lock` held. Counting is for the output thread, and releases the lock for
 * a while; it gives false if no result is due. */
bool jf_gather_count_next(jf_analyser *analyser);
double jf_gather_deadline(const jf_analyser *analyser);
/* Every frame that came before this time is out: of those that came here; and of all. */
double jf_own_horizon(const jf_analyser *analyser);
double jf_gather_horizon(const jf_analyser *analyser);
/* Without `lock`: waits until the frames that have left the detector by now are counted. */
void jf_gather_settle(jf_analyser *analyser);

/* gather_fold.c, with `writing` held. */
bool jf_folder_start(jf_analyser *analyser, jf_error *error);
bool jf_gather_fold(jf_analyser *analyser, jf_error *error);

/* gather_status.c, with `lock` held. */
void jf_gather_describe(jf_analyser *analyser);
void jf_gather_forgive(jf_gather *gather);
void jf_gather_reset_counters(jf_gather *gather);

static inline bool jf_is_gathering(const jf_gather *gather)
{
    return gather->lane_count > 0;
}

#endif
