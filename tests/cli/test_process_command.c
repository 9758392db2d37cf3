/* jfanalyse process: its files and summary, several files, and what it refuses. */
#include <epicsUnitTest.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <testMain.h>
#include <unistd.h>

#include "base/algebra.h"
#include "io/json.h"
#include "model/gemmi.h"
#include "support/contents.h"
#include "support/files.h"
#include "support/jfanalyse.h"
#include "support/refl_columns.h"
#include "support/results.h"
#include "support/shot_file.h"

#define SMALL "Width=300", "Height=300", "Gaps=Disable", "DMin=2.3", "HotPixels=0"
#define TETRAGONAL "CellA=36", "CellB=36", "CellC=47"
#define SWEEP SMALL, "Frames=8", "ScanStep=1"
#define STILLS SMALL, "Mode=Serial", "HitFraction=1", "Mosaicity=0.3"
#define simulate(folder, ...) must_succeed(jfanalyse("simulate", __VA_ARGS__, "--out", folder))

static void must_succeed(program_outcome outcome)
{
    if (outcome.status != 0)
        testAbort("%s", outcome.errors);
}

static bool exists(const char *path)
{
    return access(path, F_OK) == 0;
}

static bool says(const program_outcome *outcome, const char *words)
{
    if (!strstr(outcome->output, words))
        testDiag("%s%s", outcome->output, outcome->errors);
    return outcome->status == 0 && strstr(outcome->output, words);
}

static unsigned long number_after(const program_outcome *outcome, const char *words)
{
    const char *found = strstr(outcome->output, words);
    return found ? strtoul(found + strlen(words), NULL, 10) : 0;
}

typedef struct crystals {
    size_t count;
    jf_basis axes[16];
} crystals;

static crystals read_crystals(const char *path)
{
    static const char *const names[] = {"real_space_a", "real_space_b", "real_space_c"};
    crystals all = {0};
    jf_json_file file;
    jf_error error;
    if (!jf_json_read(path, &file, &error))
        testAbort("%s", error.text);
    for (const jf_json *each; all.count < JF_COUNT(all.axes) &&
                              (each = jf_json_at(jf_json_get(file.root, "crystal"), all.count));
         all.count++)
        for (int i = 0; i < 3; i++) {
            double axis[3] = {0};
            jf_json_numbers(each, names[i], axis, 3, &error);
            all.axes[all.count].v[i] = jf_vec(axis[0], axis[1], axis[2]);
        }
    jf_json_free(&file);
    return all;
}

/* In Å, of any crystal's axes from the first's: as vectors, or only in length. */
static double widest_gap(const crystals *all, bool as_vectors)
{
    double gap = 0;
    for (size_t each = 1; each < all->count; each++)
        for (int i = 0; i < 3; i++) {
            const jf_vec3 own = all->axes[each].v[i], first = all->axes[0].v[i];
            gap = fmax(gap, as_vectors ? jf_length(jf_subtract(own, first))
                                       : fabs(jf_length(own) - jf_length(first)));
        }
    return gap;
}

static void test_sweep(void)
{
    must_succeed(jfanalyse("run", "one/frames.h5", "--frames", "0", "--out", "out"));
    const program_outcome outcome = jfanalyse("process", "one/frames.h5", "--out", "out");
    testOk(says(&outcome, "(tP)") && !outcome.errors[0] &&
               number_after(&outcome, " All ") == refl_rows("out") && refl_rows("out") > 300 &&
               exists("out/integrated.expt") && exists("out/unmerged.mtz") == jf_has_gemmi(),
           "a sweep needs no setting, and the summary counts its %zu reflections",
           refl_rows("out"));
    testOk(!exists("out/frames.csv") && !exists("out/results.h5") && !exists("out/crystals.stream"),
           "no frame's results are written, and an earlier command's are gone");
    const size_t rows = refl_rows("out");
    must_succeed(jfanalyse("process", "one/frames.h5", "ResultsFile=out/kept.h5", "--out", "out"));
    testOk(results_number("out/kept.h5", "frames/NumIntegrated", 7) > 0 && refl_rows("out") == rows,
           "ResultsFile asks for them, and changes no whole reflection");
}

/* Reflections that two sweeps record in the same place, under the same indices. */
static size_t count_repeats(const char *folder)
{
    const jf_number_list ids = refl_column(folder, "id"), hkl = refl_column(folder, "miller_index"),
                         places = refl_column(folder, "xyzcal.px");
    size_t repeats = 0;
    for (size_t i = 0; i < ids.count; i++)
        for (size_t j = 0; j < i; j++)
            repeats += ids.values[i] != ids.values[j] &&
                       jf_length(jf_vec(hkl.values[3 * i] - hkl.values[3 * j],
                                        hkl.values[3 * i + 1] - hkl.values[3 * j + 1],
                                        hkl.values[3 * i + 2] - hkl.values[3 * j + 2])) == 0 &&
                       hypot(places.values[3 * i] - places.values[3 * j],
                             places.values[3 * i + 1] - places.values[3 * j + 1]) < 1;
    free(ids.values), free(hkl.values), free(places.values);
    return repeats;
}

static void test_sweeps(void)
{
    simulate("two", SWEEP, TETRAGONAL, "ScanStart=4");
    simulate("three", SWEEP, TETRAGONAL, "ScanStart=70");
    simulate("other", SWEEP, "CellA=30", "CellB=41", "CellC=52");
    const program_outcome outcome = jfanalyse("process", "one/frames.h5", "two/frames.h5",
                                              "other/frames.h5", "three/frames.h5", "--out", "out");
    const crystals all = read_crystals("out/integrated.expt");
    testOk(all.count == 3 && widest_gap(&all, true) < 1,
           "%zu sweeps of a crystal have the same axes, within %.2f A", all.count,
           widest_gap(&all, true));
    testOk(count_repeats("out") > 100, "two that overlap give %zu reflections the same indices",
           count_repeats("out"));
    testOk(outcome.status == 1 &&
               strstr(outcome.errors,
                      "other/frames.h5: it is left out, since it does not have the cell of one/"),
           "a sweep of another cell is named");
    must_succeed(jfanalyse("process", "three/frames.h5", "two/frames.h5",
                           "ModelFile=one/model.expt", "--out", "out"));
    crystals modelled = read_crystals("out/integrated.expt");
    modelled.axes[modelled.count++] = read_crystals("one/model.expt").axes[0];
    testOk(modelled.count == 3 && widest_gap(&modelled, true) < 1,
           "a ModelFile gives them its axes, but not its scan");
}

/* Six frames of 1 degree, two stills, and eight of -0.5 degrees. */
static void test_changing_step(void)
{
    shot shots[16];
    for (int i = 0; i < 16; i++)
        shots[i] = i < 6   ? (shot){i, 1, 1}
                   : i < 8 ? (shot){20, 0, 1}
                           : (shot){50 - 0.5 * i, -0.5, 1};
    write_shots("steps.h5", shots, JF_COUNT(shots), "");
    const program_outcome outcome = jfanalyse("process", "steps.h5", "--out", "steps");
    const crystals all = read_crystals("steps/integrated.expt");
    const unsigned long first = number_after(&outcome, "steps.h5, frames 0 to 5:"),
                        last = number_after(&outcome, "steps.h5, frames 8 to 15:");
    testOk(first > 200 && last > 200 && refl_rows("steps") == first + last && all.count == 2 &&
               widest_gap(&all, true) < 1,
           "a file whose step changes gives each sweep, on the same axes: %lu and %lu reflections",
           first, last);
    testOk(outcome.status == 1 && strstr(outcome.errors, "frames 6 to 7: they are stills"),
           "stills between them are named");
    const program_outcome part = jfanalyse("process", "steps.h5", "--frames",
                                           "8:", "ResultsFile=steps/kept.h5", "--out", "steps");
    testOk(says(&part, "steps.h5: ") && 20 * refl_rows("steps") > 19 * last,
           "--frames takes one of them");
}

static void test_stills(void)
{
    simulate("few", STILLS, TETRAGONAL, "Frames=1", "Seed=2");
    simulate("odd", STILLS, "CellA=30", "CellB=41", "CellC=52", "Frames=1");
    const program_outcome outcome =
        jfanalyse("process", "odd/frames.h5", "stills/frames.h5", "few/frames.h5", "--out", "out");
    const crystals all = read_crystals("out/integrated.expt");
    testOk(says(&outcome, "5 indexed") && all.count == 5 && widest_gap(&all, false) < 1 &&
               strstr(outcome.errors, "another cell"),
           "the stills of three files get the cell and setting that most have: %zu crystals",
           all.count);
    testOk(exists("out/crystals.stream") && !exists("out/unmerged.mtz"),
           "a stream takes the MTZ file's place");
    must_succeed(jfanalyse("process", "stills/frames.h5", "--frames", "2:", "--out", "out"));
    char *stream = file_contents("out/crystals.stream", NULL);
    testOk(strstr(stream, "Event: //2\n") && strstr(stream, "Event: //3\n") &&
               !strstr(stream, "Event: //0\n"),
           "a still is named by its place in its file");
    free(stream);
    const program_outcome cut =
        jfanalyse("process", "stills/frames.h5", "ReflectionMemory=0.06", "--out", "out");
    testOk(cut.status == 1 && strstr(cut.errors, "ReflectionMemory") && refl_rows("out") > 0,
           "past ReflectionMemory it fails, but writes what it has");
}

static void test_weak_stills(void)
{
    simulate("weak", SMALL, "CellA=36", "CellB=44", "CellC=47", "CellBeta=104", "Centring=C",
             "Mode=Serial", "HitFraction=0.15", "Mosaicity=0.2", "Frames=130", "Intensity=150");
    const program_outcome alone =
        jfanalyse("run", "weak/frames.h5", "IndexMode=AnyCell", "--out", "weak_out");
    const program_outcome together = jfanalyse("process", "weak/frames.h5", "--out", "weak_out");
    testOk(says(&together, "(mC)") &&
               number_after(&together, "hits, ") > number_after(&alone, "Indexed:"),
           "weak stills gain from the cell of the others: %lu are indexed, and %lu without it",
           number_after(&together, "hits, "), number_after(&alone, "Indexed:"));
}

static void test_refusals(void)
{
    simulate("blank", SMALL, "Mode=Blank", "Frames=2");
    simulate("noise", SMALL, "Mode=Blank", "ExtraSpots=60", "Frames=1");
    check_failure(jfanalyse("process", "one/frames.h5", "stills/frames.h5", "--out", "out"), 1,
                  "process them apart");
    check_failure(jfanalyse("process", "one/frames.h5", "./one/frames.h5", "--out", "out"), 1,
                  "given twice");
    check_failure(jfanalyse("process", "one/frames.h5", "absent.h5", "--out", "out"), 1,
                  "absent.h5");
    check_failure(jfanalyse("process", "one/frames.h5", "HeaderFile=", "--out", "out"), 1,
                  "has no geometry");
    check_failure(jfanalyse("process", "one/frames.h5", "CellA=50", "--out", "out"), 1, "cell");
    check_failure(jfanalyse("process", "one/frames.h5", "IndexMode=Off", "--out", "out"), 1,
                  "no ModelFile");
    check_failure(jfanalyse("process", "stills/frames.h5", "RunMode=Rotation", "--out", "out"), 1,
                  "holds stills");
    check_failure(jfanalyse("process", "one/frames.h5", "--picture", "x.png", "--out", "out"), 2,
                  "--picture");
    testOk(refl_rows("out") > 0, "none of those touches the earlier results");
    check_failure(jfanalyse("process", "blank/frames.h5", "--out", "none"), 1,
                  "the frames are blank");
    check_failure(jfanalyse("process", "noise/frames.h5", "--out", "none"), 1,
                  "no lattice was found");
    scratch_file("none/unmerged.mtz", "theirs");
    check_failure(jfanalyse("process", "one/frames.h5", "--out", "none"), 1,
                  "jfanalyse did not write it");
}

/* A time stamp would change with the second. */
static void test_repeating(void)
{
    must_succeed(jfanalyse("process", "one/frames.h5", "CpuThreads=1", "--out", "first"));
    sleep(1);
    must_succeed(jfanalyse("process", "one/frames.h5", "CpuThreads=3", "--out", "again"));
    testOk(same_files("first/integrated.refl", "again/integrated.refl") &&
               same_files("first/integrated.expt", "again/integrated.expt"),
           "a later run with other threads writes the same bytes");
}

MAIN(test_process_command)
{
    testPlan(28);
    enter_scratch_folder();
    simulate("one", SWEEP, TETRAGONAL);
    simulate("stills", STILLS, TETRAGONAL, "Frames=4");
    test_sweep();
    test_repeating();
    test_sweeps();
    test_changing_step();
    test_stills();
    test_weak_stills();
    test_refusals();
    return testDone();
}
