/* Fetches the workers' defect sums, and has the pipeline judge them together with its own. */
#include <string.h>

#include "analyser/analyser.h"
#include "features/cluster/gather.h"

/* A worker reads its sums between two frames. */
static const double answer_seconds = 30;
/* Reading the sums holds a worker up, so an unasked fold waits for a pause in the frames. */
static const double pause_seconds = 2, look_seconds = 0.25;

typedef struct fetched_sums {
    jf_defect_sums sums;
    jf_sums_origin origin;
    uint64_t instances[JF_MOST_WORKERS];
    size_t worker_count;
    uint64_t folded_frames;
    bool gives_way; /* to frames, since no one asked for it */
    bool has_given_way;
} fetched_sums;

/* With the lock. A run that is armed is about to bring frames. */
static bool frames_have_paused(const jf_gather *gather)
{
    return gather->pending_bytes == 0 && !jf_read_queue(&gather->services).has_frames &&
           jf_now() > gather->last_count + pause_seconds && !jf_runs_are_active(gather->runs);
}

static bool must_give_way(jf_gather *gather, fetched_sums *all)
{
    pthread_mutex_lock(gather->services.lock);
    all->has_given_way |= all->gives_way && !frames_have_paused(gather);
    gather->fold.has_news |= all->has_given_way;
    pthread_mutex_unlock(gather->services.lock);
    return all->has_given_way;
}

static bool ask(jf_gather *gather, jf_connection *connection, jf_request request, jf_bytes *reply,
                jf_error *error)
{
    request.layout = jf_wire_layout(gather->services.table);
    request.asker = gather->instance;
    return gather->network->call(connection, (jf_bytes){&request, sizeof request}, answer_seconds,
                                 reply, error);
}

static bool create_sums_like(const jf_sums_reply *head, jf_defect_sums *sums, jf_error *error)
{
    const jf_window window = head->origin.window;
    const uint64_t pixels = (uint64_t)window.width * window.height;
    if (pixels == 0 || pixels > JF_MAX_PIXELS || head->cell_count > JF_MAX_PIXELS ||
        head->frames > JF_MAX_LEARNT_FRAMES)
        return jf_fail(error, "the message is damaged");
    return jf_defect_sums_create(sums, head->cell_count, pixels, error);
}

/* The request's `from` is where these bytes begin among all that the pieces hold. */
static bool fetch_bytes(jf_gather *gather, jf_connection *connection, jf_request *request, void *to,
                        size_t count, jf_error *error)
{
    for (size_t done = 0; done < count;) {
        jf_bytes piece;
        if (!ask(gather, connection, *request, &piece, error))
            return false;
        if (piece.count == 0 || piece.count > count - done)
            return jf_fail(error, "the message is damaged");
        memcpy((char *)to + done, piece.data, piece.count);
        done += piece.count;
        request->from += piece.count;
    }
    return true;
}

static bool is_new_worker(fetched_sums *all, uint64_t instance)
{
    for (size_t i = 0; i < all->worker_count; i++)
        if (all->instances[i] == instance)
            return false;
    all->instances[all->worker_count++] = instance;
    return true;
}

static bool add_part(fetched_sums *all, jf_defect_sums *part, jf_sums_origin origin,
                     jf_error *error)
{
    if (!all->sums.pixels) {
        all->sums = *part;
        all->origin = origin;
        *part = (jf_defect_sums){0};
        return true;
    }
    all->origin.least_angle = fmin(all->origin.least_angle, origin.least_angle);
    all->origin.most_angle = fmax(all->origin.most_angle, origin.most_angle);
    all->origin.gain = fmax(all->origin.gain, origin.gain);
    all->origin.has_changed = all->origin.has_changed && origin.has_changed;
    return jf_defect_sums_fold(&all->sums, part, error);
}

static bool fetch_sums(jf_gather *gather, jf_connection *connection, fetched_sums *all,
                       jf_error *error)
{
    jf_sums_reply head;
    jf_defect_sums part = {0};
    jf_bytes reply;
    if (!ask(gather, connection, (jf_request){.question = JF_ASK_SUMS}, &reply, error) ||
        !jf_bytes_take(&reply, &head, sizeof head, error))
        return false;
    if (head.frames == 0 || !is_new_worker(all, head.instance))
        return true;
    if (!create_sums_like(&head, &part, error))
        return false;
    part.fingerprint = head.fingerprint;
    part.frames = head.frames;
    jf_request request = {.question = JF_ASK_PIECE, .source = head.serial};
    const bool ok = (!all->sums.pixels || jf_defect_sums_agree(&all->sums, &part, error)) &&
                    fetch_bytes(gather, connection, &request, part.cells,
                                part.cell_count * sizeof *part.cells, error) &&
                    fetch_bytes(gather, connection, &request, part.pixels,
                                part.pixel_count * sizeof *part.pixels, error) &&
                    add_part(all, &part, head.origin, error);
    jf_defect_sums_free(&part);
    return ok;
}

/* False once the analyser is stopping. */
static bool use_connection(jf_gather *gather, jf_connection *connection)
{
    pthread_mutex_lock(gather->services.lock);
    gather->fold.connection = connection;
    const bool stopping = gather->is_stopping;
    pthread_mutex_unlock(gather->services.lock);
    return !stopping;
}

/* A connection of its own keeps the sums from holding the results up. */
static bool fetch_from(jf_gather *gather, const char *prefix, fetched_sums *all, jf_error *error)
{
    const jf_network *network = gather->network;
    jf_connection *connection = jf_open_worker(network, prefix, error);
    if (!connection)
        return jf_fail_in(error, "from %s" JF_SHARE_SUFFIX, prefix);
    const bool ok =
        (use_connection(gather, connection) || jf_fail(error, "the analysis is stopping")) &&
        fetch_sums(gather, connection, all, error);
    use_connection(gather, NULL);
    network->close(connection);
    return ok || jf_fail_in(error, "from %s" JF_SHARE_SUFFIX, prefix);
}

/* A worker that is down is reported as such, and the others are folded without it. */
static bool fetch_all(jf_gather *gather, fetched_sums *all, jf_error *error)
{
    jf_worker_names names = {0};
    pthread_mutex_lock(&gather->fold.pulling);
    pthread_mutex_lock(gather->services.lock);
    gather->fold.has_news = false;
    for (size_t i = 0; i < gather->link_count; i++)
        if (gather->links[i]->is_up && !gather->links[i]->is_alias)
            memcpy(names.prefixes[names.count++], gather->links[i]->prefix, JF_WORKER_NAME_SIZE);
    pthread_mutex_unlock(gather->services.lock);
    bool ok = true;
    for (size_t i = 0; ok && i < names.count && !must_give_way(gather, all); i++)
        ok = fetch_from(gather, names.prefixes[i], all, error);
    pthread_mutex_unlock(&gather->fold.pulling);
    return ok;
}

static bool learns(const jf_gather *gather)
{
    const jf_defect_settings *defects = &gather->services.shared->config.defects;
    return defects->enable && !defects->frozen;
}

static bool judge(void *self, void *context, jf_error *error)
{
    const jf_gather *gather = self;
    fetched_sums *all = context;
    jf_config config;
    jf_analyser_read_config(gather->services.analyser, &config);
    return !learns(gather) ||
           jf_pipeline_review_with(gather->services.pipeline, &config, &all->sums, &all->origin,
                                   &all->folded_frames, error);
}

/* `error` is NULL if there is no problem that the operator has yet to hear of. */
static void note_fold(jf_gather *gather, fetched_sums *all, const jf_error *error)
{
    jf_defect_fold *fold = &gather->fold;
    jf_defect_sums_free(&all->sums);
    pthread_mutex_lock(gather->services.lock);
    fold->last_fold = jf_now();
    fold->problem = error ? *error : (jf_error){{0}};
    if (all->folded_frames > 0)
        fold->folded_frames = (double)all->folded_frames;
    jf_ask_for_display(&gather->services);
    pthread_mutex_unlock(gather->services.lock);
}

bool jf_gather_fold(void *self, const jf_value *value, jf_error *error)
{
    jf_gather *gather = self;
    fetched_sums all = {0};
    (void)value;
    if (!jf_is_gathering(gather))
        return jf_fail(error, "set GatherWorkers first");
    if (!learns(gather))
        return jf_fail(error, "it needs HotEnable, without HotFreeze");
    jf_gather_settle(gather);
    const bool ok =
        fetch_all(gather, &all, error) &&
        (all.sums.pixels ||
         jf_fail(error, "no worker has defect sums. They restart every HotBlockFrames frames")) &&
        jf_run_between_frames(&gather->services, judge, &all, error) &&
        (all.folded_frames > 0 ||
         jf_fail(error, "the sums hold fewer frames than the present verdicts came from. "
                        "HotReset forgets those"));
    note_fold(gather, &all, NULL);
    return ok;
}

/* The fetching takes seconds, so it is done without holding PV writes up. */
static void fold_unasked(jf_gather *gather)
{
    fetched_sums all = {.gives_way = true};
    jf_error error;
    bool ok = fetch_all(gather, &all, &error);
    if (must_give_way(gather, &all)) {
        jf_defect_sums_free(&all.sums);
        return;
    }
    ok = ok && (!all.sums.pixels || jf_run_between_frames(&gather->services, judge, &all, &error));
    note_fold(gather, &all, ok ? NULL : &error);
}

static bool fold_is_due(const jf_gather *gather)
{
    const double period = jf_gather_settings_of(gather)->fold_period;
    return period > 0 && jf_is_gathering(gather) && gather->fold.has_news && learns(gather) &&
           frames_have_paused(gather) && jf_now() > gather->fold.last_fold + period;
}

static void *fold_in_pauses(void *argument)
{
    jf_gather *gather = argument;
    pthread_mutex_lock(gather->services.lock);
    while (!gather->is_stopping) {
        if (!fold_is_due(gather)) {
            jf_condition_wait(&gather->wake, gather->services.lock, jf_now() + look_seconds);
            continue;
        }
        pthread_mutex_unlock(gather->services.lock);
        fold_unasked(gather);
        pthread_mutex_lock(gather->services.lock);
    }
    pthread_mutex_unlock(gather->services.lock);
    return NULL;
}

bool jf_defect_fold_start(jf_gather *gather, jf_error *error)
{
    jf_defect_fold *fold = &gather->fold;
    fold->is_running =
        fold->is_running || jf_thread_start(&fold->thread, "jfFold", fold_in_pauses, gather, error);
    return fold->is_running;
}
