/* Whole reflections as a part of runs: their lists, files and status, whatever befalls the run. */
#include <stdatomic.h>
#include <string.h>
#include <sys/stat.h>
#include <testMain.h>
#include <unistd.h>

#include "features/runs/whole_reflections.h"
#include "io/disk.h"
#include "support/beamline.h"
#include "support/files.h"
#include "support/fixtures/cluster_fixture.h"
#include "support/refl_columns.h"
#include "support/scenes.h"

#define SMALL "Width=256 Height=256 CellA=31 CellB=36 CellC=43 DMin=2.5 HotPixels=0 "
#define SWEEP SMALL "Frames=12 ScanStep=1"
#define STILLS SMALL "Mode=Serial HitFraction=1 Mosaicity=0.3 Frames=4"
#define INTEGRATED "HotEnable=Disable IntegrateEnable=Enable RunTimeout=0 "
#define INDEXED INTEGRATED "IndexMode=KnownCell CellA=31 CellB=36 CellC=43 "
#define ROTATION INDEXED "RunMode=Rotation"

enum { MOST_RUNS = 8 };

/* Of one run since it last began. */
typedef struct heard_run {
    atomic_size_t rows;
    int lasts, faults;
} heard_run;

static struct {
    pthread_mutex_t gate; /* hold it to keep the runs from finishing */
    heard_run runs[MOST_RUNS];
} heard = {.gate = PTHREAD_MUTEX_INITIALIZER};

static void take_list(void *context, const jf_reflection_list *list)
{
    heard_run *run = &heard.runs[list->run];
    (void)context;
    pthread_mutex_lock(&heard.gate);
    run->faults += (list->first != run->rows && list->first != 0) || run->lasts > 0;
    for (size_t i = 0; i < list->count; i++)
        run->faults += list->rows[i].crystal != list->rows[0].crystal || !(list->rows[i].d > 0);
    run->rows = list->first + list->count;
    run->lasts += list->is_last;
    pthread_mutex_unlock(&heard.gate);
}

static beamline *open_line(const pipeline_fixture *bench, const char *simulation,
                           const char *settings)
{
    static int folders;
    const test_path folder = scratch_path("folder%d", folders++);
    beamline *line = beamline_open(bench, simulation, settings);
    jf_error error;
    memset(heard.runs, 0, sizeof heard.runs);
    require(jf_listen_for_reflections(line->fixture.analyser,
                                      (jf_reflection_listener){&heard, .take_list = take_list},
                                      &error),
            &error);
    mkdir(folder.text, 0700);
    analyser_set(&line->fixture, "ReflectionFolder=%s", folder.text);
    return line;
}

static test_path run_folder(beamline *line, int number)
{
    test_path folder, path;
    jf_error error;
    require(jf_analyser_get(line->fixture.analyser, "ReflectionFolder", folder.text, &error),
            &error);
    snprintf(path.text, sizeof path.text, "%.400s/run_%04d", folder.text, number);
    return path;
}

static size_t scan(beamline *line)
{
    beamline_scan(line, 0, round_random(0));
    beamline_await_run(line);
    return (size_t)beamline_number(line, "WholeReflections");
}

static bool was_heard(int run, size_t rows)
{
    const heard_run *own = &heard.runs[run];
    return rows > 0 && own->rows == rows && own->lasts == 1 && own->faults == 0;
}

static bool has_status(beamline *line, const char *status, const char *words)
{
    return beamline_says(line, "ReflectionStatus", status) &&
           beamline_says(line, "ReflectionMessage", words) &&
           beamline_says(line, "StatusMessage", words);
}

static void test_false_start(pipeline_fixture *bench, beamline *line, size_t rows)
{
    analyser_set(&line->fixture, "RunArm=1 ScanStep=3");
    for (int32_t i = 0; i < 3; i++)
        beamline_send(line, beamline_frame(line, i));
    jf_analyser_drain(line->fixture.analyser);
    analyser_set(&line->fixture, "ScanStep=1");
    beamline_play(line, 0, round_random(0));
    analyser_set(&line->fixture, "RunStop=1");
    beamline_await_run(line);
    check(bench,
          beamline_number(line, "RunStray") == 3 && was_heard(2, rows) &&
              beamline_number(line, "ReflectionFramesLost") == 0 &&
              refl_rows(run_folder(line, 3).text) == rows &&
              access(run_folder(line, 4).text, F_OK) != 0,
          "a false start leaves nothing, and costs the sweep no frame: %.0f reflections",
          beamline_number(line, "WholeReflections"));
}

static void test_two_steps(pipeline_fixture *bench, beamline *line, size_t rows)
{
    analyser_set(&line->fixture, "RunArm=1");
    beamline_play(line, 0, round_random(0));
    jf_analyser_drain(line->fixture.analyser);
    analyser_set(&line->fixture, "ScanStep=3");
    const jf_frame blank = flat_frame(JF_UINT16, 256, 256, 1);
    beamline_send(line, blank);
    analyser_set(&line->fixture, "RunStop=1");
    beamline_await_run(line);
    frame_free(blank);
    check(bench,
          beamline_number(line, "RunStray") == 12 && refl_rows(run_folder(line, 4).text) == rows &&
              heard.runs[3].lasts == 1,
          "a sweep keeps its files when the run starts again with another step");
}

static void test_sweep(pipeline_fixture *bench)
{
    beamline *line = open_line(bench, SWEEP, ROTATION);
    mkdir(run_folder(line, 1).text, 0700);
    const size_t rows = scan(line);
    check(bench,
          rows > 300 && was_heard(1, rows) && beamline_says(line, "Status", "OK") &&
              beamline_number(line, "ReflectionFrames") == 12,
          "a sweep's %zu whole reflections are all listed, once", rows);
    check(bench,
          refl_rows(run_folder(line, 2).text) == rows && rmdir(run_folder(line, 1).text) == 0 &&
              beamline_says(line, "ReflectionPath", "run_0002") &&
              beamline_says(line, "ReflectionState", "Done"),
          "when the wait ends they are in a new folder, and the user's is left alone");
    mkdir(run_folder(line, 1).text, 0700);
    test_false_start(bench, line, rows);
    test_two_steps(bench, line, rows);
    beamline_close(line);
}

static void test_early_lists(pipeline_fixture *bench)
{
    beamline *line = open_line(bench, SWEEP " Frames=40", ROTATION);
    analyser_set(&line->fixture, "RunArm=1");
    beamline_play(line, 0, round_random(0));
    for (const double deadline = jf_now() + 30; heard.runs[1].rows == 0 && jf_now() < deadline;)
        usleep(1000);
    check(bench,
          heard.runs[1].rows > 0 && beamline_says(line, "RunActive", "Yes") &&
              beamline_says(line, "ReflectionState", "Integrating"),
          "a sweep's first reflections leave while its run goes on");
    beamline_close(line);
}

static void test_rearming(pipeline_fixture *bench)
{
    beamline *line = open_line(bench, STILLS, INDEXED);
    pthread_mutex_lock(&heard.gate);
    for (int run = 1; run <= 4; run++) {
        analyser_set(&line->fixture, "RunArm=1");
        beamline_play(line, 0, round_random(0));
        jf_analyser_drain(line->fixture.analyser);
    }
    analyser_set(&line->fixture, "RunStop=1");
    check(
        bench,
        beamline_says(line, "RunActive", "No") && beamline_says(line, "RunBusy", "Yes") &&
            beamline_number(line, "NumAnalysed") == 16 &&
            has_status(line, "Failed", "still being finished"),
        "frames and runs go on while a listener is stuck; the fourth run says that it has no room");
    pthread_mutex_unlock(&heard.gate);
    beamline_await_run(line);
    const size_t rows = heard.runs[1].rows;
    bool are_whole = heard.runs[4].lasts == 0;
    for (int run = 1; run <= 3; run++)
        are_whole &= was_heard(run, rows) && refl_rows(run_folder(line, run).text) == rows;
    check(bench, are_whole, "three runs that RunArm cut short each keep their %zu reflections",
          rows);

    analyser_set(&line->fixture, "ClearStatus=1 ReflectionMemory=%g", 60e-6 * (double)rows);
    const size_t cut = scan(line);
    check(bench,
          cut > 0 && cut < rows && has_status(line, "Full", "ReflectionMemory") &&
              beamline_number(line, "RunAnalysed") == 4 &&
              refl_rows(run_folder(line, 4).text) == cut,
          "past ReflectionMemory the frames go on, and the first %zu are written", cut);

    const test_path last = run_folder(line, 5);
    analyser_set(&line->fixture, "ReflectionMemory=2000 RunArm=1");
    beamline_play(line, 0, round_random(0));
    jf_analyser_drain(line->fixture.analyser);
    beamline_close(line);
    check(bench, refl_rows(last.text) == rows, "a run that is active at the exit has its files");
}

static void test_stills_with_step(pipeline_fixture *bench)
{
    beamline *line = open_line(bench, STILLS, INDEXED "ScanStep=0.1");
    const size_t rows = scan(line);
    check(bench,
          was_heard(1, rows) && beamline_number(line, "ReflectionCrystals") >= 4 &&
              access(jf_path_in(run_folder(line, 1).text, "crystals.stream").text, F_OK) == 0,
          "a Serial run's frames are stills, even if the scan has a step");
    beamline_close(line);
}

static void test_folder(pipeline_fixture *bench)
{
    const test_path gone = scratch_path("gone");
    beamline *line = open_line(bench, STILLS, INDEXED);
    check(bench,
          !analyser_try(&line->fixture, "ReflectionFolder", gone.text) &&
              !analyser_try(&line->fixture, "ReflectionFolder", scratch_file("plain", "").text) &&
              strstr(line->fixture.error.text, "Not a directory"),
          "a folder that is absent, or a file, is refused");
    mkdir(gone.text, 0700);
    analyser_set(&line->fixture, "ReflectionFolder=%s", gone.text);
    const bool is_gone = rmdir(gone.text) == 0;
    const size_t rows = scan(line);
    check(bench,
          is_gone && was_heard(1, rows) && has_status(line, "Failed", "nothing can be written"),
          "one that has since gone is an error, and costs no list");
    beamline_close(line);
}

static void test_no_lattice(pipeline_fixture *bench)
{
    beamline *line =
        open_line(bench, SWEEP " Mode=Blank", INTEGRATED "RunMode=Rotation ScanStep=1");
    analyser_set(&line->fixture, "RunArm=1");
    beamline_send(line, beamline_frame(line, 0));
    jf_analyser_drain(line->fixture.analyser);
    check(bench, has_status(line, "NoLattice", "set IndexMode"),
          "settings that give no lattice are named at the first frame");
    analyser_set(&line->fixture, ROTATION);
    check(bench,
          scan(line) == 0 && has_status(line, "NoLattice", "no lattice was found") &&
              beamline_number(line, "RunAnalysed") == 12 &&
              access(run_folder(line, 1).text, F_OK) != 0,
          "blank frames give a warning, and no folder");
    analyser_set(&line->fixture, "IntegrateEnable=Disable");
    check(bench,
          scan(line) == 0 && beamline_says(line, "ReflectionState", "Off") &&
              beamline_says(line, "ReflectionStatus", "OK"),
          "without IntegrateEnable a run has no part in this");
    beamline_close(line);
}

static void test_gathered(pipeline_fixture *bench)
{
    cluster_open(bench, INTEGRATED "RunFrames=1");
    member_set(0, "GatherWorkers=W1:");
    member_comes_to(0, "GatherWorkersUp", 1);
    member_set(0, "RunArm=1");
    const jf_frame frame = flat_frame(JF_UINT16, 64, 64, 1);
    member_send(1, frame, 0, 1000);
    frame_free(frame);
    check(bench,
          member_comes_to(0, "RunAnalysed", 1) && member_comes_to(0, "RunBusy", 0) &&
              member_comes_to_say(0, "ReflectionMessage", "gathered results have no pixels"),
          "a gathered run says why it has none");
    cluster_close();
}

MAIN(test_whole_reflections)
{
    static pipeline_test *const tests[] = {
        test_sweep,  test_early_lists, test_rearming, test_stills_with_step,
        test_folder, test_no_lattice,  test_gathered};
    testPlan(on_backends(16));
    alarm(300);
    on_each_backend(tests, JF_COUNT(tests));
    return testDone();
}
