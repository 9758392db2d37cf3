/* The main job: public frames from a mock detector, through the real driver and the plugin, into
 * NDFileHDF5. The geometry is written to the driver alone, and Channel Access gives the cell. */
#include <epicsUnitTest.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <testMain.h>

#include "detectors/cases.h"
#include "detectors/drivers.h"
#include "support/ioc/writers.h"

typedef struct crystal {
    const char *name;
    uint32_t frames;
    double distance, beam_x, beam_y, wavelength, start, step; /* the header's */
    double cell[3];                                           /* DIALS's */
    const char *settings;
} crystal;

/* No driver knows the rotation axis, and the insulin's is vertical. */
static const crystal insulin = {"insulin_p300k_rotation",
                                10,
                                40,
                                244,
                                308,
                                1.542,
                                0,
                                0.1,
                                {78.27, 78.27, 78.27},
                                "IndexMode=AnyCell AxisX=0 AxisY=-1"};
static const crystal thaumatin = {"thaumatin_e16m_single",
                                  1,
                                  213.96,
                                  2216.06,
                                  2300.41,
                                  0.98027,
                                  174,
                                  0.25,
                                  {57.70, 57.70, 150.13},
                                  "IndexMode=KnownCell CellA=58 CellB=58 CellC=150"};

static bool has_cell(const crystal *truth)
{
    static const char *const names[] = {"Ana1:FoundA_RBV", "Ana1:FoundB_RBV", "Ana1:FoundC_RBV"};
    bool right = pv_get("Ana1:Indexed_RBV") == 1;
    for (size_t i = 0; i < JF_COUNT(names); i++)
        right &= fabs(pv_get(names[i]) / truth->cell[i] - 1) < 0.015;
    testDiag("%s; %s", pv_text("Ana1:IndexMessage_RBV").text,
             pv_text("Ana1:BackendMessage_RBV").text);
    return right;
}

static bool file_has_angles(const crystal *truth, double start)
{
    writer_stop("HDF1");
    const written angles = read_written_attribute("HDF1", "JFAngle");
    const written status = read_written_attribute("HDF1", "JFFrameStatus");
    bool right = angles.count == truth->frames;
    for (size_t i = 0; right && i < angles.count; i++)
        right = fabs(angles.values[i] - start - truth->step * ((double)i + 0.5)) < 1e-6 &&
                status.values[i] == JF_FRAME_OK;
    free(angles.values);
    free(status.values);
    return right;
}

static void collect(driver_kind driver, const crystal *truth, int number)
{
    const double start = truth->start + 30 * number;
    if (driver == AD_EIGER) {
        eiger_use(number % 2 ? EIGER_STREAM2 : EIGER_STREAM);
        pv_set("cam1:DetDist=%g OmegaStart=%g OmegaIncr=%g HDF1:Compression=BSLZ4",
               truth->distance / 1000, start, truth->step);
    } else {
        pv_set("cam1:DetDist=%g StartAngle=%g AngleIncr=%g", truth->distance, start, truth->step);
    }
    writer_start("HDF1");
    driver_acquire();
    const bool is_compressed = strcmp(pv_text("Ana1:Codec_RBV").text, "bslz4") == 0;
    const bool has_angles = file_has_angles(truth, start);
    testOk(has_cell(truth) && has_angles && is_compressed == (driver == AD_EIGER) &&
               pv_get("Ana1:Collection_RBV") == number + 1 &&
               fabs(pv_get("Ana1:Angle_RBV") - start - truth->step * (truth->frames - 0.5)) < 1e-6,
           "%s, %s, from %g degrees: the cell and the angles are right",
           driver == AD_EIGER ? "ADEiger" : "ADPilatus", truth->name, start);
}

static void test_crystal(driver_kind driver, const crystal *truth)
{
    public_case *frames = case_open(truth->name);
    driver_ioc_start(&(driver_ioc){driver, .detector = case_detector(frames)});
    mock_send(case_images(frames, 0, truth->frames));
    pv_set("cam1:BeamX=%g BeamY=%g Wavelength=%g NumImages=%u AcquirePeriod=0.1 Ana1:%s",
           truth->beam_x, truth->beam_y, truth->wavelength, truth->frames, truth->settings);
    for (int number = 0; number < 3; number++)
        collect(driver, truth, number);
    testOk(driver_ioc_stop(), "the IOC exits cleanly");
    case_close(frames);
}

MAIN(test_driver_crystals)
{
    testPlan(with_data(with_driver(AD_EIGER, 8) + with_driver(AD_PILATUS, 4)));
    if (!have_data())
        return testDone();
    if (have_driver(AD_EIGER)) {
        test_crystal(AD_EIGER, &thaumatin);
        test_crystal(AD_EIGER, &insulin);
    }
    if (have_driver(AD_PILATUS))
        test_crystal(AD_PILATUS, &insulin);
    return testDone();
}
