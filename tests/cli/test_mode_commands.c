/* jfanalyse simulate, run and bench for raw frames, single photons, strips and event lists. */
#include <epicsUnitTest.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <testMain.h>
#include <unistd.h>

#include "support/contents.h"
#include "support/files.h"
#include "support/h5_files.h"
#include "support/jfanalyse.h"

#define RAW "InputMode=JungfrauRaw"
#define must_run(...) require_success(jfanalyse(__VA_ARGS__))

static program_outcome require_success(program_outcome outcome)
{
    if (outcome.status != 0)
        testAbort("%s", outcome.errors);
    return outcome;
}

static bool file_is(const char *path, const char *expected)
{
    char *text = file_contents(path, NULL);
    const bool same = strcmp(text, expected) == 0;
    if (!same)
        testDiag("%s holds: %.400s", path, text);
    free(text);
    return same;
}

/* Of a column, or with none the number of rows. */
static double total(const char *path, const char *column)
{
    csv table = csv_read(path);
    double sum = 0;
    for (size_t row = 0; row < table.rows; row++)
        sum += column ? csv_number(&table, row, column) : 1;
    csv_free(&table);
    return sum;
}

static void test_raw_diffraction(void)
{
    must_run("simulate", RAW, "Detector=500K", "Frames=2", "DarkFrames=12", "--out", "raw");
    must_run("run", "raw/frames.h5", RAW, "PedestalFile=raw/calibration.h5", "PassConverted=Yes",
             "ModelFile=raw/model.expt", "--picture", "raw.png", "--out", "true");
    const double spots = total("true/spots.csv", NULL);
    testOk(spots > 100 && total("true/spots.csv", "matched") > 0.8 * spots &&
               access("raw.png", F_OK) == 0,
           "the %.0f spots of raw frames lie where the model predicts them", spots);
    must_run("run", "true/converted.h5", "SpotAlgorithm=Dispersion", "--out", "again");
    must_run("run", "raw/frames.h5", RAW, "PedestalFile=raw/calibration.h5",
             "SpotAlgorithm=Dispersion", "--out", "direct");
    testOk(total("again/spots.csv", NULL) > 100 &&
               same_files("again/spots.csv", "direct/spots.csv"),
           "converted.h5 gives the spots of the raw frames");
    check_failure(jfanalyse("run", "raw/frames.h5", RAW, "--out", "none"), 1, "edestal");
}

static void test_pedestals(void)
{
    for (char dark[] = "raw/dark_g0.h5", stage[] = "PedestalStage=G0"; dark[10] < '3';
         dark[10]++, stage[15]++)
        must_run("run", dark, RAW, stage, dark[10] == '0' ? "PedestalFile=" : "PedestalFile=p.h5",
                 "PedestalStart=1", "PedestalSaveFile=p.h5", "PedestalSave=1", "--out", "darks");
    must_run("run", "raw/frames.h5", RAW, "PedestalFile=p.h5", "GainFile=raw/calibration.h5",
             "ModelFile=raw/model.expt", "--out", "taken");
    testOk(fabs(total("taken/spots.csv", "intensity") / total("true/spots.csv", "intensity") - 1) <
               0.005,
           "pedestals from the three dark files give the true calibration's intensities");
    check_failure(jfanalyse("run", "raw/dark_g0.h5", RAW, "PedestalStart=1", "PedestalFrames=13",
                            "--out", "darks"),
                  1, "12 of 13");
    check_failure(jfanalyse("run", "raw/dark_g0.h5", RAW, "PedestalStart=1", "PedestalStage=G2",
                            "--out", "darks"),
                  1, "G2");
}

static size_t photons_in_place(void)
{
    csv truth = csv_read("rain/true_photons.csv"), found = csv_read("photons/photons.csv");
    size_t matched = 0;
    for (size_t i = 0; i < truth.rows; i++) {
        bool near = false;
        for (size_t j = 0; !near && j < found.rows; j++)
            near = csv_number(&truth, i, "frame") == csv_number(&found, j, "frame") &&
                   fabs(csv_number(&truth, i, "x") - csv_number(&found, j, "x") - 0.5) < 1.6 &&
                   fabs(csv_number(&truth, i, "y") - csv_number(&found, j, "y") - 0.5) < 1.6;
        matched += near;
    }
    csv_free(&truth);
    csv_free(&found);
    return matched;
}

static void test_single_photons(void)
{
    must_run("simulate", RAW, "Detector=500K", "Exposure=SinglePhotons", "PhotonsPerFrame=100",
             "Frames=3", "DarkFrames=0", "--out", "rain");
    const program_outcome run =
        must_run("run", "rain/frames.h5", RAW, "PedestalFile=rain/calibration.h5",
                 "PhotonEnable=Enable", "HitEnable=Enable", "HitWindow=100", "--out", "photons");
    const double found = total("photons/photons.csv", NULL);
    testOk(photons_in_place() >= 298 && found < 306 && strstr(run.output, "Photons:"),
           "300 single photons give %.0f rows, at their places", found);
    testOk(total("photons/hits.csv", "count") == found,
           "the open bucket's hits come out at the end");
}

static void test_strip_forms(void)
{
    must_run("simulate", "InputMode=Strips", "--out", "dense");
    must_run("simulate", "inputmode=packedstrips", "--out", "packed");
    must_run("simulate", "Form=Fixed", "InputMode=PackedStrips", "--out", "fixed");
    const program_outcome dense = must_run("run", "dense/frames.h5", "InputMode=Strips",
                                           "StripFile=dense/strips.csv", "--out", "dense");
    must_run("run", "packed/frames.h5", "InputMode=PackedStrips", "StripFile=packed/strips.csv",
             "--out", "packed");
    must_run("run", "fixed/frames.h5", "InputMode=PackedStrips", "StripFile=fixed/strips.csv",
             "StripTableFile=fixed/channels.csv", "--out", "fixed");
    const double clusters = total("dense/clusters.csv", NULL);
    testOk(clusters > 500 && same_files("dense/clusters.csv", "packed/clusters.csv") &&
               same_files("dense/clusters.csv", "fixed/clusters.csv"),
           "three forms of strips give the same %.0f clusters", clusters);
    testOk(total("dense/spectrum.csv", "clusters") == clusters &&
               total("dense/amplitudes.csv", "amplitude") == total("dense/clusters.csv", "charge"),
           "the spectrum and the amplitudes add up to them");
    testOk(strstr(dense.output, "Clusters:") && !strstr(dense.output, "Spots:") &&
               access("dense/spots.csv", F_OK) != 0,
           "nothing speaks of spots");
    check_failure(jfanalyse("simulate", "InputMode=Strips", "Form=Fixed", "--out", "none"), 1,
                  "PackedStrips");
    check_failure(jfanalyse("simulate", "InputMode=Strips", "CellA=9", "--out", "none"), 2,
                  "CellA");
    check_failure(jfanalyse("run", "dense/frames.h5", "InputMode=Strips", "--picture", "x.png",
                            "--out", "none"),
                  1, "--picture");
}

static void write_array(const char *name, h5_array array, const int32_t *values)
{
    jf_h5_writer file = h5_begin_file(name);
    jf_h5_close(h5_add_array(&file, &array, values));
    h5_end_file(&file);
}

static void write_virtual_rows(const char *name, const char *source, const hsize_t shape[2])
{
    const hid_t space = H5Screate_simple(2, shape, NULL), creation = H5Pcreate(H5P_DATASET_CREATE);
    H5Sselect_hyperslab(space, H5S_SELECT_SET, (const hsize_t[]){0, 0}, NULL, shape, NULL);
    H5Pset_virtual(creation, space, source, "/counts", space);
    write_array(name, (h5_array){"/counts", H5T_STD_U8LE, 2, {shape[0], shape[1]}, {0}, creation},
                NULL);
    jf_h5_close(space);
}

static void test_long_rows(void)
{
    enum { STRIPS = 40000 };
    static int32_t readings[2][STRIPS];
    static const char first[] = "frame,module,first,width,charge,barycentre\n0,0,5,2,40,6.25\n";
    readings[0][5] = 10, readings[0][6] = 30, readings[1][39999] = 50;
    write_array("rows.h5", (h5_array){"/counts", H5T_STD_U8LE, 2, {2, STRIPS}, {2, 999}, 0},
                *readings);
    write_array("one.h5", (h5_array){"/counts", H5T_STD_I32BE, 1, .shape = {STRIPS}}, *readings);
    write_virtual_rows("virtual.h5", "rows.h5", (const hsize_t[]){2, STRIPS});
    must_run("run", "rows.h5", "InputMode=Strips", "--out", "rows");
    must_run("run", "one.h5", "InputMode=Strips", "--out", "one");
    must_run("run", "virtual.h5", "InputMode=Strips", "--out", "virtual");
    char both[sizeof first + 32];
    snprintf(both, sizeof both, "%s1,0,39999,1,50,39999.5\n", first);
    testOk(file_is("rows/clusters.csv", both), "frames x strips gives a frame for each long row");
    testOk(file_is("virtual/clusters.csv", both), "so does a virtual data set of it");
    testOk(file_is("one/clusters.csv", first), "a 1-D data set is one frame");
}

static void test_events(void)
{
    static const int32_t rows[] = {7, 12, 2, 3, 11, 1, 7, 15, 4, 7, 21, 1};
    write_array("list.h5", (h5_array){"/events", H5T_STD_I64LE, 3, .shape = {1, 4, 3}}, rows);
    must_run("run", "list.h5", "InputMode=Events", "HitWindow=10", "--out", "list");
    testOk(file_is("list/hits.csv", "frame,identity,time,count,flags,x,y\n0,3,11,1,1,0,0\n"
                                    "0,7,12,6,1,0,0\n0,7,21,1,1,0,0\n"),
           "a list of three columns is merged");
    must_run("simulate", "InputMode=Events", "Frames=3", "Events=40000", "--out", "events");
    const program_outcome run = must_run("run", "events/frames.h5", "InputMode=Events",
                                         "HitWindow=10", "HitLateness=2", "--out", "events");
    testOk(total("events/hits.csv", "count") == 120000 && total("events/hits.csv", NULL) < 100000 &&
               strstr(run.output, "120000 of 120000 merged"),
           "long simulated lists are merged, and no hit is lost");
}

static void test_bench(void)
{
    const program_outcome strips =
        must_run("bench", "InputMode=Strips", "--simulate", "Modules=50", "--seconds", "0.01");
    testOk1(strstr(strips.output, "\npacked ") && strstr(strips.output, "\ndense "));
    const program_outcome raw =
        must_run("bench", RAW, "SpotAlgorithm=Adaptive", "--simulate", "Detector=500K DMin=4",
                 "PredictDMin=4", "--seconds", "0.01");
    testOk1(strstr(raw.output, "1024 x 512") && strstr(raw.output, "\nAdaptive "));
    check_failure(jfanalyse("bench", "--hits", "--bslz4"), 1, "hits");
}

static void test_recorded_raw(void)
{
    char calibration[2 * JF_TEXT_SIZE];
    snprintf(calibration, sizeof calibration, "PedestalFile=%s",
             data_path("jungfrau_module_raw/calibration.h5").text);
    must_run("run", data_path("jungfrau_module_raw/raw.h5").text, RAW, calibration,
             "ExpandChipEdges=No", "ZeroNegatives=Yes", "HotEnable=Disable", "SpotMaxOffset=0",
             "SpotAlgorithm=Dispersion", "--out", "recorded");
    csv ours = csv_read("recorded/frames.csv");
    csv theirs = csv_read(data_path("jungfrau_module_photons/frames.csv").text);
    bool same = ours.rows == 5;
    for (size_t row = 0; row < ours.rows; row++)
        same &= csv_number(&ours, row, "NumSpots") == csv_number(&theirs, row, "spots_dispersion");
    testOk(same, "PSI's raw frames have DIALS's spot counts");
    csv_free(&ours);
    csv_free(&theirs);
}

MAIN(test_mode_commands)
{
    testPlan(22 + with_data(1));
    enter_scratch_folder();
    test_raw_diffraction();
    test_pedestals();
    test_single_photons();
    test_strip_forms();
    test_long_rows();
    test_events();
    test_bench();
    if (have_data())
        test_recorded_raw();
    return testDone();
}
