/* Fetches the workers' defect sums, and has the pipeline judge them together with its own. */
#include <stdlib.h>
#include <string.h>

#include "analyser/inside.h"

/* A worker reads its sums between two frames, and after any write that is in progress. */
static const double answer_seconds = 30;
/* Reading the sums holds a worker up, so an unasked fold waits for a pause in the frames. */
static const double pause_seconds = 2, look_seconds = 0.25;

typedef struct harvest {
    jf_defect_sums sums;
    jf_sums_origin origin;
    uint64_t instances[JF_MOST_WORKERS];
    size_t worker_count;
    uint64_t folded_frames;
    bool gives_way; /* to frames, since no one asked for it */
    bool has_given_way;
} harvest;

/* With the lock. A run that is armed is about to bring frames. */
static bool frames_have_paused(const jf_analyser *analyser)
{
    const jf_gather *gather = &analyser->gather;
    return gather->pending_bytes == 0 && !analyser->first &&
           jf_now() > gather->last_count + pause_seconds &&
           !jf_run_is_active(analyser->answers.run);
}

static bool must_give_way(jf_analyser *analyser, harvest *all)
{
    pthread_mutex_lock(&analyser->lock);
    all->has_given_way |= all->gives_way && !frames_have_paused(analyser);
    analyser->gather.folder.has_news |= all->has_given_way;
    pthread_mutex_unlock(&analyser->lock);
    return all->has_given_way;
}

static bool ask(jf_analyser *analyser, jf_link *link, jf_request request, jf_bytes *reply,
                jf_error *error)
{
    request.layout = jf_wire_layout();
    request.asker = analyser->gather.instance;
    return analyser->gather.network->call(link, (jf_bytes){&request, sizeof request},
                                          answer_seconds, reply, error);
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

/* `from` is where these bytes begin among all that the pieces hold. */
static bool fetch_bytes(jf_analyser *analyser, jf_link *link, jf_request *request, void *to,
                        size_t count, jf_error *error)
{
    for (size_t done = 0; done < count;) {
        jf_bytes piece;
        if (!ask(analyser, link, *request, &piece, error))
            return false;
        if (piece.count == 0 || piece.count > count - done)
            return jf_fail(error, "the message is damaged");
        memcpy((char *)to + done, piece.data, piece.count);
        done += piece.count;
        request->from += piece.count;
    }
    return true;
}

static bool is_new_worker(harvest *all, uint64_t instance)
{
    for (size_t i = 0; i < all->worker_count; i++)
        if (all->instances[i] == instance)
            return false;
    all->instances[all->worker_count++] = instance;
    return true;
}

static bool add_part(harvest *all, jf_defect_sums *part, jf_sums_origin origin, jf_error *error)
{
    if (!all->sums.pixels) {
        all->sums = *part;
        all->origin = origin;
        *part = (jf_defect_sums){0};
        return true;
    }
    all->origin.least_angle = fmin(all->origin.least_angle, origin.least_angle);
    all->origin.most_angle = fmax(all->origin.most_angle, origin.most_angle);
    return jf_defect_sums_fold(&all->sums, part, error);
}

static bool fetch_sums(jf_analyser *analyser, jf_link *link, harvest *all, jf_error *error)
{
    jf_sums_reply head;
    jf_defect_sums part = {0};
    jf_bytes reply;
    if (!ask(analyser, link, (jf_request){.question = JF_ASK_SUMS}, &reply, error) ||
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
                    fetch_bytes(analyser, link, &request, part.cells,
                                part.cell_count * sizeof *part.cells, error) &&
                    fetch_bytes(analyser, link, &request, part.pixels,
                                part.pixel_count * sizeof *part.pixels, error) &&
                    add_part(all, &part, head.origin, error);
    jf_defect_sums_free(&part);
    return ok;
}

/* False once the analyser is stopping. */
static bool use_link(jf_analyser *analyser, jf_link *link)
{
    pthread_mutex_lock(&analyser->lock);
    analyser->gather.folder.link = link;
    const bool stopping = analyser->gather.folder.stopping;
    pthread_mutex_unlock(&analyser->lock);
    return !stopping;
}

/* A link of its own keeps the sums from holding the results up. */
static bool fetch_from(jf_analyser *analyser, const char *prefix, harvest *all, jf_error *error)
{
    const jf_network *network = analyser->gather.network;
    jf_link *link = jf_open_worker(network, prefix, error);
    if (!link)
        return jf_fail_in(error, "from %s" JF_SHARE_SUFFIX, prefix);
    const bool ok = (use_link(analyser, link) || jf_fail(error, "the analysis is stopping")) &&
                    fetch_sums(analyser, link, all, error);
    use_link(analyser, NULL);
    network->close(link);
    return ok || jf_fail_in(error, "from %s" JF_SHARE_SUFFIX, prefix);
}

/* A worker that is down is reported as such, and the others are folded without it. */
static bool fetch_all(jf_analyser *analyser, harvest *all, jf_error *error)
{
    jf_gather *gather = &analyser->gather;
    jf_worker_names names = {0};
    pthread_mutex_lock(&gather->folder.pulling);
    pthread_mutex_lock(&analyser->lock);
    gather->folder.has_news = false;
    for (size_t i = 0; i < gather->lane_count; i++)
        if (gather->lanes[i]->is_up && !gather->lanes[i]->is_alias)
            memcpy(names.prefixes[names.count++], gather->lanes[i]->prefix, JF_WORKER_NAME_SIZE);
    pthread_mutex_unlock(&analyser->lock);
    bool ok = true;
    for (size_t i = 0; ok && i < names.count && !must_give_way(analyser, all); i++)
        ok = fetch_from(analyser, names.prefixes[i], all, error);
    pthread_mutex_unlock(&gather->folder.pulling);
    return ok;
}

static bool learns(const jf_analyser *analyser)
{
    const jf_defect_settings *defects = &analyser->setup.settings.config.defects;
    return defects->enable && !defects->frozen;
}

static bool judge(jf_analyser *analyser, void *context, jf_error *error)
{
    harvest *all = context;
    jf_config config;
    jf_analyser_read_config(analyser, &config);
    return !learns(analyser) || jf_pipeline_review_with(analyser->pipeline, &config, &all->sums,
                                                        &all->origin, &all->folded_frames, error);
}

/* `error` is NULL if there is no problem that the operator has yet to hear of. */
static void note_fold(jf_analyser *analyser, harvest *all, const jf_error *error)
{
    jf_folder *folder = &analyser->gather.folder;
    jf_defect_sums_free(&all->sums);
    pthread_mutex_lock(&analyser->lock);
    folder->last_fold = jf_now();
    folder->problem = error ? *error : (jf_error){{0}};
    if (all->folded_frames > 0)
        analyser->board.state.gather.folded_frames = (double)all->folded_frames;
    jf_request_display(analyser);
    pthread_mutex_unlock(&analyser->lock);
}

bool jf_gather_fold(jf_analyser *analyser, jf_error *error)
{
    harvest all = {0};
    if (!jf_is_gathering(&analyser->gather))
        return jf_fail(error, "set GatherWorkers first");
    if (!learns(analyser))
        return jf_fail(error, "it needs HotEnable, without HotFreeze");
    jf_gather_settle(analyser);
    const bool ok =
        fetch_all(analyser, &all, error) &&
        (all.sums.pixels ||
         jf_fail(error, "no worker has defect sums. They restart every HotBlockFrames frames")) &&
        jf_run_errand(analyser, judge, &all, error) &&
        (all.folded_frames > 0 ||
         jf_fail(error, "the sums hold fewer frames than the present verdicts came from. "
                        "HotReset forgets those"));
    note_fold(analyser, &all, NULL);
    return ok;
}

/* The fetching takes seconds, so it is done without holding PV writes up. */
static void fold_unasked(jf_analyser *analyser)
{
    harvest all = {.gives_way = true};
    jf_error error;
    bool ok = fetch_all(analyser, &all, &error);
    if (must_give_way(analyser, &all)) {
        jf_defect_sums_free(&all.sums);
        return;
    }
    if (ok && all.sums.pixels) {
        pthread_mutex_lock(&analyser->writing);
        ok = jf_run_errand(analyser, judge, &all, &error);
        pthread_mutex_unlock(&analyser->writing);
    }
    note_fold(analyser, &all, ok ? NULL : &error);
}

static bool fold_is_due(const jf_analyser *analyser)
{
    const jf_gather *gather = &analyser->gather;
    const double period = analyser->setup.settings.gather.fold_period;
    return period > 0 && jf_is_gathering(gather) && gather->folder.has_news && learns(analyser) &&
           frames_have_paused(analyser) && jf_now() > gather->folder.last_fold + period;
}

static void *fold_in_pauses(void *argument)
{
    jf_analyser *analyser = argument;
    pthread_mutex_lock(&analyser->lock);
    while (!analyser->gather.folder.stopping) {
        if (!fold_is_due(analyser)) {
            jf_wait_until(analyser, &analyser->gather.wake, jf_now() + look_seconds);
            continue;
        }
        pthread_mutex_unlock(&analyser->lock);
        fold_unasked(analyser);
        pthread_mutex_lock(&analyser->lock);
    }
    pthread_mutex_unlock(&analyser->lock);
    return NULL;
}

bool jf_folder_start(jf_analyser *analyser, jf_error *error)
{
    jf_folder *folder = &analyser->gather.folder;
    folder->is_running = folder->is_running || jf_thread_start(&folder->thread, "jfFold",
                                                               fold_in_pauses, analyser, error);
    return folder->is_running;
}
