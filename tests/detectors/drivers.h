/* An IOC in which a real driver runs a mock detector:
 *
 *   mock -> JF:cam1: (CAM1) [-> queued plugins] -> JF:Ana1: (ANA1) -> JF:HDF1:
 *
 *   if (!have_driver(AD_EIGER))
 *       return;
 *   driver_ioc_start(&(driver_ioc){.driver = AD_EIGER, .detector = detector});
 *   mock_send(images);
 *   pv_set("cam1:NumImages=10 OmegaStart=30");
 *   driver_acquire();
 *   testOk1(driver_ioc_stop());
 *
 * The driver starts with ArrayCallbacks and WaitForPlugins on, and an AcquirePeriod of 1 ms;
 * ADEiger on the legacy stream, with StreamDecompress off. Only a program named test_driver_* or
 * driver_*bench is linked with this folder. */
#ifndef JF_TESTS_DETECTORS_DRIVERS_H
#define JF_TESTS_DETECTORS_DRIVERS_H

#include "detectors/mock.h"
#include "support/ioc/ioc.h"

typedef enum driver_kind { AD_EIGER, AD_PILATUS } driver_kind;

/* A plugin with its own queue and thread, between the driver and ours. The codec decompresses; the
 * ROI is the whole frame. The filters, JF:ROI1:, JF:Proc1: and then JF:Trans1:, start by changing
 * nothing. All but the codec turn StreamDecompress on. */
typedef enum queued_plugin { NO_PLUGIN, QUEUED_CODEC, QUEUED_ROI, QUEUED_FILTERS } queued_plugin;

typedef struct driver_ioc {
    driver_kind driver;
    mock_detector detector;
    queued_plugin between;
    /* Any of these may be NULL. */
    const char *before;   /* commands between the driver's and the snippet */
    const char *macros;   /* for the snippet, beside PREFIX and PORT: "JF_QSIZE=4,JF_ADDR=1" */
    const char *commands; /* the last before iocInit */
} driver_ioc;

/* False, after reporting one skip, where the build has no such driver. */
bool have_driver(driver_kind driver);
/* For a plan: the checks behind one have_driver, or else its skip. */
int with_driver(driver_kind driver, int checks);
void driver_ioc_start(const driver_ioc *ioc);
/* As ioc_stop, and ends the mock. */
bool driver_ioc_stop(void);

typedef enum eiger_source {
    EIGER_STREAM,
    EIGER_STREAM2,
    EIGER_FILES,   /* in the legacy format, with one threshold */
    EIGER_FILES_4D /* in the format v2024.2 */
} eiger_source;

void eiger_use(eiger_source source);

/* Returns when the detector is armed. */
void driver_start(void);
/* These return when the driver is idle and the plugins have finished with its frames. */
void driver_await_end(void);
void driver_abort(void);
void driver_acquire(void);

#endif
