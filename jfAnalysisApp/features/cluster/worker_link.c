/* Fetches one worker's results. Each question names the first result that is wanted, so a broken
 * connection loses none that the worker still has. */
#include <stdlib.h>
#include <string.h>

#include "analyser/inside.h"

static const double answer_seconds = 5, retry_seconds = 0.25;
/* How long after its last reply a worker is still waited for, and how often it is asked meanwhile.
 */
static const double grace_seconds = 1, quick_retry_seconds = 0.02;
/* At high rates a reply then brings several results, which spares both machines. */
static const double least_seconds_a_call = 0.001;
static const double most_clock_drift = 1e-3;

/* The thread's own. */
typedef struct fetcher {
    jf_worker_link *lane;
    jf_request request;
    bool is_connected;
    double clock_offset, offset_time; /* added to the worker's times */
} fetcher;

void jf_worker_link_append(jf_gather *gather, jf_worker_link *lane, jf_remote_result *first)
{
    for (jf_remote_result *parcel = first; parcel; parcel = parcel->next) {
        *(lane->last ? &lane->last->next : &lane->first) = parcel;
        lane->last = parcel;
        gather->pending_bytes += parcel->bytes;
    }
}

/* The quickest reply tells the offset best. */
static void follow_clock(fetcher *own, const jf_results_reply *head)
{
    const double now = jf_now(), offset = now - head->now;
    const double drifted = own->clock_offset + most_clock_drift * (now - own->offset_time);
    own->clock_offset = head->instance == own->request.source ? fmin(offset, drifted) : offset;
    own->offset_time = now;
}

static bool read_reply(fetcher *own, jf_bytes reply, jf_results_reply *head,
                       jf_remote_result **parcels, jf_error *error)
{
    if (!jf_bytes_take(&reply, head, sizeof *head, error))
        return false;
    if (!isfinite(head->now) || !isfinite(head->horizon))
        return jf_fail(error, "the message is damaged");
    follow_clock(own, head);
    for (uint64_t i = 0; i < head->count; i++, parcels = &(*parcels)->next) {
        if (!(*parcels = jf_remote_result_take(&reply, error)))
            return false;
        (*parcels)->digest.arrived =
            fmin((*parcels)->digest.arrived + own->clock_offset, own->offset_time);
    }
    return true;
}

static bool is_alias(const jf_gather *gather, const jf_worker_link *lane)
{
    for (size_t i = 0; i < gather->lane_count; i++) {
        const jf_worker_link *other = gather->lanes[i];
        if (other != lane && other->is_up && !other->is_alias && other->instance == lane->instance)
            return true;
    }
    return lane->instance == gather->instance;
}

/* With the lock. Gives back the parcels that are not wanted. */
static jf_remote_result *accept_reply(fetcher *own, const jf_results_reply *head,
                                      jf_remote_result *parcels)
{
    jf_worker_link *lane = own->lane;
    jf_gather *gather = &lane->analyser->gather;
    if (!lane->is_up || memcmp((const void *)lane->settings, (const void *)head->settings,
                               sizeof lane->settings) != 0)
        jf_request_display(lane->analyser);
    own->request.source = lane->instance = head->instance;
    own->request.from = head->next;
    lane->is_up = true;
    lane->awaited_until = jf_now() + grace_seconds;
    lane->is_alias = is_alias(gather, lane);
    lane->horizon = head->horizon + own->clock_offset;
    memcpy(lane->settings, head->settings, sizeof lane->settings);
    if (lane->is_alias)
        return parcels;
    jf_worker_link_append(gather, lane, parcels);
    return NULL;
}

static void note_failure(jf_worker_link *lane, const jf_error *error)
{
    if (lane->is_up || strcmp(lane->problem.text, error->text) != 0)
        jf_request_display(lane->analyser);
    lane->is_up = false;
    lane->problem = *error;
}

/* Called and left with the lock held. */
static bool fetch(fetcher *own)
{
    jf_worker_link *lane = own->lane;
    jf_analyser *analyser = lane->analyser;
    const jf_network *network = analyser->gather.network;
    jf_results_reply head;
    jf_remote_result *parcels = NULL;
    jf_bytes reply;
    jf_error error;
    pthread_mutex_unlock(&analyser->lock);
    own->request.oldest = jf_now() - lane->since;
    const bool ok = network->call(lane->link, (jf_bytes){&own->request, sizeof own->request},
                                  answer_seconds, &reply, &error) &&
                    read_reply(own, reply, &head, &parcels, &error);
    pthread_mutex_lock(&analyser->lock);
    /* Connecting takes time, by which the worker would misjudge how old a result may be. */
    const bool is_greeting = !own->is_connected && own->request.source == 0;
    own->is_connected = ok;
    if (!ok)
        note_failure(lane, &error);
    else if (!is_greeting)
        parcels = accept_reply(own, &head, parcels);
    jf_remote_results_free(parcels);
    pthread_cond_signal(&analyser->output_work);
    return ok && !lane->is_alias;
}

static double pause_after_failure(const jf_worker_link *lane)
{
    return !lane->is_up && jf_now() < lane->awaited_until ? quick_retry_seconds : retry_seconds;
}

static void *fetch_until_stopped(void *argument)
{
    jf_worker_link *lane = argument;
    jf_analyser *analyser = lane->analyser;
    jf_gather *gather = &analyser->gather;
    fetcher own = {lane, .request = {jf_wire_layout(), JF_ASK_RESULTS, .asker = gather->instance}};
    pthread_mutex_lock(&analyser->lock);
    while (!lane->stopping) {
        const double start = jf_now();
        const bool is_flowing = gather->pending_bytes < JF_MOST_PENDING_BYTES && fetch(&own);
        const double next = start + (is_flowing ? least_seconds_a_call : pause_after_failure(lane));
        while (!lane->stopping && jf_now() < next)
            jf_wait_until(analyser, &gather->wake, next);
    }
    pthread_mutex_unlock(&analyser->lock);
    return NULL;
}

jf_worker_link *jf_worker_link_start(jf_analyser *analyser, const char *prefix, jf_error *error)
{
    const jf_network *network = analyser->gather.network;
    jf_worker_link *lane = jf_allocate(1, sizeof *lane, error);
    if (!lane)
        return NULL;
    lane->analyser = analyser;
    lane->since = jf_now();
    snprintf(lane->prefix, sizeof lane->prefix, "%s", prefix);
    jf_error_set(&lane->problem, "it has not been found yet");
    lane->link = jf_open_worker(network, prefix, error);
    if (lane->link && jf_thread_start(&lane->thread, "jfGather", fetch_until_stopped, lane, error))
        return lane;
    if (lane->link)
        network->close(lane->link);
    free(lane);
    return NULL;
}

void jf_worker_link_stop(jf_worker_link *lane)
{
    jf_analyser *analyser = lane->analyser;
    jf_gather *gather = &analyser->gather;
    pthread_mutex_lock(&analyser->lock);
    lane->stopping = true;
    pthread_cond_broadcast(&gather->wake);
    pthread_mutex_unlock(&analyser->lock);
    gather->network->interrupt(lane->link);
    pthread_join(lane->thread, NULL);
    gather->network->close(lane->link);
    pthread_mutex_lock(&analyser->lock);
    for (const jf_remote_result *parcel = lane->first; parcel; parcel = parcel->next)
        gather->pending_bytes -= parcel->bytes;
    pthread_mutex_unlock(&analyser->lock);
    jf_remote_results_free(lane->first);
    free(lane);
}
