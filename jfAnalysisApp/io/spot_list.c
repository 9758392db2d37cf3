#include "io/spot_list.h"

#include <stdlib.h>

enum { FRAME, X, Y, Z, QX, QY, QZ, INTENSITY, COUNTS };

/* In mm, for lists of reciprocal vectors, which come with no geometry. */
static const double made_up_distance = 100, made_up_pixel = 0.1;

static const jf_column columns[] = {{"frame", JF_COLUMN_WHOLE, .optional = true},
                                    {"x", .optional = true},
                                    {"y", .optional = true},
                                    {"z", .optional = true},
                                    {"qx", .optional = true},
                                    {"qy", .optional = true},
                                    {"qz", .optional = true},
                                    {"intensity", .optional = true, .may_be_blank = true},
                                    {"counts", .optional = true, .may_be_blank = true}};

static const double *values_of(const jf_spot_list *list, size_t spot)
{
    return jf_text_table_row(&list->table, list->spots[spot].row);
}

/* Whether all of a column's numbers have this fractional part. */
static bool all_end_in(const jf_text_table *table, int column, double fraction)
{
    for (size_t row = 0; row < table->rows; row++) {
        const double value = jf_text_table_row(table, row)[column];
        if (value - floor(value) != fraction)
            return false;
    }
    return true;
}

static jf_list_form form_of(const jf_text_table *table)
{
    const bool *has = table->has;
    if (!(has[X] && has[Y]))
        return JF_LIST_OF_VECTORS;
    if (has[Z])
        return all_end_in(table, Z, 0.5) ? JF_LIST_OF_FRAMES_SPOTS : JF_LIST_OF_WHOLE_SPOTS;
    return has[COUNTS] && !has[INTENSITY] && all_end_in(table, X, 0) && all_end_in(table, Y, 0)
               ? JF_LIST_OF_PIXELS
               : JF_LIST_OF_FRAMES_SPOTS;
}

static bool choose_form(jf_spot_list *list, jf_error *error)
{
    const bool *has = list->table.has;
    list->form = form_of(&list->table);
    return list->form != JF_LIST_OF_VECTORS || (has[QX] && has[QY] && has[QZ]) ||
           jf_fail(error, "it needs the columns x and y, or qx, qy and qz");
}

/* A centroid may lie a little before the first frame. */
static bool find_frame(const jf_spot_list *list, size_t row, int32_t *frame, jf_error *error)
{
    const jf_text_table *table = &list->table;
    const double *values = jf_text_table_row(table, row);
    const double number = table->has[FRAME] ? values[FRAME] : table->has[Z] ? values[Z] : 0;
    if (number <= -1 || number >= INT32_MAX)
        return jf_fail(error, "line %u: %.10g is not a frame's number, which counts from 0",
                       table->lines[row], number);
    if (list->form != JF_LIST_OF_VECTORS && fmax(fabs(values[X]), fabs(values[Y])) > JF_MAX_SIDE)
        return jf_fail(error, "line %u: (%.10g, %.10g) is not a position in pixels",
                       table->lines[row], values[X], values[Y]);
    *frame = (int32_t)number;
    return true;
}

static int compare_spots(const void *one, const void *other)
{
    const jf_listed_spot *a = one, *b = other;
    return a->frame != b->frame ? a->frame - b->frame : (a->row > b->row) - (a->row < b->row);
}

static bool choose_spots(uint32_t first, uint32_t count, jf_spot_list *list, jf_error *error)
{
    if (!(list->spots = jf_allocate(list->table.rows, sizeof *list->spots, error)))
        return false;
    for (uint32_t row = 0; row < list->table.rows; row++) {
        int32_t frame;
        if (!find_frame(list, row, &frame, error))
            return false;
        if ((uint32_t)frame >= first && (!count || (uint32_t)frame - first < count))
            list->spots[list->count++] = (jf_listed_spot){frame, row};
    }
    qsort(list->spots, list->count, sizeof *list->spots, compare_spots);
    return list->count || !list->table.rows ||
           jf_fail(error, "it has no spot on the frames that --frames names");
}

bool jf_spot_list_read(const char *path, uint32_t first, uint32_t count, jf_spot_list *list,
                       jf_error *error)
{
    *list = (jf_spot_list){0};
    return (jf_text_table_read(path, columns, JF_COUNT(columns), JF_MAX_LISTED_SPOTS, &list->table,
                               error) &&
            choose_form(list, error) && choose_spots(first, count, list, error)) ||
           jf_fail_in(error, "%s", path);
}

void jf_spot_list_free(jf_spot_list *list)
{
    jf_text_table_free(&list->table);
    free(list->spots);
}

void jf_spot_list_replace(jf_spot_list *list, const jf_joined *spots, size_t count)
{
    jf_text_table *table = &list->table;
    for (uint32_t row = 0; row < count; row++) {
        const jf_peak *peak = &spots[row].peak;
        double *values = table->values + row * table->columns;
        values[X] = peak->x, values[Y] = peak->y, values[Z] = peak->angle;
        values[INTENSITY] = peak->intensity;
        list->spots[row] = (jf_listed_spot){(int32_t)peak->angle, row};
    }
    table->has[Z] = table->has[INTENSITY] = true;
    table->has[QX] = table->has[QY] = table->has[QZ] = false;
    list->count = table->rows = count;
    list->form = JF_LIST_OF_WHOLE_SPOTS;
}

jf_peak jf_listed_peak(const jf_spot_list *list, size_t spot, jf_scan scan)
{
    const double *values = values_of(list, spot);
    const double z = list->table.has[Z] ? values[Z] : list->spots[spot].frame + 0.5;
    return (jf_peak){.x = values[X],
                     .y = values[Y],
                     .angle = scan.start + z * scan.step,
                     .intensity =
                         fmax(values[list->form == JF_LIST_OF_PIXELS ? COUNTS : INTENSITY], 0)};
}

jf_vec3 jf_listed_vector(const jf_spot_list *list, size_t spot)
{
    const double *values = values_of(list, spot);
    return jf_vec(values[QX], values[QY], values[QZ]);
}

size_t jf_listed_columns(const jf_spot_list *list, const char **names)
{
    size_t count = 0;
    for (size_t i = X; i < JF_SPOT_LIST_COLUMNS; i++)
        if (list->table.has[i])
            names[count++] = columns[i].name;
    return count;
}

size_t jf_listed_values(const jf_spot_list *list, size_t spot, double *values)
{
    size_t count = 0;
    for (size_t i = X; i < JF_SPOT_LIST_COLUMNS; i++)
        if (list->table.has[i])
            values[count++] = values_of(list, spot)[i];
    return count;
}

/* On the Ewald sphere, 2·q·beam = -λ·|q|². The sign of the result is that of the beam's z. */
static double fit_wavelength(const jf_vec3 *vectors, size_t count)
{
    double products = 0, squares = 0;
    for (size_t i = 0; i < count; i++) {
        const double q2 = jf_dot(vectors[i], vectors[i]);
        products -= 2 * vectors[i].z * q2;
        squares += q2 * q2;
    }
    return products / squares;
}

bool jf_peaks_from_vectors(const jf_vec3 *vectors, size_t count, jf_model *model, jf_peak *peaks,
                           jf_error *error)
{
    const double fitted = count > 0 ? fit_wavelength(vectors, count) : -1,
                 wavelength = fabs(fitted);
    const jf_vec3 beam = {0, 0, copysign(1, fitted)};
    *model = (jf_model){.has_geometry = true,
                        .geometry = {.origin = jf_scale(beam, made_up_distance),
                                     .fast = {1, 0, 0},
                                     .slow = {0, beam.z, 0},
                                     .pixel_x = made_up_pixel,
                                     .pixel_y = made_up_pixel,
                                     .beam = beam,
                                     .wavelength = wavelength}};
    for (size_t i = 0; i < count; i++) {
        const jf_vec3 ray = jf_add_scaled(beam, vectors[i], wavelength);
        if (!(wavelength > 0.01 && fabs(jf_length(ray) - 1) < 0.01 && ray.z * beam.z > 0.05))
            return jf_fail(
                error,
                "vector %zu is not on the front half of an Ewald sphere: the vectors must "
                "be one still's, in 1/A, with the beam along z",
                i + 1);
        const double pixels = made_up_distance / made_up_pixel / fabs(ray.z);
        peaks[i] = (jf_peak){.x = ray.x * pixels, .y = ray.y * beam.z * pixels};
    }
    return true;
}
