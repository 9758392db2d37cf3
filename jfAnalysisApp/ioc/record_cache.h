/* The stand-alone IOC's link between a served table and its records. A cache keeps the latest
 * value of every row for the input records, and runs writes in order on a thread of its own. */
#ifndef JF_IOC_RECORD_CACHE_H
#define JF_IOC_RECORD_CACHE_H

#include <callback.h>
#include <dbScan.h>
#include <epicsMutex.h>
#include <epicsThreadPool.h>
#include <epicsTime.h>

#include "host/epics/setpoints.h"
#include "host/epics/start_up.h"

typedef struct jf_record_cache jf_record_cache;

/* One row. All but `cache`, `param` and `scan` is under the cache's lock. */
typedef struct jf_cached_row {
    jf_record_cache *cache;
    const jf_param *param;
    IOSCANPVT scan;
    jf_value value;
    jf_severity severity;

    double *list;
    size_t length;
    bool changed;
    struct dbCommon *writer;  /* the row's output record */
    epicsCallback *when_zero; /* requested once, when the value is next 0 */
} jf_cached_row;

struct jf_record_cache {
    jf_served served;
    jf_setpoints *setpoints;
    epicsMutexId lock;
    bool closed;
    bool is_scanning;          /* the records do not all show these values yet */
    epicsTimeStamp frame_time; /* of the results and lists */
    epicsThreadPool *writes;
    jf_first_writes first_writes;
    size_t count;
    jf_cached_row rows[];
};

/* Records name the cache in their links. It lasts as long as they do, so it is never freed. */
jf_record_cache *jf_record_cache_create(const char *name, jf_served served, jf_error *error);
/* `link` is the cache's name, a space and the row's name. */
jf_cached_row *jf_record_cache_find_row(const char *link, jf_error *error);

/* Posts what has changed: in a served object that is read, or in one that posts snapshots. */
void jf_record_cache_refresh(jf_record_cache *cache);
void jf_record_cache_post(jf_record_cache *cache, const jf_snapshot *snapshot, epicsTimeStamp time);
/* False once the cache is closed. */
bool jf_record_cache_queue_write(jf_record_cache *cache, epicsJob *job);
bool jf_record_cache_has_writes_queued(jf_record_cache *cache);
/* Waits for the writes that are queued; the served object is not touched afterwards. Takes
 * NULL. */
void jf_record_cache_close(jf_record_cache *cache);

#endif
