#include "detectors/drivers.h"

#include <epicsThread.h>
#include <epicsUnitTest.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "detectors/eiger/eiger.h"
#include "detectors/eiger/push.h"
#include "detectors/pilatus/camserver.h"
#include "detectors/series.h"
#include "detectors/shelf.h"
#include "support/ioc/pvs.h"

enum { QUEUE_SIZE = 1000 };
static const double ANSWER_SECONDS = 60;
static const char *const programs[] = {"jfEigerIoc", "jfPilatusIoc"};
static const char *const ports_before_ours[] = {"CAM1", "CODEC1", "ROI1", "TRANS1"};

static driver_kind running;

/* The IOCs are not installed, but lie where they were built. */
static test_path built_path(const char *architecture, const char *name, const char *extension)
{
    test_path path;
    char *bin = realpath(program_path("").text, NULL);
    snprintf(path.text, sizeof path.text, "%s/../../tests/detectors/ioc/O.%s/%s%s", bin ? bin : "",
             architecture ? architecture : strrchr(bin ? bin : "/", '/') + 1, name, extension);
    free(bin);
    return path;
}

static test_path program_of(driver_kind driver)
{
    return built_path(NULL, programs[driver], "");
}

static bool is_built(driver_kind driver)
{
    return access(program_of(driver).text, X_OK) == 0 && (driver != AD_EIGER || push_is_built());
}

int with_driver(driver_kind driver, int checks)
{
    return is_built(driver) ? checks : 1;
}

bool have_driver(driver_kind driver)
{
    const bool built = is_built(driver);
    if (!built)
        testSkip(1, driver == AD_EIGER ? "ADEIGER is not set" : "ADPILATUS is not set");
    return built;
}

static void add_eiger(byte_list *script, const mock_detector *detector)
{
    const eiger_ports ports = eiger_start(detector);
    bytes_print(script, "epicsEnvSet(JF_EIGER_PORTS, \"%d %d %d\")\n", ports.rest, ports.stream,
                ports.stream2);
    bytes_print(script, "eigerDetectorConfig(CAM1, 127.0.0.1, 0, 0, 0, 0)\n"
                        "dbLoadRecords(\"eiger2.template\", "
                        "\"P=JF:,R=cam1:,PORT=CAM1,ADDR=0,TIMEOUT=1\")\n");
}

static void add_pilatus(byte_list *script, const mock_detector *detector)
{
    bytes_print(script, "drvAsynIPPortConfigure(CAMSERVER, 127.0.0.1:%d)\n",
                camserver_start(detector));
    bytes_print(script, "asynOctetSetInputEos(CAMSERVER, 0, \"\\x18\")\n"
                        "asynOctetSetOutputEos(CAMSERVER, 0, \"\\n\")\n");
    bytes_print(script, "pilatusDetectorConfig(CAM1, CAMSERVER, %u, %u, 0, 0, 0, 0)\n",
                detector->width, detector->height);
    bytes_print(script, "dbLoadRecords(\"pilatus.template\", "
                        "\"P=JF:,R=cam1:,PORT=CAM1,ADDR=0,TIMEOUT=1,CAMSERVER_PORT=CAMSERVER\")\n");
}

/* `kind` names both the plugin's command and its template. */
static void add_plugin(byte_list *script, const char *kind, const char *prefix, const char *port,
                       const char *source)
{
    bytes_print(script, "%sConfigure(%s, %d, 0, %s, 0)\n", kind, port, QUEUE_SIZE, source);
    bytes_print(script, "dbLoadRecords(\"%s.template\", \"P=JF:,R=%s:,PORT=%s,NDARRAY_PORT=%s\")\n",
                kind, prefix, port, source);
}

static void add_plugins(byte_list *script, const driver_ioc *ioc)
{
    if (ioc->between == QUEUED_CODEC)
        add_plugin(script, "NDCodec", "Codec1", "CODEC1", "CAM1");
    if (ioc->between >= QUEUED_ROI)
        add_plugin(script, "NDROI", "ROI1", "ROI1", "CAM1");
    if (ioc->between == QUEUED_FILTERS) {
        add_plugin(script, "NDProcess", "Proc1", "PROC1", "ROI1");
        add_plugin(script, "NDTransform", "Trans1", "TRANS1", "PROC1");
    }
    bytes_print(script, "%s\n", ioc->before ? ioc->before : "");
    bytes_print(
        script,
        "iocshLoad(\"$(JFANALYSIS)/iocsh/NDJFAnalysis.iocsh\", \"PREFIX=JF:,PORT=%s%s%s\")\n",
        ports_before_ours[ioc->between], ioc->macros ? "," : "", ioc->macros ? ioc->macros : "");
    add_plugin(script, "NDFileHDF5", "HDF1", "HDF1", "ANA1");
    bytes_print(script, "%s\n", ioc->commands ? ioc->commands : "");
}

static void add_preamble(byte_list *script, driver_kind driver)
{
    bytes_print(script, "dbLoadDatabase(\"%s\")\n%s_registerRecordDeviceDriver(pdbbase)\n",
                built_path("Common", programs[driver], ".dbd").text, programs[driver]);
    bytes_print(script, "epicsEnvSet(JFANALYSIS, \"$(TOP)\")\ncallbackSetQueueSize(5000)\n");
    bytes_print(script, "epicsEnvSet(EPICS_DB_INCLUDE_PATH, \"$(ADCORE)/db:$(%s)/db\")\n",
                driver == AD_EIGER ? "ADEIGER" : "ADPILATUS");
}

static void set_up(const driver_ioc *ioc)
{
    pv_set("cam1:ArrayCallbacks=1 WaitForPlugins=1 AcquireTime=0.0009 AcquirePeriod=0.001");
    if (ioc->driver == AD_EIGER) {
        pv_set("cam1:StreamDecompress=%d", ioc->between > QUEUED_CODEC);
        eiger_use(EIGER_STREAM);
    } else {
        pv_set("cam1:FilePath=%s FileName=image FileTemplate=%%s%%s_%%5.5d.tif FileNumber=1",
               shelf_path("").text);
    }
    if (ioc->between == QUEUED_CODEC)
        pv_set("Codec1:Mode=Decompress EnableCallbacks=1");
    if (ioc->between >= QUEUED_ROI)
        pv_set("ROI1:AutoSizeX=1 AutoSizeY=1 EnableCallbacks=1");
    if (ioc->between == QUEUED_FILTERS)
        pv_set("Proc1:EnableCallbacks=1 Trans1:EnableCallbacks=1");
}

void driver_ioc_start(const driver_ioc *ioc)
{
    byte_list script = {0};
    running = ioc->driver;
    add_preamble(&script, ioc->driver);
    if (ioc->driver == AD_EIGER)
        add_eiger(&script, &ioc->detector);
    else
        add_pilatus(&script, &ioc->detector);
    add_plugins(&script, ioc);
    ioc_start_program(program_of(ioc->driver), (const char *)script.data);
    bytes_free(&script);
    set_up(ioc);
}

/* The series ends first, while its last message still has a receiver. */
bool driver_ioc_stop(void)
{
    series_stop();
    const bool clean = ioc_stop();
    if (running == AD_EIGER)
        eiger_stop();
    else
        camserver_stop();
    return clean;
}

/* Choosing the stream as the source also enables it. */
void eiger_use(eiger_source source)
{
    if (source == EIGER_STREAM || source == EIGER_STREAM2)
        pv_set("cam1:FWEnable=0 StreamVersion=%d DataSource=Stream", source == EIGER_STREAM2);
    else
        pv_set("cam1:DataSource=FileWriter StreamEnable=0 FWEnable=1 FWHDF5Format=%d",
               source == EIGER_FILES_4D);
}

static void pause_before(double deadline, const char *failure)
{
    if (jf_now() > deadline)
        ioc_abort("the driver %s: %s", failure, pv_text("cam1:StatusMessage_RBV").text);
    epicsThreadSleep(0.002);
}

void driver_start(void)
{
    const double deadline = jf_now() + ANSWER_SECONDS;
    const uint32_t last_series = mock_series();
    pv_send("cam1:Acquire", 1);
    while (mock_series() == last_series ||
           (pv_get("cam1:Armed") == 0 && pv_get("cam1:Acquire") != 0))
        pause_before(deadline, "does not arm");
    if (running == AD_PILATUS)
        camserver_driver_is_armed();
}

void driver_await_end(void)
{
    pv_await_end("cam1:Acquire");
    pv_await_end("cam1:Armed");
    pv_await_end("cam1:AcquireBusy");
}

/* ADEiger clears Acquire at once, and only later has its last frame out. */
static bool eiger_is_winding_up(void)
{
    const pv_string message = pv_text("cam1:StatusMessage_RBV");
    return strcmp(message.text, "Acquisition aborted") != 0 && strcmp(message.text, "Ready") != 0;
}

void driver_abort(void)
{
    const double deadline = jf_now() + ANSWER_SECONDS;
    pv_put("cam1:Acquire", "0");
    while (running == AD_EIGER && eiger_is_winding_up())
        pause_before(deadline, "does not abort");
    driver_await_end();
    pv_await_end("cam1:NumQueuedArrays");
}

void driver_acquire(void)
{
    driver_start();
    driver_await_end();
}
