#include "support/truth/comparison.h"

#include <epicsUnitTest.h>
#include <stdio.h>

#include "base/algebra.h"
#include "io/hdf5/h5.h"
#include "support/contents.h"
#include "support/files.h"
#include "support/jfanalyse.h"

enum {
    MOST_WORDS = 64,
    SUMMED = 256,
    FITTED = 512,
    OVERLOADED = 1024
}; /* the last three are DIALS's flags */

static int by_index(const void *first, const void *second)
{
    const true_reflection *a = first, *b = second;
    for (int i = 0; i < 3; i++)
        if (a->hkl[i] != b->hkl[i])
            return a->hkl[i] - b->hkl[i];
    return a->first_frame - b->first_frame;
}

/* Sums over the frames, weighted by partiality. */
static true_reflection read_part(const csv *table, size_t row)
{
    const double share = csv_number(table, row, "partiality");
    const int32_t frame = (int32_t)csv_number(table, row, "frame");
    return (true_reflection){{(int32_t)csv_number(table, row, "h"),
                              (int32_t)csv_number(table, row, "k"),
                              (int32_t)csv_number(table, row, "l")},
                             frame,
                             frame,
                             .x = share * csv_number(table, row, "x"),
                             .y = share * csv_number(table, row, "y"),
                             .z = share * (frame + 0.5),
                             .d = csv_number(table, row, "d"),
                             .intensity = share * csv_number(table, row, "intensity"),
                             .recorded = share};
}

static void join_parts(truth *known, size_t parts)
{
    for (const true_reflection *part = known->rows; part < known->rows + parts; part++) {
        true_reflection *last = known->count ? &known->rows[known->count - 1] : NULL;
        if (!last || known->is_still || memcmp(last->hkl, part->hkl, sizeof part->hkl) != 0 ||
            part->first_frame > last->last_frame + 1) {
            known->rows[known->count++] = *part;
            continue;
        }
        last->last_frame = part->last_frame;
        last->x += part->x, last->y += part->y, last->z += part->z;
        last->intensity += part->intensity, last->recorded += part->recorded;
    }
}

static void finish_row(const truth *known, true_reflection *row)
{
    row->x /= row->recorded, row->y /= row->recorded, row->z /= row->recorded;
    if (!known->is_still)
        row->intensity /= row->recorded;
}

static void run_simulator(const char *folder, const char *settings)
{
    const test_path out = scratch_path("%s", folder);
    const char *arguments[MOST_WORDS + 1] = {"jfanalyse", "simulate", "--out", out.text};
    char *words = strdup(settings), *rest = words;
    for (int i = 4; i < MOST_WORDS && (arguments[i] = strtok_r(rest, " ", &rest));)
        i++;
    const program_outcome ended = jfanalyse_with(arguments);
    free(words);
    if (ended.status != 0)
        testAbort("%s", ended.errors);
}

truth simulate_truth(const char *folder, const char *settings)
{
    run_simulator(folder, settings);
    csv table = csv_read(scratch_path("%s/true_reflections.csv", folder).text);
    truth known = {must_allocate(table.rows * sizeof *known.rows),
                   .frames = (int32_t)csv_number(&table, table.rows - 1, "frame") + 1,
                   .is_still = strstr(settings, "Mode=Serial") != NULL};
    size_t parts = 0;
    for (size_t i = 0; i < table.rows; i++) {
        const true_reflection part = known.rows[parts] = read_part(&table, i);
        parts += part.hkl[0] || part.hkl[1] || part.hkl[2]; /* else it is ice */
    }
    qsort(known.rows, parts, sizeof *known.rows, by_index);
    join_parts(&known, parts);
    for (size_t i = 0; i < known.count; i++)
        finish_row(&known, &known.rows[i]);
    csv_free(&table);
    return known;
}

enum { ID, HKL, PLACE, FLAGS, SUM, SUM_VARIANCE, FIT, FIT_VARIANCE, LP, QE, PARTIALITY, COLUMNS };

typedef struct reflection_table {
    double *columns[COLUMNS];
    size_t rows;
    double least_qe; /* at right angles, where the simulator's sensor counts as whole */
} reflection_table;

static reflection_table read_table(const char *path)
{
    static const char *const names[COLUMNS] = {"id",
                                               "miller_index",
                                               "xyzcal.px",
                                               "flags",
                                               "intensity.sum.value",
                                               "intensity.sum.variance",
                                               "intensity.prf.value",
                                               "intensity.prf.variance",
                                               "lp",
                                               "qe",
                                               "partiality"};
    const hid_t file = H5Fopen(path, H5F_ACC_RDONLY, H5P_DEFAULT);
    const hid_t group = H5Gopen2(file, "/dials/processing/group_0", H5P_DEFAULT);
    reflection_table table = {.rows = jf_h5_shape_of(group, "id").sizes[0], .least_qe = INFINITY};
    for (int i = 0; i < COLUMNS; i++) {
        const hid_t column = H5Dopen2(group, names[i], H5P_DEFAULT);
        table.columns[i] = must_allocate(3 * table.rows * sizeof(double));
        if (H5Dread(column, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, table.columns[i]) < 0)
            testAbort("%s has no %s", path, names[i]);
        jf_h5_close(column);
    }
    for (size_t i = 0; i < table.rows; i++)
        table.least_qe = fmin(table.least_qe, table.columns[QE][i]);
    jf_h5_close(group);
    jf_h5_close(file);
    return table;
}

static jf_vec3 vector_at(const reflection_table *table, int column, size_t row)
{
    const double *values = table->columns[column] + 3 * row;
    return jf_vec(values[0], values[1], values[2]);
}

/* Some rows of a table that share a crystal. */
typedef struct crystal_rows {
    const reflection_table *table;
    size_t first, end;
    double frame; /* of a still, at its middle */
} crystal_rows;

static const true_reflection *true_row_near(const truth *known, jf_vec3 place)
{
    for (const true_reflection *row = known->rows; row < known->rows + known->count; row++)
        if (fabs(row->x - place.x) < 1 && fabs(row->y - place.y) < 1 &&
            fabs(row->z - place.z) < 0.9)
            return row;
    return NULL;
}

static jf_vec3 place_of(const truth *known, const crystal_rows *own, size_t row)
{
    const jf_vec3 place = vector_at(own->table, PLACE, row);
    return known->is_still ? jf_vec(place.x, place.y, own->frame) : place;
}

enum { SAMPLED = 200 };

/* The change from the table's indices to the true ones, fitted to reflections that share a place.
 */
static bool find_change(const truth *known, const crystal_rows *own, jf_basis *change)
{
    jf_basis squares = {0}, products = {0};
    int tried = 0, paired = 0;
    for (size_t i = own->first; i < own->end; i += (own->end - own->first) / SAMPLED + 1, tried++) {
        const true_reflection *near = true_row_near(known, place_of(known, own, i));
        const jf_vec3 hkl = vector_at(own->table, HKL, i);
        for (int j = 0; near && j < 3; j++) {
            squares.v[j] =
                jf_add_scaled(squares.v[j], hkl, own->table->columns[HKL][3 * i + (size_t)j]);
            products.v[j] = jf_add_scaled(products.v[j], hkl, near->hkl[j]);
        }
        paired += near != NULL;
    }
    const jf_basis inverse = jf_reciprocal(&squares);
    for (int j = 0; j < 3; j++)
        change->v[j] = jf_nearest_whole(jf_project(&inverse, products.v[j]));
    return 5 * paired > tried;
}

/* The passage of these indices that a frame is part of, or next to. */
static const true_reflection *find_true_row(const truth *known, jf_vec3 hkl, double z)
{
    const true_reflection key = {{(int32_t)hkl.x, (int32_t)hkl.y, (int32_t)hkl.z},
                                 .first_frame = -1};
    const double slack = known->is_still ? 0 : 5;
    size_t low = 0;
    for (size_t high = known->count; low < high;)
        if (by_index(&known->rows[(low + high) / 2], &key) < 0)
            low = (low + high) / 2 + 1;
        else
            high = (low + high) / 2;
    for (const true_reflection *row = known->rows + low;
         row < known->rows + known->count && memcmp(row->hkl, key.hkl, sizeof key.hkl) == 0; row++)
        if (z >= row->first_frame - slack && z <= row->last_frame + 1 + slack)
            return row;
    return NULL;
}

static estimate estimate_at(const reflection_table *table, size_t row, int column, uint64_t flag)
{
    if (!((uint64_t)table->columns[FLAGS][row] & flag))
        return (estimate){NAN, NAN};
    return (estimate){table->columns[column][row], sqrt(table->columns[column + 1][row])};
}

/* A table's sum is what the frames recorded, but its fit is of the whole reflection. */
static measurement measurement_at(const reflection_table *table, size_t row, bool is_still)
{
    const double share = is_still ? 1 : table->columns[PARTIALITY][row];
    const estimate sum = estimate_at(table, row, SUM, SUMMED);
    return (measurement){{sum.value / share, sum.sigma / share},
                         estimate_at(table, row, FIT, FITTED),
                         table->columns[LP][row] * table->least_qe / table->columns[QE][row],
                         share,
                         (uint64_t)table->columns[FLAGS][row] & OVERLOADED};
}

/* A still's table does not name its frame, which is the first from that of the last crystal on
 * whose truth it fits. A crystal that fits none is left unmeasured. */
static void match_crystal(const truth *known, crystal_rows *own, measurement *found)
{
    const double last_frame = own->frame;
    jf_basis change;
    while (!find_change(known, own, &change))
        if (!known->is_still || ++own->frame > known->frames) {
            own->frame = last_frame;
            return;
        }
    for (size_t i = own->first; i < own->end; i++) {
        const jf_vec3 hkl = jf_project(&change, vector_at(own->table, HKL, i));
        const true_reflection *row = find_true_row(known, hkl, place_of(known, own, i).z);
        if (row)
            found[row - known->rows] = measurement_at(own->table, i, known->is_still);
    }
}

measurement *measurements_of(const truth *known, const char *path)
{
    const reflection_table table = read_table(path);
    const double *ids = table.columns[ID];
    measurement *found = must_allocate(known->count * sizeof *found);
    for (size_t i = 0; i < known->count; i++)
        found[i] = (measurement){{NAN, NAN}, {NAN, NAN}, 0, 0, false};
    for (crystal_rows own = {&table, .frame = 0.5}; own.first < table.rows; own.first = own.end) {
        while (own.end < table.rows && ids[own.end] == ids[own.first])
            own.end++;
        match_crystal(known, &own, found);
    }
    for (int i = 0; i < COLUMNS; i++)
        free(table.columns[i]);
    return found;
}

measurement *process_frames(const truth *known, const char *folder)
{
    const program_outcome ended = jfanalyse("process", scratch_path("%s/frames.h5", folder).text,
                                            "--out", scratch_path("%s/out", folder).text);
    if (ended.status != 0)
        testAbort("%s", ended.errors);
    return measurements_of(known, scratch_path("%s/out/integrated.refl", folder).text);
}

estimate best_of(const measurement *row)
{
    return isnan(row->fitted.value) ? row->summed : row->fitted;
}

bool is_whole(const measurement *row)
{
    return row->partiality > 0.99 && !isnan(best_of(row).value);
}

int shell_of(double d, double d_min, int shells)
{
    return JF_MIN((int)(shells * pow(d_min / d, 3)), shells - 1);
}

double d_min_of(const truth *known)
{
    double least = INFINITY;
    for (size_t i = 0; i < known->count; i++)
        least = fmin(least, known->rows[i].d);
    return least;
}
