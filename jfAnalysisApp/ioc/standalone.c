/* The stand-alone IOC: a player that feeds an analyser, each behind a panel. */
#include <epicsExit.h>
#include <errlog.h>
#include <iocsh.h>
#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>

#include <epicsExport.h>

#include "host/attributes.h"
#include "ioc/panel.h"
#include "ioc/spot_table.h"

typedef struct standalone {
    jf_analyser *analyser;
    jf_player *player;
    jf_panel *_Atomic analyser_panel, *source_panel;
    jf_spot_table *spot_table;
    jf_attribute_rows attributes;
    double shown_time; /* of the frame on display; the output thread's */
} standalone;

typedef struct frame_buffer {
    atomic_int references;
    void *data;
} frame_buffer;

static void *allocate_buffer(void *context, const jf_frame *shape, void **data)
{
    (void)context;
    frame_buffer *buffer = malloc(sizeof *buffer);
    *data = buffer ? jf_pinned_malloc(shape->bytes) : NULL;
    if (!*data) {
        free(buffer);
        return NULL;
    }
    atomic_init(&buffer->references, 1);
    buffer->data = *data;
    return buffer;
}

static void hold_buffer(void *buffer)
{
    ((frame_buffer *)buffer)->references++;
}

static void release_buffer(void *any_buffer)
{
    frame_buffer *buffer = any_buffer;
    if (--buffer->references > 0)
        return;
    jf_pinned_free(buffer->data);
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
    hold_buffer(frame.owner);
    if (!(played->unpaced ? jf_analyser_submit : jf_analyser_offer)(ioc->analyser, &frame))
        release_buffer(frame.owner);
}

static void finish_acquisition(void *context)
{
    jf_analyser_drain(((standalone *)context)->analyser);
}

static void show_source(void *context)
{
    jf_panel_refresh(((standalone *)context)->source_panel, false);
}

static void frame_done(void *context, const jf_result *result)
{
    if (jf_goes_on_display(result))
        ((standalone *)context)->shown_time = result->frame.time_stamp;
    release_buffer(result->frame.owner);
}

static void show_analysis(void *context)
{
    standalone *ioc = context;
    const double seconds = floor(ioc->shown_time);
    const epicsTimeStamp time = {(epicsUInt32)seconds,
                                 (epicsUInt32)((ioc->shown_time - seconds) * 1e9)};
    if (!ioc->analyser_panel)
        return;
    jf_spot_table_post(ioc->spot_table, ioc->analyser, time);
    jf_panel_show_frame(ioc->analyser_panel, time);
}

static void destroy(void *context)
{
    standalone *ioc = context;
    if (ioc->player)
        jf_player_halt(ioc->player);
    if (ioc->source_panel)
        jf_panel_close(ioc->source_panel);
    if (ioc->analyser_panel)
        jf_panel_close(ioc->analyser_panel);
    if (ioc->analyser)
        jf_analyser_destroy(ioc->analyser);
    jf_player_destroy(ioc->player);
    free(ioc);
}

static bool assemble(standalone *ioc, const char *port, const char *source_port, jf_error *error)
{
    const jf_host host = {.context = ioc, .frame_done = frame_done, .display = show_analysis};
    const jf_player_host source = {{ioc, allocate_buffer, hold_buffer, release_buffer, NULL},
                                   play,
                                   finish_acquisition,
                                   show_source};
    ioc->shown_time = time_stamp_now();
    ioc->attributes = jf_find_attribute_rows();
    ioc->spot_table = jf_spot_table_offer(port, error);
    ioc->analyser = ioc->spot_table ? jf_analyser_create(&host, error) : NULL;
    if (!ioc->analyser)
        return false;
    ioc->player = jf_player_create(&source, error);
    if (!ioc->player)
        return false;
    ioc->analyser_panel = jf_panel_create(port, jf_serve_analyser(ioc->analyser), error);
    if (!ioc->analyser_panel)
        return false;
    ioc->source_panel = jf_panel_create(source_port, jf_serve_player(ioc->player), error);
    return ioc->source_panel != NULL;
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

static void call_configure(const iocshArgBuf *arguments)
{
    jf_error error;
    if (configure(arguments[0].sval, arguments[1].sval, arguments[2].ival, &error))
        return;
    errlogPrintf("jfStandaloneConfigure: %s\n", error.text);
    iocshSetError(1);
}

static void jfStandaloneRegister(void)
{
    static const iocshArg port = {"portName", iocshArgString},
                          source_port = {"sourcePortName", iocshArgString},
                          queue_size = {"queueSize", iocshArgInt};
    static const iocshArg *const arguments[] = {&port, &source_port, &queue_size};
    static const iocshFuncDef command = {
        .name = "jfStandaloneConfigure", .nargs = JF_COUNT(arguments), .arg = arguments};
    iocshRegister(&command, call_configure);
}

epicsExportRegistrar(jfStandaloneRegister);
