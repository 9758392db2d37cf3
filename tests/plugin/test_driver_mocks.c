/* The real ADEiger and ADPilatus, each before its mock detector: every way in which frames can come
 * brings the right pixels through the plugin into a writer's file. */
#include <epicsUnitTest.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <testMain.h>

#include "detectors/cases.h"
#include "detectors/drivers.h"
#include "support/csv.h"
#include "support/ioc/writers.h"

enum { WIDTH = 70, HEIGHT = 50, GAP_ROW = 20 };
static const mock_detector SMALL = {WIDTH, HEIGHT, 0.075, 0.45, "Si", 60000, 16, 30, 20};

/* What the writer's file should hold. */
typedef struct expected {
    uint32_t images;
    const uint32_t *numbers; /* NULL for 0, 1, 2 and so on */
    unsigned thresholds;     /* 0 for 1 */
    bool roi;
    double gap; /* 0 for all ones */
} expected;

static int32_t count_of(const mock_image *image, uint32_t x, uint32_t y)
{
    if (y == GAP_ROW)
        return MOCK_GAP;
    if (x == WIDTH / 2)
        return (int32_t)(100 * image->series + 10 * image->number + image->threshold);
    return (int32_t)((x + 2 * y) % 5);
}

static void draw(const mock_image *image, int32_t *counts, void *context)
{
    (void)context;
    for (uint32_t y = 0; y < image->height; y++)
        for (uint32_t x = 0; x < image->width; x++)
            *counts++ = count_of(image, x, y);
}

static bool is_image(const double *values, const mock_image *image, double gap)
{
    const uint32_t left = (WIDTH - image->width) / 2, top = (HEIGHT - image->height) / 2;
    for (uint32_t y = 0; y < image->height; y++)
        for (uint32_t x = 0; x < image->width; x++) {
            const int32_t count = count_of(image, left + x, top + y);
            if (*values++ != (count == MOCK_GAP ? gap : count))
                return false;
        }
    return true;
}

static void check_file(const char *what, expected want)
{
    const unsigned thresholds = JF_MAX(want.thresholds, 1);
    mock_image image = {.series = mock_series(),
                        .width = want.roi ? SMALL.roi_width : WIDTH,
                        .height = want.roi ? SMALL.roi_height : HEIGHT};
    const size_t pixels = (size_t)image.width * image.height, frames = want.images * thresholds;
    writer_stop("HDF1");
    const written data = read_written_data("HDF1");
    bool right = data.count == frames * pixels;
    for (uint32_t i = 0; right && i < frames; i++) {
        image.number = want.numbers ? want.numbers[i / thresholds] : i / thresholds;
        image.threshold = 1 + i % thresholds;
        right = is_image(data.values + i * pixels, &image, want.gap != 0 ? want.gap : UINT16_MAX);
    }
    testOk(right, "%s: %zu of %zu frames, with their pixels", what, data.count / pixels, frames);
    free(data.values);
}

static void collect(const char *what, const char *settings, expected want)
{
    pv_set("%s", settings);
    writer_start("HDF1");
    driver_acquire();
    check_file(what, want);
}

static void collect_with_pulses(const char *what, const char *settings, int pulses, expected want)
{
    pv_set("%s", settings);
    writer_start("HDF1");
    driver_start();
    while (pulses-- > 0)
        mock_trigger();
    driver_await_end();
    check_file(what, want);
}

/* Two of five images come. */
static void abort_series(const char *what, double gap)
{
    const double counter = pv_get("cam1:ArrayCounter_RBV");
    pv_set("cam1:NumImages=5");
    mock_hold_before(2);
    writer_start("HDF1");
    driver_start();
    pv_reaches("cam1:ArrayCounter_RBV", counter + 2);
    driver_abort();
    check_file(what, (expected){.images = 2, .gap = gap});
}

static void start(driver_kind driver)
{
    driver_ioc_start(&(driver_ioc){.driver = driver, .detector = SMALL});
    mock_send((mock_images){.draw = draw});
}

static void test_stream(const char *name, eiger_source source)
{
    static const uint32_t lost[] = {0, 3}, kept[] = {1, 2, 4};
    testDiag("%s", name);
    eiger_use(source);
    abort_series("an abort", 0);
    collect("a series", "cam1:NumImages=5", (expected){.images = 5});
    testOk(pv_says("Ana1:Codec_RBV", "bslz4"), "the plugin gets bslz4");
    mock_lose(lost, JF_COUNT(lost));
    collect("lost images", "cam1:NumImages=5", (expected){.images = 3, .numbers = kept});
    testOk(pv_get("cam1:StreamDropped_RBV") == 2, "which are counted");
}

static void test_time_stamps(void)
{
    collect("the detector's clock", "cam1:NumImages=4 StreamAsTSSource=Yes AcquirePeriod=0.002",
            (expected){.images = 4});
    const written seconds = read_written_attribute("HDF1", "NDArrayEpicsTSSec");
    const written parts = read_written_attribute("HDF1", "NDArrayEpicsTSnSec");
    const double span =
        (seconds.values[3] - seconds.values[0]) * 1e9 + parts.values[3] - parts.values[0];
    testOk(span == 6e6, "three periods are %.0f ns", span);
    free(seconds.values);
    free(parts.values);
}

static void test_triggers(void)
{
    collect("internal triggers", "cam1:NumImages=2 NumTriggers=3", (expected){.images = 6});
    collect_with_pulses("external triggers", "cam1:TriggerMode=2", 3, (expected){.images = 6});
    collect("an image a trigger", "cam1:TriggerMode=1", (expected){.images = 3});
    pv_set("cam1:TriggerMode=0 NumTriggers=1");
}

static void test_thresholds_and_files(void)
{
    collect("two thresholds", "cam1:NumImages=3 Threshold2Enable=1",
            (expected){.images = 3, .thresholds = 2});
    eiger_use(EIGER_FILES_4D);
    collect("two thresholds in files", "cam1:FWNImagesPerFile=2",
            (expected){.images = 3, .thresholds = 2});
    eiger_use(EIGER_FILES);
    collect("legacy files", "cam1:NumImages=5 Threshold2Enable=0", (expected){.images = 5});
}

static void test_eiger(void)
{
    start(AD_EIGER);
    testOk(fabs(pv_get("cam1:XPixelSize_RBV") - 75e-6) < 1e-12 &&
               fabs(pv_get("cam1:SensorThickness_RBV") - 450e-6) < 1e-12 &&
               pv_says("cam1:SensorMaterial_RBV", "Si") && pv_get("cam1:CountCutoff_RBV") == 60000,
           "ADEiger knows its detector");
    test_stream("The legacy stream", EIGER_STREAM);
    test_stream("Stream2", EIGER_STREAM2);
    test_time_stamps();
    test_triggers();
    test_thresholds_and_files();
    eiger_use(EIGER_STREAM);
    collect("the middle modules", "cam1:NumImages=2 ROIMode=4M",
            (expected){.images = 2, .roi = true});
    testOk(pv_get("cam1:ArraySizeX_RBV") == SMALL.roi_width, "whose size the driver knows");
    testOk(driver_ioc_stop(), "ADEiger's IOC exits");
}

static void test_pilatus(void)
{
    start(AD_PILATUS);
    testOk(pv_get("cam1:PixelCutOff_RBV") == 60000, "ADPilatus knows the cut-off");
    collect("a single shot", "cam1:NumImages=1", (expected){.images = 1, .gap = -1});
    abort_series("an abort", -1);
    collect("a series", "cam1:NumImages=5", (expected){.images = 5, .gap = -1});
    testOk(strstr(read_written_text("HDF1", "TIFFImageDescription").text,
                  "# Silicon sensor, thickness 0.000450 m") != NULL,
           "frames carry camserver's header");
    collect_with_pulses("a trigger an image", "cam1:NumImages=3 TriggerMode=3", 3,
                        (expected){.images = 3, .gap = -1});
    testOk(driver_ioc_stop(), "ADPilatus's IOC exits");
}

static double sum_of_counts(const written *data, double cutoff)
{
    double sum = 0;
    for (size_t i = 0; i < data->count; i++)
        sum += data->values[i] >= 0 && data->values[i] <= cutoff ? data->values[i] : 0;
    return sum;
}

static void test_public_frames(driver_kind driver, queued_plugin between)
{
    csv frames = csv_read(data_path("insulin_p300k_rotation/frames.csv").text);
    const double sum =
        2 * csv_number(&frames, 2, "sum_valid") + csv_number(&frames, 3, "sum_valid");
    csv_free(&frames);
    public_case *insulin = case_open("insulin_p300k_rotation");
    const mock_detector detector = case_detector(insulin);
    driver_ioc_start(&(driver_ioc){.driver = driver, .detector = detector, .between = between});
    mock_send(case_images(insulin, 2, 2));
    pv_set("cam1:NumImages=3");
    writer_start("HDF1");
    driver_acquire();
    writer_stop("HDF1");
    const written data = read_written_data("HDF1");
    testOk(sum_of_counts(&data, detector.count_cutoff) == sum,
           "public frames 2, 3 and 2 come through a queue");
    free(data.values);
    testOk(driver_ioc_stop(), "that IOC exits");
    case_close(insulin);
}

MAIN(test_driver_mocks)
{
    testPlan(with_driver(AD_EIGER, 22 + with_data(2)) + with_driver(AD_PILATUS, 7 + with_data(2)));
    if (have_driver(AD_EIGER)) {
        test_eiger();
        if (have_data())
            test_public_frames(AD_EIGER, QUEUED_CODEC);
    }
    if (have_driver(AD_PILATUS)) {
        test_pilatus();
        if (have_data())
            test_public_frames(AD_PILATUS, QUEUED_ROI);
    }
    return testDone();
}
