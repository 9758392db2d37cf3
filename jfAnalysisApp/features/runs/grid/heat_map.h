/* One scan's cells and their scores, row by row. */
#ifndef JF_FEATURES_RUNS_GRID_HEAT_MAP_H
#define JF_FEATURES_RUNS_GRID_HEAT_MAP_H

#include "features/runs/grid/quality.h"

enum { JF_MAX_CELLS = 65535, JF_CELL_SIDES = 4, JF_NEIGHBOURS = 8 };

typedef struct jf_heat_map {
    int32_t columns, rows;
    jf_grid_cell *cells;
    jf_cell_score *scores;
    bool
        zigzags[2]; /* a step along X, or along Y, leads to a line that was scanned the other way */
} jf_heat_map;

/* Negative past the edge of the map. */
static inline int32_t jf_cell_beside(const jf_heat_map *map, int32_t cell, int32_t across,
                                     int32_t down)
{
    const int32_t x = cell % map->columns + across, y = cell / map->columns + down;
    return x < 0 || x >= map->columns || y < 0 || y >= map->rows ? -1 : y * map->columns + x;
}

/* The four that share a side come first. */
static inline int32_t jf_neighbour_of(const jf_heat_map *map, int32_t cell, int which)
{
    static const int32_t steps[JF_NEIGHBOURS][2] = {{-1, 0},  {1, 0},  {0, -1}, {0, 1},
                                                    {-1, -1}, {1, -1}, {-1, 1}, {1, 1}};
    return jf_cell_beside(map, cell, steps[which][0], steps[which][1]);
}

static inline bool jf_cell_is_hole(const jf_heat_map *map, int32_t cell)
{
    return !jf_is_judged(map->cells[cell].outcome);
}

/* A hole among measured cells takes their mean, or it would split or shift a crystal. */
jf_cell_score jf_score_at(const jf_heat_map *map, int32_t cell);

/* Cells from `left` and `top`, up to `right` and `bottom`. It may reach past the map. */
typedef struct jf_cell_box {
    int32_t left, top, right, bottom;
} jf_cell_box;

/* The share of a box's cells that were not judged. */
double jf_holes_in(const jf_heat_map *map, jf_cell_box box);
/* Whether any box of this size holds nothing but holes. */
bool jf_has_gap(const jf_heat_map *map, int32_t columns, int32_t rows);

#endif
