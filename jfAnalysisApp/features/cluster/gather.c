/* Which workers a gatherer asks. */
#include <string.h>

#include "features/cluster/gather.h"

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

typedef struct link_list {
    jf_worker_link *links[JF_MOST_WORKERS];
    size_t count;
} link_list;

static jf_worker_link *find_link(const link_list *list, const char *prefix)
{
    for (size_t i = 0; i < list->count; i++)
        if (strcmp(list->links[i]->prefix, prefix) == 0)
            return list->links[i];
    return NULL;
}

static void stop_other_links(const link_list *list, const link_list *kept)
{
    for (size_t i = 0; i < list->count; i++)
        if (!find_link(kept, list->links[i]->prefix))
            jf_worker_link_stop(list->links[i]);
}

static bool make_ready_to_gather(jf_gather *gather, jf_error *error)
{
    if (!gather->network)
        return jf_fail(error, "only an IOC that is built with pvAccess can gather");
    jf_gathered_stream *stream = gather->stream ? NULL : jf_allocate(1, sizeof *stream, error);
    pthread_mutex_lock(gather->services.lock);
    if (stream)
        gather->stream = stream;
    else if (gather->stream && !jf_is_gathering(gather))
        jf_gather_reset_counters(gather);
    pthread_mutex_unlock(gather->services.lock);
    return gather->stream && jf_defect_fold_start(gather, error);
}

/* A worker that stays on the list keeps its link, and so loses no result. */
bool jf_gather_from(jf_gather *gather, const jf_worker_names *names, jf_error *error)
{
    link_list before = {.count = gather->link_count}, after = {0};
    memcpy(before.links, gather->links, sizeof before.links);
    if (names->count > 0 && !make_ready_to_gather(gather, error))
        return false;
    for (; after.count < names->count; after.count++) {
        jf_worker_link *link = find_link(&before, names->prefixes[after.count]);
        if (!link && !(link = jf_worker_link_start(gather, names->prefixes[after.count], error))) {
            stop_other_links(&after, &before);
            return false;
        }
        after.links[after.count] = link;
    }
    pthread_mutex_lock(gather->services.lock);
    memcpy(gather->links, after.links, sizeof after.links);
    pthread_mutex_lock(gather->services.queue_lock);
    gather->link_count = after.count;
    jf_runs_take_only_remote(gather->runs, jf_is_gathering(gather));
    pthread_mutex_unlock(gather->services.queue_lock);
    gather->fold.problem.text[0] = '\0';
    jf_ask_for_tick(&gather->services);
    pthread_mutex_unlock(gather->services.lock);
    stop_other_links(&before, &after);
    return true;
}
