/* MYTHEN3's and GOTTHARD2's arrays, as PSI's driver and receiver give them. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <testMain.h>

#include "host/driver_params.h"
#include "support/contents.h"
#include "support/files.h"
#include "support/fixtures/analyser_fixture.h"
#include "support/h5_files.h"
#include "support/jfanalyse.h"

enum { STRIPS = 1280, MOST = 6 * STRIPS, NO_DRIVER = 0, SLS_MYTHEN3 = 6, SLS_GOTTHARD2 = 7 };
enum { G1 = 1 << 12, G2 = 3 << 12, CHARGE = 2400 };

static const int32_t peak[] = {200, 500, 1000, 500, 200};

typedef struct array {
    jf_pixel_type type;
    uint32_t width, height;
    int driver;
} array;

static const kept_frame *send(analyser_fixture *own, array shape, const int32_t *values)
{
    jf_driver_state driver = {0};
    driver.numbers[JF_SLS_DETECTOR_TYPE] = shape.driver;
    const size_t count = (size_t)shape.width * shape.height;
    uint16_t words[MOST];
    for (size_t i = 0; i < count; i++)
        words[i] = (uint16_t)values[i];
    analyser_send(own, (jf_frame){shape.type == JF_UINT16 ? (const void *)words : values,
                                  count * jf_pixel_size(shape.type), "", shape.type, shape.width,
                                  shape.height, .readout = (int32_t)jf_driver_readout(&driver)});
    return analyser_finish(own);
}

/* Whether the peak is the only cluster, give or take the noise. */
static bool has_peak(const kept_frame *kept, uint32_t module, double first, double charge,
                     double noise)
{
    const jf_strip_cluster *own = kept->clusters;
    if (kept->cluster_count != 1)
        return testDiag("%zu clusters. %s", kept->cluster_count, kept->message.text), false;
    return own->module == module && fabs(own->barycentre - first - 2.5) <= 0.01 * noise &&
           fabs((double)own->charge - charge) <= 10 * noise;
}

static bool says(const kept_frame *kept, const char *words)
{
    const bool does = words[0] ? strstr(kept->message.text, words) != NULL : !kept->message.text[0];
    return does || (testDiag("%s", kept->message.text), false);
}

/* Each counter has half the counts of the one before. */
static const int32_t *mythen(int32_t *counts, size_t counters, size_t first)
{
    memset(counts, 0, MOST * sizeof *counts);
    for (size_t i = 0; i < JF_COUNT(peak) * counters; i++)
        counts[first * counters + i] = peak[i / counters] >> i % counters;
    return counts;
}

static test_path write_calibration(int modules, int strips, const char *more_columns,
                                   const char *more_cells)
{
    const test_path path = scratch_path("strips.csv");
    FILE *file = fopen(path.text, "w");
    fprintf(file, "module,strip,noise,gain,good%s\n", more_columns);
    for (int i = 0; i < modules * strips; i++)
        fprintf(file, "%d,%d,4,2,1%s\n", 10 + i / strips, i % strips, more_cells);
    fclose(file);
    return path;
}

static void test_mythen3(pipeline_fixture *bench)
{
    analyser_fixture *own = analyser_open(bench, "InputMode=Strips");
    int32_t counts[MOST];
    for (uint32_t counters = 1; counters <= 3; counters++) {
        const array shape = {counters == 2 ? JF_UINT16 : JF_UINT32, counters, 2 * STRIPS,
                             NO_DRIVER};
        const kept_frame *kept = send(own, shape, mythen(counts, counters, STRIPS + 100));
        check(bench, has_peak(kept, 1, 100, CHARGE, 0) && says(kept, ""),
              "MYTHEN3 with %u counters", counters);
    }
    const array row = {JF_UINT32, 2 * STRIPS, 1, SLS_MYTHEN3},
                three = {JF_UINT32, 3, 2 * STRIPS, SLS_MYTHEN3};
    const kept_frame *kept = send(own, row, mythen(counts, 1, STRIPS - 2));
    check(bench,
          kept->cluster_count == 2 && kept->clusters[0].charge == 700 &&
              kept->clusters[1].module == 1 && says(kept, ""),
          "modules that share a row share no cluster");
    mythen(counts, 1, 7);
    memset(counts + STRIPS, 0xFF, 320 * sizeof *counts);
    kept = send(own, row, counts);
    check(bench, has_peak(kept, 0, 7, CHARGE, 0) && says(kept, "320 strips have no reading"),
          "a lost packet is no cluster");
    analyser_set(own, "StripFile=%s StripCounter=1", write_calibration(2, STRIPS, "", "").text);
    check(bench, has_peak(send(own, three, mythen(counts, 3, STRIPS + 9)), 11, 9, CHARGE / 4.0, 0),
          "the second counter, with a calibration of the modules");
    check(bench, says(send(own, row, counts), "StripCounter is 1"),
          "a counter that is off is refused");
    analyser_close(own);
}

static void test_flat_rows(pipeline_fixture *bench)
{
    analyser_fixture *own = analyser_open(bench, "InputMode=Strips");
    const array row = {JF_UINT16, 3 * STRIPS, 1, NO_DRIVER};
    int32_t counts[MOST];
    const kept_frame *kept = send(own, row, mythen(counts, 1, 2 * STRIPS + 40));
    check(bench, has_peak(kept, 2, 40, CHARGE, 0) && says(kept, "set StripCounters"),
          "a row that may be modules or counters is named so");
    analyser_set(own, "StripCounters=3");
    kept = send(own, row, mythen(counts, 3, 1000));
    check(bench, has_peak(kept, 0, 1000, CHARGE, 0) && says(kept, ""),
          "the receiver's row of three counters");
    analyser_set(own, "StripCounters=0 StripBits=16");
    send(own, row, counts);
    analyser_set(own, "StripFile=%s", write_calibration(1, 3 * STRIPS, ",pedestal", ",none").text);
    kept = send(own, row, mythen(counts, 1, STRIPS - 2));
    check(bench, has_peak(kept, 10, STRIPS - 2, CHARGE / 2.0, 0) && says(kept, ""),
          "a calibration of one long module keeps it whole");
    for (size_t i = 0; i < MOST; i++)
        counts[i] = 30000;
    check(bench, says(send(own, row, counts), "hides any cluster"),
          "a flooded frame is not taken for an empty one");
    analyser_close(own);
}

/* The strips' pedestals lie within `roughness` of the baseline, which rises from module to module.
 */
static int32_t *gotthard(int32_t *words, double baseline, double roughness, double noise,
                         jf_random *random)
{
    for (size_t i = 0; i < MOST; i++) {
        const size_t module = i / STRIPS;
        words[i] =
            (int32_t)lround(baseline + 300 * (double)module + roughness * sin((double)(i * i)) +
                            noise * jf_random_normal(random));
    }
    return words;
}

static int32_t *add_peak(int32_t *words, size_t first, int32_t fraction)
{
    for (size_t i = 0; i < JF_COUNT(peak); i++)
        words[first + i] += peak[i] / fraction;
    return words;
}

/* From strip 600 of a 25 um sensor. */
static int32_t *add_woven_peak(int32_t *words, int32_t fraction)
{
    for (size_t i = 0; i < JF_COUNT(peak); i++)
        words[i % 2 * STRIPS + 300 + i / 2] += peak[i] / fraction;
    return words;
}

static void test_gotthard2(pipeline_fixture *bench)
{
    static const double cases[][2] = {{60, 0}, {400, 2.2}, {1200, 6}, {2000, 15}};
    analyser_fixture *own = analyser_open(bench, "InputMode=Strips");
    jf_random random = round_random(0);
    int32_t words[MOST];
    for (size_t i = 0; i < JF_COUNT(cases); i++) {
        const uint32_t module = i % 2 ? 2 : 0;
        const array row = {JF_UINT16, (module + 1) * STRIPS, 1, i < 2 ? NO_DRIVER : SLS_GOTTHARD2};
        gotthard(words, cases[i][0], 0, cases[i][1], &random);
        const kept_frame *kept = send(own, row, add_peak(words, module * STRIPS + 600, 1));
        check(bench, has_peak(kept, module, 600, CHARGE, cases[i][1]) && says(kept, ""),
              "GOTTHARD2 on a baseline of %g with noise %g", cases[i][0], cases[i][1]);
    }
    const array one = {JF_UINT16, STRIPS, 1, NO_DRIVER},
                two = {JF_UINT16, 2 * STRIPS, 1, SLS_GOTTHARD2};
    add_peak(gotthard(words, 1000, 0, 0, &random), 50, 1)[52] = G1 + 700;
    const kept_frame *kept = send(own, one, words);
    check(bench, has_peak(kept, 0, 50, 1400 + 3095, 0) && says(kept, "too low"),
          "a strip in G1 counts as a full G0, and that is told");
    add_woven_peak(gotthard(words, 1000, 0, 0, &random), 1);
    kept = send(own, two, words);
    check(bench, has_peak(kept, 0, 600, CHARGE, 0) && says(kept, ""),
          "two boards in a row read the strips of one 25 um sensor in turn");
    check(
        bench,
        has_peak(send(own, (array){JF_UINT16, 2 * STRIPS, 1, NO_DRIVER}, words), 0, 600, CHARGE, 0),
        "also with no driver");
    add_peak(gotthard(words, 1000, 0, 0, &random), STRIPS + 70, 1);
    analyser_set(own, "StripFile=%s", write_calibration(2, STRIPS, "", "").text);
    check(bench, has_peak(send(own, two, words), 11, 70, CHARGE / 2.0, 0),
          "unless a calibration parts them");
    analyser_close(own);
}

static void test_gain_stages(pipeline_fixture *bench)
{
    analyser_fixture *own = analyser_open(bench, "InputMode=Strips");
    const array one = {JF_UINT16, STRIPS, 1, NO_DRIVER};
    int32_t words[MOST];
    analyser_set(own, "StripFile=%s",
                 write_calibration(1, STRIPS,
                                   ",pedestal_g0,pedestal_g1,pedestal_g2,gain_g1,gain_g2",
                                   ",1000,500,3000,0.0625,-0.0078125")
                     .text);
    add_peak(gotthard(words, 1000, 0, 0, &(jf_random){0}), 50, 1);
    words[51] = words[53] = G1 + 500 + 125, words[52] = G2 + 3000 - 500;
    const kept_frame *kept = send(own, one, words);
    check(bench, has_peak(kept, 10, 50, 2 * 100 + 2 * 2000 + 64000, 0) && says(kept, ""),
          "each stage has its own pedestal and gain");
    check_refused(
        analyser_try(own, "StripFile",
                     write_calibration(1, STRIPS, ",pedestal_g0,gain_g1", ",1000,0").text),
        &own->error, "line 2: in G1", "a gain of 0");
    analyser_close(own);
}

static test_path write_array(const char *name, h5_array shape, const int32_t *values)
{
    jf_h5_writer writer = h5_begin_file(name);
    jf_h5_close(h5_add_array(&writer, &shape, values));
    h5_end_file(&writer);
    return scratch_path("%s", name);
}

static void test_dark_frames(pipeline_fixture *bench)
{
    enum { DARKS = 100 };
    analyser_fixture *own = analyser_open(bench, "InputMode=Strips");
    const array one = {JF_UINT16, STRIPS, 1, NO_DRIVER};
    jf_random random = round_random(0);
    int32_t words[MOST], *darks = must_allocate(sizeof *darks * DARKS * STRIPS);
    for (size_t i = 0; i < DARKS; i++) {
        gotthard(words, 1500, 300, 3, &random)[9] = G2;
        memcpy(darks + i * STRIPS, words, STRIPS * sizeof *words);
    }
    const h5_array shape = {"/data", H5T_NATIVE_UINT16, 3, .shape = {DARKS, 1, STRIPS}};
    analyser_set(own, "StripFile=%s", write_array("darks.h5", shape, darks).text);
    add_peak(gotthard(words, 1500, 300, 3, &random), 800, 4)[9] = 4000;
    check(bench, has_peak(send(own, one, words), 0, 800, CHARGE / 4.0, 12),
          "dark frames give the pedestals of a rough baseline, and its bad strip");
    analyser_set(own, "StripFile=%s", write_calibration(1, STRIPS, "", "").text);
    check(bench, says(send(own, one, words), "no pedestal_g0"),
          "a calibration without them is not trusted there");
    free(darks);
    analyser_close(own);
}

static void test_woven_darks(pipeline_fixture *bench)
{
    enum { DARKS = 50, BOTH = 2 * STRIPS };
    analyser_fixture *own = analyser_open(bench, "InputMode=Strips");
    jf_random random = round_random(0);
    int32_t words[MOST], *darks = must_allocate(sizeof *darks * DARKS * BOTH);
    for (size_t i = 0; i < DARKS; i++)
        memcpy(darks + i * BOTH, gotthard(words, 1500, 300, 3, &random), BOTH * sizeof *words);
    const h5_array shape = {"/data", H5T_NATIVE_UINT16, 3, .shape = {DARKS, 1, BOTH}};
    analyser_set(own, "StripFile=%s", write_array("woven_darks.h5", shape, darks).text);
    add_woven_peak(gotthard(words, 1500, 300, 3, &random), 4);
    check(bench,
          has_peak(send(own, (array){JF_UINT16, BOTH, 1, NO_DRIVER}, words), 0, 600, CHARGE / 4.0,
                   12),
          "dark frames of a 25 um sensor");
    free(darks);
    analyser_close(own);
}

static bool finds_peak(const char *name, double module, double barycentre)
{
    const program_outcome ran = jfanalyse("run", scratch_path("%s", name).text, "InputMode=Strips",
                                          "Backend=CPU", "--out", scratch_path("out").text);
    if (ran.status != 0 || ran.errors[0])
        return testDiag("%s", ran.errors), false;
    csv table = csv_read(scratch_path("out/clusters.csv").text);
    const bool finds = table.rows == 1 && csv_number(&table, 0, "module") == module &&
                       csv_number(&table, 0, "barycentre") == barycentre;
    csv_free(&table);
    return finds;
}

/* As PSI's receiver does: a file for each module, and a virtual one that joins or weaves them. */
static void write_received(hid_t type, hsize_t length, bool weaves, const int32_t *values)
{
    const hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
    h5_array data = {"/data", type, 3, .shape = {1, 1, length}},
             types = {"/detector type", H5T_NATIVE_UINT8, 1, .shape = {1}};
    for (hsize_t module = 0; module < 2; module++) {
        const char *name = module ? "run_d1.h5" : "run_d0.h5";
        jf_h5_writer writer = h5_begin_file(name);
        jf_h5_close(h5_add_array(&writer, &data, values + module * length));
        jf_h5_close(h5_add_array(&writer, &types, NULL));
        h5_end_file(&writer);
        const hid_t whole = H5Screate_simple(3, (hsize_t[]){1, 1, 2 * length}, NULL),
                    source = H5Screate_simple(3, data.shape, NULL);
        H5Sselect_hyperslab(whole, H5S_SELECT_SET,
                            (hsize_t[]){0, 0, weaves ? module : module * length},
                            (hsize_t[]){1, 1, weaves ? 2 : 1}, data.shape, NULL);
        H5Pset_virtual(creation, whole, name, "/data", source);
        H5Sclose(whole), H5Sclose(source);
    }
    data.shape[2] *= 2, data.creation = creation;
    types.rank = 2, types.shape[1] = 2;
    jf_h5_writer writer = h5_begin_file("run_virtual.h5");
    jf_h5_close(h5_add_array(&writer, &data, NULL));
    jf_h5_close(h5_add_array(&writer, &types, NULL));
    h5_end_file(&writer);
}

static void test_receivers_files(void)
{
    int32_t values[MOST];
    for (size_t counters = 1; counters <= 3; counters++) {
        write_received(H5T_NATIVE_UINT32, counters * STRIPS, false,
                       mythen(values, counters, STRIPS + 100));
        testOk(finds_peak("run_d1.h5", 0, 102.5) && finds_peak("run_virtual.h5", 1, 102.5),
               "MYTHEN3 with %zu counters in the receiver's files", counters);
    }
    write_received(H5T_NATIVE_UINT16, STRIPS, true,
                   add_woven_peak(gotthard(values, 1000, 0, 0, &(jf_random){0}), 1));
    testOk(finds_peak("run_virtual.h5", 0, 602.5), "GOTTHARD2's 25 um sensor in its virtual file");
}

static void test_files(void)
{
    static const h5_array shapes[] = {{"/entry/data/data", 0, 3, .shape = {1, 2 * STRIPS, 3}},
                                      {"/entry/data/data", 0, 2, .shape = {2 * STRIPS, 3}}};
    int32_t counts[MOST];
    for (size_t i = 0; i < JF_COUNT(shapes); i++) {
        h5_array shape = shapes[i];
        shape.type = H5T_NATIVE_UINT32;
        write_array("mythen.h5", shape, mythen(counts, 3, STRIPS + 100));
        testOk(finds_peak("mythen.h5", 1, 102.5), "MYTHEN3 in NDFileHDF5's file of %d dimensions",
               shape.rank);
    }
}

MAIN(test_psi_strips)
{
    static pipeline_test *const tests[] = {test_mythen3,     test_flat_rows,   test_gotthard2,
                                           test_gain_stages, test_dark_frames, test_woven_darks};
    testPlan(6 + on_backends(24));
    test_files();
    test_receivers_files();
    on_each_backend(tests, JF_COUNT(tests));
    return testDone();
}
