#include "features/runs/grid/grid.h"

#include <stdio.h>
#include <string.h>

#include "features/runs/grid/turn.h"

/* Nearer to 0 or 180 degrees, half a cell in the second scan is three in depth. */
static const double least_angle = 10;
/* Shares of all cells, and of those at the best crystal. */
static const double least_judged = 0.5, most_holes = 0.25;

typedef struct grid_cell {
    jf_frame_outcome outcome;
    int32_t spots;
    float intensity;
    int32_t frame; /* as jf_fixed_spots numbers them */
} grid_cell;

struct jf_grid {
    jf_grid_settings settings;
    jf_bragg_settings rule;
    grid_cell cells[2][JF_MAX_CELLS];
    jf_fixed_spots fixed;
    jf_turn_signs turn;
    int32_t judged, first_scan_frames;
    bool lacks_geometry, doubts_geometry, is_answered;
    jf_scan_blobs scans[2];
    jf_grid_crystal crystals[JF_MAX_CRYSTALS];
    int crystal_count;
    jf_error doubt; /* why there is no answer; or empty */
    float scores[JF_MAX_CELLS], intensities[JF_MAX_CELLS];
    jf_blob_finder finder;
};

static bool check(const jf_grid_settings *settings, jf_error *error)
{
    const int32_t *size = settings->size, rows = JF_MAX(size[JF_Y], size[JF_Z]);
    if ((int64_t)size[JF_X] * rows > JF_MAX_CELLS)
        return jf_fail(error, "a scan of %d x %d cells is past the limit of %d", size[JF_X], rows,
                       JF_MAX_CELLS);
    if (size[JF_Z] > 0 && fabs(remainder(settings->angle, 180)) < least_angle)
        return jf_fail(error,
                       "scans %g degrees apart give no depth: GridAngle must be at least %g "
                       "degrees from 0 and from 180",
                       settings->angle, least_angle);
    return true;
}

jf_grid *jf_grid_create(const jf_grid_settings *settings, const jf_bragg_settings *rule,
                        jf_error *error)
{
    jf_grid *grid = check(settings, error) ? jf_allocate(1, sizeof *grid, error) : NULL;
    if (grid) {
        grid->settings = *settings;
        grid->rule = *rule;
    }
    return grid;
}

void jf_grid_clear(void *work, double width)
{
    jf_grid *grid = work;
    (void)width;
    memset(grid->cells, 0, offsetof(jf_grid, scores) - offsetof(jf_grid, cells));
}

int32_t jf_grid_cells(const jf_grid_settings *settings, int scan)
{
    return settings->size[JF_X] * settings->size[JF_Y + scan];
}

static grid_cell *cell_at(jf_grid *grid, int scan, int32_t in_scan)
{
    const jf_grid_settings *settings = &grid->settings;
    const int32_t columns = settings->size[JF_X];
    const int32_t length = settings->by_columns ? settings->size[JF_Y + scan] : columns;
    const int32_t line = in_scan / length;
    const int32_t step = in_scan % length;
    const int32_t along = settings->snake && line % 2 ? length - 1 - step : step;
    return &grid->cells[scan]
                       [settings->by_columns ? along * columns + line : line * columns + along];
}

static double bragg_intensity(const jf_bragg_settings *rule, const jf_result *result)
{
    double sum = 0;
    for (int32_t i = 0; i < result->scalars.spots; i++)
        if (jf_is_bragg_spot(rule, &result->spots[i]))
            sum += (double)result->spots[i].intensity;
    return sum;
}

void jf_grid_add(void *work, int64_t place, jf_frame_outcome outcome, const jf_result *result)
{
    jf_grid *grid = work;
    const int32_t first_cells = jf_grid_cells(&grid->settings, 0);
    const int scan = place >= first_cells;
    const int32_t in_scan = (int32_t)place - scan * first_cells;
    grid_cell *cell = cell_at(grid, scan, in_scan);
    const int32_t spots = result->scalars.bragg_spots;
    cell->outcome = outcome;
    if (!jf_is_judged(outcome))
        return;
    /* Many spots make a blank only if they had to be indexed, and were not. */
    cell->spots = outcome == JF_OUTCOME_BLANK && spots >= grid->rule.min_spots ? 0 : spots;
    cell->frame = jf_fixed_spots_add(&grid->fixed, &grid->rule, result);
    if (grid->settings.size[JF_Z] > 0) {
        cell->intensity = (float)bragg_intensity(&grid->rule, result);
        jf_turn_signs_add(&grid->turn, scan, in_scan, &grid->rule, result);
    }
    grid->judged++;
    grid->first_scan_frames += scan == 0;
    grid->lacks_geometry |= !result->has_geometry;
    grid->doubts_geometry |= result->experiment && result->experiment->doubts.geometry;
}

/* -1, -2 and -3 for a cell that is missing, dropped or refused. */
static int32_t score_of(const jf_grid *grid, int scan, int32_t place)
{
    const grid_cell *cell = &grid->cells[scan][place];
    if (!jf_is_judged(cell->outcome))
        return -1 - (int32_t)cell->outcome;
    const int32_t spots = cell->spots - jf_fixed_spots_on(&grid->fixed, cell->frame).spots;
    return JF_MAX(spots, 0);
}

/* The share of the cells in and around the best crystal that were not judged. */
static double holes_around_best(const jf_grid *grid, int scan)
{
    const jf_extent across = grid->crystals[0].in_cells[JF_X],
                    down = grid->crystals[0].in_cells[JF_Y + scan];
    const int32_t columns = grid->settings.size[JF_X], rows = grid->settings.size[JF_Y + scan];
    int32_t cells = 0, holes = 0;
    for (int32_t y = JF_MAX((int32_t)down.from - 1, 0); y <= down.to && y < rows; y++)
        for (int32_t x = JF_MAX((int32_t)across.from - 1, 0); x <= across.to && x < columns; x++) {
            cells++;
            holes += !jf_is_judged(grid->cells[scan][y * columns + x].outcome);
        }
    return (double)holes / JF_MAX(cells, 1);
}

static void weigh_two_scans(jf_grid *grid)
{
    const int first = grid->scans[0].count, second = grid->scans[1].count;
    if (grid->crystal_count > 0 && grid->crystals[0].may_be_ghost)
        jf_error_set(&grid->doubt, "two crystals lie at the same X, and the scans do not tell "
                                   "which is at which depth");
    else if (grid->crystal_count > 0)
        jf_turn_signs_check(&grid->turn, &grid->settings,
                            jf_fixed_spots_on(&grid->fixed, grid->first_scan_frames).spots,
                            &grid->doubt);
    else if (first + second > 0)
        jf_error_set(&grid->doubt,
                     "the first scan shows %d crystal%s and the second %d, but none is at the same "
                     "X in both",
                     first, first == 1 ? "" : "s", second);
}

/* Any hole may hide the only crystal. One that was seen needs its own surroundings. */
static void weigh_evidence(jf_grid *grid, const char *doubt_of_places)
{
    const int32_t cells = jf_grid_cells(&grid->settings, 0) + jf_grid_cells(&grid->settings, 1);
    const bool is_found = grid->crystal_count > 0;
    jf_error *doubt = &grid->doubt;
    jf_error_set(doubt, "%s", doubt_of_places);
    if (doubt_of_places[0])
        return;
    if (grid->judged < (is_found ? least_judged * cells : cells))
        jf_error_set(doubt, "%d of %d cells were not judged", cells - grid->judged, cells);
    else if (is_found && fmax(holes_around_best(grid, 0), holes_around_best(grid, 1)) > most_holes)
        jf_error_set(doubt, "too many cells in and around the best crystal were not judged");
    else if (is_found && grid->lacks_geometry)
        jf_error_set(doubt, "there is no geometry, without which ice passes for a crystal");
    else if (is_found && grid->doubts_geometry)
        jf_error_set(doubt, "the driver contradicts the geometry, so ice may pass for a crystal");
    else if (grid->settings.size[JF_Z] > 0)
        weigh_two_scans(grid);
}

static void find_blobs(jf_grid *grid, int scan)
{
    const jf_grid_settings *settings = &grid->settings;
    const jf_blob_request request = {.scores = grid->scores,
                                     .intensities = grid->intensities,
                                     .columns = settings->size[JF_X],
                                     .rows = settings->size[JF_Y + scan],
                                     .least_peak = grid->rule.min_spots,
                                     .threshold = settings->threshold,
                                     .ranks_by_total = settings->ranks_by_total};
    for (int32_t place = 0; place < jf_grid_cells(settings, scan); place++) {
        const grid_cell *cell = &grid->cells[scan][place];
        const double hot = jf_fixed_spots_on(&grid->fixed, cell->frame).intensity;
        grid->scores[place] = (float)score_of(grid, scan, place);
        grid->intensities[place] = cell->intensity - (float)hot;
    }
    grid->scans[scan].count = jf_find_blobs(&grid->finder, &request, grid->scans[scan].blobs);
}

void jf_grid_answer(void *work, bool is_final, const char *doubt_of_places)
{
    jf_grid *grid = work;
    (void)is_final;
    find_blobs(grid, 0);
    find_blobs(grid, 1);
    grid->crystal_count = jf_centre_crystals(&grid->settings, grid->scans, grid->crystals);
    weigh_evidence(grid, doubt_of_places);
    if (grid->doubt.text[0])
        grid->crystal_count = 0;
    grid->is_answered = true;
}

static void explain_absence(const jf_grid *grid, char *text)
{
    const int32_t hot = jf_fixed_spots_on(&grid->fixed, grid->fixed.frames).spots;
    if (grid->doubt.text[0])
        snprintf(text, JF_TEXT_SIZE, "Unknown, since %s", grid->doubt.text);
    else if (hot > 0)
        snprintf(text, JF_TEXT_SIZE,
                 "No crystal: no cell has %d Bragg spots, besides %d that are on every frame",
                 grid->rule.min_spots, hot);
    else
        snprintf(text, JF_TEXT_SIZE, "No crystal: no cell has %d Bragg spots",
                 grid->rule.min_spots);
}

static void report_best(const jf_grid *grid, jf_grid_state *state)
{
    const jf_grid_crystal *best = &grid->crystals[0];
    char depth[32] = "";
    for (int axis = 0; axis < JF_AXES; axis++)
        state->best[axis] = best->in_units[axis].centre;
    state->best_score = best->score;
    if (grid->settings.size[JF_Z] > 0)
        snprintf(depth, sizeof depth, ", Z %.6g", state->best[JF_Z]);
    snprintf(state->message, JF_TEXT_SIZE, "%d crystal%s; the best scores %.0f at X %.6g, Y %.6g%s",
             grid->crystal_count, grid->crystal_count == 1 ? "" : "s", best->score,
             state->best[JF_X], state->best[JF_Y], depth);
}

static int32_t highest_score(const jf_grid *grid)
{
    int32_t highest = 1;
    for (int scan = 0; scan < 2; scan++)
        for (int32_t place = 0; place < jf_grid_cells(&grid->settings, scan); place++) {
            const int32_t score = score_of(grid, scan, place);
            highest = JF_MAX(highest, score);
        }
    return highest;
}

void jf_grid_read_state(const jf_grid *grid, jf_grid_state *state)
{
    *state = (jf_grid_state){.best = {NAN, NAN, NAN}, .highest = 1};
    if (!grid)
        return;
    for (int axis = 0; axis < JF_AXES; axis++)
        state->size[axis] = grid->settings.size[axis];
    state->highest = highest_score(grid);
    if (!grid->is_answered)
        return;
    state->crystals = grid->crystal_count;
    state->status = grid->doubt.text[0]       ? JF_GRID_UNKNOWN
                    : grid->crystal_count > 0 ? JF_GRID_FOUND
                                              : JF_GRID_NO_CRYSTAL;
    if (grid->crystal_count > 0)
        report_best(grid, state);
    else
        explain_absence(grid, state->message);
}

size_t jf_grid_read_map(const jf_grid *grid, int scan, double *values, size_t capacity)
{
    const size_t count = JF_MIN((size_t)jf_grid_cells(&grid->settings, scan), capacity);
    for (size_t i = 0; i < count; i++)
        values[i] = score_of(grid, scan, (int32_t)i);
    return count;
}

size_t jf_grid_read_crystals(const jf_grid *grid, size_t column, double *values, size_t capacity)
{
    const size_t count = JF_MIN((size_t)grid->crystal_count, capacity);
    for (size_t i = 0; i < count; i++) {
        const jf_grid_crystal *own = &grid->crystals[i];
        double row[JF_CRYSTAL_COLUMNS] = {own->score, own->peak, own->total, own->cells};
        for (int axis = 0; axis < JF_AXES; axis++) {
            row[JF_CRYSTAL_CELL_CENTRE + axis] = own->in_cells[axis].centre;
            row[JF_CRYSTAL_CELL_FROM + axis] = own->in_cells[axis].from;
            row[JF_CRYSTAL_CELL_TO + axis] = own->in_cells[axis].to;
            row[JF_CRYSTAL_CENTRE + axis] = own->in_units[axis].centre;
            row[JF_CRYSTAL_FROM + axis] = own->in_units[axis].from;
            row[JF_CRYSTAL_TO + axis] = own->in_units[axis].to;
        }
        values[i] = row[column];
    }
    return count;
}
