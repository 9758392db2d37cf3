/* Fetches one worker's results. Each question names the first result that is wanted, so a broken
 * connection loses none that the worker still has. */
#include <stdlib.h>
#include <string.h>

#include "features/cluster/gather.h"

static const double answer_seconds = 5, retry_seconds = 0.25;
/* How long after its last reply a worker is still waited for, and how often it is asked meanwhile.
 */
static const double grace_seconds = 1, quick_retry_seconds = 0.02;
/* At high rates a reply then brings several results, which spares both machines. */
static const double least_seconds_a_call = 0.001;
static const double most_clock_drift = 1e-3;

/* The thread's own. */
typedef struct fetcher {
    jf_worker_link *link;
    jf_request request;
    bool is_connected;
    double clock_offset, offset_time; /* added to the worker's times */
} fetcher;

void jf_worker_link_append(jf_gather *gather, jf_worker_link *link, jf_remote_result *first)
{
    for (jf_remote_result *remote = first; remote; remote = remote->next) {
        *(link->last ? &link->last->next : &link->first) = remote;
        link->last = remote;
        gather->pending_bytes += remote->bytes;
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
                       jf_remote_result **results, jf_error *error)
{
    if (!jf_bytes_take(&reply, head, sizeof *head, error))
        return false;
    if (!isfinite(head->now) || !isfinite(head->horizon))
        return jf_fail(error, "the message is damaged");
    follow_clock(own, head);
    for (uint64_t i = 0; i < head->count; i++, results = &(*results)->next) {
        if (!(*results = jf_remote_result_take(&reply, error)))
            return false;
        (*results)->digest.arrived =
            fmin((*results)->digest.arrived + own->clock_offset, own->offset_time);
    }
    return true;
}

static bool is_alias(const jf_gather *gather, const jf_worker_link *link)
{
    for (size_t i = 0; i < gather->link_count; i++) {
        const jf_worker_link *other = gather->links[i];
        if (other != link && other->is_up && !other->is_alias && other->instance == link->instance)
            return true;
    }
    return link->instance == gather->instance;
}

/* With the lock. Gives back the results that are not wanted. */
static jf_remote_result *accept_reply(fetcher *own, const jf_results_reply *head,
                                      jf_remote_result *results)
{
    jf_worker_link *link = own->link;
    jf_gather *gather = link->gather;
    if (!link->is_up || memcmp((const void *)link->settings, (const void *)head->settings,
                               sizeof link->settings) != 0)
        jf_ask_for_display(&link->gather->services);
    own->request.source = link->instance = head->instance;
    own->request.from = head->next;
    link->is_up = true;
    link->sends_stills = own->request.needs_stills;
    link->awaited_until = jf_now() + grace_seconds;
    link->is_alias = is_alias(gather, link);
    link->horizon = head->horizon + own->clock_offset;
    memcpy(link->settings, head->settings, sizeof link->settings);
    if (link->is_alias)
        return results;
    jf_worker_link_append(gather, link, results);
    return NULL;
}

static void note_failure(jf_worker_link *link, const jf_error *error)
{
    if (link->is_up || strcmp(link->problem.text, error->text) != 0)
        jf_ask_for_display(&link->gather->services);
    link->is_up = false;
    link->problem = *error;
}

/* Called and left with the lock held. */
static bool fetch(fetcher *own)
{
    jf_worker_link *link = own->link;
    jf_gather *gather = link->gather;
    const jf_network *network = gather->network;
    jf_results_reply head;
    jf_remote_result *results = NULL;
    jf_bytes reply;
    jf_error error;
    own->request.needs_stills =
        gather->is_arming ? gather->will_need_stills : jf_runs_need_stills(gather->runs);
    pthread_mutex_unlock(gather->services.lock);
    own->request.oldest = jf_now() - link->since;
    const bool ok = network->call(link->connection, (jf_bytes){&own->request, sizeof own->request},
                                  answer_seconds, &reply, &error) &&
                    read_reply(own, reply, &head, &results, &error);
    pthread_mutex_lock(gather->services.lock);
    /* Connecting takes time, by which the worker would misjudge how old a result may be. */
    const bool is_greeting = !own->is_connected && own->request.source == 0;
    own->is_connected = ok;
    if (!ok)
        note_failure(link, &error);
    else if (!is_greeting)
        results = accept_reply(own, &head, results);
    jf_remote_results_free(results);
    jf_ask_for_tick(&gather->services);
    return ok && !link->is_alias;
}

static double pause_after_failure(const jf_worker_link *link)
{
    return !link->is_up && jf_now() < link->awaited_until ? quick_retry_seconds : retry_seconds;
}

static void *fetch_until_stopped(void *argument)
{
    jf_worker_link *link = argument;
    jf_gather *gather = link->gather;
    fetcher own = {link, .request = {jf_wire_layout(gather->services.table), JF_ASK_RESULTS,
                                     .asker = gather->instance}};
    pthread_mutex_lock(gather->services.lock);
    while (!link->stopping && !gather->is_stopping) {
        const double start = jf_now();
        const bool is_flowing = gather->pending_bytes < JF_MOST_PENDING_BYTES && fetch(&own);
        const double next = start + (is_flowing ? least_seconds_a_call : pause_after_failure(link));
        while (!link->stopping && jf_now() < next)
            jf_condition_wait(&gather->wake, gather->services.lock, next);
    }
    pthread_mutex_unlock(gather->services.lock);
    return NULL;
}

static bool have_all_heard(const jf_gather *gather)
{
    for (size_t i = 0; i < gather->link_count; i++)
        if (gather->links[i]->is_up && !gather->links[i]->is_alias &&
            gather->links[i]->sends_stills != gather->will_need_stills)
            return false;
    return true;
}

/* The detector may start as soon as RunArm completes. */
void jf_tell_workers(void *self, bool needs_stills)
{
    static const double look_seconds = 0.005;
    jf_gather *gather = self;
    const double deadline = jf_now() + grace_seconds;
    pthread_mutex_lock(gather->services.lock);
    gather->is_arming = true, gather->will_need_stills = needs_stills;
    while (!have_all_heard(gather) && jf_now() < deadline)
        jf_condition_wait(&gather->wake, gather->services.lock, jf_now() + look_seconds);
    pthread_mutex_unlock(gather->services.lock);
}

jf_connection *jf_open_worker(const jf_network *network, const char *prefix, jf_error *error)
{
    char name[JF_WORKER_NAME_SIZE + sizeof JF_SHARE_SUFFIX];
    snprintf(name, sizeof name, "%s" JF_SHARE_SUFFIX, prefix);
    return network->open(name, error);
}

jf_worker_link *jf_worker_link_start(jf_gather *gather, const char *prefix, jf_error *error)
{
    const jf_network *network = gather->network;
    jf_worker_link *link = jf_allocate(1, sizeof *link, error);
    if (!link)
        return NULL;
    link->gather = gather;
    link->since = jf_now();
    snprintf(link->prefix, sizeof link->prefix, "%s", prefix);
    jf_error_set(&link->problem, "it has not been found yet");
    link->connection = jf_open_worker(network, prefix, error);
    if (link->connection &&
        jf_thread_start(&link->thread, "jfGather", fetch_until_stopped, link, error))
        return link;
    if (link->connection)
        network->close(link->connection);
    free(link);
    return NULL;
}

void jf_worker_link_stop(jf_worker_link *link)
{
    jf_gather *gather = link->gather;
    pthread_mutex_lock(gather->services.lock);
    link->stopping = true;
    pthread_cond_broadcast(&gather->wake);
    pthread_mutex_unlock(gather->services.lock);
    gather->network->interrupt(link->connection);
    pthread_join(link->thread, NULL);
    gather->network->close(link->connection);
    pthread_mutex_lock(gather->services.lock);
    for (const jf_remote_result *remote = link->first; remote; remote = remote->next)
        gather->pending_bytes -= remote->bytes;
    pthread_mutex_unlock(gather->services.lock);
    jf_remote_results_free(link->first);
    free(link);
}
