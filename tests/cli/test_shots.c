/* Each frame's own angle, width, wavelength and mask, from a file through to the results. */
#include <epicsUnitTest.h>
#include <testMain.h>

#include "io/expt.h"
#include "io/sensor.h"
#include "model/mask.h"
#include "support/files.h"
#include "support/jfanalyse.h"
#include "support/shot_file.h"

#define DATA "/entry/data/data"

static double greatest_error(const csv *table, const char *column, const double *due, size_t count)
{
    double most = table->rows == count ? 0 : INFINITY;
    for (size_t row = 0; row < JF_MIN(count, table->rows); row++) {
        const double error = fabs(csv_number(table, row, column) - due[row]);
        most = error <= most ? most : error;
    }
    return most;
}

static void check_column(const char *column, const double *due, size_t count, const char *what)
{
    csv frames = csv_read("o/frames.csv");
    const double error = greatest_error(&frames, column, due, count);
    testOk(error < 1e-6, "%s: %s is off by %g", what, column, error);
    csv_free(&frames);
}

static void check_shots(const shot *shots, size_t count, const char *what)
{
    double middles[MOST_SHOTS], widths[MOST_SHOTS], wavelengths[MOST_SHOTS];
    for (size_t i = 0; i < count; i++) {
        middles[i] = shots[i].angle + shots[i].width / 2;
        widths[i] = shots[i].width, wavelengths[i] = shots[i].wavelength;
    }
    check_column("Angle", middles, count, what);
    check_column("AngleWidth", widths, count, what);
    check_column("FrameWavelength", wavelengths, count, what);
}

static double least_of(const char *path, const char *column)
{
    csv table = csv_read(path);
    double least = table.rows ? INFINITY : NAN;
    for (size_t row = 0; row < table.rows; row++)
        least = fmin(least, csv_number(&table, row, column));
    csv_free(&table);
    return least;
}

static void check_cells(const char *path, size_t rows, const char *what)
{
    csv lattices = csv_read(path);
    double error = lattices.rows == rows ? 0 : INFINITY;
    for (size_t row = 0; row < lattices.rows; row++)
        error = fmax(error,
                     fabs(cbrt(csv_number(&lattices, row, "a") * csv_number(&lattices, row, "b") *
                               csv_number(&lattices, row, "c") / (31 * 38 * 47)) -
                          1));
    testOk(error < 0.003, "%s: the cells are within %.2f%%", what, 100 * error);
    csv_free(&lattices);
}

static void check_wedges(const char *path, const char *frames, const shot *shots, int32_t count)
{
    jf_model model;
    jf_expt_chosen chosen;
    jf_error error;
    bool right = jf_expt_read_choice(path, (jf_expt_choice){JF_ANY_EXPERIMENT, frames}, &model,
                                     &chosen, &error) &&
                 chosen.count == (uint32_t)count && !chosen.rivals;
    for (int32_t i = 0; right && i < count; i++)
        right = jf_expt_read_choice(path, (jf_expt_choice){i, ""}, &model, &chosen, &error) &&
                model.scan.frames == 1 && fabs(model.scan.start - shots[i].angle) < 1e-6 &&
                fabs(model.scan.step - shots[i].width) < 1e-6 &&
                fabs(model.geometry.wavelength - shots[i].wavelength) < 1e-6;
    testOk(right, "%s has an experiment for each", path);
}

static void test_screening(void)
{
    static const shot shots[] = {{-20, 0.5, 1}, {25, 1, 1.03}, {160, -0.4, 0.98}};
    write_shots("screen.h5", shots, 3, "");
    jfanalyse("run", "screen.h5", "IndexMode=AnyCell", "--out=o");
    check_shots(shots, 3, "screening images");
    check_cells("o/lattices.csv", 3, "they are indexed");
    csv lattices = csv_read("o/lattices.csv");
    const double first = csv_number(&lattices, 0, "ay");
    testOk(greatest_error(&lattices, "ay", (double[]){first, first, first}, 3) < 0.2 &&
               least_of("o/frames.csv", "NumIndexed") > 0.9 * least_of("o/frames.csv", "NumSpots"),
           "as one crystal, which has the spots of each");
    csv_free(&lattices);
    check_wedges("o/indexed.expt", "screen.h5", shots, 3);
    rename("o/indexed.expt", "found.expt");
    jfanalyse("index", "o/spots.csv", "HeaderFile=screen.h5", "--out=i");
    check_cells("i/lattices.csv", 1, "so is their spot list");
    check_wedges("i/indexed.expt", "screen.h5", shots, 3);
    testOk(least_of("i/frames.csv", "NumIndexed") > 0.95 * least_of("i/frames.csv", "NumSpots"),
           "with the spots of all three");
    jfanalyse("run", "screen.h5", "ModelFile=found.expt", "--out=o");
    check_shots(shots, 3, "with that model");
    testOk(least_of("o/frames.csv", "MatchFraction") > 0.9, "the model predicts each frame");
}

static void test_saved_wedges(void)
{
    static const shot shots[] = {{0, 0.5, 1}, {45, 0.5, 1}, {90, 0.5, 1}};
    write_shots("wedges.h5", shots, 3, "");
    jfanalyse("run", "wedges.h5", "IndexMode=AnyCell", "IndexModelFile=saved.expt", "IndexSave=1",
              "--out=o");
    check_wedges("saved.expt", "wedges.h5", shots, 3);
    jf_h5_writer writer = h5_edit_file("wedges.h5");
    h5_set_numbers(&writer, "/entry/Omega", (double[]){0, 45, 90}, 3, NULL);
    h5_end_file(&writer);
    jfanalyse("run", "wedges.h5", "ScanStart=10", "ScanStep=0.5", "AngleAttribute=Omega",
              "IndexMode=AnyCell", "IndexModelFile=told.expt", "IndexSave=1", "--out=a");
    check_wedges("told.expt", "wedges.h5", shots, 3);
    check_wedges("a/indexed.expt", "wedges.h5", shots, 3);
}

static void test_moving_detector(void)
{
    static const shot shots[] = {{0, 0.5, 1}, {0.5, 0.5, 1}, {1, 0.5, 1}, {1.5, 0.5, 1}};
    jf_model model;
    jf_error error;
    write_moved_shots("moves.h5", shots, (double[]){60, 60.01, 75, 75}, 4);
    const program_outcome summary =
        jfanalyse("run", "moves.h5", "IndexMode=AnyCell", "IndexBeamTolerance=0", "--out=o");
    testOk(strstr(summary.output, "The spots suggest") != NULL,
           "the first position is still checked");
    check_cells("o/lattices.csv", 4, "each frame has the distance that it was taken at");
    testOk(jf_expt_read("o/indexed.expt", &model, &error) && model.scan.start == 1 &&
               model.scan.frames == 2 && fabs(jf_detector_distance(&model.geometry) - 75) < 1e-6,
           "the model has the frames of the last");
    const program_outcome outcome =
        jfanalyse("index", "o/spots.csv", "HeaderFile=moves.h5", "--out=i");
    testOk(outcome.status == 1 && strstr(outcome.errors, "has moved by frame 2"),
           "their spot list is refused");
    jfanalyse("index", "o/spots.csv", "HeaderFile=moves.h5", "Distance=75",
              "--frames=2:", "--out=i");
    check_cells("i/lattices.csv", 1, "a typed distance holds for all frames");
}

static void test_model_of_later_wedge(void)
{
    static const shot shots[] = {{0, 0.5, 1}, {0.5, 0.5, 1}, {90, 0.5, 1}, {90.5, 0.5, 1}};
    write_moved_shots("wedges.h5", shots, (double[]){60, 60, 75, 75}, 4);
    jfanalyse("run", "wedges.h5", "IndexMode=AnyCell", "--out=w");
    jfanalyse("run", "wedges.h5", "ModelFile=w/indexed.expt", "--out=o");
    check_column("Angle", (double[]){0.25, 0.75, 90.25, 90.75}, 4, "a model of the second wedge");
}

static void test_latest_word(void)
{
    jfanalyse("run", "screen.h5", "ScanStart=0", "Wavelength=1.5", "--frames=1:", "--out=o");
    check_shots((shot[]){{45, 1, 1.5}, {180, -0.4, 1.5}}, 2, "a typed start and wavelength");
    jfanalyse("run", "screen.h5", "ScanStep=2", "--out=o");
    check_column("Angle", (double[]){-19, 26, 161}, 3, "a typed step");
    jfanalyse("run", "screen.h5", "ScanStart=5", "ScanStep=2", "--out=o");
    check_column("Angle", (double[]){6, 8, 10}, 3, "a typed scan");
}

static void check_recorded(const double *wavelengths, size_t count)
{
    double rows[MOST_SHOTS], recorded[MOST_SHOTS];
    jf_error error;
    const hid_t file = jf_h5_open("o/results.h5", &error);
    bool right = jf_h5_read_numbers(file, "/entry_1/frames/model_row", rows, count) == count &&
                 jf_h5_read_numbers(file, "/entry_1/models/Wavelength", recorded, count) > 0;
    for (size_t i = 0; right && i < count; i++)
        right = recorded[(size_t)rows[i]] == wavelengths[i];
    testOk(right, "the results file has each frame's wavelength");
    jf_h5_close(file);
}

/* The same pixels are in each frame's first bin. */
static void check_profiles(const double *wavelengths)
{
    csv profile = csv_read("o/profile.csv");
    size_t row = 0;
    while (csv_number(&profile, row, "frame") == 0)
        row++;
    const double ratio = csv_number(&profile, 0, "q") / csv_number(&profile, row, "q");
    testOk(fabs(ratio - wavelengths[1] / wavelengths[0]) < 1e-5, "a profile's q follows it");
    csv_free(&profile);
}

static void test_wavelengths(void)
{
    enum { SHOTS = 24 };
    shot shots[SHOTS];
    double wavelengths[SHOTS];
    for (int i = 0; i < SHOTS; i++)
        shots[i] = (shot){0, 0, wavelengths[i] = 1 + 0.005 * (i * 3 % 7 - 3)};
    write_shots("shots.h5", shots, SHOTS, "Mode=Serial HitFraction=1 HotPixels=4");
    jfanalyse("run", "shots.h5", "HotMinFrames=20", "--out=o");
    check_shots(shots, SHOTS, "stills");
    check_recorded(wavelengths, SHOTS);
    check_profiles(wavelengths);
    csv defects = csv_read("o/defects.csv");
    testOk(defects.rows == 4, "learning goes on through them, to %zu defects", defects.rows);
    csv_free(&defects);
    jfanalyse("run", "shots.h5", "IndexMode=AnyCell", "--frames=0:3", "--out=o");
    check_cells("o/lattices.csv", 3, "each is indexed at its own");
    jfanalyse("index", "o/spots.csv", "HeaderFile=shots.h5", "--out=i");
    check_cells("i/lattices.csv", 3, "and so is their spot list");

    jf_h5_writer writer = h5_edit_file("shots.h5");
    h5_set_numbers(&writer, "/entry/Lambda", wavelengths, SHOTS, NULL);
    wavelengths[1] = 0;
    h5_set_numbers(&writer, SHOT_WAVELENGTH, wavelengths, 3, "angstrom");
    h5_end_file(&writer);
    const program_outcome outcome = jfanalyse("run", "shots.h5", "--frames=0:2", "--out=o");
    testOk(strstr(outcome.errors, "frame 1: its own wavelength is unknown") != NULL,
           "a shot with none is warned of");
    jfanalyse("run", "shots.h5", "WavelengthAttribute=Lambda", "--frames=0:2", "--out=o");
    check_column("FrameWavelength", (double[]){0.985, 1}, 2, "an attribute outranks the header");
}

static size_t spots_on_left(int frame)
{
    csv spots = csv_read("o/spots.csv");
    size_t count = 0;
    for (size_t row = 0; row < spots.rows; row++)
        count += csv_number(&spots, row, "frame") == frame &&
                 csv_number(&spots, row, "x") < SHOT_WIDTH / 2.0;
    csv_free(&spots);
    return count;
}

static void test_masks(void)
{
    static int32_t masks[3][SHOT_HEIGHT][SHOT_WIDTH];
    for (int y = 0; y < SHOT_HEIGHT; y++)
        for (int x = 0; x < SHOT_WIDTH / 2; x++)
            masks[0][y][x] = masks[2][y][x] = masks[1][y][x + SHOT_WIDTH / 2] = JF_MASK_USER;
    jfanalyse("run", "screen.h5", "--out=o");
    const size_t unmasked = spots_on_left(1);
    jf_h5_writer writer = h5_edit_file("screen.h5");
    const h5_array array = {JF_NX_DETECTOR "/pixel_mask_2", H5T_STD_U32LE, 3,
                            .shape = {3, SHOT_HEIGHT, SHOT_WIDTH}};
    H5Dclose(h5_add_array(&writer, &array, masks[0][0]));
    h5_end_file(&writer);
    jfanalyse("run", "screen.h5", "--out=o");
    csv frames = csv_read("o/frames.csv");
    const size_t left = spots_on_left(1);
    testOk(spots_on_left(0) + spots_on_left(2) == 0 && left > 20 && left + 3 > unmasked &&
               csv_number(&frames, 1, "NumSpots") == (double)left,
           "each frame has its own mask: %zu of %zu spots are left", left, unmasked);
    csv_free(&frames);
}

static void test_sensor_without_wavelength(void)
{
    double mu = 0;
    jf_error error;
    jf_h5_writer writer = h5_edit_file("screen.h5");
    h5_set_number(&writer, SHOT_WAVELENGTH, 0, NULL);
    h5_set_number(&writer, JF_NX_DETECTOR "/sensor_thickness", 0.45, "mm");
    h5_end_file(&writer);
    jfanalyse("run", "screen.h5", "Wavelength=0.7", "--frames=0", "--out=o");
    const hid_t file = jf_h5_open("o/results.h5", &error);
    jf_h5_read_numbers(file, "/entry_1/models/SensorMu", &mu, 1);
    testOk(fabs(mu - jf_sensor_attenuation("Si", 0.7)) < 1e-9,
           "a header's sensor serves a wavelength that is typed: %g/mm", mu);
    jf_h5_close(file);
}

static void test_aborted_series(void)
{
    static int32_t pixels[2][SHOT_HEIGHT][SHOT_WIDTH];
    shot shots[6];
    for (int i = 0; i < 6; i++)
        shots[i] = (shot){10 + 0.5 * i, 0.5, 1};
    write_shots("x_master.h5", shots, 6, "Background=0");
    jf_h5_writer master = h5_edit_file("x_master.h5");
    H5Ldelete(master.file, DATA, H5P_DEFAULT);
    for (int i = 1; i <= 3; i++) {
        char link[40], name[40];
        snprintf(link, sizeof link, DATA "_%06d", i);
        snprintf(name, sizeof name, "x_data_%06d.h5", i);
        h5_set_link(&master, link, name, DATA);
        jf_h5_writer writer = h5_begin_file(name);
        const h5_array array = {DATA, H5T_STD_U16LE, 3, .shape = {2, SHOT_HEIGHT, SHOT_WIDTH}};
        H5Dclose(h5_add_array(&writer, &array, pixels[0][0]));
        h5_set_number_attribute(&writer, DATA, "image_nr_low", 2 * i - 1);
        h5_end_file(&writer);
    }
    h5_end_file(&master);
    remove("x_data_000003.h5");
    const program_outcome outcome = jfanalyse("run", "x_master.h5", "--out=o");
    testOk(outcome.status == 0 && strstr(outcome.errors, "ends after 4 frames"),
           "an aborted series is analysed, with a warning");
    check_column("Angle", (double[]){10.25, 10.75, 11.25, 11.75}, 4, "its frames");
    jfanalyse("run", "x_data_000002.h5", "HeaderFile=x_master.h5", "--out=o");
    check_column("Angle", (double[]){11.25, 11.75}, 2, "its second data file");
    check_column("ImageNumber", (double[]){2, 3}, 2, "its second data file");
    jfanalyse("run", "x_data_000002.h5", "ScanStart=3", "ScanStep=1", "--out=o");
    check_column("Angle", (double[]){3.5, 4.5}, 2, "that file with a scan of its own");
}

MAIN(test_shots)
{
    testPlan(44);
    enter_scratch_folder();
    test_screening();
    test_saved_wedges();
    test_moving_detector();
    test_model_of_later_wedge();
    test_latest_word();
    test_wavelengths();
    test_masks();
    test_sensor_without_wavelength();
    test_aborted_series();
    return testDone();
}
