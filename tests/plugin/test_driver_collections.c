/* Places, angles and geometry behind the real ADEiger and ADPilatus, with no setting for them. */
#include <alarm.h>
#include <epicsUnitTest.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <testMain.h>

#include "detectors/scans.h"
#include "support/jfanalyse.h"

enum { CELLS = 24, CRYSTAL = 17, CRYSTAL_X = 5, CRYSTAL_Y = 2 };

static void start(driver_ioc ioc)
{
    ioc.detector = small_detector;
    driver_ioc_start(&ioc);
    scans_put_crystal(NO_CRYSTAL);
    scans_write_geometry(ioc.driver, 300);
    pv_set("Ana1:RunMode=Grid GridSizeX=6 GridSizeY=4");
}

/* Whether the file holds that many frames, each with the number and the angle of its pixels. Series
 * n starts at 10 n degrees. */
static bool file_is_right(size_t wanted)
{
    size_t count, wrong = 0;
    written_frame *frames = scans_read_file(&count);
    for (const written_frame *own = frames; own < frames + count; own++)
        if (own->number != (int)own->image ||
            own->collection - frames->collection != (int)(own->series - frames->series) ||
            !(fabs(own->angle - 10 * own->series - 0.5 * (own->image + 0.5)) < 1e-9)) {
            testDiag("image %u of series %u is image %d of %d, at %g", own->image, own->series,
                     own->number, own->collection, own->angle);
            wrong++;
        }
    free(frames);
    return count == wanted && wrong == 0;
}

static void sweep(driver_kind driver, const char *settings)
{
    scans_write_scan(driver, 10.0 * (mock_series() + 1), 0.5);
    pv_set("cam1:%s", settings);
    driver_acquire();
}

static void check_sweeps(driver_kind driver, size_t arrays_an_image, const char *what)
{
    writer_start("HDF1");
    sweep(driver, "NumImages=1");
    sweep(driver, "NumImages=4");
    sweep(driver, "NumImages=4 ArrayCounter=0");
    testOk(file_is_right(9 * arrays_an_image) && pv_says("Ana1:Status_RBV", "OK"),
           "%s: a shot and two sweeps have their numbers and angles", what);
}

static void scan_grid(void)
{
    scans_put_crystal(CRYSTAL);
    pv_set("Ana1:RunArm=1");
    driver_acquire();
    pv_set("Ana1:RunWait=1");
}

static bool finds_crystal(void)
{
    scan_grid();
    return pv_says("Ana1:GridMessage_RBV", "1 crystal") &&
           pv_get("Ana1:GridBestX_RBV") == CRYSTAL_X && pv_get("Ana1:GridBestY_RBV") == CRYSTAL_Y;
}

static void test_eiger_sources(void)
{
    static const char *const names[] = {"The stream", "Stream2", "The file writer"};
    for (eiger_source source = EIGER_STREAM; source <= EIGER_FILES; source++) {
        eiger_use(source);
        check_sweeps(AD_EIGER, 1, names[source]);
    }
    eiger_use(EIGER_STREAM);
    writer_start("HDF1");
    sweep(AD_EIGER, "NumImages=1 NumTriggers=5");
    sweep(AD_EIGER, "NumImages=3 NumTriggers=2");
    testOk(file_is_right(11), "images are numbered through their triggers");
    pv_set("cam1:NumTriggers=1");
}

static void test_thresholds(void)
{
    pv_set("cam1:Threshold2Enable=1");
    eiger_use(EIGER_FILES_4D);
    check_sweeps(AD_EIGER, 2, "Two thresholds from files");
    eiger_use(EIGER_STREAM2);
    for (int address = 2; address >= 0; address--) {
        pv_set("Ana1:NDArrayAddress=%d", address);
        check_sweeps(AD_EIGER, address ? 1 : 2, "Two thresholds");
        pv_set("cam1:NumImages=%d", CELLS);
        testOk(finds_crystal() && pv_says("Ana1:RunState_RBV", "Complete"),
               "and on address %d a grid finds its crystal", address);
    }
    pv_set("cam1:Threshold2Enable=0");
}

static void test_lost_images(void)
{
    static const uint32_t lost[] = {1, 2, 7};
    pv_set("cam1:NumImages=%d StreamAsTSSource=1", CELLS);
    mock_lose(lost, JF_COUNT(lost));
    testOk(finds_crystal() && pv_get("Ana1:RunMissing_RBV") == 3,
           "with the detector's time stamps, lost images shift no other");
    pv_set("cam1:StreamAsTSSource=0");
    mock_lose(lost, JF_COUNT(lost));
    scan_grid();
    testOk(pv_says("Ana1:GridStatus_RBV", "Unknown") &&
               pv_read("Ana1:GridStatus_RBV").severity == MAJOR_ALARM &&
               pv_says("Ana1:StatusMessage_RBV", "lost images"),
           "without them the answer is Unknown, with an alarm and the cause");
}

static void check_next_sweep_set_up_early(driver_kind driver)
{
    writer_start("HDF1");
    scans_write_scan(driver, 10.0 * (mock_series() + 1), 0.5);
    pv_set("cam1:NumImages=4");
    mock_hold_before(0);
    driver_start();
    mock_await_hold();
    scans_write_scan(driver, 333, 2);
    mock_release();
    driver_await_end();
    testOk(file_is_right(4), "the scan is taken as the detector is armed");
}

static void name_sample(const char *name)
{
    char xml[JF_TEXT_SIZE];
    snprintf(xml, sizeof xml,
             "<Attributes><Attribute name='Sample' type='CONST' datatype='STRING' source='%s'/>"
             "</Attributes>",
             name);
    pv_put("cam1:NDAttributesFile", xml);
}

static void test_named_collections(void)
{
    pv_set("Ana1:CollectionAttribute=Sample cam1:NumImages=4");
    name_sample("lysozyme 1");
    driver_acquire();
    const double first = pv_get("Ana1:Collection_RBV");
    driver_acquire();
    testOk(pv_get("Ana1:Collection_RBV") == first + 1 && pv_get("Ana1:ImageNumber_RBV") == 3,
           "each arming is a collection, though its name is the same");
    mock_hold_before(3);
    driver_start();
    mock_await_hold();
    pv_reaches("Ana1:Collection_RBV", first + 2);
    pv_reaches("Ana1:ImageNumber_RBV", 2);
    name_sample("lysozyme 2");
    mock_release();
    driver_await_end();
    testOk(pv_get("Ana1:Collection_RBV") == first + 3 && pv_get("Ana1:ImageNumber_RBV") == 0,
           "and a new name starts one within it");
    pv_set("Ana1:CollectionAttribute=");
}

static bool reads(const char *name, double value)
{
    const bool is_right = fabs(pv_get(name) - value) <= 0.01 * value;
    if (!is_right)
        testDiag("%s is %g, not %g", name, pv_get(name), value);
    return is_right;
}

/* Silicon absorbs 5.5 a mm at 1.1 A. */
static void check_geometry(driver_kind driver, double pixel)
{
    sweep(driver, "NumImages=1");
    testOk(reads("Ana1:Distance_RBV", 300) && reads("Ana1:BeamX_RBV", 47) &&
               reads("Ana1:BeamY_RBV", 41) && reads("Ana1:Wavelength_RBV", 1.1) &&
               reads("Ana1:PixelSize_RBV", pixel) && reads("Ana1:SensorThickness_RBV", 0.45) &&
               reads("Ana1:SensorMu_RBV", 5.57) && reads("Ana1:TrustedMax_RBV", 60000) &&
               pv_says("Ana1:ModelMessage_RBV", "from the driver:"),
           "the geometry, sensor and cut-off are the driver's");
    pv_set("Ana1:Distance=310");
    sweep(driver, "NumImages=1");
    const bool is_overridden = reads("Ana1:Distance_RBV", 310);
    scans_write_geometry(driver, 400);
    sweep(driver, "NumImages=1");
    testOk(is_overridden && reads("Ana1:Distance_RBV", 400),
           "a distance that is typed holds until the driver has a new one");
}

static void test_roi_mode(void)
{
    const test_path folder = scratch_path("whole");
    jfanalyse("simulate", "Width=96", "Height=80", "Frames=1", "Gaps=Disable", "--out",
              folder.text);
    sweep(AD_EIGER, "ROIMode=4M");
    testOk(pv_says("Ana1:FrameStatus_RBV", "Refused") &&
               pv_says("Ana1:StatusMessage_RBV", "does not say which"),
           "ROIMode=4M is refused with the whole detector's beam centre");
    sweep(AD_EIGER, "BeamX=23 BeamY=21");
    testOk(pv_says("Ana1:FrameStatus_RBV", "OK"), "analysed with its own");
    pv_set("Ana1:HeaderFile=%s/frames.h5 MaskEnable=Disable", folder.text);
    sweep(AD_EIGER, "NumImages=1");
    testOk(pv_says("Ana1:FrameStatus_RBV", "Refused"), "and refused with a full-size header");
}

static void test_behind_a_queue(driver_kind driver, queued_plugin between, const char *what)
{
    start((driver_ioc){driver, .between = between});
    pv_set("cam1:AcquireTime=0.00001 AcquirePeriod=0.00002");
    check_sweeps(driver, 1, what);
    pv_set("cam1:NumImages=%d Ana1:BlockingCallbacks=Yes", CELLS);
    testOk(finds_crystal() && driver_ioc_stop(), "%s: a grid finds its crystal", what);
}

static void test_behind_filters(void)
{
    start((driver_ioc){AD_EIGER, .between = QUEUED_FILTERS});
    check_sweeps(AD_EIGER, 1, "Behind filters that change nothing");
    sweep(AD_EIGER, "NumImages=1 ROI1:EnableX=1 MinX=8");
    const bool refuses_region = pv_says("Ana1:StatusMessage_RBV", "lost its offsets");
    sweep(AD_EIGER, "NumImages=1 ROI1:MinX=0 BinX=2");
    testOk(refuses_region && pv_says("Ana1:StatusMessage_RBV", "binned") &&
               pv_says("Ana1:FrameStatus_RBV", "Refused"),
           "a frame is refused once NDPluginProcess has hidden that it was cut or binned");
    pv_set("ROI1:BinX=1 Proc1:NumFilter=2 FilterCallbacks=1 AutoResetFilter=1 EnableFilter=1");
    sweep(AD_EIGER, "NumImages=4");
    testOk(isnan(pv_get("Ana1:Angle_RBV")) && pv_get("Ana1:ImageNumber_RBV") == -1 &&
               pv_says("Ana1:FrameStatus_RBV", "OK") &&
               pv_says("Ana1:StatusMessage_RBV", "EnableFilter"),
           "a blend of images is analysed, but has no place, and the status says why");
    pv_set("Trans1:NDArrayPort=CAM1");
    check_sweeps(AD_EIGER, 1, "With the blending plugin taken out of the chain");
    pv_set("Trans1:Type=Rot180");
    sweep(AD_EIGER, "NumImages=4");
    testOk(pv_get("Ana1:ImageNumber_RBV") == 3 && pv_get("Ana1:BeamX_RBV") == 0 &&
               pv_says("Ana1:StatusMessage_RBV", "BeamX"),
           "the driver's beam centre is not used for a frame that has been turned");
    pv_set("Ana1:BeamX=49 BeamY=39");
    sweep(AD_EIGER, "NumImages=4 BeamX=46");
    testOk(pv_get("Ana1:BeamX_RBV") == 49 && pv_says("Ana1:Status_RBV", "OK"),
           "one that is typed is");
    sweep(AD_EIGER, "NumImages=1 Trans1:NDArrayPort=ROI1 ROI1:MinX=8");
    testOk(pv_says("Ana1:StatusMessage_RBV", "lost its offsets") && driver_ioc_stop(),
           "a region that has been turned is refused");
}

static void test_eiger(void)
{
    start((driver_ioc){.driver = AD_EIGER});
    test_eiger_sources();
    test_thresholds();
    test_lost_images();
    check_next_sweep_set_up_early(AD_EIGER);
    test_named_collections();
    check_geometry(AD_EIGER, 0.075);
    test_roi_mode();
    testOk(driver_ioc_stop(), "the IOC exits cleanly");
    test_behind_a_queue(AD_EIGER, QUEUED_CODEC, "ADEiger behind a codec");
    test_behind_a_queue(AD_EIGER, QUEUED_ROI, "ADEiger behind an ROI");
    test_behind_filters();
}

static void test_pilatus(void)
{
    start((driver_ioc){.driver = AD_PILATUS});
    check_sweeps(AD_PILATUS, 1, "ADPilatus");
    check_next_sweep_set_up_early(AD_PILATUS);
    check_geometry(AD_PILATUS, 0.172);
    testOk(driver_ioc_stop(), "the IOC exits cleanly");
    test_behind_a_queue(AD_PILATUS, QUEUED_ROI, "ADPilatus behind an ROI");
}

MAIN(test_driver_collections)
{
    testPlan(with_driver(AD_EIGER, 33) + with_driver(AD_PILATUS, 7));
    if (have_driver(AD_EIGER))
        test_eiger();
    if (have_driver(AD_PILATUS))
        test_pilatus();
    return testDone();
}
