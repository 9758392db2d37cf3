/* Device support for the stand-alone IOC. A link reads "@PORT Row". jfRead shows a row, jfWrite
 * writes it, and jfWait stays active until it is 0, which lets a put wait for an acquisition. */
#define USE_TYPED_DSET
#define USE_TYPED_RSET

#include <aiRecord.h>
#include <alarm.h>
#include <aoRecord.h>
#include <boRecord.h>
#include <caeventmask.h>
#include <dbAccess.h>
#include <dbEvent.h>
#include <errlog.h>
#include <longinRecord.h>
#include <longoutRecord.h>
#include <math.h>
#include <mbbiRecord.h>
#include <mbboRecord.h>
#include <menuFtype.h>
#include <recGbl.h>
#include <recSup.h>
#include <string.h>
#include <waveformRecord.h>

#include <epicsExport.h>

#include "ioc/record_cache.h"

enum { NO_CONVERSION = 2 };

/* A record's DPVT. */
typedef struct device {
    dbCommon *record;
    jf_cached_row *cached;
    epicsCallback completion;
    epicsJob *job;
    jf_value value; /* being written */
    bool accepted;
} device;

/* A record that cannot be attached stays active, so that it is never processed. */
static long refuse_record(dbCommon *record, const char *cause)
{
    errlogPrintf("%s: %s\n", record->name, cause);
    record->pact = true;
    return S_dev_badInpType;
}

static long attach(dbCommon *record)
{
    jf_error error;
    jf_cached_row *cached =
        jf_record_cache_find_row(dbGetDevLink(record)->value.instio.string, &error);
    device *self = cached ? jf_allocate(1, sizeof *self, &error) : NULL;
    if (!self)
        return refuse_record(record, error.text);
    self->record = record;
    self->cached = cached;
    record->dpvt = self;
    return 0;
}

static jf_cached_row *cached_row_of(const void *record)
{
    return ((const device *)((const dbCommon *)record)->dpvt)->cached;
}

static long attach_waveform(dbCommon *record)
{
    const long status = attach(record);
    if (status)
        return status;
    const epicsEnum16 type = cached_row_of(record)->list ? menuFtypeDOUBLE : menuFtypeCHAR;
    return ((waveformRecord *)record)->ftvl == type ? 0 : refuse_record(record, "FTVL is wrong");
}

static long find_scan(int detach, dbCommon *record, IOSCANPVT *scan)
{
    (void)detach;
    if (!record->dpvt)
        return S_dev_NoInit;
    *scan = cached_row_of(record)->scan;
    return 0;
}

/* Call with the cache's lock held. */
static void stamp(dbCommon *record, const jf_cached_row *cached)
{
    record->udf = false;
    if (record->tse == epicsTimeEventDeviceTime)
        record->time = cached->cache->frame_time;
}

static double read_number(void *record)
{
    const jf_cached_row *cached = cached_row_of(record);
    epicsMutexMustLock(cached->cache->lock);
    const double number = cached->value.number;
    stamp(record, cached);
    epicsMutexUnlock(cached->cache->lock);
    return number;
}

static long read_ai(aiRecord *record)
{
    record->val = read_number(record);
    return NO_CONVERSION;
}

static long read_longin(longinRecord *record)
{
    record->val = (epicsInt32)fmax(INT32_MIN, fmin(INT32_MAX, read_number(record)));
    return 0;
}

static long read_mbbi(mbbiRecord *record)
{
    record->val = (epicsEnum16)read_number(record);
    return NO_CONVERSION;
}

static long read_waveform(waveformRecord *record)
{
    const jf_cached_row *cached = cached_row_of(record);
    epicsMutexMustLock(cached->cache->lock);
    if (cached->list) {
        record->nord = (epicsUInt32)JF_MIN(cached->length, record->nelm);
        memcpy(record->bptr, cached->list, record->nord * sizeof *cached->list);
    } else {
        snprintf(record->bptr, record->nelm, "%s", cached->value.text);
        record->nord = (epicsUInt32)strlen(record->bptr) + 1;
        if (cached->severity != JF_NO_ALARM)
            recGblSetSevr(record, STATE_ALARM, (epicsEnum16)cached->severity);
    }
    stamp((dbCommon *)record, cached);
    epicsMutexUnlock(cached->cache->lock);
    return 0;
}

/* The read-backs are queued before the completion, so a put that has returned finds them. */
static void run_write(void *context, epicsJobMode mode)
{
    device *self = context;
    jf_record_cache *cache = self->cached->cache;
    jf_error error;
    if (mode != epicsJobModeRun)
        return;
    self->accepted = jf_served_write(&cache->served, self->cached->param, &self->value, &error);
    if (!self->accepted)
        errlogPrintf("%s: %s\n", self->record->name, error.text);
    jf_record_cache_refresh(cache);
    callbackRequestProcessCallback(&self->completion, self->record->prio, self->record);
}

static long add_job(dbCommon *record)
{
    device *self = record->dpvt;
    self->cached->writer = record;
    self->job = epicsJobCreate(self->cached->cache->writes, run_write, self);
    return self->job ? 0 : refuse_record(record, "out of memory");
}

static long attach_output(dbCommon *record)
{
    return attach(record) || add_job(record) ? S_dev_badOutType : 0;
}

/* For records that would otherwise replace their VAL by a converted RVAL. */
static long attach_converting(dbCommon *record)
{
    return attach_output(record) ? S_dev_badOutType : NO_CONVERSION;
}

/* A waveform has no VAL in a database file, so it starts with the row's default. */
static long attach_text_output(dbCommon *record)
{
    return attach_waveform(record) || add_job(record) ? S_dev_badOutType
                                                      : read_waveform((waveformRecord *)record);
}

/* Queues the write on the record's first pass, and gives its outcome on the second. */
static long write_value(void *any_record, jf_value value)
{
    dbCommon *record = any_record;
    device *self = record->dpvt;
    if (!record->pact) {
        self->value = value;
        self->accepted = false;
        record->pact = jf_record_cache_queue_write(self->cached->cache, self->job);
        if (record->pact)
            return 0;
    }
    if (!self->accepted)
        recGblSetSevr(record, WRITE_ALARM, INVALID_ALARM);
    return 0;
}

static long write_ao(aoRecord *record)
{
    return write_value(record, (jf_value){.number = record->oval});
}

static long write_longout(longoutRecord *record)
{
    return write_value(record, (jf_value){.number = record->val});
}

static long write_mbbo(mbboRecord *record)
{
    return write_value(record, (jf_value){.number = record->val});
}

static long write_bo(boRecord *record)
{
    return write_value(record, (jf_value){.number = record->val});
}

static long write_text(waveformRecord *record)
{
    return write_value(record, jf_value_from_chars(record->bptr, record->nord));
}

/* The wait's end also lets the row's output record, an mbbo, fall back to 0. It links forward to
 * the waiting record, so they share a lock. */
static void end_wait(epicsCallback *completion)
{
    dbCommon *record = completion->user;
    jf_cached_row *cached = cached_row_of(record);
    mbboRecord *writer = (mbboRecord *)cached->writer;
    dbScanLock(record);
    epicsMutexMustLock(cached->cache->lock);
    const bool over = cached->value.number == 0 && !cached->cache->is_scanning;
    cached->when_zero = over ? NULL : completion;
    epicsMutexUnlock(cached->cache->lock);
    if (over && writer && !writer->pact && writer->val) {
        writer->val = writer->mlst = 0;
        db_post_events(writer, &writer->val, DBE_VALUE | DBE_LOG);
    }
    if (over)
        record->rset->process(record);
    dbScanUnlock(record);
}

static long attach_wait(dbCommon *record)
{
    return attach(record) ? S_dev_badOutType : NO_CONVERSION;
}

static long begin_wait(boRecord *record)
{
    device *self = record->dpvt;
    if (record->pact)
        return 0;
    callbackSetCallback(end_wait, &self->completion);
    callbackSetPriority(record->prio, &self->completion);
    callbackSetUser(record, &self->completion);
    record->pact = callbackRequest(&self->completion) == 0;
    return 0;
}

static aidset jfReadAi = {{6, NULL, NULL, attach, find_scan}, read_ai, NULL};
static longindset jfReadLongin = {{5, NULL, NULL, attach, find_scan}, read_longin};
static mbbidset jfReadMbbi = {{5, NULL, NULL, attach, find_scan}, read_mbbi};
static wfdset jfReadWaveform = {{5, NULL, NULL, attach_waveform, find_scan}, read_waveform};
static aodset jfWriteAo = {{6, NULL, NULL, attach_converting, NULL}, write_ao, NULL};
static longoutdset jfWriteLongout = {{5, NULL, NULL, attach_output, NULL}, write_longout};
static mbbodset jfWriteMbbo = {{5, NULL, NULL, attach_converting, NULL}, write_mbbo};
static bodset jfWriteBo = {{5, NULL, NULL, attach_converting, NULL}, write_bo};
static wfdset jfWriteWaveform = {{5, NULL, NULL, attach_text_output, NULL}, write_text};
static bodset jfWaitBo = {{5, NULL, NULL, attach_wait, NULL}, begin_wait};

epicsExportAddress(dset, jfReadAi);
epicsExportAddress(dset, jfReadLongin);
epicsExportAddress(dset, jfReadMbbi);
epicsExportAddress(dset, jfReadWaveform);
epicsExportAddress(dset, jfWriteAo);
epicsExportAddress(dset, jfWriteLongout);
epicsExportAddress(dset, jfWriteMbbo);
epicsExportAddress(dset, jfWriteBo);
epicsExportAddress(dset, jfWriteWaveform);
epicsExportAddress(dset, jfWaitBo);
