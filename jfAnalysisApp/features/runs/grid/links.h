/* The spots that a cell shares with those near it. A still crystal shows the same spots in every
 * cell, in the same proportions. One that turns keeps only some, for a frame or a few. */
#ifndef JF_FEATURES_RUNS_GRID_LINKS_H
#define JF_FEATURES_RUNS_GRID_LINKS_H

#include "features/runs/grid/sites.h"
#include "features/runs/grid/watershed.h"

typedef struct jf_link {
    float shared, spots; /* the second are those of the cell with fewer */
    float likeness;      /* 1 if the counts of the shared ones are in proportion */
} jf_link;

/* The spots of the cell from which links lead. */
typedef struct jf_link_start {
    const jf_sites *sites;
    float counts[JF_MOST_KEPT_OF_A_CELL];
} jf_link_start;

/* The cell so many on along axis 0 (X) or 1 (Y). Negative past the edge of the map. */
static inline int32_t jf_cell_along(const jf_heat_map *map, int32_t cell, int axis, int32_t steps)
{
    return jf_cell_beside(map, cell, axis ? 0 : steps, axis ? steps : 0);
}

/* Takes over `sites`. */
void jf_start_links(jf_link_start *start, jf_sites *sites, const jf_grid_cell *cell);
/* A negative `cell` gives an empty link. */
jf_link jf_link_to(const jf_link_start *start, const jf_heat_map *map, int32_t cell);
/* Whether the sample turned while the beam crossed the hill. `sites` is room to work. */
bool jf_is_turning(jf_sites *sites, const jf_heat_map *map, jf_hill hill);

#endif
