#include "analyser/packed.h"

static size_t recorded_rows(const jf_list_use *list, const jf_result *result)
{
    return list->recorded ? list->format->row_count(result) : 0;
}

size_t jf_packed_size(const jf_result *result)
{
    size_t values = 0;
    for (size_t i = 0; i < jf_list_count; i++)
        values += recorded_rows(&jf_lists[i], result) * jf_lists[i].format->column_count;
    return sizeof(jf_packed) + values * sizeof(double);
}

void jf_pack(const jf_result *result, jf_packed *packed)
{
    *packed =
        (jf_packed){jf_packed_size(result), result->frame.time_stamp, .scalars = result->scalars};
    for (size_t i = 0, used = 0; i < jf_list_count; i++) {
        const jf_list_format format = *jf_lists[i].format;
        const size_t rows = recorded_rows(&jf_lists[i], result);
        packed->rows[i] = rows, packed->starts[i] = used;
        for (size_t row = 0; row < rows; row++, used += format.column_count)
            format.fill_row(result, row, packed->values + used);
    }
}
