/* jfanalyse run and predict as users call them: statuses, sentences, settings and files. */
#include <epicsUnitTest.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <testMain.h>
#include <unistd.h>

#include "io/expt.h"
#include "io/mask_file.h"
#include "io/nexus/nxmx_writer.h"
#include "support/contents.h"
#include "support/files.h"
#include "support/h5_files.h"
#include "support/jfanalyse.h"

enum { SIDE = 96, FRAMES = 40, ERROR_X = 80, ERROR_Y = 70 };

static jf_model model = {.has_geometry = true,
                         .has_axis = true,
                         .has_scan = true,
                         .axis = {1, 0, 0},
                         .scan = {10, 0.5, FRAMES},
                         .lattice = {{50, 0, 0}, {0, 60, 0}, {0, 0, 70}, JF_CENTRING_P}};

/* On a background of 1, each frame has a 2 x 2 spot centred on (11 + frame, 21), and one on
 * (51, 51) under the mask. One pixel always reads as an error. */
static void write_frames(const char *name)
{
    static uint16_t pixels[SIDE][SIDE];
    static uint32_t words[SIDE][SIDE] = {[50] = {[50] = 1, 1}, [51] = {[50] = 1, 1}};
    const jf_header header = {
        model, {SIDE, SIDE, words[0], false}, true, true, 1, .trusted_max = 1000};
    jf_error error;
    jf_nxmx_writer *writer =
        jf_nxmx_create(name, &(jf_frame_series){FRAMES, SIDE, SIDE, JF_UINT16}, &header, &error);
    for (int frame = 0; writer && frame < FRAMES; frame++) {
        for (int y = 0; y < SIDE; y++)
            for (int x = 0; x < SIDE; x++)
                pixels[y][x] =
                    words[y][x] || (y / 2 == 10 && x >= 10 + frame && x < 12 + frame) ? 200 : 1;
        pixels[ERROR_Y][ERROR_X] = UINT16_MAX;
        jf_nxmx_append(writer, pixels, &error);
    }
    if (!writer || !jf_nxmx_close(writer, &error))
        testAbort("%s", error.text);
}

static void write_model(const char *name, bool has_lattice, jf_scan scan)
{
    jf_error error;
    jf_model changed = model;
    changed.has_lattice = has_lattice, changed.scan = scan;
    if (!jf_expt_write(name, &changed, "", &error))
        testAbort("%s", error.text);
}

/* NaN past the last row. */
static double value_in(const char *path, size_t row, const char *column)
{
    csv table = csv_read(path);
    const double value = row < table.rows ? csv_number(&table, row, column) : NAN;
    csv_free(&table);
    return value;
}

static size_t rows_in(const char *path)
{
    csv table = csv_read(path);
    const size_t rows = table.rows;
    csv_free(&table);
    return rows;
}

static void test_calls(void)
{
    testOk(strstr(jfanalyse("--version").output, JF_VERSION) &&
               strstr(jfanalyse("--help").output, "predict"),
           "--version and --help");
    const program_outcome help = jfanalyse("run", "--help");
    testOk(help.status == 0 && strstr(help.output, "--picture") &&
               strstr(help.output, "SpotAlgorithm=Adaptive"),
           "a command's help lists the settings");
    check_failure(jfanalyse(NULL), 2, "command");
    check_failure(jfanalyse("analyse"), 2, "analyse");
    check_failure(jfanalyse("run", "a.h5"), 2, "--out");
    check_failure(jfanalyse("run", "a.h5", "--out"), 2, "--out needs a value");
    check_failure(jfanalyse("run", "--out", "o", "BeamX=3"), 2, "file");
    check_failure(jfanalyse("run", "a.h5", "b.h5", "--out", "o"), 2, "b.h5");
    check_failure(jfanalyse("run", "a.h5", "--fast", "--out", "o"), 2, "--fast");
    check_failure(jfanalyse("run", "a.h5", "--frames", "3-5", "--out", "o"), 2, "3-5");
    check_failure(jfanalyse("run", "a.h5", "SpotAlgoritm=1", "--out", "o"), 2, "SpotAlgorithm");
    check_failure(jfanalyse("predict", "a.expt", "--picture", "a.png", "--out", "o"), 2,
                  "--picture");
    check_failure(jfanalyse("run", "a.h5", "SpotAlgorithm=Best", "--out", "o"), 1, "Best");
    check_failure(jfanalyse("run", "absent.h5", "--out", "o"), 1, "absent.h5");
    check_failure(jfanalyse("run", "a.expt", "--out", "o"), 1, "not an HDF5 file");
    check_failure(jfanalyse("run", "a.h5", "MaskFile=absent.json", "--out", "o"), 1, "absent.json");
    check_failure(jfanalyse("run", "a.h5", "--dataset", "/typo", "--out", "o"), 1, "/typo");
    check_failure(jfanalyse("run", "a.h5", "--frames", "39:2", "--out", "o"), 1, "0 to 39");
    check_failure(jfanalyse("predict", "a.h5", "--out", "o"), 1, "JSON");
    check_failure(jfanalyse("predict", "bare.expt", "--out", "o"), 1, "no crystal");
    testOk(access("o", F_OK) != 0, "none of those made a folder");
}

static void test_results(void)
{
    const program_outcome outcome = jfanalyse("run", "a.h5", "--out", "deep/er", "HotSave=1",
                                              "HotBadPixelFile=learnt.json", "Backend=cpu");
    testOk(outcome.status == 0 && !outcome.errors[0] && strstr(outcome.output, "40 of 40") &&
               strstr(outcome.output, "CPU"),
           "the summary names the back end %s", outcome.errors);
    csv frames = csv_read("deep/er/frames.csv"), spots = csv_read("deep/er/spots.csv"),
        defects = csv_read("deep/er/defects.csv");
    size_t right = 0;
    for (size_t i = 0; i < FRAMES && spots.rows == FRAMES; i++)
        right += csv_number(&frames, i, "frame") == (double)i &&
                 !strcmp(csv_text(&frames, i, "FrameStatus"), "OK") &&
                 csv_number(&frames, i, "Angle") == 10.25 + 0.5 * (double)i &&
                 csv_number(&spots, i, "x") == 11 + (double)i &&
                 !strcmp(csv_text(&spots, i, "intensity"), "800");
    testOk(right == FRAMES, "%zu frames have their angle and their one spot", right);
    testOk(defects.rows == 1 && csv_number(&defects, 0, "x") == ERROR_X &&
               !strcmp(csv_text(&defects, 0, "verdict"), "error") &&
               csv_number(&defects, 0, "masked") == 1,
           "defects.csv has the error pixel");
    jf_mask mask;
    testOk(jf_mask_read("learnt.json", &mask, &(jf_error){""}) &&
               mask.words[ERROR_Y * mask.width + ERROR_X],
           "a command runs after the last frame");
    jf_mask_free(&mask);
    csv_free(&frames), csv_free(&spots), csv_free(&defects);
}

static void test_results_file(void)
{
    jfanalyse("run", "a.h5", "ModelFile=a.expt", "IntegrateEnable=Enable",
              "--frames=5:", "--out=r");
    const size_t rows = rows_in("r/integrated.csv");
    const hid_t file = jf_h5_open("r/results.h5", &(jf_error){""});
    double id = 0, x = 0, sigma = 0;
    testOk(jf_h5_read_numbers(file, "/entry_1/frames/FrameId", &id, 1) == FRAMES - 5 && id == 5 &&
               jf_h5_read_numbers(file, "/entry_1/result_1/peakXPosRaw", &x, 1) && x == 15.5,
           "results.h5 has every frame, with its peak");
    testOk(rows > 0 && jf_h5_read_numbers(file, "/entry_1/integrated/sigma", &sigma, 1) == rows &&
               fabs(value_in("r/integrated.csv", 0, "sigma") / sigma - 1) < 1e-6,
           "it has the %zu intensities of integrated.csv", rows);
    double q = 0;
    testOk(jf_h5_read_numbers(file, "/entry_1/profile/q", &q, 1) == rows_in("r/profile.csv") &&
               fabs(value_in("r/profile.csv", 0, "q") / q - 1) < 1e-6,
           "and the bins of profile.csv");
    jf_h5_close(file);
    testOk(rows_in("r/lattices.csv") == 0 && access("r/indexed.expt", F_OK) != 0,
           "without indexing there is no lattice");
    testOk(jfanalyse("run", "a.h5", "--out=r").status == 0 &&
               access("r/results_0001.h5", F_OK) != 0,
           "a second run replaces it");
    write_frames("results.h5");
    check_failure(jfanalyse("run", "results.h5", "--out=."), 1, "so it is kept");
}

static void test_overrides(void)
{
    jfanalyse("run", "a.h5", "--frames=7:2", "--out=o");
    const double d = value_in("o/spots.csv", 0, "d");
    testOk(rows_in("o/frames.csv") == 2 && value_in("o/spots.csv", 0, "frame") == 7 &&
               value_in("o/frames.csv", 0, "Angle") == 13.75 &&
               fabs(d * d * jf_inverse_d_squared(&model.geometry, 18, 21) - 1) < 1e-6,
           "some frames keep their numbers, angles and geometry");
    jfanalyse("run", "Wavelength=2", "a.h5", "ModelFile=a.expt", "--frames", "7", "--out", "o");
    testOk(fabs(value_in("o/spots.csv", 0, "d") / d - 2) < 1e-6 && rows_in("o/predicted.csv") > 0,
           "one value overrides a file named after it");
    jfanalyse("run", "a.h5", "TrustedMax=100", "--frames", "39:", "--out", "o");
    testOk(value_in("o/frames.csv", 0, "NumSaturated") == 4, "TrustedMax overrides the file's");
    jfanalyse("run", "a.h5", "MaskEnable=0", "--frames", "0", "--out", "o");
    testOk(rows_in("o/spots.csv") == 2, "without the file's mask there is a second spot");
    write_model("part.expt", true, (jf_scan){20, 0.5, 10});
    jfanalyse("run", "a.h5", "ModelFile=part.expt", "--frames", "20", "--out", "o");
    testOk(value_in("o/frames.csv", 0, "Angle") == 20.25,
           "a model of frames 20 to 29 leaves each frame its angle");
}

static void test_other_detector(void)
{
    model.geometry.width = 2 * SIDE;
    write_model("wide.expt", true, model.scan);
    model.geometry.width = SIDE / 2;
    write_model("narrow.expt", true, model.scan);
    model.geometry.width = SIDE;
    check_failure(jfanalyse("run", "a.h5", "ModelFile=wide.expt", "--out", "o"), 0, "192 x 96");
    check_failure(jfanalyse("run", "a.h5", "ModelFile=narrow.expt", "BeamX=9", "--out", "o"), 1,
                  "48 x 96");
    check_failure(jfanalyse("run", "a.h5", "SpotMinPixels=3000", "--out", "o"), 1, "SpotMaxPixels");
    testOk(rows_in("o/spots.csv") == FRAMES, "what would refuse every frame keeps earlier results");
    check_failure(jfanalyse("run", "a.h5", "GeometrySource=ModelFile", "--out", "o"), 0,
                  "gives no geometry");
    check_failure(jfanalyse("run", "a.h5", "HotMaskFile=m.h5", "--out", "o"), 0, "HotSave=1");
    testOk(jfanalyse("run", "a.h5", "Devices=99", "Backend=CPU", "--out", "o").status == 0,
           "Backend holds wherever it is named");
}

/* The file says 0 where the detector was never told. */
static void check_completed(const char *zeroed, bool has_module, const char *setting)
{
    jfanalyse("run", "a.h5", "--frames=7", "--out=o");
    const double d = value_in("o/spots.csv", 0, "d");
    write_frames("untold.h5");
    jf_h5_writer writer = h5_edit_file("untold.h5");
    const double zero = 0;
    const hid_t value = H5Dopen2(writer.file, zeroed, H5P_DEFAULT);
    H5Dwrite(value, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, &zero);
    H5Dclose(value);
    if (!has_module)
        H5Ldelete(writer.file, JF_NX_DETECTOR "/module", H5P_DEFAULT);
    h5_end_file(&writer);
    const program_outcome untold = jfanalyse("run", "untold.h5", "--frames=7", "--out=o");
    const bool has_no_d = !untold.errors[0] && value_in("o/spots.csv", 0, "d") == 0;
    jfanalyse("run", "untold.h5", setting, "--frames=7", "--out=o");
    testOk(has_no_d && fabs(value_in("o/spots.csv", 0, "d") / d - 1) < 1e-6,
           "%s completes a header whose %s is 0", setting, zeroed);
}

static void test_partial_header(void)
{
    check_completed("/entry/instrument/beam/incident_wavelength", true, "Wavelength=1");
    check_completed(JF_NX_DETECTOR "/transformations/det_z", true, "Distance=30");
    check_completed(JF_NX_DETECTOR "/distance", false, "Distance=30");
}

static void test_recorded_angles(void)
{
    int32_t angles[FRAMES];
    for (int i = 0; i < FRAMES; i++)
        angles[i] = i * i;
    write_frames("angles.h5");
    jf_h5_writer writer = h5_edit_file("angles.h5");
    const h5_array omega = {"/entry/instrument/NDAttributes/Omega", H5T_IEEE_F64LE, 1,
                            .shape = {FRAMES}};
    jf_h5_close(h5_add_array(&writer, &omega, angles));
    h5_end_file(&writer);
    jfanalyse("run", "angles.h5", "AngleAttribute=Omega", "--frames=7", "--out=o");
    testOk(value_in("o/frames.csv", 0, "Angle") == 49.25, "a recorded NDAttribute gives the angle");
    jfanalyse("run", "angles.h5", "RunPlaceAttribute=Omega", "ScanStart=0", "ScanStep=2",
              "--frames=7", "--out=o");
    testOk(value_in("o/frames.csv", 0, "Angle") == 99, "and so does a recorded image number");
    jfanalyse("run", "angles.h5", "CollectionAttribute=Omega", "ScanStart=0", "ScanStep=2",
              "--frames=7", "--out=o");
    testOk(value_in("o/frames.csv", 0, "Angle") == 1,
           "a frame that starts a collection does so alone too");
    check_failure(jfanalyse("run", "angles.h5", "AngleAttribute=Phi", "--out=o"), 1, "Phi");
}

static void test_predict(void)
{
    testOk(jfanalyse("predict", "a.expt", "--out", "p").status == 0 &&
               rows_in("p/frames.csv") == FRAMES && rows_in("p/predicted.csv") > FRAMES &&
               access("p/spots.csv", F_OK) != 0,
           "a sweep is predicted frame by frame");
    write_model("still.expt", true, (jf_scan){0});
    testOk(jfanalyse("predict", "still.expt", "--out", "p").status == 0 &&
               rows_in("p/frames.csv") == 1 && rows_in("p/predicted.csv") > 0,
           "a still is one frame");
    const program_outcome outcome = jfanalyse("predict", "a.expt", "MaxPredicted=1", "--out", "p");
    testOk(outcome.status == 0 && is_one_line(outcome.errors) && strstr(outcome.errors, "warning"),
           "a warning about every frame is given once");
}

static void test_damaged_input(void)
{
    write_frames("b.h5");
    jf_h5_writer writer = h5_edit_file("b.h5");
    const hid_t dataset = H5Dopen2(writer.file, "/entry/data/data", H5P_DEFAULT);
    H5Dwrite_chunk(dataset, H5P_DEFAULT, 0, (hsize_t[]){5, 0, 0}, 20, "no bitshuffle chunk.");
    H5Dclose(dataset);
    h5_end_file(&writer);
    check_failure(jfanalyse("run", "b.h5", "--out", "o"), 1,
                  "b.h5: frame 5: the header of a bitshuffle-LZ4 chunk");
    testOk(rows_in("o/frames.csv") == FRAMES && rows_in("o/spots.csv") == FRAMES - 1,
           "the other frames' results are kept");
    writer = h5_edit_file("b.h5");
    h5_set_number(&writer, "/entry/instrument/beam/incident_wavelength", -1, "angstrom");
    h5_end_file(&writer);
    const program_outcome outcome = jfanalyse("run", "b.h5", "--frames", "0", "--out", "o");
    testOk(outcome.status == 0 && is_one_line(outcome.errors) &&
               strstr(outcome.errors, "wavelength") && rows_in("o/spots.csv") == 1,
           "a wrong geometry is a warning, and the mask still applies");
    jf_mask_write_nxmx("small.h5", &(jf_mask){2, 1, (uint32_t[]){0, 1}, false}, &(jf_error){""});
    check_failure(jfanalyse("run", "a.h5", "MaskFile=small.h5", "--out", "o"), 1, "2 x 1");
}

static void test_output(void)
{
    size_t bytes = 0;
    const program_outcome outcome = jfanalyse("run", "a.h5", "ModelFile=a.expt", "--picture",
                                              "o/a.png", "--picture-frame", "3", "--out", "o");
    char *png = file_contents("o/a.png", &bytes);
    testOk(strstr(outcome.output, "(frame 3)") && bytes > 1000 && !memcmp(png, "\x89PNG", 4) &&
               !memcmp(png + 16, "\0\0\x03\x60", 4),
           "a small frame is drawn 864 dots wide");
    free(png);
    check_failure(jfanalyse("run", "a.h5", "--picture", "a.h5", "--out", "o"), 1, "not a PNG");
    check_failure(jfanalyse("run", "a.h5", "--picture", "no/a.png", "--out", "o"), 1, "no/a.png");
    check_failure(jfanalyse("run", "a.h5", "--out", "a.expt/o"), 1, "a.expt/o");
    if (mkdir("full", 0777) != 0 || symlink("/dev/full", "full/spots.csv") != 0)
        testAbort("cannot link to /dev/full");
    check_failure(jfanalyse("run", "a.h5", "--out", "full"), 1,
                  "spots.csv cannot be written: No space");
}

MAIN(test_jfanalyse)
{
    testPlan(62);
    enter_scratch_folder();
    model.geometry = jf_geometry_from_typed(&(jf_typed_geometry){48, 48, 30, 0.2, .wavelength = 1});
    model.geometry.width = model.geometry.height = SIDE;
    write_frames("a.h5");
    write_model("a.expt", true, model.scan);
    write_model("bare.expt", false, model.scan);
    test_calls();
    test_results();
    test_results_file();
    test_overrides();
    test_other_detector();
    test_partial_header();
    test_recorded_angles();
    test_predict();
    test_damaged_input();
    test_output();
    return testDone();
}
