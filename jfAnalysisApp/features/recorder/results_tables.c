#include "features/recorder/results_tables.h"

#include <stdlib.h>
#include <string.h>

enum { CHUNK_ROWS = 512, SETTINGS_CHUNK_ROWS = 16 };

/* A column, and its field in the struct of a row. */
typedef struct field {
    const char *name;
    size_t offset, bytes;
    jf_pixel_type type; /* in the struct; TEXT for a text */
    bool is_whole;      /* a double that the file has as an int32_t, with 0 for NaN */
    const char *description, *units;
    const jf_choice *choices;
} field;

#define TEXT JF_PIXEL_TYPES
#define FIELD(row, name, member, type, ...)                                                        \
    {                                                                                              \
        name, offsetof(row, member), sizeof((row *)NULL)->member, type, .description = __VA_ARGS__ \
    }
#define OF_COLLECTION(...) FIELD(jf_collection_row, __VA_ARGS__)
#define OF_MODEL(...) FIELD(jf_model_row, __VA_ARGS__)

static const jf_choice numberings[] = {[JF_BY_SOURCE] = {.label = "Source"},
                                       [JF_BY_ARRIVAL] = {.label = "Arrival"},
                                       [JF_BY_IDS] = {.label = "Ids"},
                                       [JF_BY_ATTRIBUTE] = {.label = "Attribute"},
                                       {0}};
static const jf_choice sources[] = {
    [JF_FROM_AUTO] = {.label = "Default"},    [JF_FROM_PVS] = {.label = "PVs"},
    [JF_FROM_MODEL] = {.label = "ModelFile"}, [JF_FROM_HEADER] = {.label = "HeaderFile"},
    [JF_FROM_DRIVER] = {.label = "Driver"},   [JF_FROM_WORKER] = {.label = "Worker"},
    [JF_FROM_UNKNOWN] = {.label = "Unknown"}, {0}};

static const field collection_fields[] = {
    OF_COLLECTION("Collection", collection, JF_INT32, "As its frames have it"),
    OF_COLLECTION("first_row", first_row, JF_INT64, "Its first frame's row"),
    OF_COLLECTION("row_count", row_count, JF_INT64, "Its frames that have a row"),
    OF_COLLECTION("model_row", model_row, JF_INT32, "The row of models with which it began"),
    OF_COLLECTION("settings_row", settings_row, JF_INT32,
                  "The row of settings with which it began"),
    OF_COLLECTION("planned", planned, JF_INT64, "Images that were to be taken. 0 is unknown"),
    OF_COLLECTION("first_image", first_image, JF_INT64,
                  "The first image that was due in this file. -1 is unknown"),
    OF_COLLECTION("analysed", analysed, JF_INT64, "Frames analysed"),
    OF_COLLECTION("dropped", dropped, JF_INT64, "Frames not analysed because of overload"),
    OF_COLLECTION("refused", refused, JF_INT64, "Frames that were refused or that failed"),
    OF_COLLECTION("skipped", skipped, JF_INT64, "Frames left out on request"),
    OF_COLLECTION("missing", missing, JF_INT64,
                  "Images that were taken but did not come. -1 is unknown"),
    OF_COLLECTION("unwritten", unwritten, JF_INT64, "Frames that came but have no row"),
    OF_COLLECTION("numbering", numbering, JF_INT32, "What its image numbers rest on",
                  .choices = numberings),
    OF_COLLECTION("ended", ended, JF_INT32, "It is known to have ended", .choices = jf_no_yes),
    OF_COLLECTION("doubt", doubt, TEXT,
                  "Why image numbers or angles are unknown. Empty if none is"),
};

static const field model_fields[] = {
    OF_MODEL("ModelVersion", version, JF_INT64, "As its analysed frames have it"),
    OF_MODEL("origin", origin, JF_FLOAT64, "The outer corner of pixel (0, 0)", .units = "mm"),
    OF_MODEL("fast_axis", fast, JF_FLOAT64, "Unit vector along x"),
    OF_MODEL("slow_axis", slow, JF_FLOAT64, "Unit vector along y"),
    OF_MODEL("beam_direction", beam, JF_FLOAT64, "Unit vector, the way that the beam travels"),
    OF_MODEL("width", width, JF_INT64, "The detector's. 0 is unknown", .units = "pixel"),
    OF_MODEL("height", height, JF_INT64, "The detector's. 0 is unknown", .units = "pixel"),
};

static const field settings_version =
    FIELD(jf_settings_row, "SettingsVersion", version, JF_INT32,
          "These settings hold from this version until the next row's");

typedef struct column {
    field of;
    jf_h5_series series;
} column;

typedef struct table {
    const char *name;
    size_t row_bytes, chunk_rows;
    column *columns;
    size_t column_count;
} table;

struct jf_results_tables {
    jf_h5_writer *writer;
    table collections, models, settings;
    int64_t earlier_collections; /* rows before the latest append */
    jf_buffer values;            /* on their way to one data set */
    column columns[];            /* of each table in turn */
};

void jf_label_column(jf_h5_writer *writer, const char *path, const char *description,
                     const jf_choice *choices)
{
    char labels[JF_TEXT_SIZE] = "";
    jf_h5_put_text_attribute(writer, path, "description", description);
    if (!choices)
        return;
    for (size_t i = 0, used = 0; choices[i].label && used < sizeof labels; i++)
        used += (size_t)snprintf(labels + used, sizeof labels - used, "%s%s", i ? "," : "",
                                 choices[i].label);
    jf_h5_put_text_attribute(writer, path, "choices", labels);
}

static size_t width_of(const field *of)
{
    return of->type == TEXT ? 1 : of->bytes / jf_pixel_size(of->type);
}

/* `folder` is empty, or a group within the table's and a slash. */
static void add_column(jf_h5_writer *writer, table *own, const char *folder, field of)
{
    const size_t width = width_of(&of);
    jf_h5_text path;
    snprintf(path.text, sizeof path.text, JF_RESULTS_ENTRY "/%s/%s%s", own->name, folder, of.name);
    own->columns[own->column_count++] =
        (column){of, of.type == TEXT
                         ? jf_h5_series_create_texts(writer, path.text, of.bytes, own->chunk_rows)
                         : jf_h5_series_create(writer, path.text, of.is_whole ? JF_INT32 : of.type,
                                               own->chunk_rows, width > 1 ? width : 0, of.units)};
    jf_label_column(writer, path.text, of.description, of.choices);
}

static field field_of(const jf_param *param, size_t offset, jf_pixel_type type)
{
    return (field){param->name,
                   offset,
                   type == TEXT ? JF_TEXT_SIZE : jf_pixel_size(type),
                   type,
                   .description = param->description,
                   param->unit,
                   .choices = param->kind == JF_CHOICE ? param->choices : NULL};
}

static void add_quantity(jf_h5_writer *writer, table *models, const jf_param *param)
{
    const size_t quantity = jf_quantity_of(param);
    field value =
        field_of(param, offsetof(jf_model_row, values) + quantity * sizeof(double), JF_FLOAT64);
    value.is_whole = param->kind != JF_REAL;
    add_column(writer, models, "", value);
    add_column(writer, models, "sources/",
               (field){param->name, offsetof(jf_model_row, sources) + quantity, 1, JF_INT8,
                       .description = "Where that value came from", .choices = sources});
}

static void add_setting(jf_h5_writer *writer, table *settings, const jf_param *param, size_t offset)
{
    const jf_pixel_type type = param->kind == JF_TEXT   ? TEXT
                               : param->kind == JF_REAL ? JF_FLOAT64
                                                        : JF_INT32;
    add_column(writer, settings, "",
               field_of(param, offsetof(jf_settings_row, values) + offset, type));
}

static void lay_out(jf_results_tables *own, const jf_param_table *rows)
{
    static const char *const groups[] = {
        JF_RESULTS_ENTRY "/collections", JF_RESULTS_ENTRY "/models",
        JF_RESULTS_ENTRY "/models/sources", JF_RESULTS_ENTRY "/settings"};
    const jf_param *param;
    for (size_t i = 0; i < JF_COUNT(groups); i++)
        jf_h5_put_group(own->writer, groups[i], "NXcollection");
    for (size_t i = 0; i < JF_COUNT(collection_fields); i++)
        add_column(own->writer, &own->collections, "", collection_fields[i]);
    for (size_t i = 0; i < JF_COUNT(model_fields); i++)
        add_column(own->writer, &own->models, "", model_fields[i]);
    add_column(own->writer, &own->settings, "", settings_version);
    for (size_t i = 0; (param = jf_param_at(rows, i)); i++)
        if (jf_is_copied_setting(param))
            add_setting(own->writer, &own->settings, param, jf_row_offset(rows, param));
        else if (param->role == JF_SETTING)
            add_quantity(own->writer, &own->models, param);
}

jf_results_tables *jf_results_tables_create(jf_h5_writer *writer, const jf_param_table *rows,
                                            jf_error *error)
{
    const size_t models_from = JF_COUNT(collection_fields),
                 settings_from = models_from + JF_COUNT(model_fields) + 2 * (size_t)JF_QUANTITIES,
                 most = settings_from + 1 + jf_param_count(rows);
    jf_results_tables *own = jf_allocate(1, sizeof *own + most * sizeof(column), error);
    if (!own)
        return NULL;
    own->writer = writer;
    own->collections =
        (table){"collections", sizeof(jf_collection_row), CHUNK_ROWS, own->columns, 0};
    own->models =
        (table){"models", sizeof(jf_model_row), CHUNK_ROWS, own->columns + models_from, 0};
    own->settings = (table){"settings", sizeof(jf_settings_row), SETTINGS_CHUNK_ROWS,
                            own->columns + settings_from, 0};
    lay_out(own, rows);
    return own;
}

void jf_results_tables_free(jf_results_tables *tables)
{
    if (tables)
        free(tables->values.data);
    free(tables);
}

static void collect(const field *of, const char *rows, size_t row_bytes, size_t count, void *values)
{
    for (size_t i = 0; i < count; i++) {
        const void *value = rows + i * row_bytes + of->offset;
        if (of->is_whole)
            ((int32_t *)values)[i] =
                isnan(*(const double *)value) ? 0 : (int32_t) * (const double *)value;
        else
            memcpy((char *)values + i * of->bytes, value, of->bytes);
    }
}

static size_t length_of(const table *own)
{
    return own->columns[0].series.shape[0];
}

/* The place is among the rows that exist, or just after them. */
static bool write_rows(jf_results_tables *tables, table *own, jf_h5_rows place, const void *rows,
                       jf_error *error)
{
    const bool are_new = place.first == length_of(own);
    for (column *each = own->columns; place.count && each < own->columns + own->column_count;
         each++) {
        if (!jf_buffer_reserve(&tables->values, place.count * each->of.bytes, error))
            return false;
        collect(&each->of, rows, own->row_bytes, place.count, tables->values.data);
        if (are_new)
            jf_h5_series_append(tables->writer, &each->series, tables->values.data, place.count,
                                width_of(&each->of));
        else
            jf_h5_series_rewrite(tables->writer, &each->series, place, tables->values.data);
    }
    return true;
}

/* Of rows that follow each other, either those that the table had or the others. */
static bool write_some(jf_results_tables *tables, const jf_collection_row *rows, size_t count,
                       bool earlier, jf_error *error)
{
    size_t had = 0;
    while (had < count && rows[had].row < tables->earlier_collections)
        had++;
    const size_t from = earlier ? 0 : had, to = earlier ? had : count;
    return from == to ||
           write_rows(tables, &tables->collections, (jf_h5_rows){(size_t)rows[from].row, to - from},
                      rows + from, error);
}

static bool write_collections(jf_results_tables *tables, const jf_description *news, bool earlier,
                              jf_error *error)
{
    size_t unused = 0;
    while (unused < JF_OPEN_COLLECTIONS && !news->open[unused].collection)
        unused++;
    return write_some(tables, news->closed.rows.data, news->closed.count, earlier, error) &&
           write_some(tables, news->open + unused, JF_OPEN_COLLECTIONS - unused, earlier, error);
}

bool jf_results_tables_append(jf_results_tables *tables, const jf_description *news,
                              jf_error *error)
{
    tables->earlier_collections = (int64_t)length_of(&tables->collections);
    const jf_h5_rows models = {length_of(&tables->models), news->models.count};
    const jf_h5_rows settings = {length_of(&tables->settings), news->settings.count};
    return write_rows(tables, &tables->models, models, news->models.rows.data, error) &&
           write_rows(tables, &tables->settings, settings, news->settings.rows.data, error) &&
           write_collections(tables, news, false, error);
}

bool jf_results_tables_update(jf_results_tables *tables, const jf_description *news,
                              jf_error *error)
{
    return write_collections(tables, news, true, error);
}
