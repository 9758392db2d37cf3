/* jfanalyse index as users call it: the forms of a list, the files and the refusals. */
#include <epicsUnitTest.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <testMain.h>
#include <unistd.h>

#include "io/expt.h"
#include "support/contents.h"
#include "support/files.h"
#include "support/jfanalyse.h"
#include "support/patterns.h"

#define CELL "CellA=60", "CellB=70", "CellC=90", "Centring=C"

enum { STILLS = 4, SPOTS = 150, SPARSE_FRAME = 9 };

static const crystal_form form = {"oC", {60, 70, 90, 90, 90, 90}};
static pattern patterns[STILLS];
static jf_error error;

static void make(pattern *made, double wedge, uint64_t seed)
{
    jf_random random = {seed};
    make_pattern(
        made,
        &(recipe){&form, 1, wedge > 0 ? 4 * SPOTS : SPOTS, 10, 2.5, 20, 0.05, 0.2, .wedge = wedge},
        &random);
}

static void write_model(const char *name, const jf_model *model)
{
    if (!jf_expt_write(name, model, "", &error))
        testAbort("%s", error.text);
}

static FILE *begin_list(const char *name, const char *heading)
{
    FILE *file = fopen(name, "w");
    if (!file)
        testAbort("cannot write %s", name);
    fputs(heading, file);
    return file;
}

/* Frames 0, 2, 4 and 6 come last first, and a further one has three spots. */
static void write_stills(void)
{
    FILE *ours = begin_list("ours.csv", "frame,x,y,intensity\n9,1,1,1\n9,80,9,1\n9,7,300,1\n"),
         *theirs = begin_list("theirs.txt", "strong spots\r\nH X Y Z\r\n"),
         *vectors = begin_list("vectors.csv", "frame;qx;qy;qz\n");
    for (int i = STILLS - 1; i >= 0; i--) {
        make(&patterns[i], 0, (uint64_t)i + 1);
        const jf_geometry *panel = &patterns[i].truth.geometry;
        for (size_t n = 0; n < patterns[i].count; n++) {
            const jf_peak *peak = &patterns[i].peaks[n];
            const jf_vec3 ray = jf_unit(jf_position(panel, peak->x, peak->y));
            const jf_vec3 q = jf_scale(jf_subtract(ray, panel->beam), 1 / panel->wavelength);
            fprintf(ours, "%d,%.3f,%.3f,%.0f\n", 2 * i, peak->x, peak->y, peak->intensity);
            fprintf(theirs, "? %.3f %.3f %d.5\r\n", peak->x, peak->y, 2 * i);
            fprintf(vectors, "%d;%.7f;%.7f;%.7f\n", 2 * i, q.x, q.y, q.z);
        }
    }
    fclose(ours), fclose(theirs), fclose(vectors);
    write_model("stills.expt", &patterns[0].header);
}

static bool row_is_lattice_of(const csv *lattices, size_t row, const pattern *truth)
{
    jf_crystal crystal = {.centring = 'C'};
    for (int i = 0; i < 9; i++)
        crystal.axes[i / 3][i % 3] =
            csv_number(lattices, row, (const char[]){"abc"[i / 3], "xyz"[i % 3], '\0'});
    return is_lattice_of(&crystal, &truth->axes[0], JF_CENTRING_C, 0.01, 0.3);
}

static void check_stills(program_outcome outcome, const char *what)
{
    if (outcome.status != 0)
        testAbort("%s: %s", what, outcome.errors);
    csv frames = csv_read("o/frames.csv"), lattices = csv_read("o/lattices.csv");
    int right = 0;
    for (size_t i = 0; i < STILLS && lattices.rows == STILLS; i++)
        right += csv_number(&frames, i, "frame") == 2.0 * (double)i &&
                 csv_number(&frames, i, "NumSpots") == (double)patterns[i].count &&
                 csv_number(&frames, i, "NumIndexed") > 0.9 * SPOTS &&
                 csv_number(&frames, i, "Indexed") == 1 &&
                 !strcmp(csv_text(&frames, i, "Bravais"), "oC") &&
                 row_is_lattice_of(&lattices, i, &patterns[i]);
    testOk(right == STILLS && strstr(outcome.output, "Cell:        C ") &&
               strstr(outcome.output, "Running on"),
           "%s: %d of %d stills have their lattices, in order", what, right, STILLS);
    csv_free(&frames), csv_free(&lattices);
}

/* The indices of a spot that is no stray are the truth's, but for their signs. */
static void check_spots(const pattern *truth)
{
    csv spots = csv_read("o/spots.csv");
    int right = 0;
    for (size_t i = 0; i < truth->count; i++)
        right += truth->millers[i].lattice == 0 && csv_number(&spots, i, "lattice") == 0 &&
                 fabs(csv_number(&spots, i, "x") - truth->peaks[i].x) < 1e-3 &&
                 fabs(csv_number(&spots, i, "h")) == abs(truth->millers[i].h) &&
                 fabs(csv_number(&spots, i, "l")) == abs(truth->millers[i].l);
    testOk(right > 0.9 * SPOTS, "%d spots of the first frame have their indices", right);
    csv_free(&spots);
}

static void test_stills(void)
{
    const program_outcome outcome =
        jfanalyse("index", "ours.csv", "ModelFile=stills.expt", CELL, "CpuThreads=3", "--out=o");
    check_stills(outcome, "frame, x and y");
    check_spots(&patterns[0]);
    csv frames = csv_read("o/frames.csv");
    testOk(csv_number(&frames, STILLS, "frame") == SPARSE_FRAME &&
               !strcmp(csv_text(&frames, STILLS, "IndexStatus"), "TooFewSpots") &&
               strstr(outcome.output, "4 of 5 frames") && strstr(outcome.output, "frame 9: "),
           "too few spots are a result");
    jfanalyse("index", "o/spots.csv", "ModelFile=stills.expt", CELL, "CpuThreads=1", "--out=again");
    char *first = file_contents("o/lattices.csv", NULL),
         *again = file_contents("again/lattices.csv", NULL);
    testOk(strcmp(first, again) == 0, "its own spots.csv gives the same lattices, on one thread");
    free(first), free(again), csv_free(&frames);
    check_stills(jfanalyse("index", "theirs.txt", "ModelFile=stills.expt", "--out=o"),
                 "x, y and z, with no cell");
    check_stills(jfanalyse("index", "vectors.csv", CELL, "--out=o"), "reciprocal vectors");
    jf_model saved;
    testOk(jf_expt_read("o/indexed.expt", &saved, &error) && saved.has_lattice &&
               fabs(saved.geometry.wavelength / patterns[0].truth.geometry.wavelength - 1) < 1e-3,
           "whose model has their wavelength");
}

static void test_rotation(bool has_z)
{
    static pattern sweep;
    make(&sweep, 5, 7);
    const jf_scan scan = sweep.header.scan;
    FILE *file = begin_list("sweep.csv", has_z ? "x,y,z\n" : "x,y,frame\n");
    for (const jf_peak *peak = sweep.peaks; peak < sweep.peaks + sweep.count; peak++) {
        const double z = fmax((peak->angle - scan.start) / scan.step, 0);
        fprintf(file, "%.3f,%.3f,%.3f\n", peak->x, peak->y, has_z ? z : floor(z));
    }
    fclose(file);
    write_model("sweep.expt", &sweep.header);
    jfanalyse("index", "sweep.csv", "ModelFile=sweep.expt", CELL, "--out=r");
    csv frames = csv_read("r/frames.csv"), lattices = csv_read("r/lattices.csv");
    jf_model saved;
    testOk(frames.rows == 1 && csv_number(&frames, 0, "NumIndexed") > 3.6 * SPOTS &&
               row_is_lattice_of(&lattices, 0, &sweep),
           "a rotation with %s is indexed as a whole", has_z ? "z" : "frames");
    testOk(jf_expt_read("r/indexed.expt", &saved, &error) && saved.scan.frames >= scan.frames &&
               fabs(saved.scan.step - scan.step) < 1e-9 &&
               saved.lattice.centring == JF_CENTRING_C &&
               fabs(saved.lattice.b.y - csv_number(&lattices, 0, "by")) < 1e-6,
           "indexed.expt has its scan and its lattice");
    csv_free(&frames), csv_free(&lattices);
}

static void test_wrong_distance_and_cell(void)
{
    const double distance = jf_detector_distance(&patterns[0].truth.geometry);
    char wrong[40];
    snprintf(wrong, sizeof wrong, "Distance=%.2f", 1.1 * distance);
    program_outcome outcome =
        jfanalyse("index", "sweep.csv", "ModelFile=sweep.expt", wrong, "--out=r");
    const char *said = strstr(outcome.output, "and the distance ");
    testOk(said && fabs(strtod(said + strlen("and the distance "), NULL) / distance - 1) < 0.005 &&
               strstr(outcome.output, "check the distance"),
           "a distance that is 10%% out is said, with the true one");
    outcome = jfanalyse("index", "ours.csv", "ModelFile=stills.expt", CELL, "CellC=180", "--out=r");
    testOk(strstr(outcome.output, "0 of 5 frames") &&
               strstr(outcome.output, "the spots have the cell C 60.0 70.0 90.0"),
           "a known cell with an axis doubled is refused, and the true one named");
}

static void test_refusals(void)
{
    check_failure(jfanalyse("index", "ours.csv", CELL, "--out=no"), 1, "no geometry");
    check_failure(
        jfanalyse("index", "vectors.csv", CELL, "CellAlpha=170", "CellBeta=170", "--out=no"), 1,
        "cell");
    check_failure(jfanalyse("index", "vectors.csv", "IndexMode=Off", "--out=no"), 1, "Off");
    check_failure(jfanalyse("index", "vectors.csv", "--frames=50:", "--out=no"), 1, "--frames");
    scratch_file("far.csv", "x,y,z\n5,5,2e9\n6,6,1\n");
    check_failure(jfanalyse("index", "far.csv", "ModelFile=sweep.expt", "--out=no"), 1, "line 2");
    check_failure(jfanalyse("index", "absent.csv", "--out=no"), 1, "absent.csv");
    check_failure(jfanalyse("index", scratch_file("a.csv", "frame,x\n0,1\n").text, "--out=no"), 1,
                  "x and y");
    check_failure(jfanalyse("index", scratch_file("a.csv", "x,y,z\n\n1,1,-3\n").text, "--out=no"),
                  1, "line 3: -3 is not a frame");
    jfanalyse("simulate", "Width=64", "Height=64", "Frames=1", "--out=drawn");
    check_failure(jfanalyse("index", "drawn/frames.h5", "--out=no"), 1, "jfanalyse process");
    testOk(access("no", F_OK) != 0, "none of those made a folder");
    check_failure(jfanalyse("index", "o/spots.csv", "--out=o"), 1, "would replace o/spots.csv");
    check_failure(
        jfanalyse("index", scratch_file("a.csv", "qx,qy,qz\n1,0,0\n0,1,.2\n").text, "--out=p"), 1,
        "Ewald sphere");
    const program_outcome none =
        jfanalyse("index", "ours.csv", "ModelFile=stills.expt", "--frames=9", "--out=o");
    testOk(none.status == 0 && access("o/indexed.expt", F_OK) != 0,
           "with no lattice, the earlier run's indexed.expt does not stay");
}

/* Each frame's first axis against the published length. */
static void check_public(program_outcome outcome, size_t frames, double a, const char *name)
{
    csv found = csv_read("d/frames.csv");
    size_t right = 0;
    for (size_t i = 0; i < found.rows; i++)
        right += fabs(csv_number(&found, i, "FoundA") / a - 1) < 0.015;
    testOk(outcome.status == 0 && right == frames, "%s: %zu of %zu have the published cell", name,
           right, frames);
    csv_free(&found);
}

static void test_public_lists(void)
{
    const jf_model model = read_reference_model(data_path("list_cunir_stills/geometry.json").text);
    write_model("cunir.expt", &model);
    check_public(jfanalyse("index", data_path("list_cunir_stills/indexed.csv").text,
                           "ModelFile=cunir.expt", "CellA=96.4", "CellB=96.4", "CellC=96.4",
                           "--out=d"),
                 5, 96.4, "nitrite reductase");
    check_public(jfanalyse("index", data_path("list_lysozyme_reciprocal/reciprocal.csv").text,
                           "CellA=78.95", "CellB=78.95", "CellC=36.9", "--out=d"),
                 10, 78.95, "lysozyme");
}

MAIN(test_index_command)
{
    testPlan(26 + with_data(2));
    enter_scratch_folder();
    write_stills();
    test_stills();
    test_rotation(true);
    test_rotation(false);
    test_wrong_distance_and_cell();
    test_refusals();
    if (have_data())
        test_public_lists();
    return testDone();
}
