/* jfanalyse index on whole sweeps: joining, the varying crystal in its files, and DIALS's figures.
 */
#include <epicsUnitTest.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <testMain.h>

#include "io/expt.h"
#include "support/contents.h"
#include "support/files.h"
#include "support/fixtures/spot_sweeps.h"
#include "support/jfanalyse.h"

enum { MONOCLINIC = 2, TETRAGONAL = 8 };

static spot_sweep sweep;
static jf_random random_numbers = {4};
static jf_error error;

static void write_model(const jf_model *model)
{
    if (!jf_expt_write("start.expt", model, "", &error))
        testAbort("%s", error.text);
}

static FILE *begin_list(const char *heading)
{
    FILE *file = fopen("list.csv", "w");
    if (!file)
        testAbort("cannot write list.csv");
    fputs(heading, file);
    return file;
}

static program_outcome index_list(const char *path, const char *setting)
{
    const program_outcome outcome =
        jfanalyse("index", path, "ModelFile=start.expt", setting, "--out=o");
    if (outcome.status != 0)
        testAbort("%s", outcome.errors);
    return outcome;
}

static int sign_of_module(double x, double y)
{
    return ((int)((x + 3.5) / 494) + (int)((y + 8.5) / 212)) % 2 ? 1 : -1;
}

/* On a PILATUS 6M whose modules are in turn so many pixels off in x; at 0, on a detector with none.
 */
static program_outcome index_on_modules(const sweep_recipe *wanted, double offset,
                                        const char *setting)
{
    FILE *file = begin_list("frame,x,y,intensity\n");
    make_spot_sweep(&sweep, wanted, &random_numbers);
    for (int frame = 0; frame < wanted->frames; frame++) {
        const jf_spot *spots = sweep.spots[frame].data;
        for (size_t i = 0; i < sweep.counts[frame]; i++)
            fprintf(file, "%d,%.3f,%.3f,%d\n", frame,
                    spots[i].x + offset * sign_of_module(spots[i].x, spots[i].y), spots[i].y,
                    (int)spots[i].intensity);
    }
    fclose(file);
    sweep.header.geometry.width = offset > 0 ? 2463 : 2100;
    sweep.header.geometry.height = offset > 0 ? 2527 : 2100;
    write_model(&sweep.header);
    return index_list("list.csv", setting);
}

static program_outcome index_sweep(const sweep_recipe *wanted, const char *setting)
{
    return index_on_modules(wanted, 0, setting);
}

typedef struct misses {
    jf_vec3 squares;
    double count;
} misses;

static void add_miss(misses *sums, jf_vec3 miss)
{
    sums->squares =
        jf_add(sums->squares, jf_vec(miss.x * miss.x, miss.y * miss.y, miss.z * miss.z));
    sums->count++;
}

static jf_vec3 rms_of(misses sums)
{
    const jf_vec3 mean = jf_scale(sums.squares, 1 / sums.count);
    return jf_vec(sqrt(mean.x), sqrt(mean.y), sqrt(mean.z));
}

static bool is_within(jf_vec3 rms, jf_vec3 most, const char *what)
{
    testDiag("%s: %.3f and %.3f pixels, %.3f frames", what, rms.x, rms.y, rms.z);
    return rms.x <= most.x && rms.y <= most.y && rms.z <= most.z;
}

/* One experiment of indexed.expt, with its crystal at the start of each frame and at the end. */
typedef struct saved_sweep {
    jf_model model;
    uint32_t first, frames, experiments;
    jf_basis *reciprocals;
} saved_sweep;

static saved_sweep read_saved(int experiment)
{
    saved_sweep saved = {0};
    jf_expt_chosen chosen = {0};
    jf_json_file file = {0};
    uint32_t images[2] = {0};
    if (!jf_expt_read_choice("o/indexed.expt", (jf_expt_choice){experiment, ""}, &saved.model,
                             &chosen, &error) ||
        !jf_json_read("o/indexed.expt", &file, &error) ||
        !jf_json_pair(jf_json_at(jf_json_get(file.root, "scan"), (size_t)experiment), "image_range",
                      10000, images, &error))
        testAbort("%s", error.text);
    const jf_json *points = jf_json_get(
        jf_json_at(jf_json_get(file.root, "crystal"), (size_t)experiment), "A_at_scan_points");
    const uint32_t count = points ? points->count : 0;
    if (count != images[1] - images[0] + 2)
        testAbort("indexed.expt lacks a crystal for each frame");
    saved.first = images[0] - 1, saved.experiments = chosen.count;
    saved.frames = count - 1;
    saved.reciprocals = must_allocate(count * sizeof(jf_basis));
    const jf_json *point = jf_json_at(points, 0);
    for (uint32_t z = 0; z < count; z++, point = jf_json_next(point))
        for (int i = 0; i < 3; i++)
            saved.reciprocals[z].v[i] =
                jf_vec(point[1 + i].number, point[4 + i].number, point[7 + i].number);
    jf_json_free(&file);
    return saved;
}

/* From a place to the saved model's nearest reflection. `scan` is that of the whole list. */
static void add_saved_miss(misses *sums, const saved_sweep *saved, jf_scan scan, jf_vec3 place)
{
    jf_model model = saved->model;
    if (!(place.z >= saved->first && place.z < saved->first + saved->frames))
        return;
    model.scan = scan;
    const double angle = scan.start + place.z * scan.step;
    const jf_basis axes = jf_reciprocal(&saved->reciprocals[lround(place.z - saved->first)]);
    const jf_vec3 ray = jf_pixel_to_ray(&model.geometry, place.x, place.y, JF_AT_DEPTH).direction;
    const jf_vec3 q =
        jf_rotate(jf_scale(jf_subtract(ray, model.geometry.beam), 1 / model.geometry.wavelength),
                  model.axis, -angle * JF_DEGREE);
    const true_reflection made =
        predict_reflection(&model, &(jf_lattice){axes.v[0], axes.v[1], axes.v[2], 0},
                           jf_nearest_whole(jf_project(&axes, q)), angle);
    add_miss(sums, jf_subtract(jf_vec(made.x, made.y, made.z), place));
}

/* Of indexed.expt against the truth, over all its experiments. */
static jf_vec3 saved_misses(uint32_t *experiments)
{
    const true_reflection *all = sweep.reflections.data;
    misses sums = {0};
    *experiments = 1;
    for (int i = 0; i < (int)*experiments; i++) {
        const saved_sweep saved = read_saved(i);
        for (const true_reflection *own = all; own < all + sweep.reflection_count; own++)
            if (own->zeta > 0.2)
                add_saved_miss(&sums, &saved, sweep.header.scan, jf_vec(own->x, own->y, own->z));
        *experiments = saved.experiments;
        free(saved.reciprocals);
    }
    return rms_of(sums);
}

static jf_vec3 place_in(const csv *table, size_t row, const char *suffix)
{
    double place[3];
    for (int i = 0; i < 3; i++) {
        char name[8];
        snprintf(name, sizeof name, "%c%s", "xyz"[i], suffix);
        place[i] = csv_number(table, row, name);
    }
    return jf_vec(place[0], place[1], place[2]);
}

/* The share of the true reflections in spots.csv that are predicted within a fifth of a pixel. */
static double share_predicted(int lattice)
{
    const true_reflection *all = sweep.reflections.data;
    csv spots = csv_read("o/spots.csv");
    double right = 0, tried = 0;
    for (size_t row = 0; row < spots.rows; row += 40) {
        const jf_vec3 place = place_in(&spots, row, "_cal");
        const double frame = csv_number(&spots, row, "frame");
        const double x = csv_number(&spots, row, "x"), y = csv_number(&spots, row, "y");
        for (const true_reflection *own = all; own < all + sweep.reflection_count; own++)
            if (own->z > 0 && fabs(own->z - frame) < 3 && fabs(own->x - x) + fabs(own->y - y) < 2) {
                tried++;
                right += csv_number(&spots, row, "lattice") == lattice &&
                         fabs(place.z - own->z) < 0.3 &&
                         hypot(place.x - own->x, place.y - own->y) < 0.2;
            }
    }
    csv_free(&spots);
    return right / tried;
}

static size_t count_rows(const char *path)
{
    csv table = csv_read(path);
    const size_t rows = table.rows;
    csv_free(&table);
    return rows;
}

static sweep_recipe usual_sweep(void)
{
    return (sweep_recipe){&crystal_forms[TETRAGONAL],
                          300,
                          .start = 30,
                          .step = 0.2,
                          .d_min = 2.5,
                          .mosaicity = 0.08,
                          .scatter = 0.4,
                          .reflections = 150,
                          .strays = 1,
                          .header_error = 0.5};
}

static void check_smooth(const sweep_recipe *wanted, const char *what)
{
    uint32_t experiments;
    const program_outcome outcome = index_sweep(wanted, "IndexMode=AnyCell");
    const double share = share_predicted(0);
    testOk(share > 0.97 && count_rows("o/spots.csv") == count_rows("list.csv") &&
               strstr(outcome.output, "R.m.s.d.:    0.") &&
               strstr(outcome.output, wanted->form->bravais),
           "%s: %.3f of the frames' spots have their reflections' true places", what, share);
    const char *said = strstr(outcome.output, "and the distance ");
    const double distance = said ? strtod(said + strlen("and the distance "), NULL) : 0;
    testOk(is_within(saved_misses(&experiments), jf_vec(0.05, 0.05, 0.05), "out by") &&
               experiments == 1 &&
               fabs(distance / jf_detector_distance(&sweep.truth.geometry) - 1) < 0.002 &&
               count_rows("o/lattices.csv") == (wanted->second > 0 ? 2 : 1),
           "indexed.expt predicts them, and the true distance is suggested");
    free_spot_sweep(&sweep);
}

static void test_generated_sweeps(void)
{
    uint32_t experiments;
    sweep_recipe wanted = usual_sweep();
    wanted.slip = 0.005, wanted.swelling = 0.003;
    check_smooth(&wanted, "a crystal that slips and swells");
    wanted = usual_sweep(), wanted.slip = 0.08, wanted.step = -0.2,
    wanted.form = &crystal_forms[MONOCLINIC];
    check_smooth(&wanted, "one that slips by 5 degrees in a falling scan");
    wanted = usual_sweep(), wanted.second = 0.4;
    check_smooth(&wanted, "beside a weaker crystal");

    wanted = usual_sweep(), wanted.jump = 0.4, wanted.jump_at = 173;
    const program_outcome outcome = index_sweep(&wanted, "IndexMode=AnyCell");
    testOk(is_within(saved_misses(&experiments), jf_vec(0.05, 0.05, 0.05), "out by") &&
               experiments == 2 && strstr(outcome.output, "Segments:    2, from frames 0, 173") &&
               share_predicted(0) > 0.97,
           "a sudden slip gives an experiment for each side of it");
    free_spot_sweep(&sweep);

    jf_model saved;
    wanted = usual_sweep(), wanted.header_error = 0, wanted.frames = 60;
    index_sweep(&wanted, "IndexBeamTolerance=0");
    testOk(jf_expt_read("o/indexed.expt", &saved, &error) && share_predicted(0) > 0.97 &&
               jf_length(jf_subtract(saved.geometry.origin, sweep.header.geometry.origin)) < 1e-9,
           "IndexBeamTolerance=0 holds the geometry");
    free_spot_sweep(&sweep);
}

/* Of spots.csv's predictions in x, from the true reflections on modules that are so far off. */
static double rms_on_modules(double offset)
{
    const true_reflection *all = sweep.reflections.data;
    csv spots = csv_read("o/spots.csv");
    misses sums = {0};
    for (size_t row = 0; row < spots.rows; row += 40) {
        const jf_vec3 place = place_in(&spots, row, "_cal");
        for (const true_reflection *own = all; own < all + sweep.reflection_count; own++) {
            const double x = own->x + offset * sign_of_module(own->x, own->y);
            if (jf_length(jf_subtract(place, jf_vec(x, own->y, own->z))) < 1)
                add_miss(&sums, jf_vec(place.x - x, place.y - own->y, 0));
        }
    }
    csv_free(&spots);
    return jf_length(rms_of(sums));
}

static void test_modules(void)
{
    static const double offsets[] = {0.3, 1e-6};
    const sweep_recipe wanted = usual_sweep();
    for (size_t i = 0; i < JF_COUNT(offsets); i++) {
        index_on_modules(&wanted, offsets[i], "IndexMode=AnyCell");
        const double rms = rms_on_modules(offsets[i]);
        testOk(rms < 0.02 + 0.2 * offsets[i],
               "on modules %.1f pixels off, predictions are out by %.3f", offsets[i], rms);
        free_spot_sweep(&sweep);
    }
}

/* Three pixels in an L and one that touches them by a corner, on each of two frames. */
static void test_pixels_of_stills(void)
{
    FILE *file = begin_list("frame,x,y,counts\n");
    for (int frame = 0; frame < 2; frame++)
        fprintf(file, "%d,7,7,2\n%d,8,7,1\n%d,7,8,1\n%d,6,6,5\n", frame, frame, frame, frame);
    fclose(file);
    index_list("list.csv", "ScanStep=0");
    csv spots = csv_read("o/spots.csv");
    testOk(spots.rows == 4 && jf_same_vector(place_in(&spots, 2, ""), jf_vec(7.75, 7.75, 1.5)) &&
               csv_number(&spots, 2, "intensity") == 4,
           "the strong pixels of stills are joined within their frames");
    csv_free(&spots);
    index_list("list.csv", "ScanStep=0.1");
    spots = csv_read("o/spots.csv");
    testOk(spots.rows == 2 && csv_number(&spots, 0, "z") == 1 &&
               isnan(csv_number(&spots, 0, "x_cal")),
           "a rotation's are joined across them, and with no lattice have no predictions");
    csv_free(&spots);
}

static jf_scan start_from(const char *name)
{
    jf_model model = read_reference_model(data_path("%s/geometry_start.json", name).text);
    write_model(&model);
    return model.scan;
}

static size_t first_on_frame(const csv *spots, double frame)
{
    size_t low = 0, high = spots->rows;
    while (low < high) {
        const size_t middle = (low + high) / 2;
        if (csv_number(spots, middle, "frame") < frame)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Of spots.csv, over the spots that DIALS used. One with no prediction makes it NaN. */
static jf_vec3 rmsd_on_used(const char *name)
{
    csv theirs = csv_read(data_path("%s/indexed.csv", name).text), ours = csv_read("o/spots.csv");
    misses sums = {0};
    for (size_t row = 0; row < theirs.rows; row++) {
        const jf_vec3 place = place_in(&theirs, row, "");
        if (csv_number(&theirs, row, "used") == 0)
            continue;
        size_t from = first_on_frame(&ours, floor(place.z - 6e-4));
        while (from + 1 < ours.rows &&
               jf_length(jf_subtract(place_in(&ours, from, ""), place)) > 2e-3)
            from++;
        add_miss(&sums, jf_subtract(place_in(&ours, from, "_cal"), place));
    }
    csv_free(&theirs), csv_free(&ours);
    return rms_of(sums);
}

/* Refines against every other spot, and tries the model on the rest of those that DIALS used. */
static jf_vec3 rmsd_held_out(const char *name, jf_scan scan)
{
    csv theirs = csv_read(data_path("%s/indexed.csv", name).text);
    FILE *file = begin_list("x,y,z,intensity\n");
    misses sums = {0};
    for (size_t row = 0; row < theirs.rows; row += 2) {
        const jf_vec3 place = place_in(&theirs, row, "");
        fprintf(file, "%.3f,%.3f,%.3f,%s\n", place.x, place.y, place.z,
                csv_text(&theirs, row, "intensity"));
    }
    fclose(file);
    index_list("list.csv", "IndexMode=AnyCell");
    const saved_sweep saved = read_saved(0);
    for (size_t row = 1; row < theirs.rows; row += 2)
        if (csv_number(&theirs, row, "used") == 1)
            add_saved_miss(&sums, &saved, scan, place_in(&theirs, row, ""));
    free(saved.reciprocals), csv_free(&theirs);
    return rms_of(sums);
}

/* DIALS's figures are those of dials.refine with scan_varying=True on the same rows, and for the
 * small molecule those of its reference.json. */
static void test_public_sweeps(void)
{
    const jf_vec3 thaumatin = {0.1887, 0.1797, 0.0804}, small_molecule = {0.293, 0.277, 0.639};
    const jf_scan scan = start_from("sweep_thaumatin_p6m");
    program_outcome outcome =
        index_list(data_path("sweep_thaumatin_p6m/indexed.csv").text, "IndexMode=AnyCell");
    testOk(is_within(rmsd_on_used("sweep_thaumatin_p6m"), jf_vec(0.1, 0.135, 0.082), "r.m.s.d.") &&
               strstr(outcome.output, "P 57.78 57.78 150.0") && strstr(outcome.output, "(tP)"),
           "thaumatin has DIALS's cell, and with its modules' offsets a smaller r.m.s.d.");
    testOk(is_within(rmsd_held_out("sweep_thaumatin_p6m", scan), jf_scale(thaumatin, 1.02),
                     "r.m.s.d."),
           "spots that took no part have DIALS's from the flat panel");
    start_from("sweep_smallmol_p2m");
    outcome =
        index_list(data_path("sweep_smallmol_p2m/strong_pixels.csv").text, "IndexMode=AnyCell");
    testOk(count_rows("o/spots.csv") == 3013 && strstr(outcome.output, "(hR)") &&
               is_within(rmsd_on_used("sweep_smallmol_p2m"), small_molecule, "r.m.s.d."),
           "a small molecule's strong pixels give DIALS's spots and class, and a closer fit");
}

MAIN(test_index_sweep)
{
    testPlan(12 + with_data(3));
    enter_scratch_folder();
    test_generated_sweeps();
    test_modules();
    test_pixels_of_stills();
    if (have_data())
        test_public_sweeps();
    return testDone();
}
