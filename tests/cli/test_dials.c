/* jfanalyse against DIALS's spots and predictions for the public data, on both back ends. */
#include <epicsUnitTest.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <testMain.h>

#include "io/expt.h"
#include "support/contents.h"
#include "support/files.h"
#include "support/fixtures/pipeline_fixture.h"
#include "support/jfanalyse.h"

static const char *const frame_cases[] = {"insulin_p300k_rotation", "thaumatin_p6m_stills",
                                          "thaumatin_e16m_single",  "cysteine_p2m_rotation",
                                          "snase_ccd_still",        "dark_e16m_single",
                                          "jungfrau_module_photons"};

static const struct {
    const char *name, *limit;
} rotation_cases[] = {
    {"insulin_p300k_rotation", "PredictDMin=1.8"}, {"cysteine_p2m_rotation", "PredictDMin=0.55"},
    {"thaumatin_e16m_single", "PredictDMin=2.0"},  {"list_dna_rotation", "PredictDMin=1.2"},
    {"predict_insulin_ccd", "PredictDMin=1.6"},    {"predict_mpro_p6m", "PredictDMin=1.4"}};

/* A spot or a reflection: the numbers that must be equal, and those that must be near. */
typedef struct row {
    double exact[3], x, y, phi;
} row;

typedef struct list {
    row *rows;
    size_t count;
} list;

static list read_list(const char *path, bool spots)
{
    static const char *const columns[2][3] = {{"h", "k", "l"}, {"frame", "intensity", "npix"}};
    csv table = csv_read(path);
    const list all = {must_allocate(table.rows * sizeof(row)), table.rows};
    for (size_t i = 0; i < table.rows; i++) {
        all.rows[i] = (row){.x = csv_number(&table, i, "x"),
                            .y = csv_number(&table, i, "y"),
                            .phi = spots ? 0 : csv_number(&table, i, "phi")};
        for (int j = 0; j < 3; j++)
            all.rows[i].exact[j] = csv_number(&table, i, columns[spots][j]);
    }
    csv_free(&table);
    return all;
}

static bool holds(const list *all, const row *wanted, double pixels)
{
    for (const row *at = all->rows; at < all->rows + all->count; at++)
        if (at->exact[0] == wanted->exact[0] && at->exact[1] == wanted->exact[1] &&
            at->exact[2] == wanted->exact[2] && fabs(at->x - wanted->x) <= pixels &&
            fabs(at->y - wanted->y) <= pixels && fabs(at->phi - wanted->phi) <= 0.001)
            return true;
    return false;
}

static size_t count_missing(const list *ours, const list *theirs, double pixels)
{
    size_t missing = 0;
    for (size_t i = 0; i < theirs->count; i++)
        missing += !holds(ours, &theirs->rows[i], pixels);
    return missing;
}

static bool succeeds(program_outcome ended)
{
    if (ended.status != 0)
        testFail("jfanalyse ends with %d: %s", ended.status, ended.errors);
    return ended.status == 0;
}

static void check_strong_pixels(const char *name, const char *algorithm)
{
    char column[32];
    snprintf(column, sizeof column, "strong_%s", algorithm);
    csv ours = csv_read(scratch_path("out/frames.csv").text),
        theirs = csv_read(data_path("%s/frames.csv", name).text);
    size_t equal = 0;
    for (size_t i = 0; i < theirs.rows && ours.rows == theirs.rows; i++)
        equal += csv_number(&ours, i, "NumStrong") == csv_number(&theirs, i, column);
    testOk(equal > 0 && equal == theirs.rows, "%s, %s: DIALS's strong pixels on %zu of %zu frames",
           name, algorithm, equal, theirs.rows);
    csv_free(&ours);
    csv_free(&theirs);
}

static void test_spots(const char *backend, const char *name, const char *algorithm)
{
    char choice[32];
    snprintf(choice, sizeof choice, "SpotAlgorithm=%s", algorithm);
    if (!succeeds(jfanalyse("run", data_path("%s/frames.h5", name).text, backend, choice,
                            "HotEnable=Disable", "SpotMaxOffset=0", "--out",
                            scratch_path("out").text)))
        return;
    check_strong_pixels(name, algorithm);
    const list ours = read_list(scratch_path("out/spots.csv").text, true),
               theirs = read_list(data_path("%s/spots_%s.csv", name, algorithm).text, true);
    const size_t missing = count_missing(&ours, &theirs, 0.001);
    testOk(missing == 0 && ours.count == theirs.count,
           "%zu spots for DIALS's %zu, with %zu missing", ours.count, theirs.count, missing);
    free(ours.rows);
    free(theirs.rows);
}

/* Screw axes, of which we know nothing, only take reflections off the three axes. */
static size_t count_extra(const list *ours, const list *theirs, jf_scan scan)
{
    size_t extra = 0;
    for (const row *at = ours->rows; at < ours->rows + ours->count; at++) {
        const bool axial = (at->exact[0] == 0) + (at->exact[1] == 0) + (at->exact[2] == 0) == 2;
        const bool centred =
            at->phi >= scan.start && at->phi < scan.start + scan.step * scan.frames;
        extra += centred && !axial && !holds(theirs, at, 0.01);
    }
    return extra;
}

static void test_prediction(const char *backend, size_t index, const char *model, const char *form)
{
    const char *name = rotation_cases[index].name;
    if (!succeeds(jfanalyse("predict", model, backend, rotation_cases[index].limit, "MinZeta=0.01",
                            "Mosaicity=0.1", "--out", scratch_path("out").text)))
        return;
    const list ours = read_list(scratch_path("out/predicted.csv").text, false),
               theirs = read_list(data_path("%s/predicted.csv", name).text, false);
    const size_t missing = count_missing(&ours, &theirs, 0.01);
    const size_t extra = count_extra(
        &ours, &theirs, read_reference_model(data_path("%s/geometry.json", name).text).scan);
    testOk(theirs.count > 0 && missing == 0 && extra == 0,
           "%s, %s: %zu of DIALS's %zu reflections missing, %zu extra", name, form, missing,
           theirs.count, extra);
    free(ours.rows);
    free(theirs.rows);
}

typedef struct turn {
    jf_vec3 axis;
    double radians;
} turn;

static const turn fixed = {{0.6, 0, 0.8}, 1.1}, setting = {{0, 0.8, -0.6}, -0.4},
                  arm = {{0.48, 0.6, 0.64}, 2};
static const jf_vec3 arm_origin = {12, -34, -56};

static jf_vec3 undo(turn by, jf_vec3 v)
{
    return jf_rotate(v, by.axis, -by.radians);
}

static void print_vector(FILE *file, const char *key, jf_vec3 v)
{
    fprintf(file, "\"%s\": [%.17g, %.17g, %.17g], ", key, v.x, v.y, v.z);
}

/* A rotation's rows are the axes turned backwards. */
static void print_matrix(FILE *file, const char *key, turn by)
{
    for (int i = 0; i < 3; i++) {
        const jf_vec3 v = undo(by, jf_vec(i == 0, i == 1, i == 2));
        fprintf(file, "%s%s%s%.17g, %.17g, %.17g%s", i ? "" : "\"", i ? "" : key, i ? "" : "\": [",
                v.x, v.y, v.z, i < 2 ? ", " : "], ");
    }
}

static void print_rows(FILE *file, const jf_geometry *flat, uint32_t top, uint32_t height)
{
    print_vector(file, "fast_axis", undo(arm, flat->fast));
    print_vector(file, "slow_axis", undo(arm, flat->slow));
    print_vector(file, "origin", undo(arm, jf_subtract(jf_position(flat, 0, top), arm_origin)));
    fprintf(
        file,
        "\"raw_image_offset\": [0, %u], \"image_size\": [%u, %u], \"pixel_size\": [%.17g, %.17g], "
        "\"thickness\": %.17g, \"mu\": %.17g, \"px_mm_strategy\": {\"type\": \"%sPxMmStrategy\"}",
        top, flat->width, height, flat->pixel_x, flat->pixel_y, flat->thickness, flat->mu,
        flat->parallax ? "ParallaxCorrected" : "Simple");
}

static void print_detector(FILE *file, const jf_geometry *flat)
{
    fputs("\"detector\": [{\"panels\": [{", file);
    print_rows(file, flat, 0, 100);
    fputs("}, {", file);
    print_rows(file, flat, 100, flat->height - 100);
    fputs("}], \"hierarchy\": {\"fast_axis\": [1, 0, 0], \"slow_axis\": [0, 1, 0], ", file);
    print_vector(file, "origin", arm_origin);
    fputs("\"children\": [{\"origin\": [0, 0, 0], ", file);
    print_vector(file, "fast_axis", jf_rotate(jf_vec(1, 0, 0), arm.axis, arm.radians));
    print_vector(file, "slow_axis", jf_rotate(jf_vec(0, 1, 0), arm.axis, arm.radians));
    fputs("\"children\": [{\"panel\": 0}, {\"panel\": 1}]}]}}], ", file);
}

/* The same experiment as users' files have it: on a turned goniometer and a detector arm. */
static test_path unflatten(const char *flat_path)
{
    const test_path path = scratch_path("mounted.expt");
    jf_model flat = {0};
    jf_error error;
    FILE *file = fopen(path.text, "w");
    if (!file || !jf_expt_read(flat_path, &flat, &error))
        testAbort("cannot derive a model from %s", flat_path);
    fputs("{\"experiment\": [{\"beam\": 0, \"detector\": 0, \"goniometer\": 0, \"scan\": 0, "
          "\"crystal\": 0}], ",
          file);
    print_detector(file, &flat.geometry);
    fputs("\"beam\": [{", file);
    print_vector(file, "direction", jf_scale(flat.geometry.beam, -1));
    fprintf(file, "\"wavelength\": %.17g}], \"goniometer\": [{", flat.geometry.wavelength);
    print_vector(file, "rotation_axis", undo(setting, flat.axis));
    print_matrix(file, "fixed_rotation", fixed);
    print_matrix(file, "setting_rotation", setting);
    fprintf(file,
            "\"name\": \"\"}], \"scan\": [{\"image_range\": [101, %u], \"oscillation\": [%.17g, "
            "%.17g]}], \"crystal\": [{",
            100 + flat.scan.frames, flat.scan.start, flat.scan.step);
    print_vector(file, "real_space_a", undo(fixed, undo(setting, flat.lattice.a)));
    print_vector(file, "real_space_b", undo(fixed, undo(setting, flat.lattice.b)));
    print_vector(file, "real_space_c", undo(fixed, undo(setting, flat.lattice.c)));
    fprintf(file, "\"space_group_hall_symbol\": \" %c 1\"}]}",
            JF_CENTRING_LETTERS[flat.lattice.centring]);
    fclose(file);
    return path;
}

static void test_backend(const char *backend)
{
    testDiag("%s", backend);
    for (size_t i = 0; i < JF_COUNT(frame_cases); i++) {
        test_spots(backend, frame_cases[i], "dispersion");
        test_spots(backend, frame_cases[i], "extended");
    }
    for (size_t i = 0; i < JF_COUNT(rotation_cases); i++) {
        const test_path flat = data_path("%s/model.expt", rotation_cases[i].name);
        test_prediction(backend, i, flat.text, "flat");
        test_prediction(backend, i, unflatten(flat.text).text, "with rotations and a hierarchy");
    }
}

static bool falls_back_to_cpu(void)
{
    const program_outcome ended =
        jfanalyse("predict", data_path("cysteine_p2m_rotation/model.expt").text, "Backend=Auto",
                  "--out", scratch_path("out").text);
    return strstr(ended.output, "no GPU") != NULL;
}

MAIN(test_dials)
{
    testPlan(with_data(40 + with_gpu(40)));
    if (!have_data())
        return testDone();
    test_backend("Backend=CPU");
    if (falls_back_to_cpu())
        testSkip(1, "there is no GPU");
    else
        test_backend("Backend=GPU");
    return testDone();
}
