/* jfanalyse's --out folder: the user's files stay, and an earlier command's go. */
#include <epicsUnitTest.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <testMain.h>
#include <unistd.h>

#include "support/contents.h"
#include "support/files.h"
#include "support/jfanalyse.h"

#define SMALL "Width=200", "Height=200", "Gaps=Disable", "DMin=3"
#define GRID "GridSizeX=4", "GridSizeY=3"
#define FRAMES "in/frames.h5"
#define THEIRS "frame,x,y\n0,10,20\n"
#define PLAIN_RESULTS                                                                              \
    "defects.csv frames.csv integrated.csv lattices.csv predicted.csv profile.csv results.h5 "     \
    "shells.csv spots.csv "

static bool exists(const char *path)
{
    return access(path, F_OK) == 0;
}

static bool holds(const char *path, const char *text)
{
    char *contents = exists(path) ? file_contents(path, NULL) : NULL;
    const bool same = contents && strcmp(contents, text) == 0;
    free(contents);
    return same;
}

static void put_theirs(const char *path)
{
    write_contents(path, THEIRS, strlen(THEIRS));
}

/* `names` are in alphabetical order, each with a space after it. */
static bool has_only(const char *folder, const char *names)
{
    char listing[2 * JF_TEXT_SIZE] = "";
    glob_t found = {0};
    glob(scratch_path("%s/*", folder).text, 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++)
        snprintf(listing + strlen(listing), sizeof listing - strlen(listing), "%s ",
                 strrchr(found.gl_pathv[i], '/') + 1);
    globfree(&found);
    if (strcmp(listing, names) != 0)
        testDiag("%s has %s", folder, listing);
    return strcmp(listing, names) == 0;
}

static bool is_quiet(program_outcome outcome)
{
    if (outcome.errors[0])
        testDiag("%s", outcome.errors);
    return outcome.status == 0 && !outcome.errors[0];
}

static program_outcome run_plain(const char *folder)
{
    return jfanalyse("run", FRAMES, "--out", folder);
}

static program_outcome run_grid(const char *folder)
{
    return jfanalyse("run", FRAMES, "RunMode=Grid", GRID, "--out", folder);
}

static void test_in_the_way(void)
{
    static const char *const names[] = {"spots.csv",    "frames.csv",   "crystals.csv",
                                        "grid_map.csv", "grid_map.png", "results.h5"};
    for (size_t i = 0; i < JF_COUNT(names); i++) {
        char folder[32], listing[64];
        snprintf(folder, sizeof folder, "theirs%zu", i);
        snprintf(listing, sizeof listing, "%s ", names[i]);
        const test_path path = scratch_path("%s/%s", folder, names[i]);
        mkdir(folder, 0777);
        put_theirs(path.text);
        check_failure(run_grid(folder), 1, names[i]);
        testOk(holds(path.text, THEIRS) && has_only(folder, listing), "it stays, and stays alone");
    }
    check_failure(jfanalyse("predict", "sweep/model.expt", "--out", "theirs1"), 1, "frames.csv");
    check_failure(
        jfanalyse("index", "theirs1/frames.csv", "HeaderFile=in/frames.h5", "--out", "theirs0"), 1,
        "spots.csv");
    put_theirs("theirs0/true_defects.csv");
    check_failure(jfanalyse("simulate", SMALL, "Frames=1", "--out", "theirs0"), 1, "true_defects");
    testOk1(holds("theirs0/spots.csv", THEIRS) && holds("theirs0/true_defects.csv", THEIRS) &&
            holds("theirs1/frames.csv", THEIRS));
}

static void test_out_of_the_way(void)
{
    mkdir("beside", 0777);
    put_theirs("beside/crystals.csv");
    run_plain("beside");
    testOk(is_quiet(run_plain("beside")) && holds("beside/crystals.csv", THEIRS),
           "the user's crystals.csv outlasts runs that write none");
    check_failure(run_grid("beside"), 1, "crystals.csv");
    testOk(has_only("beside", "crystals.csv " PLAIN_RESULTS),
           "a refusal keeps the earlier results");
}

static void test_stale(void)
{
    run_grid("again");
    testOk(is_quiet(run_grid("again")) && exists("again/crystals.csv"),
           "a grid runs twice into one folder");
    testOk(is_quiet(run_plain("again")) && has_only("again", PLAIN_RESULTS),
           "a plain run leaves nothing of the grid's");
    testOk(is_quiet(jfanalyse("predict", "sweep/model.expt", "--out", "again")) &&
               has_only("again", "frames.csv predicted.csv "),
           "nor a prediction of that run's");
    testOk(is_quiet(jfanalyse("simulate", SMALL, "Frames=1", "--out", "again")) &&
               is_quiet(jfanalyse("simulate", "InputMode=Strips", "Frames=1", "--out", "again")) &&
               has_only("again", "frames.csv frames.h5 predicted.csv strips.csv "),
           "a simulation clears away only the simulation before it");
}

static void test_model_as_input(void)
{
    testOk(jfanalyse("run", FRAMES, "IndexMode=AnyCell", "--out", "model").status == 0 &&
               jfanalyse("run", FRAMES, "ModelFile=model/indexed.expt", "--out", "model").status ==
                   0 &&
               exists("model/indexed.expt"),
           "an earlier result stays while it is an input");
    testOk(is_quiet(run_plain("model")) && has_only("model", PLAIN_RESULTS), "and then goes");
}

static void test_edited(void)
{
    run_grid("edited");
    put_theirs("edited/spots.csv");
    put_theirs("edited/crystals.csv");
    check_failure(run_plain("edited"), 0, "edited/earlier_0001");
    testOk(has_only("edited/earlier_0001", "crystals.csv spots.csv ") &&
               holds("edited/earlier_0001/spots.csv", THEIRS) &&
               holds("edited/earlier_0001/crystals.csv", THEIRS) &&
               !exists("edited/crystals.csv") && !holds("edited/spots.csv", THEIRS),
           "results that the user has edited are moved aside");
}

/* As release 0.1.0 left its folders. */
static void test_without_record(void)
{
    run_grid("old");
    put_theirs("old/spots.csv");
    put_theirs("old/notes.txt");
    unlink("old/.jfanalyse-results");
    check_failure(run_plain("old"), 0, "old/earlier_0001");
    testOk(holds("old/earlier_0001/spots.csv", THEIRS) && exists("old/earlier_0001/crystals.csv") &&
               !exists("old/crystals.csv") && holds("old/notes.txt", THEIRS),
           "results with no record are moved aside, and nothing else");
    testOk(is_quiet(run_plain("old")) && !exists("old/earlier_0002"), "which is needed only once");
}

MAIN(test_out_folder)
{
    testPlan(30);
    enter_scratch_folder();
    if (!is_quiet(jfanalyse("simulate", "Width=400", "Height=400", "Gaps=Disable", "DMin=2.5",
                            "Mode=Grid", GRID, "--out", "in")) ||
        !is_quiet(jfanalyse("simulate", SMALL, "Frames=2", "--out", "sweep")))
        testAbort("there are no frames");
    test_in_the_way();
    test_out_of_the_way();
    test_stale();
    test_model_as_input();
    test_edited();
    test_without_record();
    return testDone();
}
