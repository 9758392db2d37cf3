/* Intensities against DIALS's for the public data, from its refined models. */
#include <stdlib.h>
#include <testMain.h>

#include "io/json.h"
#include "reference/reference.h"
#include "support/contents.h"
#include "support/csv.h"
#include "support/recorded.h"

/* One of DIALS's reflections with an I/σ of 10 or more. */
typedef struct pair {
    double h, k, l, z, theirs, ours, reach; /* the last is 1/d */
    int frames;
} pair;

typedef struct pairs {
    pair *all;
    size_t count;
} pairs;

static pairs read_strong(const char *name)
{
    csv table = csv_read(data_path("%s/integrated.csv", name).text);
    pairs strong = {plain_allocate(table.rows, sizeof(pair)), 0};
    for (size_t i = 0; i < table.rows; i++)
        if (csv_number(&table, i, "intensity") >= 10 * csv_number(&table, i, "sigma"))
            strong.all[strong.count++] = (pair){
                csv_number(&table, i, "h"), csv_number(&table, i, "k"), csv_number(&table, i, "l"),
                csv_number(&table, i, "z"), .theirs = csv_number(&table, i, "intensity")};
    csv_free(&table);
    return strong;
}

static void adopt_crystal(pipeline_fixture *bench, const char *name, size_t number,
                          jf_centring centring)
{
    const test_path path = data_path("%s/geometry.json", name);
    jf_json_file file;
    jf_error error;
    double a[3] = {0}, b[3] = {0}, c[3] = {0};
    require(jf_json_read(path.text, &file, &error), &error);
    const jf_json *crystal = jf_json_at(jf_json_get(file.root, "crystals"), number);
    require(jf_json_numbers(crystal, "a", a, 3, &error) &&
                jf_json_numbers(crystal, "b", b, 3, &error) &&
                jf_json_numbers(crystal, "c", c, 3, &error),
            &error);
    jf_json_free(&file);
    bench->config.model = read_reference_model(path.text);
    bench->config.model.has_lattice = true;
    bench->config.model.lattice =
        (jf_lattice){{a[0], a[1], a[2]}, {b[0], b[1], b[2]}, {c[0], c[1], c[2]}, (int32_t)centring};
    bench->config.integrate.enable = true;
}

static void add_frame(pairs *strong, const outcome *found)
{
    testDiag("%d of %d reflections are integrated", found->scalars.integrated,
             found->scalars.predicted);
    for (int32_t i = 0; i < found->scalars.integrated; i++) {
        const jf_reflection *row = &found->reflections[found->intensities[i].reflection];
        for (pair *own = strong->all; own < strong->all + strong->count; own++)
            if (own->h == row->h && own->k == row->k && own->l == row->l)
                own->ours += found->intensities[i].intensity, own->frames++,
                    own->reach = 1 / row->d;
    }
}

/* Of DIALS's reflections between two values of z. */
static void check_counts(const pipeline_fixture *bench, const char *what, const pairs *strong,
                         double from, double to)
{
    double all = 0, n = 0, x = 0, y = 0, xx = 0, xy = 0, yy = 0, most = 0;
    double ours[4] = {0}, theirs[4] = {0};
    for (const pair *own = strong->all; own < strong->all + strong->count; own++)
        if (own->z >= from && own->z < to)
            most = fmax(most, own->reach);
    for (const pair *own = strong->all; own < strong->all + strong->count; own++) {
        all += own->z >= from && own->z < to;
        if (own->frames == 0 || own->z < from || own->z >= to)
            continue;
        const int quarter = JF_MIN((int)(4 * own->reach / most), 3);
        ours[quarter] += own->ours, theirs[quarter] += own->theirs;
        n++, x += own->theirs, y += own->ours;
        xx += own->theirs * own->theirs, xy += own->theirs * own->ours, yy += own->ours * own->ours;
    }
    const double pearson = (n * xy - x * y) / sqrt((n * xx - x * x) * (n * yy - y * y));
    bool are_held = true;
    for (int i = 0; i < 4; i++)
        ours[i] /= theirs[i], are_held &= ours[i] >= 0.95 && ours[i] <= 1.08;
    check(bench, are_held && pearson >= 0.99 && n >= 0.8 * all,
          "%s: %.0f of DIALS's %.0f strong reflections, with %.3f, %.3f, %.3f and %.3f of their "
          "counts by quarter; Pearson %.4f",
          what, n, all, ours[0], ours[1], ours[2], ours[3], pearson);
}

static void test_insulin(pipeline_fixture *bench)
{
    const char *name = "insulin_p300k_rotation";
    jf_frame_file *file = pipeline_open_case(bench, name);
    pairs strong = read_strong(name);
    adopt_crystal(bench, name, 0, JF_CENTRING_I);
    bench->config.predict.mosaicity = 0.13;
    for (uint32_t index = 0; index < 10; index++)
        add_frame(&strong, pipeline_play_recorded(bench, file, index));
    check_counts(bench, "insulin", &strong, -INFINITY, INFINITY);
    free(strong.all);
    jf_frame_file_close(file);
}

static void test_thaumatin(pipeline_fixture *bench)
{
    const char *name = "thaumatin_p6m_stills";
    jf_frame_file *file = pipeline_open_case(bench, name);
    for (uint32_t index = 0; index < 2; index++) {
        pairs strong = read_strong(name);
        adopt_crystal(bench, name, index, JF_CENTRING_P);
        bench->config.predict.mosaicity = 0.25; /* as indexing finds it */
        add_frame(&strong, pipeline_play_recorded(bench, file, index));
        check_counts(bench, index ? "the weaker thaumatin" : "the strong thaumatin", &strong, index,
                     index + 1);
        free(strong.all);
    }
    jf_frame_file_close(file);
}

MAIN(test_dials_intensities)
{
    static pipeline_test *const tests[] = {test_insulin, test_thaumatin};
    testPlan(with_data(on_backends(3)));
    if (have_data())
        on_each_backend(tests, JF_COUNT(tests));
    return testDone();
}
