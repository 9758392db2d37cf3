/* jfanalyse merge, and the end of jfanalyse process: their files, their folder and their refusals.
 */
#include <epicsUnitTest.h>
#include <stdlib.h>
#include <string.h>
#include <testMain.h>
#include <unistd.h>

#include "support/contents.h"
#include "support/files.h"
#include "support/h5_files.h"
#include "support/jfanalyse.h"
#include "support/merging/merged_files.h"
#include "support/merging/mtz_rows.h"

#define SUMMARY "out/summary.json"
#define SMALL "Width=300", "Height=300", "Gaps=Disable", "DMin=2.3", "HotPixels=0"
#define CELL "CellA=45", "CellB=45", "CellC=58", "Centring=I"

enum { CHECKS = 43 };

static const jf_unit_cell cell = {40, 40, 52, 90, 90, 90};

static program_outcome must_succeed(program_outcome outcome)
{
    if (outcome.status != 0)
        testAbort("%s", outcome.errors);
    return outcome;
}

static bool exists(const char *path)
{
    return access(path, F_OK) == 0;
}

static sweep_plan plan_of(uint64_t seed)
{
    sweep_plan plan = usual_sweep_plan("P 41 21 2", cell, 1);
    plan.seed = seed, plan.d_min = 2.8, plan.anomalous = 0.2;
    return plan;
}

/* With no more than `most` rows. */
static void write_sweeps(const char *name, sweep_plan plan, size_t most)
{
    sweep_rows made = make_sweep_rows(&plan);
    jf_mtz mtz = mtz_of_sweeps(&made);
    mtz.row_count = JF_MIN(mtz.row_count, most);
    write_mtz(name, &mtz);
    jf_mtz_free(&mtz);
    free_sweep_rows(&made);
}

static void check_merged_mtz(void)
{
    const sweep_plan plan = plan_of(1);
    sweep_rows made = make_sweep_rows(&plan);
    jf_mtz mtz = read_merged("out/merged.mtz");
    double misplaced = 0, agreement = 0, ours = 0, truth = 0, latest = -INFINITY;
    for (const merged_row *row = merged_rows(&mtz); row < merged_rows(&mtz) + mtz.row_count;
         row++) {
        int32_t hkl[3] = {(int32_t)row->hkl[0], (int32_t)row->hkl[1], (int32_t)row->hkl[2]};
        const double order = (hkl[0] * 100 + hkl[1]) * 100 + hkl[2];
        const double plus = true_intensity(&made, hkl);
        const double minus = true_intensity(&made, (int32_t[]){-hkl[0], -hkl[1], -hkl[2]});
        const double seen = row->plus - row->minus;
        misplaced += jf_to_asymmetric_unit(made.group, hkl) != 1 || order <= latest;
        latest = order;
        if (!isnan(seen))
            agreement += seen * (plus - minus), ours += seen * seen,
                truth += jf_square(plus - minus);
    }
    testOk(misplaced == 0 && (double)mtz.row_count == json_number(SUMMARY, "n_unique"),
           "merged.mtz has its %zu reflections sorted, in the asymmetric unit", mtz.row_count);
    testOk(agreement / sqrt(ours * truth) > 0.8, "I(+) less I(-) follows the truth at %.3f",
           agreement / sqrt(ours * truth));
    jf_mtz_free(&mtz);
    free_sweep_rows(&made);
}

static void check_tables(void)
{
    csv shells = csv_read("out/merge_shells.csv"), frames = csv_read("out/merge_frames.csv");
    double in_shells = 0;
    for (size_t i = 0; i < shells.rows; i++)
        in_shells += csv_number(&shells, i, "n_obs");
    testOk(shells.columns == 13 && in_shells == json_number(SUMMARY, "n_obs") &&
               fabs(csv_number(&shells, 0, "cc_half") - json_number(SUMMARY, "shells/0/cc_half")) <
                   1e-5,
           "the shells add up to the summary's %.0f observations", in_shells);
    const size_t last = frames.rows - 1;
    testOk(csv_number(&frames, last, "sweep") == 1 && csv_number(&frames, 0, "frame") == 0 &&
               fabs(csv_number(&frames, last, "completeness") -
                    json_number(SUMMARY, "completeness")) < 0.002,
           "the table by frame ends at the summary's completeness");
    csv_free(&shells), csv_free(&frames);
}

static void test_sweeps(void)
{
    const program_outcome outcome =
        must_succeed(jfanalyse("merge", "a.mtz", "b.mtz", "--out", "out"));
    testOk(!outcome.errors[0] && strstr(outcome.output, "Inner shell") &&
               strstr(outcome.output, "Space group: P 41 21 2") &&
               strstr(outcome.output, "P 43 21 2"),
           "two files need no setting, and the summary names the group and its other hand");
    testOk(strcmp(json_text(SUMMARY, "laue_group").text, "P 4/m m m") == 0 &&
               fabs(json_number(SUMMARY, "unit_cell/2") - cell.c) < 0.5 &&
               json_number(SUMMARY, "completeness") > 0.95 &&
               json_number(SUMMARY, "completeness") <= 1 &&
               json_number(SUMMARY, "cc_half") > 0.98 &&
               json_number(SUMMARY, "strategy/range") >= 0,
           "summary.json has the figures");
    check_merged_mtz();
    check_tables();
    must_succeed(jfanalyse("merge", "a.mtz", "b.mtz", "CpuThreads=3", "--out", "again"));
    testOk(same_files("out/merged.mtz", "again/merged.mtz") &&
               same_files(SUMMARY, "again/summary.json"),
           "other threads write the same bytes");
}

static void test_settings(void)
{
    const program_outcome outcome = must_succeed(jfanalyse(
        "merge", "a.mtz", "spacegroup=p43212", "MergeDMin=3.5", "BeamX=3", "--out", "out"));
    testOk(strcmp(json_text(SUMMARY, "space_group").text, "P 43 21 2") == 0 &&
               fabs(json_number(SUMMARY, "d_min") - 3.5) < 0.02,
           "SpaceGroup and MergeDMin are used");
    testOk(is_one_line(outcome.errors) && strstr(outcome.errors, "BeamX has no effect"),
           "a setting that cannot apply is warned of");
    check_failure(jfanalyse("merge", "a.mtz", "SpaceGroup=Q9", "--out", "out"), 1, "SpaceGroup");
    check_failure(jfanalyse("merge", "a.mtz", "SpaceGroup=P6", "--out", "out"), 1, "P 6");
    check_failure(jfanalyse("merge", "a.mtz", "MergeDMin=90", "--out", "out"), 1, "MergeDMin");
    check_failure(jfanalyse("merge", "a.mtz", "--frames", "0:9", "--out", "out"), 2, "--frames");
}

static void test_refusals(void)
{
    sweep_plan other = plan_of(3);
    size_t bytes;
    char *whole = file_contents("a.mtz", &bytes);
    write_contents("copy.mtz", whole, bytes);
    write_contents("cut.mtz", whole, bytes / 2);
    free(whole);
    write_sweeps("few.mtz", other, 3);
    other.structure_seed++;
    write_sweeps("stranger.mtz", other, SIZE_MAX);
    other.cell.c *= 1.3;
    write_sweeps("longer.mtz", other, SIZE_MAX);
    scratch_file("empty.mtz", "");
    scratch_file("notes.txt", "h k l\n");
    scratch_file("x.stream", "CrystFEL stream format 2.3\n");
    scratch_file("mac.stream", "CrystFEL stream format 2.3\r");
    static const char *const cases[][3] = {{"few.mtz", "CpuThreads=1", "too few"},
                                           {"cut.mtz", "CpuThreads=1", "cut short"},
                                           {"out/merged.mtz", "CpuThreads=1", "already merged"},
                                           {"empty.mtz", "CpuThreads=1", "is empty"},
                                           {"notes.txt", "CpuThreads=1", "not an MTZ file"},
                                           {"a.mtz", "absent.mtz", "absent.mtz"},
                                           {"a.mtz", "./a.mtz", "given twice"},
                                           {"a.mtz", "copy.mtz", "is a copy of"},
                                           {"x.stream", "a.mtz", "merge them apart"},
                                           {"x.stream", "CpuThreads=1", "cut off"},
                                           {"mac.stream", "CpuThreads=1", "carriage return"},
                                           {"a.mtz", "longer.mtz", "crystal"},
                                           {"a.mtz", "stranger.mtz", "crystal"}};
    for (size_t i = 0; i < JF_COUNT(cases); i++)
        check_failure(jfanalyse("merge", cases[i][0], cases[i][1], "--out", "out"), 1, cases[i][2]);
    testOk(fabs(json_number(SUMMARY, "d_min") - 3.5) < 0.02,
           "none of those touches earlier results");
}

static bool agree(const char *one, const char *other, double tolerance)
{
    static const char *const keys[] = {"n_obs", "n_unique", "d_min", "r_meas", "i_over_sigma"};
    bool is_same =
        strcmp(json_text(one, "space_group").text, json_text(other, "space_group").text) == 0;
    for (size_t i = 0; i < JF_COUNT(keys); i++)
        is_same &= fabs(json_number(one, keys[i]) / json_number(other, keys[i]) - 1) < tolerance;
    return is_same;
}

static void test_process(void)
{
    must_succeed(jfanalyse("simulate", SMALL, CELL, "Frames=40", "ScanStep=1.5", "--out", "sweep"));
    must_succeed(jfanalyse("process", "sweep/frames.h5", "--out", "done"));
    must_succeed(jfanalyse("merge", "done/unmerged.mtz", "--out", "again"));
    testOk(agree("done/summary.json", "again/summary.json", 0.002),
           "process gives what merge makes of its unmerged.mtz");
    must_succeed(jfanalyse("merge", "done/unmerged.mtz", "MergeDMin=4", "--out", "done"));
    testOk(json_number("done/summary.json", "d_min") >= 4 && exists("done/unmerged.mtz") &&
               exists("done/integrated.refl"),
           "merge replaces only the merged files of that folder");
    program_outcome outcome = jfanalyse("process", "sweep/frames.h5", "--frames", "0:6",
                                        "MergeEnable=Disable", "--out", "done");
    testOk(outcome.status == 0 && !outcome.errors[0] && !exists("done/merged.mtz") &&
               !exists("done/summary.json") && !exists("done/earlier_0001"),
           "they all stay known as ours, and none stays beside newer reflections");
    outcome = jfanalyse("process", "sweep/frames.h5", "--frames", "0:9", "MergeMemory=0.01",
                        "--out", "done");
    testOk(outcome.status == 0 && strstr(outcome.output, "Not merged:  the reflections") &&
               exists("done/unmerged.mtz") && !exists("done/merged.mtz"),
           "a merge that fails, and was not asked for, only says why");
    must_succeed(jfanalyse("run", "sweep/frames.h5", "--frames", "0:9", "MergeEnable=Enable",
                           "--out", "ran"));
    testOk(json_number("ran/run_0001/summary.json", "n_obs") > 0,
           "run merges too, if it is asked to");
    scratch_file("done/merged.mtz", "theirs");
    outcome = jfanalyse("process", "sweep/frames.h5", "--frames", "0:15", "--out", "done");
    testOk(outcome.status == 0 && strstr(outcome.errors, "merged.mtz exists") &&
               exists("done/unmerged.mtz") && !exists("done/summary.json"),
           "a merged.mtz of the user's is kept, and costs process only its merged files");
    check_failure(jfanalyse("merge", "done/unmerged.mtz", "--out", "done"), 1, "did not write it");
    outcome = jfanalyse("process", "sweep/frames.h5", "--frames", "0:6", "SpaceGroup=P6", "--out",
                        "wrong");
    testOk(outcome.status == 1 && strstr(outcome.errors, "no merged files") &&
               exists("wrong/unmerged.mtz"),
           "a merge that was asked for and fails is a failure, which costs no other file");
    check_failure(jfanalyse("process", "sweep/frames.h5", "SpaceGroup=Q9", "--out", "none"), 1,
                  "Q9");
    testOk(!exists("none"), "before any frame is read");
}

static void test_stills(void)
{
    static const int32_t laser[24] = {1, 0, 1, 1, 0, 0, 1, 0, 1, 1, 0, 1, 1, 1, 0, 1};
    must_succeed(jfanalyse("simulate", SMALL, CELL, "Mode=Serial", "Frames=24", "HitFraction=1",
                           "Mosaicity=0.3", "--out", "chip"));
    jf_h5_writer file = h5_edit_file("chip/frames.h5");
    jf_h5_close(h5_add_array(
        &file, &(h5_array){"/attributes/Laser", H5T_STD_I32LE, 1, .shape = {24}}, laser));
    h5_end_file(&file);
    must_succeed(jfanalyse("process", "chip/frames.h5", CELL, "SerialSplitAttribute=Laser",
                           "MergeDMin=3", "--out", "stills"));
    csv crystals = csv_read("stills/merge_crystals.csv");
    const char *summary = "stills/summary.json";
    testOk(exists("stills/merged_on.mtz") && exists("stills/merged_off.mtz") &&
               json_number(summary, "states/on/n_obs") > 0 &&
               json_number(summary, "states/off/n_obs") > 0 &&
               (double)crystals.rows == json_number(summary, "n_crystals"),
           "%zu stills are merged, and each state apart", crystals.rows);
    csv_free(&crystals);
    must_succeed(jfanalyse("merge", "stills/crystals.stream", "MergeDMin=3", "--out", "again"));
    testOk(agree(summary, "again/summary.json", 0.02) && exists("again/merged_on.mtz") &&
               !exists("again/merge_frames.csv"),
           "their stream gives the same, in place of a sweep's files");

    size_t bytes;
    char *whole = file_contents("stills/crystals.stream", &bytes);
    write_contents("cut.stream", whole, bytes * 3 / 4);
    write_contents("stub.stream", whole, (size_t)(strstr(whole, "End of reflections") - whole));
    free(whole);
    check_failure(jfanalyse("merge", "cut.stream", "--out", "cut"), 1, "cut");
    testOk(json_number("cut/summary.json", "n_crystals") > 10, "its whole crystals are merged");
    check_failure(jfanalyse("merge", "stub.stream", "--out", "cut"), 1, "stub.stream: ");
    check_failure(jfanalyse("merge", "x.stream", "--out", "cut"), 1, "no crystal");
}

MAIN(test_merge_command)
{
    testPlan(CHECKS);
    if (!jf_has_gemmi()) {
        testSkip(CHECKS, "this build has no gemmi");
        return testDone();
    }
    enter_scratch_folder();
    write_sweeps("a.mtz", plan_of(1), SIZE_MAX);
    write_sweeps("b.mtz", plan_of(2), SIZE_MAX);
    test_sweeps();
    test_settings();
    test_refusals();
    test_process();
    test_stills();
    return testDone();
}
