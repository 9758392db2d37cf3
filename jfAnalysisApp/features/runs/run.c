#include "features/runs/run.h"

#include <stdlib.h>
#include <string.h>

#include "features/runs/grid/grid.h"
#include "features/runs/rotation/rotation_monitor.h"
#include "features/runs/run_message.h"
#include "features/runs/run_places.h"
#include "features/runs/serial/histograms.h"
#include "features/runs/serial/rates.h"

enum { MOST_OVERRUN = 16 };

struct jf_run {
    jf_run_settings settings;
    int64_t expected; /* 0 if there is no set length */
    jf_serial_settings serial;
    jf_run_places places;
    double width; /* degrees, of its frames */
    bool reached_end;
    double quiet_from;
    double held_until; /* 0, or when a full grid that no frame has overrun gives its answer */
    jf_run_end end;
    int64_t repeated, stray;
    uint64_t changes, answers;
    jf_frame_tally tally;
    jf_rates rates;
    /* One of these, by the mode. */
    jf_grid *grid;
    jf_histograms *histograms;
    jf_rotation_monitor *watch;
};

static bool start_grid(jf_run *run, const jf_answer_settings *settings, jf_error *error)
{
    run->grid = jf_grid_create(&settings->grid, &settings->bragg, error);
    if (!run->grid)
        return false;
    const jf_grid_settings *grid = &settings->grid;
    jf_run_shape *shape = &run->places.shape;
    shape->first_scan = jf_grid_cells(grid, 0);
    for (int scan = 0; scan < 2; scan++)
        shape->lines[scan] = grid->size[grid->by_columns ? JF_Y + scan : JF_X];
    run->expected = shape->first_scan + jf_grid_cells(grid, 1);
    return true;
}

static bool start_mode(jf_run *run, const jf_answer_settings *settings, jf_error *error)
{
    if (settings->run.mode == JF_RUN_GRID)
        return start_grid(run, settings, error);
    if (settings->run.mode == JF_RUN_ROTATION)
        run->watch = jf_monitor_create(&settings->watch, &settings->bragg, error);
    else
        run->histograms = jf_allocate(1, sizeof *run->histograms, error);
    return run->watch || run->histograms;
}

/* The frames so far, if there are any, count as strays. */
static void start_counting(jf_run *run, double width)
{
    run->stray += run->tally.span - run->tally.counts[JF_OUTCOME_MISSING];
    run->tally.span = 0;
    memset(run->tally.counts, 0, sizeof run->tally.counts);
    run->reached_end = false;
    run->held_until = 0;
    run->width = width;
    run->changes++;
    run->answers++;
    memset(&run->rates, 0, sizeof run->rates);
    jf_rates_start(&run->rates, run->serial.window);
    if (run->grid)
        jf_grid_clear(run->grid);
    if (run->watch)
        jf_monitor_start(run->watch, width);
    if (run->histograms) {
        memset(run->histograms, 0, sizeof *run->histograms);
        run->histograms->longest_cell = run->serial.longest_cell;
    }
}

jf_run *jf_run_create(const jf_answer_settings *settings, double now, jf_error *error)
{
    jf_run *run = jf_allocate(1, sizeof *run, error);
    if (!run)
        return NULL;
    run->settings = settings->run;
    run->serial = settings->serial;
    run->expected = settings->run.frames;
    run->quiet_from = now;
    if (!start_mode(run, settings, error)) {
        jf_run_destroy(run);
        return NULL;
    }
    run->places.shape.frames = run->expected;
    run->places.shape.first_id = settings->run.first_id;
    run->places.shape.armed = now;
    start_counting(run, 0);
    return run;
}

void jf_run_destroy(jf_run *run)
{
    if (!run)
        return;
    free(run->grid);
    free(run->histograms);
    free(run->watch);
    free(run);
}

bool jf_run_is_active(const jf_run *run)
{
    return run && run->end == JF_NOT_ENDED;
}

jf_run_mode jf_run_mode_of(const jf_run *run)
{
    return (jf_run_mode)run->settings.mode;
}

static void give_answer(jf_run *run)
{
    if (run->grid)
        jf_grid_answer(run->grid, jf_doubt_of_places(&run->places).text);
    run->answers++;
}

void jf_run_end_by(jf_run *run, jf_run_end cause)
{
    if (!jf_run_is_active(run))
        return;
    run->end = cause == JF_END_TIMED_OUT && run->reached_end ? JF_END_LAST_FRAME : cause;
    if (run->watch)
        jf_monitor_finish(run->watch);
    give_answer(run);
}

static void use_frame(jf_run *run, int64_t place, jf_frame_outcome outcome, const jf_result *result)
{
    run->changes++;
    if (run->grid)
        jf_grid_add(run->grid, (int32_t)place, outcome, result);
    if (!jf_is_judged(outcome))
        return;
    jf_rates_add(&run->rates, place, result);
    if (run->histograms && outcome == JF_OUTCOME_HIT)
        jf_histograms_add(run->histograms, result);
    if (run->watch)
        jf_monitor_add(run->watch, place, result);
}

static void enter(jf_run *run, int64_t place, const jf_result *result, double now)
{
    const jf_frame_outcome outcome = jf_outcome_of(result);
    if (!jf_tally_covers(&run->tally, place) || (run->expected > 0 && place >= run->expected)) {
        run->stray++;
        return;
    }
    run->repeated += jf_tally_outcome(&run->tally, place) != JF_OUTCOME_MISSING;
    if (!jf_tally_enter(&run->tally, place, outcome))
        return;
    run->quiet_from = fmax(run->quiet_from, now);
    use_frame(run, place, outcome, result);
}

/* A frame just past the end tells that the last was lost. One far past it tells nothing. */
static bool is_at_the_end(const jf_run *run, int64_t place)
{
    return run->expected > 0 && run->tally.span > 0 && place >= run->expected - 1 &&
           place < run->expected + MOST_OVERRUN;
}

/* Returns whether that gave an answer. */
static bool look_for_end(jf_run *run, bool is_at_end)
{
    const double time_to_overrun = jf_time_to_overrun(&run->places);
    const jf_frame_tally *tally = &run->tally;
    const bool is_first_at_end = is_at_end && !run->reached_end;
    run->reached_end |= is_at_end;
    const bool is_full =
        tally->span - tally->counts[JF_OUTCOME_MISSING] == run->expected && run->expected > 0;
    if (is_full && time_to_overrun > 0) {
        run->held_until = run->quiet_from + time_to_overrun;
        return false;
    }
    if (is_full)
        jf_run_end_by(run, JF_END_LAST_FRAME);
    else if (is_first_at_end)
        give_answer(run);
    return is_first_at_end || !jf_run_is_active(run);
}

/* The watch compares frames of one width, so a test shot of another is no part of the sweep. */
static int64_t find_place(jf_run *run, const jf_result *result)
{
    const jf_frame_place *place = &result->place;
    const bool is_other_sweep = run->watch && place->width != run->width && !result->frame.repeat;
    bool starts_again;
    if (is_other_sweep)
        run->places = (jf_run_places){.shape = run->places.shape};
    const int64_t found = jf_place_in_run(&run->places, &result->frame, place, &starts_again);
    if (starts_again || is_other_sweep)
        start_counting(run, place->width);
    return found;
}

static bool take_answer_back(jf_run *run, const jf_result *result)
{
    if (result->frame.repeat || !jf_overruns_grid(&run->places, &result->place))
        return false;
    run->stray++;
    give_answer(run);
    return true;
}

bool jf_run_count(jf_run *run, const jf_result *result, double now)
{
    if (result->place.is_further_threshold ||
        (result->place.sent < run->places.shape.armed && !result->frame.repeat))
        return false;
    const bool ends_hold = jf_run_is_active(run) && run->held_until > 0 &&
                           result->place.collection > run->places.latest.collection;
    if (ends_hold)
        jf_run_end_by(run, JF_END_LAST_FRAME);
    if (!jf_run_is_active(run))
        return take_answer_back(run, result) || ends_hold;
    const int64_t place = find_place(run, result);
    if (result->frame.repeat &&
        (place < 0 || jf_tally_outcome(&run->tally, place) != JF_OUTCOME_DROPPED)) {
        run->repeated++;
        return false;
    }
    enter(run, place, result, now);
    return look_for_end(run, is_at_the_end(run, place));
}

bool jf_run_end_collection(jf_run *run, const jf_collection_end *end, double now)
{
    if (!jf_run_is_active(run))
        return false;
    jf_end_collection_in_run(&run->places, end);
    if (run->places.span <= run->tally.span && run->held_until == 0)
        return false;
    jf_tally_extend(&run->tally, run->places.span);
    run->quiet_from = fmax(run->quiet_from, now);
    return look_for_end(run, run->places.span == run->expected);
}

double jf_run_deadline(const jf_run *run)
{
    if (!jf_run_is_active(run))
        return INFINITY;
    if (run->held_until > 0)
        return run->held_until;
    if (run->reached_end)
        return run->quiet_from + run->settings.late_timeout;
    return run->settings.timeout > 0 ? run->quiet_from + run->settings.timeout : INFINITY;
}

static jf_run_phase phase_of(const jf_run_state *state, bool has_begun)
{
    if (state->active)
        return has_begun ? JF_RUN_RUNNING : JF_RUN_ARMED;
    return has_begun && state->missing + state->dropped + state->refused == 0 ? JF_RUN_COMPLETE
                                                                              : JF_RUN_INCOMPLETE;
}

static void read_counts(const jf_run *run, jf_run_state *state)
{
    const int64_t *counts = run->tally.counts, span = run->tally.span;
    const bool active = jf_run_is_active(run);
    const int64_t unreached = active && !run->reached_end ? 0 : JF_MAX(run->expected - span, 0);
    *state = (jf_run_state){.active = active,
                            .end = (int32_t)run->end,
                            .expected = (double)run->expected,
                            .analysed = (double)(counts[JF_OUTCOME_HIT] + counts[JF_OUTCOME_BLANK]),
                            .hits = (double)counts[JF_OUTCOME_HIT],
                            .blank = (double)counts[JF_OUTCOME_BLANK],
                            .dropped = (double)counts[JF_OUTCOME_DROPPED],
                            .refused = (double)counts[JF_OUTCOME_REFUSED],
                            .missing = (double)(counts[JF_OUTCOME_MISSING] + unreached),
                            .repeated = (double)run->repeated,
                            .stray = (double)run->stray};
    const jf_error doubt = run->grid && !active ? jf_doubt_of_places(&run->places) : (jf_error){""};
    state->phase = (int32_t)(doubt.text[0] ? JF_RUN_INCOMPLETE : phase_of(state, span > 0));
    jf_describe_run(state, &run->settings, doubt.text);
}

void jf_run_read_state(const jf_run *run, jf_answer_state *state)
{
    state->run = (jf_run_state){.message = "No run has been armed"};
    state->rates = (jf_rate_state){0};
    state->powder = run && run->histograms ? run->histograms->powder : (jf_powder_state){0};
    state->watch = (jf_monitor_state){0};
    jf_grid_read_state(run ? run->grid : NULL, &state->grid);
    if (!run)
        return;
    read_counts(run, &state->run);
    jf_rates_read_state(&run->rates, &state->rates);
    if (run->watch)
        jf_monitor_read_state(run->watch, &state->watch);
}

static bool has_list(const jf_run *run, jf_list list)
{
    return run && (list == JF_RATE_LIST || (run->histograms && list == JF_HISTOGRAM_LIST) ||
                   (run->watch && list == JF_WATCH_LIST) ||
                   (run->grid && (list == JF_MAP_LIST || list == JF_CRYSTAL_LIST)));
}

size_t jf_run_read_list(const jf_run *run, jf_list list, size_t column, double *values,
                        size_t capacity)
{
    if (!has_list(run, list))
        return 0;
    switch (list) {
    case JF_MAP_LIST:
        return jf_grid_read_map(run->grid, (int)column, values, capacity);
    case JF_CRYSTAL_LIST:
        return jf_grid_read_crystals(run->grid, column, values, capacity);
    case JF_HISTOGRAM_LIST:
        return jf_histograms_read(run->histograms, column, values, capacity);
    case JF_WATCH_LIST:
        return jf_monitor_read_trend(run->watch, column, values, capacity);
    default:
        return jf_trend_read(&run->rates.trend, column, values, capacity);
    }
}

uint64_t jf_run_list_changes(const jf_run *run, jf_list list)
{
    if (!has_list(run, list))
        return 0;
    return list == JF_CRYSTAL_LIST ? run->answers : run->changes;
}
