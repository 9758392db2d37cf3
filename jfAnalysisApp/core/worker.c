#include "core/worker.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

struct jf_worker {
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    jf_work *work; /* NULL while it is idle */
    void *context;
    bool stopping;
};

static void *serve(void *argument)
{
    jf_worker *worker = argument;
    pthread_mutex_lock(&worker->lock);
    while (worker->work || !worker->stopping) {
        if (!worker->work) {
            pthread_cond_wait(&worker->changed, &worker->lock);
            continue;
        }
        pthread_mutex_unlock(&worker->lock);
        worker->work(worker->context);
        pthread_mutex_lock(&worker->lock);
        worker->work = NULL;
        pthread_cond_broadcast(&worker->changed);
    }
    pthread_mutex_unlock(&worker->lock);
    return NULL;
}

static void release(jf_worker *worker)
{
    pthread_cond_destroy(&worker->changed);
    pthread_mutex_destroy(&worker->lock);
    free(worker);
}

jf_worker *jf_worker_create(const char *name, jf_error *error)
{
    jf_worker *worker = jf_allocate(1, sizeof *worker, error);
    if (!worker)
        return NULL;
    pthread_mutex_init(&worker->lock, NULL);
    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&worker->changed, &monotonic);
    pthread_condattr_destroy(&monotonic);
    const int failure = pthread_create(&worker->thread, NULL, serve, worker);
    if (!failure) {
        pthread_setname_np(worker->thread, name);
        return worker;
    }
    jf_error_set(error, "cannot start a thread: %s", strerror(failure));
    release(worker);
    return NULL;
}

void jf_worker_destroy(jf_worker *worker)
{
    if (!worker)
        return;
    pthread_mutex_lock(&worker->lock);
    worker->stopping = true;
    pthread_cond_broadcast(&worker->changed);
    pthread_mutex_unlock(&worker->lock);
    pthread_join(worker->thread, NULL);
    release(worker);
}

void jf_worker_start(jf_worker *worker, jf_work *work, void *context)
{
    pthread_mutex_lock(&worker->lock);
    worker->work = work;
    worker->context = context;
    pthread_mutex_unlock(&worker->lock);
    pthread_cond_broadcast(&worker->changed);
}

bool jf_worker_wait(jf_worker *worker, double seconds)
{
    const double deadline = jf_now() + seconds;
    pthread_mutex_lock(&worker->lock);
    while (worker->work && jf_now() < deadline) {
        const double until = fmin(deadline, jf_now() + 1);
        const struct timespec time = {(time_t)until, (long)(1e9 * (until - floor(until)))};
        pthread_cond_timedwait(&worker->changed, &worker->lock, &time);
    }
    const bool is_over = !worker->work;
    pthread_mutex_unlock(&worker->lock);
    return is_over;
}

void jf_turnstile_init(jf_turnstile *gate)
{
    gate->issued = gate->next = 0;
    pthread_mutex_init(&gate->lock, NULL);
    pthread_cond_init(&gate->moved, NULL);
}

void jf_turnstile_destroy(jf_turnstile *gate)
{
    pthread_cond_destroy(&gate->moved);
    pthread_mutex_destroy(&gate->lock);
}

uint64_t jf_turnstile_issue(jf_turnstile *gate)
{
    return gate->issued++;
}

void jf_turnstile_enter(jf_turnstile *gate, uint64_t ticket)
{
    pthread_mutex_lock(&gate->lock);
    while (gate->next != ticket)
        pthread_cond_wait(&gate->moved, &gate->lock);
    pthread_mutex_unlock(&gate->lock);
}

void jf_turnstile_leave(jf_turnstile *gate)
{
    pthread_mutex_lock(&gate->lock);
    gate->next++;
    pthread_cond_broadcast(&gate->moved);
    pthread_mutex_unlock(&gate->lock);
}
