#include "features/runs/rotation/lattice_watch.h"

#include <stdlib.h>

#include "base/worker.h"
#include "features/runs/rotation/follower.h"

enum { MOST_QUEUED = 256 };
static const double least_last_share = 0.4; /* of a wedge, with which a run may end */

struct jf_lattice_watch {
    void (*notify)(void *);
    void *context;
    jf_wedge_sampler sampler; /* the frames' */

    pthread_mutex_t lock; /* for all down to the thread's own */
    pthread_cond_t changed;
    jf_wedge_sample *queue; /* a ring; NULL until the thread has started */
    size_t added, taken;
    size_t first_of_run; /* of the wedges that were added */
    bool is_busy, is_stopping, has_news;
    jf_config config;
    jf_alarms alarms;
    jf_error failure; /* empty if the run has had none */

    pthread_t thread;
    jf_wedge_sample sample;
    jf_follower follower;
};

/* With the lock. */
static void note_failure(jf_lattice_watch *watch, const jf_error *cause)
{
    jf_error_set(&watch->failure, "A wedge was not checked for a slip: %s", cause->text);
}

/* With the lock, which it gives up meanwhile. */
static void judge_next(jf_lattice_watch *watch)
{
    const size_t number = watch->taken++;
    const jf_config config = watch->config;
    watch->sample = watch->queue[number % MOST_QUEUED];
    watch->is_busy = true;
    pthread_mutex_unlock(&watch->lock);
    double turn;
    jf_error error;
    const bool ok = jf_follow_wedge(&watch->follower, &config, &watch->sample, &turn, &error);
    pthread_mutex_lock(&watch->lock);
    watch->is_busy = false, watch->has_news = true;
    if (number >= watch->first_of_run && !ok) {
        note_failure(watch, &error);
    } else if (number >= watch->first_of_run && !isnan(turn)) {
        jf_judge_movement(&watch->alarms, watch->sample.place, false, turn);
        jf_note_doubted_turn(&watch->alarms, watch->sample.place,
                             watch->follower.orientation.doubted);
    }
}

static void *serve(void *argument)
{
    jf_lattice_watch *watch = argument;
    pthread_mutex_lock(&watch->lock);
    while (!watch->is_stopping) {
        if (watch->taken == watch->added) {
            pthread_cond_wait(&watch->changed, &watch->lock);
            continue;
        }
        judge_next(watch);
        pthread_cond_broadcast(&watch->changed);
        pthread_mutex_unlock(&watch->lock);
        watch->notify(watch->context);
        pthread_mutex_lock(&watch->lock);
    }
    pthread_mutex_unlock(&watch->lock);
    return NULL;
}

jf_lattice_watch *jf_lattice_watch_create(void (*notify)(void *), void *context, jf_error *error)
{
    jf_lattice_watch *watch = jf_allocate(1, sizeof *watch, error);
    if (!watch)
        return NULL;
    watch->notify = notify, watch->context = context;
    pthread_mutex_init(&watch->lock, NULL);
    pthread_cond_init(&watch->changed, NULL);
    return watch;
}

bool jf_lattice_watch_start(jf_lattice_watch *watch, jf_error *error)
{
    if (watch->queue)
        return true;
    watch->queue = jf_allocate(MOST_QUEUED, sizeof *watch->queue, error);
    if (watch->queue && jf_thread_start(&watch->thread, "jfWatch", serve, watch, error))
        return true;
    free(watch->queue);
    watch->queue = NULL;
    return false;
}

void jf_lattice_watch_destroy(jf_lattice_watch *watch)
{
    if (!watch)
        return;
    pthread_mutex_lock(&watch->lock);
    watch->is_stopping = true;
    pthread_cond_broadcast(&watch->changed);
    pthread_mutex_unlock(&watch->lock);
    if (watch->queue)
        pthread_join(watch->thread, NULL);
    pthread_cond_destroy(&watch->changed);
    pthread_mutex_destroy(&watch->lock);
    jf_indexer_destroy(watch->follower.indexer);
    jf_wedge_free(&watch->sampler.wedge);
    free(watch->queue);
    free(watch);
}

void jf_lattice_watch_begin(jf_lattice_watch *watch, const jf_config *config,
                            const jf_watch_limits *limits)
{
    jf_sampler_forget(&watch->sampler);
    pthread_mutex_lock(&watch->lock);
    watch->first_of_run = watch->taken = watch->added;
    watch->config = *config;
    watch->alarms = (jf_alarms){.limits = *limits};
    watch->failure.text[0] = '\0';
    pthread_cond_broadcast(&watch->changed);
    pthread_mutex_unlock(&watch->lock);
}

/* While the queue is full the open wedge only grows. */
static void offer_wedge(jf_lattice_watch *watch, double share)
{
    if (!jf_sampler_has(&watch->sampler, share, watch->config.index.wedge))
        return;
    pthread_mutex_lock(&watch->lock);
    if (watch->added - watch->taken < MOST_QUEUED)
        jf_sampler_take(&watch->sampler, &watch->queue[watch->added++ % MOST_QUEUED]);
    pthread_mutex_unlock(&watch->lock);
    pthread_cond_broadcast(&watch->changed);
}

void jf_lattice_watch_add(jf_lattice_watch *watch, int64_t place, const jf_frame_sample *frame,
                          const jf_result *result)
{
    jf_error error;
    if (frame->step == 0)
        return;
    if (jf_sampler_add(&watch->sampler, place, frame, result, &error)) {
        offer_wedge(watch, 1);
        return;
    }
    pthread_mutex_lock(&watch->lock);
    note_failure(watch, &error);
    pthread_mutex_unlock(&watch->lock);
}

void jf_lattice_watch_end(jf_lattice_watch *watch)
{
    offer_wedge(watch, least_last_share);
}

bool jf_lattice_watch_wait(jf_lattice_watch *watch)
{
    pthread_mutex_lock(&watch->lock);
    for (const size_t added = watch->added; watch->taken < added + watch->is_busy;)
        pthread_cond_wait(&watch->changed, &watch->lock);
    const bool has_news = watch->has_news;
    pthread_mutex_unlock(&watch->lock);
    return has_news;
}

bool jf_lattice_watch_read(jf_lattice_watch *watch, jf_alarms *alarms, jf_error *error)
{
    pthread_mutex_lock(&watch->lock);
    jf_adopt_movement(alarms, &watch->alarms);
    *error = watch->failure;
    watch->has_news = false;
    pthread_mutex_unlock(&watch->lock);
    return !error->text[0];
}
