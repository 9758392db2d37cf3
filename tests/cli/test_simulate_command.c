/* jfanalyse simulate as users call it, and its files read back through jfanalyse run. */
#include <epicsUnitTest.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <testMain.h>
#include <unistd.h>

#include "support/contents.h"
#include "support/files.h"
#include "support/jfanalyse.h"

#define SMALL "Width=400", "Height=600", "CellA=35", "CellB=40", "CellC=45"

static bool same_cells(const csv *a, size_t row_a, const csv *b, size_t row_b,
                       const char *const *columns)
{
    for (; *columns; columns++)
        if (strcmp(csv_text(a, row_a, *columns), csv_text(b, row_b, *columns)) != 0)
            return false;
    return true;
}

static void check_defects(void)
{
    csv truth = csv_read("sweep/true_defects.csv"), found = csv_read("results/defects.csv");
    bool same = truth.rows == 20 && found.rows == truth.rows;
    for (size_t row = 0; same && row < truth.rows; row++)
        same = same_cells(&truth, row, &found, row, (const char *[]){"x", "y", "verdict", NULL});
    testOk(same, "the verdicts are those of true_defects.csv");
    csv_free(&truth);
    csv_free(&found);
}

/* Both lists run by frame, h, k and l, and the truth follows rocking curves further. */
static void check_reflections(void)
{
    static const char *const keys[] = {"frame", "h", "k", "l", NULL};
    static const char *const values[] = {"x", "y", "phi", "partiality"};
    csv truth = csv_read("sweep/true_reflections.csv"), found = csv_read("results/predicted.csv");
    size_t next = 0;
    for (size_t row = 0; row < truth.rows && next < found.rows; row++) {
        bool same = same_cells(&truth, row, &found, next, keys);
        for (size_t i = 0; same && i < JF_COUNT(values); i++)
            same = fabs(csv_number(&truth, row, values[i]) - csv_number(&found, next, values[i])) <
                   0.002;
        next += same;
    }
    testOk(next == found.rows && next > 1000,
           "all %zu predictions from model.expt are in true_reflections.csv", found.rows);
    csv_free(&truth);
    csv_free(&found);
}

static void test_sweep(void)
{
    testOk(jfanalyse("simulate", SMALL, "Frames=40", "ScanStart=15", "Centring=C", "Background=4",
                     "HotCounts=500", "IntermittentPixels=0", "--out", "sweep")
                       .status == 0 &&
               jfanalyse("run", "sweep/frames.h5", "ModelFile=sweep/model.expt", "PredictDMin=1.8",
                         "--out", "results")
                       .status == 0,
           "a simulated sweep is written and analysed");
    check_defects();
    check_reflections();
}

static void test_serial(void)
{
    testOk(jfanalyse("simulate", SMALL, "Mode=Serial", "Frames=12", "DataType=Float32", "--out",
                     "serial")
                       .status == 0 &&
               jfanalyse("run", "serial/frames.h5", "--out", "results").status == 0,
           "so is a serial run of floating pixels");
    csv lattices = csv_read("serial/true_lattices.csv"), frames = csv_read("results/frames.csv");
    size_t next = 0;
    bool same = frames.rows == 12;
    for (size_t row = 0; same && row < frames.rows; row++) {
        const bool listed =
            next < lattices.rows && csv_number(&lattices, next, "frame") == (double)row;
        same = listed == (csv_number(&frames, row, "NumSpots") > 20);
        next += listed;
    }
    const double a = hypot(csv_number(&lattices, 0, "ax"),
                           hypot(csv_number(&lattices, 0, "ay"), csv_number(&lattices, 0, "az")));
    testOk(same && next > 1 && next < 12 && fabs(a - 35) < 1e-6,
           "true_lattices.csv lists just the frames that have spots");
    csv_free(&lattices);
    csv_free(&frames);
    const program_outcome missed =
        jfanalyse("run", "serial/frames.h5", "IndexMode=AnyCell", "MaxSpots=3", "--out", "results");
    testOk(strstr(missed.output, "0 of 12 frames\n             frame ") != NULL,
           "where nothing indexes, the summary says why");
}

static void test_refusals(void)
{
    check_failure(jfanalyse("simulate"), 2, "--out");
    check_failure(jfanalyse("simulate", "Detektor=4M", "--out", "none"), 2, "Detector");
    check_failure(jfanalyse("simulate", "frames.h5", "--out", "none"), 2, "=Value");
    check_failure(jfanalyse("simulate", "--frames", "0:5", "--out", "none"), 2, "Frames=");
    check_failure(jfanalyse("simulate", "Frames=0", "--out", "none"), 1, "Frames");
    check_failure(jfanalyse("simulate", "ExtraSpots=900000", "--out", "none"), 1, "room");
    testOk(access("none", F_OK) != 0, "a refused call writes nothing");
    check_failure(jfanalyse("simulate", SMALL, "Frames=1000001", "--out", "long"), 1, "limit");
    mkdir("taken", 0777);
    write_contents("taken/frames.h5", "recorded", 8);
    check_failure(jfanalyse("simulate", SMALL, "--out", "taken"), 1, "frames.h5");
    char *kept = file_contents("taken/frames.h5", NULL);
    testOk(strcmp(kept, "recorded") == 0, "a file that is not the simulator's is left alone");
    free(kept);
    const program_outcome help = jfanalyse("simulate", "--help");
    testOk(help.status == 0 && strstr(help.output, "Detector=1M"), "--help lists the settings");
}

MAIN(test_simulate_command)
{
    testPlan(17);
    if (chdir(scratch_path(".").text) != 0)
        testAbort("cannot enter the scratch folder");
    test_sweep();
    test_serial();
    test_refusals();
    return testDone();
}
