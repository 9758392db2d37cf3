/* A grid that is fed lists of spots, with no frames and no analyser. */
#ifndef JF_TESTS_LISTED_GRID_H
#define JF_TESTS_LISTED_GRID_H

#include "features/runs/grid/grid.h"

/* The defaults, but for these sizes, and for motor units that are cells. */
jf_grid_settings listed_grid_settings(int32_t columns, int32_t rows, int32_t second_rows);
jf_grid *listed_grid_open(const jf_grid_settings *settings);
/* A frame of Bragg spots alone. Its angle may be NaN. */
void listed_grid_add(jf_grid *grid, int32_t place, double angle, const jf_spot *spots,
                     int32_t count);
/* Gives the answer, and destroys the grid. */
jf_grid_state listed_grid_close(jf_grid *grid);

#endif
