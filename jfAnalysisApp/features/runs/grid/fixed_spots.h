/* Finds the clusters of hot pixels that pass for spots in a grid scan. Such a spot is small and
 * steady, and stays until the scan ends or learning masks it. So do the spots of a crystal that
 * fills the grid, but their edges are soft. */
#ifndef JF_FEATURES_RUNS_GRID_FIXED_SPOTS_H
#define JF_FEATURES_RUNS_GRID_FIXED_SPOTS_H

#include "features/runs/grid/cell_spots.h"
#include "features/runs/grid/sites.h"

typedef struct jf_presence {
    int32_t seen, last_seen;
} jf_presence;

typedef struct jf_suspect {
    float counts, peak;
    uint8_t edge; /* jf_spot_edge */
    jf_presence all;
    jf_presence unmasked; /* before a long absence that a new mask ended; else zeros */
    bool is_hot;
} jf_suspect;

/* Start with `hot` at 0. */
typedef struct jf_fixed_spots {
    bool is_all_icy;
    float least_readable; /* of a frame with no outage */
    int32_t hot, lasting; /* suspects that are hot, and those of them that are not masked yet */
    jf_suspect suspects[JF_MOST_SITES];
    jf_sites sites; /* theirs */
} jf_fixed_spots;

/* The judged cells, in the order in which their frames came. */
typedef struct jf_frame_order {
    jf_grid_cell *const *cells;
    int32_t count;
} jf_frame_order;

void jf_find_fixed_spots(jf_fixed_spots *fixed, jf_frame_order frames);
/* Sets `is_hot` in the cell's spots. One that is indexed never is. */
void jf_mark_fixed_spots(const jf_fixed_spots *fixed, jf_grid_cell *cell);

#endif
