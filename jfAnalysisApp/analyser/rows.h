/* The structs behind the analyser's parameter table, and short forms for writing its rows.
 *
 * Each role has one struct. It holds what the analyser and the pipeline know of, and ends with room
 * for the features' own structs, so that one copy of it is a copy of everything. */
#ifndef JF_ANALYSER_ROWS_H
#define JF_ANALYSER_ROWS_H

#include "base/params.h"
#include "pipeline/result.h"

/* A setting can name all but the driver. */
typedef enum jf_source {
    JF_FROM_AUTO,
    JF_FROM_PVS,
    JF_FROM_MODEL,
    JF_FROM_HEADER,
    JF_FROM_DRIVER,
    JF_SOURCES
} jf_source;

/* No header has a lattice, so LatticeSource uses that number for the indexer. */
enum { JF_FROM_INDEXER = JF_FROM_HEADER };

enum { JF_OWN_SETTING_BYTES = 8192, JF_OWN_STATE_BYTES = 20480 };

typedef struct jf_settings {
    jf_config config; /* the stages' settings; the rest of it is filled in from the fields below */
    double display_rate, hold_megabytes;

    char header_file[JF_TEXT_SIZE], mask_file[JF_TEXT_SIZE], model_file[JF_TEXT_SIZE];
    int32_t model_experiment;
    int32_t mask_enable;
    int32_t trusted_source;                               /* Auto or PVs */
    int32_t geometry_source, scan_source, lattice_source; /* jf_source */
    jf_typed_geometry geometry;
    jf_vec3 axis;
    double scan_start, scan_step;
    jf_lattice lattice;

    /* What gives a frame its place. */
    int32_t scan_first_id, scan_frames, run_first_id;
    char angle_attribute[JF_TEXT_SIZE], collection_attribute[JF_TEXT_SIZE];
    char place_attribute[JF_TEXT_SIZE], wavelength_attribute[JF_TEXT_SIZE];

    alignas(double) char own[JF_OWN_SETTING_BYTES];
} jf_settings;

/* Doubles, which do not wrap. */
typedef struct jf_frame_counts {
    double offered, analysed, dropped, refused, skipped;
} jf_frame_counts;

typedef struct jf_state {
    int32_t status; /* jf_severity */
    char status_message[JF_TEXT_SIZE], last_error[JF_TEXT_SIZE], model_message[JF_TEXT_SIZE];
    jf_frame_counts frames;

    alignas(double) char own[JF_OWN_STATE_BYTES];
} jf_state;

enum { JF_LIST_LENGTH = 65535, JF_MAX_LISTS = 16, JF_MAX_LIST_COLUMNS = 32 };

/* One of a frame's lists as a table of doubles: a CSV file, an address of the plugin and a group of
 * the results file. Released columns keep their places, so new ones go at the end. */
typedef struct jf_list_format {
    const char *name; /* such as "spots" or "predicted" */
    const char *const *columns;
    size_t column_count;
    size_t (*row_count)(const jf_result *result);
    void (*fill_row)(const jf_result *result, size_t row, double *values);

    size_t address;        /* the plugin's, once it is released; 0 takes the next free one */
    size_t rows_per_array; /* there */
    jf_list_family family;
    bool is_predicted; /* so it needs no pixels */
    bool is_recorded;  /* in the results file */
    bool is_precise;   /* there, as 64-bit floats */
} jf_list_format;

/* By address, less one. */
typedef struct jf_lists {
    const jf_list_format *at[JF_MAX_LISTS];
    size_t count;
} jf_lists;

/* The most elements that a JF_LIST row holds. */
static inline size_t jf_list_length(const jf_param *row)
{
    return row->length ? row->length : (size_t)JF_LIST_LENGTH;
}

JF_BEGIN_C

/* The table is one of features. `values` are the jf_settings, jf_scalars or jf_state. */
size_t jf_row_offset(const jf_param_table *table, const jf_param *row);
double jf_row_number(const jf_param_table *table, const jf_param *row, const void *values);
void jf_row_load(const jf_param_table *table, const jf_param *row, const void *values,
                 jf_value *value);
void jf_row_store(const jf_param_table *table, const jf_param *row, void *values,
                  const jf_value *value);
void jf_default_settings(const jf_param_table *table, jf_settings *settings);

jf_lists jf_lists_of(const jf_param_table *table);
/* Names the first mistake in a feature's definition. The calls above rely on there being none. */
bool jf_check_features(const jf_param_table *table, jf_error *error);

JF_END_C

#define JF_ROW(row_name, row_role, row_kind, row_offset, ...)                                      \
    {                                                                                              \
        .name = #row_name, .role = (row_role), .kind = (row_kind), .offset = (row_offset),         \
        .description = __VA_ARGS__                                                                 \
    }

/* The field's offset. It compiles only if the field's type is that of the kind. */
#define JF_FIELD(type, field, kind)                                                                \
    _Generic(&((type *)0)->field, JF_TYPE_OF_##kind * : offsetof(type, field))
typedef int32_t JF_TYPE_OF_JF_INTEGER, JF_TYPE_OF_JF_CHOICE;
typedef double JF_TYPE_OF_JF_REAL;
typedef char JF_TYPE_OF_JF_TEXT[JF_TEXT_SIZE];

/* Each takes the description, then any further fields of jf_param by name. */
#define JF_SETTING_ROW(name, kind, field, ...)                                                     \
    JF_ROW(name, JF_SETTING, kind, JF_FIELD(jf_settings, field, kind), __VA_ARGS__)
#define JF_RESULT_ROW(name, kind, field, ...)                                                      \
    JF_ROW(name, JF_RESULT, kind, JF_FIELD(jf_scalars, field, kind), __VA_ARGS__)
#define JF_STATE_ROW(name, kind, field, ...)                                                       \
    JF_ROW(name, JF_STATE, kind, JF_FIELD(jf_state, field, kind), __VA_ARGS__)

/* These name a field of the file's type own_settings, own_results or own_state. */
#define JF_OWN_SETTING_ROW(name, kind, field, ...)                                                 \
    JF_ROW(name, JF_SETTING, kind, JF_FIELD(own_settings, field, kind), __VA_ARGS__, .is_own = true)
#define JF_OWN_RESULT_ROW(name, kind, field, ...)                                                  \
    JF_ROW(name, JF_RESULT, kind, JF_FIELD(own_results, field, kind), __VA_ARGS__, .is_own = true)
#define JF_OWN_STATE_ROW(name, kind, field, ...)                                                   \
    JF_ROW(name, JF_STATE, kind, JF_FIELD(own_state, field, kind), __VA_ARGS__, .is_own = true)

#define JF_COMMAND_ROW(name, call, ...)                                                            \
    JF_ROW(name, JF_COMMAND, JF_INTEGER, 0, __VA_ARGS__, .most = 1, .apply = (call))
#define JF_LIST_ROW(name, reader, column, ...)                                                     \
    JF_ROW(name, JF_LIST, JF_REAL, column, __VA_ARGS__, .read_list = (reader))
#define JF_FRAME_LIST_ROW(name, list, column, ...)                                                 \
    JF_ROW(name, JF_LIST, JF_REAL, column, __VA_ARGS__, .format = &(list))

#define JF_RANGE(from, to) .least = (from), .most = (to)

#endif
