#include "features/recorder/packed.h"

#include <string.h>

enum { ROWS_AT_ONCE = 64 }; /* which stay in the nearest cache */

/* A column that is not named here is a float with no unit. */
static const struct {
    const char *names; /* each between spaces */
    jf_pixel_type type;
    const char *units;
} kinds[] = {{" h k l npix spots reflections first width ", JF_INT32, NULL},
             {" peak_x peak_y left top right bottom ", JF_INT16, "pixel"},
             {" peak ", JF_INT32, "counts"},
             {" saturated ice matched lattice ", JF_INT8, NULL},
             {" intensity ", JF_FLOAT64, "counts"},
             {" sigma background ", JF_FLOAT32, "counts"},
             {" x y beam_x beam_y residual ", JF_FLOAT32, "pixel"},
             {" d a b c ax ay az bx by bz cx cy cz ", JF_FLOAT32, "angstrom"},
             {" alpha beta gamma mosaicity ", JF_FLOAT32, "deg"},
             {" q ", JF_FLOAT32, "1/angstrom"}};

static jf_packed_column describe(const jf_list_format *list, const char *name, size_t bytes_before)
{
    jf_packed_column column = {JF_FLOAT32, NULL, bytes_before};
    char word[JF_TEXT_SIZE];
    snprintf(word, sizeof word, " %s ", name);
    for (size_t i = 0; i < JF_COUNT(kinds); i++)
        if (strstr(kinds[i].names, word))
            column.type = kinds[i].type, column.units = kinds[i].units;
    if (list->is_precise && column.type == JF_FLOAT32)
        column.type = JF_FLOAT64;
    return column;
}

void jf_packing_init(jf_packing *packing, const jf_param_table *table)
{
    *packing = (jf_packing){table, .lists = jf_lists_of(table)};
    for (size_t i = 0; i < packing->lists.count; i++) {
        const jf_list_format *format = packing->lists.at[i];
        for (size_t n = 0; format->is_recorded && n < format->column_count; n++) {
            packing->columns[i][n] = describe(format, format->columns[n], packing->row_bytes[i]);
            packing->row_bytes[i] += jf_pixel_size(packing->columns[i][n].type);
        }
    }
}

/* So that every column starts aligned. */
static size_t padded(size_t rows)
{
    return (rows + sizeof(double) - 1) / sizeof(double) * sizeof(double);
}

static jf_packed head_of(const jf_packing *packing, const jf_result *result)
{
    jf_packed head = {sizeof head, result->frame.time_stamp, .scalars = result->scalars};
    for (size_t i = 0; i < packing->lists.count; i++) {
        const jf_list_format *list = packing->lists.at[i];
        head.rows[i] = list->is_recorded ? (uint32_t)list->row_count(result) : 0;
        head.starts[i] = head.bytes;
        head.bytes += padded(head.rows[i]) * packing->row_bytes[i];
    }
    return head;
}

size_t jf_packed_size(const jf_packing *packing, const jf_result *result)
{
    return head_of(packing, result).bytes;
}

const void *jf_packed_values(const jf_packing *packing, const jf_packed *packed, size_t list,
                             size_t column)
{
    return (const char *)packed + packed->starts[list] +
           padded(packed->rows[list]) * packing->columns[list][column].bytes_before;
}

#define STORE_AS(type)                                                                             \
    _Pragma("GCC unroll 4") for (size_t i = 0; i < count; i++)((type *)to)[i] =                    \
        (type)from[i * stride]

/* Converts every stride'th number to the type, which is one that a column can have. */
static void store_as(jf_pixel_type type, void *to, const double *from, size_t count, size_t stride)
{
    if (type == JF_FLOAT32)
        STORE_AS(float);
    else if (type == JF_FLOAT64)
        STORE_AS(double);
    else if (type == JF_INT8)
        STORE_AS(int8_t);
    else if (type == JF_INT16)
        STORE_AS(int16_t);
    else
        STORE_AS(int32_t);
}

static void pack_list(const jf_packing *packing, const jf_result *result, jf_packed *packed,
                      size_t list)
{
    const jf_list_format format = *packing->lists.at[list];
    double rows[ROWS_AT_ONCE * JF_MAX_LIST_COLUMNS];
    for (size_t first = 0; first < packed->rows[list]; first += ROWS_AT_ONCE) {
        const size_t count = JF_MIN(ROWS_AT_ONCE, packed->rows[list] - first);
        for (size_t row = 0; row < count; row++)
            format.fill_row(result, first + row, rows + row * format.column_count);
        for (size_t n = 0; n < format.column_count; n++) {
            const jf_pixel_type type = packing->columns[list][n].type;
            char *values = (char *)jf_packed_values(packing, packed, list, n);
            store_as(type, values + first * jf_pixel_size(type), rows + n, count,
                     format.column_count);
        }
    }
}

void jf_pack(const jf_packing *packing, const jf_result *result, jf_table_rows table_rows,
             jf_packed *packed)
{
    *packed = head_of(packing, result);
    packed->table_rows = table_rows;
    if (table_rows.is_void)
        packed->scalars.image_number = JF_UNKNOWN_IMAGE, packed->scalars.angle = NAN;
    for (size_t i = 0; i < packing->lists.count; i++)
        pack_list(packing, result, packed, i);
}
