/* The structs behind the analyser's parameter table, and short forms for writing its rows.
 * Each stage's rows are in a table_*.c file. */
#ifndef JF_ANALYSER_TABLE_H
#define JF_ANALYSER_TABLE_H

#include "analyser/analyser.h"
#include "analyser/answer_values.h"
#include "features/events/event_stream.h"
#include "features/stages/suggestion.h"
#include "pipeline/inputs/jungfrau.h"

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

typedef struct jf_gather_settings {
    char workers[JF_TEXT_SIZE], file[JF_TEXT_SIZE];
    double wait, fold_period;
} jf_gather_settings;

typedef struct jf_gather_state {
    char message[JF_TEXT_SIZE], file_path[JF_TEXT_SIZE];
    int32_t workers_up;
    double frames, dropped, missing, repeated, folded_frames, file_written, file_lost;
} jf_gather_state;

/* Behind the JF_SETTING rows. */
typedef struct jf_settings {
    jf_config config; /* the stages' own settings; the rest is filled in from the fields below */
    char devices[JF_TEXT_SIZE];
    double display_rate, hold_megabytes;

    char header_file[JF_TEXT_SIZE], mask_file[JF_TEXT_SIZE], model_file[JF_TEXT_SIZE];
    int32_t mask_enable;
    int32_t trusted_source; /* Auto or PVs */
    char saved_mask_file[JF_TEXT_SIZE], bad_pixel_file[JF_TEXT_SIZE];

    int32_t geometry_source, scan_source, lattice_source; /* jf_source */
    jf_typed_geometry geometry;
    jf_vec3 axis;
    double scan_start, scan_step;
    int32_t scan_first_id, scan_frames;
    char angle_attribute[JF_TEXT_SIZE], collection_attribute[JF_TEXT_SIZE];
    jf_lattice lattice;
    char found_model_file[JF_TEXT_SIZE], results_file[JF_TEXT_SIZE];

    char gain_file[JF_TEXT_SIZE], pedestal_file[JF_TEXT_SIZE], saved_pedestal_file[JF_TEXT_SIZE];
    char strip_file[JF_TEXT_SIZE], strip_table_file[JF_TEXT_SIZE];

    jf_answer_settings answers;
    jf_gather_settings gather;
} jf_settings;

/* Behind the JF_STATE rows. Counters are doubles, which do not wrap. */
typedef struct jf_state {
    int32_t status; /* jf_severity */
    char status_message[JF_TEXT_SIZE], last_error[JF_TEXT_SIZE];
    int32_t backend;
    char backend_message[JF_TEXT_SIZE], defect_message[JF_TEXT_SIZE], model_message[JF_TEXT_SIZE];
    double offered, analysed, dropped, refused, skipped;
    double frames_judged;
    int32_t shadow_pixels, shadow_masked;
    char shadow_message[JF_TEXT_SIZE];
    char index_message[JF_TEXT_SIZE], collection_message[JF_TEXT_SIZE];
    jf_suggestion suggestion;
    char results_path[JF_TEXT_SIZE];
    double results_written, results_lost;
    int32_t transfer;
    double frame_rate, data_rate, latency, latency_tail;
    double stage_milliseconds[JF_STAGES];
    jf_jungfrau_state jungfrau;
    jf_event_state hits;
    jf_answer_state answers;
    jf_gather_state gather;
} jf_state;

typedef enum jf_command {
    JF_CLEAR_STATUS,
    JF_RESET_COUNTERS,
    JF_RESTART_SCAN,
    JF_RESET_DEFECTS,
    JF_APPLY_DEFECTS,
    JF_SAVE_DEFECTS,
    JF_FIND_SHADOW,
    JF_APPLY_SHADOW,
    JF_CLEAR_SHADOW,
    JF_RESET_INDEXING,
    JF_SAVE_MODEL,
    JF_FLUSH_RESULTS,
    JF_START_PEDESTALS,
    JF_STOP_PEDESTALS,
    JF_SAVE_PEDESTALS,
    JF_RESET_SPECTRUM,
    JF_FLUSH_HITS,
    JF_ARM_RUN,
    JF_STOP_RUN,
    JF_AWAIT_RUN,
    JF_FOLD_SUMS
} jf_command;

/* A JF_LIST row's number is its list times JF_MOST_COLUMNS, plus its column. */
typedef enum jf_list {
    JF_SPOT_LIST,
    JF_REFLECTION_LIST,
    JF_DEFECT_LIST,
    JF_INTENSITY_LIST,
    JF_SHELL_LIST,
    JF_PROFILE_LIST,
    JF_PHOTON_LIST,
    JF_CLUSTER_LIST,
    JF_OCCUPANCY_LIST,
    JF_SPECTRUM_LIST,
    JF_MAP_LIST, /* from here to the preview, they belong to no displayed frame */
    JF_CRYSTAL_LIST,
    JF_RATE_LIST,
    JF_HISTOGRAM_LIST,
    JF_WATCH_LIST,
    JF_PREVIEW_LIST
} jf_list;
enum { JF_MOST_COLUMNS = 32 };

extern const jf_choice jf_centrings[];
extern const jf_param_group jf_engine_rows, jf_speed_rows, jf_input_rows, jf_geometry_rows,
    jf_defect_rows, jf_spot_rows, jf_index_rows, jf_predict_rows, jf_integrate_rows, jf_metric_rows,
    jf_shadow_rows, jf_jungfrau_rows, jf_photon_rows, jf_strip_rows, jf_event_rows, jf_bragg_rows,
    jf_run_rows, jf_grid_rows, jf_serial_rows, jf_monitor_rows, jf_preview_rows, jf_gather_rows,
    jf_collection_rows;

#define JF_ROW(row_name, row_role, row_kind, row_offset, ...)                                      \
    {                                                                                              \
        .name = #row_name, .role = (row_role), .kind = (row_kind), .offset = (row_offset),         \
        .description = __VA_ARGS__                                                                 \
    }

/* Each takes the description, then any further fields of jf_param by name. */
#define JF_SETTING_ROW(name, kind, field, ...)                                                     \
    JF_ROW(name, JF_SETTING, kind, offsetof(jf_settings, field), __VA_ARGS__)
#define JF_RESULT_ROW(name, kind, field, ...)                                                      \
    JF_ROW(name, JF_RESULT, kind, offsetof(jf_scalars, field), __VA_ARGS__)
#define JF_STATE_ROW(name, kind, field, ...)                                                       \
    JF_ROW(name, JF_STATE, kind, offsetof(jf_state, field), __VA_ARGS__)
#define JF_COMMAND_ROW(name, command, description)                                                 \
    JF_ROW(name, JF_COMMAND, JF_INTEGER, command, description, .most = 1)
#define JF_LIST_ROW(name, list, column, ...)                                                       \
    JF_ROW(name, JF_LIST, JF_REAL, (list)*JF_MOST_COLUMNS + (column), __VA_ARGS__)

#define JF_RANGE(from, to) .least = (from), .most = (to)

#endif
