/* A measurer whose tasks run on the pool, and are done as soon as they are started. */
#include <stdlib.h>
#include <unistd.h>

#include "integrate/tasks.h"

enum { STEPS_AT_ONCE = 64 };

typedef struct cpu_measurer {
    jf_measurer measurer;
    jf_pool *pool;
    const jf_measurer_task *task;
} cpu_measurer;

static void take_steps(void *context, size_t share, int worker)
{
    const jf_measurer_task *task = ((const cpu_measurer *)context)->task;
    const uint32_t first = (uint32_t)share * STEPS_AT_ONCE,
                   end = JF_MIN(first + STEPS_AT_ONCE, task->count);
    (void)worker;
    for (uint32_t i = first; i < end; i++)
        jf_take_step(task->kind, task, i);
    for (const jf_delivery *own = task->deliveries; own < task->deliveries + JF_DELIVERIES; own++)
        if (own->words_a_row > 0)
            memcpy(own->to + first * own->words_a_row, own->from + first * own->words_a_row,
                   (end - first) * own->words_a_row * sizeof(uint32_t));
}

static void start(jf_measurer *measurer, const jf_measurer_task *task)
{
    cpu_measurer *own = (cpu_measurer *)measurer;
    own->task = task;
    jf_pool_run(own->pool, task->count / STEPS_AT_ONCE + 1, take_steps, own);
}

static void send_words(jf_measurer *measurer, uint64_t *to, const uint64_t *from, size_t words)
{
    (void)measurer;
    memcpy(to, from, words * sizeof *to);
}

static bool wait_for_nothing(jf_measurer *measurer, jf_error *error)
{
    (void)measurer, (void)error;
    return true;
}

static void *allocate(jf_measurer *measurer, jf_memory_kind kind, size_t bytes, jf_error *error)
{
    (void)measurer, (void)kind;
    return jf_allocate(1, bytes, error);
}

static void release(jf_measurer *measurer, jf_memory_kind kind, void *memory)
{
    (void)measurer, (void)kind;
    free(memory);
}

static bool copy(jf_measurer *measurer, void *to, const void *from, size_t bytes, jf_error *error)
{
    (void)measurer, (void)error;
    memcpy(to, from, bytes);
    return true;
}

static void destroy(jf_measurer *measurer)
{
    free(measurer);
}

jf_measurer *jf_cpu_measurer_create(jf_pool *pool, jf_error *error)
{
    static const jf_measurer_calls calls = {start,   send_words, wait_for_nothing, allocate,
                                            release, copy,       destroy};
    cpu_measurer *own = jf_allocate(1, sizeof *own, error);
    if (!own)
        return NULL;
    own->measurer =
        (jf_measurer){&calls, (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE) / 4};
    own->pool = pool;
    return &own->measurer;
}
