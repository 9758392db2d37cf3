/* Whole reflections and their files, as clients of both IOCs see them. */
#include <epicsUnitTest.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <testMain.h>

#include "support/ioc/replay.h"
#include "support/ioc/writers.h"
#include "support/refl_columns.h"

#define SWEEP                                                                                      \
    "Width=256 Height=256 Gaps=Disable CellA=31 CellB=36 CellC=43 DMin=2.5 ScanStep=1 Frames=12"
#define WRITER "HDFHits"

enum { FRAMES = 12, COLUMNS = 15, PLACE = 4, ANGLE = 7, FITTED = 8, FITTED_SIGMA = 9 };

static void check_list(size_t expected)
{
    const written arrays = read_written_data(WRITER),
                  lasts = read_written_attribute(WRITER, "JFReflectionLast");
    size_t rows = 0, strong = 0, misplaced = 0;
    for (const double *row = arrays.values; row < arrays.values + arrays.count; row += COLUMNS) {
        rows += isnan(row[0]) ? 0U : 1U;
        strong += row[FITTED] > 10 * row[FITTED_SIGMA];
        misplaced += fabs(row[ANGLE] - row[PLACE]) > 1e-3; /* a frame is a degree */
    }
    testOk(rows == expected && 4 * strong > rows && misplaced == 0 &&
               lasts.values[lasts.count - 1] == 1 &&
               strcmp(read_written_text(WRITER, "JFListColumns").text,
                      "h,k,l,crystal,place,x,y,angle,fitted,fitted_sigma,summed,summed_sigma,"
                      "partiality,d,flags") == 0,
           "a writer on address 11 gets all %zu, of which %zu are strong, and then the run's end",
           rows, strong);
    free(arrays.values), free(lasts.values);
}

static void run_suite(ioc_kind kind)
{
    if (!have_ioc(kind))
        return;
    const test_path folder = scratch_path("runs%d", kind);
    testDiag("the %s IOC", kind == PLUGIN_IOC ? "plugin's" : "stand-alone");
    ioc_start(kind, "");
    replay_simulation(SWEEP);
    testOk(!pv_put("Ana1:ReflectionFolder", folder.text) &&
               pv_says("Ana1:StatusMessage_RBV", "nothing can be written"),
           "a folder that is not there is refused");
    mkdir(folder.text, 0700);
    if (kind == PLUGIN_IOC) {
        pv_set(WRITER ":NDArrayAddress=11");
        writer_start(WRITER);
    }
    pv_set("cam1:NumImages=0 Ana1:ReflectionFolder=%s IntegrateEnable=Enable RunMode=Rotation "
           "RunFrames=%d RunArm=1",
           folder.text, FRAMES);
    pv_send("cam1:Acquire", 1);
    pv_set("Ana1:RunWait=1");
    const size_t rows = refl_rows(pv_text("Ana1:ReflectionPath_RBV").text);
    testOk(rows > 300 && (double)rows == pv_get("Ana1:WholeReflections_RBV") &&
               pv_says("Ana1:ReflectionState_RBV", "Done") &&
               pv_says("Ana1:ReflectionStatus_RBV", "OK") &&
               pv_get("Ana1:ReflectionFrames_RBV") == FRAMES,
           "when RunWait returns, the files hold the sweep's %zu reflections", rows);
    if (kind == PLUGIN_IOC) {
        writer_stop(WRITER);
        check_list(rows);
    }
    pv_await_end("cam1:Acquire");
    pv_set("Ana1:RunFrames=0 RunArm=1");
    replay_frames(0);
    pv_send("Ana1:RunWait", 1);
    testOk(ioc_stop() && refl_rows(scratch_path("runs%d/run_0002", kind).text) == rows,
           "an IOC that exits in mid-run leaves that run's files beside the first's");
}

MAIN(test_ioc_reflections)
{
    testPlan(3 + with_plugin(4));
    run_suite(STANDALONE_IOC);
    run_suite(PLUGIN_IOC);
    return testDone();
}
