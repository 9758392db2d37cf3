/* "Adding a feature" in docs/design.md. The Makefile builds bright_spots.c and all.c, with one more
 * line, into a library. Every program here is the installed one, with that library preloaded. */
#include <epicsUnitTest.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <testMain.h>

#include "features/all.h"
#include "io/hdf5/h5.h"
#include "support/ioc/replay.h"
#include "support/ioc/usage.h"
#include "support/ioc/writers.h"
#include "support/jfanalyse.h"

enum { FRAMES = 3, THRESHOLD = 200, MOST_SPOTS = 4096 };

/* From spots.csv, which the feature does not touch. */
static struct {
    double bright[FRAMES], ratios[MOST_SPOTS];
    size_t spots, first_of_last_frame;
} expected;

static bool shell(const char *script)
{
    return run_program("/bin/sh", (const char *const[]){"sh", "-ec", script, NULL}) == 0;
}

/* As `make records` does, but into the scratch folder, from which the IOCs then start. */
static void make_records(void)
{
    testOk(shell("mkdir -p db docs bob iocBoot; ln -s \"$JF_TOP/dbd\" .\n"
                 "for ioc in iocStandalone iocPlugin; do\n"
                 "  mkdir iocBoot/$ioc; cp \"$JF_TOP\"/iocBoot/$ioc/ports.cmd iocBoot/$ioc\n"
                 "  { cat \"$JF_TOP\"/iocBoot/iocStandalone/envPaths\n"
                 "    echo \"epicsEnvSet(TOP, \\\"$PWD\\\")\"; } >iocBoot/$ioc/envPaths\n"
                 "done\n"
                 "\"$JF_BIN\"/jfrecords .; \"$JF_BIN\"/jfpanels bob\n"
                 "\"$JF_BIN\"/jfclients ophyd | grep -q NumBrightSpots\n"
                 "grep -q BrightThreshold db/NDJFAnalysis_settings.req\n"
                 "grep -q BrightRatio docs/pvs.md; grep -qr NumBrightSpots_RBV bob"),
           "it is in the autosave list, the reference, a panel and the ophyd class");
    setenv("JF_TOP", scratch_path("%s", "").text, true);
}

static void read_expected(void)
{
    csv spots = csv_read("spots.csv");
    expected.spots = JF_MIN(spots.rows, MOST_SPOTS);
    for (size_t i = 0; i < expected.spots; i++) {
        const size_t frame = (size_t)csv_number(&spots, i, "frame");
        expected.ratios[i] = csv_number(&spots, i, "intensity") / THRESHOLD;
        expected.bright[frame] += expected.ratios[i] >= 1;
        expected.first_of_last_frame += frame < FRAMES - 1;
    }
    csv_free(&spots);
    if (expected.bright[0] == 0 || expected.bright[0] >= (double)expected.spots / FRAMES / 1.1)
        testAbort("the threshold does not divide the spots");
}

static bool are_close(const double *values, const double *wanted, size_t count)
{
    while (count-- > 0)
        if (!(fabs(values[count] - wanted[count]) <= 1e-5 * wanted[count]))
            return false;
    return true;
}

static bool has_column(const char *path, const char *column, const double *wanted, size_t count)
{
    static double values[MOST_SPOTS];
    csv table = csv_read(path);
    const bool has_count = table.rows == count;
    for (size_t i = 0; has_count && i < count; i++)
        values[i] = csv_number(&table, i, column);
    csv_free(&table);
    return has_count && are_close(values, wanted, count);
}

static void test_jfanalyse(void)
{
    jfanalyse("simulate", "Frames=3", "Width=500", "Height=500", "--out", ".");
    const program_outcome outcome =
        jfanalyse("run", "frames.h5", "HotEnable=0", "BrightThreshold=200", "--out", ".");
    if (outcome.status != 0)
        testAbort("%s", outcome.errors);
    read_expected();
    testOk(has_column("frames.csv", "NumBrightSpots", expected.bright, FRAMES),
           "jfanalyse takes the setting, and writes the result");
    testOk(has_column("brightness.csv", "ratio", expected.ratios, expected.spots), "and the list");
}

static void check_results_file(void)
{
    static double ratios[MOST_SPOTS];
    jf_error error;
    const hid_t file = jf_h5_open(scratch_path("live.h5").text, &error);
    testOk(jf_h5_read_numbers(file, "/entry_1/brightness/ratio", ratios, MOST_SPOTS) ==
                   expected.spots &&
               are_close(ratios, expected.ratios, expected.spots),
           "the results file has the list");
    jf_h5_close(file);
}

static void check_written(void)
{
    writer_stop("HDF1");
    writer_stop("HDFSpots");
    const written counts = read_written_attribute("HDF1", "JFNumBrightSpots");
    const written ratios = read_written_data("HDFSpots");
    testOk(counts.count == FRAMES && are_close(counts.values, expected.bright, FRAMES),
           "each frame has the result as an attribute");
    testOk(ratios.count > 10 && are_close(ratios.values, expected.ratios, 10),
           "the list comes out at its address");
    free(counts.values);
    free(ratios.values);
}

static void test_ioc(ioc_kind kind)
{
    static double ratios[MOST_SPOTS];
    const size_t last_spots = expected.spots - expected.first_of_last_frame;
    ioc_start(kind, "");
    testOk(pv_get("Ana1:BrightThreshold_RBV") == 1000 && !pv_put("Ana1:BrightThreshold", "nan"),
           "the setting has its default, and refuses a bad value");
    pv_set("cam1:ReplayFile=%s Ana1:HeaderFile=%s HotEnable=0 BrightThreshold=%d ResultsFile=%s",
           scratch_path("frames.h5").text, scratch_path("frames.h5").text, THRESHOLD,
           scratch_path("live.h5").text);
    if (kind == PLUGIN_IOC) {
        pv_set("HDFSpots:NDArrayAddress=%zu", jf_lists_of(&jf_analyser_table).count + 1);
        writer_start("HDF1");
        writer_start("HDFSpots");
    }
    replay_frames(FRAMES);
    testOk(pv_get("Ana1:NumBrightSpots_RBV") == expected.bright[FRAMES - 1] &&
               pv_list("Ana1:BrightRatio_RBV", ratios, MOST_SPOTS) == last_spots &&
               are_close(ratios, expected.ratios + expected.first_of_last_frame, last_spots),
           "the PVs have the last frame's result and list");
    pv_set("Ana1:ResultsFile=");
    check_results_file();
    remove(scratch_path("live.h5").text);
    if (kind == PLUGIN_IOC)
        check_written();
    testOk(ioc_stop(), "the IOC exits cleanly");
}

MAIN(test_example_feature)
{
    testPlan(is_sanitized() ? 1 : 7 + with_plugin(6));
    if (is_sanitized()) {
        testSkip(1, "nothing can be preloaded ahead of a sanitizer");
        return testDone();
    }
    setenv("LD_PRELOAD", EXAMPLE_LIBRARY, true);
    enter_scratch_folder();
    make_records();
    test_jfanalyse();
    test_ioc(STANDALONE_IOC);
    if (have_ioc(PLUGIN_IOC))
        test_ioc(PLUGIN_IOC);
    return testDone();
}
