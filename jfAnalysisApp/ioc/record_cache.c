#include "ioc/record_cache.h"

#include <epicsThread.h>
#include <registry.h>
#include <stdlib.h>
#include <string.h>

/* Its address sets caches apart from the other things in EPICS's registry. */
static const char cache_kind;

static void free_cache(jf_record_cache *cache)
{
    for (size_t i = 0; i < cache->count; i++)
        free(cache->rows[i].list);
    if (cache->writes)
        epicsThreadPoolDestroy(cache->writes);
    if (cache->lock)
        epicsMutexDestroy(cache->lock);
    free(cache);
}

static bool equip(jf_record_cache *cache, jf_error *error)
{
    for (size_t i = 0; i < cache->count; i++) {
        jf_cached_row *cached = &cache->rows[i];
        cached->cache = cache;
        cached->param = jf_param_at(cache->served.table, i);
        cached->announces = jf_announces_answer(cached->param);
        if (cached->param->role == JF_LIST) {
            cached->list = jf_allocate(jf_list_length(cached->param), sizeof *cached->list, error);
            if (!cached->list)
                return false;
        }
        scanIoInit(&cached->scan);
    }
    epicsThreadPoolConfig config;
    epicsThreadPoolConfigDefaults(&config);
    config.initialThreads = config.maxThreads = 1;
    config.workerStack = epicsThreadGetStackSize(epicsThreadStackBig);
    cache->writes = epicsThreadPoolCreate(&config);
    cache->lock = epicsMutexCreate();
    return (cache->writes && cache->lock) || jf_fail(error, "no thread could be started");
}

static bool register_cache(jf_record_cache *cache, const char *name, jf_error *error)
{
    char *kept_name = strdup(name);
    if (kept_name && registryAdd((void *)&cache_kind, kept_name, cache))
        return true;
    free(kept_name);
    return jf_fail(error, "the name %s is in use", name);
}

static void await_writes(void *cache, double seconds)
{
    epicsThreadPoolWait(((jf_record_cache *)cache)->writes, seconds);
}

jf_record_cache *jf_record_cache_create(const char *name, jf_served served, jf_error *error)
{
    const size_t count = jf_param_count(served.table);
    jf_record_cache *cache = jf_allocate(1, sizeof *cache + count * sizeof(jf_cached_row), error);
    if (!cache)
        return NULL;
    cache->served = served;
    cache->count = count;
    if (!equip(cache, error) || !register_cache(cache, name, error)) {
        free_cache(cache);
        return NULL;
    }
    cache->first_writes = (jf_first_writes){await_writes, .context = cache};
    jf_start_up_await(&cache->first_writes);
    epicsTimeStamp now;
    epicsTimeGetCurrent(&now);
    jf_record_cache_show_frame(cache, now);
    return cache;
}

jf_cached_row *jf_record_cache_find_row(const char *link, jf_error *error)
{
    char name[64] = "", row[64] = "";
    sscanf(link, "%63s %63s", name, row);
    jf_record_cache *cache = registryFind((void *)&cache_kind, name);
    if (!cache) {
        jf_error_set(error, "jfStandaloneConfigure has made no port named \"%s\"", name);
        return NULL;
    }
    const jf_param *param = jf_param_find(cache->served.table, row, error);
    for (size_t i = 0; i < cache->count; i++)
        if (cache->rows[i].param == param)
            return &cache->rows[i];
    return NULL;
}

/* Returns whether the cached has changed. */
static bool read_row(const jf_served *served, jf_cached_row *cached)
{
    if (cached->list) {
        const uint64_t version = served->list_version(served->object, cached->param);
        if (version && version == cached->version)
            return false;
        cached->version = version;
        cached->length = served->read_list(served->object, cached->param, cached->list,
                                           jf_list_length(cached->param));
        return true;
    }
    const jf_cached_row earlier = *cached;
    cached->severity = served->read(served->object, cached->param, &cached->value);
    return cached->param->role == JF_RESULT || cached->severity != earlier.severity ||
           cached->value.number != earlier.value.number ||
           strcmp(cached->value.text, earlier.value.text) != 0;
}

static void read_rows(jf_record_cache *cache, bool with_frame, bool announcing)
{
    for (jf_cached_row *cached = cache->rows; cached < cache->rows + cache->count; cached++)
        if (cached->announces == announcing)
            cached->changed = cached->param->role != JF_COMMAND &&
                              (with_frame || !(announcing || jf_belongs_to_frame(cached->param))) &&
                              read_row(&cache->served, cached);
}

/* An image follows its size, and the end of a run its answer. */
typedef enum turn { FIRST, LASTING_LISTS, ANNOUNCEMENTS, TURNS } turn;

static void post_rows(jf_record_cache *cache, turn now)
{
    for (jf_cached_row *cached = cache->rows; cached < cache->rows + cache->count; cached++) {
        if (now != (cached->announces ? ANNOUNCEMENTS : cached->version ? LASTING_LISTS : FIRST))
            continue;
        if (cached->changed)
            scanIoRequest(cached->scan);
        if (cached->when_zero && cached->value.number == 0) {
            callbackRequest(cached->when_zero);
            cached->when_zero = NULL;
        }
    }
}

void jf_record_cache_refresh(jf_record_cache *cache, bool with_frame)
{
    epicsMutexMustLock(cache->lock);
    if (!cache->closed) {
        read_rows(cache, with_frame, true);
        read_rows(cache, with_frame, false);
        for (turn now = FIRST; now < TURNS; now++)
            post_rows(cache, now);
    }
    epicsMutexUnlock(cache->lock);
}

void jf_record_cache_show_frame(jf_record_cache *cache, epicsTimeStamp time)
{
    epicsMutexMustLock(cache->lock);
    cache->frame_time = time;
    jf_record_cache_refresh(cache, true);
    epicsMutexUnlock(cache->lock);
}

bool jf_record_cache_queue_write(jf_record_cache *cache, epicsJob *job)
{
    epicsMutexMustLock(cache->lock);
    const bool queued = !cache->closed && epicsJobQueue(job) == 0;
    epicsMutexUnlock(cache->lock);
    return queued;
}

bool jf_record_cache_has_writes_queued(jf_record_cache *cache)
{
    return epicsThreadPoolWait(cache->writes, 0) != 0;
}

void jf_record_cache_close(jf_record_cache *cache)
{
    epicsMutexMustLock(cache->lock);
    cache->closed = true;
    epicsMutexUnlock(cache->lock);
    epicsThreadPoolWait(cache->writes, -1);
}
