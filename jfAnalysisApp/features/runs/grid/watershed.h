/* Divides a heat map into hills. */
#ifndef JF_FEATURES_RUNS_GRID_WATERSHED_H
#define JF_FEATURES_RUNS_GRID_WATERSHED_H

#include "features/runs/grid/heat_map.h"

/* Its cells, at first by falling signal. */
typedef struct jf_hill {
    int32_t *cells;
    int32_t count;
} jf_hill;

typedef struct jf_watershed {
    float signals[JF_MAX_CELLS], spots[JF_MAX_CELLS];
    int32_t order[JF_MAX_CELLS], spare[JF_MAX_CELLS];
    int32_t parents[JF_MAX_CELLS]; /* towards a cell's peak; negative until it is reached */
    int32_t next[JF_MAX_CELLS];    /* for a peak, where its hill's next cell goes */
    jf_hill hills[JF_MAX_CELLS];
} jf_watershed;

/* Takes the cells with over `floor` spots. Returns the number of hills; the highest comes first. */
int32_t jf_find_hills(jf_watershed *shed, const jf_heat_map *map, double floor);

#endif
