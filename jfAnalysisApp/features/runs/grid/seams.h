/* Parts the crystals of one hill when the sample turns, so that no spot lasts through a crystal.
 * A seam is then a line at which the hill has a waist, or across which cells share too few spots.
 */
#ifndef JF_FEATURES_RUNS_GRID_SEAMS_H
#define JF_FEATURES_RUNS_GRID_SEAMS_H

#include "features/runs/grid/links.h"

/* A lag leads one cell on along X or along Y, or two. */
enum { JF_LAGS = 4, JF_MOST_PIECES = 8 };

/* Start from zeros. */
typedef struct jf_seams {
    jf_link links[JF_MAX_CELLS][JF_LAGS];
    bool is_in_piece[JF_MAX_CELLS];
    jf_hill pieces[JF_MOST_PIECES]; /* cells on a seam are in none */
} jf_seams;

/* Shuffles the hill's cells into pieces, and returns their number. `sites` is room to work. */
int jf_cut_hill(jf_seams *seams, jf_sites *sites, const jf_heat_map *map, jf_hill hill);

#endif
