/* Merging as a part of runs: its PVs and files, whatever befalls the run. */
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <testMain.h>
#include <unistd.h>

#include "io/disk.h"
#include "model/gemmi.h"
#include "support/beamline.h"
#include "support/files.h"
#include "support/fixtures/cluster_fixture.h"
#include "support/jfanalyse.h"
#include "support/scenes.h"

#define CRYSTAL                                                                                    \
    "Width=256 Height=256 Gaps=Disable Background=0.5 CellA=36 CellB=36 CellC=43 SpaceGroup=96 "   \
    "DMin=2.6 HotPixels=0 IntermittentPixels=0 "
#define SWEEP CRYSTAL "Frames=60 ScanStep=3 JumpFrame=46"
#define STILLS CRYSTAL "Mode=Serial HitFraction=1 Mosaicity=0.4 Frames=24"
#define QUIET "HotEnable=Disable RunTimeout=0 "
#define CELL "CellA=36 CellB=36 CellC=43 "
#define ROTATION QUIET "RunMode=Rotation MergeEnable=Enable"

enum { FRAMES = 60, SHOTS = 24, SHORT = 10, CHECKS = 28 };

static const char *const figures[][2] = {{"MergedResolution", "d_min"},
                                         {"MergedObservations", "n_obs"},
                                         {"MergedUniques", "n_unique"},
                                         {"Multiplicity", "multiplicity"},
                                         {"MergedIOverSigma", "i_over_sigma"},
                                         {"Rmeas", "r_meas"},
                                         {"Rpim", "r_pim"},
                                         {"CCHalf", "cc_half"}};

/* Drawing frames takes as long as analysing them, so each is drawn once. */
typedef struct sample {
    beamline *line;
    jf_frame frames[FRAMES];
    int count;
    test_path folder;
} sample;

static sample open_sample(const pipeline_fixture *bench, const char *simulation,
                          const char *settings)
{
    static int folders;
    sample own = {beamline_open(bench, simulation, settings),
                  .folder = scratch_path("folder%d", folders++)};
    mkdir(own.folder.text, 0700);
    analyser_set(&own.line->fixture, "ReflectionFolder=%s", own.folder.text);
    own.count = (int)jf_simulator_series(own.line->simulator).frames;
    for (int32_t i = 0; i < own.count; i++) {
        own.frames[i] = beamline_frame(own.line, i);
        own.frames[i].owner = NULL;
    }
    return own;
}

static void close_sample(sample *own)
{
    beamline_close(own->line);
    for (int i = 0; i < own->count; i++)
        frame_free(own->frames[i]);
}

static void send(const sample *own, int first, int end)
{
    for (int i = first; i < end; i++)
        beamline_send(own->line, own->frames[i]);
    jf_analyser_drain(own->line->fixture.analyser);
}

static void set_and_wait(const sample *own, const char *words)
{
    analyser_set(&own->line->fixture, "%s", words);
    beamline_await_run(own->line);
}

/* Returns the observations that are then merged. */
static double scan(const sample *own, int frames)
{
    analyser_set(&own->line->fixture, "RunArm=1");
    send(own, 0, frames);
    set_and_wait(own, "RunStop=1");
    return beamline_number(own->line, "MergedObservations");
}

static bool comes_above(beamline *line, const char *name, double least)
{
    for (const double deadline = jf_now() + 30; jf_now() < deadline; usleep(5000))
        if (beamline_number(line, name) > least)
            return true;
    return false;
}

static bool has_file(const sample *own, const char *name)
{
    return access(jf_path_in(own->folder.text, name).text, F_OK) == 0;
}

/* NaN if the file lacks it. */
static double summary_number(const char *folder, const char *key)
{
    char text[4096], quoted[64];
    jf_read_start(jf_path_in(folder, "summary.json").text, text, sizeof text - 1);
    text[sizeof text - 1] = '\0';
    snprintf(quoted, sizeof quoted, "\"%s\":", key);
    const char *found = strstr(text, quoted);
    return found ? strtod(found + strlen(quoted), NULL) : NAN;
}

static double written_observations(const sample *own, const char *folder)
{
    return summary_number(jf_path_in(own->folder.text, folder).text, "n_obs");
}

static bool has_status(beamline *line, const char *status, const char *words)
{
    return beamline_says(line, "MergeStatus", status) && beamline_says(line, "MergeMessage", words);
}

static bool shows_nothing(beamline *line)
{
    return isnan(beamline_number(line, "Completeness")) && isnan(beamline_number(line, "Rmeas")) &&
           beamline_says(line, "FoundSpaceGroup", "open") &&
           beamline_says(line, "DataEnough", "No") &&
           isnan(beamline_element(line, "MergeShellD", 0));
}

static bool is_close(const char *name, double one, double other)
{
    if (fabs(one / other - 1) < 0.005)
        return true;
    testDiag("%s is %g, not %g", name, one, other);
    return false;
}

static bool agrees_with_files(beamline *line, const char *folder)
{
    bool agrees = is_close("Completeness", beamline_number(line, "Completeness"),
                           100 * summary_number(folder, "completeness"));
    for (size_t i = 0; i < JF_COUNT(figures); i++)
        agrees &= is_close(figures[i][0], beamline_number(line, figures[i][0]),
                           summary_number(folder, figures[i][1]));
    return agrees;
}

static void test_growth(pipeline_fixture *bench, const sample *own)
{
    beamline *line = own->line;
    analyser_set(&line->fixture, "RunArm=1");
    send(own, 0, FRAMES / 2);
    const bool has_begun = comes_above(line, "Completeness", 0);
    const double early = beamline_number(line, "MergedObservations");
    check(bench,
          has_begun && beamline_says(line, "MergeState", "Merging") &&
              beamline_says(line, "DataEnough", "No"),
          "MergeEnable alone gives figures while the crystal turns: %.0f observations", early);
    send(own, FRAMES / 2, FRAMES);
    check(bench,
          comes_above(line, "MergedObservations", early) && beamline_says(line, "RunActive", "Yes"),
          "they are renewed");
    set_and_wait(own, "RunStop=1");
    check(bench,
          beamline_says(line, "FoundLaueGroup", "P 4/m m m") &&
              beamline_says(line, "DataEnough", "Yes") && beamline_says(line, "Status", "OK") &&
              beamline_says(line, "MergeState", "Done") && beamline_number(line, "MergeAge") == 0 &&
              beamline_number(line, "MergedFrames") == FRAMES,
          "the wait ends with the group, and with enough data");
    check(bench,
          beamline_element(line, "MergeTrendRotation", FRAMES - 1) == 180 &&
              fabs(beamline_element(line, "MergeTrendCompleteness", FRAMES - 1) -
                   beamline_number(line, "Completeness")) < 0.1 &&
              beamline_element(line, "MergeShellCCHalf", 0) > 0.9,
          "and with the curves and shells");
    check(bench,
          has_file(own, "run_0001/merged.mtz") && has_file(own, "run_0001/unmerged.mtz") &&
              agrees_with_files(line, jf_path_in(own->folder.text, "run_0001").text),
          "the merged files are beside the reflections");
    check(bench, agrees_with_files(line, "processed"),
          "the figures are jfanalyse process's, across a jump of the crystal");
}

static void test_new_settings(pipeline_fixture *bench, const sample *own, double all)
{
    beamline *line = own->line;
    check(bench, !analyser_try(&line->fixture, "SpaceGroup", "P 43 21 5"),
          "a space group that there is not is refused");
    analyser_set(&line->fixture, "GoalResolution=1.5");
    const bool is_no_at_once = beamline_says(line, "DataEnough", "No");
    beamline_await_run(line);
    check(bench,
          is_no_at_once && beamline_says(line, "DataEnough", "No") &&
              !has_file(own, "run_0001/remerged_1"),
          "a new goal is judged anew, and writes nothing");
    set_and_wait(own, "GoalResolution=0 MergeDMin=4");
    const double cut = beamline_number(line, "MergedObservations");
    check(bench,
          cut < all / 2 && beamline_says(line, "MergePath", "remerged_") &&
              written_observations(own, "run_0001") == all,
          "a new MergeDMin merges again, and leaves the run's files alone: %.0f observations", cut);
    set_and_wait(own, "MergeDMin=0 SpaceGroup=P6");
    check(bench, shows_nothing(line) && has_status(line, "NoAnswer", "P 6"),
          "a group that the cell cannot have gives a sentence, and no stale figure");
    analyser_try(&line->fixture, "SpaceGroup", "");
}

static void test_mishaps(pipeline_fixture *bench, const sample *own)
{
    beamline *line = own->line;
    analyser_set(&line->fixture, "RunArm=1");
    check(bench, shows_nothing(line), "a new run clears the last one's figures");
    send(own, 0, SHORT);
    const double all = scan(own, SHORT);
    check(bench,
          all > 0 && written_observations(own, "run_0002") == all &&
              written_observations(own, "run_0003") == all,
          "a run that RunArm cuts short has its own %.0f observations, and its files", all);
    analyser_set(&line->fixture, "RunArm=1 ScanStep=1");
    send(own, 0, 3);
    analyser_set(&line->fixture, "ScanStep=3");
    send(own, 0, SHORT);
    set_and_wait(own, "RunStop=1");
    check(bench, beamline_number(line, "MergedObservations") == all,
          "a false start leaves nothing");
    analyser_set(&line->fixture, "MergeMemory=0.01");
    scan(own, SHORT);
    check(bench,
          has_status(line, "LeftOut", "0.01 MB") && beamline_number(line, "RunAnalysed") == SHORT &&
              beamline_number(line, "ReflectionFrames") == SHORT &&
              has_file(own, "run_0005/unmerged.mtz"),
          "a merge that lacks memory says so, and costs no frame and no reflection");
    analyser_set(&line->fixture, "MergeMemory=1000");
}

static void test_accumulation(pipeline_fixture *bench, const sample *own)
{
    beamline *line = own->line;
    analyser_set(&line->fixture, "MergeReset=1 MergeAccumulate=Yes MergeDMin=3");
    const double once = scan(own, SHORT), twice = scan(own, SHORT);
    check(bench, twice > 1.95 * once && beamline_number(line, "MergedRuns") == 2,
          "with MergeAccumulate a second sweep takes %.0f observations to %.0f", once, twice);
    sample other =
        open_sample(bench, SWEEP " CellA=41 CellB=41 CellC=33 Seed=2 Frames=10 JumpFrame=0", "");
    beamline *others = other.line;
    other.line = line;
    check(bench, scan(&other, SHORT) == twice && has_status(line, "LeftOut", "is left out"),
          "a sweep of another crystal is left out, with a sentence");
    analyser_set(&line->fixture, "MergeReset=1");
    check(bench,
          shows_nothing(line) && scan(&other, SHORT) > 0 &&
              beamline_number(line, "MergedRuns") == 1,
          "MergeReset starts afresh");
    other.line = others;
    close_sample(&other);
}

static void test_sweeps(pipeline_fixture *bench)
{
    sample own = open_sample(bench, SWEEP, "HeaderFile=sweep/frames.h5 " ROTATION);
    test_growth(bench, &own);
    test_new_settings(bench, &own, beamline_number(own.line, "MergedObservations"));
    test_mishaps(bench, &own);
    test_accumulation(bench, &own);
    analyser_set(&own.line->fixture, "MergeAccumulate=No RunArm=1");
    send(&own, 0, SHORT);
    close_sample(&own);
    check(bench, has_file(&own, "run_0010/merged.mtz"),
          "a run that is active at the exit has its files");
}

static bool has_words(const sample *own, const char *name, const char *words)
{
    char text[1 << 13] = "";
    jf_read_start(jf_path_in(own->folder.text, name).text, text, sizeof text - 1);
    return strstr(text, words) != NULL;
}

/* The geometry comes from PVs, and the crystal diffracts into the corners. */
static void test_corners(pipeline_fixture *bench)
{
    sample own = open_sample(bench, CRYSTAL "Frames=40 ScanStep=3 Distance=36 DMin=2.4", ROTATION);
    beamline *line = own.line;
    scan(&own, own.count);
    check(bench,
          beamline_number(line, "Completeness") < 95 && beamline_says(line, "DataEnough", "Yes") &&
              beamline_says(line, "StrategyStatus", "Enough"),
          "the goals stop at the detector's edge, though no file gave its size");
    check(bench, has_words(&own, "run_0001/integrated.expt", "\"image_size\": [256, 256]"),
          "and the run's files have that size");
    set_and_wait(&own, "SpaceGroup=P41 GoalMultiplicity=2 GoalCompleteness=90");
    check(bench, has_status(line, "Doubted", "less") && beamline_says(line, "DataEnough", "Yes"),
          "data can be enough in a subgroup");
    analyser_set(&line->fixture, "RunArm=1");
    send(&own, 0, SHORT);
    rename(own.folder.text, scratch_path("moved%d", bench->config.engine.backend).text);
    set_and_wait(&own, "RunStop=1");
    check(bench, has_status(line, "Failed", "no folder"), "a folder that vanishes is a failure");
    close_sample(&own);
}

static void test_blank_frames(pipeline_fixture *bench)
{
    beamline *line = beamline_run(bench, CRYSTAL "Mode=Blank Frames=4", QUIET "MergeEnable=Enable");
    beamline_await_run(line);
    check(bench, shows_nothing(line) && has_status(line, "NoAnswer", "no lattice was found"),
          "blank frames give no figure, and the reason");
    beamline_close(line);
}

static void scan_gathered(const sample *own)
{
    const jf_model *model = &jf_simulator_header(own->line->simulator)->model;
    const jf_typed_geometry typed = jf_geometry_to_typed(&model->geometry);
    char words[JF_TEXT_SIZE];
    snprintf(words, sizeof words, "BeamX=%.9g BeamY=%.9g Distance=%.9g Wavelength=%g", typed.beam_x,
             typed.beam_y, typed.distance, typed.wavelength);
    for (int i = 0; i < 3; i++)
        member_set(i, words);
    member_set(0, "GatherWorkers=W0:,W1:,W2: GatherWait=0.1 RunFrames=24");
    member_comes_to(0, "GatherWorkersUp", 3);
    member_set(0, "MergeEnable=Enable RunArm=1");
    for (int i = 0; i < SHOTS; i++)
        member_send(i % 3, own->frames[i], i, 1000 + i);
    member_comes_to(0, "RunAnalysed", SHOTS);
    member_comes_to(0, "RunBusy", 0);
}

static bool is_gathered_alike(const sample *own, const char *name)
{
    return is_close(name, member_number(0, name), beamline_number(own->line, name));
}

static void test_gathering(pipeline_fixture *bench, const sample *own)
{
    cluster_open(bench, QUIET CELL);
    scan_gathered(own);
    bool is_alike = is_gathered_alike(own, "CompletenessOn");
    for (size_t i = 0; i < JF_COUNT(figures); i++)
        is_alike &= is_gathered_alike(own, figures[i][0]);
    check(bench, is_alike, "three workers' stills merge as one IOC's do: %.0f observations",
          member_number(0, "MergedObservations"));
    member_set(0, "RunMode=Rotation RunArm=1");
    check(bench, member_comes_to_say(0, "MergeMessage", "gathered rotation cannot be merged"),
          "a gathered rotation says at once that it cannot be merged");
    cluster_close();
}

static void test_stills(pipeline_fixture *bench)
{
    sample own = open_sample(bench, STILLS, QUIET CELL "MergeEnable=Enable ReflectionMemory=0.05");
    beamline *line = own.line;
    for (int i = 0; i < SHOTS; i++)
        own.frames[i].has_split = true, own.frames[i].split = i % 4 == 0;
    const double all = scan(&own, SHOTS);
    check(bench,
          beamline_says(line, "ReflectionStatus", "Full") &&
              beamline_number(line, "MergedFrames") > 0.9 * SHOTS &&
              written_observations(&own, "run_0001") == all,
          "stills are merged past ReflectionMemory: %.0f observations", all);
    check(bench,
          beamline_number(line, "MultiplicityOff") > beamline_number(line, "MultiplicityOn") &&
              has_file(&own, "run_0001/merged_on.mtz"),
          "and each state has its own figures and file");
    test_gathering(bench, &own);
    sample other = open_sample(bench, STILLS " CellA=41 CellB=41 CellC=33 Frames=14", "");
    beamline *others = other.line;
    other.line = line;
    analyser_set(&line->fixture, "MergeAccumulate=Yes CellA=41 CellB=41 CellC=33");
    scan(&other, other.count);
    check(bench, has_status(line, "LeftOut", "crystals are left out"),
          "another sample's stills are not left out in silence");
    other.line = others;
    close_sample(&other);
    close_sample(&own);
}

MAIN(test_live_merging)
{
    static pipeline_test *const tests[] = {test_sweeps, test_corners, test_blank_frames,
                                           test_stills};
    testPlan(jf_has_gemmi() ? on_backends(CHECKS) : 1);
    if (!jf_has_gemmi()) {
        testSkip(1, "this build has no gemmi");
        return testDone();
    }
    alarm(300);
    enter_scratch_folder();
    require_jfanalyse("simulate " SWEEP " --out sweep");
    require_jfanalyse("process sweep/frames.h5 HotEnable=Disable --out processed");
    on_each_backend(tests, JF_COUNT(tests));
    return testDone();
}
