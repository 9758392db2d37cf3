#include "features/runs/grid/grid.h"

#include <stdio.h>
#include <string.h>

#include "features/runs/grid/contest.h"
#include "features/runs/grid/survey.h"
#include "features/runs/grid/turn.h"

/* Nearer to 0 or 180 degrees, half a cell in the second scan is three in depth. */
static const double least_angle = 10;
/* Shares of all cells, and of those at the best crystal. */
static const double least_judged = 0.5, most_holes = 0.25;
/* A crystal with this share of the best one's quality may be better where it was not seen. */
static const double rival_share = 0.25;
/* A gap this thick, and as long as the best crystal, may hide one like it. */
enum { GAP_THICKNESS = 2, LEAST_GAP_LENGTH = 3 };
enum { BLOBS_TRIED_FOR_ICE = 3 };

struct jf_grid {
    jf_grid_settings settings;
    jf_bragg_settings rule;
    jf_heat_map maps[2]; /* of the survey */
    jf_scan_angles angles[2];
    bool is_answered;
    jf_scan_blobs scans[2];
    jf_grid_crystal crystals[JF_MAX_CRYSTALS];
    int crystal_count;
    jf_grid_crystal rival; /* that the best one's few spots do not rule out */
    jf_error doubt;        /* why there is no answer; or empty */
    jf_survey survey;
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
    if (!grid)
        return NULL;
    /* These are filled at random, so their page faults would hold up the answer. */
    memset(&grid->survey.fixed, 0, sizeof grid->survey.fixed);
    memset(&grid->finder.parting, 0, sizeof grid->finder.parting);
    grid->settings = *settings;
    grid->rule = *rule;
    for (int scan = 0; scan < 2; scan++) {
        const int32_t first = scan * jf_grid_cells(settings, 0);
        grid->maps[scan] = (jf_heat_map){.columns = settings->size[JF_X],
                                         .rows = settings->size[JF_Y + scan],
                                         .cells = grid->survey.cells + first,
                                         .scores = grid->survey.scores + first};
        grid->maps[scan].zigzags[settings->by_columns ? JF_X : JF_Y] = settings->snake;
    }
    return grid;
}

void jf_grid_clear(void *work, double width)
{
    jf_grid *grid = work;
    (void)width;
    memset(grid->angles, 0, offsetof(jf_grid, survey) - offsetof(jf_grid, angles));
    jf_survey_start(&grid->survey, &grid->rule,
                    jf_grid_cells(&grid->settings, 0) + jf_grid_cells(&grid->settings, 1));
}

int32_t jf_grid_cells(const jf_grid_settings *settings, int scan)
{
    return settings->size[JF_X] * settings->size[JF_Y + scan];
}

static int32_t cell_at(const jf_grid_settings *settings, int scan, int32_t in_scan)
{
    const int32_t columns = settings->size[JF_X];
    const int32_t length = settings->by_columns ? settings->size[JF_Y + scan] : columns;
    const int32_t line = in_scan / length;
    const int32_t step = in_scan % length;
    const int32_t along = settings->snake && line % 2 ? length - 1 - step : step;
    return settings->by_columns ? along * columns + line : line * columns + along;
}

void jf_grid_add(void *work, int64_t place, jf_frame_outcome outcome, const jf_result *result)
{
    jf_grid *grid = work;
    const int32_t first_cells = jf_grid_cells(&grid->settings, 0);
    const int scan = place >= first_cells;
    const int32_t in_scan = (int32_t)place - scan * first_cells;
    jf_survey_add(&grid->survey, scan * first_cells + cell_at(&grid->settings, scan, in_scan),
                  outcome, result);
    if (jf_is_judged(outcome))
        jf_add_scan_angle(&grid->angles[scan], in_scan, &result->place);
}

/* -1, -2 and -3 for a cell that is missing, dropped or refused. */
static int32_t score_of(const jf_grid *grid, int scan, int32_t cell)
{
    const jf_heat_map *map = &grid->maps[scan];
    return jf_cell_is_hole(map, cell) ? -1 - (int32_t)map->cells[cell].outcome
                                      : (int32_t)map->scores[cell].spots;
}

static jf_cell_box box_of(jf_extent across, jf_extent down, int32_t margin)
{
    return (jf_cell_box){(int32_t)across.from - margin, (int32_t)down.from - margin,
                         (int32_t)across.to + margin, (int32_t)down.to + margin};
}

static bool is_best_among_holes(const jf_grid *grid, int scan)
{
    const jf_extent *best = grid->crystals[0].in_cells;
    return jf_holes_in(&grid->maps[scan], box_of(best[JF_X], best[JF_Y + scan], 1)) > most_holes;
}

static bool may_hide_a_better(const jf_grid *grid, int scan)
{
    const jf_heat_map *map = &grid->maps[scan];
    const jf_scan_blobs *own = &grid->scans[scan];
    if (own->count == 0)
        return false;
    const jf_blob *best = own->blobs;
    for (const jf_blob *other = best + 1; other < best + own->count; other++)
        if (other->quality > rival_share * best->quality &&
            jf_holes_in(map, box_of(other->x, other->y, 1)) > most_holes)
            return true;
    const jf_cell_box box = box_of(best->x, best->y, 0);
    return jf_has_gap(map, JF_MAX(box.right - box.left, LEAST_GAP_LENGTH), GAP_THICKNESS) ||
           jf_has_gap(map, GAP_THICKNESS, JF_MAX(box.bottom - box.top, LEAST_GAP_LENGTH));
}

static void check_turn(jf_grid *grid)
{
    const jf_grid_cell *best = &grid->maps[0].cells[grid->scans[0].blobs[0].best_cell];
    if (jf_check_scan_angles(grid->angles, &grid->settings, &grid->doubt))
        jf_check_spots_moved(best, &grid->maps[1], &grid->finder.parting.traces.sites,
                             &grid->doubt);
}

static int count_hits(const jf_scan_blobs *scan)
{
    int count = 0;
    for (int i = 0; i < scan->count; i++)
        count += !scan->blobs[i].is_faint;
    return count;
}

static void weigh_depth(jf_grid *grid)
{
    if (grid->crystals[0].may_be_ghost)
        jf_error_set(&grid->doubt, "two crystals lie at the same X, and the scans do not tell "
                                   "which is at which depth");
    else if (jf_is_best_unmatched(grid->scans, 0) || jf_is_best_unmatched(grid->scans, 1))
        jf_error_set(&grid->doubt, "the best crystal of one scan is not seen in the other");
    else
        check_turn(grid);
}

static void weigh_unpaired(jf_grid *grid)
{
    const int first = count_hits(&grid->scans[0]), second = count_hits(&grid->scans[1]);
    if (first + second > 0)
        jf_error_set(&grid->doubt,
                     "the first scan shows %d crystal%s and the second %d, but none is at the same "
                     "X in both",
                     first, first == 1 ? "" : "s", second);
}

typedef struct position {
    char text[64];
} position;

static position position_of(const jf_grid *grid, const jf_grid_crystal *crystal)
{
    const jf_extent *at = crystal->in_units;
    const bool has_depth = grid->settings.size[JF_Z] > 0 && !crystal->may_be_ghost;
    position own;
    snprintf(own.text, sizeof own.text, has_depth ? "X %.6g, Y %.6g, Z %.6g" : "X %.6g, Y %.6g",
             at[JF_X].centre, at[JF_Y].centre, at[JF_Z].centre);
    return own;
}

/* Any hole may hide the only crystal. One that was seen needs its own surroundings. */
static void weigh_evidence(jf_grid *grid, const char *doubt_of_places)
{
    const int32_t cells = grid->survey.cell_count, judged = grid->survey.judged;
    const bool is_found = grid->crystal_count > 0;
    jf_error *doubt = &grid->doubt;
    jf_error_set(doubt, "%s", doubt_of_places);
    if (doubt_of_places[0])
        return;
    if (judged < (is_found ? least_judged * cells : cells))
        jf_error_set(doubt, "%d of %d cells were not judged", cells - judged, cells);
    else if (is_found && (is_best_among_holes(grid, 0) || is_best_among_holes(grid, 1)))
        jf_error_set(doubt, "too many cells in and around the best crystal were not judged");
    else if (is_found && (may_hide_a_better(grid, 0) || may_hide_a_better(grid, 1)))
        jf_error_set(doubt, "a better crystal may lie in cells that were not judged");
    else if (grid->settings.size[JF_Z] > 0 && is_found)
        weigh_depth(grid);
    else if (grid->settings.size[JF_Z] > 0)
        weigh_unpaired(grid);
    if (!doubt->text[0] && grid->rival.quality > 0)
        jf_error_set(
            doubt, "two crystals show too few spots to tell which is the better: at %s, and at %s",
            position_of(grid, &grid->crystals[0]).text, position_of(grid, &grid->rival).text);
}

static void find_blobs(jf_grid *grid, int scan)
{
    const jf_grid_settings *settings = &grid->settings;
    const jf_blob_request request = {.map = grid->maps[scan],
                                     .least_peak = grid->rule.min_spots,
                                     .threshold = settings->threshold,
                                     .ranks_by_total = settings->ranks_by_total,
                                     .has_lattice = grid->survey.has_lattice,
                                     .most_readable = grid->survey.most_readable,
                                     .sharpest = grid->survey.sharpest};
    grid->scans[scan].count = jf_find_blobs(&grid->finder, &request, grid->scans[scan].blobs);
}

static void find_all_blobs(jf_grid *grid)
{
    jf_survey_review(&grid->survey);
    find_blobs(grid, 0);
    find_blobs(grid, 1);
}

/* A patch of few grains shows its rings only over several frames. Frames that are fuller than
 * a blob's own are another's. */
static bool is_any_ice(jf_grid *grid, int scan)
{
    const jf_heat_map *map = &grid->maps[scan];
    for (int i = 0; i < JF_MIN(grid->scans[scan].count, BLOBS_TRIED_FOR_ICE); i++) {
        const jf_blob *blob = &grid->scans[scan].blobs[i];
        if (jf_survey_finds_ice(&grid->survey, map, box_of(blob->x, blob->y, 1), blob->peak))
            return true;
    }
    return false;
}

void jf_grid_answer(void *work, bool is_final, const char *doubt_of_places)
{
    jf_grid *grid = work;
    (void)is_final;
    find_all_blobs(grid);
    if (is_any_ice(grid, 0) || is_any_ice(grid, 1))
        find_all_blobs(grid);
    const int count = jf_centre_crystals(&grid->settings, grid->scans, grid->crystals);
    grid->crystal_count = jf_rank_crystals(grid->crystals, count, &grid->rival);
    weigh_evidence(grid, doubt_of_places);
    if (grid->doubt.text[0])
        grid->crystal_count = 0;
    grid->is_answered = true;
}

static void explain_absence(const jf_grid *grid, char *text)
{
    const int32_t hot = grid->survey.fixed.lasting;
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
    for (int axis = 0; axis < JF_AXES; axis++)
        state->best[axis] = best->in_units[axis].centre;
    state->best_score = best->score;
    snprintf(state->message, JF_TEXT_SIZE, "%d crystal%s; the best scores %.0f at %s",
             grid->crystal_count, grid->crystal_count == 1 ? "" : "s", best->score,
             position_of(grid, best).text);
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
        double row[JF_CRYSTAL_COLUMNS] = {own->score, own->peak, own->total, own->cells,
                                          own->quality / grid->crystals[0].quality};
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
