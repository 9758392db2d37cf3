/* Strip calibrations and channel tables in files, and the simulator that writes them. */
#include <stdlib.h>
#include <string.h>
#include <testMain.h>

#include "io/strip_files.h"
#include "sim/strips.h"
#include "support/files.h"
#include "support/fixtures/strip_fixture.h"
#include "support/h5_files.h"
#include "support/jfanalyse.h"

#define HEADER "module,strip,noise,gain,good\n"
#define CHANNELS "module,pair,offset,length\n"

/* Modules of two strips; the last strip is bad. */
static bool reads_as_sample(const char *path, uint32_t first_module, uint32_t second_module)
{
    static const jf_strip_constants wanted[] = {{1, 5}, {2, 6}, {3, 7}, {4, -8}};
    jf_strip_calibration calibration;
    jf_error error;
    if (!jf_strip_calibration_read(path, &calibration, &error))
        return testDiag("%s", error.text), false;
    const jf_strip_module *modules = calibration.layout.modules.data;
    const jf_strip_constants *got = calibration.constants.data;
    bool same = jf_strip_layout_fits(&calibration.layout, 2, 2, &error) &&
                modules[0].number == first_module && modules[1].number == second_module;
    for (size_t i = 0; same && i < JF_COUNT(wanted); i++)
        same = got[i].noise == wanted[i].noise && got[i].gain == wanted[i].gain;
    jf_strip_calibration_free(&calibration);
    return same;
}

static void expect_refusal(const char *path, bool is_table, const char *words)
{
    jf_strip_calibration calibration;
    jf_strip_table table;
    jf_error error = {""};
    const bool read = is_table ? jf_strip_table_read(path, &table, &error)
                               : jf_strip_calibration_read(path, &calibration, &error);
    if (!testOk(!read && strstr(error.text, words) && strstr(error.text, path), "refused: %s",
                words))
        testDiag("%s", error.text);
}

static void test_csv(void)
{
    static const char typed[] = "\xEF\xBB\xBFTracker, May\r\n\r\nGood;Module;Strip;Gain;Noise\r\n"
                                "no;4000000000;1;8;4,0\r\nyes;7;1;6;2\r\n\r\n"
                                "TRUE;4000000000;0;7;3\r\n1;7;0;5,0;1\r\n";
    testOk(reads_as_sample(scratch_file("typed.csv", typed).text, 7, 4000000000),
           "a spreadsheet's calibration, with its rows in any order");
    static const char *const calibrations[][2] = {
        {HEADER, "no strips"},
        {HEADER "0,0,-1,1,1\n", "line 2: the noise must be"},
        {HEADER "0,0,1e39,1,1\n", "the noise must be finite"},
        {HEADER "0,0,1,1,1\n0,1,1,0,1\n", "line 3: the gain must be"},
        {HEADER "0,0,1,1,1\n0,2,1,1,1\n", "line 3: a strip before it is missing"},
        {HEADER "0,0,1,1,1\n0,1,1,1,1\n0,0,1,1,1\n", "line 4: it is given twice"},
        {HEADER "-1,0,1,1,1\n", "the module must be a whole"},
        {"module,strip,gain,good\n0,0,1,1\n", "noise"}};
    static const char *const tables[][2] = {
        {CHANNELS, "no channels"},
        {CHANNELS "3,1,0,8\n3,0,8,8\n3,1,16,8\n", "line 4: its module and pair are on line 2"},
        {CHANNELS "3,4096,0,8\n", "past the limit"},
        {CHANNELS "3,0,-8,8\n", "the offset must be a whole"},
        {"length_header," CHANNELS "7,0,0,7,8\n2,0,1,17,8\n",
         "line 3: length_header must be the same"}};
    for (size_t i = 0; i < JF_COUNT(calibrations); i++)
        expect_refusal(scratch_file("bad.csv", calibrations[i][0]).text, false, calibrations[i][1]);
    for (size_t i = 0; i < JF_COUNT(tables); i++)
        expect_refusal(scratch_file("bad.csv", tables[i][0]).text, true, tables[i][1]);
    expect_refusal(scratch_path("absent.csv").text, false, "No such file");
}

/* A height of 0 makes it 1-D. */
static void add_array(const char *file, const char *path, hsize_t width, hsize_t height,
                      const int32_t *values)
{
    jf_h5_writer writer = h5_edit_file(file);
    const h5_array array = {path, H5T_NATIVE_FLOAT, height ? 2 : 1,
                            .shape = {height ? height : width, width}};
    jf_h5_close(h5_add_array(&writer, &array, values));
    h5_end_file(&writer);
}

static test_path empty_h5(const char *name)
{
    jf_h5_writer writer = h5_begin_file(name);
    h5_end_file(&writer);
    return scratch_path("%s", name);
}

static void test_hdf5(void)
{
    const test_path rows = empty_h5("rows.h5"), columns = empty_h5("columns.h5");
    expect_refusal(rows.text, false, "no array named noise");
    add_array("rows.h5", "/entry/Noise", 2, 2, (const int32_t[]){1, 2, 3, 4});
    add_array("rows.h5", "/entry/gain", 2, 2, (const int32_t[]){5, 6, 7, 8});
    add_array("rows.h5", "/entry/bad", 2, 2, (const int32_t[]){0, 0, 0, 16});
    add_array("rows.h5", "/other/gain", 1, 0, (const int32_t[]){9});
    testOk(reads_as_sample(rows.text, 0, 1), "HDF5 with a module to a row");
    add_array("rows.h5", "/entry/module", 2, 0, (const int32_t[]){10, 20});
    testOk(reads_as_sample(rows.text, 10, 20), "and with their numbers");
    add_array("rows.h5", "/entry/good", 3, 0, (const int32_t[]){1, 1, 1});
    expect_refusal(rows.text, false, "good does not have the shape");

    add_array("columns.h5", "/noise", 4, 0, (const int32_t[]){4, 1, 2, 3});
    add_array("columns.h5", "/gain", 4, 0, (const int32_t[]){8, 5, 6, 7});
    add_array("columns.h5", "/good", 4, 0, (const int32_t[]){0, 1, 1, 1});
    add_array("columns.h5", "/module", 4, 0, (const int32_t[]){9, 3, 3, 9});
    add_array("columns.h5", "/strip", 4, 0, (const int32_t[]){1, 0, 1, 0});
    testOk(reads_as_sample(columns.text, 3, 9), "HDF5 with the columns of the CSV");
}

static jf_strip_simulator *simulate(jf_strip_form form, double occupancy)
{
    jf_strip_sim_settings settings;
    jf_error error;
    jf_param_defaults(&jf_strip_simulator_table, &settings);
    settings.form = (int32_t)form;
    settings.frames = 3;
    settings.modules = 100;
    settings.strips = 700;
    settings.occupancy = occupancy;
    jf_strip_simulator *simulator = jf_strip_simulator_create(&settings, &error);
    require(simulator, &error);
    return simulator;
}

static void write_simulation(jf_strip_form form, double occupancy)
{
    char numbers[2][32];
    snprintf(numbers[0], sizeof numbers[0], "Form=%d", (int)form);
    snprintf(numbers[1], sizeof numbers[1], "Occupancy=%g", occupancy);
    const program_outcome ended = jfanalyse(
        "simulate", form == JF_STRIPS_DENSE ? "InputMode=Strips" : "InputMode=PackedStrips",
        "Frames=3", "Modules=100", "Strips=700", numbers[0], numbers[1], "--out",
        scratch_path(".").text);
    if (ended.status != 0)
        testAbort("%s", ended.errors);
}

/* Clusters the last frame of a simulation, from its files alone. */
static void analyse_files(strip_fixture *bench, jf_strip_form form)
{
    jf_error *error = &bench->message;
    jf_strip_calibration calibration;
    jf_strip_table table = {0};
    require(jf_strip_calibration_read(scratch_path("strips.csv").text, &calibration, error) &&
                jf_strip_finder_use_calibration(bench->finder, &calibration, error),
            error);
    if (form == JF_STRIPS_FIXED)
        require(jf_strip_table_read(scratch_path("channels.csv").text, &table, error) &&
                    jf_strip_finder_use_table(bench->finder, &table, error),
                error);
    jf_strip_table_free(&table);
    jf_frame_file *file =
        jf_frame_file_open(JF_INPUT_PHOTONS, scratch_path("frames.h5").text, NULL, error);
    require(file, error);
    void *array = strips_new_frame(bench, JF_UINT8, (uint32_t)jf_frame_file_buffer_size(file), 1);
    require(jf_frame_file_read(file, 2, true, array, &bench->frame, error), error);
    jf_frame_file_close(file);
    require((form == JF_STRIPS_DENSE ? strips_run_dense(bench) : strips_run_packed(bench)) ==
                JF_FRAME_OK,
            error);
}

/* Gives the reference the same frame and calibration, straight from the simulator. */
static void adopt_truth(strip_fixture *bench, double occupancy)
{
    jf_strip_simulator *simulator = simulate(JF_STRIPS_DENSE, occupancy);
    jf_strip_calibration calibration;
    require(jf_strip_simulator_calibration(simulator, &calibration, &bench->message),
            &bench->message);
    const jf_strip_constants *constants = calibration.constants.data;
    uint8_t *readings = strips_new_frame(bench, JF_UINT8, 700, 100);
    jf_strip_simulator_draw(simulator, 2, readings);
    strips_blank(bench, 100, 700);
    for (uint32_t i = 0; i < 100 * 700; i++) {
        plain_module *module = &bench->modules[i / 700];
        module->readings[i % 700] = readings[i];
        module->noise[i % 700] = constants[i].noise;
        module->gain[i % 700] = fabsf(constants[i].gain);
        module->good[i % 700] = constants[i].gain > 0;
    }
    jf_strip_calibration_free(&calibration);
    free(simulator);
}

static void test_simulated_files(strip_fixture *bench)
{
    static const double occupancies[] = {0, 0.03, 0.5, 1};
    for (size_t i = 0; i < JF_COUNT(occupancies); i++) {
        adopt_truth(bench, occupancies[i]);
        bool same = true;
        for (jf_strip_form form = JF_STRIPS_DENSE; form <= JF_STRIPS_FIXED; form++) {
            write_simulation(form, occupancies[i]);
            analyse_files(bench, form);
            same &= strips_match_reference(bench) && bench->result.scalars.malformed == 0;
        }
        const double found = bench->result.scalars.occupancy;
        testOk(same && fabs(found - occupancies[i]) <= 0.15 * occupancies[i],
               "%s: files of every form give the reference's clusters, at occupancy %.4f for %g",
               bench->backend, found, occupancies[i]);
    }
}

static void test_others_files_are_kept(void)
{
    jf_error error;
    const test_path path =
        scratch_file("mine.csv", HEADER "7,0,1,5,1\n7,1,2,6,1\n8,0,3,7,1\n8,1,4,8,0\n");
    testOk(!jf_strip_calibration_write(path.text, &(jf_strip_calibration){0}, &error) &&
               reads_as_sample(path.text, 7, 8),
           "a user's own calibration is not overwritten");
}

MAIN(test_strip_files)
{
    testPlan(25 + with_gpu(4));
    test_csv();
    test_hdf5();
    test_others_files_are_kept();
    strips_on_each_backend((strip_test *const[]){test_simulated_files}, 1);
    return testDone();
}
