#include "base/worker.h"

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

void jf_condition_init(pthread_cond_t *condition)
{
    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(condition, &monotonic);
    pthread_condattr_destroy(&monotonic);
}

void jf_condition_wait(pthread_cond_t *condition, pthread_mutex_t *lock, double deadline)
{
    if (isinf(deadline)) {
        pthread_cond_wait(condition, lock);
        return;
    }
    const struct timespec time = {(time_t)deadline, (long)(1e9 * (deadline - floor(deadline)))};
    pthread_cond_timedwait(condition, lock, &time);
}

bool jf_thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *argument,
                     jf_error *error)
{
    const int failure = pthread_create(thread, NULL, run, argument);
    if (failure)
        return jf_fail(error, "cannot start the thread %s: %s", name, strerror(failure));
    pthread_setname_np(*thread, name);
    return true;
}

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
    jf_condition_init(&worker->changed);
    if (jf_thread_start(&worker->thread, name, serve, worker, error))
        return worker;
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
    while (worker->work && jf_now() < deadline)
        jf_condition_wait(&worker->changed, &worker->lock, deadline);
    const bool is_over = !worker->work;
    pthread_mutex_unlock(&worker->lock);
    return is_over;
}
