/* Chooses the best of a grid's crystals. Which reflections a crystal shows is the luck of its
 * orientation, so few spots cannot settle a close contest. */
#ifndef JF_FEATURES_RUNS_GRID_CONTEST_H
#define JF_FEATURES_RUNS_GRID_CONTEST_H

#include "features/runs/grid/centring.h"

/* Puts the best first, and returns how many are left: no faint one, and no ghost but the best.
 * `rival` is one that lies elsewhere and may be much better, or has no quality. */
int jf_rank_crystals(jf_grid_crystal *crystals, int count, jf_grid_crystal *rival);

#endif
