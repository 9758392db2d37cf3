#include "base/pool.h"

#include <limits.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "base/worker.h"

/* Loops come in quick succession, and waking a thread can take as long as one of them. */
static const double polling_seconds = 200e-6;

struct jf_pool {
    pthread_mutex_t turn, lock;
    pthread_cond_t work_posted, helpers_left;
    pthread_t helpers[JF_MAX_THREADS];
    int helper_count, numbered;
    atomic_int working, round; /* changed with `lock` held, and polled without */
    bool stopping;
    jf_step *step;
    void *context;
    size_t count;
    atomic_size_t next;
};

int jf_processor_count(void)
{
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
}

static void take_steps(jf_pool *pool, int worker)
{
    for (size_t index; (index = atomic_fetch_add(&pool->next, 1)) < pool->count;)
        pool->step(pool->context, index, worker);
}

/* With `lock` held: lets go of it for a short while, or until the value changes. */
static void poll_while(jf_pool *pool, const atomic_int *value, int unchanged)
{
    const double deadline = jf_now() + polling_seconds;
    pthread_mutex_unlock(&pool->lock);
    while (jf_now() < deadline)
        if (atomic_load(value) == unchanged)
            sched_yield();
        else if (pthread_mutex_trylock(&pool->lock) == 0)
            return;
    pthread_mutex_lock(&pool->lock);
}

static void *help(void *argument)
{
    jf_pool *pool = argument;
    pthread_mutex_lock(&pool->lock);
    const int worker = ++pool->numbered;
    while (!pool->stopping) {
        if (atomic_load(&pool->next) >= pool->count) {
            pthread_cond_wait(&pool->work_posted, &pool->lock);
            continue;
        }
        const int round = pool->round;
        pool->working++;
        pthread_mutex_unlock(&pool->lock);
        take_steps(pool, worker);
        pthread_mutex_lock(&pool->lock);
        if (--pool->working == 0)
            pthread_cond_signal(&pool->helpers_left);
        if (round == pool->round)
            poll_while(pool, &pool->round, round);
    }
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

jf_pool *jf_pool_create(int threads, jf_error *error)
{
    jf_pool *pool = jf_allocate(1, sizeof *pool, error);
    if (!pool)
        return NULL;
    pthread_mutex_init(&pool->turn, NULL);
    pthread_mutex_init(&pool->lock, NULL);
    pthread_cond_init(&pool->work_posted, NULL);
    pthread_cond_init(&pool->helpers_left, NULL);
    for (; pool->helper_count < JF_MIN(threads, JF_MAX_THREADS) - 1; pool->helper_count++) {
        if (!jf_thread_start(&pool->helpers[pool->helper_count], "jfPool", help, pool, error)) {
            jf_pool_destroy(pool);
            return NULL;
        }
    }
    return pool;
}

void jf_pool_destroy(jf_pool *pool)
{
    if (!pool)
        return;
    pthread_mutex_lock(&pool->lock);
    pool->stopping = true;
    pthread_cond_broadcast(&pool->work_posted);
    pthread_mutex_unlock(&pool->lock);
    for (int i = 0; i < pool->helper_count; i++)
        pthread_join(pool->helpers[i], NULL);
    pthread_cond_destroy(&pool->helpers_left);
    pthread_cond_destroy(&pool->work_posted);
    pthread_mutex_destroy(&pool->lock);
    pthread_mutex_destroy(&pool->turn);
    free(pool);
}

int jf_pool_threads(const jf_pool *pool)
{
    return pool ? pool->helper_count + 1 : 1;
}

void jf_pool_run(jf_pool *pool, size_t count, jf_step *step, void *context)
{
    if (jf_pool_threads(pool) == 1 || count == 1) {
        for (size_t index = 0; index < count; index++)
            step(context, index, 0);
        return;
    }
    pthread_mutex_lock(&pool->turn);
    pthread_mutex_lock(&pool->lock);
    pool->step = step;
    pool->context = context;
    pool->count = count;
    atomic_store(&pool->next, 0);
    pool->round++;
    pthread_mutex_unlock(&pool->lock);
    pthread_cond_broadcast(&pool->work_posted);
    take_steps(pool, 0);
    pthread_mutex_lock(&pool->lock);
    for (int left = INT_MAX; pool->working > 0 && pool->working < left;) {
        left = pool->working;
        poll_while(pool, &pool->working, left);
    }
    while (pool->working > 0)
        pthread_cond_wait(&pool->helpers_left, &pool->lock);
    pthread_mutex_unlock(&pool->lock);
    pthread_mutex_unlock(&pool->turn);
}
