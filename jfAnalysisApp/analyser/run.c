#include "analyser/run.h"

#include <stdlib.h>

#include "analyser/frame_ids.h"
#include "analyser/grid.h"
#include "analyser/histograms.h"
#include "analyser/rates.h"
#include "analyser/run_message.h"
#include "analyser/watch.h"

enum { NO_PLACE = -1, LEAST_CELLS_TO_RESTART = 8, MOST_OVERRUN = 16 };
static const double highest_place = 1e15;

struct jf_run {
    jf_run_settings settings;
    int64_t expected; /* 0 if there is no set length */
    bool has_first_id, has_frames;
    int32_t latest_id;
    int64_t latest_place;
    int64_t first_scan; /* its cells, if there is a second */
    bool restarted;     /* the second scan is numbered from the start again */
    bool reached_end;
    double quiet_from;
    jf_run_end end;
    int64_t repeated, stray;
    uint64_t changes, answers;
    jf_ledger ledger;
    jf_rates rates;
    /* One of these, by the mode. */
    jf_grid *grid;
    jf_histograms *histograms;
    jf_watch *watch;
};

static bool start_grid(jf_run *run, const jf_answer_settings *settings, jf_error *error)
{
    run->grid = jf_grid_create(&settings->grid, &settings->bragg, error);
    if (!run->grid)
        return false;
    const int32_t first = jf_grid_cells(&settings->grid, 0),
                  second = jf_grid_cells(&settings->grid, 1);
    run->expected = first + second;
    run->first_scan = second > 0 ? first : 0;
    return true;
}

static bool start_mode(jf_run *run, const jf_answer_settings *settings, double step,
                       jf_error *error)
{
    if (settings->run.mode == JF_RUN_GRID)
        return start_grid(run, settings, error);
    if (settings->run.mode == JF_RUN_ROTATION)
        run->watch = jf_watch_create(&settings->watch, &settings->bragg, step, error);
    else
        run->histograms = jf_allocate(1, sizeof *run->histograms, error);
    if (run->histograms)
        run->histograms->longest_cell = settings->serial.longest_cell;
    return run->watch || run->histograms;
}

jf_run *jf_run_create(const jf_answer_settings *settings, double step, double now, jf_error *error)
{
    jf_run *run = jf_allocate(1, sizeof *run, error);
    if (!run)
        return NULL;
    run->settings = settings->run;
    run->expected = settings->run.frames;
    run->has_first_id = settings->run.first_id >= 0;
    run->latest_id = settings->run.first_id;
    run->quiet_from = now;
    jf_rates_start(&run->rates, settings->serial.window);
    if (start_mode(run, settings, step, error))
        return run;
    jf_run_destroy(run);
    return NULL;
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

static int64_t place_by_attribute(const jf_run *run, const jf_frame *frame)
{
    const double place = round(frame->place) - JF_MAX(run->settings.first_id, 0);
    return frame->has_place && place >= 0 && place < highest_place ? (int64_t)place : NO_PLACE;
}

int64_t jf_run_place(jf_run *run, const jf_frame *frame)
{
    if (run->settings.place_attribute[0])
        return place_by_attribute(run, frame);
    if (frame->repeat && !run->has_first_id)
        return NO_PLACE;
    const int64_t step = jf_ids_between(run->latest_id, frame->id);
    const bool counts_afresh = frame->first && !frame->repeat && step <= 0 && run->has_frames;
    if (run->has_first_id)
        run->latest_place += counts_afresh && !run->grid ? 1 : step;
    run->has_frames |= !frame->repeat && run->latest_place >= 0;
    run->has_first_id = true;
    run->latest_id = frame->id;
    return run->latest_place;
}

/* A detector that is armed again for the second scan may count from the start again. That shows as
 * a leap from the last quarter of the first scan to a filled place in its first quarter. */
static int64_t follow_restart(jf_run *run, int64_t place)
{
    const int64_t cells = run->first_scan, span = run->ledger.span;
    run->restarted |= cells >= LEAST_CELLS_TO_RESTART && 4 * span > 3 * cells && span <= cells &&
                      4 * place < cells && jf_ledger_fate(&run->ledger, place) != JF_FATE_MISSING;
    return run->restarted ? place + cells : place;
}

static void give_answer(jf_run *run)
{
    if (run->grid)
        jf_grid_answer(run->grid);
    run->answers++;
}

void jf_run_end_by(jf_run *run, jf_run_end cause)
{
    if (!jf_run_is_active(run))
        return;
    run->end = cause == JF_END_TIMED_OUT && run->reached_end ? JF_END_LAST_FRAME : cause;
    if (run->watch)
        jf_watch_finish(run->watch);
    give_answer(run);
}

static void use_frame(jf_run *run, int64_t place, jf_fate fate, const jf_result *result)
{
    run->changes++;
    if (run->grid)
        jf_grid_add(run->grid, (int32_t)place, fate, result);
    if (!jf_is_judged(fate))
        return;
    jf_rates_add(&run->rates, place, result);
    if (run->histograms && fate == JF_FATE_HIT)
        jf_histograms_add(run->histograms, result);
    if (run->watch)
        jf_watch_add(run->watch, place, result);
}

static void enter(jf_run *run, int64_t place, const jf_result *result, double now)
{
    const jf_fate fate = jf_fate_of(result);
    if (!jf_ledger_covers(&run->ledger, place) || (run->expected > 0 && place >= run->expected)) {
        run->stray++;
        return;
    }
    run->repeated += jf_ledger_fate(&run->ledger, place) != JF_FATE_MISSING;
    if (!jf_ledger_enter(&run->ledger, place, fate))
        return;
    run->quiet_from = fmax(run->quiet_from, now);
    use_frame(run, place, fate, result);
}

/* A frame just past the end tells that the last was lost. One far past it tells nothing. */
static bool is_at_the_end(const jf_run *run, int64_t place)
{
    return run->expected > 0 && run->ledger.span > 0 && place >= run->expected - 1 &&
           place < run->expected + MOST_OVERRUN;
}

bool jf_run_count(jf_run *run, int64_t place, const jf_result *result, double now)
{
    const jf_ledger *ledger = &run->ledger;
    if (!jf_run_is_active(run))
        return false;
    place = place >= 0 ? follow_restart(run, place) : place;
    if (result->frame.repeat && (place < 0 || jf_ledger_fate(ledger, place) != JF_FATE_DROPPED)) {
        run->repeated++;
        return false;
    }
    enter(run, place, result, now);
    const bool is_at_end = is_at_the_end(run, place);
    const bool is_first_at_end = is_at_end && !run->reached_end;
    run->reached_end |= is_at_end;
    if (ledger->span - ledger->counts[JF_FATE_MISSING] == run->expected && run->expected > 0)
        jf_run_end_by(run, JF_END_LAST_FRAME);
    else if (is_first_at_end)
        give_answer(run);
    return is_first_at_end || !jf_run_is_active(run);
}

double jf_run_deadline(const jf_run *run)
{
    if (!jf_run_is_active(run))
        return INFINITY;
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
    const int64_t *counts = run->ledger.counts, span = run->ledger.span;
    const bool active = jf_run_is_active(run);
    const int64_t unreached = active && !run->reached_end ? 0 : JF_MAX(run->expected - span, 0);
    *state = (jf_run_state){.active = active,
                            .end = (int32_t)run->end,
                            .expected = (double)run->expected,
                            .analysed = (double)(counts[JF_FATE_HIT] + counts[JF_FATE_BLANK]),
                            .hits = (double)counts[JF_FATE_HIT],
                            .blank = (double)counts[JF_FATE_BLANK],
                            .dropped = (double)counts[JF_FATE_DROPPED],
                            .refused = (double)counts[JF_FATE_REFUSED],
                            .missing = (double)(counts[JF_FATE_MISSING] + unreached),
                            .repeated = (double)run->repeated,
                            .stray = (double)run->stray};
    state->phase = (int32_t)phase_of(state, span > 0);
    jf_describe_run(state, &run->settings);
}

void jf_run_read_state(const jf_run *run, jf_answer_state *state)
{
    state->run = (jf_run_state){.message = "No run has been armed"};
    state->rates = (jf_rate_state){0};
    state->powder = run && run->histograms ? run->histograms->powder : (jf_powder_state){0};
    state->watch = (jf_watch_state){0};
    jf_grid_read_state(run ? run->grid : NULL, &state->grid);
    if (!run)
        return;
    read_counts(run, &state->run);
    jf_rates_read_state(&run->rates, &state->rates);
    if (run->watch)
        jf_watch_read_state(run->watch, &state->watch);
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
        return jf_watch_read_trend(run->watch, column, values, capacity);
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
