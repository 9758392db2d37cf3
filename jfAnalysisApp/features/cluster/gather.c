/* The life of a gatherer, and its settings. */
#include <stdlib.h>
#include <string.h>

#include "analyser/inside.h"

void jf_gather_init(jf_gather *gather)
{
    gather->instance = (uint64_t)(1e9 * jf_now()) ^ (uint64_t)(uintptr_t)gather << 16;
    jf_condition_init(&gather->wake);
    pthread_mutex_init(&gather->folder.pulling, NULL);
    gather->folder.last_fold = -INFINITY;
}

void jf_analyser_use_network(jf_analyser *analyser, const jf_network *network)
{
    pthread_mutex_lock(&analyser->lock);
    analyser->gather.network = network;
    pthread_mutex_unlock(&analyser->lock);
}

void jf_analyser_use_stamps(jf_analyser *analyser, jf_stamp_reader *read_stamp)
{
    pthread_mutex_lock(&analyser->lock);
    analyser->gather.read_stamp = read_stamp;
    pthread_mutex_unlock(&analyser->lock);
}

void jf_analyser_note_feed(jf_analyser *analyser, jf_feed feed)
{
    pthread_mutex_lock(&analyser->lock);
    analyser->gather.feed = feed;
    jf_request_display(analyser);
    pthread_mutex_unlock(&analyser->lock);
}

/* The gatherer sees no gap if the result was an acquisition's first or last. */
static jf_remote_result *pack(jf_analyser *analyser, const jf_ticket *ticket,
                              const jf_result *result, double arrived)
{
    jf_error cause;
    jf_remote_result *parcel = jf_remote_result_pack(result, ticket->stamp, arrived, &cause);
    if (!parcel)
        jf_health_note_loss(analyser->health, &cause, "Frame %d cannot be gathered",
                            result->frame.id);
    return parcel;
}

/* A frame that was skipped here is left to the workers. */
void jf_share_result(jf_analyser *analyser, const jf_ticket *ticket, const jf_result *result,
                     double arrived)
{
    if (analyser->outbox)
        jf_outbox_add(analyser->outbox, pack(analyser, ticket, result, arrived));
    if (ticket->is_gathered && result->scalars.status != JF_FRAME_SKIPPED)
        jf_worker_link_append(&analyser->gather, &analyser->gather.own,
                              pack(analyser, ticket, result, arrived));
}

void jf_read_compared_settings(const jf_analyser *analyser, double *values)
{
    const jf_param *row;
    const bool indexes = analyser->setup.config.index.mode != JF_INDEX_OFF;
    for (size_t i = 0; (row = jf_compared_setting(i)) != NULL; i++) {
        const bool is_idle =
            !indexes && row >= jf_index_rows.rows && row < jf_index_rows.rows + jf_index_rows.count;
        values[i] = is_idle ? 0 : jf_param_number(row, &analyser->setup.settings);
    }
}

static bool is_named(const jf_worker_names *names, const char *prefix)
{
    for (size_t i = 0; i < names->count; i++)
        if (strcmp(names->prefixes[i], prefix) == 0)
            return true;
    return false;
}

/* The PV's whole name serves as well as the prefix. */
static bool add_name(jf_worker_names *names, const char *word, size_t length, jf_error *error)
{
    const size_t suffix = strlen(JF_SHARE_SUFFIX);
    char prefix[JF_WORKER_NAME_SIZE];
    if (length > suffix && strncmp(word + length - suffix, JF_SHARE_SUFFIX, suffix) == 0)
        length -= suffix;
    if (length >= sizeof prefix)
        return jf_fail(error, "a prefix may have %zu characters at most", sizeof prefix - 1);
    snprintf(prefix, sizeof prefix, "%.*s", (int)length, word);
    if (is_named(names, prefix))
        return jf_fail(error, "%s is named twice", prefix);
    if (names->count == JF_MOST_WORKERS)
        return jf_fail(error, "there may be %d workers at most", JF_MOST_WORKERS);
    memcpy(names->prefixes[names->count++], prefix, sizeof prefix);
    return true;
}

bool jf_parse_worker_names(const char *text, jf_worker_names *names, jf_error *error)
{
    static const char separators[] = " \t\r\n,;";
    names->count = 0;
    for (text += strspn(text, separators); *text; text += strspn(text, separators)) {
        const size_t length = strcspn(text, separators);
        if (!add_name(names, text, length, error))
            return false;
        text += length;
    }
    return true;
}

jf_link *jf_open_worker(const jf_network *network, const char *prefix, jf_error *error)
{
    char name[JF_WORKER_NAME_SIZE + sizeof JF_SHARE_SUFFIX];
    snprintf(name, sizeof name, "%s" JF_SHARE_SUFFIX, prefix);
    return network->open(name, error);
}

typedef struct lane_list {
    jf_worker_link *lanes[JF_MOST_WORKERS];
    size_t count;
} lane_list;

static jf_worker_link *find_lane(const lane_list *list, const char *prefix)
{
    for (size_t i = 0; i < list->count; i++)
        if (strcmp(list->lanes[i]->prefix, prefix) == 0)
            return list->lanes[i];
    return NULL;
}

static void stop_other_lanes(const lane_list *list, const lane_list *kept)
{
    for (size_t i = 0; i < list->count; i++)
        if (!find_lane(kept, list->lanes[i]->prefix))
            jf_worker_link_stop(list->lanes[i]);
}

static bool make_ready_to_gather(jf_analyser *analyser, jf_error *error)
{
    jf_gather *gather = &analyser->gather;
    if (!gather->network)
        return jf_fail(error, "only an IOC that is built with pvAccess can gather");
    jf_gathered_stream *stream = gather->stream ? NULL : jf_allocate(1, sizeof *stream, error);
    pthread_mutex_lock(&analyser->lock);
    if (stream)
        gather->stream = stream;
    else if (gather->stream && !jf_is_gathering(gather))
        jf_gather_reset_counters(gather);
    pthread_mutex_unlock(&analyser->lock);
    return gather->stream && jf_folder_start(analyser, error);
}

/* A worker that stays on the list keeps its lane, and so loses no result. */
static bool gather_from(jf_analyser *analyser, const jf_worker_names *names, jf_error *error)
{
    jf_gather *gather = &analyser->gather;
    lane_list before = {.count = gather->lane_count}, after = {0};
    memcpy(before.lanes, gather->lanes, sizeof before.lanes);
    if (names->count > 0 && !make_ready_to_gather(analyser, error))
        return false;
    for (; after.count < names->count; after.count++) {
        jf_worker_link *lane = find_lane(&before, names->prefixes[after.count]);
        if (!lane &&
            !(lane = jf_worker_link_start(analyser, names->prefixes[after.count], error))) {
            stop_other_lanes(&after, &before);
            return false;
        }
        after.lanes[after.count] = lane;
    }
    pthread_mutex_lock(&analyser->lock);
    memcpy(gather->lanes, after.lanes, sizeof after.lanes);
    gather->lane_count = after.count;
    gather->folder.problem.text[0] = '\0';
    pthread_cond_signal(&analyser->output_work);
    pthread_mutex_unlock(&analyser->lock);
    stop_other_lanes(&before, &after);
    return true;
}

bool jf_gather_apply(jf_analyser *analyser, const jf_param *param, const char *text,
                     jf_error *error)
{
    jf_worker_names names;
    if (param->offset == offsetof(jf_settings, gather.file)) {
        if (analyser->gather.recorder)
            jf_gather_settle(analyser);
        return jf_replace_recorder(analyser, &analyser->gather.recorder, text, error);
    }
    return param->offset != offsetof(jf_settings, gather.workers) ||
           (jf_parse_worker_names(text, &names, error) && gather_from(analyser, &names, error));
}

void jf_gather_stop(jf_analyser *analyser)
{
    jf_gather *gather = &analyser->gather;
    jf_error unused; /* an empty list cannot be refused */
    pthread_mutex_lock(&analyser->lock);
    gather->folder.stopping = true;
    if (gather->folder.link)
        gather->network->interrupt(gather->folder.link);
    pthread_cond_broadcast(&gather->wake);
    pthread_mutex_unlock(&analyser->lock);
    pthread_mutex_lock(&analyser->writing);
    gather_from(analyser, &(jf_worker_names){0}, &unused);
    const bool has_folder = gather->folder.is_running;
    pthread_mutex_unlock(&analyser->writing);
    if (has_folder)
        pthread_join(gather->folder.thread, NULL);
}

void jf_gather_free(jf_gather *gather)
{
    jf_error unused; /* no one is left to tell */
    jf_recorder_close(gather->recorder, &unused);
    jf_remote_results_free(gather->own.first);
    free(gather->stream);
    pthread_mutex_destroy(&gather->folder.pulling);
    pthread_cond_destroy(&gather->wake);
}
