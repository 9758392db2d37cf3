#include "sabotage/saboteur.h"

#include <epicsUnitTest.h>
#include <errno.h>
#include <execinfo.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_HELD = 8192 };

/* The flags spare other tests the lock, which would hide races from a thread sanitizer. */
static atomic_bool is_at_work, keeps_account;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static sabotage plan;
static bool has_struck;
static const void *held[MOST_HELD];
static size_t held_count;

static bool is_set(atomic_bool *flag)
{
    return atomic_load_explicit(flag, memory_order_relaxed);
}

void open_account(void)
{
    held_count = 0;
    keeps_account = true;
}

size_t close_account(void)
{
    keeps_account = false;
    return held_count;
}

void note_taken(const void *resource)
{
    if (!resource || !is_set(&keeps_account))
        return;
    pthread_mutex_lock(&lock);
    if (held_count == MOST_HELD)
        testAbort("the engine holds over %d things", MOST_HELD);
    held[held_count++] = resource;
    pthread_mutex_unlock(&lock);
}

/* The engine also frees what the C library has allocated for it. */
void note_returned(const void *resource)
{
    if (!resource || !is_set(&keeps_account))
        return;
    pthread_mutex_lock(&lock);
    size_t place = held_count;
    while (place > 0 && held[place - 1] != resource)
        place--;
    if (place > 0)
        held[place - 1] = held[--held_count];
    pthread_mutex_unlock(&lock);
}

void start_sabotage(sabotage next)
{
    pthread_mutex_lock(&lock);
    plan = next;
    has_struck = false;
    is_at_work = true;
    pthread_mutex_unlock(&lock);
}

bool sabotage_has_struck(void)
{
    pthread_mutex_lock(&lock);
    const bool struck = has_struck;
    pthread_mutex_unlock(&lock);
    return struck;
}

void end_sabotage(void)
{
    is_at_work = false;
}

static void count_call(census *survey, const call_site *here)
{
    call_site *site = survey->sites;
    while (site < survey->sites + survey->count && site->key != here->key)
        site++;
    if (site == survey->sites + MOST_SITES)
        testAbort("there are over %d call sites", MOST_SITES);
    if (site == survey->sites + survey->count)
        survey->sites[survey->count++] = *here;
    site->calls++;
}

static bool strikes_now(const char *name)
{
    call_site here = {.name = name};
    here.depth = backtrace(here.stack, SITE_DEPTH);
    for (int i = 0; i < here.depth; i++)
        here.key = (here.key ^ (uintptr_t)here.stack[i]) * 0x100000001B3U;
    if (plan.survey)
        count_call(plan.survey, &here);
    has_struck = (!plan.key || plan.key == here.key) && plan.passes-- == 0;
    return has_struck;
}

bool must_fail(call_kind kind, const char *name)
{
    if (!is_set(&is_at_work))
        return false;
    pthread_mutex_lock(&lock);
    const bool fails = kind == plan.kind && (has_struck ? plan.lasts : strikes_now(name));
    pthread_mutex_unlock(&lock);
    if (fails)
        errno = ENOMEM;
    return fails;
}

static void *taken(void *memory)
{
    note_taken(memory);
    return memory;
}

DIVERTS(malloc);
void *diverted_malloc(size_t bytes)
{
    return must_fail(HOST_CALL, "malloc") ? NULL : taken(malloc(bytes));
}

DIVERTS(calloc);
void *diverted_calloc(size_t count, size_t size)
{
    return must_fail(HOST_CALL, "calloc") ? NULL : taken(calloc(count, size));
}

DIVERTS(aligned_alloc);
void *diverted_aligned_alloc(size_t alignment, size_t bytes)
{
    return must_fail(HOST_CALL, "aligned_alloc") ? NULL : taken(aligned_alloc(alignment, bytes));
}

DIVERTS(strdup);
char *diverted_strdup(const char *text)
{
    return must_fail(HOST_CALL, "strdup") ? NULL : taken(strdup(text));
}

DIVERTS(realloc);
void *diverted_realloc(void *memory, size_t bytes)
{
    if (must_fail(HOST_CALL, "realloc"))
        return NULL;
    note_returned(memory);
    return taken(realloc(memory, bytes));
}

void free_for_engine(void *memory)
{
    note_returned(memory);
    free(memory);
}

DIVERTS(free);
void diverted_free(void *memory)
{
    free_for_engine(memory);
}

/* Threads are alike in the account. */
static const char a_thread;

DIVERTS(pthread_create);
int diverted_pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                            void *(*run)(void *), void *argument)
{
    if (must_fail(HOST_CALL, "pthread_create"))
        return EAGAIN;
    note_taken(&a_thread);
    return pthread_create(thread, attributes, run, argument);
}

DIVERTS(pthread_join);
int diverted_pthread_join(pthread_t thread, void **result)
{
    note_returned(&a_thread);
    return pthread_join(thread, result);
}
