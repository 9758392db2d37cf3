/* The stand-alone IOC: a player and a subscriber that feed an analyser, each behind a cache. */
#include <dbAccessDefs.h>
#include <epicsExit.h>
#include <errlog.h>
#include <iocsh.h>
#include <math.h>
#include <registry.h>
#include <stdatomic.h>
#include <stdlib.h>

#include <epicsExport.h>

#include "host/player.h"
#include "ioc/record_cache.h"
#include "pva/pva.h"
#include "pva/spot_table.h"

typedef struct standalone {
    char port[64];
    jf_analyser *analyser;
    jf_player *player;
    jf_subscriber *subscriber;
    jf_record_cache *analyser_cache, *source_cache, *_Atomic subscriber_cache;
    jf_share_pv *share;
    jf_spot_table *spot_table;
    jf_attribute_rows attributes;
    double start_time;     /* which stamps the results until a frame has come */
    bool has_its_settings; /* the subscriber's thread's */
} standalone;

typedef struct frame_buffer {
    atomic_int references;
    void *data;
    void (*free_data)(void *data);
} frame_buffer;

/* Its address sets IOCs apart from the other things in EPICS's registry. */
static char ioc_kind;

/* With no memory it frees the data. */
static frame_buffer *wrap_data(void *data, void (*free_data)(void *data))
{
    frame_buffer *buffer = data ? malloc(sizeof *buffer) : NULL;
    if (buffer)
        *buffer = (frame_buffer){1, data, free_data};
    else if (data)
        free_data(data);
    return buffer;
}

static void *allocate_buffer(void *context, const jf_frame *shape, void **data)
{
    (void)context;
    *data = jf_pinned_malloc(shape->bytes);
    return wrap_data(*data, jf_pinned_free);
}

static void hold_buffer(void *buffer)
{
    ((frame_buffer *)buffer)->references++;
}

static void release_buffer(void *any_buffer)
{
    frame_buffer *buffer = any_buffer;
    if (!buffer || --buffer->references > 0)
        return;
    buffer->free_data(buffer->data);
    free(buffer);
}

/* Seconds since 1990, as areaDetector's drivers stamp their frames. */
static double time_stamp_now(void)
{
    epicsTimeStamp now;
    epicsTimeGetCurrent(&now);
    return now.secPastEpoch + 1e-9 * now.nsec;
}

static void play(void *context, const jf_played *played)
{
    standalone *ioc = context;
    jf_frame frame = played->frame;
    jf_frame_read_attributes(&frame, ioc->analyser, &ioc->attributes, jf_played_attribute, played);
    frame.time_stamp = time_stamp_now();
    frame.origin = &played->origin;
    hold_buffer(frame.owner);
    if (!(played->unpaced ? jf_analyser_submit : jf_analyser_offer)(ioc->analyser, &frame))
        release_buffer(frame.owner);
}

static void finish_acquisition(void *context, const jf_acquisition_end *end)
{
    const standalone *ioc = context;
    jf_analyser_end_acquisition(ioc->analyser, end);
    jf_analyser_drain(ioc->analyser);
}

static void show_source(void *context)
{
    jf_record_cache_refresh(((standalone *)context)->source_cache);
}

/* A frame whose pixels could not be held is refused for having none, and so still counts. */
static void take_update(void *context, const jf_update *update)
{
    standalone *ioc = context;
    jf_frame frame = update->frame;
    jf_frame_read_attributes(&frame, ioc->analyser, &ioc->attributes, update->read_attribute,
                             update->source);
    frame.origin = update->origin.acquisition.serial ? &update->origin : NULL;
    frame.owner = wrap_data(frame.owner, jf_pva_streams.release);
    if (!frame.owner)
        frame.data = NULL, frame.bytes = 0;
    if (!jf_analyser_offer(ioc->analyser, &frame))
        release_buffer(frame.owner);
}

static void note_feed(void *context, jf_feed feed)
{
    jf_analyser_note_feed(((standalone *)context)->analyser, feed);
}

static void show_subscriber(void *context)
{
    jf_record_cache *cache = ((standalone *)context)->subscriber_cache;
    if (cache)
        jf_record_cache_refresh(cache);
}

/* The records' first writes may outlast iocInit's patience. */
static bool has_its_settings(void *context)
{
    standalone *ioc = context;
    ioc->has_its_settings =
        ioc->has_its_settings ||
        (jf_start_up_is_over() && !jf_record_cache_has_writes_queued(ioc->analyser_cache));
    return ioc->has_its_settings;
}

static void frame_done(void *context, const jf_result *result)
{
    (void)context;
    release_buffer(result->frame.owner);
}

static void post_analysis(void *context, const jf_snapshot *snapshot)
{
    const standalone *ioc = context;
    const jf_frame *frame = jf_snapshot_frame(snapshot);
    const double stamp = frame ? frame->time_stamp : ioc->start_time, seconds = floor(stamp);
    const epicsTimeStamp time = {(epicsUInt32)seconds, (epicsUInt32)((stamp - seconds) * 1e9)};
    jf_spot_table_post(ioc->spot_table, snapshot, time);
    jf_record_cache_post(ioc->analyser_cache, snapshot, time);
}

static void destroy(void *context)
{
    standalone *ioc = context;
    if (ioc->player)
        jf_player_halt(ioc->player);
    jf_record_cache_close(ioc->subscriber_cache);
    jf_subscriber_destroy(ioc->subscriber);
    jf_share_pv_close(ioc->share);
    jf_record_cache_close(ioc->source_cache);
    jf_record_cache_close(ioc->analyser_cache);
    if (ioc->analyser)
        jf_analyser_destroy(ioc->analyser);
    jf_player_destroy(ioc->player);
    free(ioc);
}

static bool assemble(standalone *ioc, const char *port, const char *source_port, jf_error *error)
{
    const jf_host host = {.context = ioc, .frame_done = frame_done};
    const jf_player_host source = {{ioc, allocate_buffer, hold_buffer, release_buffer, NULL},
                                   play,
                                   finish_acquisition,
                                   show_source};
    snprintf(ioc->port, sizeof ioc->port, "%s", port);
    ioc->start_time = time_stamp_now();
    ioc->attributes = jf_find_attribute_rows();
    ioc->spot_table = jf_spot_table_offer(port, error);
    ioc->analyser = ioc->spot_table ? jf_analyser_create(&host, error) : NULL;
    if (!ioc->analyser)
        return false;
    jf_analyser_use_network(ioc->analyser, &jf_pva_network);
    ioc->player = jf_player_create(&source, error);
    if (!ioc->player)
        return false;
    ioc->analyser_cache = jf_record_cache_create(port, jf_serve_analyser(ioc->analyser), error);
    if (!ioc->analyser_cache || !jf_analyser_post_with(ioc->analyser, post_analysis, error))
        return false;
    ioc->source_cache = jf_record_cache_create(source_port, jf_serve_player(ioc->player), error);
    return ioc->source_cache &&
           (registryAdd(&ioc_kind, ioc->port, ioc) || jf_fail(error, "out of memory"));
}

static bool configure(const char *port, const char *source_port, int queue_size, jf_error *error)
{
    if (!port || !source_port)
        return jf_fail(error, "it needs a name for the analyser's port and one for the source's");
    standalone *ioc = jf_allocate(1, sizeof *ioc, error);
    if (!ioc)
        return false;
    if (!assemble(ioc, port, source_port, error)) {
        destroy(ioc);
        return false;
    }
    if (queue_size > 0)
        jf_analyser_set_queue_size(ioc->analyser, queue_size);
    epicsAtExit(destroy, ioc);
    return true;
}

static bool make_worker(const char *port, const char *source_port, const char *prefix,
                        jf_error *error)
{
    standalone *ioc = port ? registryFind(&ioc_kind, port) : NULL;
    if (!ioc || !source_port || !prefix)
        return jf_fail(error, "it needs the analyser's port, a name for the source's port, and the "
                              "prefix of the analyser's PVs");
    if (ioc->subscriber || interruptAccept)
        return jf_fail(error, "call it once for a port, before iocInit");
    const jf_subscriber_host host = {ioc, take_update, note_feed, show_subscriber,
                                     has_its_settings};
    char name[JF_TEXT_SIZE];
    snprintf(name, sizeof name, "%s" JF_SHARE_SUFFIX, prefix);
    ioc->subscriber = jf_subscriber_create(&jf_pva_streams, &host, error);
    if (ioc->subscriber)
        ioc->subscriber_cache =
            jf_record_cache_create(source_port, jf_serve_subscriber(ioc->subscriber), error);
    return ioc->subscriber_cache && jf_analyser_open_outbox(ioc->analyser, error) &&
           (ioc->share = jf_share_pv_create(name, ioc->analyser, error)) != NULL;
}

static void report(bool ok, const char *command, const jf_error *error)
{
    if (ok)
        return;
    errlogPrintf("%s: %s\n", command, error->text);
    iocshSetError(1);
}

static void call_configure(const iocshArgBuf *arguments)
{
    jf_error error;
    report(configure(arguments[0].sval, arguments[1].sval, arguments[2].ival, &error),
           "jfStandaloneConfigure", &error);
}

static void call_make_worker(const iocshArgBuf *arguments)
{
    jf_error error;
    report(make_worker(arguments[0].sval, arguments[1].sval, arguments[2].sval, &error),
           "jfWorkerConfigure", &error);
}

static void jfStandaloneRegister(void)
{
    static const iocshArg port = {"portName", iocshArgString},
                          source_port = {"sourcePortName", iocshArgString},
                          queue_size = {"queueSize", iocshArgInt},
                          prefix = {"prefix", iocshArgString};
    static const iocshArg *const arguments[] = {&port, &source_port, &queue_size};
    static const iocshArg *const worker_arguments[] = {&port, &source_port, &prefix};
    static const iocshFuncDef command = {
        .name = "jfStandaloneConfigure", .nargs = JF_COUNT(arguments), .arg = arguments};
    static const iocshFuncDef worker_command = {
        .name = "jfWorkerConfigure", .nargs = JF_COUNT(worker_arguments), .arg = worker_arguments};
    iocshRegister(&command, call_configure);
    iocshRegister(&worker_command, call_make_worker);
}

epicsExportRegistrar(jfStandaloneRegister);
