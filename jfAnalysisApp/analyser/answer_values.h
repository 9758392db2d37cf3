/* The settings and the state behind the rows of runs, of their answers and of the preview.
 * table_run.c, table_grid.c, table_serial.c, table_watch.c and table_preview.c say what each field
 * means. */
#ifndef JF_ANALYSER_ANSWER_VALUES_H
#define JF_ANALYSER_ANSWER_VALUES_H

#include "base/base.h"

enum { JF_X, JF_Y, JF_Z, JF_AXES };

typedef struct jf_bragg_settings {
    int32_t min_spots, must_index;
    double d_min, d_max;
    int32_t vetoes, keep_every;
} jf_bragg_settings;

typedef enum jf_run_mode { JF_RUN_SERIAL, JF_RUN_GRID, JF_RUN_ROTATION } jf_run_mode;

typedef struct jf_run_settings {
    int32_t mode; /* jf_run_mode */
    int32_t frames, first_id;
    char place_attribute[JF_TEXT_SIZE];
    double timeout, late_timeout;
} jf_run_settings;

typedef struct jf_grid_settings {
    int32_t size[JF_AXES];
    double start[JF_AXES], step[JF_AXES];
    int32_t by_columns, snake;
    double angle, threshold;
    int32_t ranks_by_total;
} jf_grid_settings;

typedef struct jf_serial_settings {
    int32_t window;
    char split_attribute[JF_TEXT_SIZE];
    double longest_cell;
} jf_serial_settings;

typedef struct jf_monitor_settings {
    double wedge, decay_limit;
    double drift_limit, half_turn_limit, overload_limit; /* per cent */
} jf_monitor_settings;

typedef struct jf_preview_settings {
    int32_t enable, size;
    double rate, white;
    int32_t shows_spots, shows_predicted, shows_mask;
} jf_preview_settings;

typedef struct jf_answer_settings {
    jf_bragg_settings bragg;
    jf_run_settings run;
    jf_grid_settings grid;
    jf_serial_settings serial;
    jf_monitor_settings watch;
    jf_preview_settings preview;
} jf_answer_settings;

typedef enum jf_run_phase {
    JF_RUN_IDLE,
    JF_RUN_ARMED,
    JF_RUN_RUNNING,
    JF_RUN_COMPLETE,
    JF_RUN_INCOMPLETE
} jf_run_phase;

typedef enum jf_run_end {
    JF_NOT_ENDED,
    JF_END_LAST_FRAME,
    JF_END_STOPPED,
    JF_END_TIMED_OUT
} jf_run_end;

typedef struct jf_run_state {
    int32_t active, number;
    int32_t phase; /* jf_run_phase */
    int32_t end;   /* jf_run_end */
    char message[JF_TEXT_SIZE];
    double expected, analysed, hits, blank, dropped, refused, missing, repeated, stray;
    double answer_milliseconds;
} jf_run_state;

typedef enum jf_grid_status {
    JF_GRID_NO_ANSWER,
    JF_GRID_FOUND,
    JF_GRID_NO_CRYSTAL,
    JF_GRID_UNKNOWN
} jf_grid_status;

typedef struct jf_grid_state {
    int32_t status; /* jf_grid_status */
    char message[JF_TEXT_SIZE];
    int32_t crystals;
    double best[JF_AXES], best_score;
    int32_t size[JF_AXES];
    double highest;
} jf_grid_state;

/* Frames as the split attribute sorts them, and all of them. */
typedef enum jf_sort { JF_SORT_OFF, JF_SORT_ON, JF_SORT_ALL, JF_SORTS } jf_sort;

typedef struct jf_rate_counts {
    double frames, hits, indexed;
} jf_rate_counts;

typedef struct jf_rate_state {
    jf_rate_counts totals[JF_SORTS];
    double hit_rate[JF_SORTS], index_rate[JF_SORTS];
} jf_rate_state;

typedef struct jf_powder_state {
    int32_t width, height;
    double highest;
} jf_powder_state;

typedef struct jf_monitor_state {
    int32_t decays, drifts, overloads;
    char message[JF_TEXT_SIZE];
    double b_rise;
} jf_monitor_state;

typedef struct jf_preview_state {
    int32_t side, columns, rows, binning;
    int32_t frame_id, spots, predicted;
    double white;
} jf_preview_state;

typedef struct jf_answer_state {
    double vetoed;
    jf_run_state run;
    jf_grid_state grid;
    jf_rate_state rates;
    jf_powder_state powder;
    jf_monitor_state watch;
    jf_preview_state preview;
} jf_answer_state;

#endif
