#include "cli/tables.h"

#include <errno.h>
#include <limits.h>
#include <math.h>
#include <string.h>
#include <sys/stat.h>

enum { MAX_COLUMNS = 64 };

static const char *const names[JF_TABLES] = {"frames.csv", "predicted.csv", "spots.csv",
                                             "defects.csv"};
static const jf_list_format *const formats[JF_TABLES] = {
    [JF_PREDICTED_CSV] = &jf_reflection_format, [JF_SPOTS_CSV] = &jf_spot_format};

bool jf_make_folders(const char *folder, jf_error *error)
{
    char path[PATH_MAX];
    if (snprintf(path, sizeof path, "%s/", folder) >= (int)sizeof path)
        return jf_fail(error, "%.60s...: %s", folder, strerror(ENAMETOOLONG));
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (mkdir(path, 0777) != 0 && errno != EEXIST)
            return jf_fail(error, "the folder %.200s cannot be made: %s", path, strerror(errno));
        *slash = '/';
    }
    return true;
}

static bool cannot_write(const jf_tables *tables, jf_table table, jf_error *error)
{
    return jf_fail(error, "%.200s/%s cannot be written: %s", tables->folder, names[table],
                   strerror(errno));
}

static void print_heading(FILE *file, jf_table table)
{
    const jf_param *param;
    fputs(table == JF_DEFECTS_CSV ? "x,y,verdict,masked,reason" : "frame", file);
    for (size_t i = 0; formats[table] && i < formats[table]->column_count; i++)
        fprintf(file, ",%s", formats[table]->columns[i]);
    for (size_t i = 0; table == JF_FRAMES_CSV && (param = jf_param_at(&jf_analyser_table, i)); i++)
        if (param->role == JF_RESULT)
            fprintf(file, ",%s", param->name);
    fputc('\n', file);
}

bool jf_tables_open(jf_tables *tables, const char *folder, bool has_pixels, jf_error *error)
{
    *tables = (jf_tables){.folder = folder};
    if (!jf_make_folders(folder, error))
        return false;
    for (jf_table table = 0; table < (has_pixels ? JF_TABLES : JF_SPOTS_CSV); table++) {
        char path[PATH_MAX + 32];
        snprintf(path, sizeof path, "%s/%s", folder, names[table]);
        if (!(tables->files[table] = fopen(path, "w")))
            return cannot_write(tables, table, error);
        print_heading(tables->files[table], table);
    }
    return true;
}

/* A number that was a float has no more than eight digits worth printing. */
static void print_number(FILE *file, double number)
{
    if (number == floor(number) && fabs(number) < 1e18)
        fprintf(file, ",%lld", (long long)number);
    else
        fprintf(file, ",%.*g", (float)number == number ? 8 : 10, number);
}

static void print_scalars(FILE *file, const jf_result *result)
{
    const jf_param *param;
    fprintf(file, "%d", result->frame.id);
    for (size_t i = 0; (param = jf_param_at(&jf_analyser_table, i)); i++) {
        if (param->role != JF_RESULT)
            continue;
        const double number = jf_param_number(param, &result->scalars);
        if (param->kind == JF_CHOICE)
            fprintf(file, ",%s", param->choices[(int)number].label);
        else
            print_number(file, number);
    }
    fputc('\n', file);
}

static void print_list(FILE *file, const jf_list_format *format, const jf_result *result)
{
    for (size_t row = 0; row < format->row_count(result); row++) {
        double values[MAX_COLUMNS];
        format->fill_row(result, row, values);
        fprintf(file, "%d", result->frame.id);
        for (size_t i = 0; i < format->column_count; i++)
            print_number(file, values[i]);
        fputc('\n', file);
    }
}

bool jf_tables_add_frame(jf_tables *tables, const jf_result *result, jf_error *error)
{
    for (jf_table table = 0; table < JF_DEFECTS_CSV && tables->files[table]; table++) {
        if (formats[table])
            print_list(tables->files[table], formats[table], result);
        else
            print_scalars(tables->files[table], result);
        if (ferror(tables->files[table]))
            return cannot_write(tables, table, error);
    }
    return true;
}

void jf_tables_add_defects(jf_tables *tables, const jf_defect *defects, size_t count)
{
    for (const jf_defect *defect = defects; defect < defects + count; defect++) {
        char reason[JF_TEXT_SIZE];
        jf_defect_reason(defect, reason);
        fprintf(tables->files[JF_DEFECTS_CSV], "%u,%u,%s,%d,%s\n", defect->x, defect->y,
                jf_verdict_name(defect->verdict), defect->masked, reason);
    }
}

bool jf_tables_close(jf_tables *tables, jf_error *error)
{
    bool written = true;
    for (jf_table table = 0; table < JF_TABLES && tables->files[table]; table++) {
        const bool failed = ferror(tables->files[table]);
        if ((fclose(tables->files[table]) != 0 || failed) && written)
            written = cannot_write(tables, table, error);
        tables->files[table] = NULL;
    }
    return written;
}
