#include "cli/tables.h"

#include <math.h>

static bool is_column(const jf_tables *tables, const jf_param *param)
{
    if (param->role != JF_RESULT)
        return false;
    const size_t offset = jf_row_offset(&jf_analyser_table, param);
    return !tables->only_indexing || offset == offsetof(jf_scalars, spots) ||
           offset - offsetof(jf_scalars, index) < sizeof(jf_index_scalars);
}

static void print_heading(const jf_tables *tables, size_t which)
{
    const jf_table *table = &tables->all[which];
    const jf_param *param;
    fputs(which == JF_DEFECTS_CSV    ? "x,y,verdict,masked,reason"
          : which == JF_SPECTRUM_CSV ? "charge,clusters"
                                     : "frame",
          table->csv.file);
    for (size_t i = 0; table->format && i < table->format->column_count; i++)
        fprintf(table->csv.file, ",%s", table->format->columns[i]);
    for (size_t i = 0; which == JF_FRAMES_CSV && (param = jf_param_at(&jf_analyser_table, i)); i++)
        if (is_column(tables, param))
            fprintf(table->csv.file, ",%s", param->name);
    fputc('\n', table->csv.file);
}

bool jf_tables_open(jf_tables *tables, const jf_call *call, jf_error *error)
{
    for (size_t i = 0; i < JF_COUNT(tables->all); i++) {
        jf_table *table = &tables->all[i];
        if (!table->name[0])
            continue;
        if (!jf_csv_open(&table->csv, call, table->name, error))
            return false;
        print_heading(tables, i);
    }
    return true;
}

static jf_table table_of(const jf_list_format *format)
{
    jf_table table = {.format = format};
    snprintf(table.name, sizeof table.name, "%s.csv", format->name);
    return table;
}

jf_tables jf_tables_for_frames(unsigned families, bool has_pixels)
{
    jf_tables tables = {.all = {{.name = "frames.csv"}}};
    if (has_pixels && families & JF_IMAGE_LISTS)
        tables.all[JF_DEFECTS_CSV] = (jf_table){.name = "defects.csv"};
    if (families & JF_STRIP_LISTS)
        tables.all[JF_SPECTRUM_CSV] = (jf_table){.name = "spectrum.csv"};
    const jf_lists lists = jf_lists_of(&jf_analyser_table);
    for (size_t i = 0; i < lists.count; i++)
        if (families & lists.at[i]->family && (has_pixels || lists.at[i]->is_predicted))
            tables.all[JF_FIRST_LIST_CSV + i] = table_of(lists.at[i]);
    return tables;
}

jf_tables jf_tables_for_list(const jf_list_format *spots)
{
    jf_tables tables = {true, {{.name = "frames.csv"}}};
    tables.all[JF_FIRST_LIST_CSV] = table_of(spots);
    tables.all[JF_FIRST_LIST_CSV + 1] = table_of(&jf_lattice_format);
    return tables;
}

/* A number that was a float has no more than eight digits worth printing. An `exact` one reads back
 * with the same bits. */
static void print_number(FILE *file, double number, bool exact)
{
    if (isnan(number))
        fputs(",nan", file);
    else if (number == floor(number) && fabs(number) < 1e18)
        fprintf(file, ",%lld", (long long)number);
    else if (exact)
        fprintf(file, ",%.17g", number);
    else
        fprintf(file, ",%.*g", (float)number == number ? 8 : 10, number);
}

static void print_scalars(const jf_tables *tables, const jf_result *result)
{
    FILE *file = tables->all[JF_FRAMES_CSV].csv.file;
    const jf_param *param;
    fprintf(file, "%d", result->frame.id);
    for (size_t i = 0; (param = jf_param_at(&jf_analyser_table, i)); i++) {
        if (!is_column(tables, param))
            continue;
        const double number = jf_row_number(&jf_analyser_table, param, &result->scalars);
        if (param->kind == JF_CHOICE)
            fprintf(file, ",%s", param->choices[(int)number].label);
        else
            print_number(file, number, false);
    }
    fputc('\n', file);
}

static void print_row(const jf_table *table, int32_t frame, const double *values)
{
    fprintf(table->csv.file, "%d", frame);
    for (size_t i = 0; i < table->format->column_count; i++)
        print_number(table->csv.file, values[i],
                     table->format->family & (JF_STRIP_LISTS | JF_EVENT_LISTS));
    fputc('\n', table->csv.file);
}

static void print_list(const jf_table *table, const jf_result *result)
{
    for (size_t row = 0; row < table->format->row_count(result); row++) {
        double values[JF_MAX_LIST_COLUMNS];
        table->format->fill_row(result, row, values);
        print_row(table, result->frame.id, values);
    }
}

static bool add_lists(jf_tables *tables, const jf_result *result, unsigned families,
                      jf_error *error)
{
    for (const jf_table *table = tables->all; table < tables->all + JF_COUNT(tables->all);
         table++) {
        if (table->format && table->format->family & families && table->format->row_count)
            print_list(table, result);
        if (!jf_csv_check(&table->csv, error))
            return false;
    }
    return true;
}

bool jf_tables_add_frame(jf_tables *tables, const jf_result *result, jf_error *error)
{
    print_scalars(tables, result);
    return add_lists(tables, result, ~(unsigned)JF_EVENT_LISTS, error);
}

bool jf_tables_add_events(jf_tables *tables, const jf_hit_list *list, jf_error *error)
{
    jf_result result;
    jf_result_of_events(&result, list);
    return add_lists(tables, &result, JF_EVENT_LISTS, error);
}

void jf_tables_add_spot(jf_tables *tables, int32_t frame, const double *values)
{
    print_row(&tables->all[JF_FIRST_LIST_CSV], frame, values);
}

bool jf_tables_close(jf_tables *tables, jf_error *error)
{
    bool written = true;
    for (size_t i = 0; i < JF_COUNT(tables->all); i++)
        written = jf_csv_close(&tables->all[i].csv, written, error);
    return written;
}
