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
    cache->setpoints = jf_setpoints_create(name, &cache->served, error);
    if (!cache->setpoints || !equip(cache, error) || !register_cache(cache, name, error)) {
        jf_setpoints_stop(cache->setpoints);
        free_cache(cache);
        return NULL;
    }
    cache->first_writes = (jf_first_writes){await_writes, .context = cache};
    jf_start_up_await(&cache->first_writes);
    jf_record_cache_refresh(cache);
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

static void note_value(jf_cached_row *cached, const jf_value *value, jf_severity severity)
{
    cached->changed = cached->param->role == JF_RESULT || severity != cached->severity ||
                      value->number != cached->value.number ||
                      strcmp(value->text, cached->value.text) != 0;
    cached->value = *value;
    cached->severity = severity;
}

static unsigned scan_now(IOSCANPVT scan)
{
    unsigned scanned = 0;
    for (int priority = 0; priority < NUM_CALLBACK_PRIORITIES; priority++)
        scanned |= scanIoImmediate(scan, priority);
    return scanned;
}

static void scan_changed_rows(jf_record_cache *cache, unsigned (*scan)(IOSCANPVT))
{
    for (int turn = 0; turn < JF_POSTING_TURNS; turn++)
        for (jf_cached_row *cached = cache->rows; cached < cache->rows + cache->count; cached++)
            if (cached->changed && jf_posting_turn(cached->param) == turn)
                scan(cached->scan);
}

/* With the lock. */
static void end_waits(jf_record_cache *cache)
{
    for (jf_cached_row *cached = cache->rows; cached < cache->rows + cache->count; cached++)
        if (!cache->closed && cached->when_zero && cached->value.number == 0) {
            callbackRequest(cached->when_zero);
            cached->when_zero = NULL;
        }
}

void jf_record_cache_refresh(jf_record_cache *cache)
{
    const jf_served *served = &cache->served;
    if (served->posts_snapshots)
        return;
    epicsMutexMustLock(cache->lock);
    for (jf_cached_row *cached = cache->rows; !cache->closed && cached < cache->rows + cache->count;
         cached++) {
        jf_value value;
        if (cached->param->role != JF_COMMAND)
            note_value(cached, &value, served->read(served->object, cached->param, &value));
    }
    if (!cache->closed)
        scan_changed_rows(cache, scanIoRequest);
    end_waits(cache);
    epicsMutexUnlock(cache->lock);
}

/* The records are processed here, so that the next snapshot cannot overtake them. */
void jf_record_cache_post(jf_record_cache *cache, const jf_snapshot *snapshot, epicsTimeStamp time)
{
    epicsMutexMustLock(cache->lock);
    cache->frame_time = time;
    for (jf_cached_row *cached = cache->rows; cached < cache->rows + cache->count; cached++) {
        const jf_param *row = cached->param;
        jf_value value;
        cached->changed = jf_snapshot_renews(snapshot, row);
        if (cached->changed && cached->list)
            cached->length =
                jf_snapshot_read_list(snapshot, row, cached->list, jf_list_length(row));
        else if (cached->changed)
            note_value(cached, &value, jf_snapshot_read(snapshot, row, &value));
    }
    cache->is_scanning = !cache->closed;
    epicsMutexUnlock(cache->lock);
    if (cache->is_scanning)
        scan_changed_rows(cache, scan_now);
    epicsMutexMustLock(cache->lock);
    cache->is_scanning = false;
    end_waits(cache);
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
    if (!cache)
        return;
    epicsMutexMustLock(cache->lock);
    cache->closed = true;
    epicsMutexUnlock(cache->lock);
    epicsThreadPoolWait(cache->writes, -1);
    jf_setpoints_stop(cache->setpoints);
}
