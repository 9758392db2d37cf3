/* The exported files, read back without DIALS. */
#include <epicsUnitTest.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <testMain.h>
#include <unistd.h>

#include "io/export/export.h"
#include "io/export/mtz.h"
#include "io/expt.h"
#include "io/hdf5/h5.h"
#include "model/like_axes.h"
#include "support/contents.h"
#include "support/files.h"
#include "support/fixtures/dataset_fixture.h"

enum { CHECKS = 23, MTZ_CHECKS = 7 };
enum { H, K, L, ISYM, BATCH, FIT, FRACTION, X, ROT, COLUMNS };

static jf_error error;
static jf_exported exported;
static jf_dataset sweep, backward, stills;

static bool export_to(const char *folder, const jf_dataset *one, const jf_dataset *other)
{
    const jf_export_part parts[] = {{one, "/data/a \"b\"\n\xff.h5"}, {other, NULL}};
    return jf_export(scratch_path("%s", folder).text, parts, other ? 2 : 1, &exported, &error);
}

static double *read_column(const char *folder, const char *name, size_t count)
{
    const hid_t file = jf_h5_open(scratch_path("%s/integrated.refl", folder).text, &error);
    const hid_t group = H5Gopen2(file, "/dials/processing/group_0", H5P_DEFAULT);
    const jf_h5_reporting reporting = jf_h5_silence();
    jf_number_list list;
    if (!jf_h5_read_list(group, name, &list, &error) || list.count != count)
        testAbort("%s has not %zu values", name, count);
    jf_h5_close(group), jf_h5_close(file);
    jf_h5_restore(reporting);
    return list.values;
}

static jf_model read_model(const char *folder, int32_t number)
{
    jf_model model;
    jf_expt_chosen chosen;
    if (!jf_expt_read_choice(scratch_path("%s/integrated.expt", folder).text,
                             (jf_expt_choice){number, ""}, &model, &chosen, &error))
        testAbort("%s", error.text);
    return model;
}

static jf_vec3 reciprocal_point(jf_basis axes, double h, double k, double l)
{
    const jf_basis star = jf_reciprocal(&axes);
    return jf_combine(&star, jf_vec(h, k, l));
}

static void test_dials_files(void)
{
    const size_t count = sweep.reflection_count + backward.reflection_count;
    const jf_model model = read_model("two", 0), second = read_model("two", 1);
    const jf_basis axes = jf_axes_of_lattice(&model.lattice),
                   given = jf_axes_of_lattice(&sweep.crystals->model.lattice);
    testOk(model.lattice.centring == JF_CENTRING_P &&
               fabs(jf_volume(&given) / jf_volume(&axes) - 2) < 1e-9,
           "a centred cell becomes a primitive one");
    testOk(jf_length(jf_subtract(model.lattice.a, second.lattice.a)) +
                   jf_length(jf_subtract(model.lattice.b, second.lattice.b)) <
               1e-9,
           "a sweep that was indexed otherwise is indexed as the first");
    testOk(second.scan.start == 50 && second.scan.step == -1, "a backward sweep reads back as one");
    double *hkl = read_column("two", "miller_index", 3 * count),
           *lp = read_column("two", "lp", count);
    double *fit = read_column("two", "intensity.prf.value", count),
           *qe = read_column("two", "qe", count);
    double *place = read_column("two", "xyzcal.px", 3 * count),
           *flags = read_column("two", "flags", count);
    size_t wrong_points = 0, wrong_values = 0;
    for (size_t i = 0; i < sweep.reflection_count; i++) {
        const jf_whole_reflection *row = &sweep.reflections[i];
        const jf_vec3 point = reciprocal_point(axes, hkl[3 * i], hkl[3 * i + 1], hkl[3 * i + 2]);
        const bool is_fitted = row->flags & JF_WHOLE_FITTED;
        wrong_points +=
            jf_length(jf_subtract(point, reciprocal_point(given, row->h, row->k, row->l))) > 1e-9 ||
            place[3 * i + 2] != 7.0 + row->predicted.z;
        wrong_values +=
            is_fitted != !!((int)flags[i] & 512) ||
            (is_fitted && fabs(fit[i] * lp[i] / qe[i] -
                               row->fitted.value * jf_correction_of(row, false)) > 1e-6);
    }
    testOk(sweep.reflection_count > 500 && !wrong_points,
           "rows keep their points of the lattice and their frames");
    testOk(!wrong_values, "DIALS's correction gives our intensity");
    free(hkl), free(lp), free(fit), free(qe), free(place), free(flags);
}

/* How far from the Ewald sphere the batch's header puts a row, in 1/Å. */
static double excitation_in(const jf_mtz_batch *batch, const float *row)
{
    const float *cell = batch->values.cell, *source = batch->values.source;
    jf_basis axes, u;
    jf_axes_of(&(jf_unit_cell){cell[0], cell[1], cell[2], cell[3], cell[4], cell[5]}, &axes,
               &error);
    const jf_vec3 x = jf_unit(jf_reciprocal(&axes).v[0]), z = jf_unit(axes.v[2]);
    const jf_vec3 point = jf_project(&(jf_basis){{x, jf_cross(z, x), z}},
                                     reciprocal_point(axes, row[H], row[K], row[L]));
    for (int i = 0; i < 3; i++)
        u.v[i] = jf_vec(batch->values.u[i][0], batch->values.u[i][1], batch->values.u[i][2]);
    const jf_vec3 turned = jf_rotate(jf_combine(&u, point), jf_vec(0, 0, 1), row[ROT] * JF_DEGREE);
    return fabs(jf_length(jf_subtract(turned, jf_vec(source[0], source[1], source[2]))) - 1);
}

/* The fit, or else the sum. */
static jf_estimate best_estimate(const jf_whole_reflection *row)
{
    return row->flags & JF_WHOLE_FITTED ? row->fitted : row->summed;
}

static void add_whole_ones(const jf_dataset *set, size_t *count, double *sum)
{
    for (const jf_whole_reflection *row = set->reflections;
         row < set->reflections + set->reflection_count; row++)
        if (row->partiality >= 0.5 && (row->flags & (JF_WHOLE_SUMMED | JF_WHOLE_FITTED)))
            ++*count, *sum += best_estimate(row).value * jf_correction_of(row, false);
}

static bool follows(const float *row, const float *before)
{
    float keys[2][5];
    for (int i = 0; i < 10; i++) { /* the reader has turned Friedel mates back */
        const float *from = i < 5 ? before : row;
        keys[i / 5][i % 5] = i % 5 < ISYM && from[ISYM] == 2 ? -from[i % 5] : from[i % 5];
    }
    int i = 0;
    while (i < BATCH && keys[0][i] == keys[1][i])
        i++;
    return keys[0][i] <= keys[1][i];
}

static void test_mtz(void)
{
    static const jf_mtz_column columns[] = {{.label = "H"},
                                            {.label = "K"},
                                            {.label = "L"},
                                            {.label = "M/ISYM"},
                                            {.label = "BATCH"},
                                            {.label = "IPR"},
                                            {.label = "FRACTIONCALC"},
                                            {.label = "XDET"},
                                            {.label = "ROT"}};
    jf_mtz mtz;
    if (!jf_mtz_read(scratch_path("two/unmerged.mtz").text, columns, COLUMNS, &mtz, &error))
        testAbort("%s", error.text);
    testOk1(strcmp(mtz.space_group, "P 1") == 0 && mtz.dataset_count == 1 &&
            mtz.wavelengths[0] == 1);
    testOk(mtz.batch_count == 50 && mtz.batches[0].number == 8 && mtz.batches[30].number == 101,
           "each sweep has batches of its own");
    size_t count = 0, misplaced = 0, unsorted = 0;
    double sum = 0, found = 0, worst = 0;
    add_whole_ones(&sweep, &count, &sum);
    add_whole_ones(&backward, &count, &sum);
    for (const float *row = mtz.values; row < mtz.values + COLUMNS * mtz.row_count;
         row += COLUMNS) {
        const jf_mtz_batch *batch = &mtz.batches[(int)row[BATCH] - (row[BATCH] > 100 ? 71 : 8)];
        misplaced += row[ROT] < batch->values.phi_start || row[ROT] > batch->values.phi_end;
        unsorted += row > mtz.values && !follows(row, row - COLUMNS);
        worst = fmax(worst, excitation_in(batch, row));
        found += row[FIT];
    }
    testOk(mtz.row_count == count, "it has the %zu that are half recorded or more", count);
    testOk(fabs(found / sum - 1) < 1e-6, "they are corrected and scaled up");
    testOk(!misplaced, "each is in its batch's range of angles");
    testOk(worst < 1e-4, "where its batch's orientation makes it diffract, within %.2g", worst);
    testOk(!unsorted, "they are sorted");
    jf_mtz_free(&mtz);
}

static size_t count_of(const char *text, const char *words)
{
    size_t count = 0;
    for (; (text = strstr(text, words)); text++)
        count++;
    return count;
}

/* The numbers that follow the next `key`, whatever letters are between them. */
static const char *numbers_after(const char *text, const char *key, double *numbers, int count)
{
    char *at = strstr(text, key);
    for (int i = 0; i < count; i++)
        numbers[i] = at ? strtod(at + strcspn(at, "+-0123456789"), &at) : NAN;
    return at;
}

static jf_vec3 vector_after(const char *text, const char *key)
{
    double v[3];
    numbers_after(text, key, v, 3);
    return jf_vec(v[0], v[1], v[2]);
}

/* In CrystFEL's way: the beam along z, with lengths in pixels and 1/nm. */
static void check_stream_crystal(const char *text, const char *crystal,
                                 const jf_measured_crystal *given)
{
    double length, resolution, corner[2], shift[2], row[9], worst = 0, worst_value = 0;
    numbers_after(text, "clen =", &length, 1), numbers_after(text, "\nres =", &resolution, 1);
    numbers_after(text, "corner_x =", corner, 1), numbers_after(text, "corner_y =", corner + 1, 1);
    numbers_after(crystal, "det_shift", shift, 2);
    const jf_basis star = {{vector_after(crystal, "astar"), vector_after(crystal, "bstar"),
                            vector_after(crystal, "cstar")}};
    const jf_basis panel = {{vector_after(text, "/fs ="),
                             vector_after(text, "/ss ="),
                             {corner[0] + shift[0] * resolution / 1000,
                              corner[1] + shift[1] * resolution / 1000, length * resolution}}};
    const jf_basis inverse = jf_reciprocal(&panel);
    const char *line = strstr(crystal, "ss/px panel");
    bool is_whole = given->reflections > 20 && isfinite(jf_volume(&star) * jf_volume(&panel));
    for (size_t i = 0; i < given->reflections; i++) {
        const jf_whole_reflection *own = &stills.reflections[given->first_reflection + i];
        if (!(own->flags & (JF_WHOLE_SUMMED | JF_WHOLE_FITTED)))
            continue;
        line = numbers_after(line ? line : "", "\n", row, 9);
        is_whole &= line != NULL;
        const jf_vec3 at = jf_project(
            &inverse, jf_add(jf_vec(0, 0, 10), jf_combine(&star, jf_vec(row[0], row[1], row[2]))));
        worst = fmax(worst, hypot(at.x / at.z - row[7], at.y / at.z - row[8]));
        worst_value = fmax(worst_value, fabs(row[3] - best_estimate(own).value));
    }
    testOk(is_whole && worst < 0.5,
           "the stream's geometry and axes give its positions, but for %.2f of parallax", worst);
    testOk(worst_value < 0.0051 && jf_volume(&star) > 0, "its intensities are plain counts");
}

static void test_stream(void)
{
    testOk1(export_to("stills", &stills, NULL) && strstr(exported.files, "refl, crystals.stream"));
    char *text = file_contents(scratch_path("stills/crystals.stream").text, NULL);
    testOk(count_of(text, "Begin chunk") == 5 && count_of(text, "Begin crystal") == 6 &&
               strstr(text, "Event: //8\n"),
           "a frame's lattices share its chunk");
    testOk(count_of(text, "lattice_type = tetragonal\ncentering = I\nunique_axis = c\n") == 7 &&
               strstr(text, "\nc = 67.000 A\n"),
           "it has the conventional cell");
    testOk(strstr(text, "\n 100.50  200.25       5.00     1000.00 p0\n") != NULL, "and the peaks");
    testOk(strstr(text, "filename: /data/a \"b\"?\xff.h5\n") != NULL, "a name stays on its line");
    check_stream_crystal(text, strstr(strstr(text, "End crystal"), "Begin crystal"),
                         &stills.crystals[1]);
    free(text);
}

static bool is_as_before(const char *name, char *before, size_t size)
{
    size_t now;
    char *after = file_contents(scratch_path("%s", name).text, &now);
    const bool same = now == size && memcmp(before, after, size) == 0;
    free(before), free(after);
    return same;
}

static void test_safety(void)
{
    testOk(export_to("two", &sweep, NULL) && export_to("stills", &stills, NULL),
           "a run replaces an earlier one's files");
    size_t size;
    const test_path refl = scratch_path("two/integrated.refl");
    char *before = file_contents(refl.text, &size);
    struct rlimit earlier;
    getrlimit(RLIMIT_FSIZE, &earlier);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){size / 2, earlier.rlim_max});
    const bool written = export_to("two", &backward, &sweep);
    setrlimit(RLIMIT_FSIZE, &earlier);
    check_refused(written, &error, "integrated.refl: cannot be written", "no room");
    glob_t drafts;
    testOk(is_as_before("two/integrated.refl", before, size) &&
               glob(scratch_path("two/*.part").text, 0, NULL, &drafts) == GLOB_NOMATCH,
           "the earlier file is whole, and no draft is left");

    before = file_contents(refl.text, &size);
    before[size - 1] ^= 1;
    write_contents(refl.text, before, size);
    scratch_file("two/integrated.expt", "{\"__id__\": \"ExperimentList\"}");
    scratch_file("two/unmerged.mtz", "MTZ ");
    scratch_file("two/crystals.stream", "CrystFEL stream format 2.3\nGenerated by CrystFEL");
    check_refused(export_to("two", &sweep, &stills), &error, "integrated.expt: it exists",
                  "another program's file");
    testOk(!exported.files[0] && is_as_before("two/integrated.refl", before, size),
           "such files and edited ones are kept");
    unlink(scratch_path("two/crystals.stream").text);
    testOk(!export_to("two", &sweep, &stills) && strcmp(exported.files, "crystals.stream") == 0 &&
               strstr(exported.note.text, "stills are only in"),
           "and stop no other file");
}

static void test_too_little(void)
{
    testOk(export_to("none", &(jf_dataset){0}, NULL) && !exported.files[0] &&
               strstr(exported.note.text, "no reflections"),
           "no crystal: %s", exported.note.text);
    for (size_t i = 0; i < sweep.reflection_count; i++)
        sweep.reflections[i].partiality = 0.3F;
    testOk(export_to("stills", &sweep, NULL) &&
               strcmp(exported.files, "integrated.expt, integrated.refl") == 0 &&
               strstr(exported.note.text, "half or more; crystals.stream is an earlier"),
           "only partials: %s", exported.note.text);
    sweep.crystals->reflections = 0;
    testOk(export_to("bare", &sweep, NULL) && strcmp(exported.files, "integrated.expt") == 0 &&
               strstr(exported.note.text, "no reflections"),
           "a bare crystal: %s", exported.note.text);
    sweep.crystals->model.lattice.a.x = NAN;
    check_refused(export_to("bare", &sweep, NULL), &error, "crystal 0 cannot be exported",
                  "a broken lattice");
}

/* a, b, c become b, -a, c. */
static void reindex(jf_dataset *set)
{
    jf_lattice *mean = &set->crystals->model.lattice;
    *mean = (jf_lattice){mean->b, jf_scale(mean->a, -1), mean->c, mean->centring};
    for (jf_basis *axes = set->crystals->path->axes;
         axes < set->crystals->path->axes + set->crystals->path->knots; axes++)
        *axes = (jf_basis){{axes->v[1], jf_scale(axes->v[0], -1), axes->v[2]}};
    for (jf_whole_reflection *row = set->reflections;
         row < set->reflections + set->reflection_count; row++) {
        const int32_t h = row->h;
        row->h = row->k, row->k = -h;
    }
}

MAIN(test_export)
{
    testPlan(CHECKS + MTZ_CHECKS);
    sweep = make_sweep_dataset((jf_scan){-10, 1, 30}, 7, 3);
    backward = make_sweep_dataset((jf_scan){50, -1, 20}, 0, 3);
    stills = make_stills_dataset(6, 2.5);
    reindex(&backward);
    testOk(export_to("two", &sweep, &backward) &&
               jf_has_gemmi() == !strstr(exported.note.text, "no gemmi"),
           "two sweeps give %s", exported.files);
    test_dials_files();
    if (jf_has_gemmi())
        test_mtz();
    else
        testSkip(MTZ_CHECKS, "this build has no gemmi");
    test_stream();
    test_safety();
    test_too_little();
    jf_dataset_free(&sweep), jf_dataset_free(&backward), jf_dataset_free(&stills);
    return testDone();
}
